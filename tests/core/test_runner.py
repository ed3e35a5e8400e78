import json
import os
import re
import subprocess
import sys
import threading

import pytest

from handrail.core import runner
from handrail.core.events import Response, merge
from handrail.core.registry import GUARD, HOOKS
from tests.support.audit import records


def answer(hook, payload):
    status, stdout, stderr = runner.answer([hook], json.dumps(payload).encode())
    assert (status, stderr) == (0, "")
    return json.loads(stdout or "{}")


@pytest.fixture
def crashing(monkeypatch):
    numbers = iter(range(9))

    def crash(*_):
        raise ValueError(f"crash {next(numbers)}\x1b[2J")

    monkeypatch.setattr(runner, "_work", crash)


@pytest.mark.parametrize("hook", HOOKS)
def test_unreadable_input_stops_only_the_guard(hook):
    decision = answer(hook, "?").get("hookSpecificOutput", {}).get("permissionDecision")
    assert decision == ("ask" if hook == GUARD.script else None)


def test_a_guard_that_crashes_asks_every_time(box, crashing):
    for _ in range(2):
        verdict = answer(GUARD.script, box.payload("PreToolUse.Bash"))["hookSpecificOutput"]
        assert verdict["permissionDecision"] == "ask"
        assert verdict["permissionDecisionReason"].isprintable()


def test_another_hook_that_crashes_says_so_once_in_a_session(box, crashing):
    answers = [answer("lint_gate", box.payload("Stop", session_id=session)) for session in "aab"]
    assert [list(each) for each in answers] == [["systemMessage"], [], ["systemMessage"]]
    assert "lint-gate failed: ValueError: crash 0" in answers[0]["systemMessage"]


def test_a_notice_waits_for_an_event_that_shows_it(box, crashing):
    assert answer("audit_log", box.payload("PreCompact")) == {}
    assert "systemMessage" in answer("audit_log", box.payload("UserPromptSubmit"))


def test_a_hook_that_is_off_does_no_work(box, crashing):
    box.configure("lint: {enabled: false}")
    assert answer("lint_gate", box.payload("Stop")) == {}


def test_a_problem_in_the_config_is_told_by_one_hook(box):
    box.configure("lnit: {}")
    assert "unknown key `lnit`" in answer("notify", box.payload("Stop"))["systemMessage"]
    assert answer("require_tests", box.payload("Stop")) == {}


def test_a_verdict_stands_when_it_cannot_be_logged(box, monkeypatch):
    monkeypatch.setattr(runner, "_work", lambda *_: Response(decision="deny", activity={"action": "denied"}))
    monkeypatch.setenv("HANDRAIL_HOME", str(box.write("a file") / "state"))
    assert answer(GUARD.script, box.payload("PreToolUse.Bash"))["hookSpecificOutput"]["permissionDecision"] == "deny"


def test_the_command_in_a_notice_works_with_nothing_on_path(box):
    box.configure("tests: {command: 'true'}", where="untrusted")
    message = box.hook("notify", box.payload("Stop")).message
    subprocess.run(re.search("run `(.*)`", message)[1], shell=True, cwd=box.project, env=box.env, check=True)
    assert box.hook("notify", box.payload("Stop", session_id="next")).silent


def test_old_sessions_go_quietly_while_another_hook_removes_some(box, monkeypatch):
    monkeypatch.setattr(runner, "_work", lambda *_: Response())
    old = box.write(box.state / "sessions/old/began").parent
    os.utime(old, (0, 0))
    old.with_name("listed-but-gone").symlink_to("nowhere")
    assert answer("env_setup", box.payload("SessionStart.startup")) == {}
    assert not old.exists()


def together(box, hooks, payload):
    status, stdout, stderr = runner.answer(hooks, json.dumps(payload).encode())
    assert (status, stderr) == (0, "")
    return json.loads(stdout or "{}")


def removal(box):
    return box.payload("PreToolUse.Bash", tool_input={"command": "rm -rf ."})


def crash():
    raise ValueError("crash")


def exit_early():
    sys.exit(0)


def hang():
    threading.Event().wait()


def backtrack():
    re.match(r"(a+)+$", "a" * 99 + "!")


@pytest.mark.parametrize("fault", [crash, exit_early, hang, backtrack])
@pytest.mark.parametrize("faulty", ["apply_rules", "protect_secrets"], ids=["before the guard", "after it"])
def test_a_hook_that_fails_costs_the_others_nothing(box, monkeypatch, fault, faulty):
    box.configure("{rules: [{command: npm, deny: No.}], secrets: {enabled: true}}")
    work = runner._work
    monkeypatch.setattr(runner, "_work", lambda hook, *rest: fault() if hook.script == faulty else work(hook, *rest))
    monkeypatch.setattr(HOOKS[faulty].triggers["before_tool"], "seconds", 0.1)

    said = together(box, list(HOOKS), removal(box))

    assert said["hookSpecificOutput"]["permissionDecisionReason"].startswith("catastrophe")
    assert f"{HOOKS[faulty].name} failed" in said["systemMessage"]
    assert [record["type"] for record in records(box)] == ["call_start", "hook"]


def test_a_guard_that_hangs_asks(box, monkeypatch):
    monkeypatch.setattr(runner, "_work", lambda *_: hang())
    monkeypatch.setattr(GUARD.triggers["before_tool"], "seconds", 0.1)
    assert answer(GUARD.script, removal(box))["hookSpecificOutput"]["permissionDecision"] == "ask"


def test_hooks_run_in_the_registrys_order_however_they_are_named(box, monkeypatch):
    order = []
    monkeypatch.setattr(runner, "_work", lambda hook, *_: order.append(hook.script) or Response())
    together(box, ["audit_log", "lint_gate", "from_a_later_version", "auto_format"], box.payload("PostToolBatch"))
    assert order == ["auto_format", "lint_gate", "audit_log"]


def test_the_guard_judges_what_a_rule_has_rewritten_and_not_the_original(box):
    box.configure("rules: [{command: 'rm -rf *', rewrite: 'trash *'}, {command: tidy, rewrite: rm -rf .}]")
    hooks = ["block_destructive", "apply_rules"]
    harmless = together(box, hooks, removal(box))["hookSpecificOutput"]
    assert (harmless["updatedInput"], "permissionDecision" in harmless) == ({"command": "trash ."}, False)
    harmful = together(box, hooks, box.payload("PreToolUse.Bash", tool_input={"command": "tidy"}))["hookSpecificOutput"]
    assert (harmful["permissionDecision"], "updatedInput" in harmful) == ("deny", False)
    assert harmful["permissionDecisionReason"].startswith("A house rule turns this into: rm -rf .\ncatastrophe")


def test_deny_beats_ask_and_texts_are_joined():
    merged = merge(
        [
            Response(decision="deny", reason="first", context="a", watch_paths=["x"]),
            Response(decision="ask", reason="only asks", message="m"),
            Response(decision="deny", reason="second", context="b", watch_paths=["x", "y"]),
            Response(reason="saved in silence"),
        ]
    )
    assert (merged.decision, merged.reason) == ("deny", "first\nsecond")
    assert (merged.context, merged.message, merged.watch_paths) == ("a\n\nb", "m", ["x", "y"])
