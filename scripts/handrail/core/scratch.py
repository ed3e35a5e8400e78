"""Private temp folders. Copies of users' files may hold secrets, so they never go to the state folder."""

import contextlib
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator

_PREFIX = "handrail-edits-"
_ABANDONED_SECONDS = 86400


def create() -> str:
    _sweep()
    return os.path.realpath(tempfile.mkdtemp(prefix=_PREFIX))


def remove(folder: str) -> None:
    if os.path.basename(folder).startswith(_PREFIX):
        shutil.rmtree(folder, ignore_errors=True)


@contextlib.contextmanager
def folder() -> Iterator[str]:
    path = create()
    try:
        yield path
    finally:
        remove(path)


@contextlib.contextmanager
def file_of(chunks: Iterable[bytes]) -> Iterator[str]:
    with folder() as parent:
        with open(path := os.path.join(parent, "copy"), "wb") as file:
            file.writelines(chunks)
        yield path


def _sweep() -> None:
    """Remove what killed sessions left behind."""
    with os.scandir(tempfile.gettempdir()) as entries:
        ours = [entry.path for entry in entries if entry.name.startswith(_PREFIX)]
    for path in ours:
        with contextlib.suppress(FileNotFoundError):  # a parallel hook was quicker
            status = os.lstat(path)
            is_mine = sys.platform == "win32" or status.st_uid == os.getuid()
            if is_mine and status.st_mtime < time.time() - _ABANDONED_SECONDS:
                remove(path)
