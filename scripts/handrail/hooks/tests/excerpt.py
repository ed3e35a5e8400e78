"""Picks the part of a test run's output that tells what failed."""

import re

from handrail.core.hidden_values import HiddenValues
from handrail.core.redact import redact
from handrail.core.text import count, printable

TAIL_ROOM = 4500  # characters
EARLIER_ROOM = 2500
LONGEST_LINE = 300

_ESCAPES = r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)?)"
_FAILURE = r"\bFAIL(?:ED)?\b|^\s*(?:not ok |[✕✖✗●] |E {3})|^panic: | panicked at |\berror(?:\[\w+\]| TS\d+)?: |Error: "
_LINES_AFTER_FAILURE = 3


def excerpt(output: str, project: str) -> str:
    """The end, where most runners sum up, after the failures that some report only as they go."""
    text = HiddenValues(project).removed_from(redact(re.sub(_ESCAPES, "", output)))
    # Of a progress bar, only the last state counts.
    lines = [line.rstrip().rpartition("\r")[2] for line in text.split("\n")]
    lines = [printable(line.expandtabs(4), LONGEST_LINE) for line in lines if line]

    start = len(lines) - _fitting(lines[::-1], TAIL_ROOM)
    failures = (number for number in range(start) if re.search(_FAILURE, lines[number]))
    earlier = sorted({n for first in failures for n in range(first, min(first + 1 + _LINES_AFTER_FAILURE, start))})
    earlier = earlier[: _fitting([f"{lines[number]:30}" for number in earlier], EARLIER_ROOM)]

    shown, previous = [], -1
    for number in [*earlier, *range(start, len(lines))]:
        if skipped := number - previous - 1:
            shown.append(f"[{count(skipped, 'line')} left out]")
        shown.append(lines[number])
        previous = number
    return "\n".join(shown)


def _fitting(lines: list[str], room: int) -> int:
    """How many of the first lines fit."""
    for number, line in enumerate(lines):
        room -= len(line) + 1
        if room < 0:
            return number
    return len(lines)
