"""Make each new worktree ready to use, and never remove one that holds unsaved work.

For another version control system, replace `create`, `unsaved` and `remove`.
Claude Code never asks it to remove a subagent's worktree.

{"hooks": {
  "WorktreeCreate": [{"hooks": [
    {"type": "command", "command": "python3",
     "args": ["-IS", "${CLAUDE_PROJECT_DIR}/.claude/hooks/ready_worktree.py"]}]}],
  "WorktreeRemove": [{"hooks": [
    {"type": "command", "command": "python3",
     "args": ["-IS", "${CLAUDE_PROJECT_DIR}/.claude/hooks/ready_worktree.py"]}]}]}}
"""

import filecmp
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

COPIED = ["/.env", "/.env.local", "/.claude/settings.local.json"]  # as in .gitignore; .worktreeinclude adds more
SET_UP = {"package-lock.json": "npm ci", "pnpm-lock.yaml": "pnpm i --frozen-lockfile", "uv.lock": "uv sync --locked"}
# Any other ignored file is unsaved work, unless the main checkout has the same one.
DISPOSABLE = r"(^|/)(node_modules|\.venv|__pycache__|\.\w+_cache|[^/]+\.egg-info|\.next|dist|target|\.DS_Store)/?$"


def git(folder: Path, *arguments: str) -> str:
    return os.fsdecode(subprocess.check_output(["git", *arguments], cwd=folder)).removesuffix("\n")


def main_checkout(folder: Path) -> Path:
    common = (folder / git(folder, "rev-parse", "--git-common-dir")).resolve()
    return common.parent if common.name == ".git" else Path(git(common, "rev-parse", "--show-toplevel"))


def folder_name(name: str) -> str:
    """A name that is safe for a folder and for a branch."""
    return re.sub(r"[^\w+-]", "-", name.replace("/", "+")) or "unnamed"


def create(folder: Path, name: str) -> Path:
    root, branch = main_checkout(folder), f"worktree-{name}"
    path = root / ".claude" / "worktrees" / name
    if (path / ".git").exists():
        return path
    exists = git(root, "branch", "--list", branch)
    git(folder, "worktree", "add", "--quiet", *([str(path), branch] if exists else ["-b", branch, str(path)]))
    if subprocess.call(["git", "check-ignore", "--quiet", str(path)], cwd=root):
        exclude = root / git(root, "rev-parse", "--git-path", "info/exclude")
        exclude.parent.mkdir(exist_ok=True)
        with exclude.open("a") as lines:
            lines.write("\n/.claude/worktrees/\n")
    patterns = [f"--exclude={pattern}" for pattern in COPIED]
    patterns += [f"--exclude-from={file}" for file in root.glob(".worktreeinclude")]
    for file in git(root, "ls-files", "-z", "--others", "--ignored", *patterns).split("\0"):
        if (root / file).is_file() and not os.path.lexists(path / file):
            (path / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(root / file, path / file)
    for marker, command in SET_UP.items():
        if (path / marker).exists() and subprocess.call(command, shell=True, cwd=path, stdout=sys.stderr):
            print(f"`{command}` failed. The worktree is there all the same.", file=sys.stderr)
    return path


def unsaved(path: Path) -> list[str]:
    status = git(path, "status", "--porcelain", "-z", "--no-renames", "-uall", "--ignored=matching").split("\0")[:-1]
    ignored = [entry[3:] for entry in status if entry.startswith("!!") and not re.search(DISPOSABLE, entry[3:])]
    # `git status` says nothing of a file that is marked skip-worktree or assume-unchanged.
    marked = [entry[2:] for entry in git(path, "ls-files", "-z", "-v").split("\0") if entry.startswith(("S", "h", "s"))]
    hidden = [file for name in ignored + marked for file in (path / name, *(path / name).rglob("*")) if file.is_file()]
    _, changed, new = filecmp.cmpfiles(path, main_checkout(path), [str(f.relative_to(path)) for f in hidden], False)
    commits = git(path, "log", "--format=commit %h", "HEAD", "--not", "--branches", "--remotes", "--tags").splitlines()
    return [entry[3:] for entry in status if not entry.startswith("!!")] + changed + new + commits


def remove(path: Path) -> None:
    root = main_checkout(path)
    git(root, "worktree", "remove", str(path))
    subprocess.run(["git", "branch", "-d", f"worktree-{path.name}"], cwd=root, capture_output=True)  # only if merged


def main(event: dict[str, Any]) -> None:
    if event["hook_event_name"] == "WorktreeCreate":
        sys.stdout.buffer.write(os.fsencode(create(Path(event["cwd"]), folder_name(event["name"]))))
    elif work := unsaved(path := Path(event["worktree_path"])):
        sys.exit(f"Kept {path}, which holds unsaved work: {', '.join(work[:10])}")
    else:
        os.chdir(path.parent)  # Windows cannot delete a process's own folder
        remove(path)


if __name__ == "__main__":
    try:
        main(json.load(sys.stdin.buffer))
    except Exception as error:  # on status 1, Claude Code uses no new worktree and keeps the old one
        sys.exit(f"ready_worktree: {type(error).__name__}: {error}")
