import json
import os
import re
import subprocess
import sys

import pytest

from handrail.core.registry import HOOKS
from handrail.host import claude_wiring
from tests.support.installing import copied, fake_path, fire, old_copy

THEIRS = {
    "permissions": {"allow": ["Bash(echo café)"]},
    "hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": "my/audit_log.py"}]}]},
    "model": "opus",
}
SETTINGS = ".claude/settings.json"
SCRIPT = ".claude/hooks/audit_log.py"
AUDIT_WIRING = claude_wiring.for_copy([HOOKS["audit_log"]])
STORE_PLACEHOLDER = "echo 'Python was not found; run without arguments to install' >&2; exit 49"


def copy(box, *arguments, **options):
    done = box.cli("copy", *arguments, **options)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def refusal(box, *arguments, **options):
    before = snapshot(box)
    done = box.cli("copy", *arguments, **options)
    assert done.returncode
    assert "Traceback" not in done.stderr
    assert snapshot(box) == before
    return done.stderr


def snapshot(box):
    return {path: (path.read_bytes(), path.stat().st_ino) for path in box.project.rglob("*") if path.is_file()}


def wires(path):
    return list(claude_wiring.wires(json.loads(path.read_bytes())))


def test_all_hooks_are_copied_and_a_second_run_changes_nothing(box):
    copy(box, "--all")
    scripts = {path.stem for path in box.project.glob(".claude/hooks/*.py")}
    assert scripts == {*HOOKS, "handrail_hooks", "handrail_cli"}
    assert str(box.home) not in (box.project / SETTINGS).read_text()
    before = snapshot(box)
    assert copy(box, "--all") == "Nothing to change.\n"
    assert snapshot(box) == before


@pytest.mark.parametrize(("indent", "newline"), [(2, "\n"), (4, "\r\n"), ("\t", "\n")])
def test_copy_and_remove_leave_the_settings_as_they_were(box, indent, newline):
    text = (json.dumps(THEIRS, indent=indent, ensure_ascii=False) + "\n").replace("\n", newline)
    path = box.write(SETTINGS, text)
    copy(box, "audit-log")
    assert sorted(map(str, wires(path))) == sorted(map(str, [*claude_wiring.wires(THEIRS), *AUDIT_WIRING]))
    copy(box, "audit-log", "--remove")
    assert path.read_bytes() == text.encode()
    assert not (box.project / SCRIPT).exists()


@pytest.mark.parametrize("data", [b"", b"{}", "{}".encode("utf-8-sig"), "{}".encode("utf-16"), rb'{"a": "\ud800"}'])
def test_settings_that_claude_code_reads_are_read(box, data):
    path = box.write(SETTINGS, data)
    copy(box, "audit_log.py")
    assert wires(path) == AUDIT_WIRING


@pytest.mark.parametrize(
    ("data", "words"),
    [
        ('{\n"a": 1\n"b": 2}', ":3: not valid JSON: Expecting ','"),
        ('{\n// why\n"a": 1}', ":2: not valid JSON: it allows no comments"),
        ('{"a": [\n1,]}', ":2: not valid JSON: it allows no comma"),
        ('{"hooks": {},\n"hooks": {}}', ":1,2: `hooks` is set twice"),
        ('{\n"hooks": []}', ":2: `hooks` must be an object"),
        ('{"hooks": {\n"Stop": {"hooks": []}}}', ":2: `Stop` must be a list"),
        ("[]", ":1: the settings must be one object"),
        (b'{\n"a": "caf\xe9"}', ":2: not UTF-8"),
    ],
)
def test_settings_that_cannot_be_parsed_are_refused_with_the_line(box, data, words):
    box.write(SETTINGS, data)
    assert f"settings.json{words}" in refusal(box, "audit-log")


def test_linked_settings_stay_linked(box):
    target = box.write(box.home / "dotfiles/settings.json", "{}")
    (box.home / ".claude").mkdir()
    (box.home / SETTINGS).symlink_to(target)
    copy(box, "audit-log", "--user")
    assert {wire.handler["args"][-2] for wire in wires(target)} == {f"{box.home}/.claude/hooks/handrail_hooks.py"}
    assert copy(box, "audit-log", "--user") == "Nothing to change.\n"
    assert not (box.project / ".claude").exists()


def test_a_link_to_missing_settings_is_not_replaced(box):
    (box.project / ".claude").mkdir()
    (box.project / SETTINGS).symlink_to("unmounted/settings.json")
    assert "cannot be read" in refusal(box, "audit-log")


def test_new_files_are_not_private_to_their_owner(box):
    copy(box, "audit-log")
    plain = box.write("plain").stat().st_mode
    assert [(box.project / name).stat().st_mode for name in (SETTINGS, SCRIPT)] == [plain, plain]


def test_a_script_stays_while_the_other_settings_file_uses_it(box):
    copy(box, "audit-log")
    copy(box, "audit-log", "--local")
    assert "settings.local.json still uses" in copy(box, "audit-log", "--remove")
    assert "Removed" in copy(box, "audit-log", "--remove", "--local")


@pytest.mark.parametrize("folder", ['"$CLAUDE_PROJECT_DIR"/.claude/hooks', ".claude/hooks", r".\.claude\hooks"])
def test_wiring_by_hand_is_replaced_not_doubled(box, folder):
    handler = {"type": "command", "command": f"python3 {folder}/audit_log.py"}
    path = box.write(SETTINGS, json.dumps({"hooks": {"Setup": [{"hooks": [handler]}]}}))
    copy(box, "audit-log")
    assert wires(path) == AUDIT_WIRING


@pytest.mark.parametrize(
    "command", [f"my-logger && python3 {SCRIPT}", f"HANDRAIL_HOME=/logs python3 {SCRIPT}", f"python3 {SCRIPT} | tee x"]
)
def test_a_handler_that_does_more_than_start_the_script_is_kept(box, command):
    text = json.dumps({"hooks": {"Stop": [{"hooks": [{"type": "command", "command": command}]}]}})
    path = box.write(SETTINGS, text)
    assert "Kept the wiring" in copy(box, "audit-log")
    assert "still uses" in copy(box, "audit-log", "--remove")
    assert (path.read_text(), (box.project / SCRIPT).exists()) == (text, True)


def test_a_script_stays_while_a_handler_in_an_unknown_spelling_may_start_it(box):
    copy(box, "audit-log")
    handler = {"type": "command", "command": f"python3 $(git rev-parse --show-toplevel)/{SCRIPT}"}
    box.write(SETTINGS, json.dumps({"hooks": {"Stop": [{"hooks": [handler]}]}}))
    assert "settings.json still uses" in copy(box, "audit-log", "--remove")


@pytest.mark.parametrize(("removed", "user"), [("--local", "settings.json"), ("--user", "settings.local.json")])
def test_in_the_home_folder_local_and_user_settings_share_the_scripts(box, removed, user):
    for option in ("--user", "--local"):
        copy(box, "audit-log", option, cwd=box.home)
    assert f"{user} still uses" in copy(box, "audit-log", "--remove", removed, cwd=box.home)


def test_a_users_own_script_of_the_same_name_is_left_alone(box):
    box.write(SCRIPT, "print('mine')")
    settings = {}
    claude_wiring.add(settings, AUDIT_WIRING)
    box.write(SETTINGS, json.dumps(settings))
    assert "was not written by" in refusal(box, "--all")
    assert copy(box, "--all", "--remove") == "Nothing to change.\n"


def test_an_edited_script_is_wired_and_never_lost(box):
    path = copied(box, "audit_log")
    path.write_bytes(path.read_bytes() + b"# mine\n")
    assert "Kept" in copy(box, "audit-log")
    assert wires(box.project / SETTINGS) == AUDIT_WIRING
    assert "Kept" in copy(box, "audit-log", "--remove")
    assert path.read_bytes().endswith(b"# mine\n")


def test_hooks_that_are_copied_one_by_one_share_each_events_process(box):
    for name in ("audit-log", "lint-gate", "notify"):
        copy(box, name)
    assert "wired nowhere" not in box.cli("doctor").stdout
    copy(box, "notify", "--remove")
    wanted = claude_wiring.for_copy([HOOKS["lint_gate"], HOOKS["audit_log"]])
    assert sorted(map(str, wires(box.project / SETTINGS))) == sorted(map(str, wanted))
    copy(box, "lint-gate", "audit-log", "--remove")
    assert os.listdir(box.project / ".claude/hooks") == []


@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
def test_any_copy_replaces_all_the_bundles_and_their_wiring(box, newline):
    path = old_copy(box, "audit_log", SETTINGS, ".claude/settings.local.json")
    path.write_bytes(path.read_bytes().replace(b"\n", newline))
    assert "with --copilot" in copy(box, "notify", env=fake_path(box, python3=sys.executable))
    assert "def handle(" in path.read_text(encoding="utf-8")
    assert wires(box.project / ".claude/settings.local.json") == AUDIT_WIRING
    assert wires(box.project / SETTINGS) != []
    assert "audit_log.py" not in (box.project / SETTINGS).read_text()


def test_a_bundle_can_be_removed_unless_it_is_edited(box):
    path = old_copy(box, "audit_log", SETTINGS)
    copy(box, "audit-log", "--remove")
    assert (path.exists(), wires(box.project / SETTINGS)) == (False, [])
    path.write_bytes(old_copy(box, "audit_log", SETTINGS).read_bytes() + b"# mine\n")
    assert "has been edited" in refusal(box, "audit-log")
    assert "Kept" in copy(box, "audit-log", "--remove")
    assert path.read_bytes().endswith(b"# mine\n")


def test_copilots_keys_come_on_request_and_then_stay(box):
    for arguments, has_keys in ([], False), (["--copilot"], True), ([], True), (["--no-copilot"], False):
        copy(box, "audit-log", *arguments)
        assert {"bash" in wire.handler for wire in wires(box.project / SETTINGS)} == {has_keys}


@pytest.mark.parametrize(
    ("programs", "start"),
    [
        ({"python": sys.executable}, ["python", "-ES"]),
        ({"python3": STORE_PLACEHOLDER, "python": sys.executable}, ["python", "-ES"]),
        ({"python3": "echo 3.8.10", "py": f'shift; exec "{sys.executable}" "$@"'}, ["py", "-3", "-ES"]),
    ],
)
def test_it_wires_an_interpreter_that_works(box, programs, start):
    copy(box, "block-destructive", env=fake_path(box, **programs))
    [handler] = [wire.handler for wire in wires(box.project / SETTINGS) if wire.event == "PreToolUse"]
    assert [handler["command"], *handler["args"][:-2]] == start


def test_a_path_to_an_interpreter_goes_only_into_a_private_file(box):
    env = {**fake_path(box, python3=sys.executable), "VIRTUAL_ENV": str(box.tmp)}
    assert "--local" in refusal(box, "audit-log", env=env)
    copy(box, "audit-log", "--local", env=env)
    assert os.path.isabs(wires(box.project / ".claude/settings.local.json")[0].handler["command"])


@pytest.mark.parametrize("arguments", [[], ["guard"], ["--all", "notify"], ["notify", "--user", "--local"]])
def test_wrong_arguments(box, arguments):
    assert "Usage:" in refusal(box, *arguments)


def test_the_home_folder_is_no_project(box):
    assert "--user" in refusal(box, "notify", cwd=box.home)


def test_a_claude_code_that_is_too_old_is_left_with_its_settings(box):
    box.write(SETTINGS, json.dumps(THEIRS))
    env = fake_path(box, python3=sys.executable, claude="echo '2.1.83 (Claude Code)'")
    assert "claude update" in refusal(box, "--all", env=env)


@pytest.mark.parametrize(
    ("version", "options", "is_wired"),
    [("2.1.358", ["--local"], True), ("2.1.358", [], False), ("2.1.177", ["--local"], False), ("", ["--local"], False)],
)
def test_newer_events_go_only_where_no_old_claude_code_reads_them(box, version, options, is_wired):
    copy(box, "block-destructive", *options, env=fake_path(box, python3=sys.executable, claude=f"echo {version}"))
    [settings] = box.project.glob(".claude/settings*.json")
    assert ("PreSkillShellCommand" in settings.read_text()) == is_wired


def test_a_copy_carries_the_command_that_trusts_a_config(box):
    copy(box, "notify")
    box.configure("tests: {command: 'true'}", where="untrusted")
    message = fire(box, box.project / ".claude/hooks/notify.py", box.payload("Stop")).message
    assert ".claude/hooks/handrail_cli.py' trust" in message
    subprocess.run(re.search("`(python3 .*?)`", message)[1], shell=True, cwd=box.project, env=box.env, check=True)
    assert fire(box, box.project / ".claude/hooks/notify.py", box.payload("Stop", session_id="next")).silent
