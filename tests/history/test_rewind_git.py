"""Going back where git is involved: what is pushed or someone else's stays, and the rest fits the HEAD that is left."""

import random

import pytest

from tests.support import require
from tests.support.tracking import Claude, shell
from tests.support.undo import handrail, picture, undo

LINES = "".join(f"line {number}\n" for number in range(1, 11))
THEIRS = LINES.replace("line 2", "theirs")
MINE, CLAUDES = "sed -i 's/line 2/mine/' app.py", "sed -i 's/line 9/Claude/' app.py"
LONG_AGO = "GIT_COMMITTER_DATE='1000000000 +0000'"


@pytest.fixture
def claude(box):
    box.commit({"app.py": LINES, "old.py": "old\n"})
    box.write("notes.md", "notes\n")
    return Claude(box)


def changed(box):
    return box.git("status", "--short", "-uno")


def colleague(box, script="sed -i 's/line 2/theirs/' app.py"):
    shell(box, f"cd ../theirs; git pull -q --rebase; {script}; {LONG_AGO} git commit -qam More; git push -q")


@pytest.fixture
def origin(box, claude):
    shell(
        box, "git clone -q --bare . ../origin; git remote add origin ../origin; git fetch -q; git branch -u origin/main"
    )
    shell(
        box, "git clone -q ../origin ../theirs; cd ../theirs; echo theirs > theirs.py; git add .; git commit -qm Theirs"
    )


@pytest.mark.parametrize(
    "commands",
    [
        ["echo 1 >> app.py", "git commit -qam Work"],
        ["git rm -q old.py"],
        ["git switch -qc topic", "echo 1 >> app.py", "git add -A && git commit -qm Work", "git switch -q main"],
        ["git stash -u"],
        ["echo 1 >> app.py && git commit -qam One && git tag v1", "git commit -q --amend -m Two"],
    ],
)
@pytest.mark.usefixtures("origin")
def test_commits_branches_and_staging_go_back_too(box, claude, commands):
    before = picture(box.project)
    for command in commands:
        claude.call(command)
    handrail(box, "rewind", "-y")
    assert picture(box.project) == before


def test_a_turn_that_only_commits_goes_back_with_the_work_that_it_recorded(box, claude):
    before = picture(box.project)
    claude.call("echo 1 >> app.py")
    claude.prompt()
    claude.call("git commit -qam Work")
    assert "2 turns" in handrail(box, "rewind", "-y")
    assert picture(box.project) == before


@pytest.mark.usefixtures("origin")
def test_a_rebase_onto_pushed_commits_goes_back(box, claude):
    shell(
        box,
        f"echo mine >> app.py; git commit -qam Mine; cd ../theirs;{LONG_AGO} git commit -q --amend -m Old; git push -q",
    )
    box.git("fetch")
    before = picture(box.project)
    claude.call("git rebase -q origin/main")
    handrail(box, "rewind", "-y")
    assert picture(box.project) == before


@pytest.mark.parametrize(
    ("later", "reason"),
    [("git push -q", "a remote has its commits"), ("git commit -q --allow-empty -m Mine", "moved since")],
)
@pytest.mark.usefixtures("origin")
def test_a_commit_that_was_pushed_or_built_on_stays_and_it_says_so(box, claude, later, reason):
    old = box.git("rev-parse", "HEAD")
    claude.call("echo 1 >> app.py")
    claude.call("git add app.py")
    claude.call("git commit -qm Work")
    shell(box, later)
    head = box.git("rev-parse", "HEAD")
    said = handrail(box, "rewind", "-y", status=1)
    assert reason in said
    assert old[:12] in said
    assert (box.git("rev-parse", "HEAD"), box.git("status", "--short", "-uno")) == (head, "M app.py")
    assert (box.project / "app.py").read_text() == LINES


@pytest.mark.parametrize(("push", "tags"), [("git push -q --follow-tags", "v1"), ("true", "")])
@pytest.mark.usefixtures("origin")
def test_the_tag_of_a_release_stays_if_its_commit_was_pushed(box, claude, push, tags):
    for command in ("echo 1 >> app.py; git commit -qam Release", "git tag -am Notes v1", push):
        claude.call(command)
    handrail(box, "rewind", "-y", status=1 if tags else 0)
    assert box.git("tag") == tags


@pytest.mark.usefixtures("origin")
def test_a_colleagues_fetched_tag_stays_and_claudes_own_on_an_old_commit_goes(box, claude):
    shell(box, "cd ../theirs; git tag theirs; git push -q --tags origin main")
    claude.call("git tag backup")
    claude.call("git fetch -q")
    claude.write("app.py", "bad edit\n")
    handrail(box, "rewind", "-y", status=None)
    assert box.git("tag") == "theirs"


@pytest.mark.parametrize(
    ("there", "back"),
    [("git stash", "git stash pop"), ("git switch -qc topic", "git switch -q main"), ("git add app.py", "git reset")],
)
def test_what_a_turn_did_and_undid_in_git_does_not_bring_it_up_again(box, claude, there, back):
    claude.call("echo 1 >> old.py")
    claude.prompt()
    for command in ("echo 2 >> app.py", there, back):
        claude.call(command)
    handrail(box, "rewind", "-y")
    shell(box, "git switch -qc mine")
    assert "Claude's turn of" in handrail(box, "rewind", "-y")
    assert box.git("status", "--short", "-uno") == ""


@pytest.mark.usefixtures("origin")
def test_a_broken_remote_branch_does_not_make_a_commit_count_as_pushed(box, claude):
    old = box.git("rev-parse", "HEAD")
    claude.call("echo 1 >> app.py; git commit -qam Work")
    box.write(".git/refs/remotes/origin/broken", "1" * 40 + "\n")
    assert f"to commit {old[:7]}" in handrail(box, "rewind", "--dry-run")


@pytest.mark.usefixtures("origin")
def test_a_colleagues_pulled_commit_stays(box, claude):
    shell(box, "cd ../theirs; git push -q")
    claude.call("git pull -q")
    claude.write("app.py", "bad edit\n")
    handrail(box, "rewind", "-y", status=1)
    assert (box.git("log", "-1", "--format=%s"), box.git("status", "--short", "-uno")) == ("Theirs", "")


@pytest.mark.parametrize("converts", ["false", "true"])
@pytest.mark.parametrize("ending", ["", " && git commit -qam Work", " && git commit -qam Work && git push -q"])
@pytest.mark.usefixtures("origin")
def test_of_a_pull_and_an_edit_in_one_call_only_the_edit_goes(box, claude, converts, ending):
    shell(box, f"git config core.autocrlf {converts}; rm app.py; git checkout app.py")
    colleague(box)
    claude.call(f"git pull -q && {CLAUDES}{ending}")
    handrail(box, "rewind", "-y", status=1)
    assert (box.project / "app.py").read_bytes().decode() == THEIRS.replace(
        "\n", "\r\n" if converts == "true" else "\n"
    )


@pytest.mark.usefixtures("origin")
def test_a_pulled_line_that_the_user_has_edited_since_is_no_conflict(box, claude):
    colleague(box)
    claude.call(CLAUDES)
    claude.call("git pull -q --rebase --autostash")
    shell(box, "sed -i 's/theirs/mine/' app.py")
    handrail(box, "rewind", "-y", status=1)
    assert (box.project / "app.py").read_text() == LINES.replace("line 2", "mine")


@pytest.mark.usefixtures("origin")
def test_a_file_in_lfs_that_was_pulled_and_edited_stays(box, claude):
    require("git-lfs")
    shell(box, "git lfs install --local; git lfs track '*.bin'; seq 999 > a.bin")
    shell(box, "git add .gitattributes a.bin; git commit -qm Add; git push -q")
    colleague(box, "git lfs install --local; git lfs pull; seq 2000 > a.bin")
    claude.call("git pull -q && echo Claude >> a.bin")
    assert "Keeps a.bin" in handrail(box, "rewind", "-y", status=1)
    assert (box.project / "a.bin").read_text().endswith("2000\nClaude\n")


@pytest.mark.parametrize(
    ("command", "later"),
    [
        (f"{CLAUDES} && git commit -qam Work", "git reset -q HEAD~2"),
        (f"{CLAUDES} && git reset -q --soft HEAD~1 && git commit -qam Squashed", "git push -q"),
        (f"{CLAUDES} && git commit -qa --amend -m Amended", "git push -q"),
    ],
)
@pytest.mark.usefixtures("origin")
def test_the_users_lines_stay_when_their_commit_is_squashed_or_undone(box, claude, command, later):
    shell(box, f"{MINE}; git commit -qam Mine")
    claude.call(command)
    shell(box, later)
    handrail(box, "rewind", "-y", status=1)
    assert (box.project / "app.py").read_text() == LINES.replace("line 2", "mine")


@pytest.mark.usefixtures("origin")
def test_claudes_own_commit_is_not_taken_for_a_colleagues_after_a_rewind_has_returned_to_it(box, claude):
    claude.call("sed -i '9s/.*/one/' app.py && git commit -qam One && git push -q")
    claude.prompt()
    claude.call("sed -i '9s/.*/two/' app.py && git commit -qam Two")
    handrail(box, "rewind", "-y")
    handrail(box, "rewind", "-y", status=1)
    assert (box.project / "app.py").read_text() == LINES


@pytest.mark.parametrize("command", ["git revert --no-edit HEAD", "git reset --hard HEAD~1", "git merge -q other"])
def test_a_named_file_goes_back_without_its_commit(box, claude, command):
    shell(box, f"{MINE}; git commit -qam Mine; git switch -qc other; {CLAUDES}; git commit -qam Other; git switch -q -")
    claude.call(command)
    handrail(box, "rewind", "-y", "app.py")
    assert (box.project / "app.py").read_text() == LINES.replace("line 2", "mine")


@pytest.mark.parametrize("theirs", ["git rm -q app.py", "sed -i 's/line 2/theirs/' app.py"])
@pytest.mark.usefixtures("origin")
def test_lost_work_returns_as_it_was_if_it_does_not_fit_the_colleagues(box, claude, theirs):
    colleague(box, theirs)
    shell(box, MINE)
    claude.call("git fetch -q && git reset --hard origin/main")
    undo(box, status=1)
    assert (box.project / "app.py").read_text() == LINES.replace("line 2", "mine")


@pytest.mark.parametrize(
    ("command", "later"),
    [
        ("git add app.py", "git commit -q --allow-empty -m Mine old.py"),
        ("git commit -qam Work", "cd tree; git commit -qm Mine --allow-empty"),
    ],
)
def test_a_commit_of_other_files_leaves_nothing_of_claudes_staged(box, claude, command, later):
    shell(box, "git worktree add -q tree")
    claude.call(f"{CLAUDES} && {command}")
    shell(box, later)
    handrail(box, "rewind", "-y")
    assert changed(box) == ""


def test_what_was_staged_returns_from_a_stash_after_a_commit_of_other_files(box, claude):
    shell(box, f"{MINE}; git add app.py; sed -i 's/mine/later/' app.py")
    claude.call("git stash")
    shell(box, "echo 1 >> old.py; git commit -qam Mine")
    handrail(box, "rewind", "-y")
    assert ("mine" in box.git("show", ":app.py"), "later" in (box.project / "app.py").read_text()) == (True, True)


@pytest.mark.parametrize("paths", [[], ["app.py"]])
@pytest.mark.parametrize("staging", ["true", "git add app.py"])
@pytest.mark.usefixtures("origin")
def test_an_edit_that_a_reset_to_upstream_destroyed_returns_beside_the_colleagues(box, claude, staging, paths):
    colleague(box)
    shell(box, f"echo mine >> app.py; {staging}")
    claude.call("git fetch -q && git reset --hard origin/main")
    undo(box, *paths, status=0 if paths else 1)
    assert ((box.project / "app.py").read_text(), changed(box)) == (f"{THEIRS}mine\n", "M app.py")
    assert box.git("diff", "--cached") == ""


@pytest.mark.parametrize("by_claude", [True, False])
@pytest.mark.parametrize(
    ("way", "ending"),
    [("--no-rebase", "git commit -qam Merge"), ("--rebase", "git add -u; GIT_EDITOR=true git rebase --continue")],
)
@pytest.mark.usefixtures("origin")
def test_a_pull_with_a_conflict_stays_whole_once_it_is_pushed(box, claude, way, ending, by_claude):
    colleague(box)
    shell(box, "sed -i 's/line 2/mine/' app.py; git commit -qam Mine")
    claude.call(f"git pull -q {way} || true")
    claude.write("app.py", LINES.replace("line 2", "both"))
    claude.call(ending) if by_claude else shell(box, ending)
    box.git("push")
    merged = picture(box.project)
    claude.write("bad.py", "bad\n")
    handrail(box, "rewind", "-y", status=None)
    assert picture(box.project) == merged


@pytest.mark.parametrize("command", ["rebase", "rebase --apply", "merge", "cherry-pick main..other"])
def test_an_operation_that_has_stopped_at_a_conflict_leaves_no_trace(box, claude, command):
    shell(box, "git switch -qc other; echo a > old.py; git commit -qam A; git commit -qm Next --allow-empty")
    shell(box, "git switch -q main; echo b > old.py; git commit -qam B")
    before = box.git("status")
    claude.call(f"git {command} other || true")
    during = box.git("status")
    number = handrail(box, "rewind", "-y").split()[-1]
    assert (box.git("status"), list(box.project.glob(".git/[rs]e[bq]*"))) == (before, [])
    undo(box, number)
    assert box.git("status") == during


@pytest.mark.parametrize("users", ["git pull -q", "git switch -qc old; git reset -q --hard origin/main"])
@pytest.mark.usefixtures("origin")
def test_what_the_user_does_in_git_while_tests_run_stays(box, claude, users):
    colleague(box, "git rm -q old.py")
    box.git("fetch")
    claude.write("new.py", "new\n")
    claude.run(users, shown_as="npm test")
    handrail(box, "rewind", "-y")
    assert box.git("status", "--short") == "?? notes.md"


@pytest.mark.parametrize("users", ["git pull -q", "echo 1 >> app.py; git commit -qam Mine", "git mv old.py new.py"])
@pytest.mark.usefixtures("origin")
def test_the_undo_of_a_users_deletion_leaves_their_work_in_git_alone(box, claude, users):
    colleague(box)
    claude.prompt()
    shell(box, users)
    expected = picture(box.project)
    shell(box, "rm notes.md")
    undo(box)
    assert picture(box.project) == expected


@pytest.mark.parametrize(
    ("name", "commands"),
    [
        ("dev.db", ["git stash -u"]),
        ("dist/page.html", ["git stash -a"]),
        ("tracked.db", ["git stash"]),
        ("dev.db", ["git switch -qc wip && git add -A && git commit -qm Save", "git switch -q main"]),
    ],
)
def test_live_state_and_output_return_from_a_stash_or_a_branch_that_goes(box, claude, name, commands):
    box.commit({".gitignore": "dist\n", "tracked.db": "old\n"})
    box.write(name, "mine\n")
    before = picture(box.project)
    for command in commands:
        claude.call(command)
    handrail(box, "rewind", "-y")
    assert picture(box.project) == before


@pytest.mark.parametrize(
    "commands",
    [
        ["git commit -qam Mine"],
        ["git switch -qc topic", "echo 1 >> old.py", "git commit -qm Work old.py", "git switch -"],
    ],
)
def test_a_commit_of_other_work_does_not_take_the_turn_before_along(box, claude, commands):
    claude.write("feature.py", "good\n")
    shell(box, "git add feature.py; git commit -qm Feature; echo mine >> app.py")
    before = picture(box.project)
    claude.prompt()
    for command in commands:
        claude.call(command)
    handrail(box, "rewind", "-y")
    assert picture(box.project) == before


@pytest.mark.usefixtures("origin")
def test_a_pushed_commit_does_not_hold_up_the_next_rewind(box, claude):
    claude.write("first.py", "first\n")
    claude.prompt()
    for command in ("echo 1 >> app.py", "git commit -qam Work", "git push -q"):
        claude.call(command)
    for _ in range(2):
        handrail(box, "rewind", "-y", status=1)
    assert not (box.project / "first.py").exists()


@pytest.mark.parametrize("commands", [["git commit -qam Work"], ["git add -u", "git commit -qm Work"]])
@pytest.mark.parametrize("edit", ["echo 1 >> app.py", "echo 1 >> app.py; echo 1 >> old.py"])
def test_one_file_and_then_the_rest_make_up_one_turn(box, claude, edit, commands):
    claude.write("feature.py", "good\n")
    before = picture(box.project)
    claude.prompt()
    for command in (edit, *commands):
        claude.call(command)
    handrail(box, "rewind", "-y", "app.py")
    handrail(box, "rewind", "-y")
    assert picture(box.project) == before


@pytest.mark.usefixtures("origin")
def test_a_pushed_branch_keeps_its_upstream_and_other_settings_go_back(box, claude):
    for command in ("git switch -qc topic", "echo 1 >> app.py", "git commit -qam Work", "git push -qu origin topic"):
        claude.call(command)
    claude.call("git remote set-url origin ../wrong")
    assert "a remote has its commits" in handrail(box, "rewind", "-y", status=1)
    assert (box.git("config", "branch.topic.remote"), box.git("config", "remote.origin.url")) == ("origin", "../origin")


@pytest.mark.usefixtures("origin")
def test_a_switch_to_a_remotes_branch_goes_back(box, claude):
    shell(box, f"cd ../theirs; {LONG_AGO} git commit -q --amend -m Old; git push -q origin HEAD:topic")
    box.git("fetch")
    before = picture(box.project)
    claude.call("git switch topic")
    handrail(box, "rewind", "-y")
    assert picture(box.project) == before


@pytest.mark.usefixtures("origin")
def test_a_rewind_that_brought_pushed_commits_back_can_be_undone(box, claude):
    shell(box, "echo mine >> app.py; git commit -qam Mine; git push -q")
    claude.call("git reset --hard HEAD~1")
    after = picture(box.project)
    undo(box, handrail(box, "rewind", "-y").split()[-1])
    assert picture(box.project) == after


@pytest.mark.parametrize("command", ["git merge topic", "git merge --squash topic"])
@pytest.mark.usefixtures("origin")
def test_a_stopped_merge_that_stays_with_a_pull_stays_whole(box, claude, command):
    shell(box, f"git switch -qc topic; {MINE}; echo new > new.py; git add new.py; git commit -qam Topic; git switch -")
    colleague(box)
    claude.call(f"git pull -q && {command} || true")
    stopped = picture(box.project)
    handrail(box, "rewind", "-y", status=1)
    assert picture(box.project) == stopped


def test_a_branch_does_not_move_under_a_merge_that_the_user_has_begun(box, claude):
    shell(box, "git switch -qc topic; echo 1 >> old.py; git commit -qam Topic; git switch -")
    claude.call(f"{CLAUDES} && git commit -qam Work")
    shell(box, "git merge --no-commit topic")
    assert "a merge has begun since" in handrail(box, "rewind", "-y", status=1)
    assert box.git("log", "-1", "--format=%s") == "Work"


@pytest.mark.parametrize("command", [f"{CLAUDES} && git add app.py", "git mv app.py main.py", "git rm -q app.py"])
@pytest.mark.usefixtures("origin")
def test_what_was_staged_on_top_of_a_pull_is_unstaged(box, claude, command):
    colleague(box)
    claude.call(f"git pull -q && {command}")
    handrail(box, "rewind", "-y", status=1)
    assert box.git("status", "--short") == "?? notes.md"


@pytest.mark.usefixtures("origin")
def test_a_switch_that_stays_brings_no_line_of_the_old_branch_along(box, claude):
    shell(box, "git switch -qc topic; sed -i 's/line 5/topic/' app.py; git commit -qam Topic")
    colleague(box)
    claude.call(f"git switch -q main && git pull -q && {CLAUDES}")
    handrail(box, "rewind", "-y", status=1)
    assert changed(box) == ""


@pytest.mark.usefixtures("origin")
def test_a_folder_does_not_name_the_files_that_a_pull_brought(box, claude):
    colleague(box)
    claude.call("git pull -q")
    claude.call(CLAUDES)
    handrail(box, "rewind", "-y", ".")
    assert changed(box) == ""


@pytest.mark.parametrize(
    "commands", [["git commit -qam Release && git tag v1"], ["git commit -qam Release", "git tag v1"]]
)
@pytest.mark.usefixtures("origin")
def test_an_unpushed_release_on_top_of_a_pull_goes(box, claude, commands):
    colleague(box)
    for command in ("git pull -q", CLAUDES, *commands):
        claude.call(command)
    handrail(box, "rewind", "-y", status=1)
    assert (box.git("tag"), box.git("log", "-1", "--format=%s")) == ("", "More")


@pytest.mark.parametrize(
    ("name", "commands"),
    [("app.log", ["git stash -u", "git stash pop"]), ("dist/a.js", ["rm -r dist && git commit -qam Work"])],
)
def test_a_log_or_output_that_is_written_again_holds_up_nothing(box, claude, name, commands):
    box.commit({".gitignore": "dist\n"})
    box.write(name, "old\n")
    before = picture(box.project)
    for command in (CLAUDES, *commands):
        claude.call(command)
    box.write(name, "new\n")
    handrail(box, "rewind", "-y")
    box.write(name, "old\n")
    assert picture(box.project) == before


def test_the_diff_passes_over_a_turn_that_only_commits(box, claude):
    claude.call(CLAUDES)
    shell(box, MINE)
    claude.prompt()
    claude.call("git commit -qam Work")
    assert "+Claude" in handrail(box, "diff")


GIT_WORK = (
    *("git add -u", "git commit -qam Work", "git commit -qam Work", "git pull -q --no-rebase --no-edit"),
    *("git pull -q --rebase --autostash", "git push -q", "git stash -q", "git stash pop -q"),
    *("git switch -qc topic", "git switch -q main", "git merge -q --no-edit topic"),
)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.usefixtures("origin")
def test_no_rewind_takes_out_a_line_that_a_colleague_committed_and_each_can_be_undone(box, claude, seed):
    chance, free = random.Random(seed), list(range(0, 120, 3))
    chance.shuffle(free)

    def edit(by):
        return f"sed -i 's/^row {free.pop()}$/{by} {len(free)}/' shared.txt"

    def theirs_in(text):
        return {line for line in text.splitlines() if line.startswith("theirs")}

    shell(box, "seq -f 'row %g' 0 120 > shared.txt; git add shared.txt; git commit -qm Rows; git push -q")
    for _ in range(14):
        if chance.random() < 0.3:
            colleague(box, edit("theirs"))
        if chance.random() < 0.2:
            claude.prompt()
        by = chance.choice(["claude", "claude", "user"])
        script = "; ".join(edit(by) if chance.random() < 0.4 else f"{chance.choice(GIT_WORK)} || true" for _ in "ab")
        print(by, script)
        claude.call(script) if by == "claude" else shell(box, script)
    for _ in range(3):
        before = picture(box.project)
        print(said := handrail(box, "rewind", "-y", status=None))
        committed = theirs_in(box.git("show", "HEAD:shared.txt"))
        assert committed <= theirs_in((box.project / "shared.txt").read_text())
        assert committed <= theirs_in(box.git("show", ":shared.txt"))
        if "To take this back" in said:
            after = picture(box.project)
            print(said := undo(box, said.split()[-1]))
            assert picture(box.project) == before
            undo(box, said.split()[-1])
            assert picture(box.project) == after


def test_branches_of_one_name_that_stay_in_two_repositories_are_both_told(box, claude):
    commit = "for each in a b; do git -C $each commit -q --allow-empty -m {}$each; done"
    shell(box, f"git init -qb main a; git init -qb main b; {commit.format('Start')}")
    claude.run(commit.format("Claude"))
    shell(box, commit.format("Mine"))
    output = undo(box, 1, status=1)
    assert ("branch main in a:" in output, "branch main in b:" in output) == (True, True)
