"""Give a shell script or a `.env` file its LF line endings back when it is saved with CRLF, whoever saved it.

A file with mixed line endings stays as it is, since its carriage returns are data, and so does a test's fixture.
The full hook also applies the rest of `.editorconfig` (final newline, trailing whitespace, BOM), converts to CRLF
where the project asks for it, finds scripts by their `#!` line, and can be undone.

{"hooks": {
  "SessionStart": [{"hooks": [
    {"type": "command", "command": "python3",
     "args": ["-IS", "${CLAUDE_PROJECT_DIR}/.claude/hooks/normalize_file.py"]}]}],
  "CwdChanged": [{"hooks": [
    {"type": "command", "command": "python3",
     "args": ["-IS", "${CLAUDE_PROJECT_DIR}/.claude/hooks/normalize_file.py"]}]}],
  "FileChanged": [{"hooks": [
    {"type": "command", "command": "python3",
     "args": ["-IS", "${CLAUDE_PROJECT_DIR}/.claude/hooks/normalize_file.py"]}]}]}}
"""

import glob
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

WATCHED = ["*.sh", "*.bash", "*.zsh", ".envrc", ".env", ".env.*", "*.env"]  # add your own, such as "data/*.csv"
NEVER = ["*.bat", "*.cmd", "*crlf*"]
SKIPPED_FOLDERS = r"\.git|node_modules|\.?venv|vendor|build|dist|target|_*(fixtures?|test_?data|golden|snapshots?)_*"
TEST_DATA = r"\b(tests?|spec)/(.*/)?((data|cases|samples|inputs?|outputs?|expected|resources)/|[^/]*\.env\b)"
MOST_FILES = 500
MOST_BYTES = 10_000_000
STILL_SECONDS = 0.3  # how long a file must have been left alone

PROJECT = Path(os.environ.get("CLAUDE_PROJECT_DIR", ".")).resolve()


def is_watched(path: Path) -> bool:
    return any(map(path.match, WATCHED)) and not any(map(path.match, NEVER))


def is_skipped(folder: Path) -> bool:
    return bool(re.fullmatch(SKIPPED_FOLDERS, folder.name)) or os.path.exists(folder / ".git")


def watched_files() -> Iterator[Path]:
    """Claude Code expands no globs, so it is given the files that there are, and a `.env` that may come."""
    yield PROJECT / ".env"
    deadline = time.monotonic() + 1
    for folder, subfolders, names in os.walk(PROJECT):
        subfolders[:] = [
            name for name in subfolders if time.monotonic() < deadline and not is_skipped(Path(folder, name))
        ]
        yield from filter(is_watched, (Path(folder, name) for name in names))


def with_lf(content: bytes, suffix: str) -> bytes:
    """The content with LF line endings, or as it is if a carriage return may be more than a line ending."""
    is_all_crlf = content.count(b"\r") == content.count(b"\r\n") == content.count(b"\n")
    has_break_in_field = suffix in (".csv", ".tsv") and any(line.count(b'"') % 2 for line in content.splitlines())
    return (
        content.replace(b"\r\n", b"\n") if is_all_crlf and not has_break_in_field and b"\0" not in content else content
    )


def git_wants_crlf(path: Path) -> bool:
    """Whether the file is committed with CRLF, or `.gitattributes` asks for that or for its exact bytes."""
    if not any((folder / ".git").exists() for folder in path.parents):
        return False
    options = ["-c", "core.fsmonitor=", "--literal-pathspecs", "ls-files", "--eol", "--cached", "--others"]
    listing = subprocess.check_output(["git", *options, "--", path], cwd=PROJECT, timeout=10)
    return bool(re.search(rb"i/(crlf|mixed)|attr/-text|eol=crlf", listing.partition(b"\t")[0]))


def editorconfig_wants_crlf(path: Path) -> bool:
    """Only a section that names such files counts: under a catch-all, CRLF would still stop a script from running."""
    for config in filter(Path.is_file, (folder / ".editorconfig" for folder in path.parents)):
        for names, settings in re.findall(r"(?m)^\[(.*)\]([^[]*)", config.read_text("utf-8-sig", "replace")):
            is_named = path.name.rpartition(".")[2] in re.findall(r"\w+", names)
            if is_named and re.search(r"(?im)^\s*end_of_line\s*=\s*crlf", settings):
                return True
    return False


def is_open(path: Path) -> bool:
    """What a program writes to a file that has been replaced is lost. Windows itself refuses to replace it."""
    if sys.platform == "linux":
        return any(
            os.path.realpath(link) == str(path) for link in glob.glob("/proc/[0-9]*/fd/*") if os.path.isfile(link)
        )
    return bool(shutil.which("lsof") and subprocess.run(["lsof", "-t", "--", path], capture_output=True).stdout)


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


def normalize(path: Path) -> None:
    folders = [folder for folder in path.parents if folder.is_relative_to(PROJECT)]
    if not folders or any(map(is_skipped, folders[:-1])) or not is_watched(path) or not path.is_file():
        return
    if re.search(TEST_DATA, path.relative_to(PROJECT).as_posix()):
        return
    if (stat := path.stat()).st_size > MOST_BYTES or stat.st_nlink > 1 or not stat.st_mode & 0o200:
        return
    content = path.read_bytes()
    repaired = with_lf(content, path.suffix)
    if repaired != content and not git_wants_crlf(path) and not editorconfig_wants_crlf(path):
        time.sleep(STILL_SECONDS)
        if not is_open(path):
            replace(path, content, repaired)


def main(event: dict[str, Any]) -> None:
    if event["hook_event_name"] == "FileChanged":
        normalize(Path(event["file_path"]).resolve())
    else:  # a `cd` empties the list, so it is given again
        paths = sorted(set(map(str, islice(watched_files(), MOST_FILES))))
        print(json.dumps({"hookSpecificOutput": {"hookEventName": event["hook_event_name"], "watchPaths": paths}}))


if __name__ == "__main__":
    try:
        main(json.load(sys.stdin.buffer))
    except Exception as error:  # one line and status 1, which blocks nothing
        sys.exit(f"normalize_file: {type(error).__name__}: {error}")
