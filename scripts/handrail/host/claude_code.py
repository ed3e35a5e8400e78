"""Claude Code's wire format: stdin becomes an Event, and a Response becomes stdout and an exit status.

The other agents' formats are variations on it, so their modules translate to these names and read the rest here.
"""

import json
import os
from collections.abc import Callable

from handrail.core import events
from handrail.core.annotations import Any
from handrail.core.events import Dialect, Event, EventKind, Json, ProtocolError, Response, ToolCall, ToolKind
from handrail.core.paths import working_folder
from handrail.host.environment import find_project, is_attended

EVENTS: dict[str, EventKind] = {
    "SessionStart": "session_start",
    "SessionEnd": "session_end",
    "UserPromptSubmit": "prompt",
    "UserPromptExpansion": "typed_command",
    "PreToolUse": "before_tool",
    "PreSkillShellCommand": "before_skill_command",
    "PermissionRequest": "permission_request",
    "PermissionDenied": "permission_denied",
    "PostToolUse": "after_tool",
    "PostToolUseFailure": "tool_failed",
    "PostToolBatch": "batch_end",
    "Stop": "stop",
    "StopFailure": "turn_failed",
    "Interrupt": "interrupt",
    "SubagentStart": "subagent_start",
    "SubagentStop": "subagent_stop",
    "TaskCompleted": "task_completed",
    "TeammateIdle": "teammate_idle",
    "Notification": "notification",
    "PreCompact": "before_compaction",
    "PostCompact": "after_compaction",
    "ConfigChange": "config_change",
    "CwdChanged": "folder_change",
    "DirectoryAdded": "folder_added",
    "FileChanged": "file_change",
    "InstructionsLoaded": "instructions_loaded",
    "PostModelSwitch": "model_switch",
}
TOOLS: dict[str, ToolKind] = {
    "Bash": "shell",
    "Monitor": "shell",
    "PowerShell": "shell",
    "Write": "edit",
    "Edit": "edit",
    "MultiEdit": "edit",
    "NotebookEdit": "edit",
    "Read": "read",
    "Grep": "search",
    "EnterWorktree": "enter_worktree",
    "ExitWorktree": "leave_worktree",
}
MCP_PREFIX = "mcp__"
OWN_COMMANDS = {f"handrail:{name}": name for name in ("history", "diff", "undo", "rewind")}
# The argument of the second handler of a stop. It runs in the background, and wakes Claude by exiting with 2.
AFTER_STOP = "--after-stop"

# The audit log keeps a tool's input as it came. At any depth, these fields of it hold a file's text, and these a path.
CONTENT_FIELDS = ("content", "contents", "old_string", "new_string", "new_source", "edits")
PATH_FIELDS = ("file_path", "notebook_path")

# From 10,000 UTF-16 units on, the host swaps a text for a file path and a preview.
MAX_TEXT = 9_900

_DETAILS = {
    "SessionStart": ("source", "cwd"),
    "SessionEnd": ("reason",),
    "UserPromptSubmit": ("prompt", "prompt_id", "permission_mode"),
    "SubagentStart": ("agent_type",),
    "SubagentStop": ("agent_type",),
    "PreCompact": ("trigger",),
    "PostCompact": ("trigger",),
    "ConfigChange": ("source", "file_path"),
    "DirectoryAdded": ("directory", "source"),
    "InstructionsLoaded": ("file_path", "memory_type", "load_reason"),
    "PostModelSwitch": ("from_model", "to_model", "source"),
    "PermissionDenied": ("reason",),
    "Interrupt": ("reason", "source"),
}
_ATTENTION = {
    "idle_prompt": "idle",
    **dict.fromkeys(("auth_success", "elicitation_complete", "elicitation_response"), "routine"),
}
_AGENT_TASKS = ("subagent", "workflow")
_EXIT_STATUS_EVENTS = ("TaskCompleted", "TeammateIdle")
_EVENTS_WITHOUT_MESSAGES = (
    *("ConfigChange", "Notification", "PreCompact", "PostCompact", "SessionEnd", "StopFailure"),
    *("DirectoryAdded", "InstructionsLoaded", "Interrupt", "PermissionDenied"),
)
# In a tool's result: pictures, and the paths that the host goes on to use.
_NOT_TEXT = ("base64", "image_data", "filePath", "filenames", "persistedOutputPath", "backgroundOutputPath")


def parse(data: bytes) -> Event:
    return read_event(decode(data))


def decode(data: bytes) -> Json:
    """The fields of an event. Raises ProtocolError."""
    try:
        fields = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise ProtocolError(f"the input is not JSON in UTF-8 ({error})") from None
    if not isinstance(fields, dict) or not text_at(fields, "hook_event_name"):
        raise ProtocolError("the input names no event")
    return fields


def read_event(fields: Json) -> Event:
    name = text_at(fields, "hook_event_name")
    cwd = text_at(fields, "new_cwd", "cwd")
    if cwd in ("", "."):  # as in the sample payloads
        cwd = working_folder()
    is_compacting = name == "SubagentStop" and not text_at(fields, "agent_type")  # no subagent of the model's
    event = Event("other" if is_compacting else EVENTS.get(name, "other"), cwd, find_project(cwd))
    event.name = name
    event.session_id = text_at(fields, "session_id")
    event.turn_id = text_at(fields, "prompt_id")
    event.agent_id = text_at(fields, "agent_id")
    event.teammate = text_at(fields, "teammate_name")
    event.transcript_path = text_at(fields, "transcript_path")
    event.source = text_at(fields, "source")
    event.session_title = text_at(fields, "session_title")
    event.prompt = text_at(fields, "prompt")
    if event.prompt.startswith("<task-notification>"):
        event.task_summary = event.prompt.partition("<summary>")[2].partition("</summary>")[0]
    event.skill = text_at(fields, "command_name")
    event.own_command, event.arguments = OWN_COMMANDS.get(event.skill, ""), text_at(fields, "command_args")
    event.tool = read_call(fields)
    event.batch = [_read_batched_call(call) for call in items_at(fields, "tool_calls")]
    if changed := text_at(fields, "file_path"):
        event.changed_file = os.path.normpath(os.path.join(cwd, changed))
    event.is_deleted = fields.get("event") == "unlink"
    event.attention = _ATTENTION.get(text_at(fields, "notification_type"), "needed")
    event.message = text_at(fields, "message") or text_at(fields, "last_assistant_message") or text_at(fields, "error")
    event.was_refusal = name == "Interrupt" and fields.get("reason") == "permission_denied"
    event.is_continuing = fields.get("stop_hook_active") is True
    event.can_wake = is_attended()
    if "background_tasks" in fields:
        tasks = [task.get("type") for task in items_at(fields, "background_tasks")]
        event.awaits_agents = any(task in _AGENT_TASKS for task in tasks)
        event.has_background_commands = any(task not in _AGENT_TASKS for task in tasks)
    event.shows_messages = name not in _EVENTS_WITHOUT_MESSAGES
    event.details = {detail: fields.get(detail) for detail in _DETAILS.get(name, ())}
    return event


def read_call(fields: Json) -> ToolCall:
    name, given = text_at(fields, "tool_name"), object_at(fields, "tool_input")
    call = ToolCall(_tool_kind(name, given), name, given)
    call.id = text_at(fields, "tool_use_id")
    call.result = fields.get("tool_response")
    call.output = None if call.kind == "edit" else _output(call.result)  # an edit only echoes its input and the file
    call.error = text_at(fields, "error")
    call.duration_ms = fields.get("duration_ms")
    if call.kind == "shell":
        call.command = text_at(given, "command")
        call.dialect = "powershell" if name == "PowerShell" else shell_dialect()
        was_moved_there = "backgroundTaskId" in object_at(call.result)
        call.runs_in_background = name == "Monitor" or given.get("run_in_background") is True or was_moved_there
        call.patches = _read_patches(object_at(call.result, "bashEditDiff"))
    elif call.kind == "edit" and text_at(given, *PATH_FIELDS):
        call.edits = [_read_edit(name, given, object_at(call.result))]
    elif call.kind == "read":
        call.shown_path = text_at(given, *PATH_FIELDS)
    elif call.kind == "search" and given.get("output_mode") == "content":
        call.shown_path = text_at(given, "path")
    elif call.kind == "leave_worktree":
        call.discards_changes = given.get("action") == "remove" and given.get("discard_changes") is True
    return call


def shell_dialect() -> Dialect:
    """The Bash tool runs the user's own shell, if that is Bash or zsh. Otherwise it prefers zsh, as on any Mac."""
    for variable in ("CLAUDE_CODE_SHELL", "SHELL"):
        name = os.path.basename(os.environ.get(variable, ""))
        if "zsh" in name or "bash" in name:
            return "zsh" if "zsh" in name else "bash"
    folders = [*os.get_exec_path(), "/bin", "/usr/bin", "/usr/local/bin", "/opt/homebrew/bin"]
    return "zsh" if any(os.path.isfile(os.path.join(folder, "zsh")) for folder in folders) else "bash"


def _tool_kind(name: str, given: Json) -> ToolKind:
    if name == "Monitor" and "command" not in given:
        return "other"  # it watches a socket
    kind = "mcp" if name.startswith(MCP_PREFIX) else TOOLS.get(name, "other")
    lacks_command = not name or (kind == "shell" and not isinstance(given.get("command"), str))
    return "malformed" if lacks_command else kind


def _read_patches(report: Json) -> list[events.Patch]:
    """The setting `bashEditDiffEnabled` lists the changed files, and gives the hunks of the first five."""
    hunks = {
        text_at(file, "filePath"): [(hunk["newStart"], hunk["lines"]) for hunk in items_at(file, "hunks")]
        for file in items_at(report, "files")
    }
    created = report.get("createdFiles", [])
    return [events.Patch(path, hunks.get(path, []), is_new=path in created) for path in report.get("changedFiles", [])]


def _read_edit(tool: str, given: Json, result: Json) -> events.FileEdit:
    edit = events.FileEdit(text_at(given, *PATH_FIELDS))
    if tool == "NotebookEdit":
        edit.cell = "" if given.get("edit_mode") == "insert" else text_at(given, "cell_id")
        edit.content = text_at(given, "new_source")
    elif "content" in given:
        edit.content = text_at(given, "content")
    edit.replacements = [
        events.TextReplacement(
            text_at(each, "old_string"), text_at(each, "new_string"), everywhere=bool(each.get("replace_all"))
        )
        for each in items_at(given, "edits") or [given]
        if "old_string" in each
    ]
    edit.is_new = result.get("type") == "create"
    if isinstance(result.get("originalFile"), str):
        edit.previous_text = result["originalFile"]  # with LF line endings, whatever the file has
    return edit


def _read_batched_call(fields: Json) -> ToolCall:
    """In a batch, the result is the text that the model saw. It is an error only for a call that never ran."""
    call = read_call(fields)
    answer = text_at(fields, "tool_response")
    call.error = answer.removeprefix("<tool_use_error>").removesuffix("</tool_use_error>")
    # The tag marks input that the tool found invalid, such as an edit whose old text is not in the file.
    call.was_refused = call.error == answer or "denied by your permission settings" in call.error[:200]
    return call


def _output(result: Any) -> Any:
    if not isinstance(result, dict):
        return result
    if "stdout" in result:
        return {stream: result.get(stream) for stream in ("stdout", "stderr")}
    holder = object_at(result, "file") or result
    return holder.get("content", holder)


def with_texts_changed(result: Any, change: Callable[[str], str]) -> Any:
    """A tool's result in which each text for the model has been changed. The host takes nothing less than the whole."""
    if isinstance(result, dict) and not result.get("isImage"):
        return {name: item if name in _NOT_TEXT else with_texts_changed(item, change) for name, item in result.items()}
    if isinstance(result, list):
        return [with_texts_changed(item, change) for item in result]
    return change(result) if isinstance(result, str) else result


def unreadable_event() -> Event:
    """Stands for input that could not be parsed. Only the guard answers that, so it is taken for a call."""
    event = Event("before_tool", "", "")
    event.name = "PreToolUse"
    return event


def encode(event: Event, response: Response) -> tuple[int, str, str]:
    """The exit status, stdout and stderr that give the host this response."""
    reason = _clip(response.reason)
    if response.decision and (event.name in _EXIT_STATUS_EVENTS or event.kind == "after_stop"):
        return 2, "", reason
    answer: Json = {"systemMessage": _clip(response.message), "terminalSequence": response.terminal_sequence}
    specific: Json = {
        "additionalContext": _clip(response.context),
        "sessionTitle": response.session_title,
        "watchPaths": response.watch_paths,
        "reloadSkills": response.reload_skills,
        "updatedToolOutput": response.updated_result,
        "suppressOriginalPrompt": response.hide_prompt,
    }
    if response.updated_command:
        specific["updatedInput"] = {**event.tool.input, "command": response.updated_command}
    if response.decision and event.asks_permission:
        specific.update(permissionDecision=response.decision, permissionDecisionReason=reason)
    elif response.decision:
        answer.update(decision="block", reason=reason)
    return as_output(event, answer, specific)


def as_output(event: Event, answer: Json, specific: Json) -> tuple[int, str, str]:
    """An answer with the fields that any event takes, and those that are specific to this one."""
    if _present(specific):
        answer["hookSpecificOutput"] = {"hookEventName": event.name, **_present(specific)}
    return 0, json.dumps(_present(answer)) if _present(answer) else "", ""


def _present(fields: Json) -> Json:
    # One null makes the host reject the whole answer, a deny included.
    return {name: value for name, value in fields.items() if value}


def _clip(text: str) -> str:
    if len(text) <= MAX_TEXT // 2:
        return text
    units = text.encode("utf-16-le", "replace")
    return text if len(units) <= 2 * MAX_TEXT else units[: 2 * MAX_TEXT].decode("utf-16-le", "ignore") + "\n[cut]"


def text_at(fields: Json, *names: str) -> str:
    """The first of these fields that holds text. One of another type counts as absent."""
    for name in names:
        value = fields.get(name)
        if isinstance(value, str):
            return value
    return ""


def object_at(value: object, *keys: str) -> Json:
    """The object that these keys lead to. Anything else counts as an empty one."""
    for key in keys:
        value = object_at(value).get(key)
    return value if isinstance(value, dict) else {}


def items_at(fields: Json, name: str, kind: type = dict) -> list[Any]:
    """The items of this kind in a field that should hold a list."""
    items = fields.get(name)
    return [item for item in items if isinstance(item, kind)] if isinstance(items, list) else []
