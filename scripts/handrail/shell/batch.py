"""The syntax of `cmd` and batch files. A simple command stays text, because `cmd` expands it before splitting it."""

from __future__ import annotations

import re

from handrail.core.annotations import Struct, Union
from handrail.shell import UnreadableError

Statement = Union[str, "Label", "BatchIf", "BatchFor"]

MAX_CHARACTERS = 200_000
MAX_DEPTH = 40
WORD = r'(?:"[^"\n]*"|[^\s"=&|<>])+'

_OPERAND = r'(?:"[^"\n]*"|[^\s"=])+'
_IF = (
    rf"if\s+(?:/i\s+)?(not\s+)?"
    rf"(?:(exist|defined|errorlevel)\s+|({_OPERAND})(?:\s*(==)\s*|\s+(?:equ|neq|lss|leq|gtr|geq)\s+))({_OPERAND})"
)
_FOR = r"for\s+([^\n(]*?)%%?([a-z])\s+in\s*\(([^)]*)\)\s*do\b"


class Label(Struct):
    name: str


class BatchIf(Struct):
    """`relation` is `==`, `exist`, `defined` or `errorlevel`, or empty for a comparison of numbers."""

    left: str
    relation: str
    right: str
    is_negated: bool
    then: list[Statement]
    otherwise: list[Statement]


class BatchFor(Struct):
    """`for options %letter in (items) do body`."""

    options: str
    letter: str
    items: str
    body: list[Statement]


def parse(text: str) -> list[Statement]:
    """`cmd` makes something of any text, so this raises UnreadableError only past a limit."""
    if len(text) > MAX_CHARACTERS:
        raise UnreadableError(f"it is longer than {MAX_CHARACTERS:,} characters")
    return _BatchParser(text.replace("\r", "").replace("^\n", "")).lines(0, in_block=False)


class _BatchParser:
    def __init__(self, text: str) -> None:
        self._text = text
        self._at = 0

    def _take(self, pattern: str) -> re.Match[str] | None:
        if match := re.compile(rf"[ \t@]*(?:{pattern})", re.IGNORECASE).match(self._text, self._at):
            self._at = match.end()
        return match

    def lines(self, depth: int, *, in_block: bool) -> list[Statement]:
        statements: list[Statement] = []
        while not self._take(r"\)|\Z" if in_block else r"\Z"):
            statements += self._line(depth, in_block)
            self._take(r"\n")
        return statements

    def _line(self, depth: int, in_block: bool) -> list[Statement]:
        if depth > MAX_DEPTH:
            raise UnreadableError(f"it is nested more than {MAX_DEPTH} deep")
        statements = self._command(depth + 1, in_block)
        while self._take(r"[&|]+"):
            statements += self._command(depth + 1, in_block)
        return statements

    def _command(self, depth: int, in_block: bool) -> list[Statement]:
        if match := self._take(r"(?:rem\b|:(\w*))[^\n]*"):
            return [Label(match[1].lower())] if match[1] else []
        if self._take(r"\("):
            return self.lines(depth, in_block=True)
        if match := self._take(_IF):
            relation = (match[2] or match[4] or "").lower()
            then = self._line(depth, in_block)
            otherwise = self._line(depth, in_block) if self._take(r"else\b") else []
            return [BatchIf(match[3] or "", relation, match[5], bool(match[1]), then, otherwise)]
        if match := self._take(_FOR):
            return [BatchFor(match[1], match[2], match[3], self._line(depth, in_block))]
        match = self._take(rf'(?:"[^"\n]*"?|\^.|>&|[^\n"&|{")" if in_block else ""}])+')
        return [match[0]] if match else []
