"""Running another program, for a bounded time."""

from __future__ import annotations

import errno
import os
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence

from handrail.core.paths import ancestors

_BATCH_SUFFIXES = (".cmd", ".bat")
_WSL_FOLDERS = ("system32", "windowsapps")


def run(
    command: Sequence[str],
    *,
    timeout: float,
    cwd: str | None = None,
    stdin: bytes = b"",
    env: Mapping[str, str] | None = None,
    merge_stderr: bool = False,
) -> subprocess.CompletedProcess[bytes]:
    """Run a program to its end and capture its output.

    Raises OSError if it cannot start. At the timeout it is killed with all that it started, and
    `subprocess.TimeoutExpired` carries the output so far.
    """
    with subprocess.Popen(
        _windows_command_line(command, os.get_exec_path(env)) if sys.platform == "win32" else command,
        cwd=cwd,
        env=env,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT if merge_stderr else subprocess.PIPE,
        start_new_session=True,
    ) as child:
        try:
            stdout, stderr = child.communicate(stdin, timeout)
        except BaseException as error:
            kill_tree(child.pid)
            if sys.platform == "win32" and isinstance(error, subprocess.TimeoutExpired):
                child.kill()
                error.stdout, error.stderr = child.communicate(timeout=5)  # there, output is only had at its end
            raise
    return subprocess.CompletedProcess(command, child.returncode, stdout, stderr or b"")


def kill_tree(pid: int) -> None:
    """End a process that leads its own session, with all that it started."""
    if sys.platform == "win32":
        taskkill = os.path.join(os.environ.get("SYSTEMROOT", r"C:\Windows"), "System32", "taskkill.exe")
        subprocess.run([taskkill, "/F", "/T", "/PID", str(pid)], capture_output=True, check=False)
    else:
        try:
            os.killpg(pid, signal.SIGKILL)
        except (ProcessLookupError, PermissionError):  # macOS refuses to signal a group of zombies
            pass


def find_bash() -> str | None:
    """On Windows that is Git's, which is seldom on PATH. A `bash` in the system's own folders would start WSL."""
    if sys.platform != "win32":
        return find("bash")
    git = find("git")
    beside_git = [os.path.join(folder, "bin") for folder in ancestors(git)[2:4]] if git else []
    on_path = [each for each in os.get_exec_path() if not each.lower().rstrip("\\").endswith(_WSL_FOLDERS)]
    return find("bash", [*beside_git, *on_path])


def find(name: str, folders: list[str] | None = None) -> str | None:
    """A program in these folders, or on PATH. `shutil.which` alone could give a stranger's, in the working folder."""
    folders = list(filter(os.path.isabs, os.get_exec_path() if folders is None else folders))
    if sys.platform != "win32":
        import shutil

        return next(filter(shutil.which, (os.path.join(folder, name) for folder in folders)), None)
    suffixes = (".exe", *_BATCH_SUFFIXES)
    names = [name] if name.lower().endswith(suffixes) else [name + suffix for suffix in suffixes]
    paths = (os.path.join(folder, each) for folder in folders for each in names)
    return next(filter(os.path.lexists, paths), None)  # the Store's programs are links that lead nowhere


def _windows_command_line(command: Sequence[str], folders: list[str]) -> str:
    """Left to itself, Windows prefers a program in the working folder, and runs parts of a batch file's arguments."""
    name, *arguments = map(os.fspath, command)
    program = name if os.path.dirname(name) else find(name, folders)
    if program is None:
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), name)
    if not program.lower().endswith(_BATCH_SUFFIXES):
        return subprocess.list2cmdline([program, *arguments])
    return " ".join(map(_batch_word, [program, *arguments]))


def _batch_word(word: str) -> str:
    if word.count("%") > 1 or any(letter in word for letter in '"\r\n'):  # no quoting keeps these from cmd.exe
        raise OSError(errno.EINVAL, "a batch file cannot be given this argument", word)
    if word and not any(letter in word for letter in " \t&|<>^(),;"):
        return word
    backslashes = word[len(word.rstrip("\\")) :]  # doubled, or the last would escape the quote
    return f'"{word}{backslashes}"'
