"""What the commands that read the audit log have in common: their filters, and a progress bar."""

import heapq
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import partial
from typing import Any, TypeVar

import click

from handrail.cli import current_project
from handrail.cli.audit.query import Query
from handrail.cli.audit.reader import LogReader
from handrail.cli.audit.timeline import entries
from handrail.core import audit_store
from handrail.core.events import Json
from handrail.core.text import count
from handrail.core.times import parse_time

Command = TypeVar("Command", bound=Callable[..., Any])

LONG_WORK_BYTES = 20_000_000
_FIRST_LOOK = 1 << 20


def _stamp(value: str) -> str:
    """A time as people type it, in the log's own notation."""
    if not value:
        return ""
    try:
        moment = parse_time(value, datetime.now(), default_day="today")  # a period may end later today
        return audit_store.timestamp(max(moment.timestamp(), 0) + 1e-5)  # lest a millisecond round down
    except (ValueError, OverflowError, OSError) as error:
        raise click.BadParameter(str(error)) from None


def period_options(command: Command) -> Command:
    option = partial(click.option, default="")
    session = option("--session", metavar="ID", help="Only this session: the start of its id, or `last`.")
    time_option = partial(option, type=_stamp, metavar="TIME")
    since = time_option("--since", help="Only from this time on: 2h, today, 2026-03-01 14:30.")
    until = time_option("--until", help="Only before this time.")
    return session(since(until(command)))


def query_for(session: str, **filters: Any) -> Query:
    """The query that a command's options describe, in the current project."""
    project = current_project()
    if session == "last" and (latest := last_entries(Query(project), 1)[0]):
        session = latest[0].get("session", "")
    return Query(project, session, **filters)


def reader_for(query: Query) -> LogReader:
    reader = LogReader(query.project)
    reader.skip_to_time(query.since)
    return reader


def last_entries(query: Query, limit: int) -> tuple[list[Json], bool]:
    """The latest entries that match, oldest first, and whether there are earlier ones."""
    size = _FIRST_LOOK
    while True:
        reader = reader_for(query)
        is_partial = reader.skip_to_last(size)
        with progress(reader, warn=not is_partial):
            numbered = enumerate(filter(query.matches, entries(reader)))
            # The first calls of a partial read may lack their starts, so it takes some to spare.
            latest = heapq.nlargest(limit + 20, numbered, key=lambda pair: (pair[1]["time"], pair[0]))
        if not is_partial or len(latest) == limit + 20:
            return [entry for _, entry in reversed(latest[:limit])], len(latest) > limit
        size = size * 16 if size == _FIRST_LOOK else sys.maxsize


@contextmanager
def progress(reader: LogReader, label: str = "Reading", *, bar: bool = True, warn: bool = True) -> Iterator[None]:
    """Show how far a long read has come, if a person is watching, and tell of any lines that it had to skip."""
    total = reader.bytes_left()
    if bar and total > LONG_WORK_BYTES and sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import Progress

        with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as display:
            task = display.add_task(label, total=total)
            reader.on_progress = lambda size: display.advance(task, size)
            yield
    else:
        yield
    if warn and reader.damaged:
        note(f"Skipped {count(reader.damaged, 'damaged line')} in {reader.folder}.")
    if warn and reader.too_new:
        note(f"Skipped {count(reader.too_new, 'record')} that a later version of handrail wrote.")


def nothing_found(project: str) -> str:
    if LogReader(project).names():
        return "No entry matches."
    return f"Nothing is logged for {project} yet. The log is kept for the folder that Claude Code was started in."


def file_glob(given: str) -> str:
    """A bare name or pattern matches anywhere. Anything else is a path from the working folder."""
    if os.path.basename(given) == given and not os.path.isdir(given):
        return given
    return os.path.realpath(os.path.expanduser(given))


def note(text: str) -> None:
    click.secho(text, dim=True, err=True)
