"""Answer a known form of an MCP server from fixed values.

A form is answered only if every one of its fields has a value here that fits. You get the dialog for any other.

{"hooks": {
  "Elicitation": [{"hooks": [
    {"type": "command", "command": "python3",
     "args": ["-IS", "${CLAUDE_PROJECT_DIR}/.claude/hooks/answer_form.py"]}]}]}}
"""

import json
import sys
from typing import Any

# By server, then by field. Put no secret here: this file is shared with the project.
VALUES: dict[str, dict[str, Any]] = {"issue-tracker": {"project_key": "DOCS"}}
DECLINE_LINKS = False  # whether to decline each request to open a page in the browser

TYPES: dict[str, Any] = {"string": [str], "boolean": [bool], "integer": [int], "number": [int, float], "array": [list]}


def answer(request: dict[str, Any]) -> dict[str, Any]:
    if request.get("mode") == "url":  # accepting would tell the server of a visit that never took place
        return {"action": "decline"} if DECLINE_LINKS else {}
    values = VALUES.get(request["mcp_server_name"], {})
    fields = request.get("requested_schema", {}).get("properties", {})
    # A form without fields asks for consent, which is yours to give.
    if fields and all(name in values and fits(values[name], field) for name, field in fields.items()):
        return {"action": "accept", "content": {name: values[name] for name in fields}}
    return {}


def fits(value: Any, field: dict[str, Any]) -> bool:
    """Whether a value has the field's type and is among its choices, if it has any."""
    if type(value) not in TYPES.get(field.get("type", "string"), []):
        return False
    if isinstance(value, list):
        return all(fits(item, field.get("items", {})) for item in value)
    choices = field.get("enum") or [choice.get("const") for choice in field.get("oneOf", field.get("anyOf", []))]
    return not choices or value in choices


def main(event: dict[str, Any]) -> None:
    if output := answer(event):
        print(json.dumps({"hookSpecificOutput": {"hookEventName": "Elicitation", **output}}))


if __name__ == "__main__":
    try:
        main(json.load(sys.stdin.buffer))
    except Exception as error:  # one line and status 1, which blocks nothing
        sys.exit(f"answer_form: {type(error).__name__}: {error}")
