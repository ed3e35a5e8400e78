"""The content of file versions, by id.

An id is git's SHA-1 for a blob with the file's bytes, so equal content is stored once. What a commit or the index has
is not stored again, but read from git. Such an id may be a SHA-256, or begin with the conversion that a checkout makes:
`crlf:` and the blob, or `lfs:` and the LFS object.
"""

from __future__ import annotations

import io
import itertools
import os
import stat
import sys
import time
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress

from handrail.core import files, git
from handrail.history import databases
from handrail.history.records import FileVersion, grouped
from handrail.history.store import Store

TYPE_CHECKING = False
if TYPE_CHECKING:
    import hashlib

CRLF = "crlf:"
LFS = "lfs:"
LARGEST_READ = 2_000_000  # of a text that is compared or merged
PIECE = 1 << 16  # a larger file is stored in pieces, so that a changed page of a database costs little more
DISK_BLOCK = 4096

_WHOLE, _PIECES = b"w", b"p"  # the first byte of an object. The second kind lists the ids of its pieces
_MOST_BYTES_FETCHED = 16_000_000


class _NotReadError(Exception):
    """A file cannot be read, or not in the time that is left."""


class DamagedError(Exception):
    """A version's content is missing, or is not what its id says."""

    def __str__(self) -> str:
        return "its copy is missing or damaged"


def blob_id(data: bytes) -> str:
    digest = _digest(len(data))
    digest.update(data)
    return digest.hexdigest()


def _digest(size: int) -> hashlib._Hash:
    if size <= 4 * PIECE and "hashlib" not in sys.modules:  # loading OpenSSL would add a tenth to a hook's time
        with suppress(ImportError):  # some Pythons are built with OpenSSL's alone
            return __import__("_sha1").sha1(b"blob %d\0" % size)  # type: ignore[no-any-return]
    import hashlib

    return hashlib.sha1(b"blob %d\0" % size, usedforsecurity=False)


class Objects:
    """Writing needs the store's lock. With `is_dry`, ids are worked out and nothing is written."""

    def __init__(self, store: Store, *, is_dry: bool = False) -> None:
        self.store = store
        self._is_dry = is_dry
        self._from_git: dict[str, bytes] = {}
        self.merged: dict[str, bytes] = {}  # what a plan has worked out, and no store has
        self.distrusts = False  # whether an object that is there already is checked, and written again if damaged
        self.added = 0  # bytes on disk
        self.deadline = float("inf")  # a `time.monotonic()` after which no more files are read

    def path(self, id: str) -> str:
        return self.store.path("objects", id[:2], id[2:])

    def put_file(self, path: str, *, known: str = "") -> FileVersion | None:
        """Store a file or a link, if it can be read, unless its id is `known`. A database includes its journals."""
        status = files.lstat(path)
        if status and stat.S_ISLNK(status.st_mode):
            target = os.fsencode(os.readlink(path))
            return FileVersion(self.put_bytes(target), status.st_mode, len(target))
        if not status or not stat.S_ISREG(status.st_mode):
            return None
        try:
            if not databases.has_journal(path):
                id = self.put_chunks(status.st_size, self._read_file(path, status.st_size), known)
                if files.modified(path) == status.st_mtime or not databases.is_database(path):
                    return FileVersion(id, status.st_mode, status.st_size)
            with databases.sound_copy(path) as copy:
                size = os.path.getsize(copy)
                return FileVersion(self.put_chunks(size, self._read_file(copy, size), known), status.st_mode, size)
        except _NotReadError:
            return None

    def _read_file(self, path: str, size: int) -> Iterator[bytes]:
        try:
            with open(path, "rb") as file:
                while size:
                    piece = file.read(min(size, PIECE))
                    if not piece or time.monotonic() > self.deadline:
                        raise _NotReadError
                    size -= len(piece)
                    yield piece
        except OSError:
            raise _NotReadError from None

    def put_bytes(self, data: bytes) -> str:
        return self.put_chunks(len(data), (data[start : start + PIECE] for start in range(0, len(data), PIECE)))

    def put_chunks(self, size: int, chunks: Iterable[bytes], known: str = "") -> str:
        """`chunks` have `size` bytes in all, and each becomes a piece."""
        if size <= PIECE:
            data = b"".join(chunks)
            id = blob_id(data)
            return id if id == known else self._write(id, _WHOLE, data)
        digest, pieces = _digest(size), []
        for chunk in chunks:
            digest.update(chunk)
            pieces.append(self._write(blob_id(chunk), _WHOLE, chunk))
        return self._write(digest.hexdigest(), _PIECES, " ".join(pieces).encode())

    def _write(self, id: str, kind: bytes, data: bytes) -> str:
        existing = files.lstat(self.path(id))
        is_there = existing and existing.st_size and not (self.distrusts and self._unpack(id) is None)
        if not self._is_dry and not is_there:
            sample = data[:DISK_BLOCK]  # trying all of a video would take ten times as long as copying it
            shrinks = sample == data or len(zlib.compress(sample, 1)) < 0.95 * len(sample)
            packed = zlib.compress(kind + data, 1 if shrinks else 0)
            files.write(self.path(id), packed)
            self.added += on_disk(len(packed))
        return id

    def is_damaged(self, version: FileVersion) -> bool:
        """Nothing is flushed to disk, so a power cut can leave a copy empty or full of zeros. git is not asked."""
        return any(self._unpack(id) is None for id in self.parts(version))

    def parts(self, version: FileVersion) -> list[str]:
        """The objects that a stored version consists of."""
        stored = self._unpack(version.id) if version.size > PIECE else None
        return [version.id, *stored[1:].decode().split()] if stored and stored.startswith(_PIECES) else [version.id]

    def _unpack(self, id: str) -> bytes | None:
        with suppress(OSError, zlib.error):
            return zlib.decompress(files.read(self.path(id)))
        return None

    def read(self, version: FileVersion | None) -> bytes | None:
        """None if there is no file, no sound copy, or more than `LARGEST_READ` of it."""
        with suppress(DamagedError):
            return b"".join(self.chunks(version)) if version and version.size <= LARGEST_READ else None
        return None

    def start_of(self, version: FileVersion) -> bytes:
        """Enough to tell a file's kind. Nothing if it has no sound copy."""
        with suppress(DamagedError):
            return next(self.chunks(version), b"")[:PIECE]
        return b""

    def chunks(self, version: FileVersion) -> Iterator[bytes]:
        """The content is checked against its id, so it may be the end of the stream that raises DamagedError."""
        id = version.id
        if not version.is_copied:
            raise DamagedError
        if id in self.merged:
            yield self.merged[id]
        elif id.startswith(LFS):
            yield from self._lfs_chunks(id.removeprefix(LFS))
        elif (stored := self._unpack(id)) is None:
            self.fetch([version])
            if (data := self._from_git.get(id.removeprefix(CRLF))) is None:
                raise DamagedError
            yield data.replace(b"\n", b"\r\n") if id.startswith(CRLF) else data
        else:
            pieces = map(self._unpack, stored[1:].decode().split()) if stored.startswith(_PIECES) else [stored]
            yield from _checked((piece[1:] if piece else b"" for piece in pieces), _digest(version.size), id)

    def has(self, version: FileVersion) -> bool:
        """Whether the store has a copy of its own, as opposed to relying on git."""
        return os.path.exists(self.path(version.id))

    def is_sound(self, version: FileVersion) -> bool:
        with suppress(DamagedError):
            return sum(map(len, self.chunks(version))) == version.size
        return False

    def same(self, one: FileVersion | None, other: FileVersion | None) -> bool:
        """Whether two versions are alike, though git may know the content of one by another kind of id."""
        if one and other and one != other and (one.mode, one.size) == (other.mode, other.size):
            return self.own_id(one) == self.own_id(other)
        return one == other

    def own_id(self, version: FileVersion) -> str:
        dry = Objects(self.store, is_dry=True)
        with suppress(DamagedError):
            return version.id if len(version.id) == 40 else dry.put_chunks(version.size, self.chunks(version))
        return version.id

    def prefetching(self, versions: dict[str, FileVersion]) -> Iterator[tuple[str, FileVersion]]:
        """The same items, with the versions that git has fetched ahead in batches."""
        totals = itertools.accumulate(version.size for version in versions.values())
        for batch in grouped(zip((total // _MOST_BYTES_FETCHED for total in totals), versions.items())).values():
            self._from_git.clear()
            self.fetch(version for _, version in batch)
            yield from batch

    def fetch(self, versions: Iterable[FileVersion | None]) -> None:
        """Get many versions from git at once, ahead of reading them."""
        ids = {each.id for each in versions if each and each.is_copied and not each.id.startswith(LFS)}
        wanted = {id.removeprefix(CRLF) for id in ids if id and self._unpack(id) is None} - self._from_git.keys()
        for folder in self.git_folders() if wanted else ():
            self._from_git.update(blobs_in(folder, wanted))
            if not (wanted := wanted - self._from_git.keys()):
                break

    def _lfs_chunks(self, oid: str) -> Iterator[bytes]:
        import hashlib

        path = next(filter(os.path.isfile, (lfs_path(folder, oid) for folder in self.git_folders())), None)
        return _checked(files.chunks(path, PIECE) if path else (), hashlib.sha256(), oid)

    def git_folders(self) -> list[str]:
        """The mirrors, and then the repositories themselves, which have what was too large to mirror."""
        live = [files.read_json(note).get("folder", "") for note in files.paths_in(self.store.path("repositories"))]
        folders = [*files.paths_in(self.store.path("mirrors")), *live]
        return [folder for folder in folders if folder and os.path.isdir(os.path.join(folder, "objects"))]


def _checked(chunks: Iterable[bytes], digest: hashlib._Hash, id: str) -> Iterator[bytes]:
    for chunk in chunks:
        digest.update(chunk)
        yield chunk
    if digest.hexdigest() != id:
        raise DamagedError


def read_small(path: str) -> bytes | None:
    """As `Objects.read`, for a file as it is now."""
    with suppress(OSError):
        return files.read(path) if os.path.isfile(path) and os.path.getsize(path) <= LARGEST_READ else None
    return None


def blobs_in(folder: str, ids: Iterable[str]) -> dict[str, bytes]:
    """Those of these blobs of which a git folder has a sound copy."""
    try:
        output = git.run_in(folder, "cat-file", "--batch", stdin="".join(f"{id}\n" for id in ids).encode(), timeout=60)
    except git.GitError:
        return {}
    found, stream = {}, io.BytesIO(output)
    for id, *kind_and_size in (header.decode().split() for header in stream):
        if len(kind_and_size) == 2 and git.is_blob(data := stream.read(int(kind_and_size[1]) + 1)[:-1], id):
            found[id] = data
    return found


def lfs_path(git_folder: str, oid: str) -> str:
    return os.path.join(git_folder, "lfs", "objects", oid[:2], oid[2:4], oid)


def on_disk(size: int) -> int:
    """The room that a file of this size takes."""
    return (size // DISK_BLOCK + 1) * DISK_BLOCK
