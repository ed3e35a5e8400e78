"""Run the tests in the background after an edit, and wake Claude only if they fail.

One run goes at a time, and a burst of edits gets one run. A failure is dropped if there was another edit meanwhile,
since that edit's run follows. `claude -p` does not wait for a run when it ends.
It misses edits by shell commands, and also reports tests that failed before.

{"hooks": {
  "PostToolUse": [{"matcher": "Edit|Write", "hooks": [
    {"type": "command", "command": "python3", "asyncRewake": true, "timeout": 900,
     "args": ["-IS", "${CLAUDE_PROJECT_DIR}/.claude/hooks/background_tests.py"]}]}]}}
"""

import hashlib
import json
import os
import shutil
import sqlite3
import subprocess
import sys
import time
import uuid
from contextlib import closing
from pathlib import Path
from typing import Any, Optional

# The endings of source files, the files that mark their package's folder, and the command to run there.
SUITES = [
    ((".py",), ("pyproject.toml", "pytest.ini", "setup.cfg", "setup.py"), ["pytest", "-q"]),
    ((".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx"), ("package.json",), ["npm", "test", "--if-present"]),
    ((".rs",), ("Cargo.toml",), ["cargo", "test", "--quiet"]),
    ((".go",), ("go.mod",), ["go", "test", "./..."]),
]
NO_TESTS = ("no tests ran", "Error: no test specified")  # how pytest and npm fail in a package that has none
QUIET_SECONDS = 2  # how long to wait for another edit
OUTPUT_CHARACTERS = 4000


def suite_for(file: Path, project: Path) -> Optional[tuple[Path, list[str]]]:
    """The nearest package above a file, and its command. A file outside the project has none."""
    for folder in (parent for parent in file.parents if parent.is_relative_to(project)):
        for endings, markers, command in SUITES:
            if file.suffix in endings and any((folder / marker).exists() for marker in markers):
                return folder, command
    return None


def failure(folder: Path, command: list[str]) -> str:
    path = os.pathsep.join([str(folder / ".venv" / ("Scripts" if os.name == "nt" else "bin")), os.environ["PATH"]])
    done = subprocess.run(
        [shutil.which(command[0], path=path) or command[0], *command[1:]],
        cwd=folder,
        env={**os.environ, "PATH": path, "CI": "1", "NO_COLOR": "1"},  # CI keeps a runner out of watch mode
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    output = done.stdout.decode(errors="replace")[-OUTPUT_CHARACTERS:]
    if done.returncode == 0 or any(text in "".join(output.splitlines()[-1:]) for text in NO_TESTS):
        return ""
    return f"`{' '.join(command)}` fails in {folder} after your last edit. Its output ends:\n{output}"


def main(event: dict[str, Any]) -> None:
    project = Path(os.environ.get("CLAUDE_PROJECT_DIR", ".")).resolve()
    if not (suite := suite_for(Path(event["tool_input"]["file_path"]).resolve(), project)):
        return
    state = Path.home() / ".cache" / "background-tests" / hashlib.sha256(repr(suite).encode()).hexdigest()[:16]
    state.mkdir(parents=True, exist_ok=True)
    latest_edit, this_edit = state / "latest-edit", uuid.uuid4().hex
    latest_edit.write_text(this_edit)
    time.sleep(QUIET_SECONDS)
    # SQLite's lock works on every system, and goes with the process if that is killed.
    with closing(sqlite3.connect(state / "lock", timeout=3600)) as lock:
        lock.execute("BEGIN EXCLUSIVE")
        report = failure(*suite) if latest_edit.read_text() == this_edit else ""
    if report and latest_edit.read_text() == this_edit:
        sys.stderr.buffer.write(report.encode(errors="replace"))
        sys.exit(2)  # this status wakes Claude


if __name__ == "__main__":
    try:
        main(json.load(sys.stdin.buffer))
    except Exception as error:  # one line and status 1, which blocks nothing
        sys.exit(f"background_tests: {type(error).__name__}: {error}")
