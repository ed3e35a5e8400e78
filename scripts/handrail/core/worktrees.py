"""A project's linked git worktrees, which share its config, trust and state. Nothing here starts git.

A session may move into a worktree while its project stays the main checkout, or start in one, which is then the
project. Every function takes either as `project`, and also a subfolder of either.
"""

import functools
import os
import unicodedata

from handrail.core import files
from handrail.core.events import Event
from handrail.core.paths import as_on_disk, find_repository, ignores_case, is_within, project_state_path


def main_checkout(project: str) -> str:
    """The project's folder in the main checkout. That is `project` itself, unless it lies in a linked worktree."""
    top = find_repository(project)
    return _rebase(project, top, _main_top(top)) if top else project


def checkouts(project: str) -> list[str]:
    """The project's folder in the main checkout, and then in each linked worktree."""
    top = find_repository(project)
    return [_rebase(project, top, other) for other in _tops(top)] if top else [project]


def project_at(path: str, project: str) -> str:
    """The project's folder in the checkout that contains `path`. Anywhere else, that is `project` itself."""
    return next((folder for top, folder in _innermost_first(project) if is_within(path, top)), project)


def checkout_of(event: Event) -> str:
    """The project's folder in the checkout where the agent is working."""
    return project_at(os.path.realpath(event.cwd), event.project)


def shared_state_path(project: str, *parts: str) -> str:
    """A path in the state folder that all the checkouts of a project write to."""
    return project_state_path(main_checkout(project), *parts)


def state_paths(project: str, *parts: str) -> list[str]:
    """`shared_state_path`, and then the same path wherever version 0.1.0 made it under a worktree's own name."""
    shared = shared_state_path(project, *parts)
    own = (project_state_path(folder, *parts) for folder in checkouts(project))
    return [shared, *(path for path in own if path != shared and os.path.exists(path))]


def git_folder(top: str) -> str:
    """The folder with the HEAD and index of the checkout at `top`."""
    dot_git = os.path.join(top, ".git")
    if os.path.isdir(dot_git):
        return dot_git
    return os.path.realpath(os.path.join(top, _first_line(dot_git).removeprefix("gitdir: ")))


def common_git_folder(top: str) -> str:
    """The folder with the refs and objects that all the checkouts of a repository share."""
    own = git_folder(top)
    # The repository must name the worktree in turn. Otherwise any folder could claim a project's trust.
    if os.path.basename(os.path.dirname(own)) == "worktrees" and _worktree_of(own) == os.path.realpath(top):
        return os.path.dirname(os.path.dirname(own))
    return own


def work_tree_path(top: str, name: str) -> str:
    """The path of what git calls `name`. Git keeps the spelling that it first saw, and on macOS composes accents."""
    return as_on_disk(os.path.normpath(os.path.join(top, name)))


def ref_as_on_disk(top: str, ref: str) -> str:
    """The one identity of a ref's full name. A loose ref is a file, so on macOS `Main` is `main`."""
    if not os.path.isdir(top):  # a command may make it first, or go to a folder that is not known
        return ref
    folder = common_git_folder(top)
    if not ref.startswith("refs/") or ".." in ref or "\0" in ref or not ignores_case(folder):
        return ref
    return unicodedata.normalize("NFC", work_tree_path(folder, ref)[len(folder) + 1 :].replace(os.sep, "/"))


@functools.cache  # globs ask for thousands of paths
def _innermost_first(project: str) -> list[tuple[str, str]]:
    """Each checkout's top, with the project's folder in it. A worktree may lie inside the main checkout."""
    top = find_repository(project)
    if top is None:
        return []
    return [(other, _rebase(project, top, other)) for other in sorted(_tops(top), key=len, reverse=True)]


def _tops(top: str) -> list[str]:
    linked = map(_worktree_of, files.paths_in(os.path.join(common_git_folder(top), "worktrees")))
    return list(dict.fromkeys([_main_top(top), *filter(None, linked), top]))


def _main_top(top: str) -> str:
    """A bare repository has no main checkout, so each of its worktrees stands for itself."""
    common = common_git_folder(top)
    is_linked = common != git_folder(top)
    return os.path.dirname(common) if is_linked and os.path.basename(common) == ".git" else top


def _worktree_of(entry: str) -> str:
    """The top of the worktree that an entry of `.git/worktrees` stands for."""
    dot_git = _first_line(os.path.join(entry, "gitdir"))
    return os.path.realpath(os.path.join(entry, os.path.dirname(dot_git))) if dot_git else ""


def _rebase(folder: str, top: str, other_top: str) -> str:
    return folder if top == other_top else os.path.normpath(os.path.join(other_top, os.path.relpath(folder, top)))


def _first_line(path: str) -> str:
    return os.fsdecode(files.peek(path, 4096)).partition("\n")[0].rstrip("\r")
