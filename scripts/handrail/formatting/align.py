"""Cuts what a formatter did to a whole file into the smallest changes that can be taken one by one.

A plain diff of a messy file has hunks of a hundred lines. But a formatter keeps the words and moves only spaces and
punctuation, so lines can be paired by their words.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from handrail.edits.diff import Hunk, Lines, cut, hunks


def changes(old: Lines, new: Lines) -> list[Hunk]:
    pieces = (piece for piece in _pieces(old, new) if cut(old, piece.old) != cut(new, piece.new))
    return list(_balanced(old, new, pieces))


def _words(line: bytes) -> bytes:
    return re.sub(rb"[^0-9a-z{}\[\]\x80-\xff]+", b"", line.lower())


def _skeleton(line: bytes) -> bytes:
    return _words(line) or line.strip()[:1]


def _pieces(old: Lines, new: Lines) -> Iterator[Hunk]:
    end = Hunk(range(len(old), len(old)), range(len(new), len(new)))
    done = 0
    for hunk in [*hunks([_skeleton(line) for line in old], [_skeleton(line) for line in new]), end]:
        shift = hunk.new.start - hunk.old.start
        yield from (Hunk(range(i, i + 1), range(i + shift, i + shift + 1)) for i in range(done, hunk.old.start))
        yield from _rewrapped(old, new, hunk)
        done = hunk.old.stop


def _rewrapped(old: Lines, new: Lines, hunk: Hunk) -> Iterator[Hunk]:
    """Cut lines that were joined or split wherever both sides have come to the same word."""
    i, j = hunk.old.start, hunk.new.start
    while i < hunk.old.stop or j < hunk.new.stop:
        i_start, j_start = i, j
        while i < hunk.old.stop and not old[i].strip():
            i += 1
        while j < hunk.new.stop and not new[j].strip():
            j += 1
        lead = 0  # by how many letters the old side is ahead
        while (lead or (i, j) == (i_start, j_start)) and (i < hunk.old.stop or j < hunk.new.stop):
            takes_old = i < hunk.old.stop and (j == hunk.new.stop or lead < 0 or (not lead and _words(new[j])))
            if takes_old:
                lead += len(_words(old[i]))
                i += 1
            else:
                lead -= len(_words(new[j]))
                j += 1
        yield Hunk(range(i_start, i), range(j_start, j))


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
