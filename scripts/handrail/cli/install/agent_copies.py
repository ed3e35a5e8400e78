"""Putting the hooks into another agent's folder and wiring them, and taking them out again."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path

from handrail import host
from handrail.cli.install import interpreter
from handrail.cli.install.folder import HooksFolder
from handrail.cli.install.settings import SettingsFile, SettingsScope
from handrail.core import registry
from handrail.core.registry import CHANGES, Hook
from handrail.host import agent_install, agent_wiring, claude_wiring
from handrail.host.claude_wiring import Wire
from handrail.host.environment import ALL_HOOKS_SCRIPT, agent_copy_path, agent_folders, agent_wiring_path


class AgentCopy:
    """The place of an agent's copy, whether or not it is there. Raises CopyError if its settings cannot be read."""

    def __init__(self, agent: str, scope: SettingsScope, project: str) -> None:
        in_project, in_home = agent_folders(agent, project)
        folder = in_home if scope == "user" else in_project
        self.host = host.other(agent)
        self.scope = scope
        self.path = Path(agent_copy_path(folder)).absolute()
        self.folder = HooksFolder(self.path.parent)
        self.file = SettingsFile(Path(agent_wiring_path(agent, folder)), allows_comments=self.host.ALLOWS_COMMENTS)
        every = claude_wiring.wires(self.file.values)
        self.wires = [wire for wire in every if f"{ALL_HOOKS_SCRIPT}.py" in agent_wiring.command_of(wire)]
        self.hooks = agent_wiring.hooks_in(self.wires)
        self._as_wired = self.path if scope == "user" else self.path.relative_to(project)

    def wiring(self, hooks: Sequence[Hook], python: Sequence[str]) -> list[Wire]:
        return agent_wiring.for_copy(self.host, hooks, self._as_wired, python)

    def rewire(self, hooks: Sequence[Hook]) -> bool:
        """Make the settings start just these hooks. False if they already do."""
        wanted = self.wiring(hooks, interpreter.for_settings(is_shared=self.scope == "project")) if hooks else []
        claude_wiring.replace(self.file.values, self.wires, wanted)
        return self.file.save()


def add(agent: str, scripts: Sequence[str], scope: SettingsScope, project: str) -> Iterator[str]:
    """Copy and wire these hooks besides those that are wired, and tell what changed."""
    copy = AgentCopy(agent, scope, project)
    chosen = [*copy.hooks, *registry.in_order(scripts)]
    hooks = agent_wiring.with_tracking(chosen)
    copy.folder.check(hook.script for hook in hooks)
    yield from copy.folder.fill(hook.script for hook in hooks)
    if copy.rewire(hooks):
        yield f"Wired in {copy.file.path}: {_names(hooks)}"
        if CHANGES in hooks and CHANGES not in chosen:
            yield f"{CHANGES.name} is among them, since formatting and linting need it in {copy.host.TITLE}"
        if step := agent_install.setup(agent, project).after_copying:
            yield step


def remove(agent: str, scripts: Sequence[str], scope: SettingsScope, project: str) -> Iterator[str]:
    """Unwire and delete these hooks, and tell what changed."""
    copy = AgentCopy(agent, scope, project)
    kept = agent_wiring.with_tracking([hook for hook in copy.hooks if hook.script not in scripts])
    copy.folder.check(hook.script for hook in kept)
    if CHANGES in kept and CHANGES.script in scripts:
        yield f"Kept {CHANGES.name}, since formatting and linting need it in {copy.host.TITLE}"
    if copy.rewire(kept):
        yield f"Unwired in {copy.file.path}" + (f". Still wired: {_names(kept)}" if kept else "")
        if not copy.file.values and not copy.file.path.is_symlink():
            copy.file.path.unlink()
    yield from copy.folder.fill(hook.script for hook in kept)


def _names(hooks: Sequence[Hook]) -> str:
    return ", ".join(hook.name for hook in hooks)
