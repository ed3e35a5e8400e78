import json
import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.sandbox import HOOK_PYTHON, HOOK_SCRIPTS, needs_sh
from tests.support.secrets import noise
from tests.support.tracking import Claude

pytestmark = needs_sh
CHECK = "grep -q good app.txt || { echo 'app.txt is bad' >&2; exit 3; }"


@pytest.fixture(autouse=True)
def project(box):
    box.commit({"app.txt": "good\n", ".gitignore": "ignored\n"})
    configure(box, CHECK)


def configure(box, command, where="user", **settings):
    box.configure(json.dumps({"tests": {"command": f"echo >> ~/runs; {command}", **settings}}), where=where)


def runs(box):
    return len((box.home / "runs").read_text()) if (box.home / "runs").exists() else 0


def stop(box, event="Stop", **fields):
    return box.hook("require_tests", box.payload(event, **{"cwd": str(box.project), **fields}))


def wait_for(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_running(pid_file):
    state = subprocess.run(["ps", "-o", "stat=", "-p", pid_file.read_text().strip()], capture_output=True).stdout
    return state.strip()[:1] not in (b"", b"Z")


def test_a_strangers_command_is_not_run(box):
    box.configure("")
    configure(box, "false", where="untrusted")
    assert stop(box).decision is None
    assert runs(box) == 0


def test_a_failure_sends_claude_back_with_the_output_until_it_is_mended(box):
    box.write("app.txt", "bad\n")
    answer = stop(box)
    assert answer.decision == "block"
    assert "exited with 3" in answer.reason
    assert answer.reason.endswith("\n\napp.txt is bad")
    box.write("app.txt", "still bad\n")
    assert stop(box, "Stop.active").decision == "block"
    box.write("app.txt", "good again\n")
    assert stop(box, "Stop.active").silent
    assert runs(box) == 3


@pytest.mark.parametrize("event", ["TaskCompleted", "TeammateIdle"])
def test_tasks_and_teammates_are_sent_back_by_exit_status(box, event):
    box.write("app.txt", "bad\n")
    answer = stop(box, event)
    assert (answer.status, answer.json) == (2, {})
    assert answer.stderr.endswith("app.txt is bad")
    assert stop(box, event).status == 0


@pytest.mark.parametrize("in_git", [True, False])
def test_it_never_loops_on_an_unchanged_tree_even_if_the_tests_write_to_it(box, in_git):
    if not in_git:
        shutil.rmtree(box.project / ".git")
    configure(box, "echo run >> report.txt; false")
    assert stop(box).decision == "block"
    second = stop(box, "Stop.active")
    assert second.decision is None
    assert "left failing" in second.message
    assert stop(box).silent
    assert runs(box) == 1
    box.write("app.txt", "changed\n")
    assert stop(box).decision == "block"


def test_attempts_that_keep_failing_come_to_an_end(box):
    decisions = []
    for attempt in range(6):
        box.write("app.txt", f"bad {attempt}")
        decisions.append(stop(box).decision)
    assert decisions == ["block"] * 5 + [None]


def test_a_session_that_changes_nothing_runs_nothing(box):
    box.write("app.txt", "the user's bad draft\n")
    assert stop(box, "SessionStart.startup").silent
    assert stop(box).silent
    assert runs(box) == 0
    box.write("new.txt")
    stop(box, "SessionStart.resume")
    assert stop(box).decision == "block"


@pytest.mark.parametrize(
    ("change", "reruns"),
    [
        ("touch app.txt", False),
        ("git add -A && git commit -qm x", False),
        ("echo > ignored; mkdir __pycache__; echo > __pycache__/a.pyc", False),
        ("git worktree add -q .claude/worktrees/side", False),
        ("echo more >> app.txt", True),
        ("echo more >> app.txt && git commit -qam x", True),
        ("echo more >> 'néw file'", True),
        ("mv 'néw file' other", True),
        ("rm .gitignore", True),
        ("chmod +x app.txt", True),
        ("echo more >> nested/a", True),
    ],
)
def test_only_a_change_of_content_calls_for_another_run(box, change, reruns):
    box.write("néw file", "a")
    box.write("nested/a", "a")
    box.git("init", "-q", "nested")
    box.git("add", "a", cwd=box.project / "nested")
    box.git("commit", "-qm", "a", cwd=box.project / "nested")
    assert stop(box).silent
    subprocess.run(change, shell=True, cwd=box.project, env=box.env, check=True, capture_output=True)
    assert stop(box, session_id="later").silent
    assert runs(box) == 1 + reruns


@pytest.mark.parametrize(("command", "expected"), [("echo >> report.txt", 1), ("echo >> app.txt", 2)])
def test_a_pass_covers_new_reports_but_no_source_that_changed_meanwhile(box, command, expected):
    configure(box, command)
    stop(box), stop(box)
    assert runs(box) == expected


def test_another_command_is_another_run(box):
    stop(box)
    configure(box, "false")
    assert stop(box).decision == "block"


def test_teammates_share_a_pass_and_each_hears_of_a_failure(box):
    def idle(name):
        return stop(box, "TeammateIdle", teammate_name=name).status

    with ThreadPoolExecutor() as pool:
        assert list(pool.map(idle, "abc")) == [0, 0, 0]
        assert runs(box) == 1
        box.write("app.txt", "bad\n")
        assert list(pool.map(idle, "abc")) == [2, 2, 2]


def test_work_in_a_worktree_is_tested_there(box):
    box.git("worktree", "add", "-q", "../side")
    box.write("../side/app.txt", "bad\n")
    assert stop(box, cwd=str(box.home / "side")).decision == "block"
    assert stop(box).silent


def break_the_code_in_a_worktree(box, side, installed):
    """The user has activated the main checkout's environment, which has these files for its editable install."""
    box.commit({"src/app/__init__.py": "", ".gitignore": ".venv\n"})
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", box.project / ".venv"], check=True)
    for name, text in installed.items():
        (next(box.project.glob(".venv/lib/*/site-packages")) / name).write_text(text)
    box.env["PATH"] = f"{box.project}/.venv/bin{os.pathsep}{box.env['PATH']}"
    configure(box, "python -c 'import app'")
    box.git("worktree", "add", "-q", side)
    box.write(f"{side}/src/app/__init__.py", "raise SystemExit('broken here')\n")
    return stop(box, cwd=str((box.project / side).resolve()))


@pytest.mark.parametrize("side", [".claude/worktrees/side", "../side"])
def test_in_a_worktree_an_editable_install_does_not_stand_in_for_its_code(box, side):
    answer = break_the_code_in_a_worktree(box, side, {"app.pth": f"{box.project}/src\n"})
    assert answer.reason.endswith("broken here")


def test_an_install_that_cannot_be_redirected_is_no_pass(box):
    installed = {"app.pth": "import _app_loader\n", "_app_loader.py": f"SOURCE = '{box.project}/src/app'\n"}
    assert "nothing was tested" in break_the_code_in_a_worktree(box, "../side", installed).message
    assert runs(box) == 0


@pytest.mark.parametrize(
    ("name", "reruns"),
    [("README.md", False), ("nested/notes.md", False), ("src/new", True), ("app.txt", True), ("nested/a.txt", True)],
)
def test_only_a_change_to_its_paths_calls_for_a_run(box, name, reruns):
    configure(box, CHECK, paths=["src", "*.txt"])
    box.git("init", "-q", "nested")
    stop(box, "SessionStart.startup")
    box.write(name, "good change\n")
    assert stop(box).silent
    assert bool(runs(box)) == reruns


def test_the_users_own_change_calls_for_no_run_but_claudes_does_even_a_turn_later(box):
    claude = Claude(box, hooks=("track_changes", "require_tests"))
    claude.send("SessionStart.startup")
    claude.run("echo still good > app.txt")
    assert claude.send("Stop").silent
    box.write("app.txt", "the user's draft\n")
    claude.prompt()
    assert claude.send("Stop").silent
    assert runs(box) == 1
    claude.run("echo bad > app.txt")
    claude.prompt()  # the user has interrupted that turn
    assert claude.send("Stop").decision == "block"
    assert "left failing" in claude.send("Stop.active").message


def test_a_command_of_the_top_config_runs_there_for_a_session_in_a_subfolder(box):
    box.configure("")
    configure(box, "test -f backend/a.py", where="trusted")
    box.env["CLAUDE_PROJECT_DIR"] = str(box.write("backend/a.py").parent)
    assert stop(box, cwd=str(box.project / "backend")).silent
    assert runs(box) == 1


def test_it_waits_for_agents_that_are_still_at_work(box):
    assert stop(box, background_tasks=[{"type": "subagent"}]).silent
    assert runs(box) == 0
    stop(box, background_tasks=[{"type": "shell"}])
    assert runs(box) == 1


def test_a_timeout_ends_the_whole_process_group(box):
    configure(box, "sleep 600 & echo $! > ~/pid; echo stuck in test_a; wait", timeout_seconds=1)
    answer = stop(box)
    assert "its time limit" in answer.reason
    assert answer.reason.endswith("stuck in test_a")
    wait_for(lambda: not is_running(box.home / "pid"))


def test_an_interrupt_ends_the_tests_too(box):
    configure(box, "sleep 600 & echo $! > ~/new; mv ~/new ~/pid; wait")
    command = [HOOK_PYTHON, "-ES", HOOK_SCRIPTS / "require_tests.py"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, env=box.env) as hook:
        hook.stdin.write(json.dumps(box.payload("Stop")).encode())
        hook.stdin.close()
        wait_for((box.home / "pid").exists)
        hook.terminate()
    wait_for(lambda: not is_running(box.home / "pid"))


def test_a_server_left_running_does_not_hold_up_a_pass(box):
    configure(box, "sleep 600 & echo $! > ~/pid", timeout_seconds=20)
    assert stop(box).silent
    os.kill(int((box.home / "pid").read_text()), 9)


def test_a_missing_program_is_the_users_news(box):
    configure(box, "no-such-runner")
    answer = stop(box)
    assert answer.decision is None
    assert "no-such-runner: command not found" in answer.message
    assert stop(box).silent


def test_the_tests_get_the_environment_that_env_setup_activated(box):
    box.configure("{env: {variables: {STAGE: ci}}, tests: {command: 'echo stage $STAGE; false'}}")
    box.hook("env_setup", box.payload("SessionStart.startup"), env={"CLAUDE_ENV_FILE": str(box.tmp / "env.sh")})
    assert stop(box).reason.endswith("stage ci")


def test_the_output_is_redacted(box):
    box.write("output", f"token ghp_{noise(36)}")
    configure(box, "cat output; false")
    assert stop(box).reason.endswith("token [REDACTED:github-token]")


def test_the_output_has_no_value_of_a_secret_file(box):
    box.write(".env", "WORDS=zebra quartz violin maple\n")
    configure(box, "cat .env; false")
    assert stop(box).reason.endswith("WORDS=[REDACTED:hidden-file]")


def test_a_password_in_the_command_reaches_the_tests_and_nothing_else(box):
    password = noise(20)
    configure(box, f"export DB_PASSWORD={password}; printenv DB_PASSWORD | tee -a ~/given; {CHECK}; exit 0")
    for text, decision in [("bad", "block"), ("good", None)]:
        box.write("app.txt", text)
        answer = stop(box)
        assert answer.decision == decision
        assert f"={password}" not in repr(answer)
        assert not [path for path in box.stored() if password in path.read_text()]
    assert (box.home / "given").read_text().split() == [password] * 2

    box.configure("tests: [")
    box.write("app.txt", "bad")
    assert "last good version" in stop(box).message
    assert runs(box) == 2


def test_the_output_never_lies_in_the_state_folder(box):
    configure(box, f"echo canary; ! grep -rqx canary '{box.state}'")
    assert stop(box).silent
    assert (runs(box), os.listdir(box.tmp)) == (1, [])


def test_a_new_worktree_is_no_change(box):
    stop(box, "SessionStart.startup")
    box.git("worktree", "add", "-q", str(box.home / "side"))
    assert stop(box, cwd=str(box.home / "side")).silent
    assert runs(box) == 0
