import errno
import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from handrail.core import runner
from handrail.core.registry import GUARD, HOOKS
from handrail.history import calls, edits, watching
from handrail.history.ownership import Ownership
from handrail.history.store import Store
from handrail.host.claude_code import read_event
from tests.support import ROOT
from tests.support.tracking import Claude, shell
from tests.support.undo import blob_path, files_in, handrail, undo

NOTES = "the user's own thoughts\n"
DOUBT = "whose end was not reported"


@pytest.fixture
def claude(box):
    box.commit({"app.py": "one = 1\n", ".gitignore": "data/\nbuild/\n"})
    box.write("notes.md", NOTES)
    return Claude(box)


def test_what_the_user_saves_while_the_guard_is_judging_is_in_the_snapshot(box, claude, monkeypatch):
    claude.hooks, work = list(HOOKS), runner._work
    saved = "one = 1\ntwo = 2\n"

    def save_during_guard(hook, *rest):
        response = work(hook, *rest)
        if hook is GUARD:
            box.write("app.py", saved)
        return response

    monkeypatch.setattr(runner, "_work", save_during_guard)
    assert "app.py" in claude.run("git checkout -q app.py").message
    undo(box)
    assert (box.project / "app.py").read_text() == saved


def test_a_snapshot_neither_writes_to_the_repository_nor_runs_its_filters(box, claude):
    box.write(".gitattributes", "*.py filter=spy\n")
    box.git("stash", "-u")
    box.git("stash", "apply")
    box.git("config", "filter.spy.clean", f"touch {box.tmp}/ran; cat")
    box.write("app.py", "one = 2\n")
    before = files_in(box.project, skip=())
    claude.run("true")
    assert files_in(box.project, skip=()) == before
    assert not (box.tmp / "ran").exists()


@pytest.mark.parametrize("tool", ["Bash", "mcp__files__delete", "ExitWorktree"])
@pytest.mark.parametrize("ending", ["PostToolUse.Bash", "PostToolUseFailure.Bash"])
def test_any_writing_tool_is_compared_however_it_ends(box, claude, tool, ending):
    call = claude.begin(tool=tool)
    shell(box, "rm notes.md")
    assert "this call destroyed unsaved work: notes.md" in claude.end(call, ending).context


def test_an_agent_that_names_neither_calls_nor_turns(box, claude):
    fields = {"tool_use_id": None, "prompt_id": None, "tool_input": {"command": "./program"}}
    for script in ("echo first > a", "echo second > b"):
        claude.send("UserPromptSubmit", **fields)
        claude.send("PreToolUse.Bash", **fields)
        shell(box, script)
        claude.send("PostToolUse.Bash", **fields)
    assert [line for line in handrail(box, "diff").splitlines() if line.startswith("+")] == ["+++ b/b", "+second"]


@pytest.mark.parametrize(
    ("command", "actor"),
    [
        ("echo more >> app.py", "user"),
        ("cat > app.py <<'END'\ntwo = 2\nEND", "user"),
        ("echo more >> app.py; ./program", "claude"),
        ("echo $(./program) >> app.py", "claude"),
        ("cat > app.py <<END\n$(./program)\nEND", "claude"),
        ("echo more >> app.py\nmkdir new", "claude"),
        ("echo more >> app.py && exit; ./program", "claude"),
        ("echo more > ${OUT:-app.py}", "claude"),
        ("echo more 1<> notes.md 2> app.py", "claude"),
        ("PATH=bin cat app.py > copy.py", "claude"),
        ("echo data >> .git/info/exclude", "claude"),
    ],
)
def test_a_lone_write_answers_for_its_own_file_alone(box, claude, command, actor):
    call = claude.begin(command=command)
    shell(box, "echo more >> app.py; rm notes.md")
    claude.end(call)
    steps = map(json.loads, handrail(box, "history", "--json").splitlines())
    assert {name: step["actor"] for step in steps for name in step["files"]} == {"app.py": "claude", "notes.md": actor}
    undo(box, "notes.md")
    assert (box.project / "notes.md").read_text() == NOTES


def test_what_changes_between_calls_is_the_users(box, claude):
    claude.run("true")
    shell(box, "rm notes.md")
    assert claude.run("true").silent
    assert claude.before.silent
    assert "nothing to rewind" in handrail(box, "rewind", "-y", status=1)


def test_a_call_with_no_end_is_compared_at_the_next_prompt(box, claude):
    claude.begin()
    shell(box, "rm notes.md")
    answer = claude.prompt()
    assert "notes.md (deleted)" in answer.context
    assert DOUBT in answer.context
    assert claude.prompt().silent
    undo(box)
    assert (box.project / "notes.md").read_text() == NOTES


@pytest.mark.parametrize(("reason", "is_told"), [("user_interrupt", True), ("permission_denied", False)])
def test_an_interrupted_call_is_compared_at_once_and_a_refused_one_did_nothing(box, claude, reason, is_told):
    claude.begin()
    shell(box, "rm notes.md")
    assert claude.send("Stop", hook_event_name="Interrupt", reason=reason).silent
    box.write("later.md", "by the user\n")
    assert ("this call destroyed unsaved work: notes.md" in claude.prompt().context) == is_told
    assert "later.md" not in handrail(box, "diff")


def test_an_interrupted_call_is_claudes_though_another_snapshot_saw_its_changes_first(box, claude):
    claude.begin()
    made = box.write("made.txt", "by the call\n")
    handrail(box, "history")
    claude.send("Stop", hook_event_name="Interrupt", reason="user_interrupt")
    handrail(box, "rewind", "-y")
    assert not made.exists()


@pytest.mark.parametrize("command", [{"command": "./job", "run_in_background": True}, {"command": "./job &"}])
def test_a_background_command_is_compared_at_each_event_until_it_is_over(box, claude, command):
    box.write("plan.md", "something else\n")
    assert claude.end(claude.begin(**command)).silent
    claude.send("PostToolBatch")
    shell(box, "rm notes.md")
    answer = claude.send("PostToolBatch")
    assert "notes.md (deleted)" in answer.context
    assert claude.send("Stop").silent
    shell(box, "rm plan.md")
    assert claude.prompt().silent


@pytest.mark.parametrize(
    "command", ["./a && ./b 2>&1 &> log", "./a 'b & c'", "python3 <<EOF\n1 & 2\nEOF", "./a & wait"]
)
def test_an_ampersand_need_not_leave_a_job(box, claude, command):
    claude.run("true", shown_as=command)
    shell(box, "rm notes.md")
    assert claude.send("Stop").silent


def test_what_the_user_saves_during_a_permission_prompt_is_not_taken_back(box, claude, monkeypatch):
    monkeypatch.setattr(watching, "_SLACK_SECONDS", 0)
    call = claude.begin()
    claude.send("PermissionRequest.Bash")
    box.write("mine.md", "saved meanwhile\n")
    time.sleep(0.05)
    claude.end({**call, "duration_ms": 0})
    assert "nothing to rewind" in handrail(box, "rewind", "-y", status=1)
    assert (box.project / "mine.md").exists()


def test_overlapping_calls_of_a_session_tell_a_loss_once(box, claude):
    subagent = Claude(box, agent="helper")
    first = claude.begin()
    shell(box, "rm notes.md")
    second = subagent.begin()
    box.write("new.py", "new\n")
    assert subagent.end(second).silent
    assert claude.end(first).context.count("notes.md (deleted)") == 1
    handrail(box, "rewind", "-y")
    assert sorted(files_in(box.project)) == [".gitignore", "app.py", "notes.md"]


def test_two_sessions(box, claude):
    other = Claude(box, session="session-2")
    call = claude.begin()
    other.write("theirs.py", "theirs\n")
    assert "notes.md" in other.run("rm notes.md").context
    box.write("ours.py", "ours\n")
    claude.end(call)
    handrail(box, "rewind", "-y", "--session", "session-1")
    assert sorted(files_in(box.project)) == [".gitignore", "app.py", "theirs.py"]


def test_a_command_that_names_its_file_is_claudes_whatever_another_session_runs(box, claude):
    Claude(box, session="session-2").begin()
    claude.call("sed -i s/one/bad/ app.py")
    handrail(box, "rewind", "-y", "--session", "session-1")
    assert (box.project / "app.py").read_text() == "one = 1\n"


@pytest.mark.parametrize("kind", ["subagent", "workflow"])
def test_a_background_agents_call_outlives_the_main_agents_stop(box, claude, kind):
    agent = Claude(box, agent="helper")
    call = agent.begin()
    claude.send("Stop", background_tasks=[{"type": kind}])
    shell(box, "rm notes.md")
    assert "this call destroyed unsaved work: notes.md" in agent.end(call).context


@pytest.mark.parametrize(
    ("layout", "folder"),
    [
        ("rm -rf .git", "."),
        ("git init -q inner", "inner"),
        ("git init -q data/inner", "data/inner"),
        ("git init -q build/inner", "build/inner"),
        ("git clone -q . ../lib && git -c protocol.file.allow=always submodule -q add ../lib lib", "lib"),
        ("git worktree add -q .claude/worktrees/topic", ".claude/worktrees/topic"),
        ("git worktree add -q ../beside", "../beside"),
        ("git init -q ../elsewhere", "../elsewhere"),
    ],
)
def test_wherever_the_call_runs(box, claude, layout, folder):
    shell(box, layout)
    draft = box.write(f"{folder}/draft.md", "a draft\n")
    claude.fields["cwd"] = os.path.normpath(draft.parent)
    assert "draft.md (deleted)" in claude.run(f"rm {folder}/draft.md").context
    undo(box)
    assert draft.read_text() == "a draft\n"


def test_a_worktree_that_is_removed_as_it_is_left(box, claude):
    box.git("worktree", "add", "-q", ".claude/worktrees/topic")
    draft = box.write(".claude/worktrees/topic/draft.md", "a draft\n")
    claude.fields["cwd"] = str(draft.parent)
    call = claude.begin(tool="ExitWorktree", action="remove", discard_changes=True)
    box.git("worktree", "remove", "--force", str(draft.parent))
    del claude.fields["cwd"]
    assert "draft.md (deleted)" in claude.end(call).context
    undo(box)
    assert draft.read_text() == "a draft\n"
    assert box.git("status", "--short", "--branch", cwd=draft.parent) == "## topic\n?? draft.md"


def test_only_losses_beyond_what_the_guard_asked_about_are_told(box):
    box.commit()
    box.write("notes.md", NOTES)
    box.write("plan.md", "something else\n")
    claude = Claude(box, hooks=("block_destructive", "track_changes"))
    answer = claude.run("rm notes.md plan.md", shown_as="rm notes.md && ./program")
    assert claude.before.decision == "ask"
    assert "work: plan.md (deleted)." in answer.context


def test_an_undo_that_claude_runs_is_neither_a_loss_nor_its_work(box, claude):
    claude.write("notes.md", "A summary.\n")
    claude.prompt()
    call = claude.begin()
    undo(box, 1)
    assert claude.end(call).silent
    assert calls.changed_paths(read_event(box.payload("PostToolUse.Bash", **call))) == []


def test_a_home_folder_is_never_walked(box, claude, monkeypatch):
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(box.home))
    claude.fields["cwd"] = str(box.home)
    claude.run("true")
    assert "home folder" in claude.before.message
    assert not blob_path(box, NOTES.encode()).exists()
    assert "notes.md (mostly replaced)" in claude.write("notes.md", "A summary.\n").context


@pytest.mark.parametrize("folder", [".state", "data/state"])
def test_a_state_folder_in_the_project_is_not_tracked(box, claude, monkeypatch, folder):
    monkeypatch.setenv("HANDRAIL_HOME", str(box.project / folder))
    for _ in range(2):
        claude.run("echo more >> notes.md")
    assert [line for line in handrail(box, "diff").splitlines() if "+++" in line] == ["+++ b/notes.md"]


@pytest.mark.parametrize("script", ["rm -rf .git", "git init -q sub", ": > .gitignore", "git rm -q --cached app.py"])
def test_a_file_that_only_comes_into_view_is_not_new(box, claude, script):
    box.commit({"sub/tracked.py": "tracked\n"})
    box.write("build/out.js", "built\n")
    time.sleep(0.05)
    claude.run(script)
    box.cli("rewind", "-y", "--force")
    assert {"app.py", "sub/tracked.py", "build/out.js", "notes.md"} <= set(files_in(box.project))


@pytest.mark.parametrize("damage", ["", "{", "[]"])
def test_a_damaged_store_blocks_nothing_and_mends_itself(box, claude, damage):
    claude.run("echo more >> notes.md")
    for path in box.stored():
        path.write_text(damage)
    claude.send("SessionStart.startup")
    assert box.hook("track_changes", box.payload("PreToolUse.Bash", tool_input={"command": "./a"})).decision is None
    assert "notes.md (deleted)" in claude.run("rm notes.md").context
    undo(box)
    assert (box.project / "notes.md").read_text() == f"{NOTES}more\n"


@pytest.mark.parametrize("renames", range(5))
def test_a_hook_that_is_killed_at_any_write_leaves_the_next_call_covered(box, claude, renames):
    dies = (
        f"import os, sys; sys.path.insert(0, {str(ROOT / 'scripts')!r}); left = iter(range({renames}, -1, -1));"
        "sys.addaudithook(lambda name, _: name == 'os.rename' and next(left) == 0 and os._exit(9));"
        "from handrail.launch import main; main(['track_changes'])"
    )
    claude.run("true")
    box.write("notes.md", "written again\n")
    payload = json.dumps(box.payload("PreToolUse.Bash", tool_input={"command": "./a"}))
    subprocess.run([sys.executable, "-B", "-c", dies], input=payload.encode(), env=box.env, cwd=box.project)
    assert "notes.md (deleted)" in claude.run("rm notes.md").context
    undo(box)
    assert (box.project / "notes.md").read_text() == "written again\n"


def test_a_loss_while_the_disk_is_full_is_told_once_there_is_room(box, claude, monkeypatch):
    def fail(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    call = claude.begin()
    shell(box, "rm notes.md")
    with monkeypatch.context() as full:
        full.setattr(Store, "append", fail)
        with pytest.raises(AssertionError, match="No space left"):
            claude.end(call)
    assert "notes.md (deleted)" in claude.send("PostToolBatch").context
    undo(box)
    assert (box.project / "notes.md").read_text() == NOTES


def test_parallel_processes_lose_no_change_and_tell_each_other(box, claude):
    def call(number):
        fields = {"tool_input": {"command": "./a"}, "tool_use_id": f"parallel-{number}", "agent_id": f"agent-{number}"}
        assert box.hook("track_changes", box.payload("PreToolUse.Bash", **fields)).silent
        box.write(f"{number}.txt", "new\n")
        after = box.payload("PostToolUse.Bash", **fields)
        waiting = pool.submit(calls.changed_paths, read_event(after))
        assert box.hook("track_changes", after).silent
        return waiting.result()

    with ThreadPoolExecutor(8) as pool:
        told = [os.path.basename(path) for paths in pool.map(call, range(4)) for path in paths]
    assert {*told} == {f"{number}.txt" for number in range(4)}
    handrail(box, "rewind", "-y")
    assert sorted(files_in(box.project)) == [".gitignore", "app.py", "notes.md"]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("scratch/a.py", True),
        ("app.py", True),
        ("notes.md", False),
        ("mixed/b.py", False),
        ("touched.py", False),
        ("build/out.js", True),
        ("../outside", None),
    ],
)
def test_ownership(box, claude, name, expected):
    path = os.path.normpath(box.project / name)
    assert Ownership(claude.event()).is_own(path) is None
    claude.run(
        "mkdir scratch mixed build; for f in {scratch,mixed}/a.py build/out.js *.* touched.py; do echo 1 >> $f; done"
    )
    shell(box, "echo mine >> touched.py; echo mine > mixed/b.py")
    assert Ownership(claude.event()).is_own(path) is expected


def test_what_a_hook_formats_after_a_call_is_still_claudes(box, claude):
    claude.write("new.py", "a=1\n")
    box.write("new.py", "a = 1\n")
    claude.send("PostToolBatch")
    assert Ownership(claude.event()).is_own(str(box.project / "new.py"))


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("echo two >> app.py", {"app.py": (b"one = 1\n", b"one = 1\ntwo\n")}),
        ("for n in {1..30}; do echo one > $n.py; done", {f"{n}.py": (None, b"one\n") for n in range(1, 31)}),
        ("rm app.py", {"app.py": (b"one = 1\n", None)}),
        ("cp app.py copy.py; cp notes.md copy.md", {}),
        (
            "mkdir a; mv app.py a; echo two >> a/app.py",
            {"a/app.py": (b"one = 1\n", b"one = 1\ntwo\n"), "app.py": (b"one = 1\n", None)},
        ),
        ("git switch -q other", {}),
        ("git merge -q other", {}),
        ("git stash pop", {}),
        ("date > generated.py", {}),
    ],
)
def test_the_edits_that_other_hooks_are_given(box, claude, script, expected):
    shell(
        box, "git switch -qc other; echo x >> app.py; git commit -qam X; git switch -q -; echo y >> app.py; git stash"
    )
    call = claude.begin(script)
    shell(box, script)
    claude.end(call)
    reported = edits.reported(read_event(box.payload("PostToolUse.Bash", **call)), lambda path: True)
    found = {
        Path(e.path).relative_to(box.project).as_posix(): (e.before, e.after) for e in reported if e.before != e.after
    }
    assert found == expected
