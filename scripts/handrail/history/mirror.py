"""A copy of a git folder that keeps every object which was ever in it, and the rest as it was last seen."""

from __future__ import annotations

import os
import stat
import time
import zlib
from collections.abc import Iterable, Iterator

from handrail.core import files, git
from handrail.history.objects import Objects, on_disk
from handrail.history.store import Store

SUBMODULES = "modules"  # each has a mirror of its own

# git makes these again, and some would be wrong beside the objects of other days.
_CACHES = ("tmp", "commit-graph", "multi-pack-index", "fsmonitor--daemon", "incoming-", ".tmp-")


class GitMirror:
    """Compares the git folder `source` with its copy at `path`. Files are known by their names from either."""

    def __init__(self, source: str, path: str) -> None:
        self.source = source
        self.path = path
        self.live, self.copied = dict(_files_in(source)), dict(_files_in(path))
        self.due = [name for name in self.live if not self._has(name)]
        self.gone = [name for name in self.copied if name not in self.live]

    def _has(self, name: str) -> bool:
        live, copy = self.live[name], self.copied.get(name)
        if copy is None or (copy.st_size, copy.st_mode) != (live.st_size, live.st_mode):
            return False
        if copy.st_mtime_ns == live.st_mtime_ns or not stat.S_ISREG(live.st_mode):
            return copy.st_mtime_ns == live.st_mtime_ns
        import filecmp

        is_same = filecmp.cmp(os.path.join(self.source, name), os.path.join(self.path, name), shallow=False)
        if is_same:  # git touches an object that it is given again. The next look need not compare it
            os.utime(os.path.join(self.path, name), ns=(live.st_atime_ns, live.st_mtime_ns))
        return is_same

    def update(self, objects: Objects, budget: float) -> list[str]:
        """Returns the objects that did not fit. A copy is safer than a hard link, which a write in place damages."""
        for name in self.gone:
            if not is_object(name):
                files.remove(os.path.join(self.path, name))
        lacking = []
        # Unpushed work is mostly in small files, so those get the room for copies.
        for name in sorted(self.due, key=lambda name: (is_object(name), self.live[name].st_size)):
            source, target = os.path.join(self.source, name), os.path.join(self.path, name)
            size = on_disk(self.live[name].st_size)
            is_dear = 2 * size > budget or time.monotonic() > objects.deadline
            if is_object(name) and is_dear and _link(source, target):
                continue
            if size > budget and name != "index":
                lacking.append(name)
            elif _copy(source, target):
                budget -= size
                objects.added += size
        for name in ("objects", "refs"):  # even if empty, they make it a repository
            if os.path.isdir(os.path.join(self.source, name)):
                files.make_folder(os.path.join(self.path, name))
        return list(filter(is_object, lacking))

    def pack_unpushed(self, budget: float) -> None:
        """For a repository on another disk that is too large to copy."""
        unpushed = ("--all", "--reflog", "--indexed-objects", "--not", "--remotes")
        pack = os.path.join(self.path, "objects", "pack", "pack-unpushed")
        try:
            if int(git.run_in(self.source, "rev-list", "--objects", "--disk-usage", *unpushed, timeout=2)) <= budget:
                listed = git.run_in(self.source, "rev-list", "--objects", *unpushed, timeout=2)
                files.write(f"{pack}.pack", git.run_in(self.source, "pack-objects", "--stdout", stdin=listed))
                files.remove(f"{pack}.idx")
                git.run_in(self.path, "index-pack", f"{pack}.pack")
        except git.GitError:
            pass  # the gap has been told

    def compact(self, wanted: set[str]) -> None:
        """Of the objects that the repository has pruned or repacked, keep only these and all that they lead to."""
        if not (gone := list(filter(is_object, self.gone))):
            return
        pack = os.path.join(files.make_folder(os.path.join(self.path, "objects", "pack")), "kept")
        try:
            refs = git.run_in(self.path, "for-each-ref", "--format=^%(objectname)")
            only_here = ids_in(self.path, wanted - ids_in(self.source, wanted))
            asked = "".join(f"{id}\n" for id in only_here).encode() + refs
            kept = git.run_in(self.path, "pack-objects", "--revs", "--non-empty", "-q", pack, stdin=asked).split()
        except git.GitError:
            return
        needed = wanted | {f"kept-{name.decode()}" for name in kept}
        for name in gone:
            if os.path.basename(name).partition(".")[0] not in needed:  # an LFS object is named by its id
                files.remove(os.path.join(self.path, name))


def ask(folder: str, *arguments: str, stdin: str = "", env: dict[str, str] | None = None) -> str:
    """The answer of a git folder. A failure looks like an empty one, so ask for evidence, and not for its lack."""
    try:
        return os.fsdecode(git.run_in(folder, *arguments, stdin=os.fsencode(stdin), env=env))
    except git.GitError:
        return ""


def with_mirrors(store: Store) -> dict[str, str]:
    """The environment in which git also reads the objects that only a mirror still has."""
    folders = filter(os.path.isdir, (os.path.join(each, "objects") for each in files.paths_in(store.path("mirrors"))))
    quoted = ('"' + folder.replace("\\", "\\\\").replace('"', '\\"') + '"' for folder in folders)
    return {"GIT_ALTERNATE_OBJECT_DIRECTORIES": os.pathsep.join(quoted)}


def ids_in(folder: str, ids: Iterable[str]) -> set[str]:
    """Those of these objects that a git folder has. A broken one has none."""
    try:
        answers = git.run_in(folder, "cat-file", "--batch-check", stdin=os.fsencode("".join(f"{id}\n" for id in ids)))
    except git.RefusedError:
        return set()
    return {line.split()[0] for line in os.fsdecode(answers).splitlines() if not line.endswith(" missing")}


def is_object(name: str) -> bool:
    return name.startswith(("objects/", "lfs/objects/")) and not name.startswith("objects/info/")


def _files_in(folder: str, prefix: str = "", *, is_rough: bool = False) -> Iterator[tuple[str, os.stat_result]]:
    """By name, each file that a mirror keeps. If the look `is_rough`, a folder of loose objects stands for them."""
    try:
        entries = list(os.scandir(os.path.join(folder, prefix)))
    except OSError:
        return
    for entry in entries:
        name = prefix + entry.name
        is_cache = entry.name.startswith(_CACHES) and not prefix.startswith(("refs/", "logs/", "hooks/", "worktrees/"))
        if is_cache or name.endswith((".lock", ".keep")) or name == SUBMODULES:
            continue
        is_folder = entry.is_dir(follow_symlinks=False)
        if is_folder and not (is_rough and is_object(name) and len(entry.name) == 2):
            yield from _files_in(folder, f"{name}/", is_rough=is_rough)
        elif (is_folder or entry.is_symlink() or entry.is_file()) and (status := files.lstat(entry.path)):
            yield name, status


def stamp_of_folder(folder: str) -> int:
    """Changes when anything in a git folder does."""
    found = _files_in(folder, is_rough=True)
    stamps = sorted((name, each.st_mtime_ns, each.st_size, each.st_ino ^ each.st_mode) for name, each in found)
    return zlib.crc32(repr(stamps).encode())


def _link(source: str, target: str) -> bool:
    try:
        files.make_folder(os.path.dirname(target))
        files.remove(target)
        os.link(source, target)
    except OSError:
        return False
    return True


def _copy(source: str, target: str) -> bool:
    """False if the source has gone meanwhile, or cannot be read."""
    import shutil

    if os.path.isdir(target) and not os.path.islink(target):  # a branch `a` has taken the place of `a/b`
        files.remove_tree(target)
    files.make_folder(os.path.dirname(target))
    try:
        with files.Replacement(target) as temporary:
            shutil.copy2(source, temporary, follow_symlinks=False)
    except (FileNotFoundError, PermissionError):
        return False
    return True
