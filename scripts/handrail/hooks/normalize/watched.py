"""Which files are looked after, and the list of them for the host, which expands no globs."""

import os
import time
from collections.abc import Iterator

from handrail.core import files, globs
from handrail.core.paths import base_folder, home_folder, is_within

MAX_PATHS = 500
MAX_SECONDS = 0.5

# Searched only if a glob of the config names them.
_GENERATED = ("__pycache__", "build", "dist", "site-packages", "target", "third_party", "vendor")
_HIDDEN_SOURCES = (".buildkite", ".ci", ".circleci", ".claude", ".devcontainer", ".githooks", ".github", ".husky")

_SCRIPT_ENDINGS = (".sh", ".bash", ".zsh", ".ksh", ".bats")
_SHELLS = (b"sh", b"bash", b"zsh", b"ksh", b"dash", b"ash", b"bats")


def is_own(path: str, project: str) -> bool:
    """Whether a path with no links in it belongs to the project itself."""
    return is_within(path, project) and set(path[len(project) :].split(os.sep)).isdisjoint(files.NO_SOURCE)


def needs_lf(path: str) -> bool:
    """Whether this is a shell script or a `.env` file, which a carriage return breaks."""
    name = os.path.basename(path)
    if name.startswith(".env."):
        return not name.endswith((".bat", ".cmd"))  # cmd.exe needs CRLF
    if name.endswith((*_SCRIPT_ENDINGS, ".env", ".envrc")):
        return True
    return "." not in name and _starts_a_shell(path)


def is_listed(path: str, project: str, watch: list[str]) -> bool:
    return any(globs.matches(glob, path, project) for glob in watch)


def _starts_a_shell(path: str) -> bool:
    line = files.peek(path, 100).partition(b"\n")[0]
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
    is_project = not is_within(home_folder(), project)

    def holds_sources(folder: str) -> bool:
        name = os.path.basename(folder)
        return is_project and (name in wanted or not (name.startswith(".") or name in _GENERATED))

    for _, entries in files.walk(project, holds_sources):
        for entry in entries:
            if time.monotonic() > deadline:
                return
            if entry.is_file(follow_symlinks=False):
                yield entry.path
