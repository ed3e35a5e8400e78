"""The calls that are under way in a work tree, in any session. It is all of the history that an idle hook loads."""

from __future__ import annotations

import functools
import os
import sys
import time

from handrail.core import files, worktrees
from handrail.core.annotations import Literal, Struct
from handrail.core.events import Event, Json
from handrail.core.paths import file_name_for
from handrail.core.session import Session
from handrail.history.records import Actor, Step, fold
from handrail.history.store import Store, store_of

_LONGEST_CALL_SECONDS = 900
_MOST_SECONDS_WAITED = 10
_POLL_SECONDS = 0.01
_LONGEST_TEXT = 2000


class OpenCall(Struct):
    """A call from its start until the end of its batch, or a job that a call has left running."""

    key: str
    step: Step  # as the log has it. It has no number until there is something to record
    agent: str
    host: int  # the id of the agent's process, where that is known
    folders: list[str]
    first: list[str]
    intent: Json
    state: Literal["running", "ended", "job"] = "running"
    is_overdue: bool = False  # it has run out, and is given no more changes. It may still be waiting for permission

    def has_run_out(self) -> bool:
        """Whether it has been running for longer than any call can, or its agent was killed."""
        if self.host and sys.platform != "win32":  # there, this would end the process
            try:
                os.kill(self.host, 0)
            except OSError:
                return True
        return self.step.started < time.time() - _LONGEST_CALL_SECONDS


@functools.lru_cache(maxsize=1)  # each hook of an event asks, and finding it takes a look at every folder above
def _store(event: Event) -> Store:
    return store_of(event.project)


def key_of(event: Event) -> str:
    """Names a call, both before and after it. Some agents give a call no id."""
    call = event.tool
    identity = call.id or repr((event.agent_id, call.name, call.command, [edit.path for edit in call.edits]))
    return file_name_for(f"{event.session_id} {identity}")


def load(store: Store, key: str) -> OpenCall | None:
    stored = files.read_json(store.path("calls", key))
    return OpenCall(step=fold([stored.pop("step")])[0], **stored) if "step" in stored else None


def load_all(store: Store) -> list[OpenCall]:
    """The latest first."""
    keys = (name for name in files.names_in(store.path("calls")) if not name.startswith("."))
    return sorted(filter(None, (load(store, key) for key in keys)), key=lambda call: -call.step.started)


def save(store: Store, call: OpenCall) -> None:
    files.write_json(store.path("calls", call.key), vars(call) | {"step": call.step.to_record()})


def remove(store: Store, call: OpenCall) -> None:
    files.remove(store.path("calls", call.key))


def is_running(event: Event) -> bool:
    call = load(_store(event), key_of(event))
    return call is not None and call.state == "running"


def note_question(event: Event) -> None:
    """The user is asked to permit a call. The host does not say which, so it may be any of this agent's."""
    files.write_json(Session(event.session_id).path("asked", file_name_for(event.agent_id)), {"time": time.time()})


def was_asked_about(call: OpenCall) -> bool:
    question = files.read_json(Session(call.step.session).path("asked", file_name_for(call.agent)))
    return bool(question.get("time", 0) >= call.step.started)


def due_at(event: Event, calls: list[OpenCall]) -> list[OpenCall]:
    """The session's jobs, and the calls that a pause shows to be over: this agent's, or all if none is at work."""
    is_everyone_done = event.kind == "session_end" or (event.kind == "stop" and not event.awaits_agents)
    own = (call for call in calls if call.step.session == event.session_id)
    return [call for call in own if call.state == "job" or is_everyone_done or call.agent == event.agent_id]


def clear_finished(event: Event) -> bool:
    """At a pause, forget the calls that need no further look. Returns whether any does."""
    due = due_at(event, load_all(_store(event)))
    finished = [call for call in due if call.state == "ended" and not _was_rewritten(call, event)]
    for call in finished:
        remove(_store(event), call)
    return finished != due


def _was_rewritten(call: OpenCall, event: Event) -> bool:
    """Whether a file that it wrote has changed again within its batch, as when a hook of the user's formats it."""
    written = (change for change in call.step.files if change.whose == "written" and event.kind == "batch_end")
    return any((now := files.lstat(each.path)) and now.st_ctime != each.written_at for each in written)


def take_reverts(event: Event) -> list[Step]:
    """The undos and rewinds since this session was last told of any. It needs none from before it began."""
    store, record = _store(event), Session(event.session_id).path("reverts-told")
    told, latest = files.read_json(record).get("time"), store.about().get("last_revert", 0)
    if told is not None and latest <= told:
        return []
    files.write_json(record, {"time": latest})
    return [] if told is None else [step for step in store.steps() if step.reverts and told < step.time <= latest]


def step_of(event: Event) -> Step | None:
    """What the call that has just ended changed. None if it was not tracked."""
    store, key, deadline = _store(event), key_of(event), time.monotonic() + _MOST_SECONDS_WAITED
    while (call := load(store, key)) and call.state == "running" and is_tracked(event) and time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)  # track-changes is at work in a parallel process
    return call.step if call and call.state == "ended" else None


def changed_paths(event: Event) -> list[str] | None:
    """The files that the call which has just ended changed. None if neither track-changes nor the host says."""
    if step := step_of(event):
        return sorted({change.path for change in step.files if change.whose != "output"})
    return [patch.path for patch in event.tool.patches] or None


def note_tracking(event: Event) -> None:
    if event.kind == "session_start":
        files.write_json(Session(event.session_id).path("tracked"), {"host": _parent()})
    elif not is_tracked(event):
        files.write(Session(event.session_id).path("tracked"), b"")


def host_of(event: Event) -> int:
    """The process that started this hook is the agent itself, and no shell between, if it also started the first."""
    return _parent() if files.read_json(Session(event.session_id).path("tracked")).get("host") == _parent() else 0


def _parent() -> int:
    return 0 if os.name == "nt" else os.getppid()  # there, a batch file starts the hooks


def is_tracked(event: Event) -> bool:
    """Whether track-changes runs in this session."""
    return os.path.exists(Session(event.session_id).path("tracked"))


def begin_turn(event: Event) -> None:
    turn = {"id": event.turn_id or os.urandom(8).hex(), "prompt": for_the_log(event.task_summary or event.prompt)}
    files.write_json(Session(event.session_id).path("turn"), turn)


def turn_of(event: Event) -> tuple[str, str]:
    """The turn's id and its prompt. For an agent that does not name its turns, the id was made up at the prompt."""
    turn = files.read_json(Session(event.session_id).path("turn"))
    is_current = event.turn_id in ("", turn.get("id"))
    return event.turn_id or turn.get("id", ""), turn.get("prompt", "") if is_current else ""


def new_step(event: Event, actor: Actor) -> Step:
    """One that belongs to the present turn."""
    step = Step(0, actor)
    step.session, (step.turn, step.prompt) = event.session_id, turn_of(event)
    step.checkout = worktrees.checkout_of(event)
    return step


def for_the_log(text: str) -> str:
    from handrail.core.redact import redact

    return redact(text[: 10 * _LONGEST_TEXT])[:_LONGEST_TEXT]  # a cut could hide a secret's shape
