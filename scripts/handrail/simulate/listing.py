"""Lists files on a Disk, for globs and `find`, within a limit."""

import fnmatch
import os
import re
from collections.abc import Iterator

from handrail.shell import UNKNOWN, expand
from handrail.shell.state import absolute
from handrail.simulate.disk import Disk

MAX_LISTED = 20_000
_COST_OF_MATCHING = 0.1  # of a name that is only held against a pattern, beside one that is handed out

# Folders that only ever hold what a tool installed or generated. A deep listing does not go into them.
NOT_ENTERED = ("node_modules", ".venv", "venv", "__pycache__", ".tox", ".mypy_cache", ".next", ".gradle")


class TooManyFilesError(Exception):
    pass


def blurred(pattern: str) -> str:
    """One name that stands for every match of a pattern."""
    return pattern.translate(dict.fromkeys(map(ord, "*?["), UNKNOWN))


class Lister:
    def __init__(self, disk: Disk) -> None:
        self._disk = disk
        self._left: float = MAX_LISTED

    def names(self, folder: str) -> list[str]:
        return sorted(self._children(folder, cost=1.0))

    def _children(self, folder: str, cost: float) -> dict[str, str]:
        children = self._disk.children(self._disk.resolve(folder))
        self._left -= len(children) * cost + 1
        if self._left < 0:
            raise TooManyFilesError
        return children

    def glob(self, pattern: str, cwd: str, options: set[str]) -> list[str]:
        """The matches, written as the pattern writes them. `options` are those of `shopt`, and `**` goes deep."""
        found = ["/" if pattern.startswith("/") else ""]
        *folders, last = pattern.lstrip("/").split("/")
        for part in folders:
            steps = (step for prefix in found for step in self._step(prefix, part, cwd, options, only_folders=True))
            found = [step if step.endswith("/") or not step else step + "/" for step in steps]
        matches = [path for prefix in found for path in self._step(prefix, last, cwd, options) if path]
        if len(matches) > MAX_LISTED:
            raise TooManyFilesError
        return sorted(matches)

    def _step(self, prefix: str, part: str, cwd: str, options: set[str], only_folders: bool = False) -> Iterator[str]:
        folder = absolute(prefix, cwd)
        if self._disk.kind(folder) != "folder":
            return
        if not any(char in part for char in "*?["):
            if self._disk.kind(absolute(prefix + part, cwd), follow=False):
                yield prefix + part
            return
        is_deep = part == "**"
        if is_deep:
            yield prefix
        matches = re.compile(fnmatch.translate(part), re.IGNORECASE if "nocaseglob" in options else 0).match
        for name, kind in self._children(folder, _COST_OF_MATCHING).items():
            if not matches(name) or (name[0] == "." and part[0] != "." and "dotglob" not in options):
                continue
            if is_deep and kind == "folder" and name not in NOT_ENTERED:
                yield from self._step(f"{prefix}{name}/", part, cwd, options, only_folders)
            elif not only_folders or kind == "folder" or (kind == "link" and not is_deep):
                yield prefix + name

    def candidates(self, path: str) -> list[str]:
        """The paths that one with unknown parts could be, or lie in. An unknown part may be empty."""
        pattern = "*".join(expand.escape(part) for part in path.replace(os.sep, "/").split(UNKNOWN) if part)
        if path.endswith(UNKNOWN):
            pattern += "*"
        return [self._disk.resolve(match, follow=False) for match in self.glob(pattern, os.sep, {"dotglob"})]
