"""Claude Code's wire format: stdin becomes an Event, and a Response becomes stdout and an exit status."""

from __future__ import annotations

import json

from handrail import places

TYPE_CHECKING = False  # importing `typing` would slow every hook's start
if TYPE_CHECKING:
    from typing import Any, Literal

    Json = dict[str, Any]
    Decision = Literal["ask", "deny"]

SHELL_TOOLS = ("Bash", "Monitor", "PowerShell")
EDIT_TOOLS = ("Write", "Edit", "MultiEdit", "NotebookEdit")

# From 10,000 UTF-16 units on, the host swaps a text for a file path and a preview.
MAX_TEXT = 9_900

_PERMISSION_EVENTS = ("PreToolUse", "PreSkillShellCommand")
_EXIT_STATUS_EVENTS = ("TaskCompleted", "TeammateIdle")
_EVENTS_WITHOUT_MESSAGES = ("ConfigChange", "Notification", "PreCompact", "PostCompact", "SessionEnd", "StopFailure")


class ProtocolError(Exception):
    """The input is not an event."""


def _text(fields: Json, *names: str) -> str:
    """The first of these fields that holds text. One of another type counts as absent."""
    for name in names:
        value = fields.get(name)
        if isinstance(value, str):
            return value
    return ""


class ToolCall:
    """One use of a tool. After a batch, `response` is the text that the model saw; otherwise the tool's own object."""

    def __init__(self, fields: Json) -> None:
        given = fields.get("tool_input")
        self.name = _text(fields, "tool_name")
        self.id = _text(fields, "tool_use_id")
        self.input: Json = given if isinstance(given, dict) else {}
        self.response: Any = fields.get("tool_response")
        self.command = _text(self.input, "command") if self.name in SHELL_TOOLS else ""
        self.path = _text(self.input, "file_path", "notebook_path")


class Event:
    """What the host sent. A field that this kind of event lacks is empty."""

    def __init__(self, fields: Json) -> None:
        self.fields = fields
        self.name = _text(fields, "hook_event_name")
        self.session_id = _text(fields, "session_id")
        self.transcript_path = _text(fields, "transcript_path")
        self.cwd = _text(fields, "new_cwd", "cwd") or places.working_folder()
        self.project = places.project(self.cwd)
        self.tool = ToolCall(fields)
        self.source = _text(fields, "source")
        self.session_title = _text(fields, "session_title")
        self.prompt = _text(fields, "prompt")
        self.file_path = _text(fields, "file_path")
        self.file_change = _text(fields, "event")
        self.agent_id = _text(fields, "agent_id")
        self.agent_type = _text(fields, "agent_type")
        self.error = _text(fields, "error")
        self.message = _text(fields, "message")
        self.notification_type = _text(fields, "notification_type")
        self.last_message = _text(fields, "last_assistant_message")
        self.teammate = _text(fields, "teammate_name")
        self.stop_hook_active = fields.get("stop_hook_active") is True

    @classmethod
    def parse(cls, data: bytes) -> Event:
        try:
            fields = json.loads(data)
        except (ValueError, RecursionError) as error:
            raise ProtocolError(f"the input is not JSON in UTF-8 ({error})") from None
        if not isinstance(fields, dict) or not _text(fields, "hook_event_name"):
            raise ProtocolError("the input names no event")
        return cls(fields)

    @property
    def batch(self) -> list[ToolCall]:
        calls = self.fields.get("tool_calls")
        return [ToolCall(call) for call in calls if isinstance(call, dict)] if isinstance(calls, list) else []

    @property
    def is_task_report(self) -> bool:
        """Whether the prompt is the host's news of a background task, and not the user's."""
        return self.prompt.startswith("<task-notification>")

    @property
    def awaits_agents(self) -> bool:
        """Whether Claude only stops until agents in the background report back."""
        tasks = self.fields.get("background_tasks")
        return isinstance(tasks, list) and any(
            isinstance(task, dict) and task.get("type") == "subagent" for task in tasks
        )

    @property
    def asks_permission(self) -> bool:
        return self.name in _PERMISSION_EVENTS

    @property
    def shows_messages(self) -> bool:
        return self.name not in _EVENTS_WITHOUT_MESSAGES


class Response:
    """What a hook has to say.

    `deny` refuses whatever the event stands for: a tool call, a prompt, or Claude's wish to stop.
    `context` is for the model, `message` for the user, and `activity` for the audit log.
    """

    def __init__(
        self,
        *,
        decision: Decision | None = None,
        reason: str = "",
        context: str = "",
        message: str = "",
        session_title: str = "",
        watch_paths: list[str] | None = None,
        reload_skills: bool = False,
        updated_input: Json | None = None,
        updated_output: Json | None = None,
        terminal_sequence: str = "",
        hide_prompt: bool = False,
        activity: Json | None = None,
    ) -> None:
        self.decision = decision
        self.reason = reason
        self.context = context
        self.message = message
        self.session_title = session_title
        self.watch_paths = watch_paths
        self.reload_skills = reload_skills
        self.updated_input = updated_input
        self.updated_output = updated_output
        self.terminal_sequence = terminal_sequence
        self.hide_prompt = hide_prompt
        self.activity = activity

    def encode(self, event_name: str) -> tuple[int, str, str]:
        """The exit status, stdout and stderr that say this to the host."""
        reason = _clip(self.reason)
        if self.decision and event_name in _EXIT_STATUS_EVENTS:
            return 2, "", reason
        answer: Json = {"systemMessage": _clip(self.message), "terminalSequence": self.terminal_sequence}
        specific: Json = {
            "additionalContext": _clip(self.context),
            "sessionTitle": self.session_title,
            "watchPaths": self.watch_paths,
            "reloadSkills": self.reload_skills,
            "updatedInput": self.updated_input,
            "updatedToolOutput": self.updated_output,
            "suppressOriginalPrompt": self.hide_prompt,
        }
        if self.decision and event_name in _PERMISSION_EVENTS:
            specific.update(permissionDecision=self.decision, permissionDecisionReason=reason)
        elif self.decision:
            answer.update(decision="block", reason=reason)
        if _present(specific):
            answer["hookSpecificOutput"] = {"hookEventName": event_name, **_present(specific)}
        return 0, json.dumps(_present(answer)) if _present(answer) else "", ""


def _present(fields: Json) -> Json:
    # One null makes the host reject the whole answer, a deny included.
    return {name: value for name, value in fields.items() if value}


def _clip(text: str) -> str:
    if len(text) <= MAX_TEXT // 2:
        return text
    units = text.encode("utf-16-le", "replace")
    return text if len(units) <= 2 * MAX_TEXT else units[: 2 * MAX_TEXT].decode("utf-16-le", "ignore") + "\n[cut]"
