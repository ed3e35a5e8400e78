"""Which work is Claude's own."""

from __future__ import annotations

import functools

from handrail.history import calls
from handrail.history.records import runs
from handrail.history.store import store_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handrail.core.events import Event
    from handrail.history.records import PathChange


class Ownership:
    def __init__(self, event: Event) -> None:
        self._event = event

    @functools.cached_property
    def _changes(self) -> dict[str, list[PathChange]]:
        steps = store_of(self._event.project).steps()
        return runs(change for step in steps if step.session == self._event.session_id for change in step.files)

    def is_own(self, path: str) -> bool | None:
        """Whether a file, or all in a folder, is Claude's own as it is now. None if it is not tracked."""
        if not calls.is_tracked(self._event):
            return None
        return path in self._changes and self._changes[path][-1].before is None
