"""auto-format: notes each edit as it happens, and formats the files once their batch has ended."""

from __future__ import annotations

from handrail.edits.journal import FORMAT, Journal, discard, reports_edits
from handrail.protocol import Event, Response
from handrail.session import Session

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handrail.config import Config


def handle(event: Event, config: Config) -> Response | None:
    if event.name == "PostToolUse" and reports_edits(event):
        from handrail.formatting.batch import record

        record(event, config)
    elif event.name == "PostToolBatch" and ((journal := Journal(event, FORMAT)).fresh or journal.notes):
        from handrail.formatting.batch import format_fresh

        with journal:
            format_fresh(journal, event, config)  # unless lint-gate came first, and did
            outcome, journal.notes = journal.notes, {}
        return _report(event, outcome.get("formatted", {}), outcome.get("problems", {}))
    elif event.name == "SessionEnd":
        discard(event, FORMAT)
    return None


def _report(event: Event, formatted: dict[str, str], problems: dict[str, str]) -> Response:
    session = Session(event.session_id)
    news = [problem for tool, problem in problems.items() if session.first_time(f"not formatted by {tool}")]
    return Response(
        message="\n".join(f"handrail: not formatted: {problem}" for problem in news),
        activity={"action": "formatted", "files": list(formatted), "tools": sorted(set(formatted.values()))}
        if formatted
        else None,
    )
