"""The commands that messages tell people to run, in the form that works on the route by which they installed."""

import os
import shlex
import sys

from handrail import host

HISTORY_COMMANDS = ("history", "show", "diff", "undo", "rewind", "checkpoints", "forget")

_SCRIPTS = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))


def cli_command(arguments: str) -> str:
    """A call of the CLI to type in a terminal. Neither the plugin nor a copy puts anything on PATH."""
    words = _cli()
    return f"{_for_windows_shells(words) if sys.platform == 'win32' else shlex.join(words)} {arguments}"


def skill_or_command(name: str, arguments: str = "") -> str:
    """How to run a subcommand that the plugin also offers as a skill, for a message that a hook shows."""
    in_plugin = (os.path.join(_SCRIPTS, os.pardir, folder) for folder in (".claude-plugin", f"skills/{name}"))
    has_skill = host.running == host.CLAUDE_CODE and all(map(os.path.isdir, in_plugin))
    call = f"{name} {arguments}".strip()
    return f"/handrail:{call}" if has_skill else cli_command(call)


def has_command(name: str) -> bool:
    """A copy of the hooks carries only some of the subcommands."""
    parts = ("history", "commands") if name in HISTORY_COMMANDS else ("cli", name)
    module = os.path.join(_SCRIPTS, "handrail", *parts)
    return os.path.isfile(f"{module}.py") or os.path.isfile(os.path.join(module, "__init__.py"))


def _cli() -> list[str]:
    """The script beside the hooks, or the program that pip or pipx installed."""
    script = os.path.join(_SCRIPTS, "handrail_cli.py")
    if os.path.isfile(script):
        return [*_python(), script]
    import shutil

    started = os.path.abspath(sys.argv[0])
    return ["handrail" if shutil.which("handrail") == started else started]


def _python() -> list[str]:
    if sys.platform != "win32":
        return ["python3"]
    if _is_plain(sys.executable):
        return [sys.executable]
    # PowerShell takes a quoted path for a text and not for a command, so a name has to do.
    has_launcher = any(os.path.exists(os.path.join(folder, "py.exe")) for folder in os.get_exec_path())
    return ["py", "-3"] if has_launcher else ["python"]


def _for_windows_shells(words: list[str]) -> str:
    """Git Bash, PowerShell and cmd.exe all read forward slashes and double quotes alike."""
    words = [word.replace("\\", "/") for word in words]
    if not _is_plain(words[0]):  # the program that pip installed; only PowerShell's form can be given
        return f"& {_quoted(words[0])}"
    return " ".join(word if _is_plain(word) else _quoted(word) for word in words)


def _quoted(path: str) -> str:
    if "$" in path or "`" in path:  # both shells would expand these between double quotes
        return "'" + path.replace("'", "''") + "'"
    return f'"{path}"'


def _is_plain(word: str) -> bool:
    return all(letter.isalnum() or letter in "\\/:._-" for letter in word)
