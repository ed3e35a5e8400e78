"""Finds the files that hold what no commit does, with one `git status` for each repository."""

from __future__ import annotations

import heapq
import os
import stat

from handrail.core import files, git
from handrail.core.annotations import Struct
from handrail.core.paths import ancestors, find_repository, is_repository, is_within
from handrail.core.worktrees import work_tree_path
from handrail.simulate.zones import Zones, is_output

# For each path, the kinds of file to look for there: a part of EVERYTHING.
Wanted = dict[str, frozenset[str]]

MAX_WALKED = 20_000
# The kinds of file. Git's own commands never reach `history`: the `.git` of the folder that they are given.
EVERYTHING = frozenset(("tracked", "untracked", "ignored", "history"))

_GIT_SECONDS = 5
_LINK_MODE = "120000"
_OPERATIONS = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply")
_GIT_SCRATCH_ENDINGS = (".lock", ".sample", "_HEAD", "_EDITMSG", "index")


class UnsavedFile(Struct):
    """One version of one file that no commit holds."""

    path: str
    state: str  # as shown to the user
    repository: str  # empty outside git
    on_disk: bool = True
    staged: bool = False
    is_tracked: bool = False
    is_new: bool = False  # staged, and in no commit
    is_hidden: bool = False  # `git status` calls it unchanged, so git will neither save nor discard it
    is_trivial: bool = False  # a link or an empty file: no reason to ask
    listed_as: str = ""  # the untracked or ignored path that git showed for it, which may be a folder above


class UnsavedScanner:
    def __init__(self, zones: Zones) -> None:
        self.files: dict[tuple[str, bool], UnsavedFile] = {}  # by path, and whether it is the staged version
        self.unscanned: list[str] = []  # folders that were not walked to their end
        self._zones = zones
        # A heap of the folders still to be walked, by their number of entries. The smallest go first, so that bulk
        # data cannot crowd out hand-written files.
        self._folders: list[tuple[int, str]] = []
        self._listed: dict[str, UnsavedFile] = {}  # for each of them, the untracked or ignored path that it lies in
        self._listed_by_git: set[str] = set()

    def scan(self, wanted: Wanted) -> None:
        """Raises GitError, if only git could tell what one of its own commands would reach."""
        by_repository: dict[str, Wanted] = {}
        for path, kinds in wanted.items():
            is_beyond_git = kinds != EVERYTHING and ".git" in path.split(os.sep)
            if not is_beyond_git and not self._zones.is_disposable(path):
                by_repository.setdefault(_repository_of(path, kinds), {})[path] = kinds
        for repository, paths in by_repository.items():
            try:
                if repository:
                    self._scan_repository(repository, paths)
                    continue
            except git.GitError:
                if set(paths.values()) != {EVERYTHING}:
                    raise
            for path in (path for path, kinds in paths.items() if "untracked" in kinds):
                state = "untracked" if is_within(path, self._zones.project) else "outside the project"
                self._walk(path, UnsavedFile(path, "git cannot tell" if repository else state, ""))
        walked = 0
        while self._folders:
            _, folder = heapq.heappop(self._folders)
            for path in files.paths_in(folder):
                walked += 1
                if walked > MAX_WALKED:
                    self.unscanned.append(folder)
                    break
                if path not in self._listed_by_git:
                    self._visit(path, self._listed[folder])

    def _scan_repository(self, top: str, wanted: Wanted) -> None:
        # Ignored files are listed whenever untracked ones are, to tell them apart inside an untracked folder.
        wants_others = frozenset().union(*wanted.values()) != {"tracked"}
        untracked = "normal" if wants_others else "no"
        status = git.status(top, wanted, untracked=untracked, ignored=wants_others, renames=True, timeout=_GIT_SECONDS)

        changes = [each for each in status.changes if "tracked" in _kinds_at(work_tree_path(top, each.name), wanted)]
        reproducible = _written_by_merge(top, changes, has_stash=status.stashes > 0)
        if status.head is None:
            reproducible |= _inherited_by_orphan(top, changes)
        for change in changes:
            if not change.is_submodule and change.name not in reproducible:
                self._add_change(top, change)

        others = {work_tree_path(top, name): "untracked" for name in status.untracked}
        others.update({work_tree_path(top, name): "ignored" for name in status.ignored})
        self._scan_others(top, others, wanted)

        removed = [path for path, kinds in wanted.items() if kinds == EVERYTHING]
        if tracked := [path for path in removed if others.keys().isdisjoint(ancestors(path))]:
            self._scan_hidden(top, tracked)

    def _add_change(self, top: str, change: git.Change) -> None:
        path = work_tree_path(top, change.name)
        if change.is_conflict:
            self._add(UnsavedFile(path, "conflicted", top, is_tracked=True))
            return
        is_new, on_disk = change.staged == "A", not change.unstaged
        if change.index not in ("", change.head):
            self._add(UnsavedFile(path, "staged", top, on_disk=on_disk, staged=True, is_tracked=True, is_new=is_new))
        if change.unstaged not in ("", "D"):
            self._add(UnsavedFile(path, "modified", top, is_tracked=True, is_new=is_new))

    def _add(self, file: UnsavedFile) -> None:
        if not self._zones.is_declared_rebuildable(file.path):
            self.files.setdefault((file.path, file.staged), file)

    def _scan_hidden(self, top: str, paths: list[str]) -> None:
        """What `git status` keeps quiet about: submodules, files it is told to skip, and what a filter strips."""
        roots, blobs, states = set(paths), {}, {}
        for entry in git.split(git.run(top, "ls-files", "-z", "--stage", "-v", "--", *git.pathspecs(paths))):
            fields, _, name = entry.partition("\t")
            tag, mode, blob, _ = fields.split(" ")
            if mode == git.SUBMODULE_MODE:
                folder = work_tree_path(top, name)
                if not roots.isdisjoint(ancestors(folder)) and is_repository(folder):
                    self._scan_nested_repository(folder)
            elif mode != _LINK_MODE:
                blobs[name] = blob
                if tag == "S" or tag.islower():  # skip-worktree or assume-unchanged
                    states[name] = "modified, and hidden from git status"
        if blobs and git.uses_filters(top):
            filtered = git.filters(top, blobs)
            lossy = {name for name in set(filtered.values()) if _is_lossy(top, name)}
            states = {name: state for name, state in states.items() if name not in filtered}
            states.update({name: f"git stores it stripped by {by}" for name, by in filtered.items() if by in lossy})
        for name, blob in _blobs_on_disk(top, list(states)).items():
            if blob != blobs[name] and not roots.isdisjoint(ancestors(work_tree_path(top, name))):
                self._add(UnsavedFile(work_tree_path(top, name), states[name], top, is_tracked=True, is_hidden=True))

    def _scan_others(self, top: str, others: dict[str, str], wanted: Wanted) -> None:
        """`others` has the state of each untracked or ignored path that git listed, which may be a whole folder."""
        starts = {path: path for path, state in others.items() if state in _kinds_at(path, wanted)}
        for path, kinds in wanted.items():
            listed = next((folder for folder in ancestors(path) if folder in others), None)
            if listed and others[listed] in kinds:
                # `git clean` takes an ignored folder whole when it is given any path inside it.
                starts[path if kinds == EVERYTHING or others[listed] == "untracked" else listed] = listed
        self._listed_by_git.update(others)
        for start, listed in starts.items():
            self._walk(start, UnsavedFile(listed, others[listed], top))

    def _walk(self, start: str, listed: UnsavedFile) -> None:
        """Add the files at and below `start`, which lies in the untracked or ignored path `listed`."""
        if self._is_rebuildable(start, listed):  # the usual case of a clean-up, which may name thousands
            return
        project = self._zones.project
        bases = [listed.repository, project if is_within(start, project) else ""]
        base = max(bases, key=len) or self._zones.home
        above = [folder for folder in ancestors(start)[1:] if len(folder) > len(base)]
        if self._zones.is_protected(start) or not any(self._is_rebuildable(folder, listed) for folder in above):
            self._visit(start, listed)

    def _visit(self, path: str, listed: UnsavedFile) -> None:
        if self._is_rebuildable(path, listed):
            return
        if os.path.islink(path) or not os.path.isdir(path):
            self._add_other(path, listed)
        elif os.path.basename(path) == ".git":
            self._add_history(os.path.dirname(path))
        elif is_repository(path):
            self._scan_nested_repository(path)
        elif path not in self._listed:
            self._listed[path] = listed
            heapq.heappush(self._folders, (len(files.paths_in(path)), path))

    def _is_rebuildable(self, path: str, listed: UnsavedFile) -> bool:
        name = os.path.basename(path)
        if f"{os.sep}.git{os.sep}" in path:
            return name.endswith(_GIT_SCRATCH_ENDINGS)
        if is_within(self._zones.project, path):
            return False
        # A repository of dotfiles ignores everything else, which says nothing about any of it.
        is_ignored = listed.state == "ignored" and not is_within(self._zones.home, listed.repository)
        if not self._zones.is_rebuildable(path, is_ignored=is_ignored and path == listed.path):
            return False
        if not listed.repository or is_within(path, listed.path) or not is_output(name):
            return True
        return is_ignored or not git.is_tracked(path)  # beside tracked files, an untracked one is source too

    def _add_other(self, path: str, listed: UnsavedFile) -> None:
        status = files.lstat(path)
        if status and (stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode)):
            is_trivial = stat.S_ISLNK(status.st_mode) or status.st_size == 0
            self._add(UnsavedFile(path, listed.state, listed.repository, is_trivial=is_trivial, listed_as=listed.path))

    def _scan_nested_repository(self, folder: str) -> None:
        try:
            self._scan_repository(folder, {folder: EVERYTHING})
        except git.GitError:
            for path in files.paths_in(folder):
                self._walk(path, UnsavedFile(path, "git cannot tell", ""))
        if os.path.isdir(os.path.join(folder, ".git")):
            self._add_history(folder)

    def _add_history(self, top: str) -> None:
        try:
            is_unpushed = bool(git.run(top, "rev-list", "-1", "--all", "--not", "--remotes"))
        except git.GitError:
            is_unpushed = True
        state = "unpushed commits" if is_unpushed else "pushed"
        self._add(UnsavedFile(os.path.join(top, ".git"), state, top, is_trivial=not is_unpushed))


def _written_by_merge(top: str, changes: list[git.Change], *, has_stash: bool) -> set[str]:
    """The names of the files that are as an unfinished merge, rebase or stash pop left them. Git can do that again."""
    own = git.git_folder(top)
    if not any(os.path.exists(os.path.join(own, name)) for name in _OPERATIONS):
        changes = [change for change in changes if change.is_conflict and has_stash]
    candidates = {change.name: change for change in changes if change.is_conflict or not change.unstaged}
    if not candidates:
        return set()
    merged = {}
    if os.path.exists(os.path.join(own, "AUTO_MERGE")):  # the merge's result, conflict markers and all
        for entry in git.split(git.run(top, "ls-tree", "-r", "-z", "AUTO_MERGE")):
            fields, _, name = entry.partition("\t")
            merged[name] = fields.split(" ")[-1]
    return {
        name
        for name, blob in _blobs_on_disk(top, list(candidates)).items()
        if blob == merged.get(name) or (candidates[name].is_conflict and blob in candidates[name].blobs)
    }


def _inherited_by_orphan(top: str, changes: list[git.Change]) -> set[str]:
    """On a branch with no commit, every file shows as new. These are the names of those that another branch has."""
    new = unmatched = {change.name for change in changes if not change.unstaged}
    latest = git.run(top, "for-each-ref", "--sort=-committerdate", "--count=20", "--format=%(objectname)", "refs/heads")
    for tip in latest.decode().split():
        if unmatched:
            unmatched = unmatched & set(git.split(git.run(top, "diff-index", "--cached", "--name-only", "-z", tip)))
    return new - unmatched


def _blobs_on_disk(top: str, names: list[str]) -> dict[str, str]:
    """The blob that git would make of each of these files that exists, with its filters off."""
    named = {name: work_tree_path(top, name) for name in names if "\n" not in name}
    paths = {name: path for name, path in named.items() if os.path.isfile(path)}
    if not paths:
        return {}
    blobs = git.run(top, "hash-object", "--stdin-paths", stdin=os.fsencode("\n".join(paths.values()) + "\n"))
    return dict(zip(paths, blobs.decode().split()))


def _is_lossy(top: str, filter_name: str) -> bool:
    """Whether a filter changes a file on its way into git, and nothing changes it back on its way out."""
    clean, smudge = (
        git.run(top, "config", "--default=", "--get", f"filter.{filter_name}.{key}", filters=True).strip()
        for key in ("clean", "smudge")
    )
    return bool(clean) and smudge in (b"", b"cat")


def _repository_of(path: str, kinds: frozenset[str]) -> str:
    """The repository to ask about a path. One that is itself deleted is found from outside, as part of a folder."""
    start = os.path.dirname(path) if kinds == EVERYTHING else path
    return "" if ".git" in path.split(os.sep) else find_repository(start) or ""


def _kinds_at(path: str, wanted: Wanted) -> frozenset[str]:
    return frozenset().union(*(wanted.get(folder, ()) for folder in ancestors(path)))
