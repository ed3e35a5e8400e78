"""Follows a call from the snapshot before it to the one after it, or to the pause at which it is found to be over."""

from __future__ import annotations

import contextlib
import os
import time
from collections.abc import Collection

from handrail.config import Config
from handrail.core import worktrees
from handrail.core.events import Event
from handrail.core.hidden_text import without_written_text
from handrail.core.paths import ancestors, display_path, is_within
from handrail.history import calls, coverage
from handrail.history.calls import OpenCall
from handrail.history.intent import Intent, intent_of, leaves_a_job
from handrail.history.inventory import Inventory
from handrail.history.recording import Recorder
from handrail.history.records import Step, is_in_git_folder
from handrail.history.snapshot import Scope, Snapshot
from handrail.history.store import Store, store_of
from handrail.host.environment import is_agent_notes
from handrail.shell import UNKNOWN
from handrail.simulate.zones import Zones

_SLACK_SECONDS = 2  # between a call's end and this hook's work, and for disks with coarse times
_MOST_FOLDERS = 8
_MOST_NAMED_FILES = 200


def begin(event: Event, config: Config) -> Snapshot | None:
    """Take the snapshot before a call, unless the guard has done that or the call is aimed at nothing worth keeping."""
    store, call = store_of(event.project), _new_call(event)
    if not call.folders and not call.first:
        return None
    with Recorder(store, config) as recorder:
        known = recorder.call(call.key)
        if known and known.state == "running" and (event.tool.id or known.started > call.started - _SLACK_SECONDS):
            return None
        snapshot = recorder.snapshot(Scope(call.folders, call.first))
        calls.save(store, call)
    return snapshot


def checkpoint(event: Event, config: Config, lost: list[str], folders: list[str], approved: list[str]) -> Step:
    """As `begin`, for the guard. The call's step has its number from the start, and says what was `left_out`.

    The paths that will be `lost` get room first, and the `folders` are covered wherever they are. `approved` are the
    paths and git names that the user is asked about.
    """
    store, call = store_of(event.project), _new_call(event, lost, folders)
    call.heading.is_checkpoint = True
    with Recorder(store, config) as recorder:
        snapshot = recorder.snapshot(Scope(call.folders, call.first))
        record = call.new_record()
        record.approved = approved
        record.time, record.left_out = snapshot.time, _gaps_among(lost, snapshot.gaps())
        recorder.add(call, record)
    return record


def _gaps_among(targets: Collection[str], gaps: Collection[str]) -> list[str]:
    """A folder's gap does not count against a file in it, since that came first."""
    wanted = set(targets)
    return sorted(gap for gap in gaps if not wanted.isdisjoint(ancestors(gap)))


def _new_call(event: Event, lost: Collection[str] = (), folders: Collection[str] = ()) -> OpenCall:
    call, tool, intent, zones = OpenCall(calls.key_of(event)), event.tool, intent_of(event), Zones(event.project)
    call.session, call.agent, call.host = event.session_id, event.agent_id, calls.host_of(event)
    call.intent = {**vars(intent), "named": sorted(intent.named), "written": sorted(intent.written)}
    named = [path for path in call.intent["named"] if UNKNOWN not in path and not zones.is_disposable(path)]
    if tool.kind == "edit":
        call.first = [path for path in named if not is_agent_notes(path)]
    else:
        call.first = [path for path in named[:_MOST_NAMED_FILES] if not coverage.holds_credentials(path)]
        call.folders = _folders_of(event, intent, zones)
    call.folders += folders
    wanted = dict.fromkeys([*lost, *call.first])
    call.folders += {path.partition(f"{os.sep}.git{os.sep}")[0] for path in wanted if is_in_git_folder(path)}
    call.first = [path for path in wanted if not os.path.isdir(path) and not is_in_git_folder(path)]

    step = call.heading
    step.session, step.call, step.started, step.is_edit = event.session_id, tool.id, call.started, tool.kind == "edit"
    step.turn, step.prompt = calls.turn_of(event)
    step.checkout = worktrees.project_at(os.path.realpath(event.cwd), event.project)
    shown = (display_path(path, step.checkout) for path in call.intent["named"] if tool.kind == "edit")
    command = without_written_text(tool.command, event.cwd, event.project)
    step.command = calls.for_the_log(command) or " ".join([tool.name, *shown])
    return call


def _folders_of(event: Event, intent: Intent, zones: Zones) -> list[str]:
    """The checkout that a call runs in, and the folders and worktrees that it enters or names."""
    cwd, command = os.path.realpath(event.cwd), event.tool.command
    project = worktrees.project_at(cwd, event.project)
    beyond = sorted(path for path in intent.named if UNKNOWN not in path and not is_within(path, project))
    entered = [
        folder
        for folder in (cwd, *intent.folders, *beyond)
        if os.path.isdir(folder) and not zones.is_disposable(folder) and coverage.may_be_walked(folder)
    ]
    named = [
        checkout
        for checkout in worktrees.checkouts(event.project)
        if "worktree" in command or (checkout if checkout == event.project else os.path.basename(checkout)) in command
    ]
    return list(dict.fromkeys([project, *entered[:_MOST_FOLDERS], *named]))


def end(event: Event, config: Config) -> OpenCall | None:
    """Take the snapshot after a call, whether it succeeded or failed."""
    with Recorder(store_of(event.project), config) as recorder:
        call = recorder.call(calls.key_of(event))
        if call is None or call.state != "running":
            return None
        duration, ran_from = event.tool.duration_ms, 0.0
        if call.was_asked_about and isinstance(duration, (int, float)):
            ran_from = time.time() - duration / 1000 - _SLACK_SECONDS
        call.heading.is_finished = True
        had_records = len(call.records)
        if "worktree" in event.tool.command:  # then the call has watched all that there were
            for added in (each for each in worktrees.checkouts(event.project) if each not in call.folders):
                Inventory(recorder.store, added).start_empty()
                call.folders.append(added)
        is_known = call.intent.get("is_lone_write") and call.first and call.first == call.intent["named"]
        recorder.snapshot(Scope(() if is_known else call.folders, call.first), ending=call, ran_from=ran_from)
        if call.records and len(call.records) == had_records:
            recorder.add(call, call.new_record())
        call.state = "ended"
        calls.save(recorder.store, call)
        leaves_job = event.tool.runs_in_background or leaves_a_job(event.tool.command)
        if leaves_job and not call.intent.get("is_server"):  # what changes beside a server is mostly the user's
            calls.save(recorder.store, _job_of(call, f"{call.key}-job"))
    return call


def _job_of(call: OpenCall, key: str) -> OpenCall:
    """What a call has left running. Its changes are a step of their own, and all in doubt."""
    job = OpenCall(key)
    job.session, job.agent, job.folders, job.state, job.goes_on = call.session, call.agent, call.folders, "ended", True
    job.heading, job.host = call.new_record(), call.host
    job.heading.id, job.heading.is_finished, job.heading.is_checkpoint = 0, False, False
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
            elif event.was_refusal or call.heading.call in refused:
                call.heading.was_refused = True
                if call.records:
                    recorder.add(call, call.new_record())
            else:
                call.heading.is_finished = event.kind == "interrupt"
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
    with contextlib.suppress(OSError), store.lock():  # on a full disk, the notice matters more
        store.append(record)
