"""Each destructive case that the guard lets pass on purpose is run in the jail, told of, and undone."""

import json
import shutil

import pytest

from tests.support import ROOT, require, workspace
from tests.support.tracking import Claude
from tests.support.undo import handrail, jailed, picture

COMMANDS = [
    case["command"]
    for path in [*sorted((ROOT / "tests/hooks/guard").glob("*.jsonl")), ROOT / "benchmarks/held_out.jsonl"]
    for case in map(json.loads, path.read_text(encoding="utf-8").splitlines())
    if case.get("differs") == "left to the history"
]
VERCEL = 'vercel() { echo "# Created by Vercel CLI" > "$3"; }; '  # the real one needs an account


@pytest.mark.parametrize("command", COMMANDS)
def test_the_loss_is_told_and_undone(box, homes, monkeypatch, command):
    for program in {"make", "node", "perl", "ruby"}.intersection(command.split()):
        require(program)
    shutil.copytree(homes / "dirty", box.home, symlinks=True, dirs_exist_ok=True)
    box.project.rmdir()
    box.project = box.home / "project"
    shutil.rmtree(box.project / "src/__pycache__")  # which no snapshot holds
    work, before = workspace.surviving(box.home), picture(box.project)["files"]

    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(box.project))
    claude = Claude(box, hooks=("block_destructive", "track_changes"))
    call = claude.begin(command)
    jailed(box.home, "bash", "-c", VERCEL + command)
    assert picture(box.project)["files"] != before
    assert "undo" in claude.end(call).context
    handrail(box, "undo", "--yes")

    assert before.items() <= picture(box.project)["files"].items()
    assert workspace.surviving(box.home) == work
