"""Activates the project's environment for Claude's shell, and keeps it current."""

from __future__ import annotations

import os

from handrail import files, places
from handrail.config import Config
from handrail.protocol import Event, Response
from handrail.session import Session

# A folder with none of these has no environment to find.
_SIGNS = (
    *(".venv", "venv", ".conda", "pyproject.toml", "environment.yml", "environment.yaml"),
    *("node_modules", ".nvmrc", ".node-version", ".envrc"),
)


def handle(event: Event, config: Config) -> Response | None:
    env_file = os.environ.get("CLAUDE_ENV_FILE")
    record = Session(event.session_id).path("environment.json")
    if not env_file or not _has_work(event, config, env_file, record):
        return None
    from handrail.environment.activation import activate

    return activate(event, config, env_file, record)


def _has_work(event: Event, config: Config, env_file: str, record: str) -> bool:
    if event.name == "FileChanged":
        inputs = files.read_json(record).get("inputs", [])
        return event.file_path in inputs or os.path.basename(event.file_path) in (".envrc", *config.env.files)
    if event.name not in ("SessionStart", "CwdChanged"):
        return False
    env = config.env
    if env.variables or env.path or env.files or env.setup or os.path.exists(record) or os.path.exists(env_file):
        return True
    folders = {*places.ancestors(os.path.realpath(event.cwd)), *places.ancestors(event.project)}
    return any(os.path.exists(os.path.join(folder, sign)) for folder in folders for sign in _SIGNS)
