"""The builtins that change the shell itself. Those that only print, such as `echo`, are the World's programs."""

from __future__ import annotations

import operator
import os
import re
from collections.abc import Callable
from fnmatch import fnmatchcase

from handrail.shell import UNKNOWN, expand
from handrail.shell.state import Jump, Status, Stream, absolute

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handrail.shell.interp import Shell

DECLARATIONS = ("export", "local", "declare", "typeset", "readonly")
_SET_LETTERS = {"e": "errexit", "f": "noglob", "C": "noclobber"}
_ANYTHING = ("file", "folder", "device")
_KINDS = {"-e": _ANYTHING, "-r": _ANYTHING, "-s": _ANYTHING, "-f": ("file",), "-d": ("folder",), "-L": ("link",)}
_RELATIONS = {"==": "-eq", "!=": "-ne", "<": "-lt", "<=": "-le", ">": "-gt", ">=": "-ge"}
_STATUS: dict[bool | None, Status] = {True: "ok", False: "failed", None: "unsure"}
_ZSH_OPTIONS = {"globdots": "dotglob", "cshnullglob": "nullglob"}


def _operands(argv: list[str]) -> list[str]:
    return [argument for argument in argv[1:] if argument == "-" or not argument.startswith("-")]


def _cd(shell: Shell, argv: list[str]) -> Status:
    state = shell.state
    name = (_operands(argv) or [state.value("HOME")])[0]
    folder = absolute(state.value("OLDPWD") if name == "-" else name, state.cwd)
    if UNKNOWN not in folder:
        folder = os.path.normpath(folder)
        if shell.world.kind(folder + os.sep) != "folder":
            shell.missing_folder = folder
            return "unsure"
    if argv[0] == "pushd":
        state.folder_stack.append(state.cwd)
    state.variables["OLDPWD"], state.cwd = [state.cwd], folder
    return "likely" if UNKNOWN in folder else "ok"


def _popd(shell: Shell, argv: list[str]) -> Status:
    if not shell.state.folder_stack:
        return "unsure"
    shell.state.cwd = shell.state.folder_stack.pop()
    return "ok"


def _declare(shell: Shell, argv: list[str]) -> Status:
    """The shell has made the assignments already, and left their names."""
    for name in _operands(argv):
        if "=" in name:
            name, _, value = name.partition("=")
            shell.state.variables[name] = [value]
        if argv[0] == "export" or "-x" in argv:
            shell.state.exported.add(name)
        elif argv[0] == "local" and name not in shell.locals:
            shell.locals[name] = shell.state.variables.get(name)
            shell.state.variables[name] = []
    return "ok"


def _unset(shell: Shell, argv: list[str]) -> Status:
    for name in _operands(argv):
        shell.state.functions.pop(name, None)
        shell.state.variables[name] = []
    return "ok"


def _set(shell: Shell, argv: list[str]) -> Status:
    state, rest = shell.state, argv[1:]
    while rest and rest[0][:1] in ("-", "+") and rest[0] != "--":
        flags = rest.pop(0)
        for letter in flags.replace("f", "") if state.dialect == "zsh" else flags:
            _switch(shell, rest.pop(0) if letter == "o" and rest else _SET_LETTERS.get(letter, ""), flags[0] == "-")
    if rest:
        state.arguments = [state.arguments[0], *(rest[1:] if rest[0] == "--" else rest)]
    return "ok"


def _shopt(shell: Shell, argv: list[str]) -> Status:
    if shell.state.dialect == "zsh":
        return "failed"
    for name in _operands(argv):
        _switch(shell, name, "-s" in argv)
    return "likely"


def _setopt(shell: Shell, argv: list[str]) -> Status:
    for name in _operands(argv):
        _switch(shell, name, argv[0] == "setopt")
    return "ok"


def _switch(shell: Shell, option: str, is_on: bool) -> None:
    """zsh ignores case and underscores in an option's name, and turns it round with a leading `no`."""
    name = option.lower().replace("_", "")
    if name in ("glob", "clobber", "caseglob"):
        name, is_on = f"no{name}", not is_on
    elif name.startswith("no") and name not in ("noglob", "noclobber", "nocaseglob", "nomatch"):
        name, is_on = name[2:], not is_on
    names = {_ZSH_OPTIONS.get(name, name)}
    shell.state.options = shell.state.options | names if is_on else shell.state.options - names


def _emulate(shell: Shell, argv: list[str]) -> Status:
    if {"sh", "ksh", "bash"} & set(argv):
        shell.state.options = (shell.state.options | {"shwordsplit", "globsubst"}) - {"nomatch"}
    return _eval(shell, argv[-2:]) if argv[-2:-1] == ["-c"] else "ok"


def _print(shell: Shell, argv: list[str]) -> Status:
    end = next((place for place, word in enumerate(argv[1:], 1) if word[:1] != "-" or word == "--"), len(argv))
    letters, words = set("".join(argv[1:end])), argv[end + 1 :] if argv[end : end + 1] == ["--"] else argv[end:]
    lines = words if letters & set("lN") else [" ".join(words)]
    return shell.execute(["printf", "%s" if "n" in letters else "%s\\n", *lines], [])


def _file_builtin(shell: Shell, argv: list[str]) -> Status:
    return shell.world.run(shell.command([argv[0].removeprefix("zf_"), *argv[1:]], []))


def _modified_command(shell: Shell, argv: list[str]) -> Status:
    return shell.budget.nested(argv[0], lambda: shell.execute(argv[1:], []))


def _shift(shell: Shell, argv: list[str]) -> Status:
    count = argv[1] if len(argv) > 1 else "1"
    # A count that was calculated nearly always drops the options that `getopts` has read.
    number = int(count[:9]) if count.isdecimal() else _next_option(shell) - 1
    shell.state.arguments = shell.state.arguments[:1] + shell.state.arguments[1 + number :]
    return "ok"


def _next_option(shell: Shell) -> int:
    index = shell.state.value("OPTIND", "1")
    return int(index[:9]) if index.isdecimal() else 1


def _getopts(shell: Shell, argv: list[str]) -> Status:
    letters, name = [*argv, "", ""][1:3]
    index = _next_option(shell)
    option, value = [*shell.state.arguments[index:], "", ""][:2]
    if not option.startswith(("-", UNKNOWN)) or option in ("-", "--"):
        return "failed"
    letter = option[1] if len(option) == 2 else UNKNOWN
    following = index + 2 if f"{letter}:" in letters else index + 1
    shell.state.variables.update({name: [letter], "OPTARG": [value], "OPTIND": [str(following)]})
    return "ok"


def _read(shell: Shell, argv: list[str]) -> Status:
    is_value = [previous[:1] == "-" and previous[-1] in "dnNptu" for previous in argv]
    names = [name for name, skipped in zip(argv[1:], is_value) if not skipped and name.isidentifier()] or ["REPLY"]
    if not shell.stdin.text:
        return "failed"
    line, _, rest = shell.stdin.text.partition("\n")
    shell.stdin = Stream(UNKNOWN if line == UNKNOWN and not rest else rest, shell.stdin.sources)
    words = [word for word in expand.split_at(shell.state.value("IFS", " \t"), line) if word]
    last, missing = len(names) - 1, UNKNOWN if UNKNOWN in line else ""
    for place, name in enumerate(names):
        value = " ".join(words[place : None if place == last else place + 1])
        shell.state.variables[name] = [line if last == 0 else value or missing]
    if any(flag[:1] == "-" and "a" in flag.lower() for flag in argv):
        shell.state.arrays.add(names[0])
        shell.state.variables[names[0]] = words
    return "unsure" if line == UNKNOWN and not rest else "ok"


def _mapfile(shell: Shell, argv: list[str]) -> Status:
    shell.state.variables[(_operands(argv) or ["MAPFILE"])[-1]] = shell.stdin.text.splitlines()
    return "ok"


def _printf(shell: Shell, argv: list[str]) -> Status:
    if argv[1:2] != ["-v"]:
        return shell.world.run(shell.command(argv, []))
    command = shell.command([argv[0], *argv[3:]], [])
    command.stdout = Stream()
    shell.world.run(command)
    shell.state.variables["".join(argv[2:3])] = [command.stdout.text]
    return "ok"


def _eval(shell: Shell, argv: list[str]) -> Status:
    text = " ".join(argv[1:])
    return shell.enter(text, [], lambda: shell.run_text(text))


def _source(shell: Shell, argv: list[str]) -> Status:
    name = "".join(argv[1:2])
    piped = shell.stdin if name == "/dev/stdin" else shell.pipes.get(name)
    text = piped.text if piped else shell.world.script(absolute(name, shell.state.cwd))
    if text is None:
        return "likely"
    state = shell.state
    outer_arguments, outer_source = state.arguments, state.variables.get("BASH_SOURCE")
    state.arguments, state.variables["BASH_SOURCE"] = [state.arguments[0], *(argv[2:] or state.arguments[1:])], [name]
    was_stored = state.from_script_file
    state.from_script_file |= not piped
    shell.enter(text, argv[2:], lambda: shell.run_until(("return",), text))
    shell.state.arguments, shell.state.from_script_file = outer_arguments, was_stored
    shell.restore("BASH_SOURCE", outer_source)
    return "likely"


def _trap(shell: Shell, argv: list[str]) -> Status:
    action, *signals = _operands(argv) or [""]
    if action != "-" and (signals or action == ""):
        if {"EXIT", "exit", "0", "ERR", "RETURN", "DEBUG"} & set(signals):
            shell.state.exit_trap = action
    elif {"EXIT", "exit", "0"} & {action, *signals}:
        shell.state.exit_trap = ""
    return "ok"


def _bypass_functions(shell: Shell, argv: list[str]) -> Status:
    if argv[1:2] in (["-v"], ["-V"]):
        shell.stdout.add(Stream("".join(argv[2:3]) + "\n"))
        return "unsure"
    inner = argv[2:] if argv[1:2] in (["-p"], ["--"]) else argv[1:]
    if inner and inner[0] in shell.builtins:
        return shell.budget.nested(inner[0], lambda: shell.builtins[inner[0]](shell, inner))
    return shell.world.run(shell.command(inner, [])) if inner else "ok"


def _jump(shell: Shell, argv: list[str]) -> Status:
    code = "".join(argv[1:2])
    raise Jump(argv[0], _STATUS[code == "0" if code.isdigit() else None])


# Conditions, as far as they can be decided


def _test(shell: Shell, argv: list[str]) -> Status:
    words = argv[1:-1] if argv[0] == "[" else argv[1:]
    return _STATUS[_truth(words, argv[0] == "[[", shell) if len(words) < 100 else None]


def _calculate(shell: Shell, argv: list[str]) -> Status:
    """Decides a lone number or one comparison. Whatever another expression may assign to becomes unknown."""
    expression = " ".join(argv[1:])
    plain = re.fullmatch(r"(\w+)(?:\s*([=!]=|[<>]=?)\s*(\w+))?", expression.strip())
    if plain:
        left, right = (term if term.isdecimal() else shell.state.value(term) for term in (plain[1], plain[3] or "0"))
        return _STATUS[_compare(left, _RELATIONS[plain[2] or "!="], right, globs=False)]
    if re.search(r"\+\+|--|(?<![=!<>])=(?!=)", expression):
        shell.state.variables.update({name: [UNKNOWN] for name in re.findall(r"[A-Za-z_]\w*", expression)})
    return "unsure"


def _truth(words: list[str], globs: bool, shell: Shell) -> bool | None:
    if "(" in words:
        return None
    for joints, deciding in ((("||", "-o"), True), (("&&", "-a"), False)):
        for place, word in enumerate(words):
            if word in joints:
                sides = [_truth(side, globs, shell) for side in (words[:place], words[place + 1 :])]
                if deciding in sides:
                    return deciding
                return None if None in sides else not deciding
    if len(words) > 1 and words[0] == "!":
        truth = _truth(words[1:], globs, shell)
        return None if truth is None else not truth
    if UNKNOWN in "".join(words):
        return None
    if len(words) == 3:
        return _compare(*words, globs=globs)
    if len(words) == 2:
        return _examine(*words, shell=shell)
    return any(words) if len(words) < 2 else None


def _examine(flag: str, operand: str, *, shell: Shell) -> bool | None:
    if flag in ("-n", "-z"):
        return bool(operand) == (flag == "-n")
    path = absolute(operand, shell.state.cwd)
    if flag not in _KINDS or UNKNOWN in path:
        return None
    kind = shell.world.kind(path, follow=flag != "-L") if operand else None
    if not kind and not shell.world.is_exact:
        return None
    if flag == "-s" and kind == "file":
        text = shell.world.read(path).text
        return bool(text) if UNKNOWN not in text and shell.world.may_test_files() else None
    return kind in _KINDS[flag]


def _compare(left: str, relation: str, right: str, *, globs: bool) -> bool | None:
    if relation in ("=", "==", "!="):
        return (left == right or (globs and fnmatchcase(left, right))) == (relation != "!=")
    if relation in _RELATIONS.values() and left.isdecimal() and right.isdecimal():
        return bool(getattr(operator, relation[1:])(float(left), float(right)))
    return None


BUILTINS: dict[str, Callable[[Shell, list[str]], Status]] = {
    **dict.fromkeys(("cd", "pushd"), _cd),
    **dict.fromkeys(DECLARATIONS, _declare),
    **dict.fromkeys(("test", "[", "[["), _test),
    **dict.fromkeys(("let", "(("), _calculate),
    **dict.fromkeys(("source", "."), _source),
    **dict.fromkeys(("mapfile", "readarray"), _mapfile),
    **dict.fromkeys(("command", "builtin"), _bypass_functions),
    **dict.fromkeys(("exit", "return", "break", "continue"), _jump),
    **dict.fromkeys(("true", ":"), lambda shell, argv: "ok"),
    "false": lambda shell, argv: "failed",
    "eval": _eval,
    "getopts": _getopts,
    "popd": _popd,
    "printf": _printf,
    "read": _read,
    "set": _set,
    "shift": _shift,
    "shopt": _shopt,
    "trap": _trap,
    "unset": _unset,
}
ZSH_BUILTINS: dict[str, Callable[[Shell, list[str]], Status]] = {
    **BUILTINS,
    **dict.fromkeys(("setopt", "unsetopt"), _setopt),
    **dict.fromkeys(("noglob", "nocorrect", "-"), _modified_command),
    **dict.fromkeys(("zf_rm", "zf_rmdir", "zf_mv", "zf_ln", "zf_mkdir"), _file_builtin),
    "chdir": _cd,
    "emulate": _emulate,
    "print": _print,
}
