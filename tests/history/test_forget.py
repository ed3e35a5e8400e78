import pytest

from tests.support.tracking import Claude, shell
from tests.support.undo import blob_path, collect_garbage, handrail, steps, undo


@pytest.fixture
def claude(box):
    box.commit({".gitignore": ".env\n"})
    shell(box, "echo KEY=old > .env; echo draft > notes")
    claude = Claude(box)
    claude.run("echo KEY=new > .env; rm notes")
    return claude


def has_copies(box):
    return [blob_path(box, text).exists() for text in (b"KEY=old\n", b"KEY=new\n", b"draft\n")]


def test_every_version_of_a_file_goes_and_the_rest_of_its_step_stays(box, claude):
    (box.project / ".env").unlink()
    handrail(box, "forget", "--yes", ".env")
    assert has_copies(box) == [False, False, True]
    undo(box)
    assert [(box.project / name).exists() for name in (".env", "notes")] == [False, True]


def test_a_file_that_is_still_there_is_not_taken_for_claudes_afterwards(box, claude):
    assert "still there" in handrail(box, "forget", "--yes", ".env")
    assert has_copies(box) == [False, False, True]
    claude.prompt()
    claude.run("touch other")
    assert all(change.path != str(box.project / ".env") for step in steps(box) for change in step.paths)


def test_what_was_staged_and_pruned_goes_from_the_mirror(box, claude):
    claude.run("git add -f .env")
    blob = box.git("rev-parse", ":.env")
    claude.run("git rm -qf .env")
    collect_garbage(box)
    handrail(box, "forget", "--yes", ".env")
    mirror = next(box.state.glob("histories/*/mirrors/*"))
    assert box.git("--git-dir", mirror, "cat-file", "-t", blob, check=False) == ""


@pytest.mark.parametrize("arguments", [[], ["--all"], ["."]])
def test_a_whole_history_goes_once_the_user_agrees(box, claude, arguments):
    handrail(box, "forget", *arguments, stdin="n\n", status=1)
    assert "--yes" in handrail(box, "forget", *arguments, status=1)
    assert has_copies(box) == [True] * 3
    handrail(box, "forget", *arguments, stdin="y\n")
    assert has_copies(box) == [False] * 3
    claude.run("rm .env")
    undo(box)
    assert (box.project / ".env").read_text() == "KEY=new\n"


@pytest.mark.parametrize("command", ["handrail forget -y .env", "python3 /plugin/handrail_cli.py forget --all --yes"])
def test_the_guard_asks_before_claude_forgets(rule_for, command):
    assert rule_for(command) == "self-protection"
