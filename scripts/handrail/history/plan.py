"""The one way back. Whatever is still as a step left it becomes as it was before; otherwise it is merged, or stays.

Making a plan writes nothing, and checks every copy that it will need.
"""

from __future__ import annotations

import functools
import os
import stat
from collections.abc import Container, Iterator, Mapping, Sequence

from handrail.core import diff, files, git
from handrail.core.annotations import Struct
from handrail.core.paths import ancestors, as_on_disk, display_path, is_within, is_within_any
from handrail.history import databases, records, repositories
from handrail.history.inventory import signature
from handrail.history.objects import PIECE, DamagedError, Objects, blob_id, blobs_in, read_small
from handrail.history.records import FileVersion, GitChange, GitKind, HeadPosition, PathChange, Step, moves, runs
from handrail.history.repositories import SYMBOLIC, Repository, ask, read_state, ref_name, with_mirrors
from handrail.history.scanner import file_status, is_really_at, uncopied_version
from handrail.history.store import Store
from handrail.history.survivors import Survivors

Key = tuple[GitKind, str, str]
CHANGED_SINCE = "it has changed since, in the same place. To take it back anyway, add --force"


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
        self._later = [step for step in history if steps and step.time >= steps[0].time]
        self._moves = functools.cache(lambda step: {} if step.actor == "user" else moves(step.paths))
        # A step's commits and its files go back together or not at all, so each that stays calls for another round.
        staying: set[int] = set()
        while True:
            self.git = GitPlan(self.objects, steps, history, staying, forced)
            self._plan_paths()
            left = self.conflicts.keys() | self.problems.keys()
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

    def dealt_with(self) -> list[tuple[int, list[str]]]:
        """As `Step.takes_back`. What a stash or a switch has only put away may return, and so is still to do."""
        chosen = {each.id for each in self.steps}
        away = (each for each in self._later if any(ref.kind == "stash" or ref.name == "HEAD" for ref in each.git))
        put_away = {change.path for each in away if each.id not in chosen for change in each.files} - self.files.keys()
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
        allowed = [(step, change) for step in self.steps for change in step.paths if self.git.allows(step, change)]
        edits = ((step, change) for step, change in allowed if change.before and change.after)
        texts = (each for step, change in edits for each in (change.before, *self.git.brought(step, change.path)))
        self.objects.fetch(each for each in texts if each and each.size <= PIECE)  # at one go, for the merges
        changes = [change if change.is_folder else self._rebased(step, change) for step, change in allowed]
        changes = list(self._with_whole_data_folders(changes))
        folders = runs(change for change in changes if change.is_folder)
        self.folders = {path: own[0].before.mode if own[0].before else None for path, own in folders.items()}
        for path, own in runs(self._followed([change for change in changes if not change.is_folder])).items():
            outcome = self._outcome(path, own)
            if isinstance(outcome, str):
                self.problems[path] = outcome
            elif outcome.is_forced and path not in self._forced:
                self.conflicts[path] = outcome
            elif not self.objects.same(outcome.now, outcome.wanted):
                self.files[path] = outcome
        self._check()
        taken = {folder for folder in self.folders if file_status(folder) and folder not in self.files}
        self.folders = {path: mode for path, mode in self.folders.items() if taken.isdisjoint(ancestors(path))}

    def _followed(self, changes: list[PathChange]) -> Iterator[PathChange]:
        """Each under the name that later calls have given its file. The user may have moved one in order to keep it."""
        last = {change.path: change for change in changes}
        for change in changes:
            path, end = change.path, last[change.path]
            for step in self._later if end.after and not os.path.lexists(path) else ():
                path = self._moves(step).get(path, path) if step.time > end.time else path
            yield PathChange(path, change.before, change.after, change.whose, change.time)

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
        unknown = FileVersion(records.NOT_COPIED, 0, 0)  # which makes it a conflict. But lost work returns as it was
        return change if path in step.losses else PathChange(path, before, unknown, change.whose, change.time)

    def _check(self) -> None:
        """Whatever would make the real run fail is a problem now."""
        needed = {path: each.wanted for path, each in self.files.items() if each.wanted}
        moved = moves([PathChange(path, each.now, each.wanted) for path, each in self.files.items()])
        sources = {new: old for old, new in moved.items() if not (needed[new].is_copied or databases.has_journal(old))}
        for path, version in self.objects.prefetching(needed):
            if path not in sources and not self.objects.is_sound(version):
                self.problems[path] = str(DamagedError()) if version.is_copied else "there is no copy of it"
        going = self.files.keys() - needed.keys()
        for path in self.files:
            if obstacle := self._obstacle(path, going):
                self.problems[path] = obstacle
        for folder in self._data_folders:
            if any(is_within(path, folder) for path in (*self.problems, *self.conflicts)):
                self.problems.update({path: "" for path in self.files if is_within(path, folder)})
                self.problems.setdefault(folder, "a server's data comes back whole or not at all")
        remnants = (path for path in self._remnants() if path in going)
        self.problems.update(dict.fromkeys(remnants, "it may be what is left of a file that does not come back"))
        self.files = {path: outcome for path, outcome in self.files.items() if path not in self.problems}
        # A file that has no copy can still get its old name back.
        self.renames = {old: new for new, old in sources.items() if new in self.files and old in self.files}

    def _remnants(self) -> list[str]:
        """The files into which one that stays away may have been moved or packed."""
        if any(self.files[path].now is None for path in self.problems if path in self.files):
            return list(self.files)
        since = records.grouped((change.path, change) for step in self._later for change in step.files)
        away = (path for path in since if path in self.conflicts or not (path in self.files or os.path.lexists(path)))
        deletions = (change for path in away if since[path][0].before for change in since[path] if not change.after)
        gone = {change.before.id for change in deletions if change.before and change.before.size}
        made = (each for step in self.steps for each in step.files if each.path not in self._forced)
        return [each.path for each in made if each.after and each.after.id in gone]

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


class GitPlan:
    """A plan's refs, stashes, index entries and whole repositories. The files of `staying` steps cannot all go back.

    What a step deleted comes back by itself. Its other changes to git go back together or not at all, and not if they
    were pushed or built on since.
    """

    def __init__(
        self, objects: Objects, steps: list[Step], history: list[Step], staying: Container[int], forced: Container[str]
    ) -> None:
        self.problems: dict[str, str] = {}
        self.left_behind: list[tuple[str, str]] = []  # by git folder, the old commits that a problem's text names
        self.tops = {head.folder: head.top for step in steps for head in step.heads}  # by git folder
        self._store = objects.store
        self._history = history
        self._forced = forced
        self._steps = steps
        self._wanted: dict[Key, str | None] = {}
        self._reasons: dict[str, str] = {}  # why a ref stays. The latest step's is the real one
        self._staying: set[int] = set()
        self._staying_trees: dict[int, list[str]] = {}  # by the step that made them: clones and worktrees
        self._state = functools.cache(read_state)
        self._present = functools.cache(self._read_present)
        self.survivors = functools.cache(lambda step: Survivors(step, objects))
        self._span = functools.cache(self._find_span)
        self._held: set[int] = set()  # the steps whose HEAD does not come back
        self.postponed: set[str] = set()  # the paths of the index entries that wait for their HEAD
        for step in reversed(steps):
            self._take(step, is_blocked=step.id in staying)
        self.replaced = [name for kind, _, name in self._wanted if kind == "repository"]
        # From what is there now to what is wanted.
        self.changes = [
            GitChange(*key, self._now(key), wanted)
            for key, wanted in self._wanted.items()
            if wanted != self._now(key) and (key[0] == "repository" or key[1] not in self.replaced)
        ]

    def allows(self, step: Step, change: PathChange) -> bool:
        """A file that git brought goes only together with its commit, and one in a git folder with that folder."""
        trees = () if change.before else self._staying_trees.get(step.id, ())
        if is_within_any(change.path, (*self.replaced, *trees)):
            return False
        if self._staying and change.path.endswith(os.path.join(os.sep, ".git", "config")):
            old, new = (self.survivors(step).objects.read(each) or b"" for each in (change.before, change.after))
            return new.count(b"[branch ") <= old.count(b"[branch ")  # a branch that stays keeps its upstream
        return change.whose != "git" or step.id not in self._staying or change.path in step.losses

    def brought(self, step: Step, path: str) -> list[FileVersion | None]:
        """A file before and after the commits that a step brought and that stay. Nothing if it is alike."""
        head = self.survivors(step).head_at(path) if step.id in self._held else None
        versions = [self.survivors(step).committed(path, each) for each in self._span(step, head)] if head else []
        return versions if versions and versions[0] != versions[1] else []

    def _find_span(self, step: Step, head: HeadPosition) -> Sequence[str]:
        is_unfinished = any(each.after and repositories.is_of_an_operation(each.path) for each in step.paths)
        last = self._commit_of(head.folder) if is_unfinished else head.after  # a merge may take several calls
        if not last or head.before in ("", last):
            return ()
        tip = repositories.before_own_commits(head.folder, head.before, last)
        # What an amend, a reset or a rebase leaves behind is still the user's work. Another branch's is not.
        is_switch = any(each.key == ("ref", head.folder, "HEAD") for each in step.git)
        return head.before if is_switch else ask(head.folder, "merge-base", head.before, tip).strip(), tip

    def _take(self, step: Step, *, is_blocked: bool) -> None:
        # A repository that comes back whole has its refs as they were then.
        for change in (change for change in step.git if change.kind == "repository"):
            if change.before or not is_blocked:
                self._take_repository(change, step)
            trees = [head.top for head in step.heads if head.folder == change.folder and head.after]
            if trees and not change.before and self._value(change.key):
                self._staying_trees.setdefault(step.id, []).extend(trees)
                self.problems.setdefault(change.name, "it has been worked in since. To remove it anyway, add --force")
        changes = [
            change
            for change in step.git
            if change.kind != "repository" and ("repository", change.folder, change.folder) not in self._wanted
            if not self._is_as(change, change.before)
        ]
        moves = [each for each in changes if each.kind != "index" and each.after is not None]
        reasons = [self._why_it_stays(change, step) for change in moves]
        locked = {each.folder for each in changes if os.path.exists(os.path.join(each.folder, "index.lock"))}
        for folder in locked:
            reasons.append("git is at work there (index.lock)")
            self.problems[os.path.join(folder, "index")] = reasons[-1]
        if (is_blocked or step.id in self._staying_trees) and moves:
            reasons.append("some of its files cannot go back")
        if reason := next(filter(None, reasons), ""):
            self._staying.add(step.id)
        for change in (change for change in changes if change.kind != "index"):
            if problem := reason if change.after is not None else self._why_it_stays(change, step):
                self._report(change, problem)
            else:
                self._wanted[change.key] = change.before
        if any(self._commit_of(head.folder) != head.before for head in step.heads):
            self._held.add(step.id)
        staying = {change.path for change in step.paths if reason and change.whose == "git"} - step.losses.keys()
        for entry in (each for each in changes if each.kind == "index" and self._is_as(each, each.after)):
            if not locked and entry.name not in staying:
                self._wanted[entry.key] = self._staged(entry, step) if step.id in self._held else entry.before
            if self._value(entry.key) != entry.before:
                self.postponed.add(entry.path)

    def _staged(self, entry: GitChange, step: Step) -> str | None:
        """An index entry under another HEAD, where the old one may stage the reversal of a commit."""
        then, now = (self.survivors(step).committed(entry.name, each) for each in ("", self._commit_of(entry.folder)))
        flag, mode, *_ = (entry.after or entry.before or "").split()
        if then == now:  # a submodule's commit is no blob, so nothing is known of it
            return entry.after if mode == git.SUBMODULE_MODE else entry.before
        if (then and then.id) == (entry.before and entry.before.split()[2]):  # nothing was staged, so nothing is
            return f"{flag} {mode} {now.id} 0" if now else None
        in_file = (each.before.id for each in step.paths if each.path == entry.name and each.before)
        is_only_copy = entry.name in step.losses and not any(id in (entry.before or "") for id in in_file)
        return entry.before if is_only_copy else entry.after

    def _take_repository(self, change: GitChange, step: Step) -> None:
        if self._value(change.key) == change.before or change.name in self.problems:
            return
        has_later_work = any(each.folder == change.folder and each.kind != "index" for each in self._since(step))
        if has_later_work and self._value(change.key) and change.name not in self._forced:
            self.problems[change.name] = "the repository there has changed since. To replace it anyway, add --force"
        elif change.before and not os.path.isdir(self._store.path("mirrors", change.before)):
            self.problems[change.name] = "its copy has expired"
        elif Repository(self._store, change.folder).now.lacks:
            self.problems[change.name] = "the repository there is too large to save first"
        else:
            self._wanted[change.key] = change.before

    def _since(self, step: Step) -> list[GitChange]:
        """The later changes that stay. One that was taken back does not count, and neither does its revert."""
        later = {each.id: each for each in self._history if each.time > step.time}
        others = (later[number] for number in later.keys() - {each.id for each in self._steps})
        steps = [each for each in others if not each.takes_back or dict(each.takes_back).keys() - later.keys()]
        undone = records.taken_back(self._history)
        return [change for each in steps for change in each.git if change.path not in undone.get(each.id, ())]

    def _why_it_stays(self, change: GitChange, step: Step) -> str:
        if change.after is None:
            return self._lacks(change) if self._is_as(change, None) else "that name is taken again"
        if change.kind == "stash":
            return ""
        if not self._is_as(change, change.after):
            return "it has moved since"
        moved = [head for head in step.heads if head.before != head.after]
        present = [head for head in moved if not self._wanted.get(("repository", head.folder, head.folder))]
        if any(self._commit_of(head.folder) != head.after for head in present):
            return "HEAD has moved since"
        merges = filter(os.path.exists, (os.path.join(head.folder, "MERGE_HEAD") for head in present))
        if any(all(path not in each.touched for each in self._steps) for path in merges):
            return "a merge has begun since"
        has_switched = any(each.name == "HEAD" or each.kind == "repository" for each in step.git)
        if not moved and not has_switched and self._is_checked_out(change):
            return "it has been checked out since"
        if not step.takes_back and change.name not in self._forced and self._was_pushed(change, step):
            return "a remote has its commits"
        return self._lacks(change)

    def _was_pushed(self, change: GitChange, step: Step) -> bool:
        """Whether going back would drop commits that the step only fetched, or that were pushed since it made them."""

        def has_any(since: Step, *, only_made: bool) -> bool:
            base = change.before or next((each.before for each in since.heads if is_within(each.folder, folder)), "")
            only_made = bool(base and (only_made or self._ask(change, "rev-list", "-1", base, "--not", tip, "--")))
            made_since = [f"--since={int(since.started)} +0000"] if only_made else []
            count = ["rev-list", "--count", *made_since, tip, "--not", *filter(None, [base])]
            added, unpushed = self._ask(change, *count, "--"), self._ask(change, *count, "--remotes", "--")
            return bool(added and unpushed) and added != unpushed

        folder, tip = change.folder, change.after or ""
        if change.name.startswith("refs/tags/"):  # git does not note that one was pushed, so it goes by its commit
            first = next(each for each in self._steps if each.git)
            return has_any(step, only_made=False) or has_any(first, only_made=True)
        return change.name.startswith("refs/heads/") and has_any(step, only_made=not change.before)

    def _is_checked_out(self, change: GitChange) -> bool:
        folders = [change.folder, *files.paths_in(os.path.join(change.folder, "worktrees"))]
        return any(self._value(("ref", folder, "HEAD")) == SYMBOLIC + change.name for folder in folders)

    def _lacks(self, change: GitChange) -> str:
        wanted = change.name if change.kind == "stash" else change.before
        is_gone = wanted and not wanted.startswith(SYMBOLIC) and not self._ask(change, "cat-file", "-t", wanted)
        return "its commits are gone" if is_gone else ""

    def _ask(self, change: GitChange, *arguments: str) -> str:
        return ask(change.folder, *arguments, env=with_mirrors(self._store))

    def _report(self, change: GitChange, reason: str) -> None:
        name = "a stash" if change.kind == "stash" else ref_name(change.name)
        reason, old = self._reasons.setdefault(change.path, reason), change.before if change.kind == "ref" else None
        if old and not old.startswith(SYMBOLIC) and not self._lacks(change):
            reason += f". It was at {old[:12]}: `git branch old {old[:12]}` gets you that commit"
            self.left_behind.append((change.folder, old))
        top = self.tops.get(change.folder, self._store.root)
        self.problems[name if top == self._store.root else f"{name} in {display_path(top, self._store.root)}"] = reason

    def _commit_of(self, folder: str) -> str:
        """That of HEAD, once the later steps have been taken back."""
        head = self._value(("ref", folder, "HEAD")) or ""
        if head.startswith(SYMBOLIC):
            return self._value(("ref", git.common_folder(folder), head.removeprefix(SYMBOLIC))) or ""
        return head

    def _is_as(self, change: GitChange, value: str | None) -> bool:
        now = self._value(change.key)
        return bool(now) == bool(value) if change.kind == "stash" else now == value

    def _value(self, key: Key) -> str | None:
        return self._wanted[key] if key in self._wanted else self._now(key)

    def _now(self, key: Key) -> str | None:
        kind, folder, name = key
        return self._present(kind, folder).get(name)

    def _read_present(self, kind: GitKind, folder: str) -> Mapping[str, str | None]:
        if kind == "repository":
            return {folder: Repository(self._store, folder).now.mirror} if os.path.lexists(folder) else {}
        try:
            if kind == "index":
                return repositories.read_index(folder, self.tops.get(folder, ""))
            return self._state(folder).refs if kind == "ref" else self._state(folder).stashes
        except git.GitError:
            return {}
