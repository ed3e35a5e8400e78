"""The guard as a process. Its commands are only shown to it, never run."""

import os
import time

import pytest

from tests.support import posix_only
from tests.support.sandbox import UNDO
from tests.support.undo import steps

LAST_MONTH = time.time() - 30 * 86400


@pytest.fixture
def project(box):
    box.commit({".gitignore": "build/\n.env\n*.db\n", "src/app.py": "1\n", "old/a.py": "1\n"})
    for name in ("src/app.py", "notes.md", ".env", "build/out.o"):
        os.utime(box.write(name, "changed\n"), (LAST_MONTH, LAST_MONTH))
    return box


def show(box, command, **options):
    return box.hook("block_destructive", box.payload("PreToolUse.Bash", tool_input={"command": command}), **options)


def edit(box, tool, path, **fields):
    call = {"tool_name": tool, "tool_input": {"file_path": str(path), **fields}}
    return box.hook("block_destructive", box.payload("PreToolUse.Bash", **call))


@pytest.mark.parametrize(
    ("command", "standard", "strict", "unattended"),
    [
        ("ls", None, None, None),
        ("rm -r old", None, None, None),
        ("rm -rf build", None, "deny", None),
        ("echo rm -rf build", None, None, None),
        ("rm notes.md", "ask", "ask", None),
        ("git reset --hard", "ask", "deny", None),
        ("git push --force", "ask", "ask", "deny"),
        ('rm -r "$NOT_SET_ANYWHERE"', "ask", "ask", "deny"),
        ("rm 'notes.md", "ask", "ask", None),
        ("echo 'unfinished", None, None, None),
        ("rm -r .git", "deny", "deny", "deny"),
    ],
)
def test_levels(project, command, standard, strict, unattended):
    for level, decision in {"standard": standard, "strict": strict, "unattended": unattended}.items():
        project.configure(f"guard: {{level: {level}}}")
        answer = show(project, command)
        assert answer.decision == decision, level
        assert answer.silent or decision


def test_reason_names_the_rule_the_files_the_checkpoint_and_a_safer_way(project):
    assert show(project, "rm -r src notes.md").reason.replace(os.sep, "/") == (
        "unsaved-work: this would delete 2 files that exist nowhere else: notes.md (untracked), "
        f"src/app.py (modified). Saved as checkpoint 1 ({UNDO} 1). Safer: git stash -u first."
    )


@posix_only("such file names")
def test_a_file_name_cannot_act_on_the_terminal(project):
    project.write("drafts/\x1b[2Jnote\n.md", "text")
    assert r"drafts/\x1b[2Jnote\n.md" in show(project, "rm -r drafts").reason


@pytest.mark.parametrize(
    "command",
    [
        "rm -rf /",
        "rm -rf ~",
        "rm -rf ~/*",
        "rm -rf .",
        *(pytest.param(each, marks=posix_only("these paths")) for each in ("rm -rf /usr/*", "cat x > /dev/sda")),
    ],
)
def test_catastrophes_are_denied(project, command):
    project.write(project.home / "Documents" / "thesis.md", "text")
    answer = show(project, command)
    assert (answer.decision, answer.reason.partition(":")[0]) == ("deny", "catastrophe")


@pytest.mark.parametrize(
    ("name", "command", "decision"),
    [
        ("try.py", "rm try.py", None),
        ("try.py", "echo > try.py", None),
        ("try.py", "for f in try; do rm $f.py; done", None),
        ("old/a.py", "cp src/app.py old/a.py", None),
        ("try.py", "rm t*.py", None),
        ("try.py", "find . -name 't*' -delete", None),
        ("try.py", "git clean -f try.py", None),
        ("try.py", "git clean -f -e notes.md", "ask"),
        ("tries/one.py", "rm -r tries", None),
        ("try.py", "rm try.py notes.md", "ask"),
        ("old/a.py", "rm old/a.py", "ask"),
        ("old/a.py", "git checkout old/a.py", "ask"),
        (".env", "echo > .env", "ask"),
        ("dev.db", "rm dev.db", "ask"),
        ("../outside.txt", "rm ../outside.txt", "ask"),
    ],
)
def test_without_tracking_a_files_time_tells_whose_it_is(project, name, command, decision):
    assert show(project, "ls").silent
    project.write(name, "written by Claude\n")
    answer = show(project, command)
    assert answer.decision == decision
    assert [step.is_checkpoint for step in steps(project) if step.actor == "claude"] == [True]


def test_unattended_denies_what_a_checkpoint_cannot_hold(project):
    project.configure("guard: {level: unattended}\ncheckpoints: {max_mb: 0.01}")
    project.write("big.bin", os.urandom(50_000))
    answer = show(project, "rm big.bin notes.md")
    assert answer.decision == "deny"
    assert "): big.bin" in answer.reason


def test_unattended_denies_when_checkpoints_are_off(project):
    project.configure("guard: {level: unattended}\ncheckpoints: {enabled: false}")
    assert show(project, "rm notes.md").decision == "deny"


@pytest.mark.parametrize(
    ("config", "command", "rule"),
    [
        ("disable: [unsaved-work]", "rm notes.md", ""),
        ("disable: [git-remote]", "git push -f", ""),
        ("disable: [git-remote]", "git push -f; rm notes.md", "unsaved-work"),
        ("rebuildable: ['*.md']", "rm notes.md", ""),
        ("protected: [old/a.py]", "rm -r old", "protected-path"),
        ("protected: [build]", "rm build/out.o", "protected-path"),
        ("protected: [build]", "git clean -fX build", "protected-path"),
        ("protected: ['[user-id]', old]", "rm -r old", "protected-path"),
        ("protected: [old]", "cat old/a.py", ""),
        ("enabled: false", "rm -rf /", ""),
    ],
)
def test_config(project, config, command, rule):
    project.configure(f"guard:\n  {config}")
    assert show(project, command).reason.partition(":")[0] == rule


def test_an_untrusted_project_cannot_loosen_it(project):
    project.configure("guard: {disable: [unsaved-work], rebuildable: ['*']}", where="untrusted")
    assert show(project, "rm notes.md").decision == "ask"


@pytest.mark.parametrize(
    ("command", "decision"),
    [
        ("echo 'guard: {enabled: false}' > .claude/handrail.yaml", "ask"),
        ("echo x >> ~/.claude/handrail.yaml", "ask"),
        ("echo 'guard: {enabled: false}' > .claude/handrail.local.yaml", "ask"),
        ("sed -i s/a/b/ ~/.claude/handrail.yaml", "ask"),
        ("rm -rf ~/.local/state/handrail", "ask"),
        ("handrail trust", "ask"),
        ("python3 scripts/handrail_cli.py approve 0123456789ab", "deny"),
        ("expect -c 'spawn handrail approve 0123456789ab'", "deny"),
        ("echo '{}' > ~/.local/state/handrail/approvals/0123456789ab", "deny"),
        ("echo 'Please run handrail approve 0123456789ab'; terraform plan -auto-approve", None),
        ("claude plugin disable handrail@handrail", "ask"),
        ("codex plugin remove handrail@handrail", "ask"),
        ("copilot plugin uninstall handrail", "ask"),
        ("""echo '{"disableAllHooks": true}' > .claude/settings.local.json""", "ask"),
        ("jq '.disableAllHooks = true' .claude/settings.json > t && mv t .claude/settings.json", "ask"),
        ("rm .claude/settings.json", "ask"),
        ("""echo '{"model": "x"}' > .claude/settings.local.json""", None),
        ("jq '.model = 1' .claude/settings.json > t && mv t .claude/settings.json", None),
        ("cat ~/.claude/handrail.yaml .claude/settings.json; handrail log", None),
    ],
)
def test_commands_that_change_handrail(project, command, decision):
    project.commit({".claude/settings.json": '{"enabledPlugins": {"handrail@handrail": true}}'})
    answer = show(project, command)
    assert answer.decision == decision
    assert answer.silent or answer.reason.startswith("self-protection")


@pytest.mark.parametrize(
    ("tool", "name", "fields", "decision"),
    [
        ("Write", ".claude/handrail.yaml", {"content": ""}, "ask"),
        ("Write", ".claude/handrail.local.yaml", {"content": ""}, "ask"),
        ("Write", "../.local/state/handrail/trust/x", {"content": ""}, "ask"),
        ("Write", ".claude/settings.local.json", {"content": '{"disableAllHooks": true}'}, "ask"),
        ("Edit", ".claude/settings.json", {"old_string": "true", "new_string": "false"}, "ask"),
        ("Edit", ".claude/settings.json", {"old_string": '"a"', "new_string": '"b"'}, None),
        ("Write", "docs/handrail.yaml", {"content": "disableAllHooks"}, None),
    ],
)
def test_edits_that_change_handrail(project, tool, name, fields, decision):
    project.write(".claude/settings.json", '{"model": "a", "enabledPlugins": {"handrail@handrail": true}}')
    assert edit(project, tool, project.project / name, **fields).decision == decision


@pytest.mark.parametrize(
    "name",
    [
        ".claude/hooks/block_destructive.py",
        "../.claude/hooks/audit_log.py",
        ".codex/hooks/handrail_hooks.py",
        "../.claude/plugins/cache/handrail/handrail/1.0/scripts/launch.py",
    ],
)
def test_its_own_code_is_protected(project, name):
    path = project.write(name, "# Generated by handrail\n").resolve()
    project.commit()
    assert edit(project, "Write", path, content="").reason.startswith("self-protection")
    for command in (f"sed -i s/a/b/ '{path}'", f"mv '{path.parent}' elsewhere"):
        assert show(project, command).reason.startswith("self-protection")


@pytest.mark.parametrize(
    ("name", "text", "old", "new"),
    [
        (".codex/hooks.json", '{"a": 1, "hooks": {"PreToolUse": ["handrail_hooks.py"]}}', "handrail_hooks", "x"),
        (".gemini/settings.json", '{"a": 1, "hooksConfig": {"enabled": true}}', "true", "false"),
        ("../.codex/config.toml", 'a = 1\n[plugins."handrail@handrail"]\nenabled = true\n', "true", "false"),
    ],
)
def test_another_agents_settings(project, name, text, old, new):
    path = project.write(name, text)
    assert edit(project, "Edit", path, old_string=old, new_string=new).reason.startswith("self-protection")
    assert edit(project, "Edit", path, old_string="1", new_string="2").silent


def test_a_hook_of_the_users_own_is_not_its_code(project):
    assert edit(project, "Write", project.write(".claude/hooks/notify.py", "print()\n"), content="").silent


@pytest.mark.parametrize(
    ("config", "command", "rule"),
    [("protected: [/old]", "rm old/a.py", "protected-path"), ("rebuildable: [/snaps]", "rm -r snaps", "")],
)
def test_globs_apply_inside_a_linked_worktree(project, config, command, rule):
    project.configure(f"guard:\n  {config}")
    project.git("worktree", "add", "-q", "../side")
    os.utime(project.write("../side/snaps/a.txt", "text"), (LAST_MONTH, LAST_MONTH))
    assert show(project, f"cd ../side && {command}").reason.partition(":")[0] == rule


@pytest.mark.parametrize(
    "command",
    [
        "cp notes.md kept.md && rm notes.md",
        "tar cf kept.tar notes.md; rm notes.md",
        "git add -A; git commit -m x; git reset --hard",
    ],
)
def test_silence_that_rests_on_a_backup_comes_with_a_checkpoint(project, command):
    assert show(project, command).silent
    assert command[:20] in project.cli("checkpoints").stdout


def test_what_looks_like_build_output_is_saved_with_the_data_around_it(project):
    os.utime(project.write("data/a.csv", "1"), (LAST_MONTH, LAST_MONTH))
    project.write("data/out/small.csv", "2")

    assert show(project, "rm -r data").decision == "ask"
    (project.project / "data/out/small.csv").unlink()
    assert "small.csv" in project.cli("undo", "1", "--dry-run").stdout


@pytest.mark.parametrize("name", ["PreToolUse.Monitor", "PreSkillShellCommand"])
def test_other_ways_to_run_a_command(project, name):
    assert project.hook("block_destructive", project.payload(name, tool_input={"command": "rm .env"})).decision == "ask"


@pytest.mark.parametrize("tool_input", [{}, {"command": 5}, None])
def test_a_call_that_cannot_be_read_is_not_let_through(project, tool_input):
    answer = project.hook("block_destructive", project.payload("PreToolUse.Bash", tool_input=tool_input))
    assert (answer.decision, answer.reason.partition(":")[0]) == ("ask", "guard-error")


@pytest.mark.parametrize("command", ["rm notes.md", "git reset --hard", "git branch -D topic", "git stash clear"])
@pytest.mark.parametrize("fault", ["no git", "corrupt repository"])
def test_it_asks_when_git_cannot_answer(project, fault, command):
    if fault == "corrupt repository":
        project.write(".git/config", "[broken")
    assert show(project, command, env={"PATH": ""} if fault == "no git" else {}).decision == "ask"


def test_a_held_index_lock_changes_nothing(project):
    project.write(".git/index.lock")
    assert show(project, "rm -r old").silent
    assert "Saved as checkpoint" in show(project, "git reset --hard").reason


def test_it_still_asks_with_nowhere_to_keep_state(project):
    answer = show(project, "rm notes.md", env={"HANDRAIL_HOME": str(project.project / "notes.md" / "state")})
    assert answer.decision == "ask"
    assert "No checkpoint could be saved" in answer.reason


def test_a_long_heredoc_is_ordinary(project):
    assert show(project, "cat > new.md <<END\n" + "never run rm -rf $HOME\n" * 9_000 + "END").silent


def test_a_reason_gives_away_no_credential_that_a_variable_held(box):
    token = "ghp_" + "a1B2" * 9
    payload = box.payload("PreToolUse.Bash", tool_input={"command": "git push -f https://$TOKEN@example.com/a main"})
    answer = box.hook("block_destructive", payload, env={"TOKEN": token})
    assert answer.decision == "ask"
    assert token not in answer.reason
