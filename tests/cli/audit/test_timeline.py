import pytest

from handrail.cli.audit.timeline import MAX_OPEN, Timeline, entries
from handrail.config import Config
from handrail.core.audit_records import record_activities
from handrail.host.claude_code import read_event
from tests.support.audit import call, records
from tests.support.secrets import noise

ABOUT = {"session": "s1", "call": "x", "tool": "Bash", "input": {"command": "x"}}
START = {"type": "call_start", **ABOUT, "prompt_id": "p1"}
REQUEST = {"type": "permission_request", "session": "s1", "tool": "Bash", "input": {"command": "x"}}
REFUSAL = {"type": "call", "session": "s1", "call": "x", "outcome": "stopped"}
NEXT_PROMPT = {"type": "prompt", "session": "s1", "prompt_id": "p2"}
QUEUED_PROMPT = {**NEXT_PROMPT, "prompt_id": "p1"}


def said(action, **details):
    return {"type": "hook", **ABOUT, "activity": {"hook": "block_destructive", "action": action, **details}}


def joined(*given):
    return list(entries(dict(record) for record in given))


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ([START, call("x")], ["ok"]),
        ([said("asked"), START, REQUEST, call("x")], ["ok"]),
        ([START, said("denied"), call("x", "stopped")], ["stopped"]),
        ([START, said("denied")], ["stopped"]),
        ([START, said("asked"), NEXT_PROMPT], ["unknown", "prompt"]),
        ([START, REQUEST], ["unknown"]),
        ([START, REQUEST, REFUSAL, NEXT_PROMPT], ["stopped", "prompt"]),
        ([START, said("saved"), NEXT_PROMPT], ["unknown", "prompt"]),
        ([START, said("asked"), QUEUED_PROMPT, call("x")], ["prompt", "ok"]),
        ([START, {**NEXT_PROMPT, "session": "s2"}, call("x")], ["prompt", "ok"]),
        ([{**START, "agent": "a"}, NEXT_PROMPT, call("x", agent="a")], ["prompt", "ok"]),
        ([START, {"type": "session_end", "session": "s1"}], ["unknown", "session_end"]),
        ([{**START, "skill": "hi"}, said("denied"), call("y")], ["stopped", "ok"]),
        ([START, {**REQUEST, "input": {"command": "y"}}, call("x")], ["permission_request", "ok"]),
    ],
)
def test_each_call_is_one_entry(given, expected):
    assert [entry.get("outcome", entry["type"]) for entry in joined(*given)] == expected


def test_the_refusal_explains_the_call_and_the_checkpoint_stays():
    (entry,) = joined(
        said("asked", rule="unsaved-work", reason="a", checkpoint=7),
        START,
        said("denied", rule="house", reason="b"),
        call("x", "stopped"),
    )
    assert (entry["rule"], entry["reason"], entry["checkpoint"], len(entry["hooks"])) == ("house", "b", 7, 2)


@pytest.mark.parametrize("field", ["call", "session"])
def test_calls_that_never_end_are_neither_hoarded_nor_lost(field):
    timeline = Timeline()
    given = list(timeline.add({**START, field: str(number)} for number in range(3 * MAX_OPEN)))
    assert (len(given), len(timeline.finish())) == (2 * MAX_OPEN, MAX_OPEN)


def test_a_hooks_activity_is_redacted_and_joined_to_its_call(box):
    event = read_event(box.payload("PreToolUse.Bash"))
    record_activities(
        event, Config(), [{"hook": "block_destructive", "action": "denied", "reason": f"has ghp_{noise(36)}"}]
    )
    (entry,) = entries(records(box))
    assert (entry["call"], entry["outcome"], entry["reason"]) == (
        event.tool.id,
        "stopped",
        "has [REDACTED:github-token]",
    )
