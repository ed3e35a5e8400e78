"""The unsaved work under one folder: what git could not bring back. A clean tracked file is not looked at.

A file is described by a `content.Entry`, with these additions:

    seen            its `signature` when it was read
    blob            None if it could not be stored, and then `why`
    committed       for a tracked file, the version in HEAD
    is_rebuildable  it is a tool's, so that its loss is none
    is_racy         it was so new that a second write might not show in its signature

A version that git has is `{"blob", "mode", "repository"}`.
"""

from __future__ import annotations

import heapq
import os
import stat
import time

from handrail.checkpoints import content, databases
from handrail.core import files, git
from handrail.core.paths import ancestors, is_repository

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Protocol

    from handrail.checkpoints.content import Entry
    from handrail.core.events import Json

    class Places(Protocol):
        def is_rebuildable(self, path: str, *, is_ignored: bool) -> bool:
            """Whether a tool makes this untracked file or folder again. It is asked on the way down."""

        def is_tools_folder(self, path: str) -> bool:
            """Whether a rebuildable path is a folder that only tools use, unlike one that is merely named `build`."""


STASH = "refs/stash"
MOST_FILES = 10_000
MOST_IGNORED_FILES = 2_000
MOST_REPOSITORIES = 12
GIT_SECONDS = 5
_MOST_NAMES_LISTED = 50_000
_MOST_READ_IN_ANY_ORDER = 100
# A folder that only has the name of build output is covered if it is small enough to be written by hand.
_MOST_FILES_IN_OUTPUT = 50
_MOST_STAGED_COPIES = 20
_LARGEST_PACK = 5_000_000
_SLOW_GIT_RETRY_SECONDS = 300

TOO_MANY_FILES = "too many files"
TOO_MANY_REPOSITORIES = "too many repositories"
TOO_SLOW = "git status is too slow"
TOO_WIDE = "it holds a whole home folder"
UNREADABLE = "unreadable"
NO_ROOM = "too large or unreadable"
NO_TIME = "not copied yet"
ON_PURPOSE = ""


class Snapshot:
    def __init__(self, stored: Json | None = None) -> None:
        stored = stored or {}
        self.files: dict[str, Entry] = stored.get("files", {})
        # Tracked files that are missing, each with its version in HEAD.
        self.deleted: dict[str, Entry] = stored.get("deleted", {})
        # Files and folders of which nothing is known, each with the reason, if that is worth telling.
        self.skipped: dict[str, str] = stored.get("skipped", {})
        # Files in skipped folders that an edit tool is about to create.
        self.absent: list[str] = stored.get("absent", [])
        # By the top of the work tree: `head`, `branch`, its `own` and `common` git folders, `staged` versions, names
        # `removed` from the index, `refs`, `stashes`, and a `pack` of the unpushed commits.
        self.repositories: dict[str, Json] = stored.get("repositories", {})
        self.slow: dict[str, float] = stored.get("slow", {})  # when git last gave no answer in a repository

    def covers(self, path: str) -> bool:
        """Whether a file that is neither listed here nor tracked is known not to exist."""
        return path in self.absent or not any(folder in self.skipped for folder in ancestors(path))

    def blobs(self) -> set[str]:
        staged = [version for each in self.repositories.values() for version in each["staged"].values()]
        packs = [repository["pack"] for repository in self.repositories.values()]
        return set(filter(None, [*packs, *(entry["blob"] for entry in (*self.files.values(), *staged))]))

    def gaps(self) -> dict[str, str]:
        """The unsaved work of which there is no copy, and why."""
        work = {path: entry for path, entry in self.files.items() if "is_rebuildable" not in entry}
        reasons = self.skipped | {path: entry.get("why", "") for path, entry in work.items()}
        return {path: why for path, why in reasons.items() if why}


def signature(path: str, status: os.stat_result, *, is_database: bool = False) -> list[int]:
    """Numbers that change whenever a file does. No program can set the first, the time of its last change."""
    own = [status.st_ctime_ns, status.st_mtime_ns, status.st_size, status.st_ino, status.st_mode]
    return own + databases.stamp(path)[2:] if is_database else own


def is_untouched(path: str, version: Entry, status: os.stat_result) -> bool:
    return version.get("seen") == signature(path, status, is_database="database" in version)


def file_status(path: str) -> os.stat_result | None:
    """The status of the file or link at a path. A folder, a pipe or a socket counts as nothing."""
    try:
        status = os.lstat(path)
    except OSError:
        return None
    return status if stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode) else None


def in_git(top: str, mode: str, blob: str) -> Entry:
    return {"blob": blob, "mode": int(mode, 8), "repository": top}


def path_in(top: str, name: str) -> str:
    """The path of a file or folder that git names."""
    return os.path.join(top, name.rstrip("/").replace("/", os.sep))


class Survey:
    """Finds the unsaved files, in an order in which the limits cut off bulk data and not hand-written work.

    It reads no file. Until `store` has done that, its `snapshot` lists none.
    """

    def __init__(self, previous: Snapshot, places: Places) -> None:
        self.snapshot = Snapshot()
        self.found: dict[str, os.stat_result] = {}
        self.remarks: dict[str, Json] = {}  # what the survey adds to a file's entry
        self._previous = previous
        self._places = places
        self._ignored: set[str] = set()
        self._files_left = MOST_FILES
        self._names_left = _MOST_NAMES_LISTED
        self._git_deadline = time.monotonic() + GIT_SECONDS
        self._deadline = self._git_deadline + 1

    def cover(self, root: str) -> None:
        """Cover a repository, a folder or a single file."""
        if file_status(root):
            self._add(root, {})
        elif content.is_too_wide(root):
            self.snapshot.skipped[root] = TOO_WIDE
        elif os.path.isdir(root):
            self._walk([root], is_ignored=False)
            self._files_left, self._names_left = MOST_IGNORED_FILES, _MOST_NAMES_LISTED
            done: set[str] = set()
            while ignored := sorted(self._ignored - done):  # a repository in an ignored folder adds its own
                done.update(ignored)
                self._walk(self._sort_out(ignored, is_ignored=True), is_ignored=True)

    def cover_file(self, path: str) -> None:
        """Cover a file, even in a folder that was skipped."""
        if path in self.found or self.snapshot.covers(path):
            return
        is_output = any(self.snapshot.skipped.get(folder) == ON_PURPOSE for folder in ancestors(path))
        if not self._add(path, {"is_rebuildable": True} if is_output else {}):
            self.snapshot.absent.append(path)

    def _walk(self, folders: list[str], *, is_ignored: bool) -> None:
        """Entries take their turn by how many rivals they have: those beside them, times those of their folder."""
        queue: list[tuple[int, str, list[str], bool]] = [(1, folder, [], is_ignored) for folder in sorted(folders)]
        while queue:
            rivals, folder, paths, is_ignored = heapq.heappop(queue)
            if paths:
                for inner in self._sort_out(paths, is_ignored=is_ignored):
                    heapq.heappush(queue, (rivals, inner, [], is_ignored))
            elif is_repository(folder) and (untracked := self._ask_git(folder)) is not None:
                for group in _by_folder(untracked):
                    heapq.heappush(queue, (rivals * len(group), folder, group, False))
            elif (listed := self._list(folder, min(self._files_left, self._names_left))) is None:
                self.snapshot.skipped[folder] = TOO_MANY_FILES
            elif listed:  # they wait for their own turn
                heapq.heappush(queue, (rivals * len(listed), folder, listed, is_ignored))

    def _list(self, folder: str, most: int) -> list[str] | None:
        """A folder's entries, or None if there are more than `most`."""
        paths: list[str] = []
        try:
            with os.scandir(folder) as entries:
                for entry in entries:
                    self._names_left -= 1
                    if len(paths) >= most:
                        return None
                    if entry.name != ".git" and entry.path not in self._ignored:
                        paths.append(entry.path)
        except (FileNotFoundError, NotADirectoryError):
            pass
        except OSError:
            self.snapshot.skipped[folder] = UNREADABLE
        return sorted(paths)

    def _sort_out(self, paths: list[str], *, is_ignored: bool) -> list[str]:
        """Add the files among these untracked paths, and return the folders that are to be entered."""
        folders = []
        for path in paths:
            if time.monotonic() > self._deadline:  # a very slow disk
                self._files_left = 0
            if self._files_left <= 0:
                self.snapshot.skipped[os.path.dirname(path)] = TOO_MANY_FILES
                continue
            known = self._previous.files.get(path)
            may_be_rebuildable = not known or "is_rebuildable" in known
            is_rebuildable = may_be_rebuildable and self._places.is_rebuildable(path, is_ignored=is_ignored)
            if is_rebuildable and (is_ignored or self._places.is_tools_folder(path)):
                self.snapshot.skipped[path] = ON_PURPOSE
            elif self._add(path, {"is_rebuildable": True} if is_rebuildable else {}) or not os.path.isdir(path):
                continue
            elif is_rebuildable:
                self._add_if_small(path)
            elif _is_linked_worktree(path):
                self.snapshot.skipped[path] = ON_PURPOSE  # it has a snapshot of its own, once a call works in it
            else:
                self._files_left -= 1
                folders.append(path)
        return folders

    def _add_if_small(self, output: str) -> None:
        paths = [output]
        for path in paths:  # the list grows meanwhile
            if not file_status(path):
                inside = self._list(path, _MOST_FILES_IN_OUTPUT - len(paths))
                if inside is None:
                    self.snapshot.skipped[output] = ON_PURPOSE
                    return
                paths += inside
        for path in paths:
            self._add(path, {"is_rebuildable": True})

    def _add(self, path: str, remarks: Json) -> bool:
        """Returns whether there is a file or link at the path."""
        status = file_status(path)
        if status is None:
            return False
        if databases.owner_of(path):
            self.snapshot.skipped[path] = ON_PURPOSE  # the database is stored with all that its journal holds
        elif path not in self.found:
            self.found[path] = status
            self.remarks[path] = remarks
            self._files_left -= 1
        return True

    def _ask_git(self, top: str) -> list[str] | None:
        """Add a repository's changed files. Returns its untracked paths and submodules, or None if git rejects it."""
        seconds = self._git_deadline - time.monotonic()
        if len(self.snapshot.repositories) >= MOST_REPOSITORIES or seconds < GIT_SECONDS / 2:
            self.snapshot.skipped[top] = TOO_MANY_REPOSITORIES
            return []
        failed_at = self._previous.slow.get(top, 0)
        if time.time() - failed_at > _SLOW_GIT_RETRY_SECONDS:
            try:
                # With a broken `.git`, git would answer for a repository further up.
                only_here = {"GIT_CEILING_DIRECTORIES": os.path.dirname(top)}
                return self._read_status(top, git.status(top, ignored=True, timeout=seconds, env=only_here))
            except git.GitError:
                if time.monotonic() < self._git_deadline:
                    return None
                failed_at = time.time()
        self.snapshot.slow[top] = failed_at
        self.snapshot.skipped[top] = TOO_SLOW
        return []

    def _read_status(self, top: str, status: git.Status) -> list[str]:
        own = git.git_folder(top)
        refs = _refs(top, git.common_folder(own), self._previous.repositories.get(top, {}))
        staged = {}
        for change in status.changes:
            if change.is_submodule:
                continue
            path = path_in(top, change.name)
            remarks = {"committed": in_git(top, change.head.mode, change.head.blob)} if change.head else {}
            if change.staged and change.index:
                staged[change.name] = {**in_git(top, change.index.mode, change.index.blob), **remarks}
            if self._files_left <= 0:
                self.snapshot.skipped[path] = TOO_MANY_FILES
            elif (change.unstaged == "D" or not self._add(path, remarks)) and change.head:
                self.snapshot.deleted[path] = remarks["committed"]
        removed = [change.name for change in status.changes if change.staged == "D"]
        checkout = {"own": own, "head": status.head, "branch": status.branch, "staged": staged, "removed": removed}
        self.snapshot.repositories[top] = checkout | refs
        self._ignored.update(path_in(top, name) for name in status.ignored)
        # git does not list a folder that has taken the place of a tracked file.
        missing = (path_in(top, change.name) for change in status.changes if change.unstaged == "D")
        hidden = [path for path in missing if os.path.isdir(path) and os.path.realpath(path) == path]
        return list(dict.fromkeys([*(path_in(top, n) for n in (*status.untracked, *git.submodules(top))), *hidden]))


def _by_folder(paths: list[str]) -> list[list[str]]:
    groups: dict[str, list[str]] = {}
    for path in paths:
        groups.setdefault(os.path.dirname(path), []).append(path)
    return list(groups.values())


def _is_linked_worktree(folder: str) -> bool:
    if not os.path.isfile(os.path.join(folder, ".git")):
        return False
    own = git.git_folder(folder)
    return git.common_folder(own) != own


def _refs(top: str, common: str, previous: Json) -> Json:
    """A repository's branches and stashes. git is asked only if the files that hold them have changed."""
    holders = [os.path.join(common, *name.split("/")) for name in ("packed-refs", "reftable", f"logs/{STASH}")]
    for folder, _, names in os.walk(os.path.join(common, "refs", "heads")):
        holders += [os.path.join(folder, name) for name in names]
    statuses = filter(None, map(files.lstat, holders))
    stamp = sum(each.st_ctime_ns + each.st_ino + each.st_size for each in statuses)
    if previous.get("refs_stamp") == stamp:
        return {name: previous[name] for name in ("common", "refs_stamp", "refs", "stashes", "is_pushed", "has_remote")}

    listing = git.run(top, "for-each-ref", "--format=%(refname) %(objectname)", "refs/heads", "refs/remotes", STASH)
    tips = dict(line.split(" ") for line in os.fsdecode(listing).split("\n")[:-1])
    pushed = {commit for name, commit in tips.items() if name.startswith("refs/remotes/")}
    stashes = []
    if STASH in tips:
        log = git.run(top, "log", "-z", "--walk-reflogs", "--date=raw", "--format=%H%x00%cd%x00%gs", STASH, "--")
        fields = iter(git.split(log))
        stashes = [{"commit": commit, "date": next(fields), "message": next(fields)} for commit in fields]
    return {
        "common": common,
        "refs_stamp": stamp,
        "refs": {name: commit for name, commit in tips.items() if name.startswith("refs/heads/")},
        "stashes": stashes,
        "has_remote": bool(pushed),
        "is_pushed": pushed.issuperset(tips.values()),
    }


def store(survey: Survey, previous: Snapshot, writer: content.Writer, room: float) -> Snapshot:
    """Finish a snapshot of at most `room` bytes. What `previous` has a copy of is not read again."""
    _store_files(survey, previous, writer, room)
    for top, repository in survey.snapshot.repositories.items():
        before = previous.repositories.get(top, {})
        _store_staged(top, repository, before, writer)
        is_unchanged = before.get("refs_stamp") == repository["refs_stamp"]
        repository["pack"] = before["pack"] if is_unchanged else _store_commits(top, repository, writer)
    return survey.snapshot


def _store_files(survey: Survey, previous: Snapshot, writer: content.Writer, room: float) -> None:
    sizes = {path: status.st_size for path, status in survey.found.items()}
    kept = {path: entry for path, entry in previous.files.items() if _still_holds(path, entry, survey.found.get(path))}
    may_run_out = sum(sizes.values()) > min(room, writer.room) or len(sizes) - len(kept) > _MOST_READ_IN_ANY_ORDER
    for path in content.hand_written_first(sizes) if may_run_out else sizes:
        if sizes[path] > room:
            entry = _not_stored(path, survey.found[path], NO_ROOM)
        elif path in kept:
            entry = {name: value for name, value in kept[path].items() if name not in ("committed", "is_rebuildable")}
        else:
            entry = read_file(path, survey.found[path], writer)
        if entry["blob"]:
            room -= sizes[path]
        survey.snapshot.files[path] = entry | survey.remarks[path]


def _still_holds(path: str, entry: Entry, status: os.stat_result | None) -> bool:
    return bool(status and entry["blob"] and "is_racy" not in entry and is_untouched(path, entry, status))


def read_file(path: str, status: os.stat_result, writer: content.Writer) -> Entry:
    """Store a file whose `status` was taken beforehand, so that a write meanwhile shows next time."""
    seen_with_journals, now = signature(path, status, is_database=True), time.time_ns()
    try:
        entry = writer.put_file(path)
    except content.NotStoredError as limit:
        return _not_stored(path, status, (str(limit) or NO_ROOM) if writer.seconds_left() > 0 else NO_TIME)
    entry["seen"] = seen_with_journals if "database" in entry else signature(path, status)
    if now - status.st_ctime_ns < clock_tick_ns(status):
        entry["is_racy"] = True
    return entry


def clock_tick_ns(status: os.stat_result) -> int:
    """How far a file's times may lag behind the clock. Some file systems keep only every other second."""
    return 20_000_000 if status.st_ctime_ns % 10**9 else 2 * 10**9


def _not_stored(path: str, status: os.stat_result, why: str) -> Entry:
    return {"blob": None, "why": why, "size": status.st_size, "mode": status.st_mode, "seen": signature(path, status)}


def _store_staged(top: str, repository: Json, previous: Json, writer: content.Writer) -> None:
    """Once it is unstaged, git may collect a version at any time. Most are the file on disk, and stored already."""
    known = {version["blob"] for version in previous.get("staged", {}).values()}
    new = {version["blob"] for version in repository["staged"].values()} - known
    for blob in [blob for blob in sorted(new) if not writer.blobs.has(blob)][:_MOST_STAGED_COPIES]:
        try:
            writer.check_room(size := int(git.run(top, "cat-file", "-s", blob)))
            if size <= content.CHUNK:
                writer.put_bytes(git.run(top, "cat-file", "blob", blob))
        except (git.GitError, content.NotStoredError):
            pass


def _store_commits(top: str, repository: Json, writer: content.Writer) -> str | None:
    """A pack of the stashes and unpushed commits, for when a call both drops them and has git prune them."""
    tips = {*repository["refs"].values(), *(stash["commit"] for stash in repository["stashes"])}
    kept = "--remotes" if repository["has_remote"] else repository["head"]  # else it would be the whole history
    if repository["is_pushed"] or not kept or tips <= {kept}:
        return None
    walk = ["rev-list", "--objects", *sorted(tips), "--not", kept]
    try:
        if not 0 < int(git.run(top, *walk, "--disk-usage", timeout=1)) <= _LARGEST_PACK:
            return None
        objects = git.run(top, *walk, timeout=1)
        return writer.put_bytes(git.run(top, "pack-objects", "--stdout", "--window=0", stdin=objects, timeout=1))
    except (git.GitError, content.NotStoredError):
        return None
