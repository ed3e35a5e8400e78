"""Records each call and its outcome, and the events around the calls. It decides nothing, and says nothing.

This script chooses each record's fields. `write` redacts secrets in them, and keeps only the size of a file's text or
a tool's output, unless `audit.contents` is on.
"""

from __future__ import annotations

from collections.abc import Iterable

from handrail.config import Config
from handrail.core import files
from handrail.core.audit_records import describe_call, write
from handrail.core.events import Event, Json, ToolCall
from handrail.core.session import Session

# A record's type is its event's kind, but for these.
_RECORD_TYPES = {"before_compaction": "compaction", "after_compaction": "compacted"}


def handle(event: Event, config: Config) -> None:
    call, calls = event.tool, _Calls(event)
    if event.asks_permission:
        # The host reports no end for a call that the user refuses or interrupts, nor for a skill's inline command.
        origin = {"prompt_id": event.turn_id, "skill": event.skill}
        write(event, config, {"type": "call_start", **describe_call(event, call), **origin})
        if event.kind == "before_tool" and not event.agent_id:
            calls.note_started(call.id)
    elif event.kind in ("after_tool", "tool_failed"):
        write(event, config, _finished_call(event))
        calls.note_ended([call.id])
    elif event.kind == "batch_end":
        # A call that a hook or a permission rule refused shows only here, among those that ran.
        if refused := calls.not_ended(event.batch):
            write(event, config, *(_refused_call(event, each) for each in refused))
            calls.note_ended(each.id for each in refused)
    elif event.kind == "interrupt":
        unfinished = calls.unfinished()
        refusal = {"type": "call", "outcome": "stopped", "error": "The user refused it."}
        refusals = [{**refusal, "call": call_id} for call_id in unfinished if event.was_refusal]
        write(event, config, *refusals, _happening(event))
        calls.note_ended(unfinished)
    elif event.kind in ("permission_request", "permission_denied"):
        write(event, config, {**_happening(event), **describe_call(event, call)})
    else:
        write(event, config, _happening(event))
    if event.kind == "session_start" and event.source == "resume":
        calls.note_ended(calls.unfinished())  # the host was killed while they ran


class _Calls:
    """A session's list of calls: a line with the id of each that has ended, and with `+` of each that has started."""

    def __init__(self, event: Event) -> None:
        self._path = Session(event.session_id).path("finished-calls")

    def note_started(self, call_id: str) -> None:
        self._append([f"+{call_id}"])

    def note_ended(self, call_ids: Iterable[str]) -> None:
        self._append(call_ids)

    def not_ended(self, calls: Iterable[ToolCall]) -> list[ToolCall]:
        lines = set(self._lines())
        return [call for call in calls if call.id not in lines]

    def unfinished(self) -> list[str]:
        lines = self._lines()
        ended = set(lines)
        return [line[1:] for line in lines if line.startswith("+") and line[1:] not in ended]

    def _append(self, lines: Iterable[str]) -> None:
        with open(self._path, "ab", opener=files.open_private) as file:
            file.write("".join(f"{line}\n" for line in lines).encode(errors="replace"))

    def _lines(self) -> list[str]:
        return files.peek(self._path).decode(errors="replace").splitlines()


def _happening(event: Event) -> Json:
    if event.task_summary is not None:  # the host's words, not the user's, and the rest of them is the task's output
        return {"type": "task_report", "summary": event.task_summary}
    return {"type": _RECORD_TYPES.get(event.kind, event.kind), **event.details}


def _finished_call(event: Event) -> Json:
    call = event.tool
    record = {"type": "call", **describe_call(event, call), "duration_ms": call.duration_ms}
    if event.kind == "tool_failed":
        return {**record, "outcome": "failed", "error": call.error, "changed": _tracked_changes(event)}
    return {
        **record,
        "outcome": "ok",
        "changed": [edit.path for edit in call.edits] or _tracked_changes(event),
        "output": call.output,
    }


def _tracked_changes(event: Event) -> list[str] | None:
    if event.tool.kind not in ("shell", "mcp"):
        return None
    from handrail.history.calls import changed_paths

    return changed_paths(event)


def _refused_call(event: Event, call: ToolCall) -> Json:
    outcome = "stopped" if call.was_refused else "failed"
    return {"type": "call", **describe_call(event, call), "outcome": outcome, "error": call.error}


if __name__ == "__main__":
    from handrail.launch import run

    run("audit_log")
