"""GitHub Copilot CLI. It has Claude Code's names for events and tools, and its own for their fields."""

import re
import sys
from collections.abc import Collection

from handrail.core.events import Event, EventKind, Json, Response
from handrail.host import claude_code
from handrail.host.claude_code import MCP_PREFIX, as_output, object_at, text_at
from handrail.host.patches import read_patch

NAME = "copilot"
TITLE = "Copilot CLI"
CAN_ASK = True  # unattended, it refuses the call and gives the reason
STARTS_AT_TOP = True
ALLOWS_COMMENTS = False
PLUGIN_MANIFEST = ".plugin/plugin.json"
TAKES_CONTEXT: Collection[EventKind] = ("session_start", "before_tool", "after_tool", "tool_failed")
EVENTS = {
    name: claude_code.EVENTS[name]
    for name in (
        *("SessionStart", "SessionEnd", "UserPromptSubmit", "PreToolUse", "PostToolUse", "PostToolUseFailure"),
        *("Stop", "SubagentStop", "PreCompact"),
    )
}

_EDIT_FIELDS = {"path": "file_path", "file_text": "content", "old_str": "old_string", "new_str": "new_string"}
# A subagent runs like a session of its own, with a prompt and a Stop. SubagentStop follows that.
_IN_SUBAGENT = {"UserPromptSubmit": "SubagentStart", "Stop": "SubagentIdle"}


def parse(data: bytes) -> Event:
    fields = claude_code.decode(data)
    tool, given = text_at(fields, "tool_name"), object_at(fields, "tool_input")
    if tool in ("Read", "Write", "Edit"):
        given = {_EDIT_FIELDS.get(field, field): value for field, value in given.items()}
    name, parent = text_at(fields, "hook_event_name"), text_at(fields, "parent_agent_id")
    translated = {
        "hook_event_name": _IN_SUBAGENT.get(name, name) if parent else name,
        "session_id": parent or fields.get("session_id"),
        "tool_name": _tool_name(tool),
        "tool_input": given,
        "tool_response": object_at(fields, "tool_result").get("text_result_for_llm"),
        "source": "startup" if fields.get("source") == "new" else fields.get("source"),
    }
    event = claude_code.read_event({**fields, **translated})
    call = event.tool
    if call.kind == "shell":
        call.dialect = "powershell" if sys.platform == "win32" else "bash"
        ending = re.search(r"completed with exit code (-?\d+)>\s*$", str(call.result)[-100:])
        goes_on = call.result is not None and not ending
        call.runs_in_background = given.get("mode") == "async" or given.get("detach") is True or goes_on
        if ending and ending[1] != "0":
            event.kind, call.error = "tool_failed", f"Exit code {ending[1]}"
    elif call.kind == "edit" and (patch := text_at(fields, "tool_input") or text_at(given, "input", "patch")):
        read_patch(call, patch)
    return event


def _tool_name(name: str) -> str:
    """Only an MCP tool has a hyphen, as SERVER-TOOL. Either part may hold more, so the split is a guess."""
    if "-" not in name:
        return name
    server, _, tool = name.rpartition("-") if "_" in name.rpartition("-")[2] else name.partition("-")
    return f"{MCP_PREFIX}{server}__{tool}"


def encode(event: Event, response: Response) -> tuple[int, str, str]:
    if event.asks_permission:
        return claude_code.encode(event, response)
    answer: Json = {"systemMessage": response.message, "additionalContext": response.context}
    if response.decision:
        answer.update(decision="block", reason=response.reason)
    return as_output(event, answer, {})


def handler(kind: EventKind, command: str, seconds: int, *, is_guard: bool) -> Json:
    """Any failure before a call refuses the call, which only the guard's should."""
    command = command if is_guard else f"{command}; exit 0"
    return {"type": "command", "bash": command, "powershell": command, "timeoutSec": seconds}
