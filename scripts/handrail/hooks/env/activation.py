"""Brings a session's environment files in line with the sources that apply now."""

import os
from typing import NamedTuple

from handrail.config import Config
from handrail.core import files
from handrail.core.events import Event
from handrail.core.paths import find_repository, is_within
from handrail.core.session import Session
from handrail.core.text import printable
from handrail.core.worktrees import project_at
from handrail.hooks.env import shell_file
from handrail.hooks.env.discovery import discover, resolve
from handrail.hooks.env.signs import signs_in
from handrail.hooks.env.source import EnvChanges, Source
from handrail.host.environment import needs_plain_env_file, shell_env_file

MAX_WATCHED = 50
_SETUP_MEMO = "environment-setup.json"


class Activation(NamedTuple):
    checkout: str
    sources: list[Source]
    inputs: list[str]  # the files whose change calls for another


def activate(event: Event, config: Config, record_path: str) -> Activation:
    session = Session(event.session_id)
    cwd = os.path.realpath(event.cwd) if os.path.isdir(event.cwd) else event.project
    checkout = project_at(cwd, event.project)
    if checkout != event.project and is_within(checkout, cwd):
        cwd = checkout  # a session that started in a subfolder enters a worktree at its top
    with files.Lock(session.path("environment.lock")):
        record = files.read_json(record_path)
        if event.kind == "session_start":
            files.remove(session.path(_SETUP_MEMO))

        # The host has a file for each kind of event. Only the start's outlasts a `cd`, so it has to stay true.
        known = [*filter(os.path.exists, record.get("env_files", [])), shell_env_file()]
        record["env_files"] = list(dict.fromkeys(filter(None, known)))
        record["checkouts"] = {**record.get("checkouts", {}), checkout: signs_in(checkout)}
        if event.kind == "session_start" and checkout != event.project:  # it was resumed in a worktree
            _apply(event.project, event, config, record["env_files"])
        sources = _apply(cwd, event, config, record["env_files"])
        inputs = resolve(config.env.files, checkout) + [path for source in sources for path in source.inputs]
        record["inputs"] = list(dict.fromkeys(inputs))[:MAX_WATCHED]
        files.write_json(record_path, record)
    return Activation(checkout, sources, record["inputs"])


def _apply(folder: str, event: Event, config: Config, env_files: list[str]) -> list[Source]:
    """Agents in different worktrees share one environment file, so the shell chooses by its working folder."""
    session, checkout = Session(event.session_id), project_at(folder, event.project)
    sources = discover(folder, checkout, config, session.path(_SETUP_MEMO))
    public, private = shell_file.render(_combine(sources), os.environ)
    top = None if needs_plain_env_file(os.environ) else find_repository(checkout)
    switch = shell_file.WorktreeSwitch(session.path("environment-worktrees.sh"))
    if top and checkout != event.project:
        switch.put(top, [*public, *private])
        return sources
    lines = [*public, *shell_file.sourcing(session.path("environment.sh"), private)]
    if top and (lines or "VIRTUAL_ENV" in os.environ):
        lines = switch.around(lines)
    for path in env_files:
        shell_file.put_block(path, lines)
    return sources


def _combine(sources: list[Source]) -> EnvChanges:
    total = EnvChanges()
    programs: dict[Source, set[str]] = {}
    for source in sources:
        if not source.problem:
            changes = source.activate(total.applied_to(os.environ))
            settable = {name: value for name, value in changes.variables.items() if shell_file.is_settable(name, value)}
            refused = (name for name in changes.variables if name not in settable)
            source.flaws += (f"the shell cannot set {printable(name, 40)}" for name in refused)
            total = total.then(changes._replace(variables=settable))
            programs[source] = set(changes.front)
    for source, folders in programs.items():
        if not folders.isdisjoint(total.dropped):
            source.has_effect = False  # a later source has taken it off `PATH` again
    return total
