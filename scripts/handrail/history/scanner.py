"""The one scanner: it brings the inventory of a place up to date, and says what has changed.

Its cost follows the change. A folder is listed, and a file is read, only if its signature is new.
"""

from __future__ import annotations

import heapq
import itertools
import os
import stat
import time
from collections.abc import Collection, Iterable, Mapping

from handrail.core import files, git, worktrees
from handrail.core.paths import ancestors, as_on_disk, home_folder, ignores_case, is_repository, is_within
from handrail.history import coverage, databases
from handrail.history.coverage import Coverage
from handrail.history.inventory import AGAIN, ON_PURPOSE, UNREADABLE, Baseline, Inventory, Sighting, is_racy, signature
from handrail.history.objects import Objects
from handrail.history.records import NOT_COPIED, FileVersion, PathChange, folder_version
from handrail.history.store import DAY
from handrail.simulate.zones import is_precious

NO_ROOM = "past checkpoints.max_mb, or the disk is low"
NO_TIME = "not copied yet"
EVICTED = "only in iCloud"

_FLUSHED_SECONDS = 60  # by then, the system has written a copy to disk
_MOST_STALE = 300  # past this many changed tracked files, a new baseline is cheaper
_MOST_UNCOPIED = 500  # files that are watched though they have no copy


def file_status(path: str) -> os.stat_result | None:
    """The status of the file or link at a path. A folder, a pipe or a socket counts as nothing."""
    status = files.lstat(path)
    return status if status and (stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode)) else None


def _is_shut_off(path: str) -> bool:
    """Whether a folder on the way forbids looking. What lies behind it stays as it was last seen."""
    try:
        os.lstat(path)
    except OSError as error:
        return isinstance(error, PermissionError)
    return False


def _folder_status(path: str) -> os.stat_result | None:
    status = files.lstat(path)
    return status if status and stat.S_ISDIR(status.st_mode) else None


def is_really_at(path: str) -> bool:
    """A path also leads to a file through a link, and on some disks under another spelling."""
    folder = os.path.dirname(path)
    return as_on_disk(path) == path and os.path.realpath(folder) == folder


class Scan:
    """`first` are files that get room before all others; with `at_any_size`, whatever the budget."""

    def __init__(
        self, inventory: Inventory, objects: Objects, limits: Coverage, first: Collection[str], *, at_any_size: bool
    ) -> None:
        self.inventory = inventory
        self.changes: list[PathChange] = []
        self._objects = objects
        self._limits = limits
        self._first = set(first)
        self._at_any_size = at_any_size
        self._now_ns = time.time_ns()
        self._gone: set[str] = set()  # folders
        self._suspects = set(first)  # files that may be new or changed
        self._new_left = self._most_new = int(limits.budget // coverage.SLOT) + _MOST_UNCOPIED

    def look_at_first(self) -> None:
        """Look at nothing but the files that come first, and the folders that lead to them."""
        for path in self._first:
            for folder in reversed(ancestors(path)[1:]):
                is_new = folder not in self.inventory.folders and self.inventory.knew_absent(folder)
                if is_new and (status := _folder_status(folder)):
                    self._note_folder(folder, status, AGAIN)
        self._look_at_files(self._suspects, rivals={})

    def look_at_all(self, roots: Iterable[str]) -> None:
        """`roots` are files and folders."""
        for top, baseline in list(self.inventory.baselines.items()):
            suspects = baseline.suspects()
            if len(suspects) <= baseline.about["stale"] + _MOST_STALE or not self._rebuild(top):
                self._suspects.update(suspects)
        changed = self._changed_folders()
        for root in roots:
            if not _folder_status(root):
                self._suspects.add(root)
            elif root not in self.inventory.folders:
                changed.append(root)
            if root not in self.inventory.folders:
                self._first.add(root)
        self._walk(changed)
        self._suspects.update(self.inventory.files)
        targets = set(self._link_targets())
        self._walk([each for each in targets if os.path.isdir(each) and each not in self.inventory.folders])
        self._look_at_files(self._suspects | set(filter(file_status, targets)), rivals=self.inventory.files)

    def distrust(self) -> None:
        """Make the scan try the gaps again, and renew the copies and baselines that a power cut has damaged."""
        inventory = self.inventory
        self._objects.distrusts = True
        copied_since, inventory.checked = inventory.checked - _FLUSHED_SECONDS, time.time()
        inventory.lose_damaged_baselines()
        for top, each in list(inventory.baselines.items()):
            if each.about["built"] < time.time() - DAY:
                self._rebuild(top, at_any_cost=True)
        for folder, (mode, _) in inventory.folders.items():
            if inventory.gaps.get(folder) or (folder in inventory.git_folders and folder not in inventory.baselines):
                inventory.folders[folder] = mode, AGAIN
        for path, seen in inventory.files.items():
            if seen is None:
                continue
            copied_at = files.modified(self._objects.path(seen[0]))
            if not copied_at or (copied_at > copied_since and self._objects.is_damaged(FileVersion(*seen[:3]))):
                inventory.files[path] = (*seen[:3], AGAIN)

    # Tracked files

    def _rebuild(self, top: str, *, at_any_cost: bool = False) -> bool:
        """Replace a work tree's baseline. If git cannot, the old one stays unless it must go `at_any_cost`."""
        inventory = self.inventory
        old = inventory.baselines.get(top)
        try:
            new = Baseline.build(self._objects.store, top, old, self._objects.deadline)
        except git.GitError:
            if not at_any_cost:
                return False
            new = None
        for path, seen in new.items() if new else ():
            if (was := inventory.get(path)) is None or was[3] != seen[3]:
                self._note_change(path, was, FileVersion(*seen[:3]))
            inventory.files.pop(path, None)
            inventory.gaps.pop(path, None)
        for path, seen in old.items() if old else ():
            if not (new and new.get(path)):
                inventory.files.setdefault(path, (*seen[:3], AGAIN))
        inventory.baselines.pop(top, None)
        if new:
            inventory.baselines[top] = new
        return True

    # Folders

    def _changed_folders(self) -> list[str]:
        changed = []
        for folder, (mode, known) in sorted(self.inventory.folders.items()):
            status = None if self._gone and os.path.dirname(folder) in self._gone else _folder_status(folder)
            if status and signature(status) == known:
                continue
            if status and as_on_disk(folder) == folder:
                changed.append(folder)
            elif status or not _is_shut_off(folder):
                self._gone.add(folder)
                self._suspect_respelt(folder)
                self.changes.append(PathChange(folder, folder_version(mode), None))
                del self.inventory.folders[folder]
        for path, reason in list(self.inventory.gaps.items()):
            if path in self._gone or (reason == ON_PURPOSE and not _folder_status(path)):
                del self.inventory.gaps[path]
        return changed

    def _suspect_respelt(self, folder: str) -> None:
        """git still finds a tracked file that is now spelt otherwise, or whose folder is. So it reports no change."""
        if ignores_case(self.inventory.place or folder) and (around := self.inventory.baseline_at(folder)):
            present = () if folder in self._gone else files.names_in(folder)
            self._suspects.update(os.path.join(folder, name) for name in around.files_in(folder).keys() - present)

    def _note_folder(self, folder: str, status: os.stat_result, stamp: str) -> None:
        known = self.inventory.folders.get(folder)
        if known[0] != status.st_mode if known else self.inventory.knew_absent(folder):
            before = folder_version(known[0]) if known else None
            self.changes.append(PathChange(folder, before, folder_version(status.st_mode)))
        self.inventory.folders[folder] = status.st_mode, stamp

    def _walk(self, folders: list[str]) -> None:
        """Entries take their turn by how many rivals they have: those beside them, times those of their folder."""
        unlisted = [(1, folder) for folder in sorted(folders)]
        unclaimed: list[tuple[int, str, list[str]]] = []  # new files, by folder
        while unlisted or unclaimed:
            if unclaimed and (not unlisted or unclaimed[0][0] <= unlisted[0][0]):
                self._claim(*heapq.heappop(unclaimed)[1:])
                continue
            rivals, folder = heapq.heappop(unlisted)
            found, subfolders = self._list(folder) if self._enter(folder) else ([], [])
            rivals *= len(found) + len(subfolders)
            heapq.heappush(unclaimed, (rivals, folder, found))
            for subfolder in subfolders:
                heapq.heappush(unlisted, (rivals, subfolder))

    def _claim(self, folder: str, found: list[str]) -> None:
        if len(found) > self._new_left:
            self.inventory.gaps[folder] = NO_ROOM
            found = sorted(found, key=lambda path: not is_precious(path))[: self._new_left]
        self._suspects.update(found)
        self._new_left -= len(found)

    def _enter(self, folder: str) -> bool:
        """Note a folder, and the repository in it. Returns whether its entries are to be listed."""
        inventory = self.inventory
        if not (status := _folder_status(folder)):
            return False
        if folder != inventory.place and self._limits.skips(folder):
            if folder in inventory.folders:
                inventory.drop(folder)
            inventory.gaps[folder] = ON_PURPOSE
            return False
        is_evicted, is_late = files.is_evicted(folder), time.monotonic() > self._objects.deadline
        self._note_folder(folder, status, AGAIN if is_late or is_racy(status, self._now_ns) else signature(status))
        if not is_evicted and is_repository(folder):
            inventory.git_folders[folder] = worktrees.git_folder(folder)
            if folder not in inventory.baselines:
                self._rebuild(folder)
        around = inventory.baseline_at(folder)
        is_full = self._new_left <= 0 and not (around and around.has_files_under(folder))
        inventory.gaps.pop(folder, None)
        if is_evicted or is_late or is_full:
            inventory.gaps[folder] = EVICTED if is_evicted else NO_TIME if is_late else NO_ROOM
        return folder not in inventory.gaps

    def _list(self, folder: str) -> tuple[list[str], list[str]]:
        """The files and the folders in a folder that are not known yet."""
        inventory = self.inventory
        tracked = around.files_in(folder) if (around := inventory.baseline_at(folder)) else {}

        def is_new(entry: os.DirEntry[str]) -> bool:
            if entry.is_dir(follow_symlinks=False):
                return entry.path not in inventory.folders and entry.name != ".git"
            return entry.name not in tracked and not inventory.files.get(entry.path)

        try:
            self._suspect_respelt(folder)
            with os.scandir(folder) as listing:
                entries = list(itertools.islice(filter(is_new, listing), self._most_new))
        except OSError:
            inventory.gaps[folder] = UNREADABLE
            return [], []
        if len(entries) == self._most_new:
            inventory.gaps[folder] = NO_ROOM
        folders = {entry.path for entry in entries if entry.is_dir(follow_symlinks=False)}
        return [entry.path for entry in entries if entry.path not in folders], list(folders)

    # Files

    def _link_targets(self) -> Iterable[str]:
        """A program that writes to a link writes to what is behind it."""
        plain = {path for path, seen in self.inventory.files.items() if seen and stat.S_ISREG(seen[1])}
        for target in map(os.path.realpath, filter(os.path.islink, self._suspects - plain)):
            is_covered = is_within(target, self.inventory.place or self._objects.store.root)
            is_users_folder = is_within(target, home_folder()) and coverage.may_be_walked(target)
            is_allowed = is_users_folder if os.path.isdir(target) else not coverage.holds_credentials(target)
            if is_allowed and not is_covered:
                yield target

    def _look_at_files(self, paths: Iterable[str], rivals: Mapping[str, Sighting | None]) -> None:
        """`rivals` share the budget with them."""
        known = self.inventory.files
        changed: dict[str, os.stat_result] = {}
        for path in {databases.owner_of(path) or path for path in paths}:
            seen = known.get(path)
            status = None if self._gone and os.path.dirname(path) in self._gone else file_status(path)
            is_wanted = path in self._first and path in self.inventory.gaps
            if status and seen and not is_wanted and _is_untouched(path, seen, status):
                continue
            if status and is_really_at(path):
                changed[path] = status
            elif status or not _is_shut_off(path):
                self._note_absent(path)
        if not changed:
            return
        sizes = {path: seen[2] for path, seen in rivals.items() if seen}
        sizes.update((path, status.st_size) for path, status in changed.items())
        fitting = self._limits.fitting(sizes, self._first)
        watchable = _MOST_UNCOPIED - sum(path in known for path in self.inventory.gaps)
        for path, status in sorted(changed.items(), key=lambda each: (each[0] not in self._first, each[1].st_size)):
            fits = path in fitting or (self._at_any_size and path in self._first)
            if fits or self.inventory.get(path) or (watchable := watchable - 1) >= 0:
                self._read(path, status, fits=fits)
            else:
                self.inventory.gaps[os.path.dirname(path)] = NO_ROOM

    def _note_absent(self, path: str) -> None:
        inventory = self.inventory
        self._note_change(path, inventory.get(path), None)
        if path not in inventory.folders and inventory.gaps.get(path):
            del inventory.gaps[path]
        folder = os.path.dirname(path)
        is_implied = folder in inventory.folders and folder not in inventory.gaps
        if inventory.in_baseline(path) or not (is_implied or os.path.isdir(path) or folder in self._gone):
            inventory.files[path] = None
        else:
            inventory.files.pop(path, None)

    def _read(self, path: str, status: os.stat_result, *, fits: bool) -> None:
        inventory = self.inventory
        was, tracked = inventory.get(path), inventory.in_baseline(path)
        stamp = _stamp(path, status)
        if tracked and was is tracked and stamp == tracked[3]:
            return
        is_evicted = files.is_evicted(path)
        if is_evicted and was and was[3].split()[1:3] == stamp.split()[1:3]:  # the same time and size: the copy holds
            inventory.files[path] = (*was[:3], stamp)
            return
        version = uncopied = uncopied_version(path, status)
        if is_evicted or not fits:
            inventory.gaps[path] = EVICTED if is_evicted else NO_ROOM
        elif copy := self._objects.put_file(path, known=tracked[0] if tracked else ""):
            version = copy
            inventory.gaps.pop(path, None)
        else:
            inventory.gaps[path] = NO_TIME if time.monotonic() > self._objects.deadline else UNREADABLE
        is_only_copied_now = was is not None and FileVersion(*was[:3]) == uncopied
        if not is_only_copied_now:
            self._note_change(path, was, version, status.st_ctime)
        is_doubtful = is_racy(status, self._now_ns) or inventory.gaps.get(path) == NO_TIME
        inventory.files[path] = (version.id, version.mode, version.size, AGAIN if is_doubtful else stamp)

    def _note_change(self, path: str, was: Sighting | None, now: FileVersion | None, written_at: float = 0) -> None:
        before = FileVersion(*was[:3]) if was else None
        if not self._objects.same(before, now) and (was or self.inventory.knew_absent(path)):
            self.changes.append(PathChange(path, before, now, written_at=written_at))


def _stamp(path: str, status: os.stat_result) -> str:
    """A file's signature. That of a database goes on with its journals'."""
    return f"{signature(status)} {databases.stamp(path)}" if databases.is_database(path) else signature(status)


def uncopied_version(path: str, status: os.stat_result) -> FileVersion:
    """It leaves out the time of the last change, so that it stays the same when the file is moved."""
    return FileVersion(NOT_COPIED + _stamp(path, status).partition(" ")[2], status.st_mode, status.st_size)


def _is_untouched(path: str, seen: Sighting, status: os.stat_result) -> bool:
    own = signature(status)
    return seen[3] == own or (seen[3].startswith(own) and seen[3] == f"{own} {databases.stamp(path)}")
