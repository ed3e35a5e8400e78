"""Finds handrail's own modules by their file names. Python still compiles, caches and loads them.

Python's own search makes a hook a few percent slower, as it tries each package as a zip file and lists its folder.
"""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec, SourceFileLoader
    from types import ModuleType
else:  # as this file was loaded: importing `importlib.machinery` would cost what the finder saves
    ModuleSpec, SourceFileLoader = type(__spec__), type(__spec__.loader)


class Finder:
    """An entry for `sys.meta_path`. What it does not find is left to the entries after it."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if not path or not name.startswith("handrail."):
            return None
        stem = path[0] + os.sep + name.rpartition(".")[2]
        for file, folders in ((f"{stem}{os.sep}__init__.py", [stem]), (f"{stem}.py", None)):
            if os.access(file, os.F_OK):
                spec = ModuleSpec(name, SourceFileLoader(name, file), origin=file)
                spec.submodule_search_locations = folders
                spec.has_location = True
                return spec
        return None
