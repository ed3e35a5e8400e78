"""Finds and remembers a Python that can run handrail, when the running one is too old. It parses on any Python 3."""

import json
import os
import sys

from handrail import OLDEST_PYTHON
from handrail.state import state_folder

# Where interpreters are installed without being first on PATH.
_USUAL_FOLDERS = """
    /usr/bin /usr/local/bin /opt/homebrew/bin $PYENV_ROOT/versions/*/bin ~/.pyenv/versions/*/bin
    ~/.asdf/installs/python/*/bin ~/.local/share/mise/installs/python/*/bin ~/.local/share/uv/python/*/bin
    $LOCALAPPDATA/Programs/Python/*
""".split()
_NAMES = r"python(3|3\.9|3\.\d\d)?(\.exe)?$"
_PROBE = "import sys; sys.version_info >= " + repr(OLDEST_PYTHON) + " and print(sys.executable)"


def hand_over(arguments: "list[str]") -> str:
    """Become a newer Python with these arguments. If there is none, return the cause and the cure."""
    python = _remembered() or _search()
    if python and sys.platform == "win32":  # where exec would return to the caller at once
        import subprocess

        sys.exit(subprocess.call([python] + arguments))
    if python:
        os.execv(python, [python] + arguments)
    return (
        "handrail needs Python {0}.{1} or later, and found none: {2} is Python {3}. Install a newer one, for example "
        "with `pyenv install 3.12`, `uv python install` or your package manager. It need not be the project's Python."
    ).format(OLDEST_PYTHON[0], OLDEST_PYTHON[1], sys.executable, sys.version.split()[0])


def _remembered() -> str:
    try:
        with open(_note(), encoding="utf-8") as file:
            python, signature = json.load(file)
        return str(python) if signature == _signature(python) else ""
    except (OSError, ValueError, TypeError):
        return ""


def _search() -> str:
    import subprocess

    for candidate in _candidates():
        try:
            probe = [candidate, "-IS", "-c", _PROBE]
            answer = subprocess.check_output(probe, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL, timeout=10)
        except (OSError, subprocess.SubprocessError):
            continue
        python = os.path.realpath(os.fsdecode(answer.strip()))  # what a shim starts, so that it is not needed again
        if answer.strip() and os.path.isfile(python):
            _remember(python)
            return python
    return ""


def _candidates() -> "list[str]":
    """Programs that may be a Python. One that came with the working folder's repository is never run."""
    import glob
    import re

    usual = [glob.glob(os.path.expandvars(os.path.expanduser(pattern))) for pattern in _USUAL_FOLDERS]
    folders = os.get_exec_path() + [folder for found in usual for folder in sorted(found, reverse=True)]
    return [
        os.path.join(folder, name)
        for folder in folders
        if os.path.isabs(folder) and os.access(folder, os.R_OK) and os.path.isdir(folder) and not _is_in_project(folder)
        for name in sorted(os.listdir(folder))
        if re.match(_NAMES, name)
    ]


def _is_in_project(folder: str) -> bool:
    above = [os.getcwd()]
    while os.path.dirname(above[-1]) != above[-1]:
        above.append(os.path.dirname(above[-1]))
    top = next((each for each in above if os.path.exists(os.path.join(each, ".git"))), above[0])
    holds_home = os.path.join(os.path.realpath(os.path.expanduser("~")), "").startswith(os.path.join(top, ""))
    return not holds_home and os.path.join(os.path.realpath(folder), "").startswith(os.path.join(top, ""))


def _remember(python: str) -> None:
    try:
        os.makedirs(state_folder(), 0o700, exist_ok=True)
        with open(_note(), "w", encoding="utf-8") as file:
            json.dump([python, _signature(python)], file)
    except OSError:
        pass  # then each start searches again


def _signature(python: str) -> "list[float]":
    status = os.stat(python)
    return [status.st_size, status.st_mtime]


def _note() -> str:
    return os.path.join(state_folder(), "python.json")
