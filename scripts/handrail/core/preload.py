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
    """It stops between two modules, so that git's answer is still fresh when it is read."""
    while _expected and not is_wait_over():
        try:
            __import__(_expected.pop(0))
        except Exception:
            continue  # the failure belongs to the hook that needs the module, and comes again there
