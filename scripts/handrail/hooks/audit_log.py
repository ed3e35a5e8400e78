"""audit-log: records each call and its outcome, and the events around the calls."""

from __future__ import annotations

from handrail.audit import refusals
from handrail.audit.record import describe_call, size_of, write
from handrail.protocol import EDIT_TOOLS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from handrail.config import Config
    from handrail.protocol import Event, Json, ToolCall

# The host's name for an event: ours, and the fields that are kept.
EVENTS = {
    "SessionStart": ("session_start", ("source", "cwd")),
    "SessionEnd": ("session_end", ("reason",)),
    "UserPromptSubmit": ("prompt", ("prompt", "prompt_id", "permission_mode")),
    "SubagentStart": ("subagent_start", ("agent_type",)),
    "SubagentStop": ("subagent_stop", ("agent_type",)),
    "PreCompact": ("compaction", ("trigger",)),
    "ConfigChange": ("config_change", ("source", "file_path")),
}


def handle(event: Event, config: Config) -> None:
    if event.asks_permission:
        # The host reports no end for a call that the user refuses or interrupts, nor for a skill's inline command.
        origin = {"prompt_id": event.fields.get("prompt_id"), "skill": event.fields.get("command_name")}
        write(event, config, {"type": "call_start", **describe_call(event, event.tool), **origin})
    elif event.name in ("PostToolUse", "PostToolUseFailure"):
        write(event, config, _finished_call(event, config))
        refusals.note_ended(event, [event.tool.id])
    elif event.name == "PostToolBatch":
        refusals.forget_questions(event)
        calls = {call.id: call for call in event.batch}
        if refused := refusals.not_ended(event, calls):
            write(event, config, *(_refused_call(event, calls[call_id]) for call_id in refused))
            refusals.note_ended(event, refused)
    elif event.name == "PermissionRequest":
        write(event, config, {"type": "permission_request", **describe_call(event, event.tool)})
        refusals.note_question(event)
    elif event.name in EVENTS and not _is_compacting_agent(event):
        write(event, config, *_refused_by_user(event), _happening(event))


def _is_compacting_agent(event: Event) -> bool:
    return event.name == "SubagentStop" and not event.agent_type


def _happening(event: Event) -> Json:
    kind, kept = EVENTS[event.name]
    if event.is_task_report:  # the host's words, not the user's, and the rest of them is the task's output
        return {"type": "task_report", "summary": event.prompt.partition("<summary>")[2].partition("</summary>")[0]}
    return {"type": kind, **{name: event.fields.get(name) for name in kept}}


def _refused_by_user(event: Event) -> list[Json]:
    """A refusal ends the turn, so the next event is a prompt or the session's end."""
    refused = refusals.refused_by_user(event) if event.name in ("UserPromptSubmit", "SessionEnd") else []
    return [{"type": "call", "call": call, "outcome": "stopped", "error": "The user refused it."} for call in refused]


def _finished_call(event: Event, config: Config) -> Json:
    call = event.tool
    record = {"type": "call", **describe_call(event, call), "duration_ms": event.fields.get("duration_ms")}
    if event.name == "PostToolUseFailure":
        return {**record, "outcome": "failed", "error": event.error}
    output = _output(call)
    return {
        **record,
        "outcome": "ok",
        "changed": _changed_files(call),
        "output": output if config.audit.contents or output is None else size_of(output),
    }


def _output(call: ToolCall) -> Any:
    """What a tool gave back, without the host's bookkeeping. An edit only echoes its input and the file."""
    response = call.response
    if call.name in EDIT_TOOLS:
        return None
    if not isinstance(response, dict):
        return response
    if "stdout" in response:
        return {stream: response.get(stream) for stream in ("stdout", "stderr")}
    holder = response["file"] if isinstance(response.get("file"), dict) else response
    return holder.get("content", holder)


def _changed_files(call: ToolCall) -> Any:
    if call.name in EDIT_TOOLS:
        return [call.path] if call.path else None
    diff = call.response.get("bashEditDiff") if isinstance(call.response, dict) else None
    changed = diff.get("changedFiles") if isinstance(diff, dict) else None
    return changed if isinstance(changed, list) else None


def _refused_call(event: Event, call: ToolCall) -> Json:
    answer = call.response if isinstance(call.response, str) else ""
    record = {"type": "call", **describe_call(event, call)}
    error = answer.removeprefix("<tool_use_error>").removesuffix("</tool_use_error>")
    # The tag marks input that the tool found invalid, such as an edit whose old text is not in the file.
    is_invalid = error != answer and "denied by your permission settings" not in error[:200]
    return {**record, "outcome": "failed" if is_invalid else "stopped", "error": error}
