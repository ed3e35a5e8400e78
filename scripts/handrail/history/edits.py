"""The texts that the call which has just ended edited, for the hooks that format and check them."""

from __future__ import annotations

import os
import re

from handrail.core import git, textfile
from handrail.core.paths import find_repository, is_within
from handrail.history import calls
from handrail.history.objects import Objects, blob_id, blobs_in
from handrail.history.records import runs
from handrail.history.store import store_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from handrail.core.events import Event, Patch
    from handrail.history.records import PathChange

_STAGING = {"add", "stage", "commit"}
_LEAVING_CONTENT_ALONE = {*_STAGING, "push", "tag", "status", "diff", "log", "rev-parse", "rm", "mv"}


class Edit:
    """A file's plain text before and after one tool call. None stands for no file."""

    def __init__(self, path: str, before: bytes | None, after: bytes | None) -> None:
        self.path = path
        self.before = before
        self.after = after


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
        return list(_patched(event, is_wanted, estimate))
    claudes = (
        each for each in step.files if each.whose in ("written", "named", "program", "git") and is_wanted(each.path)
    )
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
    patches = {path: patch for patch in event.tool.patches if is_wanted(path := os.path.realpath(patch.path))}
    texts = {path: data for path in patches if (data := textfile.read(path)) is not None}
    deleted = {path: _unpatched(b"", patch) for path, patch in patches.items() if not os.path.exists(path)}
    yield from (Edit(path, before, None) for path, before in deleted.items() if before)
    moved = {before.rstrip() for before in deleted.values() if before}
    from_git = set() if _only_stages(event.tool.command) else _held_by_git(texts)
    for path, data in texts.items():
        after = textfile.plain(data)
        if path in from_git or after.rstrip() in moved:
            yield Edit(path, after, after)
        elif patches[path].is_new:
            yield Edit(path, None, after)
        elif (before := _unpatched(after, patches[path])) is not None or (estimate and (before := _staged(path))):
            yield Edit(path, before, after)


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


def _staged(path: str) -> bytes | None:
    try:
        return textfile.plain(git.run(os.path.dirname(path), "cat-file", "blob", f":./{os.path.basename(path)}"))
    except git.GitError:
        return None


def _seen(event: Event, changes: list[PathChange]) -> Iterator[Edit]:
    objects = Objects(store_of(event.project))
    objects.fetch(change.before for change in changes if change.whose == "written" or not change.after)
    # A file that was moved and edited in one call keeps its earlier text.
    removed = {os.path.basename(change.path): change.before for change in changes if change.after is None}
    for change in changes:
        text = None if os.path.islink(change.path) else textfile.read(change.path)
        after = None if text is None else textfile.plain(text)
        if after is None and change.after is not None:
            continue  # binary, too large, or a link
        earlier = change.before or removed.get(os.path.basename(change.path))
        if after is not None and change.whose != "written":
            yield Edit(change.path, after, after)
        elif earlier is None:
            yield Edit(change.path, None, after)
        elif (before := objects.read(earlier)) is not None:
            yield Edit(change.path, textfile.plain(before), after)


def _only_stages(command: str) -> bool:
    """Whether a command gives content to git and takes none from it, as `sed -i ... && git commit -a` does."""
    if "git" not in command:  # spares compiling the pattern
        return False
    subcommands = set(re.findall(r"\bgit(?: +-[Cc] +\S+| +--\S+)* +([\w-]+)", command))
    return bool(subcommands & _STAGING) and subcommands <= _LEAVING_CONTENT_ALONE


def _held_by_git(texts: dict[str, bytes]) -> set[str]:
    """The files whose very content git already has, as after a checkout, a merge or a stash pop."""
    by_repository: dict[str, list[tuple[str, str]]] = {}
    for path, text in texts.items():
        if top := find_repository(path):
            forms = {text, text.replace(b"\r\n", b"\n")}
            by_repository.setdefault(top, []).extend((path, blob_id(form)) for form in forms)
    held = set()
    for top, pairs in by_repository.items():
        known = blobs_in(git.git_folder(top), [blob for _, blob in pairs])
        held |= {path for path, blob in pairs if blob in known}
    return held
