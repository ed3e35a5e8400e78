"""Finds handrail's own modules by their file names. Python still compiles, caches and loads them.

Python's usual search tries each package as a zip file and lists its folder. That adds a few percent to a hook's time.
"""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec, SourceFileLoader
    from types import ModuleType
else:  # importing them by name would cost what this module saves
    ModuleSpec, SourceFileLoader = type(__spec__), type(__spec__.loader)


class Finder:
    """An entry for `sys.meta_path`. What it does not find is left to the entries after it."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if not path or not name.startswith("handrail."):
            return None
        stem = path[0] + os.sep + name.rpartition(".")[2]
        for file, folders in ((f"{stem}.py", None), (f"{stem}{os.sep}__init__.py", [stem])):
            if os.access(file, os.F_OK):
                spec = ModuleSpec(name, SourceFileLoader(name, file), origin=file)
                spec.submodule_search_locations = folders
                spec.has_location = True
                return spec
        return None
