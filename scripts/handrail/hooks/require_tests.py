"""Runs the tests before Claude calls its work done, if files have changed."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handrail.config import Config
    from handrail.protocol import Event, Response


def handle(event: Event, config: Config) -> Response | None:
    if event.name == "SessionStart" and event.source != "compact":
        from handrail.testing.gate import note_start

        note_start(event)
    elif event.name in ("Stop", "TaskCompleted", "TeammateIdle") and not event.awaits_agents:
        from handrail.config import is_redacted, load
        from handrail.testing.gate import check

        tests = load(event.project, fresh=True).tests if is_redacted(config.tests.command) else config.tests
        return None if is_redacted(tests.command) else check(event, tests)
    return None
