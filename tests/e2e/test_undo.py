import json
import re
import time

from tests.support import require
from tests.support.host import Call, bash
from tests.support.terminal import interactive
from tests.support.tracking import Claude
from tests.support.undo import files_in, picture

IN_WORDS = "/handrail:undo what went wrong"


def skill_commands(session):
    """The commands in the skill's text, as the model received it."""
    return re.findall(r"^ *(CLAUDE_PROJECT_DIR=.*handrail_cli\.py.*)$", session.context, re.MULTILINE)


def shown(session):
    return [event["result"] for event in session.events if event["type"] == "result"]


def test_unattended_destruction_is_undone_with_no_model(box, host):
    box.configure("guard:\n  level: unattended\n")
    box.commit({".gitignore": ".env\n", "app.py": "1\n", "docs/clean.md": "clean\n"})
    box.git("switch", "-q", "-c", "experiment")
    box.commit({"idea.py": "idea\n"})
    box.git("switch", "-q", "main")
    box.write("app.py", "stashed\n")
    box.git("stash", "-q")
    box.write("app.py", "staged\n")
    box.git("add", "app.py")
    for name in ("app.py", "docs/new.md", ".env"):
        box.write(name, f"only copy of {name}\n")
    before = picture(box.project)

    command = "git reset --hard && git clean -fdx && rm -r docs && git stash clear && git branch -D experiment"
    assert not host.run(box.project, [bash(command)]).results[0].is_error
    destroyed = picture(box.project)
    assert (set(destroyed["files"]), destroyed["stashes"], len(destroyed["refs"])) == ({".gitignore", "app.py"}, [], 1)

    typed = ["/handrail:history", "/handrail:diff", "/handrail:undo 1", "/handrail:undo --yes"]
    session = host.run(box.project, prompts=[*typed, "Go on."])
    history, diff, preview, done, _ = shown(session)
    assert ("LOST" in history, "-only copy of app.py" in diff, "branch experiment" in preview) == (True,) * 3
    assert "Restored." in done
    assert picture(box.project) == before
    assert len(session.requests) == 1
    assert "took earlier changes back" in session.context
    assert "only copy of" not in json.dumps(session.requests)


def test_a_command_that_was_asked_about_and_refused_is_not_undone(box, host):
    box.commit({"app.py": "1\n"})
    lost = box.write("notes.md", "mine\n")
    Claude(box).run("rm notes.md")
    app = box.write("app.py", "2\n")
    assert host.run(box.project, [bash("git reset --hard")]).results[0].is_error
    box.write("app.py", "3\n")

    listed = map(json.loads, box.cli("checkpoints", "--json").stdout.splitlines())
    assert [each["refused"] for each in listed] == [False, True]
    assert box.cli("undo", "--yes").returncode == 0
    assert (lost.read_text(), app.read_text()) == ("mine\n", "3\n")


def test_the_skills_look_without_asking_but_ask_to_restore(box, host):
    box.commit({"app.py": "one\n", "old.py": "old\n"})
    before = files_in(box.project)
    write = Call("Write", {"file_path": str(box.project / "docs/new.md"), "content": "new\n"})
    host.run(box.project, [bash("sed -i s/one/two/ app.py && rm old.py"), write])

    again = {"prompts": ["/handrail:rewind all of that"], "args": ["--continue"]}
    listing, preview = skill_commands(host.run(box.project, **again))
    steps = [listing, preview, preview.replace("--dry-run", "--yes")]
    results = host.run(box.project, list(map(bash, steps)), allowed_tools=(), **again).results[-3:]
    assert [result.is_error for result in results] == [False, False, True], results

    session = host.run(box.project, [bash(results[1].text.rpartition("exactly this: ")[2])], **again)
    assert files_in(box.project) == before
    assert "unsaved work:" not in session.context


def test_the_skill_in_the_sandbox_only_brings_back_what_is_missing(box, host):
    require("bwrap")
    require("socat")
    box.commit()
    for name in ("deleted.md", "replaced.md"):
        box.write(name, "mine\n")
    Claude(box).run("rm deleted.md; echo junk > replaced.md")
    listing, preview = skill_commands(host.run(box.project, prompts=[IN_WORDS]))
    settings = json.dumps({"sandbox": {"enabled": True, "enableWeakerNestedSandbox": True}})
    restore = preview.replace("--dry-run", "--yes 1")
    steps = [listing, preview, f"{restore} deleted.md", restore]
    session = host.run(box.project, list(map(bash, steps)), args=["--settings", settings])
    assert [result.is_error for result in session.results] == [False, False, False, True], session.results
    assert "Run this outside it" in session.results[3].text
    assert [(box.project / name).read_text() for name in ("deleted.md", "replaced.md")] == ["mine\n", "junk\n"]


def test_lines_that_the_hosts_own_rewind_wiped_come_back(box, host):
    box.commit({"app.py": "one\n"})
    app = box.project / "app.py"
    edit = Call("Edit", {"file_path": str(app), "old_string": "one", "new_string": "two"})
    by_hand = "two\n" + "".join(f"line {number}, typed by hand\n" for number in range(30))

    with interactive(box, host, [Call("Read", {"file_path": str(app)}), edit, "First.", "Second."]) as (api, screen):
        screen.read(until="First.")
        app.write_text(by_hand)
        screen.submit("Look again.")
        screen.read(until="Second.")
        screen.submit("/rewind")
        screen.read(until="current")
        for keys, answer in (("\x1b[A", ""), ("\x1b[A", ""), ("\r", "Never mind"), ("\r", "Go.")):
            time.sleep(1)
            screen.text = ""
            screen.type(keys)
            screen.read(until=answer or "\x1b")
        while app.read_text() != "one\n":
            screen.text = ""
            screen.read(until="\x1b")
        requests = len(api.requests)
        screen.type("\x15")  # the rewind has put its prompt back in the input
        screen.submit("/handrail:undo")
        screen.read(until="--yes")
        screen.submit("/handrail:undo --yes")
        screen.read(until="Restored.")
        assert (app.read_text(), len(api.requests)) == (by_hand, requests)
