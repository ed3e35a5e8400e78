"""Which files a project's own scripts and git hooks run a tool on. The commands are read, never run."""

import functools
import itertools
import json
import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from handrail.core import globs
from handrail.core.paths import is_within
from handrail.toolchain import settings
from handrail.toolchain.evidence import TASK_FILES, matching_files
from handrail.toolchain.file_context import FileContext

_LINT_STAGED = ".lintstagedrc .lintstagedrc.* lint-staged.config.* .nano-staged.*"
_SCRIPT_KEYS = ("scripts", "tasks", "targets", "wireit", "husky", "simple-git-hooks")  # of a JSON manifest
_FOLDED_BLOCK = r"(?m)^([ -]*\w+:) *>-?\n(?=( +))((?:\2.*\n)+)"
_LIST_OF_WORDS = r"""(?<![\w"'])["'][^"'\s]+["'](?:,\s*(?:["'][^"'\s]+["']|\*\w+))+"""  # "black", "src", as in nox
_ACTION = (
    r"(?m)^(?P<indent>[ -]*)uses: *(?P<name>psf/black|\w[\w-]*/ruff-action)@.*\n"
    r"(?P<inputs>(?: +(?:with|args|options|src|version[\w-]*|jupyter):.*\n)*)"
)
_ASSIGNMENT = r"""(?m)^(?:export +)?(\w+) *([:?+]?)= *[\[(]?["']?(.*?)["']?,?(?:\]|(?<![\w}])\))? *$"""
_VARIABLE = r"(?:\$[({]?|\{\{ *|(?<= )\*)(\w+)(?: *\}\}|[)}])?"  # of make, a shell, just, and Python's *files
_MAX_VALUE = 10_000  # characters: variables that double each other grow without bound
_NOT_A_COMMAND = r"\b(install|add|echo|printf)[\s(]|\b(name|desc|description|help)\s*[:=]|\s#"
_WORD = r""""[^"]*"|'[^']*'|[^\s"']+"""
_END_OF_COMMAND = r"&&|\|\||;|\s[|>#&]|\s\d>"
_PATH_OR_GLOB = r"/|\*[.*]|\*$|\{.*,"
_COMPUTED = r"[$`]|\{[{}]|\*\w"  # a variable, a command's output, find's {} or Python's *files
_LISTING = r"\b(find|git ls-files) ((?:\\[()]|[^|)`])*?)(?:-exec|[|)`])"
_EXCLUDING_OPTIONS = ("--exclude", "--extend-exclude", "--skip", "--skip-glob")
_FILE_OPTIONS = r"--(config.*|plugin.*|.*-(path|location|dir))"
_EXTENDED_GLOB = r"([@+?]?)\(([^()]*)\)"


class Invocation(NamedTuple):
    """One command that runs a tool. With no `targets`, its files are worked out only when it runs."""

    folder: str
    arguments: str
    targets: list[str]
    excluded: list[str]

    def covers(self, path: str) -> bool:
        def is_among(patterns: list[str]) -> bool:
            return any(globs.matches(pattern, path, self.folder) for pattern in patterns)

        return is_among(self.targets) and not is_among(self.excluded)

    def sets_scope(self) -> bool:
        """False if it only tidies up single files, as a code generator's last step does."""
        paths = [os.path.join(self.folder, target) for target in self.targets]
        return not paths or not all(map(os.path.isfile, paths))


def invocations(context: FileContext, command: str, *, defaults_to_folder: bool) -> list[Invocation]:
    """The commands that match the pattern `command`, in the folders above a file, nearest first."""
    folders = context.folders if command else ()
    return [found for folder in folders for found in _in_folder(folder, command, defaults_to_folder)]


@functools.cache
def _in_folder(folder: str, command: str, defaults_to_folder: bool) -> list[Invocation]:
    pattern = re.compile(rf"""(?<![\w.@-])(?:{command})(?:@[\w.]+)?(?=[\s"'`]|$)(?!["']\s*:)""", re.MULTILINE)
    staged = [settings.text(path) for path in matching_files(folder, _LINT_STAGED)]
    scripts = []
    for path in matching_files(folder, TASK_FILES):
        if path.endswith(".json"):
            manifest = settings.json_object(path)
            staged.append(json.dumps([manifest.get("lint-staged"), manifest.get("nano-staged")], indent=0))
            scripts.append("\n".join(_strings([manifest.get(key) for key in _SCRIPT_KEYS])))
        elif re.search(command, text := _joined(settings.text(path))):
            scripts.append(_with_variables(text))
    package = settings.json_object(os.path.join(folder, "package.json"))
    scripts, staged = ([_with_npm_scripts(text, package) for text in texts] for texts in (scripts, staged))
    return [
        *(found for text in scripts for found in _in_script(text, folder, pattern, defaults_to_folder)),
        *(found for text in staged for found in _in_lint_staged(text, folder, pattern)),
    ]


def _strings(value: object) -> list[str]:
    """Those of a JSON value, at any depth."""
    if isinstance(value, dict):
        return _strings(list(value.values()))
    if isinstance(value, list):
        return [text for item in value for text in _strings(item)]
    return [value] if isinstance(value, str) else []


def _joined(script: str) -> str:
    """A script with each command on one line, as a shell would be given it."""
    script = script.replace("\\\n", " ")
    script = re.sub(_FOLDED_BLOCK, lambda block: f"{block[1]} {' '.join(block[3].split())}\n", script)
    script = re.sub(_LIST_OF_WORDS, lambda words: re.sub(r"""["',\s]+""", " ", words[0]), script)
    script = re.sub(r"defaults:\s+run:\s+(?:shell:.*\s+)?", "", script)  # so a job's folder stands beside its steps
    return re.sub(_ACTION, _command_of_action, script)


def _command_of_action(step: re.Match[str]) -> str:
    inputs = dict(re.findall(r"""(\w+): *["']?(.*?)["']?$""", step["inputs"], re.MULTILINE))
    tool = "black" if step["name"] == "psf/black" else f"ruff {inputs.get('args', 'check')}"
    return f"{step['indent']}run: {tool} {inputs.get('options', '')} {inputs.get('src', '.')}\n"


def _with_variables(script: str) -> str:
    """A script with the values of its plain variables filled in."""
    values: dict[str, str] = {}

    def filled_in(text: str) -> str:
        return re.sub(_VARIABLE, lambda use: values.get(use[1], use[0]), text)

    script = re.sub(r"\{(?:pos)?args:([^{}]*)\}", r"\1", script).replace("{toxinidir}", ".")
    for name, operator, value in re.findall(_ASSIGNMENT, script):
        earlier = values.get(name, "") if operator == "+" else ""
        values[name] = f"{earlier} {filled_in(value)}".strip()[:_MAX_VALUE]
    return filled_in(script)


def _with_npm_scripts(text: str, package: dict[str, object]) -> str:
    """With what `npm run NAME --` and `$npm_package_config_NAME` stand for."""

    def look_up(section: str, use: re.Match[str]) -> str:
        values = package.get(section)
        return str(values.get(use[1], use[0])) if isinstance(values, dict) else use[0]

    text = re.sub(r"\b(?:npm|pnpm|yarn|bun)(?: run)? ([\w:-]+)(?: --(?= ))?", lambda use: look_up("scripts", use), text)
    return re.sub(r"\$npm_package_config_(\w+)", lambda use: look_up("config", use), text)


def _in_script(script: str, folder: str, pattern: re.Pattern[str], defaults_to_folder: bool) -> Iterator[Invocation]:
    lines = script.split("\n")
    for number, line in enumerate(lines):
        for found in pattern.finditer(line):
            before, after = line[: found.start()], line[found.end() :]
            if re.search(_NOT_A_COMMAND, re.split(r"&&|;", before)[-1]):
                continue
            if before.count('"') % 2:  # the command is a string, and ends with it
                after = re.split(r'(?<!\\)"', after)[0]
            arguments = re.split(_END_OF_COMMAND, after)[0].rstrip(" ,]")
            cwd = _working_folder(folder, lines, number, before)
            listing = re.search(_LISTING, line)
            targets, excluded = _listed_by(listing[1], listing[2]) if listing else _operands(arguments, cwd)
            excluded += _yaml_setting(lines, number, "exclude")
            if re.search(r"\{\w+_files\}|\{files\}", arguments):  # lefthook, whose globs start at the top
                listed = map(_plain_glob, _yaml_setting(lines, number, "glob") or ["*"])
                root = os.path.relpath(cwd, folder)
                targets = [glob if "/" in glob else f"{root}/**/{glob}" for glob in listed]
                yield Invocation(folder, arguments, targets, excluded)
            elif targets or listing or "xargs" in before or re.search(_COMPUTED, arguments):
                yield Invocation(cwd, arguments, targets, excluded)
            elif defaults_to_folder:
                yield Invocation(cwd, arguments, ["."], excluded)


def _working_folder(folder: str, lines: list[str], number: int, before: str) -> str:
    """Where a command runs, given its step's settings and each `cd` in its block or `before` it on its line."""
    column = _key_column(lines[number])
    block = itertools.takewhile(lambda line: _key_column(line) >= column, reversed(lines[:number]))
    earlier = [line for line in block if re.fullmatch(r" *cd +\S+( *\|\| *exit.*)?", line)]
    steps = [
        *_yaml_setting(lines, number, "working-directory|dir|root"),
        *re.findall(r"""\bcd +["']?([\w./-]+)""", "\n".join([*reversed(earlier), before])),
    ]
    cwd = os.path.normpath(os.path.join(folder, *steps))
    return cwd if is_within(cwd, folder) and os.path.isdir(cwd) else folder  # else some step was not understood


def _operands(arguments: str, folder: str) -> tuple[list[str], list[str]]:
    """The globs of the files that a command names, and of those that it leaves out."""
    targets: list[str] = []
    excluded: list[str] = []
    words = [word.strip("\"'\\") for word in re.findall(_WORD, re.sub(r"(--[\w-]+)=", r"\1 ", arguments))]
    for option, word in zip(["", *words], words):
        if word.count(")") > word.count("("):
            word = word.rstrip(")")
        if not word or word.startswith("-") or re.fullmatch(_FILE_OPTIONS, option) or "$" in word:
            continue
        exists = os.path.exists(os.path.join(folder, word))
        # black's --force-exclude takes a pattern, and ruff's takes nothing.
        if option in _EXCLUDING_OPTIONS or (option == "--force-exclude" and not exists):
            excluded += filter(None, (name.strip("()/^") for name in re.split(r"[,|]", word)))
        elif word.startswith("!"):
            excluded.append(_from_folder(word[1:]))
        elif exists or re.search(_PATH_OR_GLOB, word):
            targets.append(_from_folder(word.removesuffix("...")))  # Go's ./...
    return targets, excluded


def _listed_by(program: str, arguments: str) -> tuple[list[str], list[str]]:
    """As `_operands`, for a `find` or `git ls-files` that hands the tool its files."""
    words = [word.strip("\"'").replace("\\", "") for word in re.findall(_WORD, arguments)]
    if "$" in arguments or "-regex" in words or "-iregex" in words:
        return [], []
    if program != "find":
        # In a pathspec, a star matches slashes too.
        paths = [word.replace("/*.", "/**/*.") for word in words if not word.startswith("-")]
        negated = [re.sub(r"^:(!:?|\^|\(exclude\))", "", path) for path in paths if path.startswith(":")]
        return [path for path in paths if not path.startswith(":")], negated
    folders = list(itertools.takewhile(lambda word: word[:1] not in "-(!", words)) or ["."]
    names, excluded = [], []
    for negation, test, value, action in zip(["", *words], words, words[1:], [*words[2:], ""]):
        if test in ("-name", "-iname", "-path") and (negation in ("!", "-not") or action == "-prune"):
            excluded.append(re.sub(r"^\*/", "**/", value))
        elif test in ("-name", "-iname"):
            names.append(value)
    return [_from_folder(f"{start}/**/{name}") for start in folders for name in names or ["*"]], excluded


def _from_folder(word: str) -> str:
    """A shell's glob in the config's dialect, where one without a slash would match at any depth."""
    path = os.path.normpath(_plain_glob(word))
    return path if path == "." else f"./{path}"


def _plain_glob(glob: str) -> str:
    """With `+(js|ts)` and `{js}` written as `{js,ts}` and `{js,js}`."""

    def braces(group: re.Match[str]) -> str:
        return "{" + group[2].replace("|", ",") + (",}" if group[1] == "?" else "}")

    return re.sub(r"\{([^{},]+)\}", r"{\1,\1}", re.sub(_EXTENDED_GLOB, braces, glob))


def _in_lint_staged(config: str, folder: str, pattern: re.Pattern[str]) -> Iterator[Invocation]:
    """In each of its formats, a glob is followed by its commands."""
    config = re.sub(r"""(?m)^([^"'\s]+):(?=\s)""", r'"\1":', config)  # YAML needs no quotes
    _, *pieces = re.split(r"""["']([^"'\s]*[*.][^"'\s]*)["']\s*:""", config)
    for glob, commands in zip(pieces[::2], pieces[1::2]):
        if found := pattern.search(commands):
            arguments = re.split(r"""["'`\n]""", commands[found.end() :])[0]
            if negated := re.fullmatch(r"!\((.*)\)", glob):
                yield Invocation(folder, arguments, ["."], negated[1].split("|"))
            else:
                yield Invocation(folder, arguments, [_plain_glob(glob)], [])


def _yaml_setting(lines: list[str], number: int, keys: str) -> list[str]:
    """The value or values of a key, in the innermost mapping around a line that has it.

    It goes by indentation, as a YAML library may be missing and would cost a process for each file.
    """
    column = _key_column(lines[number])
    while column:
        start = number
        while start and _key_column(lines[start]) >= column and not _starts_item(lines[start], column):
            start -= 1
        end = number + 1
        while end < len(lines) and _key_column(lines[end]) >= column and not _starts_item(lines[end], column):
            end += 1
        key = rf"(?m)^[ -]{{{column}}}(?:{keys}):(.*(?:\n {{{column},}}- .*)*)"
        if found := re.search(key, "\n".join(lines[start:end])):
            values = re.findall(r""""([^"]+)"|'([^']+)'|([^\s\[\],-]\S*)""", found[1].partition(" #")[0])
            return ["".join(value) for value in values]
        while start and _key_column(lines[start]) >= column:
            start -= 1
        number, column = start, _key_column(lines[start]) if start else 0
    return []


def _key_column(line: str) -> int:
    """Where a line's text starts. A blank line belongs to whatever block is around it."""
    return len(line) - len(line.lstrip(" -")) if line.strip() else 10_000


def _starts_item(line: str, column: int) -> bool:
    return "-" in line[:column] and _key_column(line) == column
