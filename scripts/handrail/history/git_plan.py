"""The part of a plan that lies in git: which refs, stashes, index entries and repositories go back, and which stay."""

from __future__ import annotations

import functools
import os
from collections.abc import Container, Mapping, Sequence

from handrail.core import files, git
from handrail.core.paths import display_path, is_within, is_within_any
from handrail.history import repositories
from handrail.history.objects import Objects
from handrail.history.records import FileVersion, GitChange, GitKind, HeadPosition, PathChange, Step, taken_back
from handrail.history.repositories import SYMBOLIC, Repository, ask, read_state, ref_name, with_mirrors
from handrail.history.survivors import Survivors

Key = tuple[GitKind, str, str]


class GitPlan:
    """Takes back `steps`, of which the `staying` ones have files that cannot go back.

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
        steps = [each for each in others if not each.reverts or each.reverts - later.keys()]
        undone = taken_back(self._history)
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
        has_switched = step.is_switch or any(each.kind == "repository" for each in step.git)
        if not moved and not has_switched and self._is_checked_out(change):
            return "it has been checked out since"
        if not step.reverts and change.name not in self._forced and self._was_pushed(change, step):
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
