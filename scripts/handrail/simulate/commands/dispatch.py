"""Finds what stands for a program in the simulation."""

from __future__ import annotations

from handrail.shell import UNKNOWN
from handrail.simulate.call import Call, Handler, Steps
from handrail.simulate.commands import FAMILY_OF, MAX_WRAPPER_WORDS, by_rows, is_known

# Homebrew and the BSDs install GNU's versions of these with a `g` in front: `grm`, `gsed`, `gxargs`.
_GNU_FAMILIES = ("archives", "files", "find", "machine", "make", "printers", "search", "transfers", "wrappers")


def handler_for(word: str, call: Call) -> Handler | None:
    """The handler for the program that a command's first word names. Without one, `other` is called."""
    if word == UNKNOWN or "/" in word:
        from handrail.simulate.commands import scripts

        if handler := scripts.handler_for_path(word, call):
            return handler
    if call.name not in FAMILY_OF and call.name[:1] == "g" and FAMILY_OF.get(call.name[1:]) in _GNU_FAMILIES:
        call.name = call.name[1:]
    name = "create-" if call.name.startswith("create-") else call.name
    if name not in FAMILY_OF:
        return None
    family = __import__(f"{__package__}.{FAMILY_OF[name]}", fromlist=["COMMANDS"])
    known: Handler | None = family.COMMANDS.get(name)
    return known


def other(call: Call) -> Steps:
    """A program without a handler may have rows in the table of hazards, and may be a wrapper around a known one."""
    yield from by_rows(call)
    if call.name not in FAMILY_OF and any(is_known(_without_option(word)) for word in call.args[:MAX_WRAPPER_WORDS]):
        from handrail.simulate.commands.wrappers import unknown_wrapper

        yield from unknown_wrapper(call)


def _without_option(word: str) -> str:
    """`x` of `--option=x`. Any other word is returned as it is."""
    return word.partition("=")[2] if word.startswith("--") else word
