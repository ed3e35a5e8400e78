"""Refuse a switch to some models, and ask before a switch that costs much.

Only `/model` on a terminal can ask. An app or `claude -p` would take the question for a refusal, so there the cost is
only reported. There is no matcher, as Claude Code cannot apply one to a model that it does not know.
Automatic fallbacks pass.

{"hooks": {
  "PreModelSwitch": [{"hooks": [
    {"type": "command", "command": "python3",
     "args": ["-IS", "${CLAUDE_PROJECT_DIR}/.claude/hooks/check_model_switch.py"]}]}]}}
"""

import json
import os
import re
import sys
from typing import Any

# Each matches anywhere in a model's id, whatever a provider puts around it.
REFUSED = {"claude-3": "Claude 3 models are not used in this project."}
ASK_FROM_USD = 1.00


def answer(switch: dict[str, Any], can_ask: bool) -> dict[str, Any]:
    for name, reason in REFUSED.items():
        if re.search(rf"{re.escape(name)}(?!\d)", switch["to_model"], re.IGNORECASE):
            return decision("deny", reason)
    # Once the cache has expired, staying with the old model means sending everything again too.
    if not switch["prompt_cache_warm"] or switch["estimated_cache_write_usd"] < ASK_FROM_USD:
        return {}
    tokens, usd = switch["context_tokens"], switch["estimated_cache_write_usd"]
    cost = f"Switching sends {tokens:,} tokens again, for about ${usd:.2f}."
    return decision("ask", cost) if can_ask else {"systemMessage": cost}


def decision(verdict: str, reason: str) -> dict[str, Any]:
    output = {"hookEventName": "PreModelSwitch", "permissionDecision": verdict, "permissionDecisionReason": reason}
    return {"hookSpecificOutput": output}


def main(event: dict[str, Any]) -> None:
    can_ask = event["source"] != "sdk" and os.environ.get("CLAUDE_CODE_SESSION_ATTENDED") != "0"
    if output := answer(event, can_ask):
        print(json.dumps(output))


if __name__ == "__main__":
    try:
        main(json.load(sys.stdin.buffer))
    except Exception as error:  # one line and status 1, which blocks nothing
        sys.exit(f"check_model_switch: {type(error).__name__}: {error}")
