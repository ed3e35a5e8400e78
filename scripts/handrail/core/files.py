"""Writing files so that a crash, a full disk or a parallel process leaves none half written."""

from __future__ import annotations

import errno
import json
import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from io import FileIO

from handrail.core.annotations import Any, TypeVar

Result = TypeVar("Result")

NO_SOURCE = (".git", "node_modules")
_SIGNS_OF_NO_SOURCE = ("pyvenv.cfg", "conda-meta", "CACHEDIR.TAG")

_RETRY_SECONDS = 0.01
_MOST_RETRIES = 50
_SF_DATALESS = 0x40000000  # `stat` has it from Python 3.13 on


def make_folder(path: str) -> str:
    """Create a folder and its missing parents, each readable by the owner only."""
    if not os.path.isdir(path):
        parent = os.path.dirname(path)
        if parent != path:
            make_folder(parent)
        os.makedirs(path, 0o700, exist_ok=True)
    return path


def open_private(path: str, flags: int) -> int:
    """An `opener` for `open` that creates the file, and its folder, for the owner only."""
    make_folder(os.path.dirname(path))
    return os.open(path, flags, 0o600)


def read(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read()


def chunks(path: str, size: int = 1 << 20) -> Iterator[bytes]:
    with open(path, "rb") as file:
        while chunk := file.read(size):
            yield chunk


def sha256(path: str) -> str:
    import hashlib

    digest = hashlib.sha256()
    for chunk in chunks(path):
        digest.update(chunk)
    return digest.hexdigest()


def peek(path: str, limit: int = -1) -> bytes:
    """A file that may not be there, or its start. One that cannot be read is empty, as is a pipe or a device."""
    if not os.path.isfile(path):
        return b""
    try:
        with open(path, "rb") as file:
            return file.read(limit)
    except OSError:
        return b""


def _patiently(action: Callable[..., Result], *paths: str) -> Result:
    """Windows refuses access to a file that is in use, as by a parallel hook or a virus scanner for a moment."""
    for _ in range(_MOST_RETRIES if sys.platform == "win32" else 0):
        try:
            return action(*paths)
        except PermissionError:
            time.sleep(_RETRY_SECONDS)
    return action(*paths)


def _make_removable(path: str) -> None:
    """Windows neither deletes nor replaces a read-only file. Elsewhere, only its folder has a say."""
    if sys.platform == "win32" and os.path.isfile(path) and not os.access(path, os.W_OK):
        os.chmod(path, 0o600)


class Replacement:
    """Replaces a file in one step: a `with` block builds the new one at the path that it is given.

    If the block raises, the file stays as it was and nothing is left behind.
    """

    def __init__(self, path: str) -> None:
        self.path = path  # the block may change it, if the name depends on the content
        self._temporary = os.path.join(os.path.dirname(path), f".handrail-{os.urandom(6).hex()}.tmp")

    def __enter__(self) -> str:
        return self._temporary

    def __exit__(self, error_type: object, *details: object) -> None:
        try:
            if error_type is None:
                _make_removable(self.path)
                _patiently(os.replace, self._temporary, self.path)
        finally:
            if os.path.lexists(self._temporary):
                remove(self._temporary)


def write(path: str, data: bytes, *, like: os.stat_result | None = None) -> None:
    """Replace a file in one step. It is private, unless it takes the mode and owner of `like`."""
    with Replacement(path) as temporary:
        with open(temporary, "xb", opener=open_private) as file:
            file.write(data)
        if like:
            if sys.platform != "win32":
                os.chown(temporary, like.st_uid, like.st_gid)
            os.chmod(temporary, like.st_mode)


def rewrite(path: str, old: bytes, new: bytes) -> bool:
    """Change a user's file from `old` to `new`, keeping its mode, owner and links.

    Returns False, and writes nothing, if there is no difference or the file no longer holds `old`.
    """
    path = os.path.realpath(path)
    if old == new or read(path) != old:
        return False
    status = os.stat(path)
    if status.st_nlink == 1:  # a rename would part the file from its other names
        try:
            write(path, new, like=status)
            return True
        except OSError as error:
            # It belongs to another user, its folder is read-only, or it is mounted into a container on its own.
            if error.errno not in (errno.EPERM, errno.EACCES, errno.EROFS, errno.EBUSY):
                raise
    with open(path, "r+b", buffering=0) as file:
        overwrite(file, old, new)
    return True


def overwrite(file: FileIO, old: bytes, new: bytes) -> None:
    """Change an open text file in place. Between the steps it holds one whole text, and blank lines after it."""
    growth = b"\n" * (len(new) - len(old))  # growing first finds a full disk before any text is replaced
    file.seek(len(old))
    if file.write(growth) != len(growth):
        file.truncate(len(old))
        raise OSError(f"no space left to rewrite {file.name!s}")
    file.seek(0)
    file.write(new.ljust(len(old), b"\n"))
    file.truncate(len(new))


def remove(path: str) -> None:
    try:
        _make_removable(path)
        _patiently(os.remove, path)
    except FileNotFoundError:
        pass


def remove_tree(folder: str) -> None:
    """Remove as much as can be removed of a folder that handrail made."""
    import contextlib
    import shutil

    for parent, _, names in os.walk(folder) if sys.platform == "win32" else ():
        for name in names:
            with contextlib.suppress(OSError):
                _make_removable(os.path.join(parent, name))  # git's packs are read-only
    shutil.rmtree(folder, ignore_errors=True)


def discard(path: str) -> None:
    """Remove a file or a folder of handrail's. A folder is renamed first, so that it is never seen in part."""
    if os.path.isdir(path) and not os.path.islink(path):
        os.rename(path, doomed := os.path.join(os.path.dirname(path), f".{os.urandom(6).hex()}.tmp"))
        remove_tree(doomed)
    else:
        remove(path)


def expire(paths: Iterable[str], seconds: float) -> None:
    """Remove those of handrail's files that nobody has written for so long."""
    for path in paths:
        try:
            if os.stat(path).st_mtime < time.time() - seconds:
                os.remove(path)
        except OSError:
            pass  # a parallel hook removed it, or on Windows holds it


def walk(top: str, enters: Callable[[str], bool] | None = None) -> Iterator[tuple[str, list[os.DirEntry[str]]]]:
    """A project's folders and their entries, level by level. It skips links, and what is installed or cached."""
    folders = [top]
    for folder in folders:  # the list grows meanwhile
        try:
            with os.scandir(folder) as scan:
                entries = sorted((entry for entry in scan if entry.name not in NO_SOURCE), key=lambda entry: entry.name)
        except OSError:
            continue
        if folder == top or not any(entry.name in _SIGNS_OF_NO_SOURCE for entry in entries):
            yield folder, entries
            folders += filter(enters, (entry.path for entry in entries if entry.is_dir(follow_symlinks=False)))


def members(archive: str, most: int | None = None) -> dict[str, int]:
    """The names and sizes in a zip or tar file. A damaged one has none."""
    import itertools
    import tarfile
    import zipfile
    import zlib

    try:
        if zipfile.is_zipfile(archive) and not tarfile.is_tarfile(archive):  # a tar may end with a zip file
            with zipfile.ZipFile(archive) as zipped:
                return {each.filename: each.file_size for each in zipped.infolist()[:most]}
        with tarfile.open(archive) as tape:
            return {each.name: each.size for each in itertools.islice(tape, most)}
    except (OSError, EOFError, zlib.error, tarfile.TarError, zipfile.BadZipFile):
        return {}


def paths_in(folder: str) -> list[str]:
    return [os.path.join(folder, name) for name in names_in(folder)]


def names_in(folder: str) -> list[str]:
    """In order. A folder that does not exist or cannot be read has none."""
    try:
        return sorted(os.listdir(folder))
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return []


def is_evicted(path: str) -> bool:
    """Whether macOS has a file or folder only in iCloud. Reading or listing it would wait for the download."""
    return sys.platform == "darwin" and (status := lstat(path)) is not None and bool(status.st_flags & _SF_DATALESS)


def is_mine(path: str) -> bool:
    return (status := lstat(path)) is not None and (sys.platform == "win32" or status.st_uid == os.getuid())


def lstat(path: str) -> os.stat_result | None:
    """None if there is no such file, or no way to it."""
    try:
        return os.lstat(path)
    except OSError:
        return None


def modified(path: str) -> float:
    """0 if there is no such file."""
    status = lstat(path)
    return status.st_mtime if status else 0


def read_json(path: str) -> dict[str, Any]:
    """An object that `write_json` stored. A missing or damaged one is empty, so use this for caches and notes only."""
    try:
        value = json.loads(_patiently(read, path))
    except (OSError, ValueError):
        return {}
    return value if isinstance(value, dict) else {}


def read_json_lines(path: str, containing: bytes = b"") -> Iterator[dict[str, Any]]:
    """The objects in a log, if there is one. A line is skipped if its writer was killed."""
    if not os.path.exists(path):
        return
    with open(path, "rb") as log:
        for line in (line for line in log if containing in line):
            try:
                record = json.loads(line)
            except ValueError:
                continue
            if isinstance(record, dict):
                yield record


def write_json(path: str, value: dict[str, Any]) -> None:
    write(path, json.dumps(value).encode())


class Lock:
    """Excludes other processes for the length of a `with` block. The system frees it if its holder dies.

    Any number may hold it `shared` at once. Without `wait`, a lock that is taken raises BlockingIOError.
    """

    def __init__(self, path: str, *, shared: bool = False, wait: bool = True) -> None:
        self._path = path
        self._shared = shared
        self._wait = wait

    def __enter__(self) -> None:
        self._descriptor = open_private(self._path, os.O_RDWR | os.O_CREAT)
        try:
            self._acquire()
        except BaseException:
            os.close(self._descriptor)
            raise

    def _acquire(self) -> None:
        if sys.platform == "win32":
            import msvcrt

            # Windows only locks ranges of bytes. So each sharer takes one byte at random, and an exclusive holder all.
            start, length = (int.from_bytes(os.urandom(3), "big"), 1) if self._shared else (0, 1 << 24)
            os.lseek(self._descriptor, start, os.SEEK_SET)
            while True:
                try:
                    msvcrt.locking(self._descriptor, msvcrt.LK_NBLCK, length)  # LK_LOCK tries only once a second
                    return
                except OSError as error:
                    if error.errno in (errno.EBADF, errno.EINVAL):  # not "unless EACCES": Wine leaves an earlier one
                        raise
                    if not self._wait:
                        raise BlockingIOError from None
                    time.sleep(_RETRY_SECONDS)
        else:
            import fcntl

            mode = fcntl.LOCK_SH if self._shared else fcntl.LOCK_EX
            fcntl.flock(self._descriptor, mode if self._wait else mode | fcntl.LOCK_NB)

    def __exit__(self, *exception: object) -> None:
        os.close(self._descriptor)
