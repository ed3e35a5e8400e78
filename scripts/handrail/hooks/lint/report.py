"""Words the checkers' results for Claude and the user, and notes in the journal what has been said."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from handrail.core.events import Event, Response
from handrail.core.hidden_values import HiddenValues
from handrail.core.paths import display_path
from handrail.core.redact import redact
from handrail.core.session import Session
from handrail.core.text import count, printable
from handrail.history.journal import Journal
from handrail.hooks.lint.compare import gist
from handrail.hooks.lint.jobs import Result
from handrail.host.hidden_files import HiddenFiles
from handrail.toolchain.findings import Finding

MAX_SHOWN = 20


def tell_once(event: Event, journal: Journal, results: list[Result], fresh: list[str]) -> Response:
    """The urgent findings that Claude has not heard of. One that is gone from a `fresh` file is news if it returns."""
    current = _labelled([finding for result in results for finding in result.urgent])
    told = journal.notes.setdefault("told", {})  # by label: the file, and the checker that found it
    news = [finding for label, finding in current.items() if label not in told]
    answered = {result.checker for result in results}
    finder = {finding: result.checker for result in results for finding in result.urgent}
    journal.notes["told"] = {
        **{label: (path, by) for label, (path, by) in told.items() if path not in fresh or by not in answered},
        **{label: (finding.path, finder[finding]) for label, finding in current.items()},
    }
    unchecked = _unchecked(event, results)
    report = _report(f"Your edits introduced {count(len(news), 'finding')}:", news, event.project)
    context = "\n".join(filter(None, [report, unchecked]))
    return Response(context=context, message=unchecked, activity=_activity("reported", news, event.project))


def refuse_once(event: Event, journal: Journal, results: list[Result], advice: str, *, counts: bool) -> Response:
    """A refusal, if there are findings that have not held Claude up before. Unless it `counts`, they may again."""
    current = _labelled([finding for result in results for finding in result.findings])
    sent = journal.notes.get("sent", [])
    news = [finding for label, finding in current.items() if label not in sent]
    if counts:
        journal.notes["sent"] = sorted({*sent, *current})
    return Response(
        decision="deny" if news else None,
        reason=_report(f"Your edits leave {count(len(news), 'new finding')}. {advice}:", news, event.project),
        message=_unchecked(event, results),
        activity=_activity("blocked", news, event.project),
    )


def _labelled(findings: list[Finding]) -> dict[str, Finding]:
    """The findings in order, by labels that outlast a change of their lines. Two checkers' same word counts once."""
    return {repr((*gist(finding), number)): finding for number, finding in _numbered(sorted(set(findings)))}


def _numbered(findings: list[Finding]) -> Iterator[tuple[int, Finding]]:
    """Each finding, after its number among those that say the same."""
    seen: Counter[tuple[str, str, str]] = Counter()
    for finding in findings:
        seen[gist(finding)] += 1
        yield seen[gist(finding)], finding


def _report(heading: str, findings: list[Finding], project: str) -> str:
    if not findings:
        return ""
    # A hundred uses of one undefined name must not crowd out the only use of another.
    shown = sorted(finding for _, finding in sorted(_numbered(findings))[:MAX_SHOWN])
    hidden, lines = HiddenFiles(project), []
    for it in shown:  # a checker's message may quote the file
        message = "(not shown: the file is hidden)" if it.path in hidden else redact(it.message)
        place = f"{printable(display_path(it.path, project))}:{it.line}"
        lines.append(f"{place}: {printable(f'{it.code} {message}', 300)}")
    rest = [f"and {len(findings) - MAX_SHOWN:,} more"] if len(findings) > MAX_SHOWN else []
    return "\n".join([f"lint-gate: {heading}", *lines, *rest])


def _unchecked(event: Event, results: list[Result]) -> str:
    session = Session(event.session_id)
    failed = [result for result in results if result.error and session.first_time(f"not checked by {result.checker}")]
    secrets = HiddenValues(event.project)  # a checker may have loaded `.env`
    return "\n".join(f"handrail: not checked by {it.checker}: {secrets.removed_from(it.error)}" for it in failed)


def _activity(action: str, findings: list[Finding], project: str) -> dict[str, object] | None:
    if not findings:
        return None
    return {
        "action": action,
        "findings": len(findings),
        "files": sorted({display_path(finding.path, project) for finding in findings})[:MAX_SHOWN],
        "codes": sorted({finding.code for finding in findings})[:MAX_SHOWN],
    }
