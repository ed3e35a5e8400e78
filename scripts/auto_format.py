"""auto-format: notes each edit as it happens, and formats the files once their batch has ended."""

from __future__ import annotations

from handrail.checkpoints.journal import FORMAT, Journal, discard, reports_edits
from handrail.core.events import Event, Response
from handrail.core.session import Session

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handrail.config import Config


def handle(event: Event, config: Config) -> Response | None:
    if event.kind in ("after_tool", "tool_failed") and reports_edits(event):
        _record(event, config)
    elif event.kind == "batch_end" and ((journal := Journal(event, FORMAT)).fresh or journal.notes):
        from handrail.hooks.format.batch import Batch

        with journal:
            Batch(journal, event, config).run()
            outcome, journal.notes = journal.notes, {}
        return _report(event, outcome.get("formatted", {}), outcome.get("problems", {}))
    elif event.kind == "session_end":
        discard(event, FORMAT)
    return None


def _record(event: Event, config: Config) -> None:
    """This runs after every edit, so it goes by suffix alone and leaves loading the tools to the batch's end."""
    from handrail.checkpoints.edits import reported
    from handrail.toolchain.file_context import FORMATTABLE, suffix_of

    if edits := reported(event, lambda path: bool(config.format.commands) or suffix_of(path) in FORMATTABLE):
        with Journal(event, FORMAT) as journal:
            for edit in edits:
                journal.record(edit)


def _report(event: Event, formatted: dict[str, str], problems: dict[str, str]) -> Response:
    session = Session(event.session_id)
    news = [problem for tool, problem in problems.items() if session.first_time(f"not formatted by {tool}")]
    return Response(
        message="\n".join(f"handrail: not formatted: {problem}" for problem in news),
        activity={"action": "formatted", "files": list(formatted), "tools": sorted(set(formatted.values()))}
        if formatted
        else None,
    )


if __name__ == "__main__":
    from handrail.launch import run

    run("auto_format")
