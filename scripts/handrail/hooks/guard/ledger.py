"""Follows every replica of each unsaved file through the effects. A file is lost when its last replica goes."""

from __future__ import annotations

import os
from collections.abc import Iterable
from fnmatch import fnmatchcase

from handrail.core import git
from handrail.core.paths import ancestors, is_within
from handrail.core.worktrees import work_tree_path
from handrail.hooks.guard.history import History
from handrail.hooks.guard.ignore_rules import ignored_under
from handrail.hooks.guard.unsaved import UnsavedFile
from handrail.shell import UNKNOWN
from handrail.shell.state import Branch, Stream, leads_to
from handrail.simulate import effects, git_effects
from handrail.simulate.disk import Disk


class Replica:
    """A copy of an unsaved file. Its `place` is `disk`, `index`, a branch, or a stash that the command makes.

    `made` and `gone` are the branches of the command's control flow on which it appears and is removed.
    """

    def __init__(self, file: UnsavedFile, place: str, path: str, made: Branch = ()) -> None:
        self.file = file
        self.place = place
        self.path = path
        self.made = made
        self.gone: Branch | None = None
        self.repository = file.repository
        self.is_whole = True  # a filter's output is not, unless it replaces the file that it was made from
        self.status = "ignored" if file.state == "ignored" else "untracked"
        if file.is_tracked and not file.is_new:
            self.status = "hidden" if file.is_hidden else "tracked"

    def may_exist(self, branch: Branch) -> bool:
        return self.gone is None or not leads_to(self.gone, branch)

    def surely_exists(self, branch: Branch) -> bool:
        return self.gone is None and self.is_whole and leads_to(self.made, branch)


class Ledger:
    """Where each unsaved file is held, as the effects are applied one by one."""

    def __init__(self, files: Iterable[UnsavedFile]) -> None:
        self.lost: dict[UnsavedFile, tuple[effects.Effect, str]] = {}  # what took the last copy, and where that was
        self.replicas: dict[UnsavedFile, list[Replica]] = {}
        self._below: dict[str, list[Replica]] = {}
        for file in files:
            if file.on_disk:
                self._add(Replica(file, "disk", file.path))
            if file.staged:
                self._add(Replica(file, "index", file.path))

    def _add(self, replica: Replica) -> None:
        self.replicas.setdefault(replica.file, []).append(replica)
        for folder in ancestors(replica.path):
            self._below.setdefault(folder, []).append(replica)

    def at(self, path: str, place: str, branch: Branch) -> list[Replica]:
        """The replicas at or below a path."""
        return [each for each in self._below.get(path, []) if each.place == place and each.may_exist(branch)]

    def copy(self, replica: Replica, place: str, path: str, branch: Branch) -> Replica:
        twin = Replica(replica.file, place, path, max(branch, replica.made, key=len))
        twin.repository, twin.status, twin.is_whole = replica.repository, replica.status, replica.is_whole
        self._add(twin)
        return twin

    def remove(self, replicas: list[Replica], effect: effects.Effect) -> None:
        for replica in replicas:
            replica.gone = effect.branch
        for replica in replicas:
            if not any(other.surely_exists(effect.branch) for other in self.replicas[replica.file]):
                self.lost.setdefault(replica.file, (effect, replica.path))

    def apply(self, effect: effects.FileEffect) -> None:
        if isinstance(effect, effects.Copy):
            self._transfer(effect)
        elif isinstance(effect, effects.Modify):
            self._append(effect.added or Stream(), effect.path, effect.branch)
        elif isinstance(effect, effects.Delete):
            self.remove(self._inside(effect), effect)
        elif isinstance(effect, effects.Overwrite):
            self.remove([replica for replica in self._inside(effect) if _is_at(replica, effect.path)], effect)

    def _append(self, added: Stream, path: str, branch: Branch) -> None:
        for source, is_whole in added.sources.items():
            for replica in self.at(source, "disk", branch):
                self._land(replica, path, branch, is_whole)
        for file in {replica.file for replica in self._below.get(path, []) if replica.file.path == path}:
            is_undone = file in self.lost and leads_to(branch, self.lost[file][0].branch)
            if is_undone and file.on_disk and _repeats(added.text, path):
                self._land(self.replicas[file][0], path, branch, True)

    def _inside(self, effect: effects.FileEffect) -> list[Replica]:
        known, unknown, _ = effect.path.partition(UNKNOWN)
        below = self._below.get(os.path.dirname(known) if unknown else known, [])
        # A repository's index, branches and stashes go only with its `.git`.
        reached = (each for each in below if each.place == "disk" or is_within(each.repository, known))
        remaining = (each for each in reached if each.may_exist(effect.branch))
        return [each for each in remaining if not unknown or _is_at(each, effect.path)]

    def _transfer(self, effect: effects.Copy) -> None:
        source, target, branch = effect.source, effect.path, effect.branch
        replaced = [] if UNKNOWN in target else self.at(target, "disk", branch)
        taken = self.at(source, "disk", branch)
        for replica in taken:
            twin = self._land(replica, target + replica.path[len(source) :], branch, True)
            if replica.repository and is_within(replica.repository, source):
                twin.repository, twin.status = target + replica.repository[len(source) :], replica.status
        self.remove(replaced + taken if isinstance(effect, effects.Move) else replaced, effect)

    def _land(self, replica: Replica, path: str, branch: Branch, is_whole: bool) -> Replica:
        twin = self.copy(replica, "disk", path, branch)
        if path == replica.file.path:
            twin.is_whole, twin.status = True, self.replicas[replica.file][0].status
            self.lost.pop(replica.file, None)
        else:
            twin.is_whole &= is_whole
            # With no file of the user's there, a file that exists is one that git tracks.
            loose = [other.status for other in self._below[path] if other.file.path == path]
            twin.status = (loose or ["tracked" if os.path.lexists(path) else "untracked"])[0]
        return twin


def _repeats(text: str, path: str) -> bool:
    """Whether text holds every line of a file, as after `echo "$(cat f)" > f`."""
    old = Disk().text(path).strip("\n")
    return UNKNOWN not in old and f"\n{old}\n" in f"\n{text}\n"


def _is_at(replica: Replica, path: str) -> bool:
    if UNKNOWN not in path:
        return replica.path == path
    pattern = path.replace("[", "[[]").replace(f"{os.sep}{UNKNOWN}{os.sep}", f"{os.sep}*").replace(UNKNOWN, "*")
    return fnmatchcase(replica.path, pattern) or fnmatchcase(replica.path, os.path.join(pattern, "*"))


def kinds_reached(effect: git_effects.PathEffect) -> frozenset[str]:
    """The kinds of file that an effect can take away."""
    loose = frozenset(effect.flags) & {"untracked", "ignored"}
    if not isinstance(effect, git_effects.Clean):
        return loose | {"tracked"}
    return loose if effect.rules is None else frozenset(("untracked", "ignored"))  # either may become the other


def newcomers(effect: git_effects.Discard) -> list[str]:
    """The files on disk that HEAD lacks and the commit to be checked out has. Git overwrites them."""
    if effect.source in ("", "HEAD") or "worktree" not in effect.flags:
        return []
    question = ("diff-tree", "-r", "-z", "--name-only", "--diff-filter=A", "HEAD", effect.source, "--")
    try:
        added = git.run(effect.repository, *question)
    except (git.RefusedError, ValueError):
        return []
    paths = (work_tree_path(effect.repository, name) for name in git.split(added))
    return [path for path in paths if path in effect.pathspec and os.path.lexists(path)]


class GitReplay:
    """Applies git's own commands to the replicas in a Ledger, and to the History of their repository."""

    def __init__(self, ledger: Ledger, history: History) -> None:
        self._ledger = ledger
        self._history = history

    def apply(self, effect: git_effects.GitEffect) -> None:
        if isinstance(effect, git_effects.Discard):
            self._discard(effect)
        elif isinstance(effect, git_effects.Clean):
            self._clean(effect)
        elif isinstance(effect, git_effects.Commit):
            self._keep(self._named(effect, "index"), self._history.head, effect)
        elif isinstance(effect, git_effects.Stage):
            self._stage(effect)
        elif isinstance(effect, git_effects.Stash):
            self._stash(effect)
        elif isinstance(effect, (git_effects.ApplyStash, git_effects.DropStash)):
            self._unstash(effect)
        elif isinstance(effect, git_effects.SetRef):
            self._set_ref(effect)
        elif isinstance(effect, git_effects.Switch):
            self._switch(effect)
        self._history.apply(effect)

    def _committed(self, effect: git_effects.GitEffect, revision: str) -> list[Replica]:
        """What the command itself has committed on a branch."""
        ref = self._history.head if revision == "HEAD" else f"refs/heads/{revision.removeprefix('refs/heads/')}"
        return self._ledger.at(effect.repository, ref, effect.branch)

    def _set_ref(self, effect: git_effects.SetRef) -> None:
        left = self._committed(effect, effect.name) if effect.destroys else []
        if effect.revision:
            name = self._history.head if effect.name == "HEAD" else effect.name
            self._keep(self._committed(effect, effect.revision), name, effect)
        self._ledger.remove(left, effect)

    def _switch(self, effect: git_effects.Switch) -> None:
        """What is committed stays behind with its branch."""
        files = {replica.file for replica in self._committed(effect, "HEAD")}
        files -= {replica.file for replica in self._committed(effect, effect.revision)}
        for place in ("disk", "index"):
            replicas = self._ledger.at(effect.repository, place, effect.branch)
            left = [replica for replica in replicas if replica.file in files and replica.path == replica.file.path]
            self._ledger.remove(left, effect)

    def _named(self, effect: git_effects.PathEffect, place: str) -> list[Replica]:
        def is_nested(replica: Replica) -> bool:
            return len(replica.repository) > len(effect.repository) and is_within(replica.path, replica.repository)

        replicas = self._ledger.at(effect.repository, place, effect.branch)
        reachable = (replica for replica in replicas if "repositories" in effect.flags or not is_nested(replica))
        return [replica for replica in reachable if replica.path in effect.pathspec]

    def _status(self, replica: Replica, effect: git_effects.PathEffect) -> str:
        is_indexed = any(entry.surely_exists(effect.branch) for entry in self._ledger.at(replica.path, "index", ()))
        return "tracked" if is_indexed else replica.status

    def _files(self, effect: git_effects.PathEffect) -> list[Replica]:
        kinds = kinds_reached(effect)
        return [replica for replica in self._named(effect, "disk") if self._status(replica, effect) in kinds]

    def _keep(self, replicas: list[Replica], place: str, effect: git_effects.GitEffect) -> None:
        for replica in replicas:
            self._ledger.copy(replica, place, replica.path, effect.branch)

    def _discard(self, effect: git_effects.Discard) -> None:
        def is_spared(replica: Replica) -> bool:
            file = replica.file
            is_resolved = "resolving" in effect.flags and file.state == "conflicted"
            is_absent = "overlay" in effect.flags and effect.source == "HEAD" and file.is_new
            return is_resolved or is_absent or ("staged" in effect.flags and not file.staged)

        files = self._files(effect) if "worktree" in effect.flags else []
        entries = self._named(effect, "index")
        replaced = files + entries if "index" in effect.flags else files
        self._ledger.remove([replica for replica in replaced if not is_spared(replica)], effect)
        if not effect.source:
            self._keep(entries, "disk", effect)

    def _clean(self, effect: git_effects.Clean) -> None:
        def is_spared(replica: Replica) -> bool:
            if "folders" not in effect.flags and replica.file.listed_as not in ("", replica.file.path):
                return True
            steps = [os.path.relpath(step, effect.repository) for step in ancestors(replica.path)]
            names = steps + [os.path.basename(step) for step in steps]
            is_excluded = any(fnmatchcase(name, glob.strip("/")) for glob in effect.spared for name in names)
            return is_excluded and "untracked" in effect.flags

        if "ignored" in effect.flags:
            effect.pathspec.included += self._ignored_folders_around(effect)
        files = self._files(effect)
        if effect.rules is not None:
            ignored = ignored_under(effect.rules, effect.repository, [replica.path for replica in files])
            files = [replica for replica in files if (replica.path in ignored) == ("ignored" in effect.flags)]
        if "repositories" in effect.flags:
            files += [replica for replica in self._named(effect, "disk") if replica.repository != effect.repository]
        self._ledger.remove([replica for replica in files if not is_spared(replica)], effect)

    def _ignored_folders_around(self, effect: git_effects.Clean) -> list[str]:
        """Git takes an ignored folder whole when given a path inside it or, with -X, a wildcard that could enter it."""
        replicas = self._ledger.at(effect.repository, "disk", effect.branch)
        ignored = {replica.file.listed_as for replica in replicas if replica.status == "ignored"}
        named = [folder for root in effect.pathspec.included for folder in ancestors(root) if folder in ignored]
        if "untracked" in effect.flags:
            return named
        prefixes = effect.pathspec.before_wildcards()
        return named + [folder for folder in ignored if folder.startswith(prefixes) and os.path.isdir(folder)]

    def _stage(self, effect: git_effects.Stage) -> None:
        if "intent" in effect.flags:
            for replica in self._files(effect):
                replica.status = "tracked"
            return
        # An entry whose file the command has just deleted or overwritten was the last copy. Replacing an entry by a
        # later version of its file is what staging is for.
        entries = [entry for entry in self._named(effect, "index") if entry.file.on_disk]
        stale = [entry for entry in entries if not self._ledger.at(entry.path, "disk", effect.branch)]
        self._keep(self._files(effect), "index", effect)
        self._ledger.remove(stale, effect)

    def _stash(self, effect: git_effects.Stash) -> None:
        files = [replica for replica in self._files(effect) if replica.file.staged or "staged" not in effect.flags]
        taken = files + self._named(effect, "index")
        if taken:
            self._keep(taken, self._history.push_stash(), effect)
            self._ledger.remove(taken, effect)

    def _unstash(self, effect: git_effects.ApplyStash | git_effects.DropStash) -> None:
        applies = isinstance(effect, git_effects.ApplyStash)
        drops = isinstance(effect, git_effects.DropStash) or effect.drop
        for stash in self._history.unstash(effect.position, applies=applies, drops=drops):
            replicas = self._ledger.at(effect.repository, stash, effect.branch)
            if applies:
                self._keep(replicas, "disk", effect)
            if drops:
                self._ledger.remove(replicas, effect)
