"""Gives one file its style, once nobody else is writing to it."""

import os
import shutil
import stat
import sys
import time

from handrail.config.schema import Normalize
from handrail.core import files, process
from handrail.core.paths import find_repository
from handrail.core.worktrees import git_folder
from handrail.hooks.normalize.style import is_as_checked_out, is_text, style_for

MAX_BYTES = 10_000_000
REST_SECONDS = 0.3
PATIENCE_SECONDS = 3.0  # closing a file raises no event, so this is the only chance until its next change

_GIT_OPERATIONS = ("rebase-merge", "rebase-apply", "sequencer", "BISECT_START")


def repair(path: str, project: str, config: Normalize, *, is_complete: bool) -> bool:
    """Whether the file was changed. `is_complete` says that its writer is known to have finished."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while time.monotonic() < deadline:
        try:
            status = os.stat(path)
            if not stat.S_ISREG(status.st_mode) or not status.st_mode & stat.S_IWUSR or status.st_size > MAX_BYTES:
                return False
            old = files.read(path)
            new = style_for(path, old, project, config).apply(old) if is_text(old) else old
            if new == old or is_as_checked_out(path, old) or (not is_complete and _is_git_at_work(path)):
                return False
            is_at_rest = is_complete or abs(time.time() - os.stat(path).st_mtime) >= REST_SECONDS
            if is_at_rest and rewrite_alone(path, old, new):
                return True
        except (FileNotFoundError, NotADirectoryError, PermissionError):
            return False
        time.sleep(REST_SECONDS)
    return False


def _is_git_at_work(path: str) -> bool:
    """Whether git is stepping through commits. It would stop at a file that differs from what it checked out."""
    if not (top := find_repository(os.path.dirname(path))):
        return False
    return any(os.path.exists(os.path.join(git_folder(top), name)) for name in _GIT_OPERATIONS)


def rewrite_alone(path: str, old: bytes, new: bytes) -> bool:
    """Change a file from `old` to `new`. Returns False, and writes nothing, if it is in use or no longer `old`.

    A program that still writes to it would go on writing to the old file after a rename, or past the end of a
    shortened one.
    """
    if sys.platform == "linux":
        import fcntl
        import signal

        # The kernel grants a lease only to a file's sole user, and holds up whoever opens the file until it ends.
        signal.signal(signal.SIGIO, signal.SIG_IGN)  # how it tells that someone waits
        with open(path, "r+b", buffering=0) as file:
            try:
                fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_WRLCK)
            except BlockingIOError:
                return False
            except OSError:
                pass  # another user's file, or a file system without leases
            else:
                if is_unchanged := file.read() == old:
                    files.overwrite(file, old, new)
                return is_unchanged
    try:
        return not _is_open(path) and files.rewrite(path, old, new)
    except PermissionError:
        return False  # on Windows, someone has opened it since


def _is_open(path: str) -> bool:
    if sys.platform == "win32":
        import ctypes

        # Asking for sole use fails while anyone else has the file open.
        read, share_nothing, existing = 1, 0, 3
        handle = ctypes.windll.kernel32.CreateFileW(path, read, share_nothing, None, existing, 0, None)
        return handle == -1 or not ctypes.windll.kernel32.CloseHandle(handle)

    lsof = shutil.which("lsof") or shutil.which("/usr/sbin/lsof")
    return lsof is not None and bool(process.run([lsof, "-t", "--", path], timeout=10).stdout)
