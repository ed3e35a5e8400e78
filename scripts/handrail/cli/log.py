"""`handrail log`"""

from __future__ import annotations

import json
import sys
import time
from collections import deque
from collections.abc import Callable, Iterable

import click

from handrail.cli import current
from handrail.cli.audit import reading, wording
from handrail.cli.audit.query import Query
from handrail.cli.audit.table import Table
from handrail.cli.audit.timeline import OUTCOMES, Timeline, entries
from handrail.core.events import Json
from handrail.core.text import printable

DEFAULT_ROWS = 100
DEFAULT_ROWS_BEFORE_FOLLOWING = 10
POLL_SECONDS = 0.25


@click.command()
@reading.period_options
@click.option("--tool", "tools", metavar="NAME", multiple=True, help="Only this tool: Bash, 'mcp__*', prompt.")
@click.option("--file", "files", metavar="PATH", multiple=True, help="Only what names this file, folder or glob.")
@click.option("--outcome", "outcomes", type=click.Choice(OUTCOMES), multiple=True, help="Only calls that ended so.")
@click.option("--text", default="", help="Only what contains this text, in any case.")
@click.option(
    "-n",
    "--limit",
    type=click.IntRange(min=0),
    metavar="N",
    help=f"Only the last N entries; 0 for all. The default is {DEFAULT_ROWS}, or all with --json.",
)
@click.option("-f", "--follow", is_flag=True, help="Go on printing entries as they come.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object for each entry.")
def log(
    session: str,
    since: str,
    until: str,
    tools: tuple[str, ...],
    files: tuple[str, ...],
    outcomes: tuple[str, ...],
    text: str,
    limit: int | None,
    follow: bool,
    as_json: bool,
) -> None:
    """Show what Claude did in this project.

    Repeat --tool, --file or --outcome to allow several values.
    """
    project = current.project()
    query = Query(
        project,
        session=reading.session_id(project, session),
        since=since,
        until=until,
        tools=tuple(tool.lower() for tool in tools),
        outcomes=outcomes,
        files=tuple(map(reading.file_glob, files)),
        text=text.casefold(),
    )
    output = _output(project, as_json)
    if follow:
        _follow(query, output, DEFAULT_ROWS_BEFORE_FOLLOWING if limit is None else limit)
    elif limit == 0 or (as_json and limit is None):
        reader = reading.reader_for(query)
        with reading.progress(reader, bar=not sys.stdout.isatty()):  # a bar would tear the rows apart
            output.show(filter(query.matches, entries(reader)))
    else:
        latest, has_more = reading.last_entries(query, limit or DEFAULT_ROWS)
        output.show(latest)
        if has_more and limit is None:
            reading.note(f"These are the last {DEFAULT_ROWS} entries. --limit 0 shows all.")
    if not output.shown and not follow:
        reading.note(reading.nothing_found(project))


class _Lines:
    """One line for each entry, for other programs to read."""

    def __init__(self, line_for: Callable[[Json], str]) -> None:
        self.shown = 0
        self._line_for = line_for

    def show(self, found: Iterable[Json]) -> None:
        for entry in found:
            sys.stdout.buffer.write(self._line_for(entry).encode() + b"\n")
            self.shown += 1
        sys.stdout.buffer.flush()


def _output(project: str, as_json: bool) -> _Lines | Table:
    if as_json:
        return _Lines(json.dumps)  # in ASCII, so no control character gets through
    if not sys.stdout.isatty():
        return _Lines(lambda entry: _plain_row(entry, project))
    from handrail.cli.audit.table import Table

    return Table(project)


def _plain_row(entry: Json, project: str) -> str:
    when = f"{wording.moment(entry).astimezone():%Y-%m-%d %H:%M:%S}"
    what = f"{entry.get('outcome', ''):7}  {wording.title(entry):15}  {wording.subject(entry, project)}"
    notes = "".join(f"  # {note}" for note in wording.notes(entry))
    return printable(f"{when}  {entry.get('session', '')[:8]}  {what}{notes}")


def _follow(query: Query, output: _Lines | Table, limit: int) -> None:
    reader = reading.reader_for(query)
    timeline = Timeline()
    if limit:
        reader.skip_to_last(reading.LONG_WORK_BYTES)
    try:
        backlog = filter(query.matches, timeline.add(reader))
        output.show(deque(backlog, limit) if limit else backlog)
        while True:
            time.sleep(POLL_SECONDS)
            output.show(filter(query.matches, timeline.add(reader)))
    except KeyboardInterrupt:
        pass
