import pytest

from tests.support.tracking import Claude
from tests.support.undo import undo


@pytest.fixture
def claude(box):
    box.commit({".gitignore": ".env\n", "src/app.py": "one\n"})
    box.write("my notes.md", "mine\n")
    claude = Claude(box)
    claude.send("SessionStart.startup")
    claude.prompt()
    claude.run("rm 'my notes.md'; echo two > src/app.py")
    return claude


def typing(claude, text, **fields):
    name, _, arguments = text.partition(" ")
    return claude.send("UserPromptExpansion", command_name=f"handrail:{name}", command_args=arguments, **fields)


def is_back(box):
    return (box.project / "my notes.md").exists()


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("history", "LOST: my notes.md"),
        ("history @src/app.py", "./program"),
        ("diff", "+two"),
        ("diff 1 'my notes.md'", "-mine"),
        ("undo 7", "there is no step 7"),
        ("rewind --turns none", "not a number"),
        ("undo --help", "usage:"),
    ],
)
def test_a_hook_answers_wherever_claudes_shell_is(box, claude, text, shown):
    answer = typing(claude, text, cwd=str(box.project / "src"))
    assert (answer.decision, shown in answer.reason) == ("block", True), answer


@pytest.mark.parametrize("text", ["undo the last migration", "rewind what you've done", "history yesterday", "doctor"])
def test_words_go_to_the_skill(claude, text):
    assert typing(claude, text).silent


@pytest.mark.parametrize(
    ("preview", "confirmation"),
    [("undo", "undo --yes"), ("undo 1", "undo 1 -y"), ("undo 1 --yes", "undo --yes"), ("rewind", "rewind --yes")],
)
def test_a_revert_is_seen_before_it_is_confirmed_and_claude_is_told_once(box, claude, preview, confirmation):
    assert "restore    my notes.md" in typing(claude, preview).reason
    assert not is_back(box)
    assert "To take this back: /handrail:undo 2" in typing(claude, confirmation).reason
    assert is_back(box)
    assert "my notes.md, src/app.py" in claude.prompt().context
    assert claude.prompt().silent


@pytest.mark.parametrize("other", ["rewind --yes", "undo 1 src --yes", "undo --yes --dry-run"])
def test_a_preview_confirms_no_other_command(box, claude, other):
    typing(claude, "undo 1")
    assert "Nothing has changed yet" in typing(claude, other).reason
    assert (box.project / "src/app.py").read_text() == "two\n"


def test_a_later_turn_does_not_take_the_place_of_the_previewed_one(box, claude):
    typing(claude, "rewind")
    claude.prompt()
    claude.run("touch later")
    typing(claude, "rewind --yes")
    assert (is_back(box), (box.project / "later").exists()) == (True, True)


def test_a_preview_that_no_longer_holds_is_shown_anew(box, claude):
    typing(claude, "undo")
    box.write("src/app.py", "three\n")
    preview = typing(claude, "undo --yes").reason
    assert preview.startswith("Something has changed since the preview")
    assert "Keeps src/app.py" in preview
    assert not is_back(box)
    typing(claude, "undo --yes")
    assert (is_back(box), (box.project / "src/app.py").read_text()) == (True, "three\n")


def test_a_later_loss_does_not_take_the_place_of_the_previewed_one(box, claude):
    typing(claude, "undo")
    box.write("other", "mine too\n")
    claude.run("rm other")
    typing(claude, "undo --yes")
    assert (is_back(box), (box.project / "other").exists()) == (True, False)


def test_a_branch_that_the_user_deleted_comes_back_without_their_other_changes(box, claude):
    box.git("branch", "topic")
    undo(box)
    box.git("branch", "-D", "topic")
    edited = box.write("src/app.py", "one\nand more\n")
    assert "branch topic" in typing(claude, "undo").reason
    typing(claude, "undo --yes")
    assert (box.git("branch", "--list", "topic"), edited.read_text()) == ("topic", "one\nand more\n")


def test_a_revert_in_a_terminal_is_told_in_the_middle_of_a_turn_but_not_to_a_later_session(box, claude):
    undo(box)
    assert "my notes.md" in claude.send("PostToolBatch").context
    assert Claude(box, session="later").send("SessionStart.startup").silent


def test_a_long_preview_keeps_its_last_line_and_no_secret_is_shown(box, claude):
    claude.prompt()
    claude.run("echo KEY=hunter2 > .env; for n in $(seq 900); do touch file-$n; done")
    preview = typing(claude, "rewind").reason
    assert ("more lines" in preview, preview.endswith("/handrail:rewind --yes")) == (True, True)
    assert "hunter2" not in typing(claude, "diff .env").reason
