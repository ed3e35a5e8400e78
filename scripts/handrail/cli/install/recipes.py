"""The recipes: short scripts to copy and adapt. Each gives its own wiring, as JSON at the end of its docstring."""

import ast
import json
from collections.abc import Sequence

from handrail.cli.install.sources import SCRIPTS
from handrail.host import claude_wiring
from handrail.host.claude_wiring import Wire

_FOLDER = SCRIPTS / "recipes"
RECIPES = sorted(path.stem for path in _FOLDER.glob("*.py"))


def text_of(recipe: str) -> str:
    return (_FOLDER / f"{recipe}.py").read_text(encoding="utf-8")


def is_adapted_from(recipe: str, text: str) -> bool:
    """Whether a script still has the first line of the recipe's docstring."""
    return _docstring(recipe).partition("\n")[0] in text


def wiring(recipe: str, folder: str, python: Sequence[str]) -> list[Wire]:
    """The wiring in the docstring, for a copy in `folder` that `python` starts."""
    docstring = _docstring(recipe)
    wires = list(claude_wiring.wires(json.loads(docstring[docstring.index('{"hooks"') :])))
    for wire in wires:
        arguments = [each.replace(claude_wiring.PROJECT_SCRIPTS, folder) for each in wire.handler["args"]]
        wire.handler.update(command=python[0], args=[*python[1:], *arguments])
    return wires


def _docstring(recipe: str) -> str:
    return ast.get_docstring(ast.parse(text_of(recipe))) or ""
