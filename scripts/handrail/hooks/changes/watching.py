"""Watches a call from its beginning to its end, and records what it changed."""

from __future__ import annotations

import os
import re

from handrail.checkpoints import content
from handrail.checkpoints.tracking import calls
from handrail.checkpoints.tracking.timeline import Call, Timeline
from handrail.core import worktrees
from handrail.core.events import merge
from handrail.core.paths import find_repository, is_within, state_path
from handrail.core.session import Session
from handrail.host.environment import is_agent_notes
from handrail.simulate.zones import Zones, is_generated

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handrail.config import Config
    from handrail.core.events import Event, Json, Response
    from handrail.hooks.changes.review import Review

_MOST_ROOTS = 4
_LONGEST_COMMAND = 20_000


class _Places(Zones):
    def __init__(self, event: Event, config: Config) -> None:
        super().__init__(event.project, config.guard.rebuildable, config.guard.protected)
        self._state = os.path.realpath(state_path())  # if it lies in the project, a snapshot must not copy it

    def is_rebuildable(self, path: str, *, is_ignored: bool) -> bool:
        return path == self._state or super().is_rebuildable(path, is_ignored=is_ignored)

    def is_tools_folder(self, path: str) -> bool:
        return path == self._state or (is_generated(os.path.basename(path)) and os.path.isdir(path))


def begin(event: Event, config: Config) -> Response | None:
    """Bring the snapshots up to date where a call is about to work."""
    calls.note_tracking(event)
    places = _Places(event, config)
    tool, key, turn = event.tool, calls.key_of(event), calls.turn_of(event)
    paths = [os.path.realpath(os.path.join(event.cwd, edit.path)) for edit in tool.edits]
    if tool.kind == "edit":
        targets = [path for path in paths if not places.is_disposable(path) and not is_agent_notes(path)]
    else:
        targets = _folders_of_command(event, places)
    roots = list(dict.fromkeys(_root_of(target, event) for target in targets))[:_MOST_ROOTS]
    gaps = {}
    for root in roots:  # the list may grow meanwhile
        with Timeline(event.project, root, config.checkpoints, places) as line:
            own_paths = [path for path in paths if is_within(path, root)]
            line.update(named=own_paths)
            hidden = [each for each in _out_of_view(targets, line, event) if each not in roots]
            roots += hidden
            if not (hidden and own_paths):  # else the edit is watched there
                line.calls.setdefault(key, Call(event.session_id, event.agent_id, own_paths))
            gaps.update(line.snapshot.gaps())
    if roots:
        is_targeted = any(not edit.writes_whole_file or edit.cell for edit in tool.edits)
        note = {"roots": roots, "agent": event.agent_id, "turn": turn, "is_targeted_edit": is_targeted}
        calls.running(event).write(key, note)
    for other in calls.in_background(event).listed():  # what it changes from now on belongs to this turn
        calls.in_background(event).write(other, {**calls.in_background(event).read(other), "turn": turn})
    if gaps and Session(event.session_id).first_time("gaps in the snapshot"):
        from handrail.hooks.changes.notices import about_gaps

        return about_gaps(gaps, event.project)
    return None


def end(event: Event, config: Config) -> Response:
    """Compare after a call, whether it succeeded or failed."""
    key = calls.key_of(event)
    note = calls.running(event).read(key) | calls.foreseen(event).read(key)
    goes_on = event.tool.runs_in_background or _leaves_a_job(event.tool.command)
    try:
        reviews = _reviews(event, config, key, note, has_just_ended=True, goes_on=goes_on)
        changes = [vars(change) for review in reviews for change in review.changes]
        copies = [path for review in reviews for path in review.copies()]
        calls.ended(event).write(key, {"agent": event.agent_id, "changes": changes, "copies": copies})
        if goes_on:
            calls.in_background(event).write(key, note)
    except OSError:  # as on a full disk. Later events compare for it again
        calls.running(event).move(key, calls.in_background(event))
        raise
    finally:
        calls.running(event).remove(key)  # the other hooks wait for this
    return merge([review.conclude(note) for review in reviews])


def catch_up(event: Event, config: Config, *, is_up_to_date: bool) -> list[Response]:
    """Compare for the calls whose end was never reported, and for background commands."""
    responses = []
    for key, note in calls.running(event).due(event).items():
        calls.running(event).remove(key)
        note |= calls.foreseen(event).read(key)
        reviews = _reviews(event, config, key, note, has_just_ended=event.kind == "interrupt", goes_on=False)
        if not event.was_refusal:  # else it never ran, and the changes are the user's
            responses += [review.conclude(note) for review in reviews]
    are_over = event.kind == "session_end" or event.has_background_commands is False
    for key in calls.in_background(event).listed():
        note = calls.in_background(event).read(key)
        if are_over:
            calls.in_background(event).remove(key)
        reviews = _reviews(event, config, key, note, goes_on=not are_over, is_up_to_date=is_up_to_date)
        responses += [review.conclude(note) for review in reviews]
    return responses


def _reviews(
    event: Event,
    config: Config,
    key: str,
    note: Json,
    *,
    goes_on: bool,
    has_just_ended: bool = False,
    is_up_to_date: bool = False,
) -> list[Review]:
    """Take a call out of its timelines. There is a review for each in which it changed something."""
    reviews = []
    for root in note.get("roots", ()):
        with Timeline(event.project, root, config.checkpoints, _Places(event, config)) as line:
            if key not in line.calls:
                continue
            if not is_up_to_date:
                line.update(ending=key if has_just_ended else "")
            call = line.release(key, goes_on=goes_on)
        if call.changes or call.repositories:
            from handrail.hooks.changes.review import Review

            reviews.append(Review(event, config, call, line, has_just_ended=has_just_ended))
    return reviews


def _out_of_view(targets: list[str], line: Timeline, event: Event) -> list[str]:
    """The project or repository around each target, where a snapshot has skipped it. That needs one of its own."""
    around = set()
    for target in targets:
        project = event.project if is_within(target, event.project) else ""
        around.add(max(find_repository(target) or "", project, key=len))
    return sorted(each for each in around if is_within(each, line.root) and not line.snapshot.covers(each))


def _root_of(path: str, event: Event) -> str:
    """What is snapshotted for the sake of a path: its work tree, else the project, else the path alone."""
    project = worktrees.project_at(path, event.project)
    is_inside = is_within(path, project) and not content.is_too_wide(project)
    top = find_repository(project if is_inside else path)
    if top and not content.is_too_wide(top):
        return top
    return project if is_inside else path


def _folders_of_command(event: Event, zones: Zones) -> list[str]:
    """The checkout that a call runs in, its folder if that lies elsewhere, and the worktrees that it names."""
    cwd, command = os.path.realpath(event.cwd), event.tool.command[:_LONGEST_COMMAND]
    project = worktrees.project_at(cwd, event.project)
    folders = [project]
    if not zones.is_disposable(cwd) and (find_repository(cwd) or content.is_too_wide(project)):
        folders.append(cwd)
    for checkout in worktrees.checkouts(event.project):
        name = checkout if checkout == event.project else os.path.basename(checkout)
        if checkout != project and (name in command or "worktree" in command):
            folders.append(checkout)
    return folders


def _leaves_a_job(command: str) -> bool:
    """Whether a command may start something that outlives it, unknown to the host."""
    if "&" not in command.replace("&&", "").replace(">&", ""):
        return False
    # Quoted text and here-documents are no commands.
    code = re.sub(r"""(?s)<<-? *['"]?(\w+).*?\n\s*\1\b|'[^']*'|"[^"]*"|\\.""", " ", command[:_LONGEST_COMMAND])
    return bool(re.search(r"(?<![&>|])&(?![&>])", code)) and "wait" not in code.replace(";", " ").split()
