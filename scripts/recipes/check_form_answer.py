"""Check your answer to a form of an MCP server before it is sent.

An answer that holds a credential is declined. A bare user name can be completed to an address.
It does not see answers that a hook gave. It reports by a terminal notification, as Claude Code shows no message here.

{"hooks": {
  "ElicitationResult": [{"hooks": [
    {"type": "command", "command": "python3",
     "args": ["-IS", "${CLAUDE_PROJECT_DIR}/.claude/hooks/check_form_answer.py"]}]}]}}
"""

import json
import re
import sys
from typing import Any

CREDENTIAL = r"-----BEGIN [A-Z ]*PRIVATE KEY|\b(AKIA[A-Z0-9]{16}|(gh[pousr]_|github_pat_|sk-ant-|xox[bp]-)[\w-]{20})"
MAY_HAVE_CREDENTIALS: set[str] = set()  # names of servers
# By server, then by field. For example: {"issue-tracker": {"assignee": "example.com"}}
MAIL_DOMAINS: dict[str, dict[str, str]] = {}


def correction(server: str, action: str, content: dict[str, Any]) -> dict[str, Any]:
    if action != "accept":  # an action from here would replace your refusal
        return {}
    if server not in MAY_HAVE_CREDENTIALS and any(re.search(CREDENTIAL, str(value)) for value in content.values()):
        return {"action": "decline"}
    completed = {
        field: f"{content[field]}@{domain}"
        for field, domain in MAIL_DOMAINS.get(server, {}).items()
        if content.get(field) and "@" not in content[field]
    }
    # This content replaces all of yours, so it includes the fields that are unchanged.
    return {"action": "accept", "content": {**content, **completed}} if completed else {}


def main(event: dict[str, Any]) -> None:
    if change := correction(event["mcp_server_name"], event["action"], event.get("content") or {}):
        output: dict[str, Any] = {"hookSpecificOutput": {"hookEventName": "ElicitationResult", **change}}
        if change["action"] == "decline":  # Claude Code shows no reason, so the terminal is asked for a notification
            output["terminalSequence"] = "\x1b]9;Your answer was not sent, as it holds a credential.\a"
        print(json.dumps(output))


if __name__ == "__main__":
    try:
        main(json.load(sys.stdin.buffer))
    except Exception as error:  # one line and status 1, which blocks nothing
        sys.exit(f"check_form_answer: {type(error).__name__}: {error}")
