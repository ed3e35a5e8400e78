"""`copy --agent`, and what `doctor` says of it. tests/e2e compares that with what the real agents do."""

import json
import re
import sys

import pytest

from handrail.core.registry import GUARD
from handrail.host import claude_wiring
from tests.support import ROOT
from tests.support.installing import copied, fake_path

WIRING = {"codex": ".codex/hooks.json", "copilot": ".github/hooks/handrail.json", "gemini": ".gemini/settings.json"}
TRUSTING = {"GEMINI_CLI_TRUST_WORKSPACE": "true", "COPILOT_ALLOW_ALL": "true"}


@pytest.fixture
def doctor(box):
    """Gives the section on the other agents, on a machine that has only these programs."""

    def doctor(**programs):
        if not (box.tmp / "bin").exists():
            fake_path(box, python3=sys.executable, **programs)
        done = box.cli("doctor", env={"PATH": str(box.tmp / "bin"), **TRUSTING})
        assert done.stderr == ""
        return done.stdout.partition("Other agents\n")[2].partition("\n\n")[0]

    return doctor


def copy(box, agent, *arguments):
    done = box.cli("copy", *arguments, "--agent", agent)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("agent", WIRING)
def test_copying_and_removing_keep_the_users_own_settings(box, agent):
    own = {"theme": "dark", "hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "mine"}]}]}}
    wiring = box.write(WIRING[agent], json.dumps(own))
    assert "track-changes is among them" in copy(box, agent, "lint-gate")
    assert "block-destructive, track-changes, lint-gate" in copy(box, agent, "block-destructive")
    assert copy(box, agent, "lint-gate") == "Nothing to change.\n"
    assert str(box.home) not in wiring.read_text()
    assert re.search("Kept .*track_changes.py", copy(box, agent, "track-changes", "--remove"))

    copy(box, agent, "--all", "--remove")
    assert json.loads(wiring.read_text()) == own
    assert list(box.project.rglob("*.py")) == []


@pytest.mark.parametrize("agent", WIRING)
def test_a_handler_that_does_more_is_kept(box, agent):
    copy(box, agent, "block-destructive")
    wiring = box.project / WIRING[agent]
    wiring.write_text(wrapped := wiring.read_text().replace('"python3 ', '"MINE=1 python3 '))
    assert "Kept the wiring" in copy(box, agent, "block-destructive")
    assert wiring.read_text() == wrapped


@pytest.mark.parametrize("name", ["notify", "require-ticket"])
def test_what_an_agent_cannot_run_is_refused(box, name):
    assert f"Gemini CLI cannot run {name}" in box.cli("copy", name, "--agent", "gemini").stderr
    assert list(box.project.iterdir()) == []


def test_comments_are_read_and_never_lost(box, doctor):
    copy(box, "gemini", "block-destructive")
    wiring = box.project / WIRING["gemini"]
    text = wiring.read_text().replace("{", '{ // mine\n/* too */ "proxy": "http://a/*",', 1)
    wiring.write_text(text)
    assert "The guard is active in Gemini CLI" in doctor()
    assert "has comments, which would be lost" in box.cli("copy", "audit-log", "--agent", "gemini").stderr
    assert wiring.read_text() == text


def test_an_agent_that_is_absent_is_not_mentioned(doctor):
    assert doctor() == ""


def test_an_agent_without_handrail_is_named_and_not_started(box, doctor):
    box.write(box.home / ".gemini/settings.json", "{ broken")
    found = doctor(**dict.fromkeys(WIRING, f": > '{box.tmp}/ran'"))
    assert re.findall(r"note +(.*) is installed, and runs none", found) == ["Codex", "Copilot CLI", "Gemini CLI"]
    assert "problem" not in found
    assert not (box.tmp / "ran").exists()


def test_a_healthy_copy_is_tried_and_needs_no_claude_code(box):
    copy(box, "gemini", "--all")
    done = box.cli("doctor", env={**fake_path(box, python3=sys.executable), **TRUSTING})
    assert done.returncode == 0, done.stdout
    assert "Off in Gemini CLI: protect-secrets, normalize-file, env-setup, notify" in done.stdout
    assert re.search(r"ok +block-destructive \(Gemini CLI\) +\d+ ms", done.stdout)


def test_a_guard_that_is_left_out_or_configured_off(box, doctor):
    copy(box, "gemini", "audit-log")
    assert re.search(r"not active in Gemini CLI\n +Fix: .* copy block-destructive --agent gemini", doctor())
    copy(box, "gemini", "block-destructive")
    box.configure("guard: {enabled: false}")
    assert "not active in Gemini CLI, since the config switches it off" in doctor()


def test_a_damaged_copy(box, doctor):
    copy(box, "gemini", "block-destructive")
    wiring, script = box.project / WIRING["gemini"], box.project / ".gemini/hooks/handrail_hooks.py"
    script.write_text(f"open({str(box.tmp / 'ran')!r}, 'w')")
    assert "was not tried" in doctor()
    assert not (box.tmp / "ran").exists()

    wiring.write_text(wiring.read_text().replace("BeforeTool", "BeforeModel"))
    assert re.search(r"(?s)wires nothing to BeforeTool.*The guard is not active", doctor())
    script.unlink()
    assert "which is missing" in doctor()
    wiring.write_text(wiring.read_text() + ",")
    assert "not valid JSON" in doctor()


@pytest.mark.parametrize(
    "programs", [{}, {"codex": "exit 2"}, {"codex": "echo hello"}, {"codex": "echo '{\"id\": 2}'"}]
)
def test_a_codex_that_does_not_answer(box, doctor, programs):
    copy(box, "codex", "block-destructive")
    assert "Cannot tell whether the guard is active in Codex" in doctor(**programs)


def test_a_plugin_from_before_codex_was_supported(box, doctor):
    box.write(box.home / ".codex/plugins/cache/handrail/handrail/0.0.1/hooks/hooks.json", "{}")
    assert re.search(r"(?s)is too old for Codex.*The guard is not active", doctor())


def test_claude_codes_wiring_is_unfit_for_copilot_until_asked_for(box, doctor):
    settings = {}
    claude_wiring.add(settings, claude_wiring.for_copy([GUARD]))
    box.write(".claude/settings.json", json.dumps(settings))
    copied(box, "block_destructive")
    assert "cannot start block-destructive as wired there" in doctor(copilot="exit 1")
    assert box.cli("copy", "block-destructive", "--copilot").returncode == 0
    assert "The guard is active in Copilot CLI" in doctor()


def test_the_manuals_table_agrees_on_what_is_off(box, doctor):
    copy(box, "gemini", "--all")
    page = (ROOT / "docs/other-agents.md").read_text(encoding="utf-8")
    [row] = re.findall(r"(?m)^\| (\[.*) \| Off \| Off \| Off \|$", page)
    assert "Off in Gemini CLI: " + ", ".join(re.findall(r"\[([\w-]+)\]", row)) in doctor()
