"""PowerShell's values and operators. Every expression gives a list of values, as a pipeline does."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable
from fnmatch import fnmatchcase

from handrail.core.annotations import Struct
from handrail.shell import UNKNOWN

Values = list[object]

MAX_LENGTH = 1_000_000


class Item(str):
    """A file or a folder, by its full path."""

    is_folder: bool | None = None


class Line(str):
    """A line that was read from a file."""

    path: str

    def __new__(cls, text: str, path: str) -> Line:
        line = super().__new__(cls, text)
        line.path = path
        return line


class PsParameter(Struct):
    """`-Name`, or `-Name:value`."""

    name: str
    value: Values | None


_TESTS: dict[str, Callable[[str, str], bool]] = {
    "eq": str.__eq__,
    "in": str.__eq__,
    "contains": str.__eq__,
    "like": fnmatchcase,
    "endswith": str.endswith,
    "startswith": str.startswith,
    # Only plain text and anchors are tried, since a pattern of the user's could take any time.
    "match": lambda value, pattern: bool(re.search(pattern, value)),
}


_TEXT_METHODS: dict[str, Callable[[str], str]] = {"trim": str.strip, "tolower": str.lower, "toupper": str.upper}


def text(values: Values) -> str:
    joined = " ".join(str(value) if isinstance(value, (str, bool)) else UNKNOWN for value in values)
    return joined if len(joined) <= MAX_LENGTH else UNKNOWN


def texts(values: Values) -> list[str]:
    return [text([value]) for value in values]


def truth(values: Values) -> bool | None:
    return None if UNKNOWN in text(values) else len(values) > 1 or any(values)


def _verdict(holds: bool | None) -> Values:
    return [UNKNOWN if holds is None else holds]


def prefixed(sign: str, values: Values) -> Values:
    if sign[0] in "[,":  # a cast, or a list of one
        return values
    if sign not in ("!", "-not"):
        return [f"-{text(values)}" if sign == "-" and text(values).isdecimal() else UNKNOWN]
    holds = truth(values)
    return _verdict(None if holds is None else not holds)


def operate(operator: str, left: Values, right: Values) -> Values:
    if operator == "," or (operator == "+" and (len(left) != 1 or isinstance(left[0], Item))):
        return left + right if len(left) + len(right) <= MAX_LENGTH else [UNKNOWN]
    if operator == "+":
        return [UNKNOWN if text(left).isdecimal() else text(left) + text(right)]
    if operator in ("-and", "-or"):
        sides, decisive = (truth(left), truth(right)), operator == "-or"
        return _verdict(decisive if decisive in sides else None if None in sides else not decisive)
    if operator == "-f":
        items = dict(enumerate(texts(right)))
        return [re.sub(r"\{(\d{1,3})[^}]*\}", lambda match: items.get(int(match[1]), UNKNOWN), text(left))]
    if operator in ("-join", "-split", "-replace"):
        return _rework(operator, texts(left), texts(right))
    if operator == "[]" and text(right).removeprefix("-").isdecimal() and UNKNOWN not in text(left):
        return left[int(text(right)[:9]) :][:1]
    return _compare(operator[1:], left, right)


def _rework(operator: str, items: list[str], operands: list[str]) -> Values:
    """Only a pattern that is plain text is tried."""
    first, second = [*operands, "", ""][:2]
    if operator == "-join":
        return [text([first.join(items)])] if len(first) < 100 else [UNKNOWN]
    if not re.fullmatch(r"(?:[\w ,;:/=-]|\\[.\\])+\$?", first) or "$" in second or UNKNOWN in text([*items]):
        return [UNKNOWN]
    pattern = re.compile(first, re.IGNORECASE)
    if operator == "-split":
        return [part for item in items for part in pattern.split(item)]
    return [text([second.join(pattern.split(item, maxsplit=1_000))]) for item in items]


def _compare(name: str, left: Values, right: Values) -> Values:
    name = name.removeprefix("i") if name != "in" else name
    plain = "eq" if name == "ne" else name.removeprefix("not")
    is_risky = plain == "match" and not re.fullmatch(r"(?:[\w /^$|.-]|\\[.\\])*", text(right))
    if plain not in _TESTS or is_risky or UNKNOWN in text(left + right):
        return [UNKNOWN]
    pairs = ((one.lower(), other.lower()) for one in texts(left) or [""] for other in texts(right) or [""])
    return [any(_TESTS[plain](*pair) for pair in pairs) == (plain == name)]


def member(value: object, name: str, arguments: Values | None) -> Values:
    if isinstance(value, dict):
        return list(value.get(name, [UNKNOWN]))
    if not isinstance(value, str):
        return [UNKNOWN]
    if name in ("fullname", "path", "pspath", "providerpath", "tostring"):
        return [str(value)]
    if arguments == [] and name in _TEXT_METHODS:
        return [_TEXT_METHODS[name](value)]
    if arguments is not None:
        return _compare(name, [value], arguments) if name.endswith("with") else [UNKNOWN]
    if not isinstance(value, Item) or UNKNOWN in value:
        return [UNKNOWN]
    folder, last = posixpath.split(value)
    stem, extension = posixpath.splitext(last)
    known = {"name": last, "basename": stem, "extension": extension, "psiscontainer": value.is_folder}
    found = {**known, "directoryname": folder, "directory": Item(folder), "parent": Item(folder)}.get(name)
    return [UNKNOWN if found is None else found]
