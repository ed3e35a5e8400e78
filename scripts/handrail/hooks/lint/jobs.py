"""Starts the checkers in a process that outlives the hook, and reads what it leaves in the journal's folder."""

from __future__ import annotations

import os
import pickle
import subprocess
import sys
import time
from collections.abc import Sequence
from typing import NamedTuple

from handrail import launch
from handrail.config import Config, is_redacted, load
from handrail.config.schema import Lint
from handrail.core import files, textfile
from handrail.core.annotations import Struct
from handrail.core.events import Event
from handrail.history.journal import Edit, Journal
from handrail.hooks.lint import recording
from handrail.hooks.lint.compare import EditedText
from handrail.toolchain.findings import Finding

# The marks that the worker leaves: the checkers that a batch waits for have ended, and all have.
QUICK_DONE = "quick-done"
DONE = "done"

_WORKER = "import sys; sys.path.append(sys.argv[1]); from handrail.hooks.lint.worker import main; main()"
_POLL_SECONDS = 0.01


class Request(NamedTuple):
    """What the worker reads from its stdin."""

    folder: str  # the job's own, inside the journal's
    revision: str  # a file that exists until the next edit
    session_id: str
    project: str
    config: Lint
    changes: dict[str, EditedText]
    batch: Sequence[str]  # the files that a batch has just edited. Empty at a stop or a commit
    is_forecast: bool  # whether some of the changes are not on the disk yet


class Result(NamedTuple):
    """The findings that are new to one run of a checker, or why it could not tell."""

    checker: str
    scope: str
    findings: list[Finding]
    urgent: list[Finding]  # those worth saying in mid-work
    error: str = ""


class Job(Struct):
    """Each result is a file in its folder. One without a folder never gets anywhere."""

    folder: str
    worker: subprocess.Popen[bytes] | None = None
    is_forecast: bool = False

    def has_reached(self, mark: str) -> bool:
        return bool(self.folder) and os.path.exists(os.path.join(self.folder, mark))

    def wait(self, event: Event, seconds: float, until: str = DONE) -> None:
        """The seconds count from the event, so what other hooks have taken is part of them."""
        while time.monotonic() < event.received + seconds:
            status = self.worker and self.worker.poll()
            if self.has_reached(until):
                return
            if status is not None:
                raise ChildProcessError(f"the process that runs the checkers exited with {status}")
            time.sleep(_POLL_SECONDS)

    def results(self) -> list[Result]:
        """Those that are there so far."""
        names = sorted(name for name in files.names_in(self.folder) if name.endswith(".result"))
        results: list[Result] = [pickle.loads(files.read(os.path.join(self.folder, name))) for name in names]
        # Where a real linter has read a file, its word on the syntax stands: it knows the project's language version.
        read = {result.scope for result in results if result.checker == "ruff" and not result.error}
        return [result for result in results if not (result.checker.startswith("the syntax") and result.scope in read)]


def start(
    event: Event, config: Config, journal: Journal, *, batch: Sequence[str] = (), coming: Sequence[Edit] = ()
) -> Job:
    """Check the journal's edits, and those that are `coming`. What an earlier job has found out is not run again."""
    changes = {}
    for path in journal.paths:
        data = textfile.read(path)
        if data is not None or not os.path.exists(path):
            after = data and textfile.plain(data)
            changes[path] = EditedText(journal.before(path, after), after)
    for edit in coming:
        changes[edit.path] = EditedText(changes.get(edit.path, edit).before, edit.after)
    changes = {path: change for path, change in changes.items() if change.before != change.after}

    has_password = any(is_redacted(item.command) for item in config.lint.commands)
    lint = load(event.project, fresh=True).lint if has_password else config.lint
    folder = files.make_folder(journal.inside(f"job-{time.time_ns()}"))
    revision = recording.revision(journal)
    request = Request(folder, revision, event.session_id, event.project, lint, changes, batch, bool(coming))
    return Job(folder, _detach(pickle.dumps(request)), is_forecast=request.is_forecast)


def _detach(request: bytes) -> subprocess.Popen[bytes]:
    """The host waits for whatever holds the hook's output open, so the worker gets none of it."""
    options = ["-IS" if sys.flags.no_site else "-I", "-X", f"pycache_prefix={sys.pycache_prefix or ''}"]
    worker = subprocess.Popen(
        [sys.executable, *options, "-c", _WORKER, os.path.dirname(os.path.dirname(launch.__file__))],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )
    assert worker.stdin
    with worker.stdin:
        worker.stdin.write(request)
    return worker
