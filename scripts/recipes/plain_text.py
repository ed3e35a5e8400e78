"""Show Claude's replies as plain text, and leave code as it is.

Only the display changes. A reply arrives in batches of lines, each in a process of its own, and these overlap. So
each batch leaves the next a note of the code block that is still open.
Tables and lists stay.

{"hooks": {
  "MessageDisplay": [{"hooks": [
    {"type": "command", "command": "python3",
     "args": ["-IS", "${CLAUDE_PROJECT_DIR}/.claude/hooks/plain_text.py"]}]}]}}
"""

import json
import re
import sys
import tempfile
import time
import uuid
from pathlib import Path
from typing import Any

# What is replaced outside code, in this order. `__` is left alone, as it is far more often `__init__` than bold.
MARKUP = [
    (r"^ {0,3}#{1,6} +", ""),
    (r"!?\[([^\[\]]+)\]\((https?://[^\s()]+)\)", r"\1 (\2)"),
    (r"(?<![\w*/\\])(\*{1,3})(?=[^\s*/.,)])([^*]+)(?<![\s/(])\1(?![\w*])", r"\2"),
    (r"(?<![\w*/\\])(\*{2})(?=[^\s*/.,)])([^*]+)(?<![\s/(])\1(?![\w*])", r"\2"),  # bold that held italics
    (r"~~([^\s~][^~]*)~~", r"\1"),
]
WAIT_SECONDS = 2

OPENING_FENCE = re.compile(r"[\s>]*(?:[-*+] +|\d+[.)] +)?(`{3,}(?=[^`]*$)|~{3,})")
CODE_SPAN = re.compile(r"(?<!`)(`+)([^`].*?)(?<!`)\1(?!`)")
UNKNOWN = "?"  # a fence that nothing closes, so the rest of the reply is left as it is


def plain(text: str, fence: str = "") -> tuple[str, str]:
    """The text without markup, and the fence that is open after it. `fence` is the one that was open before."""
    lines = []
    for line in text.split("\n"):
        if fence:
            marks = line.lstrip("> \t").rstrip()
            if fence != UNKNOWN and marks.startswith(fence) and not marks.strip(fence[0]):
                fence = ""
        elif opening := OPENING_FENCE.match(line):
            fence = opening[1]
        else:
            line = plain_line(line)
        lines.append(line)
    return "\n".join(lines), fence


def plain_line(line: str) -> str:
    if "\0" in line or re.match(r"( {4}|\t)\s*(?![-*+] |\d+[.)] )\S", line):  # indented, and no list item: code
        return line
    spans = (match[0] if re.search(r"[*_`<\\]", match[2]) else match[2] for match in CODE_SPAN.finditer(line))
    prose = CODE_SPAN.sub("\0", line)
    for pattern, replacement in MARKUP:
        prose = re.sub(pattern, replacement, prose)
    # Claude Code renders the result as Markdown again, so code that looks like markup keeps its backticks.
    return re.sub("\0", lambda _: next(spans), prose)


def take(note: Path) -> str:
    deadline = time.monotonic() + WAIT_SECONDS
    while time.monotonic() < deadline:
        if note.exists() and (text := note.read_text()).endswith("\n"):
            note.unlink()
            return text.strip()
        time.sleep(0.01)
    return UNKNOWN


def main(event: dict[str, Any]) -> None:
    notes, index = Path(tempfile.gettempdir(), f"plain-text-{uuid.UUID(event['message_id'])}"), event["index"]
    text, fence = plain(event["delta"], take(notes.with_suffix(f".{index}")) if index else "")
    if not event["final"]:
        notes.with_suffix(f".{index + 1}").write_text(f"{fence}\n")
    if text != event["delta"]:
        print(json.dumps({"hookSpecificOutput": {"hookEventName": "MessageDisplay", "displayContent": text}}))


if __name__ == "__main__":
    try:
        main(json.load(sys.stdin.buffer))
    except Exception as error:  # one line and status 1, which blocks nothing
        sys.exit(f"plain_text: {type(error).__name__}: {error}")
