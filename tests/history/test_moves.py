"""Going back where files were moved or copied: no revert leaves a file under neither of its names."""

import errno
import os
import random

import pytest

from tests.support.tracking import Claude, shell
from tests.support.undo import blob_path, files_in, handrail, steps, undo

LINES = "".join(f"line {number}\n" for number in range(1, 11))


@pytest.fixture
def claude(box):
    box.commit({"app.py": LINES})
    box.write("notes.md", "notes\n")
    return Claude(box)


def texts(box):
    return {name: data.decode() for name, (_, data) in files_in(box.project).items() if not name.startswith(".")}


@pytest.mark.parametrize(
    "later",
    [
        ["git mv app.py main.py"],
        ["mv app.py main.py; chmod +x main.py"],
        ["mkdir src; mv app.py src", "mv src/app.py main.py"],
    ],
)
def test_an_edit_is_undone_under_the_files_new_name(box, claude, later):
    claude.call("sed -i 's/line 2/bug/' app.py")
    for command in (*later, "echo more >> main.py"):
        claude.call(command)
    undo(box, 1)
    assert texts(box) == {"main.py": f"{LINES}more\n", "notes.md": "notes\n"}


def test_a_file_that_the_user_has_moved_aside_stays_as_it_is(box, claude):
    claude.write("draft.py", "draft\n")
    claude.call("echo more >> app.py")
    shell(box, "mv draft.py keep.py")
    handrail(box, "rewind", "-y")
    assert texts(box) == {"app.py": LINES, "keep.py": "draft\n", "notes.md": "notes\n"}


@pytest.mark.parametrize(
    ("commands", "path"),
    [
        (["mv notes.md plans.md", "echo more >> plans.md"], "plans.md"),
        (["mv notes.md plans.md && echo more >> plans.md"], "plans.md"),
        (["echo more >> notes.md", "mv notes.md plans.md"], "plans.md"),
        (["mv notes.md plans.md", "mv plans.md done.md"], "done.md"),
        (["mkdir docs && mv notes.md docs"], "docs"),
        (["mv notes.md app.py"], "app.py"),
        (["mv pkg lib"], "lib"),
    ],
)
def test_to_name_where_a_file_went_brings_it_back_from_there(box, claude, commands, path):
    shell(box, "mkdir pkg; touch pkg/__init__.py; echo twin | tee pkg/a pkg/b")
    before = texts(box)
    for command in commands:
        claude.call(command)
    handrail(box, "rewind", "-y", path)
    assert texts(box) == before


@pytest.mark.parametrize("later", ["true", "git mv main.py last.py"])
def test_a_rename_goes_back_with_the_users_edits(box, claude, later):
    claude.call("git mv app.py main.py && sed -i 's/line 2/Claude/' main.py")
    shell(box, "echo mine >> main.py")
    claude.call(later)
    handrail(box, "rewind", "-y")
    assert texts(box) == {"app.py": f"{LINES}mine\n", "notes.md": "notes\n"}


@pytest.mark.parametrize("shown_as", ["mv plan.md done.md", "./program"])
def test_a_file_of_claudes_that_the_user_added_to_stays_though_it_was_moved(box, claude, shown_as):
    claude.write("plan.md", "plan\n")
    shell(box, "echo mine >> plan.md")
    claude.run("mv plan.md done.md", shown_as=shown_as)
    handrail(box, "rewind", "-y", status=1)
    assert texts(box)["done.md"] == "plan\nmine\n"


@pytest.mark.parametrize("first", ["echo bug >> notes.md; mv app.py main.py", "echo bug >> app.py"])
def test_whatever_an_undo_did_under_a_new_name_a_rewind_gives_the_start(box, claude, first):
    before = texts(box)
    claude.call(first)
    claude.call("mv *.py last.py")
    undo(box, 1, status=None)
    handrail(box, "rewind", "-y")
    assert texts(box) == before


def test_a_plain_undo_repairs_a_loss_under_the_new_name_and_the_history_lists_it(box, claude):
    box.write("notes.md", LINES.upper())
    claude.call("echo hi > notes.md")
    claude.call("mv notes.md plans.md")
    assert "LOST: notes.md" in handrail(box, "history", "plans.md")
    undo(box)
    assert texts(box) == {"app.py": LINES, "plans.md": LINES.upper()}


@pytest.mark.parametrize(
    "commands",
    [("mv notes.md archive.md", "echo more >> archive.md"), ("echo more >> notes.md", "mv notes.md archive.md")],
)
def test_a_moved_file_stays_if_its_old_name_is_taken(box, claude, commands):
    for command in commands:
        claude.call(command)
    box.write("notes.md", "new\n")
    assert "what is left of a file" in handrail(box, "rewind", "-y", status=1)
    assert texts(box)["archive.md"] == "notes\nmore\n"


def test_a_renamed_file_stays_if_its_earlier_version_cannot_return(box, claude):
    claude.run("mv notes.md plans.md; echo more >> plans.md")
    blob_path(box, b"notes\n").unlink()
    handrail(box, "rewind", "-y", status=1)
    assert "plans.md" in texts(box)


@pytest.mark.parametrize(
    ("edit", "move", "shown_as"),
    [
        ("echo new > app.tmp", "mv app.tmp app.py", ""),
        ("echo more >> notes.md", "gzip notes.md", ""),
        ("echo more >> notes.md", "mv notes.md mine.md", "npm test"),
    ],
    ids=["over another file", "into an archive", "perhaps by the user"],
)
def test_a_move_that_is_not_plain_is_not_followed(box, claude, edit, move, shown_as):
    claude.call(edit)
    claude.run(move, shown_as=shown_as or move)
    before = files_in(box.project)
    undo(box, 1, "--force")
    assert files_in(box.project).items() >= before.items()


@pytest.mark.parametrize("command", ["mv next notes.md", "mv this old; mv next this"])
def test_a_file_that_has_no_copy_is_not_overwritten_unless_it_can_go_back(box, claude, command):
    box.configure("checkpoints:\n  max_mb: 0.05\n")
    shell(box, "seq 20000 > this; seq 30000 > next")
    claude.call(command)
    before = texts(box)
    assert "Nothing to restore" in handrail(box, "rewind", "-y", status=1)
    assert texts(box) == before


def test_a_moved_file_that_is_too_large_to_copy_is_not_deleted(box, claude):
    box.configure("checkpoints:\n  max_mb: 0.05\n")
    box.write("large.bin", "x" * 90_000)
    claude.run("mv large.bin moved.bin")
    assert "what is left of a file that cannot come back" in handrail(box, "rewind", "-y", "--force", status=1)
    assert (box.project / "moved.bin").exists()


def test_a_file_that_is_too_large_to_copy_goes_back_and_forth_without_a_copy(box, claude):
    box.configure("checkpoints:\n  max_mb: 0.05\n")
    box.write("data/large.bin", large := "x" * 90_000)
    before = texts(box)
    claude.call("mv data assets")
    after = texts(box)
    way_back = handrail(box, "rewind", "-y").split()[-1]
    assert (texts(box), (box.project / "assets").exists()) == (before, False)
    undo(box, way_back)
    assert (texts(box), blob_path(box, large.encode()).exists()) == (after, False)


@pytest.mark.parametrize(
    "commands",
    [
        ["mv app.py app.bak && echo new > app.py", "mkdir src && mv app.py src"],
        ["echo 1 >> app.py", "mv app.py app.bak && echo new > app.py", "mv app.py z.py"],
        ["mv app.py app.bak", "mv notes.md app.py", "mv app.py z.py"],
        ["mkdir tool; mv app.py tool/main", "mv tool/main tmp", "rmdir tool", "mv tmp tool"],
        ["mv app.py tmp", "mv notes.md app.py", "mv tmp notes.md"],
    ],
)
def test_names_that_served_several_files_go_back(box, claude, commands):
    before = texts(box)
    for command in commands:
        claude.call(command)
    handrail(box, "rewind", "-y")
    assert texts(box) == before


@pytest.mark.parametrize(
    "later", [["mv app.py old.md"], ["rm old.md", "cp app.py old.md"], ["mv old.md kept.md", "cp app.py old.md"]]
)
def test_another_file_under_the_new_name_is_not_taken_for_later_edits(box, claude, later):
    for command in ("mv notes.md old.md", *later):
        claude.call(command)
    undo(box, 1, status=1)
    assert (texts(box)["notes.md"], texts(box)["old.md"]) == ("notes\n", LINES)


def test_a_move_to_another_disk_goes_back(box, claude, monkeypatch):
    box.configure("checkpoints:\n  max_mb: 0.05\n")
    box.write("large.bin", "x" * 90_000)
    before = texts(box)
    claude.call("mkdir mounted; mv notes.md large.bin mounted")

    def refuse(source, target):
        raise OSError(errno.EXDEV, "Invalid cross-device link")

    monkeypatch.setattr(os, "rename", refuse)
    handrail(box, "rewind", "-y")
    assert texts(box) == before


def test_a_backup_stays_while_another_file_has_its_name(box, claude):
    claude.call("mv notes.md notes.bak")
    claude.write("notes.md", "new\n")
    handrail(box, "rewind", "-y", "notes.bak", status=1)
    assert texts(box)["notes.bak"] == "notes\n"


def test_a_loss_that_was_repaired_by_hand_stays_so_after_a_move(box, claude):
    claude.run("rm notes.md")
    box.write("notes.md", "notes\n")
    box.write("todo.md", "one\ntwo\n")
    claude.call("mv notes.md plans.md")
    claude.call("sed -i 1d todo.md")
    undo(box)
    assert texts(box) == {"app.py": LINES, "plans.md": "notes\n", "todo.md": "one\ntwo\n"}


def test_a_path_from_the_wrong_folder_is_shown_as_it_was_understood(box, claude):
    assert str(box.project / "src" / "notes.md") in undo(box, "src/notes.md", status=1)


@pytest.mark.parametrize("seed", range(12))
def test_in_any_mix_of_moves_edits_and_reverts_the_users_lines_stay(box, claude, seed):
    chance, typed = random.Random(seed), set()
    box.commit({f"pkg/{name}.py": LINES.replace("line", name) for name in "abc"})
    start = texts(box)
    for number in range(12):
        path = chance.choice(sorted(texts(box)))
        folder, line = os.path.dirname(path) or path, chance.randint(1, 9)
        kind = chance.choice(["edit", "move", "move", "type", "revert"])
        if kind == "edit":
            claude.call(f"sed -i '{line}a claude{number}' {path}")
        elif kind == "move":
            claude.call(chance.choice([f"mv {path} {path}{number}", f"mv {folder} moved{number}"]))
        elif kind == "type" and seed % 2:
            shell(box, f"echo user{number} >> {path}")
            typed.add(f"user{number}")
            claude.prompt()
        elif kind == "revert" and (own := [step.id for step in steps(box) if step.actor == "claude"]):
            handrail(box, *chance.choice([("undo", chance.choice(own)), ("rewind", path)]), "-y", status=None)
    handrail(box, "rewind", "-y", "--to", 0, status=None)
    assert typed <= set("".join(texts(box).values()).split())
    assert typed or texts(box) == start
