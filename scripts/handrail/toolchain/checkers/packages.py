"""The packages of a monorepo, and which of them import an edited file."""

import functools
import os
import re
from collections.abc import Iterable, Iterator

from handrail.core import git, textfile
from handrail.core.paths import ancestors, find_repository, is_within
from handrail.toolchain import settings
from handrail.toolchain.evidence import matching_files
from handrail.toolchain.file_context import JAVASCRIPT, PYTHON, TYPESCRIPT, FileContext

_MANIFESTS = (
    *("package.json", "tsconfig.json", "go.mod", "Cargo.toml"),
    *("pyproject.toml", "setup.cfg", "setup.py", "mypy.ini", "pyrightconfig.json", "ruff.toml", "ty.toml"),
)
_SCRIPTS = (*TYPESCRIPT, *JAVASCRIPT, ".vue")
_DEPTH_OUTSIDE_GIT = 3


@functools.cache
def packages(top: str) -> list[str]:
    """`top`, and each folder below it that has a manifest or a tool's config."""
    if find_repository(top):
        patterns = [f":(glob)**/{name}" for name in _MANIFESTS]
        paths = git.listed(top, "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", *patterns)
    else:
        levels = range(1, _DEPTH_OUTSIDE_GIT + 1)
        paths = matching_files(top, " ".join("*/" * depth + name for depth in levels for name in _MANIFESTS))
    own = (path for path in paths if {"node_modules", "site-packages"}.isdisjoint(path[len(top) :].split(os.sep)))
    return sorted({top, *map(os.path.dirname, own)})


def importers(edited: Iterable[str], project: str) -> Iterator[str]:
    """For each other package that imports an edited one, a file of each kind that does. Direct importers come first.

    It goes by the text of imports, which every kind of workspace has in common. A false match only costs a check.
    """
    by_top: dict[str, list[str]] = {}
    for path in edited:
        if path.endswith((*PYTHON, *_SCRIPTS)):
            by_top.setdefault(FileContext(path, project).top, []).append(path)
    for top, paths in by_top.items():
        folders = set(packages(top))
        seen = {_package_and_suffix(path, folders) for path in paths}
        while paths and len(folders) > 1:
            found = {_package_and_suffix(path, folders): path for path in _importing(paths, folders, top)}
            paths = [path for key, path in found.items() if key not in seen]
            seen.update(found)
            yield from paths


def top_package(path: str) -> str:
    """The top-level Python package that holds a module, or else the module."""
    while os.path.isfile(os.path.join(parent := os.path.dirname(path), "__init__.py")) and parent != path:
        path = parent
    return path


def _package_and_suffix(path: str, folders: set[str]) -> tuple[str, str]:
    return next(filter(folders.__contains__, ancestors(path))), os.path.splitext(path)[1]


def _importing(paths: list[str], folders: set[str], top: str) -> Iterator[str]:
    modules = {os.path.splitext(os.path.basename(top_package(path)))[0] for path in paths if path.endswith(PYTHON)}
    if modules:
        yield from _grep(top, f"^ *(from|import)( .*)?[ .]{_any_of(modules)}([ .,]|\r?$)", PYTHON)
    edited = {_package_and_suffix(path, folders)[0] for path in paths if path.endswith(_SCRIPTS)}
    if names := {name for package in edited for name in _import_names(package, top)}:
        found = _grep(top, f"""(["']|\\.\\./([^"']*/)?){_any_of(names)}["'/]""", _SCRIPTS)
        homes = {path: _package_and_suffix(path, folders)[0] for path in found}
        yield from (path for path in found if not all(_uses_a_release(homes[path], package) for package in edited))


@functools.cache
def _uses_a_release(importer: str, package: str) -> bool:
    """Whether a package depends on the published form of another, as examples do, and so cannot see its edits."""
    name = str(settings.json_object(os.path.join(package, "package.json")).get("name"))
    manifest = settings.json_object(os.path.join(importer, "package.json"))
    lists = (manifest.get("dependencies"), manifest.get("devDependencies"))
    is_declared = any(isinstance(each, dict) and name in each for each in lists)
    installed = (os.path.realpath(os.path.join(folder, "node_modules", name)) for folder in ancestors(importer))
    return is_declared and package not in installed


def _import_names(package: str, top: str) -> Iterator[str]:
    """What an import of a JavaScript package may say: its folder's name, its own, or an alias in a tsconfig."""
    yield os.path.basename(package)
    if name := settings.json_object(os.path.join(package, "package.json")).get("name"):
        yield str(name)
    for config in matching_files(top, "tsconfig*.json"):
        for alias, target in re.findall(r'"([^"*]+?)/?\*?"\s*:\s*\[\s*"([^"]+)"', textfile.peek(config)):
            if package != top and is_within(os.path.normpath(os.path.join(top, target)), package):
                yield alias


def _any_of(names: set[str]) -> str:
    """A POSIX pattern, in which `re.escape` would escape too much."""
    return "(" + "|".join(re.sub(r"[][.*+?^$(){}|\\]", r"\\\g<0>", name) for name in sorted(names)) + ")"


def _grep(top: str, pattern: str, suffixes: tuple[str, ...]) -> list[str]:
    where = "--untracked" if find_repository(top) else "--no-index"
    names = [*(f"*{suffix}" for suffix in suffixes), ":(exclude)*node_modules/*", ":(exclude)*site-packages/*"]
    return git.listed(top, "grep", where, "--no-full-name", "--no-color", "-lzE", "-e", pattern, "--", *names)
