"""Programs that generate a project or its files, and can be told to write over what is there."""

import os

from handrail.shell import UNKNOWN
from handrail.simulate.call import Call, Steps, UnmodelledEffects
from handrail.simulate.effects import Delete, Wipe
from handrail.simulate.options import Options

_OPTIONS = (
    "f|overwrite|overwrite-if-exists|force-clean|clear|force t|template= m|manager|pm|package-manager|packageManager= "
    "p|preset|python= d|database= o|output-dir|directory= e|example= prompt= c|css= j|javascript= style= org= "
    "project-name= platforms= data= y|yes h|help"
)
# The verb that each takes, and the place of the folder among the operands after it. Any `create-*` is like `venv`.
_USAGES = {
    **dict.fromkeys(("degit", "tiged", "giget"), ("", 1)),
    **dict.fromkeys(("rails", "ng", "laravel", "jekyll"), ("new", 0)),
    **dict.fromkeys(("vue", "flutter", "sv"), ("create", 0)),
    "nuxi": ("init", 0),
    "copier": ("copy", 1),
    "cookiecutter": ("", 1),
}
# These empty the folder first. The others write their template's files over what is there.
_EMPTYING = ("create-vite", "create-vue", "create-tauri-app", "create-rsbuild", "vue", "laravel", "venv", "virtualenv")


def scaffolder(call: Call) -> Steps:
    verb, place = _USAGES.get(call.name, ("", 0))
    options = Options(call.args, _OPTIONS)
    yield UnmodelledEffects()
    is_forced = options.get("force", "false") not in ("false", "ignore", "no") or "no-dir-check" in options
    if not is_forced or options.any_of("help", "dry-run", "pretend") or verb not in ("", options.first):
        return
    names = options.operands[1:] if verb else options.operands
    # Without a name, those that take it first ask for one, or use a new one.
    name = options.get("directory") or "".join(names[place : place + 1]) or ("." if place else "")
    if call.kind(name) != "folder":
        return
    folder = call.path(name)
    for path in (os.path.join(folder, entry) for entry in call.disk.names(folder) if entry != ".git"):
        kind = call.disk.kind(path, follow=False)
        if call.name in _EMPTYING:
            yield Delete(path)
        elif kind != "link":
            yield Wipe(os.path.join(path, UNKNOWN) if kind == "folder" else path)
