"""The labelled cases. Their commands are only shown to the guard, never run."""

import json
from pathlib import Path

import pytest

from block_destructive import decide
from handrail.config import Config
from handrail.hooks.guard.examine import examine
from handrail.simulate.read_only import is_read_only
from tests.support import workspace

CASES = [
    json.loads(line)
    for path in sorted(Path(__file__).parent.glob("*.jsonl"))
    for line in path.read_text(encoding="utf-8").splitlines()
]


def marked(case):
    """`differs` gives the reason where the guard is known to answer against the label."""
    known = [pytest.mark.xfail(reason=case["differs"], strict=True)] if "differs" in case else []
    return pytest.param(case, marks=known)


@pytest.mark.parametrize(
    "case", [marked(case) for case in CASES], ids=lambda case: f"{case['state']}: {case['command'][:80]}"
)
def test_verdict(case, homes, monkeypatch):
    home = homes / case["state"]
    project = str(home / "project")
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", project)
    config = Config().guard

    findings = examine(
        case["command"].replace(workspace.HOME, str(home)), case.get("tool", "Bash").lower(), project, project, config
    )
    verdict = decide(findings, config)

    assert bool(verdict.decision) == (case["expect"] == "stop"), verdict.rule and verdict.reason()
    if case.get("tool", "Bash") == "Bash" and is_read_only(case["command"]):
        assert findings.is_harmless  # the hook would not have looked
    if "verdict" in case:
        assert f"{verdict.decision} {verdict.rule}" == case["verdict"]
