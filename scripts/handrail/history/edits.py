"""The texts that the call which has just ended edited, for the hooks that format and check them."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator

from handrail.core import git, textfile
from handrail.core.events import Event, Patch
from handrail.core.paths import find_repository, is_within
from handrail.history import calls
from handrail.history.authorship import Typed
from handrail.history.journal import Edit
from handrail.history.objects import Objects
from handrail.history.records import PathChange, runs
from handrail.history.store import store_of

_CLAUDES = ("written", "named", "program", "git")  # the changes that a call surely made


def reported(event: Event, wanted: Callable[[str], bool], *, estimate: bool = False) -> list[Edit]:
    """The call's edits to the wanted files. One whose new text Claude did not write has `before == after`.

    They are what track-changes saw. Without that hook, they are what the host reports. Where that lacks a file's
    earlier text, the file is left out, unless git's index may serve as an `estimate`.
    """

    def is_wanted(path: str) -> bool:
        return bool(is_within(path, event.project) or find_repository(path)) and wanted(path)

    if any(edit.cell is not None for edit in event.tool.edits):
        return []
    if any(edit.is_new or edit.previous_text is not None for edit in event.tool.edits):
        return list(_told(event, is_wanted))
    step = calls.step_of(event)
    if step is None:
        return list(_patched(event, is_wanted, estimate)) if event.tool.patches else []
    claudes = (each for each in step.files if each.whose in _CLAUDES and is_wanted(each.path))
    return list(_seen(event, [own[-1] for own in runs(claudes).values()]))


def _told(event: Event, is_wanted: Callable[[str], bool]) -> Iterator[Edit]:
    for edit in event.tool.edits:
        path = os.path.realpath(os.path.join(event.cwd, edit.path))
        if not is_wanted(path) or (data := textfile.read(path)) is None:
            continue
        if edit.is_new:
            yield Edit(path, None, textfile.plain(data))
        elif edit.previous_text is not None and len(edit.previous_text) <= textfile.MAX_BYTES:
            yield Edit(path, textfile.plain(edit.previous_text.encode("utf-8", "replace")), textfile.plain(data))


def _patched(event: Event, is_wanted: Callable[[str], bool], estimate: bool) -> Iterator[Edit]:
    from handrail.history.intent import intent_of

    patches = {path: patch for patch in event.tool.patches if is_wanted(path := os.path.realpath(patch.path))}
    texts = {path: data for path in patches if (data := textfile.read(path)) is not None}
    deleted = {path: _unpatched(b"", patch) for path, patch in patches.items() if not os.path.exists(path)}
    yield from (Edit(path, before, None) for path, before in deleted.items() if before)
    typed, intent = Typed(event.tool), intent_of(event)
    for path, data in texts.items():
        after, is_new = textfile.plain(data), patches[path].is_new
        before = None if is_new else _unpatched(after, patches[path])
        if estimate and not is_new and before is None:
            before = textfile.plain(git.blob(os.path.dirname(path), "", path) or b"") or None
        if is_new or before is not None:
            is_claudes = typed.accounts_for(path, before, after, is_written=intent.writes(path))
            yield Edit(path, before if is_claudes else after, after)


def _unpatched(text: bytes, patch: Patch) -> bytes | None:
    """The plain text before a patch, or None if its hunks are missing or do not fit."""
    lines = text.split(b"\n")
    for first, marked in reversed(patch.hunks):
        plain = [(line[:1], textfile.plain(line[1:].encode(errors="replace")).rstrip(b"\r")) for line in marked]
        new = [line for mark, line in plain if mark in " +"]
        start = max(first - 1, 0)
        if lines[start : start + len(new)] != new:
            return None
        lines[start : start + len(new)] = [line for mark, line in plain if mark in " -"]
    return b"\n".join(lines) if patch.hunks else None


def _seen(event: Event, changes: list[PathChange]) -> Iterator[Edit]:
    objects, typed = Objects(store_of(event.project)), Typed(event.tool)
    objects.fetch(change.before for change in changes)
    # A file that was moved and edited in one call keeps its earlier text.
    removed = {os.path.basename(change.path): change.before for change in changes if change.after is None}
    for change in changes:
        text = None if os.path.islink(change.path) else textfile.read(change.path)
        after = None if text is None else textfile.plain(text)
        if after is None and change.after is not None:
            continue  # binary, too large, or a link
        earlier = change.before or removed.get(os.path.basename(change.path))
        stored = objects.read(earlier) if earlier else None
        if earlier and stored is None:
            continue  # the history has a gap there
        before = None if stored is None else textfile.plain(stored)
        is_written = change.whose == "written"
        if after is not None and event.tool.kind != "edit":
            before = before if typed.accounts_for(change.path, before, after, is_written=is_written) else after
        yield Edit(change.path, before, after)
