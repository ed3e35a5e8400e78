"""Which files are looked after, and the list of them for the host, which expands no globs."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator

from handrail.core.paths import base_folder, is_within

MAX_PATHS = 500
MAX_SECONDS = 0.5

# Searched only if a glob of the config names them.
_GENERATED = ("__pycache__", "build", "dist", "site-packages", "target", "third_party", "vendor")
_HIDDEN_SOURCES = (".buildkite", ".ci", ".circleci", ".claude", ".devcontainer", ".githooks", ".github", ".husky")
_SIGNS_OF_FOREIGN_FOLDER = {"pyvenv.cfg", "conda-meta", "CACHEDIR.TAG"}

# Nothing in these is ever watched or changed.
FOREIGN_FOLDERS = (".git", "node_modules")

_SCRIPT_ENDINGS = (".sh", ".bash", ".zsh", ".ksh", ".bats")
_SHELLS = (b"sh", b"bash", b"zsh", b"ksh", b"dash", b"ash", b"bats")


def is_own(path: str, project: str) -> bool:
    """Whether a path with no links in it belongs to the project itself."""
    return is_within(path, project) and set(path[len(project) :].split(os.sep)).isdisjoint(FOREIGN_FOLDERS)


def needs_lf(path: str) -> bool:
    """Whether this is a shell script or a `.env` file, which a carriage return breaks."""
    name = os.path.basename(path)
    if name.startswith(".env."):
        return not name.endswith((".bat", ".cmd"))  # cmd.exe needs CRLF
    if name.endswith((*_SCRIPT_ENDINGS, ".env", ".envrc")):
        return True
    return "." not in name and _starts_a_shell(path)


def is_listed(path: str, project: str, watch: list[str]) -> bool:
    if not watch:
        return False
    from handrail.core import globs

    return any(globs.matches(glob, path, project) for glob in watch)


def _starts_a_shell(path: str) -> bool:
    if not os.path.isfile(path):
        return False
    try:
        with open(path, "rb", buffering=0) as file:
            line = file.read(100).partition(b"\n")[0]
    except OSError:
        return False
    return line.startswith(b"#!") and any(word.rpartition(b"/")[2] in _SHELLS for word in line[2:].split())


def watch_list(project: str, watch: list[str]) -> tuple[list[str], bool]:
    """The paths to watch, and whether there were too many. Those of the config come first, then the shallowest."""
    # The host also sees a file appear, if it is told the name.
    named = [os.path.join(base_folder(glob, project), glob) for glob in watch if not set(glob) & set("*?[{")]
    listed = [path for path in map(os.path.abspath, named) if not os.path.exists(path) and is_own(path, project)]
    usual = []
    for path in _files(project, watch):
        if is_listed(path, project, watch):
            listed.append(path)
        elif needs_lf(path):
            usual.append(path)
            if os.path.basename(path).startswith(".env."):
                usual.append(os.path.join(os.path.dirname(path), ".env"))  # soon copied from `.env.example`
    paths = list(dict.fromkeys(listed + usual))
    return paths[:MAX_PATHS], len(paths) > MAX_PATHS


def _files(project: str, watch: list[str]) -> Iterator[str]:
    """The project's files, level by level, for as long as there is time. Links are not followed."""
    wanted = {*_HIDDEN_SOURCES, *(part for glob in watch for part in glob.replace("\\", "/").split("/"))}
    deadline = time.monotonic() + MAX_SECONDS
    # Where Claude Code was started in the home folder or above it, there is no project to search.
    is_project = not is_within(os.path.realpath(os.path.expanduser("~")), project)
    folders = [project]
    for folder in folders:
        try:
            with os.scandir(folder) as scan:
                entries = {entry.name: entry for entry in scan}
        except OSError:
            continue
        if folder != project and not _SIGNS_OF_FOREIGN_FOLDER.isdisjoint(entries):
            continue
        for name, entry in sorted(entries.items()):
            if time.monotonic() > deadline:
                return
            if name in FOREIGN_FOLDERS:
                continue
            if entry.is_file(follow_symlinks=False):
                yield entry.path
            elif is_project and entry.is_dir(follow_symlinks=False) and (name in wanted or _holds_sources(name)):
                folders.append(entry.path)


def _holds_sources(name: str) -> bool:
    return not name.startswith(".") and name not in _GENERATED
