"""Decides how much of a formatter's work to keep."""

from __future__ import annotations

from collections.abc import Callable

from handrail.edits import diff, source
from handrail.edits.diff import Hunk, Lines, cut, overlaps
from handrail.formatting import align, statements
from handrail.tools.programs import RefusedError
from handrail.tools.site import PYTHON

Format = Callable[[bytes], bytes]

# Only for Python do we know where a statement ends. Elsewhere a change may join this many more lines to the edit.
_MAX_SPILL = 10


def formatted(before: bytes | None, data: bytes, kind: str, format_text: Format) -> bytes:
    """A file's bytes, formatted as far as the edit since `before` calls for. `format_text` works on plain text."""
    text = source.plain(data)
    whole = format_text(text)
    if whole == text:
        return data
    old, new = source.lines(text), source.lines(whole)
    changes = align.changes(old, new)
    if before and before.strip() and not _gives(format_text, before, before):
        edited = _edited(source.lines(before), old, kind)
        changes = _near(edited, changes, old, new, 0 if kind in PYTHON else _MAX_SPILL)
        # A part of the changes is sound if the formatter still takes it for the same program.
        if changes and not _gives(format_text, diff.apply(old, new, changes), whole):
            return data
    ending = source.line_ending(data)
    own_lines = source.lines(data.removeprefix(source.BOM))
    return source.bom(data) + diff.apply(own_lines, [line.replace(b"\n", ending) for line in new], changes)


def _gives(format_text: Format, text: bytes, expected: bytes) -> bool:
    try:
        return format_text(text) == expected
    except RefusedError:
        return False


def _edited(before: Lines, lines: Lines, kind: str) -> list[range]:
    """The statements that the edit touched and, where it added or removed whole lines, the blank ones around."""
    wrapped = statements.wrapped(lines, kind)
    spans = []
    for hunk in diff.hunks(before, lines):
        touched = [hunk.new, *(statement for statement in wrapped if overlaps(statement, hunk.new))]
        start, stop = min(span.start for span in touched), max(span.stop for span in touched)
        if not (hunk.old and hunk.new) and (start, stop) == (hunk.new.start, hunk.new.stop):
            while start and not lines[start - 1].strip():
                start -= 1
            while stop < len(lines) and not lines[stop].strip():
                stop += 1
        spans.append(range(start, stop))
    return spans


def _near(spans: list[range], changes: list[Hunk], old: Lines, new: Lines, spill: int) -> list[Hunk]:
    reindented = {change.old.start for change in changes if _reindents(change, old, new)}
    kept: dict[int, Hunk] = {}
    for span in spans:
        touching = {index: change for index, change in enumerate(changes) if overlaps(change.old, span)}
        if any(sum(line not in span for line in change.old) > spill for change in touching.values()):
            continue
        # Where the whole block is indented its own way, fixing a part would leave that part out of line.
        first = next((line for line in span if old[line].strip()), None)
        if first not in reindented or reindented.isdisjoint(_neighbours(span, old)):
            kept.update(touching)
    return [kept[index] for index in sorted(kept)]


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
