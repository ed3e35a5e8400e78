"""Runs the test command as Claude's own shell would."""

from __future__ import annotations

import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import time

from handrail.core import files, process
from handrail.core.annotations import Struct
from handrail.core.paths import find_repository
from handrail.core.session import Session
from handrail.core.worktrees import main_checkout
from handrail.host.environment import configured_bash
from handrail.toolchain.editable import redirect

MAX_SECONDS = 3600  # the handler's own timeout in hooks.json is a little longer
MAX_OUTPUT = 1_000_000
NOT_FOUND = 127
_PRINT_PATHS = r'printf "\0%s\0%s" "$PATH" "$PYTHONPATH"'


class OtherCodeError(Exception):
    """The tests would import the main checkout's code in place of the worktree's."""


class SuiteRun(Struct):
    status: int | None  # None after a timeout
    output: str  # the end of what was printed
    seconds: float


def run_tests(command: str, folder: str, timeout: float, session: Session) -> SuiteRun:
    # The tests have a process group of their own. If the host ends this hook, it must take them along.
    usual = signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    # Output goes to a file: a server that the tests leave running would hold a pipe open.
    descriptor, log = tempfile.mkstemp(prefix="handrail-tests-")
    os.close(descriptor)
    started = time.monotonic()
    try:
        try:
            shell = _shell(command, folder, log, session)
            status = process.run(shell, cwd=folder, timeout=min(timeout, MAX_SECONDS)).returncode
        except subprocess.TimeoutExpired:
            status = None
        with open(log, "rb") as file:
            file.seek(max(os.path.getsize(log) - MAX_OUTPUT, 0))
            return SuiteRun(status, file.read(MAX_OUTPUT).decode(errors="replace"), time.monotonic() - started)
    finally:
        signal.signal(signal.SIGTERM, usual)
        files.remove(log)


def _shell(command: str, folder: str, log: str, session: Session) -> list[str]:
    shell = configured_bash() or shutil.which("bash") or shutil.which("sh")
    if not shell:
        script = "& { " + command + " } 2>&1 | Out-File -Encoding utf8 '" + log.replace("'", "''") + "'"
        return ["powershell", "-NoProfile", "-Command", f"{script}; exit $LASTEXITCODE"]
    # Hooks do not get what env-setup activated, such as the virtual environment that has pytest.
    activated = filter(os.path.exists, files.read_json(session.path("environment.json")).get("env_files", []))
    setup = [f". {shlex.quote(path)}" for path in activated]
    if python_path := _python_path_for_worktree(shell, setup, folder):
        setup.append(f"export PYTHONPATH={shlex.quote(python_path)}")
    return [shell, "-c", "\n".join([f"exec >{shlex.quote(log)} 2>&1", *setup, command])]


def _python_path_for_worktree(shell: str, setup: list[str], folder: str) -> str:
    """env-setup sees to this too, but it may be off, or the user may have activated an environment beforehand."""
    top = find_repository(folder)
    if top is None or main_checkout(top) == top:
        return ""
    printed = process.run([shell, "-c", "\n".join([*setup, _PRINT_PATHS])], cwd=folder, timeout=30).stdout
    variables = dict(zip(("PATH", "PYTHONPATH"), os.fsdecode(printed).split("\0")[1:]))
    python_path = redirect(variables, main_checkout(top), top)
    if python_path is None:
        raise OtherCodeError
    return python_path
