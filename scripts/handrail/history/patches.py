"""Changes as a unified diff, in lines that are safe to print. Secrets in them are not redacted."""

from __future__ import annotations

import os
import re
import stat
from collections.abc import Callable, Iterable, Iterator

from handrail.core import diff, textfile
from handrail.core.paths import display_path
from handrail.core.text import printable
from handrail.history.objects import Objects
from handrail.history.records import FileVersion, PathChange, runs

_CONTROL = r"[\x00-\x08\x0b\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]|\r(?!$)"


def unified_diff(
    changes: Iterable[PathChange], objects: Objects, top: str, is_hidden: Callable[[str], bool], *, is_exact: bool
) -> Iterator[str]:
    """Paths are given from `top`, as in git's own patches. What a patch cannot hold is a comment."""
    for change in (change for own in runs(changes).values() for change in own):
        name, before, after = display_path(change.path, top).replace(os.sep, "/"), change.before, change.after
        old, new = (objects.read(version) if version else b"" for version in (before, after))
        if change.whose == "doubt":
            yield f"# {printable(name)} may not be Claude's doing."
        if before and after and (before.id, _git_mode(before)) == (after.id, _git_mode(after)):
            yield f"# {printable(name)} now has mode {stat.S_IMODE(after.mode):o}."
        elif reason := why_not_shown(old, new, is_hidden=is_hidden(change.path)):
            yield f"# {printable(name)} {reason}."
        elif before and after and before.is_link != after.is_link:  # git has it as one deleted and one new
            yield from _file_diff(name, before, None, hunks(old, None, is_exact=is_exact))
            yield from _file_diff(name, None, after, hunks(None, new, is_exact=is_exact))
        else:
            yield from _file_diff(name, before, after, hunks(old, new, is_exact=is_exact))


def why_not_shown(old: bytes | None, new: bytes | None, *, is_hidden: bool) -> str:
    if is_hidden:
        return "is not shown here, as it may hold secrets. `handrail diff` shows it in a terminal"
    if old is None or new is None:
        return "is too large to compare, or there is no copy"
    return "is binary, and differs" if old != new and b"\0" in old + new else ""


def _file_diff(name: str, before: FileVersion | None, after: FileVersion | None, lines: list[str]) -> Iterator[str]:
    old_name, new_name = (_quoted(f"{side}/{name.lstrip('/')}") for side in "ab")
    old_mode, new_mode = (_git_mode(version) if version else "" for version in (before, after))
    yield f"diff --git {old_name} {new_name}"
    if not old_mode:
        yield f"new file mode {new_mode}"
    elif not new_mode:
        yield f"deleted file mode {old_mode}"
    elif old_mode != new_mode:
        yield from (f"old mode {old_mode}", f"new mode {new_mode}")
    if lines:
        end = "\t" if " " in name else ""  # as git does, so that `patch` finds the name's end
        yield f"--- {old_name}{end}" if before else "--- /dev/null"
        yield f"+++ {new_name}{end}" if after else "+++ /dev/null"
        yield from lines


def hunks(old: bytes | None, new: bytes | None, *, is_exact: bool = False) -> list[str]:
    """A patch that `is_exact` applies: only what could act on a terminal is escaped, not all that is invisible."""
    lines = diff.unified(textfile.lines(old or b""), textfile.lines(new or b""))
    if is_exact:
        return [re.sub(_CONTROL, lambda c: printable(c[0]), line.decode(errors="surrogateescape")) for line in lines]
    return ["\t".join(map(printable, line.decode(errors="backslashreplace").split("\t"))) for line in lines]


def _quoted(name: str) -> str:
    """A name as git writes it in a patch."""
    if name.isprintable() and '"' not in name and "\\" not in name:
        return name
    plain = {byte: chr(byte) for byte in range(0x20, 0x7F) if byte not in b'"\\'}
    return '"' + "".join(plain.get(byte, f"\\{byte:03o}") for byte in os.fsencode(name)) + '"'


def _git_mode(version: FileVersion) -> str:
    return "120000" if version.is_link else "100755" if version.mode & stat.S_IXUSR else "100644"
