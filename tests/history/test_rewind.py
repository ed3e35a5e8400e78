import os
import shutil
import subprocess
import sys
import time

import pytest

from tests.support import ROOT
from tests.support.tracking import Claude, shell
from tests.support.undo import files_in, handrail, steps, undo

LINES = "".join(f"line {number}\n" for number in range(1, 11))


@pytest.fixture
def claude(box):
    box.commit({"app.py": LINES, "old.py": "old\n"})
    box.write("notes.md", "notes\n")
    return Claude(box)


def test_each_rewind_goes_one_turn_further_back_and_an_undone_one_counts_no_more(box, claude):
    pictures = []
    for script in ("echo 1 >> app.py; mkdir -p a/b; echo new > a/b/new.py", "true", "echo 2 >> app.py; rm old.py"):
        pictures.append(files_in(box.project))
        claude.prompt()
        claude.run(script)
    undo(box, handrail(box, "rewind", "-y").split()[-1])
    for earlier in (pictures[1], pictures[0]):
        handrail(box, "rewind", "-y")
        assert files_in(box.project) == earlier
    assert not (box.project / "a").exists()
    assert "nothing to rewind" in handrail(box, "rewind", "-y", status=1)


def test_a_file_that_the_user_had_put_back_does_not_hold_up_the_next_rewind(box, claude):
    claude.call("echo 1 >> notes.md")
    claude.prompt()
    claude.call("echo 2 >> app.py; rm old.py")
    shell(box, "git checkout app.py")
    for _ in range(2):
        handrail(box, "rewind", "-y")
    assert (box.project / "notes.md").read_text() == "notes\n"


def test_an_empty_folder_that_was_there_before_stays(box, claude):
    (box.project / "uploads").mkdir()
    time.sleep(0.05)
    claude.run("echo new > uploads/a.txt")
    handrail(box, "rewind", "-y")
    assert os.listdir(box.project / "uploads") == []


def test_paths_narrow_it(box, claude):
    claude.run("echo 1 >> app.py; rm old.py")
    handrail(box, "rewind", "-y", "old.py")
    assert box.git("status", "--short", "-uno") == "M app.py"


@pytest.mark.parametrize("arguments", [["diff"], ["rewind", "-n"]])
def test_looking_changes_nothing(box, claude, arguments):
    claude.run("sed -i 's/line 2/Claude/' app.py; rm old.py")
    shell(box, "sed -i 's/line 9/user/' app.py")
    before = files_in(box.project, skip=())
    assert "old.py" in handrail(box, *arguments)
    assert files_in(box.project, skip=()) == before


def test_the_users_changes_stay_even_in_the_same_file(box, claude):
    claude.run("sed -i 's/line 2/Claude/' app.py")
    shell(box, "sed -i 's/line 9/user/' app.py; echo mine >> notes.md")
    claude.run("sed -i 's/line 5/Claude again/' app.py")
    assert "app.py (later changes stay)" in handrail(box, "rewind", "-y")
    assert (box.project / "app.py").read_text() == LINES.replace("line 9", "user")
    assert (box.project / "notes.md").read_text() == "notes\nmine\n"


@pytest.mark.parametrize(("arguments", "is_taken_back"), [(["-y"], False), (["-y", "--force"], True)])
def test_lines_that_both_changed_stay_unless_forced(box, claude, arguments, is_taken_back):
    claude.run("sed -i 's/line 2/Claude/' app.py; rm old.py")
    shell(box, "sed -i 's/Claude/user/' app.py")
    handrail(box, "rewind", *arguments, status=0 if is_taken_back else 1)
    assert ((box.project / "app.py").read_text() == LINES) == is_taken_back
    assert (box.project / "old.py").exists()


@pytest.mark.parametrize(
    "command",
    [
        "npm test",
        "sed -i 1d old.py && cargo build",
        "make",
        "npm test | cut -c1-80 && git status",
        "python3 -m pytest -q",
        "gh run watch",
        "gh pr checks --watch",
        "git push -u origin main",
        "curl -s localhost:3000",
        "npm install",
        "python3 -m pip install -r requirements.txt",
    ],
)
def test_what_the_user_saves_while_tests_run_stays_and_what_is_destroyed_returns(box, claude, command):
    claude.write("bad.py", "bad\n")
    claude.run("echo mine >> app.py; echo ideas > ideas.md; rm notes.md", shown_as=command)
    assert "Keeps app.py, ideas.md" in handrail(box, "rewind", "-y").replace("ideas.md, app.py", "app.py, ideas.md")
    assert sorted(files_in(box.project)) == ["app.py", "ideas.md", "notes.md", "old.py"]
    assert (box.project / "app.py").read_text() == f"{LINES}mine\n"


def test_what_an_install_records_goes_back(box, claude):
    box.write("package.json", "{}\n")
    before = files_in(box.project)
    claude.run("echo jest >> package.json; echo jest > package-lock.json", shown_as="npm install -D jest")
    handrail(box, "rewind", "-y")
    assert files_in(box.project) == before


def test_folders_that_a_command_made_go_but_not_what_the_user_put_there(box, claude):
    claude.call("mkdir -p lib/inner")
    claude.write("lib/inner/a.py", "a\n")
    claude.run("mkdir docs; echo mine > docs/mine.md", shown_as="mkdir docs && npm test")
    handrail(box, "rewind", "-y")
    assert ((box.project / "lib").exists(), (box.project / "docs/mine.md").exists()) == (False, True)


def test_a_link_that_sed_replaced_comes_back(box, claude):
    shell(box, "ln -s notes.md CLAUDE.md")
    claude.call("sed -i s/notes/rules/ CLAUDE.md")
    handrail(box, "rewind", "-y")
    assert os.readlink(box.project / "CLAUDE.md") == "notes.md"


def test_a_preview_lists_what_becomes_of_folders(box, claude):
    box.write("data/table", "rows\n")
    claude.call("chmod 777 data; mkdir empty")
    assert undo(box, "--dry-run", 1).splitlines()[1:3] == ["  restore    data/", "  remove     empty/"]


def test_an_edit_that_was_stashed_during_a_rewind_can_be_rewound_once_it_is_back(box, claude):
    claude.write("good.py", "good\n")
    claude.prompt()
    claude.call("echo bad >> app.py; echo bad > bad.py")
    box.git("stash")
    handrail(box, "rewind", "-y")
    box.git("stash", "pop")
    handrail(box, "rewind", "-y")
    assert ((box.project / "app.py").read_text(), (box.project / "good.py").exists()) == (LINES, True)


@pytest.mark.parametrize("command", ["curl -sSLO host/app.py", "pip install -t . app", "psql -o app.py"])
def test_a_download_is_claudes(box, claude, command):
    claude.run("echo theirs > app.py", shown_as=command)
    handrail(box, "rewind", "-y")
    assert (box.project / "app.py").read_text() == LINES


@pytest.mark.parametrize("command", ["npx codemod jest", "ruff format src tests", "black test", "chmod +x app.py"])
def test_a_program_is_not_taken_for_a_test_by_its_operands(box, claude, command):
    claude.run("echo 1 >> app.py", shown_as=command)
    handrail(box, "rewind", "-y")
    assert (box.project / "app.py").read_text() == LINES


def test_a_file_that_was_rewritten_while_tests_ran_stays_and_is_named(box, claude):
    claude.run("echo all anew by hand > app.py", shown_as="npm test")
    assert "Keeps app.py" in handrail(box, "rewind", "-y", status=1)
    assert (box.project / "app.py").read_text() == "all anew by hand\n"


@pytest.mark.parametrize("layout", ["git worktree add -q ../other", "mkdir ../other"])
def test_what_changes_where_a_call_does_not_work_is_not_its_doing(box, claude, layout):
    shell(box, layout)
    second = Claude(box, session="session-2")
    second.call("cd ../other && touch seen")
    call = claude.begin("./install")
    mine = box.write("../other/mine.md", "by the user\n")
    box.write("installed", "1")
    second.call("cd ../other && touch again")
    claude.end(call)
    handrail(box, "rewind", "-y", "--session", "session-1")
    assert (mine.exists(), (box.project / "installed").exists()) == (True, False)


@pytest.mark.parametrize("commits_in_a_turn_of_its_own", [True, False])
def test_a_worktree_that_was_made_merged_and_removed_goes_back_turn_by_turn(box, claude, commits_in_a_turn_of_its_own):
    def start_turn():
        claude.prompt()
        starts.append(files_in(box.project))

    starts = []
    start_turn()
    claude.call("git worktree add -q -b topic tree")
    claude.write("tree/first.py", "first = 1\n")
    start_turn()
    claude.write("tree/second.py", "second = 2\n")
    claude.call("cd tree && git add -A && git commit -qm Work")
    if commits_in_a_turn_of_its_own:
        start_turn()
    claude.call("git merge -q topic")
    claude.call("git worktree remove tree && git branch -qd topic")
    for start in reversed(starts):
        handrail(box, "rewind", "-y")
        assert files_in(box.project) == start
    assert (box.git("branch", "--list", "topic"), len(box.git("worktree", "list").splitlines())) == ("", 1)


def test_a_worktree_that_stays_keeps_its_branch(box, claude):
    claude.call("git worktree add -q -b topic tree")
    for users_command in ("git switch -qc mine", "git switch -q topic"):
        shell(box, f"cd tree; {users_command}")
        claude.call("cd tree; ./program || true")
    assert "--force" in handrail(box, "rewind", "-y", status=1)
    assert box.git("-C", "tree", "rev-parse", "--abbrev-ref", "HEAD") == "topic"


def test_the_call_of_a_session_that_was_killed_casts_no_doubt_on_the_next(box, claude, monkeypatch):
    with subprocess.Popen(["true"]) as killed, monkeypatch.context() as patch:
        patch.setattr(os, "getppid", lambda: killed.pid)
        claude.send("SessionStart.startup")
        claude.begin()
    later = Claude(box, session="next")
    later.prompt()
    later.run("echo bad >> app.py")
    handrail(box, "rewind", "-y")
    assert (box.project / "app.py").read_text() == LINES


def test_what_changes_beside_a_dev_server_is_the_users(box, claude):
    claude.end(claude.begin("npm run dev", run_in_background=True))
    claude.prompt()
    claude.write("app.py", f"claude\n{LINES}")
    shell(box, "echo mine >> app.py")
    claude.prompt()
    handrail(box, "rewind", "-y")
    assert (box.project / "app.py").read_text() == f"{LINES}mine\n"


@pytest.mark.parametrize("name", [".DS_Store", "dev.db", "server.log", "dist/app.js"])
def test_live_state_and_output_make_no_turn_and_stay_unless_named(box, claude, name):
    box.commit({".gitignore": "dist\n"})
    path = box.write(name, "earlier\n")
    claude.write("app.py", "bad edit\n")
    claude.prompt()
    claude.run(f"echo later >> {name}")
    handrail(box, "rewind", "-y")
    assert ((box.project / "app.py").read_text(), path.read_text()) == (LINES, "earlier\nlater\n")
    handrail(box, "rewind", "-y", name)
    assert path.read_text() == "earlier\n"


def test_a_servers_data_goes_back_whole_and_stopped_or_not_at_all(box, claude):
    shell(box, "mkdir -p pg/base; cd pg; touch postgresql.auto.conf; echo 1 | tee base/1 base/2 > postmaster.pid")
    claude.run("echo 2 >> pg/base/1; echo 1 > pg/base/3; echo bad >> app.py")
    shell(box, "echo 2 >> pg/base/2")
    running = files_in(box.project / "pg")
    assert "Keeps pg: " in handrail(box, "rewind", "-y")
    assert "Stop it first" in handrail(box, "rewind", "-y", "--force", "pg", status=1)
    assert files_in(box.project / "pg") == running
    shell(box, "rm pg/postmaster.pid")
    handrail(box, "rewind", "-y", "pg")
    assert {name: data for name, (_, data) in files_in(box.project / "pg/base").items()} == {"1": b"1\n", "2": b"1\n"}


def test_to_a_step_or_a_time(box, claude):
    for number in range(3):
        claude.prompt()
        claude.write(f"{number}.py", "new\n")
    handrail(box, "rewind", "-y", "--to", steps(box)[0].id)
    assert [name for name in files_in(box.project) if name[0].isdigit()] == ["0.py"]
    handrail(box, "rewind", "-y", "--to", "2h")
    assert not (box.project / "0.py").exists()


@pytest.mark.parametrize(("given", "gone"), [("18be8f61", "first.py"), ("last", "second.py")])
def test_a_session_by_the_start_of_its_id(box, claude, given, gone):
    Claude(box, session="18be8f61-d9d5-428c").write("first.py", "new\n")
    Claude(box, session="18ffffff-0000-0000").write("second.py", "new\n")
    assert "several sessions" in handrail(box, "rewind", "-y", "--session", "18", status=1)
    handrail(box, "rewind", "-y", "--session", given)
    assert {"first.py", "second.py"} - set(files_in(box.project)) == {gone}


def test_the_command_that_a_preview_gives_takes_back_what_it_showed(box, claude):
    claude.write("earlier.py", "stays\n")
    claude.prompt()
    claude.write("app.py", "bad edit\n")
    again = handrail(box, "rewind", "-n").split("handrail_cli.py ")[-1].split()
    claude.prompt()
    claude.run("echo a row >> dev.db; echo later > mine.py")
    handrail(box, *again)
    assert (box.project / "app.py").read_text() == LINES
    assert {"earlier.py", "dev.db", "mine.py"} <= set(files_in(box.project))


def test_it_says_when_it_changes_a_lock_file(box, claude):
    box.commit({"package-lock.json": "{}\n"})
    claude.run("echo 1 > package-lock.json", shown_as="npm install left-pad")
    assert "lock file package-lock.json" in handrail(box, "rewind", "-y")


@pytest.mark.parametrize("name", ["thesis.md", "thesis/chapter.md"])
def test_what_was_moved_in_from_outside_goes_back_there(box, claude, name):
    path = box.write(f"../{name}", "the only copy\n")
    claude.call(f"mv ../{name.partition('/')[0]} .")
    handrail(box, "rewind", "-y")
    assert (path.exists(), (box.project / name).exists()) == (True, False)


@pytest.mark.parametrize(("setting", "end"), [("true", b"\r\n"), ("true", b"\n"), ("input", b"\r\n")])
def test_line_endings_that_git_converts_come_back(box, claude, setting, end):
    box.git("config", "core.autocrlf", setting)
    os.utime(box.write("app.py", LINES.encode().replace(b"\n", end)), (1, 1))
    box.git("add", "app.py")
    time.sleep(0.05)
    before = files_in(box.project)
    claude.run("sed -i 's/line 2/Claude/' app.py")
    assert [line[0] for line in handrail(box, "diff").split("@@\n")[1].splitlines()].count("-") == 1
    handrail(box, "rewind", "-y")
    assert files_in(box.project) == before


@pytest.mark.parametrize("script", ["echo 1 >> app.py", "chmod u+x app.py"])
def test_a_clean_file_that_is_private_stays_so(box, claude, script):
    (box.project / "app.py").chmod(0o600)
    time.sleep(0.05)
    before = files_in(box.project)
    claude.run(script)
    handrail(box, "rewind", "-y")
    assert files_in(box.project) == before


def test_what_a_rewind_could_not_do_is_left_for_the_next(box, claude):
    claude.run("echo earlier > a")
    before = files_in(box.project)
    claude.prompt()
    claude.run("rm notes.md; echo new > b")
    box.write("notes.md/in the way")
    handrail(box, "rewind", "-y", status=1)
    shutil.rmtree(box.project / "notes.md")
    handrail(box, "rewind", "-y")
    assert files_in(box.project) == before


def test_a_turn_that_was_taken_back_by_hand_says_how_to_go_on(box, claude):
    claude.run("rm old.py")
    box.git("checkout", "old.py")
    assert "--turns 2" in handrail(box, "rewind", "-y")


def test_a_folder_does_not_come_back_while_a_file_stays_in_its_place(box, claude):
    box.write("util/inner/a.py", "a\n")
    claude.call("rm -r util; echo file > util")
    shell(box, "echo mine >> util")
    assert "Nothing to restore" in handrail(box, "rewind", "-y", status=1)


def test_a_change_in_doubt_can_still_be_forced_after_the_rest_of_its_file_has_gone_back(box, claude):
    claude.write("good.py", "good\n")
    claude.prompt()
    claude.call("sed -i 's/line 2/Claude/' app.py")
    claude.run("sed -i 's/line 9/generated/' app.py", shown_as="npm test")
    handrail(box, "rewind", "-y")
    handrail(box, "rewind", "-y", "--force")
    assert ((box.project / "app.py").read_text(), (box.project / "good.py").exists()) == (LINES, True)


@pytest.mark.parametrize("name", ["-f", "7"])
def test_whatever_follows_two_dashes_is_a_path(box, claude, name):
    box.write(name, "mine\n")
    claude.run(f"rm ./{name} notes.md")
    undo(box, "--", name)
    assert ((box.project / name).exists(), (box.project / "notes.md").exists()) == (True, False)


def test_the_diff_is_a_patch_of_claudes_changes_alone(box, claude):
    shell(box, r"sed -i 's/line 9/user/' app.py; printf 'a\r\nb\r\n' > crlf.txt; echo file > link")
    before = files_in(box.project)
    claude.run("sed -i 's/line 2/Claude/' app.py; chmod +x notes.md; rm old.py; printf new > 'a b.py'; touch empty")
    claude.run(r"""sed -i s/b/c/ crlf.txt; ln -sf app.py link; echo new | tee $'odd\n\xff' '"é" \\'""")
    after = files_in(box.project)
    command = [sys.executable, ROOT / "scripts/handrail_cli.py", "diff"]
    patch = subprocess.check_output(command, cwd=box.project, env=box.env)
    handrail(box, "rewind", "-y")
    assert files_in(box.project) == before
    subprocess.run(["git", "apply"], input=patch, cwd=box.project, env=box.env, check=True)
    assert files_in(box.project) == after


@pytest.mark.parametrize(
    "line", [*map(str.encode, ["\ufeffusing", "a\xa0b", "日本\u3000語", "👩\u200d💻"]), b"caf\xe9"]
)
def test_a_piped_diff_applies_whatever_the_encoding_and_passes_over_what_it_cannot_hold(box, claude, line):
    text = box.write("text", line + b"\nold\n")
    claude.run(r"LC_ALL=C sed -i s/old/new/ text; printf '\0' > picture.png; echo KEY=1 > .env")
    command = [sys.executable, ROOT / "scripts/handrail_cli.py", "diff"]
    patch = subprocess.check_output(command, cwd=box.project, env=box.env | {"PYTHONIOENCODING": "ascii"})
    subprocess.run(["git", "apply", "-R"], input=patch, cwd=box.project, env=box.env, check=True)
    assert (text.read_bytes(), (box.project / ".env").read_text()) == (line + b"\nold\n", "KEY=1\n")


def test_the_diff_names_files_from_the_top_of_the_repository(box, claude, monkeypatch):
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(box.write("web/index.js", "1\n").parent))
    claude.run("echo 2 | tee -a app.py web/index.js")
    names = [line for line in handrail(box, "diff").splitlines() if line.startswith("+++")]
    assert names == ["+++ b/app.py", "+++ b/web/index.js"]


def test_the_diff_cannot_act_on_a_terminal(box, claude):
    claude.write("a\x1b[2J.txt", "\x1b]0;title\x07\n")
    claude.write("picture.png", "\0")
    output = handrail(box, "diff")
    assert "\x1b" not in output
    assert "binary" in output
