"""Keep changes to the project's settings from taking effect during a session.

The file itself stays changed, and the next session reads it, so look at it before then.
It reports by a terminal notification, as Claude Code shows no message here.

{"hooks": {
  "ConfigChange": [{"hooks": [
    {"type": "command", "command": "python3",
     "args": ["-IS", "${CLAUDE_PROJECT_DIR}/.claude/hooks/freeze_settings.py"]}]}]}}
"""

import json
import sys
from typing import Any

# The local file overrides the shared one, so both are frozen. You can add "user_settings" and "skills".
FROZEN = {"project_settings", "local_settings"}


def objection(source: str) -> str:
    if source not in FROZEN:
        return ""
    return f"A change to the {source.replace('_', ' ')} is ignored until the next session."


def main(event: dict[str, Any]) -> None:
    if reason := objection(event["source"]):
        # Claude Code shows this event's reason to nobody, so the terminal is asked for a notification.
        print(json.dumps({"decision": "block", "reason": reason, "terminalSequence": f"\x1b]9;{reason}\a"}))


if __name__ == "__main__":
    try:
        main(json.load(sys.stdin.buffer))
    except Exception as error:  # one line and status 1, which blocks nothing
        sys.exit(f"freeze_settings: {type(error).__name__}: {error}")
