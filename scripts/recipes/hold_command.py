"""Hold a slash command until everything is committed.

Claude can start the same command through its Skill tool, so that is held too. For another condition, change `unmet`.
Outside a git repository it reports an error and holds nothing.

{"hooks": {
  "UserPromptExpansion": [{"hooks": [
    {"type": "command", "command": "python3",
     "args": ["-IS", "${CLAUDE_PROJECT_DIR}/.claude/hooks/hold_command.py"]}]}],
  "PreToolUse": [{"matcher": "Skill", "hooks": [
    {"type": "command", "command": "python3",
     "args": ["-IS", "${CLAUDE_PROJECT_DIR}/.claude/hooks/hold_command.py"]}]}]}}
"""

import json
import subprocess
import sys
from typing import Any

HELD = {"deploy", "release", "publish"}


def is_held(name: str) -> bool:
    """A plugin's command is named `plugin:deploy`."""
    return name.lstrip("/").rpartition(":")[2] in HELD


def unmet(folder: str) -> str:
    """What has to happen first, or "" if the command may run."""
    command = ["git", "--no-optional-locks", "status", "--short", "--untracked-files=normal"]
    changes = subprocess.check_output(command, cwd=folder, encoding="utf-8", errors="replace").splitlines()
    return "\n".join([f"everything is committed. Changes ({len(changes)}):", *changes[:10]]) if changes else ""


def main(event: dict[str, Any]) -> None:
    is_typed = event["hook_event_name"] == "UserPromptExpansion"
    name = event["command_name"] if is_typed else event["tool_input"]["skill"]
    if is_held(name) and (condition := unmet(event["cwd"])):
        reason = f"/{name.lstrip('/')} is held until {condition}"
        denial = {"hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": reason}
        print(json.dumps({"decision": "block", "reason": reason} if is_typed else {"hookSpecificOutput": denial}))


if __name__ == "__main__":
    try:
        main(json.load(sys.stdin.buffer))
    except Exception as error:  # one line and status 1, which blocks nothing
        sys.exit(f"hold_command: {type(error).__name__}: {error}")
