"""The programs that the guard knows. Each is a function from a Call to what it would do.

A family is imported only when one of its programs is run. Its `COMMANDS` maps names to functions.
"""

from __future__ import annotations

from handrail.shell import UNKNOWN
from handrail.shell.state import absolute

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handrail.guard.call import Call, Handler, Steps
    from handrail.shell.state import Command

FAMILIES = {
    "archives": "tar zip unzip gzip gunzip bzip2 bunzip2 xz unxz",
    "files": "rm unlink rimraf rmdir shred srm truncate tee dd mkdir touch mktemp sponge curl wget",
    "find": "find fd fdfind",
    "git": "git",
    "inplace": "sed gsed awk gawk",
    "make": "make gmake",
    "own": "handrail handrail_cli.py claude",
    "packages": "npm pnpm yarn bun npx bunx pnpx",
    "printers": "echo printf cat pwd ls dirname basename realpath readlink seq grep egrep rg head tail sort uniq tr cut",
    "scripts": "sh bash zsh dash ksh",
    "transfers": "cp mv ln install rsync",
    "wrappers": "sudo doas env time timeout nohup nice ionice stdbuf setsid exec caffeinate chronic unbuffer busybox "
    "flock watch su xargs parallel uv uvx poetry pipenv pdm hatch pipx conda mamba micromamba bundle direnv "
    "dotenv cross-env mise",
}
_FAMILY_OF = {name: family for family, names in FAMILIES.items() for name in names.split()}


def handler_for(word: str, call: Call) -> Handler | None:
    """The function for the program that a command's first word names, if there is one."""
    if word == UNKNOWN or "/" in word:
        from handrail.guard.commands import scripts

        if handler := scripts.handler_for_path(word, call):
            return handler
    if call.name not in _FAMILY_OF:
        return None
    family = __import__(f"{__name__}.{_FAMILY_OF[call.name]}", fromlist=["COMMANDS"])
    known: Handler = family.COMMANDS[call.name]
    return known


def other(call: Call) -> Steps:
    """A program without a function of its own may still have rows in the table of hazards."""
    yield from ()


def inputs(command: Command) -> dict[str, bool]:
    """The files that a program's output may be made from: those piped to it, and any that it is given."""
    named = (absolute(word, command.cwd) for word in command.argv[1:20] if word[:1] != "-" and len(word) < 300)
    return dict.fromkeys([*command.stdin.sources, *named], False)


def may_destroy(text: str) -> bool:
    """A rough test for text that cannot be followed: whether it holds a word that could lead to a loss."""
    import re

    harmless = (*FAMILIES["printers"].split(), "mkdir", "touch", "mktemp")
    words = set(re.findall(r"[\w.-]+|>", text.lower()))
    verbs = re.compile(
        "delete|destroy|drop|truncate|remove|purge|prune|flush|reset|uninstall|format|mkfs|eval|source|>"
    )
    return any(verbs.search(word) or (word in _FAMILY_OF and word not in harmless) for word in words)
