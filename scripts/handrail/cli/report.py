"""`handrail report`"""

from __future__ import annotations

import itertools
import os
from pathlib import Path

import click

from handrail.cli.audit import reading, wording
from handrail.cli.audit.report import MAX_ENTRIES, render
from handrail.core import files
from handrail.core.events import Json
from handrail.core.hidden_values import HiddenValues
from handrail.core.paths import project_state_path
from handrail.core.redact import redact
from handrail.core.text import printable
from handrail.history.objects import Objects
from handrail.history.patches import unified_diff
from handrail.history.private_files import private_files
from handrail.history.records import Step, grouped
from handrail.history.store import store_of

MAX_DIFF_LINES = 2000  # of one turn


@click.command()
@reading.period_options
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, allow_dash=True),
    help="Where to write the page; - for stdout. The default is report.html in the project's state folder.",
)
@click.option("--open", "launch", is_flag=True, help="Open the page in the browser.")
def report(session: str, since: str, until: str, output: str | None, launch: bool) -> None:
    """Write one HTML page about a session or a period.

    Without a filter, it covers the last session.
    """
    query = reading.query_for(session or ("" if since or until else "last"), since=since, until=until)
    project = query.project
    entries, is_cut = reading.last_entries(query, MAX_ENTRIES)
    if not entries:
        raise click.ClickException(reading.nothing_found(project))
    if is_cut:
        reading.note(f"The page has the last {MAX_ENTRIES:,} entries. Use --until for earlier ones.")
    secrets = HiddenValues(project)
    diffs = _diffs(entries, project, secrets)
    page = render(secrets.removed_from(entries), project, secrets.removed_from(diffs), is_cut=is_cut).encode()
    if output == "-":
        click.echo(page, nl=False)
        return
    path = os.path.abspath(output or project_state_path(project, "report.html"))
    with open(path, "wb", opener=files.open_private) as file:
        file.write(page)
    click.echo(printable(path))
    if launch:
        click.launch(Path(path).as_uri())


def _diffs(entries: list[Json], project: str, secrets: HiddenValues) -> dict[int, str]:
    """The redacted diff of each turn, by the place of the entry with which that turn begins."""
    store = store_of(project)
    history, objects = store.steps(), Objects(store)
    private = private_files(history, secrets.project_files, objects, project)
    for change in (change for step in history for change in step.files if change.path in private):
        secrets.add_versions(change.path, (objects.read(version) for version in (change.before, change.after)))
    turns = grouped(((step.session, step.turn), step) for step in history)
    diffs = {}
    for (session, turn), steps in turns.items():
        own = [(place, entry) for place, entry in enumerate(entries) if session and entry.get("session") == session]
        by_id = (place for place, entry in own if entry["type"] == "prompt" and entry.get("prompt_id") == turn)
        by_time = (place for place, entry in own if entry.get("changed") and _is_during(entry, steps))
        changes = [change for step in steps for change in step.files if change.whose not in ("live", "output")]
        if changes and (place := next(itertools.chain(by_id, by_time), None)) is not None:
            diff = unified_diff(changes, objects, store.root, private.__contains__, is_exact=False)
            lines = list(itertools.islice(diff, 2 * MAX_DIFF_LINES))
            kept = redact("\n".join(lines)).split("\n")[:MAX_DIFF_LINES]  # a cut could hide a secret's shape
            diffs[place] = "\n".join([*kept, "[cut]"] if len(lines) > MAX_DIFF_LINES else kept)
    return diffs


def _is_during(entry: Json, steps: list[Step]) -> bool:
    """A call is logged just after its changes are."""
    return steps[0].time - 1 <= wording.moment(entry).timestamp() <= steps[-1].time + 5
