"""Gemini CLI. It has its own names for events and tools, and no documented way for a hook to ask."""

import os
import re
import sys
from collections.abc import Collection

from handrail.core.events import Event, EventKind, Json, Response
from handrail.host import claude_code
from handrail.host.claude_code import MCP_PREFIX, as_output, object_at, text_at

NAME = "gemini"
TITLE = "Gemini CLI"
CAN_ASK = False
STARTS_AT_TOP = True
ALLOWS_COMMENTS = True
PLUGIN_MANIFEST = ""
HANDLER_NAME = "handrail"  # by which the user switches the hooks on and off
TAKES_CONTEXT: Collection[EventKind] = ("session_start", "prompt", "after_tool", "tool_failed")

# Each name, with Claude Code's for the same thing.
_EVENT_NAMES = {
    "SessionStart": "SessionStart",
    "SessionEnd": "SessionEnd",
    "BeforeAgent": "UserPromptSubmit",
    "BeforeTool": "PreToolUse",
    "AfterTool": "PostToolUse",
    "AfterAgent": "Stop",
}
_TOOL_NAMES = {"run_shell_command": "Bash", "write_file": "Write", "replace": "Edit", "read_file": "Read"}

EVENTS = {name: claude_code.EVENTS[same] for name, same in _EVENT_NAMES.items()}


def parse(data: bytes) -> Event:
    fields = claude_code.decode(data)
    name, given = text_at(fields, "hook_event_name"), object_at(fields, "tool_input")
    result = object_at(fields, "tool_response")
    translated = {
        "hook_event_name": "PostToolUseFailure" if result.get("error") else _EVENT_NAMES.get(name, ""),
        "tool_name": _tool_name(fields),
        "tool_response": result.get("llmContent"),
        "error": text_at(object_at(result, "error"), "message"),
        # It puts what hooks have said at the session's start before the user's words.
        "prompt": re.sub(r"(?s)^<hook_context>.*?</hook_context>\s*", "", text_at(fields, "prompt")),
        "last_assistant_message": fields.get("prompt_response"),
    }
    event = claude_code.read_event({**fields, **translated})
    event.name = name
    call = event.tool
    if call.kind == "shell":
        event.cwd = os.path.normpath(os.path.join(event.cwd, text_at(given, "dir_path")))
        call.dialect = "powershell" if sys.platform == "win32" else "bash"
        call.runs_in_background = given.get("is_background") is True
        if failure := re.search(r"\nExit Code: (-?[1-9]\d*)\n", str(call.result)[-200:]):
            event.kind, call.error = "tool_failed", call.error or f"Exit code {failure[1]}"
    for edit in call.edits:
        for replacement in edit.replacements:
            replacement.everywhere = given.get("allow_multiple") is True
    return event


def _tool_name(fields: Json) -> str:
    if mcp := object_at(fields, "mcp_context"):
        return f"{MCP_PREFIX}{text_at(mcp, 'server_name')}__{text_at(mcp, 'tool_name')}"
    name = text_at(fields, "tool_name")
    return _TOOL_NAMES.get(name, name)


def encode(event: Event, response: Response) -> tuple[int, str, str]:
    answer: Json = {"systemMessage": response.message}
    specific: Json = {"additionalContext": response.context}
    if response.decision:
        answer.update(decision="deny", reason=response.reason)
    elif response.updated_command:
        specific["tool_input"] = {**event.tool.input, "command": response.updated_command}
    return as_output(event, answer, specific)


def handler(kind: EventKind, command: str, seconds: int, *, is_guard: bool) -> Json:
    """A status above 1, as for a missing Python, refuses a prompt or a tool's result. Only the guard should refuse."""
    command = command if is_guard else f"{command}; exit 0"
    return {"name": HANDLER_NAME, "type": "command", "command": command, "timeout": seconds * 1000}
