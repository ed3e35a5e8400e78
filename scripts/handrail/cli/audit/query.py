"""Picks the entries that a question is about."""

import fnmatch
import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from handrail.cli.audit import wording
from handrail.core import globs
from handrail.core.events import Json
from handrail.host.claude_code import PATH_FIELDS

_PATH_FIELDS = (*PATH_FIELDS, "path", "file", "files")
_BOOKKEEPING = ("time", "type", "session", "cwd", "prompt_id")


@dataclass(frozen=True)
class Query:
    """An entry must meet every condition that is given, and any one of the values given for it."""

    project: str
    session: str = ""  # the start of its id
    since: str = ""
    until: str = ""
    tools: tuple[str, ...] = ()  # globs
    outcomes: tuple[str, ...] = ()
    files: tuple[str, ...] = ()  # globs; a bare one matches a name in any folder
    text: str = ""

    def matches(self, entry: Json) -> bool:
        return not (
            (self.outcomes and entry.get("outcome") not in self.outcomes)
            or entry["time"] < self.since
            or (self.until and entry["time"] >= self.until)
            or (self.session and not entry.get("session", "").startswith(self.session))
            or (self.tools and not self._has_tool(entry))
            or (self.files and not self._has_file(entry))
            or (self.text and not self._has_text(entry))
        )

    def _has_tool(self, entry: Json) -> bool:
        name = wording.title(entry).lower()
        return any(fnmatch.fnmatchcase(name, tool.lower()) for tool in self.tools)

    def _has_file(self, entry: Json) -> bool:
        return any(
            globs.matches(glob, path, self.project if os.path.isabs(glob) else os.path.dirname(path))
            for path in paths(entry, self.project)
            for glob in self.files
        )

    def _has_text(self, entry: Json) -> bool:
        found: list[str] = []
        _collect_text([value for name, value in entry.items() if name not in _BOOKKEEPING], found)
        return self.text.casefold() in "\0".join(found).casefold()


def paths(entry: Json, project: str) -> Iterator[str]:
    """The absolute paths that an entry names. Any word of a command may be one."""
    named: list[str] = []
    given = entry.get("input", {})
    _collect_text(entry.get("changed", []), named)
    for holder in (entry, given, entry.get("activity", {})):
        _collect_text([holder[name] for name in _PATH_FIELDS if name in holder], named)
    if isinstance(command := given.get("command"), str):
        named += (word.strip("'\"`;&|<>()") for word in command.split() if not word.startswith("-"))
    folder = entry.get("cwd", project)
    return (os.path.normpath(os.path.join(folder, name)) for name in named if name)


def _collect_text(value: Any, found: list[str]) -> None:
    for item in value.values() if isinstance(value, dict) else value:
        if isinstance(item, str):
            found.append(item)
        elif isinstance(item, (dict, list)):
            _collect_text(item, found)
