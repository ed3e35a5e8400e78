"""Where a work tree's history lies, and its log of steps.

Writers hold the lock, and write content first, then the log, then what the next snapshot compares with. So a kill
leaves at worst some unused content, or a change that is recorded twice. Readers take no lock.
"""

from __future__ import annotations

import json
import os

from handrail.core import files, worktrees
from handrail.core.paths import ancestors, file_name_for, is_repository, is_within, state_path
from handrail.history.records import Step, fold

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from handrail.core.events import Json

FORMAT = 3
MEGABYTE = 1_000_000
DAY = 86400


class HistoryError(Exception):
    """Something that the user asked for cannot be done. The text is a whole message."""


class Store:
    """The history of the work tree at `root`, which its linked worktrees share."""

    def __init__(self, root: str) -> None:
        self.root = root
        self.folder = state_path("histories", file_name_for(root))
        self.log = self.path("steps.jsonl")

    def path(self, *parts: str) -> str:
        return os.path.join(self.folder, *parts)

    def lock(self, *, wait: bool = True) -> files.Lock:
        return files.Lock(self.path("lock"), wait=wait)

    def about(self) -> Json:
        about = files.read_json(self.path("about.json"))
        if about.get("format", FORMAT) > FORMAT:
            raise HistoryError("this history was written by a later version of handrail. Update this one.")
        return about

    def note(self, **facts: object) -> None:
        """Change `about`, under the lock."""
        files.write_json(self.path("about.json"), {**self.about(), "format": FORMAT, "root": self.root, **facts})

    def new_id(self) -> int:
        """No number is given twice, even after its step has expired."""
        last: int = self.about().get("last_id") or max((record["id"] for record in self.records()), default=0)
        self.note(last_id=last + 1)
        return last + 1

    def append(self, step: Step) -> None:
        """Add a step, or more about one that the log has."""
        # The newline comes first, to end a line that a kill cut short.
        line = b"\n" + json.dumps({**step.to_record(), "root": self.root}, separators=(",", ":")).encode()
        with open(self.log, "ab", opener=files.open_private) as log:
            log.write(line)

    def records(self) -> Iterator[Json]:
        if not os.path.exists(self.log):
            return
        with open(self.log, "rb") as log:
            for line in log:
                try:
                    record = json.loads(line)
                except ValueError:
                    continue  # its writer was killed
                if isinstance(record, dict):
                    yield record

    def steps(self) -> list[Step]:
        """Oldest first."""
        self.about()  # it refuses a later format
        steps = fold(self.records())
        for step in steps:
            if (root := vars(step).pop("root")) != self.root:
                step.move(root, self.root)
        return steps


def store_of(project: str) -> Store:
    return Store(work_tree(worktrees.main_checkout(project)))


def work_tree(project: str) -> str:
    """The top of the repository that a project lies in, also once its `.git` is gone. Else the project itself."""
    for folder in ancestors(project):
        if is_too_wide(folder):
            break
        if is_repository(folder) or os.path.isdir(state_path("histories", file_name_for(folder), "repositories")):
            return folder
    return project


def is_too_wide(folder: str) -> bool:
    """Whether a folder is the root of a disk, the home folder or above it. Such a one is never walked."""
    return os.path.dirname(folder) == folder or is_within(home_folder(), folder)


def home_folder() -> str:
    return os.path.realpath(os.path.expanduser("~"))
