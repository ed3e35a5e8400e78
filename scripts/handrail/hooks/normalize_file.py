"""Has the host watch scripts and `.env` files, and repairs their line endings when they change."""

from __future__ import annotations

import os

from handrail.config import Config
from handrail.normalize.kinds import is_listed, is_own, needs_lf
from handrail.protocol import EDIT_TOOLS, Event, Response
from handrail.session import Session


def handle(event: Event, config: Config) -> Response | None:
    # Never from FileChanged: a list returned there replaces those of all other hooks.
    if event.name in ("SessionStart", "CwdChanged"):
        return _watch(event, config)
    if event.name == "FileChanged" and event.file_path and event.file_change != "unlink":
        return _normalize(_resolve(event.file_path, event), event, config)
    # The host cannot be told of a new file in mid-session. An Edit creates one when it has nothing to replace.
    if event.name == "PostToolUse" and event.tool.name in EDIT_TOOLS and not event.tool.input.get("old_string"):
        path = _resolve(event.tool.path, event)
        if needs_lf(path) or is_listed(path, event.project, config.normalize.watch):
            return _normalize(path, event, config)
    return None


def _resolve(path: str, event: Event) -> str:
    return os.path.realpath(os.path.join(event.cwd, path))


def _watch(event: Event, config: Config) -> Response:
    from handrail.normalize.watching import MAX_PATHS, watch_list

    paths, is_cut = watch_list(event.project, config.normalize.watch)
    response = Response(watch_paths=paths)
    if is_cut and config.normalize.watch and Session(event.session_id).first_time("watch list cut"):
        response.message = f"handrail: only the first {MAX_PATHS} files are watched. Narrow `normalize.watch`."
    return response


def _normalize(path: str, event: Event, config: Config) -> Response | None:
    if not is_own(path, event.project):
        return None
    from handrail.normalize.repair import repair

    if repair(path, event.project, config.normalize, is_complete=event.name == "PostToolUse"):
        return Response(activity={"action": "normalized", "path": path})
    return None
