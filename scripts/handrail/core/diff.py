"""Differences between two lists of lines."""

from __future__ import annotations

import bisect
import difflib
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from handrail.core import textfile

Lines = Sequence[bytes]

_CONTEXT = 3  # lines around a change in a unified diff


class Hunk(NamedTuple):
    """The lines `old` became the lines `new`. Both count from 0, and either may be empty."""

    old: range
    new: range


def hunks(old: Lines, new: Lines) -> list[Hunk]:
    """A patience diff. difflib alone takes minutes on a long file with thousands of changes, so it gets the gaps."""
    whole = _trimmed(old, new, range(len(old)), range(len(new)))
    found: list[Hunk] = []
    left, right = whole.old.start, whole.new.start
    for i, j in [*_anchors(old, new, whole), (whole.old.stop, whole.new.stop)]:
        if (i, j) != (left, right):
            found += _in_gap(old, new, _trimmed(old, new, range(left, i), range(right, j)))
        left, right = i + 1, j + 1
    return [hunk for hunk in found if hunk.old or hunk.new]


def _anchors(old: Lines, new: Lines, within: Hunk) -> list[tuple[int, int]]:
    """The longest run, in order, of the lines that occur once on each side: their old and new numbers."""
    old_numbers, new_numbers = _unique(old, within.old), _unique(new, within.new)
    pairs = [(i, new_numbers[line]) for line, i in old_numbers.items() if line in new_numbers]
    ends: list[int] = []  # for each length, the lowest new number that a run of it ends with
    lengths = []
    for _, j in pairs:
        lengths.append(length := bisect.bisect(ends, j))
        ends[length : length + 1] = [j]
    run: list[tuple[int, int]] = []
    for pair, length in zip(reversed(pairs), reversed(lengths)):
        if length == len(ends) - len(run) - 1:
            run.append(pair)
    return run[::-1]


def _unique(lines: Lines, span: range) -> dict[bytes, int]:
    times = Counter(cut(lines, span))
    return {lines[number]: number for number in span if times[lines[number]] == 1}


def _in_gap(old: Lines, new: Lines, gap: Hunk) -> list[Hunk]:
    matcher = difflib.SequenceMatcher(None, cut(old, gap.old), cut(new, gap.new))
    # For speed, difflib passes over common lines such as blank ones. Trimming gives those at a hunk's edges back.
    return [
        _trimmed(old, new, gap.old[i:i_end], gap.new[j:j_end])
        for tag, i, i_end, j, j_end in matcher.get_opcodes()
        if tag != "equal"
    ]


def _trimmed(old: Lines, new: Lines, left: range, right: range) -> Hunk:
    while left and right and old[left[0]] == new[right[0]]:
        left, right = left[1:], right[1:]
    while left and right and old[left[-1]] == new[right[-1]]:
        left, right = left[:-1], right[:-1]
    return Hunk(left, right)


def cut(lines: Lines, span: range) -> Lines:
    return lines[span.start : span.stop]


def apply(old: Lines, new: Lines, chosen: Iterable[Hunk]) -> bytes:
    """The old text with only these hunks applied. They come in order and do not overlap."""
    result: list[bytes] = []
    done = 0
    for hunk in chosen:
        result += [*old[done : hunk.old.start], *cut(new, hunk.new)]
        done = hunk.old.stop
    return b"".join([*result, *old[done:]])


def unified(old: Lines, new: Lines) -> Iterator[bytes]:
    """The lines of a unified diff after its header, without their newlines. difflib's own is too slow."""
    groups: list[list[Hunk]] = []
    for hunk in hunks(old, new):
        if not groups or hunk.old.start - groups[-1][-1].old.stop > 2 * _CONTEXT:
            groups.append([])
        groups[-1].append(hunk)
    for group in groups:
        above, below = min(_CONTEXT, group[0].old.start), min(_CONTEXT, len(old) - group[-1].old.stop)
        shown = Hunk(*(range(first.start - above, last.stop + below) for first, last in zip(group[0], group[-1])))
        yield b"@@ -%b +%b @@" % (_place(shown.old), _place(shown.new))
        done = shown.old.start
        for hunk in group:
            yield from _marked(b" ", old[done : hunk.old.start])
            yield from _marked(b"-", cut(old, hunk.old))
            yield from _marked(b"+", cut(new, hunk.new))
            done = hunk.old.stop
        yield from _marked(b" ", old[done : shown.old.stop])


def _place(span: range) -> bytes:
    return b"%d" % span.stop if len(span) == 1 else b"%d,%d" % (span.start + bool(span), len(span))


def _marked(mark: bytes, lines: Lines) -> Iterator[bytes]:
    for line in lines:
        yield mark + line.removesuffix(b"\n")
        if not line.endswith(b"\n"):
            yield b"\\ No newline at end of file"


def moved(changes: Iterable[Hunk], line: int) -> int:
    """Where an old line that no hunk holds is now."""
    return line + sum(len(hunk.new) - len(hunk.old) for hunk in changes if hunk.old.stop <= line)


def overlaps(one: range, other: range) -> bool:
    """Whether two spans share a line. An empty span counts where it lies strictly inside the other."""
    return one.start < other.stop and other.start < one.stop


def merge(base: bytes, ours: bytes, theirs: bytes) -> bytes | None:
    """A text with both sides' changes to `base`.

    None if they change the same line or add at the same place, or if one adds to a block that the other removes.
    """
    old, one, other = textfile.lines(base), textfile.lines(ours), textfile.lines(theirs)
    own, others = hunks(old, one), hunks(old, other)
    if _orphans(old, (one, own), (other, others)) or _orphans(old, (other, others), (one, own)):
        return None
    carried = []
    for hunk in others:
        clashes = [each for each in own if overlaps(hunk.old, each.old) or _same_place(hunk.old, each.old)]
        if not clashes:
            start = moved(own, hunk.old.start)
            carried.append(Hunk(range(start, start + len(hunk.old)), hunk.new))
            if hunk.new and not other[hunk.new[-1]].endswith(b"\n") and start + len(hunk.old) < len(one):
                return None  # it would join two lines
        elif not (_same_place(hunk.old, clashes[0].old) and cut(other, hunk.new) == cut(one, clashes[0].new)):
            return None
    return apply(one, other, carried)


def _orphans(old: Lines, removing: tuple[Lines, list[Hunk]], adding: tuple[Lines, list[Hunk]]) -> bool:
    """Whether one side adds lines, indented, right below a block that the other removes. They would join another."""
    (shorter, removals), (longer, additions) = removing, adding
    depths = {_text_end(old, each.old): next(_indents(cut(longer, each.new)), 0) for each in additions if not each.old}
    for hunk in removals:
        depth = depths.get(_text_end(old, hunk.old), 0)
        was, stays = (list(_indents(lines)) for lines in (cut(old, hunk.old), cut(shorter, hunk.new)))
        if was and min(was) < depth <= was[-1] and min(stays, default=depth) >= depth:
            return True
    return False


def _text_end(lines: Lines, span: range) -> int:
    """Where a span ends, if blank lines do not count."""
    return next((end for end in range(span.stop, 0, -1) if lines[end - 1].strip()), 0)


def _indents(lines: Lines) -> Iterator[int]:
    return (len(line) - len(line.lstrip()) for line in lines if line.strip())


def words(text: bytes) -> bytes:
    """What a formatter leaves as it is. It may change case, pad a number with zeros and drop the u of u"text"."""
    return re.sub(rb"""\bu(?=["'])|[^1-9a-z\x80-\xff]+""", b"", text.lower())


def rebase(before: bytes, seen: bytes, now: bytes) -> bytes:
    """Carry someone else's changes, from `seen` to `now`, over to `before`, except where Claude's own lie.

    Changes of mere layout stay behind: a part of a reformatting, such as one bracket of a pair, could break the syntax.
    """
    base, ours, theirs = textfile.lines(seen), textfile.lines(before), textfile.lines(now)
    claudes = hunks(base, ours)
    carried = []
    for hunk in hunks(base, theirs):
        is_layout = words(b" ".join(cut(base, hunk.old))) == words(b" ".join(cut(theirs, hunk.new)))
        if not is_layout and not any(overlaps(hunk.old, own.old) or _same_place(hunk.old, own.old) for own in claudes):
            start = moved(claudes, hunk.old.start)
            carried.append(Hunk(range(start, start + len(hunk.old)), hunk.new))
    return apply(ours, theirs, carried)


def _same_place(one: range, other: range) -> bool:
    return (one.start, one.stop) == (other.start, other.stop)  # `==` holds for any two empty ranges
