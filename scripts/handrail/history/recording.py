"""Turns each snapshot into steps: every difference goes to a call that was running, or else to the user."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Collection, Iterator

from handrail.config import Config
from handrail.core import git
from handrail.core.events import Event
from handrail.core.paths import is_within, real_path
from handrail.history import calls
from handrail.history.calls import OpenCall
from handrail.history.records import Step
from handrail.history.snapshot import Scope, Snapshot
from handrail.history.store import DAY, Store, follow_move, store_of

_GIT_SECONDS = 10  # for all of a snapshot's questions, so that a git that hangs does not cost it the files too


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
        from handrail.history.attribution import Attribution

        others = (each for each in self.calls if each is not ending and each.state != "ended" and not each.is_overdue)
        suspects = [*filter(None, [ending]), *others]
        attribution = Attribution(snapshot, suspects, ran_from)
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
