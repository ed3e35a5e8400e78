"""Whether work that left its place is still somewhere: in git, or in another file."""

from __future__ import annotations

import functools
import itertools
import os
import re
import time
from collections.abc import Collection, Iterable

from handrail.core import files, git, worktrees
from handrail.core.paths import ancestors, find_repository, is_within
from handrail.history import remains, repositories
from handrail.history.inventory import listed_files
from handrail.history.objects import CRLF, LFS, Objects, blobs_in, read_small
from handrail.history.records import FileVersion, HeadPosition, Step, grouped, runs
from handrail.history.repositories import ask

ALL_BUT_STASHES = (f"--exclude={repositories.STASH}", "--all")

_PACKED_ENDINGS = (".gz", ".bz2", ".xz", ".zst", ".lz4", ".br", ".zip", ".7z", ".gpg", ".age", ".enc")
_ARCHIVE_ENDINGS = (".tar", ".tgz", ".tar.gz", ".tar.bz2", ".tar.xz", ".zip")
_CONFLICT = rb"(?ms)^<{7} .*?^>{7} .*?$"
_RAW_CHANGE = r"(?:\d{6} )+([0-9a-f]+) (?:[0-9a-f]+ )*?([0-9a-f]+) [A-Z]+\0([^\0]+)\0"
_RECENT_COMMITS = 200
_RECENT_VERSIONS = 10  # of one file
_MOST_FILES_SEARCHED = 200


class Survivors:
    """What is left after a step. `named` are the paths that its command wrote to, wherever they are."""

    def __init__(self, step: Step, objects: Objects, named: Collection[str] = ()) -> None:
        self._named = named
        self.step = step
        self.objects = objects
        self._written = {change.path for change in step.paths if change.after and change.after.size}
        self._blobs: dict[tuple[str, str], FileVersion | None] = {}  # by revision and path
        self._recent = functools.cache(self._read_recent)
        self._ignored = functools.cache(self._read_ignored)

    def has(self, path: str, version: FileVersion, base: FileVersion | None, what: str = "") -> bool:
        """Whether what a version adds to `base` is still somewhere. `what` is the fate of its file."""
        if not version.size or self.is_blob(version, base) or self.copies(version):
            return True
        if self._is_in_git(path, version) or self._is_put_aside(path, version):
            return True
        text = self.objects.read(version)
        if text is None or b"\0" in text:
            return False
        old, whole = remains.lines(self.objects.read(base)), remains.lines(re.sub(_CONFLICT, b"", text))
        on_disk, in_git = read_small(path), self._lines_in_git(path)
        if not (work := whole - old):  # it was only to remove, reorder or indent lines, if anything
            removed = old - whole
            is_still_so = bool(on_disk) and removed.isdisjoint(remains.lines(on_disk))
            return is_still_so or bool(re.search(_CONFLICT, text)) or any(map(removed.isdisjoint, in_git[:1]))
        if what and what not in remains.WHOLLY_GONE:
            work, on_disk = work - remains.lines(on_disk), None  # only what left the file is in question
        work = work.difference(*in_git)
        places = [remains.lines(on_disk) - old, *self._new_lines, *(lines - old for lines in in_git)]
        missing = work.difference(*places)
        if 2 * remains.size(missing) <= remains.size(work):
            return True
        in_time = itertools.takewhile(lambda _: time.monotonic() < git.TimeLimit.ends_at, places)
        may_be_reworded = what not in (remains.GARBLED, remains.BLANKED)
        return may_be_reworded and any(remains.is_reworded(missing, whole, lines) for lines in in_time)

    # Files

    def copies(self, version: FileVersion) -> list[str]:
        """The files that the last snapshot saw with this very content."""
        return self._paths_by_id.get(version.id, [])

    @functools.cached_property
    def _paths_by_id(self) -> dict[str, list[str]]:
        return grouped((version.id, path) for path, version in listed_files(self.objects.store))

    def _is_put_aside(self, path: str, version: FileVersion) -> bool:
        """Whether the command has packed it, or copied it to where no snapshot looks."""
        if any(path + ending in self._written for ending in _PACKED_ENDINGS):
            return True
        if (os.path.basename(path), version.size) in self._archived:
            return True
        tails = ["", *(path[len(folder) :] for folder in ancestors(path)[1:-1])]
        copies = {place + tail for place in self._unwatched for tail in tails} - {path}
        alike = (copy for copy in copies if (status := files.lstat(copy)) and status.st_size == version.size)
        return any(read_small(copy) == self.objects.read(version) for copy in alike)  # if large, the size must do

    @functools.cached_property
    def _unwatched(self) -> list[str]:
        changed = {folder for change in self.step.paths for folder in ancestors(change.path)}
        return [path for path in self._named if path not in changed and os.path.exists(path)][:_MOST_FILES_SEARCHED]

    @functools.cached_property
    def _archived(self) -> set[tuple[str, int]]:
        archives = [path for path in (*self._written, *self._unwatched) if path.endswith(_ARCHIVE_ENDINGS)]
        return {(os.path.basename(name), size) for each in archives for name, size in files.members(each).items()}

    @functools.cached_property
    def _new_lines(self) -> list[set[bytes]]:
        """Those that this turn added to each file, also in the form of a patch. Code often moves in two calls."""
        step = self.step
        turn = [each for each in self.objects.store.steps() if (each.session, each.turn) == (step.session, step.turn)]
        written = [own[-1] for own in runs(change for each in turn for change in each.files).values()]
        put_back = {each.path for each in step.files if each.after and self.is_committed(each.path, each.after)}
        changes = [each for each in written if each.after and each.whose != "output" and each.path not in put_back]
        changes = sorted(changes, key=lambda change: -change.time)[:_MOST_FILES_SEARCHED]
        self.objects.fetch(version for change in changes for version in (change.before, change.after))
        texts = [(self.objects.read(change.before), self.objects.read(change.after)) for change in changes]
        texts += [(None, read_small(path)) for path in self._unwatched]
        return [remains.lines(new and new.replace(b"\n+", b"\n")) - remains.lines(old) for old, new in texts]

    # Git

    def head_at(self, path: str) -> HeadPosition | None:
        """That of the innermost work tree around a path. A step of an edit tool has recorded none."""
        if around := [head for head in self.step.heads if is_within(path, head.top)]:
            return max(around, key=lambda head: len(head.top))
        top = find_repository(os.path.dirname(path))
        return HeadPosition(top, worktrees.git_folder(top), "HEAD", "HEAD") if top else None

    def committed(self, path: str, commit: str = "") -> FileVersion | None:
        """The version in a commit, by default that which HEAD had before the step."""
        head = self.head_at(path)
        return self._look_up(head, commit or head.before, path) if head and (commit or head.before) else None

    def is_staged(self, path: str, version: FileVersion) -> bool:
        head = self.head_at(path)
        return bool(head and self.is_blob(version, self._look_up(head, "", path)))

    def is_committed(self, path: str, version: FileVersion) -> bool:
        return version.id.startswith(LFS) or self.is_blob(version, self.committed(path))

    def is_blob(self, version: FileVersion, blob: FileVersion | None) -> bool:
        """Whether a checkout of the blob gives this version, perhaps with other line endings or through LFS."""
        if blob is None or version.id.removeprefix(CRLF) == blob.id:
            return blob is not None
        if blob.size > version.size or not (stored := self.objects.read(blob)):
            return False
        is_pointer = stored.startswith(b"version https://git-lfs") and b"\nsize %d\n" % version.size in stored
        return is_pointer or stored == (self.objects.read(version) or b"").replace(b"\r\n", b"\n")

    def _look_up(self, head: HeadPosition, revision: str, path: str) -> FileVersion | None:
        """All the step's paths are asked about at once. If the repository is gone, its mirror answers."""
        if (revision, path) not in self._blobs:
            wanted = self.step.names if path in self.step.names else [path]
            paths = [each for each in self._within(head.top, wanted) if "\n" not in each]
            names = [f"{revision}:{each[len(head.top) + 1 :].replace(os.sep, '/')}" for each in paths]
            is_gone = any(each.kind == "repository" and each.folder == head.folder for each in self.step.git)
            self._blobs.update({(revision, each): None for each in (path, *paths)})
            for folder in self.objects.git_folders() if is_gone and revision else [head.folder]:
                found = zip(paths, versions(folder, names))
                self._blobs.update({(revision, each): blob for each, blob in found if blob})
        return self._blobs[revision, path]

    def _within(self, top: str, paths: Iterable[str]) -> set[str]:
        return {path for path in paths if (head := self.head_at(path)) and head.top == top}

    def _is_in_git(self, path: str, version: FileVersion) -> bool:
        head = self.head_at(path)
        return bool(head and version.id in self._recent(head.top)[0]) or self.is_staged(path, version)

    def _lines_in_git(self, path: str) -> list[set[bytes]]:
        """Those of a file's latest versions in stashes and commits."""
        head = self.head_at(path)
        if not head or not (blobs := self._recent(head.top)[1].get(path, [])[:_RECENT_VERSIONS]):
            return []
        return [remains.lines(text) for text in blobs_in(head.folder, blobs).values()]

    def _read_recent(self, top: str) -> tuple[set[str], dict[str, list[str]]]:
        """The blobs that the stashes and the latest commits brought: all, and by path with the newest first."""
        folder = worktrees.git_folder(top)
        stashes = ask(folder, "rev-list", "--walk-reflogs", repositories.STASH, "--").split()
        found = changes_in(folder, top, *stashes, "--not", *(f"{each}^" for each in stashes)) if stashes else []
        found += changes_in(folder, top, f"--max-count={_RECENT_COMMITS}", *ALL_BUT_STASHES)
        return {blob for _, _, blob in found}, grouped((path, blob) for path, _, blob in found)

    def is_ignored(self, path: str) -> bool:
        """Whether git ignores a file of the step's, or a folder above one."""
        head = self.head_at(path)
        return bool(head and path in self._ignored(head.top))

    def _read_ignored(self, top: str) -> set[str]:
        paths = self._within(top, (change.path for change in self.step.files))
        paths |= {folder + os.sep for path in paths for folder in ancestors(path)[1:] if len(folder) > len(top)}
        return {path.rstrip(os.sep) for path in git.ignored_among(top, paths) or ()}


def versions(folder: str, names: Iterable[str]) -> list[FileVersion | None]:
    """The blob that each of these names stands for."""
    names = list(names)
    answers = ask(folder, "cat-file", "--batch-check", stdin="".join(f"{name}\n" for name in names)).split("\n")[:-1]
    found = (re.fullmatch(r"(\w+) blob (\d+)", answer) for answer in answers or names)
    return [FileVersion(each[1], 0, int(each[2])) if each else None for each in found]


def changes_in(folder: str, top: str, *revisions: str) -> list[tuple[str, str, str]]:
    """Each path that these commits changed, with its blobs before and after. The newest come first."""
    options = ("-z", "-c", "--raw", "--root", "--no-abbrev", "--no-renames", "--date-order", "--format=")
    found = re.findall(_RAW_CHANGE, ask(folder, "log", *options, *revisions, "--"))
    return [(worktrees.work_tree_path(top, name), before, after) for before, after, name in found]
