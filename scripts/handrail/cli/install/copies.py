"""Putting hooks and recipes into an agent's `hooks` folder and wiring them, and taking them out again."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from pathlib import Path

from handrail import host
from handrail.cli.install import CopyError, interpreter, recipes, settings, write_file
from handrail.cli.install.folder import HooksFolder, with_partners
from handrail.cli.install.settings import SettingsFile, SettingsScope
from handrail.core import registry
from handrail.core.registry import CHANGES, HOOKS, Hook
from handrail.host import agent_install, agent_wiring, claude_install, claude_wiring
from handrail.host.claude_code import items_at
from handrail.host.claude_wiring import Wire
from handrail.host.environment import ALL_HOOKS_SCRIPT, agent_copy_path, agent_wiring_path


class Wiring:
    """The handlers in one of Claude Code's settings files that start the scripts in the `hooks` folder beside it."""

    def __init__(self, scope: SettingsScope, project: str) -> None:
        """Raises CopyError if the file cannot be understood."""
        self.scope = scope
        self.file = SettingsFile(settings.path_of(scope, project))
        self.folder = HooksFolder(self.file.path.with_name("hooks"))
        # The host expands neither `~` nor `$HOME` in a handler's arguments.
        self._as_wired = self.folder.path.as_posix() if scope == "user" else claude_wiring.PROJECT_SCRIPTS
        usual = claude_wiring.USER_SCRIPTS_SPELLINGS if scope == "user" else claude_wiring.PROJECT_SCRIPTS_SPELLINGS
        self._spellings = rf"(?:^|\s)(?:{re.escape(_plain(str(self.folder.path)))}|{usual})"

    def wires(self, script: str) -> list[Wire]:
        """The handlers that start this script, alone or through the entry point, however they were written."""
        return [wire for wire in claude_wiring.wires(self.file.values) if script in _started(wire, self._spellings)]

    def hooks(self) -> list[Hook]:
        """Those that are started through the entry point."""
        started = (_started(wire, self._spellings) for wire in self.wires(ALL_HOOKS_SCRIPT))
        return registry.in_order(name for names in started for name in names)

    def may_start(self, script: str) -> bool:
        """Whether a handler names such a script, even in a folder that only a shell could work out."""
        folders = rf"(?:{self._spellings}|\.claude/hooks)"
        return any(script in _started(wire, folders) for wire in claude_wiring.wires(self.file.values))

    def is_wrapped(self, script: str) -> bool:
        return any(map(_does_more, self.wires(script)))

    def serves_copilot(self) -> bool:
        return any(agent_wiring.has_copilots_fields(wire) for name in HOOKS for wire in self.wires(name))

    def rewire(self, *, add: Collection[str] = (), drop: Collection[str] = (), copilot: bool | None = None) -> None:
        """Start the hooks with one handler for each event. A wrapped one stays as it is.

        With `copilot` unset, the handlers stay as fit for Copilot as they were.
        """
        joint = [wire for wire in self.wires(ALL_HOOKS_SCRIPT) if not _does_more(wire)]
        alone = [wire for name in (*add, *drop) if not self.is_wrapped(name) for wire in self.wires(name)]
        names = {*(hook.script for hook in self.hooks()), *add} - {*drop}
        hooks = registry.in_order(name for name in names if not self.is_wrapped(name))
        wanted = self.wiring_for(hooks, self._python) if hooks else []
        if wanted and (any(map(agent_wiring.has_copilots_fields, joint)) if copilot is None else copilot):
            wanted = agent_wiring.also_for_copilot(wanted, self._python)
        present = [wire for wire in claude_wiring.wires(self.file.values) if wire in (*joint, *alone)]
        claude_wiring.replace(self.file.values, present, wanted)

    def wiring_for(self, hooks: Sequence[Hook], python: Sequence[str]) -> list[Wire]:
        # An old Claude Code ignores a whole settings file over one unknown event, and a teammate's may be old.
        knows_all = (_supported_version() or ()) >= claude_install.KNOWS_EVERY_EVENT and self.scope != "project"
        return claude_wiring.for_copy(hooks, self._as_wired, python, newer_events=knows_all)

    def wire_recipe(self, name: str, *, copilot: bool | None) -> None:
        """Its wiring is the user's to adapt, like its text, so one that is there stays."""
        present = self.wires(name)
        wanted = present or recipes.wiring(name, self._as_wired, self._python)
        _check_events_are_known(wanted)
        claude_wiring.replace(self.file.values, present, agent_wiring.also_for_copilot(wanted) if copilot else wanted)

    def save(self, verb: str) -> Iterator[str]:
        if self.file.save():
            yield f"{verb} in {self.file.path}"

    @cached_property
    def _python(self) -> Sequence[str]:
        return interpreter.for_settings(is_shared=self.scope == "project")


class AgentWiring(Wiring):
    """The same for another agent, whose handlers start only the entry point."""

    def __init__(self, agent: str, scope: SettingsScope, project: str) -> None:
        self.scope = scope
        self._setup = setup = agent_install.setup(agent, project)
        top = str((setup.user_folder if scope == "user" else setup.project_folder).absolute())
        self.file = SettingsFile(Path(agent_wiring_path(agent, top)), allows_comments=setup.host.ALLOWS_COMMENTS)
        entry_point = Path(agent_copy_path(top))
        self.folder = HooksFolder(entry_point.parent)
        self._entry_point = entry_point if scope == "user" else entry_point.relative_to(project)
        self._spellings = rf"hooks(?=/{ALL_HOOKS_SCRIPT}\.py)"

    def wiring_for(self, hooks: Sequence[Hook], python: Sequence[str]) -> list[Wire]:
        return agent_wiring.for_copy(self._setup.host, agent_wiring.with_tracking(hooks), self._entry_point, python)

    def save(self, verb: str) -> Iterator[str]:
        if not self.file.save():
            return
        if not self.file.values and not self.file.path.is_symlink():
            self.file.path.unlink()
        hooks = self.hooks()
        yield f"{verb} in {self.file.path}. It now starts: {names_of(hooks) or 'no hook'}"
        if any(hook in agent_wiring.NEED_TRACKING for hook in hooks):
            yield f"{CHANGES.name} is among them, since formatting and linting need it in {self._setup.host.TITLE}"
        if hooks and self._setup.after_copying:
            yield self._setup.after_copying


def add(names: Sequence[str], sharing: list[Wiring], *, copilot: bool | None) -> Iterator[str]:
    """Copy and wire hooks and recipes, and tell what changed. Whatever could make it refuse comes before any write."""
    wiring = sharing[0]
    folder, hooks = wiring.folder, [name for name in names if name in HOOKS]
    chosen_recipes = [name for name in names if name not in HOOKS]
    served_copilot = wiring.serves_copilot()
    if hooks:
        _rewire_bundles(sharing)
        wiring.rewire(add=hooks, copilot=copilot)
        hooks += [*folder.hooks(), *(hook.script for hook in wiring.hooks())]
        folder.check(hooks)
    for name in chosen_recipes:
        if (script := folder.script(name)).path.exists() and not recipes.is_adapted_from(name, script.text):
            raise CopyError(f"{script.path} was not written by `handrail copy`. Move it away, then run this again.")
        wiring.wire_recipe(name, copilot=copilot)

    # Scripts come first: a handler whose script is missing blocks every call.
    if hooks:
        yield from folder.fill(hooks)
    for name in chosen_recipes:
        if not (script := folder.script(name)).path.exists():
            write_file(script.path, recipes.text_of(name).encode())
            yield f"Wrote {script.path}"
        elif script.text != recipes.text_of(name):
            yield f"Kept {script.path}, which has been edited"
    for name in filter(wiring.is_wrapped, names):
        yield f"Kept the wiring of {name}.py in {wiring.file.path}, where a command does more than start it"
    for each in sharing:
        yield from each.save("Wired")
    if served_copilot and copilot is None and not wiring.serves_copilot():
        yield "If anyone uses Copilot CLI in this project, run this again with --copilot"


def remove(names: Sequence[str], sharing: list[Wiring]) -> Iterator[str]:
    """Unwire and delete copies, and tell what changed."""
    wiring, folder = sharing[0], sharing[0].folder
    ours = [name for name in names if _is_ours(name, folder)]
    has_hooks = not HOOKS.keys().isdisjoint(ours)
    if has_hooks:
        _rewire_bundles(sharing)
        wiring.rewire(drop=ours)
    for name in set(ours) - HOOKS.keys():
        claude_wiring.remove(wiring.file.values, [wire for wire in wiring.wires(name) if not _does_more(wire)])
    users = {name: each.file.path for each in sharing for name in (*HOOKS, *ours) if each.may_start(name)}
    kept = folder.hooks() - (with_partners(ours) - users.keys())
    if has_hooks:
        folder.check(kept)

    yield from wiring.save("Unwired")
    if has_hooks:
        yield from folder.fill(kept)
    for each in sharing[1:]:
        yield from each.save("Wired")
    for name in ours:
        script = folder.script(name)
        if script.text and name in users:
            yield f"Kept {script.path}, which {users[name].name} still uses"
        elif name not in HOOKS and script.text == recipes.text_of(name):
            script.path.unlink()
            yield f"Removed {script.path}"
        elif script.is_bundle or (script.text and name not in HOOKS):
            yield f"Kept {script.path}, which has been edited"


def sharing_a_folder(agent: str, scope: SettingsScope, project: str) -> list[Wiring]:
    """The wiring to change, and then any other that uses its folder of scripts.

    In Claude Code, the project's two settings files share one, and in the home folder so does the user's.
    """
    if agent != host.CLAUDE_CODE:
        return [AgentWiring(agent, scope, project)]
    paths = {each: settings.path_of(each, project) for each in settings.SCOPES}
    name, folder = paths[scope].name, paths[scope].parent.resolve()
    beside = [each for each, path in paths.items() if path.name != name and path.parent.resolve() == folder]
    return [Wiring(each, project) for each in (scope, *beside[:1])]


def names_of(hooks: Sequence[Hook]) -> str:
    return ", ".join(hook.name for hook in hooks)


def _rewire_bundles(sharing: list[Wiring]) -> None:
    """The whole folder is brought to one version, and a bundle's handlers cannot start the script that replaces it."""
    folder = sharing[0].folder
    bundles = [name for name in folder.hooks() if folder.script(name).is_bundle]
    for wiring in sharing:
        if wired := [name for name in bundles if wiring.wires(name)]:
            wiring.rewire(add=wired)


def _is_ours(name: str, folder: HooksFolder) -> bool:
    """False for a script of the user's own that has the name of one of handrail's."""
    script = folder.script(name)
    if not script.path.exists():
        return True
    return script.is_script or script.is_bundle if name in HOOKS else recipes.is_adapted_from(name, script.text)


def _supported_version() -> claude_install.Version | None:
    version = claude_install.version()
    if version and version < claude_install.OLDEST:
        raise CopyError(
            f"Claude Code {claude_install.dotted(version)} cannot start these hooks, and might ignore your settings "
            f"over them. They need {claude_install.dotted(claude_install.OLDEST)} or later. Run `claude update` first."
        )
    return version


def _check_events_are_known(wires: list[Wire]) -> None:
    version, newer = _supported_version(), {wire.event for wire in wires} & set(claude_wiring.NEWER_EVENTS)
    if version and version < claude_install.KNOWS_EVERY_EVENT and newer:
        raise CopyError(
            f"Claude Code {claude_install.dotted(version)} may not know the event {min(newer)}, and might ignore your "
            "settings over it. Run `claude update` first."
        )


def _started(wire: Wire, folder_pattern: str) -> list[str]:
    """The script in such a folder that a handler starts, and if that is the entry point, the hooks that it names."""
    found = re.search(rf"{folder_pattern}/(?P<script>\w+)\.py(?P<rest>$|\W.*)", _command_line(wire), re.DOTALL)
    if not found:
        return []
    named = re.findall(r"\w+", found["rest"]) if found["script"] == ALL_HOOKS_SCRIPT else []
    return [found["script"], *(name for name in named if name in HOOKS)]


def _does_more(wire: Wire) -> bool:
    """Whether a handler also runs another command, redirects, or sets a variable, which replacing it would lose."""
    if "args" in wire.handler:
        return " -c " in _command_line(wire) and claude_wiring.OPENER not in wire.handler["args"]
    command = re.sub(r"(--agent [\w ]+); exit 0$", r"\1", agent_wiring.command_of(wire))  # that ending is our own
    return bool(re.search(r"[;&|<>=\n]", re.sub(r""""[^"]*"|'[^']*'|\\.""", "", command)))


def _command_line(wire: Wire) -> str:
    return _plain(" ".join([agent_wiring.command_of(wire), *items_at(wire.handler, "args", str)]))


def _plain(text: str) -> str:
    return re.sub("[\"']", "", text).replace("\\", "/")
