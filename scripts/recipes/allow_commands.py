"""Allow a short list of exact commands without a prompt.

Anything else gets the usual prompt: another argument, a second command, another folder, or leaving the sandbox.
A test command runs the project's code, which Claude can edit. List only what you would approve each time.
It also answers the prompts that an `ask` rule raises.

{"hooks": {
  "PermissionRequest": [{"matcher": "Bash|PowerShell", "hooks": [
    {"type": "command", "command": "python3",
     "args": ["-IS", "${CLAUDE_PROJECT_DIR}/.claude/hooks/allow_commands.py"]}]}]}}
"""

import json
import os
import re
import sys
from pathlib import Path
from typing import Any

ALLOWED = {"npm test", "npm run lint", "pytest", "pytest -q", "ruff check", "cargo test", "go test ./..."}

# No operator, substitution, redirection, quote or line break, even if the list has one.
SIMPLE = r"[\w ./:=,+-]+"


def is_allowed(request: dict[str, Any], project: Path) -> bool:
    call = request["tool_input"]
    command = call["command"].strip(" \n")
    return (
        request["tool_name"] in ("Bash", "PowerShell")
        and command in ALLOWED
        and re.fullmatch(SIMPLE, command) is not None
        and not call.get("dangerouslyDisableSandbox")
        and request.get("permission_mode") != "plan"
        and Path(request["cwd"]).resolve().is_relative_to(project.resolve())
    )


def main(event: dict[str, Any]) -> None:
    if is_allowed(event, Path(os.environ.get("CLAUDE_PROJECT_DIR", "."))):
        decision = {"behavior": "allow"}
        print(json.dumps({"hookSpecificOutput": {"hookEventName": "PermissionRequest", "decision": decision}}))


if __name__ == "__main__":
    try:
        main(json.load(sys.stdin.buffer))
    except Exception as error:  # one line and status 1, which blocks nothing
        sys.exit(f"allow_commands: {type(error).__name__}: {error}")
