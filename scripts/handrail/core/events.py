"""What a hook is told and what it answers, in terms that belong to no agent. `host` translates both ways."""

from __future__ import annotations

import json
import time
from collections.abc import Sequence

from handrail.core.annotations import Any, Literal, Struct

Json = dict[str, Any]
Decision = Literal["ask", "deny"]
Dialect = Literal["bash", "zsh", "powershell"]
# A shell call without a command is "malformed", and so is no tool at all.
ToolKind = Literal["shell", "edit", "read", "search", "mcp", "enter_worktree", "leave_worktree", "other", "malformed"]
EventKind = Literal[
    "session_start",
    "session_end",
    "prompt",
    "typed_command",  # the user has typed a skill's name. A refusal keeps it from the model, and is shown
    "before_tool",
    "before_skill_command",  # a shell command that a skill runs as it loads; no event follows it
    "permission_request",
    "permission_denied",
    "after_tool",
    "tool_failed",
    "batch_end",  # all the calls of one message have ended
    "stop",
    "after_stop",  # it starts beside a stop, in the background. A refusal wakes Claude
    "turn_failed",
    "interrupt",  # the turn was cut off, and no event will come for the calls that were open
    "subagent_start",
    "subagent_stop",
    "task_completed",
    "teammate_idle",
    "notification",
    "before_compaction",
    "after_compaction",
    "config_change",
    "folder_change",
    "folder_added",
    "file_change",
    "instructions_loaded",
    "model_switch",
    "other",
]


class ProtocolError(Exception):
    """The input is not an event."""


class TextReplacement(Struct):
    old: str
    new: str
    everywhere: bool = False


class FileEdit:
    """What an edit tool does to one file: it gives the whole `content`, or makes `replacements`."""

    content: str | None = None
    replacements: Sequence[TextReplacement] = ()
    cell: str | None = None  # in a notebook, the id of the cell that gets `content`; empty for a new cell
    removes_file = False  # a patch can also delete a file, or move it; `content` is then empty
    moves_to = ""  # where the removed file goes, if anywhere. That path has an edit of its own
    # Known only after the call, and only where the host reports it.
    is_new = False
    previous_text: str | None = None

    def __init__(self, path: str) -> None:
        self.path = path  # as the model gave it

    @property
    def writes_whole_file(self) -> bool:
        return not any(replacement.old for replacement in self.replacements)

    def before_and_after(self, text: str) -> tuple[str, str]:
        """The part of a file's `text` that this edit works on, which is all of it or one cell, and what it becomes."""
        before = text if self.cell is None else _cell_source(text, self.cell)
        after = before if self.content is None else self.content
        for replacement in self.replacements:
            after = after.replace(replacement.old, replacement.new, -1 if replacement.everywhere else 1)
        return before, after


def _cell_source(notebook: str, cell_id: str) -> str:
    try:
        cells = json.loads(notebook)["cells"]
        by_id = {cell.get("id", f"cell-{place}"): cell for place, cell in enumerate(cells)}
        return "".join(by_id[cell_id]["source"])
    except (ValueError, KeyError, TypeError, AttributeError):
        return ""


class Patch(Struct):
    """The host's report that a command changed a file. It may leave out the `hunks`."""

    path: str
    hunks: list[tuple[int, list[str]]]  # of a unified diff: the number of the first new line, and the marked lines
    is_new: bool


class ToolCall:
    """One use of a tool. A field that this kind of tool lacks is empty."""

    id = ""
    command = ""  # of a shell tool. Once a house rule has rewritten it, later hooks see the new text
    dialect: Dialect = "bash"
    runs_in_background = False
    edits: Sequence[FileEdit] = ()
    shown_path = ""  # the file whose text a read or a search would show to the model
    discards_changes = False  # when leaving a worktree, whether it is removed with its uncommitted work
    # Known only after the call.
    output: Any = None  # what the tool gave back, without the host's bookkeeping
    error = ""  # why it failed or was refused
    was_refused = False  # if it never ran: refused by a hook or a rule, as opposed to having invalid input
    duration_ms: Any = None
    patches: Sequence[Patch] = ()  # only if the user has the host report a command's changes
    # The host's own forms. Hooks may log them or search them for text, but know none of their fields.
    result: Any = None

    def __init__(self, kind: ToolKind = "other", name: str = "", given: Json | None = None) -> None:
        self.kind = kind
        self.name = name
        self.input = given or {}


class Event:
    """What the host sent. A field that this kind of event lacks is empty."""

    name = ""  # the host's own name for it, for logs only
    session_id = ""
    turn_id = ""  # changes with each prompt
    agent_id = ""  # empty in the main conversation
    teammate = ""
    transcript_path = ""
    source = ""  # why a session starts: startup, resume, clear, compact or fork
    session_title = ""
    prompt = ""
    task_summary: str | None = None  # set if the prompt is the host's news of a background task, not the user's
    skill = ""
    own_command = ""  # if the skill is one of ours that a hook can answer, the subcommand that it stands for
    arguments = ""  # what the user typed after it
    batch: Sequence[ToolCall] = ()
    changed_file = ""  # a watched file that was added or changed, or with `is_deleted` removed
    is_deleted = False
    attention = ""  # for a notification: "idle", "routine" (it only confirms what the user did) or "needed"
    message = ""  # the text of a notification, or Claude's last words in a turn
    is_continuing = False  # at a stop: a hook has already sent Claude back in this turn
    was_refusal = False  # at an interrupt: the user refused a call, so it never ran
    can_wake = False  # at a stop: whether a refusal after it would still reach Claude
    awaits_agents = False  # at a stop: Claude only waits for agents in the background
    has_background_commands: bool | None = None  # at a stop: whether any still run; None if the host does not say
    shows_messages = True  # whether a message for the user is displayed
    is_denied = False  # whether a hook that ran earlier in this process has refused it

    def __init__(self, kind: EventKind, cwd: str, project: str) -> None:
        self.kind = kind
        self.received = time.monotonic()
        self.cwd = cwd
        self.project = project
        self.tool = ToolCall()
        self.details: Json = {}  # what the audit log keeps of an event that is no tool call

    @property
    def asks_permission(self) -> bool:
        return self.kind in ("before_tool", "before_skill_command")


class Response(Struct):
    """What a hook has to say.

    `deny` refuses whatever the event stands for: a tool call, a prompt, or Claude's wish to stop.
    `context` is for the model, `message` for the user, and `activity` for the audit log.
    """

    decision: Decision | None = None
    reason: str = ""
    context: str = ""
    message: str = ""
    session_title: str = ""
    watch_paths: list[str] | None = None
    reload_skills: bool = False
    updated_command: str = ""
    updated_result: Json | None = None
    terminal_sequence: str = ""
    hide_prompt: bool = False
    activity: Json | None = None


def merge(responses: Sequence[Response]) -> Response:
    """Several hooks' answers as one. `deny` beats `ask`, texts and lists are joined, and otherwise the last wins."""
    merged = Response()
    for response in responses:
        vars(merged).update({name: value for name, value in vars(response).items() if value})
    if any(response.decision == "deny" for response in responses):
        merged.decision, merged.updated_command = "deny", ""
    # The reason of a rewrite tells which command the verdicts after it are about.
    reasons = [each.reason for each in responses if each.decision == merged.decision or each.updated_command]
    contexts = [each.context for each in responses if merged.updated_command or not each.updated_command]
    merged.reason = "\n".join(filter(None, reasons))
    merged.context = "\n\n".join(filter(None, contexts))
    merged.message = "\n".join(response.message for response in responses if response.message)
    merged.watch_paths = list(dict.fromkeys(path for response in responses for path in response.watch_paths or ()))
    return merged
