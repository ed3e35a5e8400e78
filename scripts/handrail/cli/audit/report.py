"""Renders entries as one HTML page that needs nothing else."""

import base64
import hashlib
import os
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from handrail.cli.audit import wording
from handrail.core.advice import cli_command
from handrail.core.events import Json
from handrail.core.text import count, printable
from handrail.host.claude_code import TOOLS

MAX_ENTRIES = 10_000

_PAGE = Path(__file__).with_name("page")
_SHOWN_ELSEWHERE = ("v", "time", "type", "tool", "outcome", "rule", "reason", "checkpoint")


class Row:
    def __init__(self, number: int, entry: Json, project: str) -> None:
        self.number = number
        self.entry = entry
        self.time = wording.moment(entry).astimezone()
        self.session = str(entry.get("session", ""))[:8]
        self.outcome = str(entry.get("outcome", ""))
        self.title = wording.title(entry)
        self.subject = wording.subject(entry, project)
        self.explanation = wording.explanation(entry)
        shown: tuple[str, ...] = _SHOWN_ELSEWHERE if entry["type"] == "call" else ("v", "time", "type")
        if entry.get("error", "") in self.explanation:
            shown += ("error",)
        details = ((name, value) for name, value in entry.items() if name not in shown)
        self.details = "\n".join(f"{name}: {wording.as_text(value)}" for name, value in details)


def render(entries: list[Json], project: str, diffs: dict[int, str], *, is_cut: bool = False) -> str:
    rows = [Row(number, entry, project) for number, entry in enumerate(entries)]
    calls = [row for row in rows if row.outcome]
    changed: dict[str, list[Row]] = defaultdict(list)
    commands: dict[str, list[Row]] = defaultdict(list)
    for row in calls:
        for path in row.entry.get("changed", ()):
            changed[wording.relative(str(path), project)].append(row)
        if TOOLS.get(row.title) == "shell" and wording.may_have_run(row.entry):
            commands[row.subject].append(row)

    style, script = ((_PAGE / name).read_text(encoding="utf-8") for name in ("report.css", "report.js"))
    return _template().render(
        name=os.path.basename(project) or project,
        rows=rows,
        is_cut=is_cut,
        sessions=list(dict.fromkeys(row.session for row in rows)),
        titles=sorted({row.title for row in rows}, key=str.lower),
        calls=calls,
        outcomes=Counter(row.outcome for row in calls),
        guarded=[row for row in calls if row.outcome == "stopped" or row.entry.keys() & {"rule", "checkpoint"}],
        failures=[row for row in calls if row.outcome == "failed"],
        changed=sorted(changed.items()),
        diffs=[(rows[place], text.split("\n")) for place, text in sorted(diffs.items())],
        undo_command=cli_command("undo"),
        commands=sorted(commands.items(), key=lambda item: -len(item[1])),
        style=Markup(style),
        script=Markup(script),
        # Were some logged text ever to escape, the browser would neither run it nor let it load anything.
        policy=f"default-src 'none'; style-src '{_digest(style)}'; script-src '{_digest(script)}'; base-uri 'none'",
    )


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_PAGE),
        autoescape=True,
        finalize=_visible,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["counted"] = count
    return environment.get_template("report.html")


def _visible(value: Any) -> Any:
    """Text with its invisible characters spelt out. One that reverses the direction could disguise a command."""
    if isinstance(value, Markup) or not isinstance(value, str) or value.isprintable():
        return value
    return "\n".join("\t".join(map(printable, line.split("\t"))) for line in value.replace("\r\n", "\n").split("\n"))


def _digest(source: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()
