"""What a checker reports. A hook that only passes findings on need not load the checkers."""

from typing import NamedTuple

SYNTAX = "syntax"  # the code of a finding that keeps the checker from seeing any other


class Finding(NamedTuple):
    path: str
    line: int
    code: str
    message: str
    hides_others: bool = False  # a compile error, behind which the checker sees only part of the project
