"""Update your team's skills from git when a session starts, in time for its first prompt.

Clone each repository once yourself, to the place that CLONES names. Your own changes in it are never overwritten.

{"hooks": {
  "SessionStart": [{"matcher": "startup", "hooks": [
    {"type": "command", "command": "python3", "timeout": 20,
     "args": ["-IS", "${CLAUDE_PROJECT_DIR}/.claude/hooks/update_skills.py"]}]}]}}
"""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

CLONES = ["team-skills"]  # folders in ~/.claude/skills. "." is that folder itself.


def answer(updated: list[str], failed: list[str]) -> dict[str, Any]:
    output: dict[str, Any] = {}
    if updated:
        output["hookSpecificOutput"] = {"hookEventName": "SessionStart", "reloadSkills": True}
    if failed:
        output["systemMessage"] = f"`git pull --ff-only` failed in {', '.join(failed)}. Those skills may be old."
    return output


def git(clone: str, *arguments: str) -> subprocess.CompletedProcess[bytes]:
    env = {**os.environ, "GIT_TERMINAL_PROMPT": "0"}  # nobody could type a password
    return subprocess.run(["git", "-C", clone, *arguments], env=env, stdin=subprocess.DEVNULL, capture_output=True)


def main(event: dict[str, Any]) -> None:
    if event["source"] != "startup":
        return
    skills = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude", "skills")
    # Without a .git of its own, git would pull into a repository further up.
    clones = [str(skills / name) for name in CLONES if (skills / name / ".git").exists()]
    before = {clone: git(clone, "rev-parse", "HEAD").stdout for clone in clones}
    failed = [clone for clone in clones if git(clone, "pull", "--ff-only", "--no-rebase", "--no-autostash").returncode]
    updated = [clone for clone in clones if git(clone, "rev-parse", "HEAD").stdout != before[clone]]
    if output := answer(updated, failed):
        print(json.dumps(output))


if __name__ == "__main__":
    try:
        main(json.load(sys.stdin.buffer))
    except Exception as error:  # one line and status 1, which blocks nothing
        sys.exit(f"update_skills: {type(error).__name__}: {error}")
