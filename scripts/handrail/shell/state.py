"""What a shell knows at one moment, and what it needs from the world around it."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence

from handrail.core.annotations import Literal, Protocol, Struct
from handrail.shell import UNKNOWN
from handrail.shell.syntax import Node

# `likely` is a known program that has no reason to fail, and `unsure` any other undecided outcome.
Status = Literal["ok", "failed", "likely", "unsure"]
# The undecided conditions that a command depends on, outermost first.
Branch = tuple[int, ...]


def leads_to(earlier: Branch, later: Branch) -> bool:
    """Whether a command on the `earlier` branch has surely run by the time one on the `later` does."""
    return later[: len(earlier)] == earlier


class World(Protocol):
    """Programs and files, as the commands so far have left them."""

    @property
    def is_exact(self) -> bool:
        """False once a program has run whose effects are not known."""

    def run(self, command: Command) -> Status:
        """Called for each command that is no function or builtin. It adds its output to `command.stdout`."""

    def truncate(self, path: str, command: Command) -> None:
        """Called for `> path`, before the command runs."""

    def append(self, path: str, data: Stream, command: Command) -> None:
        """Called for `> path` and `>> path` after the command has run, with what it wrote."""

    def read(self, path: str) -> Stream:
        """A file's content, for `< path`. Its text is UNKNOWN if the file cannot be read, or is not worth it."""

    def script(self, path: str) -> str | None:
        """The text of a file to `source`, or None if it is missing or belongs to an installed tool."""

    def kind(self, path: str, follow: bool = True) -> str | None:
        """One of "file", "folder", "link" and "device", or None where nothing is known to be."""

    def may_test_files(self) -> bool:
        """Whether a condition may be decided by what a file holds."""

    def glob(self, pattern: str, cwd: str, options: set[str]) -> list[str] | None:
        """The sorted matches, under the shell's `options`. None means that they are not known."""

    def doubt(self, paths: Iterable[str]) -> None:
        """Called with files that a glob has yielded though it may not match them."""

    def salvage(self, text: str, problem: str, follow: Callable[[str], object]) -> None:
        """Called with the rest of a script, from the line that has bad syntax or passes a limit.

        `follow` runs a piece of it in the shell's state, or raises UnreadableError.
        """

    def skip(self, text: str, problem: str) -> None:
        """Called with code or arguments that are not followed at all."""


class Jump(BaseException):
    """`exit`, `return`, `break` or `continue`; or an `error`, which ends the text that is being run."""

    def __init__(self, kind: str, status: Status) -> None:
        self.kind = kind
        self.status = status


def until(jumps: tuple[str, ...], work: Callable[[], Status]) -> Status:
    """Do some work, which these kinds of jump end."""
    try:
        return work()
    except Jump as jump:
        if jump.kind not in jumps:
            raise
        return jump.status


class Stream:
    """Text on its way through a pipe. `sources` maps the files it came from to whether it holds all of each.

    Unless it `is_exact`, the real text may have only some of these lines, and in another order.
    """

    def __init__(self, text: str = "", sources: dict[str, bool] | None = None, *, is_exact: bool = False) -> None:
        self.is_exact = is_exact
        self.text = text
        self.sources = sources or {}

    def add(self, more: Stream) -> None:
        self.is_exact = more.is_exact and not self.text
        self.text += more.text
        self.sources.update(more.sources)


class State:
    def __init__(self, cwd: str, environment: Mapping[str, str], arguments: list[str], dialect: str) -> None:
        self.dialect = dialect  # "bash" or "zsh"
        self.cwd = cwd
        self.environment = environment
        self.arguments = arguments  # from $0 on
        self.variables: dict[str, list[str]] = {}  # each is an array; an empty one is known to be unset
        self.arrays: set[str] = set()  # those that zsh takes for one
        self.exported: set[str] = set()
        self.functions: dict[str, Node] = {}
        self.options = {"nomatch"} if dialect == "zsh" else {"globsubst"}  # named as in Bash, else as in zsh
        self.folder_stack: list[str] = []
        self.exit_trap = ""
        self.from_script_file = False  # whether the commands come from a script in a file

    def copy(self) -> State:
        twin = object.__new__(State)
        for name, value in vars(self).items():
            setattr(twin, name, value.copy() if isinstance(value, (list, dict, set)) else value)
        return twin

    def merge(self, other: State) -> None:
        """Keep only what holds whichever of two paths was taken."""
        for name in self.variables.keys() | other.variables.keys():
            if self.variables.get(name) != other.variables.get(name):
                self.variables[name] = [UNKNOWN]
        if self.cwd != other.cwd:
            self.cwd = UNKNOWN
        self.functions = {**other.functions, **self.functions}
        self.exit_trap = self.exit_trap or other.exit_trap

    def lookup(self, name: str) -> list[str] | None:
        """The items of a parameter, or None if nothing says whether it is set."""
        if name in self.variables:
            return self.variables[name]
        if name.isdecimal():
            return self.arguments[int(name[:9]) :][:1]
        if name in ("@", "*"):
            return self.arguments[1:]
        special = {"PWD": self.cwd, "BASH_SOURCE": self.arguments[0], "#": str(len(self.arguments) - 1)}
        value = special.get(name, self.environment.get(name))
        return None if value is None else [value]

    def value(self, name: str, default: str = UNKNOWN) -> str:
        items = self.lookup(name)
        return default if items is None else "".join(items[:1])

    def for_children(self) -> dict[str, str]:
        inherited = (name for name in self.variables if name in self.exported or name in self.environment)
        return {**self.environment, **{name: self.value(name) for name in inherited}}


class Command(Struct):
    """A simple command, expanded. `spans` are its words' places in the text that the user gave, if it stands there."""

    argv: list[str]
    cwd: str
    environment: Mapping[str, str]
    stdin: Stream
    stdout: Stream
    branch: Branch
    spans: Sequence[tuple[int, int]] = ()
    from_script_file: bool = False  # whether it comes from a script in a file


def absolute(path: str, cwd: str) -> str:
    """Where a shell in `cwd` finds `path`. It keeps `..` and a final slash, which mean something after a link."""
    if path.startswith(UNKNOWN):
        return path
    return os.path.join(cwd, from_git_bash(path, os.environ) if os.name == "nt" else path)


def from_git_bash(path: str, environment: Mapping[str, str]) -> str:
    """What Windows calls a path, given Git Bash's mounts."""
    path = without_long_prefix(path)
    if not path.startswith("/"):
        return path
    top, slash, rest = path.removeprefix("/cygdrive")[1:].partition("/")
    if len(top) == 1 and top.isalpha():
        return f"{top}:/{rest}"
    if top == "tmp" and "TEMP" in environment:
        return environment["TEMP"] + slash + rest
    if top in ("bin", "etc", "mingw64", "usr"):
        installation = environment.get("EXEPATH", "C:/Program Files/Git").removesuffix("\\bin")
        return installation + ("/usr" if top == "bin" else "") + path
    return path


def without_long_prefix(path: str) -> str:
    r"""`\\?\C:\name` is `C:\name`."""
    is_long = path[:4].replace("\\", "/") in ("//?/", "//./") and path[5:6] == ":"
    return path[4:] if is_long else path
