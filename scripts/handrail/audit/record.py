"""Turns events into audit records, without their secrets."""

from __future__ import annotations

from handrail.audit import store
from handrail.redact import redact_nested

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from handrail.config import Config
    from handrail.config.schema import Audit
    from handrail.protocol import Event, Json, ToolCall

MAX_TEXT = 10_000
MAX_CONTENTS = 100_000
MAX_ERROR = 600
MAX_TO_REDACT = 1_000_000  # a longer string could outlast the hook's timeout, and cost the whole record
MAX_ITEMS = 500
MAX_DEPTH = 12

# The fields of a tool's input that hold a file's text.
_CONTENT_FIELDS = ("content", "contents", "old_string", "new_string", "new_source", "edits")


def write(event: Event, config: Config, *records: Json) -> None:
    """Append records to the project's log, each with the session and agent that it came from."""
    origin = {"session": event.session_id, "agent": event.agent_id}
    safe = [_safe({"type": record["type"], **origin, **record}, config.audit) for record in records]
    store.append(store.folder(event.project), safe, config.audit)


def record_activity(event: Event, config: Config, hook: str, activity: Json) -> None:
    """Record what one of handrail's hooks did."""
    record = {"type": "hook", "call": event.tool.id, "event": event.name, "activity": {"hook": hook, **activity}}
    if event.asks_permission:
        record.update(describe_call(event, config, event.tool))
    write(event, config, record)


def describe_call(event: Event, config: Config, call: ToolCall) -> Json:
    given = call.input
    if not config.audit.contents:
        given = {name: size_of(value) if name in _CONTENT_FIELDS else value for name, value in given.items()}
    return {"call": call.id, "tool": call.name, "input": given, "cwd": event.cwd}


def size_of(value: Any) -> Json:
    """What stands in the log for a file's text or a tool's output."""
    lines = characters = 0
    unseen = [value]
    while unseen:
        item = unseen.pop()
        if isinstance(item, str) and item:
            lines += item.count("\n") + (not item.endswith("\n"))
            characters += len(item)
        elif isinstance(item, (dict, list)):
            unseen += item.values() if isinstance(item, dict) else item
    return {"lines": lines, "characters": characters}


def _safe(record: Json, settings: Audit) -> Json:
    present = {name: value for name, value in record.items() if value not in ("", None, [])}
    # Redacting comes before cutting, which could leave a piece of a secret too short to be recognised.
    return {
        name: _cut(value, MAX_CONTENTS if settings.contents else MAX_ERROR if name == "error" else MAX_TEXT)
        for name, value in redact_nested(_pruned(present)).items()
    }


def _pruned(value: Any, depth: int = 0) -> Any:
    """A value without the items that are too long, too deep or too many. A string stays whole or goes whole."""
    if isinstance(value, str) and len(value) > MAX_TO_REDACT:
        return f"[cut: {len(value)} characters]"
    if not isinstance(value, (dict, list)):
        return value
    if depth == MAX_DEPTH:
        return "[cut: nested too deeply]"
    rest = f"[cut: {len(value) - MAX_ITEMS} more]" if len(value) > MAX_ITEMS else ""
    if isinstance(value, list):
        return [_pruned(item, depth + 1) for item in value[:MAX_ITEMS]] + ([rest] if rest else [])
    kept = {name: _pruned(item, depth + 1) for name, item in list(value.items())[:MAX_ITEMS]}
    return {**kept, rest: None} if rest else kept


def _cut(value: Any, limit: int) -> Any:
    """A value whose long strings have lost their middles. The end of a command or an error often matters most."""
    if isinstance(value, dict):
        return {_cut(name, limit): _cut(item, limit) for name, item in value.items()}
    if isinstance(value, list):
        return [_cut(item, limit) for item in value]
    if isinstance(value, str) and len(value) > limit:
        return f"{value[: limit // 2]}[cut: {len(value) - limit} characters]{value[-limit // 2 :]}"
    return value
