"""Shows a desktop notification when Claude needs attention, fails, or finishes a long turn.

The notification is an escape sequence, which the host writes to the terminal. So it also works over SSH.
"""

from __future__ import annotations

import os
import time
from collections.abc import Mapping

from handrail.config import Config
from handrail.core import files
from handrail.core.events import Event, Response
from handrail.core.session import Session

BELL = "\a"
LONGEST = 160

_OSC_9 = "\x1b]9;{title}: {body}\a"
_OSC_99 = "\x1b]99;i=handrail:d=0;{title}\x1b\\\x1b]99;i=handrail:p=body;{body}\x1b\\"
_OSC_777 = "\x1b]777;notify;{title};{body}\a"

# A terminal by how it names itself, and by the variable that it leaves for tmux and screen to pass on.
_TERMINALS = (
    ("kitty", "KITTY_WINDOW_ID", _OSC_99),
    ("ghostty", "GHOSTTY_RESOURCES_DIR", _OSC_777),
    ("warp", "WARP_IS_LOCAL_SHELL_SESSION", _OSC_777),
    ("rxvt", "", _OSC_777),
    ("foot", "", _OSC_777),
    ("iterm", "ITERM_SESSION_ID", _OSC_9),
    ("wezterm", "WEZTERM_PANE", _OSC_9),
)


def handle(event: Event, config: Config) -> Response | None:
    news = _news(event, config.notify.long_turn_seconds)
    if not news:
        return None
    title = f"Claude Code in {os.path.basename(event.project)}"
    return Response(terminal_sequence=notification(title, news, os.environ))


def _news(event: Event, long_turn: float) -> str:
    """What to announce, if anything. The turn's record keeps an idle reminder from repeating an announcement."""
    path = Session(event.session_id).path("turn.json")
    turn = files.read_json(path)
    if event.kind == "prompt":
        if event.task_summary is None or turn.get("ended", not turn):
            files.write_json(path, {"started": time.time()})
    elif event.kind == "notification":
        is_known = event.attention == "idle" and turn.get("announced")
        return "" if is_known or event.attention == "routine" else event.message or "Claude needs you"
    elif event.kind == "turn_failed":
        files.write_json(path, {"ended": True, "announced": True})
        return f"Failed: {event.message}"
    elif event.kind == "stop" and not event.awaits_agents:
        # The start is kept: another hook may send Claude back, and then the same turn ends again.
        if turn.get("ended") and not event.is_continuing:
            turn = {}  # no prompt began this turn, so its length is unknown
        seconds = time.time() - turn.get("started", float("inf"))
        files.write_json(path, {**turn, "ended": True, "announced": seconds >= long_turn})
        if seconds >= long_turn:
            return f"Finished after {_duration(seconds)}. {event.message}"
    return ""


def _duration(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 120 else f"{seconds / 60:.0f} min"


def notification(title: str, body: str, environment: Mapping[str, str]) -> str:
    return _form(environment).format(title=_plain(title), body=_plain(body))


def _form(environment: Mapping[str, str]) -> str:
    # An editor that was started from a terminal inherits that one's variables, so its own name comes first.
    program = environment.get("TERM_PROGRAM", "").lower().replace("tmux", "")
    said = program or f"{environment.get('TERM', '')} {environment.get('LC_TERMINAL', '')}".lower()
    for name, variable, form in _TERMINALS:
        if name in said or (not program and variable in environment):
            return form
    # These take OSC 9, but not every version shows it.
    return _OSC_9 + BELL if not program and ("WT_SESSION" in environment or "ConEmuPID" in environment) else BELL


def _plain(text: str) -> str:
    """One short line that can neither end the sequence nor add a field to it."""
    from handrail.core.redact import redact

    visible = "".join(c for c in " ".join(text[:5000].split()) if c.isprintable())
    line = redact(visible).replace(";", ",")
    return line if len(line) <= LONGEST else line[: LONGEST - 1] + "…"


if __name__ == "__main__":
    from handrail.launch import run

    run("notify")
