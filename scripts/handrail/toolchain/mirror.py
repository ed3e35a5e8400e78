"""A view of a project in which some files have another text, for tools that read only from the disk.

It is made in a temp folder. By default only the folders on the way to those files are real, and all else is a link,
so its cost does not grow with the project. A tool that resolves links, skips them or writes gets a copy instead.
"""

from __future__ import annotations

import contextlib
import os
import shutil
import sys
from collections.abc import Iterable, Iterator, Mapping

from handrail.core import files, git, scratch
from handrail.core.annotations import Struct
from handrail.core.paths import ancestors, is_within
from handrail.toolchain.environments import in_site_packages, linked_packages
from handrail.toolchain.programs import ToolError

MAX_COPIED_FILES = 100_000
MAX_COPIED_BYTES = 20_000_000  # a larger file is linked


class Mirror(Struct):
    top: str
    view: str
    spare: str = ""  # a temp folder that goes with the mirror

    def inside(self, path: str) -> str:
        return _moved(path, self.top, self.view)

    def located(self, name: str, folder: str) -> str:
        """The project's file that a tool calls `name`, when it runs in the mirror's version of `folder`."""
        return _moved(os.path.normpath(os.path.join(self.inside(folder), name)), self.view, self.top)

    def outside_text(self, message: str) -> str:
        """A tool's message, with the project's paths in place of the mirror's."""
        return message.replace(self.view.replace(os.sep, "/"), self.top.replace(os.sep, "/").rstrip("/"))


@contextlib.contextmanager
def mirrored(top: str, overlay: Mapping[str, bytes | None], *, copy: str = "") -> Iterator[Mirror]:
    """`top` with these texts in place of its files' own. With none, that is the folder itself.

    The source files in the folder `copy` are copied, with their times. What git ignores there is still linked.
    """
    if not overlay:
        yield Mirror(top, top)
        return
    if copy:
        top = os.path.dirname(top)  # a manifest may depend on `../library`
    with scratch.folder() as spare:
        mirror = Mirror(top, os.path.join(spare, os.path.basename(top) or "root"), spare)
        texts = {path: text for path, text in overlay.items() if is_within(path, top)}
        source_folders, source_files = _sources(copy) if copy else (set(), set())
        real = source_folders | _folders_above([*texts, *source_folders], top)
        # The links and files by which packages import each other must not lead out of the view.
        links = (pair for folder in real for pair in linked_packages(os.path.join(folder, "node_modules")).items())
        workspaces = {link: package for link, package in links if package in real}
        for path in _editable_records(copy, real) if copy else ():
            texts[path] = files.read(path).replace(os.fsencode(copy), os.fsencode(mirror.inside(copy)))
        replaced = {*texts, *workspaces}
        real |= _folders_above(replaced, top)

        for folder in sorted(real):
            files.make_folder(mirror.inside(folder))
            for name in os.listdir(folder) if os.path.isdir(folder) and os.access(folder, os.R_OK) else []:
                if (path := os.path.join(folder, name)) not in real and path not in replaced:
                    (shutil.copy2 if path in source_files else _link)(path, mirror.inside(path))
        for link, package in workspaces.items():
            _link(mirror.inside(package), mirror.inside(link))
        for path, text in texts.items():
            if text is not None:
                files.write(mirror.inside(path), text)
        yield mirror


def _editable_records(source: str, folders: set[str]) -> list[str]:
    """The files by which the Python environments in these folders point at `source`."""
    environments = filter(os.path.isdir, (os.path.join(each, name) for each in folders for name in (".venv", "venv")))
    records = (path for each in environments for path in in_site_packages(each, "*.pth", "*editable*.py"))
    return [path for path in records if os.fsencode(source) in files.read(path)]


def _sources(top: str) -> tuple[set[str], set[str]]:
    """The folders and the files below `top` that are neither installed, built nor ignored."""
    ignored = set(git.listed(top, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"))
    folders: set[str] = set()
    paths: set[str] = set()
    for folder, entries in files.walk(top, lambda folder: folder not in ignored):
        folders.add(folder)
        paths.update(filter(_is_small_file, {entry.path for entry in entries} - ignored))
        if len(paths) > MAX_COPIED_FILES:
            raise ToolError(f"{top} has more than {MAX_COPIED_FILES:,} files, too many to check in a copy")
    return folders, paths


def _is_small_file(path: str) -> bool:
    is_plain = os.path.isfile(path) and not os.path.islink(path) and os.access(path, os.R_OK)
    return is_plain and os.path.getsize(path) <= MAX_COPIED_BYTES


def _folders_above(paths: Iterable[str], top: str) -> set[str]:
    return {folder for path in paths for folder in ancestors(path)[1:] if is_within(folder, top)}


def _moved(path: str, old: str, new: str) -> str:
    return os.path.normpath(os.path.join(new, os.path.relpath(path, old))) if is_within(path, old) else path


def _link(target: str, name: str) -> None:
    if sys.platform != "win32":
        os.symlink(target, name)
    elif os.path.isdir(target):
        import _winapi

        _winapi.CreateJunction(target, name)  # unlike a symbolic link, it takes no privilege
    else:
        shutil.copyfile(target, name)
