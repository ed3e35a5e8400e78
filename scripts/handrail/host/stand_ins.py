"""Makes up for what Claude Code gives the hooks and other agents do not: call ids, batches and turns."""

from __future__ import annotations

import contextlib
import os
import zlib

from handrail.core import files
from handrail.core.events import Event, Response
from handrail.core.paths import file_name_for
from handrail.core.session import Session
from handrail.host.seam import OtherHost


def give_ids(event: Event, data: bytes) -> None:
    """Give the event its turn's id, and a call an id if it has none: a new one before it, and the same one after."""
    _name_turn(event, data)
    if event.tool.id or not event.tool.name:
        return
    known = "" if event.asks_permission else files.read_json(_call_note(event)).get("id")
    event.tool.id = known or f"call-{_id_from(data)}"


def _name_turn(event: Event, data: bytes) -> None:
    """A turn lasts from one prompt of the user's to the next, and includes the work of its subagents."""
    path = Session(event.session_id).path("turn")
    if event.kind != "prompt":
        event.turn_id = files.read_json(path).get("id", "")
        return
    event.turn_id = event.details["prompt_id"] = f"turn-{_id_from(data)}"
    with contextlib.suppress(OSError):  # a full disk must not cost the answer
        files.write_json(path, {"id": event.turn_id})


def _id_from(data: bytes) -> str:
    """Hooks in separate processes agree on it, since they get the same input. A time or an id in that sets it apart."""
    return f"{zlib.crc32(data):08x}{zlib.adler32(data):08x}"


def remember_call(event: Event) -> None:
    """Keep the id for the call's end. This comes after the hooks, since a house rule may have changed the command."""
    if event.asks_permission and not event.is_denied:
        files.write_json(_call_note(event), {"id": event.tool.id})


def _call_note(event: Event) -> str:
    call = event.tool
    paths = [os.path.join(event.cwd, edit.path) for edit in call.edits]
    identity = repr((call.name, event.cwd, call.command or paths or call.input))
    return Session(event.session_id).path("call-ids", file_name_for(f"{identity}/call"))


def remember_sending_back(event: Event, response: Response) -> None:
    if event.kind in ("stop", "subagent_stop") and response.decision:
        files.write_json(Session(event.session_id).path("sent-back"), {"reason": _fingerprint(response.reason)})


def is_own_prompt(event: Event) -> bool:
    """Whether a prompt is only a hook's reason for sending the model back. The user's turn goes on, then."""
    if event.kind not in ("prompt", "subagent_start"):
        return False
    return files.read_json(Session(event.session_id).path("sent-back")).get("reason") == _fingerprint(event.prompt)


def _fingerprint(text: str) -> int:
    return zlib.crc32(text.strip().encode(errors="replace"))


def batch_after(event: Event, response: Response) -> Event | None:
    """Each call is a batch of its own, which ends when the call has ended or been refused."""
    is_refused = event.asks_permission and response.decision == "deny"
    if not is_refused and event.kind not in ("after_tool", "tool_failed"):
        return None
    if is_refused:
        event.tool.was_refused, event.tool.error = True, response.reason
    batch = Event("batch_end", event.cwd, event.project)
    batch.name, batch.session_id, batch.turn_id = event.name, event.session_id, event.turn_id
    batch.agent_id, batch.batch = event.agent_id, [event.tool]
    return batch


def route_context(host: OtherHost, event: Event, response: Response) -> None:
    """Where an answer cannot carry text for the model, put it in the refusal, or keep it for the next that can."""
    path = Session(event.session_id).path("untold", file_name_for(event.agent_id))
    is_heard = event.kind in host.TAKES_CONTEXT
    if response.decision and not is_heard:
        response.reason, response.context = _joined(response.reason, response.context), ""
    if is_heard and os.path.exists(path):
        with files.Lock(f"{path}.lock"):
            response.context = _joined(files.read_json(path).get("text", ""), response.context)
            files.remove(path)
    elif response.context and not is_heard:
        text, response.context = response.context, ""
        with files.Lock(f"{path}.lock"):
            files.write_json(path, {"text": _joined(files.read_json(path).get("text", ""), text)})


def _joined(*texts: str) -> str:
    return "\n\n".join(filter(None, texts))
