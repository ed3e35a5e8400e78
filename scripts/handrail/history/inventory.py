"""What the last snapshot saw in one place. The next one is compared with it."""

from __future__ import annotations

import os
from collections.abc import Iterator

from handrail.core import files
from handrail.core.paths import ancestors, is_within
from handrail.history.baseline import Baseline, Sighting
from handrail.history.records import FileVersion
from handrail.history.store import Store

ON_PURPOSE = ""  # the reason for a gap that is not worth telling
AGAIN = ""  # in place of a signature: look at it again

_STORED_AS_THEY_ARE = ("place", "files", "folders", "gaps", "git_folders", "roots", "checked")


class Inventory:
    def __init__(self, store: Store, place: str) -> None:
        self.place = place
        self._store = store
        self._path = store.inventory_path(place)
        self._stored = stored = files.read_json(self._path)
        # The files that no baseline has as they are. None is a path that is known to hold no file.
        self.files: dict[str, Sighting | None] = dict(stored.get("files", {}))
        # Each folder's mode and signature. One whose signature is the same has the same entries, and is not listed.
        self.folders: dict[str, tuple[int, str]] = dict(stored.get("folders", {}))
        # Files that have no copy, and folders with entries of which nothing is known, each with the reason.
        self.gaps: dict[str, str] = dict(stored.get("gaps", {}))
        # By the top of each work tree in this place, its git folder.
        self.git_folders: dict[str, str] = dict(stored.get("git_folders", {}))
        self.known_work_trees = set(self.git_folders)
        self.checked: float = stored.get("checked", 0)  # when its copies were last checked for damage
        # Outside any work tree: the paths that are covered, and when a call last needed each.
        self.roots: dict[str, float] = dict(stored.get("roots", {}))
        self.baselines = {top: Baseline(store, top, dict(about)) for top, about in stored.get("baselines", {}).items()}

    def baseline_at(self, folder: str) -> Baseline | None:
        """That of the innermost work tree."""
        tops = [top for top in self.baselines if is_within(folder, top)]
        return self.baselines[max(tops, key=len)] if tops else None

    def in_baseline(self, path: str) -> Sighting | None:
        baseline = self.baseline_at(os.path.dirname(path))
        return baseline.get(path) if baseline else None

    def get(self, path: str) -> Sighting | None:
        return self.files[path] if path in self.files else self.in_baseline(path)

    def knew_absent(self, path: str) -> bool:
        """Whether a path that the last snapshot does not list did not exist. Else it has only come into view."""
        for each in ancestors(path):
            if self._stored.get("files", {}).get(each, ()) is None:
                return True
            if each != path and each in self._stored.get("gaps", ()):
                return False
            if each != path and each in self._stored.get("folders", ()):
                return True
        return False

    def start_empty(self) -> None:
        """Note that the place did not exist, so that the next snapshot takes all in it for new."""
        if not self._stored:
            self.files[self.place] = None
            self.save()

    def drop(self, folder: str) -> None:
        """Stop covering a path and all below it."""
        for table in (self.files, self.folders, self.gaps, self.git_folders, self.baselines):
            for path in [path for path in table if is_within(path, folder)]:
                del table[path]

    def save(self) -> None:
        state = {name: value for name, value in vars(self).items() if name in _STORED_AS_THEY_ARE}
        state["baselines"] = {top: baseline.about for top, baseline in self.baselines.items()}
        if state != self._stored:
            files.write_json(self._path, state)
        in_use = {baseline.about["name"] for baseline in self.baselines.values()}
        for about in self._stored.get("baselines", {}).values():
            if about["name"] not in in_use:
                files.remove_tree(self._store.path("baselines", about["name"]))


def inventories(store: Store) -> list[Inventory]:
    stored = map(files.read_json, files.paths_in(store.path("inventories")))
    return [Inventory(store, each["place"]) for each in stored if each]


def listed_files(store: Store) -> Iterator[tuple[str, FileVersion]]:
    """Those that the last snapshots saw, apart from the ones for which git stands in."""
    return ((path, FileVersion(*seen[:3])) for each in inventories(store) for path, seen in each.files.items() if seen)
