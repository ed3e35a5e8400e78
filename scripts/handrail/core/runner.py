"""Runs the hooks of one event in one process, decides what a failure means, and merges their answers."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence

from handrail import __version__, host
from handrail.config import Config, load
from handrail.core import registry, watchdog
from handrail.core.events import Event, Json, ProtocolError, Response, merge
from handrail.core.registry import GUARD, PARTNERS, Hook
from handrail.core.session import Session
from handrail.host import claude_code
from handrail.host.environment import agent_copy_path, agent_folders, copy_paths

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handrail.host.seam import Host, OtherHost

BOOKKEEPING_SECONDS = 5
EXPIRY_SECONDS = 20


def answer(scripts: Sequence[str], data: bytes, *, agent: str = host.CLAUDE_CODE) -> tuple[int, str, str]:
    """The exit status, stdout and stderr with which these hooks answer this input from this agent."""
    hooks = registry.in_order(scripts)
    host.running = agent
    other = None if agent == host.CLAUDE_CODE else host.other(agent)
    wire: Host = other or claude_code
    try:
        event = wire.parse(data)
    except (ProtocolError, OSError, ValueError) as error:
        return wire.encode(claude_code.unreadable_event(), _unchecked(error) if GUARD in hooks else Response())
    if claude_code.AFTER_STOP in scripts:
        event.kind, data = "after_stop", data + b"after"
    if other:
        event.can_wake = False
        return wire.encode(event, _respond_in(other, event, data, hooks))
    return wire.encode(event, _Run(event, data).respond(hooks))


def _respond_in(other: OtherHost, event: Event, data: bytes, hooks: list[Hook]) -> Response:
    """Run the hooks in another agent, so that they see what they would in Claude Code."""
    import contextlib

    from handrail.host import stand_ins

    if stand_ins.is_own_prompt(event):
        return Response()
    stand_ins.give_ids(event, data)
    # Whether a hook is also wired elsewhere depends on the agent's own folders.
    copied = any(os.path.exists(agent_copy_path(each)) for each in agent_folders(other.NAME, event.project))
    response = _Run(event, data, copied, can_ask=other.CAN_ASK).respond(hooks)
    if batch := stand_ins.batch_after(event, response):
        # track-changes would take a batch's end for the end of the calls that run beside this one.
        due = [hook for hook in hooks if hook is not registry.CHANGES]
        response = merge([response, _Run(batch, data + batch.kind.encode(), copied).respond(due)])
    with contextlib.suppress(OSError):  # a full disk must not cost the answer
        stand_ins.route_context(other, event, response)
        stand_ins.remember_call(event)
        stand_ins.remember_sending_back(event, response)
    return response


class _Run:
    """The guard fails closed: if it cannot judge a call, it asks. Every other hook fails open, and says so once."""

    def __init__(self, event: Event, data: bytes, copied: bool = False, *, can_ask: bool = True) -> None:
        self._event = event
        self._data = data
        self._copied = copied
        self._can_ask = can_ask
        self._session = Session(event.session_id)
        self._responses: list[Response] = []
        self._activities: list[Json] = []
        self._failed: list[Hook] = []

    def respond(self, hooks: list[Hook]) -> Response:
        if not hooks:
            return Response()
        try:
            config = self._load_config()
        except Exception as error:
            self._fail(GUARD if GUARD in hooks else hooks[0], error)
            return merge(self._responses)

        is_start = self._event.kind == "session_start" and self._event.source != "compact"
        if is_start:
            self._keep_books("session tracking", self._session.begin)
        for hook in hooks:
            lacks_partner = hook in PARTNERS and PARTNERS[hook] not in hooks
            if lacks_partner and hook is registry.LINT and self._event.kind in ("before_tool", "batch_end"):
                self._run(PARTNERS[hook], config)
            response = self._run(hook, config)
            if lacks_partner and response.updated_command:
                self._run(PARTNERS[hook], config)
        if self._activities and config.audit.enabled and registry.AUDIT not in self._failed:
            self._keep_books(registry.AUDIT.name, lambda: self._record_activities(config))
        if is_start:
            self._keep_books("expiry", lambda: self._expire(config), seconds=EXPIRY_SECONDS)
        for problem in config.problems:
            self._tell_once(problem, problem)
        return merge(self._responses)

    def _load_config(self) -> Config:
        config = load(self._event.project)
        if config.lacks_reader and self._event.kind == "session_start":
            from handrail.config.installer import provide_reader

            config, news = provide_reader(self._event)
            self._responses.append(news)
        return config

    def _run(self, hook: Hook, config: Config) -> Response:
        event = self._event
        if not (hook.is_triggered_by(event) and hook.is_enabled(config)):
            return Response()
        try:
            response = watchdog.within(hook.triggers[event.kind].seconds, lambda: self._work_once(hook, config))
        except (Exception, SystemExit) as error:
            self._fail(hook, error)
            return Response()
        if response.activity:
            self._activities.append({"hook": hook.script, **response.activity})
        if response.updated_command:
            event.tool.command = response.updated_command
            self._data += response.updated_command.encode(errors="replace")
        self._accept(response)
        return response

    def _accept(self, response: Response) -> None:
        if response.decision == "ask" and not self._can_ask:
            from handrail.core import approvals

            try:
                approvals.settle(self._event, response)
            except OSError:
                response.decision = "deny"
        self._responses.append(response)
        self._event.is_denied |= response.decision == "deny"

    def _work_once(self, hook: Hook, config: Config) -> Response:
        """A hook may be wired twice, in the plugin and as a copy."""
        if not self._copied and not any(map(os.path.exists, copy_paths(self._event.project, hook.script))):
            return _work(hook, self._event, config)
        from handrail.core import dedupe

        # A guard never rests on another version or an edited copy, and repeats a verdict rather than stay silent.
        name = f"{hook.script}-{__version__}-{dedupe.edition(hook.script)}" if hook is GUARD else hook.script
        return dedupe.share(
            self._session, name, self._data, lambda: _work(hook, self._event, config), repeat=hook is GUARD
        )

    def _expire(self, config: Config) -> None:
        from handrail.expiry import expire

        expire(self._event.project, config)

    def _record_activities(self, config: Config) -> None:
        from handrail.core.audit_records import record_activities

        record_activities(self._event, config, self._activities)

    def _keep_books(self, name: str, work: Callable[[], None], seconds: int = BOOKKEEPING_SECONDS) -> None:
        try:
            watchdog.within(seconds, work)
        except Exception as error:
            self._report_failure(name, error)

    def _fail(self, hook: Hook, error: BaseException) -> None:
        self._failed.append(hook)
        if hook is GUARD and self._event.asks_permission:
            self._accept(_unchecked(error))
        else:
            self._report_failure(hook.name, error)

    def _report_failure(self, name: str, error: BaseException) -> None:
        from handrail.core.advice import cli_command, has_command

        advice = f" `{cli_command('doctor')}` may tell why." if has_command("doctor") else ""
        self._tell_once(name, f"{name} failed: {_describe(error)}.{advice}")

    def _tell_once(self, subject: str, notice: str) -> None:
        """Each subject is raised once in a session, however the details vary."""
        try:
            is_news = self._event.shows_messages and self._session.first_time(subject)
        except OSError:
            is_news = self._event.kind == "session_start"  # with nowhere to remember it, this event comes only once
        if is_news:
            self._responses.append(Response(message=f"handrail: {notice}"))


def _work(hook: Hook, event: Event, config: Config) -> Response:
    return __import__(hook.script).handle(event, config) or Response()


def _unchecked(error: BaseException) -> Response:
    return Response(decision="ask", reason=f"guard-error: handrail could not check this call: {_describe(error)}.")


def _describe(error: BaseException) -> str:
    from handrail.core.text import printable

    is_self_explaining = isinstance(error, (ProtocolError, TimeoutError))
    return printable(str(error) if is_self_explaining else f"{type(error).__name__}: {error}", 300)
