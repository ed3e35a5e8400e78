"""The guard beside track-changes, which tells it whose work a file is."""

import pytest

from tests.support.tracking import Claude, shell


@pytest.fixture
def claude(box):
    """Claude has made some files, and the user has saved one since."""
    box.commit({"app.py": "x = 1\n", "util.py": "y = 1\n"})
    claude = Claude(box, hooks=("block_destructive", "track_changes"))
    claude.send("SessionStart.startup")
    claude.prompt()
    claude.run("mkdir scratch; echo 1 > scratch/a; echo 2 > debug_a.py; echo 3 > try.db; echo 'x = 2' > app.py")
    box.write("notes.md", "the user's\n")
    return claude


def verdict(claude, command):
    claude.begin(command)
    return claude.before.decision


@pytest.mark.parametrize("command", ["rm -rf scratch", "rm debug_*.py", "rm try.db", "git checkout app.py"])
def test_its_own_work_is_saved_without_a_question(box, claude, command):
    assert verdict(claude, command) is None
    assert command in box.cli("checkpoints").stdout


@pytest.mark.parametrize(
    "command",
    ["rm notes.md", "git reset --hard", "git checkout .", "git clean -fd -e notes.md", "rm -r [a-mo-z]* notes.md"],
)
def test_the_users_work_and_sweeps_are_asked_about(claude, command):
    assert verdict(claude, command) == "ask"


def test_a_file_that_the_user_has_touched_is_no_longer_its_own(box, claude):
    box.write("scratch/a", "improved\n")
    assert verdict(claude, "rm -r scratch") == "ask"


@pytest.mark.parametrize(
    ("config", "command", "is_noticed"),
    [
        ("{}", "rm notes.md", False),
        ("{}", "mv notes.md $TMPDIR", False),
        ("{}", "tar czf ../notes.tgz notes.md && rm notes.md", False),
        ("{disable: [unsaved-work]}", "rm notes.md", True),
    ],
)
def test_a_notice_follows_only_a_loss_that_nobody_was_asked_about(box, claude, config, command, is_noticed):
    box.configure(f"guard: {config}")
    call = claude.begin(command)
    shell(box, command)
    assert ("notes.md" in claude.end(call).context) == is_noticed


def play(claude, command):
    """Run a command as it is shown, even if the guard asks. Returns all that was said."""
    after = claude.run(command, shown_as=command)
    return (claude.before.decision or "") + after.message


@pytest.mark.parametrize(
    "commands",
    [
        ["echo tidy >> notes.md", "cp notes.md notes.bak", "sed -i s/user/trial/ notes.md", "mv notes.bak notes.md"],
        ["seq 30 | sed 's/^/n/' >> util.py", "git commit -m Work util.py", "echo x >> util.py", "git checkout util.py"],
        ["cp notes.md $TMPDIR/kept && rm notes.md"],
    ],
)
def test_routine_work_draws_neither_a_question_nor_a_notice(claude, commands):
    for command in commands:
        claude.prompt()
        assert not play(claude, command)


@pytest.mark.parametrize(
    "command", ["git commit -qam wip; git reset --hard", "(ulimit -f 0; cp util.py $TMPDIR); git checkout util.py"]
)
def test_a_loss_is_told_when_the_commands_own_backup_fails(box, claude, command):
    shell(box, "echo mine >> util.py; echo 'exit 1' > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit")
    call = claude.begin(command)
    shell(box, f"set +e; {command}")
    assert claude.before.decision or "util.py" in claude.end(call).context


@pytest.mark.parametrize("value", ["1", "random()"])
def test_a_database_that_a_command_makes_again_is_asked_about_once(box, claude, value):
    box.write(
        "seed.py",
        f"import sqlite3; sqlite3.connect('t.db').executescript('create table t as select {value} union select 2')",
    )
    reset = "rm -f t.db && python3 seed.py"
    shell(box, reset)
    assert play(claude, reset) == "ask"
    assert not play(claude, reset)
    shell(box, reset)
    assert not play(claude, reset)


def test_much_that_claude_wrote_in_an_earlier_turn_is_asked_about(claude):
    claude.write("util.py", "".join(f"rule_{number} = True\n" for number in range(30)))
    assert verdict(claude, "git checkout util.py") is None
    claude.prompt()
    assert verdict(claude, "git checkout util.py") == "ask"


def test_what_a_build_replaces_may_be_cleaned_whoever_built_it_first(box, claude):
    build = "rm -rf web; mkdir -p web/js; echo same > web/js/s.css; date +%N | tee web/js/a-A$(date +%N).js web/i"
    shell(box, f"echo web > .gitignore; {build}")
    assert claude.run(build, shown_as="npm run build").silent
    assert not play(claude, "rm -r web")
