"""The rows of `handrail log`. They are printed as they come, so the columns have fixed widths."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from rich.console import Console
from rich.text import Text

from handrail.audit import wording
from handrail.text import printable

if TYPE_CHECKING:
    from handrail.protocol import Json

_COLOURS = {"ok": "green", "failed": "red", "stopped": "bold yellow", "unknown": "magenta"}
_TITLE_WIDTH = 14
_INDENT = len("12:00:00  stopped  ") + _TITLE_WIDTH + 2
_WIDTH_IN_A_PIPE = 500
_ROWS_PER_PRINT = 200


class LogTable:
    def __init__(self, project: str) -> None:
        self.shown = 0
        self._project = project
        self._heading = ""
        self._console = Console(highlight=False)
        self._width = self._console.width if self._console.is_terminal else _WIDTH_IN_A_PIPE

    def show(self, entries: Iterable[Json]) -> None:
        lines: list[Text] = []
        for entry in entries:
            lines += self._lines(entry)
            self.shown += 1
            if len(lines) >= _ROWS_PER_PRINT:
                self._print(lines)
        self._print(lines)

    def _print(self, lines: list[Text]) -> None:
        if lines:
            for line in lines:
                line.truncate(self._width, overflow="ellipsis")
            self._console.print(Text("\n").join(lines), soft_wrap=True)
            lines.clear()

    def _lines(self, entry: Json) -> list[Text]:
        moment = wording.moment(entry).astimezone()
        lines = []
        heading = f"{moment:%a %Y-%m-%d}, session {printable(entry.get('session', '')[:8])}"
        if heading != self._heading:
            lines += [Text()] * bool(self._heading) + [Text(heading, "bold")]
            self._heading = heading

        outcome = entry.get("outcome", "")
        title = self._plain(("> " if "agent" in entry and "tool" in entry else "") + wording.title(entry))
        style = "" if outcome else "bold cyan" if entry["type"] == "prompt" else "dim"
        row = Text.assemble(
            (f"{moment:%H:%M:%S}  ", "dim"),
            (f"{self._plain(outcome):7}  ", _COLOURS.get(outcome, "")),
            (f"{title:{_TITLE_WIDTH}}  {self._plain(wording.subject(entry, self._project))}", style),
        )
        notes = [" ".join(wording.explanation(entry).split())]
        if "checkpoint" in entry:
            notes.append(f"handrail undo {entry['checkpoint']}")
        return [*lines, row, *(Text(" " * _INDENT + self._plain(note), "dim") for note in notes if note)]

    def _plain(self, text: str) -> str:
        return printable(text, self._width)
