"""Keeping the state folder within its limits."""

from __future__ import annotations

import time

from handrail.history.store import store_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handrail.config import Config
    from handrail.history.store import Store


def enforce_totals(store: Store, config: Config) -> None:
    """Called, without the lock, after a snapshot has added to a store."""


def expire(project: str, config: Config) -> None:
    """Called when a session starts."""
    store = store_of(project)
    with store.lock():
        store.note(last_session=time.time())
