"""Tells Claude's own work from anyone else's: by what track-changes has seen, or else by a file's time."""

from __future__ import annotations

import os

from handrail.core.session import Session

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handrail.core.events import Event
    from handrail.history.ownership import Ownership
    from handrail.hooks.guard.losses import Loss


class Authorship:
    """Make one at every call. Where the guard has not seen the session start, its first call marks that."""

    def __init__(self, event: Event) -> None:
        self._event = event
        self._tracked: Ownership | None = None
        try:
            self._session_began = Session(event.session_id).began()
        except OSError:
            self._session_began = float("inf")  # with no record of the start, no file counts as Claude's own

    def is_own(self, loss: Loss, going: set[str]) -> bool:
        """`going` are all the files that the call takes."""
        from handrail.history.ownership import Ownership

        self._tracked = self._tracked or Ownership(self._event)
        try:
            answer = self._tracked.is_own(loss.file.path, going, is_ignored=loss.file.state == "ignored")
        except (OSError, ValueError):
            return False  # a damaged record must not cost the checkpoint
        return self._looks_own(loss) if answer is None else answer

    def _looks_own(self, loss: Loss) -> bool:
        """A file's time does not say who wrote it, or what it held before. So this spares the likeliest only copies."""
        from handrail.core.paths import is_within
        from handrail.core.worktrees import project_at
        from handrail.simulate.effects import Copy, Overwrite
        from handrail.simulate.zones import is_precious

        path = loss.file.path
        if loss.file.is_tracked and not isinstance(loss.effect, (Overwrite, Copy)):
            return False
        if is_precious(path) or not is_within(path, project_at(path, self._event.project)):
            return False
        return os.path.isfile(path) and os.lstat(path).st_mtime >= self._session_began
