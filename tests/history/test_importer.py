"""`old_stores` has state folders as releases wrote them. They are never regenerated: each later one must read them."""

import json
import os
import random
import shutil
import sqlite3
import time
import zlib
from contextlib import closing
from pathlib import Path

import pytest

from handrail.core.paths import project_state_path
from handrail.history.objects import blob_id
from handrail.history.store import DAY
from tests.support.tracking import Claude, shell
from tests.support.undo import ask_git, collect_garbage, files_in, handrail, picture, steps, undo

# With these dates, each commit has the name that it had when the sample was made.
START = """
export GIT_AUTHOR_DATE='1700000000 +0000' GIT_COMMITTER_DATE='1700000000 +0000'
umask 022 && git init -q -b main --object-format=sha1 . && echo committed | tee app.py > clean.md
git add . && git commit -qm Start
"""
# The project as each sample's commands left it.
LEFT = {
    "format-1": "rm clean.md",
    "format-2": "rm clean.md",
    "format-1-repositories": "",
    "turns": "echo mine > draft; printf 'committed\\nby Claude\\n' > app.py; mkdir new; echo new > new/file",
}


def upgrade(box, sample):
    box.project = box.project.rename(box.home / "project")
    os.environ["CLAUDE_PROJECT_DIR"] = box.env["CLAUDE_PROJECT_DIR"] = str(box.project)
    shell(box, START + LEFT[sample])
    return install(box, sample)


def install(box, sample):
    folder = Path(project_state_path(str(box.project)))
    shutil.copytree(next((Path(__file__).parent / "old_stores" / sample).glob("projects/*")), folder)
    for path in folder.rglob("*.json*"):
        path.write_text(path.read_text().replace("/home/user", box.home.as_posix()))
    return folder


def rows(path):
    with closing(sqlite3.connect(path)) as database:
        return database.execute("select x from t").fetchall()


def assert_restored(box):
    assert {name: state for name, state in files_in(box.project).items() if name != "app.db"} == {
        "app.py": ("0o100644", b"on disk\r\n"),
        "clean.md": ("0o100644", b"committed\n"),
        "private/key": ("0o100600", b"untracked\n"),
        "private/link": ("0o120777", "key"),
    }
    assert ask_git(box.project, "show", ":app.py", "topic:app.py", "stash:app.py") == [
        "staged",
        "on a branch",
        "stashed",
    ]
    assert box.git("config", "branch.topic.merge") == "refs/heads/main"


@pytest.mark.parametrize("sample", ["format-1", "format-2"])
def test_a_checkpoint_comes_back_whole_and_that_can_be_undone(box, sample):
    upgrade(box, sample)
    damaged = picture(box.project)
    assert "Step 1," in undo(box)
    assert_restored(box)
    assert sample == "format-1" or rows(box.project / "app.db") == [("in the log",)]
    undo(box, 2)
    assert picture(box.project) == damaged


def test_a_database_with_its_journal_a_tag_a_nested_repository_and_a_worktree(box):
    upgrade(box, "format-1-repositories")
    for number in (1, 2, 3, 4):
        undo(box, number)
    assert rows(box.project / "app.db") == [("in the log",)]
    assert box.git("show", "v1:app.py") == "tagged"
    assert ask_git(box.project / "lib", "status", "--short") == ["?? untracked"]
    assert ask_git(box.home / "side", "status", "--short", "--branch") == ["## HEAD (no branch)", "M  app.py"]


def test_a_turn_is_rewound_together_with_what_its_checkpoint_saved(box):
    upgrade(box, "turns")
    listed = map(json.loads, handrail(box, "checkpoints", "--json").splitlines())
    assert [(each["id"], each["undone"]) for each in listed] == [(1, True), (2, False), (3, False)]
    handrail(box, "rewind", "--yes")
    assert {name: data for name, (_, data) in files_in(box.project).items()} == {
        "app.py": b"committed\n",
        "clean.md": b"committed\n",
        "draft": b"mine\n",
        "notes": b"typed by hand\n",
    }
    assert not (box.project / "new").exists()


def test_later_work_is_not_taken_for_the_commands(box):
    upgrade(box, "format-2")
    box.write("private/key", "newer")
    assert "has changed since" in undo(box, 1, "private", status=1)
    assert (box.project / "private/key").read_text() == "newer"


def amend(folder, change):
    """Make the sample's checkpoint one of another command."""
    path = folder / "checkpoints/1/contents.json"
    change(saved := json.loads(path.read_text()))
    path.write_text(json.dumps(saved))


def test_an_unfinished_merge_comes_back_with_its_empty_files(box):
    operation = {"MERGE_MSG": "Merge topic\n", "MERGE_MODE": ""}
    amend(upgrade(box, "format-2"), lambda saved: saved["repositories"][0].update(operation=operation))
    undo(box)
    assert {name: (box.project / ".git" / name).read_text() for name in operation} == operation


def test_a_journal_whose_database_was_not_saved_is_not_put_beside_another(box):
    log = box.home / "project/app.db-wal"
    amend(upgrade(box, "format-2"), lambda saved: saved.update(files={str(log): saved["files"][str(log)[:-4]]}))
    with closing(sqlite3.connect(box.project / "app.db")) as database:
        database.execute("create table t(x)")
    undo(box, 1)
    assert not log.exists()


def test_a_private_file_that_only_git_had_stays_private(box):
    folder = upgrade(box, "turns")
    (box.project / "app.py").chmod(0o700)
    turns = next(path for path in folder.glob("tracking/turns/*/*") if "app.py" in path.read_text())
    turns.write_text(turns.read_text().replace('"size": 20, "mode": 33188', '"size": 20, "mode": 33216'))
    handrail(box, "rewind", "--yes")
    assert files_in(box.project)["app.py"] == ("0o100600", b"committed\n")


def test_a_branch_that_has_only_grown_since_stays(box):
    folder, start = upgrade(box, "format-2"), box.git("rev-parse", "HEAD")
    amend(folder, lambda saved: saved["repositories"][0]["refs"].update({"refs/heads/main": start}))
    box.git("commit", "--allow-empty", "-m", "Later")
    undo(box, 1)
    assert box.git("rev-parse", "HEAD~") == start


@pytest.mark.parametrize("is_whole", [True, False])
@pytest.mark.parametrize("data", [bytes(300_000), random.Random(0).randbytes(300_000)], ids=["zeros", "noise"])
def test_a_large_file_comes_back_whole_or_not_at_all(box, data, is_whole):
    folder, blob, path = upgrade(box, "format-2"), blob_id(data), box.project / "large"
    packed = zlib.compress(b"blob %d\0%b" % (len(data), data))
    box.write(folder / "content/objects" / blob[:2] / blob[2:], packed if is_whole else packed[:-100])
    amend(folder, lambda saved: saved["files"].update({str(path): {"blob": blob, "mode": 0o100644, "size": len(data)}}))
    undo(box, 1, "large", status=0 if is_whole else 1)
    assert path.read_bytes() == data if is_whole else not path.exists()


def test_new_steps_are_numbered_after_the_checkpoints_and_the_import_outlives_a_collection(box):
    upgrade(box, "format-2")
    Claude(box).run("touch later")
    handrail(box, "history")
    assert [step.id for step in steps(box)] == [1, 2]
    handrail(box, "forget", "--yes", "later")
    collect_garbage(box)
    undo(box, 1)
    (box.project / "later").unlink()
    assert_restored(box)


def test_a_straggler_whose_number_is_taken_gets_another(box):
    shutil.rmtree(upgrade(box, "format-2"))
    Claude(box).run("touch later")
    handrail(box, "history")
    install(box, "format-2")
    assert "Step 2," in undo(box)
    assert len(steps(box)) == 3


def test_a_project_that_was_moved_before_the_upgrade_finds_its_checkpoints(box):
    upgrade(box, "format-2")
    os.utime(box.project / ".git/description", ns=(0, 1798284567580813895))
    box.project = box.project.rename(box.home / "renamed")
    assert box.cli("undo", "--yes").returncode == 0
    assert_restored(box)


def test_a_kill_at_any_write_loses_and_doubles_nothing(box, monkeypatch):
    upgrade(box, "format-2")
    replace, left = os.replace, [0]

    def replace_until_killed(source, target):
        left[0] -= 1
        if left[0] == 0:
            raise KeyboardInterrupt
        replace(source, target)

    monkeypatch.setattr(os, "replace", replace_until_killed)
    for writes in range(1, 100):
        shutil.rmtree(box.state / "histories", ignore_errors=True)
        left[0] = writes
        handrail(box, "history", status=None)
        if left[0] > 0 or any(box.state.glob("histories/*/imported.json")):
            break
        handrail(box, "history")
        assert [(step.id, len(step.files), len(step.git)) for step in steps(box)] == [(1, 6, 3)]
    left[0] = 0
    undo(box)
    assert_restored(box)


@pytest.mark.parametrize("garbage", [b"", b"[]", b'{"files": 1, "format": 2}'])
def test_damage_costs_only_the_damaged_checkpoint(box, garbage):
    folder = upgrade(box, "format-1-repositories")
    (folder / "checkpoints/2/contents.json").write_bytes(garbage)
    undo(box, 1)
    assert rows(box.project / "app.db") == [("in the log",)]


def test_an_old_store_expires_on_its_own_date(box, monkeypatch):
    folder = upgrade(box, "format-2")
    expires = json.loads((folder / "checkpoints/1/about.json").read_text())["expires"]
    for moment, is_kept in ((expires - DAY, True), (expires + DAY, False)):
        monkeypatch.setattr(time, "time", lambda moment=moment: moment)
        Claude(box).send("SessionStart.startup")
        assert (folder / "content").exists() == is_kept
