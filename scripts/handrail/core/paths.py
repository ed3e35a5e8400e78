"""Where things are: paths, repositories, and handrail's state."""

from __future__ import annotations

import functools
import os
import time
import unicodedata
import zlib
from collections.abc import Iterable

from handrail.state import state_folder


class Anchored(str):
    """A glob, path or command from a config above the project, with the folder that it is relative to."""

    folder: str


def anchored(text: str, folder: str) -> Anchored:
    value = Anchored(text)
    value.folder = folder
    return value


def base_folder(setting: str, project: str) -> str:
    """The folder that a glob or path of the config starts from, or that a command of the config runs in."""
    return setting.folder if isinstance(setting, Anchored) else project


def working_folder() -> str:
    try:
        return os.getcwd()
    except FileNotFoundError:
        return os.path.expanduser("~")


def home_folder() -> str:
    return os.path.realpath(os.path.expanduser("~"))


def is_too_wide(folder: str) -> bool:
    """Whether a folder is the root of a disk, the home folder or above it. Such a one is never walked."""
    return os.path.dirname(folder) == folder or is_within(home_folder(), folder)


def ancestors(path: str) -> list[str]:
    """`path` and every folder above it, nearest first."""
    chain = [path]
    while (parent := os.path.dirname(chain[-1])) != chain[-1]:
        chain.append(parent)
    return chain


def is_within(path: str, folder: str) -> bool:
    """Whether `path` is `folder` or lies below it. Both are absolute and normalised."""
    path, folder = os.path.normcase(path), os.path.normcase(folder)
    return path == folder or path.startswith(folder.rstrip(os.sep) + os.sep)


def is_within_any(path: str, folders: Iterable[str]) -> bool:
    return any(is_within(path, folder) for folder in folders)


def as_on_disk(path: str) -> str:
    """The one identity of an absolute, normalised path: its spelling as the disk that it is on has it.

    The disks of macOS and Windows answer to any case, and those of macOS to any Unicode form. Git, the user and the
    model may each use another. Parts that do not exist stay as given, and links are not resolved.
    """
    folder, name = os.path.split(path)
    if not name:
        return path.upper() if path[1:2] == ":" and len(path) <= 3 else path  # the root, perhaps of a drive
    if folder in _case_sensitive and name.isascii():
        return path
    folder = as_on_disk(folder)
    path = os.path.join(folder, name)
    others = _other_spellings(name)
    if not others or not os.path.lexists(path):
        return path
    if any(os.path.lexists(os.path.join(folder, other)) for other in others):
        return os.path.join(folder, _listed_as(folder, name))
    if (above := os.path.dirname(folder)) == folder or above in _case_sensitive:
        _case_sensitive.add(folder)
    return path


def real_path(path: str) -> str:
    """A path without links, spelt as its disk has it."""
    return as_on_disk(os.path.realpath(path))


@functools.cache
def ignores_case(folder: str) -> bool:
    """Whether a folder answers to any case of a name. An empty or missing one is taken to be like its parent."""
    try:
        with os.scandir(folder) as entries:
            name = next((entry.name for entry in entries if entry.name.isascii() and _other_spellings(entry.name)), "")
    except OSError:
        name = ""
    if name:
        return as_on_disk(os.path.join(folder, name.swapcase())) == as_on_disk(os.path.join(folder, name))
    return os.path.dirname(folder) != folder and ignores_case(os.path.dirname(folder))


def folded(name: str) -> str:
    """What all the spellings of a name have in common."""
    if name.isascii():
        return name.lower()
    return unicodedata.normalize("NFC", unicodedata.normalize("NFD", name).casefold())


# Folders that were seen to tell case apart, as do all those above them.
_case_sensitive: set[str] = set()


def _other_spellings(name: str) -> set[str]:
    if name.isascii():
        return {name.swapcase()} - {name}
    return {name.swapcase(), unicodedata.normalize("NFC", name), unicodedata.normalize("NFD", name)} - {name}


def _listed_as(folder: str, name: str) -> str:
    try:
        changed = os.stat(folder).st_mtime
        # A folder that has only just changed may change again within one tick of its clock.
        listing = _listing if time.time() - changed > 2 else _listing.__wrapped__
        names, by_folded = listing(folder, changed)
    except OSError:
        return name
    return name if name in names else by_folded.get(folded(name), name)


@functools.lru_cache(256)
def _listing(folder: str, _changed: float) -> tuple[set[str], dict[str, str]]:
    names = os.listdir(folder)
    return set(names), {folded(name): name for name in names}


def display_path(path: str, project: str) -> str:
    """A path as a message gives it: from the project's top and with git's slashes, if it lies there."""
    return os.path.relpath(path, project).replace(os.sep, "/") if is_within(path, project) else path


def find_repository(path: str) -> str | None:
    """The top of the git work tree that holds `path`, found without starting git."""
    return next(filter(is_repository, ancestors(path)), None)


def is_repository(folder: str) -> bool:
    """Whether a folder is the top of a work tree. An empty `.git` makes none: sandboxes leave those behind."""
    own = os.path.join(folder, ".git")
    return os.path.lexists(os.path.join(own, "HEAD") if os.path.isdir(own) else own)


def was_unpacked(path: str) -> bool:
    """Whether a file's modification time was restored, as tar, unzip and rsync do. None can set the change time."""
    second = 10**9
    status = os.lstat(path)
    is_rounded = status.st_mtime_ns % second == 0 and status.st_ctime_ns % second != 0
    is_older = status.st_ctime_ns - status.st_mtime_ns > 2 * second
    # On Windows `st_ctime` is the time of creation, so a later modification is natural.
    is_from_the_future = os.name != "nt" and status.st_mtime_ns - status.st_ctime_ns > 2 * second
    return is_rounded or is_older or is_from_the_future


def state_path(*parts: str) -> str:
    """A path in the state folder. `files.make_folder` creates it, readable by the owner only."""
    return os.path.join(state_folder(), *parts)


def history_path(root: str, *parts: str) -> str:
    return state_path("histories", file_name_for(root), *parts)


def project_state_path(project: str, *parts: str) -> str:
    return state_path("projects", file_name_for(project), *parts)


@functools.cache
def file_name_for(text: str) -> str:
    """A short file name that stands for a path or any other text, and hints at it."""
    hint = "".join(c if c.isascii() and c.isalnum() else "-" for c in os.path.basename(text)[:40])
    return f"{hint.strip('-') or 'x'}-{zlib.crc32(os.path.normcase(text).encode('utf-8', 'replace')):08x}"
