"""How the hooks reach Claude Code here: as the plugin, as copies, or not at all."""

from __future__ import annotations

import json
import os
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from handrail import __version__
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
from handrail.host.claude_wiring import PYTHON, Wire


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
            fix = (
                f"Install the plugin (one loaded with --plugin-dir is not seen), or run `{cli_command('copy --all')}`."
            )
            self.findings.append((note if serves_other_agents else problem)("No hook is wired for Claude Code", fix))

    def _read_settings(self) -> Iterator[Diagnosis]:
        paths: dict[str, Path] = {scope: settings.path_of(scope, self.project) for scope in settings.SCOPES}
        if paths["project"].resolve() == paths["user"].resolve():
            del paths["project"]
        paths["managed"] = claude_install.managed_settings_path()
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
            enabled.update(claude_install.mapping(file.values.get("enabledPlugins")))
        for name in (name for name in enabled if name.startswith("handrail@")):
            root = claude_install.plugin_root(name, self.project)
            if not enabled[name]:
                yield note(f"The plugin {name} is switched off", f"claude plugin enable {shlex.quote(name)}")
            elif root is None or not (root / "scripts" / f"{GUARD.script}.py").is_file():
                yield problem(
                    f"The plugin {name} is enabled, but its files are missing",
                    f"claude plugin install {shlex.quote(name)}",
                )
            else:
                version = files.read_json(str(root / ".claude-plugin" / "plugin.json")).get("version")
                if version == __version__:
                    self.launches += [Launch(hook, "plugin", PYTHON, root / "scripts") for hook in HOOKS]
                self._is_wired = True
                yield ok(f"The plugin {name} {version} runs from {root}")
                if version != __version__:
                    yield note(
                        f"This command is version {__version__}, so the plugin was not tried",
                        "Update the older of the two.",
                    )

    def _copies(self) -> Iterator[Diagnosis]:
        wirings = [Wiring(scope, self.project) for scope in settings.SCOPES if scope in self._files]
        for wiring in wirings:
            yield from self._short_scripts(wiring)
            yield from self._copy(wiring)
        for path, wiring in {each.folder.path: each for each in reversed(wirings)}.items():
            wired = {name for each in wirings if each.folder.path == path for name in HOOKS if each.may_start(name)}
            for name in sorted(wiring.folder.hooks() - with_partners(wired)):
                yield note(f"{path / name}.py is wired nowhere", _renewal([name], wiring.scope))

    def _short_scripts(self, wiring: Wiring) -> Iterator[Diagnosis]:
        """Those from scripts/standalone have their settings in themselves."""
        for name in filter(wiring.wires, HOOKS):
            script = wiring.folder.script(name)
            if not script.is_short:
                continue
            self._is_wired = True
            if configs := find_files(self.project):
                fix = f"Set the constants at its top. Or move it away, then: {_renewal([name], wiring.scope)}"
                yield note(f"{script.path} is a short script, which ignores {configs[-1].path}", fix)
            else:
                yield ok(f"The short script {script.path} is wired in {wiring.file.path}")

    def _copy(self, wiring: Wiring) -> Iterator[Diagnosis]:
        scripts = {name: wiring.folder.script(name) for name in HOOKS if wiring.wires(name)}
        names = [name for name, file in scripts.items() if file.is_script or file.is_bundle or not file.path.exists()]
        if not names:
            return
        self._is_wired = True
        where, renew = wiring.file.path, _renewal(names, wiring.scope)
        if bundles := [scripts[name].path.name for name in names if scripts[name].is_bundle]:
            yield note(f"{where} starts outdated copies from before 0.3.0: {', '.join(bundles)}", renew)
            return
        if differences := list(compare(wiring.folder, names, renew)):
            yield from differences
        elif python := python_of(program := agent_wiring.program_of(wiring.wires(names[0])[0]), self.project):
            self.launches += [Launch(name, f"{wiring.scope} copy", python, None) for name in names]
        else:
            yield note(f"The copies are started by {json.dumps(program)}, so they were not tried", renew)
        for name in names:
            yield _events(HOOKS[name], wiring.wires(name), where, renew)


def compare(folder: HooksFolder, hooks: list[str], renew: str) -> Iterator[Diagnosis]:
    """How a copy differs from what this version copies. It may be a stranger's, so one that differs is not tried."""
    differing = folder.differing(hooks)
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


def python_of(program: str, project: str) -> tuple[str, ...] | None:
    """The interpreter that a handler's program stands for, if it is plainly one of this machine's."""
    if usual := next((python for python in interpreter.NAMES if python[0] == program), None):
        return usual
    is_outside = os.path.isabs(program) and not is_within(os.path.realpath(program), project)
    return (program,) if is_outside and os.path.basename(program).startswith("python") else None


def _renewal(hooks: list[str], scope: SettingsScope) -> str:
    names = ["--all"] if len(hooks) == len(HOOKS) else [HOOKS[hook].name for hook in hooks]
    return cli_command(" ".join(["copy", *names, *([] if scope == "project" else [f"--{scope}"])]))


def _blocking(wires: list[Wire]) -> set[tuple[str, str]]:
    """The events and matchers on which a handler that cannot start blocks the call."""
    return {(wire.event, wire.matcher) for wire in wires if wire.handler.get("onFailure") == "block"}
