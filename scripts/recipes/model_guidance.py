"""Give Claude guidance for the model that the session runs on.

It comes after each switch, and when a session starts or is compacted, if Claude Code names the model then.

{"hooks": {
  "PostModelSwitch": [{"hooks": [
    {"type": "command", "command": "python3",
     "args": ["-IS", "${CLAUDE_PROJECT_DIR}/.claude/hooks/model_guidance.py"]}]}],
  "SessionStart": [{"hooks": [
    {"type": "command", "command": "python3",
     "args": ["-IS", "${CLAUDE_PROJECT_DIR}/.claude/hooks/model_guidance.py"]}]}]}}
"""

import json
import sys
from typing import Any

# By a part of the model's id. Write facts: Claude may take an order from a hook for a prompt injection.
GUIDANCE = {
    "opus": "this project leaves broad searches and mechanical edits to subagents.",
    "haiku": "this project makes one small change at a time, and runs the tests after each.",
}


def guidance(model: str) -> str:
    # Each line names its model, as it stays in the conversation after the next switch.
    return "\n".join(f"While the model is {model}, {text}" for part, text in GUIDANCE.items() if part in model.lower())


def main(event: dict[str, Any]) -> None:
    if text := guidance(event.get("to_model") or event.get("model", "")):
        print(
            json.dumps({"hookSpecificOutput": {"hookEventName": event["hook_event_name"], "additionalContext": text}})
        )


if __name__ == "__main__":
    try:
        main(json.load(sys.stdin.buffer))
    except Exception as error:  # one line and status 1, which blocks nothing
        sys.exit(f"model_guidance: {type(error).__name__}: {error}")
