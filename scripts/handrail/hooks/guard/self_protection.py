"""Changes to handrail itself: its config, state and code, and the settings that keep it running."""

from __future__ import annotations

import os
import re

from handrail.config import find_files
from handrail.core import textfile
from handrail.core.events import FileEdit
from handrail.core.paths import as_on_disk, is_within, is_within_any, real_path, state_path
from handrail.host import claude_safeguards as host
from handrail.shell import UNKNOWN
from handrail.simulate.disk import Disk
from handrail.simulate.effects import FileEffect, Hazard
from handrail.simulate.trace import Trace

# Programs that only show or store the text that they are given.
_QUOTING = ("echo", "printf", "cat", "tee", "grep", "rg", "git", "gh")
_APPROVAL = rf"handrail\S*['\", ]+approve['\", -]+(?:[0-9a-fA-F]{{12}}|[{UNKNOWN}$])"
_FORGETTING = r"handrail\S* forget (?!-h|--help)"


def approval_hazards(trace: Trace) -> list[Hazard]:
    """Where an agent cannot ask, the user approves a call in a terminal. The agent must not do that for them."""
    for command in trace.commands:
        text = " ".join([*command.argv, command.stdin.text])
        if os.path.basename(command.argv[0]) in _QUOTING:
            continue
        if re.search(_APPROVAL, text):
            return [SelfApproval()]
        if re.search(_FORGETTING, text):
            return [Hazard("self-protection", "remove the copies that an undo needs")]
    return []


class SelfApproval(Hazard):
    """It is never a question, as a question could be approved in the same way."""

    def __init__(self) -> None:
        super().__init__("self-protection", "approve a call in the user's place")


def edit_hazards(edit: FileEdit, cwd: str, project: str) -> list[Hazard]:
    given = os.path.normpath(os.path.join(cwd, os.path.expanduser(edit.path)))
    own = _OwnFiles(project)
    for path in {as_on_disk(given), real_path(given)}:
        if hazard := own.hazard_at(path):
            return [hazard]
        if host.is_settings(path, project) and host.weakens(*edit.before_and_after(textfile.peek(path))):
            return [_switching_off(path)]
    return []


def command_hazards(trace: Trace, text: str, project: str) -> list[Hazard]:
    changes = [effect for effect in trace.effects if isinstance(effect, FileEffect)]
    changed = {path for effect in changes for path in effect.paths() if UNKNOWN not in path}
    if not changed:
        return []
    own = _OwnFiles(project)
    hazards = [hazard for hazard in map(own.hazard_at, changed) if hazard]
    if any(_is_removed(path, trace.disk) for path in own.in_use()):
        hazards.append(_changing("files"))

    settings = {*host.settings_paths(project), *(path for path in changed if host.is_settings(path, project))}
    touched = (path for path in settings if path in changed or _is_removed(path, trace.disk))
    return hazards + [_switching_off(path) for path in touched if _may_weaken(path, trace.disk, text)]


class _OwnFiles:
    def __init__(self, project: str) -> None:
        self._project = project
        self._configs = host.config_paths(project)
        self._state = real_path(state_path())
        self._plugins = [real_path(folder) for folder in host.plugin_folders(project)]

    def hazard_at(self, path: str) -> Hazard | None:
        """What it means to change a resolved path, if that is a part of handrail."""
        if is_within(path, os.path.join(self._state, "approvals")):
            return SelfApproval()
        if path in self._configs or host.is_config(path):
            return _changing("config")
        if is_within(path, self._state):
            return _changing("state, which holds its checkpoints, audit log and trust")
        is_installed = is_within_any(path, self._plugins)
        return _changing("code") if is_installed or _is_copied_hook(path) or host.is_in_copied_library(path) else None

    def in_use(self) -> list[str]:
        """The files and folders that handrail needs in this project. Any may go with a folder above it."""
        configs = [config.path for config in find_files(self._project)]
        copies = filter(_is_copied_hook, host.copy_places(self._project))
        return [self._state, *self._plugins, *map(os.path.realpath, [*configs, *copies])]


def _is_copied_hook(path: str) -> bool:
    return host.is_place_of_copy(path) and "handrail" in textfile.peek(path, 2000)


def _is_removed(path: str, final: Disk) -> bool:
    return os.path.lexists(path) and not final.entry(path).kind


def _may_weaken(path: str, final: Disk, command: str) -> bool:
    """Where the new settings cannot be worked out, the words of the command have to tell."""
    entry = final.entry(path)
    new_text = final.text(path) if entry.kind else ""
    if entry.origin == path or UNKNOWN in new_text:
        return host.mentions_a_switch(command)
    return host.weakens(textfile.peek(path), new_text)


def _changing(part: str) -> Hazard:
    return Hazard("self-protection", f"change handrail's own {part}")


def _switching_off(path: str) -> Hazard:
    return Hazard("self-protection", f"switch hooks off in {os.path.basename(path)}")
