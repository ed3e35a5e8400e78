"""Refuse a task whose subject names no ticket.

Claude Code deletes the task and gives Claude the reason.
It does not check that the ticket exists.

{"hooks": {
  "TaskCreated": [{"hooks": [
    {"type": "command", "command": "python3",
     "args": ["-IS", "${CLAUDE_PROJECT_DIR}/.claude/hooks/require_ticket.py"]}]}]}}
"""

import json
import re
import sys
from typing import Any

TICKET = r"\b[A-Z][A-Z0-9]+-\d+\b|#\d+\b"
NOT_A_TICKET = r"\b(AES|ISO|RFC|SHA|UTF)-\d+"
EXAMPLE = "PROJ-123"


def objection(subject: str) -> str:
    if re.search(TICKET, re.sub(NOT_A_TICKET, "", subject)):
        return ""
    return f"Put the ticket, such as {EXAMPLE}, in the task's subject. If you do not know it, ask: do not make one up."


def main(event: dict[str, Any]) -> None:
    if reason := objection(event["task_subject"]):
        print(json.dumps({"decision": "block", "reason": reason}))


if __name__ == "__main__":
    try:
        main(json.load(sys.stdin.buffer))
    except Exception as error:  # one line and status 1, which blocks nothing
        sys.exit(f"require_ticket: {type(error).__name__}: {error}")
