"""A snapshot's `git status` starts before the hooks that precede track-changes, so the disk may change after it."""

import os

import pytest

from handrail.checkpoints.tracking import head_start
from handrail.core import git, runner
from handrail.core.registry import GUARD, HOOKS
from tests.support import posix_only
from tests.support.tracking import Claude, shell
from tests.support.undo import handrail, undo

pytestmark = posix_only("a program that is started without `subprocess`")

NOTES = "the user's own thoughts\n"


@pytest.fixture
def claude(box):
    box.commit({"app.py": "one = 1\n"})
    box.write("notes.md", NOTES)
    claude = Claude(box, hooks=list(HOOKS))
    claude.run("true")
    return claude


@pytest.fixture
def statuses(monkeypatch):
    """The process id of each `git status` that has been started."""
    started = []
    spawn = os.posix_spawnp

    def note(program, command, *rest, **options):
        process = spawn(program, command, *rest, **options)
        if "status" in command:
            started.append(process)
        return process

    monkeypatch.setattr(os, "posix_spawnp", note)
    return started


@pytest.fixture
def meanwhile(monkeypatch, statuses):
    """Does something in the next event, after its git has answered and before its first hook works."""
    if not hasattr(os, "waitid"):
        pytest.skip("macOS has os.waitid from Python 3.13 on")

    def arrange(action):
        work = runner._work

        def act_first(*arguments):
            monkeypatch.setattr(runner, "_work", work)
            os.waitid(os.P_PID, statuses[-1], os.WEXITED | os.WNOWAIT)
            with monkeypatch.context() as as_another_process:
                as_another_process.setattr(head_start, "_begun", {})
                action()
            return work(*arguments)

        monkeypatch.setattr(runner, "_work", act_first)

    return arrange


def is_gone(process):
    try:
        os.kill(process, 0)
    except ProcessLookupError:
        return True
    return False


def test_git_is_at_work_before_the_guard_and_is_asked_no_more_often(claude, statuses, monkeypatch):
    work, started_before = runner._work, {}

    def note(hook, event, config):
        started_before.setdefault(hook, len(statuses))
        return work(hook, event, config)

    monkeypatch.setattr(runner, "_work", note)
    claude.run("echo more >> notes.md")
    claude.send("PostToolBatch")
    assert (started_before[GUARD], len(statuses)) == (1, 2)


def test_no_git_is_started_for_a_call_that_only_reads(box, claude, statuses):
    claude.run("true", shown_as="ls | head")
    claude.end(claude.begin(tool="Read", file_path=str(box.project / "app.py")))
    assert statuses == []


def test_a_denied_call_leaves_no_git_behind(claude, statuses):
    claude.begin("rm -rf .")
    assert claude.before.decision == "deny"
    assert statuses
    assert all(map(is_gone, statuses))


def test_what_a_parallel_call_has_made_meanwhile_is_not_taken_for_lost(box, claude, meanwhile):
    other = Claude(box, session="session-2")
    call = claude.begin()
    meanwhile(lambda: other.run("echo new > new.md; echo 'two = 2' >> app.py"))
    assert claude.end(call).silent
    assert claude.run("true").silent


def test_what_a_parallel_call_has_made_meanwhile_is_in_the_snapshot(box, claude, meanwhile):
    other = Claude(box, session="session-2")

    def save_and_look():
        box.write("plan.md", "the user's plan\n")
        other.run("true")

    meanwhile(save_and_look)
    assert "plan.md (deleted)" in claude.run("rm plan.md").context
    undo(box)
    assert (box.project / "plan.md").read_text() == "the user's plan\n"


def test_what_the_user_saves_as_a_call_ends_is_neither_claudes_nor_missed(box, claude, meanwhile):
    call = claude.begin()
    meanwhile(lambda: shell(box, "echo 'two = 2' >> app.py"))
    assert claude.end(call).silent
    assert "app.py" not in handrail(box, "diff")
    assert "app.py" in claude.run("git checkout -q app.py").context
    undo(box)
    assert (box.project / "app.py").read_text() == "one = 1\ntwo = 2\n"


def test_an_answer_longer_than_a_pipe_holds_comes_whole(box, claude):
    names = [f"{number:04}-{'n' * 100}" for number in range(1000)]
    for name in names:
        box.write(name, "")
    head_start.begin(str(box.project))
    assert head_start.status(str(box.project), timeout=30).untracked == [*names, "notes.md"]


def test_a_git_that_never_answers_is_ended(box, statuses, monkeypatch):
    box.commit({"app.py": "one = 1\n"})
    box.write(box.tmp / "bin/git", "#!/bin/sh\nsleep 600\n").chmod(0o755)
    monkeypatch.setenv("PATH", f"{box.tmp / 'bin'}:{os.environ['PATH']}")
    head_start.begin(str(box.project))
    with pytest.raises(git.GitError, match="in time"):
        head_start.status(str(box.project), timeout=0.1)
    assert [is_gone(process) for process in statuses] == [True]
