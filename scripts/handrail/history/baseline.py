"""The tracked files of a work tree for which git stands in, so that they cost neither a copy nor a look from Python.

A baseline is a private copy of the repository's index, and a list of the files whose bytes a checkout gives back, with
their real modes. It is never changed: the scanner keeps what has changed since, and builds another when that is much.
"""

from __future__ import annotations

import itertools
import json
import os
import re
import stat
import time
from collections.abc import Iterator

from handrail.core import files, git, worktrees
from handrail.core.events import Json
from handrail.history import objects
from handrail.history.store import Store

# A file as a scan saw it: its version's id, mode and size, and a signature that changes when the file does.
Sighting = tuple[str, int, int, str]

_SETTLING_SECONDS = 2  # git compares times in whole seconds
_CLOCK_TICK_NS = 20_000_000
_MOST_FOLDERS_CACHED = 64
_EXACT_STAT = ("-c", "core.trustctime=true", "-c", "core.checkStat=default", "-c", "core.ignoreStat=false")


def signature(status: os.stat_result) -> str:
    """No program can set the first part, the time of the last change."""
    return f"{status.st_ctime_ns} {status.st_mtime_ns} {status.st_size} {status.st_ino}"


def is_racy(status: os.stat_result, now_ns: int) -> bool:
    """Whether a file is so new that a second write might not show. Some disks keep only every other second."""
    return now_ns - status.st_ctime_ns < (_CLOCK_TICK_NS if status.st_ctime_ns % 10**9 else 2 * 10**9)


class BaselineError(Exception):
    """Its list cannot be read."""


class Baseline:
    def __init__(self, store: Store, top: str, about: Json) -> None:
        self.top = top
        self.about = about  # what the inventory keeps of it
        self.folder = store.path("baselines", about["name"])
        self._offsets: dict[str, list[int]] | None = None
        self._cache: dict[str, dict[str, Sighting]] = {}

    def offsets(self) -> dict[str, list[int]]:
        """By folder, where the list has its files."""
        if self._offsets is None:
            self._offsets = files.read_json(os.path.join(self.folder, "folders.json"))
            if self.about["count"] and not self._offsets:
                raise BaselineError
        return self._offsets

    def files_in(self, folder: str) -> dict[str, Sighting]:
        """By name. Only this folder's part of the list is read."""
        if folder not in self._cache:
            if len(self._cache) > _MOST_FOLDERS_CACHED:
                self._cache.clear()
            self._cache[folder] = {}
            for offset in self.offsets().get(folder, ()):
                try:
                    with open(os.path.join(self.folder, "files.jsonl"), "rb") as listing:
                        listing.seek(offset)
                        self._cache[folder].update(json.loads(listing.readline()))
                except (OSError, ValueError):
                    raise BaselineError from None
        return self._cache[folder]

    def has_files_under(self, folder: str) -> bool:
        return folder in self.offsets() or any(each.startswith(folder + os.sep) for each in self.offsets())

    def get(self, path: str) -> Sighting | None:
        folder, name = os.path.split(path)
        return self.files_in(folder).get(name)

    def items(self) -> Iterator[tuple[str, Sighting]]:
        for folder in self.offsets():
            yield from ((os.path.join(folder, name), seen) for name, seen in self.files_in(folder).items())

    def is_intact(self) -> bool:
        """A power cut can empty its files."""
        try:
            return sum(1 for _ in self.items()) == int(self.about["count"])
        except BaselineError:
            return False

    def stale_names(self) -> list[str]:
        monitor = self.about["has_monitor"]
        return git.split(_git(self.top, self.folder, "diff-files", "--name-only", "-z", monitor=monitor))

    def settle(self, looked_at: float) -> None:
        """git misses a second write in the same second. After a later look by Python, none can be left."""
        self.about["is_settled"] = looked_at > self.about["newest"] + _SETTLING_SECONDS
        if self.about["is_settled"] and os.path.exists(index := os.path.join(self.folder, "index")):
            os.utime(index)  # or git would read the files that are as new as it at every look

    def suspects(self) -> list[str]:
        """The files that may have changed. git finds them several times faster than Python, if it can."""
        if self.about["is_settled"]:
            try:
                return [worktrees.work_tree_path(self.top, name) for name in self.stale_names()]
            except git.GitError:
                pass  # the repository is gone or damaged
        self.settle(time.time())
        statuses = ((path, seen, files.lstat(path)) for path, seen in self.items())
        return [path for path, seen, status in statuses if status is None or signature(status) != seen[3]]


def build(store: Store, top: str, earlier: Baseline | None, deadline: float) -> Baseline:
    """Raises GitError if there is no sound repository at `top`."""
    about: Json = {"name": os.urandom(8).hex(), "built": time.time(), "newest": 0.0, "count": 0, "is_settled": False}
    baseline = Baseline(store, top, about)
    try:
        about["has_monitor"] = git.has_builtin_monitor(top)
        _copy_index(top, baseline.folder, about["has_monitor"])
        _write_list(baseline, _standing_in(baseline, earlier, deadline))
    except BaseException:
        files.remove_tree(baseline.folder)
        raise
    baseline.settle(about["built"])
    return baseline


def _copy_index(top: str, folder: str, monitor: bool) -> None:
    source, copy = os.path.join(worktrees.git_folder(top), "index"), os.path.join(folder, "index")
    try:
        status, content = os.stat(source), files.read(source)
    except OSError:
        raise git.RefusedError("it has no index") from None
    files.write(copy, content)
    os.utime(copy, ns=(status.st_atime_ns, status.st_mtime_ns))  # by this, git tells which entries it may not trust
    refresh = ("update-index", "--no-split-index", "--no-untracked-cache", "-q", "--unmerged", "--refresh")
    try:
        _git(top, folder, *refresh, monitor=monitor)  # a stale index is paid for here, once
    except git.GitError:
        files.remove(f"{copy}.lock")  # the stale files are then read like changed ones


def _git(top: str, folder: str, *arguments: str, monitor: bool = False) -> bytes:
    env = {"GIT_INDEX_FILE": os.path.join(folder, "index")}
    monitoring = ("-c", "core.fsmonitor=true") if monitor else ()
    return git.run_in(worktrees.git_folder(top), *_EXACT_STAT, *monitoring, *arguments, top=top, env=env, timeout=5)


def _standing_in(baseline: Baseline, earlier: Baseline | None, deadline: float) -> Iterator[tuple[str, Sighting]]:
    """git calls a file clean though a filter or a conversion stands between it and its blob. Its size tells."""
    top, started_ns = baseline.top, time.time_ns()
    common = git.common_folder(worktrees.git_folder(top))
    stale = set(baseline.stale_names())
    baseline.about["stale"] = len(stale)
    listing = _git(top, baseline.folder, "ls-files", "-z", "--stage", "-v")
    plain_file = re.compile(rb"(?<![^\0])H 100\d{3} (\w+) 0\t([^\0]+)")  # not skipped, not assumed unchanged
    asked = b"\n".join(match[1] for match in plain_file.finditer(listing))
    sizes = git.run_in(common, "cat-file", "--batch-check=%(objectsize)", "--buffer", stdin=asked + b"\n").split(b"\n")
    filters: dict[str, str] = {}
    if git.uses_filters(top):
        filters = git.filters(top, [os.fsdecode(match[2]) for match in plain_file.finditer(listing)])
    pointers = (match[1] for match in plain_file.finditer(listing) if filters.get(os.fsdecode(match[2])) == "lfs")
    lfs_objects = _lfs_objects(common, [pointer.decode() for pointer in pointers])

    for match, size in zip(plain_file.finditer(listing), sizes):
        blob, name = match[1].decode(), os.fsdecode(match[2])
        path = worktrees.work_tree_path(top, name)
        status = files.lstat(path)
        if name in stale or not size.isdigit() or not status or not stat.S_ISREG(status.st_mode):
            continue
        if is_racy(status, started_ns):
            continue  # it may have changed since git looked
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
            baseline.about["newest"] = max(baseline.about["newest"], status.st_ctime)
            yield path, (id, status.st_mode, status.st_size, signature(status))


def _lfs_objects(common: str, pointers: list[str]) -> dict[str, str]:
    """By pointer, the id of each object that LFS has here."""
    texts = objects.blobs_in(common, pointers) if pointers else {}
    oids = {blob: text.partition(b"oid sha256:")[2][:64].decode(errors="replace") for blob, text in texts.items()}
    return {blob: oid for blob, oid in oids.items() if oid.isalnum() and os.path.isfile(objects.lfs_path(common, oid))}


def _has_only_gained_cr(path: str, blob: str) -> bool:
    data = objects.read_small(path) or b""
    return data.count(b"\n") == data.count(b"\r\n") and git.is_blob(data.replace(b"\r\n", b"\n"), blob)


def _write_list(baseline: Baseline, sightings: Iterator[tuple[str, Sighting]]) -> None:
    offsets: dict[str, list[int]] = {}
    with open(os.path.join(baseline.folder, "files.jsonl"), "wb", opener=files.open_private) as listing:
        for folder, group in itertools.groupby(sightings, key=lambda each: os.path.dirname(each[0])):
            named = {os.path.basename(path): seen for path, seen in group}
            offsets.setdefault(folder, []).append(listing.tell())
            listing.write(json.dumps(named).encode() + b"\n")
            baseline.about["count"] += len(named)
    files.write_json(os.path.join(baseline.folder, "folders.json"), offsets)
