"""Keeps only that part of a formatter's work that an edit calls for."""

from __future__ import annotations

import contextlib
import io
import re
import tokenize
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from handrail.core import diff, textfile
from handrail.core.diff import Hunk, Lines, cut, hunks, overlaps
from handrail.toolchain.file_context import PYTHON
from handrail.toolchain.programs import ToolFailedError

Format = Callable[[bytes], bytes]

# Only for Python do we know where a statement ends. Elsewhere a change may join this many more lines to the edit.
_MAX_SPILL = 10
# In an untidy file, formatting may rewrite this many lines more than the edits account for.
_SPARE_LINES = 20
# Sorts of line. Where the two sides differ in what comes next, the earlier sort is taken first.
_PUNCTUATION, _BLANK, _WORDS, _END = range(4)
_C_LIKE_TOKEN = rb"""//.*|/\*(?s:.*?)\*/|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|[(){}\n]"""


def formatted(before: bytes | None, data: bytes, suffix: str, format_text: Format) -> bytes:
    """A file's bytes, formatted as far as the edit since `before` calls for. `format_text` works on plain text."""
    text = textfile.plain(data)
    whole = format_text(text)
    if whole == text:
        return data
    old, new = textfile.lines(text), textfile.lines(whole)
    changes = smallest_changes(old, new)
    if before and before.strip() and not _gives(format_text, before, before):
        edited = _edited(textfile.lines(before), old, suffix)
        changes = _near(edited, changes, old, new, 0 if suffix in PYTHON else _MAX_SPILL)
        # A part of the changes is sound if the formatter still takes it for the same program.
        if changes and not _gives(format_text, diff.apply(old, new, changes), whole):
            return data
    return applied(data, new, changes)


def applied(data: bytes, new: Lines, changes: list[Hunk]) -> bytes:
    """A file's bytes with these changes to its plain text. Its BOM and the endings of its other lines stay."""
    ending = textfile.line_ending(data)
    own_lines = textfile.lines(data.removeprefix(textfile.BOM))
    return textfile.bom(data) + diff.apply(own_lines, [line.replace(b"\n", ending) for line in new], changes)


def _gives(format_text: Format, text: bytes, expected: bytes) -> bool:
    try:
        return format_text(text) == expected
    except ToolFailedError:
        return False


class _Edited(NamedTuple):
    span: range
    owns_gaps: bool  # it added or removed whole statements, so the blank lines around it are its business
    size: int  # the most lines that what it wrote could take up

    def touches(self, change: Hunk, new: Lines) -> bool:
        if self.owns_gaps and not change.old and change.old.start in (self.span.start, self.span.stop):
            return not b"".join(cut(new, change.new)).strip()
        return overlaps(change.old, self.span)


def _edited(before: Lines, lines: Lines, suffix: str) -> Iterator[_Edited]:
    """The statements that the edit touched."""
    spans = _logical_lines(lines) if suffix in PYTHON else _parenthesised(lines)
    wrapped = [span for span in spans if len(span) > 1]  # each is formatted as one, or not at all
    for hunk in hunks(before, lines):
        touched = [hunk.new, *(statement for statement in wrapped if overlaps(statement, hunk.new))]
        start, stop = min(span.start for span in touched), max(span.stop for span in touched)
        owns_gaps = not (hunk.old and hunk.new) and (start, stop) == (hunk.new.start, hunk.new.stop)
        while owns_gaps and start and not lines[start - 1].strip():
            start -= 1
        while owns_gaps and stop < len(lines) and not lines[stop].strip():
            stop += 1
        typed = _tokens(cut(lines, hunk.new)) - _tokens(cut(before, hunk.old))
        yield _Edited(range(start, stop), owns_gaps, 2 * len(hunk.new) + sum(typed.values()))


def _tokens(lines: Lines) -> Counter[bytes]:
    return Counter(re.findall(rb"\w+|\S", b"".join(lines)))


def _near(edits: Iterable[_Edited], changes: list[Hunk], old: Lines, new: Lines, spill: int) -> list[Hunk]:
    reindented = {change.old.start for change in changes if _reindents(change, old, new)}
    kept: set[int] = set()
    spare = _SPARE_LINES
    for edit in edits:
        touching = [index for index, change in enumerate(changes) if edit.touches(change, new)]
        spills = any(sum(line not in edit.span for line in changes[index].old) > spill for index in touching)
        # Where the whole block is indented its own way, fixing a part would leave that part out of line.
        first = next((line for line in edit.span if old[line].strip()), None)
        misaligns = first in reindented and not reindented.isdisjoint(_neighbours(edit.span, old))
        added = (changes[index] for index in touching if index not in kept)
        excess = max(sum(max(len(change.old), len(change.new)) for change in added) - edit.size, 0)
        if not spills and not misaligns and excess <= spare:
            kept.update(touching)
            spare -= excess
    return [changes[index] for index in sorted(kept)]


def _reindents(change: Hunk, old: Lines, new: Lines) -> bool:
    return len(set(_first_indent(cut(old, change.old)) + _first_indent(cut(new, change.new)))) > 1


def _first_indent(lines: Lines) -> list[bytes]:
    return [line[: -len(line.lstrip())] for line in lines if line.strip()][:1]


def _neighbours(span: range, lines: Lines) -> list[int]:
    """The nearest lines above and below that are indented as the span is."""
    indent = _first_indent(cut(lines, span))
    sides = (range(span.start - 1, -1, -1), range(span.stop, len(lines)))
    peers = (next((line for line in side if _first_indent([lines[line]]) == indent), None) for side in sides)
    return [line for line in peers if line is not None]


def _logical_lines(lines: Lines) -> list[range]:
    between = (tokenize.NL, tokenize.COMMENT, tokenize.INDENT, tokenize.DEDENT)
    spans = []
    start = None
    with contextlib.suppress(SyntaxError, tokenize.TokenError):  # newer syntax than this interpreter's
        for token in tokenize.generate_tokens(io.StringIO(b"".join(lines).decode()).readline):
            if start is None and token.type not in between:
                start = token.start[0] - 1
            if start is not None and token.type == tokenize.NEWLINE:
                spans.append(range(start, token.end[0]))
                start = None
    return spans


def _parenthesised(lines: Lines) -> list[range]:
    """Parentheses that hold no block. One that does, such as a callback's, is full of statements of its own."""
    spans = []
    opened: list[int] = []
    line = 0
    for token in re.findall(_C_LIKE_TOKEN, b"".join(lines)):
        line += token.count(b"\n")
        if token == b"(":
            opened.append(line)
        elif token == b")" and opened:
            spans.append(range(opened.pop(), line + 1))
        elif token in (b"{", b"}"):
            opened.clear()
    return spans


def smallest_changes(old: Lines, new: Lines) -> list[Hunk]:
    """What a formatter did, cut into the smallest changes that can be taken one by one.

    A plain diff of an untidy file has hunks of a hundred lines. But a formatter keeps the words and moves only spaces
    and punctuation, so lines can be paired by their words.
    """
    pieces = (piece for piece in _pieces(old, new) if cut(old, piece.old) != cut(new, piece.new))
    return list(_balanced(old, new, pieces))


def _pieces(old: Lines, new: Lines) -> Iterator[Hunk]:
    """Lines whose words occur once on each side are pairs. Those between them are walked through."""
    old_words, new_words = list(map(diff.words, old)), list(map(diff.words, new))
    old_marks, new_marks = _marks(old_words, b"-"), _marks(new_words, b"+")
    done = 0
    for hunk in [*hunks(old_marks, new_marks), Hunk(range(len(old), len(old)), range(len(new), len(new)))]:
        shift = hunk.new.start - hunk.old.start
        yield from (Hunk(range(i, i + 1), range(i + shift, i + shift + 1)) for i in range(done, hunk.old.start))
        yield from _walk(_Cursor(old, old_words, hunk.old), _Cursor(new, new_words, hunk.new))
        done = hunk.old.stop


def _marks(words: Lines, side: bytes) -> list[bytes]:
    """Each line's words, after the few letters that lead up to them. A line that others resemble gets a mere number."""
    marks, lead = [], b""
    for own in words:
        marks.append(own and lead + b" " + own)
        lead = (lead + own)[-16:]
    times = Counter(marks)
    return [mark if mark and times[mark] == 1 else side + b"%d" % line for line, mark in enumerate(marks)]


class _Cursor:
    """A place in one side's lines, and the words taken since the last cut."""

    def __init__(self, lines: Lines, words: Lines, span: range) -> None:
        self._lines, self._words = lines, words
        self._start = span.start
        self.rest = span
        self.taken = bytearray()

    def next_sort(self) -> int:
        if not self.rest:
            return _END
        if self._words[self.rest[0]]:
            return _WORDS
        return _PUNCTUATION if self._lines[self.rest[0]].strip() else _BLANK

    def take(self) -> None:
        self.taken += self._words[self.rest[0]]
        self.rest = self.rest[1:]

    def cut(self) -> range:
        piece = range(self._start, self.rest.start)
        self._start, self.taken = piece.stop, bytearray()
        return piece


def _walk(old: _Cursor, new: _Cursor) -> Iterator[Hunk]:
    """Cut wherever both sides have come to the same word."""
    while old.rest or new.rest:
        sort = min(old.next_sort(), new.next_sort())
        for side in (old, new):
            if side.next_sort() == sort:
                side.take()
        while old.taken != new.taken and (going := [side for side in (old, new) if side.rest]):
            min(going, key=lambda side: len(side.taken)).take()
        yield Hunk(old.cut(), new.cut())


def _balanced(old: Lines, new: Lines, pieces: Iterator[Hunk]) -> Iterator[Hunk]:
    """Join a change that adds or drops a bracket with the one that does so to its partner."""
    waiting: list[Hunk] = []
    debt = 0
    for piece in pieces:
        waiting.append(piece)
        debt += _depth(cut(new, piece.new)) - _depth(cut(old, piece.old))
        if not debt:
            yield Hunk(range(waiting[0].old.start, piece.old.stop), range(waiting[0].new.start, piece.new.stop))
            waiting = []
    yield from waiting


def _depth(lines: Lines) -> int:
    text = b"".join(lines)
    return sum(map(text.count, b"([{")) - sum(map(text.count, b")]}"))
