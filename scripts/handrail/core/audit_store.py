"""A project's log files, and appending to them.

A file is named after the UTC time of its first record and is never renamed, so a name and an offset mark a place in
the log for as long as it is kept.
"""

import json
import os
import time

from handrail.config.schema import Audit
from handrail.core import files
from handrail.core.events import Json
from handrail.core.worktrees import shared_state_path

VERSION = 1


def folder(project: str) -> str:
    """All the worktrees of a project write to one log."""
    return shared_state_path(project, "audit")


def log_files(folder: str) -> list[str]:
    """The names of the log's files, oldest first."""
    return [name for name in files.names_in(folder) if name.endswith("Z.jsonl")]


def timestamp(seconds: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(seconds)) + f".{int(seconds % 1 * 1000):03}Z"


def file_name(stamp: str) -> str:
    return stamp.replace(":", "") + ".jsonl"


def encode(record: Json, stamp: str) -> bytes:
    line = json.dumps({"v": VERSION, "time": stamp, **record}, ensure_ascii=False, separators=(",", ":"))
    return line.encode(errors="replace") + b"\n"


def append(folder: str, records: list[Json], settings: Audit) -> None:
    with files.Lock(os.path.join(folder, "lock")):
        stamp = timestamp(time.time())  # read under the lock, so that the log is in order of time
        path = os.path.join(folder, _file_to_write(folder, stamp, settings))
        with open(path, "a+b", opener=files.open_private) as log:
            is_new = not log.tell()
            if not is_new:
                log.seek(-1, os.SEEK_END)
            # A writer that was killed, or ran out of space, may have left half a line.
            fresh_line = b"" if log.read(1) in (b"", b"\n") else b"\n"
            log.write(fresh_line + b"".join(encode(record, stamp) for record in records))
        if is_new:
            files.expire((os.path.join(folder, name) for name in log_files(folder)[:-1]), settings.keep_days * 86400)


def _file_to_write(folder: str, stamp: str, settings: Audit) -> str:
    """The newest file, unless it is full or from another day. Daily files let old records expire on time."""
    fresh = file_name(stamp)
    if not (names := log_files(folder)):
        return fresh
    newest = names[-1]
    if newest[:10] == fresh[:10] and os.path.getsize(os.path.join(folder, newest)) < settings.rotate_mb * 1e6:
        return newest
    return max(fresh, newest)  # the names stay in order if the clock is set back
