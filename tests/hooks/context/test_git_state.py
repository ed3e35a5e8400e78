import os
import shutil

import pytest

from session_context import summarize


@pytest.mark.parametrize(
    ("slow", "given", "missing"),
    [
        ("--untracked-files=normal", 'Modified (1): "a.txt"', "Untracked files are unknown"),
        ("status", '"First"', "Uncommitted changes are unknown"),
        ("--left-right", 'Modified (1): "a.txt"', "at an unknown distance from"),
    ],
)
def test_it_gives_what_it_has_at_the_deadline(box, monkeypatch, slow, given, missing):
    box.commit({"a.txt": "old"}, "First")
    box.git("switch", "-qc", "topic")
    box.write("a.txt", "new text")
    wrapper = f'#!/bin/sh\ncase " $* " in *" {slow} "*) sleep 100;; esac\nexec {shutil.which("git")} "$@"\n'
    box.write(box.tmp / "git", wrapper).chmod(0o755)
    monkeypatch.setenv("PATH", f"{box.tmp}:{os.environ['PATH']}")
    lines, branch, _ = summarize(str(box.project), seconds=3)
    assert branch == "topic"
    assert given in "\n".join(lines)
    assert missing in "\n".join(lines)
