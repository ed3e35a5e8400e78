"""Imports modules ahead of their use, in the time that a hook would spend waiting for git."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_expected: list[str] = []


def expect(*modules: str) -> None:
    """Name modules that this process is likely to need."""
    _expected.extend(modules)


def until(is_wait_over: Callable[[], object]) -> None:
    """Import the expected modules. It stops once the wait is over, so that git's answer is read while it is fresh."""
    while _expected and not is_wait_over():
        try:
            __import__(_expected.pop(0))
        except (Exception, SystemExit):
            continue  # it is raised again in the hook that needs the module
