"""The batch files, started as the generated handlers start them."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from dev import plugin_wiring
from handrail.host import claude_wiring
from tests.support import ROOT, require
from tests.support.sandbox import Answer, bash

pytestmark = pytest.mark.skipif(sys.platform != "win32", reason="batch files need Windows")

FILES = plugin_wiring.windows_files(ROOT)
ENTRY = FILES[plugin_wiring.MARKETPLACE]["plugins"][-1]
WORKS = f'@"{sys.executable}" %*'
PY_WORKS = f'@"{sys.executable}" %2 %3 %4 %5 %6 %7 %8 %9'
PLACEHOLDER = "@exit /b 9009"
FINDS_NOTHING = "@exit /b 103"


def with_programs(box, **shims):
    """An environment whose only Pythons are these batch files."""
    for name, line in shims.items():
        box.write(box.tmp / "bin" / f"{name}.bat", line + "\r\n")
    folders = [box.tmp / "bin", Path(require("git")).parent, Path(os.environ["COMSPEC"]).parent]
    return {**box.env, "PATH": os.pathsep.join(map(str, folders)), "CLAUDE_PLUGIN_ROOT": str(ROOT)}


def start(box, command, payload, env):
    data, hidden = json.dumps(payload).encode(), subprocess.CREATE_NO_WINDOW
    return subprocess.run(command, input=data, cwd=box.project, env=env, capture_output=True, creationflags=hidden)


def fire(box, payload, env, root=ROOT):
    handler = ENTRY["hooks"][payload["hook_event_name"]][0]["hooks"][0]
    arguments = [word.replace("${CLAUDE_PLUGIN_ROOT}", str(root)) for word in handler["args"]]
    return Answer(start(box, [handler["command"], *arguments], payload, env))


def removal(box):
    box.commit({"app.py": ""})
    box.write("notes.md", "mine\n")
    return box.payload("PreToolUse.Bash", tool_input={"command": "rm notes.md"})


@pytest.mark.parametrize(
    "shims",
    [
        {"py": PY_WORKS, "python": PLACEHOLDER, "python3": PLACEHOLDER},
        {"python": WORKS, "python3": PLACEHOLDER},
        {"py": FINDS_NOTHING, "python": PLACEHOLDER, "python3": WORKS},
    ],
    ids=["py", "python", "python3"],
)
def test_any_one_working_name_is_enough(box, shims):
    assert "unsaved-work" in fire(box, removal(box), with_programs(box, **shims)).reason


def test_without_python_only_the_guard_refuses(box):
    env = with_programs(box, python=PLACEHOLDER, python3=PLACEHOLDER)
    guard = fire(box, removal(box), env)
    assert guard.status == 2
    assert "winget install" in guard.stderr
    assert "winget install" in fire(box, box.payload("SessionStart.startup"), env).message
    for event in ENTRY["hooks"].keys() - {"PreToolUse"}:
        assert fire(box, {"hook_event_name": event}, env).status == 0


def test_without_its_scripts_only_the_guard_refuses(box):
    root = shutil.copytree(ROOT / "windows", box.tmp / "plugin" / "windows").parent
    env = with_programs(box, python=WORKS)
    assert fire(box, removal(box), env, root).status == 2
    assert fire(box, box.payload("PostToolBatch"), env, root).silent


def test_a_python_in_the_working_folder_is_not_run(box):
    payload = removal(box)
    box.write("py.bat", "@exit /b 0\r\n")
    assert fire(box, payload, with_programs(box, python=WORKS)).decision == "ask"


@pytest.fixture(params=["PowerShell", "Git Bash"])
def shell(request):
    if request.param == "PowerShell":
        return [require("pwsh"), "-NoProfile", "-NonInteractive", "-Command"]
    return [bash(), "-c"]


def line_in(name):
    return next(claude_wiring.wires(FILES[name])).handler["command"]


def test_a_shared_handler_starts_the_guard_from_either_shell(box, shell):
    payload = {**removal(box), "hook_event_name": "PreSkillShellCommand"}
    env = with_programs(box, python=WORKS, python3=PLACEHOLDER)
    done = start(box, [*shell, line_in("hooks/newer/PreSkillShellCommand.json")], payload, env)
    assert "unsaved-work" in Answer(done).reason


def test_the_check_names_the_other_entry_from_either_shell(box, shell):
    done = start(box, [*shell, line_in("hooks/check-python3.json")], {}, with_programs(box, python=WORKS))
    assert f"claude plugin install {plugin_wiring.ENTRY}@handrail" in Answer(done).message
