"""track-changes: snapshots the unsaved work before a call that may write, and reports what the call destroyed."""

from __future__ import annotations

from handrail.checkpoints.tracking import calls
from handrail.core import files
from handrail.core.events import Response, merge

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handrail.config import Config
    from handrail.core.events import Event, Json


def handle(event: Event, config: Config) -> Response | None:
    if event.kind == "before_tool":
        if not event.is_denied and _may_write(event):
            from handrail.hooks.changes.watching import begin

            return begin(event, config)
    elif event.kind in ("after_tool", "tool_failed"):
        if calls.running(event).has(calls.key_of(event)):
            from handrail.hooks.changes.watching import end

            return end(event, config)
    elif event.kind == "permission_request":
        calls.note_question(event)
    elif event.kind == "session_start":
        from handrail.checkpoints import cleanup
        from handrail.checkpoints.tracking import turns

        calls.note_tracking(event)
        turns.expire(event.project, config.checkpoints.keep_days)
        cleanup.expire(event.project, config)
    else:
        return _at_pause(event, config)
    return None


def _may_write(event: Event) -> bool:
    if event.tool.kind != "shell":
        return True
    from handrail.simulate.read_only import is_read_only

    return not is_read_only(event.tool.command, event.tool.dialect)


def _at_pause(event: Event, config: Config) -> Response:
    """A batch, a turn or the session has ended, or a turn begins. None of this agent's calls is in the foreground."""
    finished = calls.ended(event).clear_due(event)
    is_batch_over = bool(finished) and event.kind == "batch_end"
    if is_batch_over and (rewritten := _rewritten(finished)):
        from handrail.checkpoints.tracking import turns

        turns.follow_up(event, config, rewritten)
    responses = [Response(**note["response"]) for note in calls.untold(event).clear_due(event)]
    if calls.running(event).listed() or calls.in_background(event).listed():
        from handrail.hooks.changes.watching import catch_up

        responses += catch_up(event, config, is_up_to_date=is_batch_over)
    calls.foreseen(event).clear_due(event)
    if event.kind == "prompt":
        calls.begin_turn(event)

    response = merge(responses)
    if response.context and event.kind in ("interrupt", "session_end"):  # nobody listens until the next prompt
        told_later = {"message": response.message, "context": response.context}
        calls.untold(event).write("notice", {"agent": "", "response": told_later})
        return Response(activity=response.activity)
    return response


def _rewritten(finished: list[Json]) -> list[str]:
    """The files that have changed again since their call ended, as when a hook of the user's has formatted them."""
    seen = {change["path"]: change["after"] for note in finished for change in note.get("changes", ())}
    statuses = {path: files.lstat(path) for path, version in seen.items() if version}
    return [path for path, status in statuses.items() if status and status.st_ctime_ns != seen[path]["seen"][0]]


if __name__ == "__main__":
    from handrail.launch import run

    run("track_changes")
