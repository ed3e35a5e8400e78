import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from handrail.checkpoints import store
from handrail.core.advice import cli_command
from handrail.core.paths import project_state_path
from tests.support import ROOT
from tests.support.mounts import read_only
from tests.support.terminal import on_terminal
from tests.support.undo import blob_path, checkpoint, collect_garbage, files_in, handrail, undo


def lose(box, name, content="mine", **options):
    path = box.write(name, content)
    checkpoint(box, [name], **{"command": f"rm {name}", **options})
    path.unlink()
    return path


def work_in(box, folder, monkeypatch):
    box.project = folder
    folder.mkdir(exist_ok=True)
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(folder))


def stored(box, *parts):
    return Path(store.root(str(box.project)), *parts)


def test_as_a_process_from_a_subfolder(box):
    box.commit({"src/clean.py": "x"})
    path = lose(box, "src/new.py")
    done = box.cli("undo", "new.py", stdin="y\n", cwd=path.parent)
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
        ([], "n\n", 1, "Aborted"),
        ([], "", 1, "Add --yes"),
        (["9"], None, 1, "has no checkpoint 9"),
        (["1", "typo"], None, 1, "checkpoint 1 holds nothing at"),
        (["typo"], None, 1, "no checkpoint holds anything there"),
    ],
)
def test_nothing_changes_unless_confirmed(box, arguments, stdin, status, message):
    path = lose(box, "a")
    assert message in handrail(box, "undo", *arguments, stdin=stdin, status=status)
    assert not path.exists()
    assert store.ids(str(box.project)) == [1]


def test_a_terminal_shows_progress(box):
    path = lose(box, "a")
    command = [sys.executable, ROOT / "scripts/handrail_cli.py", "undo", "--yes"]
    with on_terminal(command, env=box.env, cwd=box.project) as screen:
        assert "Restoring" in screen.read()
    assert path.exists()


def test_with_no_checkpoints(box):
    assert "has no checkpoints" in undo(box, status=1)


def test_each_undo_goes_further_back_and_skips_what_is_not_lost(box):
    lose(box, "first")
    lose(box, "second")
    box.write("intact")
    checkpoint(box, ["intact"])
    assert "Checkpoint 2," in undo(box)
    box.write("second", "edited after its return")
    assert "Checkpoint 1," in undo(box)
    assert "nothing to undo" in undo(box, status=1)


def test_a_refused_command_is_skipped_though_its_file_has_changed(box):
    lose(box, "lost")
    path = box.write("kept", "before")
    call = box.payload("PreToolUse.Bash")
    checkpoint(box, ["kept"], call=call["tool_use_id"])
    box.hook("audit_log", call)
    refusal = {key: call[key] for key in ("tool_name", "tool_input", "tool_use_id")}
    box.hook("audit_log", box.payload("PostToolBatch", tool_calls=[{**refusal, "tool_response": "Refused"}]))
    box.write("kept", "after")
    assert "Checkpoint 1," in undo(box)
    assert path.read_text() == "after"
    assert "(refused)" in handrail(box, "checkpoints")
    undo(box, 2)
    assert path.read_text() == "before"


def test_paths_choose_the_checkpoint_and_limit_the_undo(box):
    box.commit({"d/clean": "x", "clean": "x"})
    box.git("branch", "topic")
    names = [box.write(name).relative_to(box.project) for name in ("d/a", "d2", "7")]
    checkpoint(box, names, touched=["."], refs=["refs/heads/topic"])
    box.git("clean", "-fdq")
    box.git("rm", "-qr", ".")
    box.git("branch", "-D", "topic")
    lose(box, "later")
    undo(box, "d/", "./7")
    assert set(files_in(box.project)) == {"d/a", "d/clean", "7"}
    assert box.git("branch", "--list", "topic") == ""


def test_names_and_commands_cannot_act_on_the_terminal(box):
    lose(box, "\x1b]0;title\x07[red]", "\x1b[2J\n")
    for arguments in (["undo", "--dry-run"], ["checkpoints"], ["checkpoints", 1]):
        output = handrail(box, *arguments)
        assert "\\x1b]0;title\\x07[red]" in output
        assert "\x1b" not in output


@pytest.mark.parametrize("damage", ["missing", "empty", "cut", "garbage", "other"])
def test_a_damaged_copy_is_never_written_over_a_file(box, damage):
    path = lose(box, "a", "the saved text")
    lose(box, "b", "some other text")
    blob, other = blob_path(box, b"the saved text"), blob_path(box, b"some other text")
    contents = {"empty": b"", "cut": blob.read_bytes()[:-12], "garbage": b"garbage", "other": other.read_bytes()}
    blob.unlink() if damage == "missing" else blob.write_bytes(contents[damage])
    box.write("a", "now")
    assert "Cannot restore a: its saved copy is missing or damaged" in undo(box, 1, status=1)
    assert set(files_in(box.project)) == {"a"}
    assert path.read_text() == "now"


@pytest.mark.parametrize("name", ["about.json", "contents.json"])
def test_a_damaged_record_is_named(box, name):
    lose(box, "a")
    stored(box, "1", name).write_text("{")
    assert f"checkpoint 1 is damaged: cannot read its {name}" in undo(box, 1, status=1)


def test_a_later_format_is_refused(box):
    lose(box, "a")
    about = stored(box, "1", "about.json")
    about.write_text(json.dumps({**json.loads(about.read_text()), "format": store.FORMAT + 1}))
    assert "a later version of handrail" in undo(box, status=1)


def test_a_name_that_the_terminal_cannot_show_is_restored(box):
    path = lose(box, "notes/计划.md", "计划\n")
    for arguments in (["checkpoints"], ["checkpoints", "1"], ["undo", "--yes"]):
        done = box.cli(*arguments, env={"PYTHONIOENCODING": "cp1252"})
        assert (done.returncode, done.stderr) == (0, "")
        assert "notes/\\u8ba1\\u5212.md" in done.stdout
    assert path.exists()


def test_with_no_record_of_the_commands_end_git_tells_later_work(box):
    box.commit({"untouched": "1", "edited": "1"})
    names = [box.write(name, "mine") for name in ("untouched", "edited")]
    checkpoint(box, names, touched=["."])
    box.git("reset", "--hard")
    box.write("edited", "later")
    assert handrail(box, "undo", "-n").splitlines()[1:3] == [
        "  overwrite  edited (edited since: later work)",
        "  overwrite  untouched",
    ]


def test_the_audit_log_tells_what_the_command_wrote_from_later_work(box):
    ended = box.payload("PostToolUse.Bash")
    checkpoint(box, [box.write("a", "mine")], call=ended["tool_use_id"])
    box.write("a", "the command's output")
    box.hook("audit_log", ended)
    assert "later work" not in handrail(box, "undo", "-n")
    box.write("a", "later")
    assert "later work" in handrail(box, "undo", "-n")


def in_sandbox(box, *arguments):
    command = [*read_only(box, box.state), sys.executable, ROOT / "scripts/handrail_cli.py", *arguments]
    return subprocess.run(command, cwd=box.project, env=box.env, capture_output=True, text=True)


def test_with_a_read_only_state_folder_it_restores_what_replaces_no_work(box):
    box.commit({"app": "1"})
    checkpoint(box, [box.write(name, "mine") for name in ("app", "notes")], touched=["."])
    before = files_in(box.project)
    box.git("reset", "--hard")
    box.git("clean", "-fq")
    for arguments in (["checkpoints"], ["checkpoints", "1"], ["undo", "-n"], ["undo", "--yes"]):
        done = in_sandbox(box, *arguments)
        assert (done.returncode, done.stderr) == (0, "")
    assert files_in(box.project) == before


def test_with_a_read_only_state_folder_it_names_the_step_that_replacing_work_needs(box):
    path = lose(box, "a")
    box.write("a", "later")
    done = in_sandbox(box, "undo", "--yes", "1")
    assert (done.returncode, path.read_text()) == (1, "later")
    step = done.stderr.partition("in a terminal: ")[2]
    env = {**box.env, "PATH": f"{Path(sys.executable).parent}:{box.env['PATH']}"}
    subprocess.run(step, shell=True, cwd=box.home, env=env, check=True)
    assert path.read_text() == "mine"


@pytest.mark.parametrize("has_git", [True, False])
def test_a_moved_project_finds_its_checkpoints(box, has_git, monkeypatch):
    box.write("kept")
    if has_git:
        box.commit({"clean": "1"})
        box.git("switch", "-q", "-c", "topic")
        box.commit({"idea": "1"})
        box.git("switch", "-q", "main")
    path = box.write("deep/notes", "mine")
    checkpoint(box, [path], refs=["refs/heads/topic"] if has_git else [])
    shutil.rmtree(path.parent)
    if has_git:
        box.git("branch", "-D", "topic")
        collect_garbage(box)
    old = box.project
    work_in(box, old.rename(box.home / "moved"), monkeypatch)

    assert undo(box).endswith(" undo 2\n")
    assert ((box.project / "deep/notes").read_text(), old.exists()) == ("mine", False)
    if has_git:
        assert box.git("show", "topic:idea") == "1"


def test_a_new_project_does_not_take_the_checkpoints_of_a_deleted_one(box, monkeypatch):
    box.commit({"a": "1"})
    lose(box, "notes")
    shutil.rmtree(box.project)
    work_in(box, box.home / "new", monkeypatch)
    box.commit({"a": "1"})
    assert "has no checkpoints" in undo(box, status=1)


def test_a_worktree_shares_the_list_and_undoes_its_own_loss_first(box, monkeypatch):
    box.commit({"a": "1"})
    main, linked = box.project, box.home / "linked"
    box.git("worktree", "add", "-q", str(linked))
    work_in(box, linked, monkeypatch)
    in_linked = lose(box, "notes")
    work_in(box, main, monkeypatch)
    in_main = lose(box, "notes")
    assert "(in ~/linked)" in handrail(box, "checkpoints")
    work_in(box, linked, monkeypatch)
    listed = [json.loads(line)["checkout"] for line in handrail(box, "checkpoints", "--json").splitlines()]
    assert listed == [str(linked), str(main)]
    undo(box)
    assert (in_linked.exists(), in_main.exists()) == (True, False)


def test_checkpoints_under_a_worktrees_own_name_still_open(box, monkeypatch):
    box.commit({"a": "1"})
    main, linked = box.project, box.home / "linked"
    box.git("worktree", "add", "-q", str(linked))
    work_in(box, linked, monkeypatch)
    in_linked = lose(box, "notes")
    own = Path(project_state_path(str(main))).rename(project_state_path(str(linked)))
    (own / store.PROJECT).unlink()
    work_in(box, main, monkeypatch)
    lose(box, "other")
    assert "in ~/linked before: rm notes" in undo(box, 1)
    assert (in_linked.exists(), store.ids(str(main))) == (True, [1, 2, 3])
