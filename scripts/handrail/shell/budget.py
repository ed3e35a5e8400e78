"""The work that following one command may take. Every shell and program that the command starts shares it.

Past the first limits the budget is *spent*: loops, functions and scripts are hardly repeated any more, so that the
rest of the command is still reached. Past the second it is *exhausted*, and each step raises UnreadableError.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Hashable

from handrail.core.annotations import TypeVar
from handrail.shell import UnreadableError

Result = TypeVar("Result")

SPENT_STEPS, MAX_STEPS = 50_000, 150_000
SPENT_CPU_SECONDS, MAX_CPU_SECONDS = 3.0, 6.0
# The clock only backs up the limits above, on a stalled disk or a starved machine.
SPENT_SECONDS, MAX_SECONDS = 8.0, 10.0
DEADLINE_SECONDS = 15.0

MAX_NESTING = 40
MAX_RECURSION = 2
REPEATS_WHEN_SPENT = 20
RESERVE_STEPS = 200


class Budget:
    """`deadline`, a `time.monotonic()`, is when all work on the command has to end, judging it included."""

    def __init__(self, earlier: Budget | None = None) -> None:
        """A second pass counts its steps anew, on the clocks of the `earlier` one."""
        self._began: float = earlier._began if earlier else time.monotonic()
        self._cpu_began: float = earlier._cpu_began if earlier else time.process_time()
        self.deadline = self._began + DEADLINE_SECONDS
        self.steps = 0
        self.was_exhausted = False
        self._was_too_deep = False
        self._reserve_ends: int | None = None
        self._running: list[Hashable] = []
        self._repeats: dict[Hashable, int] = {}

    @property
    def is_spent(self) -> bool:
        return self._was_too_deep or self.is_on_reserve or self._is_past(SPENT_STEPS, SPENT_CPU_SECONDS, SPENT_SECONDS)

    @property
    def depth(self) -> int:
        return len(self._running)

    @property
    def is_on_reserve(self) -> bool:
        return self._reserve_ends is not None

    def _is_past(self, steps: int, cpu_seconds: float, seconds: float) -> bool:
        elapsed = time.monotonic() - self._began
        if self.steps > steps or elapsed > seconds:
            return True
        return elapsed > cpu_seconds and time.process_time() - self._cpu_began > cpu_seconds

    def step(self) -> None:
        self.steps += 1
        self.check()

    def check(self) -> None:
        if self._reserve_ends is None:
            is_over = self._is_past(MAX_STEPS, MAX_CPU_SECONDS, MAX_SECONDS)
            self.was_exhausted |= is_over
        else:
            is_over = self.steps > self._reserve_ends
        if is_over:
            raise UnreadableError("following it takes too many steps")

    def may_repeat(self, code: Hashable) -> bool:
        """Whether to follow a loop's body, a function or a script once more."""
        if not self.is_spent:
            return True
        self._repeats[code] = self._repeats.get(code, 0) + 1
        return self._repeats[code] <= REPEATS_WHEN_SPENT

    def is_recursion(self, call: Hashable) -> bool:
        """Whether this very call is under way, so that following it again would show nothing new."""
        return self._running.count(call) >= MAX_RECURSION

    def nested(self, call: Hashable, work: Callable[[], Result]) -> Result:
        """Follow a call of a function, script or program."""
        self.steps += 1
        if self.depth >= MAX_NESTING:
            self._was_too_deep = True
            raise UnreadableError(f"its calls are nested more than {MAX_NESTING} deep")
        self._running.append(call)
        try:
            return work()
        finally:
            self._running.pop()

    def on_reserve(self, follow: Callable[[str], object], text: str) -> None:
        """Follow a short text, however little of the budget is left."""
        self._reserve_ends = self.steps + RESERVE_STEPS
        try:
            follow(text)
        finally:
            self._reserve_ends = None
