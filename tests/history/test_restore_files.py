import errno
import os
import stat
import sys
import time

import pytest

from handrail.history.objects import PIECE, Objects
from tests.support.tracking import shell
from tests.support.undo import blob_path, files_in, handrail, undo

ODD_NAMES = ["a b", "-rf", "new\nline", "tab\t", 'quo"te', "back\\slash", "*", ":(top)x", "é", "e\u0301", "x" * 255]
if sys.platform == "linux":
    ODD_NAMES.append(os.fsdecode(b"latin-\xe9"))


def test_odd_names_bytes_modes_and_links_return_outside_a_repository(box, claude):
    for number, name in enumerate(ODD_NAMES):
        box.write(f"work/{name}", b"\xff\0\r\n" * number).chmod([0o600, 0o755, 0o444, 0o664][number % 4])
    for name, target in {"dangling": "nowhere", "to-folder": "..", "loop": "loop"}.items():
        (box.project / "work" / name).symlink_to(target)
    before = files_in(box.project)
    claude.run("rm -rf work")
    undo(box)
    assert files_in(box.project) == before


def test_they_do_from_git_too(box, claude):
    for number, name in enumerate(ODD_NAMES):
        box.write(f"work/{name}", f"{number}\n").chmod([0o600, 0o755, 0o444, 0o664][number % 4])
    box.commit()
    time.sleep(0.05)  # else they are too new for git to stand in
    before = files_in(box.project)
    claude.run("rm -rf work")
    assert not blob_path(box, b"1\n").exists()
    undo(box)
    assert files_in(box.project) == before


@pytest.mark.parametrize("size", [0, 1, PIECE, PIECE + 1, (1 << 18) - 1, 1 << 18, (3 << 20) + 1])
@pytest.mark.parametrize("fill", [os.urandom, bytes])
def test_content_of_any_size_returns(box, claude, size, fill):
    path = box.write("data", content := fill(size))
    claude.run("echo other > data")
    undo(box, 1)
    assert path.read_bytes() == content


def test_folders_return_with_their_modes_even_if_empty(box, claude):
    key = box.write("private/keys/id", "key")
    (box.project / "private/empty").mkdir()
    key.parent.chmod(0o750)
    key.parent.parent.chmod(0o700)
    claude.run("rm -r private")
    undo(box)
    assert [stat.S_IMODE(folder.stat().st_mode) for folder in key.parents[:2]] == [0o750, 0o700]
    assert (box.project / "private/empty").is_dir()


def test_a_change_of_mode_is_undone_and_later_text_stays(box, claude):
    script = box.write("run", "x\n")
    script.chmod(0o755)
    claude.run("chmod 644 run")
    shell(box, "echo later >> run")
    undo(box, 1)
    assert (stat.S_IMODE(script.stat().st_mode), script.read_text()) == (0o755, "x\nlater\n")


def test_an_undo_can_be_undone_and_done_again(box, claude):
    box.write("kept", "old")
    box.write("deep/er/gone", "gone")
    first = files_in(box.project)
    claude.run("echo new work > kept; rm -r deep")
    second = files_in(box.project)

    assert undo(box).endswith(" undo 2\n")
    assert files_in(box.project) == first
    undo(box, 2)
    assert files_in(box.project) == second
    assert not (box.project / "deep").exists()
    assert "Step 1," in undo(box)
    assert files_in(box.project) == first


@pytest.mark.parametrize("limit", ["max_mb", "total_mb", "all_projects_mb"])
def test_what_an_undo_replaces_is_saved_whatever_the_limit(box, claude, limit):
    box.configure(f"checkpoints: {{{limit}: 0.1}}")
    path = box.write("file", "small")
    claude.run("seq 100000 > file")
    large = path.read_text()
    undo(box, 1)
    undo(box, 2)
    assert path.read_text() == large


def test_a_link_in_a_files_place_is_replaced_not_followed(box, claude):
    path, target = box.write("file", "mine"), box.write("../target", "theirs")
    claude.run("ln -sf ../target file")
    undo(box, 1)
    assert (path.is_symlink(), path.read_text(), target.read_text()) == (False, "mine", "theirs")
    undo(box, 2)
    assert path.is_symlink()


@pytest.mark.parametrize("target", ["../elsewhere", "../nowhere", "notes"])
def test_nothing_is_written_through_a_link_in_a_folders_place(box, claude, target):
    box.write("notes/deep/a", "mine")
    box.write("other", "other")
    box.write("../elsewhere/deep/a", "theirs")
    claude.run("rm -r notes other")
    (box.project / "notes").symlink_to(target)

    assert "Cannot restore notes/deep/a: " in undo(box, 1, status=1)
    assert (box.home / "elsewhere/deep/a").read_text() == "theirs"
    assert not (box.home / "nowhere").exists()
    assert (box.project / "other").exists()

    (box.project / "notes").unlink()
    undo(box, 1)
    assert (box.project / "notes/deep/a").read_text() == "mine"


@pytest.mark.parametrize("meanwhile", ["ln -s ../elsewhere notes", "mkdir notes; echo later > notes/a"])
def test_what_appears_while_the_user_decides_is_left_alone(box, claude, monkeypatch, meanwhile):
    box.write("notes/a", "mine")
    (box.home / "elsewhere").mkdir()
    claude.run("rm -r notes")
    monkeypatch.setattr("builtins.input", lambda _: shell(box, meanwhile) or "y")
    handrail(box, "undo", status=1)
    assert (os.listdir(box.home / "elsewhere"), b"mine" in str(files_in(box.project)).encode()) == ([], False)


@pytest.mark.parametrize(
    "script", ["rm -r notes; echo a file > notes", "rm thing; mkdir -p thing/a; echo 1 > thing/a/b"]
)
def test_a_file_and_a_folder_swap_back(box, claude, script):
    box.write("notes/a", "mine")
    box.write("thing", "mine")
    before = files_in(box.project)
    claude.run(script)
    after = files_in(box.project)
    undo(box, 1)
    assert files_in(box.project) == before
    undo(box, 2)
    assert files_in(box.project) == after


def test_a_later_folder_in_a_files_place_goes_only_if_it_is_empty(box, claude):
    path = box.write("thing", "mine")
    claude.run("rm thing")
    inner = box.write("thing/sub/work", "new")
    assert "a folder is in its place" in undo(box, 1, status=1)
    assert inner.read_text() == "new"
    inner.unlink()
    undo(box, 1)
    assert path.read_text() == "mine"


def test_files_are_saved_and_restored_without_git(box, claude, monkeypatch):
    box.commit({"tracked": "clean"})
    monkeypatch.setenv("PATH", str(box.tmp))
    claude.run("rm tracked")
    undo(box, 1)
    assert (box.project / "tracked").read_text() == "clean"


def test_an_undo_onto_a_full_disk_leaves_the_file_as_it_is(box, claude, monkeypatch):
    def fill_up(self, version):
        yield b"the start"
        raise OSError(errno.ENOSPC, "No space left on device")

    box.write("a", "the user's own words")
    claude.run("echo other > a")
    before = files_in(box.project)
    monkeypatch.setattr(Objects, "is_sound", lambda *_: True)
    monkeypatch.setattr(Objects, "read", lambda *_: None)
    monkeypatch.setattr(Objects, "chunks", fill_up)
    assert "No space left" in undo(box, 1, status=1)
    assert files_in(box.project) == before
