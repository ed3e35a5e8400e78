"""Activates the project's environment for Claude's shell, and keeps it current."""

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

    return activate(event, config, record_path)


def _has_work(event: Event, config: Config, record_path: str) -> bool:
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
    from handrail.core.worktrees import project_at

    record = files.read_json(record_path)
    if not record.get("env_files"):
        return False
    if event.kind == "after_tool":
        return True
    checkout = project_at(os.path.realpath(event.cwd), event.project)
    return checkout != event.project and record.get("checkouts", {}).get(checkout) != signs_in(checkout)


if __name__ == "__main__":
    from handrail.launch import run

    run("env_setup")
