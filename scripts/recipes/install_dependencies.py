"""Install the project's dependencies on `claude --init-only` or `claude -p --init`.

It installs the locked versions, changes no lock file, and puts no Python package outside a virtual environment.
Claude Code goes on after a failure, and shows it only in the log of --debug-file.
It looks only in the folder where the session starts.

{"hooks": {
  "Setup": [{"matcher": "init", "hooks": [
    {"type": "command", "command": "python3", "timeout": 1800,
     "args": ["-IS", "${CLAUDE_PROJECT_DIR}/.claude/hooks/install_dependencies.py"]}]}]}}
"""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Collection
from typing import Any

VENV_PYTHON = os.path.join(".venv", "Scripts/python.exe" if os.name == "nt" else "bin/python")
# From each group, the first command whose file the project has.
INSTALLERS = [
    {
        "pnpm-lock.yaml": "pnpm install --frozen-lockfile",
        "yarn.lock": "yarn install --frozen-lockfile",
        "bun.lock": "bun install --frozen-lockfile",
        "package-lock.json": "npm ci",
        "package.json": "npm install --no-package-lock",
    },
    {
        "uv.lock": "uv sync --locked --inexact",
        "poetry.lock": "poetry install",
        "requirements.txt": f"{VENV_PYTHON} -m pip install -r requirements.txt",
    },
    {"Cargo.lock": "cargo fetch --locked"},
    {"go.sum": "go mod download"},
]


def commands(files: Collection[str]) -> list[list[str]]:
    """What to run in a project that has these files."""
    found = [next((group[name].split() for name in group if name in files), []) for group in INSTALLERS]
    if ".venv" not in files and any(VENV_PYTHON in command for command in found):
        found.insert(0, [sys.executable, "-m", "venv", ".venv"])
    return [command for command in found if command]


def succeeds(command: list[str]) -> bool:
    program = shutil.which(command[0])  # on Windows, this is what finds npm.cmd
    if not program:
        print(f"{command[0]} is not installed.", file=sys.stderr)
        return False
    return subprocess.call([program, *command[1:]], stdin=subprocess.DEVNULL, stdout=sys.stderr) == 0


def main(event: dict[str, Any]) -> None:
    os.chdir(event["cwd"])
    if failed := [" ".join(command) for command in commands(os.listdir()) if not succeeds(command)]:
        sys.exit(f"Failed: {'; '.join(failed)}")


if __name__ == "__main__":
    try:
        main(json.load(sys.stdin.buffer))
    except Exception as error:  # one line and status 1, which blocks nothing
        sys.exit(f"install_dependencies: {type(error).__name__}: {error}")
