"""Putting hooks and recipes into a `.claude/hooks` folder and wiring them, and taking them out again."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from handrail.cli.install import CopyError, interpreter, recipes, settings, user_files
from handrail.cli.install.folder import HooksFolder, with_partners
from handrail.cli.install.settings import SettingsFile, SettingsScope
from handrail.core import registry
from handrail.core.registry import HOOKS
from handrail.host import agent_wiring, claude_install, claude_wiring
from handrail.host.claude_wiring import Wire
from handrail.host.environment import ALL_HOOKS_SCRIPT


class Wiring:
    """The handlers in one settings file that start the scripts in the `hooks` folder beside it."""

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
        joined = {name for wire in joint for name in _started(wire, self._spellings)}
        alone = [wire for name in (*add, *drop) if not self.is_wrapped(name) for wire in self.wires(name)]
        hooks = registry.in_order(name for name in {*joined, *add} - {*drop} if not self.is_wrapped(name))
        wanted: list[Wire] = []
        if hooks:
            python, version = self._python(), _supported_version()
            # An old Claude Code ignores a whole settings file over one unknown event, and a teammate's may be old.
            knows_all = self.scope != "project" and version is not None and version >= claude_install.KNOWS_EVERY_EVENT
            wanted = claude_wiring.for_copy(hooks, self._as_wired, python, newer_events=knows_all)
            if any(map(agent_wiring.has_copilots_fields, joint)) if copilot is None else copilot:
                wanted = agent_wiring.also_for_copilot(wanted, python)
        present = [wire for wire in claude_wiring.wires(self.file.values) if wire in (*joint, *alone)]
        claude_wiring.replace(self.file.values, present, wanted)

    def wire_recipe(self, name: str, *, copilot: bool | None) -> None:
        """Its wiring is the user's to adapt, like its text, so one that is there stays."""
        python, present = self._python(), self.wires(name)
        wanted = present or recipes.wiring(name, self._as_wired, python)
        _check_events_are_known(wanted)
        claude_wiring.replace(self.file.values, present, agent_wiring.also_for_copilot(wanted) if copilot else wanted)

    def _python(self) -> Sequence[str]:
        return interpreter.for_settings(is_shared=self.scope == "project")


def add(names: Sequence[str], scope: SettingsScope, project: str, *, copilot: bool | None = None) -> Iterator[str]:
    """Copy and wire hooks and recipes, and tell what changed. Whatever could make it refuse comes before any write."""
    wiring, *others = _sharing_a_folder(scope, project)
    folder, hooks = wiring.folder, [name for name in names if name in HOOKS]
    chosen_recipes = [name for name in names if name not in HOOKS]
    served_copilot = wiring.serves_copilot()
    if hooks:
        folder.check({*folder.hooks(), *hooks})
        _rewire_bundles([wiring, *others])
        wiring.rewire(add=hooks, copilot=copilot)
    for name in chosen_recipes:
        if (script := folder.script(name)).path.exists() and not recipes.is_adapted_from(name, script.text):
            raise CopyError(f"{script.path} was not written by `handrail copy`. Move it away, then run this again.")
        wiring.wire_recipe(name, copilot=copilot)

    # Scripts come first: a handler whose script is missing blocks every call.
    if hooks:
        yield from folder.fill({*folder.hooks(), *hooks})
    for name in chosen_recipes:
        if not (script := folder.script(name)).path.exists():
            user_files.put(script.path, recipes.text_of(name).encode())
            yield f"Wrote {script.path}"
        elif script.text != recipes.text_of(name):
            yield f"Kept {script.path}, which has been edited"
    for name in filter(wiring.is_wrapped, names):
        yield f"Kept the wiring of {name}.py in {wiring.file.path}, where a command does more than start it"
    yield from (f"Wired in {each.file.path}" for each in (wiring, *others) if each.file.save())
    if served_copilot and copilot is None and not wiring.serves_copilot():
        yield "If anyone uses Copilot CLI in this project, run this again with --copilot"


def remove(names: Sequence[str], scope: SettingsScope, project: str) -> Iterator[str]:
    """Unwire and delete copies, and tell what changed."""
    sharing = _sharing_a_folder(scope, project)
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

    if wiring.file.save():
        yield f"Unwired in {wiring.file.path}"
    if has_hooks:
        yield from folder.fill(kept)
    yield from (f"Wired in {each.file.path}" for each in sharing[1:] if each.file.save())
    for name in ours:
        script = folder.script(name)
        if script.text and name in users:
            yield f"Kept {script.path}, which {users[name].name} still uses"
        elif name not in HOOKS and script.text == recipes.text_of(name):
            script.path.unlink()
            yield f"Removed {script.path}"
        elif script.is_bundle or (script.text and name not in HOOKS):
            yield f"Kept {script.path}, which has been edited"


def _sharing_a_folder(scope: SettingsScope, project: str) -> list[Wiring]:
    """The project's two settings files share one folder of scripts, and in the home folder so does the user's."""
    own = settings.path_of(scope, project)
    paths = {each: settings.path_of(each, project) for each in settings.SCOPES}
    beside = [each for each, path in paths.items() if path.name != own.name and _is_beside(path, own)]
    return [Wiring(each, project) for each in (scope, *beside[:1])]


def _is_beside(path: Path, other: Path) -> bool:
    return path.parent.resolve() == other.parent.resolve()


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
    unquoted = re.sub(r""""[^"]*"|'[^']*'|\\.""", "", str(wire.handler.get("command")))
    if "args" not in wire.handler:
        return bool(re.search(r"[;&|<>=\n]", unquoted))
    return " -c " in _command_line(wire) and claude_wiring.OPENER not in wire.handler["args"]


def _command_line(wire: Wire) -> str:
    arguments = wire.handler.get("args")
    words = [wire.handler.get("command"), *(arguments if isinstance(arguments, list) else [])]
    return _plain(" ".join(map(str, words)))


def _plain(text: str) -> str:
    return re.sub("[\"']", "", text).replace("\\", "/")
