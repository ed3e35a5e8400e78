"""The single-script guard. Commands are only shown to it."""

import json
import runpy
import uuid

import pytest

from tests.support import ROOT, workspace
from tests.support.sandbox import needs_sh
from tests.support.standalone import FOLDER

pytestmark = needs_sh


@pytest.fixture
def guard_in(monkeypatch, box):
    """Gives a function that says why the guard stops a command in this project, or "" if it passes."""
    monkeypatch.setattr("tempfile.tempdir", str(box.tmp))

    def load(project):
        monkeypatch.setenv("HOME", str(project.parent))
        monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(project))
        script = runpy.run_path(str(FOLDER / "block_destructive.py"))

        def show(command, tool="Bash", session=None):
            call = {"tool_name": tool, "tool_input": {"command": command.replace(workspace.HOME, str(project.parent))}}
            try:
                return script["objection"]({"cwd": str(project), "session_id": session or uuid.uuid4().hex, **call})
            except script["CatastropheError"] as error:
                return str(error)

        return show

    return load


def test_its_accuracy_on_the_labelled_cases(guard_in, homes):
    cases = list(map(json.loads, (ROOT / "tests/hooks/guard/cases.jsonl").read_bytes().splitlines()))
    stops = {"stop": [], "pass": []}
    for state in workspace.STATES:
        show = guard_in(homes / state / "project")
        for case in (case for case in cases if case["state"] == state):
            stops[case["expect"]].append(bool(show(case["command"], case.get("tool", "Bash"))))
    assert sum(stops["stop"]) >= 0.95 * len(stops["stop"])
    assert not any(stops["pass"])


@pytest.mark.parametrize(
    ("command", "named"),
    [
        ("[ -f .env ] || cp README.md .env", ""),
        ("tar czf notes.tgz notes && rm -r notes", ""),
        ("git merge experiment && git branch -D experiment", ""),
        ("again() { again; again; }; again", ""),
        ("RAILS_ENV=test bin/rails db:reset", ""),
        ("tar czf notes.tgz --exclude='*.md' notes && rm -r notes", "ideas.md"),
        ("mv .env kept && mv src/app.py kept", ".env"),
        ("cp /dev/null src/app.py", "app.py"),
        ("cd src && cd - && rm -r notes", "ideas.md"),
        ("git ls-files --others | xargs rm", "feature.py"),
        ("git branch --merged main | grep -v main | xargs git branch -D", ""),
        ("git branch | grep -v main | xargs git branch -D", "Add experiment.py"),
        ("ls legacy/*.py | sort | tail -n 1 | xargs rm", ""),
        ("git diff --name-only | xargs git checkout --", "app.py"),
        ('git checkout "$(git describe)"', ""),
        ("git restore -SW docs", "guide.md"),
        ("git branch -D experiment", "Add experiment.py"),
        ("rm -rf .git/objects", "commits"),
        ("psql -c 'update users set admin = true'", "psql"),
    ],
)
def test_what_it_names(guard_in, homes, command, named):
    reason = guard_in(homes / "dirty/project")(command)
    assert named in reason if named else not reason


def test_claude_may_delete_what_it_made_in_this_session(guard_in, box):
    box.commit()
    box.write("notes.md")
    assert box.hook("standalone/block_destructive", box.payload("PreToolUse.Write")).silent
    assert not guard_in(box.project)("ls > list.txt", session="session-1")
    box.write("app.py")
    box.write("list.txt")

    show = guard_in(box.project)
    assert not show("rm app.py list.txt", session="session-1")
    assert "app.py" in show("rm app.py", session="session-2")
    assert "app.py" in show("git clean -f", session="session-1")
    assert not show("mv notes.md list.txt", session="session-1")
    assert "list.txt" in show("rm list.txt", session="session-1")


def test_a_clone_with_unpushed_commits(guard_in, box):
    box.commit({".gitignore": "clone\n"})
    box.git("clone", "--quiet", ".", "clone")
    box.git("commit", "--allow-empty", "-m", "Only here", cwd=box.project / "clone")
    assert "Only here" in guard_in(box.project)("rm -rf clone")
