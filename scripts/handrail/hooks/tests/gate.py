"""Decides whether the tests have to run, and whether their failure sends Claude back."""

from __future__ import annotations

import hashlib
import os
import time

from handrail.core import files, globs
from handrail.core.events import Response
from handrail.core.paths import base_folder, file_name_for, project_state_path
from handrail.core.redact import redact
from handrail.core.session import Session
from handrail.core.text import printable
from handrail.core.worktrees import project_at
from handrail.history import calls
from handrail.history.store import store_of
from handrail.hooks.tests.tree import Tree

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handrail.config.schema import Tests
    from handrail.core.events import Event
    from handrail.hooks.tests.run import Run

MAX_ROUNDS = 5  # the host's own cap starts over at every tool call, so it does not end a series of attempts


def note_start(event: Event, tests: Tests) -> None:
    """Remember the files as the session finds them. Until they change, failing tests are not Claude's doing."""
    path = _start_path(event)
    if not os.path.exists(path):
        files.write_json(path, {"tree": _tree(event, tests).digest})


def check(event: Event, tests: Tests) -> Response | None:
    was_sent_back = files.read_json(_own_path(event, tests, "failed")).get("rounds")
    if not was_sent_back and not _has_claude_changed_files(event, tests):
        return None
    started = time.time()
    response = _judge(event, tests)
    files.write_json(_own_path(event, tests, "checked"), {"time": started})
    return response


def _judge(event: Event, tests: Tests) -> Response | None:
    """Run the tests, unless their result on these very files is known."""
    folder = _folder(event, tests)
    passed_path = project_state_path(folder, "tests-passed.json")
    failed_path = _own_path(event, tests, "failed")
    # Teammates take turns, and one that waited often finds that the tests have just passed.
    with files.Lock(f"{passed_path}.lock"):
        before = _tree(event, tests)
        failed = files.read_json(failed_path)
        is_untouched = files.read_json(_start_path(event)).get("tree") == before.digest
        if is_untouched or files.read_json(passed_path).get("run") == _name(tests, before):
            files.remove(failed_path)
            return None
        if failed.get("run") == _name(tests, before):
            files.write_json(failed_path, {**failed, "rounds": 0})
            return _let_go(tests, "no file has changed since") if failed.get("rounds") else None

        from handrail.hooks.tests.excerpt import excerpt
        from handrail.hooks.tests.run import NOT_FOUND, OtherCodeError, run

        try:
            result = run(tests.command, folder, tests.timeout_seconds, Session(event.session_id))
        except OtherCodeError:
            files.write_json(failed_path, {"run": _name(tests, before), "rounds": 0})
            return _not_run(tests, "The active Python imports the main checkout's code. Give this worktree a .venv.")
        after = _tree(event, tests)
        if result.status == 0:
            # The tests may leave reports behind. But a tracked file that changed meanwhile has not been tested.
            tested = after if after.tracked == before.tracked else before
            files.write_json(passed_path, {"run": _name(tests, tested)})
            files.remove(failed_path)
            return Response(activity={"action": "passed", "seconds": round(result.seconds, 1)})

        rounds = failed.get("rounds", 0) + 1
        is_hopeless = rounds > MAX_ROUNDS or result.status == NOT_FOUND
        files.write_json(failed_path, {"run": _name(tests, after), "rounds": 0 if is_hopeless else rounds})
    if result.status == NOT_FOUND:
        return _not_run(tests, excerpt(result.output, event.project).rpartition("\n")[2])
    if is_hopeless:
        return _let_go(tests, f"Claude was sent back {MAX_ROUNDS} times")
    return _send_back(tests, result, event.project)


def _folder(event: Event, tests: Tests) -> str:
    return project_at(os.path.realpath(event.cwd), base_folder(tests.command, event.project))


def _has_claude_changed_files(event: Event, tests: Tests) -> bool:
    """Since this agent's last check, in any turn or subagent. Without track-changes, any change may be Claude's."""
    if not calls.is_tracked(event):
        return True
    since = files.read_json(_own_path(event, tests, "checked")).get("time", 0)
    steps = (step for step in store_of(event.project).steps() if step.session == event.session_id)
    changes = (change for step in steps for change in step.files if change.whose not in ("live", "output"))
    return any(change.time >= since and _matters(change.path, event, tests) for change in changes)


def _matters(path: str, event: Event, tests: Tests) -> bool:
    return not tests.paths or any(globs.matches(glob, path, event.project) for glob in tests.paths)


def _tree(event: Event, tests: Tests) -> Tree:
    return Tree(_folder(event, tests), lambda path: _matters(path, event, tests))


def _own_path(event: Event, tests: Tests, what: str) -> str:
    """A record of one agent's runs in one checkout."""
    name = f"{_folder(event, tests)} {event.teammate or event.agent_id}"
    return Session(event.session_id).path("tests", f"{what}-{file_name_for(name)}")


def _start_path(event: Event) -> str:
    return Session(event.session_id).path("tests", "start")


def _name(tests: Tests, tree: Tree) -> str:
    """Stands for one command on one state of the files. The command itself may hold a password, and is not stored."""
    return hashlib.sha256(os.fsencode(f"{tree.digest} {tests.command}")).hexdigest()


def _shown(tests: Tests) -> str:
    return f"`{printable(redact(tests.command.strip()), 200)}`"


def _send_back(tests: Tests, result: Run, project: str) -> Response:
    from handrail.hooks.tests.excerpt import excerpt

    ending = f"exited with {result.status}"
    if result.status is None:
        ending = f"was stopped after {result.seconds:.0f} s, its time limit"
    summary = f"tests-fail: {_shown(tests)} {ending}."
    advice = "Fix the cause before you finish. If your changes are not the cause, say so and leave the files alone."
    return Response(
        decision="deny",
        reason=f"{summary} {advice}\n\n{excerpt(result.output, project) or 'It printed nothing.'}",
        activity={"action": "denied", "rule": "tests-fail", "reason": summary, "seconds": round(result.seconds, 1)},
    )


def _let_go(tests: Tests, why: str) -> Response:
    return Response(
        message=f"handrail: {_shown(tests)} failed, and {why}. The tests are left failing.",
        activity={"action": "left-failing"},
    )


def _not_run(tests: Tests, why: str) -> Response:
    return Response(message=f"handrail: {_shown(tests)} could not be run, so nothing was tested. {why}".strip())
