"""Turns events into audit records, without their secrets."""

from collections.abc import Iterator

from handrail import host
from handrail.config import Config
from handrail.config.schema import Audit
from handrail.core import audit_store, hidden_text
from handrail.core.annotations import Any
from handrail.core.events import Event, Json, ToolCall
from handrail.core.redact import new_deadline, redact_nested
from handrail.core.worktrees import checkout_of, main_checkout
from handrail.host.claude_code import CONTENT_FIELDS

MAX_TEXT = 10_000
MAX_CONTENTS = 100_000
MAX_ERROR = 600
MAX_ITEMS = 2000  # in one field of a record, at all depths together
MAX_DEPTH = 12


def write(event: Event, config: Config, *records: Json) -> None:
    """Append records to the project's log, each with its host, session, subagent and linked worktree."""
    checkout = checkout_of(event)
    worktree = "" if checkout == main_checkout(event.project) else checkout
    origin = {"host": host.running, "session": event.session_id, "agent": event.agent_id, "worktree": worktree}
    deadline = new_deadline()
    safe = [_safe({"type": each["type"], **origin, **each}, event.project, config.audit, deadline) for each in records]
    audit_store.append(audit_store.folder(event.project), safe, config.audit)


def record_activities(event: Event, config: Config, activities: list[Json]) -> None:
    """Record what handrail's own hooks did."""
    record = {"type": "hook", "call": event.tool.id, "event": event.name}
    call = describe_call(event, event.tool) if event.asks_permission else {}
    write(event, config, *({**record, "activity": activity, **call} for activity in activities))


def describe_call(event: Event, call: ToolCall) -> Json:
    return {"call": call.id, "tool": call.name, "input": call.input, "cwd": event.cwd}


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


def _without_hidden_text(record: Json, project: str, settings: Audit) -> tuple[Json, bool]:
    """The record with no command or error that quotes a hidden file, and whether it may keep contents and output."""
    given, cwd = record.get("input", {}), record.get("cwd", project)
    has_failed = record.get("outcome") == "failed"
    names_one = (has_failed or settings.contents) and hidden_text.names_hidden_file(given, cwd, project)
    command = str(given.get("command", ""))
    masked = hidden_text.without_written_text(command, cwd, project)
    if writes_one := masked != command:
        record = {**record, "input": {**given, "command": masked}}
    if record.get("error") and (writes_one or (has_failed and names_one)):  # a refusal may quote the command
        status = record["error"].partition("\n")[0]
        is_status = status.removeprefix("Exit code ").isdigit()
        record = {**record, "error": f"{status}\n{hidden_text.HIDDEN}" if is_status else hidden_text.HIDDEN}
    return record, settings.contents and not names_one


def _safe(record: Json, project: str, settings: Audit, deadline: float) -> Json:
    record, keeps_contents = _without_hidden_text(record, project, settings)
    if record.get("output") is not None and not keeps_contents:
        record["output"] = size_of(record["output"])
    summarised = () if keeps_contents else CONTENT_FIELDS
    present = {
        name: _pruned(value, summarised, room=iter(range(MAX_ITEMS)))
        for name, value in record.items()
        if value not in ("", None, [])
    }
    # Redacting comes before cutting, which could leave a piece of a secret too short to be recognised.
    return {
        name: _cut(value, MAX_CONTENTS if settings.contents else MAX_ERROR if name == "error" else MAX_TEXT)
        for name, value in redact_nested(present, deadline).items()
    }


def _pruned(value: Any, summarised: tuple[str, ...], room: Iterator[int], depth: int = 0) -> Any:
    """A value with sizes for the `summarised` fields, and without the items that are too deep or find no `room`."""
    if not isinstance(value, (dict, list)):
        return value
    if depth == MAX_DEPTH:
        return "[cut: nested too deeply]"
    kept = {
        name: size_of(item) if name in summarised else _pruned(item, summarised, room, depth + 1)
        for (name, item), _ in zip(value.items() if isinstance(value, dict) else enumerate(value), room)
    }
    rest = [f"[cut: {len(value) - len(kept)} more]"] * (len(kept) < len(value))
    return {**kept, **dict.fromkeys(rest)} if isinstance(value, dict) else [*kept.values(), *rest]


def _cut(value: Any, limit: int) -> Any:
    """A value whose long strings have lost their middles. The end of a command or an error often matters most."""
    if isinstance(value, dict):
        return {_cut(name, limit): _cut(item, limit) for name, item in value.items()}
    if isinstance(value, list):
        return [_cut(item, limit) for item in value]
    if isinstance(value, str) and len(value) > limit:
        return f"{value[: limit // 2]}[cut: {len(value) - limit} characters]{value[-limit // 2 :]}"
    return value
