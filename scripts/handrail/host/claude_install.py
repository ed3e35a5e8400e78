"""The Claude Code on this machine: its version, its plugins, and a sample of its input. Only the CLI asks."""

from __future__ import annotations

import os
import re
import subprocess
from pathlib import Path

from handrail.core import files, process
from handrail.core.events import EventKind, Json
from handrail.host.claude_code import EVENTS, items_at, object_at
from handrail.host.environment import claude_home

Version = tuple[int, ...]

# Before this, a handler's `args` are dropped, so no hook can start.
OLDEST: Version = (2, 1, 139)
# Before this, `onFailure` is ignored, so a call goes through if the guard cannot start.
FAILS_CLOSED: Version = (2, 1, 295)
# The oldest version that is known to have every event in `claude_wiring.NEWER_EVENTS`.
KNOWS_EVERY_EVENT: Version = (2, 1, 358)


def version() -> Version | None:
    """None if there is no `claude` to ask, as where only an editor's extension has one."""
    if not (program := process.find("claude")):
        return None
    try:
        found = re.search(rb"(\d+)\.(\d+)\.(\d+)", process.run([program, "--version"], timeout=30).stdout)
    except (OSError, subprocess.TimeoutExpired):
        return None
    return tuple(map(int, found.groups())) if found else None


def dotted(numbers: Version) -> str:
    return ".".join(map(str, numbers))


def plugin_root(name: str, project: str) -> Path | None:
    """The folder from which a plugin, given as NAME@MARKETPLACE, runs in this project."""
    folder = Path(claude_home(), "plugins")
    installed = object_at(files.read_json(str(folder / "installed_plugins.json")), "plugins")
    source = object_at(files.read_json(str(folder / "known_marketplaces.json")), name.partition("@")[2], "source")
    for entry in items_at(installed, name):
        if os.path.realpath(entry.get("projectPath", project)) != project:
            continue
        relative = object_at(entry, "entryDeclarations").get("relativeSource")
        if relative and source.get("source") == "directory":
            return Path(source["path"], relative)  # a plugin from a folder runs in place
        if "installPath" in entry:
            return Path(entry["installPath"])
    return None


def sample_input(kind: EventKind, project: Path, command: str) -> Json:
    """An event as the host would send it. One about a tool is about this shell command."""
    name = next(name for name, each in EVENTS.items() if each == kind)
    call = {"tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": "sample"}
    return {"hook_event_name": name, "session_id": "sample", "cwd": str(project), "source": "startup", **call}


def sample_variables(project: Path) -> dict[str, str]:
    """The host's variables for a hook in a scratch project, with its own files beside that."""
    return {
        "CLAUDE_PROJECT_DIR": str(project),
        "CLAUDE_CONFIG_DIR": str(project.with_name("claude")),
        "CLAUDE_ENV_FILE": str(project.with_name("env.sh")),
    }


def read_answer(answer: Json) -> tuple[str, str, str]:
    """The decision, its reason and the message for the user in a hook's output."""
    specific = object_at(answer, "hookSpecificOutput")
    decision, reason = specific.get("permissionDecision", ""), specific.get("permissionDecisionReason", "")
    return decision, reason, answer.get("systemMessage", "")


def is_sandboxed() -> bool:
    """Whether this process was started by the Bash tool inside Claude Code's sandbox."""
    return "SANDBOX_RUNTIME" in os.environ
