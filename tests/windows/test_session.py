"""Claude Code for Windows, on a machine without Git Bash whose `python3` is the Store's placeholder."""

import json
import os
import shutil
import signal
import subprocess
import sys

import pytest

from handrail.core import process
from tests.support import ROOT
from tests.support.host import Call, Host

pytestmark = pytest.mark.skipif(
    sys.platform != "win32" or "CLAUDE_CLI" not in os.environ, reason="dev/windows runs this under Wine"
)
TOOLS = ("PowerShell", "Write")


@pytest.fixture
def claude(box, monkeypatch):
    # `Host` ends a session that hangs as POSIX does.
    monkeypatch.setattr(os, "killpg", lambda pid, _: process.kill_tree(pid), raising=False)
    monkeypatch.setattr(signal, "SIGKILL", 9, raising=False)
    assert subprocess.run([shutil.which("python3"), "-V"], capture_output=True).returncode == 9009
    quiet = {"POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off"}
    wine = {name: value for name, value in os.environ.items() if name.startswith("WINE")}
    with Host({**box.env, **quiet, **wine}) as host:
        yield host


def write(path):
    return Call("Write", {"file_path": str(path), "content": "new\n"})


def test_the_windows_entry_guards_unsaved_work_and_lets_a_write_through(box, claude):
    box.commit({"app.py": "x = 1\n"})
    work = box.write("notes/计划.md", "mine\n")
    installed = claude.cli("plugin", "install", "handrail-windows", "--marketplace", str(ROOT))
    assert installed.returncode == 0, installed

    script = [Call("PowerShell", {"command": "Remove-Item -Recurse notes"}), write(box.project / "new.txt")]
    session = claude.run(box.project, script, allowed_tools=TOOLS, prompts=["/handrail:doctor"], timeout=900)

    removal, writing = session.results
    assert removal.is_error
    assert "unsaved-work" in removal.text
    assert work.read_text() == "mine\n"
    assert not writing.is_error
    assert (box.project / "new.txt").read_text() == "new\n"
    answers = [event for event in session.events if event.get("subtype") == "hook_response"]
    assert {answer["outcome"] for answer in answers} == {"success"}
    assert "failed" not in "".join(answer["stdout"] for answer in answers)
    assert 'py -3 "' in session.context
    assert "unsaved-work" in box.cli("log", "--json").stdout


def test_the_ordinary_entry_gives_the_cause_and_the_cure(box, claude):
    claude.install_plugin(ROOT, "handrail@handrail")
    session = claude.run(box.project, [write(box.project / "new.txt")], allowed_tools=TOOLS, timeout=900)
    assert session.results[0].is_error
    assert "placeholder" in json.dumps(session.events)
    assert "claude plugin install handrail-windows@handrail" in session.context
