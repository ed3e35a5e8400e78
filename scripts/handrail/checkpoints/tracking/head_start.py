"""A snapshot's `git status`, which may be started ahead of it: git then works while the other hooks load and judge."""

from __future__ import annotations

import os
import time

from handrail.core import git

_begun: dict[str, tuple[float, git.Question]] = {}


def begin(top: str) -> None:
    _begun[top] = time.time(), _ask(top, timeout=1)


def begun_at(top: str) -> float | None:
    return _begun[top][0] if top in _begun else None


def call_off() -> None:
    while _begun:
        _, (_, question) = _begun.popitem()
        question.drop()


def status(top: str, timeout: float) -> git.Status:
    """The answer to the question that was begun for this work tree, or else to a new one."""
    question = _begun.pop(top)[1] if top in _begun else _ask(top, timeout)
    return git.read_status(question, timeout)


def _ask(top: str, timeout: float) -> git.Question:
    # With a broken `.git`, git would answer for a repository further up.
    only_here = {"GIT_CEILING_DIRECTORIES": os.path.dirname(top)}
    return git.ask_status(top, ignored=True, timeout=timeout, env=only_here)
