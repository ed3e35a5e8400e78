"""Keeps credentials from reaching the model, and redaction markers from reaching the files."""

from __future__ import annotations

from handrail.protocol import EDIT_TOOLS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handrail.config import Config
    from handrail.protocol import Event, Response


def handle(event: Event, config: Config) -> Response | None:
    if event.name == "UserPromptSubmit":
        from handrail.secrecy.prompts import check_prompt

        return check_prompt(event)
    if event.name in ("PostToolUse", "PostToolUseFailure"):
        from handrail.secrecy.outputs import redact_output, report_leak

        return redact_output(event) if event.name == "PostToolUse" else report_leak(event)
    if event.name != "PreToolUse":
        return None
    from handrail.secrecy.markers import check_write
    from handrail.secrecy.reads import check_read
    from handrail.shell import UnreadableError

    try:
        return check_write(event) or (None if event.tool.name in EDIT_TOOLS else check_read(event))
    except UnreadableError:
        return None  # the guard speaks of such a command, and its output is still redacted
