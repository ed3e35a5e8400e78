"""The checks of `handrail doctor`. Each yields findings, and none runs a program that the project supplies."""

from __future__ import annotations

from typing import Literal, NamedTuple


class Diagnosis(NamedTuple):
    status: Literal["ok", "note", "problem"]
    text: str
    fix: str = ""


def ok(text: str) -> Diagnosis:
    return Diagnosis("ok", text)


def note(text: str, fix: str = "") -> Diagnosis:
    """Something that may be as the user wants it."""
    return Diagnosis("note", text, fix)


def problem(text: str, fix: str) -> Diagnosis:
    return Diagnosis("problem", text, fix)
