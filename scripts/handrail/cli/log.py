"""`handrail log`"""

from __future__ import annotations

import json
import sys
import time
from collections import deque
from collections.abc import Callable, Iterable
from typing import Any

import click

from handrail.cli.audit import reading, wording
from handrail.cli.audit.query import Query
from handrail.cli.audit.timeline import OUTCOMES, Timeline, entries
from handrail.core.events import Json
from handrail.core.text import printable

DEFAULT_ROWS = 100
DEFAULT_ROWS_BEFORE_FOLLOWING = 10
POLL_SECONDS = 0.25

Printer = Callable[[Iterable[Json]], int]  # returns how many entries it has printed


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
def log(files: tuple[str, ...], limit: int | None, follow: bool, as_json: bool, **filters: Any) -> None:
    """Show what Claude did in this project.

    Repeat --tool, --file or --outcome to allow several values.
    """
    query = reading.query_for(files=tuple(map(reading.file_glob, files)), **filters)
    show = _printer(query.project, as_json)
    if follow:
        _follow(query, show, DEFAULT_ROWS_BEFORE_FOLLOWING if limit is None else limit)
        return
    if limit == 0 or (as_json and limit is None):
        reader = reading.reader_for(query)
        with reading.progress(reader, bar=not sys.stdout.isatty()):  # a bar would tear the rows apart
            shown = show(filter(query.matches, entries(reader)))
    else:
        latest, has_more = reading.last_entries(query, limit or DEFAULT_ROWS)
        shown = show(latest)
        if has_more and limit is None:
            reading.note(f"These are the last {DEFAULT_ROWS} entries. --limit 0 shows all.")
    if not shown:
        reading.note(reading.nothing_found(query.project))


def _printer(project: str, as_json: bool) -> Printer:
    if sys.stdout.isatty() and not as_json:
        from handrail.cli.audit.table import Table  # rich is slow to import

        return Table(project).show

    def print_lines(found: Iterable[Json]) -> int:
        shown = 0
        for entry in found:
            line = json.dumps(entry) if as_json else _plain_row(entry, project)  # neither has a control character
            sys.stdout.buffer.write(line.encode() + b"\n")
            shown += 1
        sys.stdout.buffer.flush()
        return shown

    return print_lines


def _plain_row(entry: Json, project: str) -> str:
    when = f"{wording.moment(entry).astimezone():%Y-%m-%d %H:%M:%S}"
    what = f"{entry.get('outcome', ''):7}  {wording.title(entry):15}  {wording.subject(entry, project)}"
    notes = "".join(f"  # {note}" for note in wording.notes(entry))
    return printable(f"{when}  {entry.get('session', '')[:8]}  {what}{notes}")


def _follow(query: Query, show: Printer, limit: int) -> None:
    reader = reading.reader_for(query)
    timeline = Timeline()
    if limit:
        reader.skip_to_last(reading.LONG_WORK_BYTES)
    try:
        backlog = filter(query.matches, timeline.add(reader))
        show(deque(backlog, limit) if limit else backlog)
        while True:
            time.sleep(POLL_SECONDS)
            show(filter(query.matches, timeline.add(reader)))
    except KeyboardInterrupt:
        pass
