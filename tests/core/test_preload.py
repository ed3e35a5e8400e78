import json
import re
import shutil
import subprocess
import sys

import pytest

from handrail.cli.install import bundle
from handrail.core import git, preload
from handrail.core.registry import HOOKS
from tests.support import ROOT, posix_only

waits_by_itself = posix_only("a program that is started without `subprocess`")


@pytest.fixture
def modules(box, monkeypatch):
    """Makes modules from their sources, and has them expected in that order."""
    monkeypatch.setattr(preload, "_expected", [])
    monkeypatch.syspath_prepend(box.write(box.tmp / "modules/empty").parent)

    def make(**sources):
        for name, source in sources.items():
            box.write(box.tmp / f"modules/{name}.py", source)
        preload.expect(*sources)

    yield make
    for name in ("first", "second"):
        sys.modules.pop(name, None)


def test_it_stops_when_the_wait_is_over_and_goes_on_at_the_next(modules):
    modules(first="", second="")
    preload.until(lambda: "first" in sys.modules)
    assert {"first", "second"} & sys.modules.keys() == {"first"}
    preload.until(lambda: False)
    assert "second" in sys.modules


@pytest.mark.parametrize("source", ["raise ValueError('broken')", "import absent_module", "def (", "raise SystemExit"])
def test_a_broken_module_fails_only_where_it_is_needed(modules, source):
    modules(first=source, second="")
    preload.until(lambda: False)
    assert "second" in sys.modules
    with pytest.raises((ValueError, ImportError, SyntaxError, SystemExit)):
        __import__("first")


@waits_by_itself
def test_a_slow_import_costs_no_answer_and_is_the_last(box, modules):
    box.commit({"app.py": "x = 1\n"})
    names = [f"{number:0200}" for number in range(1000)]  # more than a pipe holds
    for name in names:
        box.write(name)
    modules(first="import time; time.sleep(2.2)", second="")
    assert git.status(str(box.project), timeout=2).untracked == names
    assert "second" not in sys.modules


@pytest.mark.parametrize("hook", HOOKS.values(), ids=HOOKS)
def test_a_hook_preloads_only_what_it_imports(hook):
    named = {name for trigger in hook.triggers.values() for name in trigger.loads}
    assert named <= bundle.modules(hook.module)


@waits_by_itself
def test_nothing_is_left_to_import_after_a_slow_git(box):
    box.commit({"app.py": "x = 1\n"})
    # This git shares the hook's log, so the order of the lines shows what was imported after its answer.
    log = box.tmp / "imports.log"
    slow_git = f'#!/bin/sh\nsleep 2\necho answered >> {log}\nexec {shutil.which("git")} "$@"\n'
    first, *others = HOOKS
    command = [sys.executable, "-ES", "-X", "importtime", ROOT / f"scripts/{first}.py", "--with", *others]
    call = {"tool_input": {"command": "./program"}, "tool_use_id": "call"}

    def send(event):
        data = json.dumps(box.payload(event, **call)).encode()
        env = {**box.env, "PATH": f"{box.tmp / 'bin'}:{box.env['PATH']}"}
        log.write_text("")
        with log.open("a") as errors:
            subprocess.run(command, input=data, cwd=box.project, env=env, stderr=errors, check=True)

    send("PreToolUse.Bash")
    box.write("notes.txt", "new\n")
    box.write(box.tmp / "bin/git", slow_git).chmod(0o755)
    send("PostToolUse.Bash")

    before, after = (re.findall(r"handrail[\w.]+", part) for part in log.read_text().split("answered\n"))
    assert "handrail.hooks.changes.review" in before
    assert after == []
