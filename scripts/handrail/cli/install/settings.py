"""Reading and changing an agent's settings file, without losing anything that is in it."""

import json
import os
import re
from pathlib import Path
from typing import Any, Literal

from handrail.cli.install import CopyError, write_file
from handrail.core import files
from handrail.core.events import Json
from handrail.core.text import printable
from handrail.host.agent_install import without_comments
from handrail.host.environment import claude_home

SettingsScope = Literal["user", "project", "local"]
SCOPES: tuple[SettingsScope, ...] = ("user", "project", "local")  # a later one overrides those before it
MAX_BYTES = 4 * 1024 * 1024


def path_of(scope: SettingsScope, project: str) -> Path:
    folder = Path(claude_home()).absolute() if scope == "user" else Path(project, ".claude")
    return folder / ("settings.local.json" if scope == "local" else "settings.json")


class SettingsFile:
    def __init__(self, path: Path, *, allows_comments: bool = False) -> None:
        """Raises CopyError if the file is there but cannot be understood."""
        self.path = path
        self._allows_comments = allows_comments
        self._data = self._read()
        self.values = self._parse()

    def save(self) -> bool:
        """Write the values, in the file's own indent and line ending. False if they have not changed."""
        if self.values == self._parse():
            return False
        if self._json() != self._data:
            raise CopyError(f"{self.path} has comments, which would be lost. Take them out, then run this again.")
        indent = re.search(rb'^[ \t]+(?=")', self._data, re.MULTILINE)
        text = json.dumps(self.values, indent=indent[0].decode() if indent else 2, ensure_ascii=False) + "\n"
        data = text.replace("\n", "\r\n" if b"\r\n" in self._data else "\n").encode(errors="backslashreplace")
        if not self.path.exists():
            write_file(self.path, data)
        elif not files.rewrite(str(self.path), self._data, data):
            raise CopyError(f"{self.path} changed just now. Run the command again.")
        self._data = data
        return True

    def _read(self) -> bytes:
        try:
            if not os.path.lexists(self.path):
                return b""
            if self.path.stat().st_size > MAX_BYTES or not self.path.is_file():
                raise CopyError(f"{self.path} is not a file of at most {MAX_BYTES // 1024**2} MB.")
            return self.path.read_bytes()
        except OSError as error:
            raise CopyError(f"{self.path} cannot be read: {error.strerror}.") from None

    def _json(self) -> bytes:
        return without_comments(self._data) if self._allows_comments else self._data

    def _parse(self) -> Json:
        data = self._json()
        if not data.strip():
            return {}
        try:
            values = json.loads(data, object_pairs_hook=self._mapping)
        except json.JSONDecodeError as error:
            raise CopyError(f"{self.path}:{error.lineno}: not valid JSON: {_cause(error)}.") from None
        except UnicodeDecodeError as error:
            line = data.count(b"\n", 0, error.start) + 1
            raise CopyError(f"{self.path}:{line}: not UTF-8. Save the file in that encoding.") from None
        except (ValueError, RecursionError):
            raise CopyError(f"{self.path} is too deeply nested, or holds too long a number.") from None
        if not isinstance(values, dict):
            raise CopyError(f"{self.path}:1: the settings must be one object, in braces.")
        self._check_hooks(values.get("hooks", {}))
        return values

    def _mapping(self, pairs: list[tuple[str, Any]]) -> Json:
        mapping: Json = {}
        for name, value in pairs:
            if name in mapping:
                raise self._error(name, "is set twice, and only the last counts. Merge the two.")
            mapping[name] = value
        return mapping

    def _check_hooks(self, events: object) -> None:
        if not isinstance(events, dict):
            raise self._error("hooks", "must be an object, with a list for each event.")
        for event, groups in events.items():
            if not _are_objects(groups) or not all(_are_objects(group.get("hooks", [])) for group in groups):
                raise self._error(event, 'must be a list of the form [{"hooks": [{...}]}].')

    def _error(self, key: str, problem: str) -> CopyError:
        """An error about a key. The parser keeps no positions, so it names each line that could be meant."""
        pattern = re.compile(re.escape(json.dumps(key, ensure_ascii=False)) + r"\s*:")
        lines = self._data.decode(errors="replace").split("\n")
        numbers = [str(number) for number, line in enumerate(lines, 1) if pattern.search(line)]
        return CopyError(f"{self.path}:{','.join(numbers[:10]) or 1}: `{printable(key, 60)}` {problem}")


def _are_objects(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(item, dict) for item in value)


def _cause(error: json.JSONDecodeError) -> str:
    before, after = error.doc[: error.pos].rstrip(), error.doc[error.pos :]
    if after.startswith(("//", "/*", "#")):
        return "it allows no comments"
    if before.endswith(",") and after.startswith(("}", "]")):
        return "it allows no comma before a closing bracket"
    return f"{error.msg.removesuffix(' at')} at column {error.colno}"
