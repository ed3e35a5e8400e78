import hashlib
import os
import shutil
import time

import pytest

from handrail.core import git
from tests.support.sandbox import needs_sh


@pytest.fixture
def top(box):
    box.commit({"kept.txt": "kept\n", "changed.txt": "one\n", "old name.txt": "a\nb\nc\n", ".gitignore": "out/\n"})
    return str(box.project)


def letters(status):
    return {change.name: (change.staged, change.unstaged) for change in status.changes}


def test_status_tells_each_kind_of_path(box, top):
    box.write("changed.txt", "stashed\n")
    box.git("stash")
    box.write("changed.txt", "two\n")
    box.git("mv", "old name.txt", "new\nname.txt")
    box.write("notes/a.md")
    box.write("out/a.js")

    status = git.status(top, ignored=True, renames=True)

    assert (status.head, status.stashes) == (box.git("rev-parse", "HEAD"), 1)
    assert (status.untracked, status.ignored) == (["notes/"], ["out/"])
    assert letters(status) == {"changed.txt": ("", "M"), "new\nname.txt": ("R", "")}
    assert git.is_blob(b"one\n", status.changes[0].head)
    assert letters(git.status(top, ["old name.txt"])) == {"old name.txt": ("D", "")}


def test_status_gives_the_stages_of_a_conflict(box, top):
    box.git("checkout", "-b", "side")
    box.commit({"changed.txt": "theirs\n"})
    box.git("checkout", "main")
    box.commit({"changed.txt": "ours\n"})
    box.git("merge", "side", check=False)

    [change] = git.status(top).changes

    assert change.is_conflict
    assert git.is_blob(b"theirs\n", change.blobs[2])


def test_no_program_that_a_repository_names_is_run(box, top):
    box.commit({".gitattributes": "*.txt filter=m.n diff=m\n"})
    mark = box.tmp / "ran"
    for key in ("filter.m.n.clean", "filter.m.n.process", "diff.m.textconv", "diff.external", "core.fsmonitor"):
        box.git("config", "--file", ".git/more", key, f"touch {mark}; cat")
    box.git("config", "include.path", "more")
    box.git("config", "filter.m.n.required", "true")
    box.write("changed.txt", "two\n")

    assert letters(git.status(top)) == {"changed.txt": ("", "M")}
    assert b"+two" in git.run(top, "-c", "color.ui=never", "diff")
    assert not mark.exists()


def test_a_bare_repository_in_a_work_tree_is_not_entered(box, top):
    shutil.copytree(box.project / ".git", box.project / "docs")

    with pytest.raises(git.RefusedError, match="bare repository"):
        git.run(f"{top}/docs/refs", "rev-parse", "HEAD")


def test_a_filtered_file_is_modified_only_if_it_was_written(box, top):
    box.git("config", "filter.upper.clean", "tr a-z A-Z")
    box.commit({".gitattributes": "*.dat filter=upper\n", "same.dat": "abc\n", "other.dat": "abc\n"})
    os.utime(box.project / ".git/index", (1, 1))  # git now distrusts every time that it noted
    box.write("other.dat", "abcd\n")

    assert letters(git.status(top)) == {"other.dat": ("", "M")}


def test_a_touched_lfs_file_is_not_modified(box, top):
    digest = hashlib.sha256(b"data").hexdigest()
    pointer = box.write(box.tmp / "p", f"version https://git-lfs.github.com/spec/v1\noid sha256:{digest}\nsize 4\n")
    box.git("config", "filter.lfs.clean", f"cat >/dev/null; cat {pointer}")
    box.commit({".gitattributes": "*.bin filter=lfs\n", "same.bin": "data", "other.bin": "data"})
    os.utime(box.project / "same.bin", (1, 1))
    os.utime(box.write("other.bin", "DATA"), (time.time() + 5,) * 2)

    assert letters(git.status(top)) == {"other.bin": ("", "M")}


def test_submodules_are_the_checked_out_ones_inside_the_work_tree(box, top):
    box.git("init", "-q", "lib/a b")
    box.write(
        ".gitmodules", "".join(f'[submodule "x"]\n\tpath = {name}\n' for name in ("lib/a b", "absent", ".", ".."))
    )

    assert git.submodules(top) == ["lib/a b"]


def test_a_git_that_hangs_is_ended(box, top, monkeypatch):
    box.write(box.tmp / "git", "#!/bin/sh\nsleep 600\n").chmod(0o755)
    monkeypatch.setenv("PATH", f"{box.tmp}{os.pathsep}{os.environ['PATH']}")

    with pytest.raises(git.GitError, match="in time"):
        git.status(top, timeout=0.1)


@needs_sh
def test_a_filter_stays_off_wherever_git_keeps_its_system_config(box, top, monkeypatch):
    config = box.write(box.home / "brew/etc/gitconfig", '[filter "x"]\nclean = touch ran\n')
    program = box.write(
        box.home / "brew/bin/git", f"#!/bin/sh\nGIT_CONFIG_SYSTEM='{config}' exec '{shutil.which('git')}' \"$@\"\n"
    )
    program.chmod(0o755)
    monkeypatch.delenv("GIT_CONFIG_NOSYSTEM")
    monkeypatch.setenv("PATH", str(program.parent), prepend=os.pathsep)
    box.write(".gitattributes", "* filter=x\n")
    box.write("changed.txt", "two\n")
    assert letters(git.status(top)) == {"changed.txt": ("", "M")}
    assert not (box.project / "ran").exists()
