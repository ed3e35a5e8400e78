"""Private temp folders. Copies of users' files may hold secrets, so they never go to the state folder."""

import contextlib
import os
import time
from collections.abc import Iterable, Iterator

from handrail.core import files

_PREFIX = "handrail-edits-"
_ABANDONED_SECONDS = 86400


def create() -> str:
    """It also removes those that killed sessions left behind."""
    import tempfile

    for path in (each for each in files.paths_in(tempfile.gettempdir()) if os.path.basename(each).startswith(_PREFIX)):
        if files.is_mine(path) and files.modified(path) < time.time() - _ABANDONED_SECONDS:
            remove(path)
    return os.path.realpath(tempfile.mkdtemp(prefix=_PREFIX))


def remove(folder: str) -> None:
    if os.path.basename(folder).startswith(_PREFIX):
        files.remove_tree(folder)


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
