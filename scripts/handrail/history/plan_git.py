"""The part of a plan that concerns git: refs, stashes, index entries and whole repositories.

What a step deleted comes back by itself. Its other changes to git go back together or not at all, and not if they
were pushed or built on since.
"""

from __future__ import annotations

import functools
import os
from collections.abc import Container, Mapping, Sequence

from handrail.core import files, git
from handrail.core.paths import is_within
from handrail.history import repositories
from handrail.history.mirror import ask, with_mirrors
from handrail.history.records import GitChange, GitKind, PathChange, Step, taken_back
from handrail.history.repositories import SYMBOLIC, Repository, ref_name
from handrail.history.store import Store

Key = tuple[GitKind, str, str]


class GitPlan:
    """`staying` are the steps whose files cannot all go back."""

    def __init__(
        self, store: Store, steps: list[Step], history: Sequence[Step], staying: Container[int], forced: Container[str]
    ) -> None:
        self.problems: dict[str, str] = {}
        self.left_behind: list[tuple[str, str]] = []  # by git folder, the old commits that a problem's text names
        self.tops = {head.folder: head.top for step in steps for head in step.heads}  # by git folder
        self._store = store
        self._history = history
        self._forced = forced
        self._chosen = {step.id for step in steps}
        self._wanted: dict[Key, str | None] = {}
        self._staying: set[int] = set()
        self._staying_trees: dict[int, list[str]] = {}  # by the step that made them: clones and worktrees
        self._present = functools.cache(self._read_present)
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
        if any(is_within(change.path, folder) for folder in (*self.replaced, *trees)):
            return False
        return change.whose != "git" or step.id not in self._staying or change.path in step.losses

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
            for change in moves:
                self._report(change, reason)
        is_head_as_after = not reason and all(self._commit_of(head.folder) == head.after for head in step.heads)
        for change in changes:
            is_as_after = self._is_as(change, change.after)
            if change.kind == "index":
                if is_as_after and not locked and (is_head_as_after or change.name in step.losses):
                    self._wanted[change.key] = change.before
            elif change.after is not None:
                if not reason:
                    self._wanted[change.key] = change.before
            elif problem := self._lacks(change) if is_as_after else "that name is taken again":
                self._report(change, problem)
            else:
                self._wanted[change.key] = change.before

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
        others = (later[number] for number in later.keys() - self._chosen)
        steps = [each for each in others if not each.reverts or each.reverts - later.keys()]
        undone = taken_back(self._history)
        return [change for each in steps for change in each.git if change.name not in undone.get(each.id, ())]

    def _why_it_stays(self, change: GitChange, step: Step) -> str:
        if change.kind == "stash":
            return ""
        if not self._is_as(change, change.after):
            return "it has moved since"
        moved = [head for head in step.heads if head.before != head.after]
        present = [head for head in moved if not self._wanted.get(("repository", head.folder, head.folder))]
        if any(self._commit_of(head.folder) != head.after for head in present):
            return "HEAD has moved since"
        has_switched = any(each.name == "HEAD" or each.kind == "repository" for each in step.git)
        if not moved and not has_switched and self._is_checked_out(change):
            return "it has been checked out since"
        if change.name != "HEAD" and change.name not in self._forced and self._was_pushed(change, step):
            return "a remote has its commits"
        return self._lacks(change)

    def _was_pushed(self, change: GitChange, step: Step) -> bool:
        """Whether going back would drop commits that the step only fetched, or that were pushed since it made them."""
        base = change.before or next((head.before for head in step.heads if head.before), "")
        if not change.after or not change.name.startswith("refs/heads/"):
            return False
        has_only_grown = not base or not self._ask(change, "rev-list", "-1", base, "--not", change.after, "--")
        made_since = [] if has_only_grown else [f"--since={int(step.started)} +0000"]
        count = ["rev-list", "--count", *made_since, change.after, "--not", *filter(None, [base])]
        added, unpushed = self._ask(change, *count, "--"), self._ask(change, *count, "--remotes", "--")
        return bool(added and unpushed) and added != unpushed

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
        old = change.before if change.kind == "ref" else None
        if old and not old.startswith(SYMBOLIC) and not self._lacks(change):
            reason += f". It was at {old[:12]}: `git branch old {old[:12]}` gets you that commit"
            self.left_behind.append((change.folder, old))
        self.problems[name] = reason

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
            return repositories.read_state(folder).refs if kind == "ref" else repositories.read_state(folder).stashes
        except git.GitError:
            return {}
