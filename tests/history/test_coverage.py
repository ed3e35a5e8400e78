"""What a snapshot holds, and what that costs."""

import os
import shutil
import time

import pytest

from handrail.history import coverage, inventory, recording, scanner
from tests.support import posix_only
from tests.support.sandbox import needs_links, needs_sh
from tests.support.tracking import Claude, shell
from tests.support.undo import blob_path, files_in, handrail, steps, undo

WORDS = "the user's own thoughts\n"


@pytest.fixture
def settled(monkeypatch):
    """Lets git, and not Python, look for changes in files that the test has only just made."""
    monkeypatch.setattr(inventory, "_SETTLING_SECONDS", -1)


@pytest.fixture
def git_calls(box, monkeypatch):
    """Gives the subcommand of each git that has been started since it was last asked."""
    log = box.tmp / "git.log"
    box.write(box.tmp / "bin/git", f'#!/bin/sh\necho "$*" >> {log}\nexec {shutil.which("git")} "$@"\n').chmod(0o755)
    monkeypatch.setenv("PATH", f"{box.tmp / 'bin'}:{os.environ['PATH']}")

    def taken():
        lines = log.read_text().splitlines() if log.exists() else []
        log.write_text("")
        return [line.rpartition(" -c ")[2].split()[1] for line in lines if " -c " in line]

    return taken


def commit_old(box, files):
    for name, content in files.items():
        os.utime(box.write(name, content), (1e9, 1e9))
    box.commit()
    time.sleep(0.05)


@pytest.mark.parametrize("name", ["tmp/dev.notes", "lib/source.py", "env/settings", "cache/mine", "venv/x", "build/a"])
def test_a_name_does_not_decide_what_exists(box, claude, name):
    box.commit({".gitignore": f"{name.partition('/')[0]}/\n"})
    path = box.write(name, WORDS)
    claude.run(f"rm {name}")
    undo(box)
    assert path.read_text() == WORDS


@pytest.mark.parametrize(
    "mark", ["node_modules/a/index.js", "py/pyvenv.cfg", "target/CACHEDIR.TAG", "a/__pycache__/a.pyc"]
)
def test_a_folder_that_a_tool_provably_makes_is_left_out_without_a_word(box, claude, mark):
    box.write(mark, WORDS)
    claude.run(f"rm {mark}")
    assert claude.before.silent
    assert not blob_path(box, WORDS.encode()).exists()


def test_an_edit_inside_one_is_covered(box, claude):
    path = box.write("node_modules/a/index.js", WORDS)
    claude.prompt()
    claude.write("node_modules/a/index.js", "patched\n")
    handrail(box, "rewind", "-y")
    assert path.read_text() == WORDS


def test_data_does_not_crowd_out_an_env_file_or_deep_source_and_its_gap_is_said_once(box, claude, monkeypatch):
    monkeypatch.setattr(scanner, "_MOST_UNCOPIED", 5)
    box.configure("checkpoints: {max_mb: 0.2}")
    for number in range(200):
        box.write(f"data/{number % 8}/{number}.csv", str(number))
    claude.run("true")
    assert "leaves out some of data/ " in claude.before.message
    precious = [box.write(name, f"KEY={name}\n") for name in ("data/1/.env", "z/deep/down/here/work.py")]
    claude.run("rm -r z data/1/.env")
    assert claude.before.silent
    undo(box, steps(box)[-1].id)
    assert all(path.exists() for path in precious)


def test_each_new_gap_is_said(box, claude):
    box.configure("checkpoints: {max_mb: 0.05}")
    for name in ("old.bin", "dev.duckdb"):
        box.write(name, "x" * 60_000)
        claude.run("true")
        assert f"leaves out {name} (" in claude.before.message
    assert "There is no copy of dev.duckdb" in claude.run("rm dev.duckdb").context


def test_a_low_disk_shrinks_the_budget(box, claude, monkeypatch):
    monkeypatch.setattr(coverage, "_free_bytes", lambda _: 20_000_000)
    notes = box.write("notes", WORDS)
    box.write("video", os.urandom(300_000))
    claude.run("rm notes")
    assert "leaves out video" in claude.before.message
    undo(box)
    assert notes.read_text() == WORDS


def test_copying_that_runs_out_of_time_goes_on_at_the_next_snapshot(box, claude, monkeypatch):
    notes = box.write("notes", WORDS)
    with monkeypatch.context() as hurried:
        hurried.setattr(recording, "STORING_SECONDS", -1)
        claude.run("true")
    claude.run("rm notes")
    assert [step.actor for step in steps(box)] == ["claude"]
    undo(box)
    assert notes.read_text() == WORDS


def test_any_number_of_repositories(box, claude):
    shell(box, "for n in $(seq 14); do git init -q s$n; cd s$n; echo $n > a; git add a; git commit -qm A; cd ..; done")
    before = files_in(box.project)
    claude.run("rm -rf s*")
    undo(box)
    assert files_in(box.project) == before
    assert box.git("show", "HEAD:a", cwd=box.project / "s14") == "14"


@pytest.mark.parametrize("layout", ["git init -q ../api", "mkdir ../api"])
def test_a_folder_that_a_command_enters(box, claude, layout):
    shell(box, layout)
    notes = box.write("../api/notes", WORDS)
    claude.run("rm ../api/notes", shown_as="cd ../api && ./job")
    undo(box)
    assert notes.read_text() == WORDS


@needs_links
def test_the_file_behind_a_link(box, claude):
    target = box.write("../shared.env", "KEY=only-written-down-here\n")
    (box.project / ".env").symlink_to(target)
    claude.run("echo KEY= > .env")
    undo(box)
    assert (target.read_text(), (box.project / ".env").is_symlink()) == ("KEY=only-written-down-here\n", True)


@needs_links
def test_the_folder_behind_a_link(box, claude):
    notes = box.write("../shared/deep/notes", WORDS)
    (box.project / "data").symlink_to("../shared")
    claude.run("rm -r data/deep")
    undo(box)
    assert notes.read_text() == WORDS


def test_a_session_above_several_repositories_is_undone_from_inside_one(box, claude):
    shell(box, "git init -q api")
    notes = box.write("api/notes", WORDS)
    claude.run("rm api/notes")
    assert box.cli("rewind", "--yes", cwd=notes.parent).returncode == 0
    assert notes.read_text() == WORDS


def test_a_baseline_that_is_damaged_during_a_call_hides_no_loss(box, claude):
    commit_old(box, {"clean": WORDS})
    notes = box.write("notes", "my own words\n")
    call = claude.begin()
    notes.unlink()
    next(box.state.rglob("files.jsonl")).write_text("")
    assert "notes (deleted)" in claude.end(call).message


def test_a_damaged_baseline_does_not_cost_the_guard_its_checkpoint(box):
    commit_old(box, {"clean": WORDS})
    claude = Claude(box, hooks=("block_destructive", "track_changes"))
    claude.run("true")
    box.write("notes", "my own words\n")
    next(box.state.rglob("files.jsonl")).write_text("")
    claude.call("rm notes")
    assert steps(box)[-1].is_checkpoint


def test_a_damaged_baseline_is_made_again_at_once(box, claude):
    commit_old(box, {"clean": WORDS})
    claude.run("true")
    next(box.state.rglob("files.jsonl")).write_text("")
    claude.run("rm clean")
    undo(box)
    assert (box.project / "clean").read_text() == WORDS


@pytest.mark.parametrize("name", [".zshrc", ".gitconfig", ".ssh/config", ".config/nvim/init.lua"])
def test_the_users_config_files(box, claude, name):
    path = box.write(box.home / name, content := "".join(f"# setting {number} of mine\n" for number in range(40)))
    claude.run(f"echo '# installer' > ~/{name}")
    undo(box)
    assert path.read_text() == content


@needs_links
def test_keys_and_credentials_are_not_copied(box, claude):
    for name in (".ssh/id_ed25519", ".aws/credentials", ".netrc", ".git-credentials", ".config/gh/hosts.yml"):
        box.write(box.home / name, WORDS)
    (box.project / "key").symlink_to(box.home / ".ssh/id_ed25519")
    claude.call("cd ~/.ssh && true; cd ~/.aws; touch credentials; cd ../.config; cd; true")
    assert not blob_path(box, WORDS.encode()).exists()


@pytest.mark.parametrize("damage", [b"", bytes(50)], ids=["emptied", "zeroed"])
@pytest.mark.parametrize("kind", ["objects", "baselines"])
def test_what_a_power_cut_damaged_is_made_again_in_the_next_session(box, claude, kind, damage):
    commit_old(box, {"clean": "tracked\n"})
    box.write("design.psd", os.urandom(200_000))
    before = files_in(box.project)
    claude.run("true")
    for path in box.stored():
        if kind in path.parts:
            path.write_bytes(damage)
    later = Claude(box, session="next")
    later.send("SessionStart.startup")
    later.run("rm design.psd clean")
    undo(box)
    assert files_in(box.project) == before


@needs_sh
def test_damaged_copies_are_found_without_git_which_would_use_up_the_time_to_renew_them(box, claude, git_calls):
    commit_old(box, {"clean": "tracked\n"})
    box.write("notes", WORDS)
    claude.run("true")
    blob_path(box, WORDS.encode()).write_bytes(b"")
    later = Claude(box, session="next")
    later.send("SessionStart.startup")
    git_calls()
    later.run("true")
    assert "cat-file" not in git_calls()
    assert blob_path(box, WORDS.encode()).read_bytes()


@pytest.mark.parametrize("lost", ["notes", "inner/notes"])
def test_a_damaged_baseline_hides_no_loss_invents_no_change_and_leaves_nothing_uncovered(box, claude, lost):
    shell(box, "git init -q inner && cd inner && mkdir a && echo old > a/tracked && git add . && git commit -qm Start")
    notes = box.write(lost, WORDS)
    time.sleep(0.05)
    claude.run("true")
    next(box.state.rglob("files.jsonl")).write_text("")
    notes.unlink()
    tracked = box.write("inner/a/tracked", "edited\n")
    later = Claude(box, session="next")
    later.send("SessionStart.startup")
    later.run("rm inner/a/tracked")
    assert [[change.path for change in step.files] for step in steps(box)] == [[str(notes)], [str(tracked)]]
    undo(box)
    undo(box)
    assert (notes.read_text(), tracked.read_text()) == (WORDS, "edited\n")


@needs_sh
@pytest.mark.usefixtures("settled")
def test_a_writing_call_asks_git_twice_and_an_edit_or_a_reading_call_never(box, claude, git_calls):
    commit_old(box, {"app.py": "one = 1\n", "other.py": "two = 2\n"})
    claude.run("true")
    git_calls()
    claude.run("echo more >> notes.md; echo two >> app.py")
    claude.send("PostToolBatch")
    assert git_calls() == ["diff-files", "diff-files"]
    claude.run("true", shown_as="git status | head")
    claude.write("other.py", "two = 2\nthree = 3\n")
    claude.send("PostToolBatch")
    claude.send("Stop")
    assert git_calls() == []
    handrail(box, "rewind", "-y")
    assert box.git("status", "--short") == ""


@pytest.mark.usefixtures("settled")
def test_a_stale_index_is_paid_for_once_and_changes_nothing(box, claude, monkeypatch):
    monkeypatch.setattr(scanner, "_MOST_STALE", 5)
    commit_old(box, {f"{number}.txt": f"line {number}\n" for number in range(20)})
    claude.run("sed -i s/old/new/ *.txt; touch -d 2020-01-01 *.txt; sleep .05")
    monkeypatch.setattr(scanner.Scan, "_read", lambda *_, **__: pytest.fail("a file was read again"))
    claude.run("true")
    assert steps(box) == []


def test_files_written_in_the_same_second_as_the_private_index_are_not_read_for_ever(box, claude, monkeypatch):
    commit_old(box, {"app.py": "one = 1\n"})
    claude.run("true")
    written = (box.project / "app.py").stat().st_mtime
    (index,) = box.state.glob("histories/*/baselines/*/index")
    os.utime(index, (written, written))  # git compares the content of each file that is as new as its index
    monkeypatch.setattr(inventory, "_SETTLING_SECONDS", -1)
    claude.run("true")
    assert index.stat().st_mtime > written + 1


@pytest.mark.usefixtures("settled")
def test_a_large_checkout_is_not_copied_and_goes_back(box, claude, monkeypatch):
    monkeypatch.setattr(scanner, "_MOST_STALE", 5)
    commit_old(box, {f"old/{number}.txt": f"old {number}\n" for number in range(20)})
    shell(box, "git switch -qc other; git mv old new; sed -i s/old/new/ new/*; git commit -qam New; git switch -q main")
    time.sleep(0.05)
    before = files_in(box.project)
    claude.run("git switch -q other; sleep .05")
    assert not blob_path(box, b"new 1\n").exists()
    handrail(box, "rewind", "-y")
    assert (files_in(box.project), box.git("status", "--short", "--branch")) == (before, "## main")


@posix_only("a time of change that no program can set")
@pytest.mark.parametrize("is_tracked", [True, False])
def test_a_write_that_keeps_size_and_date_is_seen(box, claude, is_tracked):
    commit_old(box, {"notes.md": WORDS}) if is_tracked else box.write("notes.md", WORDS)
    claude.run("true")
    shell(box, "cp -p notes.md old; tr a-y b-z < old > notes.md; touch -r old notes.md; rm old")
    later = (box.project / "notes.md").read_text()
    claude.run("rm notes.md")
    undo(box)
    assert (box.project / "notes.md").read_text() == later


def test_the_store_is_private(box, claude):
    box.commit({"a": "1"})
    claude.run("echo new > b")
    assert os.name == "nt" or box.state.stat().st_mode & 0o077 == 0
