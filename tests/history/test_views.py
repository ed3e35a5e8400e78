import json
import os
import re
import subprocess
import sys
import time
from datetime import datetime

import pytest

from tests.support import ROOT
from tests.support.terminal import on_terminal
from tests.support.tracking import Claude, shell
from tests.support.undo import handrail, undo

TOKEN = "ghp_" + "a1B2c3D4e5" * 4


@pytest.fixture
def session(box, claude):
    """Five steps: an edit, a loss, the user's edit, a commit, an undo."""
    box.commit({"app.py": "one\n"})
    box.write("notes.md", "the user's own thoughts\n")
    claude.send("UserPromptSubmit", prompt=f"Tidy up with {TOKEN}")
    claude.write("app.py", "two\n")
    claude.run("rm notes.md", shown_as=f"./tidy --token {TOKEN}")
    box.write("app.py", "three\n")
    claude.prompt()
    claude.call("git commit -qam Three")
    undo(box)


@pytest.mark.usefixtures("session")
def test_the_history_lists_steps_under_their_prompts_and_marks_losses(box):
    lines = [
        re.sub(r"(\d{4}-\d\d-\d\d )?\d\d:\d\d +", "", line.strip()) for line in handrail(box, "history").splitlines()
    ]
    assert TOKEN not in "".join(lines)
    assert lines[0].startswith("session-  Tidy up with ")
    assert lines[1] == "1  Write app.py  ->  app.py"
    assert lines[2].endswith("notes.md  LOST: notes.md (deleted)  (undone)")
    assert lines[4] == "3  (you, or another program)  ->  app.py"
    assert lines[6] == "4  git commit -qam Three  ->  branch main, the index"
    assert lines[8] == "5  handrail undo 2  ->  notes.md"


@pytest.mark.usefixtures("session")
def test_as_json_for_one_path(box):
    found = [json.loads(line) for line in handrail(box, "history", "--json", "app.py").splitlines()]
    assert list(found[0])[:8] == ["id", "time", "session", "turn", "prompt", "actor", "command", "files"]
    assert [(each["id"], each["actor"], each["files"]) for each in found] == [
        (1, "claude", ["app.py"]),
        (3, "user", ["app.py"]),
    ]


@pytest.mark.usefixtures("session")
def test_show_gives_each_version(box):
    versions = [handrail(box, "show", "app.py", "--at", moment) for moment in ("1h", 0, 1, 2, 3, "0s")]
    assert versions == ["one\n", "one\n", "two\n", "two\n", "three\n", "three\n"]
    assert handrail(box, "show", "notes.md", "--at", 2).endswith("the user's own thoughts\n")
    assert "did not exist then" in handrail(box, "show", "notes.md", "--at", 3, status=1)
    assert "has no file" in handrail(box, "show", "typo", "--at", 3, status=1)
    assert "there is no step 9" in handrail(box, "show", "app.py", "--at", 9, status=1)


def test_a_users_edit_counts_from_when_it_was_saved_and_not_from_when_it_was_found(box, claude):
    box.write("a", "old")
    claude.prompt()
    box.write("a", "new")
    time.sleep(0.05)
    noon = datetime.now().isoformat()
    assert handrail(box, "show", "a", "--at", noon) == "new"


@pytest.mark.usefixtures("session")
def test_diff_takes_a_step_by_anyone(box):
    assert handrail(box, "diff", 3).splitlines()[-2:] == ["-two", "+three"]


def test_a_link_is_shown_as_its_target_only_while_it_pointed_there(box):
    shell(box, "echo one > v1; echo two > v2; ln -s v1 current")
    claude = Claude(box)
    claude.call("ln -sfn v2 current")
    claude.call("echo three > v2")
    assert [handrail(box, "show", "current", "--at", step) for step in (0, 1)] == ["v1", "two\n"]


def test_a_time_that_cannot_be_read_is_named(box):
    assert "'soon' is no time" in handrail(box, "show", "a", "--at", "soon", status=1)


def test_checkpoints_are_steps_that_the_guard_saved(box):
    box.configure("checkpoints: {max_mb: 0.1}")
    box.commit({"a": "one\n"})
    shell(box, "echo my own words > a; git add a; seq 100000 > large")
    claude = Claude(box, hooks=("block_destructive", "track_changes"))
    claude.call("git reset --hard; rm large")
    assert "Partly saved as checkpoint 1" in claude.before.reason
    assert handrail(box, "checkpoints", 1, "a").splitlines()[-3:] == ["@@ -1 +1 @@", "-one", "+my own words"]
    undo(box, status=1)
    first = json.loads(handrail(box, "checkpoints", "1", "--json"))
    assert first.pop("time").endswith("Z")
    assert first == {
        "id": 1,
        "session": "session-1",
        "checkout": str(box.project),
        "command": "git reset --hard; rm large",
        "held": {"files": 1, "staged": 1, "refs": 0, "stashes": 0},
        "left_out": [str(box.project / "large")],
        "refused": False,
        "undone": True,
    }
    assert [line.split()[0] for line in handrail(box, "checkpoints").splitlines()] == ["1", "2"]


@pytest.mark.parametrize(
    "arguments", [["diff"], ["diff", "1"], ["checkpoints", "1"], ["show", "notes.txt", "--at", "1"]]
)
def test_a_secret_file_is_shown_in_a_terminal_and_never_to_a_model(box, claude, arguments):
    box.write(".env", "MNEMONIC=zebra quartz violin\n")
    claude.run("mv .env innocent.txt; cp innocent.txt notes.txt")
    command = [sys.executable, ROOT / "scripts/handrail_cli.py", *arguments]
    done = subprocess.run(command, cwd=box.project, env={**box.env, "CLAUDECODE": "1"}, capture_output=True, text=True)
    assert "secrets" in done.stdout + done.stderr
    assert "quartz" not in done.stdout + done.stderr
    if os.name == "posix":
        with on_terminal(command, env=box.env, cwd=box.project) as screen:
            assert "quartz" in screen.read()
