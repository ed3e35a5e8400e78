"""What the hooks need of this machine."""

import os
import shlex
import sys
from collections.abc import Iterator, Sequence

from handrail.cli.doctor.findings import Diagnosis, note, ok, problem
from handrail.cli.install import interpreter
from handrail.core import files, git, process
from handrail.core.advice import cli_command
from handrail.core.paths import find_repository, home_folder, state_path
from handrail.host import claude_install
from handrail.host.claude_install import dotted


def claude_code() -> Iterator[Diagnosis]:
    version = claude_install.version()
    oldest, update = dotted(claude_install.OLDEST), "Run `claude update`."
    if version is None:
        yield note(f"No `claude` on PATH tells its version. The hooks need Claude Code {oldest} or later")
    elif version < claude_install.OLDEST:
        yield problem(f"Claude Code {dotted(version)} cannot start the hooks, which need {oldest} or later", update)
    elif version < claude_install.FAILS_CLOSED:
        yield note(
            f"Claude Code {dotted(version)} runs the hooks, but lets a call through if the guard cannot start, and "
            "does not show it a skill's inline commands. `claude plugin list` may report the files of newer events",
            update,
        )
    else:
        yield ok(f"Claude Code {dotted(version)}")


def pythons(commands: Sequence[tuple[str, ...]]) -> Iterator[Diagnosis]:
    for command in commands:
        name = " ".join(command)
        try:
            yield ok(f"{name} is Python {interpreter.version(command)}, at {process.find(command[0])}")
        except interpreter.TooOldError as error:
            yield note(f"{name} {error}, so each hook hands over to a newer one, which doubles its start-up time")
        except interpreter.UnusableError as error:
            # A Mac without the Command Line Tools has a python3 that only offers to install them.
            cure = "Run `xcode-select --install`." if sys.platform == "darwin" else "Put Python 3.9 or later on PATH."
            copying = f"`{cli_command('copy --all --user')}` wires an interpreter that works"
            yield problem(f"{name} {error}", f"{cure} Or do without the plugin: {copying}.")


def git_program(project: str) -> Iterator[Diagnosis]:
    try:
        yield ok(git.run(project, "--version").decode(errors="replace").strip())
    except git.GitError as error:
        yield problem(str(error), "Install git. Without it, the guard cannot tell saved work from unsaved.")
        return
    if find_repository(project) is None:
        yield note("The project is not in a git repository, so the guard counts none of its files as saved")
        return
    try:
        git.run(project, "ls-files", "--", ".claude")
    except git.GitError as error:
        yield problem(f"git cannot read the repository: {str(error).splitlines()[0]}", "See what `git status` says.")


def state_folder(project: str) -> Iterator[Diagnosis]:
    folder = state_path()
    probe = state_path(f"probe-{os.getpid()}")
    try:
        files.write(probe, b"probe")
        files.remove(probe)
    except OSError as error:
        if claude_install.is_sandboxed():
            yield note(f"The sandbox keeps this command from writing to {folder}. The hooks run outside it")
        else:
            fix = "Make room or fix its permissions, or set HANDRAIL_HOME to a folder of yours."
            yield problem(f"The state folder {folder} cannot be written: {error.strerror}", fix)
        return
    repository = find_repository(os.path.realpath(folder))
    if sys.platform != "win32" and os.stat(folder).st_mode & 0o077:
        yield problem(f"Other users can look into the state folder {folder}", f"chmod 700 {shlex.quote(folder)}")
    elif repository == project != home_folder():
        text = f"The state folder {folder} is inside the project, where logs and checkpoints could be committed"
        yield problem(text, "Set HANDRAIL_HOME to a folder outside it.")
    else:
        yield ok(f"The state folder is {folder}")
