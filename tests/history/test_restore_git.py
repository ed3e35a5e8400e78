"""Refs, stashes, the index and whole repositories come back, whatever a program did to them."""

import os
import shutil

import pytest

from tests.support import installed, require
from tests.support.tracking import shell
from tests.support.undo import collect_garbage, files_in, handrail, picture, steps, undo

PRUNE = "git -c gc.reflogExpireUnreachable=now gc -q --prune=now"


@pytest.fixture(params=["sha1", "sha256"])
def either_hash(box, request):
    box.git("init", "-q", "-b", "main", f"--object-format={request.param}")


@pytest.fixture
def new_git(box, monkeypatch):
    box.env["PATH"] = f"{installed('new-git/bin/git').parent}{os.pathsep}{box.env['PATH']}"
    monkeypatch.setenv("PATH", box.env["PATH"])


def commit(box, files):
    """GitPython reads neither SHA-256 nor reftable."""
    if not (box.project / ".git").exists():
        box.git("init", "-q", "-b", "main")
    for name, content in files.items():
        box.write(name, content)
    shell(box, "git add -A; git commit -qm Change --allow-empty")


def branch(box, name, files):
    box.git("switch", "-q", "-c", name)
    commit(box, files)
    box.git("switch", "-q", "main")


def stash(box, text):
    box.write("a", text)
    box.git("stash", "push", "-q", "-m", text)


def undo_last(box):
    """The latest step with more in it than the user's collecting of garbage."""
    return undo(box, [step for step in steps(box) if step.actor != "user"][-1].id)


def round_trip(box, claude, script, *, top=None):
    """Destroy, collect the garbage and undo. Then undo the undo, and undo that."""
    top = top or box.project
    before = picture(top)
    claude.run(f"cd '{top}'; {script}; {PRUNE}")
    after = picture(top)
    assert after != before
    for expected in (before, after, before):
        undo_last(box)
        assert picture(top) == expected
        collect_garbage(box, top)
    shutil.rmtree(box.state)
    box.git("fsck", "--strict", cwd=top)


@pytest.mark.usefixtures("either_hash")
def test_the_split_between_staged_and_unstaged_returns(box, claude):
    commit(box, dict.fromkeys(["both", "staged", "unstaged", "removed", "deleted", "renamed", "untracked", "x"], "1\n"))
    for name in ("both", "staged", "new", "new-then-deleted"):
        box.write(name, f"staged {name}\n")
    shell(box, "chmod +x x; git add -A; git rm -q removed; git rm -q --cached untracked; git mv renamed 'other name'")
    for name in ("both", "unstaged", "announced", "untracked"):
        box.write(name, f"on disk {name}\n")
    shell(box, "git add -N announced; rm deleted new-then-deleted")
    round_trip(box, claude, "git reset --hard")


def test_no_filter_or_line_ending_rule_touches_what_is_saved(box, claude):
    shell(box, "git init -qb main; git config filter.up.clean 'tr a-z A-Z'; git config filter.up.smudge cat")
    attributes = "*.txt text eol=crlf ident\n*.up filter=up\n"
    commit(box, {".gitattributes": attributes, "d/a.txt": "a\r\n", "d/clean.txt": "c\r\n", "d/clean.up": "quiet\n"})
    box.write("d/a.txt", "mixed\r\nends\n$Id: mine $\n")
    box.write("d/b.up", "MiXed\n")
    box.git("add", "d")
    round_trip(box, claude, "git rm -qrf d")


@pytest.mark.parametrize("flag", ["--skip-worktree", "--assume-unchanged"])
def test_a_file_that_git_is_told_to_overlook_returns_with_its_flag(box, claude, flag):
    commit(box, {"settings": "host = example\n"})
    box.git("update-index", flag, "settings")
    box.write("settings", "password = only here\n")
    flags = box.git("ls-files", "-v")
    round_trip(box, claude, "rm .git/index; git reset -q --hard")
    assert box.git("ls-files", "-v") == flags


def test_an_lfs_file_gets_its_content_back_without_a_copy(box, claude):
    require("git-lfs")
    shell(box, "git init -qb main; git lfs install --local; git lfs track '*.png'")
    os.utime(box.write("logo.png", image := os.urandom(90_000)), (1, 1))
    commit(box, {})
    box.configure("checkpoints: {max_mb: 0.05}")
    claude.run("echo '* text=auto' > .gitattributes; echo junk > logo.png")
    handrail(box, "rewind", "-y")
    assert (box.project / "logo.png").read_bytes() == image


def test_work_done_since_on_other_files_is_left_alone(box, claude):
    commit(box, dict.fromkeys(["lost", "edited", "staged", "committed", "dropped"], "1"))
    box.write("lost", "my own work")
    claude.run("git reset --hard")
    (box.project / "dropped").unlink()
    commit(box, {"committed": "2", "added": "2"})
    for name in ("staged", "staged new", "edited", "untracked"):
        box.write(name, f"later {name}")
    box.git("add", "staged", "staged new")
    expected = picture(box.project)
    undo(box, 1)
    now = picture(box.project)
    assert now["files"].pop("lost")[1] == b"my own work"
    del expected["files"]["lost"]
    assert (now["files"], now["index"], now["refs"]) == (expected["files"], expected["index"], expected["refs"])


@pytest.mark.parametrize(
    "script",
    [
        "git checkout other -- d",
        "git reset --hard HEAD~",
        "git reset --hard other",
        "git checkout -f other",
        "git checkout -f -B main other",
        "git stash -u; git rebase -q other; git stash clear",
        "git commit -qa --amend -m Amended",
        "git branch -m other other/renamed",
        "git switch -q --detach; git commit -qam Detached",
    ],
)
def test_moves_of_head_and_of_branches(box, claude, script):
    commit(box, {"d/a": "1", "d/clean": "1", "old/file": "1", "swap": "file"})
    branch(box, "other", {"d/a": "2", "d/clean": "2", "d/sub/extra": "3"})
    box.git("rm", "-qr", "old", "swap")
    commit(box, {"new/file": "2", "swap/now": "folder"})
    box.write("d/a", "mine")
    round_trip(box, claude, script)


def test_commits_on_a_detached_head(box, claude):
    commit(box, {"a": "1"})
    box.git("switch", "-q", "--detach")
    commit(box, {"only here": "x"})
    round_trip(box, claude, "git switch -q main")


@pytest.mark.usefixtures("either_hash")
def test_branches_and_tags_return_with_their_commits_and_upstreams(box, claude):
    commit(box, {"a": "1"})
    branch(box, "v1.x/topic", {"b": "2"})
    shell(box, "git branch --set-upstream-to=main v1.x/topic; git tag -am Notes release v1.x/topic")
    round_trip(box, claude, "git branch -D v1.x/topic; git tag -d release")
    assert box.git("rev-parse", "--abbrev-ref", "v1.x/topic@{upstream}") == "main"


def test_a_branch_whose_name_is_taken_again_stays_and_its_old_commit_is_given(box, claude):
    commit(box, {"a": "1"})
    branch(box, "topic", {"b": "1"})
    old = box.git("rev-parse", "topic")
    claude.run("git branch -D topic")
    shell(box, f"git switch -qc topic; {PRUNE}")
    before = picture(box.project)
    assert f"git branch old {old[:12]}" in undo(box, 1, status=1)
    assert picture(box.project) == before
    assert box.git("show", f"{old}:b") == "1"


@pytest.mark.parametrize("take_up", ["git switch -q topic", "git worktree add -q ../tree topic"])
def test_a_branch_is_not_deleted_from_under_a_work_tree(box, claude, take_up):
    commit(box, {"a": "1"})
    claude.run("git branch topic")
    shell(box, take_up)
    assert "checked out since" in undo(box, 1, status=1)
    assert box.git("branch", "--list", "topic")


@pytest.mark.parametrize("tree", ["trees/topic", "../tree"])
def test_a_new_worktree_goes_with_its_branch(box, claude, tree):
    commit(box, {"a": "1", "src/b": "1"})
    before = picture(box.project)
    claude.call(f"git worktree add -q -b topic {tree}")
    claude.call(f"echo 2 > {tree}/a")
    assert box.cli("rewind", "--yes").returncode == 0
    assert picture(box.project) == before
    assert not (box.project / tree).exists()
    assert len(box.git("worktree", "list").splitlines()) == 1


@pytest.mark.parametrize("command", ["git worktree add -q -b topic tree", "git clone -q . tree"])
def test_a_new_checkout_that_was_worked_in_stays_whole(box, claude, command):
    commit(box, {"a": "1", "src/b": "1"})
    claude.call(command)
    box.write("tree/a", "mine")
    assert "worked in since" in undo(box, 1, status=1)
    assert box.git("status", "--short", cwd=box.project / "tree") == "M a"


@pytest.mark.parametrize("dropped", [[0], [1], [2], [2, 0], [2, 1, 0]])
def test_stashes_return_to_their_places(box, claude, dropped):
    commit(box, {"a": "1"})
    for text in ("oldest", "middle", "newest"):
        stash(box, text)
    round_trip(box, claude, "; ".join(f"git stash drop -q {number}" for number in dropped))


@pytest.mark.usefixtures("either_hash")
def test_newer_stashes_stay_on_top(box, claude):
    commit(box, {"a": "1"})
    box.write("untracked", "u")
    box.git("stash", "push", "-q", "-u", "-m", "lost")
    claude.run("git stash clear")
    stash(box, "newer")
    collect_garbage(box)
    undo(box, 1)
    assert box.git("stash", "list", "--format=%gs").splitlines() == ["On main: newer", "On main: lost"]
    assert box.git("show", "stash@{1}^3:untracked") == "u"


def test_a_half_resolved_merge_returns(box, claude):
    commit(box, {"a": "1\n", "b": "1\n"})
    branch(box, "other", {"a": "2\n", "b": "2\n", "c": "new\n"})
    commit(box, {"a": "3\n", "b": "3\n"})
    shell(box, "git merge other || echo resolved > a; git add a")
    round_trip(box, claude, "git reset --hard")
    assert box.git("rev-parse", "MERGE_HEAD") == box.git("rev-parse", "other")


def test_a_rebase_that_was_aborted_can_go_on(box, claude):
    commit(box, {"a": "1\n"})
    branch(box, "other", {"a": "2\n"})
    commit(box, {"a": "3\n"})
    shell(box, "git rebase other || echo resolved > a; git add a")
    claude.run("git rebase --abort")
    undo(box, 1)
    shell(box, "GIT_EDITOR=true git rebase --continue")
    assert (box.git("show", "main:a"), box.git("rev-parse", "main~")) == ("resolved", box.git("rev-parse", "other"))


def test_a_repository_with_no_commit(box, claude):
    shell(box, "git init -qb main; echo mine > a; git add a")
    round_trip(box, claude, "git rm -qf a")


def test_a_shallow_clone(box, claude):
    commit(box, {"a": "1"})
    branch(box, "side", {"b": "1"})
    commit(box, {"a": "2"})
    clone = box.project / "clone"
    box.git("clone", "-q", "--depth=1", box.project.as_uri(), str(clone))
    shell(box, "cd clone; git switch -qc side; echo 1 > b; git add b; git commit -qm B; git switch -q main")
    round_trip(box, claude, "git branch -D side", top=clone)


def test_a_sparse_checkout_is_not_filled_in(box, claude):
    commit(box, {"in/a": "1", "out/b": "1"})
    box.git("sparse-checkout", "set", "in")
    box.write("in/a", "mine")
    round_trip(box, claude, "git reset --hard")


DAMAGE = [
    "rm -rf .git",
    "rm -rf .git ./*",
    "rm -rf .git; git init -q; git add -A; git commit -qm Fresh",
    "rm -rf .git/objects/*",
    "rm .git/HEAD",
    "echo rubbish > .git/index",
    ": > .git/refs/heads/main",
    "echo '[[' >> .git/config",
    r"find . -type f -exec sed -i 's/[a-m]/x/' {} +",
    "for each in $(find .git/objects -type f); do chmod +w $each; echo x > $each; done",
]


def assert_survives(box, claude, script):
    branch(box, "topic", {"b": "2"})
    box.git("gc", "-q")
    commit(box, {"a": "loose"})
    stash(box, "stashed")
    box.write(".git/hooks/pre-push", "#!/bin/sh\nexec ./checks\n").chmod(0o755)
    before = picture(box.project), files_in(box.project / ".git/hooks"), box.git("reflog")
    claude.run(script)
    undo(box, 1)
    assert (picture(box.project), files_in(box.project / ".git/hooks"), box.git("reflog")) == before
    box.git("fsck", "--full")


@pytest.mark.parametrize("script", DAMAGE)
def test_the_repository_survives_damage(box, claude, script):
    commit(box, {"a": "1", "photo": os.urandom(50_000)})
    assert_survives(box, claude, script)


@pytest.mark.parametrize("script", [DAMAGE[1], DAMAGE[-2]])
@pytest.mark.parametrize("form", ["--object-format=sha256", "--ref-format=reftable"])
@pytest.mark.usefixtures("new_git")
def test_so_does_one_in_a_newer_format(box, claude, form, script):
    box.git("init", "-q", "-b", "main", form)
    commit(box, {"a": "1", "photo": os.urandom(50_000)})
    before, heads = files_in(box.project), box.git("log", "--all", "--format=%H %D")
    claude.run(script)
    undo(box, 1)
    assert (files_in(box.project), box.git("log", "--all", "--format=%H %D")) == (before, heads)
    box.git("fsck", "--full")


def test_a_branch_in_the_place_of_a_folder_of_branches_survives_too(box, claude):
    commit(box, {"a": "1"})
    box.git("branch", "fix/a")
    claude.run("git branch -d fix/a; git switch -qc fix")
    before = picture(box.project)
    claude.run("rm -rf .git")
    undo(box, 2)
    assert picture(box.project) == before


def test_gits_own_files_are_not_tracked_one_by_one(box, claude):
    commit(box, {"__init__.py": ""})
    box.write("__init__.py", "by the user\n")
    before = picture(box.project)
    lock = box.write(".git/index.lock")
    claude.call("rm -f .git/index.lock .git/index && git add -A && git commit -qm Work")
    handrail(box, "rewind", "-y")
    assert (picture(box.project), lock.exists()) == (before, False)


def test_objects_past_the_budget_are_kept_by_hard_links(box, claude):
    box.configure("checkpoints: {max_mb: 0.5}")
    commit(box, {"a": "1", "video": os.urandom(900_000)})
    assert_survives(box, claude, "rm -rf .git ./*")


def test_on_another_disk_the_unpushed_commits_of_a_large_repository_are_kept(box, claude, monkeypatch):
    def refuse(*_):
        raise OSError(18, "Invalid cross-device link")

    box.configure("checkpoints: {max_mb: 0.5}")
    commit(box, {"video": os.urandom(900_000)})
    shell(box, "git clone -q --bare . ../origin; git remote add origin ../origin; git fetch -q")
    branch(box, "topic", {"b": "unpushed"})
    box.git("gc", "-q")
    monkeypatch.setattr(os, "link", refuse)
    claude.run(f"git branch -D topic; {PRUNE}")
    assert "too large to copy to another disk" in claude.before.message
    undo(box, 1)
    assert box.git("show", "topic:b") == "unpushed"


def test_replacing_a_repository_can_be_taken_back_too(box, claude):
    commit(box, {"a": "1"})
    round_trip(box, claude, "rm -rf .git; git init -qb other; git add -A; git commit -qm Fresh")


def test_a_repository_is_not_laid_over_a_successor_with_work_of_its_own(box, claude):
    commit(box, {"a": "1"})
    before = picture(box.project)
    claude.run("rm -rf .git; git init -qb main")
    shell(box, "git add -A; git commit -qm Later")
    successor = picture(box.project)
    assert "has changed since" in undo(box, 1, status=1)
    assert picture(box.project) == successor
    undo(box, 1, "--force")
    assert picture(box.project) == before


@pytest.mark.parametrize("script", ["rm -rf vendor", "rm -rf vendor/.git", "mv vendor elsewhere"])
def test_a_nested_repository_returns_whole(box, claude, script):
    commit(box, {".gitignore": "vendor\nelsewhere\n"})
    shell(box, "git init -q vendor; cd vendor; echo clean > clean; git add .; git commit -qm Start; echo mine > new")
    before = picture(box.project / "vendor")
    claude.run(script)
    undo(box, 1)
    assert picture(box.project / "vendor") == before
    assert sorted(os.listdir(box.project)) == [".git", ".gitignore", "vendor"]


@pytest.mark.parametrize("script", ["git worktree remove --force '../linked: tree'", "rm -rf '../linked: tree'"])
@pytest.mark.parametrize("form", ["--ref-format=files", "--ref-format=reftable"])
@pytest.mark.usefixtures("new_git")
def test_a_removed_worktree_returns_attached(box, claude, script, form):
    box.git("init", "-q", "-b", "main", form)
    commit(box, {"a": "1", "clean/b": "1"})
    tree = box.home / "linked: tree"
    box.git("worktree", "add", "-q", "-b", "topic", str(tree))
    shell(box, f"cd '{tree}'; echo staged > a; git add a; echo mine | tee a new")
    before, main = picture(tree), picture(box.project)
    claude.call(f"{script}; {PRUNE}")
    undo(box, 1)
    assert (picture(tree), picture(box.project)) == (before, main)
    assert "prunable" not in box.git("worktree", "list")


@pytest.mark.parametrize("script", ["rm -rf lib", "rm -rf lib .git", "git submodule -q deinit -f lib"])
def test_a_submodule_returns(box, claude, script):
    commit(box, {"a": "1"})
    shell(box, "git clone -q . ../library; git -c protocol.file.allow=always submodule -q add ../library lib")
    commit(box, {})
    box.write("lib/new", "mine")
    before = picture(box.project), picture(box.project / "lib")
    claude.run(script)
    undo(box, 1)
    assert (picture(box.project), picture(box.project / "lib")) == before


@pytest.mark.parametrize("command", [["undo", "1"], ["undo"], ["rewind"]])
def test_a_held_index_lock_costs_only_the_index_until_it_is_gone(box, claude, command):
    commit(box, {"a": "1"})
    path = box.write("a", "mine")
    box.git("add", "a")
    before = picture(box.project)
    claude.run("git reset --hard")
    lock = box.write(".git/index.lock")
    assert "index.lock" in handrail(box, *command, "--dry-run", status=1)
    handrail(box, *command, "--yes", status=1)
    assert path.read_text() == "mine"
    lock.unlink()
    handrail(box, *command, "--yes")
    assert picture(box.project) == before


def test_a_branch_that_came_back_does_not_stand_for_its_namesake_in_another_repository(box, claude):
    commit(box, {".gitignore": "lib\n"})
    make_topic = "git switch -qc topic; echo work > work; git add work; git commit -qm Work; git switch -q main"
    shell(box, f"{make_topic}; git init -q -b main lib; cd lib; git commit -qm Start --allow-empty; {make_topic}")
    before = picture(box.project / "lib")
    claude.run("git branch -D topic; git -C lib branch -D topic")
    shell(box, "git -C lib branch topic")
    assert "that name is taken again" in undo(box, status=1)
    shell(box, "git -C lib branch -m topic other")
    undo(box)
    shell(box, "git -C lib branch -d other")
    assert picture(box.project / "lib") == before


@pytest.mark.usefixtures("new_git")
def test_neither_a_snapshot_nor_a_dry_run_writes_to_the_repository_and_no_hook_ever_runs(box, claude):
    commit(box, {"a": "1", "clean": "1"})
    branch(box, "topic", {"b": "2"})
    stash(box, "stashed")
    shell(box, "echo staged > a; git add a")
    for event in ("reference-transaction", "post-index-change", "post-checkout"):
        box.write(f".git/hooks/{event}", f"#!/bin/sh\ntouch '{box.tmp}/ran'\n").chmod(0o755)
        shell(
            box, f"git config hook.my-{event}.event {event}; git config hook.my-{event}.command 'touch $TMPDIR/ran #'"
        )

    def stamps():
        return {path: path.stat().st_mtime_ns for path in (box.project / ".git").rglob("*")}

    untouched = stamps()
    call = claude.begin()
    assert (stamps(), os.listdir(box.tmp)) == (untouched, [])
    shell(box, f"git reset --hard; git branch -D topic; git stash clear; git rm -q clean; {PRUNE}; rm $TMPDIR/ran")
    untouched = stamps()
    claude.end(call)
    undo(box, "--dry-run", 1)
    assert stamps() == untouched
    undo(box, 1)
    assert "ran" not in os.listdir(box.tmp)
