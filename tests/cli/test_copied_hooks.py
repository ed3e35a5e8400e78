"""What `handrail copy` puts into a folder, and that it runs there by itself."""

import re
import subprocess

import pytest

from handrail.cli.install import CopyError, sources
from handrail.cli.install.folder import HooksFolder
from handrail.core.registry import HOOKS
from tests.support import ROOT, require
from tests.support.installing import copied, fire
from tests.support.sandbox import HOOK_PYTHON


def catastrophe(box):
    return box.payload("PreToolUse.Bash", tool_input={"command": "rm -rf ."})


def modules_in(folder):
    paths = (path.relative_to(folder).with_suffix("") for path in folder.glob("handrail/**/*.py"))
    return sorted(".".join(path.parts).removesuffix(".__init__") for path in paths)


def edit(path, old, new):
    assert old in path.read_text(encoding="utf-8")
    path.write_text(path.read_text(encoding="utf-8").replace(old, new), encoding="utf-8")


@pytest.fixture
def guard(box):
    return copied(box, "block_destructive")


def test_a_copy_is_the_source_below_a_few_comments(box):
    folder = copied(box, "notify").parent
    for path in folder.rglob("*.py"):
        source = (ROOT / "scripts" / path.relative_to(folder)).read_bytes()
        assert re.fullmatch(rb"(#.*\n){4}", path.read_bytes().removesuffix(source))


def test_it_holds_only_what_its_hooks_need(box):
    modules = modules_in(copied(box, "notify").parent)
    assert not [name for name in modules if re.match(r"handrail\.(hooks|simulate|shell|toolchain|cli\.doctor)", name)]


@pytest.mark.parametrize("hook", HOOKS)
def test_every_module_that_a_hook_may_need_loads_without_packages(box, hook):
    folder = copied(box, hook).parent
    names = [name for name in modules_in(folder) if not name.startswith("handrail.cli")]
    done = subprocess.run([HOOK_PYTHON, "-BES", "-c", f"import {hook}, {', '.join(names)}"], cwd=folder, stderr=-1)
    assert (done.returncode, done.stderr.decode()) == (0, "")


def test_no_module_finds_code_in_a_way_that_copying_cannot_follow():
    library = sources.library_for({hook: sources.script(hook) for hook in HOOKS})
    computed = {path for path, text in library.items() if re.search(r"pkgutil|(__import__|import_module)\(f", text)}
    assert computed <= {"handrail/simulate/commands/dispatch.py", "handrail/cli/__init__.py"}
    assert {path for path in sources.modules().values() if "/simulate/commands/" in path} <= library.keys()


@pytest.mark.parametrize("hook", HOOKS)
def test_a_module_that_runs_as_a_process_of_its_own_is_copied_too(hook):
    library = sources.library_for({hook: sources.script(hook)})
    started = {name for text in library.values() for name in re.findall(r"; from (handrail\S+) import", text)}
    assert {sources.modules()[name] for name in started} <= library.keys()


def test_a_projects_formatter_and_linter_leave_it_alone(box):
    folder = HooksFolder(copied(box, "notify").parent)
    for command in (["ruff", "format"], ["ruff", "check", "--select=E,F,I,D", "--fix"], ["black", "-q"], ["isort"]):
        subprocess.run([require(command[0]), *command[1:], folder.path], cwd=box.project, check=True)
    assert folder.differing(["notify"]) == []


def test_git_takes_every_module_and_no_bytecode(box):
    box.write(".gitignore", "env/\ncore\nconfig/\n")
    script = copied(box, "env_setup")
    fire(box, script, box.payload("SessionStart.startup"))
    box.commit()
    left_out = box.git("ls-files", "--others", "--directory").splitlines()
    assert {path.split("/")[-2] for path in left_out} == {"__pycache__"}
    assert ".pyc" not in box.git("ls-files")


def test_it_works_without_a_state_folder(box, guard):
    assert fire(box, guard, catastrophe(box), HANDRAIL_HOME=str(box.write("a file") / "state")).decision == "deny"


def test_windows_line_endings_are_no_edit(box, guard):
    for path in guard.parent.rglob("*.py"):
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert fire(box, guard, catastrophe(box)).decision == "deny"
    assert list(HooksFolder(guard.parent).fill([guard.stem])) == []


def test_its_neighbours_are_not_taken_for_standard_modules(box, guard):
    for name in ("json.py", "zlib.py", "__future__.py", "re.py"):
        box.write(guard.parent / name, "raise SystemExit(9)")
    assert fire(box, guard.with_name("handrail_hooks.py"), catastrophe(box), hooks=[guard.stem]).decision == "deny"


def test_an_edited_script_is_what_runs_and_gets_the_modules_that_it_imports(box):
    script = copied(box, "notify")
    edit(script, "\ndef handle(", "\nfrom handrail.shell import parser\n\ndef handle(")
    edit(script, "\nif __name__", "\ndef handle(*_): print('debugging'); return Response(message='mine')\nif __name__")
    assert f"Kept {script}, which has been edited" in HooksFolder(script.parent).fill(["notify"])
    entry = script.with_name("handrail_hooks.py")
    box.configure("notify: {enabled: true}")
    assert fire(box, entry, box.payload("StopFailure"), hooks=["notify"]).message == "mine"


def test_an_edited_module_is_kept_until_a_version_changes_it_too(box):
    folder = HooksFolder(copied(box, "notify").parent)
    module = folder.path / "handrail/launch.py"
    edit(module, "100000", "5")
    folder.check(["notify"])
    assert list(folder.fill(["notify"])) == [f"Kept {module}, which has been edited"]
    edit(module, "checksum ", "checksum 0")
    with pytest.raises(CopyError, match="has been edited, and this version replaces it"):
        folder.check(["notify"])


def test_modules_go_with_the_last_hook_that_needs_them(box, guard):
    folder, own = HooksFolder(guard.parent), box.write(guard.parent / "handrail/mine.py", "pass")
    fire(box, guard, catastrophe(box))
    list(folder.fill(["notify"]))
    assert not (folder.path / "handrail/simulate").exists()
    list(folder.fill([]))
    assert set(folder.path.rglob("*")) == {own, own.parent}


@pytest.mark.parametrize("command", ["rm -rf .claude/hooks/handrail", "echo > .claude/hooks/handrail/launch.py"])
def test_the_guard_protects_its_library(box, guard, command):
    box.commit()
    assert "self-protection" in fire(box, guard, box.payload("PreToolUse.Bash", tool_input={"command": command})).reason
