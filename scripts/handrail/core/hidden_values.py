"""Removes the values in a project's secret files from any text, wherever they came to stand and however they look."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from functools import cached_property
from itertools import islice
from typing import Any

from handrail.core import files, redact
from handrail.core.hidden_text import HIDDEN
from handrail.core.paths import find_repository
from handrail.host.hidden_files import HiddenFiles

MAX_FILES = 20_000  # of the project, those nearest its top first
MAX_BYTES = 100_000  # of a secret file
MAX_VALUES = 5000

_NAME = r"""^[ \t-]*(?:export )?["']?[\w.-]+["']?[ \t]*(?:=(?!=*$)|:(?!//))[ \t]*"""
# What follows a name, or else is a whole line without a space, as in a key.
_VALUE = rf"""(?m){_NAME}(?:"(.*?)"|'(.*?)'|([^#\s].*))|^[ \t]*([^#\s]\S*[^:\s])$"""
# `production` or a local address would be found all over the text, and is no secret.
_TELLING = r"(?!\w+://(?:localhost|127\.0\.0\.1)\b)(?:.{16}|(?=.*\d)(?=.*[A-Za-z]).{8})"


class HiddenValues:
    def __init__(self, project: str) -> None:
        self._top = find_repository(project) or project
        self._hidden = HiddenFiles(project)

    @cached_property
    def project_files(self) -> list[str]:
        paths = (entry.path for _, entries in files.walk(self._top) for entry in entries if os.path.isfile(entry))
        return list(islice(paths, MAX_FILES))

    @cached_property
    def _values(self) -> list[str]:
        secret = (path for path in self.project_files if self._hidden.stores_secrets(path))
        return _longest_first([value for path in secret for value in _values_in(files.peek(path, MAX_BYTES))])

    def add_versions(self, path: str, contents: Iterable[bytes | None]) -> None:
        """Count what a file once held too, if it stores secrets."""
        for content in filter(None, contents) if self._hidden.stores_secrets(path) else ():
            self._values = _longest_first([*self._values, *_values_in(content[:MAX_BYTES])])

    def removed_from(self, value: Any) -> Any:
        """A text or a JSON value, with a marker in place of each."""
        if isinstance(value, dict):
            return {name: self.removed_from(item) for name, item in value.items()}
        if isinstance(value, list):
            return [self.removed_from(item) for item in value]
        for secret in self._values if isinstance(value, str) else ():
            value = value.replace(secret, HIDDEN)
        return value


def _values_in(content: bytes) -> list[str]:
    text = content.decode("utf-16" if content[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig", "replace")
    text = "" if "\0" in text else text.replace("\r\n", "\n")
    values = ("".join(groups).partition(" #")[0].strip(" ,") for groups in re.findall(_VALUE, text))
    # The detector adds a part of a value, such as the password in a URL.
    parts = (text[each.start : each.end] for each in redact.find(text))
    telling = (value for value in (*values, *parts) if "\n" not in value and re.match(_TELLING, value))
    return [value for value in telling if not (os.path.isabs(value) and os.path.exists(value))]


def _longest_first(values: list[str]) -> list[str]:
    return sorted(list(dict.fromkeys(values))[:MAX_VALUES], key=len, reverse=True)
