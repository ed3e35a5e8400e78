"""JavaScript's package managers: the scripts of a `package.json`, and the programs that they start."""

import fnmatch
import json
import os
import re
from collections.abc import Iterator

from handrail.core.annotations import Any
from handrail.core.paths import ancestors
from handrail.shell import UNKNOWN
from handrail.simulate.call import Call, Run, Script, Steps, UnknownInput, UnmodelledEffects
from handrail.simulate.commands import by_rows
from handrail.simulate.options import Options, without_leading

# `filter` picks workspaces, `recursive` takes them all, and `dir` is the folder to start in.
_OPTIONS = {
    "npm": "C|prefix|dir= w|workspace|filter= workspaces|recursive package= c|call= loglevel= registry= cache=",
    "pnpm": "C|prefix|dir= F|filter-prod|filter= r|recursive w|workspace-root package= c|shell-mode reporter= "
    "loglevel= workspace-concurrency=",
    "yarn": "cwd|dir= p|package= T|top-level|workspace-root",
    "bun": "cwd|dir= F|filter= workspaces|recursive e|p|print|eval= r|preload= env-file= d|define= elide-lines= "
    "require= import= port= conditions= shell= l|loader= tsconfig-override=",
    "npx": "prefix|dir= w|workspace|filter= p|package= c|call= registry= cache=",
}
_RUN = ("run", "run-script", "rum", "urn")
_SCRIPT_SHORTHANDS = ("t", "tst", "test", "start", "stop", "restart")
# A script of one of these names is reached only through `run`.
_COMMON_VERBS = "add audit create help info init install link outdated patch publish remove unlink why"
_BUILT_IN_VERBS = {
    "pnpm": f"{_COMMON_VERBS} approve-builds bin config dedupe deploy doctor env fetch i import licenses list ln ls "
    "pack prune rb rebuild rm root setup store un uninstall unpublish up update upgrade version view",
    "yarn": f"{_COMMON_VERBS} autoclean bin cache check config dedupe explain global import licenses list pack plugin "
    "rebuild set tag unplug up upgrade version versions",
    "bun": f"{_COMMON_VERBS} a build c i pm repl rm test update upgrade",
}
_SOURCE_FILES = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts")


class Package:
    """A folder with a manifest. One that is missing or broken has no scripts."""

    def __init__(self, call: Call, folder: str, manifest: str = "package.json") -> None:
        self.folder = folder
        self.path = os.path.join(folder, manifest)
        try:
            fields = json.loads(call.disk.text(self.path))
        except (ValueError, RecursionError):
            fields = {}
        self.fields: dict[str, Any] = fields if isinstance(fields, dict) else {}
        self.name = str(self.fields.get("name", ""))
        self.scripts = self.table("scripts")

    def table(self, name: str) -> dict[str, Any]:
        value = self.fields.get(name)
        return value if isinstance(value, dict) else {}


def nearest_package(call: Call, start: str, manifest: str = "package.json") -> Package:
    folders = (each for each in ancestors(os.path.normpath(start)) if call.disk.kind(os.path.join(each, manifest)))
    return Package(call, next(folders, start), manifest)


# Package managers


def manager(call: Call) -> Steps:
    options, verb, rest = _command_line(call)
    folder = call.path(options.get("dir", "."))
    if "eval" in options:
        yield Run(["node", "-e", options.get("eval")], cwd=folder)
    elif verb == "create" or (verb == "init" and call.name == "npm" and Options(rest).operands):
        yield from _create(rest)
    elif call.name == "yarn" and verb == "npm":
        yield Run(["npm", *rest])
    elif call.name == "yarn" and verb in ("workspace", "workspaces"):
        yield from _yarn_workspaces(call, verb, rest)
    elif verb in ("exec", "dlx", "x"):
        yield from _execute(call, options, rest)
    elif verb in _RUN and rest:
        yield from _run(call, options, rest[0], rest[1:])
    elif call.name in ("npm", "pnpm") and verb in _SCRIPT_SHORTHANDS:
        yield from _run(call, options, "test" if verb in ("t", "tst") else verb, rest)
    elif call.name != "npm" and verb and verb not in _BUILT_IN_VERBS[call.name].split():
        yield from _run(call, options, verb, rest)
    else:
        yield from by_rows(call)


def _command_line(call: Call) -> tuple[Options, str, list[str]]:
    """The manager's own options, its verb, and the words that are left for a script or a program."""
    spec = _OPTIONS[call.name]
    arguments = ["--workspaces" if word == "-ws" else word for word in call.args]
    options = Options(arguments, spec, in_order=True)
    verb, *rest = options.operands or [""]
    if call.name == "npm" and verb in (*_RUN, *_SCRIPT_SHORTHANDS):  # npm takes every option before `--` for itself
        options = Options(arguments, spec)
        return options, verb, options.operands[1:]
    if verb in (*_RUN, "exec", "dlx", "x"):
        options = Options(arguments[: -len(rest) - 1] + rest, spec, in_order=True)
        return options, verb, options.operands
    return options, verb, rest


def _run(call: Call, options: Options, name: str, arguments: list[str]) -> Steps:
    """A script, or else a source file or an installed program of that name."""
    for package in _chosen_packages(call, options):
        if name in package.scripts:
            names = [name] if "ignore-scripts" in options else [f"pre{name}", name, f"post{name}"]
            for each in names:
                yield from _script(call, package, each, without_leading("--", arguments) if each == name else [])
        elif call.name != "npm" and not options.any_of("filter", "recursive"):
            folder = call.path(options.get("dir", "."))
            yield Run(["node", name, *arguments] if name.endswith(_SOURCE_FILES) else [name, *arguments], cwd=folder)
    yield UnmodelledEffects()


def _script(call: Call, package: Package, name: str, arguments: list[str]) -> Steps:
    marks = {"npm_package_json": package.path, "npm_lifecycle_event": name}
    is_running = all(call.environment.get(variable) == value for variable, value in marks.items())
    if name in package.scripts and not is_running:
        line = str(package.scripts[name]) + (' "$@"' if arguments else "")
        yield Script(line, ["sh", *arguments], cwd=package.folder, variables=marks, from_script_file=True)


def npx(call: Call) -> Steps:
    options = Options(call.args, _OPTIONS["npx"], in_order=True)
    return _execute(call, options, options.operands)


def _execute(call: Call, options: Options, words: list[str]) -> Steps:
    folders = [call.path(options.get("dir", "."))]
    if options.any_of("filter", "recursive", "workspace-root"):
        folders = [package.folder for package in _chosen_packages(call, options)]
    is_line = "shell-mode" in options or (len(words) == 1 and " " in words[0])
    for folder in folders:
        if "call" in options or is_line:
            yield Script(options.get("call") or " ".join(words), cwd=folder)
        elif words:
            yield Run([_program_of(words[0]), *without_leading("--", words[1:])], cwd=folder)


def _program_of(package: str) -> str:
    """`prisma@5` starts `prisma`, and `@railway/cli` starts `railway`."""
    name = package[:1] + package[1:].partition("@")[0]
    if not name.startswith("@"):
        return name.removesuffix("-tools")
    scope, _, name = name[1:].partition("/")
    return {"cli": "ng" if scope == "angular" else scope, "create": f"create-{scope}"}.get(name, name)


def _create(arguments: list[str]) -> Steps:
    """`npm create vite` starts `create-vite`."""
    template, *rest = Options(arguments, in_order=True).operands or [""]
    name = template.lstrip("@").partition("@")[0].rpartition("/")[2]
    yield Run([f"create-{name}", *(word for word in rest if word != "--")])


def deno(call: Call) -> Steps:
    from handrail.simulate.commands import inline

    verb, *rest = Options(call.args, in_order=True).operands or [""]
    options = Options(rest, "c|config= cwd=", in_order=True)
    if verb == "task":
        tasks = nearest_package(call, call.cwd, "deno.json")
        tasks.scripts = {
            name: task.get("command", "") if isinstance(task, dict) else task
            for name, task in tasks.table("tasks").items()
        }
        package = tasks if options.first in tasks.scripts else nearest_package(call, call.cwd)
        yield from _script(call, package, options.first, options.operands[1:])
        yield UnmodelledEffects()
    elif options.first.startswith("npm:"):
        yield Run([_program_of(options.first.removeprefix("npm:")), *options.operands[1:]])
    else:
        yield from inline.interpreter(call)


# Workspaces


def _chosen_packages(call: Call, options: Options) -> list[Package]:
    start = call.path(options.get("dir", "."))
    if not options.any_of("filter", "recursive", "workspace-root"):
        return [nearest_package(call, start)]
    root, patterns = _workspace_root(call, start)
    if "workspace-root" in options or not (patterns or "filter" in options):
        return [Package(call, root)]
    if not call.may_read_disk():
        call.perform(UnknownInput())
    members = set(_matching_folders(call, root, [pattern for pattern in patterns if pattern[:1] != "!"]))
    members -= set(_matching_folders(call, root, [pattern[1:] for pattern in patterns if pattern[:1] == "!"]))
    packages = [Package(call, folder) for folder in sorted(members)]
    wanted = [selector for selector in options.all("filter") if selector[:1] != "!"] or ["*"]
    unwanted = [selector[1:] for selector in options.all("filter") if selector[:1] == "!"]
    return [each for each in packages if _is_selected(each, wanted, start) and not _is_selected(each, unwanted, start)]


def _workspace_root(call: Call, start: str) -> tuple[str, list[str]]:
    """The top of a monorepo, and the globs of its members."""
    for folder in ancestors(os.path.normpath(start)):
        if call.disk.kind(listing := os.path.join(folder, "pnpm-workspace.yaml")):
            section = re.search(r"(?ms)^packages:(.*?)(?=^\w|\Z)", re.sub("#.*", "", call.disk.text(listing)))
            return folder, re.findall(r"[!\w.*][\w.*/@-]*", section[1]) if section else []
        package = Package(call, folder)
        patterns = package.table("workspaces").get("packages") or package.fields.get("workspaces")
        if isinstance(patterns, list):
            return folder, [str(pattern) for pattern in patterns]
    return start, []


def _matching_folders(call: Call, root: str, patterns: list[str]) -> Iterator[str]:
    for pattern in patterns:
        for manifest in call.glob(f"{pattern.rstrip('/')}/package.json", root, set()) or []:
            yield os.path.normpath(os.path.join(root, os.path.dirname(manifest)))


def _is_selected(package: Package, selectors: list[str], start: str) -> bool:
    """A selector is a glob of names or of folders. The dependencies that `...` adds are not worked out."""
    for selector in (each.removeprefix("...").removesuffix("...").strip("^{}") for each in selectors):
        folder = os.path.normpath(os.path.join(start, selector))
        if fnmatch.filter([package.name, package.name.partition("/")[2]], selector):
            return True
        if fnmatch.filter([package.folder, os.path.dirname(package.folder)], folder):
            return True
    return False


def _yarn_workspaces(call: Call, verb: str, arguments: list[str]) -> Steps:
    options = Options(arguments, "j|jobs= include= exclude= from=", in_order=True)
    first, *rest = options.operands or [""]
    if verb == "workspace":
        selectors = [first]
    elif first in ("foreach", "run"):
        options = Options(rest, "j|jobs= from|include= exclude=", in_order=True)
        selectors = [*options.all("include"), *(f"!{name}" for name in options.all("exclude"))]
        rest = options.operands
    else:
        return
    for package in _workspaces(call, selectors):
        yield Run(["yarn", *rest], cwd=package.folder)


def _workspaces(call: Call, selectors: list[str]) -> list[Package]:
    return _chosen_packages(call, Options(["--recursive", *(f"--filter={selector}" for selector in selectors)]))


def monorepo_runner(call: Call) -> Steps:
    """`turbo` and `lerna` run the script of one name in every workspace."""
    options = Options(call.args, "F|scope|filter= concurrency= cache-dir= log-order= output-logs= ui= env-mode=")
    tasks = without_leading("run", options.operands[: options.before_dashes])
    if call.name == "lerna" and options.first == "exec":
        for package in _workspaces(call, options.all("filter")):
            yield Script(" ".join(options.operands[1:]), cwd=package.folder)
    elif tasks and (call.name == "turbo" or options.first == "run"):
        for package in _workspaces(call, options.all("filter")):
            for task in tasks:
                yield from _script(call, package, task, [])
    yield UnmodelledEffects()


# Helpers that scripts use


def rimraf(call: Call) -> Steps:
    """It expands globs itself, so that scripts can quote them. `del` also takes `!` for what to spare."""
    options = Options(call.args, "d|dry-run help version")
    if options.any_of("dry-run", "help", "version"):
        return
    spared = {name for word in options.operands if word[:1] == "!" for name in _matching(call, word[1:])}
    names = (name for word in options.operands if word[:1] != "!" for name in _matching(call, word))
    yield Run(["rm", "-rf", "--", *(name for name in names if name not in spared)])


def _matching(call: Call, pattern: str) -> list[str]:
    if "*" not in pattern or UNKNOWN in pattern:
        return [pattern]
    names = call.glob(pattern, call.cwd, set())
    return [pattern.replace("*", UNKNOWN)] if names is None else names


def run_all(call: Call) -> Steps:
    """`npm-run-all` and its short forms take the names of scripts, with wildcards."""
    scripts = nearest_package(call, call.cwd).scripts
    for task in Options(call.args, "max-parallel=").operands:
        pattern, *arguments = task.split() or [""]
        # One `*` stays within a part of a name such as `build:css:watch`.
        names = [name for name in fnmatch.filter(scripts, pattern) if name.count(":") == pattern.count(":")]
        for name in fnmatch.filter(scripts, pattern) if "**" in pattern else names:
            yield Run(["npm", "run", name, *arguments])


def concurrently(call: Call) -> Steps:
    for line in Options(call.args, "n|names= c|prefix-colors= p|prefix= s|success=").operands:
        runner, _, script = line.partition(":")
        yield Run(["run-s", script]) if runner in _OPTIONS else Script(line)


def nr(call: Call) -> Steps:
    yield Run(["npm", "run", *call.args[:1], "--", *call.args[1:]])
