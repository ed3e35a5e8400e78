"""What holds for the single scripts alone: their form, the manual's example, and what they do in their own way."""

import ast
import json
import os
import re
import runpy
import subprocess
import sys

import pytest

from tests.support import ROOT, require
from tests.support.editing import RUFF, Editor, fake
from tests.support.sandbox import PAYLOADS, Answer, bash, needs_links, needs_sh
from tests.support.secrets import SECRETS
from tests.support.standalone import FOLDER, NAMES, source, wiring

every_script = pytest.mark.parametrize("name", NAMES)


def load(name):
    return runpy.run_path(str(FOLDER / f"{name}.py"))


@every_script
def test_it_is_short_and_needs_only_the_standard_library(name):
    nodes = list(ast.walk(ast.parse(source(name), feature_version=(3, 9))))
    modules = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    modules += [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    assert {module.partition(".")[0] for module in modules} <= sys.stdlib_module_names
    assert len(source(name).splitlines()) <= (600 if name == "block_destructive" else 250)
    assert f"/.claude/hooks/{name}.py" in json.dumps(wiring(name))


@pytest.mark.parametrize("function", ["git", "was_installed_here", "program", "replace"])
def test_the_scripts_that_share_a_function_have_the_same_one(function):
    nodes = [node for name in NAMES for node in ast.parse(source(name)).body if getattr(node, "name", "") == function]
    assert len(nodes) > 1
    assert len({ast.dump(statement) for node in nodes for statement in node.body}) == len(nodes[0].body)


@every_script
def test_bad_input_prints_no_traceback_and_only_the_guard_asks(box, name):
    for event in (b"", b"\xff{", [], dict.fromkeys(["hook_event_name", "cwd", "tool_name", "tool_input"], 7)):
        answer = box.hook(f"standalone/{name}", event)
        assert answer.decision == ("ask" if name == "block_destructive" else None)
        assert len(answer.stderr.splitlines()) == answer.status <= 1


@needs_sh
def test_the_manuals_example(box):
    page = (ROOT / "docs/scripts.md").read_text(encoding="utf-8")
    commands = "\n".join(re.findall(r"(?s)```sh\n(.*?)```", page))
    [example] = re.findall(r"(?s)```python\n(.*?)```", page)
    env = {"PATH": box.env["PATH"], "HOME": str(box.home), "TMPDIR": str(box.tmp), "HANDRAIL": str(ROOT)}

    shown = subprocess.run([bash(), "-ec", commands], cwd=box.project, env=env, capture_output=True)
    box.write(".claude/hooks/test_guard.py", example)
    tested = subprocess.run(
        [sys.executable, "-m", "pytest", ".claude/hooks"], cwd=box.project, env=env, capture_output=True
    )

    assert Answer(shown).decision == "deny"
    assert b"1 passed" in tested.stdout
    assert len(example.splitlines()) == 10


@pytest.mark.parametrize("form", ["", "standalone/"], ids=["full", "single"])
def test_a_shipped_payload_applies_to_the_folder_that_it_is_run_in(box, form):
    box.commit({"src/app.py": "saved\n"})
    os.utime(box.write("src/app.py", "unsaved\n"), (1e9, 1e9))
    box.write(".env", "A=1\r\n")
    del box.env["CLAUDE_PROJECT_DIR"]

    event = (PAYLOADS / "PreToolUse.Bash.json").read_bytes().replace(b"echo hello", b"rm -rf src")
    assert "app.py" in box.hook(f"{form}block_destructive", event).reason
    box.hook(f"{form}normalize_file", (PAYLOADS / "FileChanged.change.json").read_bytes())
    assert (box.project / ".env").read_bytes() == b"A=1\n"


def test_the_log_keeps_none_of_the_secrets_that_the_full_detector_finds(box):
    redact = load("audit_log")["redact"]
    texts = [(redact(template.replace("@@", secret, 1), str(box.project)), secret) for template, secret in SECRETS]
    assert [text for text, secret in texts if secret[:6] in text or secret[-6:] in text] == []


@pytest.mark.parametrize(
    "command",
    [
        "git commit -m 'Add the search form'",
        "pytest tests/test_checkout_with_a_long_name.py -k 'not slow' 2>&1 | tail -20",
        "grep -rn token src && git status",
        "git log --author=me",
        "docker run -p 80:80 -u 1000:1000 nginx",
    ],
)
def test_the_log_keeps_an_ordinary_command_whole(box, command):
    box.write("src/app.py")
    assert load("audit_log")["redact"](command, str(box.project)) == command


@needs_sh
def test_the_log_is_private_and_expires(box):
    old = box.write(box.home / ".claude/audit/2001-01-01.jsonl")
    typed = {"element": "Password textbox", "text": "madeUp4x"}
    box.hook("standalone/audit_log", box.payload("PostToolUse.Bash", tool_name="mcp__browser__type", tool_input=typed))
    box.hook("standalone/audit_log", box.payload("SessionStart.startup"))

    [log] = old.parent.iterdir()
    assert (log != old, log.stat().st_mode & 0o777) == (True, 0o600)
    assert [json.loads(line)["type"] for line in log.read_text().splitlines()] == ["call", "session_start"]
    assert "madeUp" not in log.read_text()


def test_what_the_user_saves_after_claudes_edit_is_neither_formatted_nor_blamed(box):
    require("ruff")
    box.commit(RUFF)
    claude = Editor(box, "standalone/auto_format", "standalone/lint_gate").write("a.py", "x = 1\n")
    box.write("a.py", "x = 1\ny  = half_written\n")
    assert claude.end_batch().silent
    assert claude.stop().silent
    assert claude.read("a.py") == "x = 1\ny  = half_written\n"


def test_findings_that_a_syntax_error_hid_are_not_blamed(box):
    require("ruff")
    box.commit({**RUFF, "a.py": "print(old\n"})
    assert Editor(box, "standalone/lint_gate").edit("a.py", "old", "old)").stop().silent


def test_formatting_never_dwarfs_the_edit(box):
    require("ruff")
    box.commit({**RUFF, "a.py": f"x = {list(range(100))}\n"})
    claude = Editor(box, "standalone/auto_format").edit("a.py", "99", "100")
    claude.end_batch()
    assert claude.read("a.py").count("\n") == 1


@needs_sh
def test_an_unpacked_environment_is_neither_run_nor_activated(box):
    box.write(".prettierrc", "{}")
    fake(box, "node_modules/.bin/prettier", 'touch "$HOME/ran"; cat')
    for path in box.project.rglob("*"):
        os.utime(path, (1e9, 1e9))
    Editor(box, "standalone/auto_format").write("a.js", "let  a;\n").end_batch()
    env = {"CLAUDE_ENV_FILE": str(box.tmp / "env.sh")}
    assert box.hook("standalone/env_setup", box.payload("SessionStart.startup"), env=env).silent
    assert not (box.home / "ran").exists()


@needs_sh
def test_activating_again_keeps_other_lines_and_hides_direnvs_values(box):
    box.write(".nvmrc", "v20\r\n")
    for release in ("20.9.0", "20.11.1", "200.0.0"):
        (box.home / f".nvm/versions/node/v{release}/bin").mkdir(parents=True)
    box.write(".envrc", "export API_TOKEN=madeUp\n")
    subprocess.run([require("direnv"), "allow"], cwd=box.project, env=box.env, check=True)
    file = box.write(box.tmp / "env.sh", "export OTHER=1\n")
    for _ in range(2):
        box.hook("standalone/env_setup", box.payload("SessionStart.resume"), env={"CLAUDE_ENV_FILE": str(file)})

    shown = subprocess.check_output(
        [bash(), "-c", '. "$0"; echo $OTHER $API_TOKEN $PATH', file], env=box.env, text=True
    )
    assert shown.startswith(f"1 madeUp {box.home}/.nvm/versions/node/v20.11.1/bin:")
    assert shown.count(".nvm/versions/node/v20.11.1") == 1
    assert "madeUp" not in file.read_text()


@needs_links
def test_a_file_in_use_or_outside_the_project_keeps_its_line_endings(box):
    outside, in_use = box.write(box.home / "a.sh", "a\r\n"), box.write("b.sh", "b\r\n")
    (box.project / "a.sh").symlink_to(outside)
    with in_use.open("ab"):
        for name in ("a.sh", "b.sh"):
            assert box.hook("standalone/normalize_file", box.payload("FileChanged.change", file_path=name)).silent
    assert (outside.read_bytes(), in_use.read_bytes()) == (b"a\r\n", b"b\r\n")
