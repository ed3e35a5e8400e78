"""Reads the log's records one at a time, from any place, while hooks go on writing."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterator
from typing import NamedTuple

from handrail.core import audit_store
from handrail.core.events import Json
from handrail.core.worktrees import state_paths

_BYTES_PER_READ = 1 << 18


class Position(NamedTuple):
    """A place in the log. The default is its start."""

    file: str = ""
    offset: int = 0


class LogReader:
    """Iterating gives the records from `position` on, and moves it along. Iterate again for those written since."""

    def __init__(self, project: str, position: Position | None = None) -> None:
        self.folder, *self._older_folders = state_paths(project, "audit")
        self.damaged = 0  # lines that are no record
        self.too_new = 0  # records of a later format
        self.on_progress: Callable[[int], object] = lambda size: None
        self._file, self._offset = position or Position()

    @property
    def position(self) -> Position:
        return Position(self._file, self._offset)

    def __iter__(self) -> Iterator[Json]:
        decode = json.JSONDecoder().decode
        for line in self._lines():
            try:
                record = decode(line.decode())
                if record["v"] > audit_store.VERSION:
                    self.too_new += 1
                    continue
                is_record = isinstance(record["time"], str) and isinstance(record["type"], str)
            except (ValueError, LookupError, TypeError, RecursionError):
                is_record = False
            if is_record:
                yield record
            elif line.strip():
                self.damaged += 1

    def names(self) -> list[str]:
        """The log's files, in order. Those from when a worktree had a log of its own come first, as `#FOLDER/NAME`."""
        older = [f"#{os.path.join(each, name)}" for each in self._older_folders for name in audit_store.log_files(each)]
        return [*sorted(older), *audit_store.log_files(self.folder)]

    def _path(self, name: str) -> str:
        return name[1:] if name.startswith("#") else os.path.join(self.folder, name)

    def bytes_left(self) -> int:
        return sum(size for name, size in self._sizes() if name >= self._file) - self._offset

    def skip_to_time(self, stamp: str) -> None:
        """Pass over old files, keeping every record from `stamp` on, and the starts of the calls running then."""
        older = [name for name in self.names() if name < audit_store.file_name(stamp)]
        if len(older) > 1 and not self._older_folders:
            self._file, self._offset = older[-2], 0

    def skip_to_last(self, size: int) -> bool:
        """Move on to about `size` bytes before the end. Returns whether that left anything out."""
        if self.bytes_left() <= size:
            return False
        for name, length in reversed(self._sizes()):
            if length >= size:
                with open(self._path(name), "rb") as file:
                    file.seek(length - size)
                    file.readline()
                    self._file, self._offset = name, file.tell()
                break
            size -= length
        return True

    def _sizes(self) -> list[tuple[str, int]]:
        return [(name, os.path.getsize(self._path(name))) for name in self.names()]

    def _lines(self) -> Iterator[bytes]:
        names = [name for name in self.names() if name >= self._file]
        for name in names:
            if name != self._file:
                self._file, self._offset = name, 0
            try:
                yield from self._rest_of_file(may_grow=name == names[-1])
            except FileNotFoundError:
                continue  # it has just expired

    def _rest_of_file(self, may_grow: bool) -> Iterator[bytes]:
        with open(self._path(self._file), "rb") as file:
            if self._offset > os.fstat(file.fileno()).st_size:  # someone has emptied it
                self._offset = 0
            file.seek(self._offset)
            while lines := file.readlines(_BYTES_PER_READ):
                self.on_progress(file.tell() - self._offset)
                for line in lines:
                    if may_grow and not line.endswith(b"\n"):
                        return  # its writer may not be done
                    self._offset += len(line)
                    yield line
