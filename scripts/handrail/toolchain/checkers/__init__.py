"""Other people's linters and type checkers, one module for each family of languages. See `base.Checker`."""

import os

from handrail.config.schema import Lint
from handrail.core import globs
from handrail.core.paths import file_name_for, project_state_path
from handrail.toolchain.checkers.base import Checker
from handrail.toolchain.checkers.compiled import CargoCheck, GoVet
from handrail.toolchain.checkers.general import JsonSyntax, OwnChecker, PythonSyntax, Shellcheck, TomlSyntax, YamlSyntax
from handrail.toolchain.checkers.javascript import Biome, Eslint, Tsc, VueTsc
from handrail.toolchain.checkers.python import Mypy, Pyright, Ruff, Ty
from handrail.toolchain.file_context import FileContext, suffix_of

CHECKERS: tuple[type[Checker], ...] = (
    *(Ruff, Eslint, Biome, Shellcheck, PythonSyntax, JsonSyntax, TomlSyntax, YamlSyntax),
    *(Mypy, Pyright, Ty, Tsc, VueTsc, GoVet, CargoCheck),
)


def for_file(path: str, project: str, config: Lint) -> list[Checker]:
    """The known checkers that the project has chosen for this file, and the user's own."""
    context, suffix = FileContext(path, project), suffix_of(path)
    fitting = [kind for kind in CHECKERS if suffix in kind.suffixes or os.path.basename(path) in kind.manifests]
    commands = (item for item in config.commands if globs.matches(item.glob, path, project))
    own = [OwnChecker(context, project, item) for item in commands]
    return [*chosen_among(fitting, context, project, config), *own]


def chosen_among(kinds: list[type[Checker]], context: FileContext, project: str, config: Lint) -> list[Checker]:
    checkers = [
        kind(context, choice, project_state_path(project, "caches", kind.name, file_name_for(choice.folder)))
        for kind in kinds
        if kind.name not in config.disable and (choice := kind.choice(context))
    ]
    replaced = {checker.replaces for checker in checkers}
    return [checker for checker in checkers if checker.name not in replaced]
