import json

import pytest

from handrail.core.events import ProtocolError, Response
from handrail.host.claude_code import encode, parse, read_event, shell_dialect
from tests.support.sandbox import PAYLOADS


def encoded(response, event):
    return encode(read_event({"hook_event_name": event}), response)


def said(response, event="PreToolUse"):
    status, stdout, stderr = encoded(response, event)
    assert (status, stderr) == (0, "")
    return json.loads(stdout)


@pytest.mark.parametrize("path", sorted(PAYLOADS.glob("*.json")), ids=lambda path: path.stem)
def test_every_recorded_payload_is_an_event(path):
    event = parse(path.read_bytes())
    assert event.name == path.name.partition(".")[0]
    assert event.session_id


@pytest.mark.parametrize(
    "data",
    [b"", b"{", b"[]", b"null", b"{}", b'{"hook_event_name": 1}', b'{"hook_event_name": "\xff"}', b"[" * 100_000],
    ids=range(8),
)
def test_other_input_is_refused(data):
    with pytest.raises(ProtocolError):
        parse(data)


def test_a_field_of_the_wrong_type_counts_as_absent():
    event = read_event(
        {"hook_event_name": "New", "tool_name": "Bash", "tool_input": [], "prompt": 1, "tool_calls": [1, {}]}
    )
    assert (event.tool.command, event.tool.input, event.prompt, len(event.batch)) == ("", {}, "", 1)


@pytest.mark.parametrize(("tool", "command"), [("Bash", "ls"), ("Monitor", "ls"), ("mcp__x__run", "")])
def test_only_shell_tools_have_a_command(tool, command):
    assert read_event({"tool_name": tool, "tool_input": {"command": "ls"}}).tool.command == command


def test_a_response_with_nothing_for_the_host_is_silence():
    assert encoded(Response(activity={"action": "x"}), "PreToolUse") == (0, "", "")


@pytest.mark.parametrize("event", ["PreToolUse", "PreSkillShellCommand"])
def test_a_permission_names_its_event_and_has_no_empty_field(event):
    specific = {"hookEventName": event, "permissionDecision": "deny"}
    assert said(Response(decision="deny"), event) == {"hookSpecificOutput": specific}


def test_other_events_are_refused_in_their_own_way():
    refusal = Response(decision="deny", reason="no")
    assert said(refusal, "Stop") == {"decision": "block", "reason": "no"}
    assert encoded(refusal, "TaskCompleted") == (2, "", "no")


@pytest.mark.parametrize("character", ["x", "é", "😀", "\ud800"], ids=ascii)
def test_context_stays_under_the_hosts_limit(character):
    context = said(Response(context="a" + character * 20_000), "SessionStart")["hookSpecificOutput"][
        "additionalContext"
    ]
    assert 9_000 < len(context.encode("utf-16-le")) / 2 < 10_000
    assert context.endswith("[cut]")


def test_the_output_is_ascii_whatever_the_text():
    assert encoded(Response(message="é\ud800"), "Stop")[1].isascii()


@pytest.mark.parametrize(
    ("variables", "dialect"),
    [
        ({"SHELL": "/bin/bash"}, "bash"),
        ({"SHELL": "/bin/zsh"}, "zsh"),
        ({"SHELL": "/opt/homebrew/bin/fish"}, "zsh"),
        ({"SHELL": ""}, "zsh"),
        ({"SHELL": "/bin/zsh", "CLAUDE_CODE_SHELL": "/bin/bash"}, "bash"),
        ({"SHELL": "/bin/bash", "CLAUDE_CODE_SHELL": "/bin/fish"}, "bash"),
    ],
)
def test_the_shell_where_zsh_is_installed(box, monkeypatch, variables, dialect):
    for name, value in {"PATH": str(box.write("bin/zsh").parent), **variables}.items():
        monkeypatch.setenv(name, value)
    assert shell_dialect() == dialect
