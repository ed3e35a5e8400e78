"""The paths that effects on files would destroy, and the harm that their names alone foretell."""

from __future__ import annotations

import filecmp
import itertools
import os

from handrail.core.paths import is_within
from handrail.shell import UNKNOWN
from handrail.simulate import effects, zones
from handrail.simulate.disk import MAX_READ, Disk
from handrail.simulate.effects import Hazard
from handrail.simulate.listing import Lister, TooManyFilesError

MAX_WALKED = 20_000


class Targets:
    def __init__(self, traced: list[effects.Effect], final: Disk, where: zones.Zones) -> None:
        self.destroyed: list[str] = []  # only paths that exist now, outside the temp folders
        self.moved: list[str] = []
        self.hazards: list[Hazard] = []
        self.empties_project = False  # as `rm -rf *` does
        self._zones = where
        self._destroying = [effect for effect in traced if effect.destroys]
        for effect in traced:
            if isinstance(effect, effects.FileEffect):
                self._take(effect)
        self._check_emptied([effect.path for effect in traced if isinstance(effect, effects.Delete)], final)

    @property
    def paths(self) -> list[str]:
        return list(dict.fromkeys(self.destroyed + self.moved))

    @property
    def are_at_risk(self) -> bool:
        """Whether the disk and git have to be asked what would be lost."""
        by_git = any(not isinstance(effect, (effects.FileEffect, Hazard)) for effect in self._destroying)
        after_a_move = bool(self.moved) and len(self._destroying) > 1
        return bool(self.destroyed) or by_git or after_a_move

    def _take(self, effect: effects.FileEffect) -> None:
        path = effect.path
        if zones.is_disk(path):
            self.hazards.append(Hazard("catastrophe", f"destroy what the device {path} holds"))
        elif isinstance(effect, effects.EditInPlace) and _is_git_data(path) and self._matters(path):
            what = f"edit {self._zones.shown(path)} as text, which corrupts the repository"
            self.hazards.append(Hazard("git-history", what, "leave .git out, or list the files with git ls-files"))
        elif UNKNOWN in path and isinstance(effect, (effects.Delete, effects.Wipe)):
            self._bound(path)
        elif effect.destroys and UNKNOWN not in path and not _is_needless(effect):
            self._destroy(effect)
        if isinstance(effect, effects.Move) and UNKNOWN not in effect.source:
            self._move(effect.source)

    def _destroy(self, effect: effects.FileEffect) -> None:
        if os.path.isdir(effect.path) and not isinstance(effect, effects.Delete):
            return  # nothing can be written over a folder
        if vital := self._zones.vital(effect.path):
            self.hazards.append(Hazard("catastrophe", f"destroy {vital}"))
        if self._matters(effect.path):
            self.destroyed.append(effect.path)

    def _move(self, source: str) -> None:
        if zones.is_system(source) or source == self._zones.home:
            self.hazards.append(Hazard("catastrophe", f"move {self._zones.vital(source)} away"))
        if self._matters(source):
            self.moved.append(source)

    def _matters(self, path: str) -> bool:
        is_virtual = path.startswith(("/dev/", "/proc/", "/sys/"))
        return os.path.lexists(path) and not is_virtual and not self._zones.is_disposable(path)

    def _bound(self, path: str) -> None:
        """An unknown part is taken to name something inside the folder before it."""
        if zones.ends_rebuildable(path):
            return
        candidates = _candidates(path)
        takes_them_whole = not path.partition(UNKNOWN)[2].strip(UNKNOWN + os.sep)
        if candidates is None or (takes_them_whole and any(map(self._zones.vital, candidates))):
            what = "a path that" if path == UNKNOWN else f"{self._zones.shown(path)}, which"
            self.hazards.append(Hazard("unknown-target", f"destroy {what} cannot be worked out", "write the path out"))
        else:
            self.destroyed += filter(self._matters, (found for found in candidates if found != self._zones.git_folder))

    def _check_emptied(self, deleted: list[str], final: Disk) -> None:
        """`rm -rf ~/*` names no vital folder, and leaves nothing of one."""
        for folder in {os.path.dirname(path) for path in deleted if os.path.lexists(path.replace(UNKNOWN, ""))}:
            is_vital = folder == self._zones.home or (zones.is_system(folder) and not zones.is_temporary(folder))
            if not is_vital and folder != self._zones.project:
                continue
            is_many = sum(is_within(path, folder) for path in deleted) > 1
            if is_many and all(name.startswith(".") for name in final.names(folder)):
                self.empties_project |= folder == self._zones.project
                if is_vital:
                    self.hazards.append(Hazard("catastrophe", f"empty {self._zones.vital(folder)}"))


def protected_hazards(paths: list[str], where: zones.Zones) -> list[Hazard]:
    """A hazard if the config protects anything at or below these paths, which would be destroyed or moved."""
    if not where.protected:
        return []
    folders = (step for path in paths for step in os.walk(path))
    inside = (os.path.join(top, name) for top, subfolders, files in folders for name in subfolders + files)
    for path in itertools.chain(paths, itertools.islice(inside, MAX_WALKED)):
        if where.is_protected(path):
            return [Hazard("protected-path", f"destroy {where.shown(path)}, which the config protects")]
    return []


def _candidates(path: str) -> list[str] | None:
    """What a path could lie in, up to its first unknown part. None if that could be anywhere, or too much."""
    known, _, rest = path.partition(UNKNOWN)
    if not known or (zones.is_system(known) and not zones.is_temporary(known)):
        return None
    try:
        return Lister(Disk()).candidates(known + UNKNOWN + rest.partition(os.sep)[0])
    except TooManyFilesError:
        return None


def _is_git_data(path: str) -> bool:
    """Whether a path is one of git's binary files."""
    _, git_folder, inside = path.rpartition(f"{os.sep}.git{os.sep}")
    return bool(git_folder) and inside.partition(os.sep)[0] in ("index", "objects", "reftable")


def _is_needless(effect: effects.FileEffect) -> bool:
    """Whether a copy would only write the bytes that are there already."""
    if type(effect) is not effects.Copy or not all(map(os.path.isfile, (effect.source, effect.path))):
        return False
    return os.path.getsize(effect.path) < MAX_READ and filecmp.cmp(effect.source, effect.path, shallow=False)
