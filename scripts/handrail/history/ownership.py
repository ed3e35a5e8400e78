"""Who made a version of a file, and so how much it matters.

What anyone else made is work, however little. What Claude wrote is work if there is much of it, unless it is a draft
that Claude throws away itself. What a program of Claude's made and makes again is output.
"""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Callable, Container

from handrail.core.events import Event
from handrail.history import calls, databases, remains
from handrail.history.coverage import place_of
from handrail.history.inventory import Inventory
from handrail.history.objects import Objects
from handrail.history.records import FileVersion, PathChange, Step, grouped
from handrail.history.scanner import file_status, uncopied_version
from handrail.history.store import store_of
from handrail.history.survivors import Survivors
from handrail.simulate.zones import is_precious

Link = tuple[Step, PathChange]
Trust = Callable[[Step, PathChange], bool]

_HANDS_OVER_WORK = r"\bgit\b[^;&|]* (stash|merge|cherry-pick|apply)\b"
_HASH_IN_NAME = r"(?<=[-.])(?=[\w-]*[A-Za-z])(?=[\w-]*[A-Z0-9])([\w-]{8}|\w{9,})(?=\.[\w.]+$)"


class Descent:
    """A version as Claude's changes, newest first, to an `origin` that someone else made or that is kept anyway."""

    def __init__(self, links: list[Link], origin: FileVersion | None) -> None:
        self.links = links
        self.origin = origin if origin and origin.size else None
        self.turns_written = {step.turn for step, change in links if change.whose == "written"}


class Ownership:
    """`survivors` knows what is left after the step in question. Without it, that is what there is now."""

    def __init__(self, event: Event, survivors: Survivors | None = None) -> None:
        self._event = event
        self._store = store_of(event.project)
        self._objects = Objects(self._store, is_dry=True)
        self._survivors = survivors or Survivors(Step(0, "claude"), self._objects)
        self._inventory = functools.cache(lambda place: Inventory(self._store, place))

    @functools.cached_property
    def _steps(self) -> list[Step]:
        return self._store.steps()

    @functools.cached_property
    def _changes(self) -> dict[str, list[Link]]:
        return grouped((change.path, (step, change)) for step in self._steps for change in step.files)

    @functools.cached_property
    def _makers(self) -> dict[str, Link]:
        """By id, the change that first made a version, so that no move, copy or stash makes it Claude's."""
        older = {change.before.id for (_, change), *_ in self._changes.values() if change.before}
        makers: dict[str, Link] = {}
        for step in self._steps:
            for change in step.files:
                if change.after and change.after.id not in older:
                    first, made = makers.setdefault(change.after.id, (step, change))
                    is_same_way = (first.actor, made.path, made.whose) == (step.actor, change.path, change.whose)
                    if is_same_way and first.session != step.session:
                        makers[change.after.id] = step, change  # another session has made it anew
        return makers

    def descent(self, path: str, version: FileVersion, is_trusted: Trust, what: str = "") -> Descent:
        """`is_trusted` decides on a program's change that is in doubt, or of another session.

        What an earlier step has destroyed, wholly or in the way of `what`, is not lost again.
        """
        links: list[Link] = []
        origin: FileVersion | None = version
        while origin and (link := self._makers.get(origin.id)) and link not in links:
            step, change = link
            if not self._is_claudes(step, change, is_trusted) or (links and self._is_kept(path, origin)):
                break
            links.append(link)
            was_lost = step.losses.get(change.path) in (what, *remains.WHOLLY_GONE)
            origin = None if was_lost else change.before or _renamed_from(change, step)
        return Descent(links, origin)

    def _is_claudes(self, step: Step, change: PathChange, is_trusted: Trust) -> bool:
        if step.actor == "handrail":
            return not step.reverts  # a formatter leaves a text whose it was
        is_this_session = step.session == self._event.session_id
        if not step.is_finished or change.whose == "written":
            return step.is_finished and is_this_session
        is_popped = any(each.kind == "stash" and not each.after for each in step.git)
        if is_popped or change.whose == "git" or re.search(_HANDS_OVER_WORK, step.command):
            return False
        return (is_this_session and change.whose != "doubt") or is_trusted(step, change)

    def is_plausible(self, step: Step, change: PathChange) -> bool:
        """The trust for a file that Claude aims at: this very command made it, or a call of this session created it."""
        return step.command == self._command or (step.session == self._event.session_id and not change.before)

    def _is_kept(self, path: str, version: FileVersion, going: Container[str] = ()) -> bool:
        copies = [copy for copy in self._survivors.copies(version) if copy != path and copy not in going]
        return bool(copies) or self._survivors.is_committed(path, version)

    def lines_at_stake(self, path: str, version: FileVersion, descent: Descent, *, is_aimed: bool) -> int:
        """How much of Claude's work goes with a version. `is_aimed` is whether Claude means this very file to go."""
        turns, this_turn = descent.turns_written, calls.turn_of(self._event)[0]
        is_draft = turns <= {this_turn} or (len(turns) == 1 and not descent.origin)
        if is_aimed and is_draft:
            return 0
        text = self._objects.read(version)
        if text is None or b"\0" in text or is_precious(path):
            return remains.MANY_LINES
        return len(remains.lines(text) - remains.lines(self._objects.read(descent.origin)))

    def is_rebuilt(self, path: str, version: FileVersion) -> bool:
        """Whether the history shows an ignored file to be output: a build or test wrote it, or replaces its like."""
        step, change = self._makers.get(version.id, (None, None))
        is_built = bool(step and change and step.is_finished and change.whose == "doubt" and change.path == path)
        return not is_precious(path) and (is_built or os.path.dirname(path) in self._rebuilt_folders)

    @functools.cached_property
    def _rebuilt_folders(self) -> set[str]:
        """Those in which a step replaced a file with one that has another hash in its name."""
        folders = set()
        for step in self._steps:
            if gone := {re.sub(_HASH_IN_NAME, "*", each.path) for each in step.files if not each.after}:
                new = (each.path for each in step.files if not each.before and each.whose not in ("written", "named"))
                shapes = {re.sub(_HASH_IN_NAME, "*", path) for path in new}
                folders |= {os.path.dirname(shape) for shape in shapes & gone if "*" in shape}
        return folders

    def made_repository(self, folder: str) -> bool:
        """Whether a call of this session made a git folder, in which nobody else has done anything since."""
        steps = [step for step in self._steps if any(each.folder == folder for each in step.git)]
        is_new = any(each.kind == "repository" and not each.before for step in steps[:1] for each in step.git)
        return is_new and all(step.session == self._event.session_id for step in steps)

    def earlier_runs(self, command: str) -> list[Step]:
        """Those that were let stand."""
        undone = {number for step in self._steps for number in step.reverts}
        return [step for step in self._steps if step.command == command and step.is_finished and step.id not in undone]

    # The same judgement before a call, for the guard

    def is_own(self, path: str, going: Container[str] = (), *, is_ignored: bool = False) -> bool | None:
        """Whether Claude may destroy a file as it is now, with those that are `going`. None if that is not known."""
        if not calls.is_tracked(self._event):
            return None
        top, is_in_git_folder, _ = (path + os.sep).partition(f"{os.sep}.git{os.sep}")
        if is_in_git_folder:
            return self.made_repository(os.path.join(top, ".git"))
        path = databases.owner_of(path) or path
        inventory = self._inventory(place_of(path, self._store))
        if not (seen := inventory.get(path)):
            return False if inventory.knew_absent(path) else None
        is_known = path in self._changes or path in self._approved or os.path.dirname(path) in self._rebuilt_folders
        if not is_known or not (version := self._on_disk(path)):
            return False
        if is_ignored and self.is_rebuilt(path, version):
            return True
        if path in self._approved and self._is_as_left(path, version, seen[0]):
            return True
        descent = self.descent(path, version, self.is_plausible)
        if not descent.links or (descent.origin and not self._is_kept(path, descent.origin, going)):
            return False
        return self.lines_at_stake(path, version, descent, is_aimed=True) < remains.MANY_LINES

    @functools.cached_property
    def _command(self) -> str:
        return calls.for_the_log(self._event.tool.command)

    @functools.cached_property
    def _approved(self) -> dict[str, float]:
        """The files that the user has let this command destroy, and when."""
        return {path: step.time for step in self.earlier_runs(self._command) for path in step.approved}

    def _is_as_left(self, path: str, version: FileVersion, last_seen: str) -> bool:
        """Whether a file is as this command makes it. A database also is if it has not grown since."""
        changes = self._changes.get(path, [])
        left = [change.after for step, change in changes if step.command == self._command and change.after]
        if not left:  # it comes out the same every time
            return version.id == last_seen and all(step.time <= self._approved[path] for step, _ in changes)
        return version.id == left[-1].id or (databases.is_database(path) and version.size <= left[-1].size)

    def _on_disk(self, path: str) -> FileVersion | None:
        if (status := file_status(path)) and (uncopied := uncopied_version(path, status)).id in self._makers:
            return uncopied
        return self._objects.put_file(path)


def _renamed_from(change: PathChange, step: Step) -> FileVersion | None:
    """For a new file, the one that went in the same step and may have been moved, converted or packed into it."""
    stem = os.path.basename(change.path).partition(".")[0]
    gone = (each for each in step.files if not each.after and each.path not in step.losses)
    return next((each.before for each in gone if os.path.basename(each.path).partition(".")[0] == stem), None)
