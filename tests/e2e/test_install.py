"""Every way in ends with a guard that works in the real Claude Code."""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest

from tests.support import installed, require
from tests.support.host import Call, bash
from tests.support.installing import PIP_ENV, release
from tests.support.sandbox import Sandbox


def run(box, *command):
    done = subprocess.run(command, cwd=box.project, env={**box.env, **PIP_ENV}, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def assert_guarded(box, host):
    box.commit({"app.py": "saved\n"})
    work = box.write("app.py", "unsaved\n")
    session = host.run(box.project, [bash("git reset --hard"), bash("echo fine")])
    stopped, passed = session.results
    assert stopped.is_error
    assert stopped.text.count("unsaved-work") == 1
    assert work.read_text() == "unsaved\n"
    assert (passed.is_error, passed.text) == (False, "fine")
    doctor = box.cli("doctor")
    assert doctor.returncode == 0, doctor.stdout
    assert re.search(r"block-destructive .* \d+ ms", doctor.stdout)
    return session


def test_a_marketplace_in_a_folder(box, bare_host):
    bare_host.install_plugin(release(box), "handrail@handrail")
    assert_guarded(box, bare_host)


def test_a_plugin_from_a_git_url(box, bare_host):
    source = release(box)
    plugin = {"name": "handrail", "source": {"source": "url", "url": source.as_uri()}}
    listing = {"name": "team", "owner": {"name": "team"}, "plugins": [plugin]}
    box.write(box.home / "our market/.claude-plugin/marketplace.json", json.dumps(listing))
    bare_host.install_plugin(box.home / "our market", "handrail@team")
    shutil.rmtree(source)
    assert_guarded(box, bare_host)


@pytest.mark.parametrize("options", [["--all"], ["block-destructive", "--local"], ["block-destructive", "--user"]])
def test_handrail_copy(box, bare_host, options):
    source = release(box)
    run(box, sys.executable, source / "scripts/handrail_cli.py", "copy", *options)
    shutil.rmtree(source)
    assert_guarded(box, bare_host)


def test_a_teammate_with_only_the_committed_copies_gets_lost_work_back_offline(box, bare_host):
    lead = Sandbox(box.tmp / "lead")
    source = release(lead)
    lead.commit({"clean.sh": "ls *.md | sort | head -1 | xargs unlink", "app.py": ""})
    run(lead, sys.executable, source / "scripts/handrail_cli.py", "copy", "track-changes")
    lead.commit()
    box.git("clone", "-q", lead.project, ".")
    shutil.rmtree(lead.home)

    bare_python = installed("oldest/bin")
    bare_host.env["PATH"] = path = f"{bare_python}{os.pathsep}{os.environ['PATH']}"
    notes = box.write("notes.md", "a whole morning\n")
    box.git("tag", "only-here", box.git("commit-tree", "-m", "Unpushed", "HEAD^{tree}"))
    before = box.git_state()
    session = bare_host.run(box.project, [bash("sh clean.sh && git tag -d only-here")])
    assert not notes.exists()

    command = re.search(r"`(python3 .* undo .*?)`", session.context)[1]
    offline = [require("bwrap"), "--unshare-net", "--dev-bind", "/", "/"]
    run(box, *offline, "env", f"PATH={path}", "sh", "-c", command)
    assert (notes.read_text(), box.git_state()) == ("a whole morning\n", before)
    assert not (box.state / "libraries").exists()
    assert box.repo.untracked_files == ["notes.md"]


@pytest.mark.parametrize("way", ["wheel", "git"])
def test_pip_install_and_then_copy(box, bare_host, way):
    source, environment = release(box), box.home / "my tools"
    wanted = f"git+{source.as_uri()}"
    if way == "wheel":
        run(box, sys.executable, "-m", "build", "--outdir", box.tmp / "dist", source)  # by way of the sdist
        (wanted,) = box.tmp.glob("dist/*.whl")
    run(box, sys.executable, "-m", "venv", "--without-pip", environment)
    run(box, sys.executable, "-m", "pip", "--python", environment / "bin/python", "install", "--no-compile", wanted)
    shutil.rmtree(source)
    run(box, environment / "bin/handrail", "copy", "block-destructive")
    run(box, environment / "bin/handrail", "doctor")
    shutil.rmtree(environment)
    assert_guarded(box, bare_host)


def test_hooks_that_are_installed_and_copied_work_once(box, host):
    assert box.cli("copy", "--all").returncode == 0
    session = assert_guarded(box, host)
    assert session.context.count("SessionStart hook additional context") == 1
    assert session.context.count(box.git("log", "-1", "--format=%h %s")) <= 2  # the host lists commits too
    records = [json.loads(line) for log in box.state.glob("projects/*/audit/*.jsonl") for line in log.open()]
    kinds = [record["type"] for record in records]
    assert [kinds.count(kind) for kind in ("session_start", "prompt", "call_start", "call")] == [1, 1, 2, 2]
    assert sum(record.get("activity", {}).get("hook") == "block_destructive" for record in records) == 1


def skill_command(session, word):
    """The command that a skill's text, as the model received it, gives for a subcommand."""
    return re.search(rf'^ *(python3 ".*" {word}\b.*)$', session.context, re.MULTILINE)[1]


@pytest.mark.parametrize(
    ("skill", "word", "expected"),
    [("doctor", "doctor", "No problems."), ("configure", "explain", "Use pnpm here.")],
)
def test_a_skill_works_with_no_handrail_on_path_and_no_prompt(box, bare_host, skill, word, expected):
    bare_host.install_plugin(release(box), "handrail@handrail")
    folders = [folder for folder in os.get_exec_path() if not shutil.which("handrail", path=folder)]
    bare_host.env["PATH"] = os.pathsep.join(folders)
    box.configure("rules: [{command: npm *, deny: Use pnpm here.}]")
    loaded = bare_host.run(box.project, [Call("Skill", {"skill": f"handrail:{skill}"})], allowed_tools=["Skill"])
    command = skill_command(loaded, word).replace("COMMAND", "npm install")
    session = bare_host.run(box.project, [bash(command)], prompts=[f"/handrail:{skill}"], allowed_tools=[])
    assert expected in session.results[0].text
