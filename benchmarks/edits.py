"""auto-format and lint-gate beside the whole-file recipes, on the sources of three published packages.

    source dev/env && python3 benchmarks/edits.py

The packages come from PyPI into a scratch folder. Their code is edited and checked, never run.
"""

from __future__ import annotations

import ast
import difflib
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from collections import defaultdict
from pathlib import Path

import click
from rich.console import Console
from rich.table import Table

SCRIPTS = Path(__file__).resolve().parents[1] / "scripts"
PACKAGES = {"docutils": "0.21.2", "sympy": "1.13.3", "paramiko": "3.5.0"}
CONFIG = '[tool.ruff.format]\n[tool.ruff.lint]\nselect = ["E4", "E7", "E9", "F"]\n'
HOOKS = ("auto_format", "lint_gate")


class Project:
    """One package as a project that has chosen ruff, in which the hooks run as processes."""

    def __init__(self, scratch: Path, package: str, with_mypy: bool) -> None:
        self.folder = scratch / package
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-compile", "--only-binary=:all:"]
        subprocess.run([*pip, "--target", self.folder, f"{package}=={PACKAGES[package]}"], check=True)
        mypy = f'[tool.mypy]\nfiles = ["{package}"]\nignore_missing_imports = true\n'
        (self.folder / "pyproject.toml").write_text(CONFIG + mypy * with_mypy)
        self.sources = sorted((self.folder / package).rglob("*.py"))
        self.env = {
            **os.environ,
            "CLAUDE_PROJECT_DIR": str(self.folder),
            "CLAUDE_CONFIG_DIR": str(scratch / "claude"),
            "HANDRAIL_HOME": str(scratch / "state"),
        }

    def turn(self, path: Path, before: str, after: str) -> tuple[str, float]:
        """Edit a file, end the batch and stop. Gives all that Claude is told, and the seconds that the batch took."""
        path.write_text(after, encoding="utf-8")
        session = {"session_id": uuid.uuid4().hex, "cwd": str(self.folder)}
        edit = {"tool_name": "Edit", "tool_input": {"file_path": str(path)}, "tool_response": {"originalFile": before}}
        self._fire(HOOKS, {**session, **edit, "hook_event_name": "PostToolUse"})
        start = time.perf_counter()
        told = self._fire(HOOKS, {**session, "hook_event_name": "PostToolBatch"})
        seconds = time.perf_counter() - start
        told += self._fire(["lint_gate"], {**session, "hook_event_name": "Stop"})
        self._fire(HOOKS, {**session, "hook_event_name": "SessionEnd"})
        return told, seconds

    def _fire(self, hooks: tuple[str, ...] | list[str], event: dict[str, object]) -> str:
        """Run hooks in parallel, as the host does."""
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "env": self.env}
        running = [subprocess.Popen([sys.executable, "-ES", SCRIPTS / f"{hook}.py"], **pipes) for hook in hooks]
        for child in running:
            with child.stdin:
                json.dump(event, child.stdin)
        told = ""
        for child in running:
            with child:
                answer = json.loads(child.stdout.read() or "{}")
            if "systemMessage" in answer:
                raise click.ClickException(answer["systemMessage"])
            told += answer.get("reason", "") + answer.get("hookSpecificOutput", {}).get("additionalContext", "")
        return told

    def ruff(self, path: Path, text: str, *arguments: str) -> str:
        command = ["ruff", *arguments, "--no-cache", "--stdin-filename", path, "-"]
        return subprocess.run(command, input=text, cwd=self.folder, capture_output=True, encoding="utf-8").stdout

    def finding_lines(self, path: Path, text: str) -> list[int]:
        return [item["location"]["row"] for item in json.loads(self.ruff(path, text, "check", "--output-format=json"))]


def harmless_edit(text: str, chance: random.Random) -> tuple[str, range] | None:
    """The text with stray spaces in one assignment of a function, and that statement's lines, counted from 0."""
    lines = text.splitlines(keepends=True)
    functions = [node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.FunctionDef)]
    assignments = [
        node
        for function in functions
        for node in ast.walk(function)
        if isinstance(node, ast.Assign) and " = " in lines[node.lineno - 1]
        if not lines[node.lineno - 1][: node.col_offset].strip()
    ]
    if not assignments or "\f" in text:
        return None
    node = chance.choice(assignments)
    lines[node.lineno - 1] = lines[node.lineno - 1].replace(" = ", "   =   ", 1)
    return "".join(lines), range(node.lineno - 1, node.end_lineno)


def deleted_import(text: str, chance: random.Random) -> tuple[str, int, str] | None:
    """The text without a one-line import that it needs, the number of that line, and the name that it bound.

    The choice rests on Python's own parser, so it owes nothing to what ruff can detect.
    """
    tree = ast.parse(text)
    used = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)}
    imports = [node for node in ast.walk(tree) if isinstance(node, (ast.Import, ast.ImportFrom))]
    bound = [(node, (alias.asname or alias.name).partition(".")[0]) for node in imports for alias in node.names]
    names = [name for _, name in bound]
    needed = [
        (node, name)
        for node, name in bound
        if node in tree.body and node.lineno == node.end_lineno and name in used and names.count(name) == 1
    ]
    if not needed:
        return None
    node, name = chance.choice(needed)
    lines = text.splitlines(keepends=True)
    del lines[node.lineno - 1]
    return "".join(lines), node.lineno, name


def changed_outside(edited: str, result: str, statement: range) -> int:
    """How many lines above and below the statement were changed, added or removed."""
    old, new = edited.splitlines(), result.splitlines()
    above, below = old[: statement.start], old[statement.stop :]
    if new[: len(above)] == above and new[len(new) - len(below) :] == below:
        middle = "\n".join(new[len(above) : len(new) - len(below)])
        return len(middle.split("\n")) - len(middle.strip().split("\n"))  # blank lines at its edges
    changes = difflib.SequenceMatcher(None, old, new).get_opcodes()
    return max(
        1,
        sum(
            max(i_end - i, j_end - j)
            for tag, i, i_end, j, j_end in changes
            if tag != "equal" and not (statement.start <= i and i_end <= statement.stop)
        ),
    )


def floor() -> float:
    start = time.perf_counter()
    subprocess.run([sys.executable, "-ES", "-c", "import json"], check=True)
    return time.perf_counter() - start


def measure(project: Project, count: int, seed: int) -> dict[str, str]:
    chance = random.Random(seed)
    seen: dict[str, list[float]] = defaultdict(list)
    for path in chance.sample(project.sources, len(project.sources)):
        original = path.read_text(encoding="utf-8")
        harmless, breakage = harmless_edit(original, chance), deleted_import(original, chance)
        if not harmless or not breakage:
            continue
        edited, statement = harmless
        told, seconds = project.turn(path, original, edited)
        result = path.read_text(encoding="utf-8")
        seen["outside"].append(changed_outside(edited, result, statement))
        seen["recipe outside"].append(changed_outside(edited, project.ruff(path, edited, "format"), statement))
        seen["tidied"].append("   =   " not in result.splitlines()[statement.start])
        seen["reported"].append(bool(told))
        seen["recipe reported"].append(bool(project.finding_lines(path, edited)))
        seen["time"].append(seconds / floor())

        broken, line, name = breakage
        seen["caught"].append(f"`{name}`" in project.turn(path, original, broken)[0])
        if not seen["caught"][-1]:
            click.echo(f"Missed: {name} in {path.relative_to(project.folder)}", err=True)
        seen["recipe caught"].append(not {line - 1, line}.isdisjoint(project.finding_lines(path, broken)))
        path.write_text(original, encoding="utf-8")
        if len(seen["caught"]) == count:
            break

    def share(name: str) -> str:
        return f"{sum(seen[name])} of {len(seen[name])}"

    def spread(name: str) -> str:
        return f"{statistics.median(seen[name]):g} / {max(seen[name])}"

    return {
        "Lines changed outside the statement (median / most): handrail": spread("outside"),
        "  ruff format FILE": spread("recipe outside"),
        "Edited statements formatted: handrail": share("tidied"),
        "Harmless edits reported: handrail": share("reported"),
        "  fail on any ruff finding": share("recipe reported"),
        "Deleted imports caught: handrail": share("caught"),
        "  findings next to the change only": share("recipe caught"),
        "Both hooks after a batch, times the floor (median)": f"{statistics.median(seen['time']):.0f}",
    }


@click.command(help=__doc__)
@click.option("--files", default=20, show_default=True, help="How many files of each package to edit.")
@click.option("--seed", default=1, show_default=True, help="Picks the files and the edits.")
@click.option("--mypy", "with_mypy", is_flag=True, help="Configure mypy too, so that it runs at each Stop. Slow.")
@click.option("--package", "packages", multiple=True, type=click.Choice(list(PACKAGES)), default=list(PACKAGES))
def main(files: int, seed: int, with_mypy: bool, packages: tuple[str, ...]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        columns = [measure(Project(Path(scratch).resolve(), name, with_mypy), files, seed) for name in packages]
    table = Table("", *(f"{name} {PACKAGES[name]}" for name in packages))
    for row in columns[0]:
        table.add_row(row, *(column[row] for column in columns))
    Console(width=120).print(table)


if __name__ == "__main__":
    main()
