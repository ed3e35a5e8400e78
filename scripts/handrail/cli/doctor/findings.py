"""The checks of `handrail doctor`. Each yields findings, and none runs a program that the project supplies."""

from functools import partial
from typing import Literal, NamedTuple


class Diagnosis(NamedTuple):
    status: Literal["ok", "note", "problem"]
    text: str
    fix: str = ""


ok = partial(Diagnosis, "ok")
note = partial(Diagnosis, "note")  # something that may be as the user wants it
problem = partial(Diagnosis, "problem")
