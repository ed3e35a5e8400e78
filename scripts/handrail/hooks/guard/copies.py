"""Finds the files of which an exact copy stays, so that they are no loss."""

import itertools
import os
from collections.abc import Iterator

from handrail.core import files
from handrail.core.paths import ancestors, is_within
from handrail.core.worktrees import main_checkout, project_at
from handrail.simulate.zones import Zones

MAX_SOUGHT = 2_000
MAX_NAMES_LISTED = 10_000
MAX_BYTES_READ = 200_000_000
MIN_TELLING_BYTES = 20  # shorter files are often alike by chance, so their paths must be alike too


def with_a_copy(paths: list[str], changed: set[str], zones: Zones) -> set[str]:
    """Those of `paths` that have a copy beside them or in the project, and not at or below a `changed` path."""
    if len(paths) > MAX_SOUGHT:
        return set()
    by_size: dict[int, list[str]] = {}
    for path in filter(os.path.isfile, paths):
        by_size.setdefault(os.path.getsize(path), []).append(path)
    if not by_size:
        return set()

    reader = _Reader(zones.project)
    sought: dict[int, dict[object, list[str]]] = {}  # by size, then by fingerprint; read when the size turns up
    found: set[str] = set()
    for other, size in _files_that_stay(paths, changed, zones):
        if size not in by_size or zones.is_rebuildable(other, is_ignored=False):
            continue
        if size not in sought:
            sought[size] = {}
            for path in by_size[size]:
                sought[size].setdefault(reader.fingerprint(path, size), []).append(path)
        if fingerprint := reader.fingerprint(other, size):
            found.update(sought[size].pop(fingerprint, ()))
        if len(found) == len(paths):
            break
    return found


class _Reader:
    def __init__(self, project: str) -> None:
        self._project = project
        self._bytes_left = MAX_BYTES_READ

    def fingerprint(self, path: str, size: int) -> object:
        """A value that a file shares only with its copies. None if it cannot be read within the limit."""
        if size > self._bytes_left:
            return None
        self._bytes_left -= size
        try:
            digest = files.sha256(path)
        except OSError:
            return None
        return digest if size >= MIN_TELLING_BYTES else (digest, *self._stems(path))

    def _stems(self, path: str) -> list[str]:
        """A path from its checkout's top, without endings: the same for `src/app.py` and `src.old/app.py.bak`."""
        inside = path.removeprefix(project_at(path, self._project))
        return [name.strip(".~").partition(".")[0] for name in inside.split(os.sep)]


def _files_that_stay(near: list[str], changed: set[str], zones: Zones) -> Iterator[tuple[str, int]]:
    """Files with their sizes, the likeliest first: beside `near`, at its place in the main checkout, in the project."""
    parents = list(dict.fromkeys(map(os.path.dirname, near)))
    main = main_checkout(zones.project)
    checkouts = {folder: project_at(folder, zones.project) for folder in parents}
    in_main = [main + folder.removeprefix(top) for folder, top in checkouts.items() if is_within(folder, top)]
    folders = [
        folder
        for folder in dict.fromkeys([*parents, *in_main, zones.project])
        if changed.isdisjoint(ancestors(folder)) and not zones.is_disposable(folder)
    ]
    skipped, names_left = changed | set(folders), MAX_NAMES_LISTED
    for folder in folders:  # it grows as subfolders are found
        try:
            with os.scandir(folder) as listing:
                entries = list(itertools.islice(listing, names_left))
            names_left -= len(entries)
            for entry in (entry for entry in entries if entry.path not in skipped and entry.name != ".git"):
                if files.is_evicted(entry.path):
                    continue
                if entry.is_file(follow_symlinks=False):
                    yield entry.path, entry.stat().st_size
                is_inner_folder = entry.is_dir(follow_symlinks=False) and is_within(folder, zones.project)
                if is_inner_folder and not zones.is_rebuildable(entry.path, is_ignored=False):
                    folders.append(entry.path)
        except OSError:
            continue
        if not names_left:
            return
