"""Matches a rule's `command` against the words of a command."""

from __future__ import annotations

import functools
import os
import shlex

from handrail.shell.state import Command
from handrail.simulate.git_call import git_call
from handrail.simulate.options import Options

ANY_WORDS = "*"

# For the git subcommands that rules are most often about: the short flags that have a long name, and the options
# whose value must not be taken for a flag.
_GIT_FLAGS = {
    "commit": ({"n": "--no-verify", "a": "--all"}, "m|message= F|file= C= c= t= S=? u=? author= date= trailer="),
    "push": ({"f": "--force", "n": "--dry-run", "d": "--delete", "u": "--set-upstream"}, "o|push-option="),
}

# Words are compared between these marks, so that a space inside an argument never passes for the gap between two.
_OPEN, _CLOSE = "\ud800", "\ud801"


def any_means(patterns: list[str], command: Command) -> bool:
    """Whether a pattern matches the command as it is written, or in a plainer form that does the same."""
    return any(matches(pattern, form) for form in _forms(command) for pattern in patterns)


def may_name(pattern: str, program: str) -> bool:
    """A quick test of whether a pattern could match some command of this program."""
    first = "".join(_words(pattern)[:1]).partition("*")[0]
    return any(spelling.startswith(first) for spelling in _spellings(program))


@functools.cache
def _forms(command: Command) -> list[list[str]]:
    """`git -C web push -f` is also `git push -f`, and `git push -f --force`."""
    call = git_call(command)
    if call is None or not call.subcommand:
        return [command.argv]
    plain = ["git", call.subcommand, *call.arguments]
    long_names, spec = _GIT_FLAGS.get(call.subcommand, ({}, ""))
    given = Options(call.arguments, spec)
    return [command.argv, plain, plain + [name for flag, name in long_names.items() if flag in given]]


def matches(pattern: str, argv: list[str]) -> bool:
    return wildcards(pattern, argv) is not None


def wildcards(pattern: str, argv: list[str]) -> list[list[str]] | None:
    """The words that each lone `*` stands for, or None if the pattern does not match."""
    pieces, is_lone = _compile(pattern)
    for text in _texts(tuple(argv)):
        if (gaps := _gaps(pieces, text)) is not None:
            return [gap.replace(_OPEN, "").split(_CLOSE)[:-1] for gap, lone in zip(gaps, is_lone) if lone]
    return None


def is_compound(pattern: str) -> bool:
    """Whether a pattern holds an operator, which is never among the words of a command."""
    return not {"|", "||", "&&", ">", ">>", "<"}.isdisjoint(_words(pattern))


def is_mentioned(pattern: str, text: str) -> bool:
    """A rough test for text that cannot be parsed: whether it holds every fixed part of the pattern."""
    pieces = [piece for word in _words(pattern) for piece in word.split("*") if piece]
    return bool(pieces) and all(piece in text for piece in pieces)


@functools.cache
def _compile(pattern: str) -> tuple[list[str], list[bool]]:
    """The fixed pieces between a pattern's stars, and whether each star stands alone."""
    words = _words(pattern)
    pieces = "".join(word if word == ANY_WORDS else _marked([word]) for word in words).split("*")
    return pieces, [word == ANY_WORDS for word in words for _ in range(word.count("*"))]


@functools.cache
def _texts(argv: tuple[str, ...]) -> list[str]:
    return [_marked([program, *argv[1:]]) for program in _spellings(argv[0])]


@functools.cache
def _words(pattern: str) -> list[str]:
    if not any(quote in pattern for quote in "'\""):
        return pattern.split()
    try:
        return shlex.split(pattern)
    except ValueError:
        return pattern.split()  # the quote is an apostrophe


@functools.cache
def _spellings(program: str) -> list[str]:
    name = os.path.basename(program).removesuffix(".exe").removesuffix(".cmd")
    return list(dict.fromkeys([program, os.path.normpath(program), name]))


def _marked(words: list[str]) -> str:
    return "".join(f"{_OPEN}{word}{_CLOSE}" for word in words)


def _gaps(pieces: list[str], text: str) -> list[str] | None:
    """What lies between the pieces, if the text is those in order. Taking each at its earliest needs no second try."""
    first, *rest = pieces
    if not text.startswith(first):
        return None
    gaps, position = [], len(first)
    for number, piece in enumerate(rest, 1):
        start = text.find(piece, max(position, len(text) - len(piece)) if number == len(rest) else position)
        if start < 0:
            return None
        gaps.append(text[position:start])
        position = start + len(piece)
    return gaps if position == len(text) else None
