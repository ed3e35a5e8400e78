"""Runs one hook as a process, and decides what its failure means."""

from __future__ import annotations

import os
import sys

from handrail import __version__, places
from handrail.config import Config, load
from handrail.protocol import Event, ProtocolError, Response
from handrail.session import Session, forget_old_sessions

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import NoReturn

GUARD = "block_destructive"

# Every hook, and whether a config switches it on.
HOOKS: dict[str, Callable[[Config], bool]] = {
    GUARD: lambda config: config.guard.enabled,
    "auto_format": lambda config: config.format.enabled,
    "lint_gate": lambda config: config.lint.enabled,
    "audit_log": lambda config: config.audit.enabled,
    "session_context": lambda config: config.context.enabled,
    "env_setup": lambda config: config.env.enabled,
    "normalize_file": lambda config: config.normalize.enabled,
    "apply_rules": lambda config: bool(config.rules),
    "protect_secrets": lambda config: config.secrets.enabled,
    "require_tests": lambda config: config.tests.enabled and bool(config.tests.command),
    "notify": lambda config: config.notify.enabled,
}


def run(hook: str) -> NoReturn:
    leave(*answer(hook, sys.stdin.buffer.read()))


def leave(status: int, stdout: str, stderr: str) -> NoReturn:
    for stream, text in ((sys.stdout, stdout), (sys.stderr, stderr)):
        stream.buffer.write(text.encode(errors="replace"))
        stream.flush()
    os._exit(status)  # taking the interpreter apart would cost a tenth of the whole run, and no file is open


def answer(hook: str, data: bytes, *, copied: bool = False) -> tuple[int, str, str]:
    """The exit status, stdout and stderr with which a hook answers this input."""
    try:
        event = Event.parse(data)
    except (ProtocolError, OSError, ValueError) as error:
        return (_unchecked(error) if hook == GUARD else Response()).encode("PreToolUse")

    response = Response()
    notices: list[str] = []
    try:
        config = load(event.project)
        notices += config.problems
        if HOOKS[hook](config):
            if copied or any(map(os.path.exists, places.copies(event.project, hook))):
                response = _work_once(hook, event, config, data)
            else:
                response = _work(hook, event, config)
            _keep_records(hook, event, config, response)
    except Exception as error:
        if hook == GUARD and event.asks_permission and not response.activity:
            response = _unchecked(error)
        else:
            doctor = places.command("doctor")
            notices.append(f"{hook.replace('_', '-')} failed: {_describe(error)}. `{doctor}` may tell why.")

    fresh = [f"handrail: {notice}" for notice in notices if _is_news(event, notice)]
    response.message = "\n".join(filter(None, [response.message, *fresh]))
    return response.encode(event.name)


def _work(hook: str, event: Event, config: Config) -> Response:
    module = __import__(f"handrail.hooks.{hook}", fromlist=["handle"])
    return module.handle(event, config) or Response()


def _work_once(hook: str, event: Event, config: Config, data: bytes) -> Response:
    from handrail import once

    # A guard never rests on another version's judgement, and repeats a verdict rather than stay silent.
    name = f"{hook}-{__version__}" if hook == GUARD else hook
    return once.share(Session(event.session_id), name, data, lambda: _work(hook, event, config), repeat=hook == GUARD)


def _keep_records(hook: str, event: Event, config: Config, response: Response) -> None:
    if response.activity and config.audit.enabled:
        from handrail.audit.record import record_activity

        record_activity(event, config, hook, response.activity)
    if event.name == "SessionStart" and event.source != "compact":
        from handrail.checkpoints.store import expire

        Session(event.session_id).begin()
        forget_old_sessions()
        expire()


def _unchecked(error: Exception) -> Response:
    return Response(decision="ask", reason=f"guard-error: handrail could not check this call: {_describe(error)}.")


def _describe(error: Exception) -> str:
    from handrail.text import printable

    if sys.version_info < (3, 9):  # noqa: UP036
        return f"it needs Python 3.9 or later, and this is {sys.version.split()[0]}"
    return printable(str(error) if isinstance(error, ProtocolError) else f"{type(error).__name__}: {error}", 300)


def _is_news(event: Event, notice: str) -> bool:
    """Whether to show a notice now. One failing hook speaks once, however the details of its failures vary."""
    if not event.shows_messages:
        return False
    try:
        return Session(event.session_id).first_time(notice.partition(" failed: ")[0])
    except OSError:
        return event.name == "SessionStart"  # with nowhere to remember it, this is the one event that comes once
