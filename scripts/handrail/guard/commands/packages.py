"""JavaScript's package managers: the scripts of a `package.json`, and the programs that they start."""

from __future__ import annotations

import json
import os

from handrail import places
from handrail.guard.call import Run, Script, Unseen
from handrail.guard.commands import other
from handrail.guard.options import Options

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handrail.guard.call import Call, Handler, Steps

_OPTIONS = "C|dir|cwd|prefix= F|filter|workspace= p|package= c|call="
_NPM_SHORTHANDS = ("test", "start", "stop", "restart")


def manager(call: Call) -> Steps:
    if call.name == "bun" and call.args[:1] in (["-e"], ["--eval"], ["-p"], ["--print"]):
        yield Run(["node", *call.args])
        return
    before = Options(call.args, _OPTIONS, in_order=True)
    verb, *rest = before.operands or [""]
    if verb in ("exec", "dlx", "x"):
        yield from _execute(rest)
        return
    options = Options(call.args, _OPTIONS)
    if verb in ("run", "run-script"):
        verb, *rest = options.operands[1:] or [""]
    elif call.name == "npm" and verb not in _NPM_SHORTHANDS:
        verb = ""
    folder, scripts = _nearest_scripts(call, call.path(options.get("prefix", ".")))
    yield from other(call)
    yield Unseen()
    if verb in scripts and "workspace" not in options:
        for name in (f"pre{verb}", verb, f"post{verb}"):
            line = f'{scripts[name]} "$@"' if name == verb and rest else scripts.get(name, "")
            yield Script(str(line), ["sh", *rest], cwd=folder, is_stored=True)
    elif call.name != "npm" and verb not in ("install", "rm", "unlink"):
        yield Run([verb, *rest])  # the others run an installed program of that name


def _nearest_scripts(call: Call, start: str) -> tuple[str, dict[str, object]]:
    for folder in places.ancestors(os.path.normpath(start)):
        if call.disk.kind(path := os.path.join(folder, "package.json")):
            try:
                return folder, dict(json.loads(call.disk.text(path))["scripts"])
            except (ValueError, KeyError, TypeError):
                break
    return start, {}


def npx(call: Call) -> Steps:
    return _execute(call.args)


def _execute(arguments: list[str]) -> Steps:
    options = Options(arguments, _OPTIONS, in_order=True)
    if "call" in options:
        yield Script(options.get("call"))
    elif options.operands:
        program, *rest = options.operands
        yield Run([program[:1] + program[1:].partition("@")[0], *rest[rest[:1] == ["--"] :]])


COMMANDS: dict[str, Handler] = {
    **dict.fromkeys(("npm", "pnpm", "yarn", "bun"), manager),
    **dict.fromkeys(("npx", "bunx", "pnpx"), npx),
}
