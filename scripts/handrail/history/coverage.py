"""What a snapshot covers: which places it looks at, and which files get a copy when not all fit."""

import functools
import os
import sys
from collections.abc import Container, Mapping

from handrail.config import Config
from handrail.core import worktrees
from handrail.core.paths import (
    ancestors,
    find_repository,
    home_folder,
    is_repository,
    is_too_wide,
    is_within,
    is_within_any,
    state_path,
)
from handrail.history.store import MEGABYTE, Store
from handrail.simulate import zones

ELSEWHERE = ""  # the place of whatever lies in no work tree
# What any file counts for at least, since each snapshot has to look at it. 100 MB are 12,500 files.
SLOT = 8000

_OUTPUT_WEIGHT = 10  # builds rewrite their output all the time, so it gets a tenth of the budget at most
_BULK_FROM = 1 << 20
_HOME_FILES = """
    .profile .bashrc .bash_profile .bash_aliases .inputrc .zshrc .zshenv .zprofile .config/fish/config.fish .tmux.conf
    .gitconfig .config/git/config .config/git/ignore .ssh/config .vimrc .config/nvim/init.lua .config/nvim/init.vim
    .emacs .emacs.d/init.el .config/Code/User/settings.json
""".split()
_CREDENTIALS = """
    .ssh .gnupg .aws .azure .kube .docker .netrc .npmrc .pypirc .git-credentials .config/gh .config/gcloud .claude
    .password-store Library/Keychains
""".split()


def home_files() -> list[str]:
    home = home_folder()
    names = [*_HOME_FILES, "Library/Application Support/Code/User/settings.json"]
    paths = (os.path.split(os.path.join(home, *name.split("/"))) for name in names)
    return [os.path.join(folder if folder == home else os.path.realpath(folder), name) for folder, name in paths]


def holds_credentials(path: str) -> bool:
    """Neither a link nor a `cd` brings the user's keys into a snapshot."""
    return is_within_any(path, _credentials())


def _credentials() -> list[str]:
    home = home_folder()
    return [os.path.join(home, *name.split("/")) for name in _CREDENTIALS]


def may_be_walked(folder: str) -> bool:
    """Outside a work tree, only the user's own folders are: not the system's, nor those where programs keep keys."""
    home = home_folder()
    has_many_programs = folder in (os.path.join(home, name) for name in (".config", ".local", "Library", "AppData"))
    if is_too_wide(folder) or has_many_programs or holds_credentials(folder):
        return False
    is_the_systems = any(map(zones.is_system, ancestors(folder)[:-1])) and not is_within(folder, home)
    return not is_the_systems or bool(find_repository(folder))


def place_of(path: str, store: Store) -> str:
    """The folder whose inventory has a path: the project, a linked worktree, or another repository."""
    outermost = ELSEWHERE
    for folder in ancestors(path):
        if is_too_wide(folder):
            break
        if folder == store.root or is_linked_worktree(folder) or os.path.exists(store.inventory_path(folder)):
            return folder
        if is_repository(folder):
            outermost = folder
    return outermost


def is_linked_worktree(folder: str) -> bool:
    link = os.path.join(folder, ".git")
    return os.path.isfile(link) and os.path.exists(os.path.join(worktrees.git_folder(folder), "commondir"))


class Coverage:
    """One budget of bytes decides. A name only ranks a file, unless it is that of a folder which only tools use."""

    def __init__(self, store: Store, config: Config) -> None:
        limits = config.checkpoints
        self._store = store
        self._zones = zones.Zones(store.root, config.guard.rebuildable, config.guard.protected)
        self._state = os.path.realpath(state_path())
        self._never_entered = {self._state, store.root, *_credentials()}
        self._is_output_folder = functools.cache(self._look_for_output)
        free = _free_bytes(self._state)
        spare = max(free - limits.min_free_mb * MEGABYTE, free / 100)  # a low disk shrinks the budget
        self.budget = min(min(limits.max_mb, limits.total_mb, limits.all_projects_mb) * MEGABYTE, spare)

    def skips(self, folder: str) -> bool:
        """Whether a tool provably makes this folder, or it is covered as a place of its own."""
        if folder in self._never_entered or is_linked_worktree(folder):
            return True
        is_made = zones.is_tools_folder(folder) or self._zones.is_declared_rebuildable(folder)
        return is_made and not self._zones.is_protected(folder)

    def is_output(self, path: str) -> bool:
        """Whether a file that git does not track looks like a build's result."""
        folder, name = os.path.split(path)
        return (self._is_output_folder(folder) or zones.is_generated(name)) and not zones.is_precious(name)

    def _look_for_output(self, folder: str) -> bool:
        parent, name = os.path.split(folder)
        if not name or is_within(self._store.root, folder) or is_repository(folder):
            return False
        return zones.is_output(name) or self._is_output_folder(parent)

    def fitting(self, sizes: Mapping[str, int], first: Container[str]) -> Container[str]:
        """The files that get a copy. Each folder shares its part evenly, so that no data set crowds out the rest."""
        if _OUTPUT_WEIGHT * (sum(sizes.values()) + SLOT * len(sizes)) <= self.budget:
            return sizes
        rivals = _rivals(sizes)

        def rank(path: str) -> tuple[bool, bool, bool, int, str]:
            crowd = 1 if zones.is_precious(path) else rivals[os.path.dirname(path)]
            is_bulk = sizes[path] >= _BULK_FROM and not zones.is_precious(path)
            return path not in first, self.is_output(path), is_bulk, max(sizes[path], SLOT) * crowd, path

        chosen, room = set(), self.budget
        for is_second, is_output, _, _, path in sorted(map(rank, sizes)):
            cost = max(sizes[path], SLOT) * (_OUTPUT_WEIGHT if is_output else 1) if is_second else sizes[path]
            if cost <= room:
                chosen.add(path)
                room -= cost
        return chosen


def _rivals(paths: Mapping[str, int]) -> dict[str, int]:
    """For each folder: its number of entries, times that of each folder above it."""
    entries: dict[str, set[str]] = {}
    for path in paths:
        while (parent := os.path.dirname(path)) != path and path not in entries.setdefault(parent, set()):
            entries[parent].add(path)
            path = parent
    rivals: dict[str, int] = {}
    for folder in sorted(entries, key=len):
        rivals[folder] = len(entries[folder]) * rivals.get(os.path.dirname(folder), 1)
    return rivals


def _free_bytes(path: str) -> int:
    """On the disk that has this path, or would have it."""
    path = next(filter(os.path.exists, ancestors(path)))
    if sys.platform == "win32":
        import shutil

        return shutil.disk_usage(path).free
    disk = os.statvfs(path)  # importing shutil would take longer than a snapshot
    return disk.f_bavail * disk.f_frsize
