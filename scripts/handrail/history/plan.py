"""The one way back. Whatever is still as a step left it becomes as it was before; otherwise it is merged, or stays.

Making a plan writes nothing, and checks every copy that it will need.
"""

from __future__ import annotations

import os
import stat
import sys
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass

from handrail.core import diff, files
from handrail.core.paths import ancestors, as_on_disk, is_within
from handrail.history import databases
from handrail.history.attribution import data_folder_of
from handrail.history.inventory import signature
from handrail.history.objects import DamagedError, Objects, blob_id
from handrail.history.plan_git import GitPlan
from handrail.history.records import FileVersion, PathChange, Step, runs
from handrail.history.scanner import file_status, is_really_at, uncopied_version
from handrail.history.store import Store

CHANGED_SINCE = "it has changed since, in the same place. To take it back anyway, add --force"


@dataclass
class Outcome:
    """What one file becomes. If that is a merge, its content is `merged` and not in the store."""

    now: FileVersion | None
    wanted: FileVersion | None
    stamp: str  # of the file, when the plan was made
    merged: bytes | None = None
    is_forced: bool = False  # later work goes with it


class Plan:
    """Takes back `steps`, out of the whole `history`. The `forced` paths go back even over later work."""

    def __init__(self, store: Store, steps: list[Step], history: Sequence[Step], forced: Container[str] = ()) -> None:
        self.steps = steps
        self.objects = Objects(store, is_dry=True)
        self._history = history
        self._forced = forced
        # A step's commits and its files go back together or not at all, so each that stays calls for another round.
        staying: set[int] = set()
        while True:
            self.git = GitPlan(store, steps, history, staying, forced)
            self._plan_paths()
            left = self.conflicts.keys() | self.problems.keys()
            blocked = {step.id for step in steps if step.git and any(each.path in left for each in step.files)}
            if blocked <= staying:
                break
            staying |= blocked
        self.problems.update(self.git.problems)

    def __bool__(self) -> bool:
        return bool(self.files or self.git.changes or any(map(_is_worth_doing, self.folders.items())))

    @property
    def is_harmless(self) -> bool:
        """Whether it replaces nothing that could be missed."""
        replaced = (outcome.now for outcome in self.files.values() if outcome.now and outcome.now.size)
        return all(map(self.objects.is_in_git, replaced)) and not any(change.before for change in self.git.changes)

    def _plan_paths(self) -> None:
        self.files: dict[str, Outcome] = {}
        self.conflicts: dict[str, Outcome] = {}  # with what forcing them would do
        self.problems: dict[str, str] = {}  # what cannot be taken back, and why
        changes = [change for step in self.steps for change in step.paths if self.git.allows(step, change)]
        changes = list(self._with_whole_data_folders(changes))
        self.folders = {
            path: own[0].before.mode if own[0].before else None
            for path, own in runs(change for change in changes if change.is_folder).items()
        }
        for path, own in runs(change for change in changes if not change.is_folder).items():
            outcome = self._outcome(path, own)
            if isinstance(outcome, str):
                self.problems[path] = outcome
            elif outcome.is_forced and path not in self._forced:
                self.conflicts[path] = outcome
            elif not self.objects.same(outcome.now, outcome.wanted):
                self.files[path] = outcome
        self._check()

    def _with_whole_data_folders(self, changes: list[PathChange]) -> Iterator[PathChange]:
        """A server's files only make sense together, and not while it runs."""
        changed = {change.path for change in changes}
        since: dict[str, float] = {}
        for change in changes:
            if folder := data_folder_of(change.path, changed):
                since[folder] = min(change.time, since.get(folder, change.time))
            else:
                yield change
        for folder, time in since.items():
            if _has_a_server(folder):
                self.problems[folder] = "a server is using this folder. Stop it first"
            else:
                later = (change for step in self._history for change in step.paths if change.time >= time)
                yield from (change for change in later if is_within(change.path, folder))
        self._data_folders = list(since)

    def _outcome(self, path: str, own: list[PathChange]) -> Outcome | str:
        """`own` are the file's changes, with someone else's between them. A text says why it cannot go back."""
        status = file_status(path) if is_really_at(path) else None
        earliest, last = own[0].before, own[-1].after
        is_uncopied = status and last and last == uncopied_version(path, status)
        now = last if is_uncopied else self.objects.put_file(path) if status else None
        if status and not now:
            return "it cannot be read"
        outcome = Outcome(now, now, stamp_of(path))
        if self.objects.same(now, earliest):
            return outcome
        for change in reversed(own):
            is_unknown = change.after is not None and not change.after.is_copied
            if self._is_as(outcome, change.after, path) or (outcome.wanted is None and is_unknown):
                outcome.wanted, outcome.merged = change.before, None
            elif not self._is_as(outcome, change.before, path) and not self._merge(outcome, change):
                return Outcome(now, earliest, outcome.stamp, is_forced=True)
        return outcome

    def _is_as(self, outcome: Outcome, version: FileVersion | None, path: str) -> bool:
        if self.objects.same(outcome.wanted, version):
            return True
        is_database = outcome.wanted is outcome.now and databases.is_database(path)
        if not (is_database and version and self.objects.is_sound(version)):
            return False
        return databases.has_same_rows(path, self.objects.chunks(version))

    def _merge(self, outcome: Outcome, change: PathChange) -> bool:
        """Take one change out of a later version. False if the two overlap."""
        later, before, after = outcome.wanted, change.before, change.after
        if not (later and before and after) or not all(stat.S_ISREG(each.mode) for each in (later, before, after)):
            return False
        mode = later.mode if before.mode == after.mode else before.mode
        if after.id in (later.id, before.id):  # one of the two changed only the mode
            content = before if after.id == later.id else later
            outcome.wanted = FileVersion(content.id, mode, content.size)
            outcome.merged = outcome.merged if content is later else None
            return True
        is_on_disk = later is outcome.now and later.size <= 2 * max(before.size, after.size) + 1_000_000
        text = files.read(change.path) if is_on_disk else outcome.merged or self.objects.read(later)
        old, base = self.objects.read(before), self.objects.read(after)
        if text is None or old is None or base is None or b"\0" in text + old + base:
            return False
        if (merged := diff.merge(base, text, old)) is None:
            return False
        outcome.wanted, outcome.merged = FileVersion(blob_id(merged), mode, len(merged)), merged
        return True

    def _check(self) -> None:
        """Whatever would make the real run fail is a problem now."""
        needed = {path: each.wanted for path, each in self.files.items() if each.wanted and each.merged is None}
        for path, version in zip(needed, self.objects.prefetching(list(needed.values()))):
            if not self.objects.is_sound(version):
                self.problems[path] = str(DamagedError()) if version.is_copied else "there is no copy of it"
        for path in self.files:
            if obstacle := self._obstacle(path):
                self.problems[path] = obstacle
        for folder in self._data_folders:
            if any(is_within(path, folder) for path in (*self.problems, *self.conflicts)):
                self.problems.update({path: "" for path in self.files if is_within(path, folder)})
                self.problems.setdefault(folder, "a server's data comes back whole or not at all")
        if any(self.files[path].now is None for path in self.problems if path in self.files):
            new = (path for path, outcome in self.files.items() if outcome.wanted is None)
            self.problems.update(dict.fromkeys(new, "it may be what is left of a file that cannot come back"))
        self.files = {path: outcome for path, outcome in self.files.items() if path not in self.problems}

    def _obstacle(self, path: str) -> str:
        namesake = as_on_disk(path)
        if namesake != path and file_status(namesake) and (namesake not in self.files or self.files[namesake].wanted):
            return f"{os.path.basename(namesake)} is in its place"
        going = {each for each in ancestors(path)[1:] if each in self.files and self.files[each].wanted is None}
        for folder in reversed(ancestors(path)[1:]):
            if folder in going:
                return ""
            if file_status(folder):
                return f"{os.path.basename(folder)} is now a link or a file"
        parent = next(filter(os.path.isdir, ancestors(path)[1:]))
        if parent not in self.folders and not os.access(parent, os.W_OK):
            return f"{parent} is read-only"
        if os.path.isdir(path) and not os.path.islink(path):
            inside = (os.path.join(folder, name) for folder, _, names in os.walk(path) for name in names)
            if any(each not in self.files or self.files[each].wanted for each in inside):
                return "a folder is in its place"
        return ""


def stamp_of(path: str) -> str:
    status = file_status(path)
    return signature(status) if status else ""


def _is_worth_doing(folder: tuple[str, int | None]) -> bool:
    path, mode = folder
    status = files.lstat(path)
    return (status is None or status.st_mode != mode) if mode else bool(status) and not files.names_in(path)


def _has_a_server(folder: str) -> bool:
    """A server has its process id in a file until it stops, or holds a lock. It may run in a container."""
    paths = {name: os.path.join(folder, name) for name in files.names_in(folder)}
    if any(name.endswith((".pid", "mongod.lock")) and os.path.getsize(path) for name, path in paths.items()):
        return True
    if "LOCK" not in paths or sys.platform == "win32":  # there, open files cannot be replaced anyway
        return False
    import fcntl

    try:
        with open(paths["LOCK"], "rb") as file:
            fcntl.lockf(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError:
        return True
    return False
