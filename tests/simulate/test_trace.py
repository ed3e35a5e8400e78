"""Parts that cannot be read, and limits. The commands are only shown to the guard."""

import pytest

from handrail.shell import budget
from handrail.simulate.trace import follow

UNREADABLE = {
    "eval": "eval 'if then ('",
    "nested shell": "bash -c 'echo \"unclosed'",
    "script": "echo 'case x in (((' > x.sh; sh x.sh",
    "sourced script": "echo 'fi fi' > x.sh; . ./x.sh",
    "trap": "(trap 'echo (' EXIT)",
    "recursive function": "f() { f; f; }; f",
    "ever deeper function": 'f() { f "a$1"; f "b$1"; }; f',
    "recursive script": "echo 'sh a.sh' > a.sh; sh a.sh",
    "recursive eval": "x='eval $x'; eval $x",
    "endless loop": "x=; while true; do x=a$x; done",
    "nested loops": "for a in {1..999}; do for b in {1..999}; do :; done; done",
    "wrappers": "env " * 100 + "true",
    "long path": "touch " + "a/" * 3000,
    "PowerShell": "pwsh -c 'Get-Item (('",
    "too many commands": "true; " * 11_000 + "true",
}


@pytest.mark.parametrize("name", UNREADABLE)
def test_an_unreadable_part_is_no_reason_to_ask_and_hides_nothing(rule_for, monkeypatch, name):
    monkeypatch.setattr(budget, "SPENT_STEPS", 2_000)
    part = UNREADABLE[name]
    assert rule_for(f"git status; {part}; rm -rf build") == ""
    assert rule_for(f"{part}; rm -rf ~") == "catastrophe"
    assert rule_for(f"git reset --hard && {part}") == "unsaved-work"


@pytest.mark.parametrize(
    ("command", "rule"),
    [
        ("rm -rf ~\necho 'unclosed", "catastrophe"),
        ("git status > out.txt\nif then", ""),
        ("cd src\nrm feature.py\n)", "unsaved-work"),
        ("d=notes\nweird ((( syntax; rm -r $d", "unsaved-work"),
        ("weird ((( syntax\nif true; then git reset --hard", "unsaved-work"),
        ("weird ((( syntax\necho 'rm -rf ~'", ""),
        ("weird ((( syntax\ncp -r notes kept\n", ""),
        ("weird ((( syntax; rm -r $(which", "unknown-target"),
        ("env " * 100 + "rm -r notes", "unreadable-command"),
    ],
)
def test_an_unreadable_part_is_judged_by_what_it_shows(rule_for, command, rule):
    assert rule_for(command) == rule


@pytest.mark.parametrize("limit", ["SPENT_STEPS", "MAX_STEPS", "SPENT_SECONDS", "MAX_SECONDS"])
@pytest.mark.parametrize(
    ("command", "rule"),
    [
        ("ls; d=~; rm -rf $d", "catastrophe"),
        ("ls *; rm -rf ~/*", "catastrophe"),
        pytest.param(f"for d in {'build ' * 30}~ {'dist ' * 30}; do rm -r $d; done", "catastrophe", id="long loop"),
        ("for d in build notes; do rm -r $d; done", "unsaved-work"),
        ("for d in build dist; do rm -r $d; done", ""),
    ],
)
def test_a_budget_that_is_gone_changes_no_verdict(rule_for, monkeypatch, limit, command, rule):
    monkeypatch.setattr(budget, limit, 0)
    assert rule_for(command) == rule


MANY = " ".join(f"build/{number}" for number in range(400))


@pytest.mark.parametrize("before", [f"for d in {MANY}; do {'echo a; ' * 300} done", "weird ((( syntax"], ids=range(2))
@pytest.mark.parametrize("body", ["rm -r $d", 'echo; rm -r "${d}"'])
@pytest.mark.parametrize("separator", ["; ", "\n"])
def test_a_long_loop_that_is_followed_in_pieces_keeps_its_items(rule_for, monkeypatch, before, body, separator):
    monkeypatch.setattr(budget, "MAX_STEPS", 1_000)
    assert rule_for(separator.join([before, f"for d in {MANY} ~ {MANY}", f"do {body}", "done"])) == "catastrophe"


def test_the_trace_names_the_part_and_the_problem(box):
    [part] = follow("ls\necho 'a", str(box.project)).unreadable
    assert (part.text, part.problem) == ("echo 'a", "a ' is not closed on line 2")


def test_the_hooks_of_one_event_share_a_trace(box):
    event, cwd = object(), str(box.project)
    first = follow("rm *", cwd, during=event)
    assert follow("rm *", cwd, during=event, thorough=True) is first
    assert follow("rm *", cwd, during=object()) is not first
    assert follow("rm *", cwd) is not follow("rm *", cwd)


@pytest.mark.parametrize("command", ['rm -rf "$TMPDIR/x"', "rm -rf ${TMPDIR}x $TMPDIR/*", "cd $TMPDIR; rm -rf ./*"])
def test_tmpdir_is_a_temp_folder_even_if_the_hook_lacks_it(rule_for, monkeypatch, command):
    monkeypatch.delenv("TMPDIR")
    assert rule_for(command) == ""


@pytest.mark.parametrize("command", ["rm -r $TMPDIR/../x", "TMPDIR=/tmp/a rm -r $TMPDIR/x"])
def test_only_what_lies_in_tmpdir_is_temporary(rule_for, monkeypatch, command):
    monkeypatch.delenv("TMPDIR")
    assert rule_for(command) == "unknown-target"


@pytest.mark.parametrize("dialect", ["bash", "zsh"])
@pytest.mark.parametrize(("target", "counts"), [("*", True), ("*.tmp", False), ('"$SCRATCH"', False)])
def test_a_stored_script_that_empties_an_unknown_folder(box, dialect, target, counts):
    box.write("build.sh", f'cd "$OUT_DIR"\nrm -r {target}\n')
    assert bool(follow(f"{dialect} build.sh", str(box.project)).effects) == counts


@pytest.mark.parametrize(("name", "is_shell"), [("x.py", False), ("x.ts", False), ("x.md", False), ("x.sh", True)])
def test_a_file_is_shell_only_if_a_shell_would_run_it(box, name, is_shell):
    box.write(f"tools/{name}", "a > b\n")
    assert bool(follow(f"env tools/{name}", str(box.project)).effects) == is_shell
