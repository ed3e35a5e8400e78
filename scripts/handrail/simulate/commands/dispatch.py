"""Finds what stands for a program in the simulation."""

from __future__ import annotations

from handrail.shell import UNKNOWN
from handrail.simulate.call import Call, Run, Steps, UnknownInput
from handrail.simulate.commands import FAMILY_OF, HANDLERS, MAX_WRAPPER_WORDS, by_rows, is_known
from handrail.simulate.commands.scripts import interpreter_of

# Homebrew and the BSDs install GNU's versions of these with a `g` in front: `grm`, `gsed`, `gxargs`.
_GNU_FAMILIES = ("archives", "files", "find", "machine", "make", "printers", "search", "transfers", "wrappers")


def steps_of(word: str, call: Call) -> Steps | None:
    """What the program that a command's first word names would do. None if it has no handler: see `other`."""
    if word == UNKNOWN:
        steps: list[UnknownInput | Run] = [UnknownInput(), Run(call.args)]  # as in `$SUDO rm x`
        return iter(steps)
    if "/" in word and (interpreter := interpreter_of(call, call.path(word))):
        return iter([Run([*interpreter, word, *call.args])])
    if call.name not in FAMILY_OF and call.name[:1] == "g" and FAMILY_OF.get(call.name[1:]) in _GNU_FAMILIES:
        call.name = call.name[1:]
    name = "create-" if call.name.startswith("create-") else call.name
    module, _, function = HANDLERS.get(name, "").rpartition(".")
    return getattr(__import__(f"{__package__}.{module}", fromlist=[function]), function)(call) if module else None


def other(call: Call) -> Steps:
    """A program without a handler may have rows in the table of hazards, and may be a wrapper around a known one."""
    yield from by_rows(call)
    words = (word.partition("=")[2] if word.startswith("--") else word for word in call.args[:MAX_WRAPPER_WORDS])
    if any(map(is_known, words)):
        from handrail.simulate.commands.wrappers import unknown_wrapper

        yield from unknown_wrapper(call)
