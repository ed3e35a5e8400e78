"""The background process of one job: it decides when each checker runs, and shares results with the other jobs.

Once Claude edits again, or the edits are settled, the job is overtaken. A checker that has started then runs to its
end, which warms its cache, and no other starts.
"""

from __future__ import annotations

import contextlib
import hashlib
import os
import pickle
import re
import sys
import time
from collections import defaultdict
from concurrent.futures import Future, ThreadPoolExecutor, wait

from handrail.core import files, textfile
from handrail.core.paths import file_name_for
from handrail.core.session import Session
from handrail.hooks.lint import checks, recording
from handrail.hooks.lint.jobs import DONE, QUICK_DONE, Request, Result
from handrail.toolchain.checkers.base import Checker
from handrail.toolchain.programs import OutOfTimeError, ToolError

MAX_PARALLEL_RUNS = 4  # of one checker
MAX_RUN_SECONDS = 280


def main() -> None:
    Worker(pickle.load(sys.stdin.buffer)).work()


class Worker:
    def __init__(self, request: Request) -> None:
        self._request = request
        self._shared = os.path.dirname(request.folder)
        self._session = Session(request.session_id)
        # The changes are plain texts, but a checker reads the disk, where line endings may be repaired with no edit.
        on_disk = [(path, change, textfile.read(path)) for path, change in sorted(request.changes.items())]
        self._inputs = _digest((request.revision, on_disk))
        # A queue for each tool, so that a fast one never waits behind a slow one.
        workers = min(os.cpu_count() or 1, MAX_PARALLEL_RUNS)
        self._queues: dict[str, ThreadPoolExecutor] = defaultdict(lambda: ThreadPoolExecutor(workers))

    def work(self) -> None:
        request = self._request
        runs = checks.plan(request.changes, request.project, request.config)
        quick = [checker for checker in runs if self._is_quick(checker)]
        awaited = self._submit([each for each in quick if not request.batch or {*each.edited} & {*request.batch}])
        marking = self._queues[QUICK_DONE].submit(self._mark_after, awaited, QUICK_DONE)
        runs += checks.for_importers(runs, request.changes, request.project, request.config)
        others = [each for each in runs if each not in quick and (each.may_run_ahead or not request.batch)]
        self._mark_after([marking, *self._submit(others, ahead=bool(request.batch))], DONE)

    def _is_quick(self, checker: Checker) -> bool:
        """A batch does not wait for a linter that took too long the last time."""
        seconds: float = files.read_json(f"{checker.cache}.timing").get("seconds", 0)
        return not checker.waits_for_stop and seconds <= self._request.config.wait_seconds

    def _submit(self, runs: list[Checker], *, ahead: bool = False) -> list[Future[None]]:
        wanted = [checker for checker in runs if not os.path.exists(self._timeout_mark(checker))]
        return [self._queues[checker.name].submit(self._answer, checker, ahead) for checker in wanted]

    def _mark_after(self, futures: list[Future[None]], mark: str) -> None:
        for future in wait(futures).done:
            future.result()
        self._write(os.path.join(self._request.folder, mark), b"")

    def _answer(self, checker: Checker, ahead: bool) -> None:
        name = _digest((self._inputs, checker.name, checker.scope, checker.edited))
        kept = os.path.join(self._shared, name)
        if ahead:
            self._hold_back(checker, kept)
        # Other jobs, agents and sessions share its cache. A run on one file has none, and is soon done.
        with files.Lock(f"{checker.cache}.lock") if checker.has_many_files else contextlib.nullcontext():
            if self._is_overtaken():
                return
            result = self._recall(kept)
            if result is None:
                began = time.time()
                result = self._run(checker)
                self._write(kept, pickle.dumps((began, result)))
                self._note_time(checker, time.time() - began)
        self._write(os.path.join(self._request.folder, f"{name}.result"), pickle.dumps(result))

    def _recall(self, kept: str) -> Result | None:
        """A command since then may have installed or generated what the checker missed, so only a pass outlasts it."""
        if not os.path.exists(kept):
            return None
        result: Result
        began, result = pickle.loads(files.read(kept))
        is_pass = not result.findings and not result.error
        return result if is_pass or began > recording.last_call(self._shared) else None

    def _run(self, checker: Checker) -> Result:
        request = self._request
        try:
            seconds = min(request.config.timeout_seconds, MAX_RUN_SECONDS)
            found = checks.new_findings(checker, request, seconds, self._is_overtaken)
        except OutOfTimeError as error:
            files.write(self._timeout_mark(checker), b"")
            why = f"{error}. It is left out for the rest of this session; see lint.timeout_seconds."
        except ToolError as error:
            why = str(error)
        except (OSError, LookupError, TypeError, ValueError, AttributeError) as error:  # mostly an unknown report
            why = f"{type(error).__name__}: {error}"
        else:
            found = [each for each in found if not recording.is_excluded(each.path, request.project, request.config)]
            urgent = [each for each in found if not re.fullmatch(checker.mid_work_codes, each.code)]
            return Result(checker.title, checker.scope, found, [] if checker.waits_for_stop else urgent)
        return Result(checker.title, checker.scope, [], [], why)

    def _hold_back(self, checker: Checker, kept: str) -> None:
        """The next edit wastes a run ahead of the stop. So each first waits as long as the earlier ones took."""
        end = time.monotonic() + files.read_json(self._spent(checker)).get("seconds", 0)
        while time.monotonic() < end and not self._is_overtaken() and not os.path.exists(kept):
            time.sleep(0.1)

    def _note_time(self, checker: Checker, seconds: float) -> None:
        if checker.has_many_files:
            files.write_json(f"{checker.cache}.timing", {"seconds": seconds})
            if os.path.isdir(self._shared):
                earlier = files.read_json(self._spent(checker)).get("seconds", 0)
                files.write_json(self._spent(checker), {"seconds": earlier + seconds})

    def _spent(self, checker: Checker) -> str:
        return os.path.join(self._shared, f"{file_name_for(checker.cache)}.spent")

    def _timeout_mark(self, checker: Checker) -> str:
        """One slow package does not switch a checker off for the others."""
        return self._session.path("too-slow", file_name_for(f"{checker.chosen_by} {checker.name}"))

    def _is_overtaken(self) -> bool:
        return not os.path.exists(self._request.revision)

    def _write(self, path: str, data: bytes) -> None:
        if not self._is_overtaken():
            files.write(path, data)


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:32]
