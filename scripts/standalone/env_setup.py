"""Activate the project's virtual environment, Node version, npm programs and direnv in Claude's shell.

It installs nothing, keeps an environment that you activated yourself, and uses none that came with the project.
The full hook also follows `cd`, changed files and worktrees, finds Poetry, conda, mise and asdf environments, and
loads `.env` files and runs set-up commands on request.

{"hooks": {
  "SessionStart": [{"hooks": [
    {"type": "command", "command": "python3", "timeout": 30,
     "args": ["-IS", "${CLAUDE_PROJECT_DIR}/.claude/hooks/env_setup.py"]}]}]}}
"""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

VARIABLES: dict[str, str] = {}  # such as {"NODE_ENV": "development"}. No secrets: they would show in the process list
VIRTUAL_ENVIRONMENTS = [".venv", "venv"]
NODE_VERSION_FILES = [".nvmrc", ".node-version"]
NODE_RELEASES = [".nvm/versions/node/v*/bin", ".local/share/fnm/node-versions/v*/installation/bin"]  # in your home
USE_DIRENV = True  # an .envrc runs only after your own `direnv allow`

PROJECT = Path(os.environ.get("CLAUDE_PROJECT_DIR", ".")).resolve()
MARK = "  # env_setup"  # ends each line of ours, so that a later run can replace them

Activation = tuple[str, str]  # what Claude is told, and a line for the shell


def was_installed_here(programs: Path) -> bool:
    """Programs that came with a clone or an archive are a stranger's. Only unpacking backdates files."""
    environment = programs.parent
    receipts = [path for path in environment.iterdir() if path.is_file()]  # such as pyvenv.cfg or .package-lock.json
    if any(abs(path.stat().st_ctime - path.stat().st_mtime) > 2 for path in (programs, *receipts)):
        return False
    finished = max((path.stat().st_mtime for path in receipts), default=0)
    packages = (path for path in environment.glob("*/package.json") if not path.parent.is_symlink())
    if any(0 < path.stat().st_mtime - finished < 300 for path in packages):
        return False  # an install writes its receipt last, and a copy with fresh times in any order
    if not any((folder / ".git").exists() for folder in environment.parents):
        return bool(receipts) and not any((PROJECT / name).exists() for name in (".hg", ".svn", ".jj", ".sl"))
    command = ["git", "-c", "core.fsmonitor=", "ls-files", "--", f":(icase){environment.name}"]
    tracked = subprocess.run(command, cwd=environment.parent, capture_output=True)
    return tracked.returncode == 0 and not tracked.stdout


def export(name: str, value: str) -> str:
    return f"export {name}={shlex.quote(value)}"


def prepend(folder: Path) -> str:
    """Git Bash spells C:/tools as /c/tools."""
    return export("PATH", re.sub(r"^(\w):", r"/\1", folder.as_posix())) + ':"$PATH"'


def node_version() -> Iterator[Activation]:
    """The newest installed release that matches the version file."""
    file = next((PROJECT / name for name in NODE_VERSION_FILES if (PROJECT / name).is_file()), None)
    wanted = file and re.match(r"\s*v?(\d+(\.\d+)*)", file.read_text("utf-8-sig", "replace"))
    releases = {}
    for folder in (folder for pattern in NODE_RELEASES for folder in Path.home().glob(pattern)):
        version = re.search(r"/v(\d+\.\d+\.\d+)/", folder.as_posix())
        if wanted and version and f"{version[1]}.".startswith(f"{wanted[1]}."):
            releases[version[1]] = folder
    if releases:
        newest = max(releases, key=lambda release: [int(number) for number in release.split(".")])
        yield f"Node {newest}", prepend(releases[newest])


def virtual_environment() -> Iterator[Activation]:
    if os.environ.get("VIRTUAL_ENV") or os.environ.get("CONDA_DEFAULT_ENV", "base") != "base":
        return  # the user has chosen one
    for name in VIRTUAL_ENVIRONMENTS:
        programs = PROJECT / name / ("Scripts" if os.name == "nt" else "bin")
        if programs.is_dir() and (PROJECT / name / "pyvenv.cfg").is_file() and was_installed_here(programs):
            yield f'Python environment "{name}"', f"{export('VIRTUAL_ENV', str(PROJECT / name))}; {prepend(programs)}"
            return


def npm_programs() -> Iterator[Activation]:
    programs = PROJECT / "node_modules" / ".bin"
    if programs.is_dir() and was_installed_here(programs):
        yield 'npm programs of "node_modules"', prepend(programs)


def direnv(private_file: Path) -> Iterator[Activation]:
    """Claude Code pastes the environment file into a command line, so these values go to a file that it sources."""
    if USE_DIRENV and (PROJECT / ".envrc").is_file() and shutil.which("direnv"):
        done = subprocess.run(["direnv", "export", "bash"], cwd=PROJECT, capture_output=True, timeout=20)
        if done.returncode == 0 and done.stdout:
            private_file.touch(mode=0o600)
            private_file.write_bytes(done.stdout)
            yield "direnv", f". {shlex.quote(private_file.as_posix())}"


def main(event: dict[str, Any]) -> None:
    if not os.environ.get("CLAUDE_ENV_FILE"):
        return
    file = Path(os.environ["CLAUDE_ENV_FILE"])
    activations = [
        *direnv(file.with_name("direnv.private")),  # first, since it sets PATH whole
        *node_version(),
        *virtual_environment(),
        *npm_programs(),
        *((name, export(name, value)) for name, value in VARIABLES.items()),
    ]
    lines = os.fsdecode(file.read_bytes()).splitlines() if file.exists() else []
    lines = [line for line in lines if not line.endswith(MARK)] + [line + MARK for _, line in activations]
    if any("\n" in line for line in lines):
        raise ValueError("a path or a value has a line break")
    file.write_bytes(os.fsencode("".join(f"{line}\n" for line in lines)))
    if activations:
        text = f"Already active in the shell: {', '.join(told for told, _ in activations)}."
        print(
            json.dumps({"hookSpecificOutput": {"hookEventName": event["hook_event_name"], "additionalContext": text}})
        )


if __name__ == "__main__":
    try:
        main(json.load(sys.stdin.buffer))
    except Exception as error:  # one line and status 1, which blocks nothing
        sys.exit(f"env_setup: {type(error).__name__}: {error}")
