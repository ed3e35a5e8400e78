"""Tell Claude of the lint findings that its edits introduced, and hold up a commit or the stop once for each.

Findings that were there before, or that somebody else added, are never reported. No file is changed.
The full hook also runs type checkers and compilers, in the background, and checks what Claude wrote through the
shell. It knows more linters, and reads the project's config for them in monorepos and worktrees.

{"hooks": {
  "PostToolUse": [{"matcher": "Edit|Write", "hooks": [
    {"type": "command", "command": "python3",
     "args": ["-IS", "${CLAUDE_PROJECT_DIR}/.claude/hooks/lint_gate.py"]}]}],
  "PostToolBatch": [{"hooks": [
    {"type": "command", "command": "python3",
     "args": ["-IS", "${CLAUDE_PROJECT_DIR}/.claude/hooks/lint_gate.py"]}]}],
  "PreToolUse": [{"matcher": "Bash", "hooks": [
    {"type": "command", "command": "python3",
     "args": ["-IS", "${CLAUDE_PROJECT_DIR}/.claude/hooks/lint_gate.py"]}]}],
  "Stop": [{"hooks": [
    {"type": "command", "command": "python3",
     "args": ["-IS", "${CLAUDE_PROJECT_DIR}/.claude/hooks/lint_gate.py"]}]}]}}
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
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple


class Linter(NamedTuple):
    suffixes: str
    command: str  # reads the text on stdin, and prints JSON
    findings: Callable[[Any], list[tuple[int, str | None, str]]]  # from that JSON: line, rule and message
    configs: dict[str, str]  # the files that choose it, each with a pattern that it must contain; none for always
    runs_config: bool = False  # then only the project's own program and top-level config are used


LINTERS = [
    Linter(
        ".py .pyi",
        "ruff check --no-fix --no-fix-only --no-cache --force-exclude --output-format=json --stdin-filename {file} -",
        lambda report: [(each["location"]["row"], each["code"], each["message"]) for each in report],
        {"pyproject.toml": r"^\[tool\.ruff", "*ruff.toml": ""},
    ),
    Linter(
        ".js .jsx .mjs .cjs .ts .tsx .mts .cts .vue",
        "eslint --config {config} --format=json --no-warn-ignored --stdin --stdin-filename {file}",
        lambda report: [
            (each["line"], each["ruleId"], each["message"]) for file in report for each in file["messages"]
        ],
        {"eslint.config.*": ""},
        runs_config=True,
    ),
    Linter(
        ".sh .bash",
        "shellcheck --format=json --severity=warning -",
        lambda report: [(each["line"], f"SC{each['code']}", each["message"]) for each in report],
        {},
    ),
]
PROGRAM_FOLDERS = [".venv/bin", "venv/bin", ".venv/Scripts", "node_modules/.bin"]
SKIPPED_FOLDERS = {"node_modules", "vendor", "third_party", "fixtures", "testdata"}
NORMAL_IN_MID_WORK = r"F401|F841|SC2034|\S*no-unused-vars"  # these wait for a commit or the stop
SYNTAX_ERROR = r"invalid-syntax|E999|SC107[23]"
COMMIT = r"\bgit\b[^;&|\n]* (commit|push)\b"
MOST_SHOWN = 20
SECONDS = 20

PROJECT = Path(os.environ.get("CLAUDE_PROJECT_DIR", ".")).resolve()


class Finding(NamedTuple):
    line: int
    message: str  # starts with the rule
    source: str  # a digest of the line, which tells an old finding from a new one with the same message

    def kind(self) -> str:
        """What stays the same when lines move."""
        return re.sub(r"\b\d+\b", "N", self.message)


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()


def read(path: Path) -> str:
    return path.read_text("utf-8-sig", "replace") if path.is_file() else ""


def choose(path: Path) -> tuple[Linter, Path] | None:
    """A file's linter and its nearest config. None for a file outside the project, or in a clone inside it."""
    folders = [folder for folder in path.parents if folder.is_relative_to(PROJECT)]
    if not folders or any(folder.name in SKIPPED_FOLDERS or (folder / ".git").exists() for folder in folders[:-1]):
        return None
    for linter in (each for each in LINTERS if path.suffix in each.suffixes.split()):
        if not linter.configs:
            return linter, path
        for folder in folders:
            for name, pattern in linter.configs.items():
                for config in (each for each in folder.glob(name) if re.search(pattern, read(each), re.M)):
                    return None if linter.runs_config and folder != PROJECT else (linter, config)
    return None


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


def lint(path: Path, text: str) -> list[Finding]:
    if not text or not (choice := choose(path)):
        return []
    linter, config = choice
    name, *arguments = [word.format(file=path, config=config) for word in linter.command.split()]
    if not (found := program(name, is_own_only=linter.runs_config)):
        return []
    content = text.encode(errors="replace")
    done = subprocess.run([found, *arguments], input=content, cwd=config.parent, capture_output=True, timeout=SECONDS)
    if done.returncode not in (0, 1):
        raise RuntimeError(f"{name} failed: {' '.join(done.stderr.decode(errors='replace').split())[:300]}")
    lines = dict(enumerate(text.split("\n"), 1))
    return [
        Finding(line, f"{rule or 'invalid-syntax'} {message}", digest(lines.get(line, "").strip()))
        for line, rule, message in linter.findings(json.loads(done.stdout or "[]"))
    ]


class Record:
    """What is known of one file that Claude has edited. It is kept between events, and holds none of the text."""

    def __init__(self, file: Path) -> None:
        self.file = file
        self.data: dict[str, Any] = json.loads(read(file) or '{"added": [], "told": [], "held": []}')

    def findings(self, text: str) -> list[Finding]:
        """The linter runs only if the text is not the one that it saw last."""
        if self.data.get("digest") != digest(text):
            self.data.update(last=lint(Path(self.data["path"]), text), digest=digest(text))
        return [Finding(*each) for each in self.data["last"]]

    def note_edit(self, path: Path, old_text: str) -> None:
        self.data["path"] = str(path)
        before, after = self.findings(old_text), self.findings(read(path))
        was_broken = any(re.match(SYNTAX_ERROR, each.message) for each in before)  # which hides the other findings
        self.data.setdefault("old", after if was_broken else before)
        self.data["added"] += Counter(map(Finding.kind, after)) - Counter(map(Finding.kind, before))

    def introduced(self) -> list[Finding]:
        """The findings of a kind that an edit added, as far as there are more of them than at first."""
        now = self.findings(read(Path(self.data["path"]))) if self.data["added"] else []
        old = [Finding(*each) for each in self.data["old"]]
        surplus = Counter(map(Finding.kind, now)) - Counter(map(Finding.kind, old))
        now.sort(key=lambda finding: finding.source in {each.source for each in old})
        by_kind = {kind: [each for each in now if each.kind() == kind] for kind in self.data["added"]}
        return sorted(each for kind, findings in by_kind.items() for each in findings[: surplus[kind]])

    def report(self, stage: str) -> list[str]:
        """The introduced findings that have not been `told`, or have not `held` Claude up, so far."""
        introduced = self.introduced()
        if stage == "told":
            introduced = [each for each in introduced if not re.match(NORMAL_IN_MID_WORK, each.message)]
        unreported = Counter(map(Finding.kind, introduced)) - Counter(self.data[stage])
        self.data[stage] = [each.kind() for each in introduced]
        name = os.path.relpath(self.data["path"], PROJECT)
        return [f"{name}:{each.line}: {each.message}" for each in introduced if each.kind() in unreported]

    def save(self) -> None:
        self.file.parent.mkdir(mode=0o700, exist_ok=True)
        draft = self.file.with_suffix(f".{os.getpid()}")
        draft.write_text(json.dumps(self.data))
        draft.replace(self.file)


def answer(event_name: str, findings: list[str]) -> dict[str, Any]:
    text = "\n".join([f"Your edits introduced lint findings ({len(findings)}):", *findings[:MOST_SHOWN]])
    if event_name == "PostToolBatch":
        return {"hookSpecificOutput": {"hookEventName": event_name, "additionalContext": text}}
    reason = f"{text}\nFix them, or say why one should stay and go on: each holds you up only once."
    if event_name == "Stop":
        return {"decision": "block", "reason": reason}
    denial = {"hookEventName": event_name, "permissionDecision": "deny", "permissionDecisionReason": reason}
    return {"hookSpecificOutput": denial}


def main(event: dict[str, Any]) -> None:
    name, records = event["hook_event_name"], Path(tempfile.gettempdir(), f"lint_gate-{event['session_id']}")
    if name == "PostToolUse":
        path, response = Path(event["cwd"], event["tool_input"]["file_path"]).resolve(), event["tool_response"]
        old_text = "" if response.get("type") == "create" else response.get("originalFile")
        if old_text is not None and choose(path):
            record = Record(records / f"{digest(str(path))}.json")
            record.note_edit(path, old_text.removeprefix("\ufeff"))
            record.save()
    elif name != "PreToolUse" or re.search(COMMIT, event["tool_input"].get("command", "")):
        findings = []
        for record in map(Record, sorted(records.glob("*.json"))):
            findings += record.report("told" if name == "PostToolBatch" else "held")
            record.save()
        if findings:
            print(json.dumps(answer(name, findings)))


if __name__ == "__main__":
    try:
        main(json.load(sys.stdin.buffer))
    except Exception as error:  # one line and status 1, which blocks nothing
        sys.exit(f"lint_gate: {type(error).__name__}: {error}")
