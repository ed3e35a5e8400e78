"""Where things are: the project, its config, and handrail's state."""

from __future__ import annotations

import os
import sys

CONFIG_NAME = "handrail.yaml"


def working_folder() -> str:
    try:
        return os.getcwd()
    except FileNotFoundError:
        return os.path.expanduser("~")


def ancestors(path: str) -> list[str]:
    """`path` and every folder above it, nearest first."""
    chain = [path]
    while (parent := os.path.dirname(chain[-1])) != chain[-1]:
        chain.append(parent)
    return chain


def is_within(path: str, folder: str) -> bool:
    """Whether `path` is `folder` or lies below it. Both are absolute and normalised."""
    path, folder = os.path.normcase(path), os.path.normcase(folder)
    return path == folder or path.startswith(folder.rstrip(os.sep) + os.sep)


def shown(path: str, project: str) -> str:
    """A path as a message gives it: from the project's top, if it lies there."""
    return os.path.relpath(path, project) if is_within(path, project) else path


def repository(path: str) -> str | None:
    """The top of the git work tree that holds `path`, found without starting git."""
    return next((folder for folder in ancestors(path) if os.path.lexists(os.path.join(folder, ".git"))), None)


def project(cwd: str) -> str:
    """The folder that Claude Code was started in. Outside a hook, the nearest one that looks like it."""
    if named := os.environ.get("CLAUDE_PROJECT_DIR"):
        return os.path.realpath(named)
    cwd = os.path.realpath(cwd)
    home = os.path.realpath(os.path.expanduser("~"))
    for folder in ancestors(cwd):
        if folder == home:
            break
        if any(map(os.path.exists, (project_state(folder), project_config(folder), os.path.join(folder, ".git")))):
            return folder
    return cwd


def claude_home() -> str:
    return os.environ.get("CLAUDE_CONFIG_DIR") or os.path.join(os.path.expanduser("~"), ".claude")


def user_config() -> str:
    return os.path.join(claude_home(), CONFIG_NAME)


def project_config(project: str) -> str:
    return os.path.join(project, ".claude", CONFIG_NAME)


def copies(project: str, hook: str) -> tuple[str, str]:
    """Where the project's copy of a hook belongs, and the user's."""
    return os.path.join(project, ".claude", "hooks", f"{hook}.py"), os.path.join(claude_home(), "hooks", f"{hook}.py")


def state(*parts: str) -> str:
    """A path in the state folder. `files.make_folder` creates it, readable by the owner only."""
    home = os.environ.get("HANDRAIL_HOME") or os.path.join(_platform_state(), "handrail")
    return os.path.join(os.path.abspath(os.path.expanduser(home)), *parts)


def _platform_state() -> str:
    if sys.platform == "win32":
        return os.environ.get("LOCALAPPDATA") or r"~\AppData\Local"
    return os.environ.get("XDG_STATE_HOME") or "~/.local/state"


def project_state(project: str, *parts: str) -> str:
    return state("projects", name_for(project), *parts)


def private_python() -> str:
    """The interpreter of the environment that the CLI sets up where `python3` lacks its libraries."""
    return state("venv", "Scripts", "python.exe") if sys.platform == "win32" else state("venv", "bin", "python")


def command(arguments: str) -> str:
    """A call of the CLI for the user to type. The plugin puts nothing on PATH, but has a script beside its hooks."""
    import shlex

    script = os.path.join(os.path.dirname(os.path.abspath(sys.argv[0])), "handrail_cli.py")
    return f"python3 {shlex.quote(script)} {arguments}" if os.path.exists(script) else f"handrail {arguments}"


def name_for(text: str) -> str:
    """A short file name that stands for a path or any other text, and hints at it."""
    import zlib

    hint = "".join(c if c.isascii() and c.isalnum() else "-" for c in os.path.basename(text)[:40])
    return f"{hint.strip('-') or 'x'}-{zlib.crc32(os.path.normcase(text).encode('utf-8', 'replace')):08x}"
