"""Whether a project's files show that it uses a formatter which it has neither configured nor put into a task."""

from __future__ import annotations

import itertools
import os
from collections.abc import Container, Iterator

from handrail.core import git, textfile
from handrail.core.paths import find_repository
from handrail.hooks.format import safety
from handrail.toolchain.formatters import Formatter
from handrail.toolchain.programs import Clock, ToolFailedError

WITNESSES = 5  # of which one may be untidy, if there are as many


def holds(tool: Formatter, before: bytes | None, edited: Container[str], clock: Clock) -> bool:
    """Whether the tool would change nothing in the file's earlier text, nor in the nearest files of its kind."""
    earlier = [before] if before and before.strip() else []
    witnesses = list(itertools.islice(itertools.chain(earlier, _neighbours(tool, edited)), WITNESSES))
    untidy = (True for text in witnesses if not _is_tidy(tool, text, clock))
    tolerated = len(witnesses) // WITNESSES
    return bool(witnesses) and not any(itertools.islice(untidy, tolerated, None))


def _neighbours(tool: Formatter, edited: Container[str]) -> Iterator[bytes]:
    """The files with the same suffix, nearest first. Those that Claude has just edited show only Claude's taste."""
    own = tool.context
    if find_repository(tool.folder):
        paths = git.listed(tool.folder, "ls-files", "-z")
    else:
        paths = [os.path.join(folder, name) for folder in own.folders for name in sorted(os.listdir(folder))]
    alike = [path for path in paths if os.path.splitext(path)[1] == os.path.splitext(own.path)[1]]
    for path in sorted(alike, key=lambda path: -len(os.path.commonpath([path, own.path]))):
        data = None if path in edited else textfile.read(path)
        if data and data.strip() and not safety.is_off_limits(data.decode(errors="replace")):
            yield textfile.plain(data)


def _is_tidy(tool: Formatter, text: bytes, clock: Clock) -> bool:
    try:
        return textfile.plain(tool.format(text, clock)) == text
    except ToolFailedError:
        return False
