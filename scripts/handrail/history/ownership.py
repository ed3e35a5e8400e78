"""Who made a version of a file, and so how much it matters.

What anyone else made is work, however little. What Claude wrote is work if there is much of it, unless it is a draft
that Claude throws away itself. What a program of Claude's made and makes again is output.
"""

from __future__ import annotations

import functools
import os
import re

from handrail.history import calls, databases, remains
from handrail.history.coverage import place_of
from handrail.history.inventory import Inventory
from handrail.history.objects import NotStoredError, Objects
from handrail.history.records import Step
from handrail.history.scanner import file_status, uncopied_version
from handrail.history.store import store_of
from handrail.history.survivors import Survivors
from handrail.simulate.zones import is_precious

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection

    from handrail.core.events import Event
    from handrail.history.records import FileVersion, PathChange

    Link = tuple[Step, PathChange]

_HANDS_OVER_WORK = r"\bgit\b[^;&|]* (stash|merge|cherry-pick|apply)\b"


class Descent:
    """A version as Claude's changes, newest first, to an `origin` that someone else made, if there is one."""

    def __init__(self, links: list[Link], origin: FileVersion | None) -> None:
        self.links = links
        self.origin = origin if origin and origin.size else None

    @property
    def turns_written(self) -> set[str]:
        return {step.turn for step, change in self.links if change.whose == "written"}


class Ownership:
    def __init__(self, event: Event) -> None:
        self._event = event
        self._store = store_of(event.project)
        self._objects = Objects(self._store, is_dry=True)
        self._survivors = Survivors(Step(0, "claude"), self._objects)
        self._inventory = functools.cache(lambda place: Inventory(self._store, place))

    @functools.cached_property
    def _steps(self) -> list[Step]:
        return self._store.steps()

    @functools.cached_property
    def _makers(self) -> dict[str, Link | None]:
        """By id, the change that first made a version, so that no move, copy or stash makes it Claude's."""
        makers: dict[str, Link | None] = {}
        seen = set()
        for step in self._steps:
            for change in step.files:
                if change.before and (change.path, change.before.id) not in seen:
                    makers[change.before.id] = None  # it is older than the history
                if change.after:
                    seen.add((change.path, change.after.id))
                    makers.setdefault(change.after.id, (step, change))
        return makers

    def descent(self, version: FileVersion, is_trusted: Callable[[Step, PathChange], bool], what: str = "") -> Descent:
        """`is_trusted` decides on a program's change that is in doubt, or of another session. `what` is now to come."""
        links: list[Link] = []
        origin: FileVersion | None = version
        while origin and (link := self._makers.get(origin.id)) and link not in links:
            step, change = link
            if not self._is_claudes(step, change, is_trusted):
                break
            links.append(link)
            was_lost = step.losses.get(change.path) in (what, remains.REPLACED, "emptied", "overwritten")
            origin = None if was_lost else change.before or _renamed_from(change, step)
        return Descent(links, origin)

    def _is_claudes(self, step: Step, change: PathChange, is_trusted: Callable[[Step, PathChange], bool]) -> bool:
        if step.actor == "handrail":
            return not step.reverts  # a formatter leaves a text whose it was
        is_this_session = step.session == self._event.session_id
        if not step.is_finished or change.whose == "written":
            return step.is_finished and is_this_session
        if change.whose == "git" or re.search(_HANDS_OVER_WORK, step.command):
            return False
        if any(each.kind == "stash" and not each.after for each in step.git):
            return False
        return (is_this_session and change.whose != "doubt") or is_trusted(step, change)

    def lines_at_stake(self, path: str, version: FileVersion, descent: Descent, *, is_aimed: bool) -> int:
        """How much of Claude's work goes with a version. `is_aimed` is whether Claude means this very file to go."""
        turns, this_turn = descent.turns_written, calls.turn_of(self._event)[0]
        is_draft = turns <= {this_turn} or (len(turns) == 1 and not descent.origin)
        if not descent.links or (is_aimed and is_draft):
            return 0
        text = self._objects.read(version)
        if text is None or b"\0" in text or is_precious(path):
            return remains.MANY_LINES
        return len(remains.lines(text) - remains.lines(self._objects.read(descent.origin)))

    def made_repository(self, folder: str) -> bool:
        """Whether a call of this session made a git folder, in which nobody else has done anything since."""
        steps = [step for step in self._steps if any(each.folder == folder for each in step.git)]
        is_new = any(each.kind == "repository" and not each.before for step in steps[:1] for each in step.git)
        return is_new and all(step.session == self._event.session_id for step in steps)

    def was_told(self, path: str, what: str, step: Step) -> bool:
        """Whether the same command has done the same before, and that was let stand."""
        return any(each.losses.get(path) == what for each in self._earlier_runs(step.command) if each.id != step.id)

    def _earlier_runs(self, command: str) -> list[Step]:
        undone = {number for step in self._steps for number in step.reverts}
        return [step for step in self._steps if step.command == command and step.is_finished and step.id not in undone]

    def is_own(self, path: str, going: Collection[str] = ()) -> bool | None:
        """Whether Claude may destroy a file as it is now, with those that are `going`. None if that is not known."""
        if not calls.is_tracked(self._event):
            return None
        inside = path + os.sep
        if (mark := f"{os.sep}.git{os.sep}") in inside:
            return self.made_repository(inside[: inside.index(mark) + len(mark) - 1])
        path = databases.owner_of(path) or path
        inventory = self._inventory(place_of(path, self._store))
        if not (seen := inventory.get(path)):
            return False if inventory.knew_absent(path) else None
        version = self._on_disk(path, seen[0]) if path in self._changed or self._approvals(path) else None
        if version is None:
            return False
        if version.id == seen[0] and self._is_routine(path):
            return True
        descent = self.descent(version, self.is_trusted)
        if not descent.links or self.lines_at_stake(path, version, descent, is_aimed=True) >= remains.MANY_LINES:
            return False
        if descent.origin is None or self._survivors.is_committed(path, descent.origin):
            return True
        return any(copy != path and copy not in going for copy in self._survivors.copies(descent.origin))

    @functools.cached_property
    def _changed(self) -> set[str]:
        return {change.path for step in self._steps for change in step.files}

    @functools.cached_property
    def _command(self) -> str:
        return calls.for_the_log(self._event.tool.command)

    def is_trusted(self, step: Step, change: PathChange) -> bool:
        return step.command == self._command or (step.session == self._event.session_id and not change.before)

    def _approvals(self, path: str) -> list[Step]:
        return [step for step in self._earlier_runs(self._command) if path in step.approved]

    def _is_routine(self, path: str) -> bool:
        """Whether the user has let this command destroy this file, and only programs have written it since."""
        if not (approvals := self._approvals(path)):
            return False
        later = [step for step in self._steps if step.time > approvals[-1].time]
        changes = [(step, change) for step in later for change in step.files if change.path == path]
        return all(step.actor == "claude" and change.whose != "written" for step, change in changes)

    def _on_disk(self, path: str, last_seen: str) -> FileVersion | None:
        if (status := file_status(path)) and (uncopied := uncopied_version(path, status)).id == last_seen:
            return uncopied
        try:
            return self._objects.put_file(path)
        except NotStoredError:
            return None


def _renamed_from(change: PathChange, step: Step) -> FileVersion | None:
    """For a new file, the one that went in the same step and may have been moved, converted or packed into it."""
    stem = os.path.basename(change.path).partition(".")[0]
    gone = (each for each in step.files if not each.after and each.path not in step.losses)
    return next((each.before for each in gone if os.path.basename(each.path).partition(".")[0] == stem), None)
