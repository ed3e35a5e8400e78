"""Run the project's own formatter on what Claude wrote with Edit or Write, and leave older untidy lines as they are.

It waits for the end of a batch of calls, or a commit, so that the second of two chained edits still matches.
The full hook also formats what Claude wrote through the shell, sorts imports, reads the project's tasks to learn
which files it formats, knows more formatters, and can be undone.

{"hooks": {
  "PostToolUse": [{"matcher": "Edit|Write", "hooks": [
    {"type": "command", "command": "python3",
     "args": ["-IS", "${CLAUDE_PROJECT_DIR}/.claude/hooks/auto_format.py"]}]}],
  "PostToolBatch": [{"hooks": [
    {"type": "command", "command": "python3",
     "args": ["-IS", "${CLAUDE_PROJECT_DIR}/.claude/hooks/auto_format.py"]}]}],
  "PreToolUse": [{"matcher": "Bash", "hooks": [
    {"type": "command", "command": "python3", "if": "Bash(git *)",
     "args": ["-IS", "${CLAUDE_PROJECT_DIR}/.claude/hooks/auto_format.py"]}]}]}}
"""

from __future__ import annotations

import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any, NamedTuple


class Formatter(NamedTuple):
    suffixes: str
    command: str  # reads the text on stdin, and prints it formatted
    configs: dict[str, str]  # the files that choose it, each with a pattern that it must contain
    runs_config: bool = False  # then only the project's own program and top-level config are used


WEB = ".js .jsx .mjs .cjs .ts .tsx .mts .cts .css"
FORMATTERS = [
    Formatter(
        ".py .pyi",
        "ruff format --no-cache --force-exclude --stdin-filename {file} -",
        {
            "pyproject.toml": r"^\[tool\.ruff\.format\]",
            "*ruff.toml": r"^\[format\]",
            ".pre-commit-config.yaml": r"^[ -]*id: ruff-format",
        },
    ),
    Formatter(".py .pyi", "black --quiet --stdin-filename {file} -", {"pyproject.toml": r"^\[tool\.black\]"}),
    Formatter(
        f"{WEB} .scss .vue",
        "prettier --config {config} --stdin-filepath {file}",
        {".prettierrc*": "", "prettier.config.*": "", "package.json": r'"prettier":\s*\{'},
        runs_config=True,
    ),
    Formatter(WEB, "biome format --stdin-file-path {file}", {"biome.json*": ""}),
    Formatter(".go", "gofmt", {"go.mod": ""}),
]
PROGRAM_FOLDERS = [".venv/bin", "venv/bin", ".venv/Scripts", "node_modules/.bin"]
SKIPPED_FOLDERS = r"node_modules|vendor|third_party|templates|_*(fixtures|test.?data|goldens?|snapshots)_*"
TEST_DATA = r"\b(tests?|spec)/(.*/)?(data|cases|samples|inputs?|outputs?|expected|resources)/"
NOT_FOR_FORMATTING = r"@generated|DO NOT EDIT|(?i:auto-?generated)|^<{7} |^.{1000}"  # also conflicts and minified code
MOST_BYTES = 1_000_000
SECONDS = 20

PROJECT = Path(os.environ.get("CLAUDE_PROJECT_DIR", ".")).resolve()


def folders_above(path: Path) -> list[Path]:
    """From the file's folder up to the project's. Empty outside the project, in a clone inside it, or for test data."""
    folders = [folder for folder in path.parents if folder.is_relative_to(PROJECT)]
    is_foreign = any(re.fullmatch(SKIPPED_FOLDERS, each.name) or (each / ".git").exists() for each in folders[:-1])
    return [] if not folders or is_foreign or re.search(TEST_DATA, path.relative_to(PROJECT).as_posix()) else folders


def choices(path: Path) -> Iterator[tuple[Formatter, Path]]:
    """The formatters that a config chooses for a file, the nearest first. A mere dependency chooses none."""
    for folder in folders_above(path):
        for formatter in (each for each in FORMATTERS if path.suffix in each.suffixes.split()):
            for name, pattern in formatter.configs.items():
                for config in filter(Path.is_file, folder.glob(name)):
                    if re.search(pattern, config.read_text("utf-8-sig", "replace"), re.M):
                        yield formatter, config


def was_installed_here(programs: Path) -> bool:
    """Programs that came with a clone or an archive are a stranger's. Only unpacking backdates files."""
    environment = programs.parent
    receipts = [path for path in environment.iterdir() if path.is_file()]  # such as pyvenv.cfg or .package-lock.json
    if any(abs(path.stat().st_ctime - path.stat().st_mtime) > 2 for path in (programs, *receipts)):
        return False
    finished = max((path.stat().st_mtime for path in receipts), default=0)
    packages = (path for path in environment.glob("*/package.json") if not path.parent.is_symlink())
    if any(0 < path.stat().st_mtime - finished < 300 for path in packages):
        return False  # an install writes its receipt last, and a copy with fresh times in any order
    if not any((folder / ".git").exists() for folder in environment.parents):
        return bool(receipts) and not any((PROJECT / name).exists() for name in (".hg", ".svn", ".jj", ".sl"))
    command = ["git", "-c", "core.fsmonitor=", "ls-files", "--", f":(icase){environment.name}"]
    tracked = subprocess.run(command, cwd=environment.parent, capture_output=True)
    return tracked.returncode == 0 and not tracked.stdout


def program(name: str, is_own_only: bool) -> str | None:
    """The project's own copy of a program, or else the one on PATH."""
    for folder in PROGRAM_FOLDERS:
        if (found := shutil.which(name, path=PROJECT / folder)) and was_installed_here(PROJECT / folder):
            return found
    found = None if is_own_only else shutil.which(name)
    return found if found and os.path.isabs(found) else None


def formatted(path: Path, text: str) -> str | None:
    """The text as the project's formatter would have it. None if there is none, or it refuses the text."""
    formatter, config = next(choices(path), (None, PROJECT))
    if not formatter or (formatter.runs_config and config.parent != PROJECT):
        return None
    name, *arguments = [word.format(file=path, config=config) for word in formatter.command.split()]
    if not (found := program(name, is_own_only=formatter.runs_config)):
        return None
    command = [found, *arguments]
    done = subprocess.run(command, input=text.encode(), cwd=config.parent, capture_output=True, timeout=SECONDS)
    return done.stdout.decode().replace("\r\n", "\n") if done.returncode == 0 and done.stdout.strip() else None


def changes(old: list[str], new: list[str]) -> Iterator[tuple[range, list[str]]]:
    """Each run of old lines that differs, with what replaces it. Line by line, where the lines correspond."""
    for tag, start, end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
        if tag == "replace" and end - start == new_end - new_start:
            yield from ((range(at, at + 1), [line]) for at, line in enumerate(new[new_start:new_end], start))
        elif tag != "equal":
            yield range(start, end), new[new_start:new_end]


def only_where_written(before: str, text: str, tidy: str) -> str:
    """Take those of the formatter's changes that lie in the lines written since `before`, and do not dwarf them."""
    lines = text.splitlines(keepends=True)
    written = {number for span, _ in changes(lines, before.splitlines(keepends=True)) for number in span}
    for span, replacement in reversed(list(changes(lines, tidy.splitlines(keepends=True)))):
        if span and written.issuperset(span) and len(replacement) <= 10 * len(span):
            indents = {len(line) - len(line.lstrip()) for line in (lines[span.start], *replacement[:1])}
            if len(indents) == 1:  # or it would no longer line up with the untidy lines around it
                lines[span.start : span.stop] = replacement
    return "".join(lines)


def replace(path: Path, old: bytes, new: bytes) -> None:
    """Write in one step, with the same mode, unless somebody else has written meanwhile."""
    handle, draft = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with open(handle, "wb") as file:
            file.write(new)
        shutil.copymode(path, draft)
        if path.read_bytes() == old:
            os.replace(draft, path)
    finally:
        Path(draft).unlink(missing_ok=True)


def format_file(path: Path, before: str) -> None:
    content = path.read_bytes()
    bom, newline = "\ufeff" * content.startswith(b"\xef\xbb\xbf"), "\r\n" if b"\r\n" in content else "\n"
    text = content.decode("utf-8-sig", "replace").replace("\r\n", "\n")
    if (bom + text.replace("\n", newline)).encode() != content or "\r" in text:
        return  # another encoding, or mixed line endings, which would not come back as they are
    if re.search(NOT_FOR_FORMATTING, text, re.M) or not (tidy := formatted(path, text)) or tidy == text:
        return
    result = tidy
    if before.strip() and formatted(path, before) != before:
        result = only_where_written(before, text, tidy)
        if result == text or formatted(path, result) != tidy:  # a part of the changes must mean what the whole does
            return
    replace(path, content, (bom + result.replace("\n", newline)).encode())


def digest(path: Path) -> str:
    """Empty for a file that must not be replaced: one that is gone, large, read-only or has hard links."""
    if (
        not path.is_file()
        or (stat := path.stat()).st_size > MOST_BYTES
        or stat.st_nlink > 1
        or not stat.st_mode & 0o200
    ):
        return ""
    return hashlib.sha256(path.read_bytes()).hexdigest()


def note_edit(event: dict[str, Any], notes: Path) -> None:
    """Keep the text from before the batch's first edit of a file, and a digest of what its last edit left."""
    path, response = Path(event["cwd"], event["tool_input"]["file_path"]).resolve(), event["tool_response"]
    before = "" if response.get("type") == "create" else response.get("originalFile")
    if before is not None and any(choices(path)):
        notes.mkdir(mode=0o700, exist_ok=True)
        note = notes / hashlib.sha256(bytes(path)).hexdigest()
        before = json.loads(note.read_bytes())["before"] if note.exists() else before
        before = before.removeprefix("\ufeff").replace("\r\n", "\n")
        note.write_text(json.dumps({"path": str(path), "before": before, "digest": digest(path)}))


def main(event: dict[str, Any]) -> None:
    notes = Path(tempfile.gettempdir(), f"auto_format-{event['session_id']}-{event.get('agent_id', 'main')}")
    if event["hook_event_name"] == "PostToolUse":
        note_edit(event, notes)
    elif notes.exists() and (event["hook_event_name"] == "PostToolBatch" or "commit" in str(event["tool_input"])):
        edits = [json.loads(note.read_bytes()) for note in notes.iterdir()]
        shutil.rmtree(notes)
        for edit in edits:
            if edit["digest"] and edit["digest"] == digest(Path(edit["path"])):  # or somebody else has written since
                format_file(Path(edit["path"]), edit["before"])


if __name__ == "__main__":
    try:
        main(json.load(sys.stdin.buffer))
    except Exception as error:  # one line and status 1, which blocks nothing
        sys.exit(f"auto_format: {type(error).__name__}: {error}")
