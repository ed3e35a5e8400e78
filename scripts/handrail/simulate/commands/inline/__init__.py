"""Interpreters. Their code is looked at where the command itself holds it; a stored script is only a program's name."""

import os

from handrail.shell import UNKNOWN
from handrail.simulate.call import Call, Run, Steps, UnknownInput, UnmodelledEffects
from handrail.simulate.commands.frameworks import code_hazards
from handrail.simulate.effects import Copy, EditInPlace, Overwrite
from handrail.simulate.options import Options

# Code that holds none of these, in any case, is not parsed.
_SIGNS = (
    *("remove", "unlink", "rmtree", "rmdir", "rm(", "rm_", ".rm", "rmsync", "rimraf", "emptydir", "delete"),
    *("rename", "move", ".mv", "copy", ".cp", "replace", "write", "truncate", "'w", '"w', "put_contents"),
    *("system", "subprocess", "popen", "exec", "spawn", "passthru", "`", "'>", '">'),
)
_NODE = "e|p|print|eval= r|require= import= loader= input-type= env-file= run= c|check"
_LANGUAGES = {
    **dict.fromkeys(("node", "nodejs", "tsx", "ts-node", "deno"), ("javascript", _NODE)),
    "perl": ("perl", "e|E|eval= i|in-place=? I= M=? m=? F=? c|check"),
    "ruby": ("ruby", "e|eval= i|in-place=? I= r= F=? c|check"),
    "php": ("php", "r|eval= d= c= l|check"),
}


def python(call: Call) -> Steps:
    arguments = call.args
    while arguments and arguments[0].startswith("-") and arguments[0] != "-":
        # Whatever follows the code or the module is the program's, so the options are read one at a time.
        letters = arguments[0].lstrip("-bBdEiIOPqsSuvx") if arguments[0][1] != "-" else ""
        value, arguments = letters[1:], arguments[1:]
        if letters and not value and arguments:
            value, *arguments = arguments
        if letters[:1] == "m":
            yield Run([value, *arguments])
            return
        if letters[:1] == "c":
            yield from _follow(call, "python", value)
            return
    yield from _script(call, "python", arguments)


def interpreter(call: Call) -> Steps:
    language, spec = _LANGUAGES[call.name]
    arguments = ["-e" if word == "-pe" and language == "javascript" else word for word in call.args]
    if call.name == "deno":
        verb, *arguments = [word for word in arguments if word == "-" or word[:1] != "-"] or [""]
        arguments = {"eval": ["-e", *arguments], "run": arguments}.get(verb, [verb, *arguments])
    options = Options(arguments, spec, in_order=True)
    code = "\n".join(options.all("eval"))
    if "check" in options:
        yield UnmodelledEffects()
    elif "run" in options:
        yield Run(["npm", "run", options.get("run"), "--", *options.operands])
    elif "eval" not in options:
        yield from _script(call, language, options.operands)
    else:
        for path in map(call.path, options.operands if "in-place" in options else []):
            if options.get("in-place"):
                yield Copy(path, path + options.get("in-place"))
            prints = "p" in options or any(word in code for word in ("print", "say", "puts", "write"))
            blanks = "".join(code.split()).rstrip(";gms") in ('$_=""', "$_=''", "s/.*//")
            yield EditInPlace(path) if prints and not blanks else Overwrite(path)
        yield from _follow(call, language, code)


def _script(call: Call, language: str, argv: list[str]) -> Steps:
    if argv[:1] in ([], ["-"], ["/dev/stdin"]) or argv[0].startswith("/dev/fd/"):
        yield from _follow(call, language, call.stdin.text)
        return
    entry = call.disk.entry(call.disk.resolve(call.path(argv[0])))
    if entry.kind == "file" and not entry.origin:
        yield from _follow(call, language, entry.text)
    else:
        yield Run([os.path.basename(argv[0]).replace(UNKNOWN, "_"), *argv[1:]])  # as in `python manage.py flush`


def _follow(call: Call, language: str, code: str) -> Steps:
    if UNKNOWN in code:
        yield UnknownInput()
    yield from code_hazards(call, code)
    lowered = code.lower()
    if any(sign in lowered for sign in _SIGNS):
        from handrail.simulate.commands.inline.plain_calls import PlainCalls

        yield from PlainCalls(call, language, code).steps()
    yield UnmodelledEffects()
