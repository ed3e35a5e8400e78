"""track-changes: snapshots before and after each call that may write, and tells of work that the call destroyed.

Every change becomes a step in the history, from which `handrail undo` and `handrail rewind` bring things back.
"""

from __future__ import annotations

from handrail.config import Config
from handrail.core import files
from handrail.core.events import Event, Response, merge
from handrail.core.session import Session
from handrail.history import calls
from handrail.history.calls import OpenCall


def handle(event: Event, config: Config) -> Response | None:
    if event.kind == "session_start":
        calls.note_tracking(event)
        return tell_of_reverts(event)
    if event.kind == "typed_command":
        return answer_command(event)
    if event.kind == "before_tool" and not event.is_denied and may_write(event):
        return before_call(event, config)
    if event.kind == "permission_request":
        calls.note_question(event)
    elif event.kind in ("after_tool", "tool_failed") and calls.is_running(event):
        return after_call(event, config)
    elif event.kind in ("prompt", "batch_end", "stop", "subagent_stop", "interrupt", "session_end"):
        return at_pause(event, config)
    return None


def answer_command(event: Event) -> Response | None:
    """A typed `/handrail:undo 3` is answered here, and never reaches the model. Words go on to the skill."""
    from handrail.history.commands import typed

    text = typed.answer(event.own_command, event.arguments, event) if event.own_command else None
    return None if text is None else Response(decision="deny", reason=text, hide_prompt=True)


def may_write(event: Event) -> bool:
    """Half of all commands only read, and need no snapshot."""
    if event.tool.kind != "shell":
        return True
    from handrail.simulate.read_only import is_read_only

    return not is_read_only(event.tool.command, event.tool.dialect)


def before_call(event: Event, config: Config) -> Response | None:
    """Whatever has changed since the last snapshot is the user's step. What does not fit is said once."""
    from handrail.history import watching

    calls.note_tracking(event)
    snapshot = watching.begin(event, config)
    if not snapshot or not (gaps := snapshot.gaps()):
        return None
    from handrail.hooks.changes import notices

    return notices.about_gaps(gaps, event)


def after_call(event: Event, config: Config) -> Response | None:
    from handrail.history import watching

    call = watching.end(event, config)
    return tell_of_losses(call, event, config) if call else None


def at_pause(event: Event, config: Config) -> Response:
    """None of this agent's calls is running now. Some may have left a job, or were never reported to end."""
    responses, untold = [], Session(event.session_id).path("untold")
    if event.kind == "prompt":
        calls.begin_turn(event)
        responses.append(Response(**files.read_json(untold)))
        files.remove(untold)
    if event.kind in ("prompt", "batch_end") and not event.agent_id:
        responses += filter(None, [tell_of_reverts(event)])
    if calls.clear_finished(event) or event.kind == "prompt":
        from handrail.history import watching

        responses += filter(None, (tell_of_losses(call, event, config) for call in watching.catch_up(event, config)))
    response = merge(responses)
    if response.context and event.kind in ("interrupt", "session_end"):  # nobody listens until the next prompt
        files.write_json(untold, {"message": response.message, "context": response.context})
        return Response(activity=response.activity)
    return response


def tell_of_reverts(event: Event) -> Response | None:
    """Claude would go on from files that an undo or a rewind has changed, wherever that was run."""
    if not (steps := calls.take_reverts(event)):
        return None
    from handrail.hooks.changes import notices

    return notices.about_reverts(steps, event)


def tell_of_losses(call: OpenCall, event: Event, config: Config) -> Response | None:
    """Every loss is marked in the history. One that the user has just approved draws no notice."""
    if not any(change.before for change in call.step.files) and not call.step.git:
        return None
    from handrail.history import losses

    losses.mark(call, event, config)
    if not call.step.losses:
        return None
    from handrail.hooks.changes import notices

    return notices.about_losses(call.step, event)


if __name__ == "__main__":
    from handrail.launch import run

    run("track_changes")
