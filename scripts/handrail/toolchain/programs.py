"""Finding a tool's program without trusting the repository, and running it."""

from __future__ import annotations

import functools
import os
import re
import shlex
import subprocess
import sys
import time
from collections.abc import Container, Iterator, Mapping, Sequence

from handrail.core import git, process
from handrail.core.paths import display_path, is_within
from handrail.core.redact import redact
from handrail.core.text import printable
from handrail.core.worktrees import main_checkout
from handrail.toolchain.environments import objection, remedy, vouches_for
from handrail.toolchain.evidence import matching_files
from handrail.toolchain.file_context import FileContext

_BIN = "Scripts" if sys.platform == "win32" else "bin"
_ENVIRONMENTS = ((".venv", _BIN), ("venv", _BIN), (".conda", _BIN), ("node_modules", ".bin"))
_SCRIPT_CONFIGS = "*.config.*[jt]s .*rc.*[jt]s .prettierrc* .eslintrc*"
_VARIABLES = {"NO_COLOR": "1", "RUSTUP_AUTO_INSTALL": "0", "PYTHONDONTWRITEBYTECODE": "1", "PYTHONUTF8": "1"}


class ToolError(Exception):
    """A tool gave no answer. The message says why."""


class ToolFailedError(ToolError):
    """The tool ran, and exited with a failure."""


class OutOfTimeError(ToolError):
    """The tool was stopped."""


def installed(name: str, context: FileContext, *, code_in: str | None = None) -> str | None:
    """The program in the project's own dependencies, unless those came with the project."""
    for environment, program in _in_environments(name, context):
        is_own = not objection(environment, context.project) and not _is_planted(program, context)
        if is_own and (not code_in or vouches_for(environment, code_in, context.project)):
            return program
    return None


def find(name: str, context: FileContext, *, code_in: str | None = None) -> str:
    """The project's own program, else the one on PATH. `code_in` is a config that would make it load code."""
    if program := installed(name, context, code_in=code_in):
        return program
    if not code_in:
        for folder in os.get_exec_path():
            if (program := process.find(name, [folder])) and not _is_planted(program, context):
                return program
    for environment, _ in _in_environments(name, context):
        if why := objection(environment, context.project):
            place = printable(display_path(environment, context.outermost))
            raise ToolError(f"{name} is not run from {place}, which {why}; {remedy(why)}")
    if code_in and installed(name, context):
        raise _not_the_projects(code_in, name, context)
    if code_in:
        risk = f"{os.path.basename(code_in)} can load code"
        raise ToolError(f"{risk}, so {name} runs only from the project's own dependencies; install them")
    raise ToolError(f"{name} is not installed; add it to the project's environment or to PATH")


def _not_the_projects(config: str, name: str, context: FileContext) -> ToolError:
    return ToolError(
        f"{printable(display_path(config, context.outermost))} can load code and is not part of this repository, so "
        f"{name} is not run there; if you trust it, `git add` it or open its folder"
    )


def _in_environments(name: str, context: FileContext) -> Iterator[tuple[str, str]]:
    """Each environment that has the program, and its path there. A linked worktree borrows the main checkout's."""
    for folder in dict.fromkeys([*context.folders, *map(main_checkout, context.folders), *context.install_folders]):
        for environment, programs in _ENVIRONMENTS:
            if program := process.find(name, [os.path.join(folder, environment, programs)]):
                yield os.path.join(folder, environment), program


def _is_planted(program: str, context: FileContext) -> bool:
    linked = os.path.join(os.path.realpath(os.path.dirname(program)), os.path.basename(program))
    routes = {program, linked, os.path.realpath(program)}
    tops = (context.outermost, main_checkout(context.top))
    return any(is_within(route, top) and _is_tracked(route) for route in routes for top in tops)


_is_tracked = functools.cache(git.is_tracked)


def user_program(command: str, context: FileContext, folder: str) -> str:
    """The program of a command from the config, which runs in `folder`."""
    name = os.path.expanduser(_words(command)[0])
    if config := _guests_config(context, folder):
        raise _not_the_projects(config, name, context)
    if not os.path.dirname(name):
        return find(name, context)
    path = os.path.normpath(os.path.join(folder, name))
    # A user's own config applies in a stranger's repository too.
    if not os.path.isabs(name):
        if git.is_tracked(path):
            raise ToolError(f"the repository tracks {name}; if you trust it, name its interpreter first")
        environment, programs = os.path.split(os.path.dirname(path))
        if (os.path.basename(environment), programs) in _ENVIRONMENTS and (why := objection(environment, folder)):
            raise ToolError(f"{name} is not run: {os.path.basename(environment)} {why}")
    return path


def _guests_config(context: FileContext, project: str) -> str | None:
    """A config that may be a script, in a folder that merely lies inside the project."""
    inside = [folder for folder in context.install_folders if is_within(folder, project)]
    places = (os.path.join(folder, name) for folder in inside for name, _ in _ENVIRONMENTS)
    own = (path for path in places if os.path.isdir(path) and not objection(path, project))
    trusted = [os.path.join(project, "."), *own]
    configs = (path for folder in inside for path in matching_files(folder, _SCRIPT_CONFIGS))
    return next((path for path in configs if not any(vouches_for(each, path, project) for each in trusted)), None)


def user_arguments(command: str, path: str) -> list[str]:
    """A configured command's arguments for one file. Inside a script, as after `sh -c`, its name must stay text."""
    program, *words = _words(command)
    is_shell = os.path.basename(program) in ("sh", "bash", "dash", "zsh", "ksh")
    arguments = []
    for previous, word in zip(["", *words], words):
        is_script = word != "{file}" and re.fullmatch(r"-[a-z]*[ce]|--eval|-Command|/[cC]", previous)
        if "{file}" not in word or not is_script:
            arguments.append(word.replace("{file}", path))
        elif is_shell:
            script = re.sub(r"""(["']?)\{file\}\1""", '"$handrail_file"', word)
            arguments.append(f"handrail_file={shlex.quote(path)}; {script}")
        elif re.fullmatch(r"[\w ./\\:-]+", path):
            arguments.append(word.replace("{file}", path))
        else:
            raise ToolError(f"{printable(path)} cannot be written into a script safely; pass {{file}} as an argument")
    return arguments


def _words(command: str) -> list[str]:
    try:
        words = shlex.split(command.replace("\\", "\\\\") if os.sep == "\\" else command)
    except ValueError as error:
        raise ToolError(f"{command}: {error}") from None
    if not words:
        raise ToolError("a command in the config is empty")
    return words


class Clock:
    """Runs programs until a deadline that they share."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._end = time.monotonic() + seconds

    @property
    def left(self) -> float:
        return max(self._end - time.monotonic(), 0)

    def run(
        self,
        command: Sequence[str],
        cwd: str,
        stdin: bytes = b"",
        *,
        ok: Container[int] = (0,),
        env: Mapping[str, str] | None = None,
    ) -> subprocess.CompletedProcess[bytes]:
        name = os.path.basename(command[0])
        variables = {**os.environ, **_VARIABLES, **(env or {})}
        try:
            done = process.run(command, cwd=cwd, stdin=stdin, timeout=self.left, env=variables)
        except subprocess.TimeoutExpired:
            raise OutOfTimeError(f"{name} took more than {self._seconds:g} s") from None
        except OSError as error:
            raise ToolError(f"{name} could not be started ({error.strerror})") from None
        if done.returncode not in ok:
            raise failure(done)
        return done


def failure(done: subprocess.CompletedProcess[bytes]) -> ToolFailedError:
    """A tool's complaint may quote its config or its environment, so it is redacted while its lines are whole."""
    output = (done.stderr.strip() or done.stdout)[:100_000].decode(errors="replace")
    said = printable(" ".join(redact(output).split()), 240)
    return ToolFailedError(f"{os.path.basename(done.args[0])} exited with {done.returncode}" + (said and f": {said}"))
