"""Makes a Python environment of the main checkout import a worktree's code.

An editable install points at the checkout in which it was made. In a worktree, tests would then pass or fail on
other code than that which was edited.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping

from handrail.core import files, textfile
from handrail.core.paths import is_within
from handrail.toolchain.environments import in_site_packages

_MARKS = ("pyvenv.cfg", "conda-meta")


def active_environment(environment: Mapping[str, str]) -> str:
    """The virtual or conda environment of the first Python on `PATH`, if it is in one."""
    for folder in environment.get("PATH", "").split(os.pathsep):
        if any(os.path.isfile(os.path.join(folder, name)) for name in ("python", "python3", "python.exe")):
            marks = (os.path.join(top, mark) for top in (folder, os.path.dirname(folder)) for mark in _MARKS)
            return os.path.dirname(next(filter(os.path.exists, marks), ""))
    return ""


def redirect(environment: Mapping[str, str], main: str, worktree: str) -> str | None:
    """The `PYTHONPATH` that puts the worktree's folders before those of `main`, which is the main checkout's top.

    Empty if nothing points into `main`. None if an import hook does, which no path can get ahead of.
    """

    def is_in_main(path: str) -> bool:
        return is_within(path, main) and not is_within(path, worktree) and not (prefix and is_within(path, prefix))

    prefix = active_environment(environment)
    inherited = [entry for entry in environment.get("PYTHONPATH", "").split(os.pathsep) if entry]
    folders = [os.path.realpath(entry) for entry in inherited if os.path.isabs(entry)]
    for path, can_be_overtaken in _targets(prefix) if prefix else ():
        if is_in_main(path) and not can_be_overtaken:
            return None
        folders.append(path)
    below_main = (os.path.relpath(path, main) for path in folders if is_in_main(path))
    moved = [os.path.normpath(os.path.join(worktree, path)) for path in below_main]
    return os.pathsep.join(dict.fromkeys([*moved, *inherited])) if moved else ""


def _targets(prefix: str) -> Iterator[tuple[str, bool]]:
    """Each place that the environment imports from, and whether a folder on `PYTHONPATH` can take its place."""
    for path in in_site_packages(prefix, "*.pth"):
        site = os.path.dirname(path)
        for line in _text(path).splitlines():
            if hook := re.match(r"import\s+(\w+)", line):
                yield from _hook_targets(hook[1], _text(os.path.join(site, f"{hook[1]}.py")))
            elif line.strip() and not line.startswith("#"):
                yield os.path.realpath(os.path.join(site, line.rstrip())), True


def _hook_targets(module: str, source: str) -> Iterator[tuple[str, bool]]:
    """setuptools' hook maps each package to a path, and is asked only after `sys.path`. The others come before it."""
    if not module.startswith("__editable__"):
        paths = (_unescaped(text) for text in re.findall(r"""['"]([^'"\n]+)['"]""", source))
        yield from ((os.path.realpath(path), False) for path in paths if os.path.isabs(path))
        return
    mapping = "".join(re.findall(r"(?m)^MAPPING\b.*", source))
    for package, written in re.findall(r"""'([\w.]+)': ['"](.+?)['"](?=[,}])""", mapping):
        path, below = os.path.realpath(_unescaped(written)).removesuffix(".py"), os.sep + package.replace(".", os.sep)
        yield path.removesuffix(below), path.endswith(below)  # not so if the folder has another name than the package


def _unescaped(literal: str) -> str:
    return literal.replace("\\\\", "\\")


def _text(path: str) -> str:
    return os.fsdecode(textfile.plain(files.peek(path)))
