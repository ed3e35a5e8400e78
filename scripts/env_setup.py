"""env-setup: activates the project's environment in Claude's shell, and keeps it current. It installs nothing.

The sources, of which a later one overrides an earlier one, are listed in `discover` of hooks/env/discovery.py:
pinned tool versions, the Python environment, `node_modules/.bin`, direnv, and the config. An environment that the
user activated stays, and one that came with a clone or an archive is never used. This script decides when to look at
the sources, and what is said.
"""

from __future__ import annotations

import os

from handrail.core import files
from handrail.core.events import Event, Response
from handrail.core.paths import ancestors
from handrail.core.session import Session
from handrail.hooks.env.signs import signs_in
from handrail.host.environment import shell_env_file

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handrail.config import Config
    from handrail.hooks.env.activation import Activation


def handle(event: Event, config: Config) -> Response | None:
    if event.kind == "before_tool" and event.cwd == event.project:
        return None
    record_path = Session(event.session_id).path("environment.json")
    if event.kind in ("session_start", "folder_change", "file_change"):
        if not shell_env_file() or not _has_work(event, config, record_path):
            return None
    elif not _has_moved(event, record_path):
        return None
    from handrail.hooks.env.activation import activate

    return _report(event, activate(event, config, record_path))


def _report(event: Event, activation: Activation) -> Response:
    """The user hears of each problem once. Claude gets one line, at the start and on coming into a worktree."""
    from handrail.core.text import listing

    checkout, sources, inputs = activation
    session = Session(event.session_id)
    active = [source.describe(checkout) for source in sources if source.is_active]
    news = [text for source in sources for text in source.complaints(checkout) if session.first_time(text)]
    response = Response(
        message="\n".join(f"handrail: {text}" for text in news),
        # A list that is returned when a file changes would replace those of all other hooks.
        watch_paths=inputs if event.kind in ("session_start", "folder_change") else None,
        activity={"action": "activated", "sources": active} if active else None,
    )
    has_arrived = checkout != event.project and session.first_time(f"environment of {checkout} {event.agent_id}")
    if event.kind == "session_start" or has_arrived:
        summary = [f"Already active in the shell: {listing(active, 10)}."] if active else []
        response.context = " ".join([*summary, *(source.advice for source in sources if source.advice)])
    return response


def _has_work(event: Event, config: Config, record_path: str) -> bool:
    """A quick look, which spares a project without an environment the imports."""
    if event.kind == "file_change":
        inputs = files.read_json(record_path).get("inputs", [])
        return event.changed_file in inputs or os.path.basename(event.changed_file) in (".envrc", *config.env.files)
    env = config.env
    if env.variables or env.path or env.files or env.setup or any(map(os.path.exists, (record_path, shell_env_file()))):
        return True
    folders = {*ancestors(os.path.realpath(event.cwd)), *ancestors(event.project)}
    if any(map(signs_in, folders)) or "VIRTUAL_ENV" in os.environ:
        return True
    from handrail.core.worktrees import main_checkout

    return bool(signs_in(main_checkout(event.project)))


def _has_moved(event: Event, record_path: str) -> bool:
    """Whether an agent has come into another checkout, or one whose environments have changed. No event says so."""
    from handrail.core.worktrees import checkout_of

    record = files.read_json(record_path)
    if not record.get("env_files"):
        return False
    if event.kind == "after_tool":
        return True
    checkout = checkout_of(event)
    return checkout != event.project and record.get("checkouts", {}).get(checkout) != signs_in(checkout)


if __name__ == "__main__":
    from handrail.launch import run

    run("env_setup")
