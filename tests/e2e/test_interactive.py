"""What Claude Code does only on a terminal: notifications, and teammates."""

import pytest

from tests.support.host import Call, bash
from tests.support.terminal import interactive


@pytest.mark.parametrize(
    ("program", "sequence"),
    [
        ("iTerm.app", "\x1b]9;Claude Code in my project: Finished after"),
        ("kitty", "\x1b]99;i=handrail:d=0;Claude Code in my project\x1b\\\x1b]99;i=handrail:p=body;Finished after"),
        ("ghostty", "\x1b]777;notify;Claude Code in my project;Finished after"),
    ],
    ids=["9", "99", "777"],
)
def test_a_notification_reaches_the_terminal(box, host, program, sequence):
    box.configure("notify: {enabled: true, long_turn_seconds: 0.001}")
    host.env["TERM_PROGRAM"] = program
    with interactive(box, host, ["Done."]) as (_, screen):
        assert sequence in screen.read(until=sequence, timeout=30)


def test_a_teammate_is_sent_back_before_it_goes_idle(box, host):
    box.commit()
    box.configure("tests: {command: 'echo sums are wrong; false'}")
    host.env["CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS"] = "1"
    spawn = Call("Agent", {"description": "Help", "prompt": "Help.", "name": "helper"})
    with interactive(box, host, [bash("touch new.txt"), spawn]) as (api, screen):
        screen.read(until="finished", timeout=30)
        told = [request for request in api.side_requests if "sums are wrong" in str(request["messages"])]
    assert "TeammateIdle" in str(told[0]["messages"])
