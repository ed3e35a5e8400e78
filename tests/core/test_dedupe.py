"""A hook that is wired twice: as the plugin's entry point and as a copy."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from handrail.core import dedupe
from handrail.core.events import Response
from handrail.core.session import Session
from tests.support import ROOT
from tests.support.installing import copied
from tests.support.sandbox import HOOK_PYTHON, Answer


def wire_twice(box, hook):
    return [ROOT / "scripts" / f"{hook}.py", copied(box, hook)]


def fire_together(box, scripts, payload):
    def fire(script):
        data = json.dumps(payload).encode()
        return Answer(subprocess.run([HOOK_PYTHON, "-ES", script], input=data, env=box.env, capture_output=True))

    with ThreadPoolExecutor() as pool:
        return list(pool.map(fire, scripts))


def records(box):
    return [json.loads(line) for log in box.state.glob("projects/*/audit/*.jsonl") for line in log.open()]


def test_each_event_is_recorded_once_even_when_it_recurs(box):
    scripts = wire_twice(box, "audit_log")
    for _ in range(4):
        fire_together(box, scripts, box.payload("PreCompact"))
    assert len(records(box)) == 4


def test_the_context_is_given_once(box):
    box.commit({"a": ""})
    answers = fire_together(box, wire_twice(box, "session_context"), box.payload("SessionStart.startup"))
    assert sorted(answer.silent for answer in answers) == [False, True]


def test_both_guards_answer_and_one_does_the_work(box):
    box.commit({"app.py": "saved"})
    box.write("app.py", "unsaved")
    payload = box.payload("PreToolUse.Bash", tool_input={"command": "git reset --hard"})
    first, second = fire_together(box, wire_twice(box, "block_destructive"), payload)
    assert (first.decision, second.decision, first.reason) == ("ask", "ask", second.reason)
    assert len(records(box)) == 1


def test_a_copy_that_is_not_wired_silences_nothing(box):
    plugin, _ = wire_twice(box, "block_destructive")
    payload = box.payload("PreToolUse.Bash", tool_input={"command": "rm -rf ."})
    assert [fire_together(box, [plugin], payload)[0].decision for _ in range(2)] == ["deny", "deny"]


def test_a_guard_does_not_rest_on_an_edited_copy(box):
    plugin, copy = wire_twice(box, "block_destructive")
    copy.write_bytes(copy.read_bytes().replace(b"\nif __name__", b"\ndef handle(*_): pass\nif __name__"))
    payload = box.payload("PreToolUse.Bash", tool_input={"command": "rm -rf ."})
    assert [fire_together(box, [script], payload)[0].decision for script in (copy, plugin)] == [None, "deny"]


@pytest.fixture
def works(monkeypatch):
    def visit(script, work=lambda: Response(context="worked")):
        monkeypatch.setattr(sys, "argv", [script])
        return dedupe.share(Session("s"), "hook", b"input", work, repeat=False).context == "worked"

    return visit


@pytest.mark.parametrize(("order", "workers"), [("aaa", "aaa"), ("abba", "ab"), ("aabb", "aa"), ("abcbca", "ab")])
def test_the_first_to_come_to_each_occurrence_works(works, order, workers):
    assert "".join(filter(works, order)) == workers


def test_if_the_first_fails_the_second_works(works):
    with pytest.raises(ZeroDivisionError):
        works("a", lambda: 1 / 0)
    assert works("b")


def test_a_stored_verdict_holds_no_secret(box):
    secret = "ghp" + "_" + "aB3" * 12
    dedupe.share(Session("s"), "hook", b"", lambda: Response(decision="ask", reason=f"it uses {secret}"), repeat=True)
    stored = b"".join(path.read_bytes() for path in box.state.glob("sessions/s/events/*"))
    assert b"it uses [REDACTED:" in stored


def test_an_old_record_counts_for_nothing(box, works):
    works("a")
    for path in box.state.glob("sessions/s/events/*"):
        os.utime(path, (0, 0))
    assert works("b")


def test_without_a_state_folder_both_work(box, works, monkeypatch):
    monkeypatch.setenv("HANDRAIL_HOME", str(box.write("a file") / "state"))
    assert [works("a"), works("b")] == [True, True]
