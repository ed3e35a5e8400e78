"""The project's Python environment: a virtual one in its folder, or one that Poetry or conda made for it."""

from __future__ import annotations

import base64
import hashlib
import itertools
import os
import re
import sys

from handrail.core import files
from handrail.core.paths import is_within
from handrail.core.text import printable
from handrail.hooks.env.source import EnvChanges, Source, nearest, small_text, user_folder
from handrail.toolchain import editable

# How far to look for packages with an environment of their own.
MAX_DEPTH = 3
MAX_SEARCHED = 2000
_NO_PACKAGES = ("venv", "vendor")

_PROGRAMS = "Scripts" if sys.platform == "win32" else "bin"
_CONDA_PROGRAMS = ("", r"Library\bin", "Scripts") if sys.platform == "win32" else ("bin",)
_CONDA_HOMES = (".conda", "miniforge3", "mambaforge", "miniconda3", "anaconda3", "micromamba", ".local/share/mamba")


def find_activated() -> Source | None:
    """The environment that the user activated before starting Claude. Every shell starts in conda's base."""
    is_chosen = os.environ.get("CONDA_DEFAULT_ENV") != "base"
    path = os.environ.get("VIRTUAL_ENV") or (is_chosen and os.environ.get("CONDA_PREFIX"))
    if not path or not _is_environment(path):
        return None
    programs = [folder for folder in os.get_exec_path() if is_within(folder, path)]
    # It goes to the front again, or a pinned version of Python would hide it.
    return Source("Python environment", path, EnvChanges(front=programs)) if programs else None


def find_python(folders: list[str], project: str) -> Source | None:
    """The nearest environment. Below the last of the folders, other packages may have their own."""
    for folder in folders:
        for candidates in (_local, _poetry, _conda):
            for path in filter(_is_environment, candidates(folder)):
                source = _source(path, sets_variables=not _has_other_managed_package(folders[-1], folder))
                return source.unless_shipped(project) if candidates is _local else source.unless_tracked()
    return None


class WorktreeImports(Source):
    """Comes last in a linked worktree, and keeps the active Python from importing the main checkout's code."""

    def __init__(self, main: str, worktree: str) -> None:
        super().__init__("imports redirected to this worktree")
        self._main = main
        self._worktree = worktree
        self.has_effect = False

    def activate(self, environment: dict[str, str]) -> EnvChanges:
        prefix = editable.active_environment(environment)
        search_path = editable.redirect(environment, self._main, self._worktree)
        if search_path is None:
            self.advice = (
                f"The Python environment {printable(prefix, 200)} is not active in this worktree, since it would "
                "import the main checkout's code. Create one here."
            )
            self.warnings.append(self.advice)
            programs = [folder for folder in environment["PATH"].split(os.pathsep) if is_within(folder, prefix)]
            return EnvChanges({"VIRTUAL_ENV": None, "CONDA_PREFIX": None}, dropped=programs)
        if not search_path:
            return EnvChanges()
        self.has_effect = True
        self.advice = "That Python environment is the main checkout's: do not install this worktree into it."
        return EnvChanges({"PYTHONPATH": search_path})


def _is_environment(path: str) -> bool:
    return bool(nearest([path], "conda-meta", "pyvenv.cfg"))


def _source(path: str, sets_variables: bool) -> Source:
    variables: dict[str, str | None]
    if os.path.isdir(os.path.join(path, "conda-meta")):
        programs = [os.path.normpath(os.path.join(path, folder)) for folder in _CONDA_PROGRAMS]
        variables = {"CONDA_PREFIX": path, "CONDA_DEFAULT_ENV": os.path.basename(path)} if sets_variables else {}
        return Source("conda environment", path, EnvChanges({**variables, "VIRTUAL_ENV": None}, front=programs))
    variables = {"VIRTUAL_ENV": path if sets_variables else None, "PYTHONHOME": None}
    changes = EnvChanges(variables, front=[os.path.join(path, _PROGRAMS)])
    works = nearest(changes.front, "python", "python.exe")
    return Source("Python environment", path, changes, "" if works else "its interpreter is gone, so create it again")


def _has_other_managed_package(top: str, owner: str) -> bool:
    """Poetry, PDM and Pipenv use whichever environment the variables name, in place of a package's own."""

    def may_hold_packages(folder: str) -> bool:
        name = os.path.basename(folder)
        return name[0] != "." and name not in _NO_PACKAGES and folder.count(os.sep) - top.count(os.sep) <= MAX_DEPTH

    searched = itertools.islice(files.walk(top, may_hold_packages), MAX_SEARCHED)
    return any(_is_managed(folder, [each.name for each in entries]) for folder, entries in searched if folder != owner)


def _is_managed(folder: str, names: list[str]) -> bool:
    if not {"poetry.lock", "poetry.toml", "pdm.lock", "Pipfile"}.isdisjoint(names):
        return True
    return "pyproject.toml" in names and "poetry" in small_text(os.path.join(folder, "pyproject.toml"))


def _local(folder: str) -> list[str]:
    return [os.path.join(folder, name) for name in (".venv", "venv", ".conda")]


def _poetry(folder: str) -> list[str]:
    """Poetry names an environment PROJECT-HASH-pyX.Y, with a hash of the project's path."""
    if not nearest([folder], "pyproject.toml") or not (names := files.names_in(home := _poetry_home())):
        return []
    digest = base64.urlsafe_b64encode(hashlib.sha256(os.fsencode(os.path.normcase(folder))).digest())[:8].decode()
    chosen = re.search(rf'-{digest}"?\]\s*minor = "(.*)"', small_text(os.path.join(home, "envs.toml")))
    paths = [os.path.join(home, name) for name in names if f"-{digest}-py" in name]
    return sorted(paths, key=lambda path: (bool(chosen and path.endswith(chosen[1])), os.lstat(path).st_mtime))[::-1]


def _poetry_home() -> str:
    if sys.platform == "win32":
        cache, settings = "~/AppData/Local/pypoetry/Cache", "~/AppData/Roaming/pypoetry"
    elif sys.platform == "darwin":
        cache, settings = "~/Library/Caches/pypoetry", "~/Library/Application Support/pypoetry"
    else:
        cache = user_folder("XDG_CACHE_HOME", "~/.cache") + "/pypoetry"
        settings = user_folder("XDG_CONFIG_HOME", "~/.config") + "/pypoetry"
    text = small_text(os.path.join(user_folder("POETRY_CONFIG_DIR", settings), "config.toml"))
    cache = user_folder("POETRY_CACHE_DIR", _value(text, "cache-dir") or cache)
    home = user_folder("POETRY_VIRTUALENVS_PATH", _value(text, "path") or "{cache-dir}/virtualenvs")
    return os.path.normpath(home.replace("{cache-dir}", cache))


def _conda(folder: str) -> list[str]:
    """The user's environments that have the name in `environment.yml`."""
    name = _value(small_text(nearest([folder], "environment.yml", "environment.yaml")), "name")
    if not name:
        return []
    roots = [os.environ.get(variable, "") for variable in ("MAMBA_ROOT_PREFIX", "CONDA_ROOT")]
    roots.append(os.path.dirname(os.path.dirname(os.environ.get("CONDA_EXE", ""))))
    roots += [os.path.expanduser(f"~/{home}") for home in _CONDA_HOMES]
    homes = os.environ.get("CONDA_ENVS_PATH", "").split(os.pathsep)
    homes += [os.path.join(root, "envs") for root in roots if root]
    known = [os.path.join(home, child) for home in homes if home for child in files.names_in(home)]
    known += small_text(os.path.expanduser("~/.conda/environments.txt")).splitlines()
    return [os.path.normpath(path) for path in known if os.path.basename(path) == name]


def _value(text: str, key: str) -> str:
    """The value of a one-line, unindented key in YAML or TOML. Hooks have a library for neither."""
    found = text and re.search(rf"""^{key} *[:=] *(?:"(.*?)"|'(.*?)'|([^\s#]+))""", text, re.MULTILINE)
    return "".join(found.groups("")) if found else ""
