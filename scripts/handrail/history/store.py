"""Where a work tree's history lies, also after a move, and its log of steps.

Writers hold the lock, and write content first, then the log, then what the next snapshot compares with. So a kill
leaves at worst some unused content, or a change that is recorded twice. Readers take no lock.
"""

import json
import os
from collections.abc import Iterable

from handrail.core import files, worktrees
from handrail.core.events import Json
from handrail.core.paths import ancestors, file_name_for, history_path, is_repository, is_too_wide, state_path
from handrail.history.records import Step, fold

FORMAT = 3
MEGABYTE = 1_000_000
DAY = 86400

_MOST_MARKS = 20


class HistoryError(Exception):
    """Something that the user asked for cannot be done. The text is a whole message."""


class Store:
    """The history of the work tree at `root`, which its linked worktrees share."""

    def __init__(self, root: str) -> None:
        self.root = root
        self.folder = history_path(root)
        self.log = self.path("steps.jsonl")

    def path(self, *parts: str) -> str:
        return os.path.join(self.folder, *parts)

    def inventory_path(self, place: str) -> str:
        return self.path("inventories", f"{file_name_for(place)}.json")

    def lock(self, *, wait: bool = True) -> files.Lock:
        return files.Lock(self.path("lock"), wait=wait)

    def about(self) -> Json:
        about = files.read_json(self.path("about.json"))
        if about.get("format", FORMAT) > FORMAT:
            raise HistoryError("this history was written by a later version of handrail. Update this one.")
        return about

    def note(self, **facts: object) -> None:
        """Change `about`, under the lock."""
        about = self.about()
        own = {"format": FORMAT, "root": self.root, "marks": marks_of(self.root) or about.get("marks", [])}
        files.write_json(self.path("about.json"), {**about, **own, **facts})

    def new_id(self) -> int:
        """No number is given twice, even after its step has expired."""
        last: int = self.about().get("last_id") or max((step.id for step in self.steps()), default=0)
        self.note(last_id=last + 1)
        return last + 1

    def append(self, step: Step) -> None:
        """Add more about a step that the log has, or a new one, which gets its number now."""
        step.id = step.id or self.new_id()
        with open(self.log, "ab", opener=files.open_private) as log:
            log.write(_line(step))

    def rewrite(self, steps: Iterable[Step]) -> None:
        files.write(self.log, b"".join(map(_line, steps)))

    def steps(self) -> list[Step]:
        """Oldest first."""
        self.about()  # it refuses a later format
        return fold(files.read_json_lines(self.log))


def _line(step: Step) -> bytes:
    """The newline comes first, to end a line that a kill cut short."""
    return b"\n" + json.dumps(step.to_record(), separators=(",", ":")).encode()


def store_of(project: str) -> Store:
    return Store(work_tree(worktrees.main_checkout(project)))


def all_stores() -> list[Store]:
    """Every history on this machine, except those in a later version's format."""
    abouts = (files.read_json(os.path.join(folder, "about.json")) for folder in files.paths_in(state_path("histories")))
    stores = {about["root"]: Store(about["root"]) for about in abouts if about.get("format") == FORMAT}
    return [store for store in stores.values() if os.path.isdir(store.folder)]


def marks_of(root: str) -> list[str]:
    """Facts that stay true when a folder is moved, and that no other folder shares.

    An inode number alone will not do, as a new folder often gets that of the one just deleted.
    """
    if written_once := files.lstat(os.path.join(root, ".git", "description")):
        return [f". in a repository of {written_once.st_mtime_ns}"]
    entries = {name: files.lstat(os.path.join(root, name)) for name in files.names_in(root)[:_MOST_MARKS]}
    inode = os.stat(root).st_ino if entries else 0
    return [f"{name} of {status.st_mtime_ns} in inode {inode}" for name, status in entries.items() if status]


def was_moved(old_root: str, marks: list[str], new_root: str) -> bool:
    """A copy has the marks too, but then the original still has them."""
    return not set(marks).isdisjoint(marks_of(new_root)) and set(marks).isdisjoint(marks_of(old_root))


def follow_move(store: Store) -> bool:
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


def work_tree(project: str) -> str:
    """The top of the repository that a project lies in, also once its `.git` is gone. Else the project itself."""
    for folder in ancestors(project):
        if is_too_wide(folder):
            break
        if is_repository(folder) or os.path.isdir(history_path(folder, "repositories")):
            return folder
    return project
