"""The checkers, one module each."""

from handrail.tools.checkers.base import Checker
from handrail.tools.checkers.biome import Biome
from handrail.tools.checkers.eslint import Eslint
from handrail.tools.checkers.mypy import Mypy
from handrail.tools.checkers.ruff import Ruff
from handrail.tools.checkers.shellcheck import Shellcheck
from handrail.tools.checkers.syntax import JsonSyntax, PythonSyntax, YamlSyntax
from handrail.tools.checkers.tsc import Tsc

CHECKERS: tuple[type[Checker], ...] = (Ruff, Eslint, Biome, Shellcheck, PythonSyntax, JsonSyntax, YamlSyntax, Mypy, Tsc)
