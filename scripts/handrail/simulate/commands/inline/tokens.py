"""Splits Python, JavaScript, Perl, Ruby or PHP into words, signs and strings, well enough to tell code from data."""

import re

_LONG_STRING = r"(?P<long>\"\"\".*?\"\"\"|'''.*?''')"
_STRING = r"""(?P<string>"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|`(?:\\.|[^`\\])*`)"""
_SLASHED = r"(?:\\.|[^/\\\n])"
_REGEX = rf"(?:(?<=[(,=~:!&|])|(?<=\bif)|(?<=\bunless))[ ]?/{_SLASHED}+/"
_SUBSTITUTION = r"(?<![\w$@%])(?:s|tr|y)(?P<end>[/|#!,])(?:(?:\\.|(?!(?P=end))[^\\])*(?P=end)){2}"
_DATA = {
    "python": r"#[^\n]*",
    "javascript": rf"//[^\n]*|/\*.*?\*/|{_REGEX}",
    "php": r"(?://|#)[^\n]*|/\*.*?\*/",
    "ruby": rf"#[^\n]*|{_REGEX}",
    "perl": rf"#[^\n]*|{_REGEX}|{_SUBSTITUTION}|(?:^|\bm)/{_SLASHED}+/",
}
_WORD_OR_SIGN = r"(?P<word>[$@]?#?\w+)|=>|->|::|[=!]=+|\S|\n"
_CLOSERS = {"(": ")", "[": "]", "{": "}"}


class Token:
    """`kind` is `word`, `sign` or a string's quote. A bracket has its partner's place as `end` or `start`."""

    def __init__(self, kind: str, text: str) -> None:
        self.kind = kind
        self.text = text
        self.code = text if kind in ("word", "sign") else ""
        self.start = self.end = 0


def tokenize(code: str, language: str) -> list[Token]:
    tokens: list[Token] = []
    opened: list[int] = []
    for match in re.finditer(rf"(?P<data>{_DATA[language]})|{_LONG_STRING}|{_STRING}|{_WORD_OR_SIGN}", code, re.DOTALL):
        text, bracket = match.group(), tokens[opened[-1]].text if opened else ""
        if match["long"] or match["string"]:
            tokens.append(Token(text[0], text[3:-3] if match["long"] else text[1:-1]))
        elif not match["data"] and not (text == "\n" and bracket in ("(", "[")):
            tokens.append(Token("word" if match["word"] else "sign", text))
            if text in _CLOSERS:
                opened.append(len(tokens) - 1)
            elif text == _CLOSERS.get(bracket):
                tokens[-1].start = opened.pop()
                tokens[tokens[-1].start].end = len(tokens) - 1
    return [] if opened else tokens  # code with an open bracket does not run


def split(tokens: list[Token], start: int, end: int) -> list[range]:
    """The places of each argument or item between two places."""
    parts, place = [], start
    while place < end:
        if tokens[place].code == ",":
            parts.append(range(start, place))
            start = place + 1
        place = max(place, tokens[place].end) + 1
    return [part for part in (*parts, range(start, end)) if part]
