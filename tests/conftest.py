import os

import pytest
from hypothesis import settings

from block_destructive import decide
from handrail.config import Config
from handrail.hooks.guard.examine import examine
from tests.support import ROOT, missing, workspace
from tests.support.host import Host
from tests.support.mac import imitated_mac
from tests.support.sandbox import GIT_ENV, MEASURED, Sandbox

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--mac", action="store_true", help="put every sandbox on a disk that spells names as a Mac's does")
    parser.addoption("--sample", action="store_true", help="run one case of each test, and one test of an agent's file")


def pytest_collection_modifyitems(config, items):
    if config.getoption("sample"):
        first = {}
        for item in items:
            takes_seconds = item.path.parent.name in ("e2e", "windows")
            first.setdefault((item.path, takes_seconds or item.originalname), item)
        items[:] = first.values()


def pytest_configure(config):
    config.addinivalue_line("markers", "mac: its sandbox is on a disk that spells names as a Mac's does")
    if MEASURED:  # each worker saves its own data, like the processes that it starts
        import coverage

        measurement = coverage.Coverage()
        measurement.start()
        config.add_cleanup(measurement.save)


@pytest.fixture(scope="session")
def mac(tmp_path_factory):
    with imitated_mac(tmp_path_factory.mktemp("mac")) as imitation:
        yield imitation


@pytest.fixture(autouse=True)
def box(request, tmp_path_factory, monkeypatch):
    """A sandbox. Code that a test calls directly lives in it too, so nothing reaches the real home folder."""
    if request.config.getoption("mac") or request.node.get_closest_marker("mac"):
        mac = request.getfixturevalue("mac")
        monkeypatch.setenv("PATH", mac.search_path)
        sandbox = Sandbox(mac.new_folder())
    else:
        sandbox = Sandbox(tmp_path_factory.mktemp("box"))
    for name in ("HANDRAIL_HOME", "XDG_STATE_HOME", "XDG_CONFIG_HOME", "CLAUDE_CONFIG_DIR", "CLAUDE_ENV_FILE"):
        monkeypatch.delenv(name, raising=False)
    for name, value in sandbox.env.items():
        monkeypatch.setenv(name, value)
    return sandbox


@pytest.fixture
def bare_host(box):
    """The real Claude Code, with the sandbox's home folder and no plugin."""
    if not os.environ.get("CLAUDE_CLI"):
        missing("Claude Code is not installed: dev/test installs it where there is Node")
    with Host({"HOME": str(box.home), "CLAUDE_CONFIG_DIR": str(box.home / ".claude"), **GIT_ENV}) as host:
        yield host


@pytest.fixture
def host(bare_host):
    """The real Claude Code, with handrail installed from this repository's marketplace."""
    bare_host.install_plugin(ROOT, "handrail@handrail")
    return bare_host


@pytest.fixture(scope="session")
def homes(request, tmp_path_factory):
    is_mac = request.config.getoption("mac")
    root = (request.getfixturevalue("mac").new_folder() if is_mac else tmp_path_factory.mktemp("workspaces")).resolve()
    for state in workspace.STATES:
        workspace.build(root / state, state)
    return root


@pytest.fixture
def rule_for(homes, monkeypatch):
    """Shows a command to the guard, and gives the rule that stops it, or "" if it passes. Nothing is run."""

    def show(command, *, state="dirty", tool="Bash", level="standard"):
        project = str(homes / state / "project")
        monkeypatch.setenv("HOME", str(homes / state))
        monkeypatch.setenv("CLAUDE_PROJECT_DIR", project)
        config = Config().guard
        config.level = level
        verdict = decide(examine(command, tool.lower(), project, project, config), config)
        return verdict.rule if verdict.decision else ""

    return show
