"""A work tree that was moved or renamed takes its history along."""

from __future__ import annotations

import json
import os

from handrail.core import files
from handrail.core.paths import file_name_for, state_path
from handrail.history.store import Store, all_stores, marks_of


def was_moved(old_root: str, marks: list[str], new_root: str) -> bool:
    """A copy has the marks too, but then the original still has them."""
    return not set(marks).isdisjoint(marks_of(new_root)) and set(marks).isdisjoint(marks_of(old_root))


def follow(store: Store) -> bool:
    """Whether a store exists. If it did not, it now has the history of its work tree's earlier path, if any."""
    if os.path.isdir(store.folder):
        return True
    for old in all_stores():
        if was_moved(old.root, old.about().get("marks", []), store.root):
            with files.Lock(state_path("histories.lock")):
                if not os.path.isdir(store.folder):  # a parallel hook may have been quicker
                    _move(old, store)
            return True
    return False


def _move(old: Store, new: Store) -> None:
    """After a kill, all this can be done again."""

    def rebase(path: str) -> None:
        files.write(path, rebased(files.read(path).decode(errors="replace"), old.root, new.root).encode())

    for kind, key in (("inventories", "place"), ("repositories", "folder")):
        for path in files.paths_in(old.path(kind)):
            rebase(path)
            if (subject := files.read_json(path).get(key)) is not None:
                os.replace(path, old.path(kind, f"{file_name_for(subject)}.json"))
    listings = (os.path.join(folder, "folders.json") for folder in files.paths_in(old.path("baselines")))
    for path in filter(os.path.exists, (old.log, *listings, *files.paths_in(old.path("calls")))):
        rebase(path)
    os.rename(old.folder, new.folder)
    with new.lock():
        rebase(new.path("about.json"))


def rebased(text: str, old_root: str, new_root: str) -> str:
    """JSON, with each path at or below one folder moved to another."""
    old, new = (json.dumps(root)[:-1] for root in (old_root, new_root))
    separator = json.dumps(os.sep)[1:-1]
    return text.replace(f'{old}"', f'{new}"').replace(old + separator, new + separator)
