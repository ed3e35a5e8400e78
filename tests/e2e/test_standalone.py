"""Each single script works when it is copied by hand into an empty project, wired from its docstring, on Python 3.9."""

import json
import os
import subprocess
import sys
import time

import pytest

from tests.support import installed, require
from tests.support.editing import RUFF, lay_out
from tests.support.host import Call, bash
from tests.support.standalone import copy_by_hand


@pytest.fixture
def play(box, bare_host):
    """Copies a script, and plays a session in which `python3` is a bare 3.9."""
    (box.tmp / "python3").symlink_to(installed("oldest/bin/python3.9"))
    bare_host.env["PATH"] = f"{box.tmp}{os.pathsep}{bare_host.env['PATH']}"

    def run(name, *steps):
        copy_by_hand(box, name)
        session = bare_host.run(box.project, [*steps, bash("python3 --version")])
        hooks = [event for event in session.events if event.get("subtype") == "hook_response"]
        assert {hook["outcome"] for hook in hooks} == {"success"}, hooks
        return session

    return run


def write(box, name, content):
    return Call("Write", {"file_path": str(box.project / name), "content": content})


def test_block_destructive(box, play):
    notes = box.write("notes.md", "my only copy")
    steps = bash("rm notes.md"), write(box, "scratch.py", ""), bash("rm scratch.py")
    stopped, _, own, version = play("block_destructive", *steps).results
    assert (stopped.is_error, own.is_error, notes.exists()) == (True, False, True)
    assert "notes.md" in stopped.text
    assert version.text.startswith("Python 3.9")


def test_auto_format(box, play):
    require("ruff")
    box.commit(RUFF)
    chained = Call("Edit", {"file_path": str(box.project / "a.py"), "old_string": "1,2", "new_string": "3,4"})
    commit = bash("git add b.py && git commit -m More")
    play("auto_format", [write(box, "a.py", "x = [ 1,2 ]\n"), chained], [write(box, "b.py", "y  = 1\n"), commit])
    assert (box.project / "a.py").read_text() == "x = [3, 4]\n"
    assert box.git("show", "HEAD:b.py") == "y = 1"


def test_lint_gate(box, play):
    require("ruff")
    lay_out(box, RUFF)
    session = play("lint_gate", write(box, "a.py", "import os\nnope\n"), "Done.")
    assert "a.py:2: F821" in json.dumps(session.requests[1])
    assert "F401" not in json.dumps(session.requests[1])
    assert "a.py:1: F401" in session.context


def test_audit_log(box, play):
    play("audit_log", bash("API_TOKEN=madeUp false"))
    [log] = box.home.glob(".claude/audit/*.jsonl")
    records = [json.loads(line) for line in log.read_text().splitlines()]
    assert [record.get("outcome", record["type"]) for record in records] == [
        *("session_start", "prompt", "call_start", "failed", "call_start", "ok", "session_end")
    ]
    assert "madeUp" not in log.read_text()


def test_session_context(box, play):
    box.git("init", "-b", "login")
    assert 'Branch: "login", with no commits yet.' in play("session_context").context


def test_env_setup(box, play):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", box.project / ".venv"], check=True)
    assert play("env_setup", bash("command -v python")).results[0].text == str(box.project / ".venv/bin/python")


def test_normalize_file(box, play):
    script = box.write("run.sh", "echo one\n")

    def save_with_crlf_and_wait():
        time.sleep(1)  # for Claude Code's watcher to start
        script.write_bytes(b"echo two\r\n")
        deadline = time.monotonic() + 30
        while b"\r" in script.read_bytes() and time.monotonic() < deadline:
            time.sleep(0.1)
        return bash("true")

    play("normalize_file", bash("mkdir sub && cd sub"), save_with_crlf_and_wait)
    assert script.read_bytes() == b"echo two\n"
