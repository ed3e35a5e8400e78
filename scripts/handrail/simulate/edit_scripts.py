"""The texts that an inline Python script would write, if all it does is read files, change strings and write them."""

from __future__ import annotations

import ast
import os
import re
import warnings
from collections.abc import Callable
from typing import Any

from handrail.shell import UNKNOWN
from handrail.shell.state import Command
from handrail.simulate.call import program_name

_STRING_METHODS = ("replace", "index", "rindex", "find", "count", "strip", "rstrip", "lstrip", "split", "splitlines")


def written_by(command: Command, read: Callable[[str], str | None]) -> dict[str, str]:
    """By path. It is empty for any other program or script."""
    name, *arguments = command.argv
    code = "".join(arguments[1:2]) if arguments[:1] == ["-c"] else command.stdin.text
    if program_name(name) != "python" or arguments[:1] not in ([], ["-"], ["-c"]) or UNKNOWN in code + command.cwd:
        return {}
    script = _Script(command.cwd, read)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            script.run(ast.parse(code).body)
    except Exception:  # it does something else, or would fail itself
        return {}
    return {path: text for path, text in script.written.items() if isinstance(text, str)}


class _File:
    """Stands for a `Path`, and for an open file."""

    def __init__(self, script: _Script, name: str, mode: str = "r") -> None:
        self._script = script
        self._path = os.path.realpath(os.path.join(script.cwd, name))
        if mode == "w":
            self.write_text("")
        elif mode not in ("r", "a"):
            raise NotImplementedError

    def read_text(self, **_: object) -> str:
        text = self._script.written.get(self._path, self._script.read(self._path))
        if text is None or UNKNOWN in text:
            raise NotImplementedError
        return text

    def write_text(self, text: str, **_: object) -> None:
        self._script.written[self._path] = text

    def write(self, text: str) -> None:
        self.write_text(self.read_text() + text)

    read = read_text


class _Script:
    """Only the functions and methods that are listed here can be reached."""

    def __init__(self, cwd: str, read: Callable[[str], str | None]) -> None:
        self.cwd = cwd
        self.read = read
        self.written: dict[str, str] = {}
        self._names: dict[str, Any] = {}
        self._functions: dict[str, Callable[..., object]] = {
            "open": lambda name, mode="r", encoding=None: _File(self, name, mode),
            **dict.fromkeys(("Path", "pathlib.Path"), lambda name: _File(self, name)),
            "re.sub": re.sub,
            "len": len,
            "print": lambda *_: None,
        }

    def run(self, statements: list[ast.stmt]) -> None:
        for node in statements:
            if isinstance(node, ast.Assign) and len(node.targets) == 1:
                self._bind(node.targets[0], self._value(node.value))
            elif isinstance(node, ast.AugAssign):
                self._bind(node.target, self._value(ast.BinOp(node.target, node.op, node.value)))
            elif isinstance(node, ast.With):
                for item in node.items:
                    self._bind(item.optional_vars, self._value(item.context_expr))
                self.run(node.body)
            elif isinstance(node, ast.For) and not node.orelse:
                for value in self._value(node.iter):
                    self._bind(node.target, value)
                    self.run(node.body)
            elif isinstance(node, ast.Expr):
                self._value(node.value)
            elif not isinstance(node, (ast.Import, ast.ImportFrom, ast.Assert)):
                raise NotImplementedError

    def _bind(self, target: ast.expr | None, value: Any) -> None:
        if isinstance(target, ast.Tuple):
            for part, item in zip(target.elts, value):
                self._bind(part, item)
        elif isinstance(target, ast.Name):
            self._names[target.id] = value
        else:
            raise NotImplementedError

    def _value(self, node: ast.expr | None) -> Any:
        if node is None:
            return None
        if isinstance(node, ast.Name):
            return self._names[node.id]
        if isinstance(node, (ast.List, ast.Tuple)):
            return [self._value(item) for item in node.elts]
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):
            return self._value(node.left) + self._value(node.right)
        if isinstance(node, ast.Subscript):
            return self._value(node.value)[self._value(node.slice)]
        if isinstance(node, ast.Slice):
            return slice(self._value(node.lower), self._value(node.upper), self._value(node.step))
        if isinstance(node, ast.Call):
            keywords = {str(keyword.arg): self._value(keyword.value) for keyword in node.keywords}
            return self._callable(node.func)(*map(self._value, node.args), **keywords)
        return ast.literal_eval(node)

    def _callable(self, node: ast.expr) -> Any:
        if not isinstance(node, ast.Attribute) or ast.unparse(node) in self._functions:
            return self._functions[ast.unparse(node)]
        owner = self._value(node.value)
        allowed = ("read", "write", "read_text", "write_text") if isinstance(owner, _File) else _STRING_METHODS
        if node.attr not in allowed:
            raise NotImplementedError
        return getattr(owner, node.attr)
