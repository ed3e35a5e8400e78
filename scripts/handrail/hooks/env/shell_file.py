"""Changes as lines of shell, in a block of the environment file, which other hooks may share.

The host pastes the environment file into `bash -c`, where other users can read it in the process list. Its
PowerShell tool does not run the file: it copies the variables, and only if every line is a plain assignment.
"""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence

from handrail.core import files
from handrail.core.redact import find
from handrail.core.redact.shapes import NAME_HINTS
from handrail.hooks.env.source import EnvChanges
from handrail.host.claude_code import shell_dialect
from handrail.host.environment import needs_plain_env_file

MAX_PUBLIC = 2000
MAX_VALUE = 100_000  # Linux starts no program at all while one variable has 128 KB

# Bash or zsh refuses to set these, and the refusal would spoil every command.
_RESERVED = ("BASHOPTS", "BASH_VERSINFO", "EGID", "EUID", "GID", "PPID", "SHELLOPTS", "UID")
_ZSH_RESERVED = ("ARGC", "HISTCMD", "LINENO", "USERNAME", "path", "status")

BEGIN = b"# >>> handrail"
END = b"# <<< handrail"


def is_settable(name: str, value: str | None) -> bool:
    is_zsh = shell_dialect() == "zsh"
    is_free = name not in _RESERVED and not (is_zsh and name in _ZSH_RESERVED)
    fits = value is None or ("\0" not in value and len(os.fsencode(value)) <= MAX_VALUE)
    return name.isascii() and name.isidentifier() and is_free and fits


def render(changes: EnvChanges, base: Mapping[str, str]) -> tuple[list[str], list[str]]:
    """The lines for the environment file, and those for a private file that it sources."""
    is_plain = needs_plain_env_file(base)
    public: list[str] = []
    private: list[str] = []
    for name, value in changes.variables.items():
        if value is not None:
            is_private = name in changes.private or len(value) > MAX_PUBLIC or _looks_secret(name, value)
            (private if is_private or not value.isprintable() else public).append(f"export {name}={quote(value)}")
        elif name in base:
            public.append(f"export {name}=''" if is_plain else f"unset {name}")
    if not is_plain:
        public += [f"PATH=${{PATH//{quote(shell_path(folder) + ':')}/}}" for folder in changes.dropped]
    if changes.front or changes.back or (is_plain and changes.dropped):
        # Spelling PATH out drops what the shell's start-up files, other hooks and plugins have added to it.
        if is_plain:
            path = _quote_folders(changes.applied_to(base)["PATH"].split(os.pathsep))
        else:
            path = ":".join(filter(None, [_quote_folders(changes.front), '"$PATH"', _quote_folders(changes.back)]))
        (public if path.isprintable() else private).append(f"export PATH={path}")
    return public, private


def sourcing(private_file: str, lines: list[str]) -> list[str]:
    """Put lines into a private file, and return what runs them."""
    if lines or os.path.exists(private_file):  # it is never removed: the host may still have the line that sources it
        files.write(private_file, os.fsencode("".join(f"{line}\n" for line in lines)))
    return [f". {quote(shell_path(private_file))}"] if lines else []


class WorktreeSwitch:
    """A private script that sets up the worktree which the shell is in, and fails anywhere else.

    The host keeps the environment file's text from one command to the next, but this script is read each time.
    """

    def __init__(self, path: str) -> None:
        self._path = path
        self._lines_by_top: dict[str, list[str]] = files.read_json(f"{path}.json")

    def put(self, top: str, lines: list[str]) -> None:
        self._lines_by_top[top] = lines
        files.write_json(f"{self._path}.json", self._lines_by_top)
        self._save()

    def around(self, lines: list[str]) -> list[str]:
        """These lines, to be run only outside the worktrees."""
        self._save()
        return [f". {quote(shell_path(self._path))} || {{", *(lines or [":"]), "}"]

    def _save(self) -> None:
        script = ['case "$PWD/" in']
        for top in sorted(self._lines_by_top, key=len, reverse=True):  # one worktree may lie in another
            script += [f"{quote(shell_path(top))}/*)", *self._lines_by_top[top], ";;"]
        files.write(self._path, os.fsencode("\n".join([*script, "*) false ;;", "esac", ""])))


def quote(text: str) -> str:
    return "'" + text.replace("'", "'\"'\"'") + "'"


def shell_path(path: str) -> str:
    """A path as Git Bash writes it, where the colon of a drive would split `PATH`."""
    if os.sep == "/":
        return path
    return (f"/{path[0].lower()}{path[2:]}" if path[1:2] == ":" else path).replace(os.sep, "/")


def _quote_folders(folders: Sequence[str]) -> str:
    return quote(":".join(map(shell_path, folders))) if folders else ""


def _looks_secret(name: str, value: str) -> bool:
    if os.path.isabs(value) and os.path.exists(value):
        return False
    return any(hint in name.lower().replace("path", "") for hint in NAME_HINTS) or bool(find(value))


def put_block(path: str, lines: list[str]) -> None:
    """Write the block where it was before, or else at the end. No lines remove it."""
    old = files.read(path) if os.path.exists(path) else b""
    block = b"\n".join([BEGIN, *map(os.fsencode, lines), END, b""]) if lines else b""
    before, begun, rest = (b"\n" + old).partition(b"\n" + BEGIN + b"\n")
    if begun:
        new = (before + b"\n")[1:] + block + rest.partition(END + b"\n")[2]
        if new != old:
            files.write(os.path.realpath(path), new)
    elif block:
        with open(path, "ab", opener=files.open_private) as file:
            file.write(block if old[-1:] in (b"", b"\n") else b"\n" + block)
