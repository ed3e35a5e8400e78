import json
import re
import shlex
import shutil
import sys

import pytest

from handrail.cli.install import sources
from handrail.cli.install.folder import CopiedFile
from handrail.core.registry import HOOKS
from handrail.host import claude_wiring
from tests.support import ROOT
from tests.support.installing import copied, fake_path, old_copy, release

CLI = f"python3 {shlex.quote(str(ROOT / 'scripts/handrail_cli.py'))}"


def wire(box, hook="audit_log", python=("python3",), **more):
    claude_wiring.add(more, claude_wiring.for_copy([HOOKS[hook]], python=python))
    box.write(".claude/settings.json", json.dumps(more))
    return copied(box, hook)


def install_plugin(box, root, name="handrail@handrail"):
    box.write(box.home / ".claude/settings.json", json.dumps({"enabledPlugins": {name: True}}))
    record = {"version": 2, "plugins": {name: [{"scope": "user", "installPath": str(root)}]}}
    box.write(box.home / ".claude/plugins/installed_plugins.json", json.dumps(record))


def problems(box, **options):
    """Each problem with its fix."""
    done = box.cli("doctor", **options)
    found = re.findall(r"^  problem (.*\n +Fix: .*)", done.stdout, re.MULTILINE)
    assert (done.returncode, done.stderr) == (1 if found else 0, "")
    return "\n".join(found)


def test_a_healthy_plugin_has_every_hook_timed_and_leaves_no_trace(box):
    install_plugin(box, ROOT)
    box.commit({"ruff.toml": "[format]\n", ".venv/pyvenv.cfg": "", ".venv/bin/python": "", ".gitignore": ".venv"})
    box.configure("tests: {command: touch ran}")
    done = box.cli("doctor")
    assert done.returncode == 0, done.stdout
    assert re.findall(r"([a-z-]+) \(plugin\) +\d+ ms", done.stdout) == [hook.replace("_", "-") for hook in HOOKS]
    assert "ruff (formatter, chosen by ruff.toml)" in done.stdout
    assert ".venv" in done.stdout.partition("Environments")[2]
    assert box.git("status", "--porcelain") == ""
    assert not list(box.state.glob("projects/*")) + list(box.tmp.iterdir())


def test_the_entry_for_windows_counts_as_the_plugin(box):
    install_plugin(box, ROOT, "handrail-windows@handrail")
    assert problems(box) == ""


def test_a_healthy_copy(box):
    wire(box, "block_destructive")
    assert problems(box) == ""


def test_a_copy_from_another_version_is_named(box, monkeypatch):
    script = sources.script
    monkeypatch.setattr(sources, "script", lambda name: f"{script(name)}# older\n")
    wire(box)
    done = box.cli("doctor")
    assert done.returncode == 0
    assert re.search(r"is outdated .*\n +Fix: .* copy audit-log\n", done.stdout)


def test_a_bundle_is_named(box):
    old_copy(box, "notify", ".claude/settings.json")
    assert re.search(r"outdated copies .*: notify.py\n +Fix: .* copy notify\n", box.cli("doctor").stdout)


def test_every_short_script_is_recognised():
    assert {CopiedFile(path).is_short for path in ROOT.glob("scripts/standalone/*.py")} == {True}


def test_a_short_script_is_named_once_there_is_a_config_to_ignore(box):
    handler = {"type": "command", "command": "python3 .claude/hooks/audit_log.py"}
    box.write(".claude/settings.json", json.dumps({"hooks": {"Stop": [{"hooks": [handler]}]}}))
    box.write(".claude/hooks/audit_log.py", (ROOT / "scripts/standalone/audit_log.py").read_bytes())
    assert problems(box) == ""
    config = box.configure("audit: {contents: true}")
    assert f"audit_log.py is a short script, which ignores {config}" in box.cli("doctor").stdout


def test_the_fix_for_an_unwired_copy_keeps_to_its_scope(box):
    copied(box, "notify", box.home / ".claude/hooks")
    assert f"wired nowhere\n          Fix: {CLI} copy notify --user\n" in box.cli("doctor").stdout


def test_it_says_why_nothing_is_formatted(box):
    box.write("pyproject.toml", "[tool.ruff]\n")
    assert "chooses no formatter" in box.cli("doctor").stdout


def test_nothing_wired(box):
    assert "No hook is wired" in problems(box)


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        (".claude/settings.local.json", '{"disableAllHooks": true}', "disableAllHooks is true in"),
        (".claude/settings.local.json", "{\n,}", "settings.local.json:2: not valid JSON"),
        (".claude/settings.local.json", '{"enabledPlugins": {"handrail@x": true}}', "claude plugin install handrail@x"),
        (".claude/handrail.yaml", "\ngaurd: {}", "handrail.yaml:2: unknown key"),
        (".claude/handrail.yaml", "guard: {enabled: false}", f"run `{CLI} trust`"),
        (".git", "gitdir: nowhere", "git cannot read the repository"),
        (".prettierrc", "{}", "prettier (formatter, chosen by .prettierrc) cannot run"),
    ],
)
def test_a_file_that_spoils_things(box, name, text, words):
    wire(box)
    box.write(name, text)
    assert words in problems(box, env=fake_path(box, python3=sys.executable))


def test_the_nearest_settings_decide_whether_hooks_are_disabled(box):
    wire(box, disableAllHooks=False)
    box.write(box.home / ".claude/settings.json", '{"disableAllHooks": true}')
    assert problems(box) == ""


def test_a_missing_copy_and_then_a_script_without_its_library(box):
    script = wire(box)
    script.unlink()
    assert f"audit_log.py is missing\n          Fix: {CLI} copy audit-log" in problems(box)
    shutil.copy(ROOT / "scripts/audit_log.py", script)
    shutil.rmtree(script.with_name("handrail"))
    assert "is missing" in problems(box)


def test_a_guard_that_would_fail_open(box):
    wire(box, "block_destructive")
    settings = box.project / ".claude/settings.json"
    settings.write_text(settings.read_text().replace("onFailure", "onfailure"))
    assert "another matcher or onFailure" in box.cli("doctor").stdout


def test_half_a_wiring(box):
    wire(box)
    settings = {}
    claude_wiring.add(
        settings, [each for each in claude_wiring.for_copy([HOOKS["audit_log"]]) if each.event != "SessionEnd"]
    )
    box.write(".claude/settings.json", json.dumps(settings))
    assert "not wired to SessionEnd" in problems(box)


@pytest.mark.parametrize(
    ("programs", "words"),
    [
        ({}, "python3 is not installed"),
        ({"python3": "exit 49"}, "does not start"),
    ],
)
def test_an_interpreter_that_does_not_work(box, programs, words):
    wire(box)
    assert words in problems(box, env=fake_path(box, **programs))


@pytest.mark.parametrize(
    ("version", "status"), [("2.1.83", "problem"), ("2.1.177", "note"), ("2.1.358", "ok"), ("3.0.0", "ok")]
)
def test_the_version_of_claude_code(box, version, status):
    wire(box)
    env = fake_path(box, python3=sys.executable, claude=f"echo '{version} (Claude Code)'")
    assert re.search(rf"{status} +Claude Code {version}", box.cli("doctor", env=env).stdout)


def test_no_git(box):
    wire(box)
    env = fake_path(box, python3=sys.executable)
    (box.tmp / "bin/git").unlink()
    assert "Install git" in problems(box, env=env)


def test_the_state_folder(box):
    wire(box)
    box.commit()
    box.tmp.chmod(0o755)
    assert "cannot be written" in problems(box, env={"HANDRAIL_HOME": str(box.write("a file") / "state")})
    assert "inside the project" in problems(box, env={"HANDRAIL_HOME": str(box.project / "state")})
    assert "chmod 700" in problems(box, env={"HANDRAIL_HOME": str(box.tmp)})


def test_hooks_that_are_broken_in_each_way(box):
    root = release(box)
    install_plugin(box, root)
    box.write(root / "scripts/block_destructive.py", "def handle(*_): pass")
    box.write(root / "scripts/env_setup.py", "import os; os.write(1, b'hello'); os._exit(0)")
    box.write(root / "scripts/lint_gate.py", "import os; os.write(2, b'broken'); os._exit(1)")
    box.write(root / "scripts/audit_log.py", "1 / 0")
    found = problems(box)
    for words in ("did not refuse", "not JSON", "exited with 1: broken", "failed: ZeroDivisionError"):
        assert words in found


def test_it_runs_nothing_that_the_repository_supplies(box):
    trap = box.write("python3", f"#!/bin/sh\ntouch '{box.tmp}/ran'\n")
    trap.chmod(0o755)
    for python in ("./python3", str(trap)):
        script = wire(box, python=(python,))
        assert "were not tried" in box.cli("doctor").stdout
    wire(box)
    script.write_text(f"{script.read_text()}open('{box.tmp}/ran', 'w')\n")
    assert "has been edited, so the copy was not tried" in box.cli("doctor").stdout
    assert not (box.tmp / "ran").exists()
