"""Record each tool call and its outcome as a line of JSON, in a private file outside the project, without secrets.

A `call_start` without a `call` was refused or interrupted. Of prompts, file contents and outputs only sizes are kept.
The full hook finds secrets precisely, so it keeps prompts, errors and more of each command. It also records why a
call was stopped, and has commands that search the log, make a report of it and export it.

{"hooks": {
  "PreToolUse": [{"hooks": [
    {"type": "command", "command": "python3", "args": ["-IS", "${CLAUDE_PROJECT_DIR}/.claude/hooks/audit_log.py"]}]}],
  "PostToolUse": [{"hooks": [
    {"type": "command", "command": "python3", "args": ["-IS", "${CLAUDE_PROJECT_DIR}/.claude/hooks/audit_log.py"]}]}],
  "PostToolUseFailure": [{"hooks": [
    {"type": "command", "command": "python3", "args": ["-IS", "${CLAUDE_PROJECT_DIR}/.claude/hooks/audit_log.py"]}]}],
  "UserPromptSubmit": [{"hooks": [
    {"type": "command", "command": "python3", "args": ["-IS", "${CLAUDE_PROJECT_DIR}/.claude/hooks/audit_log.py"]}]}],
  "SessionStart": [{"hooks": [
    {"type": "command", "command": "python3", "args": ["-IS", "${CLAUDE_PROJECT_DIR}/.claude/hooks/audit_log.py"]}]}],
  "SessionEnd": [{"hooks": [
    {"type": "command", "command": "python3", "args": ["-IS", "${CLAUDE_PROJECT_DIR}/.claude/hooks/audit_log.py"]}]}]}}
"""

import json
import os
import re
import sys
from datetime import datetime, timedelta, timezone
from pathlib import Path
from typing import Any

FOLDER = Path.home() / ".claude" / "audit"  # gets one file for each day, such as 2026-03-02.jsonl
KEEP_DAYS = 90
MOST_CHARACTERS = 4000  # of one field
# The fields of a tool's input that are recorded. Any other text may hold anything, so only its size is.
PATH_FIELDS = {"file_path", "notebook_path", "path"}
TEXT_FIELDS = {"command", "pattern", "glob", "url", "query", "skill", "subagent_type"}
RECORD_TYPES = {
    "PreToolUse": "call_start",
    "PostToolUse": "call",
    "PostToolUseFailure": "call",
    "UserPromptSubmit": "prompt",
    "SessionStart": "session_start",
    "SessionEnd": "session_end",
}

# A password can look like any word. So a text with one of these signs keeps only the words that are plainly none.
SIGNS = re.compile(
    r"""pass|pwd|(\b|_)pw\b|secret|token|key|auth(?!or\b)|cred|login|cookie|bearer|salt|signature|secure|identified
      | vault | mnemonic | seed_phrase | \bhooks\.slack | webhook | \.(env(rc)?|dev\.vars|netrc)\b
      | \b(env|dotenvx?|config|variables)[:\ ]-*(add|set)\b | \bput-parameter
      | \b(openssl|smbclient|sqlplus|rabbitmqctl)\b | \bsudo\ (?-i:-S)
      | \b(mysql\w*|mariadb|mongo\w*|sqlcmd|redis-cli|cypher-shell|ldap\w+|(un)?zip|7z|twine)\b .* \ -[pPaw]
      | \bcurl\b .* \ (-[a-z]*[ub]|--user) | \b(https?|xhs?)\ (.*\ )? -a""",
    re.I | re.S | re.X,
)
SUBCOMMANDS = r"add|commit|config|create|exec|get|install|list|log|put|run|set|status|test|secrets?|tokens?|auth|login"
PLAINLY_NO_SECRET = rf"--[a-z-]+|-[a-zA-Z]{{1,2}}|[|&;<>\d]{{1,4}}|\"?\$[A-Z_]+\"?|{SUBCOMMANDS}"
WORD = r"""(?:"(?:\\.|[^"\\])*"|'[^']*'|\S)+"""
# These go from every text: a heredoc's body, a URL's user and query, and a long run of letters and digits.
HEREDOC_BODY = r"""(?s)(<<-? *['"\\]?(\w+)[^\n]*\n).*?(?=\n\t*\2(?:\n|$)|$)"""
URL_SECRETS = r"""(?<=://)[^\s/]*:\S*(?=@)|(?<=://)[^\s/]+(?=@)|(?<=\w\?)\w+=[^\s'"]+"""
LONG_RUN = r"[\w+=-]{20,}"
HIDDEN = "[REDACTED]"


def looks_random(run: str) -> bool:
    """Unlike a long name, a token has a stretch without separators in which digits or capitals keep coming."""
    return any(len(re.findall(r"\d+|[A-Z]+", part)) >= 4 for part in re.split("[_-]", run)) or run.startswith("AKIA")


def plain_words(text: str, cwd: str) -> str:
    """Keep the program, options, the names of variables and the paths of files that exist."""

    def keep_or_hide(found: re.Match[str]) -> str:
        word, is_program = found[0], re.search(r"(^|&& |\| )(\w+=\S* )*$", text[: found.start()])
        if re.fullmatch(PLAINLY_NO_SECRET, word) or os.path.exists(os.path.join(cwd, word)):
            return word
        if is_program and re.fullmatch(r"[a-z][a-z-]*3?", word):
            return word
        name = re.match(r"(--[a-z-]+|[A-Z_]+)=", word)
        return (name[0] if name else "") + HIDDEN

    return re.sub(WORD, keep_or_hide, text)


def redact(text: str, cwd: str) -> str:
    text = re.sub(HEREDOC_BODY, rf"\1{HIDDEN}", text[: 10 * MOST_CHARACTERS])
    has_sign = SIGNS.search(text[:MOST_CHARACTERS]) or len(text) > MOST_CHARACTERS
    text = re.sub(URL_SECRETS, HIDDEN, text[:MOST_CHARACTERS])
    text = re.sub(LONG_RUN, lambda found: HIDDEN if looks_random(found[0]) else found[0], text)
    return plain_words(text, cwd) if has_sign else text


def summary(name: str, value: Any, cwd: str) -> Any:
    if isinstance(value, bool) or (isinstance(value, str) and name in PATH_FIELDS):
        return value
    if isinstance(value, str) and name in TEXT_FIELDS:
        return redact(value, cwd)
    return {"characters": len(value if isinstance(value, str) else json.dumps(value))}


def record_of(event: dict[str, Any], now: datetime) -> dict[str, Any]:
    name, cwd = event["hook_event_name"], event["cwd"]
    exit_code = re.match(r"Exit code \d+", event.get("error", ""))  # the rest is the program's output
    record = {
        "time": now.isoformat(timespec="milliseconds").replace("+00:00", "Z"),
        "type": RECORD_TYPES[name],
        "session": event["session_id"],
        "agent": event.get("agent_id"),
        "cwd": cwd,
        "call": event.get("tool_use_id"),
        "tool": event.get("tool_name"),
        "input": {field: summary(field, value, cwd) for field, value in event.get("tool_input", {}).items()},
        "outcome": {"PostToolUse": "ok", "PostToolUseFailure": "failed"}.get(name),
        "error": exit_code and exit_code[0],
        "duration_ms": event.get("duration_ms"),
        "prompt": "prompt" in event and summary("prompt", event["prompt"], cwd),
        "source": event.get("source"),
        "reason": event.get("reason"),
    }
    return {field: value for field, value in record.items() if value}


def main(event: dict[str, Any]) -> None:
    now = datetime.now(timezone.utc)
    line = json.dumps(record_of(event, now)) + "\n"
    FOLDER.mkdir(mode=0o700, parents=True, exist_ok=True)
    os.umask(0o077)
    with open(FOLDER / f"{now.date()}.jsonl", "ab", buffering=0) as log:
        log.write(line.encode())  # one append, so that hooks that run at once do not mix their lines
    if event["hook_event_name"] == "SessionStart":
        for file in FOLDER.glob("????-??-??.jsonl"):
            if file.stem < str(now.date() - timedelta(days=KEEP_DAYS)):
                file.unlink(missing_ok=True)


if __name__ == "__main__":
    try:
        main(json.load(sys.stdin.buffer))
    except Exception as error:  # one line and status 1, which blocks nothing
        sys.exit(f"audit_log: {type(error).__name__}: {error}")
