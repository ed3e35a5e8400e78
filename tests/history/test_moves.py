"""Going back where files were moved or copied: no revert leaves a file under neither of its names."""

import pytest

from tests.support.tracking import Claude, shell
from tests.support.undo import blob_path, files_in, handrail, undo

LINES = "".join(f"line {number}\n" for number in range(1, 11))


@pytest.fixture
def claude(box):
    box.commit({"app.py": LINES})
    box.write("notes.md", "notes\n")
    return Claude(box)


def texts(box):
    return {name: data.decode() for name, (_, data) in files_in(box.project).items() if not name.startswith(".")}


@pytest.mark.parametrize(
    "later", [["mv app.py main.py"], ["git mv app.py main.py"], ["mkdir src; mv app.py src", "mv src/app.py main.py"]]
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
    ("commands", "path", "notes"),
    [
        (["mv notes.md plans.md", "echo more >> plans.md"], "plans.md", "notes\n"),
        (["echo more >> notes.md", "mv notes.md plans.md"], "plans.md", "notes\nmore\n"),
        (["mkdir docs && mv notes.md docs"], "docs", "notes\n"),
        (["mv notes.md app.py"], "app.py", "notes\n"),
    ],
)
def test_to_name_where_a_file_went_brings_it_back_from_there(box, claude, commands, path, notes):
    for command in commands:
        claude.call(command)
    handrail(box, "rewind", "-y", path)
    assert texts(box) == {"app.py": LINES, "notes.md": notes}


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
        ("echo new > app.tmp", "mv app.tmp app.py", "./program"),
        ("echo more >> notes.md", "mv notes.md app.py", "./program"),
        ("echo more >> notes.md", "mv notes.md mine.md", "npm test"),
        ("cp app.py notes.md", "mv notes.md z; mv app.py y", "./program"),
    ],
    ids=["a new file", "over another file", "perhaps by the user", "twins"],
)
def test_a_move_that_is_not_plain_is_not_followed(box, claude, edit, move, shown_as):
    claude.call(edit)
    claude.run(move, shown_as=shown_as)
    before = texts(box)
    undo(box, 1, status=None)
    assert texts(box) == before


@pytest.mark.parametrize("command", ["mv next notes.md", "mv this old; mv next this"])
def test_a_file_that_has_no_copy_is_not_overwritten_unless_it_can_go_back(box, claude, command):
    box.configure("checkpoints:\n  max_mb: 0.05\n")
    shell(box, "seq 20000 > this; seq 30000 > next")
    claude.call(command)
    before = texts(box)
    assert "Nothing to restore" in handrail(box, "rewind", "-y", status=1)
    assert texts(box) == before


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


def test_build_output_moves_back_with_its_folder(box, claude):
    box.commit({".gitignore": "dist\n", "web/index.js": "source\n"})
    box.write("web/dist/index.js", "built\n")
    before = texts(box)
    claude.call("mv web frontend")
    handrail(box, "rewind", "-y")
    assert (texts(box), (box.project / "frontend").exists()) == (before, False)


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
