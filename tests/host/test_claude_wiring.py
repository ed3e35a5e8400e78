import re

import pytest

from dev import plugin_wiring
from handrail.core.registry import GUARD, HOOKS
from handrail.host import claude_wiring
from handrail.host.claude_code import AFTER_STOP, EVENTS, OWN_COMMANDS, TOOLS, read_event
from tests.support import ROOT

FILES = plugin_wiring.claude_files()
WIRES = [wire for file in FILES.values() for wire in claude_wiring.wires(file)]


def started(wire):
    arguments = wire.handler["args"]
    [place] = [place for place, argument in enumerate(arguments) if argument.endswith(".py")]
    return arguments[place + 1 :]


def matches(matcher, tool):
    """As the host matches: plain names exactly, and a pattern anywhere."""
    return tool in matcher.split("|") if re.fullmatch(r"[\w|]+", matcher) else re.search(matcher, tool)


@pytest.mark.parametrize("event", EVENTS)
def test_one_process_runs_every_hook_that_an_event_triggers(event):
    for tool in [*TOOLS, "mcp__db__query", "TodoWrite", "Agent"] if "Tool" in event else [*OWN_COMMANDS]:
        name = tool if "Tool" in event else "Bash"
        fields = {"hook_event_name": event, "tool_name": name, "tool_input": {"command": ""}, "agent_type": "x"}
        due = {script for script, hook in HOOKS.items() if hook.is_triggered_by(read_event(fields))}
        wires = [wire for wire in WIRES if wire.event == event and matches(wire.matcher, tool)]
        assert len([wire for wire in wires if "asyncRewake" not in wire.handler]) == bool(due), tool
        assert due <= {script for wire in wires for script in started(wire)}
        assert all(("onFailure" in wire.handler) == (GUARD.script in due and "Pre" in event) for wire in wires)


def test_the_wiring_starts_every_script():
    assert {script for wire in WIRES for script in started(wire)} == {*HOOKS, AFTER_STOP}
    assert all((ROOT / "scripts" / f"{script}.py").is_file() for script in HOOKS)


def test_each_newer_event_has_a_file_to_itself():
    events = {name: list(file["hooks"]) for name, file in FILES.items()}
    assert not set(events.pop("hooks/hooks.json")) & set(claude_wiring.NEWER_EVENTS)
    assert sorted(events.values()) == sorted([event] for event in claude_wiring.NEWER_EVENTS if event in EVENTS)
