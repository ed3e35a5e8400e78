"""The disk as it would be after the effects so far. It reads the real one, and writes nothing."""

from __future__ import annotations

import os
import stat
from functools import cache

from handrail.core import files
from handrail.core.annotations import Struct
from handrail.core.paths import ancestors, as_on_disk
from handrail.shell import UNKNOWN
from handrail.shell.state import without_long_prefix
from handrail.simulate import effects

MAX_READ = 1_000_000
MAX_LINKS = 40
MAX_PATH = 4_096

# The shell often has a `$TMPDIR` that the hook lacks. This empty folder takes its place.
STAND_IN_TEMP = os.path.join(os.path.realpath("/tmp"), "TMPDIR")


class Entry(Struct):
    """What the command has put at a path: something new, or what the real disk holds at `origin`."""

    kind: str | None  # "file", "folder", "link", "device", or None where there is nothing
    origin: str = ""
    text: str = UNKNOWN  # a new file's content, or a new link's target


_NOTHING = Entry(None)
_KINDS = {stat.S_IFREG: "file", stat.S_IFDIR: "folder", stat.S_IFLNK: "link"}


class Disk:
    def __init__(self, *, is_local: bool = True) -> None:
        self.is_local = is_local  # of another machine's disk, only what the command itself makes is known
        self.is_exact = is_local  # whether a file that seems to be missing really is
        self._changes: dict[str, Entry] = {}
        self._changed_names: dict[str, set[str]] = {}  # for each folder, the names with a change at or below them
        # What has been worked out about folders. It holds until a folder or a link is changed.
        self._origins: dict[str, str] = {}
        self._resolved: dict[str, str] = {}
        self._real_entry, self._real_children = cache(_real_entry), cache(_real_children)  # each is asked once
        self._note(STAND_IN_TEMP, Entry("folder"))

    def mark_inexact(self) -> None:
        """A program has run whose effects are not known."""
        self.is_exact = False

    def entry(self, path: str) -> Entry:
        """What is at a resolved path."""
        if UNKNOWN in path or len(path) > MAX_PATH:
            return _NOTHING
        if path in self._changes:
            return self._changes[path]
        folder, name = os.path.split(path)
        origin = self._content_origin(folder)
        return self._real_entry(path if origin == folder else os.path.join(origin, name)) if origin else _NOTHING

    def _content_origin(self, folder: str) -> str:
        """Where the real disk holds a folder's content, if it does."""
        if folder not in self._origins:
            changed = next((above for above in ancestors(folder) if above in self._changes), None)
            if changed is None:
                self._origins[folder] = folder if self.is_local else ""
            else:
                origin = self._changes[changed].origin
                self._origins[folder] = origin and origin + folder[len(changed) :]
        return self._origins[folder]

    def resolve(self, path: str, follow: bool = True) -> str:
        """A path without links or `..`, spelt as the disk spells it. A final slash follows a link, too."""
        if len(path) > MAX_PATH or not os.path.isabs(path):
            return path
        folder, name = os.path.split(path)
        if folder not in self._resolved:
            self._resolved[folder] = self._descend(*_split(folder), follow=True)
        return self._descend(self._resolved[folder], [name], follow)

    def _descend(self, resolved: str, pending: list[str], follow: bool) -> str:
        links = 0
        while pending:
            name = pending.pop()
            if name in ("", ".", ".."):
                resolved = os.path.dirname(resolved) if name == ".." else resolved
                continue
            step = os.path.join(resolved, name)
            entry = self.entry(step)
            if entry.kind == "link" and (pending or follow) and links < MAX_LINKS and not _is_own_stream(step):
                links += 1
                target = without_long_prefix(os.readlink(entry.origin)) if entry.origin else entry.text
                resolved, more = _split(os.path.join(resolved, target))
                pending += more
            else:
                resolved = as_on_disk(step) if entry.origin == step else step
        return resolved

    def origin(self, path: str, follow: bool = True) -> str:
        """Where the real disk holds what is at a path. Nothing if it is missing, or the command itself makes it."""
        return self.entry(self.resolve(path, follow)).origin

    def kind(self, path: str, follow: bool = True) -> str | None:
        return self.entry(self.resolve(path, follow)).kind

    def names(self, folder: str) -> list[str]:
        return sorted(self.children(self.resolve(folder)))

    def children(self, folder: str) -> dict[str, str]:
        """The kind of each name in a resolved folder, in no order. The caller must not change the result."""
        real = self._real_children(self.entry(folder).origin)
        if folder not in self._changed_names:
            return real
        changed = {name: self.entry(os.path.join(folder, name)).kind for name in self._changed_names[folder]}
        return {name: kind for name, kind in {**real, **changed}.items() if kind}

    def text(self, path: str) -> str:
        """A file's content, or UNKNOWN if it is missing, binary or over the limit."""
        entry = self.entry(self.resolve(path))
        if entry.kind != "file" or not entry.origin:
            return entry.text
        if files.is_evicted(entry.origin):
            return UNKNOWN
        try:
            with open(entry.origin, encoding="utf-8-sig", errors="surrogateescape") as file:
                text = file.read(MAX_READ + 1)
        except OSError:
            return UNKNOWN
        return text if len(text) <= MAX_READ and UNKNOWN not in text else UNKNOWN

    def repository(self, folder: str) -> str | None:
        """The top of the work tree that holds a resolved path."""
        return next((top for top in ancestors(folder) if self.entry(os.path.join(top, ".git")).kind), None)

    def apply(self, effect: effects.FileEffect) -> None:
        path = effect.path
        if UNKNOWN in path or self.entry(path).kind == "device" or _is_own_stream(path):
            return
        if isinstance(effect, effects.Copy):
            self._transfer(effect)
        elif isinstance(effect, effects.Delete):
            self._put(path, _NOTHING)
        elif isinstance(effect, effects.MakeLink):
            self._put(path, Entry("link", text=effect.target))
        elif isinstance(effect, effects.MakeFolder):
            for folder in reversed(ancestors(path)):
                if not self.entry(folder).kind:
                    self._put(folder, Entry("folder"))
        elif self.entry(path).kind != "folder":
            self._write(effect)

    def _write(self, effect: effects.FileEffect) -> None:
        old = self.entry(effect.path)
        if not isinstance(effect, effects.Modify):
            self._put(effect.path, Entry("file", text=""))
        elif not old.origin:  # a file of the user's is still read as it was: an edit seldom makes a script safe
            added = effect.added.text if effect.added else UNKNOWN
            text = (old.text if old.kind else "") + added
            self._put(effect.path, Entry("file", text=text if len(text) <= MAX_READ else UNKNOWN))

    def _transfer(self, effect: effects.Copy) -> None:
        source, entry = effect.source, self.entry(effect.source)
        inside = {path: self._changes[path] for path in self._changed_below(source)}
        if isinstance(effect, effects.Move):
            self._put(source, _NOTHING)
        self._put(effect.path, entry if entry.kind else Entry("file"))
        for path, change in inside.items():
            self._note(effect.path + path[len(source) :], change)

    def _put(self, path: str, entry: Entry) -> None:
        if {self.entry(path).kind, entry.kind} & {"folder", "link"}:
            for below in self._changed_below(path):
                del self._changes[below]
            self._origins.clear()
            self._resolved.clear()
        self._note(path, entry)

    def _note(self, path: str, entry: Entry) -> None:
        self._changes[path] = entry
        folder, name = os.path.split(path)
        while name and name not in self._changed_names.setdefault(folder, set()):
            self._changed_names[folder].add(name)
            folder, name = os.path.split(folder)

    def _changed_below(self, top: str) -> list[str]:
        paths = [top]
        for folder in paths:  # which grows
            paths += [os.path.join(folder, name) for name in self._changed_names.get(folder, ())]
        return [path for path in paths[1:] if path in self._changes]


def _real_entry(path: str) -> Entry:
    try:
        return Entry(_KINDS.get(stat.S_IFMT(os.lstat(path).st_mode), "device"), origin=path)
    except (OSError, ValueError):
        return _NOTHING


def _real_children(folder: str) -> dict[str, str]:
    try:
        with os.scandir(folder) as found:
            return {each.name: "file" if each.is_file(follow_symlinks=False) else _other_kind(each) for each in found}
    except (OSError, ValueError):
        return {}


def _other_kind(found: os.DirEntry[str]) -> str:
    if found.is_symlink():
        return "link"
    return "folder" if found.is_dir() else "device"


def _split(path: str) -> tuple[str, list[str]]:
    """The root of an absolute path, and its names from the last to the first."""
    drive, rest = os.path.splitdrive(path)
    return drive + os.sep, rest.replace(os.sep, "/").split("/")[::-1]


def _is_own_stream(path: str) -> bool:
    """Such links lead to the files of whoever follows them, which here would be the hook's."""
    return path.startswith(("/dev/std", "/dev/fd", "/proc/self"))
