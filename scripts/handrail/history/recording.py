"""Turns each snapshot into steps: every difference goes to a call that was running, or else to the user."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Collection, Iterator

from handrail.config import Config
from handrail.core import files, git
from handrail.core.events import Event
from handrail.core.paths import ancestors, is_within, real_path
from handrail.history import calls, databases, repositories
from handrail.history.calls import OpenCall
from handrail.history.coverage import LOCK_FILES
from handrail.history.intent import Intent
from handrail.history.records import GitChange, PathChange, Step, Whose
from handrail.history.snapshot import Scope, Snapshot
from handrail.history.store import DAY, Store, follow_move, store_of

_GIT_SECONDS = 10  # for all of a snapshot's questions, so that a git that hangs does not cost it the files too
_LIVE_ENDINGS = (
    *(".db", ".sqlite", ".sqlite3", ".duckdb", ".duckdb.wal", ".rdb", ".aof", ".log", ".pid", ".swp"),
    *(".DS_Store", "Thumbs.db", "nohup.out"),
)


class Recorder:
    """It works under the store's lock, so get one from `recording`."""

    def __init__(self, store: Store, config: Config) -> None:
        self.store = store
        self.calls = calls.load_all(store)
        self._config = config

    def running(self, key: str) -> OpenCall | None:
        return next((call for call in self.calls if call.key == key and call.state == "running"), None)

    def snapshot(self, scope: Scope, *, ending: OpenCall | None = None, ran_from: float = 0) -> Snapshot:
        """`ending` is a call that has just ended, and so certainly ran."""
        with git.TimeLimit(DAY if scope.at_any_size else _GIT_SECONDS):
            snapshot = Snapshot(self.store, self._config, scope)
            if snapshot.paths or snapshot.git:
                self._hand_out(snapshot, ending, ran_from)
        snapshot.save()
        for call in self.calls if scope.folders else ():
            if call.step.started < snapshot.time - DAY:
                calls.remove(self.store, call)
            elif call.state == "running" and not call.is_overdue and call.has_run_out():
                call.is_overdue = True
                calls.save(self.store, call)
        return snapshot

    def record_own(self, step: Step, scope: Scope, own_paths: Collection[str]) -> None:
        """Record what handrail has just done as `step`. Other files that changed meanwhile are not part of it."""
        snapshot = Snapshot(self.store, self._config, scope)
        step.paths = [each for each in snapshot.paths if each.path in own_paths or each.is_folder]
        step.git, step.heads, step.time = snapshot.git, snapshot.heads, snapshot.time
        for change in step.paths:
            change.whose = "named"
        snapshot.paths, snapshot.git = [each for each in snapshot.paths if each.whose != "named"], []
        if snapshot.paths:
            self._hand_out(snapshot, None, 0)
        if step.paths or step.git:
            self.store.append(step)
        snapshot.save()

    def _hand_out(self, snapshot: Snapshot, ending: OpenCall | None, ran_from: float) -> None:
        others = (each for each in self.calls if each is not ending and each.state != "ended" and not each.is_overdue)
        suspects = [*filter(None, [ending]), *others]
        attribution = _Attribution(snapshot, suspects, ran_from)
        steps = {call: call.step.heading() if call else Step(0, "user") for call in (None, *suspects)}
        for path_change in snapshot.paths:
            call, path_change.whose = attribution.of_path(path_change)
            steps[call].paths.append(path_change)
        for git_change in snapshot.git:
            call, git_change.whose = attribution.of_git(git_change)
            steps[call].git.append(git_change)
        for call, step in steps.items():  # the user's changes came first
            step.time = snapshot.time
            touched = (head for head in snapshot.heads if any(is_within(each.path, head.top) for each in step.paths))
            step.heads = list(snapshot.heads if step.git else touched)
            if step.names:
                self.add(call, step)

    def add(self, call: OpenCall | None, record: Step) -> None:
        """Add to a call's step, or a step of no call."""
        self.store.append(record)
        if call:
            call.step.add_record(record.to_record())
            calls.save(self.store, call)

    def close(self, call: OpenCall) -> None:
        self.calls.remove(call)
        calls.remove(self.store, call)


class _Attribution:
    """Whose change it was. No hook can see which process wrote a file, so this goes by evidence.

    `calls` were open during the changes, likeliest first. One that waited for permission ran only `ran_from` on.
    """

    def __init__(self, snapshot: Snapshot, calls: list[OpenCall], ran_from: float = 0) -> None:
        databases.has_data_mark.cache_clear()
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
        is_server_data = bool(databases.data_folder_of(path, self._changed))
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


@contextlib.contextmanager
def recording(store: Store, config: Config) -> Iterator[Recorder]:
    """Holds the store's lock, and afterwards keeps the store within its limits."""
    is_new = not follow_move(store)
    with store.lock():
        if is_new:  # its numbers go on from the checkpoints of an earlier version
            from handrail.history import importer

            last_id = store.about().get("last_id") or importer.last_number(store)
            store.note(last_id=last_id, keep_days={store.root: config.checkpoints.keep_days})
        added = store.about().get("added")
        yield Recorder(store, config)
    if store.about().get("added") != added:
        from handrail.history import retention

        retention.enforce_totals(store, config)


@contextlib.contextmanager
def own_change(event: Event, config: Config, hook: str, paths: Collection[str]) -> Iterator[None]:
    """Makes a step of what a hook does to some files in a `with` block."""
    store, scope = store_of(event.project), Scope(first=list(map(real_path, paths)))
    # Where it tidies Claude's work, a rewind takes both back.
    step = Step(0, "handrail") if event.kind == "file_change" else calls.new_step(event, "handrail")
    step.command = hook

    def record(action: Callable[[Recorder], object]) -> None:
        if config.changes.enabled:
            # A full disk does not stop the hook. The next snapshot then takes the change for the user's.
            with contextlib.suppress(OSError), recording(store, config) as recorder:
                action(recorder)

    record(lambda recorder: recorder.snapshot(scope))
    try:
        yield
    finally:
        record(lambda recorder: recorder.record_own(step, scope, scope.first))
