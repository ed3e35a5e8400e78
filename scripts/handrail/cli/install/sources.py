"""The scripts that can be copied, and the modules of the library that each needs."""

from __future__ import annotations

import ast
import functools
from collections.abc import Iterable, Iterator
from pathlib import Path

from handrail.core.registry import AUDIT, CHANGES, GUARD, LINT
from handrail.host.environment import ALL_HOOKS_SCRIPT

_PACKAGE = Path(__file__).resolve().parents[2]
# Around the package in a clone, and inside it in a wheel.
SCRIPTS = _PACKAGE / "scripts" if (_PACKAGE / "scripts").is_dir() else _PACKAGE.parent
ENTRY_POINTS = (ALL_HOOKS_SCRIPT, "handrail_cli")

# A copy carries the commands that its hooks' messages tell people to run, and those that show what the hooks store.
_RECOVERY = "handrail.history.commands"
_COMMANDS = {
    "handrail_cli": ("handrail.cli.trust", "handrail.cli.approve"),
    GUARD.script: (_RECOVERY, "handrail.cli.explain"),
    CHANGES.script: (_RECOVERY,),
    AUDIT.script: ("handrail.cli.log",),
    LINT.script: ("handrail.hooks.lint.worker",),  # it runs as a process of its own
}
# Their modules are imported by a computed name, which no reading of the source can follow.
_WHOLE_PACKAGES = ("handrail.simulate.commands",)


def script(name: str) -> str:
    return (SCRIPTS / f"{name}.py").read_text(encoding="utf-8")


def library_for(scripts: dict[str, str]) -> dict[str, str]:
    """The text of each module that these scripts may load, by its path. They are given as texts, by their names."""
    unseen = [name for text in scripts.values() for name in imports(text)]
    unseen += [command for name in scripts for command in _COMMANDS.get(name, ())]
    found: dict[str, str] = {}
    while unseen:
        name = unseen.pop()
        if name in modules() and (path := modules()[name]) not in found:
            found[path] = (_PACKAGE.parent / path).read_text(encoding="utf-8")
            unseen += imports(found[path]) - {_RECOVERY}
            if name in _WHOLE_PACKAGES:
                unseen += [each for each in modules() if each.startswith(f"{name}.")]
        if "." in name:
            unseen.append(name.rpartition(".")[0])
    return dict(sorted(found.items()))


@functools.cache
def modules() -> dict[str, str]:
    """The path of each module, by its name. A disk that ignores case would take the class `Config` for a module."""
    paths = (file.relative_to(_PACKAGE.parent).as_posix() for file in _PACKAGE.rglob("*.py"))
    return {path.removesuffix(".py").removesuffix("/__init__").replace("/", "."): path for path in paths}


@functools.cache
def imports(source: str) -> frozenset[str]:
    """The dotted names that a module imports when it runs. Some name an attribute, not a module."""
    return frozenset(_imports(ast.parse(source).body))


def _imports(nodes: Iterable[ast.AST]) -> Iterator[str]:
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING":
            yield from _imports(node.orelse)
        elif not isinstance(node, ast.expr):
            yield from _imports(ast.iter_child_nodes(node))
