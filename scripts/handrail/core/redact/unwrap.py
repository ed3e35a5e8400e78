"""A file's lines as they were before a diff, grep, a numbered listing or `echo` put something around them."""

import re
from bisect import bisect_right
from collections.abc import Iterator

from handrail.core.redact.shapes import Span

_PLACE = r"\S{1,200}?[:-]\d{1,7}[:-](?:\d{1,4}:)?|[\w./-]{0,200}[./][\w-]{1,40}:(?!/)|\d{1,7}[:-]| {0,9}\d{1,7}[\t→]"
_SIGN = r"[+-]|[<>] "
_MARGIN = rf"(?m)^(?:(?:{_PLACE})(?:{_SIGN})?|{_SIGN})"
_PRINTED = r"""(?s)(?:echo|printf)(?: +-\w+| +['"]%s\S{0,9}['"]){0,3} +\$?(\\?["'])(.{0,4000}?)\1"""


class Unwrapped:
    """`text` is the wrapped text without its margins, and with what a command prints on lines of its own."""

    def __init__(self, wrapped: str) -> None:
        self._starts, self._origins = [0], [0]  # where each piece starts, here and in the wrapped text
        pieces = []
        for (start, end), filling in sorted([*_margins(wrapped), *_quotes(wrapped)]):
            if start >= self._origins[-1]:
                pieces.append(wrapped[self._origins[-1] : start] + filling)
                self._starts.append(self._starts[-1] + len(pieces[-1]))
                self._origins.append(end)
        self.text = "".join([*pieces, wrapped[self._origins[-1] :]])

    def origin(self, position: int) -> int:
        """Where a character of `text` stands in the wrapped text."""
        piece = bisect_right(self._starts, position) - 1
        return self._origins[piece] + position - self._starts[piece]


def _margins(text: str) -> Iterator[tuple[Span, str]]:
    return ((margin.span(), "") for margin in re.finditer(_MARGIN, text))


def _quotes(text: str) -> Iterator[tuple[Span, str]]:
    for printed in re.finditer(_PRINTED, text) if "echo " in text or "printf " in text else ():
        start, end = printed.span(2)
        escapes = (escape.span() for escape in re.compile(r"\\n").finditer(text, start, end))
        yield from ((span, "\n") for span in ((printed.start(), start), *escapes, (end, printed.end())))
