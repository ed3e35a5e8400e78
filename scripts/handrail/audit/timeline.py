"""Joins records into entries: one for each call, with all that was recorded about it, and one for each other event."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from handrail.protocol import Json

OUTCOMES = ("ok", "failed", "stopped", "unknown")

# Calls stay open for good only when Claude Code is killed. This keeps memory bounded all the same.
MAX_OPEN_CALLS = 1000

# The actions of a hook that explain a call's outcome, the most telling first.
_VERDICTS = ("denied", "asked", "saved")


class Timeline:
    """Gives a call's entry when the call ends, and holds only the calls that are still open."""

    def __init__(self) -> None:
        self._open: dict[str, Json] = {}

    def add(self, records: Iterable[Json]) -> Iterator[Json]:
        """The entries that these records complete."""
        for record in records:
            kind = record["type"]
            if kind == "call_start" or (kind == "hook" and "tool" in record):
                self._begin(record)
                if len(self._open) > MAX_OPEN_CALLS:
                    yield self._abandon(next(iter(self._open)))
            elif kind == "hook":
                yield record
            elif kind == "permission_request" and (call := self._asking(record)):
                call["permission_requested"] = True
            else:
                entry = self._end(record) if kind == "call" else record
                if self._open:
                    yield from [self._abandon(key) for key, call in list(self._open.items()) if _outlived(call, record)]
                yield entry

    def finish(self) -> Iterator[Json]:
        """The calls that have no end so far."""
        yield from [self._abandon(key) for key in list(self._open)]

    def _begin(self, record: Json) -> None:
        # Hooks run side by side, so a call's start and what the guard said come in either order.
        activity = record.pop("activity", None)
        record.pop("event", None)
        call = self._open.setdefault(record.get("call", ""), record)
        if call is not record:
            call.update(record)
        if activity:
            call.setdefault("hooks", []).append(activity)

    def _asking(self, request: Json) -> Json | None:
        """The open call that a permission request is about. The host does not give its id."""
        for call in reversed(self._open.values()):
            is_same = all(call.get(field) == request.get(field) for field in ("session", "agent", "tool", "input"))
            if is_same and "permission_requested" not in call:
                return call
        return None

    def _end(self, record: Json) -> Json:
        if call := self._open.pop(record.get("call", ""), None):
            call.update(record)
            return _explained(call)
        return record

    def _abandon(self, key: str) -> Json:
        call = _explained(self._open.pop(key))
        actions = [activity.get("action") for activity in call.get("hooks", ())]
        if "denied" in actions:
            return {**call, "outcome": "stopped"}
        if "asked" in actions or "permission_requested" in call:
            return {**call, "outcome": "stopped", "error": "No result after the question: refused, or interrupted."}
        cause = "Claude Code reports none for a skill's command" if "skill" in call else "interrupted, or still running"
        return {**call, "outcome": "unknown", "error": f"No result: {cause}."}


def entries(records: Iterable[Json]) -> Iterator[Json]:
    timeline = Timeline()
    yield from timeline.add(records)
    yield from timeline.finish()


def _explained(call: Json) -> Json:
    call["type"] = "call"
    call.pop("prompt_id", None)
    if hooks := call.get("hooks"):
        verdicts = [activity for action in _VERDICTS for activity in hooks if activity.get("action") == action]
        for field in ("rule", "reason"):
            if verdicts and verdicts[0].get(field):
                call[field] = verdicts[0][field]
        if checkpoint := next((activity["checkpoint"] for activity in hooks if activity.get("checkpoint")), None):
            call["checkpoint"] = checkpoint
    return call


def _outlived(call: Json, record: Json) -> bool:
    """Whether a later record shows that no end will come for this call."""
    if call.get("session") != record.get("session"):
        return False
    kind = record["type"]
    if kind == "session_end" or (kind == "session_start" and record.get("source") == "resume"):
        return True
    if call.get("agent") != record.get("agent"):
        return False
    # A prompt that is typed while a call runs carries the id of the prompt before it.
    is_new_turn = kind == "prompt" and record.get("prompt_id") != call.get("prompt_id")
    return is_new_turn or kind == "subagent_stop" or "skill" in call
