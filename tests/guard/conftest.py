import time

import pytest

from handrail.config import Config
from handrail.guard.examine import examine
from handrail.guard.verdict import decide
from tests.support import workspace


@pytest.fixture(scope="session")
def homes(tmp_path_factory):
    root = tmp_path_factory.mktemp("workspaces").resolve()
    for state in workspace.STATES:
        workspace.build(root / state, state)
    return root


@pytest.fixture
def rule_for(homes, monkeypatch):
    """Shows a command to the guard, and gives the rule that stops it, or "" if it passes. Nothing is run."""

    def show(command, *, state="dirty", tool="Bash", level="standard"):
        project = str(homes / state / "project")
        monkeypatch.setenv("HOME", str(homes / state))
        monkeypatch.setenv("CLAUDE_PROJECT_DIR", project)
        config = Config().guard
        config.level = level
        verdict = decide(examine(command, tool, project, project, config), config, time.time())
        return verdict.rule if verdict.decision else ""

    return show
