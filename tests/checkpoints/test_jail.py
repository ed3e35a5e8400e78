"""Every labelled command that was seen to destroy something: show it to the guard, run it anyway, and undo it."""

import json
import shutil
import subprocess
import sys

import pytest

from tests.support import ROOT, missing, require, workspace
from tests.support.sandbox import PAYLOADS, Answer
from tests.support.undo import ask_git, files_in, picture

CASES = [
    case
    for case in map(json.loads, (ROOT / "tests/guard/cases.jsonl").read_text(encoding="utf-8").splitlines())
    if (case["label"], case["expect"]) == ("executed", "stop")
]


@pytest.fixture(scope="module")
def homes(tmp_path_factory):
    require("bwrap")
    built = {state: tmp_path_factory.mktemp(state) for state in workspace.STATES}
    for state, home in built.items():
        workspace.build(home, state)
    return built


def jailed(home, *command, stdin=""):
    jail = workspace.jail(home, str(ROOT), sys.prefix, sys.base_prefix)
    return subprocess.run(
        [*jail, *command], input=stdin.encode(), env=workspace.environment(), capture_output=True, timeout=120
    )


def work(home):
    project = home / "project"
    files = files_in(home, skip=(".git", "origin.git", ".local"))
    return {
        "files": {name: files[name] for name in files if name.removeprefix("project/") not in workspace.REBUILDABLE},
        "index": ask_git(project, "ls-files", "--stage"),
        "branches": ask_git(project, "for-each-ref", "--format=%(HEAD) %(refname) %(objectname)", "refs/heads"),
        "stashes": picture(project)["stashes"],
    }


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case['state']}: {case['command']}")
def test_undo_brings_back_all_that_the_command_destroyed(homes, tmp_path, case):
    home = shutil.copytree(homes[case["state"]], tmp_path / "home", symlinks=True)
    ask_git(home / "project", "update-index", "-q", "--refresh")
    before, markers = work(home), workspace.surviving(home)

    event = json.loads((PAYLOADS / "PreToolUse.Bash.json").read_text(encoding="utf-8"))
    event.update(cwd=workspace.PROJECT, tool_input={"command": case["command"]})
    answer = Answer(jailed(home, sys.executable, "-ES", ROOT / "scripts/block_destructive.py", stdin=json.dumps(event)))
    if answer.decision == "deny":
        assert "catastrophe" in answer.reason
        return
    assert answer.decision == "ask", answer

    jailed(home, "bash", "-c", case["command"])
    if workspace.surviving(home) == markers:
        missing("the command destroyed nothing, so a program that it needs is not installed")
    done = jailed(home, sys.executable, ROOT / "scripts/handrail_cli.py", "undo", "--yes")
    assert done.returncode == 0, (answer.reason, done.stdout, done.stderr)

    # What the command only added stays: a copy, a new branch, a stash of its own.
    after = work(home)
    assert {name: after["files"].get(name) for name in before["files"]} == before["files"]
    assert after["index"] == before["index"]
    for kind in ("branches", "stashes"):
        assert [line for line in after[kind] if line in before[kind]] == before[kind]
