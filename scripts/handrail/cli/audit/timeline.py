"""Joins records into entries: one for each call, with all that was recorded about it, and one for each other event."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from handrail.core.events import Json

OUTCOMES = ("ok", "failed", "stopped", "unknown")

# Calls stay open for good only when Claude Code is killed. This bounds the sessions held, and the calls of each.
MAX_OPEN = 500

# The actions of a hook that explain a call's outcome, the most telling first.
_VERDICTS = ("denied", "asked", "saved")


class Timeline:
    """Gives a call's entry when the call ends, and holds only the calls that are still open."""

    def __init__(self) -> None:
        self._open: dict[str, dict[str, Json]] = {}  # by session, then by id

    def add(self, records: Iterable[Json]) -> Iterator[Json]:
        """The entries that these records complete."""
        for record in records:
            session = record.get("session", "")
            calls = self._open.pop(session, {})
            completed = _apply(record, calls)
            if calls:
                self._open[session] = calls  # last, as the most recently active
                if len(calls) > MAX_OPEN:
                    completed.append(_unfinished(calls.pop(next(iter(calls)))))
                if len(self._open) > MAX_OPEN:
                    completed += map(_unfinished, self._open.pop(next(iter(self._open))).values())
            yield from completed

    def finish(self) -> list[Json]:
        """The calls that have no end so far."""
        return [_unfinished(call) for calls in self._open.values() for call in calls.values()]


def entries(records: Iterable[Json]) -> Iterator[Json]:
    timeline = Timeline()
    yield from timeline.add(records)
    yield from timeline.finish()


def _apply(record: Json, calls: dict[str, Json]) -> list[Json]:
    """Bring a session's open calls up to date with a record, and return the entries that it completes."""
    kind = record["type"]
    if kind == "call_start" or (kind == "hook" and "tool" in record):
        # Hooks run side by side, so a call's start and what the guard said come in either order.
        call = calls.setdefault(record.get("call", ""), record)
        call.update(record)
        if kind == "hook":
            call.pop("event", None)
            call.setdefault("hooks", []).append(call.pop("activity", {}))
        return []
    if kind == "hook" or not calls:
        return [record]
    if kind == "permission_request" and (asking := _asking(record, calls)):
        asking["permission_requested"] = True
        return []
    if kind == "call" and (started := calls.pop(record.get("call", ""), None)):
        started.update(record)
        record = _explained(started)
    return [*(_unfinished(calls.pop(key)) for key in list(calls) if _outlives(record, calls[key])), record]


def _asking(request: Json, calls: dict[str, Json]) -> Json | None:
    """The open call that a permission request is about. The host does not give its id."""
    for call in calls.values():
        is_same = all(call.get(field) == request.get(field) for field in ("agent", "tool", "input"))
        if is_same and "permission_requested" not in call:
            return call
    return None


def _unfinished(call: Json) -> Json:
    actions = [activity.get("action") for activity in _explained(call).get("hooks", ())]
    if "denied" in actions:
        return {**call, "outcome": "stopped"}
    if "skill" in call:
        cause = "Claude Code reports none for a skill's command"
    elif "asked" in actions or "permission_requested" in call:
        cause = "refused, interrupted, or still running"
    else:
        cause = "interrupted, or still running"
    return {**call, "outcome": "unknown", "error": f"No result: {cause}."}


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


def _outlives(record: Json, call: Json) -> bool:
    """Whether a later record shows that no end will come for this call."""
    kind = record["type"]
    if kind == "session_end" or (kind == "session_start" and record.get("source") == "resume"):
        return True
    if call.get("agent") != record.get("agent"):
        return False
    # A prompt that is typed while a call runs carries the id of the prompt before it.
    is_new_turn = kind == "prompt" and record.get("prompt_id") != call.get("prompt_id")
    return is_new_turn or kind in ("subagent_stop", "interrupt") or "skill" in call
