"""`handrail log` in a terminal. Rows are printed as they come, so the columns have fixed widths."""

import itertools
from collections.abc import Iterable

import rich.table
from rich.console import Console
from rich.text import Text

from handrail.cli.audit import wording
from handrail.core.events import Json
from handrail.core.text import printable

_COLOURS = {"ok": "green", "failed": "red", "stopped": "bold yellow", "unknown": "magenta"}
_ROWS_PER_PRINT = 100
_LONGEST_CELL = 400


class Table:
    def __init__(self, project: str) -> None:
        self._project = project
        self._heading = ""
        self._console = Console()

    def show(self, entries: Iterable[Json]) -> int:
        shown = 0
        for heading, group in itertools.groupby(entries, _heading):
            if heading != self._heading:
                self._console.print(Text(f"\n{heading}" if self._heading else heading, "bold"))
                self._heading = heading
            while rows := list(itertools.islice(group, _ROWS_PER_PRINT)):
                self._console.print(self._grid(rows))
                shown += len(rows)
        return shown

    def _grid(self, entries: list[Json]) -> rich.table.Table:
        grid = rich.table.Table.grid(padding=(0, 2), expand=True)
        for width in (8, 7, 15):
            grid.add_column(width=width, no_wrap=True)
        grid.add_column(ratio=1, overflow="fold")
        for entry in entries:
            outcome = entry.get("outcome", "")
            style = "" if outcome else "bold cyan" if entry["type"] == "prompt" else "dim"
            nesting = "> " if outcome and "agent" in entry else ""
            lines = [_cell(wording.subject(entry, self._project), style)]
            lines += (_cell(note, "dim") for note in wording.notes(entry))
            grid.add_row(
                _cell(f"{wording.moment(entry).astimezone():%H:%M:%S}", "dim"),
                _cell(outcome, _COLOURS.get(outcome, "")),
                _cell(nesting + wording.title(entry), style),
                Text("\n").join(lines),
            )
        return grid


def _heading(entry: Json) -> str:
    return printable(f"{wording.moment(entry).astimezone():%a %Y-%m-%d}, session {entry.get('session', '')[:8]}")


def _cell(text: str, style: str) -> Text:
    return Text.assemble((printable(text, _LONGEST_CELL), style))  # a Text is never read as markup
