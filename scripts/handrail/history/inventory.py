"""What the last snapshot saw in one place. The next one is compared with it.

The tracked files for which git stands in are in a baseline, so that they cost neither a copy nor a look from Python.
That is a private copy of the repository's index, and a list of the files whose bytes a checkout gives back, with their
real modes. It is never changed: the inventory has what changed since, and when that is much, a new one is built.
"""

from __future__ import annotations

import contextlib
import functools
import itertools
import json
import os
import re
import stat
import time
from collections.abc import Iterator

from handrail.core import files, git, worktrees
from handrail.core.events import Json
from handrail.core.paths import ancestors, is_within
from handrail.history import objects
from handrail.history.records import FileVersion
from handrail.history.store import Store

# A file as a scan saw it: its version's id, mode and size, and a signature that changes when the file does.
Sighting = tuple[str, int, int, str]

ON_PURPOSE = ""  # the reason for a gap that is not worth telling
UNREADABLE = "unreadable"
AGAIN = ""  # in place of a signature: look at it again

_STORED_AS_THEY_ARE = ("place", "files", "folders", "gaps", "git_folders", "roots", "checked")
_SETTLING_SECONDS = 2  # git compares times in whole seconds
_CLOCK_TICK_NS = 20_000_000
_MOST_FOLDERS_CACHED = 64
_PLAIN_FILE = rb"(?<![^\0])H 100\d{3} (\w+) 0\t([^\0]+)"  # in the index: not skipped, and not assumed unchanged
_EXACT_STAT = ("-c", "core.trustctime=true", "-c", "core.checkStat=default", "-c", "core.ignoreStat=false")


def signature(status: os.stat_result) -> str:
    """No program can set the first part, the time of the last change."""
    return f"{status.st_ctime_ns} {status.st_mtime_ns} {status.st_size} {status.st_ino}"


def is_racy(status: os.stat_result, now_ns: int) -> bool:
    """Whether a file is so new that a second write might not show. Some disks keep only every other second."""
    return now_ns - status.st_ctime_ns < (_CLOCK_TICK_NS if status.st_ctime_ns % 10**9 else 2 * 10**9)


class Inventory:
    def __init__(self, store: Store, place: str) -> None:
        self.place = place
        self._store = store
        self._path = store.inventory_path(place)
        self._stored = stored = files.read_json(self._path)
        # The files that no baseline has as they are. None is a path that is known to hold no file.
        self.files: dict[str, Sighting | None] = dict(stored.get("files", {}))
        # Each folder's mode and signature. One whose signature is the same has the same entries, and is not listed.
        self.folders: dict[str, tuple[int, str]] = dict(stored.get("folders", {}))
        # Files that have no copy, and folders with entries of which nothing is known, each with the reason.
        self.gaps: dict[str, str] = dict(stored.get("gaps", {}))
        # By the top of each work tree in this place, its git folder.
        self.git_folders: dict[str, str] = dict(stored.get("git_folders", {}))
        self.known_work_trees = set(self.git_folders)
        self.checked: float = stored.get("checked", 0)  # when its copies were last checked for damage
        # Outside any work tree: the paths that are covered, and when a call last needed each.
        self.roots: dict[str, float] = dict(stored.get("roots", {}))
        self.baselines = {top: Baseline(store, top, dict(about)) for top, about in stored.get("baselines", {}).items()}

    def baseline_at(self, folder: str) -> Baseline | None:
        """That of the innermost work tree."""
        tops = [top for top in self.baselines if is_within(folder, top)]
        return self.baselines[max(tops, key=len)] if tops else None

    def in_baseline(self, path: str) -> Sighting | None:
        baseline = self.baseline_at(os.path.dirname(path))
        return baseline.get(path) if baseline else None

    def get(self, path: str) -> Sighting | None:
        return self.files[path] if path in self.files else self.in_baseline(path)

    def knew_absent(self, path: str) -> bool:
        """Whether a path that the last snapshot does not list did not exist. Else it has only come into view."""
        for each in ancestors(path):
            if self._stored.get("files", {}).get(each, ()) is None:
                return True
            if each != path and each in self._stored.get("gaps", ()):
                return False
            if each != path and each in self._stored.get("folders", ()):
                return True
        return False

    def start_empty(self) -> None:
        """Note that the place did not exist, so that the next snapshot takes all in it for new."""
        if not self._stored:
            self.files[self.place] = None
            self.save()

    def lose_damaged_baselines(self) -> None:
        """What their folders held is no longer known, so they are listed again, and nothing in them counts as new."""
        for top in [top for top, baseline in self.baselines.items() if not baseline.is_intact()]:
            del self.baselines[top]
            for folder, (mode, _) in self.folders.items():
                if is_within(folder, top):
                    self.folders[folder] = mode, AGAIN
                    self.gaps[folder] = self._stored["gaps"][folder] = UNREADABLE

    def drop(self, folder: str) -> None:
        """Stop covering a path and all below it."""
        for table in (self.files, self.folders, self.gaps, self.git_folders, self.baselines):
            for path in [path for path in table if is_within(path, folder)]:
                del table[path]

    def save(self) -> None:
        state = {name: value for name, value in vars(self).items() if name in _STORED_AS_THEY_ARE}
        state["baselines"] = {top: baseline.about for top, baseline in self.baselines.items()}
        if state != self._stored:
            files.write_json(self._path, state)
        in_use = {baseline.about["name"] for baseline in self.baselines.values()}
        for about in self._stored.get("baselines", {}).values():
            if about["name"] not in in_use:
                files.remove_tree(self._store.path("baselines", about["name"]))


def inventories(store: Store) -> list[Inventory]:
    stored = map(files.read_json, files.paths_in(store.path("inventories")))
    return [Inventory(store, each["place"]) for each in stored if each]


def listed_files(store: Store) -> Iterator[tuple[str, FileVersion]]:
    """Those that the last snapshots saw, apart from the ones for which git stands in."""
    return ((path, FileVersion(*seen[:3])) for each in inventories(store) for path, seen in each.files.items() if seen)


class BaselineError(ValueError):
    """Its list cannot be read."""


class Baseline:
    def __init__(self, store: Store, top: str, about: Json) -> None:
        self.top = top
        self.about = about  # what the inventory keeps of it
        self.folder = store.path("baselines", about["name"])
        self.files_in = functools.lru_cache(_MOST_FOLDERS_CACHED)(self._read_files_in)

    @functools.cached_property
    def _offsets(self) -> dict[str, list[int]]:
        """By folder, where the list has its files."""
        if not (offsets := files.read_json(os.path.join(self.folder, "folders.json"))) and self.about["newest"]:
            raise BaselineError
        return offsets

    def _read_files_in(self, folder: str) -> dict[str, Sighting]:
        """By name. Only this folder's part of the list is read."""
        found = {}
        for offset in self._offsets.get(folder, ()):
            try:
                with open(os.path.join(self.folder, "files.jsonl"), "rb") as listing:
                    listing.seek(offset)
                    found.update(json.loads(listing.readline()))
            except (OSError, ValueError):
                raise BaselineError from None
        return found

    def has_files_under(self, folder: str) -> bool:
        return folder in self._offsets or any(each.startswith(folder + os.sep) for each in self._offsets)

    def get(self, path: str) -> Sighting | None:
        folder, name = os.path.split(path)
        return self.files_in(folder).get(name)

    def items(self) -> Iterator[tuple[str, Sighting]]:
        for folder in self._offsets:
            yield from ((os.path.join(folder, name), seen) for name, seen in self.files_in(folder).items())

    def is_intact(self) -> bool:
        """A power cut can empty its files."""
        try:
            return all(map(self.files_in, self._offsets))
        except BaselineError:
            return False

    def _git(self, *arguments: str) -> bytes:
        monitoring = ("-c", "core.fsmonitor=true") if self.about["has_monitor"] else ()
        own, env = worktrees.git_folder(self.top), {"GIT_INDEX_FILE": os.path.join(self.folder, "index")}
        return git.run_in(own, *_EXACT_STAT, *monitoring, *arguments, top=self.top, env=env, timeout=5)

    def _stale_names(self) -> list[str]:
        return git.split(self._git("diff-files", "--name-only", "-z"))

    def _settle(self, looked_at: float) -> None:
        """git misses a second write in the same second. After a later look by Python, none can be left."""
        self.about["is_settled"] = looked_at > self.about["newest"] + _SETTLING_SECONDS
        if self.about["is_settled"] and os.path.exists(index := os.path.join(self.folder, "index")):
            os.utime(index)  # or git would read the files that are as new as it at every look

    def suspects(self) -> list[str]:
        """The files that may have changed. git finds them several times faster than Python, if it can."""
        if self.about["is_settled"]:
            with contextlib.suppress(git.GitError):  # the repository is gone or damaged
                return [worktrees.work_tree_path(self.top, name) for name in self._stale_names()]
        self._settle(time.time())
        statuses = ((path, seen, files.lstat(path)) for path, seen in self.items())
        return [path for path, seen, status in statuses if status is None or signature(status) != seen[3]]

    @classmethod
    def build(cls, store: Store, top: str, earlier: Baseline | None, deadline: float) -> Baseline:
        """Raises GitError if there is no sound repository at `top`."""
        about = {"name": os.urandom(8).hex(), "built": time.time(), "has_monitor": git.has_builtin_monitor(top)}
        baseline = cls(store, top, about | {"newest": 0.0})
        try:
            baseline._copy_index()
            baseline._write_list(baseline._standing_in(earlier, deadline))
        except BaseException:
            files.remove_tree(baseline.folder)
            raise
        baseline._settle(baseline.about["built"])
        return baseline

    def _copy_index(self) -> None:
        source, copy = os.path.join(worktrees.git_folder(self.top), "index"), os.path.join(self.folder, "index")
        if not (status := files.lstat(source)):
            raise git.RefusedError("it has no index")
        files.write(copy, files.peek(source))  # git refuses it if it could not be read
        os.utime(copy, ns=(status.st_atime_ns, status.st_mtime_ns))  # by this, git tells which entries not to trust
        try:  # a stale index is paid for here, once
            self._git("update-index", "--no-split-index", "--no-untracked-cache", "-q", "--unmerged", "--refresh")
        except git.GitError:
            files.remove(f"{copy}.lock")  # the stale files are then read like changed ones

    def _standing_in(self, earlier: Baseline | None, deadline: float) -> Iterator[tuple[str, Sighting]]:
        """git calls a file clean though a filter or a conversion stands between it and its blob. Its size tells."""
        top, started_ns = self.top, time.time_ns()
        common = git.common_folder(worktrees.git_folder(top))
        stale = set(self._stale_names())
        self.about["stale"] = len(stale)
        listing = self._git("ls-files", "-z", "--stage", "-v")

        def clean() -> Iterator[tuple[str, str]]:  # as a list, they would double a hook's memory
            entries = ((os.fsdecode(match[2]), match[1].decode()) for match in re.finditer(_PLAIN_FILE, listing))
            return (entry for entry in entries if entry[0] not in stale)

        asked = "".join(f"{blob}\n" for _, blob in clean()).encode()
        sizes = git.run_in(common, "cat-file", "--batch-check=%(objectsize)", "--buffer", stdin=asked).split(b"\n")
        filters = git.filters(top, [name for name, _ in clean()]) if git.uses_filters(top) else {}
        lfs_objects = _lfs_objects(common, [blob for name, blob in clean() if filters.get(name) == "lfs"])
        for (name, blob), size in zip(clean(), sizes):
            status = files.lstat(path := worktrees.work_tree_path(top, name))
            # One that is racy may have changed since git looked.
            if not size.isdigit() or not status or not stat.S_ISREG(status.st_mode) or is_racy(status, started_ns):
                continue
            seen = earlier.get(path) if earlier else None
            if seen and seen[3] == signature(status):
                id = seen[0]
            elif name in filters:
                id = objects.LFS + lfs_objects[blob] if blob in lfs_objects else ""
            elif int(size) == status.st_size:
                id = blob
            else:
                id = objects.CRLF + blob if time.monotonic() < deadline and _has_only_gained_cr(path, blob) else ""
            if id:
                self.about["newest"] = max(self.about["newest"], status.st_ctime)
                yield path, (id, status.st_mode, status.st_size, signature(status))

    def _write_list(self, sightings: Iterator[tuple[str, Sighting]]) -> None:
        offsets: dict[str, list[int]] = {}
        with open(os.path.join(self.folder, "files.jsonl"), "wb", opener=files.open_private) as listing:
            for folder, group in itertools.groupby(sightings, key=lambda each: os.path.dirname(each[0])):
                offsets.setdefault(folder, []).append(listing.tell())
                listing.write(json.dumps({os.path.basename(path): seen for path, seen in group}).encode() + b"\n")
        files.write_json(os.path.join(self.folder, "folders.json"), offsets)


def _lfs_objects(common: str, pointers: list[str]) -> dict[str, str]:
    """By pointer, the id of each object that LFS has here."""
    texts = objects.blobs_in(common, pointers) if pointers else {}
    oids = {blob: text.partition(b"oid sha256:")[2][:64].decode(errors="replace") for blob, text in texts.items()}
    return {blob: oid for blob, oid in oids.items() if oid.isalnum() and os.path.isfile(objects.lfs_path(common, oid))}


def _has_only_gained_cr(path: str, blob: str) -> bool:
    data = objects.read_small(path) or b""
    return data.count(b"\n") == data.count(b"\r\n") and git.is_blob(data.replace(b"\r\n", b"\n"), blob)
