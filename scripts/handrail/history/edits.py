"""What Claude wrote in the call that has just ended, for the hooks that format and check it."""

from __future__ import annotations

import json
import os
import re
from collections import Counter
from collections.abc import Callable, Iterable

from handrail.core import git, textfile
from handrail.core.annotations import Optional
from handrail.core.events import Event, Patch, ToolCall
from handrail.core.paths import find_repository, is_within
from handrail.history import calls
from handrail.history.intent import intent_of
from handrail.history.journal import Edit
from handrail.history.objects import Objects
from handrail.history.records import Step, runs
from handrail.history.store import store_of

# Each file, its plain text before the call, and whether the call was foreseen to write to it.
Earlier = Iterable[tuple[str, Optional[bytes], bool]]

_CLAUDES = ("written", "named", "program", "git")  # the changes that a call surely made
_WORD = r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+|[^\x00-\x7f]"  # or part of a name, which is all that `sed` may be given
_REDIRECTION = r"""((?<![=>-])>>?|\btee( -a)? ) *["']?"""
_TARGET = r"""(["']|\+\+\+ |\b(mv|cp) [^\n;&|]* )"""  # of a script, a patch, or the move of a temporary file
_FOLDERS = r"([\w./-]{0,300}/)?"
_STREAM_EDITOR = r"\b(sed|perl)\b[^\n]*? (-[a-zA-Z0]*i|--in-place)"
_FILES_FROM_ELSEWHERE = rf"\bxargs\b[^\n|]*{_STREAM_EDITOR}|{_STREAM_EDITOR}[^\n;&|]* \"?\$[({{\w]"


def reported(event: Event, wanted: Callable[[str], bool], *, estimate: bool = False) -> list[Edit]:
    """The wanted edits of a call that `reports_edits`. One whose new text Claude did not write has `before == after`.

    They are what track-changes saw. Without that hook, they are what the host reports. Where that lacks a file's
    earlier text, the file is left out, unless git's index may serve as an `estimate`.
    """

    def is_wanted(path: str) -> bool:
        return bool(is_within(path, event.project) or find_repository(path)) and wanted(path)

    if any(edit.is_new or edit.previous_text is not None for edit in event.tool.edits):
        earlier = _told(event, is_wanted)
    elif step := calls.step_of(event):
        earlier = _seen(event, step, is_wanted)
    else:
        earlier = _patched(event, is_wanted, estimate) if event.tool.patches else ()
    edits, typed = [], None if event.tool.kind == "edit" else Typed(event.tool)
    for path, before, is_written in earlier:
        if not os.path.isfile(path) and not os.path.islink(path):
            edits.append(Edit(path, before, None))
        elif not os.path.islink(path) and (data := textfile.read(path)) is not None:
            after = textfile.plain(data)
            is_claudes = typed is None or typed.accounts_for(path, before, after, is_written=is_written)
            edits.append(Edit(path, before if is_claudes else after, after))
    return edits


def _told(event: Event, is_wanted: Callable[[str], bool]) -> Earlier:
    for edit in event.tool.edits:
        if not os.path.isfile(path := os.path.realpath(os.path.join(event.cwd, edit.path))) or not is_wanted(path):
            continue
        if edit.is_new:
            yield path, None, True
        elif edit.previous_text is not None and len(edit.previous_text) <= textfile.MAX_BYTES:
            yield path, textfile.plain(edit.previous_text.encode("utf-8", "replace")), True


def _seen(event: Event, step: Step, is_wanted: Callable[[str], bool]) -> Earlier:
    claudes = (each for each in step.files if each.whose in _CLAUDES and is_wanted(each.path))
    changes, objects = [own[-1] for own in runs(claudes).values()], Objects(store_of(event.project))
    objects.fetch(change.before for change in changes)
    # A file that was moved and edited in one call keeps its earlier text.
    removed = {os.path.basename(change.path): change.before for change in changes if change.after is None}
    for change in changes:
        version = change.before or removed.get(os.path.basename(change.path))
        if (text := objects.read(version)) is not None or not version:  # or else the history has a gap there
            yield change.path, text and textfile.plain(text), change.whose == "written"


def _patched(event: Event, is_wanted: Callable[[str], bool], estimate: bool) -> Earlier:
    patches = {path: patch for patch in event.tool.patches if is_wanted(path := os.path.realpath(patch.path))}
    intent = intent_of(event)
    for path, patch in patches.items():
        before = None if patch.is_new else _unpatched(textfile.plain(textfile.read(path) or b""), patch)
        if estimate and not patch.is_new and before is None:
            before = textfile.plain(git.blob(os.path.dirname(path), "", path) or b"") or None
        if patch.is_new or before is not None:
            yield path, before, intent.writes(path)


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


class Typed:
    """The text of a command, or of an MCP tool's arguments, as the evidence that Claude wrote a file's new text.

    To name a file does not settle that: `curl -o`, `cp` and `node gen.js >` name theirs too. But what Claude wrote, it
    had to type. So the words which the file has gained must stand in the call.
    """

    def __init__(self, call: ToolCall) -> None:
        self._text = call.command or json.dumps(call.input, ensure_ascii=False)
        self._words = set(re.findall(_WORD, self._text))

    def accounts_for(self, path: str, before: bytes | None, after: bytes, *, is_written: bool) -> bool:
        """`is_written` says that the call was foreseen to write to the file."""
        old, new = _words(before or b""), _words(after)
        name = re.escape(os.path.basename(path))
        is_redirected = self._matches(rf"{_REDIRECTION}{_FOLDERS}{name}|\s{_REDIRECTION}{_FOLDERS}\$")
        if not self._has_all(new - old):
            return is_written and is_redirected and self._fills_in_the_rest(before or b"", after)
        if is_written and (before is not None or is_redirected):
            return True
        is_aimed_at = is_written or self._matches(rf"{_TARGET}{_FOLDERS}{name}\b")
        if before is None or is_redirected:  # a program may print the same words in a layout of its own
            return is_aimed_at and _unquoted(after.decode(errors="replace")).strip() in _unquoted(self._text)
        takes_typed_words = bool(old - new) and self._has_all(old - new)
        if is_aimed_at:
            return bool(new - old) or takes_typed_words
        return takes_typed_words and self._matches(_FILES_FROM_ELSEWHERE)

    def _fills_in_the_rest(self, before: bytes, after: bytes) -> bool:
        """Each substitution, such as `$(date)`, accounts for one line with words that were not typed."""
        gained = set(after.splitlines()) - set(before.splitlines())
        return sum(not self._has_all(_words(line)) for line in gained) <= len(re.findall(r"\$[({\w]", self._text))

    def _has_all(self, words: Counter[str]) -> bool:
        return all(word in self._words or word in self._text for word in words)  # as in `\nword`

    def _matches(self, pattern: str) -> bool:
        return bool(re.search(pattern, self._text))


def _words(text: bytes) -> Counter[str]:
    return Counter(re.findall(_WORD, text.decode(errors="replace")))


def _unquoted(text: str) -> str:
    """Without what a shell's or a language's quoting adds, or a patch."""
    return re.sub(r"""(?m)["'\\]|^\++""", "", text.replace("\\n", "\n").replace("\\t", "\t"))
