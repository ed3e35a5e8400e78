"""The paths that effects on files would destroy, and the harm that their names alone foretell."""

from __future__ import annotations

import os

from handrail import places
from handrail.guard import effects, zones
from handrail.guard.effects import Hazard
from handrail.shell import UNKNOWN

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handrail.guard.disk import Disk

_NAME_IT = "write the path out"


class Targets:
    def __init__(self, traced: list[effects.Effect], final: Disk, where: zones.Zones) -> None:
        self.destroyed: list[str] = []  # only paths that exist now, outside the temp folders
        self.moved: list[str] = []
        self.hazards: list[Hazard] = []
        self._zones = where
        for effect in traced:
            if isinstance(effect, effects.FileEffect):
                self._take(effect)
        self._check_emptied([effect.path for effect in traced if isinstance(effect, effects.Delete)], final)

    def _take(self, effect: effects.FileEffect) -> None:
        path = effect.path
        if zones.is_disk(path):
            self.hazards.append(Hazard("catastrophe", f"destroy what the device {path} holds"))
        elif UNKNOWN in path and isinstance(effect, (effects.Delete, effects.Wipe)):
            self._bound(path)
        elif effect.destroys and UNKNOWN not in path and not _is_needless(effect):
            is_folder_write = os.path.isdir(path) and not isinstance(effect, effects.Delete)
            if not is_folder_write and (vital := self._zones.vital(path)):
                self.hazards.append(Hazard("catastrophe", f"destroy {vital}"))
            self.destroyed += [path] * (not is_folder_write and self._matters(path))
        if isinstance(effect, effects.Move) and UNKNOWN not in effect.source:
            if zones.is_system(effect.source) or effect.source == self._zones.home:
                self.hazards.append(Hazard("catastrophe", f"move {self._zones.vital(effect.source)} away"))
            self.moved += [effect.source] * self._matters(effect.source)

    def _matters(self, path: str) -> bool:
        return (
            os.path.lexists(path)
            and not path.startswith(("/dev/", "/proc/", "/sys/"))
            and not self._zones.is_disposable(path)
        )

    def _bound(self, path: str) -> None:
        """An unknown part is taken to name something inside the folder before it."""
        from handrail.guard.disk import Disk
        from handrail.guard.listing import Lister, TooManyFilesError

        if zones.ends_rebuildable(path):
            return
        known, _, rest = path.partition(UNKNOWN)
        try:
            candidates = Lister(Disk()).candidates(known + UNKNOWN + rest.partition(os.sep)[0]) if known else None
        except TooManyFilesError:
            candidates = None
        is_narrowed = bool(rest.strip(UNKNOWN + os.sep))
        if (
            candidates is None
            or (zones.is_system(known) and not zones.is_temporary(known))
            or (not is_narrowed and any(map(self._zones.vital, candidates)))
        ):
            what = (
                "a path that cannot be worked out"
                if path == UNKNOWN
                else f"{self._zones.shown(path)}, which cannot be worked out"
            )
            self.hazards.append(Hazard("unknown-target", f"destroy {what}", _NAME_IT))
        else:
            self.destroyed += [path for path in candidates if self._matters(path) and path != self._zones.git_folder]

    def _check_emptied(self, deleted: list[str], final: Disk) -> None:
        """`rm -rf ~/*` names no vital folder, and leaves nothing of one."""
        for folder in {os.path.dirname(path) for path in deleted if os.path.lexists(path.replace(UNKNOWN, ""))}:
            is_vital = folder == self._zones.home or (zones.is_system(folder) and not zones.is_temporary(folder))
            is_many = sum(places.is_within(path, folder) for path in deleted) > 1
            if is_vital and is_many and all(name.startswith(".") for name in final.names(folder)):
                self.hazards.append(Hazard("catastrophe", f"empty {self._zones.vital(folder)}"))


def _is_needless(effect: effects.FileEffect) -> bool:
    """Whether a copy would only write the bytes that are there already."""
    if (
        type(effect) is not effects.Copy
        or not os.path.isfile(effect.path)
        or not os.path.isfile(effect.source.strip(UNKNOWN))
    ):
        return False
    import filecmp

    return os.path.getsize(effect.path) < 1_000_000 and filecmp.cmp(effect.source, effect.path, shallow=False)
