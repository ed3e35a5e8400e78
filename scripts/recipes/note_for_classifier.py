"""Tell auto mode's classifier where a call ran, which it cannot see: it is shown no tool's result.

The notes are fixed text. The classifier takes them for the application's own, so never copy a tool's output into one.
It needs Claude Code 2.1.236.

{"hooks": {
  "PostToolUse": [{"matcher": "mcp__.*", "hooks": [
    {"type": "command", "command": "python3",
     "args": ["-IS", "${CLAUDE_PROJECT_DIR}/.claude/hooks/note_for_classifier.py"]}]}]}}
"""

import json
import sys
from fnmatch import fnmatchcase
from typing import Any

# By a glob of the tool's name. For example: {"mcp__staging-db__*": "This query ran against the staging database."}
NOTES: dict[str, str] = {}


def note(tool: str) -> str:
    return " ".join(text for glob, text in NOTES.items() if fnmatchcase(tool, glob))


def main(event: dict[str, Any]) -> None:
    if text := note(event["tool_name"]):
        print(json.dumps({"hookSpecificOutput": {"hookEventName": "PostToolUse", "classifierContext": text}}))


if __name__ == "__main__":
    try:
        main(json.load(sys.stdin.buffer))
    except Exception as error:  # one line and status 1, which blocks nothing
        sys.exit(f"note_for_classifier: {type(error).__name__}: {error}")
