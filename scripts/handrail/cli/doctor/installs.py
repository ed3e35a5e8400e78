"""How the hooks reach Claude Code here: as the plugin, as copies, or not at all."""

from __future__ import annotations

import json
import os
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from handrail import __version__, host
from handrail.cli.doctor.findings import Diagnosis, note, ok, problem
from handrail.cli.install import CopyError, interpreter, settings
from handrail.cli.install.copies import Wiring
from handrail.cli.install.folder import HooksFolder, with_partners
from handrail.cli.install.settings import SettingsFile, SettingsScope
from handrail.config import find_files
from handrail.core import files
from handrail.core.advice import cli_command
from handrail.core.paths import is_within
from handrail.core.registry import GUARD, HOOKS, Hook
from handrail.host import agent_wiring, claude_install, claude_wiring
from handrail.host.claude_code import object_at
from handrail.host.claude_permissions import MANAGED_FOLDER
from handrail.host.claude_wiring import PYTHON, Wire
from handrail.host.environment import PLUGIN_ENTRIES


class Launch(NamedTuple):
    """One way in which an agent starts a hook."""

    hook: str
    origin: str
    python: tuple[str, ...]
    scripts: Path | None  # the plugin's folder of them, or None for a copy that is just as this version makes it


class Installs:
    def __init__(self, project: str, *, serves_other_agents: bool) -> None:
        self.project = project
        self.launches: list[Launch] = []
        self._files: dict[str, SettingsFile] = {}
        self._is_wired = False
        self.findings = [*self._read_settings(), *self._switches(), *self._plugins(), *self._copies()]
        has_problem = any(finding.status == "problem" for finding in self.findings)
        if not (self._is_wired or has_problem):
            copy = cli_command("copy --all")
            fix = f"Install the plugin (one loaded with --plugin-dir is not seen), or run `{copy}`."
            self.findings.append((note if serves_other_agents else problem)("No hook is wired for Claude Code", fix))

    def _read_settings(self) -> Iterator[Diagnosis]:
        paths: dict[str, Path] = {scope: settings.path_of(scope, self.project) for scope in settings.SCOPES}
        if paths["project"].resolve() == paths["user"].resolve():
            del paths["project"]
        paths["managed"] = Path(MANAGED_FOLDER, "managed-settings.json")
        for scope, path in paths.items():
            try:
                self._files[scope] = SettingsFile(path)
            except CopyError as error:
                yield problem(str(error), "Correct the file. What it wires is not checked here until then.")

    def _switches(self) -> Iterator[Diagnosis]:
        deciding = [file for file in self._files.values() if "disableAllHooks" in file.values]
        if deciding and deciding[-1].values["disableAllHooks"] is True:
            yield problem(f"disableAllHooks is true in {deciding[-1].path}, so no hook runs", "Remove that setting.")
        if (managed := self._files.get("managed")) and managed.values.get("allowManagedHooksOnly"):
            yield note(f"allowManagedHooksOnly is set in {managed.path}", "Ask its administrator to enable handrail.")

    def _plugins(self) -> Iterator[Diagnosis]:
        enabled: dict[str, object] = {}
        for file in self._files.values():
            enabled.update(object_at(file.values, "enabledPlugins"))
        for name in (name for name in enabled if name.startswith(PLUGIN_ENTRIES)):
            root = claude_install.plugin_root(name, self.project)
            if not enabled[name]:
                yield note(f"The plugin {name} is switched off", f"claude plugin enable {shlex.quote(name)}")
            elif root is None or not (root / "scripts" / f"{GUARD.script}.py").is_file():
                fix = f"claude plugin install {shlex.quote(name)}"
                yield problem(f"The plugin {name} is enabled, but its files are missing", fix)
            else:
                version = files.read_json(str(root / ".claude-plugin" / "plugin.json")).get("version")
                self._is_wired = True
                yield ok(f"The plugin {name} {version} runs from {root}")
                if version == __version__:
                    # The entry for Windows looks for a Python that works.
                    python = PYTHON if name.startswith("handrail@") else interpreter.by_name() or PYTHON
                    self.launches += [Launch(hook, "plugin", python, root / "scripts") for hook in HOOKS]
                else:
                    text = f"This command is version {__version__}, so the plugin was not tried"
                    yield note(text, "Update the older of the two.")

    def _copies(self) -> Iterator[Diagnosis]:
        wirings = [Wiring(scope, self.project) for scope in settings.SCOPES if scope in self._files]
        for wiring in wirings:
            yield from self._short_scripts(wiring)
            yield from self._copy(wiring)
        for path, wiring in {each.folder.path: each for each in reversed(wirings)}.items():
            wired = {name for each in wirings if each.folder.path == path for name in HOOKS if each.may_start(name)}
            for name in sorted(wiring.folder.hooks() - with_partners(wired)):
                yield note(f"{path / name}.py is wired nowhere", copy_command([HOOKS[name]], wiring.scope))

    def _short_scripts(self, wiring: Wiring) -> Iterator[Diagnosis]:
        """Those from scripts/standalone have their settings in themselves."""
        for name in filter(wiring.wires, HOOKS):
            script = wiring.folder.script(name)
            if not script.is_short:
                continue
            self._is_wired = True
            if configs := find_files(self.project):
                renew = copy_command([HOOKS[name]], wiring.scope)
                fix = f"Set the constants at its top. Or move it away, then: {renew}"
                yield note(f"{script.path} is a short script, which ignores {configs[-1].path}", fix)
            else:
                yield ok(f"The short script {script.path} is wired in {wiring.file.path}")

    def _copy(self, wiring: Wiring) -> Iterator[Diagnosis]:
        scripts = {hook: wiring.folder.script(name) for name, hook in HOOKS.items() if wiring.wires(name)}
        hooks = [hook for hook, file in scripts.items() if file.is_script or file.is_bundle or not file.path.exists()]
        if not hooks:
            return
        self._is_wired = True
        where, renew = wiring.file.path, copy_command(hooks, wiring.scope)
        if bundles := [file.path.name for file in scripts.values() if file.is_bundle]:
            yield note(f"{where} starts outdated copies from before 0.3.0: {', '.join(bundles)}", renew)
            return
        if differences := list(compare(wiring.folder, hooks, renew)):
            yield from differences
        elif python := python_of(first := wiring.wires(hooks[0].script)[0], self.project):
            self.launches += [Launch(hook.script, f"{wiring.scope} copy", python, None) for hook in hooks]
        else:
            yield note(f"The copies are started by {json.dumps(_program(first))}, so they were not tried", renew)
        for hook in hooks:
            yield _events(hook, wiring.wires(hook.script), where, renew)


def compare(folder: HooksFolder, hooks: list[Hook], renew: str) -> Iterator[Diagnosis]:
    """How a copy differs from what this version copies. It may be a stranger's, so one that differs is not tried."""
    differing = folder.differing(hook.script for hook in hooks)
    edited = [file for file in differing if file.path.exists() and not file.is_unedited]
    if any(file.is_unedited for file in differing):
        yield note(f"The copy in {folder.path} is outdated or from another build, so it was not tried", renew)
    elif missing := [file for file in differing if not file.path.exists()]:
        yield problem(f"{missing[-1].path} is missing", renew)
    for file in edited[-5:]:
        yield note(f"{file.path} has been edited, so the copy was not tried")


def _events(hook: Hook, wires: list[Wire], where: Path, renew: str) -> Diagnosis:
    wanted = claude_wiring.for_copy([hook])
    if lacking := [wire.event for wire in wanted if wire.event not in {each.event for each in wires}]:
        return problem(f"{hook.name} is not wired to {', '.join(dict.fromkeys(lacking))} in {where}", renew)
    if not _blocking(wanted) <= _blocking(wires):
        return note(f"{hook.name} is wired in {where}, with another matcher or onFailure than the plugin's", renew)
    return ok(f"{hook.name} is wired in {where}")


def _program(wire: Wire) -> str:
    command = agent_wiring.command_of(wire)
    return command if "args" in wire.handler else command.partition(" ")[0]


def python_of(wire: Wire, project: str) -> tuple[str, ...] | None:
    """The interpreter that a handler's program stands for, if it is plainly one of this machine's."""
    program = _program(wire)
    if usual := next((python for python in interpreter.NAMES if python[0] == program), None):
        return usual
    is_outside = os.path.isabs(program) and not is_within(os.path.realpath(program), project)
    return (program,) if is_outside and os.path.basename(program).startswith("python") else None


def copy_command(hooks: Sequence[Hook], scope: SettingsScope, agent: str = host.CLAUDE_CODE) -> str:
    """The command that copies these hooks. With none, it copies all."""
    names = [hook.name for hook in hooks] if 0 < len(hooks) < len(HOOKS) else ["--all"]
    options = [] if agent == host.CLAUDE_CODE else ["--agent", agent]
    return cli_command(" ".join(["copy", *names, *options, *([] if scope == "project" else [f"--{scope}"])]))


def _blocking(wires: list[Wire]) -> set[tuple[str, str]]:
    """The events and matchers on which a handler that cannot start blocks the call."""
    return {(wire.event, wire.matcher) for wire in wires if wire.handler.get("onFailure") == "block"}
