"""The refs and stashes of one repository as the effects leave them, and the commits that nothing then holds."""

from __future__ import annotations

import functools
import os
import re
from collections import Counter
from collections.abc import Collection, Iterable

from handrail.core import files, git
from handrail.core.paths import is_repository
from handrail.core.text import count
from handrail.core.worktrees import ref_as_on_disk
from handrail.shell import UNKNOWN
from handrail.shell.state import Branch, leads_to
from handrail.simulate import git_effects
from handrail.simulate.effects import Hazard
from handrail.simulate.git_effects import HELD, WORK_TREE

# Each remote branch that is deleted, with its tip; "" if that is unknown, None for a main line.
_RemoteBranches = dict[git_effects.DeleteRemoteBranch, "str | None"]
_Parents = dict[str, list[str]]

MAX_COMPARED = 200  # commits of the main lines
MAX_OWN_COMMITS = 1000
MAX_MERGES_READ = 1000
MAX_STASHED_FILES_READ = 50
# As GitHub, git and GitLab, and Bitbucket word it.
_MERGE_SUBJECT = r"(?m)^Merge(?: pull request #\d+ from [^/\s]+/(\S+)| branch '(\S+)'(?! of )|d in (\S+))"
_MAINLINES = ("main", "master", "trunk", "develop")


class History:
    """Asks git nothing until an effect needs it."""

    def __init__(self, repository: str) -> None:
        self.repository = repository
        self._spelt = functools.partial(ref_as_on_disk, repository)
        self._ref_effects: list[git_effects.GitEffect] = []
        self._stashes_made = 0
        self._applied: set[str] = set()
        self._dropped: list[str] = []

    def _git(self, *arguments: str, stdin: str = "") -> str:
        """Nothing if git refuses, as it does an unknown revision, or if the command itself makes the repository."""
        if not is_repository(self.repository) or UNKNOWN in "".join(arguments):
            return ""
        try:
            return os.fsdecode(git.run(self.repository, *arguments, stdin=os.fsencode(stdin), timeout=5)).strip()
        except git.RefusedError:
            git.run(self.repository, "rev-parse", "--git-dir")  # raises if it is the repository that git refuses
            return ""

    @functools.cached_property
    def _first_head(self) -> str:
        return self._git("symbolic-ref", "-q", "HEAD") or "HEAD"

    @functools.cached_property
    def head(self) -> str:
        return self._first_head

    @functools.cached_property
    def _first_stashes(self) -> list[str]:
        return self._git("rev-list", "--walk-reflogs", "refs/stash", "--").split()

    @functools.cached_property
    def _stashes(self) -> list[str]:
        return list(self._first_stashes)

    def push_stash(self) -> str:
        self._stashes_made += 1
        self._stashes.insert(0, f"new stash {self._stashes_made}")
        return self._stashes[0]

    def unstash(self, position: int | None, *, applies: bool, drops: bool) -> list[str]:
        """Returns the stash at a position, or with none all of them."""
        stashes = self._stashes[:] if position is None else self._stashes[position:][:1]
        if applies:
            self._applied.update(stashes)
        if drops:
            self._dropped += stashes
            self._stashes = [stash for stash in self._stashes if stash not in stashes]
        return stashes

    def apply(self, effect: git_effects.GitEffect) -> None:
        if isinstance(effect, git_effects.Switch):
            self.head = f"refs/heads/{effect.revision}"
        elif isinstance(effect, git_effects.Discard) and "worktree" in effect.flags:
            self._applied.clear()
        self._ref_effects.append(effect)

    def lost_stashes(self) -> dict[str, str]:
        """The commit of each stash of the user's that goes with work in it, and its name."""
        unapplied = set(self._dropped) - self._applied
        return {
            commit: f"stash@{{{position}}}"
            for position, commit in enumerate(self._first_stashes if unapplied else [])
            if commit in unapplied and not self._is_in_work_tree(commit)
        }

    def _is_in_work_tree(self, stash: str) -> bool:
        """Whether a stash has been applied already, perhaps with conflicts resolved, and is only being tidied away."""
        held, differing = (
            set(self._git("diff", "--name-only", "-z", "--no-renames", *commits, "--").split("\0")) - {""}
            for commits in ([f"{stash}^", stash], [stash])
        )
        untracked = filter(None, self._git("ls-tree", "-r", "-z", "--name-only", f"{stash}^3").split("\0"))
        unsure = [(stash, name) for name in held & differing] + [(f"{stash}^3", name) for name in untracked]
        return len(unsure) <= MAX_STASHED_FILES_READ and all(self._has_lines_of(*each) for each in unsure)

    def _has_lines_of(self, commit: str, name: str) -> bool:
        """Whether a commit adds lines to a file, and the work tree has each of them as often."""
        before, after = (self._git("cat-file", "blob", f"{each}:{name}") for each in (f"{commit}^", commit))
        path = os.path.join(self.repository, name)
        now = os.fsdecode(files.read(path)).strip() if os.path.isfile(path) else ""
        old, new, present = (Counter(text.splitlines()) for text in (before, after, now))
        return bool(new - old) and all(present[line] >= new[line] for line in new - old)

    def _first_tips(self) -> dict[str, str]:
        """The commit of each ref, and of a detached HEAD. An annotated tag's commit is listed after the tag itself."""
        fields = "--format=%(refname) %(objectname) %(*objectname)"
        listed = self._git("for-each-ref", fields, "refs/heads", "refs/tags", "refs/remotes")
        tips = {name: objects[-1] for name, *objects in map(str.split, listed.splitlines())}
        if self._first_head == "HEAD":
            tips["HEAD"] = self._resolve("HEAD", {})
        return tips

    def lost_refs(self) -> tuple[dict[str, str], list[Hazard]]:
        """The full name of each ref that leaves commits to nothing, with their number in words. Also the hazards."""
        kinds = (git_effects.SetRef, git_effects.Switch, git_effects.DeleteRemoteBranch)
        risky = [effect for effect in self._ref_effects if isinstance(effect, kinds) and effect.destroys]
        undoes_commits = any(isinstance(each, git_effects.SetRef) and each.name == "HEAD" for each in self._ref_effects)
        if not risky and not undoes_commits:
            return {}, []
        tips = self._first_tips()
        before = dict(tips)
        deleted: _RemoteBranches = {}
        hazards = self._replay(tips, deleted, risky[-1].branch if risky else ())
        kept = [*tips.values(), *(stash for stash in self._first_stashes if stash not in self._dropped)]
        changed = {name: old for name, old in before.items() if tips.get(name) != old}
        abandoned = self._commits(changed.values(), apart_from=kept)
        counts = {old: len(_reachable(old, abandoned)) for old in changed.values()}
        unpushed = [old for old, number in counts.items() if number]
        merged = self._merged([*unpushed, *filter(None, deleted.values())], tips)
        lost = {
            name: f"{count(counts[old], 'unpushed commit')} on {name.split('/', 2)[-1]}"
            for name, old in changed.items()
            if counts[old] and old not in merged
        }
        unknown = [effect.name for effect, tip in deleted.items() if tip == ""]
        merged_names = self._named_by_merges(unknown, tips)
        for effect, tip in deleted.items():
            if tip not in merged and effect.name not in merged_names:
                what = f"delete {effect.name} from {effect.remote}, and it is not known to be merged"
                hazards.append(Hazard("git-remote", what))
        return lost, hazards

    def _replay(self, tips: dict[str, str], deleted: _RemoteBranches, last: Branch) -> list[Hazard]:
        """Apply the effects to `tips` and `deleted`. One that adds a ref counts if it surely precedes `last`."""
        hazards = []
        head = self._first_head
        for effect in self._ref_effects:
            if isinstance(effect, git_effects.Switch):
                tips.pop("HEAD", None)
                head = f"refs/heads/{effect.revision}"
            elif isinstance(effect, git_effects.DeleteRemoteBranch):
                deleted[effect] = _take_remote_branch(effect, tips)
            elif isinstance(effect, git_effects.Discard) and "worktree" in effect.flags:
                tips.pop(WORK_TREE, None)
            elif isinstance(effect, git_effects.SetRef) and (effect.destroys or leads_to(effect.branch, last)):
                if UNKNOWN in effect.name and effect.destroys:
                    hazards.append(Hazard("unknown-target", "delete or move a ref whose name cannot be worked out"))
                else:
                    self._set(effect, head, tips)
        return hazards

    def _set(self, effect: git_effects.SetRef, head: str, tips: dict[str, str]) -> None:
        given = head if effect.name == "HEAD" else effect.name
        name = self._spelt(given)
        if effect.keeps_content and name in tips:
            tips[WORK_TREE] = tips[name]
        if effect.revision is None:
            if given != head:  # git refuses to delete the current branch, unless it is spelt otherwise
                tips.pop(name, None)
        elif commit := self._resolve(effect.revision, {"HEAD": tips.get(self._spelt(head), ""), **tips}):
            tips[name] = commit
        elif UNKNOWN in effect.revision or "FETCH_HEAD" in effect.revision:
            tips.pop(name, None)

    def _resolve(self, revision: str, tips: dict[str, str]) -> str:
        name = revision.partition("~")[0].partition("^")[0]
        refs = (self._spelt(prefix + name) for prefix in ("", "refs/tags/", "refs/heads/"))
        start = next(filter(None, map(tips.get, refs)), name)
        if name == revision and start != name:
            return start
        commit = f"{start}{revision[len(name) :]}^{{commit}}"
        return self._git("rev-parse", "-q", "--verify", "--end-of-options", commit)

    def _commits(self, tips: Iterable[str], apart_from: Iterable[str], *options: str) -> _Parents:
        """The commits that some tips reach and others do not, each with its parents."""
        wanted = [f"{tip}\n" for tip in tips if tip]
        unwanted = [f"^{tip}\n" for tip in apart_from if tip]
        if not wanted:
            return {}
        stdin = "".join(wanted + unwanted).encode()
        listed = git.run(self.repository, "rev-list", "--parents", *options, "--stdin", stdin=stdin).decode()
        return {commit: parents for commit, *parents in map(str.split, listed.splitlines())}

    def _merged(self, commits: list[str], tips: dict[str, str]) -> set[str]:
        """The commits whose changes a main line has: as they are, rebased, or squashed into one commit.

        However many there are, this asks git five questions at most.
        """
        mainlines = _mainlines(tips)
        if not commits or not mainlines:
            return set()
        try:
            parents = self._commits(commits, apart_from=mainlines)
            unmerged = {commit for commit in commits if commit in parents}
            return set(commits) - unmerged | self._landed(unmerged, parents, mainlines)
        except git.GitError:
            return set()  # out of time: they stay losses, and are saved

    def _named_by_merges(self, names: list[str], tips: dict[str, str]) -> set[str]:
        """Of branches that this clone does not have, those whose merge into a main line is on record."""
        if not names or not _mainlines(tips):
            return set()
        subjects = self._git("log", "--merges", "--format=%s", f"-{MAX_MERGES_READ}", *_mainlines(tips), "--")
        return {"".join(found) for found in re.findall(_MERGE_SUBJECT, subjects)} & set(names)

    def _landed(self, tips: set[str], parents: _Parents, mainlines: Collection[str]) -> set[str]:
        """The tips whose commits, one by one or all as one, make the same patches as recent ones of a main line."""
        own = {tip: _reachable(tip, parents) for tip in tips}
        forks = {tip: {parent for commit in own[tip] for parent in parents[commit]} - own[tip] for tip in tips}
        if not any(forks.values()):
            return set()
        oldest_fork = self._git("merge-base", "--octopus", *set().union(*forks.values()))
        recent = self._commits(mainlines, [oldest_fork], "--no-merges", f"-{MAX_COMPARED}")
        if not recent:
            return set()
        squashes = {tip: [f"{tip} {fork}" for fork in forks[tip]] for tip in tips}
        singles = list(parents)[:MAX_OWN_COMMITS]
        ids = self._patch_ids([*recent, *singles, *(pair for pairs in squashes.values() for pair in pairs)])
        on_mainline = {ids[commit] for commit in recent if commit in ids}
        landed = set()
        for tip in tips:
            patches = {ids[commit] for commit in own[tip] if commit in ids}
            is_rebased = patches and patches <= on_mainline and own[tip] <= set(singles)
            if is_rebased or any(ids.get(pair) in on_mainline for pair in squashes[tip]):
                landed.add(tip)
        return landed

    def _patch_ids(self, changes: list[str]) -> dict[str, str]:
        """The id of each change that is not empty. A change is a commit, or a commit and the one to compare it with."""
        # diff-tree passes other lines through, and patch-id takes such a line for the name of the patch below it.
        width = len(changes[0])
        numbered = "".join(f"commit {number:0{width}x}\n{change}\n" for number, change in enumerate(changes))
        patches = self._git("diff-tree", "--stdin", "--no-commit-id", "-p", "--full-index", stdin=numbered)
        pairs = map(str.split, self._git("patch-id", "--stable", stdin=patches + "\n").splitlines())
        return {changes[int(number, 16)]: patch_id for patch_id, number in pairs}


def _mainlines(tips: dict[str, str]) -> set[str]:
    endings = tuple(f"/{name}" for name in (*_MAINLINES, "HEAD"))
    return {tip for name, tip in tips.items() if name.endswith(endings) and not name.startswith(HELD)}


def _take_remote_branch(effect: git_effects.DeleteRemoteBranch, tips: dict[str, str]) -> str | None:
    tip = tips.pop(f"refs/remotes/{effect.remote}/{effect.name}", "") or tips.get(f"refs/heads/{effect.name}", "")
    is_mainline = effect.name in _MAINLINES or tip == tips.get(f"refs/remotes/{effect.remote}/HEAD")
    return None if is_mainline else tip


def _reachable(tip: str, parents: _Parents) -> set[str]:
    """The commits among `parents` that a tip reaches."""
    found, pending = set(), [tip]
    while pending:
        commit = pending.pop()
        if commit in parents and commit not in found:
            found.add(commit)
            pending += parents[commit]
    return found
