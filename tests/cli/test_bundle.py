import ast
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from handrail.cli.install import bundle
from handrail.core.paths import state_path
from handrail.core.registry import HOOKS
from handrail.host import agent_wiring, claude_wiring
from tests.support import ROOT, require
from tests.support.installing import fire
from tests.support.sandbox import HOOK_PYTHON


def catastrophe(box):
    return box.payload("PreToolUse.Bash", tool_input={"command": "rm -rf ."})


@pytest.fixture
def guard(box):
    return box.write(".claude/hooks/block_destructive.py", bundle.render("block_destructive"))


@given(st.text("'\"\\\n xé"))
def test_any_source_survives_as_a_literal(source):
    assert ast.literal_eval(bundle.literal(source)) == source


def test_a_projects_formatter_and_linter_leave_it_alone(box, guard):
    before = guard.read_bytes()
    for command in (["ruff", "format"], ["ruff", "check", "--select=ALL", "--fix", "--exit-zero"], ["black", "-q"]):
        subprocess.run([require(command[0]), *command[1:], guard], cwd=box.project, check=True, capture_output=True)
    assert guard.read_bytes() == before


def test_a_file_holds_only_what_its_hook_needs():
    modules = bundle.modules(*bundle.roots(HOOKS["env_setup"]))
    assert {name.split(".")[2] for name in modules if name.startswith("handrail.hooks.")} == {"env"}
    assert not [name for name in modules if re.match(r"handrail\.(cli|simulate|toolchain\.checkers|checkpoints)", name)]


@pytest.mark.parametrize("hook", HOOKS)
def test_every_module_of_a_file_loads_without_packages(box, hook):
    script = box.write("hook.py", bundle.render(hook))
    names = sorted(bundle.modules(*bundle.roots(HOOKS[hook])))
    program = (
        "import runpy, sys; file = runpy.run_path(sys.argv[1]);"
        "sys.meta_path.insert(0, file['Embedded']());"
        "[__import__(name) for name in sys.argv[2:]]"
    )
    done = subprocess.run([HOOK_PYTHON, "-ES", "-c", program, script, *names], cwd=box.tmp, capture_output=True)
    assert (done.returncode, done.stderr.decode()) == (0, "")


def test_no_hook_finds_its_code_in_a_way_that_the_bundler_cannot_follow():
    paths = {bundle._path(name) for name in bundle.modules(*(hook.module for hook in HOOKS.values()))}
    sources = {path: (ROOT / "scripts" / path).read_text(encoding="utf-8") for path in paths}
    assert not [path for path, source in sources.items() if "pkgutil" in source]
    by_name = [path for path, source in sources.items() if re.search(r"(__import__|import_module)\(f", source)]
    assert all(path.startswith(("handrail/simulate/", "handrail/core/runner")) for path in by_name)
    commands = (ROOT / "scripts").glob("handrail/simulate/commands/**/*.py")
    assert {path.relative_to(ROOT / "scripts").as_posix() for path in commands} <= paths


@pytest.mark.parametrize("hook", HOOKS)
def test_the_head_shows_the_plugins_wiring(hook):
    head = bundle.render(hook).partition("\n\n")[0]
    shown = list(claude_wiring.wires(json.loads("".join(re.findall(r"^#   (.*)", head, re.MULTILINE)))))
    assert shown == agent_wiring.also_for_copilot(claude_wiring.for_copy(hook), hook) != []


def test_a_second_start_compiles_nothing(box, guard):
    def entries():
        return {path: path.stat().st_ino for path in box.state.glob("cache/code-*/*/*")}

    assert fire(box, guard, catastrophe(box)).decision == "deny"
    before = entries()
    assert fire(box, guard, catastrophe(box)).decision == "deny"
    assert entries() == before != {}


@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: data[:-9], lambda data: data[:99] + data[:98:-1]])
def test_a_damaged_cache_is_not_run(box, guard, damage):
    fire(box, guard, catastrophe(box))
    for entry in box.state.glob("cache/code-*/*/*"):
        entry.write_bytes(damage(entry.read_bytes()))
    assert fire(box, guard, catastrophe(box)).decision == "deny"


def test_an_edit_to_the_file_beats_the_cache(box, guard):
    fire(box, guard, {})
    guard.write_bytes(guard.read_bytes().replace(b"guard-error: ", b"edited: "))
    assert fire(box, guard, {}).reason.startswith("edited: ")


@pytest.mark.parametrize("env", [{}, {"HANDRAIL_HOME": "~/own"}, {"XDG_STATE_HOME": "~/xdg"}])
def test_the_cache_is_in_the_state_folder(box, guard, monkeypatch, env):
    for name, value in env.items():
        monkeypatch.setenv(name, value)
    fire(box, guard, catastrophe(box), **env)
    assert [path.parent for path in box.home.rglob("code-*")] == [Path(state_path("cache"))]


def test_it_works_without_a_state_folder(box, guard):
    assert fire(box, guard, catastrophe(box), HANDRAIL_HOME=str(box.write("a file") / "state")).decision == "deny"


def test_it_works_as_git_checks_it_out_on_windows(box, guard):
    guard.write_bytes(guard.read_bytes().replace(b"\n", b"\r\n"))
    assert fire(box, guard, catastrophe(box)).decision == "deny"


def test_its_neighbours_are_not_imported(box, guard):
    for name in ("json.py", "zlib.py", "__future__.py", "handrail/__init__.py"):
        box.write(guard.parent / name, "raise SystemExit(9)")
    assert fire(box, guard, catastrophe(box)).decision == "deny"


def test_it_shares_the_config_and_its_trust_with_the_cli(box, guard):
    box.configure("guard: {enabled: false}", where="untrusted")
    assert fire(box, guard, catastrophe(box)).decision == "deny"
    assert box.cli("trust").returncode == 0
    assert fire(box, guard, catastrophe(box)).silent


def test_without_pyyaml_it_says_so_once_and_still_guards(box, guard):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", box.tmp / "bare"], check=True)
    box.write(".claude/handrail.yaml", "guard: {level: strict}")
    first, second = (fire(box, guard, catastrophe(box), box.tmp / "bare/bin/python") for _ in range(2))
    assert "needs PyYAML" in first.message
    assert (first.decision, second.decision, second.message) == ("deny", "deny", "")


@pytest.mark.parametrize("hook", HOOKS)
def test_an_entry_point_copied_by_mistake_names_the_right_file(box, hook):
    answer = fire(box, shutil.copy(ROOT / "scripts" / f"{hook}.py", box.project), catastrophe(box))
    assert answer.status == 1
    assert f"Copy scripts/standalone/{hook}.py instead" in answer.stderr


@pytest.mark.parametrize("hook", HOOKS)
def test_the_head_lists_the_contents_in_order(hook):
    text = bundle.render(hook)
    listed = re.findall(r"(?m)^#  - (\S+): \S", text.partition("\n\n")[0])
    assert listed == re.findall(r'(?m)^SOURCES\["(\S+)"\] =', text)
    assert listed[0].startswith(f"handrail/hooks/{HOOKS[hook].feature}")
