"""What a session's start clears from the state folder. It visits every project: some are never opened again."""

from __future__ import annotations

import contextlib
import os
import time

from handrail.config import Config, load
from handrail.core import audit_store, files, git, worktrees
from handrail.core.files import modified, paths_in
from handrail.core.paths import ancestors, project_state_path, state_path
from handrail.history import importer, retention
from handrail.history.store import DAY, MEGABYTE, Store, all_stores, follow_move, store_of

_IDLE_DAYS = 30
_SECONDS = 2  # then the other projects wait for the next session


def expire(project: str, config: Config) -> None:
    project, current, deadline = worktrees.main_checkout(project), store_of(project), time.monotonic() + _SECONDS
    if follow_move(current):
        with current.lock():
            days = {**current.about().get("keep_days", {}), project: config.checkpoints.keep_days}
            current.note(last_session=time.time(), keep_days=days)  # the next snapshot then checks its copies
    if os.path.isdir(project_state_path(project)):
        about = project_state_path(project, "project.json")
        files.write_json(about, {**files.read_json(about), "path": project, "audit_days": config.audit.keep_days})
    # A copy of a hook may be at the same work beside the plugin.
    with contextlib.suppress(BlockingIOError), files.Lock(state_path("expiry.lock"), wait=False):
        for store in sorted(all_stores(), key=lambda store: store.about().get("collected", 0)):
            with contextlib.suppress(OSError, git.GitError):
                if time.monotonic() < deadline:
                    _expire_history(store, config.checkpoints.total_mb if store.root == current.root else None)
        for folder in paths_in(state_path("sessions")):
            if _days_since(modified(folder)) > _IDLE_DAYS:
                files.remove_tree(folder)
        for folder in paths_in(state_path("projects")):
            with contextlib.suppress(OSError):
                _expire_project(folder)


def _expire_history(store: Store, total_mb: float | None) -> None:
    """By its own projects' settings: as they were at the last session, or as they are now, whichever is longer."""
    about = store.about()
    noted: dict[str, float] = about.get("keep_days") or {store.root: 0}
    first_step = next(files.read_json_lines(store.log), {}).get("time", time.time())
    oldest = min([first_step, *map(modified, paths_in(store.path("inventories")))])
    days = max(noted.values())
    if _days_since(oldest) > days:
        days = max([days, *(load(each).checkpoints.keep_days for each in noted if os.path.isdir(each) or not days)])
    # Between collections, git may have repacked what a mirror has linked.
    is_unmeasured = modified(store.path("repositories")) > about.get("collected", 0) + (0 if total_mb else DAY)
    if _days_since(oldest) > days or is_unmeasured:
        with store.lock(wait=False):
            retention.expire(store, before=time.time() - days * DAY)
            retention.collect(store, total_mb * MEGABYTE if total_mb else float("inf"))
    is_empty = not any(files.read_json_lines(store.log)) and not paths_in(store.path("inventories"))
    if is_empty and not os.path.exists(store.root):
        files.discard(store.folder)


def _expire_project(folder: str) -> None:
    """Logs go by the project's own setting. Caches go once it is idle, and sooner if it is gone."""
    about, audit = files.read_json(os.path.join(folder, "project.json")), os.path.join(folder, "audit")
    logs = [os.path.join(audit, name) for name in audit_store.log_files(audit)]
    if old := [log for log in logs if _days_since(modified(log)) > about.get("audit_days", 1)]:
        files.expire(old, load(about.get("path") or _project_in(old[-1], folder)).audit.keep_days * DAY)
    lasting = importer.expire(folder) + ([audit] if audit_store.log_files(audit) else [])
    rest = [path for path in paths_in(folder) if path not in lasting and path != audit]
    is_gone = not os.path.exists(about.get("path", folder))
    last_use = max(map(modified, [*rest, *logs[-1:]]), default=0) or modified(folder)
    if _days_since(last_use) > (Config().checkpoints.keep_days if is_gone else _IDLE_DAYS):
        for path in [each for each in rest if not each.endswith("project.json")] if lasting else [folder]:
            files.discard(path)


def _project_in(log: str, folder: str) -> str:
    """Where no session's start has noted a project's path, its log has the folders that calls ran in."""
    cwd = str(next(files.read_json_lines(log, containing=b'"cwd":'), {}).get("cwd", folder))
    return next((each for each in ancestors(cwd) if project_state_path(each) == folder), folder)


def _days_since(moment: float) -> float:
    return (time.time() - moment) / DAY
