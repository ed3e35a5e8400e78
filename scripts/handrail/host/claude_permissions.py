"""The files that Claude Code's settings keep from the model: `Read` rules that deny or ask, and the sandbox's.

Where a rule has several readings, each counts: hiding too much costs a diff, and too little a secret.
So an exception such as `Read(!.env.test)` is ignored, and a relative rule holds wherever a session may have started.
"""

import os
import re
import sys
from collections.abc import Iterator

from handrail.core import files, globs
from handrail.core.paths import ancestors, find_repository, is_within
from handrail.core.worktrees import main_checkout, project_at
from handrail.host.claude_code import items_at, object_at
from handrail.host.environment import claude_home

_MANAGED = {"darwin": "/Library/Application Support/ClaudeCode", "win32": r"C:\Program Files\ClaudeCode"}
MANAGED_FOLDER = _MANAGED.get(sys.platform, "/etc/claude-code")


class ReadRules:
    """The rules of the managed, user, project and local settings. Each file is read once."""

    def __init__(self, project: str) -> None:
        self._starts = {project, find_repository(project) or project}
        self._folders = {*ancestors(project), *ancestors(main_checkout(project))}
        self._by_folder: dict[str, list[str]] = {}
        drop_in_folder = os.path.join(MANAGED_FOLDER, "managed-settings.d")
        drop_ins = [os.path.join(drop_in_folder, name) for name in files.names_in(drop_in_folder)]
        self._everywhere = {
            MANAGED_FOLDER: _patterns_in(MANAGED_FOLDER, "managed-settings.json", *drop_ins),
            # The first caches what the organisation's server sets.
            claude_home(): _patterns_in(claude_home(), "remote-settings.json", "settings.json"),
        }

    def restrict(self, path: str) -> bool:
        """Whether a rule names this absolute path."""
        # A work tree has one history, though each of its sessions may have started in another folder.
        folders = self._folders.union(ancestors(os.path.dirname(path)))
        sources = [*self._everywhere.items(), *((folder, self._of_project(folder)) for folder in folders)]
        return any(_matches(each, path, {folder, *self._starts}) for folder, patterns in sources for each in patterns)

    def _of_project(self, folder: str) -> list[str]:
        if folder not in self._by_folder:
            own = os.path.join(folder, ".claude")
            self._by_folder[folder] = _patterns_in(own, "settings.json", "settings.local.json")
        return self._by_folder[folder]


def _patterns_in(folder: str, *names: str) -> list[str]:
    return [pattern for name in names for pattern in _patterns(os.path.join(folder, name))]


def _patterns(settings_file: str) -> Iterator[str]:
    settings = files.read_json(settings_file) if os.path.isfile(settings_file) else {}
    permissions = object_at(settings, "permissions")
    for rule in (*items_at(permissions, "deny", str), *items_at(permissions, "ask", str)):
        if found := re.fullmatch(r"Read(?:\((.*)\))?", rule.strip()):
            yield "//**" if found[1] in (None, "", "*") else re.sub(r"\\(\W)", r"\1", found[1].strip())
    for path in items_at(object_at(settings, "sandbox", "filesystem"), "denyRead", str):
        yield f"/{path}" if path.startswith("/") else path  # here one slash is the root


def _matches(pattern: str, path: str, starts: set[str]) -> bool:
    """Patterns read as in `.gitignore`, but ignore case. `//` is the root, and `~/` the home folder."""
    if pattern.startswith("//"):
        root = ancestors(path)[-1]
        drive = f"/{root[0].lower()}/"  # Windows: //c/Users is C:\Users
        pattern, starts = "/" + pattern[1:].lower().removeprefix(drive).lstrip("/"), {root}
    elif pattern.startswith("~/"):
        pattern, starts = pattern[1:], {os.path.expanduser("~")}
    # Unlike git, Claude Code finds `./name` and `name/**` at any depth.
    glob = pattern.removeprefix("./").removesuffix("/**").lower() or "**"
    starts = {each for start in starts for each in (start, project_at(path, os.path.realpath(start)))}
    return any(
        is_within(path, start) and globs.matches(glob, start + path[len(start) :].lower(), start) for start in starts
    )
