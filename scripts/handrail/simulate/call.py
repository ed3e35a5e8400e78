"""What a function in `commands` is given, and what it may yield besides effects."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping

from handrail.core.annotations import Any, Struct, TypeVar, Union
from handrail.shell import UNKNOWN
from handrail.shell.state import Command, Stream, absolute
from handrail.simulate.effects import Effect

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handrail.simulate.trace import Trace

Steps = Iterator[Union[Effect, "Run", "Print", "Succeed", "Fail", "UnknownInput", "UnmodelledEffects"]]
Result = TypeVar("Result")


class Call:
    """One start of a program, as its handler sees it. Any argument, and the input, may hold UNKNOWN.

    A handler is a generator, called once for each start. The trace takes each step before it asks for the next, so
    `disk` shows the effects yielded so far. Unless it yields Succeed, Fail or UnmodelledEffects, the program is taken
    to succeed. A handler may raise UnreadableError at a limit of its own: that costs only this one command.

    `read`, `script`, `glob` and `doubt` are those of the shell's World. Ask `may_read_disk` before listing a folder,
    reading a file or running git: it is false in the quick pass, and notes that a thorough one would see more.
    """

    def __init__(self, command: Command, trace: Trace) -> None:
        self.name = program_name(command.argv[0])
        self.args = command.argv[1:]
        self.cwd = command.cwd
        self.environment = command.environment
        self.stdin = command.stdin
        self.disk = trace.disk
        self.read = trace.read
        self.script = trace.script
        self.glob = trace.glob
        self.may_read_disk = trace.may_read_disk
        self.may_test_files = trace.may_test_files
        self.budget = trace.budget
        self.doubt = trace.doubt
        self.salvage = trace.salvage
        self.settings = trace.settings
        self._command, self._trace = command, trace

    def perform(self, *steps: Effect | Run | UnknownInput) -> Stream:
        """Take steps at once, and return what they print. For an interpreter, whose next step depends on them."""
        return self._trace.perform(iter(steps), self._command)

    def run_stored(self, path: str, work: Callable[[], Result]) -> Result:
        """For an interpreter: the steps that `work` performs come from the script at `path`."""
        is_stored = bool(self.disk.origin(path))  # and not written by the command itself
        outer = self._command.from_script_file, self._trace.in_stored_script
        self._command.from_script_file |= is_stored
        self._trace.in_stored_script |= is_stored and UNKNOWN not in "".join(self.args)
        try:
            return work()
        finally:
            self._command.from_script_file, self._trace.in_stored_script = outer

    def path(self, argument: str) -> str:
        return absolute(argument, self.cwd)

    def read_all(self, names: list[str]) -> Stream:
        """The files of these names one after another, or else the input."""
        whole = Stream()
        for name in names or ["-"]:
            whole.add(self.stdin if name == "-" or name.startswith("/dev/fd/") else self.read(self.path(name)))
        return whole

    def env_file(self, name: str) -> dict[str, str]:
        settings = re.findall(r"(?m)^ *(?:export +)?(\w+) *= *(.*)", self.disk.text(self.path(name)))
        return {variable: value.partition(" #")[0].strip("'\" \t") for variable, value in settings}

    def kind(self, argument: str, follow: bool = True) -> str | None:
        return self.disk.kind(self.path(argument), follow) if argument else None


def program_name(word: str) -> str:
    """`/usr/bin/python3.12` is `python`, and `GIT.EXE` is `git`."""
    name = os.path.basename(word).lower().removesuffix(".exe").removesuffix(".cmd")
    return "python" if name.startswith("python") and not name[6:].strip("0123456789.") else name


class Run(Struct):
    """Start another program. `on` names another machine or a container, if that is where it runs.

    A `throwaway` place has no files that matter, though what it reaches from there still does.
    """

    argv: list[str]
    cwd: str = ""
    variables: Mapping[str, str] = {}
    stdin: Stream | None = None
    on: str = ""
    throwaway: bool = False


class Script(Run):
    """Run Bash or zsh text in a new shell, whose arguments from `$0` on are `argv`.

    `from_script_file` says that the text comes from a file, such as a Makefile, and not from the command.
    """

    from_script_file: bool = False
    dialect: str = "bash"

    def __init__(self, text: str, argv: list[str] | None = None, **settings: Any) -> None:
        super().__init__(argv or ["sh"], **settings)
        self.text = text


class Print:
    """Write to standard output. A program that yields no Print and starts no other prints something unknown."""

    def __init__(self, text: str = UNKNOWN, sources: dict[str, bool] | None = None, *, is_exact: bool = False) -> None:
        self.data = Stream(text, sources, is_exact=is_exact)


def lines(items: Iterable[str], sources: Iterable[str] = (), *, is_exact: bool = False) -> Print:
    """`sources` are the files that the lines are a part of."""
    return Print("".join(f"{item}\n" for item in items), dict.fromkeys(sources, False), is_exact=is_exact)


class Succeed:
    """The program would exit with success, beyond doubt."""


class Fail:
    """The program would exit with a failure."""


class UnknownInput:
    """Code or a list of files that the program acts on is not known. A closer look may find it."""


class UnmodelledEffects:
    """The program does more than it has yielded, and may fail."""
