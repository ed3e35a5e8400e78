import ast
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from handrail import __version__, bootstrap
from handrail.config import installer
from tests.support import ROOT
from tests.support.installing import PIP_ENV

VERSION = f"handrail, version {__version__}\n"


@pytest.fixture
def bare_cli(box):
    """Runs the CLI in a Python that has no packages."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", box.tmp / "bare"], check=True)

    def run(**env):
        command = [box.tmp / "bare/bin/python", ROOT / "scripts/handrail_cli.py", "--version"]
        return subprocess.run(command, cwd=box.project, env={**box.env, **env}, capture_output=True, text=True)

    return run


def test_its_requirements_are_the_packages():
    declared = (ROOT / "pyproject.toml").read_text().partition("\ndependencies = [")[2].partition("]")[0]
    assert ast.literal_eval(f"({declared})") == bootstrap.REQUIREMENTS
    assert bootstrap.lacking() == []


def test_a_library_that_is_missing_or_too_old_is_lacking(monkeypatch):
    monkeypatch.setattr(bootstrap, "REQUIREMENTS", ["click>=8.1", "PyYAML>=100", "absent>=1"])
    assert bootstrap.lacking() == ["PyYAML>=100", "absent>=1"]


def test_with_the_libraries_at_hand_nothing_is_installed_or_borrowed(box):
    box.write("click.py", "raise SystemExit(9)")
    assert box.cli("--version", env={"PYTHONPATH": "."}).stdout == VERSION
    assert not box.state.exists()


def test_parallel_first_calls_install_once_over_a_broken_folder(box, bare_cli):
    box.write("pip.py", "raise SystemExit(9)")
    kept = box.write(box.tmp / "elsewhere/file")
    (box.state / "libraries").mkdir(parents=True)
    os.symlink(kept.parent, installer.folder())
    with ThreadPoolExecutor() as pool:
        calls = list(pool.map(lambda _: bare_cli(**PIP_ENV), range(2)))
    assert [call.stdout for call in calls] == [VERSION, VERSION]
    assert sum("installing click" in call.stderr for call in calls) == 1
    assert os.listdir(kept.parent) == ["file"]

    later = bare_cli(PIP_NO_INDEX="1")
    assert (later.stdout, later.stderr) == (VERSION, "")


def test_offline_it_says_what_it_needs_and_leaves_nothing_half_built(box, bare_cli):
    done = bare_cli(PIP_NO_INDEX="1", PIP_CONFIG_FILE=os.devnull)
    assert done.returncode == 1
    assert "It needs to reach PyPI" in done.stderr
    assert os.listdir(box.state) == ["libraries.lock"]


def test_a_state_folder_that_cannot_be_written_is_named(box, bare_cli):
    done = bare_cli(HANDRAIL_HOME=str(box.write("a file") / "state"))
    assert done.returncode == 1
    assert "Set HANDRAIL_HOME" in done.stderr
