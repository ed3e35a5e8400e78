"""Tells what the user installed from what came with a clone or an archive, and so is a stranger's code.

An environment is a folder of installed dependencies: a virtual environment, a conda prefix, a `node_modules` or
cargo's `target`.
"""

from __future__ import annotations

import os
import re
import shlex

from handrail.core import files, git
from handrail.core.paths import ancestors, find_repository, is_within, was_unpacked
from handrail.core.worktrees import main_checkout
from handrail.host.environment import find_project

_PROGRAM_FOLDERS = ("bin", "Scripts", ".bin", "debug", "release")
# What conda, npm, pnpm, Yarn, Deno, Bun and cargo leave behind when they install.
_RECEIPTS = (
    "conda-meta/history",
    ".package-lock.json",
    ".modules.yaml",
    ".yarn-integrity",
    ".yarn-state.yml",
    ".deno",
    "../bun.lock",
    "../bun.lockb",
    ".rustc_info.json",
)
_OTHER_VERSION_CONTROL = (".hg", ".svn", ".jj", ".sl", ".bzr", ".fslckout")
_COPY_SECONDS = 300  # a package that changed later than this after the install was edited, not copied


def is_made_here(environment: str) -> bool:
    return not objection(environment)


def objection(environment: str) -> str:
    """Why an environment's programs must not be run, as the rest of a sentence about it. Empty if they may be."""
    if git.is_tracked(environment):
        return "is tracked by the repository"
    origin = _origin(environment)
    if origin in (environment, os.path.realpath(environment)):
        return ""  # whoever packs an archive cannot know where it will be unpacked
    if origin and os.path.realpath(origin) != os.path.realpath(environment):
        return "was made in another folder"
    package = os.path.dirname(environment)
    repository = _repository_holding(package)
    if any(map(was_unpacked, _existing(environment, _PROGRAM_FOLDERS))):
        # In a clone, it is the user who has put it there, as from a CI cache.
        return "" if repository and _was_cloned_before(repository, environment) else "was unpacked or copied"
    if _was_copied(environment):
        return "was unpacked or copied"
    if repository:
        return ""
    if any(_existing(folder, _OTHER_VERSION_CONTROL) for folder in ancestors(package)):
        return "may have come with the checkout"
    if not origin and not _existing(environment, _RECEIPTS):
        return "shows no sign that it was installed here"
    return "was unpacked or copied" if find_repository(package) and _outlasted_its_receipt(environment) else ""


def vouches_for(environment: str, config: str) -> bool:
    """Whether to have installed an environment is to trust the code that a config loads.

    That trust is given to one project. It does not reach a clone, a submodule or an archive that lies inside it.
    """
    package, folder = (main_checkout(os.path.dirname(path)) for path in (environment, config))
    if find_repository(package) != find_repository(folder):
        return False
    if is_within(package, folder) or git.is_tracked(config):
        return True
    is_in_a_guest_folder = _repository_holding(package) and not _repository_holding(os.path.dirname(config))
    return not is_in_a_guest_folder and not was_unpacked(config)


def _repository_holding(folder: str) -> str | None:
    """The repository that a folder is part of. One that the user has not opened, nor git tracked, merely lies there."""
    top = find_repository(folder)
    return top if top == folder or is_within(find_project(folder), folder) or git.is_tracked(folder) else None


def _was_copied(environment: str) -> bool:
    """Whether a package arrived just after the receipt. A package manager writes that last, and a copy in any order."""
    receipts = _existing(environment, tuple(name for name in _RECEIPTS if "/" not in name))
    if not receipts:
        return False
    finished, inside = max(map(os.path.getmtime, receipts)), os.path.realpath(environment)
    manifests = _existing(environment, tuple(f"{name}/package.json" for name in os.listdir(environment)))
    late = (path for path in manifests if 0 < os.path.getmtime(path) - finished < _COPY_SECONDS)
    return any(is_within(os.path.realpath(path), inside) for path in late)  # a workspace's package is only linked


def _outlasted_its_receipt(environment: str) -> bool:
    """The same, for a guest folder, where a tie or any later change to a package is doubt enough."""
    receipts = [path for path in _existing(environment, _RECEIPTS) if os.path.isfile(path)]
    if os.path.basename(environment) != "node_modules" or not receipts:
        return False
    packages = (os.path.join(environment, name) for name in os.listdir(environment) if not name.startswith("."))
    finished = max(os.stat(path).st_mtime_ns for path in receipts)
    return any(os.lstat(path).st_mtime_ns >= finished for path in packages)


def _origin(environment: str) -> str:
    """The folder in which a Python environment says it was made. npm records none."""
    for script in _existing(environment, ("bin/activate", "Scripts/activate")):
        for value in re.findall(r"(?m)^\s*(?:export )?VIRTUAL_ENV=((?:'[^']*'|.)+)", _text(script)):
            try:
                path = "".join(shlex.split(value)[:1])
            except ValueError:
                continue
            if os.path.isabs(path):
                return os.path.normpath(path)
    for script in _existing(environment, ("bin/pip",)):  # conda has no activation script inside
        if shebang := re.match(r"#!(/.+)/bin/python[\d.]*\s", _text(script)):
            return shebang[1]
    return ""


def _was_cloned_before(repository: str, environment: str) -> bool:
    own = os.path.join(repository, ".git")
    written_once = own if os.path.isfile(own) else os.path.join(own, "description")
    if not os.path.exists(written_once) or was_unpacked(written_once):
        return False
    return os.stat(written_once).st_ctime_ns < os.stat(environment).st_ctime_ns


def _existing(folder: str, names: tuple[str, ...]) -> list[str]:
    return [path for name in names if os.path.exists(path := os.path.join(folder, name))]


def _text(path: str) -> str:
    return os.fsdecode(files.read(path)) if os.path.isfile(path) and os.access(path, os.R_OK) else ""
