"""Changes as a unified diff, in lines that are safe to print. Secrets in them are not redacted."""

from __future__ import annotations

import difflib
import os
import stat
from collections.abc import Callable, Iterable, Iterator

from handrail.core import textfile
from handrail.core.paths import display_path
from handrail.core.text import printable
from handrail.history.objects import Objects
from handrail.history.records import FileVersion, PathChange, runs

HIDDEN = "(not shown here, as it may hold secrets. `handrail diff` shows it in a terminal)"


def unified_diff(
    changes: Iterable[PathChange], objects: Objects, top: str, is_hidden: Callable[[str], bool], *, keep_crlf: bool
) -> Iterator[str]:
    """Paths are given from `top`, as in git's own patches. A patch needs `keep_crlf` in order to apply."""
    for change in (change for own in runs(changes).values() for change in own):
        name = display_path(change.path, top).replace(os.sep, "/")
        if change.whose == "doubt":
            yield f"# {printable(name)} may not be Claude's doing."
        before, after = change.before, change.after
        # Like git, show a file that became a link, or the reverse, as one deleted and one new.
        has_changed_kind = before and after and before.is_link != after.is_link
        for old, new in [(before, None), (None, after)] if has_changed_kind else [(before, after)]:
            yield from _file_diff(old, new, name, None if is_hidden(change.path) else objects, keep_crlf)


def _file_diff(
    before: FileVersion | None, after: FileVersion | None, name: str, objects: Objects | None, keep_crlf: bool
) -> Iterator[str]:
    old_name, new_name = (_quoted(f"{side}/{name.lstrip('/')}") for side in "ab")
    old_mode, new_mode = (_git_mode(version) if version else "" for version in (before, after))
    if before and after and (before.id, old_mode) == (after.id, new_mode):  # git has no form for this
        yield f"# {printable(name)} now has mode {stat.S_IMODE(after.mode):o}."
        return
    yield f"diff --git {old_name} {new_name}"
    if not old_mode:
        yield f"new file mode {new_mode}"
    elif not new_mode:
        yield f"deleted file mode {old_mode}"
    elif old_mode != new_mode:
        yield from (f"old mode {old_mode}", f"new mode {new_mode}")
    if objects is None:
        yield HIDDEN
        return
    old, new = (objects.read(version) if version else b"" for version in (before, after))
    if old != new or old is None:
        end = "\t" if " " in name else ""  # as git does, so that `patch` finds the name's end
        yield f"--- {old_name}{end}" if before else "--- /dev/null"
        yield f"+++ {new_name}{end}" if after else "+++ /dev/null"
        yield from hunks(old, new, keep_crlf=keep_crlf)


def hunks(old: bytes | None, new: bytes | None, *, keep_crlf: bool = False) -> Iterator[str]:
    if old is None or new is None:
        yield "(too large to compare, or there is no copy)"
    elif b"\0" in old or b"\0" in new:
        yield "(binary content differs)"
    else:
        for data in list(difflib.diff_bytes(difflib.unified_diff, textfile.lines(old), textfile.lines(new)))[2:]:
            line = data.decode(errors="backslashreplace")
            end = "\r" if keep_crlf and line.endswith("\r\n") else ""
            yield "\t".join(map(printable, line.removesuffix(f"{end}\n").split("\t"))) + end
            if not line.endswith("\n"):
                yield "\\ No newline at end of file"


def _quoted(name: str) -> str:
    """A name as git writes it in a patch."""
    if name.isprintable() and '"' not in name and "\\" not in name:
        return name
    plain = {byte: chr(byte) for byte in range(0x20, 0x7F) if byte not in b'"\\'}
    return '"' + "".join(plain.get(byte, f"\\{byte:03o}") for byte in os.fsencode(name)) + '"'


def _git_mode(version: FileVersion) -> str:
    return "120000" if version.is_link else "100755" if version.mode & stat.S_IXUSR else "100644"
