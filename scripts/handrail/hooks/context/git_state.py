"""The repository's state as a few lines of facts. Names and subjects are other people's text, so they are quoted."""

import json
import os
import time

from handrail.core import git, textfile
from handrail.core.text import listing, printable

QUICK_SECONDS = 1.0
MAX_NAME = 60
MAX_SUBJECT = 72
ROOM = 440  # characters of paths, shared by all the lists

# Each way to rebase has its folder, with a file for the current step and one for the last.
_REBASES = (("rebase-merge", "msgnum", "end"), ("rebase-apply", "next", "last"))
_USUAL_DEFAULTS = ("main", "master", "trunk")
_LABELS = ("Conflicted", "Staged", "Modified", "Deleted", "Untracked", "Changed submodules")


def quote(text: str, limit: int = MAX_NAME) -> str:
    return json.dumps(printable(text, limit), ensure_ascii=False)


def quote_path(path: str) -> str:
    """A long path loses its start, which says less than its end."""
    return quote(path if len(path) <= MAX_NAME else "…" + path[1 - MAX_NAME :])


def path_list(label: str, paths: list[str], room: int) -> str:
    """A line with the number of paths, and as many of them as fit in `room` characters."""
    shown: list[str] = []
    for path in paths:
        room -= len(quoted := quote_path(path)) + len(", ")
        if shown and room < 0:
            break
        shown.append(quoted)
    return f"{label} ({len(paths):,}): {listing(shown + paths[len(shown) :], len(shown))}"


class WorkTree:
    """Raises GitError if git cannot read it."""

    def __init__(self, top: str, seconds: float) -> None:
        self.top = top
        self._deadline = time.monotonic() + seconds
        answer = git.run(top, "rev-parse", "--is-shallow-repository", "--git-dir", "--git-common-dir", timeout=seconds)
        shallow, own, common = os.fsdecode(answer).split("\n")[:3]
        self.is_shallow = shallow == "true"
        self.git_folder = os.path.realpath(os.path.join(top, own))
        self.common_folder = os.path.realpath(os.path.join(top, common))
        self.branch = self.ask("symbolic-ref", "--quiet", "HEAD").removeprefix("refs/heads/")

    def seconds_left(self) -> float:
        return self._deadline - time.monotonic()

    def ask(self, *arguments: str) -> str:
        """The answer to a question that is quick as a rule. It is empty if git has none, or none in time."""
        answer = git.ask(self.top, *arguments, timeout=min(QUICK_SECONDS, self.seconds_left()))
        return (answer or b"").decode(errors="replace").rstrip("\n")

    def has(self, name: str) -> bool:
        return os.path.exists(os.path.join(self.git_folder, name))

    def read(self, name: str) -> str:
        """One of the small files in which git keeps an operation's progress."""
        return textfile.peek(os.path.join(self.git_folder, name)).strip()


def unusual_states(tree: WorkTree) -> list[str]:
    shallow = "This is a shallow clone: older history is missing." if tree.is_shallow else ""
    return [*operations(tree), *filter(None, [detached(tree), _worktree(tree), shallow])]


def operations(tree: WorkTree) -> list[str]:
    return [line for find in (_rebase, _merge, _pick, _bisect) if (line := find(tree))]


def _rebase(tree: WorkTree) -> str:
    if tree.has("rebase-apply/applying"):
        return "`git am` is in progress."
    for folder, *counters in _REBASES:
        if tree.has(folder):
            branch = tree.read(f"{folder}/head-name")
            what = f"branch {quote(branch.removeprefix('refs/heads/'))}" if "/" in branch else "a detached HEAD"
            step, last = (tree.read(f"{folder}/{name}") for name in counters)
            progress = f", at step {step} of {last}" if step.isdigit() and last.isdigit() else ""
            onto = _name(tree, tree.read(f"{folder}/onto"))
            return f"A rebase of {what} onto {onto} is in progress{progress}."
    return ""


def _merge(tree: WorkTree) -> str:
    heads = tree.read("MERGE_HEAD").split()
    return f"A merge of {' and '.join(_name(tree, head) for head in heads[:3])} is in progress." if heads else ""


def _pick(tree: WorkTree) -> str:
    for operation, head in (("cherry-pick", "CHERRY_PICK_HEAD"), ("revert", "REVERT_HEAD")):
        # A repository in the reftable format keeps these as refs, not files.
        may_exist = tree.has(head) or tree.has("reftable")
        if may_exist and (commit := tree.ask("rev-parse", "--quiet", "--verify", "--short", head)):
            return f"A {operation} of {commit} is in progress."
    if to_do := tree.read("sequencer/todo"):
        return f"A {'revert' if to_do.startswith('revert') else 'cherry-pick'} of several commits is in progress."
    return ""


def _bisect(tree: WorkTree) -> str:
    start = tree.read("BISECT_START")
    return start and f"A bisect is in progress, started from {quote(start)}."


def detached(tree: WorkTree) -> str:
    if tree.branch or tree.ask("rev-parse", "--symbolic-full-name", "HEAD") != "HEAD":
        return ""
    tag = tree.ask("describe", "--tags", "--exact-match")
    where = tree.ask("rev-parse", "--short", "HEAD") + (tag and f" (tag {quote(tag)})")
    return f"HEAD is detached at {where}: no branch is checked out."


def _worktree(tree: WorkTree) -> str:
    if tree.git_folder == tree.common_folder:
        return ""
    main = tree.common_folder.removesuffix(os.sep + ".git")
    return f"This is a linked worktree of {quote_path(main)}, whose branches and stashes it shares."


def _name(tree: WorkTree, commit: str) -> str:
    """A branch that points at the commit, or else its short id."""
    branches = ("refs/heads", "refs/remotes")
    name = tree.ask("for-each-ref", "--count=1", "--format=%(refname:short)", f"--points-at={commit}", *branches)
    return quote(name or commit[:7])


def position(tree: WorkTree) -> tuple[list[str], bool]:
    """Lines on the branch and its distance from its upstream and from the default branch, and whether it is that."""
    lines, upstream, remote = [], "", ""
    if tree.branch:
        fields = "--format=%(upstream)%00%(upstream:remotename)%00%(upstream:track)"
        answer = tree.ask("for-each-ref", fields, f"refs/heads/{tree.branch}")
        line = f"Branch: {quote(tree.branch)}"
        if answer.count("\0") == 2:
            upstream, remote, track = answer.split("\0")
            if not upstream:
                line += ", with no upstream"
            elif track == "[gone]":
                line += f", whose upstream {_short(upstream)} is gone"
            else:
                line += f", {_distance(tree, upstream)} its upstream {_short(upstream)} as last fetched"
        lines.append(line + ".")

    default = _default_branch(tree, remote or "origin")
    if default not in ("", upstream, f"refs/heads/{tree.branch}") and tree.ask("rev-parse", "HEAD"):
        lines.append(f"HEAD is {_distance(tree, default)} the default branch {_short(default)}.")
    name = default.removeprefix("refs/heads/").removeprefix(f"refs/remotes/{remote or 'origin'}/")
    return lines, tree.branch in (name, *_USUAL_DEFAULTS)


def stashes(tree: WorkTree) -> list[str]:
    subjects = _log(tree, "--walk-reflogs", "--format=%gs", "refs/stash")
    return [f"Stashes ({len(subjects):,}), the latest: {quote(subjects[0])}"] if subjects else []


def last_commits(tree: WorkTree, most: int) -> list[str]:
    commits = [line.split("\0", 2) for line in _log(tree, f"-{most}", "--format=%h%x00%cr%x00%s", "HEAD")]
    lines = [f"  {name} {quote(subject, MAX_SUBJECT)} ({age})" for name, age, subject in commits]
    if not lines and tree.ask("rev-list", "--count", "--max-count=1", "--ignore-missing", "HEAD") == "0":
        return ["This branch has no commits yet."]
    return lines and ["Last commits:", *lines]


def _log(tree: WorkTree, *arguments: str) -> list[str]:
    answer = tree.ask("log", "--no-show-signature", "--encoding=UTF-8", *arguments, "--")
    return answer.split("\n") if answer else []


def _default_branch(tree: WorkTree, remote: str) -> str:
    prefixes = (f"refs/remotes/{remote}/", "refs/heads/")
    candidates = [prefixes[0] + "HEAD", *(prefix + name for prefix in prefixes for name in _USUAL_DEFAULTS)]
    listed = tree.ask("for-each-ref", "--format=%(refname) %(symref)", *candidates)
    targets = dict(line.split(" ") for line in listed.split("\n") if line)
    return next((targets[ref] or ref for ref in candidates if ref in targets), "")


def _distance(tree: WorkTree, ref: str) -> str:
    counts = tree.ask("rev-list", "--left-right", "--count", f"HEAD...{ref}", "--").split()
    if not counts:
        return "at an unknown distance from"
    ahead, behind = map(int, counts)
    return f"{ahead:,} ahead of and {behind:,} behind" if ahead or behind else "level with"


def _short(ref: str) -> str:
    return quote(ref.split("/", 2)[-1])


def uncommitted(tree: WorkTree) -> list[str]:
    try:
        return _lists(tree, "normal", share=0.6) or ["No uncommitted changes."]
    except git.RefusedError:
        raise
    except git.GitError:
        pass  # the search for untracked files is the slow part
    try:
        lines = _lists(tree, "no", share=1) or ["No changes to tracked files."]
    except git.GitError:
        return ["Uncommitted changes are unknown: `git status` took too long."]
    return [*lines, "Untracked files are unknown: the search took too long."]


def absent_submodules(tree: WorkTree) -> list[str]:
    if not os.path.isfile(os.path.join(tree.top, ".gitmodules")):
        return []
    entries = tree.ask("config", "--null", "--file=.gitmodules", "--get-regexp", r"^submodule\..*\.path$")
    paths = [entry.partition("\n")[2] for entry in entries.split("\0")[:-1]]
    absent = [path for path in paths if not os.path.exists(os.path.join(tree.top, path, ".git"))]
    return [path_list("Submodules not checked out", absent, ROOM // 4)] if absent else []


def _lists(tree: WorkTree, untracked: str, share: float) -> list[str]:
    status = git.status(tree.top, untracked=untracked, timeout=tree.seconds_left() * share)
    paths: dict[str, list[str]] = {label: [] for label in _LABELS}
    for change in status.changes:
        for label in _labels(change):
            paths[label].append(change.name)
    paths["Untracked"] = status.untracked
    for name in git.submodules(tree.top):  # `git.status` does not look inside them
        if name not in paths["Changed submodules"] and _has_changes(os.path.join(tree.top, name), tree):
            paths["Changed submodules"].append(name)
    labels = [label for label in _LABELS if paths[label]]
    return [path_list(label, paths[label], ROOM // len(labels)) for label in labels]


def _labels(change: git.Change) -> list[str]:
    if change.is_conflict:
        return ["Conflicted"]
    labels = ["Staged"] if change.staged else []
    if change.unstaged:
        for_a_file = "Deleted" if change.unstaged == "D" else "Modified"
        labels.append("Changed submodules" if change.is_submodule else for_a_file)
    return labels


def _has_changes(submodule: str, tree: WorkTree) -> bool:
    try:
        status = git.status(submodule, timeout=min(QUICK_SECONDS, tree.seconds_left()))
    except git.GitError:
        return False
    return bool(status.changes or status.untracked)
