"""Ask before a shell command destroys work that git cannot bring back, or data elsewhere. Refuse catastrophes.

It runs nothing of the command, and looks at the disk and git: `rm -rf src` passes if all of src is committed.
The full hook also saves a checkpoint to undo with, evaluates conditions, reads zsh and PowerShell exactly, and knows
hundreds more programs. Both guard against mistakes, and neither is a sandbox.

{"hooks": {
  "PreToolUse": [{"matcher": "Bash|Monitor|PowerShell|Write", "hooks": [
    {"type": "command", "command": "python3", "timeout": 60, "onFailure": "block",
     "args": ["-IS", "${CLAUDE_PROJECT_DIR}/.claude/hooks/block_destructive.py"]}]}]}}
"""

from __future__ import annotations

import glob
import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from fnmatch import fnmatch
from functools import cache
from itertools import islice, product, takewhile
from pathlib import Path
from typing import Any

DECISION = "ask"  # or "deny", where nobody is there to answer
# What a tool makes again. BUILD_OUTPUT counts only where git ignores it.
CACHES = r"node_modules|__pycache__|\.venv|\.(\w+_cache|tox|next|nuxt|turbo|gradle|DS_Store)|.*\.(pyc|egg-info)"
BUILD_OUTPUT = r"build|dist|target|obj|venv|\.?coverage|htmlcov|\.cache|.*\.(log|o|so|class|tsbuildinfo)"
# Programs that destroy what is out of git's reach, and the arguments with which they do. A space ends each argument.
SQL = r"\b(drop (table|database|schema|column)|truncate )|\b(delete from|update \S+ set) (?![^;]*\bwhere\b)"
OUT_OF_REACH = {
    "psql|mysql|mariadb|sqlcmd|clickhouse-client|cqlsh|sqlite3|duckdb|turso|wrangler": SQL,
    "redis-cli|valkey-cli": r"(?<! get) flush(all|db) ",
    "mongo|mongosh|mongorestore|pg_restore": r"\.drop(Database)?\(|\.(deleteMany|remove)\(({ *})?\)| --(drop|clean) ",
    "prisma|drizzle-kit|supabase": r" (migrate|db) reset |--force-reset|--accept-data-loss| push .*--force| delete ",
    "rails|rake|artisan|mix|sequelize.*|typeorm": r" (db|schema|migrate|ecto)[:.](drop|reset|wipe|(re)?fresh|purge)",
    "manage.py|django-admin|alembic|flyway|dbmate|mysqladmin": r" (flush|reset_db|zero|downgrade base|clean|drop) ",
    r"dropdb|mkfs(\.\w+)?|wipefs|blkdiscard|lvremove|format-volume|clear-disk": r" ",
    "chmod|chown": r" -R .* (/|/\*|/usr|/etc) ",
    "docker|podman|docker-compose": r" volume (rm|remove|prune) | (down|prune) (.* )?(-v|--volumes) ",
    "kubectl|oc": r" delete (?!(pods?|po|jobs?)[ /](?!.*--all))",
    "terraform|tofu|terragrunt|pulumi|cdk|helm|vagrant": r"^(?! plan).* (-?destroy|uninstall|delete|rm) ",
    "aws|gcloud|gsutil|az|doctl|bq|rclone": r" (rm|rb|purge|(--)?delete[\w-]*|terminate-\w+) ",
    "fly(ctl)?|heroku|vercel|netlify|railway|wrangler|firebase|serverless": r"[ :](destroy|delete|reset|remove|rm) ",
    "diskutil|zfs|zpool|crontab|npm": r"^ (erase\w+|destroy|-r|unpublish) ",
    "gh|glab|curl": r"^ (repo|release|secret|issue) delete | (-X|--method|--request) ?DELETE ",
    "rsync": r" --delete.* \S+:\S* $",
    "git": r"^( -[Cc] \S+)* (push (.* )?(-u?[fd]u?|--(force|mirror|delete|prune)|[+:]\S+)|filter-\w+|reflog expire) ",
}
HARMLESS = r" (--help|--dry-?run(=client|=server)?|-WhatIf|--env=testing|http://(localhost|127\.0\.0\.1)\S*) "
# Programs that start the command that their arguments name: here, and on another machine.
WRAPPERS = r"sudo|doas|env|command|exec|g?time(out)?|nice|nohup|setsid|flock|stdbuf|noglob|busybox|xargs|dotenv|doppler"
RUNNERS = r"npx|bunx|pnpm|yarn|bun|uvx?|poetry|pipenv|bundle|php|python[\d.]*|railway"
REMOTE_SHELL = r"ssh |(docker|podman|kubectl)\b.* exec "

PROJECT, HOME = Path(os.environ.get("CLAUDE_PROJECT_DIR", ".")).resolve(), Path.home().resolve()
TEMP_FOLDERS = [Path(tempfile.gettempdir()).resolve(), Path("/tmp").resolve()]
LIMIT = 2000  # on the files listed in an ignored folder, and on the rounds of a loop
SCRIPT_BYTES = 4000  # a longer script has too many branches to be judged as if each were taken
UNKNOWN = "\ufffd"  # stands for text that only running the command would give


class CatastropheError(Exception):
    """The command would destroy something that nobody means to."""


# Part 1: the work that git cannot bring back


@cache
def git(root: Path, *arguments: str) -> str:
    """What git prints, without the monitor, filters or remotes through which a repository could start a program."""
    filters = "" if arguments[0] == "config" else git(root, "config", "--name-only", "--get-regexp", r"^filter\.")
    if "=" in filters:
        raise ValueError("git has a filter that cannot be switched off")
    settings = [word for key in ("core.fsmonitor", *filters.splitlines()) for word in ("-c", f"{key}=")]
    command = ["git", "-C", str(root), "--no-optional-locks", *settings, *arguments]
    return os.fsdecode(subprocess.run(command, env=os.environ | {"GIT_ALLOW_PROTOCOL": ""}, capture_output=True).stdout)


@cache
def status(root: Path) -> dict[Path, str]:
    """Git's two letters for each path that differs from the last commit. If git fails, all counts as untracked."""
    options = "--porcelain -z --branch --no-renames --untracked-files=all --ignored=matching --ignore-submodules=all"
    entries = lines(git(root, "status", *options.split()), "\0")
    return {root / entry[3:]: entry[:2] for entry in entries[1:]} if entries else {root: "??"}


def repository(path: Path) -> Path | None:
    return next((folder for folder in (path, *path.parents) if os.path.exists(folder / ".git")), None)


def inside(path: Path, *folders: Path) -> bool:
    return any(path.parts[: len(folder.parts)] == folder.parts for folder in folders)


def is_temporary(path: Path) -> bool:
    return inside(path, *TEMP_FOLDERS) and not inside(path, HOME, PROJECT)


def files_in(path: Path) -> Iterator[Path]:
    if not os.path.islink(path):
        yield from [path] if os.path.isfile(path) else []
        for folder, subfolders, names in os.walk(path):
            subfolders[:] = [name for name in subfolders if not re.fullmatch(CACHES, name)]
            yield from (Path(folder, name) for name in names)


def unsaved(path: Path) -> Iterator[tuple[Path, str]]:
    """The files at or below a path that neither a commit nor a build brings back, each with its status."""
    root = repository(path)
    for entry, state in status(root).items() if root else [(path, "??")]:
        if not is_temporary(path) and (inside(entry, path) or inside(path, entry)):
            rebuildable = {"??": CACHES, "!!": f"{CACHES}|{BUILD_OUTPUT}"}.get(state, "")
            if not any(re.fullmatch(rebuildable, name) for name in entry.relative_to(root or entry.anchor).parts):
                files = islice(files_in(max(entry, path)), LIMIT)  # the deeper of the two
                yield from ((file, state) for file in files if not re.fullmatch(rebuildable, file.name))


class Work:
    """Follows each copy of the unsaved work through a command. A file is lost when its last copy goes."""

    def __init__(self, own: set[Path]) -> None:
        self.own = own  # files that Claude made in this session, and may delete again
        self.seen: set[Path] = set()
        self.copies: dict[tuple[str, Path], Path] = {}  # (a store such as "disk" or "index", a path) -> the original
        self.new_folders: set[Path] = set()
        self.tested: set[Path] = set()  # as in `[ -f .env ] || cp example .env`, which overwrites nothing
        self.kept_branches: set[str] = set()  # merged, pushed or tagged by an earlier part of the command
        self.dangers: list[str] = []  # losses other than files

    def under(self, path: Path, store: str = "disk") -> list[Path]:
        for file, state in unsaved(path):
            if file not in self.seen:
                self.seen.add(file)
                self.copies["disk", file] = file
                self.transfer([file] if state.endswith(" ") else [], "disk", "index")
        return [file for place, file in self.copies if place == store and inside(file, path)]

    def transfer(self, files: list[Path], source: str, target: str) -> None:
        """Make these files in one store what they are in another. From "nowhere", that removes them."""
        for file in files:
            self.copies.pop((target, file), None)
            if (source, file) in self.copies:
                self.copies[target, file] = self.copies[source, file]

    def delete(self, path: Path) -> None:
        is_system_folder = len(path.parts) <= 2 and path.is_dir()
        if is_system_folder or inside(HOME, path) or inside(PROJECT / ".git", path):
            raise CatastropheError(f"This would delete {path}.")
        if (root := repository(path)) and inside(root / ".git/objects", path) and not is_temporary(path):
            self.note_commits(root, "--all", "--not", "--remotes")
        self.transfer([file for file in self.under(path) if file in self.own], "disk", "not missed")
        self.transfer(self.under(path), "nowhere", "disk")

    def note_commits(self, root: Path, *revisions: str) -> None:
        if newest := git(root, "log", "-1", "--no-show-signature", "--format=%h %s", *revisions, "--").strip():
            self.dangers.append(f"commits that exist nowhere else, such as {newest[:60]!r}")

    def overwrite(self, path: Path) -> None:
        if re.match(r"/dev/([shv]d[a-z]|xvd|nvme|mmcblk|r?disk|mapper/)", path.as_posix()):
            raise CatastropheError(f"This would overwrite the device {path}.")
        if not os.path.lexists(path):
            self.own.add(path)
        elif os.path.isfile(path) and path not in self.tested:
            self.delete(path.resolve())

    def copy(self, source: Path, target: Path) -> None:
        arriving = {target / file.relative_to(source): self.copies["disk", file] for file in self.under(source)}
        for file in self.under(target):
            if os.path.exists(source / file.relative_to(target)) and file not in self.tested:
                self.delete(file)
        self.copies.update({("disk", file): original for file, original in arriving.items()})
        self.own.difference_update(arriving)


# Part 2: the shell

PARENS = r"\([^()]*\)"
for _ in range(3):  # a regular expression cannot count, so this is how deep substitutions may nest
    QUOTED = rf'"(?:\\.|\${PARENS}|\$(?!\()|[^"\\$])*"'
    PARENS = rf"""\((?:\\.|'[^']*'|{QUOTED}|{PARENS}|[^()'"\\])*\)"""
EXPANSION = rf"[$<]{PARENS}|`[^`]*`|\$\{{[^}}]*\}}|\$\w+|\$@"
PART_OF_WORD = rf"""\\.|'[^']*'|{QUOTED}|{EXPANSION}|[^\s;&|()<>\\'"$`]+|\$"""
REDIRECTION = r"[\d&]?(?:>>|>[|&]?|<<<|<&?(?!\())"
TOKEN = rf"#[^\n]*|{REDIRECTION}|(?:{PART_OF_WORD})+|&&|\|\||\(\)|[;&|()\n]"
HEREDOC = r"""(?sm)(?<!<)<<-? *['"\\]?([\w-]+)['"]?([^\n]*)\n(.*?)^\t*\1$"""
SEPARATORS = {";", "&", "&&", "||", "|", "(", ")", "()", "\n"}
# What makes a plain PowerShell command near enough to a POSIX one.
POWERSHELL = {r"\\": "/", r"\$(home|env:userprofile)": "~", "env:": "", r"\$(\w+) *= *": r"\1=", ",": " "}
KEYWORDS = {"if", "then", "elif", "else", "while", "until", "do", "!", "{", "function", "export", "local", "readonly"}


def lines(text: str, ends: str = "\n\0") -> list[str]:
    return re.findall(f"[^{ends}]+", text)


def read(path: Path, most_bytes: int = 1_000_000) -> str:
    is_readable = os.path.isfile(path) and os.access(path, os.R_OK) and path.stat().st_size <= most_bytes
    return path.read_text("utf-8-sig", "replace") if is_readable else UNKNOWN


def take_block(tokens: list[str], opener: str, closer: str) -> list[str]:
    """Remove and return the tokens up to the end of the first block."""
    block: list[str] = []
    while tokens and not (block[-1:] == [closer] and block.count(opener) == block.count(closer)):
        block.append(tokens.pop(0))
    return block


class Shell:
    """Walks through shell text as if every branch were taken. Each step gives what it would print."""

    def __init__(self, work: Work, cwd: Path, variables: dict[str, str], callers: tuple[str, ...] = ()) -> None:
        self.work, self.cwd, self.variables, self.callers = work, cwd, dict(variables), callers
        self.functions: dict[str, list[str]] = {}

    def path(self, name: str) -> Path:
        """The folders of a path are resolved. Its last name may be a link, which `rm` does not follow."""
        path = self.cwd / re.sub(r"^[A-Za-z]:/\*?$", "/", name)
        return path.resolve() if name.endswith(("/", ".")) else path.parent.resolve() / path.name

    def script(self, text: str, *arguments: str) -> str:
        """Follow text in a shell of its own. `arguments` start at $0."""
        numbered = {str(number): value for number, value in enumerate(arguments)}
        variables = {**self.variables, **numbered, "@": "\n".join(arguments[1:])}
        return "" if text in self.callers else Shell(self.work, self.cwd, variables, (*self.callers, text)).source(text)

    def source(self, text: str) -> str:
        for number, found in enumerate(re.finditer(HEREDOC, text)):  # each becomes a variable, so no body is parsed
            self.variables[f"HEREDOC_{number}"] = found[3]
            text = text.replace(found[0], f'<<< "$HEREDOC_{number}"{found[2]}', 1)
        tokens = re.findall(TOKEN, text.replace("\\\n", ""), re.S)
        return self.follow([token for token in tokens if not token.startswith("#")])

    def follow(self, tokens: list[str]) -> str:
        printed, piped = "", ""
        while tokens:
            words = list(takewhile(lambda token: token not in SEPARATORS, tokens))
            separator, *tokens = tokens[len(words) :] or [";"]
            while words and (words[0] in KEYWORDS or re.match(r"\w+=", words[0])):
                name, _, value = words.pop(0).partition("=")
                self.variables[name] = " ".join(self.expand(value))
            output = ""
            if separator == "()" and words:
                self.functions[words[0]] = take_block(tokens, "{", "}")
            elif separator == "(":
                tokens.insert(0, "(")
                output = self.script(" ".join(take_block(tokens, "(", ")")[1:-1]))
            elif words[1:] and words[0] in ("for", "read") and "do" in tokens:
                body, is_for = take_block(tokens, "do", "done"), words[0] == "for"
                values = [value for word in words[3:] for value in self.expand(word)] if is_for else lines(piped)
                for value in values[:LIMIT]:
                    self.variables[words[1 if is_for else -1]] = value
                    output += self.follow(body)
            elif words:
                output = self.command(words, piped, is_checked=separator in ("&&", "||"))
            printed, piped = (printed, output) if separator == "|" else (printed + output, "")
        return printed

    def command(self, tokens: list[str], stdin: str, is_checked: bool) -> str:
        words, remaining = [], iter(tokens)
        for token in remaining:
            if not re.fullmatch(REDIRECTION, token):
                words += self.expand(token)
                continue
            target = " ".join(self.expand(next(remaining, "")))
            if token in ("<", "<<<"):
                stdin = read(self.path(target)) if token == "<" else target
            elif re.fullmatch(r"[\d&]?>\|?", token):
                self.work.overwrite(self.path(target))
        program, *arguments = words or [""]
        if program in ("cd", "pushd", "popd"):
            goes_back = program == "popd" or arguments == ["-"]
            folder = self.path(self.value("$OLDPWD") if goes_back else f"{arguments[-1] if arguments else HOME}/")
            if is_checked or folder.is_dir() or folder in self.work.new_folders or UNKNOWN in str(folder):
                self.variables["OLDPWD"], self.cwd = str(self.cwd), folder  # otherwise what follows runs here
        elif program in self.functions:
            return self.script(" ".join(self.functions[program]), *words)
        return run(self, words, stdin) if program and program != "cd" else ""

    def expand(self, word: str) -> list[str]:
        """The arguments that a word becomes."""
        patterns = [""]
        for part in re.findall(PART_OF_WORD, re.sub(r"^~(?=/|$)", "${HOME}", word).replace('"$@"', "$@"), re.S):
            if part[0] in "'\\":
                choices = [glob.escape(part[1:-1] if part[0] == "'" else part[1:])]
            elif part[0] == '"':
                text = re.sub(rf'(?s)\\([$`"\\])|{EXPANSION}', lambda found: found[1] or self.value(found[0]), part)
                choices = [glob.escape(text[1:-1])]
            elif re.fullmatch(EXPANSION, part, re.S):
                choices = self.value(part).split() or [""]
            elif braces := re.fullmatch(r"(.*)\{(.*,.*)\}(.*)", part):
                choices = [braces[1] + choice + braces[3] for choice in braces[2].split(",")]
            else:
                choices = [part]
            patterns = [start + end for start, end in islice(product(patterns, choices), LIMIT)]
        return [name for pattern in patterns for name in self.matches(pattern)]

    def matches(self, pattern: str) -> list[str]:
        literal = re.sub(r"\[([*?[])\]", r"\1", pattern)
        found = glob.glob(os.path.join(glob.escape(str(self.cwd)), pattern)) if glob.escape(literal) != pattern else []
        return sorted(name.removeprefix(f"{self.cwd}/") for name in found) or [literal]

    def value(self, expansion: str) -> str:
        if expansion.startswith(("`", "$(", "<(")):
            return self.script(expansion.lstrip("$<")[1:-1]).rstrip("\n")
        if found := re.fullmatch(r"\$\{?(\w+|@)(?::?[-=](.*)|:?\?.*)?", expansion.removesuffix("}")):
            return {**self.variables, "PWD": str(self.cwd)}.get(found[1]) or " ".join(self.expand(found[2] or ""))
        return UNKNOWN


# Part 3: what programs do


class Call:
    """One program with its arguments and input."""

    def __init__(self, shell: Shell, words: list[str], stdin: str) -> None:
        self.shell, self.work, self.stdin, self.arguments = shell, shell.work, stdin, words[1:]
        self.program = os.path.basename(words[0]).lower().removesuffix(".exe").partition("@")[0]
        self.operands = [word for word in self.arguments if word and not word.startswith("-")]

    def has(self, *options: str) -> bool:
        """Whether one of these options is given. `-f` is also found in `-rf`."""
        letters = [f"-{letter}" for word in self.arguments if re.fullmatch(r"-[a-zA-Z]+", word) for letter in word[1:]]
        return any(word.partition("=")[0] in options for word in self.arguments + letters)

    def after(self, *options: str) -> list[str]:
        return [value for word, value in zip(self.arguments, self.arguments[1:]) if word in options]

    def paths(self) -> list[Path]:
        return [self.shell.path(name) for name in self.operands]


def run(shell: Shell, words: list[str], stdin: str = "") -> str:
    """Note what a program would destroy, and give what it would print."""
    call, text = Call(shell, words, stdin), f" {' '.join(words[1:])} "
    if re.search(HARMLESS, text):
        return UNKNOWN
    for start in range(1, len(words)) if re.fullmatch(f"{WRAPPERS}|{RUNNERS}", call.program) else []:
        if re.fullmatch(KNOWN, Call(shell, [words[start]], "").program) and words[start] != ".":
            return xargs(call, words[start:]) if call.program == "xargs" else run(shell, words[start:], stdin)
    check_reach(call, call.program, text)
    if re.match(REMOTE_SHELL, call.program + text):
        for word in re.finditer(r"[\w.-]+", text):
            check_reach(call, word[0], re.sub("['\"]", " ", text[word.end() :]))
        if re.search(r" rm -\w*r\w* (?!/tmp/)| git (reset --hard|clean -\w*f)", text):
            call.work.dangers.append("files on another machine")
    if handler := next((HANDLERS[names] for names in HANDLERS if re.fullmatch(names, call.program)), None):
        return handler(call) or ""
    script = read(shell.path(words[0]), SCRIPT_BYTES) if "/" in words[0] else ""
    return shell.script(script, *words) if re.match(r"#!.*\b(ba|z)?sh\b", script) else UNKNOWN


def check_reach(call: Call, program: str, text: str) -> None:
    for names, pattern in OUT_OF_REACH.items():
        if re.fullmatch(names, program) and "test" not in map(call.shell.value, ("$RAILS_ENV", "$MIX_ENV")):
            # SQL can also be piped in, and is harmless inside a string or a comment.
            searched = re.sub(r"'[^']*'|(?m:^ *-- .*)", "", f"{text};\n{call.stdin}") if pattern == SQL else text
            if re.search(pattern, searched, re.I):
                call.work.dangers.append(f"data or history that cannot be brought back, with {program}")


def xargs(call: Call, command: list[str]) -> str:
    items = lines(call.stdin) if call.has("-0", "-d", "-I") else call.stdin.split()
    if marker := re.search(r"-I ?(\S+)", " ".join(call.arguments[: -len(command)])):
        return "".join(run(call.shell, [word.replace(marker[1], item) for word in command]) for item in items)
    return run(call.shell, command + items)


def remove(call: Call) -> None:
    """Where a name cannot be worked out, it may be any."""
    for name in call.operands + (lines(call.stdin) if call.program in ("remove-item", "ri") else []):
        for path in map(call.shell.path, call.shell.matches(glob.escape(name).replace(UNKNOWN, "*"))):
            if call.program != "rm" or call.has("-r", "-R", "--recursive") or UNKNOWN in name or not path.is_dir():
                call.work.delete(path)


def write(call: Call) -> None:
    names = [word[3:] for word in call.operands if word.startswith("of=")] if call.program == "dd" else call.operands
    for name in [] if call.has("-a", "--append") else names:
        call.work.overwrite(call.shell.path(name))


def copy(call: Call) -> None:
    is_rsync = call.program == "rsync"
    if not call.operands or call.has("-n", "--no-clobber") or (call.program == "ln" and not call.has("-f")):
        return
    destination = (call.operands if is_rsync else call.after("-t") or call.operands)[-1]
    folder = call.shell.path(f"{destination}/")
    is_folder = folder.is_dir() or folder in call.work.new_folders or is_rsync
    for name in call.operands if is_folder or not destination.endswith("/") else []:
        source, takes_contents = call.shell.path(name), name.endswith("/.") or (is_rsync and name.endswith("/"))
        target = folder / source.name if is_folder and not takes_contents and not folder.is_file() else folder
        if name != destination and source != target:
            if call.has("--delete") and source.is_dir():
                call.work.transfer(call.work.under(target), "nowhere", "disk")
            call.work.copy(source, target)
            if call.program in ("mv", "move-item"):
                call.work.transfer(call.work.under(source), "nowhere", "disk")


def archive(call: Call) -> None:
    if re.match(r"-?[a-z]*[cr]", "".join(call.arguments[:1])) and not call.has("--exclude", "-x"):
        call.work.transfer([file for path in call.paths() for file in call.work.under(path)], "disk", "archive")


def find(call: Call) -> str:
    """Only unsaved files and their folders are tried, since nothing else can be lost."""
    tests = list(takewhile(lambda word: not word.startswith("-exec"), call.arguments))
    command = list(takewhile(lambda word: word not in (";", "+"), call.arguments[len(tests) + 1 :]))
    found, most_depth = set(), min(map(int, filter(str.isdigit, call.after("-maxdepth"))), default=LIMIT)
    for root in list(takewhile(lambda word: word[:1] not in "-(!", tests)) or ["."]:
        for file in call.work.under(folder := call.shell.path(root)):
            parts = file.relative_to(folder).parts
            for depth in range(min(len(parts), 1), min(len(parts), most_depth) + 1):
                if meets(tests, name := os.path.join(root, *parts[:depth]), "f" if depth == len(parts) else "d"):
                    found.add(name)
    if command or "-delete" in tests:
        for name in sorted(found) or ["some/saved/file"]:
            run(call.shell, [word.replace("{}", name) for word in command or ["rm", "{}"]])
    return "".join(f"{name}\n" for name in sorted(found))


def meets(tests: list[str], name: str, kind: str) -> bool:
    """Whether a path meets one of find's alternatives. A test that is not known here counts as met."""
    subjects, alternatives = {"-name": os.path.basename(name), "-path": name, "-type": kind}, [True]
    for before, test, value in zip(["", *tests], tests, [*tests[1:], ""]):
        if subject := subjects.get(test.replace("-i", "-")):
            alternatives[-1] &= fnmatch(subject.lower(), value.lower()) != (before in ("!", "-not"))
        elif test == "-empty" or (test, value) == ("-prune", "-o"):
            alternatives[-1] = False
        elif test == "-o":
            alternatives.append(True)
    return any(alternatives)


def git_command(call: Call) -> str:
    shell, words = Shell(call.work, call.shell.cwd, {}), call.arguments
    while words[1:] and words[0].startswith("-"):
        shell.cwd = shell.path(f"{words[1]}/") if words[0] == "-C" else shell.cwd
        words = words[2 if words[0] in ("-C", "-c") else 1 :]
    if words and shell.cwd.is_dir() and (root := repository(shell.cwd)):
        git_files(Call(shell, words, ""), root)
        git_branches(Call(shell, words, ""), root)
        if re.fullmatch(r"rev-parse --show-toplevel|branch --merged( \w[\w/]*)?", " ".join(words)):  # safe to ask
            return git(root, *words) or UNKNOWN
    return UNKNOWN


def git_files(call: Call, root: Path) -> None:
    def listed(names: list[str], *options: str) -> list[Path]:
        """The unsaved files among those that `git ls-files` gives: by default, the tracked ones."""
        specs = [name if name[0] == ":" else str(call.shell.cwd / name) for name in names]
        known = [spec for spec in specs if spec[0] == ":" or inside(Path(spec).resolve(), root)]
        entries = git(root, "ls-files", "-z", *options, "--", *known) if known or not names else ""
        paths = {root / entry for entry in lines(entries, "\0")}
        return [file for file in call.work.under(root) if paths & {file, *file.parents}]

    work, verb, named, action = call.work, call.program, call.operands, "".join(call.operands[:1])
    named = [name.replace(UNKNOWN, "*") for name in named] if verb == "restore" or call.has("--") else named
    is_forced = call.has("-f", "--force", "--hard", "--discard-changes", "--reset")
    with_untracked = ("--cached", "--others", "--exclude-standard")
    if verb == "add":
        work.transfer(listed(named) if call.has("-u") else listed(named, *with_untracked), "disk", "index")
    elif verb == "commit":
        work.transfer(listed([]) if call.has("-a", "--all") else [], "disk", "index")
        work.transfer(work.under(root, "index"), "index", "commit")
    elif verb == "stash" and action in ("pop", "apply", "drop", "clear"):
        stashed = work.under(root, "stash")
        work.transfer(stashed if action in ("pop", "apply") else [], "stash", "disk")
        work.transfer(stashed if action != "apply" else [], "nowhere", "stash")
        if action in ("drop", "clear") and not stashed and git(root, "for-each-ref", "refs/stash"):
            work.dangers.append("a stash")
    elif verb == "stash" and action not in ("list", "show"):
        files = listed(call.after("--"), *(with_untracked if call.has("-u", "--include-untracked") else ()))
        for source, target in (("disk", "stash"), ("nowhere", "disk"), ("nowhere", "index")):
            work.transfer(files, source, target)
    elif verb == "clean" and is_forced and not call.has("-n"):
        spared = call.after("-e", "--exclude")
        which = [] if call.has("-x") else ["--exclude-standard", *(["--ignored"] if call.has("-X") else [])]
        which += [f"--exclude={pattern}" for pattern in spared]
        work.transfer(listed([name for name in named if name not in spared] or ["."], "-o", *which), "nowhere", "disk")
    elif verb in ("checkout", "restore", "rm") and named and (files := listed(named)):
        is_index_only = call.has("--staged", "--stage", "-S", "--cached") and not call.has("--worktree", "-W")
        if call.has("--staged", "-S", "--source") or is_forced or not listed(named[:1]):  # the first names a commit
            work.transfer(files, "nowhere", "index")
        work.transfer([] if is_index_only or (verb == "rm" and not is_forced) else files, "index", "disk")
    elif verb in ("reset", "checkout", "switch", "read-tree", "checkout-index") and is_forced:
        work.transfer(files := listed([]) + work.under(root, "index"), "nowhere", "index")
        work.transfer(files, "nowhere", "disk")
    elif verb == "worktree" and action == "remove" and is_forced:
        work.delete(call.paths()[-1])


def git_branches(call: Call, root: Path) -> None:
    """Note the commits that only a deleted or moved branch has."""
    branches, kept = call.after("-B", "-C") if call.program in ("checkout", "switch") else [], []
    if call.program == "branch" and call.has("-f", "--force", "-D"):
        branches = call.operands if call.has("-d", "-D", "--delete") else call.operands[:1]
    elif call.program == "reset" and call.has("--hard") and call.operands:
        branches, kept = lines(git(root, "branch", "--show-current")), call.operands[:1]
    elif call.program in ("merge", "push", "tag", "branch"):
        call.work.kept_branches.update(call.operands)
    others = [*(f"--exclude={name.replace(UNKNOWN, '*')}" for name in branches), "--branches", "--remotes", "--tags"]
    for name in set(branches) - call.work.kept_branches:
        call.work.note_commits(root, "--branches" if UNKNOWN in name else f"refs/heads/{name}", "--not", *others, *kept)


def shell_code(call: Call) -> str:
    if call.program in ("source", ".") and call.operands:
        return call.shell.source(read(call.paths()[0], SCRIPT_BYTES))
    if call.program in ("eval", "trap", "cmd"):  # cmd's options look like paths: rd /s /q
        return call.shell.script(re.sub(r"(^| )/[a-zA-Z](?= )", "", " ".join(call.arguments)))
    operands = [word for word in call.operands if word != "pipefail"]
    if operands and call.has("-c", "-Command"):
        return call.shell.script(*operands)
    script = read(call.shell.path(operands[0]), SCRIPT_BYTES) if operands else call.stdin
    return "" if call.has("-n") else call.shell.script(script, *operands)


def inline_code(call: Call) -> str:
    """In Python, JavaScript, Perl or Ruby, only a call with a literal path or command is seen."""
    code, text = "\n".join([*call.after("-c", "-e"), call.stdin]), r"""['"]([^'"]+)['"]"""
    for names in re.findall(rf"(?:rmtree|os\.remove|unlink\w*|rmSync|rm_rf?)[( ]{text}|{text}\)\.unlink", code):
        call.work.delete(call.shell.path("".join(names)))
    for command, words in re.findall(rf"(?:system|execSync|subprocess\.\w+)\(\s*(?:{text}|\[([^]]+))", code):
        call.shell.script(command or words.replace(",", " "))
    return UNKNOWN


def task(call: Call) -> str:
    """Follow a script of package.json, or a plain recipe of the Makefile."""
    name = next((word for word in call.operands if word not in ("run", "run-script")), "")
    if call.program == "make" and not call.has("-n", "-C", "-f"):
        for recipe in re.findall(rf"(?m)^{re.escape(name)}:.*\n((?:\t.*\n?)*)", read(call.shell.cwd / "Makefile")):
            call.shell.script(re.sub(r"(?m)^\t[@-]*(.*[^\\\n])$", r"( \1 )", recipe).replace("$$", "$"))
    elif call.program != "make" and (package := read(call.shell.cwd / "package.json")).startswith("{"):
        call.shell.script(json.loads(package).get("scripts", {}).get(name, ""))
    return UNKNOWN


HANDLERS: dict[str, Callable[[Call], str | None]] = {
    "rm|unlink|rimraf|remove-item|ri|del|rd": remove,
    "tee|truncate|shred|dd|set-content|clear-content|out-file": write,
    "cp|mv|ln|rsync|copy-item|move-item": copy,
    "tar|zip": archive,
    "find": find,
    "git": git_command,
    r"(ba|z|da)?sh|source|\.|eval|trap|cmd|pwsh|powershell": shell_code,
    r"python[\d.]*|node|perl|ruby": inline_code,
    "make|npm|pnpm|yarn|bun": task,
    "echo|printf": lambda call: " ".join(call.operands).replace("\\n", "\n") + "\n",
    "cat": lambda call: "".join(map(read, call.paths())) or call.stdin,
    "ls": lambda call: UNKNOWN if any(map(Path.is_dir, call.paths() or [Path()])) else "\n".join(call.operands),
    "get-childitem|gci": lambda call: "" if call.has("-Filter", "-Include") else "\n".join(call.operands),
    "grep|sort|head|tail": lambda call: call.stdin or UNKNOWN,  # any of its lines may pass
    "dirname": lambda call: os.path.dirname("".join(call.operands)) or ".",
    r"test|\[\[?": lambda call: call.work.tested.update(call.paths()),
    "mkdir": lambda call: call.work.new_folders.update(call.paths()),
    "mktemp": lambda call: str(TEMP_FOLDERS[0] / UNKNOWN),
    "pwd": lambda call: str(call.shell.cwd),
}
KNOWN = "|".join([*HANDLERS, *OUT_OF_REACH, WRAPPERS, RUNNERS, r"ssh|.*\.sh"])


def objection(event: dict[str, Any]) -> str:
    """Why to ask about a call, or "" if it loses nothing."""
    notes = TEMP_FOLDERS[0] / f"block_destructive-{Path(event['session_id']).name}"
    work = Work(own={Path(name) for name in lines(read(notes).replace(UNKNOWN, ""))})
    shell = Shell(work, Path(event["cwd"]).resolve(), {"TMPDIR": str(TEMP_FOLDERS[0]), **os.environ})
    if event["tool_name"] == "Write":  # only to note a new file as Claude's own
        work.own.update(path for path in [shell.path(event["tool_input"]["file_path"])] if not os.path.lexists(path))
    command = event["tool_input"].get("command", "")
    for pattern, replacement in POWERSHELL.items() if event["tool_name"] == "PowerShell" else ():
        command = re.sub(pattern, replacement, command, flags=re.I)
    shell.script(command)
    if work.own or notes.exists():
        notes.write_text("\n".join(map(str, work.own)), "utf-8", "replace")
    if lost := sorted(repr(os.path.relpath(file, event["cwd"])) for file in work.seen - set(work.copies.values())):
        more = f" and {len(lost) - 5} more" if lost[5:] else ""
        work.dangers.append(f"work that git cannot bring back: {', '.join(lost[:5])}{more}")
    return f"This could destroy {'; and '.join(dict.fromkeys(work.dangers))}." if work.dangers else ""


if __name__ == "__main__":
    try:
        decision, reason = DECISION, objection(json.load(sys.stdin.buffer))
    except CatastropheError as error:
        decision, reason = "deny", str(error)
    except Exception as error:
        decision, reason = DECISION, f"The guard could not check this command: {type(error).__name__}: {error}"
    if reason:
        answer = {"hookEventName": "PreToolUse", "permissionDecision": decision, "permissionDecisionReason": reason}
        print(json.dumps({"hookSpecificOutput": answer}))
