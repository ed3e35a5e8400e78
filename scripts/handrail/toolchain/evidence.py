"""The signs that a project has chosen a tool."""

from __future__ import annotations

import functools
import glob
import os
import re
from collections.abc import Mapping
from typing import NamedTuple

from handrail.toolchain import settings
from handrail.toolchain.file_context import FileContext

PRE_COMMIT = ".pre-commit-config.yaml"
PYTHON_MANIFESTS = "pyproject.toml setup.cfg Pipfile tox.ini *requirements*.txt *requirements*.in requirements/*"
TASK_FILES = (
    "[mM]akefile GNUmakefile [jJ]ustfile Taskfile.y*ml tox.ini noxfile.py pyproject.toml package.json deno.json "
    "mise.toml .mise.toml lefthook.y*ml .lefthook.y*ml .husky/pre-* .githooks/pre-* .github/workflows/*.y*ml "
    ".gitlab-ci.yml .circleci/config.yml azure-pipelines.yml project.json pixi.toml tox.toml tasks.py *.mk "
    "script*/*lint* script*/*format* script*/*fmt* script*/*check* bin/format bin/fmt bin/lint "
    "*lint*.sh *format*.sh *fmt*.sh ci/*.sh hack/*.sh tools/*.sh"
)

# Globs of files, separated by spaces, and a pattern that one of them must hold. An empty one matches any file.
Evidence = Mapping[str, str]


def pre_commit(*ids: str) -> Evidence:
    return {PRE_COMMIT: rf"""\bid:\s*["']?({"|".join(ids)})(?![\w-])"""} if ids else {}


def python_dependency(name: str) -> Evidence:
    return {PYTHON_MANIFESTS: rf"""(^\s*|[\[,]\s*(?=["']))["']?{name}(\[\w+\])?\s*([<>=~!;"'#]|$)"""}


def node_dependency(name: str) -> Evidence:
    return {"package.json": rf'"{name}"\s*:'}


def task(command: str) -> Evidence:
    return {TASK_FILES: command, PRE_COMMIT: rf"\bentry:.*(?:{command})"}


class Choice(NamedTuple):
    """The folder that chose a tool, the file that says so, and how strong a sign it is: the lower, the stronger."""

    folder: str
    file: str
    rank: int


def nearest_choice(signs: tuple[Evidence, ...], context: FileContext) -> Choice | None:
    """The nearest folder above a file that shows one of these signs, which come strongest first."""
    for folder in context.folders:
        for rank, sign in enumerate(signs):
            if file := find_evidence(sign, folder):
                return Choice(folder, file, rank)
    return None


def find_evidence(sign: Evidence, folder: str) -> str | None:
    for globs, pattern in sign.items():
        for path in matching_files(folder, globs):
            if not pattern or re.search(pattern, settings.text(path), re.MULTILINE):
                return path
    return None


@functools.cache
def matching_files(folder: str, globs: str) -> list[str]:
    found = (glob.glob(os.path.join(glob.escape(folder), *name.split("/"))) for name in globs.split())
    return [path for paths in found for path in sorted(paths) if os.path.isfile(path)]
