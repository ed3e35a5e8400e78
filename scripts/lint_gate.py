"""lint-gate: tells Claude of the findings that its edits introduced, and of no others.

A journal holds the edits until they are settled, and the checkers run in a background job. The journal's notes are:

    prompt      the turn of the last edit
    batch_job   a job that may yet have findings for the end of a batch
    late_job    a job that a stop did not wait for
    is_owed     whether any stop has left the edits unchecked
    is_refused  whether Claude was held up with all the findings, and has edited nothing since
    told, sent  the findings that Claude has heard of after a batch, and those that have held it up
"""

from __future__ import annotations

import time

from handrail.history.journal import LINT, Journal, discard, reports_edits

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handrail.config import Config
    from handrail.core.events import Event, Response
    from handrail.hooks.lint.jobs import Job

BATCH_SECONDS, COMMIT_SECONDS, STOP_SECONDS = 170, 290, 580  # the longest waits, within the hook's time limits
STOP_START_SECONDS = 30  # for the hooks that run before this one at a stop

AT_STOP = "Fix each, or tell the user why it stays"
AT_COMMIT = "This call was not run. Fix each first, or repeat the call to go ahead all the same"


def handle(event: Event, config: Config) -> Response | None:
    journal = Journal(event, LINT)
    if event.kind in ("after_tool", "tool_failed") and (journal.paths or reports_edits(event)):
        from handrail.hooks.lint.recording import record

        record(event, config.lint)
    elif event.kind == "batch_end" and (journal.fresh or "batch_job" in journal.notes):
        return after_batch(event, config, journal)
    elif event.kind == "before_tool" and config.lint.before_commit and not event.is_denied:
        return before_command(event, config, journal)
    elif event.kind in ("stop", "subagent_stop") and is_due(event, journal):
        return at_stop(event, config, journal)
    elif event.kind == "after_stop" and event.can_wake:
        return after_stop(event, config, journal)
    elif event.kind == "session_end":
        discard(event, LINT)
    return None


def is_due(event: Event, journal: Journal) -> bool:
    """The edits of a turn that the user interrupted wait for the next turn with edits. A subagent may outlast turns."""
    is_recent = event.agent_id or journal.notes.get("prompt") == event.turn_id
    return bool(journal.paths and (is_recent or journal.notes.get("is_owed")))


def after_batch(event: Event, config: Config, journal: Journal) -> Response:
    """Tell Claude what the fast checkers find. The slow ones get a head start on the stop."""
    from handrail.hooks.lint import jobs, report

    with journal:
        fresh, journal.fresh = journal.fresh, []
        if fresh:
            job = jobs.start(event, config, journal, batch=fresh)
            job.wait(event, min(config.lint.wait_seconds, BATCH_SECONDS), until=jobs.QUICK_DONE)
        else:
            job = jobs.Job(journal.notes.get("batch_job", ""))
        journal.notes["batch_job"] = job.folder
        if job.has_reached(jobs.DONE):
            del journal.notes["batch_job"]
        return report.tell_once(event, journal, job.results(), fresh)


def before_command(event: Event, config: Config, journal: Journal) -> Response | None:
    """A commit or a push waits for all the checkers. They also see what the command itself would write before it."""
    from handrail.simulate.read_only import is_read_only

    if is_read_only(event.tool.command, event.tool.dialect):
        return None
    from handrail.hooks.lint.commits import edits_committed

    coming = edits_committed(event, config.lint, journal.paths)
    if coming is None:
        return None
    from handrail.hooks.lint import jobs

    with journal:
        job = jobs.start(event, config, journal, coming=coming)
        job.wait(event, COMMIT_SECONDS)
        sent = journal.notes.get("sent")
        response = conclude(event, journal, job, AT_COMMIT)
        if coming and sent:  # these edits are yet to be recorded, and the stop must not refuse them a second time
            journal.notes.setdefault("sent", sent)
        return response


def at_stop(event: Event, config: Config, journal: Journal) -> Response | None:
    """Wait briefly if a later result can still reach Claude, and otherwise to the end."""
    from handrail.hooks.lint import jobs, recording

    with journal:
        if journal.notes.get("is_refused"):
            journal.clear()  # Claude keeps its findings
            return None
        job = jobs.start(event, config, journal)
        job.wait(event, min(config.lint.wait_seconds, STOP_SECONDS) if event.can_wake else STOP_SECONDS)
        response = conclude(event, journal, job, AT_STOP)
        if journal.paths and not response.decision:
            if event.agent_id:
                recording.hand_to_main_agent(event, journal)
            else:
                journal.notes.update(late_job=job.folder, is_owed=True)
        return response


def after_stop(event: Event, config: Config, journal: Journal) -> Response | None:
    """This starts beside `at_stop`, and nobody waits for it. It wakes Claude with what that left unfinished."""
    while is_due(event, journal) and not journal.notes.get("is_refused"):
        from handrail.hooks.lint import jobs

        with journal:
            job = jobs.Job(journal.notes.get("late_job", ""))
            if job.has_reached(jobs.DONE):
                del journal.notes["late_job"]
                return conclude(event, journal, job, AT_STOP, counts=False)  # a commit may come before Claude reads it
        if time.monotonic() - event.received > (STOP_SECONDS if job.folder else STOP_START_SECONDS):
            break
        time.sleep(0.2)
    return None


def conclude(event: Event, journal: Journal, job: Job, advice: str, *, counts: bool = True) -> Response:
    """Refuse once for each new finding. With none, the edits are settled: the next are compared with today's text."""
    from handrail.hooks.lint import jobs, report

    is_complete = job.has_reached(jobs.DONE)  # asked first, so that no result slips in between
    response = report.refuse_once(event, journal, job.results(), advice, counts=counts)
    if response.decision:
        journal.fresh = []
        journal.notes["is_refused"] = is_complete and not job.is_forecast
    elif is_complete:
        journal.clear()
    return response


if __name__ == "__main__":
    from handrail.launch import run

    run("lint_gate")
