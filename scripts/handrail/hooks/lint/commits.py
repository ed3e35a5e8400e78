"""Tells whether a shell call would commit or push some edits, its own included."""

from __future__ import annotations

import os

from handrail.config.schema import Lint
from handrail.core.events import Event
from handrail.core.paths import find_repository
from handrail.history.journal import Edit
from handrail.shell import UNKNOWN
from handrail.simulate.git_call import git_call
from handrail.simulate.trace import Trace, follow


def edits_committed(event: Event, config: Lint, edited: list[str]) -> list[Edit] | None:
    """The edits that the call itself would make before it commits or pushes. None if it would publish no edit at all.

    It follows the call as the guard does: through chains, wrappers, aliases, scripts and make targets.
    """
    command, dialect = event.tool.command, event.tool.dialect
    if not _publications(follow(command, event.cwd, dialect, during=event)):
        return None
    from handrail.hooks.lint.recording import is_checked
    from handrail.simulate.texts import forecast

    trace = follow(command, event.cwd, dialect, thorough=True, during=event)
    folders = _publications(trace)
    repositories = {find_repository(os.path.realpath(folder)) for folder in folders.values() if UNKNOWN not in folder}

    def is_published(path: str) -> bool:
        return UNKNOWN in "".join(folders.values()) or find_repository(path) in repositories

    def matters(path: str) -> bool:
        return is_published(path) and is_checked(path, event.project, config)

    coming = [Edit(path, *texts) for path, texts in forecast(trace, max(folders, default=0), matters).items()]
    return coming if coming or any(map(is_published, edited)) else None


def _publications(trace: Trace) -> dict[int, str]:
    """The folder of each commit and push, by its place among the commands."""
    calls = {place: call for place, call in enumerate(map(git_call, trace.commands)) if call and not call.only_shows}
    return {place: call.folder for place, call in calls.items() if call.subcommand in ("commit", "push")}
