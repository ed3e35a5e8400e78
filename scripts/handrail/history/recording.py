"""Turns each snapshot into steps: every difference goes to a call that was running, or else to the user."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Collection, Iterator

from handrail.config import Config
from handrail.core import git, worktrees
from handrail.core.events import Event
from handrail.core.paths import is_within, real_path
from handrail.history import calls
from handrail.history.calls import OpenCall
from handrail.history.records import Step
from handrail.history.snapshot import Scope, Snapshot
from handrail.history.store import DAY, Store, follow_move, store_of

_GIT_SECONDS = 10  # for all of a snapshot's questions, so that a git that hangs does not cost it the files too


class Recorder:
    """Use it in a `with` block, which holds the store's lock."""

    def __init__(self, store: Store, config: Config) -> None:
        self.store = store
        self.calls: list[OpenCall] = []
        self._config = config
        self._lock = store.lock()
        self._has_grown = False

    def __enter__(self) -> Recorder:
        if not os.path.isdir(self.store.folder):
            _start(self.store)
        self._lock.__enter__()
        self.calls = calls.load_all(self.store)
        return self

    def __exit__(self, failure: object, *details: object) -> None:
        self._lock.__exit__()
        if self._has_grown and not failure:
            from handrail.history import retention

            retention.enforce_totals(self.store, self._config)

    def call(self, key: str) -> OpenCall | None:
        return next((call for call in self.calls if call.key == key), None)

    def snapshot(self, scope: Scope, *, ending: OpenCall | None = None, ran_from: float = 0) -> Snapshot:
        """`ending` is a call that has just ended, and so certainly ran."""
        with git.TimeLimit(DAY if scope.at_any_size else _GIT_SECONDS):
            snapshot = Snapshot(self.store, self._config, scope)
            if snapshot.paths or snapshot.git:
                self._hand_out(snapshot, ending, ran_from)
        self._has_grown |= snapshot.save()
        for call in self.calls if scope.folders else ():
            if call.started < snapshot.time - DAY:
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
            step.id = self.store.new_id()
            self.store.append(step)
        self._has_grown |= snapshot.save()

    def _hand_out(self, snapshot: Snapshot, ending: OpenCall | None, ran_from: float) -> None:
        from handrail.history.attribution import Attribution

        others = [each for each in self.calls if each is not ending and not each.is_overdue]
        suspects = [*filter(None, [ending]), *(each for each in others if each.state == "running" or each.goes_on)]
        attribution = Attribution(snapshot, suspects, ran_from)
        steps: dict[OpenCall | None, Step] = {}

        def step_of(call: OpenCall | None) -> Step:
            if call not in steps:
                steps[call] = call.new_record() if call else Step(0, "user")
            return steps[call]

        for path_change in snapshot.paths:
            call, path_change.whose = attribution.of_path(path_change)
            step_of(call).paths.append(path_change)
        for git_change in snapshot.git:
            call, git_change.whose = attribution.of_git(git_change)
            step_of(call).git.append(git_change)
        for call, step in sorted(steps.items(), key=lambda each: each[0] is not None):  # the user's came first
            step.time = snapshot.time
            touched = (head for head in snapshot.heads if any(is_within(each.path, head.top) for each in step.paths))
            step.heads = list(snapshot.heads if step.git else touched)
            if call:
                self.add(call, step)
            else:
                step.id = self.store.new_id()
                self.store.append(step)

    def add(self, call: OpenCall, record: Step) -> None:
        """Add to a call's step, which gets its number now if it has none."""
        record.id = call.heading.id = call.heading.id or self.store.new_id()
        self.store.append(record)
        call.records.append(record.to_record())
        calls.save(self.store, call)

    def close(self, call: OpenCall) -> None:
        self.calls.remove(call)
        calls.remove(self.store, call)


def _start(store: Store) -> None:
    """A history goes on from where the work tree was before, or from the checkpoints of an earlier version."""
    from handrail.history import importer

    if not follow_move(store):
        with store.lock():
            store.note(last_id=store.about().get("last_id") or importer.last_number(store))


@contextlib.contextmanager
def own_change(event: Event, config: Config, hook: str, paths: Collection[str]) -> Iterator[None]:
    """Makes a step of what a hook does to some files in a `with` block."""
    store, step = store_of(event.project), Step(0, "handrail")
    scope = Scope(first=list(map(real_path, paths)))
    step.command = hook
    if event.kind != "file_change":  # it tidies Claude's work, and a rewind takes both back
        step.session, (step.turn, step.prompt) = event.session_id, calls.turn_of(event)
        step.checkout = worktrees.project_at(os.path.realpath(event.cwd), event.project)

    def record(action: Callable[[Recorder], object]) -> None:
        if config.changes.enabled:
            # A full disk does not stop the hook. The next snapshot then takes the change for the user's.
            with contextlib.suppress(OSError), Recorder(store, config) as recorder:
                action(recorder)

    record(lambda recorder: recorder.snapshot(scope))
    try:
        yield
    finally:
        record(lambda recorder: recorder.record_own(step, scope, scope.first))
