"""Databases, whose files only make sense together: a SQLite file with its journals, or a server's data folder.

Some of a database's commits may be only in its journal, and beside another database's journal it is corrupt.
"""

from __future__ import annotations

import functools
import itertools
import os
import sys
from collections.abc import Container, Iterable, Iterator
from contextlib import closing, contextmanager, suppress

from handrail.core import files, scratch
from handrail.core.paths import ancestors

TYPE_CHECKING = False
if TYPE_CHECKING:
    import sqlite3

_MAGIC = b"SQLite format 3\0"
WAL = "-wal"
_LOG_INDEX = "-shm"
_ROLLBACK = "-journal"
_JOURNAL_SUFFIXES = (WAL, _LOG_INDEX, _ROLLBACK)
_BUSY_SECONDS = 1
# A file by which a server's data folder is known: PostgreSQL, MySQL, MongoDB, LevelDB and RocksDB, Redis.
_DATA_MARKS = ("postgresql.auto.conf", "ibdata1", "WiredTiger", "CURRENT", "appendonly.aof.manifest")


class SQLiteError(Exception):
    """SQLite has refused, or this Python was built without it."""


def is_database(path: str) -> bool:
    return not os.path.islink(path) and not files.is_evicted(path) and files.peek(path, len(_MAGIC)) == _MAGIC


def journals(database: str) -> list[str]:
    """The paths that its journals have, whether or not they exist."""
    return [database + suffix for suffix in _JOURNAL_SUFFIXES]


def has_journal(path: str) -> bool:
    """Whether a file is a database that some program has open, or left open."""
    return any(map(os.path.lexists, journals(path))) and is_database(path)


def owner_of(journal: str) -> str | None:
    """The database on disk that a file is a journal of."""
    database = journal.rpartition("-")[0]
    return database if journal.endswith(_JOURNAL_SUFFIXES) and is_database(database) else None


def stamp(path: str) -> str:
    """Changes when a database or one of its journals is written to."""
    statuses = map(files.lstat, (path, path + WAL, path + _ROLLBACK))
    return " ".join(f"{each.st_size}:{each.st_mtime_ns}" for each in statuses if each)


@contextmanager
def sound_copy(database: str) -> Iterator[str]:
    """The path of a temporary copy that has all the commits and no journal. The database is only read.

    One that SQLite cannot read is its own copy: its bytes are all that there is to save.
    """
    with scratch.folder() as folder:
        yield _back_up(database, folder) or _back_up_at_rest(database, folder) or database


def _back_up(database: str, folder: str) -> str | None:
    """None if it is locked, or has to recover from a crash."""
    copy = os.path.join(folder, "backup")
    # Without its index, nobody has a write-ahead log open, and SQLite would create one to read it.
    is_readable = os.path.lexists(database + _LOG_INDEX) or not os.path.lexists(database + WAL)
    with suppress(BlockingIOError):
        return copy if is_readable and _transfer(database, "ro", copy) else None
    return None


def _back_up_at_rest(database: str, folder: str) -> str | None:
    """From a copy of its files. None if they are written to meanwhile."""
    import shutil

    at_rest, copy, before = os.path.join(folder, "files"), os.path.join(folder, "recovered"), stamp(database)
    with suppress(OSError):
        for suffix in ("", WAL, _ROLLBACK):
            if os.path.exists(database + suffix):
                shutil.copyfile(database + suffix, at_rest + suffix)
        return copy if stamp(database) == before and _transfer(at_rest, "rw", copy) else None
    return None


def restore_in_place(database: str, chunks: Iterable[bytes]) -> bool:
    """Replace its content in one transaction, if SQLite can. A new file would leave its programs with the old one."""
    with scratch.file_of(chunks) as copy:
        return is_database(copy) and _transfer(copy, "rw", database)


def has_same_rows(database: str, chunks: Iterable[bytes]) -> bool:
    """Whether a database differs from this content only as opening and closing it makes it differ."""
    with scratch.file_of(chunks) as earlier, sound_copy(database) as copy:
        with suppress(SQLiteError), opened(earlier) as one, opened(copy) as other:
            return all(old == new for old, new in itertools.zip_longest(one.iterdump(), other.iterdump()))
        return False


def _transfer(source: str, mode: str, target: str) -> bool:
    """False if one of them is corrupt, or their pages differ in size. Raises BlockingIOError if one is locked."""

    def give_up_if_busy(status: int, remaining: int, total: int) -> None:
        if status in (5, 6):  # SQLITE_BUSY and SQLITE_LOCKED, which Python would retry for ever
            raise BlockingIOError("another program has it locked")

    with suppress(SQLiteError), opened(source, mode) as reader, opened(target, "rwc") as writer:
        reader.backup(writer, progress=give_up_if_busy)  # in one step, as each write would restart it
        return True
    return False


@contextmanager
def opened(path: str, mode: str = "ro&immutable=1") -> Iterator[sqlite3.Connection]:
    """By default, in a way that makes no journal."""
    from pathlib import Path

    try:
        import sqlite3

        with closing(sqlite3.connect(f"{Path(path).as_uri()}?mode={mode}", uri=True, timeout=_BUSY_SECONDS)) as link:
            yield link
    except ImportError:
        raise SQLiteError from None
    except sqlite3.Error:
        raise SQLiteError from None


def data_folder_of(path: str, changed: Container[str]) -> str:
    """The server's data folder that a path lies in, if any. Its mark may be among the `changed` files, and gone."""
    for folder in ancestors(os.path.dirname(path)):
        if has_data_mark(folder) or any(os.path.join(folder, mark) in changed for mark in _DATA_MARKS[:3]):
            return folder
    return ""


@functools.lru_cache(maxsize=1024)
def has_data_mark(folder: str) -> bool:
    marks = [mark for mark in _DATA_MARKS if os.path.isfile(os.path.join(folder, mark))]
    return bool(marks) and (marks != ["CURRENT"] or any(name.startswith("MANIFEST-") for name in os.listdir(folder)))


def has_a_server(folder: str) -> bool:
    """A server has its process id in a file until it stops, or holds a lock. It may run in a container."""
    paths = {name: os.path.join(folder, name) for name in files.names_in(folder)}
    if any(name.endswith((".pid", "mongod.lock")) and os.path.getsize(path) for name, path in paths.items()):
        return True
    if "LOCK" not in paths or sys.platform == "win32":  # there, open files cannot be replaced anyway
        return False
    import fcntl

    try:
        with open(paths["LOCK"], "rb") as file:
            fcntl.lockf(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError:
        return True
    return False
