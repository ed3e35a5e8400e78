"""The text that `sed` or `perl -p` would make of another. Running the real one could do more than edit."""

from __future__ import annotations

import re
from functools import cache

from handrail.shell import UNKNOWN
from handrail.simulate.call import program_name
from handrail.simulate.options import Options

_ADDRESS = r"\d+|\$|/(?:\\.|[^\\/\n])+/"
_FIELD = r"(?:\\[\s\S]|(?!(?P=mark))[^\\\n])*"
_SUBSTITUTION = rf"s(?P<mark>[^\w\s\\({{\[<])(?P<old>{_FIELD})(?P=mark)(?P<new>{_FIELD})(?P=mark)(?P<flags>[giIms]*)"
_INSERTION = r"(?P<verb>[aic])(?:\\\n?| *)(?P<text>(?:\\[\s\S]|[^\\\n])+)"
_STEP = re.compile(
    rf"[\s;]*(?:(?P<first>{_ADDRESS})(?:,(?P<last>{_ADDRESS}))?)? *(?P<negated>!?) *"
    rf"(?:{_SUBSTITUTION}|(?P<delete>d)|{_INSERTION}) *(?:[;\n]\s*|\Z)"
)
_CLASSES = {"space": r"\s", "blank": r" \t", "digit": "0-9", "alpha": "a-zA-Z", "alnum": "a-zA-Z0-9"}
_ESCAPES = {"n": "\n", "t": "\t"}


class _UnusualError(Exception):
    """The script uses something that is not modelled here."""


def expression(pattern: str, *, is_extended: bool) -> re.Pattern[str] | None:
    """A POSIX regular expression as Python's. None if it is unusual, or could take long to match."""
    if not is_extended:  # a backslash makes these special, and they are plain without one
        pattern = re.sub(r"\\?[|+?(){}]|\\.", _toggle_escape, pattern)
    if UNKNOWN in pattern or re.search(r"\[[\[:]|\\[<>]|\)[*+{]", pattern) or len(re.findall("[*+{]", pattern)) > 3:
        return None
    try:
        return re.compile(pattern, re.MULTILINE)
    except re.error:
        return None


def _toggle_escape(match: re.Match[str]) -> str:
    token = match.group()
    if token[-1] not in "|+?(){}":
        return token
    return token[1:] if token.startswith("\\") else "\\" + token


def edited(argv: list[str], text: str) -> str:
    """UNKNOWN for another program, or for a script with more than substitutions, deletions and insertions."""
    editor = {"sed": _sed, "gsed": _sed, "perl": _perl}.get(program_name(argv[0]))
    try:
        return editor(argv[1:], text) if editor and UNKNOWN not in text else UNKNOWN
    except (_UnusualError, re.error, IndexError):
        return UNKNOWN


def _sed(arguments: list[str], text: str) -> str:
    # BSD's `-i ''` leaves an empty argument.
    options = Options(list(filter(None, arguments)), "i|I|in-place=? e|expression= E|r|regexp-extended")
    if not options.only("in-place", "expression", "regexp-extended"):
        raise _UnusualError
    is_extended = "regexp-extended" in options
    steps = _steps("\n".join(options.all("expression")) or options.first)
    rows = text.removesuffix("\n").split("\n") if text else []
    in_range: set[int] = set()

    def is_at(address: str, number: int, row: str) -> bool:
        if address[0] == "/":
            return bool(_posix(address[1:-1], is_extended).search(row))
        return number == (len(rows) if address == "$" else int(address))

    def selects(step: re.Match[str], number: int, row: str) -> bool:
        if step.start() in in_range:
            if is_at(step["last"], number, row):
                in_range.remove(step.start())
            return True
        is_first = not step["first"] or is_at(step["first"], number, row)
        if is_first and step["last"] and not (step["last"].isdecimal() and int(step["last"]) <= number):
            in_range.add(step.start())
        return is_first

    output: list[str] = []
    for number, row in enumerate(rows, 1):
        appended = []
        for step in steps:
            if selects(step, number, row) == bool(step["negated"]):
                continue
            if step["mark"]:
                row = _substituted(step, _posix(step["old"], is_extended).pattern, row, r"\\(\d)|(&)")
            elif step["verb"] == "a":
                appended.append(_unescaped(step["text"]))
            elif step["verb"] == "i" or (step["verb"] == "c" and step.start() not in in_range):
                output.append(_unescaped(step["text"]))
            if step["delete"] or step["verb"] == "c":
                break
        else:
            output.append(row)
        output += appended
    return "".join(f"{row}\n" for row in output).removesuffix("" if text.endswith("\n") else "\n")


def _perl(arguments: list[str], text: str) -> str:
    """Only substitutions, on each line or with `-0` on the whole file."""
    plain = [re.sub(r"^-0(?:777)?(?=[a-z])", "-", word) for word in arguments if word not in ("-0", "-0777")]
    options = Options(plain, "e|E|eval= i|in-place=?", in_order=True)
    if "p" not in options or not options.only("p", "eval", "in-place"):
        raise _UnusualError
    pieces = re.findall(r".*\n|.+", text) if plain == arguments else [text]
    for step in _steps("\n".join(options.all("eval"))):
        if step["first"] or not step["mark"] or re.search(r"(?<!\\)[$@]\{?[a-zA-Z_]", step[0]):
            raise _UnusualError
        pieces = [_substituted(step, step["old"], piece, r"\$\{?(\d)\}?|(\$&)") for piece in pieces]
    return "".join(pieces)


def _steps(script: str) -> list[re.Match[str]]:
    steps = list(_STEP.finditer(script))
    if UNKNOWN in script or not steps or "".join(step[0] for step in steps) != script:
        raise _UnusualError
    return steps


@cache
def _posix(pattern: str, is_extended: bool) -> re.Pattern[str]:
    pattern = re.sub(r"\[:(\w+):\]", lambda found: _CLASSES.get(found[1], UNKNOWN), pattern)
    compiled = expression(re.sub(r"\\[<>]", r"\\b", pattern), is_extended=is_extended)
    if not pattern or compiled is None:
        raise _UnusualError
    return compiled


def _substituted(step: re.Match[str], pattern: str, text: str, references: str) -> str:
    """`references` finds, in the replacement, the number of a group or the sign for the whole match."""

    def replacement(found: re.Match[str]) -> str:
        def piece(token: re.Match[str]) -> str:
            return (found[int(token[1] or 0)] or "") if token[1] or token[2] else _unescaped(token[0])

        return re.sub(rf"{references}|\\[\s\S]", piece, step["new"])

    modes = "".join(sorted({*step["flags"].lower()} - {"g"}))
    return re.sub(f"(?{modes}){pattern}" if modes else pattern, replacement, text, count=int("g" not in step["flags"]))


def _unescaped(text: str) -> str:
    if re.search(r"\\[ULEulrx\d]", text.replace("\\\\", "")):
        raise _UnusualError
    return re.sub(r"\\([\s\S])", lambda found: _ESCAPES.get(found[1], found[1]), text)
