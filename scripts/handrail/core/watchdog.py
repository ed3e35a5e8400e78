"""Gives up on work that hangs, so that the other hooks of an event still get their turn."""

import sys
import time
from collections.abc import Callable

from handrail.core.annotations import TypeVar

Result = TypeVar("Result")

_LEAST_PROGRESS = 0.005  # seconds of processor time between two alarms


class _Alarm(BaseException):
    """Not an Exception, which the work itself might catch."""


if sys.platform != "win32":
    import _signal as signal  # type: ignore[import-not-found]  # `signal` builds enums, which takes a millisecond

    def within(seconds: float, work: Callable[[], Result]) -> Result:
        """The result of `work`. Raises TimeoutError, after its locks and child processes are gone.

        On a busy machine, work that is still computing may go on until it has had `seconds` of processor time.
        """
        started = last_seen = time.process_time()

        def ring(*_: object) -> None:
            nonlocal last_seen
            now = time.process_time()
            if now - last_seen < _LEAST_PROGRESS or now - started >= seconds:
                raise _Alarm
            last_seen = now

        previous = signal.signal(signal.SIGALRM, ring)
        try:
            signal.setitimer(signal.ITIMER_REAL, seconds, 1)  # and then each second
            try:
                return work()
            finally:
                signal.setitimer(signal.ITIMER_REAL, 0)
        except _Alarm:
            raise TimeoutError(f"it did not finish in {seconds:g} seconds") from None
        finally:
            signal.signal(signal.SIGALRM, previous)

else:
    import _thread

    def within(seconds: float, work: Callable[[], Result]) -> Result:
        """Windows has no alarm, so the work runs in a thread that is left behind, and ends with the process."""
        results: list[Result] = []
        errors: list[BaseException] = []
        running = _thread.allocate_lock()

        def run() -> None:
            try:
                results.append(work())
            except BaseException as error:
                errors.append(error)
            running.release()

        running.acquire()
        _thread.stack_size(16 << 20)  # the parsers recurse as deeply as Python allows
        _thread.start_new_thread(run, ())
        if not running.acquire(timeout=seconds):
            raise TimeoutError(f"it did not finish in {seconds:g} seconds")
        if errors:
            raise errors[0]
        return results[0]
