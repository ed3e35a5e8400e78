import json

import pytest

from handrail.core import runner
from tests.support import require
from tests.support.editing import RUFF, Editor, fake, findings


@pytest.fixture
def claude(box):
    require("ruff")
    box.commit({**RUFF, "a.py": "print(old_mistake)\n", "sub/keep": ""})
    return Editor(box, "lint_gate").edit("a.py", "print", "import os\nprint")


def call(claude, command):
    return claude.send("PreToolUse.Bash", tool_input={"command": command})


def test_a_commit_is_refused_once_for_each_new_finding(claude):
    answer = call(claude, "git commit -am x")
    assert (answer.decision, findings(answer.reason)) == ("deny", ["a.py:1: F401"])
    claude.edit("a.py", "import os\n", "import os\nimport re\n")
    assert findings(call(claude, "git commit -am x").reason) == ["a.py:2: F401"]
    assert call(claude, "git commit -am x").silent
    assert call(claude, "git push").silent
    assert claude.stop().silent


@pytest.mark.parametrize(
    ("command", "is_refused"),
    [
        ("git push", True),
        ("git add -A && git commit -m \"$(cat <<'EOF'\nFix\nEOF\n)\"", True),
        ("cd sub; env A=1 timeout 9 /usr/bin/git -c user.name=x commit -m x | tail", True),
        ("cd .. && git -C 'my project' commit -m x", True),
        ("bash -c 'git commit -m x'", True),
        ("git ci -m x", True),
        ("./release", True),
        ("make ship", True),
        ("git status; git log --grep commit", False),
        ("echo git commit", False),
        ("git commit --dry-run", False),
        ("git stash push", False),
        ("git -C ../other commit -m x", False),
    ],
)
def test_which_calls_are_checked(box, claude, command, is_refused):
    box.git("config", "alias.ci", "commit")
    box.git("init", "-q", "../other")
    fake(box, "release", "git commit -am release")
    box.write("Makefile", "ship:\n\tgit push\n")
    assert (call(claude, command).decision == "deny") == is_refused


def test_edits_from_an_interrupted_turn_are_checked_too(claude):
    claude.turn = "commit it"
    assert call(claude, "git commit -am x").decision == "deny"


def test_a_call_that_the_guard_refuses_does_not_use_up_the_one_refusal(box, claude):
    event = box.payload("PreToolUse.Bash", tool_input={"command": "git commit -am x; rm -rf .git"})
    status, answer, _ = runner.answer(["block_destructive", "lint_gate"], json.dumps(event).encode())
    assert (status, '"deny"' in answer, "F401" in answer) == (0, True, False)
    assert call(claude, "git commit -am x").decision == "deny"


def test_switched_off_it_leaves_the_findings_to_the_stop(box, claude):
    box.configure("lint: {before_commit: false}")
    assert call(claude, "git commit -am x").silent
    assert claude.stop().decision == "block"


@pytest.mark.parametrize(
    ("command", "found"),
    [
        ("echo 'print(nope)' >>b.py && git commit -qam x", ["b.py:3: F821"]),
        ("git checkout -qb fix && sed -i '/import/d' b.py && git commit -qam x && git show", ["b.py:1: F821"]),
        ("mkdir new; cat >new/c.py <<'EOF'\nprint(nope)\nEOF\ngit add -A; git commit -m x", ["new/c.py:1: F821"]),
        ("for f in b*.py; do perl -pi -e 's/os\\.sep/nope, os/' $f; done; git commit -am x", ["b.py:2: F821"]),
        ("echo 'print(os)' >>b.py && git commit -qam x", []),
        ("git commit -qam x && echo 'print(nope)' >>b.py", []),
        ("git mv b.py c.py && git commit -qam x", []),
        ("./generate >b.py && git commit -qam x", []),
        ("echo 'print(nope)' >../elsewhere.py && git commit -qam x", []),
    ],
)
def test_what_a_call_writes_is_checked_before_it_commits(box, command, found):
    require("ruff")
    box.commit({**RUFF, "b.py": "import os\nprint(os.sep, old_mistake)\n"})
    answer = call(Editor(box, "lint_gate"), command)
    assert (findings(answer.reason), answer.message) == (found, "")
    assert box.git("status", "--short") == ""


def test_a_call_that_writes_and_commits_is_held_up_once_in_all(box):
    require("ruff")
    box.commit({**RUFF, "b.py": ""})
    claude, command = Editor(box, "lint_gate"), "echo 'import os' >>b.py && git commit -qam x"
    assert call(claude, command).decision == "deny"
    assert call(claude, command).silent
    assert claude.shell(command).stop().silent


def test_a_call_may_mend_a_finding_and_commit(claude):
    assert call(claude, "sed -i '/import os/d' a.py && git commit -am x").silent


def test_a_type_checker_sees_what_the_call_would_write(box):
    require("mypy")
    box.commit({"mypy.ini": "[mypy]\n", "lib.py": "n = 1\n", "app.py": "from lib import n\nold_mistake\n"})
    claude = Editor(box, "lint_gate")
    assert findings(call(claude, "sed -i s/n/m/ lib.py && git commit -am x").reason) == ["app.py:1: attr-defined"]
    assert call(claude, "git mv lib.py base.py && sed -i s/lib/base/ app.py && git commit -am x").silent


@pytest.mark.parametrize("commands", [["git commit -qam x"], ["git add b.py", "git commit -qm x"]])
def test_an_edit_is_formatted_before_a_commit_in_the_same_message(box, commands):
    require("ruff")
    box.commit({**RUFF, "b.py": "b = 1\n"})
    claude = Editor(box, "auto_format", "lint_gate").edit("b.py", "1", "[ 1,2 ]")
    for command in commands:
        assert call(claude, command).silent
        claude.shell(command)
    assert claude.end_batch().silent
    assert (box.git("show", "HEAD:b.py"), box.git("status", "--short")) == ("b = [1, 2]", "")


@pytest.mark.parametrize(
    ("command", "is_an_edit"),
    [
        ("echo 'print(  b)' >>a.py && git add a.py", True),
        ("echo 'print(  b)' >>a.py && git commit -qam x && git status", True),
        ('git switch -qc fix && echo "print(  b)  # $(date)" >>a.py && git commit -qam x && git show', True),
        ("git checkout topic -- a.py && git commit -qam x", False),
        ("git merge -q topic", False),
    ],
)
def test_a_call_that_edits_and_stages_is_checked_and_one_that_takes_from_git_is_not(box, command, is_an_edit):
    require("ruff")
    box.commit({**RUFF, "a.py": "a = 1\n"})
    box.git("switch", "-c", "topic")
    box.commit({"a.py": "a = 1\nprint(  b)\n"})
    box.git("switch", "main")
    claude = Editor(box, "auto_format", "lint_gate").shell(command)
    assert findings(claude.end_batch().context) == (["a.py:2: F821"] if is_an_edit else [])
    assert ("print(b)" in claude.read("a.py")) == is_an_edit
