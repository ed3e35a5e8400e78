"""Follows a file through the moves that commands named, so that a revert finds it and takes its later edits along."""

from __future__ import annotations

import itertools
import os
from collections.abc import Sequence

from handrail.core.paths import ancestors, is_within_any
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

    A name that has served two files is not followed, and neither is a move over another file.
    """

    def __init__(self, changes: list[PathChange], history: Sequence[Step]) -> None:
        self.present: dict[str, str] = {}  # by each earlier name
        self.moved_on: set[str] = set()  # since these changes made or moved them, which is a conflict
        since = min((change.time for change in changes), default=float("inf"))
        self._moves = [(step.time, _to_free_names(step)) for step in history if step.moves and step.time >= since]
        in_order = sorted(changes, key=lambda change: (change.time, bool(change.after)))  # it leaves, and then arrives
        renamed, origins, unedited = [], {}, {}
        for path, own in grouped((self._whereabouts(change), change) for change in in_order).items():
            names = [name for name, _ in itertools.groupby(change.path for change in own)]
            if not own[-1].after or len(names) > len(set(names)):
                renamed += own
                continue
            renamed += [PathChange(path, each.before, each.after, each.whose, each.time) for each in own]
            self.present.update(dict.fromkeys(names, path))
            if left := [each.path for each in own if each.path != path and not each.after]:
                origins[path], unedited[path] = left[0], [PathChange(path, own[-1].after, own[-1].after)]
            if names[-1] != path and not all(each.before and each.after for each in own):
                self.moved_on.add(path)
        self.runs = unedited | runs(renamed)
        # By its present name, the one that a file had before these changes moved it.
        self.back = {path: origin for path, origin in origins.items() if origin not in self.runs}

    def _whereabouts(self, change: PathChange) -> str:
        path = change.path
        for time, moves in self._moves:
            if time >= change.time and path in moves and not os.path.lexists(path):
                path = moves[path]
        return path if path == change.path or file_status(path) else change.path


def _to_free_names(step: Step) -> dict[str, str]:
    taken = {change.path for change in step.paths if change.before}
    return {old: new for old, new in moved(step).items() if new not in taken}
