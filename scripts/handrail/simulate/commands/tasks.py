"""Project managers and task runners: the tasks that a project's file defines, and the programs that `run` starts."""

from __future__ import annotations

import os
import re

from handrail.core.annotations import Struct
from handrail.core.paths import ancestors
from handrail.shell import UNKNOWN
from handrail.simulate.call import Call, Run, Script, Steps, UnmodelledEffects
from handrail.simulate.commands.packages import nearest_package
from handrail.simulate.options import Options, read_usage, without_leading

_UV = (
    "w|with= with-editable= with-requirements= p|python= project= directory|chdir= extra= group= no-group= only-group= "
    "package= env-file= from= index= i|index-url= extra-index-url= config-file= cache-dir= color= m|module s|script "
    "no-extra= python-platform= default-index= f|find-links= index-strategy= keyring-provider= P|upgrade-package= "
    "resolution= prerelease= exclude-newer= reinstall-package= refresh-package= link-mode= C|config-setting= "
    "c|constraints= b|build-constraints= overrides= allow-insecure-host= torch-backend= reinstall refresh upgrade"
)
_OPTIONS = {
    **dict.fromkeys(("uv", "uvx"), _UV),
    "poetry": "C|directory|chdir= P|project=",
    "pdm": "p|project= venv= k|skip=",
    "hatch": "e|env= p|project=",
    "pipx": "spec= python= pip-args= index-url=",
    "pixi": "e|environment= manifest-path=",
    "poe": "C|directory|chdir=",
    "mise": "C|cd|chdir= E|env= j|jobs= c|command= n|dry-run",
}
# The files and TOML tables that define each runner's tasks.
_TASK_TABLES = {
    "pdm": {"pyproject.toml": "tool.pdm.scripts"},
    "rye": {"pyproject.toml": "tool.rye.scripts"},
    "poe": {"pyproject.toml": "tool.poe.tasks"},
    "task": {"pyproject.toml": "tool.taskipy.tasks"},
    "hatch": {"hatch.toml": "envs.{env}.scripts", "pyproject.toml": "tool.hatch.envs.{env}.scripts"},
    "pixi": {"pixi.toml": "tasks", "pyproject.toml": "tool.pixi.tasks"},
    "pipenv": {"Pipfile": "scripts"},
    "mise": {"mise.toml": "tasks", ".mise.toml": "tasks"},
}
_COMMAND_KEYS = ("cmd", "shell", "run", "composite", "sequence", "chain", "depends", "depends-on", "deps")
_PLACEHOLDER = r"\{\{(.*?)\}\}"
_STRING = r'''"""[\s\S]*?"""|\'\'\'[\s\S]*?\'\'\'|"(?:\\.|[^"\\\n])*"|'[^'\n]*\''''


class Tasks(Struct):
    """The tasks of one file, each as shell lines. A line that is only another task's name stands for that task."""

    folder: str
    lines: dict[str, list[str]]

    def run(self, name: str, arguments: list[str]) -> Steps:
        pending, seen = [name], set()
        while pending:
            line = pending.pop()
            if line in self.lines and line not in seen:
                seen.add(line)
                pending += reversed(self.lines[line])
            elif line != name:
                text = re.sub(_PLACEHOLDER, UNKNOWN, re.sub(r"\{args(:[^}]*)?\}", "", line)).rstrip()
                text += ' "$@"' if arguments else ""
                yield Script(text, ["sh", *arguments], cwd=self.folder, from_script_file=True)
        yield UnmodelledEffects()


def _nearest(call: Call, start: str, names: tuple[str, ...]) -> tuple[str, str]:
    """The path and text of the closest file with one of these names."""
    paths = (os.path.join(folder, name) for folder in ancestors(os.path.normpath(start)) for name in names)
    path = next((path for path in paths if call.disk.kind(path) == "file"), "")
    return path, call.disk.text(path) if path else ""


# Python's managers, and mise


def manager(call: Call) -> Steps:
    """`MANAGER run NAME`, where the name is a task's, a Python file's or a program's."""
    spec = _OPTIONS.get(call.name, "")
    verb, *rest = Options(call.args, spec, in_order=True).operands or [""]
    if call.name == "uv" and (verb == "venv" or [verb, *rest[:1]] == ["tool", "run"]):
        yield Run(["venv", *rest] if verb == "venv" else ["uvx", *rest[1:]])
    elif options := read_usage(call.name if call.name in ("uvx", "poe") else f"{call.name} run", spec, call.args):
        yield from _run(call, options)
    else:
        yield UnmodelledEffects()


def _run(call: Call, options: Options) -> Steps:
    name, *arguments = options.operands or [""]
    cwd = call.path(options.get("chdir", "."))
    environment = options.get("env", "default")
    if call.name == "hatch" and ":" in name:
        environment, _, name = name.partition(":")
    tasks = _toml_tasks(call, cwd, environment)
    if name in tasks.lines:
        yield from tasks.run(name, without_leading("--", arguments))
        return
    if "module" in options:
        argv = ["python", "-m", name]
    elif "script" in options or name == "-" or name.endswith((".py", ".pyw")):
        argv = ["python", name]
    else:
        argv = [re.split("@|==", name)[0] if call.name in ("uvx", "pipx") else name]
    files = [f"--env-file={path}" for path in options.all("env-file")]
    yield Run([*(["dotenv", *files, "--"] if files else []), *argv, *arguments], cwd=cwd)


def mise(call: Call) -> Steps:
    options = Options(call.args, _OPTIONS["mise"])
    verb, *rest = options.operands or [""]
    cwd = call.path(options.get("chdir", "."))
    if verb in ("exec", "x"):
        argv = options.operands[options.before_dashes :] if options.before_dashes else []
        yield Script(options.get("command"), cwd=cwd) if "command" in options else Run(argv, cwd=cwd)
    elif verb in ("run", "r") and rest and "dry-run" not in options:
        yield from _toml_tasks(call, cwd).run(rest[0], rest[1:])
    else:
        yield UnmodelledEffects()


def _toml_tasks(call: Call, start: str, environment: str = "") -> Tasks:
    tables = _TASK_TABLES.get(call.name, {})
    path, text = _nearest(call, start, tuple(tables))
    if not path:
        return Tasks(start, {})
    lines: dict[str, list[str]] = {}
    prefix = tables[os.path.basename(path)].format(env=environment) + "."
    for key, strings in _toml_strings(text):
        name, _, field = key.removeprefix(prefix).partition(".")
        if key.startswith(prefix) and field in ("", *_COMMAND_KEYS):
            is_one_command = field == "cmd" and len(strings) > 1
            lines.setdefault(name, []).extend([" ".join(strings)] if is_one_command else strings)
    return Tasks(os.path.dirname(path), lines)


def _toml_strings(text: str) -> list[tuple[str, list[str]]]:
    """Each dotted key with the strings of its value. Python 3.9 has no TOML parser, and tasks need no more of one."""
    key = r"""(?:[\w.-]|"[^"\n]*")+"""
    names = rf"^\[+(?P<table>{key})\]|^[ \t]*(?P<key>{key}) *=|[{{,] *(?P<field>[\w-]+) *="
    table = outer = ""
    found: list[tuple[str, list[str]]] = []
    for token in re.finditer(rf"(?m)#.*|{names}|(?P<string>{_STRING})", text):
        if token["table"]:
            table = token["table"].replace('"', "") + "."
        elif token["key"]:
            outer = table + token["key"].replace('"', "")
            found.append((outer, []))
        elif token["field"]:
            found.append((f"{outer}.{token['field']}", []))
        elif (string := token["string"]) and found:
            inside = string[3:-3] if string[:3] in ('"""', "'''") else string[1:-1]
            found[-1][1].append(re.sub(r'\\(["\\])', r"\1", inside) if string[0] == '"' else inside)
    return found


# Composer, just and Task


def composer(call: Call) -> Steps:
    options = Options(call.args, "d|working-dir=")
    verb, *rest = options.operands or [""]
    if verb == "exec":
        yield Run(rest)
        return
    package = nearest_package(call, call.path(options.get("working-dir", ".")), "composer.json")
    lines = {
        name: [str(line).removeprefix("@") for line in (script if isinstance(script, list) else [script])]
        for name, script in package.scripts.items()
    }
    name, *arguments = rest if verb in ("run", "run-script") and rest else [verb, *rest]
    yield from Tasks(package.folder, lines).run(name, arguments)


def just(call: Call) -> Steps:
    options = Options(call.args, "f|justfile= d|working-directory= n|dry-run l|list s|show= shell=", in_order=True)
    names = tuple(options.all("justfile")) or ("justfile", "Justfile", ".justfile")
    path, text = _nearest(call, call.cwd, names)
    yield UnmodelledEffects()
    if options.any_of("dry-run", "list", "show", "summary", "dump", "evaluate", "fmt", "help", "version"):
        return
    justfile = Justfile(text, call.path(options.get("working-directory", os.path.dirname(path))))
    words = list(options.operands)
    while words and "=" in words[0]:
        name, _, justfile.variables[name] = words.pop(0).partition("=")
    words = words or list(justfile.recipes)[:1]
    while words and words[0] in justfile.recipes:
        parameters = justfile.recipes[words[0]].parameters
        end = len(words) if any(name[0] in "+*" for name in parameters) else len(parameters) + 1
        yield from justfile.run(words[0], words[1:end])
        words = words[end:]


class Recipe:
    def __init__(self, parameters: str, dependencies: str, body: str) -> None:
        self.parameters = dict(re.findall(rf"([+*]?\$?[\w-]+)(?:=({_STRING}|\S+))?", parameters))
        self.dependencies = dependencies.partition("#")[0].split()
        self.lines = [line.strip() for line in body.replace("\\\n", " ").splitlines() if line.strip()]


class Justfile:
    """A variable is known if it is a plain string."""

    def __init__(self, text: str, folder: str) -> None:
        assignments = re.findall(rf"(?m)^(?:export +)?([\w-]+) *:= *({_STRING}) *(?:#.*)?$", text)
        header = r"""^@?([\w-]+)((?: (?:"[^"\n]*"|'[^'\n]*'|[^:\n'"])*)?):(?!=)(.*)"""
        recipes = re.findall(rf"(?m){header}((?:\n(?:[ \t].*)?$)*)", text)
        self.variables = {name: value[1:-1] for name, value in assignments}
        self.recipes = {name: Recipe(*parts) for name, *parts in recipes}
        self._folder = folder
        self._started: set[str] = set()

    def run(self, name: str, arguments: list[str]) -> Steps:
        if name not in self.recipes or name in self._started:
            return
        self._started.add(name)
        recipe, values = self.recipes[name], dict(self.variables)
        for place, (parameter, default) in enumerate(recipe.parameters.items()):
            given = arguments[place:] if parameter[0] in "+*" else arguments[place : place + 1]
            unset = "" if parameter[0] == "*" else UNKNOWN
            otherwise = default[1:-1] if default.endswith(("'", '"')) else unset
            values[parameter.lstrip("+*$")] = " ".join(given) or otherwise
        for dependency in recipe.dependencies:
            yield from self.run(dependency.strip("()"), [])
        lines = [re.sub(_PLACEHOLDER, lambda use: values.get(use[1].strip(), UNKNOWN), line) for line in recipe.lines]
        if lines and lines[0].startswith("#!"):
            lines = ["\n".join(lines)] if re.search(r"\b(ba|z)?sh\b", lines[0]) else []
        yield from (Script(line.lstrip("@-"), cwd=self._folder, from_script_file=True) for line in lines)


def task(call: Call) -> Steps:
    """Go's Task, or else Python's taskipy, which has the same name."""
    options = Options(call.args, "d|dir= t|taskfile= n|dry l|list a|list-all")
    start = call.path(options.get("dir", "."))
    path, text = _nearest(call, start, tuple(options.all("taskfile")) or ("Taskfile.yml", "Taskfile.yaml"))
    tasks = Tasks(os.path.dirname(path), _taskfile_lines(text)) if path else _toml_tasks(call, start)
    if not options.any_of("dry", "list", "list-all", "summary", "help"):
        for name in options.operands[: options.before_dashes] or ["default"]:
            yield from tasks.run(name, [])


def _taskfile_lines(text: str) -> dict[str, list[str]]:
    """The usual block style only. A task with a `dir` of its own is left out, since its paths would be wrong."""
    found = {}
    for name, body in _yaml_entries(_yaml_entries(text).get("tasks", "")).items():
        fields = _yaml_entries(body)
        items = re.split(r"(?m)^ *- +", "\n".join(fields.get(key, "") for key in ("deps", "cmds", "cmd")))
        lines = (re.sub(r"^(?:task:|cmd:)? *(?:[|>]-?\n)?", "", item.strip()) for item in items if item.strip())
        if "dir" not in fields:
            found[name] = [line[1:-1] if re.fullmatch(_STRING, line) else line for line in lines]
    return found


def _yaml_entries(text: str) -> dict[str, str]:
    """The text of each value of a block mapping."""
    first = re.search(r"(?m)^( *)[^\s#]", text)
    indent = first[1] if first else ""
    parts = re.split(rf"""(?m)^{indent}['"]?(\w[\w:.-]*)['"]?:(?=\s)""", text)
    return dict(zip(parts[1::2], parts[2::2]))
