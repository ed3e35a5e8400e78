"""The hooks start whatever `python3` is."""

import ast
import json
import subprocess
import sys

import pytest

from dev import plugin_wiring
from handrail import interpreters
from handrail.core.registry import HOOKS
from handrail.host import claude_wiring
from tests.support import ROOT, installed, require
from tests.support.installing import copied, fake_path, fire
from tests.support.sandbox import Answer

STARTERS = [
    *ROOT.glob("scripts/handrail_*.py"),
    *(ROOT / "scripts/handrail" / name for name in ("__init__.py", "launch.py", "interpreters.py")),
    *(ROOT / "scripts/handrail" / name for name in ("host/__init__.py", "host/too_old.py", "state.py")),
]
ENTRY = ROOT / "scripts/handrail_hooks.py"
GUARD = ["block_destructive"]


@pytest.fixture
def old():
    return installed("too-old/bin/python3")


def call(box, command):
    return box.payload("PreToolUse.Bash", tool_input={"command": command})


@pytest.mark.parametrize("path", STARTERS, ids=lambda path: path.name)
def test_what_runs_before_the_version_is_known_has_no_newer_syntax(path):
    tree = ast.parse(path.read_bytes(), feature_version=(3, 4))
    assert not [node for node in ast.walk(tree) if isinstance(node, (ast.JoinedStr, ast.AnnAssign, ast.NamedExpr))]
    assert "__future__" not in path.read_text()


@pytest.mark.parametrize("is_copy", [False, True])
def test_an_old_python_hands_over_to_a_newer_one(box, old, is_copy):
    script = copied(box, *GUARD).with_name(ENTRY.name) if is_copy else ENTRY
    env = fake_path(box, **{"python3": str(old), "python3.12": sys.executable})
    assert fire(box, script, call(box, "cd .."), old, GUARD, **env).silent
    assert fire(box, script, call(box, "rm -rf ."), old, GUARD, **env).decision == "deny"


def test_the_newer_python_is_searched_for_once(box, old):
    env = fake_path(box, python3=f'echo asked >> "{box.tmp}/log"; exec "{sys.executable}" "$@"')
    for _ in range(2):
        assert fire(box, ENTRY, call(box, "ls"), old, GUARD, **env).silent
    assert (box.tmp / "log").read_text() == "asked\n"


@pytest.mark.parametrize("note", ["", "[]", '["/gone", [1, 2]]'])
def test_a_useless_note_leads_to_a_new_search(box, old, note):
    box.write(box.state / "python.json", note)
    assert fire(box, ENTRY, call(box, "ls"), old, GUARD, **fake_path(box, python3=sys.executable)).silent


def test_the_cli_hands_over_too(box, old):
    command = [old, ROOT / "scripts/handrail_cli.py", "--version"]
    box.configure("")  # which lends it the libraries
    done = subprocess.run(command, cwd=box.project, env=box.env, capture_output=True, text=True)
    assert done.stdout.startswith("handrail, version")


def test_a_python_that_came_with_the_repository_is_not_tried(box, monkeypatch):
    box.commit({".venv/bin/python3": "", "src/app.py": ""})
    monkeypatch.chdir(box.project / "src")
    monkeypatch.setenv("PATH", f"{box.project}/.venv/bin:../.venv/bin")
    assert not [path for path in interpreters._candidates() if ".venv" in path]


@pytest.mark.parametrize(
    ("hook", "event", "speaks"),
    [("block_destructive", "PreToolUse.Bash", True), ("audit_log", "SessionStart.startup", True)]
    + [("audit_log", event, False) for event in ("PreToolUse.Read", "PostToolBatch", "Stop")],
)
def test_with_no_newer_python_the_user_reads_the_cause_and_the_cure(box, old, hook, event, speaks):
    script = copied(box, hook).with_name(ENTRY.name)
    searcher = script.with_name("handrail") / "interpreters.py"
    searcher.write_text(searcher.read_text().replace("in _USUAL_FOLDERS", "in ()"))
    answer = fire(box, script, box.payload(event), old, [hook], **fake_path(box, python3=str(old)))
    assert (answer.status, answer.stderr) == (0, "")
    assert all(words in answer.message for words in ("needs Python 3.9", "is Python 3.8", "Install")) == speaks
    assert answer.decision == ("ask" if hook == "block_destructive" else None)


def test_only_the_guard_blocks_when_its_script_is_missing(box):
    """The host takes status 2 for a refusal, and after a batch for the end of the turn."""
    for wire in (wire for file in plugin_wiring.claude_files().values() for wire in claude_wiring.wires(file)):
        done = subprocess.run([sys.executable, *wire.handler["args"]], input=b"{}", capture_output=True)
        if wire.event in ("UserPromptSubmit", "PreToolUse", "PostToolBatch", "Stop", "SubagentStop", "PreCompact"):
            assert done.returncode == (2 if "onFailure" in wire.handler else 1)


@pytest.mark.parametrize("hook", HOOKS)
def test_a_handler_imports_nothing_from_the_working_folder(box, hook):
    for name in ("json.py", "os.py", "handrail/__init__.py"):
        box.write(name, "raise SystemExit(9)")
    wire = claude_wiring.for_copy([HOOKS[hook]], str(ROOT / "scripts"))[0]
    data = json.dumps({"hook_event_name": wire.event}).encode()
    done = subprocess.run([sys.executable, *wire.handler["args"]], input=data, cwd=box.project, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")


@pytest.mark.parametrize(("system", "cure"), [("Darwin", "xcode-select --install"), ("Linux", "Install Python")])
def test_a_session_starts_with_the_cure_for_a_python3_that_does_not_run(box, system, cure):
    [wire] = claude_wiring.wires(json.loads((ROOT / "hooks/check-python3.json").read_text()))
    stub = fake_path(box, sh=require("sh"), uname=f"echo {system}", python3="exit 1")

    def start(**env):
        env = {**box.env, "CLAUDE_PLUGIN_ROOT": str(ROOT), **env}
        return Answer(subprocess.run(wire.handler["command"], shell=True, env=env, capture_output=True))

    assert start().silent
    assert cure in start(**stub).message
