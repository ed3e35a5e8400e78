"""Follows a file through the moves that commands named, so that a revert finds it and takes its later edits along."""

from __future__ import annotations

import functools
import itertools
import math
import os
from collections.abc import Iterator, Sequence

from handrail.core.annotations import Struct
from handrail.core.paths import ancestors, is_within_any
from handrail.history.databases import data_folder_of
from handrail.history.records import PathChange, Step, grouped, runs
from handrail.history.scanner import file_status


def moved(step: Step) -> dict[str, str]:
    """By its old path, the new one of each file that a step was to move, and did."""
    old = (change.path for change in step.files if change.before)
    targets = {path: step.moves[top] + path[len(top) :] for path in old for top in ancestors(path) if top in step.moves}
    arrived = {change.path for change in step.files if change.after}
    return {path: target for path, target in targets.items() if target in arrived}


def earlier_names(paths: Sequence[str], history: Sequence[Step]) -> dict[str, float]:
    """The paths from which files came to lie at or below these, each with the time of the last such move."""
    names: dict[str, float] = {}
    for step in reversed([step for step in history if step.moves and paths]):
        for old, new in moved(step).items():
            if new in names or is_within_any(new, paths):
                names.setdefault(old, step.time)
    return names


class Renames:
    """Gives the `runs` of some changes under their files' present names. A move is then an edit, mostly of nothing.

    A name that has served two files is not followed, nor a move over another file, nor a server's data.
    """

    def __init__(self, changes: list[PathChange], history: Sequence[Step]) -> None:
        since = min((change.time for change in changes), default=math.inf)
        self._later = [step for step in history if step.time >= since]
        self._sources = {source for step in self._later for source in step.moves}
        places = grouped((change.path, self._whereabouts(change)) for change in changes)
        place_of = {name: own[0] if len(set(own)) == 1 else name for name, own in places.items()}
        self.present: dict[str, str] = {}  # by each earlier name
        self.back: dict[str, str] = {}  # by present name, the one that a file had before these changes moved it
        self.moved_on: set[str] = set()  # since these changes made or moved them, which is a conflict
        in_order = sorted(changes, key=lambda change: (change.time, bool(change.after)))  # it leaves, and then arrives
        renamed, unedited = [], {}
        for path, own in grouped((place_of[change.path], change) for change in in_order).items():
            names = [name for name, _ in itertools.groupby(change.path for change in own)]
            if names == [path] or not own[-1].after or len(names) > len(set(names)):
                renamed += own
                continue
            renamed += [PathChange(path, each.before, each.after, each.whose, each.time) for each in own]
            self.present.update((name, path) for name in names if name != path)
            if left := [each.path for each in own if each.path != path and not each.after]:
                self.back[path], unedited[path] = left[0], [PathChange(path, own[-1].after, own[-1].after)]
            if names[-1] != path and not all(each.before and each.after for each in own):
                self.moved_on.add(path)
        self.runs = unedited | runs(renamed)

    def _whereabouts(self, change: PathChange) -> str:
        """Where a change's file is now. If that is not plain, the change's own path."""
        if self._sources.isdisjoint(ancestors(change.path)):
            return change.path
        trail, time = [change.path], change.time
        while ends := [each for each in self._ends.get(trail[-1], ()) if each.time >= time]:
            trail.append(ends[0].new_path)
            time = math.nextafter(ends[0].time, math.inf)
        *earlier, path = trail
        is_plain = file_status(path) and not any(os.path.lexists(name) for name in earlier if name != path)
        return path if is_plain and not data_folder_of(path, ()) else change.path

    @functools.cached_property
    def _ends(self) -> dict[str, list[_End]]:
        return grouped(end for step in self._later for end in _ends_in(step))


class _End(Struct):
    """A name stops standing for a file. It has no `new_path` unless it was plainly moved."""

    time: float
    new_path: str


def _ends_in(step: Step) -> Iterator[tuple[str, _End]]:
    moves, old = moved(step), {change.path: change for change in step.files if change.before}
    replaced = old.keys() if step.is_switch else {*moves, *moves.values()}
    for path, change in old.items():
        if not change.after or path in replaced:
            is_plain = not change.after and moves.get(path, path) not in old
            yield path, _End(change.time, moves[path] if is_plain else "")
