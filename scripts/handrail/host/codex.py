"""Codex. It speaks much like Claude Code, but edits with patches, and takes a hook's question for a failure."""

import sys
from collections.abc import Collection

from handrail.core.events import Event, EventKind, Json, Response
from handrail.core.paths import working_folder
from handrail.host import claude_code
from handrail.host.claude_code import as_output, text_at
from handrail.host.environment import find_project
from handrail.host.patches import read_patch

NAME = "codex"
TITLE = "Codex"
CAN_ASK = False
STARTS_AT_TOP = False
ALLOWS_COMMENTS = False
PLUGIN_MANIFEST = ".codex-plugin/plugin.json"
TAKES_CONTEXT: Collection[EventKind] = ("session_start", "subagent_start", "prompt", "before_tool", "after_tool")
EVENTS = {
    name: claude_code.EVENTS[name]
    for name in (
        *("SessionStart", "SessionEnd", "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop"),
        *("SubagentStart", "SubagentStop", "PreCompact", "PostCompact"),
    )
}

_SECONDS_AT_END = 3  # it warns of a longer limit for the end of a session


def parse(data: bytes) -> Event:
    fields = claude_code.decode(data)
    event = claude_code.read_event(fields)
    if event.kind == "prompt" and event.agent_id:
        event.kind = "other"  # a subagent's task, which is no prompt of the user's
    # A call's `cwd` is wherever that call runs. The hook itself starts in the session's folder.
    event.project = find_project(working_folder())
    if event.tool.name == "apply_patch":
        read_patch(event.tool, text_at(event.tool.input, "command"))
    elif event.tool.kind == "shell" and sys.platform == "win32":
        event.tool.dialect = "powershell"
    return event


def encode(event: Event, response: Response) -> tuple[int, str, str]:
    """One field that the event does not expect makes Codex ignore the whole answer."""
    answer: Json = {"systemMessage": response.message}
    specific: Json = {"additionalContext": response.context}
    if response.decision and event.asks_permission:
        specific.update(permissionDecision="deny", permissionDecisionReason=response.reason)
    elif response.decision:
        answer.update(decision="block", reason=response.reason)
    elif response.updated_command:  # without `allow`, the old command would run
        specific.update(permissionDecision="allow", updatedInput={"command": response.updated_command})
    return as_output(event, answer, specific)


def handler(kind: EventKind, command: str, seconds: int, *, is_guard: bool) -> Json:
    entry = {"type": "command", "command": command, "timeout": _SECONDS_AT_END if kind == "session_end" else seconds}
    return {**entry, "onFailure": "block"} if is_guard else entry
