"""Whose change it was. No hook can see which process wrote a file, so this goes by evidence."""

from __future__ import annotations

import functools
import os
from collections.abc import Container

from handrail.core import files, git
from handrail.core.paths import ancestors, is_within
from handrail.history import databases, repositories
from handrail.history.calls import OpenCall
from handrail.history.intent import Intent
from handrail.history.records import GitChange, PathChange, Whose
from handrail.history.snapshot import Snapshot

LOCK_FILES = ("-lock.json", "-lock.yaml", ".lock", ".lockb", "go.sum", "npm-shrinkwrap.json", "packages.lock.json")

_LIVE_ENDINGS = (
    *(".db", ".sqlite", ".sqlite3", ".duckdb", ".duckdb.wal", ".rdb", ".aof", ".log", ".pid", ".swp"),
    *(".DS_Store", "Thumbs.db", "nohup.out"),
)
# A file by which a server's data folder is known: PostgreSQL, MySQL, MongoDB, LevelDB and RocksDB, Redis.
_DATA_MARKS = ("postgresql.auto.conf", "ibdata1", "WiredTiger", "CURRENT", "appendonly.aof.manifest")


def data_folder_of(path: str, changed: Container[str]) -> str:
    """The server's data folder that a path lies in, if any. Its mark may be among the `changed` files, and gone."""
    for folder in ancestors(os.path.dirname(path)):
        if _has_data_mark(folder) or any(os.path.join(folder, mark) in changed for mark in _DATA_MARKS[:3]):
            return folder
    return ""


@functools.lru_cache(maxsize=1024)
def _has_data_mark(folder: str) -> bool:
    marks = [mark for mark in _DATA_MARKS if os.path.isfile(os.path.join(folder, mark))]
    return bool(marks) and (marks != ["CURRENT"] or any(name.startswith("MANIFEST-") for name in os.listdir(folder)))


class Attribution:
    """`calls` were open during the changes, likeliest first. One that waited for permission ran only `ran_from` on."""

    def __init__(self, snapshot: Snapshot, calls: list[OpenCall], ran_from: float = 0) -> None:
        _has_data_mark.cache_clear()
        self._snapshot = snapshot
        self._calls = calls
        self._intents = {call.key: Intent(**call.intent) for call in calls if call.state == "running"}
        self._ran_from = ran_from
        self._changed = {change.path for change in snapshot.paths}
        self._output = self._find_output()
        moved = [head.folder for head in snapshot.heads if head.before != head.after]
        self._moved_with_head = {each.name for each in snapshot.git if each.kind == "index" and each.folder in moved}

    def of_path(self, change: PathChange) -> tuple[OpenCall | None, Whose]:
        path = change.path
        was_before_permission = self._ran_from and _changed_at(path) < self._ran_from
        calls = self._calls[1:] if was_before_permission else self._calls
        is_server_data = bool(data_folder_of(path, self._changed))
        for call in calls:
            intent = self._intents.get(call.key)
            if not intent or is_server_data:
                continue
            if intent.writes(path):
                return call, "written"
            is_way_there = change.is_folder and any(is_within(each, path) for each in intent.named)
            if is_way_there or intent.names(path, or_a_folder_above=path not in self._output):
                return call, "named"
        running, whose = self._of_the_rest(calls, path)
        if is_server_data or path.endswith(_LIVE_ENDINGS) or databases.is_database(path):
            is_mentioned = running and not is_server_data and os.path.basename(path) in running.step.command
            return running, "named" if is_mentioned and whose == "program" else "live"
        if whose == "program" and (path in self._moved_with_head or repositories.is_of_an_operation(path)):
            return running, "git"
        return running, "output" if path in self._output else whose

    def of_git(self, change: GitChange) -> tuple[OpenCall | None, Whose]:
        """Any worktree can move a branch, but each has a HEAD and an index of its own."""
        tops = [head.top for head in self._snapshot.heads if head.folder == change.folder]
        is_worktrees_own = tops and (change.kind == "index" or change.name == "HEAD")
        return self._of_the_rest(self._calls, tops[0] if is_worktrees_own else "")

    def _of_the_rest(self, calls: list[OpenCall], path: str) -> tuple[OpenCall | None, Whose]:
        """For a change that no call names. An edit tool writes nowhere else."""
        commands = [call for call in calls if call.folders and self._snapshot.is_in_reach(path, call.folders)]
        foreground = [call for call in commands if call.key in self._intents]
        if programs := [call for call in foreground if self._intents[call.key].runs_programs]:
            return programs[0], "program" if len({call.step.session for call in programs}) == 1 else "doubt"
        return (next(iter(foreground or commands)), "doubt") if commands else (None, "user")

    def _find_output(self) -> set[str]:
        """In a work tree, only what git ignores counts."""
        limits, ignored = self._snapshot.limits, set[str]()
        paths = {path for path in self._changed if limits.is_output(path) and not path.endswith(LOCK_FILES)}
        paths |= {each.path for each in self._snapshot.paths if each.is_folder and limits.is_output(each.path + os.sep)}
        for head in sorted(self._snapshot.heads, key=lambda head: -len(head.top)):
            if inside := {path for path in paths if is_within(path, head.top)}:
                paths -= inside
                ignored.update(git.ignored_among(head.top, inside) or ())
        return ignored | paths


def _changed_at(path: str) -> float:
    """When a file last changed or, if it is gone, the folder that held it."""
    return next(status.st_ctime for status in map(files.lstat, ancestors(path)) if status)
