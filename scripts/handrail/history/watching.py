"""Follows a call from the snapshot before it to the one after it, or to the pause at which it is found to be over."""

from __future__ import annotations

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
from handrail.history.recording import Scope, Snapshot, recording
from handrail.history.records import Step, is_in_git_folder
from handrail.history.store import store_of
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
    with recording(store, config) as recorder:
        known = recorder.running(call.key)
        if known and (event.tool.id or known.step.started > call.step.started - _SLACK_SECONDS):
            return None
        snapshot = recorder.snapshot(Scope(call.folders, call.first))
        calls.save(store, call)
    return snapshot


def checkpoint(event: Event, config: Config, lost: list[str], folders: list[str], approved: list[str]) -> Step:
    """As `begin`, for the guard. The call's step has its number from the start, and says what was `left_out`.

    The paths that will be `lost` get room first, and the `folders` are covered wherever they are. `approved` are the
    paths and git names that the user is asked about.
    """
    call, targets = _new_call(event, lost, folders), set(lost)
    with recording(store_of(event.project), config) as recorder:
        snapshot, record = recorder.snapshot(Scope(call.folders, call.first)), call.step.heading()
        record.time, record.is_checkpoint, record.approved = snapshot.time, True, approved
        # A folder's gap does not count against a file in it, since that came first.
        record.left_out = sorted(gap for gap in snapshot.gaps() if not targets.isdisjoint(ancestors(gap)))
        recorder.add(call, record)
    return record


def _new_call(event: Event, lost: Collection[str] = (), also: Collection[str] = ()) -> OpenCall:
    step, tool, intent, zones = calls.new_step(event, "claude"), event.tool, intent_of(event), Zones(event.project)
    step.call, step.started, step.is_edit, step.moves = tool.id, time.time(), tool.kind == "edit", intent.moves
    shown = (display_path(path, step.checkout) for path in sorted(intent.named) if step.is_edit)
    command = without_written_text(tool.command, event.cwd, event.project)
    step.command = calls.for_the_log(command) or " ".join([tool.name, *shown])

    named = sorted(path for path in intent.named if UNKNOWN not in path and not zones.is_disposable(path))
    if step.is_edit:
        folders, first = [], [path for path in named if not is_agent_notes(path)]
    else:
        folders = _folders_of(event, intent, zones)
        first = [path for path in named[:_MOST_NAMED_FILES] if not coverage.holds_credentials(path)]
    wanted = dict.fromkeys([*lost, *first])
    folders += [*also, *{path.partition(f"{os.sep}.git{os.sep}")[0] for path in wanted if is_in_git_folder(path)}]
    first = [path for path in wanted if not os.path.isdir(path) and not is_in_git_folder(path)]
    foreseen = vars(intent) | {"named": sorted(intent.named), "written": sorted(intent.written)}
    return OpenCall(calls.key_of(event), step, event.agent_id, calls.host_of(event), folders, first, foreseen)


def _folders_of(event: Event, intent: Intent, zones: Zones) -> list[str]:
    """The checkout that a call runs in, and the folders and worktrees that it enters or names."""
    project, command = worktrees.checkout_of(event), event.tool.command
    beyond = sorted(path for path in intent.named if UNKNOWN not in path and not is_within(path, project))
    entered = [
        folder
        for folder in (os.path.realpath(event.cwd), *intent.folders, *beyond)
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
    with recording(store_of(event.project), config) as recorder:
        if not (call := recorder.running(calls.key_of(event))):
            return None
        duration, ran_from = event.tool.duration_ms, 0.0
        if calls.was_asked_about(call) and isinstance(duration, (int, float)):
            ran_from = time.time() - duration / 1000 - _SLACK_SECONDS
        call.step.is_finished, is_in_the_log = True, bool(call.step.id)
        if "worktree" in event.tool.command:  # then the call has watched all that there were
            for added in (each for each in worktrees.checkouts(event.project) if each not in call.folders):
                Inventory(recorder.store, added).start_empty()
                call.folders.append(added)
        is_known = call.intent.get("is_lone_write") and call.first and call.first == call.intent["named"]
        recorder.snapshot(Scope(() if is_known else call.folders, call.first), ending=call, ran_from=ran_from)
        if is_in_the_log:
            recorder.store.append(call.step.heading())
        call.state = "ended"
        calls.save(recorder.store, call)
        leaves_job = event.tool.runs_in_background or leaves_a_job(event.tool.command)
        if leaves_job and not call.intent.get("is_server"):  # what changes beside a server is mostly the user's
            calls.save(recorder.store, _job_of(call, f"{call.key}-job"))
    return call


def _job_of(call: OpenCall, key: str) -> OpenCall:
    """What a call has left running. Its changes are a step of their own, and all in doubt."""
    step = call.step.heading()
    step.id, step.started, step.is_finished, step.is_checkpoint = 0, time.time(), False, False
    return OpenCall(key, step, call.agent, call.host, call.folders, first=[], intent={}, state="job")


def catch_up(event: Event, config: Config) -> list[OpenCall]:
    """At a pause, close the calls that were never reported to end, and look at what jobs have done.

    Returns those with changes that nobody has judged. A prompt always brings a snapshot, of the user's work.
    """
    with recording(store_of(event.project), config) as recorder:
        refused = {each.id for each in event.batch if each.was_refused and each.id}
        for call in calls.due_at(event, recorder.calls):
            if call.state == "ended":  # what has become of the files that it wrote, by its batch's end, is a part of it
                call.state, written = "running", [each.path for each in call.step.files if each.whose == "written"]
                recorder.snapshot(Scope(first=written), ending=call)
                recorder.close(call)
            elif call.state == "running" and (event.was_refusal or call.step.call in refused):
                call.step.was_refused = True
                recorder.close(call)
            elif call.state == "running":
                call.step.is_finished = event.kind == "interrupt"
        due = calls.due_at(event, recorder.calls)
        folders = [folder for call in due for folder in call.folders]
        if event.kind == "prompt":
            folders.append(worktrees.checkout_of(event))
        if due or folders:
            recorder.snapshot(Scope(folders, [path for call in due for path in call.first]))
        due += [call for call in recorder.calls if call.is_overdue and call.step.id and call not in due]
        are_jobs_over = event.kind == "session_end" or event.has_background_commands is False
        for call in due:
            if call.state == "job" and not are_jobs_over:
                calls.save(recorder.store, _job_of(call, call.key))
            else:
                recorder.close(call)
    return [call for call in due if call.step.id]
