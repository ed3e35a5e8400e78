"""A program that runs while Python does something else. POSIX only.

Importing `subprocess` takes longer than most questions to git, so the hooks that run at every call start it this way.
"""

from __future__ import annotations

import os
import select
import sys
import time

assert sys.platform != "win32"

_SIGKILL = 9  # importing `signal` takes a millisecond


class Child:
    """It starts at once, with no input. Either `finish` it or `kill` it."""

    def __init__(self, command: list[str], env: dict[str, str]) -> None:
        (output, output_end), (errors, errors_end) = os.pipe(), os.pipe()
        self._pipes = [output, errors]
        self._pid = 0
        streams = [
            (os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0),
            (os.POSIX_SPAWN_DUP2, output_end, 1),
            (os.POSIX_SPAWN_DUP2, errors_end, 2),
        ]
        try:
            self._pid = os.posix_spawnp(command[0], command, env, file_actions=streams, setpgroup=0)
        except BaseException:
            self.kill()
            raise
        finally:
            os.close(output_end)
            os.close(errors_end)

    def finish(self, timeout: float) -> tuple[int, bytes, bytes]:
        """Its exit code, output and errors. After `timeout` more seconds it is killed, and TimeoutError is raised."""
        try:
            output, errors = self._read(time.monotonic() + timeout)
            return self._wait(), output, errors
        finally:
            self.kill()

    def kill(self) -> None:
        """End it with all that it started, unless it has finished."""
        while self._pipes:
            os.close(self._pipes.pop())
        if self._pid:
            try:
                os.killpg(self._pid, _SIGKILL)
            except (ProcessLookupError, PermissionError):  # macOS says either of a group that has just ended
                pass
            self._wait()

    def _read(self, deadline: float) -> list[bytes]:
        received = {pipe: bytearray() for pipe in self._pipes}
        unfinished = list(self._pipes)
        while unfinished:
            ready, _, _ = select.select(unfinished, [], [], max(0, deadline - time.monotonic()))
            if not ready:
                raise TimeoutError
            for pipe in ready:
                if chunk := os.read(pipe, 1 << 16):
                    received[pipe] += chunk
                else:
                    unfinished.remove(pipe)
        return [bytes(each) for each in received.values()]

    def _wait(self) -> int:
        _, status = os.waitpid(self._pid, 0)
        self._pid = 0
        return os.waitstatus_to_exitcode(status)
