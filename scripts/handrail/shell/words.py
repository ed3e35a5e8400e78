"""Reads the words of Bash: quotes, escapes and expansions. `parser` adds the commands."""

from __future__ import annotations

import re
from collections.abc import Callable

from handrail.core.annotations import NoReturn, TypeVar
from handrail.shell import UnreadableError, syntax
from handrail.shell.syntax import Node, Opaque, Parameter, Part, Substitution, Text, Word

Result = TypeVar("Result")

MAX_DEPTH = 40
MAX_PARTS = 100_000
WORD_ENDS = " \t\n;&|<>()"

_ORDINARY = re.compile(r"""[^ \t\n;&|<>()\\'"`$}]*""")
_SPECIAL_PARAMETERS = "@*#?-$!0123456789"
_OPERATORS = (":-", ":=", ":?", ":+", "##", "%%", "//", "-", "=", "?", "+", "#", "%", "/", ",,", "^^", ":")


class WordReader:
    def __init__(self, text: str, depth: int = 0) -> None:
        self.text = text
        self.at = 0
        self.depth = depth
        self._parts_read = 0

    def commands_until_parenthesis(self) -> Node:
        raise NotImplementedError

    def script(self) -> Node:
        raise NotImplementedError

    def peek(self, length: int = 1) -> str:
        return self.text[self.at : self.at + length]

    def take(self, *options: str) -> str:
        """Step over the first of these that stands here, and return it."""
        for option in options:
            if self.text.startswith(option, self.at):
                self.at += len(option)
                return option
        return ""

    def match(self, pattern: str) -> re.Match[str] | None:
        """Step over a pattern, if it stands here."""
        if match := re.compile(pattern).match(self.text, self.at):
            self.at = match.end()
        return match

    def scan(self, pattern: str) -> str:
        """As `match`, for the text alone."""
        return match[0] if (match := self.match(pattern)) else ""

    def close(self, opener: str, closer: str) -> str:
        return self.take(closer) or self.fail(f"a {opener} is not closed")

    def fail(self, problem: str) -> NoReturn:
        line = self.text.count("\n", 0, self.at) + 1
        raise SyntaxProblemError(f"{problem} on line {line}")

    def nested(self, read: Callable[[], Result]) -> Result:
        """Read something that may hold more of its own kind."""
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise UnreadableError(f"it is nested more than {MAX_DEPTH} deep")
        result = read()
        self.depth -= 1
        return result

    def plain(self) -> str:
        """The characters from here on that have no special meaning anywhere."""
        return match[0] if (match := _ORDINARY.match(self.text, self.at)) else ""

    def word(self) -> Word:
        word = self.parts(WORD_ENDS)
        while True:
            last = word[-1] if word else None
            if self.take("<(", ">("):
                word.append(syntax.ProcessSubstitution(self.commands_until_parenthesis()))
            elif self.peek() == "(" and isinstance(last, Text) and not last.quoted and last.value[-1] in "?*+@!":
                last.value = last.value[:-1]
                self.at += 1
                word.append(Opaque(self.nested(self._balanced)))  # an extended glob
            else:
                return word
            word += self.parts(WORD_ENDS)

    def parts(self, ends: str, quoted: bool = False) -> Word:
        """Read up to one of the characters in `ends`, or the end of the text."""
        word: Word = []
        while (char := self.peek()) and char not in ends:
            self._parts_read += 1
            if self._parts_read > MAX_PARTS:
                raise UnreadableError(f"it has more than {MAX_PARTS:,} words")
            for part in self._next_parts(char, ends, quoted):
                last = word[-1] if word else None
                if isinstance(part, Text) and isinstance(last, Text) and part.quoted == last.quoted:
                    last.value += part.value
                else:
                    word.append(part)
        return word

    def _next_parts(self, char: str, ends: str, quoted: bool) -> Word:
        self.at += 1
        if char == "$":
            return self._dollar(quoted)
        if char == "`":
            return [self._backquoted(quoted)]
        if char == "\\":
            escaped = self.peek()
            if not escaped or (quoted and escaped not in "$`\\\n" + ends):
                return [Text("\\", True)]
            self.at += 1
            return [] if escaped == "\n" else [Text(escaped, True)]
        if char == '"' and ends:
            return self._double_quoted()
        if char == "'" and not quoted:
            return [Text(self._until("'", escapes=False), True)]
        rest = rf"[^$`\\{ends}]*" if quoted and ends in ('"', "") else _ORDINARY.pattern
        return [Text(char + self.scan(rest), quoted)]

    def _double_quoted(self) -> Word:
        inside = self.parts('"', quoted=True)
        self.close('"', '"')
        return inside or [Text("", True)]

    def _until(self, quote: str, escapes: bool) -> str:
        inside = self.scan(rf"(?s)[^{quote}\\]*(?:\\.[^{quote}\\]*)*{quote}" if escapes else f"[^{quote}]*{quote}")
        return inside[:-1] if inside else self.fail(f"a {quote} is not closed")

    def _backquoted(self, quoted: bool) -> Part:
        body = re.sub(r'\\([$`\\"])' if quoted else r"\\([$`\\])", r"\1", self._until("`", escapes=True))
        try:
            return Substitution(type(self)(body, self.depth + 1).script(), quoted)
        except SyntaxProblemError:
            return Opaque([])  # Bash finds this out only when it gets here, and carries on

    def _dollar(self, quoted: bool) -> Word:
        if (arithmetic := self.arithmetic()) is not None:
            return [arithmetic]
        if self.take("("):
            return [Substitution(self.commands_until_parenthesis(), quoted)]
        if self.take("{"):
            return [self.nested(lambda: self._braced(quoted))]
        if not quoted and self.take("'"):
            return [Text(unescape(self._until("'", escapes=True)), True)]
        if not quoted and self.take('"'):
            return self._double_quoted()
        return [self._parameter(quoted)]

    def _parameter(self, quoted: bool) -> Part:
        name = self.take(*_SPECIAL_PARAMETERS) or self._name()
        return Parameter(name, quoted) if name else Text("$", quoted)

    def _operator(self) -> str:
        return self.take(*_OPERATORS)

    def _name(self) -> str:
        return self.scan("[A-Za-z0-9_]*")

    def _parameter_name(self) -> str:
        return self._name() or self.take(*_SPECIAL_PARAMETERS)

    def _braced(self, quoted: bool) -> Part:
        prefix = "" if self.peek(2) in ("#}", "!}") else self.take("#", "!")
        name = self._parameter_name()
        index = self.take(*(f"[{index}]" for index in "@*0123456789"))[1:2]
        operator = self._operator()
        operand = self.parts("}", quoted and operator[:1] not in "#%/")
        self.close("${", "}")
        if prefix or not name or (operand and not operator):
            return Opaque(operand)
        return Parameter(name, quoted, index, operator, operand)

    def arithmetic(self) -> Opaque | None:
        """`((...))`, unless that turns out to be one parenthesis opening inside another."""
        start = self.at
        if self.take("(("):
            inside = self.nested(self._balanced)
            if self.take(")"):
                return Opaque(inside)
        self.at = start
        return None

    def _balanced(self) -> Word:
        """Read past the `)` that closes a `(` just read."""
        inside = self.parts("()")
        while self.take("("):
            inside += self.nested(self._balanced) + self.parts("()")
        self.close("(", ")")
        return inside


class SyntaxProblemError(UnreadableError):
    """Bash would refuse the text too."""


def unescape(text: str) -> str:
    """Work out the backslash escapes of `$'...'`, `printf` and `echo -e`."""

    def character(match: re.Match[str]) -> str:
        code = match.group(1)
        if code[0] in "01234567":
            return chr(int(code, 8)).replace("\0", "\n")  # a NUL only ever separates names
        if len(code) > 1:
            return chr(int(code[1:], 16)).replace("\0", "\n")
        return dict(zip("abefnrtv\\'\"", "\a\b\x1b\f\n\r\t\v\\'\"")).get(code, match.group())

    escape = r"\\([0-7]{1,3}|x[0-9a-fA-F]{1,2}|u(?![dD][89a-fA-F])[0-9a-fA-F]{4}|.)"
    return re.sub(escape, character, text) if "\\" in text else text
