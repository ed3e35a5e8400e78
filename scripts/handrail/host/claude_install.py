"""The Claude Code on this machine: its version, its plugins, and a sample of its input. Only the CLI asks."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
from pathlib import Path
from typing import Any

from handrail.core import files, process
from handrail.core.events import EventKind, Json
from handrail.host.claude_code import EVENTS
from handrail.host.claude_permissions import MANAGED_FOLDER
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
    program = shutil.which("claude")
    if not program or not os.path.isabs(program):  # a relative one was found by way of the working folder
        return None
    try:
        found = re.search(rb"(\d+)\.(\d+)\.(\d+)", process.run([program, "--version"], timeout=30).stdout)
    except (OSError, subprocess.TimeoutExpired):
        return None
    return tuple(map(int, found.groups())) if found else None


def dotted(numbers: Version) -> str:
    return ".".join(map(str, numbers))


def managed_settings_path() -> Path:
    return Path(MANAGED_FOLDER, "managed-settings.json")


def plugin_root(name: str, project: str) -> Path | None:
    """The folder from which a plugin, given as NAME@MARKETPLACE, runs in this project."""
    folder = Path(claude_home(), "plugins")
    installed = mapping(files.read_json(str(folder / "installed_plugins.json")).get("plugins")).get(name)
    market = mapping(files.read_json(str(folder / "known_marketplaces.json")).get(name.partition("@")[2]))
    for entry in map(mapping, installed if isinstance(installed, list) else []):
        if os.path.realpath(entry.get("projectPath", project)) != project:
            continue
        relative = mapping(entry.get("entryDeclarations")).get("relativeSource")
        if relative and (source := mapping(market.get("source"))).get("source") == "directory":
            return Path(source["path"], relative)  # a plugin from a folder runs in place
        if "installPath" in entry:
            return Path(entry["installPath"])
    return None


def mapping(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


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
    specific = mapping(answer.get("hookSpecificOutput"))
    decision, reason = specific.get("permissionDecision", ""), specific.get("permissionDecisionReason", "")
    return decision, reason, answer.get("systemMessage", "")


def is_sandboxed() -> bool:
    """Whether this process was started by the Bash tool inside Claude Code's sandbox."""
    return "SANDBOX_RUNTIME" in os.environ
