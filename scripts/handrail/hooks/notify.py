"""Shows a desktop notification when Claude needs attention, fails, or finishes a long turn."""

from __future__ import annotations

import os
import time

from handrail import files
from handrail.protocol import Response
from handrail.session import Session

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handrail.config import Config
    from handrail.protocol import Event

# These only confirm what the user has just done.
_ROUTINE = ("auth_success", "elicitation_complete", "elicitation_response")


def handle(event: Event, config: Config) -> Response | None:
    news = _news(event, config.notify.long_turn_seconds)
    if not news:
        return None
    from handrail.terminals import notification

    title = f"Claude Code in {os.path.basename(event.project)}"
    return Response(terminal_sequence=notification(title, news, os.environ))


def _news(event: Event, long_turn: float) -> str:
    path = Session(event.session_id).path("turn.json")
    turn = files.read_json(path)
    if event.name == "UserPromptSubmit":
        if not event.is_task_report or turn.get("ended", not turn):
            files.write_json(path, {"started": time.time()})
    elif event.name == "Notification":
        is_known = event.notification_type == "idle_prompt" and turn.get("announced")
        return "" if is_known or event.notification_type in _ROUTINE else event.message or "Claude needs you"
    elif event.name == "StopFailure":
        files.write_json(path, {"ended": True, "announced": True})
        return f"Failed: {event.last_message or event.error}"
    elif event.name == "Stop" and not event.awaits_agents:
        # The start is kept: another hook may send Claude back, and then the same turn ends again.
        if turn.get("ended") and not event.stop_hook_active:
            turn = {}  # no prompt began this turn, so its length is unknown
        seconds = time.time() - turn.get("started", float("inf"))
        files.write_json(path, {**turn, "ended": True, "announced": seconds >= long_turn})
        if seconds >= long_turn:
            return f"Finished after {_duration(seconds)}. {event.last_message}"
    return ""


def _duration(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 120 else f"{seconds / 60:.0f} min"
