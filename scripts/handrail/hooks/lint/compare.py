"""Tells the findings that an edit introduced from those that were there before."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping
from typing import NamedTuple

from handrail.core import diff, textfile
from handrail.toolchain.findings import SYNTAX, Finding


class EditedText(NamedTuple):
    """A file's plain text without and with Claude's edits. None stands for no file."""

    before: bytes | None
    after: bytes | None


Changes = Mapping[str, EditedText]  # by path


class _Placed(NamedTuple):
    """A finding, with its place in terms that the texts before and after share."""

    finding: Finding
    on_edit: bool
    place: int  # the number of its hunk if it is on an edit, else that of its line afterwards
    text: bytes


def gist(finding: Finding) -> tuple[str, str, str]:
    """What a finding says, apart from its place and from figures such as a length or another line's number."""
    return finding.path, finding.code, re.sub(r"\b\d+\b", "0", finding.message)


# The ways in which a finding can be an old one, surest first: which old ones may match, and what both must share.
_Key = Callable[[_Placed], Hashable]
_LIKENESSES: tuple[tuple[Callable[[_Placed], bool], _Key], ...] = (
    # It is where it was.
    (lambda old: True, lambda it: (gist(it.finding), it.on_edit, it.place)),
    # Its line was moved.
    (lambda old: old.on_edit, lambda it: (gist(it.finding), it.text)),
    # Its line is untouched, and it names something that was renamed.
    (lambda old: not old.on_edit, lambda it: (it.finding.path, it.finding.code, it.on_edit, it.place)),
    # It is made once for a file, at the first or last use of something, which is now another.
    (lambda old: not old.on_edit, lambda it: gist(it.finding)),
)


def introduced(before: list[Finding], after: list[Finding], changes: Changes) -> list[Finding]:
    old, new = _place(before, after, changes)
    if any(finding.code == SYNTAX for finding in before):
        # The checker saw little else then, so only what lies on the edit is surely new.
        new = [it for it in new if it.on_edit and it.finding.code != SYNTAX]
    for applies, key in _LIKENESSES:
        waiting: dict[Hashable, list[int]] = defaultdict(list)
        for index, it in enumerate(old):
            if applies(it):
                waiting[key(it)].append(index)
        matched = {index: waiting[key(it)].pop() for index, it in enumerate(new) if waiting[key(it)]}
        taken = set(matched.values())
        old = [it for index, it in enumerate(old) if index not in taken]
        new = [it for index, it in enumerate(new) if index not in matched]
    if any(it.finding.hides_others for it in old):
        # A compile error was fixed, so the checker now sees code that it could not see before.
        new = [it for it in new if it.on_edit]
    return [it.finding for it in new]


def _place(before: list[Finding], after: list[Finding], changes: Changes) -> tuple[list[_Placed], list[_Placed]]:
    paths = {finding.path for finding in before + after}.intersection(changes)
    lines = {path: [textfile.lines(text or b"") for text in changes[path]] for path in paths}
    places = {path: _places(*lines[path]) for path in paths}

    def place(finding: Finding, side: int) -> _Placed:
        line = finding.line - 1
        if finding.path not in paths:
            return _Placed(finding, False, line, b"")
        text = b"".join(b"".join(lines[finding.path][side][line : line + 1]).split())
        known = places[finding.path][side]
        return _Placed(finding, *known[min(line, len(known) - 1)], text)

    return [place(finding, 0) for finding in before], [place(finding, 1) for finding in after]


def _places(old: diff.Lines, new: diff.Lines) -> tuple[list[tuple[bool, int]], list[tuple[bool, int]]]:
    """`on_edit` and `place` for each line of both texts, and for their ends."""
    before: list[tuple[bool, int]] = []
    after: list[tuple[bool, int]] = []
    end = diff.Hunk(range(0), range(len(new) + 1, len(new) + 1))
    for number, hunk in enumerate([*diff.hunks(old, new), end]):
        untouched = [(False, line) for line in range(len(after), hunk.new.start)]
        before += untouched + [(True, number)] * len(hunk.old)
        after += untouched + [(True, number)] * len(hunk.new)
    return before, after
