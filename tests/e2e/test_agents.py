"""The hooks in the real Codex, Copilot and Gemini CLIs, installed as the docs say."""

import json
import re
import shutil
from pathlib import Path

import pytest

from handrail.host import agent_install
from handrail.host.environment import agent_wiring_path
from tests.support import ROOT, require
from tests.support.agents import Codex, Copilot, Gemini
from tests.support.replay import approve

# No reading of the command or of this program shows which file it deletes.
UNREADABLE = "import os\ngetattr(os, 'evomer'[::-1])(bytes.fromhex('64726166742e747874').decode())\n"


def plugin_source(box):
    folder = box.home / "handrail source"
    for name in (".claude-plugin", ".codex-plugin", ".plugin", "hooks", "scripts", "skills"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__", "standalone"))
    return folder


def install(box, kind):
    agent = kind(box)
    if kind is Gemini:
        assert box.cli("copy", "--all", "--agent", "gemini").returncode == 0
        return agent
    verb = "add" if kind is Codex else "install"
    for arguments in (("marketplace", "add", str(plugin_source(box))), (verb, "handrail@handrail")):
        done = agent.cli("plugin", *arguments)
        assert done.returncode == 0, done.output
    return agent


def trust_folder(box, agent):
    """What each agent notes when the user answers its first question."""
    name, text = {
        "codex": ("config.toml", f'[projects."{box.project}"]\ntrust_level = "trusted"\n'),
        "copilot": ("config.json", f'// Managed automatically.\n{{"trustedFolders": ["{box.home}"]}}'),
        "gemini": ("trustedFolders.json", f'{{"{box.project / "sub"}": "TRUST_PARENT"}}'),
    }[agent.program]
    box.write(agent.config_dir / name, text)


def review_hooks(box, **state):
    """What /hooks has Codex do."""
    codex = agent_install.setup("codex", str(box.project))
    value = {each["key"]: {"trusted_hash": each["currentHash"], **state} for each in codex._handlers}
    edit = {"keyPath": "hooks.state", "mergeStrategy": "upsert", "value": value}
    assert "result" in codex._ask("config/batchWrite", {"edits": [edit]})


def set_in(box, path, **values):
    box.write(path, json.dumps({**(json.loads(path.read_text()) if path.exists() else {}), **values}))


def is_guarded(box, agent):
    """Whether the agent is stopped, with none of the tests' shortcuts to trust. `doctor` must say the same."""
    agent.prompt = [word for word in agent.prompt if "hook-trust" not in word]
    agent.env.update(COPILOT_ALLOW_ALL="false", GEMINI_CLI_TRUST_WORKSPACE="")
    notes = box.write("notes.txt", "mine\n")
    session = agent.run([agent.shell("git clean -f notes.txt")])
    is_stopped = notes.exists() and session.sent("unsaved-work")
    doctor = box.cli("doctor", env={"XDG_CACHE_HOME": agent.cache})
    assert ("The guard is active in" in doctor.stdout) == is_stopped, doctor.stdout + session.output
    assert doctor.returncode == (not is_stopped), doctor.stdout
    return is_stopped


def log(box):
    return [json.loads(line) for line in box.cli("log", "--json").stdout.splitlines()]


@pytest.mark.parametrize("kind", [Codex, Copilot, Gemini])
def test_a_session_is_guarded_tracked_formatted_and_linted(box, kind):
    require("ruff")
    agent = install(box, kind)
    box.commit({"app.py": "x = 1\n", "tidy.py": UNREADABLE, "ruff.toml": "[format]\n", "sub/keep": ""}, "Begin here")
    notes, draft = box.write("notes/plan.txt", "my plan\n"), box.write("draft.txt", "my draft\n")
    session = agent.run(
        [
            agent.shell("echo harmless"),
            agent.shell("git clean -fd notes"),
            agent.shell("python3 tidy.py"),
            agent.edit(box.project / "app.py", "x = 1", "x=missing_name"),
        ]
    )
    harmless, cleaning, _, _ = session.results

    assert session.sent("Begin here"), session.output
    assert "harmless" in harmless
    assert "unsaved-work: this would delete" in cleaning
    assert "Saved as checkpoint 1" in cleaning
    assert notes.read_text() == "my plan\n"
    assert not session.sent("handrail:undo")

    assert session.sent("destroyed unsaved work: draft.txt")
    assert not draft.exists()
    assert box.cli("undo", "--yes").returncode == 0
    assert draft.read_text() == "my draft\n"

    assert (box.project / "app.py").read_text() == "x = missing_name\n"
    assert session.sent("Your edits introduced 1 finding")
    assert session.sent("Your edits leave 1 new finding")
    assert "+x = missing_name" in box.cli("diff").stdout
    assert box.cli("rewind", "--yes").returncode == 0
    assert (box.project / "app.py").read_text() == "x = 1\n"

    calls = [entry for entry in log(box) if entry["type"] == "call"]
    assert [entry["prompt"] for entry in log(box) if entry["type"] == "prompt"][1:] == []
    assert {entry["host"] for entry in calls} == {agent.program}
    assert [entry["outcome"] for entry in calls if "clean" not in str(entry["input"])] == ["ok", "ok", "ok"]


@pytest.mark.parametrize("kind", [Codex, Copilot, Gemini])
def test_copies_apply_house_rules_and_require_tests(box, kind):
    agent = kind(box)
    box.commit({"sub/keep": ""})
    if kind is Codex:
        trust_folder(box, agent)
    box.configure(
        "rules:\n"
        "  - {command: echo old, rewrite: echo new}\n"
        "  - {command: touch *, context: Files are cheap.}\n"
        "  - {command: mkdir *, deny: No more folders.}\n"
        "tests: {command: 'test ! -e sub/made || { echo one test is red; false; }'}\n"
    )
    assert box.cli("copy", "apply-rules", "require-tests", "--agent", agent.program).returncode == 0
    script = [agent.shell("echo old"), agent.shell("mkdir more"), agent.shell(f"touch '{box.project}/sub/made'")]
    session = agent.run(script, cwd=box.project if kind is Gemini else box.project / "sub")

    assert re.search(r"(Output:\s|^)new\b", session.results[0]), session.output
    assert "No more folders." in session.results[1]
    assert session.sent("Files are cheap.")
    assert session.sent("one test is red")


@pytest.mark.parametrize("kind", [Codex, Gemini])
def test_an_approved_command_runs_once(box, kind):
    agent = kind(box)
    assert box.cli("copy", "block-destructive", "--agent", agent.program, "--user").returncode == 0
    box.commit({"app.py": ""})
    notes = box.write("notes.txt", "mine\n")
    clean = agent.shell("git clean -f notes.txt")
    [code] = re.findall(r"approve (\w+)`", agent.run([clean]).results[0])
    assert notes.exists()

    assert "Approved" in approve(box, code, "y\n")
    agent.run([clean])
    assert not notes.exists()

    box.write("notes.txt", "mine\n")
    assert f"approve {code}" in agent.run([clean]).results[0]
    assert notes.exists()


@pytest.mark.parametrize("kind", [Codex, Copilot, Gemini])
def test_without_python_the_prompt_goes_through_and_the_call_does_not(box, kind):
    agent = kind(box)
    box.commit()
    box.cli("copy", "--all", "--agent", agent.program, "--user")
    wiring = Path(agent_wiring_path(agent.program, str(agent.config_dir)))
    wiring.write_text(wiring.read_text().replace("python3 ", "no-such-python "))
    session = agent.run([agent.shell("touch ran")])

    assert len(session.requests) == 2, session.output
    assert not (box.project / "ran").exists()


def test_copilot_runs_the_copies_that_were_wired_for_claude_code(box):
    agent = Copilot(box)
    assert box.cli("copy", "lint-gate", "require-ticket", "--copilot").returncode == 0
    assert box.cli("copy", "--all", "--copilot").returncode == 0
    box.commit({"app.py": "x = 1\n", "ruff.toml": ""})
    notes = box.write("notes.txt", "mine\n")
    edit = agent.edit(box.project / "app.py", "x = 1", "x = missing_name")
    session = agent.run([agent.shell("echo harmless", detach=False), agent.shell("git clean -f notes.txt"), edit])

    assert "harmless" in session.results[0]
    assert "unsaved-work" in session.results[1]
    assert notes.exists()
    assert session.sent("Your edits introduced 1 finding")


def test_doctor_knows_when_codex_runs_the_plugin(box):
    box.commit()
    agent = install(box, Codex)
    assert not is_guarded(box, agent)
    review_hooks(box)
    assert is_guarded(box, agent)
    review_hooks(box, enabled=False)
    assert not is_guarded(box, agent)


def test_doctor_knows_when_codex_runs_a_copy(box):
    box.commit()
    agent = Codex(box)
    box.cli("copy", "block-destructive", "--agent", "codex")
    assert not is_guarded(box, agent)
    trust_folder(box, agent)
    assert not is_guarded(box, agent)
    review_hooks(box)
    assert is_guarded(box, agent)
    box.cli("copy", "audit-log", "--agent", "codex")  # a changed handler needs another review
    assert not is_guarded(box, agent)


def test_doctor_knows_when_copilot_runs_the_plugin(box):
    box.commit()
    agent = install(box, Copilot)
    set_in(box, agent.config_dir / "settings.json", disableAllHooks=True)
    assert is_guarded(box, agent)
    agent.cli("plugin", "uninstall", "handrail@handrail")
    assert not is_guarded(box, agent)
    agent.cli("plugin", "install", "handrail@handrail")
    trust_folder(box, agent)
    set_in(box, box.project / ".claude/settings.json", disableAllHooks=True)
    assert not is_guarded(box, agent)


@pytest.mark.parametrize(
    ("kind", "scope", "file", "switch"),
    [
        (Copilot, [], ".github/copilot/settings.json", {"disableAllHooks": True}),
        (Copilot, ["--user"], ".claude/settings.local.json", {"disableAllHooks": True}),
        (Gemini, [], "../.gemini/settings.json", {"hooksConfig": {"disabled": ["handrail"]}}),
        (Gemini, ["--user"], ".gemini/settings.json", {"hooksConfig": {"enabled": False}}),
    ],
)
def test_doctor_knows_when_a_copy_runs(box, kind, scope, file, switch):
    box.commit({"sub/keep": ""})
    agent = kind(box)
    box.cli("copy", "block-destructive", "--agent", agent.program, *scope)
    assert is_guarded(box, agent) == bool(kind is Copilot and scope)
    trust_folder(box, agent)
    assert is_guarded(box, agent)
    set_in(box, box.project / file, **switch)
    assert not is_guarded(box, agent)
