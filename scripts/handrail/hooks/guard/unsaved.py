"""Finds the files that hold what no commit does, with one `git status` for each repository."""

from __future__ import annotations

import heapq
import os
import stat
from collections.abc import Iterator

from handrail.core import git
from handrail.core.paths import ancestors, find_repository, is_repository, is_within
from handrail.core.worktrees import work_tree_path
from handrail.simulate.zones import Zones, is_generated, is_output

# For each path, the kinds of file to look for there: a part of EVERYTHING.
Wanted = dict[str, frozenset[str]]

MAX_WALKED = 20_000
# The kinds of file. Git's own commands never reach `history`: the `.git` of the folder that they are given.
EVERYTHING = frozenset(("tracked", "untracked", "ignored", "history"))

_GIT_SECONDS = 5
_LINK_MODE = "120000"
_OPERATIONS = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply")
_GIT_SCRATCH_ENDINGS = (".lock", ".sample", "_HEAD", "_EDITMSG", "index")


class UnsavedFile:
    """One version of one file that no commit holds. `repository` is empty outside git."""

    def __init__(self, path: str, state: str, repository: str, *, on_disk: bool = True, staged: bool = False) -> None:
        self.path = path
        self.state = state  # as shown to the user
        self.repository = repository
        self.on_disk = on_disk
        self.staged = staged
        self.is_tracked = False
        self.is_new = False  # staged, and in no commit
        self.is_hidden = False  # `git status` calls it unchanged, so git will neither save nor discard it
        self.listed_as = path  # the untracked or ignored folder that git showed in its place
        self.is_trivial = False  # a link or an empty file: worth saving with the rest, but no reason to ask
        self.companions: list[str] = []  # the files to save in place of a `.git` folder


class UnsavedScanner:
    def __init__(self, zones: Zones) -> None:
        self.files: dict[tuple[str, bool], UnsavedFile] = {}  # by path, and whether it is the staged version
        self.rebuildable: list[str] = []  # what was passed over for its name
        self.unscanned: list[str] = []  # folders that were not walked to their end
        self._zones = zones
        self._walked = 0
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
        while self._folders:
            _, folder = heapq.heappop(self._folders)
            for path in _children(folder):
                if not self._may_go_on(folder):
                    break
                if path not in self._listed_by_git:
                    self._visit(path, self._listed[folder])

    def _scan_repository(self, top: str, wanted: Wanted) -> None:
        # Ignored files are listed whenever untracked ones are, to tell them apart inside an untracked folder.
        wants_others = frozenset().union(*wanted.values()) != {"tracked"}
        untracked = "normal" if wants_others else "no"
        status = git.status(top, wanted, untracked=untracked, ignored=wants_others, renames=True, timeout=_GIT_SECONDS)

        changes = [
            change for change in status.changes if "tracked" in _kinds_at(work_tree_path(top, change.name), wanted)
        ]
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
        versions = []
        if change.is_conflict:
            versions.append(UnsavedFile(path, "conflicted", top))
        else:
            if change.index and (not change.head or change.head.blob != change.index.blob):
                versions.append(UnsavedFile(path, "staged", top, on_disk=not change.unstaged, staged=True))
            if change.unstaged not in ("", "D"):
                versions.append(UnsavedFile(path, "modified", top))
        for file in versions:
            file.is_tracked, file.is_new = True, change.staged == "A" and not change.is_conflict
            self._add(file)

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
                file = UnsavedFile(work_tree_path(top, name), states[name], top)
                file.is_tracked = file.is_hidden = True
                self._add(file)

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
            self.rebuildable.append(start)
            return
        project = self._zones.project
        bases = [listed.repository, project if is_within(start, project) else ""]
        base = max(bases, key=len) or self._zones.home
        above = [folder for folder in ancestors(start)[1:] if len(folder) > len(base)]
        if self._zones.is_protected(start) or not any(self._is_rebuildable(folder, listed) for folder in above):
            self._visit(start, listed)

    def _visit(self, path: str, listed: UnsavedFile) -> None:
        if self._is_rebuildable(path, listed):
            self.rebuildable.append(path)
        elif os.path.islink(path) or not os.path.isdir(path):
            self._add_other(path, listed)
        elif os.path.basename(path) == ".git":
            self._add_history(os.path.dirname(path))
        elif is_repository(path):
            self._scan_nested_repository(path)
        elif path not in self._listed:
            self._listed[path] = listed
            heapq.heappush(self._folders, (len(_children(path)), path))

    def _may_go_on(self, folder: str) -> bool:
        self._walked += 1
        if self._walked > MAX_WALKED:
            self.unscanned.append(folder)
        return self._walked <= MAX_WALKED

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
        try:
            status = os.lstat(path)
        except OSError:
            return
        if stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode):
            file = UnsavedFile(path, listed.state, listed.repository)
            file.listed_as = listed.path
            file.is_trivial = stat.S_ISLNK(status.st_mode) or status.st_size == 0
            self._add(file)

    def _scan_nested_repository(self, folder: str) -> None:
        try:
            self._scan_repository(folder, {folder: EVERYTHING})
        except git.GitError:
            for path in _children(folder):
                self._walk(path, UnsavedFile(path, "git cannot tell", ""))
        if os.path.isdir(os.path.join(folder, ".git")):
            self._add_history(folder)

    def _add_history(self, top: str) -> None:
        try:
            is_unpushed = bool(git.run(top, "rev-list", "-1", "--all", "--not", "--remotes"))
        except git.GitError:
            is_unpushed = True
        file = UnsavedFile(os.path.join(top, ".git"), "unpushed commits" if is_unpushed else "pushed", top)
        file.companions = list(self._all_files(top)) if is_unpushed else []
        file.is_trivial = not is_unpushed
        self._add(file)

    def _all_files(self, folder: str) -> Iterator[str]:
        for path in _children(folder):
            if not self._may_go_on(folder):
                return
            if os.path.islink(path) or os.path.isfile(path):
                yield path
            elif not is_generated(os.path.basename(path)):
                yield from self._all_files(path)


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
        if blob == merged.get(name) or any(blob == side.blob for side in candidates[name].stages.values())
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
    paths = {
        name: work_tree_path(top, name)
        for name in names
        if "\n" not in name and os.path.isfile(work_tree_path(top, name))
    }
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


def _children(folder: str) -> list[str]:
    try:
        return [os.path.join(folder, name) for name in sorted(os.listdir(folder))]
    except OSError:
        return []
