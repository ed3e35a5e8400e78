"""Turns each snapshot into steps: every difference goes to a call that was running, or else to the user."""

from __future__ import annotations

import os
import time

from handrail.core import worktrees
from handrail.core.hidden_text import without_written_text
from handrail.core.paths import ancestors, as_on_disk, display_path, find_repository, is_within
from handrail.history import calls, coverage
from handrail.history.calls import OpenCall
from handrail.history.intent import intent_of, leaves_a_job
from handrail.history.records import Step
from handrail.history.snapshot import Scope, Snapshot
from handrail.history.store import DAY, home_folder, is_too_wide, store_of
from handrail.host.environment import is_agent_notes
from handrail.shell import UNKNOWN
from handrail.simulate.zones import Zones, is_system

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection

    from handrail.config import Config
    from handrail.core.events import Event
    from handrail.history.intent import Intent
    from handrail.history.records import HeadPosition
    from handrail.history.store import Store

_LONGEST_CALL_SECONDS = 900
_SLACK_SECONDS = 2  # between a call's end and this hook's work, and for disks with coarse times
_MOST_FOLDERS = 8
_MOST_NAMED_FILES = 200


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
        snapshot = Snapshot(self.store, self._config, scope)
        if snapshot.paths or snapshot.git:
            self._hand_out(snapshot, ending, ran_from)
        self._save(snapshot)
        for call in self.calls if scope.folders else ():
            if call.started < snapshot.time - DAY:
                calls.remove(self.store, call)
            elif (
                call.state == "running" and not call.is_overdue and call.started < snapshot.time - _LONGEST_CALL_SECONDS
            ):
                call.is_overdue = True
                calls.save(self.store, call)
        return snapshot

    def record_own(self, step: Step, scope: Scope, own_paths: Collection[str]) -> bool:
        """Record what handrail has just done as `step`. Other files that changed meanwhile are not part of it."""
        snapshot = Snapshot(self.store, self._config, scope)
        step.paths = [each for each in snapshot.paths if each.path in own_paths or each.is_folder]
        step.git, step.heads, step.time = snapshot.git, snapshot.heads, snapshot.time
        for change in step.paths:
            change.whose = "named"
        snapshot.paths, snapshot.git = [each for each in snapshot.paths if each.whose != "named"], []
        if snapshot.paths:
            self._hand_out(snapshot, None, 0)
        if has_changes := bool(step.paths or step.git):
            step.id = self.store.new_id()
            self.store.append(step)
        self._save(snapshot)
        return has_changes

    def _save(self, snapshot: Snapshot) -> None:
        snapshot.save()
        self._has_grown |= snapshot.has_grown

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
            call, git_change.whose = attribution.of_the_rest()
            step_of(call).git.append(git_change)
        for call, step in sorted(steps.items(), key=lambda each: each[0] is not None):  # the user's came first
            step.time = snapshot.time
            relevant = {head.top for each in step.paths if (head := _innermost(snapshot, each.path))}
            step.heads = [head for head in snapshot.heads if head.top in relevant or step.git]
            if call:
                self.add(call, step)
            else:
                step.id = self.store.new_id()
                self.store.append(step)

    def add(self, call: OpenCall, record: Step) -> None:
        """Add to a call's step, which gets its number now if it has none."""
        record.id = call.heading["id"] = call.heading["id"] or self.store.new_id()
        self.store.append(record)
        call.records.append(record.to_record())
        calls.save(self.store, call)

    def close(self, call: OpenCall) -> None:
        self.calls.remove(call)
        calls.remove(self.store, call)


def _start(store: Store) -> None:
    """A history goes on from where the work tree was before, or from the checkpoints of an earlier version."""
    from handrail.history import importer, moves

    if not moves.follow(store):
        with store.lock():
            store.note(last_id=store.about().get("last_id") or importer.last_number(store))


def _innermost(snapshot: Snapshot, path: str) -> HeadPosition | None:
    return max(
        (each for each in snapshot.heads if is_within(path, each.top)), key=lambda each: len(each.top), default=None
    )


class Foresight:
    """What the guard expects a call to destroy. `approved` are the paths and git names that it asks the user about."""

    def __init__(self, lost: Collection[str], folders: Collection[str], approved: Collection[str]) -> None:
        self.lost = lost  # these get room first
        self.folders = folders  # these are covered, wherever they are
        self.approved = approved


def begin(event: Event, config: Config) -> Snapshot | None:
    """Take the snapshot before a call, unless the guard has done that or the call is aimed at nothing worth keeping."""
    store, call = store_of(event.project), _new_call(event, Foresight((), (), ()))
    if not call.folders and not call.first:
        return None
    with Recorder(store, config) as recorder:
        known = recorder.call(call.key)
        if known and known.state == "running" and (event.tool.id or known.started > call.started - _SLACK_SECONDS):
            return None
        snapshot = recorder.snapshot(Scope(call.folders, call.first))
        calls.save(store, call)
    return snapshot


def checkpoint(event: Event, config: Config, foresight: Foresight) -> Step:
    """As `begin`, for the guard. The call's step has its number from the start, and says what was `left_out`."""
    store, call = store_of(event.project), _new_call(event, foresight)
    call.heading["is_checkpoint"] = True
    with Recorder(store, config) as recorder:
        snapshot = recorder.snapshot(Scope(call.folders, call.first))
        record = call.new_record()
        record.approved = list(foresight.approved)
        record.time, record.left_out = snapshot.time, _gaps_among(foresight.lost, snapshot.gaps())
        recorder.add(call, record)
    return record


def _gaps_among(targets: Collection[str], gaps: Collection[str]) -> list[str]:
    """A folder's gap does not count against a file in it, since that came first."""
    wanted = set(targets)
    return sorted(gap for gap in gaps if not wanted.isdisjoint(ancestors(gap)))


def _new_call(event: Event, foresight: Foresight) -> OpenCall:
    call, tool, intent, zones = OpenCall(calls.key_of(event)), event.tool, intent_of(event), Zones(event.project)
    call.session, call.agent = event.session_id, event.agent_id
    call.intent = {**vars(intent), "named": sorted(intent.named), "written": sorted(intent.written)}
    named = [path for path in call.intent["named"] if UNKNOWN not in path and not zones.is_disposable(path)]
    if tool.kind == "edit":
        call.first = [path for path in named if not is_agent_notes(path)]
    else:
        call.first = [path for path in named[:_MOST_NAMED_FILES] if not coverage.holds_credentials(path)]
        call.folders = _folders_of(event, intent, zones)
    call.folders += foresight.folders
    call.first = [path for path in dict.fromkeys([*foresight.lost, *call.first]) if not os.path.isdir(path)]

    step = Step(0, "claude")
    step.session, step.call, step.started, step.is_edit = event.session_id, tool.id, call.started, tool.kind == "edit"
    step.turn, step.prompt = calls.turn_of(event)
    step.checkout = worktrees.project_at(os.path.realpath(event.cwd), event.project)
    shown = (display_path(path, step.checkout) for path in call.intent["named"] if tool.kind == "edit")
    command = without_written_text(tool.command, event.cwd, event.project)
    step.command = calls.for_the_log(command) or " ".join([tool.name, *shown])
    call.heading = step.to_record() | {"id": 0}
    return call


def _folders_of(event: Event, intent: Intent, zones: Zones) -> list[str]:
    """The checkout that a call runs in, and the folders and worktrees that it enters or names."""
    cwd, command = os.path.realpath(event.cwd), event.tool.command
    project = worktrees.project_at(cwd, event.project)
    beyond = sorted(path for path in intent.named if UNKNOWN not in path and not is_within(path, project))
    entered = [
        folder
        for folder in (cwd, *intent.folders, *beyond)
        if os.path.isdir(folder) and not zones.is_disposable(folder) and _may_be_walked(folder)
    ]
    named = [
        checkout
        for checkout in worktrees.checkouts(event.project)
        if "worktree" in command or (checkout if checkout == event.project else os.path.basename(checkout)) in command
    ]
    return list(dict.fromkeys([project, *entered[:_MOST_FOLDERS], *named]))


def _may_be_walked(folder: str) -> bool:
    """Outside a work tree, only the user's own folders are: not the system's, nor those with keys."""
    if is_too_wide(folder) or coverage.holds_credentials(folder):
        return False
    return (
        bool(find_repository(folder))
        or not any(map(is_system, ancestors(folder)[:-1]))
        or is_within(folder, home_folder())
    )


def end(event: Event, config: Config) -> OpenCall | None:
    """Take the snapshot after a call, whether it succeeded or failed."""
    with Recorder(store_of(event.project), config) as recorder:
        call = recorder.call(calls.key_of(event))
        if call is None or call.state != "running":
            return None
        duration, ran_from = event.tool.duration_ms, 0.0
        if call.was_asked_about and isinstance(duration, (int, float)):
            ran_from = time.time() - duration / 1000 - _SLACK_SECONDS
        call.heading["is_finished"] = True
        had_records = len(call.records)
        recorder.snapshot(Scope(call.folders, call.first), ending=call, ran_from=ran_from)
        if call.records and len(call.records) == had_records:
            recorder.add(call, call.new_record())
        call.state = "ended"
        calls.save(recorder.store, call)
        leaves_job = event.tool.runs_in_background or leaves_a_job(event.tool.command)
        if leaves_job and not call.intent["is_server"]:  # what changes beside a server is mostly the user's
            calls.save(recorder.store, _job_of(call, f"{call.key}-job"))
    return call


def _job_of(call: OpenCall, key: str) -> OpenCall:
    """What a call has left running. Its changes are a step of their own, and all in doubt."""
    job = OpenCall(key)
    job.session, job.agent, job.folders, job.state, job.goes_on = call.session, call.agent, call.folders, "ended", True
    job.heading = {**call.heading, "id": 0, "is_finished": False, "is_checkpoint": False}
    return job


def catch_up(event: Event, config: Config) -> list[OpenCall]:
    """At a pause, close the calls that were never reported to end, and look at what jobs have done.

    Returns those with changes that nobody has judged. A prompt always brings a snapshot, of the user's work.
    """
    with Recorder(store_of(event.project), config) as recorder:
        refused = {each.id for each in event.batch if each.was_refused and each.id}
        over = [call for call in recorder.calls if calls.is_over(call, event) and not call.goes_on]
        for call in over:
            if call.state == "ended":
                _follow_up(recorder, call)
            elif event.was_refusal or call.heading.get("call") in refused:
                call.heading["was_refused"] = True
                if call.records:
                    recorder.add(call, call.new_record())
            else:
                call.heading["is_finished"] = event.kind == "interrupt"
                continue
            recorder.close(call)
        jobs = [call for call in recorder.calls if call.goes_on and call.session == event.session_id]
        due = [call for call in recorder.calls if call in over or call in jobs]
        folders = [folder for call in due for folder in call.folders]
        if event.kind == "prompt":
            folders.append(worktrees.project_at(os.path.realpath(event.cwd), event.project))
        if due or folders:
            recorder.snapshot(Scope(folders, [path for call in due for path in call.first]))
        due += [call for call in recorder.calls if call.is_overdue and call.records and call not in due]
        are_jobs_over = event.kind == "session_end" or event.has_background_commands is False
        for call in due:
            if call in jobs and not are_jobs_over:
                calls.save(recorder.store, _job_of(call, call.key))
            else:
                recorder.close(call)
    return [call for call in due if call.records]


def _follow_up(recorder: Recorder, call: OpenCall) -> None:
    """What has become of the files that a call wrote, by the end of its batch, counts as a part of it."""
    call.state = "running"
    recorder.snapshot(Scope(first=[each.path for each in call.step.files if each.whose == "written"]), ending=call)


def mark_losses(store: Store, call: OpenCall, losses: dict[str, str]) -> None:
    record = call.new_record()
    record.losses = losses
    try:
        with store.lock():
            store.append(record)
    except OSError:
        pass  # on a full disk, the notice matters more


class OwnChange:
    """Makes a step of what a hook does to some files in a `with` block. A failure to record does not stop the hook."""

    def __init__(self, event: Event, config: Config, hook: str, paths: Collection[str]) -> None:
        self._event = event
        self._config = config
        self._scope = Scope(first=[as_on_disk(os.path.realpath(path)) for path in paths])
        self._step = Step(0, "handrail")
        self._step.command = hook
        if event.kind != "file_change":  # it tidies Claude's work, and a rewind takes both back
            self._step.session, (self._step.turn, self._step.prompt) = event.session_id, calls.turn_of(event)
            self._step.checkout = worktrees.project_at(os.path.realpath(event.cwd), event.project)

    def __enter__(self) -> None:
        self._record(is_done=False)

    def __exit__(self, *exception: object) -> None:
        self._record(is_done=True)

    def _record(self, *, is_done: bool) -> None:
        if not self._config.changes.enabled:
            return
        try:
            with Recorder(store_of(self._event.project), self._config) as recorder:
                if is_done:
                    recorder.record_own(self._step, self._scope, self._scope.first)
                else:
                    recorder.snapshot(self._scope)
        except OSError:
            pass  # as on a full disk. The next snapshot takes the change for the user's
