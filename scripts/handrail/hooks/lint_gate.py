"""lint-gate: tells Claude of the findings that its edits introduced, and of no others."""

from __future__ import annotations

from handrail.edits.journal import FORMAT, LINT, Journal, discard, reports_edits

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handrail.config import Config
    from handrail.protocol import Event, Response


def handle(event: Event, config: Config) -> Response | None:
    if event.name == "PostToolUse" and reports_edits(event):
        from handrail.linting.gate import record

        record(event, config)
    elif event.name == "PostToolBatch" and Journal(event, LINT).fresh:
        from handrail.linting.gate import after_batch

        _await_formatting(event, config)
        return after_batch(event, config)
    elif _is_stop(event) and _has_edited(event):
        from handrail.linting.gate import at_stop

        return at_stop(event, config)
    elif event.name == "SessionEnd":
        discard(event, LINT)
    return None


def _is_stop(event: Event) -> bool:
    return event.name == "Stop" or (event.name == "SubagentStop" and bool(event.agent_type))  # compaction has no type


def _has_edited(event: Event) -> bool:
    """The edits of a turn that the user interrupted wait for the next turn with edits. A subagent may outlast turns."""
    journal = Journal(event, LINT)
    return bool(journal.paths) and (
        bool(event.agent_id) or journal.notes.get("prompt") == event.fields.get("prompt_id")
    )


def _await_formatting(event: Event, config: Config) -> None:
    """Return once the batch is formatted.

    auto-format runs in parallel, if at all. Only it leaves files to format, and the first hook to lock them does so.
    """
    if config.format.enabled and (journal := Journal(event, FORMAT)).fresh:
        from handrail.formatting.batch import format_fresh

        with journal:
            format_fresh(journal, event, config)
