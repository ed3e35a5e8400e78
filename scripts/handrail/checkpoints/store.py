"""A project's checkpoints on disk. docs/undo.md describes the format.

Each is a folder that stands alone. It is built under another name and renamed, so it is either whole or absent.
"""

from __future__ import annotations

import os
import time

from handrail import files, places

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from handrail.config.schema import Checkpoints

FORMAT = 1
MEGABYTE = 1_000_000
ABOUT = "about.json"
CONTENTS = "contents.json"
UNDONE = "undone"
# The `decision` of a checkpoint that an undo made of what it replaced.
BY_UNDO = "undo"

_TEMPORARY = "tmp-"
_ABANDONED_SECONDS = 3600


class Checkpoint:
    """What a listing needs to know of a checkpoint. Its contents are not read."""

    def __init__(self, folder: str, about: dict[str, Any]) -> None:
        self.folder = folder
        self.id = int(os.path.basename(folder))
        self.format: int = about["format"]
        self.time: float = about["time"]
        self.session_id: str = about["session"]
        self.call_id: str = about["call"]
        self.command: str = about["command"]
        self.decision: str = about["decision"]
        self.undoes: int | None = about.get("undoes")
        self.held: dict[str, int] = about["held"]
        self.left_out: list[str] = about["left_out"]
        self.own_bytes: int = about["own_bytes"]
        self.shared_bytes: dict[str, int] = about["shared_bytes"]

    @property
    def is_undone(self) -> bool:
        return os.path.exists(os.path.join(self.folder, UNDONE))


def root(project: str) -> str:
    return places.project_state(project, "checkpoints")


def checkpoints(project: str) -> list[Checkpoint]:
    """All that can be read, oldest first."""
    return [checkpoint for number in ids(project) if (checkpoint := find(project, number))]


def of_session(project: str, session_id: str) -> list[Checkpoint]:
    """Those that the guard made in one session, oldest first."""
    return [checkpoint for checkpoint in checkpoints(project) if checkpoint.session_id == session_id]


def find(project: str, number: int) -> Checkpoint | None:
    folder = os.path.join(root(project), str(number))
    try:
        return Checkpoint(folder, files.read_json(os.path.join(folder, ABOUT)))
    except KeyError:
        return None


def ids(project: str) -> list[int]:
    try:
        return sorted(int(name) for name in os.listdir(root(project)) if name.isdecimal())
    except (FileNotFoundError, NotADirectoryError):
        return []


def temporary_name(project: str) -> str:
    """A path for work in progress. If its process is killed, `tidy` removes it later."""
    return os.path.join(root(project), _TEMPORARY + os.urandom(6).hex())


def publish(project: str, draft: str) -> int:
    """Turn a finished folder into a checkpoint. No id is given twice, even after every checkpoint has expired."""
    counter = os.path.join(root(project), "last.json")
    with files.Lock(os.path.join(root(project), "lock")):
        number: int = max([files.read_json(counter).get("id", 0), *ids(project)]) + 1
        files.write_json(counter, {"id": number})
        os.rename(draft, os.path.join(root(project), str(number)))
    return number


def tidy(project: str, limits: Checkpoints) -> None:
    """Remove what has expired, what exceeds the total, and what killed processes left. The newest always stays."""
    now = time.time()
    oldest = now - limits.keep_days * 86400
    own_bytes = 0
    shared_bytes: dict[str, int] = {}
    for age, number in enumerate(reversed(ids(project))):
        folder = os.path.join(root(project), str(number))
        if checkpoint := find(project, number):
            own_bytes += checkpoint.own_bytes
            shared_bytes.update(checkpoint.shared_bytes)
        is_too_much = own_bytes + sum(shared_bytes.values()) > limits.total_mb * MEGABYTE
        if age and (is_too_much or (checkpoint.time if checkpoint else _changed(folder)) < oldest):
            _retire(project, folder)
    for name in os.listdir(root(project)):
        folder = os.path.join(root(project), name)
        if name.startswith(_TEMPORARY) and _changed(folder) < now - _ABANDONED_SECONDS:
            discard(folder)


def _changed(folder: str) -> float:
    try:
        return os.stat(folder).st_mtime
    except FileNotFoundError:
        return time.time()


def _retire(project: str, folder: str) -> None:
    doomed = temporary_name(project)
    try:
        os.rename(folder, doomed)
    except OSError:
        return  # a parallel process was quicker or, on Windows, is reading it
    discard(doomed)


def discard(folder: str) -> None:
    import shutil

    shutil.rmtree(folder, ignore_errors=True)
    # Windows does not delete read-only files, as git's packs are.
    for parent, _, names in os.walk(folder):
        for name in names:
            try:
                os.chmod(os.path.join(parent, name), 0o600)
            except OSError:
                pass
    shutil.rmtree(folder, ignore_errors=True)
