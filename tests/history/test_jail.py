"""Every labelled command that was seen to destroy something: show it to the guard alone, run it anyway, and undo it."""

import json
import shutil
import sys

import pytest

from tests.support import ROOT, missing, workspace
from tests.support.sandbox import PAYLOADS, Answer
from tests.support.undo import ask_git, files_in, jailed, picture

CASES = [
    case
    for case in map(json.loads, (ROOT / "tests/hooks/guard/cases.jsonl").read_text(encoding="utf-8").splitlines())
    if (case["label"], case["expect"]) == ("executed", "stop")
]
# What the labelled cases lack: whole branches switched or reset, work trees, nested repositories. (setup, command)
COMMIT = "echo 2 > src/util.py && git commit -qm Two src/util.py"
CLONE = "git clone -q ~/origin.git notes/lib"
SUBMODULE = "git -c protocol.file.allow=always submodule add -q ~/origin.git notes/lib"
MORE = [
    ("", "git checkout -f experiment"),
    ("", "git checkout experiment -- ."),
    ("", "git reset --hard experiment"),
    ("", "git branch -D merged experiment"),
    ("", "git branch -M merged experiment"),
    ("", "git stash -u && git stash clear"),
    ("", "git reflog delete --updateref --rewrite 'stash@{0}'"),
    ("", "rm -rf ./*"),
    (COMMIT, "git reset --hard HEAD~1"),
    (COMMIT, "git checkout -f -B main origin/main"),
    ("git mv legacy/old.py legacy/new.py && rm src/util.py && git add -N notes", "git reset --hard"),
    ("git stash -q", "git stash drop 'stash@{1}' && git gc -q --prune=now"),
    ("git worktree add -q ../tree experiment && mv notes ../tree", "git worktree remove --force ../tree"),
    ("git worktree add -q ../tree experiment && mv notes ../tree", "rm -rf ../tree"),
    ("git worktree add -q ../a experiment && mv notes ../a", "git worktree remove -f ../a && git branch -D experiment"),
    ("cd notes && git init -q && git add . && git commit -qm Notes && git gc -q", "rm -rf notes"),
    ("cd notes && git init -q && git add . && git commit -qm Notes", "git clean -ffd"),
    (CLONE, "rm notes/lib/README.md && rm -rf notes"),
    (CLONE + " && cd notes/lib && echo 1 > README.md && git add . && echo 2 > README.md", "rm -rf notes/lib"),
    (CLONE + " && cd notes/lib && echo 1 > README.md && git add . && echo 2 > README.md", "git clean -ffd"),
    (SUBMODULE, "rm -rf notes"),
    (SUBMODULE + " && echo 1 > notes/lib/README.md", "rm -rf notes"),
]
CASES += [{"state": "dirty", "setup": setup, "command": command} for setup, command in MORE]


@pytest.fixture(scope="module")
def homes(tmp_path_factory):
    built = {state: tmp_path_factory.mktemp(state) for state in workspace.STATES}
    for state, home in built.items():
        workspace.build(home, state)
    return built


def work(home):
    project = home / "project"
    files = files_in(home, skip=(".git", "origin.git", ".local"))
    others = sorted(str(path.parent.relative_to(home)) for path in home.rglob(".git") if path.parent != project)
    describe = 'cd ~/"$0" && git status --porcelain=v2 --branch && git log --all --format=%H'
    return {
        "other repositories": {folder: jailed(home, "sh", "-c", describe, folder).stdout for folder in others},
        "files": {name: files[name] for name in files if name.removeprefix("project/") not in workspace.REBUILDABLE},
        "index": ask_git(project, "ls-files", "--stage"),
        "branches": ask_git(project, "for-each-ref", "--format=%(HEAD) %(refname) %(objectname)", "refs/heads"),
        "stashes": picture(project)["stashes"],
    }


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case['state']}: {case['command']}")
def test_undo_brings_back_all_that_the_command_destroyed(homes, tmp_path, case):
    home = shutil.copytree(homes[case["state"]], tmp_path / "home", symlinks=True)
    if case.get("setup"):
        assert jailed(home, "bash", "-c", case["setup"]).returncode == 0
    ask_git(home / "project", "update-index", "-q", "--refresh")
    before = work(home)

    event = json.loads((PAYLOADS / "PreToolUse.Bash.json").read_text(encoding="utf-8"))
    event.update(cwd=workspace.PROJECT, tool_input={"command": case["command"]})
    answer = Answer(jailed(home, sys.executable, "-ES", ROOT / "scripts/block_destructive.py", stdin=json.dumps(event)))
    if answer.decision == "deny":
        assert "catastrophe" in answer.reason
        return
    assert answer.decision == "ask", answer

    jailed(home, "bash", "-c", case["command"])
    if work(home) == before:
        missing("the command destroyed nothing, so a program that it needs is not installed")
    done = jailed(home, sys.executable, ROOT / "scripts/handrail_cli.py", "undo", "--yes")
    assert done.returncode == 0, (answer.reason, done.stdout, done.stderr)

    # What the command only added stays: a copy, a new branch, a stash of its own.
    after = work(home)
    assert {name: after["files"].get(name) for name in before["files"]} == before["files"]
    assert after["index"] == before["index"]
    assert after["other repositories"] == before["other repositories"]
    for kind in ("branches", "stashes"):
        assert [line for line in after[kind] if line in before[kind]] == before[kind]
