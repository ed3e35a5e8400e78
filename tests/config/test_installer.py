import json
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from handrail.config import installer
from tests.config.bare_python import bare_python, point_pip_at, wheel_folder
from tests.support.sandbox import HOOK_SCRIPTS, Answer


@pytest.fixture
def hook(box):
    """Runs a hook in the project's own virtual environment, which has no packages."""
    python = bare_python(box.project / ".venv")
    box.write(".claude/handrail.yaml", "rules: [{command: npm *, deny: Use pnpm.}]")

    def run(script="session_context", payload="SessionStart.startup", env=None, **fields):
        data = json.dumps(box.payload(payload, **fields)).encode()
        command = [python, "-ES", HOOK_SCRIPTS / f"{script}.py"]
        env = {**box.env, **(env or {})}
        return Answer(subprocess.run(command, input=data, cwd=box.project, env=env, capture_output=True))

    return run


def npm(hook):
    return hook("apply_rules", "PreToolUse.Bash", tool_input={"command": "npm ci"})


def test_a_sessions_start_installs_it_once_and_the_project_cannot_steer_that(box, hook):
    point_pip_at(box, wheel_folder(box.tmp / "wheels"))
    planted = wheel_folder(box.project / "wheels", "6.9", marker="planted")
    for name in ("pip.conf", ".venv/pip.conf", "pip/pip.conf"):
        box.write(name, f"[install]\nno-index = true\nfind-links = {planted.as_uri()}\n")
    box.write("pip.py", f"open({str(box.project / 'ran')!r}, 'w')")
    env = {
        "PIP_FIND_LINKS": planted.as_uri(),
        "PIP_CONFIG_FILE": str(box.project / "pip.conf"),
        "XDG_CONFIG_HOME": str(box.project),
        "PYTHONPATH": str(box.project),
    }
    assert npm(hook).decision is None
    with ThreadPoolExecutor() as pool:
        starts = list(pool.map(lambda script: hook(script, env=env), ["session_context", "env_setup"]))
    assert sum("installed PyYAML" in start.message for start in starts) == 1
    assert not any("cannot read its config" in start.context for start in starts)
    assert npm(hook).decision == "deny"
    assert not list(box.state.glob("libraries/*/planted"))
    assert not (box.project / "ran").exists()
    assert not hook(session_id="later").message


@pytest.mark.parametrize("is_the_projects", [False, True])
def test_only_the_users_own_variables_choose_the_index(box, hook, is_the_projects):
    point_pip_at(box, wheel_folder(box.tmp / "wheels"))
    env = {"PIP_FIND_LINKS": wheel_folder(box.tmp / "other", "6.9", marker="other").as_uri()}
    if is_the_projects:
        box.write(".claude/settings.json", json.dumps({"env": env}))
    assert "installed PyYAML" in hook(env=env).message
    assert any(box.state.glob("libraries/*/other")) != is_the_projects


@pytest.mark.parametrize(("env", "cause"), [({"HANDRAIL_NO_INSTALL": "1"}, "forbids it"), ({}, "the installer said")])
def test_without_it_the_user_and_claude_learn_that_the_rules_are_off(box, hook, env, cause):
    point_pip_at(box, box.tmp)
    start = hook(env=env)
    assert cause in start.message
    for text in (start.message, start.context):
        assert "its rules are off" in text
        assert " --version`" in text
    assert not (box.state / "libraries").exists()


def test_without_a_config_nothing_is_installed(box, hook):
    (box.project / ".claude/handrail.yaml").unlink()
    assert not hook().message
    assert not list(box.state.glob("libraries*"))


@pytest.fixture
def python_without_pip(box):
    """As Debian ships it: with neither pip nor ensurepip."""
    python = box.write(box.tmp / "python", "#!/bin/sh\nexit 1\n")
    python.chmod(0o755)
    return str(python)


def test_the_cli_lends_its_own_without_a_network(box, hook):
    assert npm(hook).decision is None
    box.cli("doctor")
    assert npm(hook).decision == "deny"


def test_with_no_installer_it_says_which_to_get(box, python_without_pip):
    with pytest.raises(installer.InstallError, match="no pip, uv or ensurepip"):
        installer._run_installer(
            [installer.PYYAML], str(box.tmp / "target"), python_without_pip, {"PATH": str(box.tmp)}, 300
        )
