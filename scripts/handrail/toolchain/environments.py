"""Tells the user's programs and configs from a stranger's.

Trust belongs to the project that the user opened. A folder inside it shares that trust only if the project's repository
tracks its manifest. An environment is a folder of installed dependencies: a virtual environment, a conda prefix, a
`node_modules` or cargo's `target`. Even the project's own is refused if it came with a clone or an archive.
"""

import functools
import glob
import os
import re
import shlex

from handrail.core import files, git
from handrail.core.paths import ancestors, find_repository, is_within, was_unpacked
from handrail.core.worktrees import main_checkout, project_at
from handrail.toolchain.evidence import matching_files

FOREIGN = "lies in a folder whose manifest the project does not track"

_MANIFESTS = (
    "package.json tsconfig.json deno.json Cargo.toml "
    "pyproject.toml setup.py setup.cfg Pipfile *requirements*.txt environment.y*ml"
)
_PROGRAM_FOLDERS = ("bin", "Scripts", ".bin", "debug", "release")
# What conda, npm, pnpm, Yarn, Deno, Bun and cargo leave behind when they install.
_RECEIPTS = (
    *("conda-meta/history", ".package-lock.json", ".modules.yaml", ".yarn-integrity", ".yarn-state.yml"),
    *(".deno", "../bun.lock", "../bun.lockb", ".rustc_info.json"),
)
_OTHER_VERSION_CONTROL = (".hg", ".svn", ".jj", ".sl", ".bzr", ".fslckout")
_COPY_SECONDS = 300  # a package that changed later than this after the install was edited, not copied


@functools.cache
def objection(environment: str, project: str) -> str:
    """Why an environment's programs must not be run, as the rest of a sentence about it. Empty if they may be."""
    if git.is_tracked(environment):
        return "is tracked by the repository"
    origin = _origin(environment)
    if origin in (environment, os.path.realpath(environment)):
        return ""  # whoever packs an archive cannot know where it will be unpacked
    if origin and os.path.realpath(origin) != os.path.realpath(environment):
        return "was made in another folder"
    package = os.path.dirname(environment)
    if not _is_part_of(project, package):
        return FOREIGN
    repository = find_repository(package)
    if any(map(was_unpacked, _existing(environment, _PROGRAM_FOLDERS))):
        # In a clone, it is the user who has put it there, as from a CI cache.
        return "" if repository and _was_cloned_before(repository, environment) else "was unpacked or copied"
    if _was_copied(environment):
        return "was unpacked or copied"
    if repository:
        return ""
    if any(_existing(folder, _OTHER_VERSION_CONTROL) for folder in ancestors(package)):
        return "may have come with the checkout"
    return "" if origin or _existing(environment, _RECEIPTS) else "shows no sign that it was installed here"


def remedy(objection: str) -> str:
    return "if you trust that folder, `git add` its manifest or open it" if objection == FOREIGN else "install it anew"


@functools.cache
def vouches_for(environment: str, config: str, project: str) -> bool:
    """Whether to have installed an environment is to trust the code that a config loads.

    That trust is given to one repository. It does not reach a clone or a submodule that lies inside it.
    """
    package, folder = (main_checkout(os.path.dirname(path)) for path in (environment, config))
    if find_repository(package) != find_repository(folder):
        return False
    return is_within(package, folder) or _is_part_of(project, os.path.dirname(config), config)


def in_site_packages(environment: str, *names: str) -> list[str]:
    """The files of a Python environment that match these globs."""
    sites = ("lib/python*/site-packages", "Lib/site-packages")
    return matching_files(environment, " ".join(f"{site}/{name}" for site in sites for name in names))


def linked_packages(modules: str) -> dict[str, str]:
    """The packages of a `node_modules` that lie elsewhere, as a workspace's do, and where."""
    paths = (path for name in ("*", "@*/*") for path in glob.glob(os.path.join(glob.escape(modules), name)))
    return {os.path.normpath(path): target for path in paths if (target := os.path.realpath(path)) != path}


def _is_part_of(project: str, folder: str, *proofs: str) -> bool:
    """Whether a folder is the project or above it, or the project tracks a manifest there or one of `proofs`."""
    project, top = project_at(folder, project), find_repository(folder)
    opened = find_repository(project) or project
    if not is_within(folder, opened):
        project = opened = top or folder  # the user has let Claude work there too
    if is_within(project, folder):
        return True
    if not top or (top != opened and not _tracks(opened, top)):  # a submodule is tracked, and a clone is not
        return False
    return _tracks(top, *matching_files(folder, _MANIFESTS), *proofs)


def _tracks(top: str, *paths: str) -> bool:
    """Unlike `git.is_tracked`, this takes a folder only for itself, and says no when git cannot tell."""
    return bool(paths) and not set(paths).isdisjoint(git.listed(top, "ls-files", "-z", "--", *git.pathspecs(paths)))


def _was_copied(environment: str) -> bool:
    """Whether a package arrived just after the receipt. A package manager writes that last, and a copy in any order."""
    receipts = _existing(environment, tuple(name for name in _RECEIPTS if "/" not in name))
    if not receipts:
        return False
    finished, inside = max(map(os.path.getmtime, receipts)), os.path.realpath(environment)
    manifests = _existing(environment, tuple(f"{name}/package.json" for name in os.listdir(environment)))
    late = (path for path in manifests if 0 < os.path.getmtime(path) - finished < _COPY_SECONDS)
    return any(is_within(os.path.realpath(path), inside) for path in late)  # a workspace's package is only linked


def _origin(environment: str) -> str:
    """The folder in which a Python environment says it was made. npm records none."""
    for script in _existing(environment, ("bin/activate", "Scripts/activate")):
        for value in re.findall(r"(?m)^\s*(?:export )?VIRTUAL_ENV=((?:'[^']*'|.)+)", os.fsdecode(files.peek(script))):
            try:
                path = "".join(shlex.split(value)[:1])
            except ValueError:
                continue
            if os.path.isabs(path):
                return os.path.normpath(path)
    for script in _existing(environment, ("bin/pip",)):  # conda has no activation script inside
        if shebang := re.match(r"#!(/.+)/bin/python[\d.]*\s", os.fsdecode(files.peek(script))):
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
