"""Answer Claude's multiple-choice questions when nobody is there to do it.

It acts under `claude -p`, which offers the tool only with --permission-prompt-tool, and in any session that you start
with UNATTENDED=1. It never just takes the first option, which may be "Yes, delete it".
It picks one option, even where several are allowed. It tells an unattended run by CLAUDE_CODE_SESSION_ATTENDED=0, which
Claude Code sets but does not document.

{"hooks": {
  "PreToolUse": [{"matcher": "AskUserQuestion", "hooks": [
    {"type": "command", "command": "python3",
     "args": ["-IS", "${CLAUDE_PROJECT_DIR}/.claude/hooks/answer_questions.py"]}]}]}}
"""

import json
import os
import sys
from typing import Any

# The label to choose, by a part of the question in lower case. For example: {"database": "PostgreSQL"}
ANSWERS: dict[str, str] = {}
OTHERWISE = "Nobody is here to answer. Take the choice that is easiest to undo, and name it in your last message."
NOTE = "A script gave these answers. The user has not seen the questions, and has approved nothing."

RECOMMENDED = " (Recommended)"  # how Claude marks the option that it prefers


def answer(question: str, labels: list[str]) -> str:
    wanted = [label for part, label in ANSWERS.items() if part in question.lower()]
    chosen = [label for label in labels if label.removesuffix(RECOMMENDED) in wanted]
    recommended = [label for label in labels if label.endswith(RECOMMENDED)]
    return (chosen or recommended or [OTHERWISE])[0]


def main(event: dict[str, Any]) -> None:
    if os.environ.get("CLAUDE_CODE_SESSION_ATTENDED") != "0" and os.environ.get("UNATTENDED") != "1":
        return
    answers = {
        each["question"]: answer(each["question"], [option["label"] for option in each.get("options", [])])
        for each in event["tool_input"]["questions"]
    }
    updated = {**event["tool_input"], "answers": answers}  # it replaces the whole input
    output = {"permissionDecision": "allow", "updatedInput": updated, "additionalContext": NOTE}
    print(json.dumps({"hookSpecificOutput": {"hookEventName": "PreToolUse", **output}}))


if __name__ == "__main__":
    try:
        main(json.load(sys.stdin.buffer))
    except Exception as error:  # one line and status 1, which blocks nothing
        sys.exit(f"answer_questions: {type(error).__name__}: {error}")
