import json
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from handrail.core.advice import cli_command
from handrail.history import store
from tests.support import ROOT
from tests.support.mounts import read_only
from tests.support.tracking import Claude, shell
from tests.support.undo import blob_path, files_in, handrail, steps, undo

LINES = "".join(f"value_{number} = compute({number})\n" for number in range(12))


def lose(box, claude, name, content="the user's own words"):
    path = box.write(name, content)
    call = claude.begin()
    path.unlink()
    claude.end(call)
    return path


def test_as_a_process_from_a_subfolder_with_no_library(box, claude):
    box.commit({"src/clean.py": "x"})
    path = lose(box, claude, "src/new.py", "mine")
    command = [sys.executable, "-S", ROOT / "scripts/handrail_cli.py", "undo", "new.py"]
    done = subprocess.run(command, input="y\n", cwd=path.parent, env=box.env, capture_output=True, text=True)
    assert (done.returncode, done.stderr, path.read_text()) == (0, "", "mine")
    assert done.stdout.splitlines()[1:] == [
        "  restore    src/new.py",
        f"Go ahead? [y/N]: Restored. To take this back: {cli_command('undo 2')}",
    ]


@pytest.mark.parametrize(
    ("arguments", "stdin", "status", "message"),
    [
        (["--dry-run"], None, 0, "Nothing was changed."),
        (["--dry-run", "--yes"], None, 0, "Nothing was changed."),
        ([], "n\n", 1, "Go ahead?"),
        ([], "", 1, "Add --yes"),
        (["9"], None, 1, "there is no step 9"),
        (["1", "typo"], None, 1, "step 1 changed nothing at"),
        (["typo"], None, 1, "nothing to undo"),
    ],
)
def test_nothing_changes_unless_confirmed(box, claude, arguments, stdin, status, message):
    path = lose(box, claude, "a")
    assert message in handrail(box, "undo", *arguments, stdin=stdin, status=status)
    assert (path.exists(), len(steps(box))) == (False, 1)


def test_with_no_history(box):
    assert "nothing to undo" in undo(box, status=1)
    assert not box.state.exists()


def test_each_undo_goes_further_back_and_skips_what_is_not_lost(box, claude):
    first, second = lose(box, claude, "first", "some words"), lose(box, claude, "second", "other thoughts")
    claude.run("echo new > harmless")
    undo(box)
    assert (first.exists(), second.exists()) == (False, True)
    shell(box, "echo and more >> second")
    undo(box)
    assert first.exists()
    assert "nothing to undo" in undo(box, status=1)


def test_one_bad_step_goes_and_the_good_ones_around_it_stay(box, claude):
    box.commit({"app.py": LINES})
    claude.write("app.py", good := f"import os\n{LINES}")
    claude.call("sed -i '4,6s/[()]//g' app.py")
    claude.write("app.py", (box.project / "app.py").read_text() + "done = True\n")
    assert "merge      app.py" in undo(box)
    assert (box.project / "app.py").read_text() == f"{good}done = True\n"


@pytest.mark.parametrize("script", ["git checkout -q README.md", "git clean -fdq", ": > notes"])
def test_what_is_destroyed_between_calls_returns_and_the_users_other_work_stays(box, claude, script):
    box.commit({"README.md": "# Title\n", "app.py": LINES})
    shell(box, "seq -f 'line %g by hand' 30 | tee notes >> README.md; echo more >> notes")
    claude.prompt()
    before = files_in(box.project)
    shell(box, f"{script}; sed -i 1s/compute/mine/ app.py; echo new > new.py")
    mine = {name: version for name, version in files_in(box.project).items() if name.endswith(".py")}
    undo(box)
    assert files_in(box.project) == before | mine


def test_what_a_killed_session_destroyed_returns_in_the_next(box, claude):
    notes = box.write("notes", "my ideas")
    claude.begin("npm test")
    notes.unlink()
    box.write("later", "by the user")
    Claude(box, session="next").prompt()
    assert "its end was not reported" in handrail(box, "history")
    undo(box)
    assert sorted(files_in(box.project)) == ["later", "notes"]


def test_an_old_copy_never_goes_over_newer_work_unasked(box, claude):
    path = lose(box, claude, "notes", "first ideas\n")
    box.write("notes", "a week of later ideas\n")
    assert "add --force" in undo(box, status=1)
    assert path.read_text() == "a week of later ideas\n"
    undo(box, undo(box, "--force").split()[-1])
    assert path.read_text() == "a week of later ideas\n"


@pytest.mark.parametrize(("answer", "expected"), [("y", "first ideas\n"), ("n", "later ideas\n")])
def test_in_a_terminal_such_a_file_is_shown_and_asked_about(box, claude, answer, expected):
    path = lose(box, claude, "notes", "first ideas\n")
    box.write("notes", "later ideas\n")
    command = ["script", "-qec", shlex.join([sys.executable, f"{ROOT}/scripts/handrail_cli.py", "undo"]), "/dev/null"]
    typed = {"input": f"{answer}\ny\n", "capture_output": True, "text": True}
    screen = subprocess.run(command, cwd=box.project, env=box.env, **typed).stdout
    assert "-later ideas" in screen
    assert path.read_text() == expected


def test_a_refused_command_has_no_changes(box):
    box.commit()
    path = box.write("kept", "the user's own words")
    claude = Claude(box, hooks=("block_destructive", "track_changes"))
    call = claude.begin("rm kept")
    box.write("kept", "rewritten while the question was open")
    claude.send("PostToolBatch", tool_calls=[{**call, "tool_response": "Refused"}])
    claude.prompt()
    assert json.loads(handrail(box, "checkpoints", "--json"))["refused"]
    assert "nothing to rewind" in handrail(box, "rewind", "-y", status=1)
    assert path.read_text() == "rewritten while the question was open"


def test_paths_choose_the_step_and_limit_the_undo(box, claude):
    box.commit({"d/clean": "x", "clean": "x"})
    shell(box, "git branch topic; echo some words | tee d/a d2 > 7")
    claude.run("git clean -fdq; git rm -qr .; git branch -D topic")
    lose(box, claude, "later")
    undo(box, "d/", "./7")
    assert set(files_in(box.project)) == {"d/a", "d/clean", "7"}
    assert box.git("branch", "--list", "topic") == ""


def test_a_row_that_an_app_wrote_during_a_sed_stays(box, claude):
    box.write("app.py", LINES)
    box.write("dev.db", "one row")
    claude.run("sed -i 1d app.py; echo and another >> dev.db", shown_as="sed -i 1d app.py")
    assert "Keeps dev.db" in undo(box, 1)
    assert [(box.project / name).read_text() for name in ("app.py", "dev.db")] == [LINES, "one rowand another\n"]


def test_names_and_commands_cannot_act_on_the_terminal(box, claude):
    lose(box, claude, "\x1b]0;title\x07[red]", "some words \x1b[2J\n")
    for arguments in (["undo", "--dry-run"], ["history"], ["checkpoints", 1]):
        output = handrail(box, *arguments)
        assert "\\x1b]0;title\\x07[red]" in output
        assert "\x1b" not in output


@pytest.mark.parametrize("damage", ["missing", "empty", "cut", "garbage", "other"])
@pytest.mark.parametrize("arguments", [["--dry-run"], []])
def test_a_damaged_copy_is_never_written_over_a_file(box, claude, damage, arguments):
    path = box.write("a", "the saved text")
    claude.run("printf now > a")
    blob, other = blob_path(box, b"the saved text"), blob_path(box, b"now")
    contents = {"empty": b"", "cut": blob.read_bytes()[:-12], "garbage": b"garbage", "other": other.read_bytes()}
    blob.unlink() if damage == "missing" else blob.write_bytes(contents[damage])
    assert "Cannot restore a: its copy is missing or damaged" in undo(box, *arguments, 1, status=1)
    assert path.read_text() == "now"


def test_a_later_format_is_refused(box, claude):
    lose(box, claude, "a")
    about = Path(store.store_of(str(box.project)).path("about.json"))
    about.write_text(json.dumps({**json.loads(about.read_text()), "format": store.FORMAT + 1}))
    assert "a later version of handrail" in undo(box, status=1)


def test_a_name_that_the_terminal_cannot_show_is_restored(box, claude):
    path = lose(box, claude, "notes/计划.md", "计划 and more\n")
    for arguments in (["history"], ["checkpoints", "1"], ["undo", "--yes"]):
        done = box.cli(*arguments, env={"PYTHONIOENCODING": "cp1252"})
        assert (done.returncode, done.stderr) == (0, "")
        assert "notes/\\u8ba1\\u5212.md" in done.stdout
    assert path.exists()


def in_sandbox(box, *arguments):
    command = [*read_only(box, box.state), sys.executable, ROOT / "scripts/handrail_cli.py", *arguments]
    return subprocess.run(command, cwd=box.project, env=box.env, capture_output=True, text=True)


def test_with_a_read_only_state_folder_it_restores_what_replaces_no_work(box, claude):
    box.commit({"app": "1"})
    shell(box, "echo the words of the user | tee app notes")
    before = files_in(box.project)
    claude.run("git reset --hard; git clean -fq")
    for arguments in (["history"], ["checkpoints", "1"], ["undo", "-n"], ["undo", "--yes"]):
        done = in_sandbox(box, *arguments)
        assert (done.returncode, done.stderr) == (0, "")
    assert files_in(box.project) == before


def test_with_a_read_only_state_folder_it_names_the_command_that_replacing_work_needs(box, claude):
    path = lose(box, claude, "a", "mine")
    box.write("a", "later")
    done = in_sandbox(box, "undo", "--yes", "--force", "1")
    assert (done.returncode, path.read_text()) == (1, "later")
    env = {**box.env, "PATH": f"{Path(sys.executable).parent}:{box.env['PATH']}"}
    subprocess.run(done.stderr.partition("in a terminal: ")[2], shell=True, cwd=box.home, env=env, check=True)
    assert path.read_text() == "mine"


def test_a_worktree_shares_the_history_and_undoes_its_own_loss_first(box, claude, monkeypatch):
    box.commit({"a": "1"})
    main, linked = box.project, box.home / "linked"
    box.git("worktree", "add", "-q", str(linked))
    lost = []
    for folder in (linked, main, linked):
        box.project = folder
        monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(folder))
        if len(lost) < 2:
            lost.append(lose(box, claude, "notes", f"ideas about {folder.name}"))
    listed = [json.loads(line)["checkout"] for line in handrail(box, "checkpoints", "--json").splitlines()]
    assert listed == [str(linked), str(main)]
    undo(box)
    assert [path.exists() for path in lost] == [True, False]


def test_a_session_in_a_subfolder_has_the_work_trees_history_even_once_git_is_gone(box, claude, monkeypatch):
    box.commit({"web/index.js": "1\n"})
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(box.project / "web"))
    claude.run("rm -rf .git")
    assert box.cli("undo", "--yes", cwd=box.project / "web").returncode == 0
    assert box.git("show", "HEAD:web/index.js") == "1"


@pytest.mark.parametrize("name", ["app.py", "new.py"])
def test_an_edit_goes_back_with_the_formatting_that_it_drew(box, name):
    box.commit({"pyproject.toml": "[tool.ruff.format]\n", "app.py": "a = 1\n"})
    before, claude = files_in(box.project), Claude(box, hooks=("track_changes", "auto_format"))
    claude.write(name, "a = 1\nb=2\n")
    claude.send("PostToolBatch")
    assert (box.project / name).read_text() == "a = 1\nb = 2\n"
    assert "+b=2" in handrail(box, "diff", 1)
    undo(box, 1)
    assert files_in(box.project) == before


def test_the_formatting_of_another_edit_stays(box):
    box.commit({"pyproject.toml": "[tool.ruff.format]\n", "app.py": LINES})
    claude = Claude(box, hooks=("track_changes", "auto_format"))
    claude.write("app.py", f"good=2\n{LINES}")
    claude.write("app.py", f"good=2\n{LINES}bug = 1\n")
    claude.send("PostToolBatch")
    undo(box, 2)
    assert (box.project / "app.py").read_text() == f"good = 2\n{LINES}"
