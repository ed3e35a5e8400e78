"""Finding a Python that Claude Code can start. On Windows, `python3` is often missing or only opens the Store."""

from __future__ import annotations

import os
import subprocess
import sys

from handrail import OLDEST_PYTHON
from handrail.cli.install import CopyError
from handrail.core import process
from handrail.core.paths import is_within

NAMES = (("python3",), ("python",), ("py", "-3"))


class UnusableError(Exception):
    """A command does not start a Python that can run the hooks. The message says why."""


class TooOldError(UnusableError):
    """It starts, and a hook would have to hand over to a newer one."""


def version(python: tuple[str, ...], folders: list[str] | None = None) -> str:
    """The version of the interpreter that a command starts. `folders` replace PATH."""
    program = process.find(python[0], folders)
    if program is None:
        raise UnusableError("is not installed, or not on PATH")
    probe = "import sys; print('%d.%d.%d' % sys.version_info[:3])"
    try:
        done = process.run([program, *python[1:], "-ES", "-c", probe], timeout=20)
        numbers = tuple(map(int, done.stdout.split(b".")))
    except (OSError, ValueError, subprocess.TimeoutExpired):
        is_placeholder = "WindowsApps" in program
        raise UnusableError("is the Microsoft Store's placeholder" if is_placeholder else "does not start") from None
    found = ".".join(map(str, numbers))
    if numbers < OLDEST_PYTHON:
        raise TooOldError(f"is Python {found}")
    return found


def by_name() -> tuple[str, ...] | None:
    """The first of Python's usual names that works, and will go on working when the active environment is left."""
    environment = os.environ.get("VIRTUAL_ENV")
    lasting = [folder for folder in os.get_exec_path() if not (environment and is_within(folder, environment))]
    for python in NAMES:
        try:
            version(python, lasting)
        except UnusableError:
            continue
        return python
    return None


def for_settings(*, is_shared: bool) -> tuple[str, ...]:
    """Python by one of its names, or else the path of this interpreter, outside its virtual environment."""
    if python := by_name():
        return python
    if is_shared:
        raise CopyError(
            "none of python3, python and py starts Python 3.9 or later, and a shared settings file is no place for "
            "a path on this machine. Put Python on PATH, or use --local or --user."
        )
    return (getattr(sys, "_base_executable", sys.executable),)
