"""lint-gate: tells Claude of the findings that its edits introduced, and of no others."""

from __future__ import annotations

from handrail.checkpoints.journal import LINT, Journal, discard, reports_edits

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handrail.config import Config
    from handrail.core.events import Event, Response


def handle(event: Event, config: Config) -> Response | None:
    if event.kind in ("after_tool", "tool_failed") and reports_edits(event):
        from handrail.hooks.lint.recording import record

        record(event, config.lint)
    elif event.kind == "batch_end" and Journal(event, LINT).fresh:
        from handrail.hooks.lint.gate import after_batch

        return after_batch(event, config)
    elif event.kind in ("stop", "subagent_stop") and _has_edited(event):
        from handrail.hooks.lint.gate import at_stop

        return at_stop(event, config)
    elif event.kind == "before_tool" and config.lint.before_commit and _commits_edits(event):
        from handrail.hooks.lint.gate import before_commit

        return before_commit(event, config)
    elif event.kind == "session_end":
        discard(event, LINT)
    return None


def _commits_edits(event: Event) -> bool:
    """This is asked before every shell call, so the command is read only if there are edits."""
    edited = Journal(event, LINT).paths
    if event.is_denied or not edited:
        return False
    from handrail.hooks.lint.commits import commits_or_pushes

    return commits_or_pushes(event, edited)


def _has_edited(event: Event) -> bool:
    """The edits of a turn that the user interrupted wait for the next turn with edits. A subagent may outlast turns."""
    journal = Journal(event, LINT)
    return bool(journal.paths) and (bool(event.agent_id) or journal.notes.get("prompt") == event.turn_id)


if __name__ == "__main__":
    from handrail.launch import run

    run("lint_gate")
