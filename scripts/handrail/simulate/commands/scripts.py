"""Shells, and scripts that are run by their path."""

import os
import re

from handrail.core.paths import is_within, working_folder
from handrail.host.environment import find_project
from handrail.shell import UNKNOWN
from handrail.shell.state import Stream
from handrail.simulate.call import Call, Script, Steps, UnknownInput, UnmodelledEffects
from handrail.simulate.disk import Disk
from handrail.simulate.effects import Hazard
from handrail.simulate.options import Options

_INSTALL_FOLDERS = {"node_modules", ".venv", "venv", "site-packages", ".nvm", ".pyenv", ".cargo", ".sdkman", ".asdf"}
_SYSTEM_FOLDERS = ("/usr/", "/bin/", "/sbin/", "/etc/", "/opt/", "/nix/", "/snap/")
_GENERATED = ("configure", "config.status", "gradlew", "gradlew.bat", "mvnw", "mvnw.cmd", "activate", "conda.sh")
_START_UP_FILES = (".bashrc", ".zshrc", ".profile", ".bash_profile")
_DIALECTS = {**dict.fromkeys(("sh", "bash", "dash", "ksh", "ash", "mksh", "yash", "rbash"), "bash"), "zsh": "zsh"}
_COMMAND_START = r"(^|[;|])[ \t]*"
_FOREIGN_SYNTAX = (
    (r"\$argv\b", "${@}"),
    (r"[;\n][ \t]*and\s", " && "),
    (r"[;\n][ \t]*or\s", " || "),
    (_COMMAND_START + r"(?:not\s|begin\b;?|\^(?=\w))", r"\1"),
    (_COMMAND_START + r"(?:set|let|var)\s+(\w+)\s*=\s*", r"\1\2="),  # csh, nu and elvish
    (r"(?<=[ \t])\((?=(?:ls|find|fd|git|cat|pwd|echo|mktemp|dirname|basename)\b)", "$("),  # fish
    (_COMMAND_START + r"set(?:env)?\s+(?:-\S+\s+)*(\w+)[ \t]+([^;\n]*)", r"\1\2=(\3)"),
    (_COMMAND_START + r"for\s+(\w+)\s+in\s([^;\n{]*)(?=[;\n])", r"\1foreach \2 (\3)"),
)
_SHELL_IN_APPLESCRIPT = r'(?i)\bdo ?(?:shell ?)?script[ (]*"((?:\\.|[^"\\])*)"( *[&+])?'
_INTERPRETERS = {
    **dict.fromkeys(("", ".sh", ".bash", ".ksh", ".command"), "sh"),
    **dict.fromkeys((".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx"), "node"),
    ".zsh": "zsh",
    ".fish": "fish",
    ".py": "python",
    ".rb": "ruby",
    ".pl": "perl",
    ".php": "php",
    ".ps1": "pwsh",
    **dict.fromkeys((".bat", ".cmd"), "cmd /c call"),
}


def is_installed(path: str, disk: Disk) -> bool:
    """Whether a script is a tool's and not the user's. Following such a one would cost much and only raise doubts."""
    path = os.path.normpath(path)
    if not disk.entry(path).origin:
        return False
    if os.path.basename(path) in _GENERATED + _START_UP_FILES or _INSTALL_FOLDERS & set(path.split(os.sep)):
        return True
    return path.startswith(_SYSTEM_FOLDERS) and not is_within(path, find_project(working_folder()))


def shell(call: Call) -> Steps:
    arguments = ["-" + word[1:] if word[:1] == "+" else word for word in call.args[:4]] + call.args[4:]
    options = Options(arguments, "c|command o= O= rcfile= version help", in_order=True)
    first, *rest = options.operands or [""]
    if options.any_of("n", "version", "help"):
        return
    text: str | None = first
    argv, stdin, is_stored = rest, None, False
    if "command" in options:
        argv = rest if call.name in _DIALECTS else [call.name, *rest]
    elif "s" in options or first in ("", "-") or first.startswith(("/dev/fd/", "/dev/stdin")):
        text, argv, stdin = call.stdin.text, ["sh", *(options.operands if "s" in options else rest)], Stream()
    else:
        text, argv = call.script(call.path(first)), options.operands
        is_stored = bool(call.disk.origin(call.path(first)))
    if text is None or UNKNOWN in text:
        yield UnknownInput()
    if text is not None:
        text = text if call.name in _DIALECTS else _as_zsh(text)
        dialect = _DIALECTS.get(call.name, "zsh")
        yield Script(_prelude(call, options) + text, argv, stdin=stdin, from_script_file=is_stored, dialect=dialect)


def _prelude(call: Call, options: Options) -> str:
    """The commands that do what a shell's options do."""
    names = [*options.all("o"), *(["errexit"] if "e" in options else [])]
    commands = [f"set {'+' if '+o' in call.args else '-'}o {name}" for name in names if name.isidentifier()]
    commands += [f"shopt -s {name}" for name in options.all("O") if name.isidentifier()]
    return "".join(f"{command}; " for command in commands)


def _as_zsh(text: str) -> str:
    """The simple commands of fish, csh and others as zsh, which is nearest to them. The rest is salvaged."""
    for pattern, replacement in _FOREIGN_SYNTAX:
        text = re.sub(pattern, replacement, text, flags=re.MULTILINE)
    return text


def interpreter_of(call: Call, path: str) -> list[str]:
    """What runs a file. Without a `#!` line a shell would try any executable, but a runner goes by the ending."""
    if (text := call.script(path)) is None:
        return []
    if text.startswith("#!"):
        return text[2:200].partition("\n")[0].split()
    ending = os.path.splitext(path)[1].lower()
    return _INTERPRETERS.get(ending, "sh" if os.access(path, os.X_OK) else "").split()


def osascript(call: Call) -> Steps:
    """AppleScript starts its shell in the root folder. What is joined to a literal command line is not worked out."""
    options = Options(call.args, "e= l= s=")
    text = "\n".join(options.all("e")) or call.read_all(options.operands[:1]).text
    for line, joined in re.findall(_SHELL_IN_APPLESCRIPT, text):
        yield Script(re.sub(r'\\(["\\])', r"\1", line) + (UNKNOWN if joined else ""), cwd=os.sep)
    if re.search(r"(?i)\bempty (the )?trash\b", text):
        yield Hazard("remote-files", "empty the Trash")
    yield UnmodelledEffects()
