"""A look at some places and their repositories, and all that differs from the last look."""

from __future__ import annotations

import functools
import os
import time
from collections.abc import Collection

from handrail.config import Config
from handrail.core import files, git
from handrail.core.annotations import Struct
from handrail.core.paths import is_within
from handrail.history import coverage
from handrail.history.coverage import ELSEWHERE, Coverage
from handrail.history.inventory import BaselineError, Inventory
from handrail.history.objects import Objects
from handrail.history.records import GitChange, HeadPosition, PathChange
from handrail.history.repositories import TOO_LARGE, Repository
from handrail.history.scanner import Scan
from handrail.history.store import Store, is_too_wide

TOO_WIDE = "it holds a whole home folder"
STORING_SECONDS = 6  # copying goes on at the next snapshot

_ROOT_SECONDS = 3600  # how long a path outside any work tree stays covered after a call needed it


class Scope(Struct):
    """What a snapshot looks at: the places around some `folders`, and some files, which come `first`.

    With no folders, it looks at those files alone. A revert has them copied `at_any_size`, and names the git folders
    that it has `replaced`.
    """

    folders: Collection[str] = ()
    first: Collection[str] = ()
    at_any_size: bool = False
    replaced: Collection[str] = ()


class Snapshot:
    """Take it under the store's lock, record its changes, and then `save` it as the one to compare the next with."""

    def __init__(self, store: Store, config: Config, scope: Scope) -> None:
        self.time = time.time()
        self.paths: list[PathChange] = []
        self.git: list[GitChange] = []
        self.heads: list[HeadPosition] = []
        self._areas: dict[str, str] = {}  # by changed path, the place or the folder elsewhere that it was found in
        self._place_of = functools.cache(lambda path: coverage.place_of(path, store))
        self.limits = Coverage(store, config)
        self._store = store
        self._scope = scope
        self._objects = Objects(store)
        if not scope.at_any_size:
            self._objects.deadline = time.monotonic() + STORING_SECONDS
        self._inventories: list[Inventory] = []
        self._repositories: dict[str, Repository] = {}

        folders = [folder for folder in scope.folders if not is_too_wide(folder)]
        places = {path: self._place_of(path) for path in (*folders, *scope.first)}
        whole = {places[folder] for folder in folders} | ({ELSEWHERE} if scope.folders else set())
        for place in sorted(whole.union(places.values()), reverse=True):
            first = [path for path in scope.first if places[path] == place]
            whole_folders = [folder for folder in folders if places[folder] == place] if place in whole else None
            try:
                self._scan(place, first, whole_folders)
            except BaselineError:  # as after a power cut. What has changed since the last snapshot is not known
                files.remove(store.inventory_path(place))
                self._scan(place, first, whole_folders)
        for own in list(self._repositories):  # a linked worktree's refs are in its main checkout
            self._look_at(git.common_folder(own), "", is_new=False)
        # A file behind a link may be in two inventories.
        self.paths = [each for _, each in sorted({(each.path, each.is_folder): each for each in self.paths}.items())]
        for change in self.paths:
            change.time = self.time

    def _scan(self, place: str, first: list[str], folders: list[str] | None) -> None:
        inventory = Inventory(self._store, place)
        scan = Scan(inventory, self._objects, self.limits, first, at_any_size=self._scope.at_any_size)
        if place == ELSEWHERE:
            self._renew_roots(inventory, [*first, *(folders or ())])
        if folders is None:
            scan.look_at_first()
        else:
            if inventory.checked < self._store.about().get("last_session", 0):
                scan.distrust()
            scan.look_at_all([place] if place else [*inventory.roots, *coverage.home_files()])
            self._look_at_repositories(inventory)
        self._inventories.append(inventory)
        self.paths += scan.changes
        for change in scan.changes:
            roots = (root for root in inventory.roots if is_within(change.path, root))
            self._areas[change.path] = place or next(roots, "")

    def is_in_reach(self, path: str, folders: Collection[str]) -> bool:
        """Whether a call that works in these folders is watched where a changed path lies. Any is at the home files."""
        area = self._areas.get(path)
        return not area or any(area in (folder, self._place_of(folder)) for folder in folders)

    def _renew_roots(self, inventory: Inventory, needed: list[str]) -> None:
        inventory.roots.update(dict.fromkeys(needed, self.time))
        for root in [root for root, last in inventory.roots.items() if last < self.time - _ROOT_SECONDS]:
            del inventory.roots[root]
            others = (*inventory.roots, *coverage.home_files())
            if not any(is_within(root, each) or is_within(each, root) for each in others):
                inventory.drop(root)

    def _look_at_repositories(self, inventory: Inventory) -> None:
        for top, own in sorted(inventory.git_folders.items()):
            is_new = top not in inventory.known_work_trees and inventory.knew_absent(os.path.join(top, ".git"))
            self._look_at(own, top, is_new=is_new)
            self._areas[top] = inventory.place
            if not os.path.lexists(own) and not os.path.lexists(top):
                del inventory.git_folders[top]

    def _look_at(self, folder: str, top: str, *, is_new: bool) -> None:
        if folder in self._repositories:
            return
        repository = Repository(self._store, folder)
        try:
            repository.look(top, self._objects, is_new=is_new, was_replaced=folder in self._scope.replaced)
        except git.GitError:
            return  # git was too slow. The next snapshot finds the same changes
        self._repositories[folder] = repository
        self.git += repository.changes
        self.paths += repository.file_changes
        if repository.now.top:
            self.heads.append(repository.head)

    def save(self) -> None:
        for inventory in self._inventories:
            inventory.save()
        for repository in self._repositories.values():
            repository.save(self._objects, self.limits.budget)
        if self._objects.added:
            self._store.note(added=self._store.about().get("added", 0) + self._objects.added)

    def gaps(self) -> dict[str, str]:
        """What has no copy, and why."""
        gaps = {path: why for inventory in self._inventories for path, why in inventory.gaps.items() if why}
        gaps.update({folder: TOO_LARGE for folder, each in self._repositories.items() if each.now.lacks})
        return gaps | {folder: TOO_WIDE for folder in self._scope.folders if is_too_wide(folder)}
