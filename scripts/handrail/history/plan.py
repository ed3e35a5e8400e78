"""The one way back. Whatever is still as a step left it becomes as it was before; otherwise it is merged, or stays.

Making a plan writes nothing, and checks every copy that it will need.
"""

from __future__ import annotations

import os
import stat
from collections.abc import Container, Iterator

from handrail.core import diff, files
from handrail.core.annotations import Struct
from handrail.core.paths import ancestors, as_on_disk, is_within
from handrail.history import databases
from handrail.history.git_plan import GitPlan
from handrail.history.inventory import signature
from handrail.history.objects import PIECE, DamagedError, Objects, blob_id, blobs_in, read_small
from handrail.history.records import NOT_COPIED, FileVersion, PathChange, Step, runs
from handrail.history.renames import Renames
from handrail.history.scanner import file_status, is_really_at, uncopied_version
from handrail.history.store import Store

CHANGED_SINCE = "it has changed since, in the same place or in name. To take it back anyway, add --force"


class Outcome(Struct):
    """What one file becomes."""

    now: FileVersion | None
    wanted: FileVersion | None
    stamp: str  # of the file, when the plan was made
    is_forced: bool = False  # later work goes with it


class Plan:
    """Takes back `steps`, out of the whole `history`. The `forced` paths go back even over later work."""

    def __init__(self, store: Store, steps: list[Step], history: list[Step], forced: Container[str] = ()) -> None:
        self.steps = steps
        self.objects = Objects(store, is_dry=True)
        self._history = history
        self._forced = forced
        # A step's commits and its files go back together or not at all, so each that stays calls for another round.
        staying: set[int] = set()
        while True:
            self.git = GitPlan(self.objects, steps, history, staying, forced)
            self._plan_paths()
            left = self.conflicts.keys() | self.problems.keys()
            left |= {name for name, path in self.present_names.items() if path in left}
            blocked = {step.id for step in steps if step.git and any(each.path in left for each in step.files)}
            if blocked <= staying:
                break
            staying |= blocked
        self.problems.update(self.git.problems)

    def __bool__(self) -> bool:
        return bool(self.files or self.git.changes or self.due_folders)

    @property
    def due_folders(self) -> list[str]:
        """Those that would change even if no file did."""
        modes = {path: status.st_mode for path in self.folders if (status := files.lstat(path))}
        differing = (path for path, mode in self.folders.items() if mode != modes.get(path))
        return [path for path in differing if self.folders[path] or not files.names_in(path)]

    def settled(self) -> list[tuple[int, list[str]]]:
        """For `Step.settled`. What a stash or a switch has only put away may return, and so is still to do."""
        chosen, since = {step.id for step in self.steps}, self.steps[0].time
        later = (step for step in self._history if step.time > since and step.id not in chosen)
        away = (step for step in later if step.is_switch or any(each.kind == "stash" for each in step.git))
        put_away = {change.path for step in away for change in step.files} - self.files.keys()
        return [(step.id, list(step.touched - self.git.postponed - put_away)) for step in self.steps]

    @property
    def is_whole(self) -> bool:
        return not self.problems and not self.conflicts

    @property
    def is_harmless(self) -> bool:
        """Whether it replaces nothing that could be missed."""
        replaced = {outcome.now.id for outcome in self.files.values() if outcome.now and outcome.now.size}
        in_git = (blobs_in(folder, replaced) for folder in self.objects.git_folders())
        return not replaced.difference(*in_git) and not any(change.before for change in self.git.changes)

    def _plan_paths(self) -> None:
        self.files: dict[str, Outcome] = {}
        self.conflicts: dict[str, Outcome] = {}  # with what forcing them would do
        self.problems: dict[str, str] = {}  # what cannot be taken back, and why
        self.moves: dict[str, str] = {}  # the files that go back to an earlier name
        allowed = [(step, change) for step in self.steps for change in step.paths if self.git.allows(step, change)]
        edits = ((step, change) for step, change in allowed if change.before and change.after)
        texts = (each for step, change in edits for each in (change.before, *self.git.brought(step, change.path)))
        self.objects.fetch(each for each in texts if each and each.size <= PIECE)  # at one go, for the merges
        changes = [change if change.is_folder else self._rebased(step, change) for step, change in allowed]
        changes = list(self._with_whole_data_folders(changes))
        folders = runs(change for change in changes if change.is_folder)
        self.folders = {path: own[0].before.mode if own[0].before else None for path, own in folders.items()}
        renames = Renames([change for change in changes if not change.is_folder], self._history)
        self.present_names = renames.present
        for path, own in sorted(renames.runs.items()):
            outcome = self._outcome(path, own)
            if isinstance(outcome, str):
                self.problems[path] = outcome
            elif (outcome.is_forced or path in renames.moved_on) and path not in self._forced:
                self.conflicts[path] = outcome
            elif outcome.wanted and (back := renames.back.get(path)):
                self.moves[path], self.files[back] = back, Outcome(None, outcome.wanted, stamp="")
                self.files[path] = Outcome(outcome.now, None, outcome.stamp, outcome.is_forced)
            elif not self.objects.same(outcome.now, outcome.wanted):
                self.files[path] = outcome
        self._check()
        taken = {folder for folder in self.folders if file_status(folder) and folder not in self.files}
        self.folders = {path: mode for path, mode in self.folders.items() if taken.isdisjoint(ancestors(path))}

    def _with_whole_data_folders(self, changes: list[PathChange]) -> Iterator[PathChange]:
        """A server's files only make sense together, and not while it runs."""
        changed = {change.path for change in changes}
        since: dict[str, float] = {}
        for change in changes:
            if folder := databases.data_folder_of(change.path, changed):
                since[folder] = min(change.time, since.get(folder, change.time))
            else:
                yield change
        for folder, time in since.items():
            if databases.has_a_server(folder):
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
                outcome.wanted = change.before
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
            return True
        text = read_small(change.path) if later is outcome.now else self.objects.read(later)
        outcome.wanted = self._merged(self.objects.read(after), text, self.objects.read(before), mode)
        return outcome.wanted is not None

    def _merged(self, base: bytes | None, one: bytes | None, other: bytes | None, mode: int) -> FileVersion | None:
        if base is None or one is None or other is None or b"\0" in base + one + other:
            return None
        if (text := diff.merge(base, one, other)) is None:
            return None
        version = FileVersion(blob_id(text), mode, len(text))
        self.objects.merged[version.id] = text
        return version

    def _rebased(self, step: Step, change: PathChange) -> PathChange:
        """A change without what it owes to others' commits that stay. With its file named, all of it is meant."""
        path, before, after = change.path, change.before, change.after
        if (path in step.named and path not in step.losses) or not (commits := self.git.brought(step, path)):
            return change
        is_blob = self.git.survivors(step).is_blob
        if all(is_blob(each, blob) if each else not blob for each, blob in zip((before, after), commits)):
            return PathChange(path, after, after, change.whose, change.time)
        text, base, theirs = map(self.objects.read, (before, *commits))
        if text and base and theirs and b"\r\n" in text and b"\r" not in base:  # as a checkout converts them
            base, theirs = base.replace(b"\n", b"\r\n"), theirs.replace(b"\n", b"\r\n")
        if before and (merged := self._merged(base, text, theirs, (after or before).mode)):
            return PathChange(path, merged, after, change.whose, change.time)
        unknown = FileVersion(NOT_COPIED, 0, 0)  # which makes it a conflict. But lost work returns as it was
        return change if path in step.losses else PathChange(path, before, unknown, change.whose, change.time)

    def _check(self) -> None:
        """Whatever would make the real run fail is a problem now."""
        needed = {path: each.wanted for path, each in self.files.items() if each.wanted}
        unchanged = {back: path for path, back in self.moves.items() if self.files[path].now == needed[back]}
        self.uncopied_moves: dict[str, str] = {}
        for path, version in self.objects.prefetching(needed):
            if self.objects.is_sound(version):
                continue
            if path in unchanged and not databases.has_journal(unchanged[path]):
                self.uncopied_moves[unchanged[path]] = path
            else:
                self.problems[path] = str(DamagedError()) if version.is_copied else "there is no copy of it"
        going = self.files.keys() - needed.keys()
        for path in self.files:
            if obstacle := self._obstacle(path, going):
                self.problems[path] = obstacle
        for folder in self._data_folders:
            if any(is_within(path, folder) for path in (*self.problems, *self.conflicts)):
                self.problems.update({path: "" for path in self.files if is_within(path, folder)})
                self.problems.setdefault(folder, "a server's data comes back whole or not at all")
        remnants = sorted(self._remnants(going) - self.moves.keys())
        self.problems.update(dict.fromkeys(remnants, "it may be what is left of a file that cannot come back"))
        for both in (each for each in self.moves.items() if not self.problems.keys().isdisjoint(each)):
            self.problems.update({path: "" for path in both if path not in self.problems})
        self.files = {path: outcome for path, outcome in self.files.items() if path not in self.problems}

    def _remnants(self, going: set[str]) -> set[str]:
        """The files into which one that stays away may have been moved or packed."""
        failed = [self.files[path] for path in self.problems if path in self.files]
        lacking = {each.wanted.id for each in failed if each.wanted and each.wanted.size}
        holders = {path for path, each in self.files.items() if each.now and each.now.id in lacking}
        if any(each.now is None for each in failed):
            return going | holders
        chosen = {step.id for step in self.steps}
        changes = [change for step in self._history if step.id in chosen for change in step.files]
        deleted = {each.path for each in changes if not each.after} - self.present_names.keys()
        deleted &= runs(changes).keys()  # so not a draft that came and went
        away = {path for path in deleted if path in self.conflicts or not (path in self.files or os.path.lexists(path))}
        gone = {each.before.id for each in changes if each.path in away and each.before and each.before.size}
        return holders | (going & {each.path for each in changes if each.after and each.after.id in gone})

    def _obstacle(self, path: str, going: set[str]) -> str:
        namesake = as_on_disk(path)
        if namesake != path and file_status(namesake) and namesake not in going:
            return f"{os.path.basename(namesake)} is in its place"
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
            if not going.issuperset(inside):
                return "a folder is in its place"
        return ""


def stamp_of(path: str) -> str:
    status = file_status(path)
    return signature(status) if status else ""
