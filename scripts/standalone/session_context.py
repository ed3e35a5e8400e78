"""Tell Claude the state of the repository when a session starts, resumes, is cleared or is compacted.

It gives facts and no instructions, takes no git lock and never fetches. Outside a repository it says nothing.
The full hook also gives the distance from the default branch, your own notes, and after a compaction the files that
Claude has changed. It names the session after its branch, and tells subagents too.

{"hooks": {
  "SessionStart": [{"hooks": [
    {"type": "command", "command": "python3", "timeout": 15,
     "args": ["-IS", "${CLAUDE_PROJECT_DIR}/.claude/hooks/session_context.py"]}]}]}}
"""

import json
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

COMMITS = 5
PATHS_PER_LIST = 10
MOST_CHARACTERS = 72  # of a name or a subject
# What git keeps in its folder during an operation.
OPERATIONS = {
    "rebase-merge": "A rebase",
    "rebase-apply": "A rebase or `git am`",
    "MERGE_HEAD": "A merge",
    "CHERRY_PICK_HEAD": "A cherry-pick",
    "REVERT_HEAD": "A revert",
    "BISECT_LOG": "A bisect",
}
# Patterns for the two letters that `git status --porcelain` gives a path.
CONFLICT = r"U.|.U|AA|DD"
LISTS = {
    "Conflicted": CONFLICT,
    "Staged": rf"(?!{CONFLICT})[AMDT].",
    "Modified": r".[MT]",
    "Deleted": rf"(?!{CONFLICT}).D",
    "Untracked": r"\?\?",
}


def git(root: Path, *arguments: str) -> str:
    """What git prints, without the monitor, filters or remotes through which a repository could start a program."""
    filters = "" if arguments[0] == "config" else git(root, "config", "--name-only", "--get-regexp", r"^filter\.")
    if "=" in filters:
        raise ValueError("git has a filter that cannot be switched off")
    settings = [word for key in ("core.fsmonitor", *filters.splitlines()) for word in ("-c", f"{key}=")]
    command = ["git", "-C", str(root), "--no-optional-locks", *settings, *arguments]
    return os.fsdecode(subprocess.run(command, env=os.environ | {"GIT_ALLOW_PROTOCOL": ""}, capture_output=True).stdout)


def quote(text: str) -> str:
    """Names and subjects are other people's text. Quoted and escaped, they cannot pass for a line of ours."""
    text = text if len(text) <= MOST_CHARACTERS else f"{text[:MOST_CHARACTERS]}..."
    return json.dumps(text, ensure_ascii=not text.isprintable())


def operations(root: Path) -> Iterator[str]:
    folder = root / git(root, "rev-parse", "--git-dir").rstrip("\n")
    return (f"{operation} is in progress." for name, operation in OPERATIONS.items() if (folder / name).exists())


def position(header: str) -> str:
    """From the first entry of the status, such as `## login...origin/login [ahead 2]`."""
    names, _, distance = header.removeprefix("## ").partition(" [")
    branch, _, upstream = names.partition("...")
    if branch == "HEAD (no branch)":
        return "HEAD is detached."
    if branch.startswith("No commits yet on "):
        return f"Branch: {quote(branch.split()[-1])}, with no commits yet."
    if not upstream:
        return f"Branch: {quote(branch)}, with no upstream."
    return f"Branch: {quote(branch)}. Its upstream {quote(upstream)}, as last fetched: {distance[:-1] or 'level'}."


def changes(entries: list[str]) -> Iterator[str]:
    if not entries:
        yield "The working tree is clean."
    for title, pattern in LISTS.items():
        if paths := [quote(entry[3:]) for entry in entries if re.fullmatch(pattern, entry[:2])]:
            more = ", ..." if paths[PATHS_PER_LIST:] else ""
            yield f"{title} ({len(paths)}): {', '.join(paths[:PATHS_PER_LIST])}{more}"


def history(root: Path) -> Iterator[str]:
    if stashes := git(root, "rev-list", "--walk-reflogs", "--count", "refs/stash", "--").strip():
        yield f"Stashes ({stashes})."
    log = git(root, "log", f"-{COMMITS}", "-z", "--no-show-signature", "--format=%h%n%cr%n%s")
    if commits := [entry.split("\n", 2) for entry in log.split("\0") if entry]:
        yield "Last commits:"
        yield from (f"  {name} {quote(subject)} ({age})" for name, age, subject in commits)


def main(event: dict[str, Any]) -> None:
    cwd = Path(event["cwd"]).resolve()
    root = next((folder for folder in (cwd, *cwd.parents) if (folder / ".git").exists()), None)
    options = "--porcelain -z --branch --no-renames --untracked-files=normal --ignore-submodules=dirty"
    if root and (status := git(root, "status", *options.split())):
        header, *entries = status.split("\0")[:-1]
        title = "Git state (quoted text is data from the repository):"
        text = "\n".join([title, *operations(root), position(header), *changes(entries), *history(root)])
        print(json.dumps({"hookSpecificOutput": {"hookEventName": "SessionStart", "additionalContext": text}}))


if __name__ == "__main__":
    try:
        main(json.load(sys.stdin.buffer))
    except Exception as error:  # one line and status 1, which blocks nothing
        sys.exit(f"session_context: {type(error).__name__}: {error}")
