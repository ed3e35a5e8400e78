"""Checkers in the background, late results and baselines. The stand-in for tsc ends when the test lets it."""

import json
import re
import subprocess

import pytest

from handrail.hooks.lint.jobs import DONE
from tests.support import require
from tests.support.editing import Editor, fake, findings, slow_tsc, wait_until
from tests.support.sandbox import HOOK_LAUNCHER, HOOK_SCRIPTS, needs_sh

pytestmark = needs_sh
COMMIT = {"command": "git commit -am x"}


@pytest.fixture
def gate(box):
    gate = slow_tsc(box)
    yield gate
    gate.touch()


def attended(box, **options):
    box.configure("lint: {wait_seconds: 0.2}")
    claude = Editor(box, "lint_gate", **options)
    claude.env["CLAUDE_CODE_SESSION_ATTENDED"] = "1"
    return claude


def runs(box):
    """Where tsc has run since this was last asked."""
    log = box.home / "runs"
    places = log.read_text().split() if log.exists() else []
    log.unlink(missing_ok=True)
    return places


def after_stop(claude):
    box = claude.box
    command = [*HOOK_LAUNCHER, HOOK_SCRIPTS / "lint_gate.py", "--after-stop"]
    event = json.dumps(box.payload("Stop", prompt_id=claude.turn))
    done = subprocess.run(command, input=event, env={**box.env, **claude.env}, capture_output=True, text=True)
    return done.returncode, findings(done.stderr)


def test_a_slow_checker_starts_after_the_batch_and_the_stop_uses_its_result(box, gate):
    claude = Editor(box, "lint_gate")
    assert claude.write("app.ts", "BAD\n").end_batch().silent
    wait_until((box.home / "runs").exists)
    gate.touch()
    assert findings(claude.stop().reason) == ["app.ts:1: TS2304"]
    assert runs(box) == ["project", "copy"]


def test_a_result_for_older_texts_is_not_used(box, gate):
    claude = Editor(box, "lint_gate")
    claude.write("app.ts", "1\n").end_batch()
    wait_until((box.home / "runs").exists)
    claude.edit("app.ts", "1", "BAD").end_batch()
    gate.touch()
    assert findings(claude.stop().reason) == ["app.ts:1: TS2304"]


def test_a_finding_is_checked_anew_after_a_command_that_may_have_cured_it(box, gate):
    gate.touch()
    claude = Editor(box, "lint_gate")
    claude.write("app.ts", "BAD\n").end_batch()
    wait_until((claude.jobs()[-1] / DONE).exists)
    fake(box, "node_modules/.bin/tsc", "true")
    assert claude.shell("touch node_modules/installed").stop().silent


@pytest.mark.parametrize(("text", "outcome"), [("BAD\n", (2, ["app.ts:1: TS2304"])), ("1\n", (0, []))])
def test_a_stop_does_not_wait_and_only_a_finding_wakes_claude(box, gate, text, outcome):
    claude = attended(box).write("app.ts", text)
    assert claude.stop().silent
    gate.touch()
    assert after_stop(claude) == outcome
    assert after_stop(claude) == (0, [])
    assert claude.stop().silent
    assert not list(box.tmp.iterdir())


@pytest.mark.parametrize("is_on_its_way", [False, True])
def test_a_result_that_the_stop_left_holds_up_a_commit_in_a_later_turn(box, gate, is_on_its_way):
    claude = attended(box).write("app.ts", "BAD\n")
    assert claude.stop().silent
    claude.turn = "commit it"
    gate.touch()
    if is_on_its_way:
        assert after_stop(claude) == (2, ["app.ts:1: TS2304"])
    assert findings(claude.send("PreToolUse.Bash", tool_input=COMMIT).reason) == ["app.ts:1: TS2304"]
    assert after_stop(claude) == (0, [])


def test_the_main_agent_hears_what_a_subagent_did_not_wait_for(box, gate):
    assert attended(box, agent="helper").write("app.ts", "BAD\n").stop().silent
    gate.touch()
    assert findings(Editor(box, "lint_gate").stop().reason) == ["app.ts:1: TS2304"]


def test_a_late_linter_is_heard_after_a_later_batch(box, gate):
    command = "sh -c 'until [ -e ~/gate ]; do sleep 0.1; done; grep -Hn BAD {file}'"
    box.configure(json.dumps({"lint": {"wait_seconds": 0.2, "commands": [{"glob": "*.tex", "command": command}]}}))
    claude = Editor(box, "lint_gate").write("a.tex", "BAD\n")
    assert claude.send("PostToolBatch").silent
    gate.touch()
    assert findings(claude.end_batch().context) == ["a.tex:1: sh"]


def test_an_old_error_costs_a_second_run_only_in_the_first_turn(box, gate):
    gate.touch()
    claude = Editor(box, "lint_gate")
    assert claude.write("app.ts", "1\n").stop().silent
    assert runs(box) == ["project", "copy"]
    assert claude.edit("old.ts", "BAD", "// moved down\nBAD").stop().silent
    box.commit({"users.ts": "1\n"})
    assert claude.edit("lib.ts", "1", "2").stop().silent
    assert runs(box) == ["project", "project"]


def test_a_baseline_does_not_excuse_an_error_that_was_mended_since(box, gate):
    gate.touch()
    claude = Editor(box, "lint_gate")
    assert claude.edit("lib.ts", "1", "2").stop().silent
    box.write("old.ts", "1\n")
    assert findings(claude.edit("old.ts", "1", "BAD").stop().reason) == ["old.ts:1: TS2304"]
    assert claude.stop().silent
    box.write("old.ts", "1\n")
    assert findings(claude.edit("old.ts", "1", "BAD").stop().reason) == ["old.ts:1: TS2304"]


def test_an_error_that_came_after_the_baseline_is_not_laid_on_claude(box, gate):
    gate.touch()
    claude = Editor(box, "lint_gate")
    assert claude.edit("lib.ts", "1", "2").stop().silent
    box.write("users.ts", "BAD\n")
    assert claude.edit("lib.ts", "2", "3").stop().silent


def test_tsc_has_its_cache_in_the_copy_too(box):
    options = {"compilerOptions": {"lib": ["es5"], "types": [], "skipLibCheck": True}}
    sources = {"a.ts": "export const a = 1;\n", "b.ts": "export const b = old_mistake;\n"}
    box.commit({".gitignore": "node_modules\n", "tsconfig.json": json.dumps(options), **sources})
    traced = f"""'{require("tsc")}' "$@" --generateTrace ~/trace; grep checkSourceFile ~/trace/trace.json >~/checked"""
    fake(box, "node_modules/.bin/tsc", traced)
    assert findings(Editor(box, "lint_gate").edit("a.ts", "1", "typo").stop().reason) == ["a.ts:1: TS2304"]
    assert set(re.findall(r"\b\w\.ts\b", (box.home / "checked").read_text())) - {"d.ts"} == {"a.ts"}
