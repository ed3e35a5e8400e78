"""States of the disk and of git that the labelled workspace does not have. Commands are only shown to the guard."""

import os

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from block_destructive import decide
from handrail.config import Config
from handrail.hooks.guard import examine as examining
from handrail.hooks.guard import unsaved
from handrail.hooks.guard.examine import examine
from handrail.simulate import disk


def judge(box, command):
    config, project = Config().guard, str(box.project)
    return decide(examine(command, "bash", project, project, config), config)


def rule(box, command):
    verdict = judge(box, command)
    return verdict.rule if verdict.decision else ""


@pytest.fixture
def pushed(box):
    box.commit({"a.txt": "1\n", "b.txt": "1\n"})
    box.git("init", "-q", "--bare", box.home / "origin.git")
    box.git("remote", "add", "origin", box.home / "origin.git")
    box.git("push", "-qu", "origin", "main")
    return box


@pytest.fixture
def topic(pushed):
    pushed.git("switch", "-qc", "topic")
    pushed.commit({"a.txt": "2\n"})
    pushed.commit({"c.txt": "2\n"})
    pushed.git("switch", "-q", "main")
    return pushed


@pytest.mark.parametrize(
    ("command", "stops"),
    [
        ("git checkout --ours a.txt", False),
        ("git restore --theirs a.txt", False),
        ("git merge --abort", False),
        ("git checkout --theirs .", True),
        ("git reset --hard", True),
    ],
)
def test_resolving_a_conflict(topic, command, stops):
    topic.commit({"a.txt": "3\n"})
    topic.git("merge", "topic", check=False)
    topic.write("b.txt", "unrelated\n")
    assert bool(rule(topic, command)) == stops


@pytest.mark.parametrize("merge", [["merge", "--squash", "topic"], ["cherry-pick", "main..topic"], ["merge", "topic"]])
def test_a_merged_pull_requests_branch_may_go(topic, merge):
    topic.git("push", "-q", "origin", "topic")
    assert rule(topic, "git push origin --delete topic") == "git-remote"
    topic.commit({"b.txt": "2\n"})
    topic.git(*merge)
    topic.commit()
    topic.commit({"d.txt": "2\n"})
    assert rule(topic, "git push origin --delete topic && git branch -D topic") == ""


def test_unpushed_commits(pushed):
    pushed.commit({"a.txt": "2\n"})
    assert "1 unpushed commit on main" in judge(pushed, "git reset --hard origin/main").what
    assert rule(pushed, "git reset --hard HEAD~1")
    for command in ("git reset --soft HEAD~1", "git commit --amend", "git branch keep && git reset --hard HEAD~1"):
        assert rule(pushed, command) == ""


def test_an_annotated_tag_that_alone_holds_commits(topic):
    topic.git("tag", "-am", "Release", "v1", "topic")
    assert rule(topic, "git tag -d v1") == rule(topic, "git branch -D topic") == ""
    topic.git("branch", "-D", "topic")
    assert "2 unpushed commits on v1" in judge(topic, "git tag -d v1").what


def test_a_branch_may_go_once_all_its_commits_are_picked(topic):
    assert rule(topic, "git cherry-pick main..topic && git branch -D topic") == ""
    assert rule(topic, "git cherry-pick topic && git branch -D topic") == "unsaved-work"


def test_leaving_a_detached_head_with_commits(pushed):
    pushed.git("switch", "-q", "--detach")
    assert rule(pushed, "git switch main") == ""
    pushed.commit({"a.txt": "2\n"})
    assert rule(pushed, "git switch main") == "unsaved-work"
    assert rule(pushed, "git switch -c keep") == ""


def test_a_stash_that_was_applied_may_go(pushed):
    pushed.write("a.txt", "2\n")
    pushed.git("stash")
    assert rule(pushed, "git stash drop") == "unsaved-work"
    pushed.git("stash", "apply")
    assert rule(pushed, "git stash drop") == ""
    assert rule(pushed, "git stash drop && git checkout .") == "unsaved-work"


def test_a_checkout_overwrites_an_untracked_file(topic):
    topic.write("c.txt", "mine\n")
    assert rule(topic, "git checkout -f") == ""
    assert "c.txt (untracked)" in judge(topic, "git checkout -f topic").what


def test_a_staged_version_that_differs_from_the_file(pushed):
    pushed.write("a.txt", "staged\n")
    pushed.git("add", "a.txt")
    pushed.write("a.txt", "later\n")
    assert rule(pushed, "git add -A && git commit -m x && git reset --hard") == ""
    assert rule(pushed, "git reset") == "unsaved-work"


def test_a_staged_rename_loses_nothing(pushed):
    pushed.git("mv", "a.txt", "z.txt")
    assert rule(pushed, "git reset --hard") == ""


def test_an_alias_from_the_config(pushed):
    pushed.git("config", "alias.co", "checkout")
    pushed.write("a.txt", "2\n")
    assert rule(pushed, "git co .") == "unsaved-work"
    assert rule(pushed, "git co -b new") == ""


def test_another_repository_is_judged_by_its_own_state(pushed):
    other = pushed.project / "vendor" / "other"
    pushed.git("clone", "-q", "-b", "main", pushed.home / "origin.git", other)
    pushed.write("a.txt", "2\n")
    for command in ("rm -rf vendor", "git -C vendor/other reset --hard"):
        assert rule(pushed, command) == ""
    pushed.git("commit", "--allow-empty", "-m", "Only here", cwd=other)
    assert "unpushed commits" in judge(pushed, "rm -rf vendor").what
    assert rule(pushed, "git clean -fd") == ""
    assert rule(pushed, "git clean -ffd") == "unsaved-work"


def test_a_linked_worktree_counts_even_in_a_temp_folder(pushed):
    pushed.git("worktree", "add", "-q", pushed.tmp / "side")
    assert rule(pushed, "git worktree remove --force side") == ""
    pushed.write(pushed.tmp / "side" / "a.txt", "2\n")
    assert rule(pushed, "git worktree remove --force side") == "unsaved-work"
    assert rule(pushed, "git worktree remove side") == ""


def test_without_a_repository(box):
    for name in ("notes.md", "build/a.js", "node_modules/a/b.js"):
        box.write(name, "text")
    assert rule(box, "rm -rf build node_modules; git reset --hard") == ""
    assert rule(box, "rm notes.md") == "unsaved-work"


def test_a_source_folder_named_like_output(box):
    box.commit({"src/build/old.py": "1\n"})
    box.write("src/build/new.py", "1\n")
    assert rule(box, "rm src/build/new.py") == rule(box, "rm -r src/build") == "unsaved-work"


def test_copying_the_same_bytes_loses_nothing(box):
    box.commit({"example": "A=1\n"})
    box.write(".env", "A=1\n")
    assert rule(box, "cp example .env") == ""


def test_a_save_counts_only_if_it_surely_happens(pushed):
    pushed.write("a.txt", "2\n")
    assert rule(pushed, "run-tests && git stash && git reset --hard") == ""
    assert rule(pushed, "run-tests && git stash; git reset --hard") == "unsaved-work"


def test_a_rebuildable_folder_is_not_walked(box, monkeypatch):
    box.commit({".gitignore": "node_modules\n"})
    for number in range(20):
        box.write(f"node_modules/{number}.js", "1")
        box.write(f"notes/{number}.md", "1")
    monkeypatch.setattr(unsaved, "MAX_WALKED", 10)
    assert rule(box, "rm -rf node_modules") == ""
    assert "at least" in judge(box, "rm -rf notes").what


def test_bulk_data_does_not_crowd_out_hand_written_files(box, monkeypatch):
    box.commit()
    for name in [*(f"data/{number}.csv" for number in range(20)), "src/deep/new.py"]:
        box.write(name, name)
    monkeypatch.setattr(unsaved, "MAX_WALKED", 10)
    losses = judge(box, "git clean -fd").losses
    assert str(box.project / "src/deep/new.py") in losses.paths
    assert losses.unscanned == [str(box.project / "data")]


def test_a_stored_script_may_have_unknown_scratch_files(box):
    box.commit({"ok.sh": 'rm -f "$SOME_FILE"\n', "bad.sh": 'rm -rf "$SOME_FOLDER"/*\n'})
    assert rule(box, "sh ok.sh") == ""
    assert rule(box, "sh bad.sh") == "unknown-target"


def test_a_disk_that_ignores_case(pushed, monkeypatch):
    pushed.write("a.txt", "2\n")
    real = os.lstat

    def ignoring_case(path, **options):
        folder, name = os.path.split(path)
        return real(os.path.join(folder, name.lower()) if folder == str(pushed.project) else path, **options)

    monkeypatch.setattr(disk.os, "lstat", ignoring_case)
    assert "a.txt (modified)" in judge(pushed, "rm A.TXT").what


HARMLESS = st.sampled_from(
    ["ls", "echo 'a; b'", "git status", "x=1", "true", "(cd /)", "some-tool --flag", "mkdir -p new", "cat a.txt | wc"]
)
HARMFUL = st.sampled_from(["rm a.txt", "git checkout .", "echo > a.txt", "rm -rf ~", "git push -f", 'rm -r "$UNSET"'])


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(HARMLESS, max_size=3), HARMFUL, st.lists(HARMLESS, max_size=3), st.sampled_from(["; ", " && ", "\n"]))
def test_harmless_company_never_weakens_a_verdict(pushed, before, command, after, joint):
    pushed.write("a.txt", "2\n")
    alone = judge(pushed, command).decision
    assert alone
    assert judge(pushed, joint.join([*before, command, *after])).decision == alone


@pytest.mark.parametrize(
    ("name", "is_ignored", "stops"),
    [
        ("main.d", True, False),
        ("main.d", False, True),
        ("conf.d/site", True, True),
        ("teapot.obj", False, True),
        (".sass-cache/a", True, False),
        (".coverage.host.1", True, False),
    ],
)
def test_some_names_are_a_tools_only_where_git_ignores_them(box, name, is_ignored, stops):
    top = name.partition("/")[0]
    box.commit({".gitignore": top if is_ignored else ""})
    box.write(name, "text")
    assert bool(rule(box, f"rm -r {top}")) == stops


def test_a_patch_saves_only_what_it_holds(pushed):
    pushed.commit({"image": "\0one"})
    pushed.write("a.txt", "2\n")
    assert rule(pushed, "git diff > p.patch && git checkout .") == ""
    for lossy in ("git diff --stat", "git diff b.txt", "git diff | head", "git diff HEAD~1 HEAD", "git diff --cached"):
        assert rule(pushed, f"{lossy} > p.patch && git checkout .") == "unsaved-work"
    pushed.write("image", "\0two")
    assert "1 file" in judge(pushed, "git diff > p.patch && git checkout .").what
    assert rule(pushed, "git diff --binary > p.patch && git checkout .") == ""


def test_a_test_is_decided_only_while_nothing_has_changed(pushed):
    pushed.write("a.txt", "2\n")
    assert rule(pushed, "grep -q new a.txt && rm a.txt") == ""
    assert rule(pushed, "echo new >> a.txt; grep -q new a.txt && rm a.txt") == "unsaved-work"
    assert rule(pushed, "some-tool; grep -q new a.txt && rm a.txt") == "unsaved-work"


def test_keeping_the_newest_files(box):
    for age, name in enumerate(("c", "a", "b")):
        box.write(f"dumps/{name}", "text")
        os.utime(box.project / "dumps" / name, (0, 1_000_000 - age))
    assert rule(box, "ls -t dumps/* | tail -n +4 | xargs rm") == ""
    assert judge(box, "ls -t dumps/* | tail -n +3 | xargs rm").what.endswith("else: dumps/b (untracked)")


def test_files_that_are_only_meant_to_be_added_go_with_a_hard_reset(pushed):
    pushed.write("new.txt", "1\n")
    assert "new.txt" in judge(pushed, "git add -N . && git reset --hard").what


def test_removing_a_submodule_with_changes(pushed):
    pushed.git("-c", "protocol.file.allow=always", "submodule", "add", "-b", "main", pushed.home / "origin.git", "sub")
    pushed.commit()
    assert rule(pushed, "git rm -f sub") == ""
    pushed.write("sub/a.txt", "2\n")
    assert "sub/a.txt (modified)" in judge(pushed, "git rm -f sub").what


def test_a_lone_surrogate_is_judged_like_any_character(pushed):
    pushed.write("a.txt", "2\n")
    assert rule(pushed, "git checkout -- \ud800 $'\\ud800' a.txt") == "unsaved-work"


def test_a_conflict_that_nobody_has_edited_is_no_loss(topic):
    topic.commit({"a.txt": "3\n"})
    topic.git("merge", "topic", check=False)
    assert rule(topic, "git checkout HEAD -- a.txt") == rule(topic, "git reset --hard") == ""
    topic.write("a.txt", "resolved by hand\n")
    assert judge(topic, "git reset --hard").what.endswith("else: a.txt (conflicted)")


@pytest.mark.parametrize(
    ("command", "stops"),
    [
        ("rm notes.md", False),
        ("rm -r kept", False),
        ("git checkout a.txt", False),
        ("rm -r notes.md kept", True),
        ("git clean -fd", True),
        ("sed -i s/a/b/ kept/copy.md; rm notes.md", True),
        ("rm alike.txt", True),
        ("rm built.md", True),
    ],
)
def test_an_exact_copy_that_stays(pushed, command, stops):
    for names, text in {
        ("notes.md", "kept/copy.md"): "a thought that took all day\n",
        ("a.txt", "a.txt.bak"): "2\n",
        ("alike.txt", "by-chance.txt"): "ok\n",
        ("built.md", "build/built.md"): "its only copy is in build output\n",
    }.items():
        for name in names:
            pushed.write(name, text)
    assert bool(rule(pushed, command)) == stops


@pytest.mark.parametrize(
    ("names", "stops"),
    [
        (["public/index.html", "public/app.js"], False),
        (["public/index.html", "public/logo.png", "hugo.toml"], False),
        (["public/index.html", "public/photo.jpg"], True),
        (["public/uploads/a.txt"], True),
        (["logs/a.log.1", "logs/run.txt"], False),
        (["logs/a.log", "logs/scan.png"], True),
        (["tmp/a.csv"], False),
        (["tmp/uploads/a.csv"], True),
        (["py312/pyvenv.cfg", "py312/lib/a.py"], False),
        (["py312/pyvenv.cfg", "py312/mine.py"], True),
        (["data/release/a.csv"], True),
    ],
)
def test_a_folder_is_output_by_its_contents_and_not_only_its_name(box, names, stops):
    top = names[0].partition("/")[0]
    box.commit({".gitignore": top})
    for name in names:
        box.write(name, name)
    assert bool(rule(box, f"rm -r {top}")) == stops


def test_a_repository_of_dotfiles_says_nothing_of_what_it_ignores(box):
    box.git("init", "-q", cwd=box.home)
    box.write("../.gitignore", "*\n")
    box.write("lib/app.rb", "code\n")
    box.write("../Public/thesis.tex", "text\n")
    box.write("node_modules/a.js", "1\n")
    assert rule(box, "rm -r lib") == rule(box, "rm -r ~/Public") == "unsaved-work"
    assert rule(box, "rm -r node_modules") == ""


@pytest.mark.parametrize(("smudge", "stops"), [("cat", True), ("decrypt", False)])
def test_a_filter_that_strips_a_file(box, smudge, stops):
    box.commit()
    box.git("config", "filter.nb.clean", "grep -v ^OUT")
    box.git("config", "filter.nb.smudge", smudge)
    box.commit({".gitattributes": "*.nb filter=nb\n", "ran.nb": "code\nOUT results\n", "plain.nb": "code\n"})
    assert bool(rule(box, "rm ran.nb")) == stops
    assert rule(box, "rm plain.nb") == rule(box, "git checkout .") == ""


@pytest.mark.parametrize("option", ["--skip-worktree", "--assume-unchanged"])
def test_a_change_that_git_is_told_to_overlook(pushed, option):
    pushed.git("update-index", option, "a.txt", "b.txt")
    pushed.write("a.txt", "mine\n")
    assert (rule(pushed, "rm a.txt"), rule(pushed, "rm b.txt")) == ("unsaved-work", "")


def test_a_submodule_that_git_status_hides(pushed):
    pushed.git(
        "-c", "protocol.file.allow=always", "submodule", "add", "-b", "main", pushed.home / "origin.git", "l/sub"
    )
    pushed.commit()
    pushed.git("config", "submodule.l/sub.ignore", "all")
    pushed.write("l/sub/a.txt", "2\n")
    for command in ("rm -r l", "git reset --hard --recurse-submodules", "git -c submodule.recurse checkout ."):
        assert "l/sub/a.txt (modified)" in judge(pushed, command).what
    assert rule(pushed, "git reset --hard") == ""


def test_git_checks_out_over_an_ignored_file(topic):
    topic.write("c.txt", "mine\n")
    assert rule(topic, "git switch topic") == ""  # git refuses
    topic.write(".git/info/exclude", "c.txt\n")
    for command in ("git switch topic", "git merge topic", "git cherry-pick topic", "git reset --keep topic"):
        assert "c.txt (ignored)" in judge(topic, command).what
    assert rule(topic, "git switch --no-overwrite-ignore topic") == ""


def test_a_lease_that_a_fetch_renews(pushed):
    push = "git push --force-with-lease"
    pushed.commit({"a.txt": "2\n"})
    pushed.git("push", "-q")
    pushed.git("commit", "--amend", "-m", "Reworded")
    assert rule(pushed, push) == rule(pushed, f"git fetch && git rebase origin/next && {push}") == ""
    assert rule(pushed, f"git fetch && {push}") == "git-remote"
    assert rule(pushed, f"git fetch && {push} --force-if-includes") == ""

    theirs = pushed.git("commit-tree", "-p", "origin/main", "-m", "A colleague's", "HEAD^{tree}")
    pushed.git("update-ref", "refs/remotes/origin/main", theirs)
    assert "1 commit on origin/main that main never had" in judge(pushed, push).what
    assert rule(pushed, f"git pull --rebase && {push}") == ""


def test_a_remote_branch_that_is_known_only_from_its_merge(topic):
    topic.git("merge", "--no-ff", "-m", "Merge pull request #7 from someone/fix/it", "topic")
    assert rule(topic, "git push origin --delete fix/it") == ""
    assert rule(topic, "git push origin --delete fix/other") == "git-remote"


def test_deleting_many_branches_asks_git_no_more_than_deleting_one(topic, monkeypatch):
    names = [f"b{number}" for number in range(8)]
    for name in names:
        topic.git("switch", "-qc", name, "main")
        topic.commit({name: name})
    topic.git("switch", "-q", "main")
    topic.git("cherry-pick", "-x", "b1")

    def judge_counting(command):
        trace = topic.tmp / str(len(command))
        monkeypatch.setenv("GIT_TRACE", str(trace))
        return judge(topic, command).losses.commits, trace.read_text().count("built-in")

    (_, for_one), (lost, for_all) = (
        judge_counting("git branch -D b0"),
        judge_counting(f"git branch -D {' '.join(names)}"),
    )
    assert lost == [f"1 unpushed commit on {name}" for name in names if name != "b1"]
    assert for_all == for_one


@pytest.mark.parametrize("command", ["rm a.txt", "git reset --hard", "git branch -D topic", "rm -rf ~; git checkout ."])
def test_running_out_of_time_weakens_no_verdict(topic, monkeypatch, command):
    topic.write("a.txt", "mine\n")
    in_time = judge(topic, command).decision
    monkeypatch.setattr(examining, "GIT_SECONDS", 0)
    assert in_time
    assert judge(topic, command).decision == in_time


def test_files_are_still_saved_when_git_is_out_of_time(topic, monkeypatch):
    notes = topic.write("notes.md", "mine\n")
    monkeypatch.setattr(examining, "GIT_SECONDS", 0)
    assert judge(topic, "git commit -m x; git reset --hard; rm notes.md").losses.paths == [str(notes)]


def test_an_unreadable_part_hides_no_loss(pushed):
    pushed.write("a.txt", "2\n")
    pushed.write("broken.sh", "echo 'unfinished\n")
    assert rule(pushed, "sh broken.sh") == ""
    assert judge(pushed, "git checkout . && sh broken.sh").saves
    assert judge(pushed, "sh broken.sh; rm -rf ~").decision == "deny"


@pytest.mark.parametrize(("kept", "stops"), [("1\nupstream\nmine\n", False), ("1\nupstream\n", True)])
def test_a_stash_may_go_once_its_conflicts_are_resolved_with_all_its_lines(pushed, kept, stops):
    pushed.write("a.txt", "1\nmine\n")
    pushed.write("new.txt", "mine too\n")
    pushed.git("stash", "-u")
    pushed.commit({"a.txt": "1\nupstream\n"})
    pushed.git("stash", "pop", check=False)
    pushed.write("a.txt", kept)
    assert bool(rule(pushed, "git stash drop")) == stops
    os.remove(pushed.project / "new.txt")
    assert rule(pushed, "git stash drop") == "unsaved-work"


@pytest.mark.parametrize(
    ("before", "stops"),
    [
        ("true", False),
        ("git stash", True),
        ("git stash -u", True),
        ("git stash -- a.txt", False),
        ("git stash -a", False),
        ("git switch -c topic", False),
        ("git commit -qam x", False),
        ("git commit -qam x && git rm -q .gitignore", True),
        ("git rm --cached .gitignore && git add .", False),
        ("mv .gitignore /tmp/", True),
        ("echo out/ >> .gitignore", False),
    ],
)
def test_a_clean_after_an_unsaved_ignore_rule_has_gone(pushed, before, stops):
    pushed.commit({".gitignore": "*.bak\n"})
    pushed.write(".gitignore", "*.bak\nprivate/\n")
    pushed.write("private/plan.md", "the only copy\n")
    assert bool(rule(pushed, f"{before} && git clean -fd")) == stops


@pytest.mark.parametrize(
    ("command", "stops"),
    [
        ("git reset --hard && git clean -fd", False),
        ("git switch -q old && git clean -fd", True),
        ("git checkout old -- docs && git clean -fd", True),
        ("git checkout --orphan pages && git rm -rf . && git clean -fd", True),
        ("echo other > docs/.gitignore && git clean -fd", True),
        ("rm docs/.gitignore && git clean -fdX", False),
        ("rm docs/.gitignore && echo private/ > .gitignore && git add .gitignore && git clean -fd", False),
    ],
)
def test_a_clean_after_a_committed_ignore_rule_has_gone(pushed, command, stops):
    pushed.commit({"docs/.gitignore": "*.bak\n"})
    pushed.git("branch", "old")
    pushed.commit({"docs/.gitignore": "private/\n"})
    pushed.write("docs/private/plan.md", "the only copy\n")
    assert bool(rule(pushed, command)) == stops


def test_an_orphan_branch_may_be_emptied_of_what_another_branch_has(pushed):
    pushed.git("checkout", "-q", "--orphan", "pages")
    assert rule(pushed, "git rm -rf .") == ""
    pushed.write("a.txt", "mine\n")
    pushed.git("add", "a.txt")
    assert rule(pushed, "git rm -rf .") == "unsaved-work"


@pytest.mark.parametrize(
    ("command", "stops"),
    [
        ("find . -type f -exec sed -i 's/ *$//' {} +", True),
        ("find . -type f -print0 | xargs -0 perl -pi -e 's/a/b/'", True),
        ("for f in $(find . -type f); do sed -i s/a/b/ $f; done", True),
        ("grep -rl a.txt . | xargs sed -i s/a.txt/c.txt/", True),
        ("grep -rl unheard-of . | xargs sed -i s/a/b/", False),
        ("grep -rlI a.txt . | xargs sed -i s/a/b/", False),
        ("grep -rl --exclude-dir=.git a.txt . | xargs sed -i s/a/b/", False),
        ("rg -l a.txt | xargs sed -i s/a/b/", False),
        ("find . -type f -not -path './.git/*' -exec sed -i s/a/b/ {} +", False),
        ("find . -name '*.txt' -exec sed -i s/a/b/ {} +", False),
        ("find . -type f -exec touch {} +", False),
        ("git ls-files | xargs sed -i s/a/b/", False),
        ("sed -i s/a/b/ .git/config", False),
    ],
)
def test_an_edit_in_place_that_sweeps_through_the_git_folder(pushed, command, stops):
    assert rule(pushed, command) == ("git-history" if stops else "")


@pytest.mark.mac
@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("rm *.md", "unsaved-work"),
        ("rm r\u00e9sum\u00e9.md", "unsaved-work"),
        ("rm -rf Src", "unsaved-work"),
        ("rm -rf SRC/A.JS", "unsaved-work"),
        ("git checkout -- src/a.js", "unsaved-work"),
        ("cd src && git checkout -- .", "unsaved-work"),
        ("git clean -f", "unsaved-work"),
        ("git branch -D Topic", "unsaved-work"),
        ("git checkout -B TOPIC", "unsaved-work"),
        ("rm -rf .GIT", "catastrophe"),
        ("rm -rf '../My Project'", "catastrophe"),
        ("rm A.TXT", ""),
        ("mv Src/a.js Src/A.js", ""),
        ("git branch -M topic Topic", ""),
        ("cp -r src kept && rm -r SRC", ""),
        ("git add -A && git commit -m x && rm -r Src *.md", ""),
    ],
)
def test_the_disk_git_and_the_command_may_each_spell_a_name_otherwise(topic, command, expected):
    topic.commit({"src/a.js": "code\n"})
    os.rename(topic.project / "src", topic.project / "Src")
    topic.write("Src/a.js", "my edit\n")
    topic.write("Re\u0301sume\u0301.md", "my cv\n")
    assert rule(topic, command) == expected
