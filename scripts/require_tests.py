"""Runs the project's tests before Claude calls its work done, and sends it back if they fail.

It runs them only if Claude has changed files, and never twice on the same files.
"""

from __future__ import annotations

import time

from handrail.config import Config, is_redacted, load
from handrail.config.schema import Tests
from handrail.core.events import Event, Response
from handrail.core.redact import redact
from handrail.core.session import Session
from handrail.core.text import printable
from handrail.hooks.tests.excerpt import excerpt
from handrail.hooks.tests.results import Results
from handrail.hooks.tests.run import NOT_FOUND, OtherCodeError, SuiteRun, run_tests

MAX_ROUNDS = 5  # the host's own cap starts over at every tool call, so it does not end a series of attempts
ADVICE = "Fix the cause before you finish. If your changes are not the cause, say so and leave the files alone."


def handle(event: Event, config: Config) -> Response | None:
    if event.kind == "session_start":
        if event.source != "compact":
            Results(event, config.tests).note_start()  # until the files change, failing tests are not Claude's doing
        return None
    if event.awaits_agents:
        return None  # the work is not done yet
    # The config's cache holds no credential, so a command that has one is read from the file again.
    tests = load(event.project, fresh=True).tests if is_redacted(config.tests.command) else config.tests
    results = Results(event, tests)
    if is_redacted(tests.command) or not (results.rounds() or results.has_claude_changed_files()):
        return None
    started = time.time()
    with results.lock():  # teammates take turns, and one that waited often finds that the tests have just passed
        response = judge(event, tests, results)
    results.note_check(started)
    return response


def judge(event: Event, tests: Tests, results: Results) -> Response | None:
    """Run the tests, unless their result on these very files is known."""
    command = f"`{printable(redact(tests.command.strip()), 200)}`"
    before, rounds = results.tree(), results.rounds()
    if results.is_as_at_start(before) or results.have_passed(before):
        results.forget_failure()
        return None
    if results.have_failed(before):
        results.note_failure(before, rounds=0)
        return let_go(command, "no file has changed since") if rounds else None

    try:
        outcome = run_tests(tests.command, results.folder, tests.timeout_seconds, Session(event.session_id))
    except OtherCodeError:
        results.note_failure(before, rounds=0)
        return not_run(command, "The active Python imports the main checkout's code. Give this worktree a .venv.")
    after = results.tree()
    if outcome.status == 0:
        # The tests may leave reports behind. But a tracked file that changed meanwhile has not been tested.
        results.note_pass(after if after.tracked == before.tracked else before)
        return Response(activity={"action": "passed", "seconds": round(outcome.seconds, 1)})

    output = excerpt(outcome.output, event.project)
    is_hopeless = outcome.status == NOT_FOUND or rounds >= MAX_ROUNDS
    results.note_failure(after, rounds=0 if is_hopeless else rounds + 1)
    if outcome.status == NOT_FOUND:
        return not_run(command, output.rpartition("\n")[2])
    if is_hopeless:
        return let_go(command, f"Claude was sent back {MAX_ROUNDS} times")
    return send_back(command, outcome, output)


def send_back(command: str, outcome: SuiteRun, output: str) -> Response:
    ending = f"exited with {outcome.status}"
    if outcome.status is None:
        ending = f"was stopped after {outcome.seconds:.0f} s, its time limit"
    summary = f"tests-fail: {command} {ending}."
    return Response(
        decision="deny",
        reason=f"{summary} {ADVICE}\n\n{output or 'It printed nothing.'}",
        activity={"action": "denied", "rule": "tests-fail", "reason": summary, "seconds": round(outcome.seconds, 1)},
    )


def let_go(command: str, why: str) -> Response:
    message = f"handrail: {command} failed, and {why}. The tests are left failing."
    return Response(message=message, activity={"action": "left-failing"})


def not_run(command: str, why: str) -> Response:
    return Response(message=f"handrail: {command} could not be run, so nothing was tested. {why}".strip())


if __name__ == "__main__":
    from handrail.launch import run

    run("require_tests")
