"""The hooks behave in the other agents as in Claude Code, though those name fewer things."""

import pytest

from tests.support import require
from tests.support.replay import Replay


@pytest.fixture(params=["codex", "copilot", "gemini"])
def agent(request, box):
    box.commit({"a.txt": "one\n", "b.txt": "one\n", "app.py": "x = 1\n", "ruff.toml": ""})
    return Replay(box, request.param)


def test_the_log_pairs_each_calls_start_with_its_end(box, agent):
    agent.prompt()
    for _ in range(2):
        agent.run("sed -i s/^/x/ a.txt", {"a.txt": f"{agent.sent}\n"})
    calls = agent.log("call")
    assert [(call["host"], call["outcome"]) for call in calls] == [(agent.name, "ok")] * 2
    assert len({call["call"] for call in calls}) == 2


def test_rewind_takes_back_only_the_last_turn(box, agent):
    for name in ("a.txt", "b.txt"):
        agent.prompt()
        agent.write(name, "two")
        agent.stop()
    assert box.cli("rewind", "--yes").returncode == 0
    assert [(box.project / name).read_text() for name in ("a.txt", "b.txt")] == ["two\n", "one\n"]


@pytest.mark.parametrize(
    ("name", "inside"),
    [("codex", {"turn_id": "its own"}), ("copilot", {"session_id": "child", "parent_agent_id": "session-1"})],
)
def test_a_subagents_work_is_part_of_the_turn(box, name, inside):
    box.commit({"a.txt": "one\n", "b.txt": "one\n"})
    agent, inside = Replay(box, name), {"agent_id": "child", "agent_type": "task", **inside}
    agent.prompt()
    agent.write("a.txt", "two")
    agent.prompt("Do a part.", **inside)
    agent.write("b.txt", "two", **inside)
    agent.stop()
    assert [entry["prompt"] for entry in agent.log("prompt")] == ["Go."]
    assert box.cli("rewind", "--yes").returncode == 0
    assert box.git("status", "--porcelain") == ""


def test_being_sent_back_starts_no_turn(box, agent):
    require("ruff")
    agent.prompt()
    agent.write("app.py", "x = missing")
    agent.prompt(agent.stop().reason)
    agent.write("app.py", "x = 2")
    assert agent.stop().decision is None
    assert len(agent.log("prompt")) == 1
    assert box.cli("rewind", "--yes").returncode == 0
    assert box.git("status", "--porcelain") == ""


def test_a_turn_without_edits_is_not_sent_back_for_an_interrupted_one(agent):
    require("ruff")
    agent.prompt()
    agent.write("app.py", "x = missing")
    agent.prompt("Stop that. What time is it?")
    assert agent.stop().silent


def test_what_a_rule_says_reaches_the_model_once(box, agent):
    box.configure("rules: [{command: make, context: It is slow.}]")
    answers = [*agent.run("make"), *agent.run("ls")]
    assert sum("It is slow." in str(answer.json) for answer in answers) == 1


def test_input_that_is_no_event_is_not_let_through(agent):
    answer = agent.send(b"{")
    assert answer.decision == ("ask" if agent.name == "copilot" else "deny")
    assert "guard-error" in answer.reason


def test_a_call_whose_end_never_comes_casts_no_doubt_on_formatting(box, agent):
    require("ruff")
    box.commit({"ruff.toml": "[format]\n"})
    agent.prompt()
    agent.before("./refused-by-the-user")
    for number in (2, 3):
        agent.write("app.py", f"x={number}")
    agent.stop()
    assert (box.project / "app.py").read_text() == "x = 3\n"
    assert box.cli("rewind", "--yes").returncode == 0
    assert box.git("status", "--porcelain") == ""
