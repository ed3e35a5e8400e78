"""Runs the tests before Claude calls its work done, if files have changed."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handrail.config import Config
    from handrail.core.events import Event, Response


def handle(event: Event, config: Config) -> Response | None:
    if event.kind == "session_start" and event.source != "compact":
        from handrail.hooks.tests.gate import note_start

        note_start(event, config.tests)
    elif event.kind in ("stop", "task_completed", "teammate_idle") and not event.awaits_agents:
        from handrail.config import is_redacted, load
        from handrail.hooks.tests.gate import check

        tests = load(event.project, fresh=True).tests if is_redacted(config.tests.command) else config.tests
        return None if is_redacted(tests.command) else check(event, tests)
    return None


if __name__ == "__main__":
    from handrail.launch import run

    run("require_tests")
