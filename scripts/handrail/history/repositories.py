"""The repository itself. A mirror of each git folder keeps every object that was ever in it, and the rest as last seen.

Ordinary changes are recorded by what they mean: refs, stashes, index entries, and files such as `config`. A git folder
that is deleted, replaced or damaged is one change, from its mirror to a new one.
"""

from __future__ import annotations

import os
import stat
import time
import zlib

from handrail.core import files, git
from handrail.core.paths import file_name_for
from handrail.history.objects import NotStoredError, on_disk
from handrail.history.records import GitChange, HeadPosition, PathChange

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    from handrail.core.events import Json
    from handrail.history.objects import Objects
    from handrail.history.records import FileVersion, GitKind
    from handrail.history.store import Store

STASH = "refs/stash"
SYMBOLIC = "ref: "
SUBMODULES = "modules"  # each has a mirror of its own
TOO_LARGE = "its pushed history is too large to copy to another disk"

# What users write by hand, and the state of an unfinished merge or rebase.
SETTINGS = ("config", "config.worktree", "hooks", "info/exclude", "info/attributes", "info/sparse-checkout")
OPERATIONS = (
    *("MERGE_HEAD", "MERGE_MODE", "MERGE_MSG", "CHERRY_PICK_HEAD", "REVERT_HEAD", "REBASE_HEAD"),
    *("rebase-merge", "rebase-apply", "sequencer"),
)
# git makes these again, and some would be wrong beside the objects of other days.
_CACHES = ("tmp", "commit-graph", "multi-pack-index", "fsmonitor--daemon", "incoming-", ".tmp-")
_CHECK_SECONDS = 2


class Repository:
    """One git folder. `top` is its work tree, if that is covered."""

    def __init__(self, store: Store, folder: str, top: str = "") -> None:
        self.folder = folder
        self._store = store
        self._note = store.path("repositories", f"{file_name_for(folder)}.json")
        self._was = files.read_json(self._note)
        self._now: Json = self._was
        self.top: str = top or self._was.get("top", "")
        self._due: dict[str, os.stat_result] = {}  # the files that the mirror lacks, by name
        self._obsolete: list[str] = []
        self.changes: list[GitChange] = []
        self.file_changes: list[PathChange] = []

    @property
    def mirror_name(self) -> str | None:
        return self._now.get("mirror")

    @property
    def mirror(self) -> str:
        return self._store.path("mirrors", self.mirror_name or "none")

    @property
    def head(self) -> HeadPosition:
        return HeadPosition(self.top, self.folder, self._was.get("commit", ""), self._now.get("commit", ""))

    @property
    def is_whole(self) -> bool:
        return not self._now.get("lacks")

    def look(self, objects: Objects, *, is_new: bool = False, was_replaced: bool = False) -> None:
        """Find what has changed. One that has no mirror yet `is_new`, or has only come into view."""
        stamp = _stamp(self.folder)
        if (stamp, self.top) == (self._was.get("stamp"), self._was.get("top")) and not was_replaced:
            return
        self._now = {"folder": self.folder, "top": self.top, "stamp": stamp, "mirror": self.mirror_name}
        live, mirrored = dict(_files_in(self.folder)), dict(_files_in(self.mirror))
        if live:
            self._now.update(self._read_state())
        self._due = {name: status for name, status in live.items() if not self._is_mirrored(name, status, mirrored)}
        gone = [name for name in mirrored if name not in live]
        if not self.mirror_name or was_replaced or self._is_another(live, mirrored):
            before = self.mirror_name
            self._now["mirror"] = f"{file_name_for(self.folder)}-{os.urandom(4).hex()}" if live else None
            self._due = live
            if before or (live and (is_new or self._was)):
                self.changes.append(GitChange("repository", self.folder, self.folder, before, self.mirror_name))
        else:
            self._obsolete = [name for name in gone if not _is_object(name)]
            self._now["lacks"] = self._was.get("lacks", [])
            self._compare(objects)
        self._now["objects"] = sum(map(_is_object, live))

    def _read_state(self) -> Json:
        try:
            return read_state(self.folder)
        except git.RefusedError:
            return {"is_broken": True}

    def _is_mirrored(self, name: str, status: os.stat_result, mirrored: dict[str, os.stat_result]) -> bool:
        copy = mirrored.get(name)
        if copy is None or copy.st_size != status.st_size:
            return False
        if copy.st_mtime_ns == status.st_mtime_ns or not stat.S_ISREG(status.st_mode):
            return copy.st_mtime_ns == status.st_mtime_ns
        import filecmp

        return filecmp.cmp(os.path.join(self.folder, name), os.path.join(self.mirror, name), shallow=False)

    def _is_another(self, live: dict[str, os.stat_result], mirrored: dict[str, os.stat_result]) -> bool:
        """Whether the folder is gone, damaged, mended or a different repository."""
        if not live or self._now.get("is_broken") != self._was.get("is_broken"):
            return True
        if any(_is_object(name) and name in mirrored and name.endswith((".pack", ".idx")) for name in self._due):
            return True  # git never changes these
        is_rewritten = any(_is_object(name) and name in mirrored for name in self._due)
        added = sum(_is_object(name) and name not in mirrored for name in live)
        has_lost_objects = sum(map(_is_object, live)) < self._was["objects"] + added
        if self._now.get("is_broken") or not (is_rewritten or has_lost_objects):
            return False
        tips = {self._was.get("commit", ""), *self._was.get("refs", {}).values()} - {""}
        tips = {tip for tip in tips if not tip.startswith(SYMBOLIC)}
        try:
            check = (
                ("fsck", "--no-dangling")
                if is_rewritten
                else ("rev-list", "--all", "--indexed-objects", "--objects", "--quiet")
            )
            git.run_in(self.folder, *check, timeout=_CHECK_SECONDS)
            answers = git.run_in(self.folder, "cat-file", "--batch-check", stdin="\n".join([*tips, ""]).encode())
        except git.GitError as error:
            return is_rewritten or isinstance(error, git.RefusedError)  # a large one that was repacked takes too long
        return bool(tips) and answers.count(b" missing") == len(tips)

    def _compare(self, objects: Objects) -> None:
        self._note_changes("ref", self._was.get("refs", {}), self._now.get("refs", {}))
        stashes, left = self._was.get("stashes", {}), self._now.get("stashes", {})
        order = list(stashes)
        gone = {
            each: f"{stashes[each]}\n{' '.join(order[at + 1 :])}" for at, each in enumerate(order) if each not in left
        }
        self._note_changes("stash", gone, {commit: value for commit, value in left.items() if commit not in stashes})
        touched = [*self._due, *self._obsolete]
        if "index" in touched and self.top and not self._now.get("is_broken"):
            try:
                old, new = _index_records(self.folder, self.mirror), _index_records(self.folder, self.folder)
                differing = {record.partition(b"\t")[2] for record in old ^ new}
                self._note_changes("index", *(index_entries(self.top, each, differing) for each in (old, new)))
            except git.RefusedError:
                pass  # the mirror's copy was damaged, and is now made again
        for name in touched:
            if f"{name}/".startswith(tuple(f"{each}/" for each in (*SETTINGS, *OPERATIONS))):
                before, after = (_version(objects, os.path.join(each, name)) for each in (self.mirror, self.folder))
                if before != after:
                    self.file_changes.append(PathChange(os.path.join(self.folder, *name.split("/")), before, after))

    def _note_changes(self, kind: GitKind, old: dict[str, str], new: dict[str, str]) -> None:
        names = [name for name in {**old, **new} if old.get(name) != new.get(name)]
        self.changes += [GitChange(kind, self.folder, name, old.get(name), new.get(name)) for name in names]

    def save(self, objects: Objects, budget: float) -> None:
        """Bring the mirror up to date. A copy is safer than a hard link, which a write in place would damage too."""
        if self._now is self._was:
            return
        lacking = []
        for name in self._obsolete:
            files.remove(os.path.join(self.mirror, name))
        # Unpushed work is mostly in small files, so those get the room for copies.
        for name, status in sorted(self._due.items(), key=lambda each: (_is_object(each[0]), each[1].st_size)):
            source, target = os.path.join(self.folder, name), os.path.join(self.mirror, name)
            size = on_disk(status.st_size)
            is_in_time = time.monotonic() < objects.deadline
            if _is_object(name) and (2 * size > budget or not is_in_time) and _link(source, target):
                continue
            if size > budget and (_is_object(name) or name != "index"):
                lacking.append(name)
            elif _copy(source, target, status):
                budget -= size
                objects.added += size
        for name in ("objects", "refs") if self.mirror_name and "commondir" not in self._due else ():
            if os.path.isdir(os.path.join(self.folder, name)):
                files.make_folder(os.path.join(self.mirror, name))
        self._now["lacks"] = [name for name in lacking if _is_object(name)]
        files.write_json(self._note, self._now)
        if self._now["lacks"] and self._now.get("refs") != self._was.get("refs"):
            self._pack_unpushed(budget)

    def compact(self, wanted: set[str]) -> None:
        """Of the objects that the repository has pruned or repacked, keep only these and all that they lead to."""
        live = dict(_files_in(self.folder))
        gone = [name for name, _ in _files_in(self.mirror) if _is_object(name) and name not in live]
        is_current = gone and _stamp(self.folder) == self._was.get("stamp")  # else they may just have been lost
        if not is_current or not self.is_whole or self._was.get("is_broken"):
            return
        pack = os.path.join(files.make_folder(os.path.join(self.mirror, "objects", "pack")), "kept")
        try:
            refs = git.run_in(self.mirror, "for-each-ref", "--format=^%(objectname)")
            asked = "".join(f"{id}\n" for id in ids_in(self.mirror, wanted)).encode() + refs
            kept = git.run_in(self.mirror, "pack-objects", "--revs", "--non-empty", "-q", pack, stdin=asked).split()
        except git.GitError:
            return
        needed = wanted | {f"kept-{name.decode()}" for name in kept}
        for name in gone:
            if os.path.basename(name).partition(".")[0] not in needed:  # an LFS object is named by its id
                files.remove(os.path.join(self.mirror, name))

    def _pack_unpushed(self, budget: float) -> None:
        unpushed = ("--all", "--reflog", "--indexed-objects", "--not", "--remotes")
        try:
            if int(git.run_in(self.folder, "rev-list", "--objects", "--disk-usage", *unpushed, timeout=2)) <= budget:
                listed = git.run_in(self.folder, "rev-list", "--objects", *unpushed, timeout=2)
                pack = os.path.join(files.make_folder(os.path.join(self.mirror, "objects", "pack")), "pack")
                files.write(f"{pack}-unpushed.pack", git.run_in(self.folder, "pack-objects", "--stdout", stdin=listed))
                files.remove(f"{pack}-unpushed.idx")
                git.run_in(self.mirror, "index-pack", f"{pack}-unpushed.pack")
        except git.GitError:
            pass


def read_state(folder: str) -> Json:
    """The `refs`, the `stashes` and the `commit` of HEAD. Raises RefusedError if git cannot read the folder."""
    is_shared = git.common_folder(folder) != folder  # a linked worktree has only its HEAD
    listing = git.run_in(folder, "for-each-ref", "--format=%(HEAD)%(objectname) %(refname)")
    refs, branch = {}, ""
    for line in os.fsdecode(listing).splitlines():
        commit, name = line[1:].split(" ", 1)
        refs[name] = commit
        branch = name if line.startswith("*") else branch
    if branch:
        head, commit = SYMBOLIC + branch, refs[branch]
    else:
        try:
            head, commit = SYMBOLIC + os.fsdecode(git.run_in(folder, "symbolic-ref", "HEAD")).strip(), ""
        except git.RefusedError:
            head = commit = git.run_in(folder, "rev-parse", "--verify", "HEAD^{commit}").decode().strip()
    git.run_in(folder, "ls-files", "--unmerged")  # it fails on a damaged index
    stashes = {}
    if STASH in refs and not is_shared:
        log = git.run_in(folder, "log", "-z", "--walk-reflogs", "--date=raw", "--format=%H%x00%gd%x00%gs", STASH, "--")
        fields = iter(git.split(log))
        stashes = {each: f"{next(fields).partition('{')[2][:-1]}\n{next(fields)}" for each in fields}
    own = {name: id for name, id in refs.items() if name != STASH and not name.startswith("refs/remotes/")}
    return {"refs": {"HEAD": head, **({} if is_shared else own)}, "stashes": stashes, "commit": commit}


def with_mirrors(store: Store) -> dict[str, str]:
    """The environment in which git also reads the objects that only a mirror still has."""
    folders = filter(os.path.isdir, (os.path.join(each, "objects") for each in files.paths_in(store.path("mirrors"))))
    quoted = ('"' + folder.replace("\\", "\\\\").replace('"', '\\"') + '"' for folder in folders)
    return {"GIT_ALTERNATE_OBJECT_DIRECTORIES": os.pathsep.join(quoted)}


def ids_in(folder: str, ids: Iterable[str]) -> set[str]:
    """Those of these objects that a git folder has. A broken one has none."""
    try:
        answers = git.run_in(folder, "cat-file", "--batch-check", stdin="".join(f"{id}\n" for id in ids).encode())
    except git.RefusedError:
        return set()
    return {line.split()[0] for line in answers.decode().splitlines() if not line.endswith(" missing")}


def _index_records(folder: str, holder: str) -> set[bytes]:
    index = {"GIT_INDEX_FILE": os.path.join(holder, "index")}
    return set(git.run_in(folder, "ls-files", "-z", "--stage", "-v", env=index).split(b"\0")) - {b""}


def read_index(folder: str, top: str) -> dict[str, str]:
    return index_entries(top, _index_records(folder, folder), None)


def index_entries(top: str, records: set[bytes], names: set[bytes] | None) -> dict[str, str]:
    """By path, the entries with these names, or all."""
    entries: dict[str, list[str]] = {}
    for fields, _, name in (record.partition(b"\t") for record in records):
        if names is None or name in names:
            path = os.path.join(top, os.fsdecode(name).replace("/", os.sep))
            entries.setdefault(path, []).append(fields.decode())
    return {path: "\n".join(sorted(lines)) for path, lines in entries.items()}


def _is_object(name: str) -> bool:
    return name.startswith(("objects/", "lfs/objects/")) and not name.startswith("objects/info/")


def _entries(folder: str, prefix: str) -> Iterator[tuple[str, os.DirEntry[str]]]:
    try:
        with os.scandir(os.path.join(folder, prefix)) as listing:
            entries = list(listing)
    except OSError:
        return
    for entry in entries:
        name = prefix + entry.name
        is_cache = entry.name.startswith(_CACHES) and not prefix.startswith(("refs/", "logs/", "hooks/", "worktrees/"))
        if not is_cache and not name.endswith((".lock", ".keep")) and name != SUBMODULES:
            yield name, entry


def _files_in(folder: str, prefix: str = "") -> Iterator[tuple[str, os.stat_result]]:
    """By its name from the git folder, each file that a mirror keeps."""
    for name, entry in _entries(folder, prefix):
        if entry.is_dir(follow_symlinks=False):
            yield from _files_in(folder, f"{name}/")
        elif (entry.is_symlink() or entry.is_file()) and (status := files.lstat(entry.path)):
            yield name, status


def _stamp(folder: str) -> int:
    return zlib.crc32(repr(sorted(_stamps(folder))).encode())


def _stamps(folder: str, prefix: str = "") -> Iterator[tuple[str, int, int, int]]:
    """As `_files_in`, but a folder of loose objects stands for all in it."""
    for name, entry in _entries(folder, prefix):
        if entry.is_dir(follow_symlinks=False) and not (_is_object(name) and len(entry.name) == 2):
            yield from _stamps(folder, f"{name}/")
        elif status := files.lstat(entry.path):
            yield name, status.st_mtime_ns, status.st_size, status.st_ino ^ status.st_mode


def _version(objects: Objects, path: str) -> FileVersion | None:
    try:
        return objects.put_file(path)
    except NotStoredError:
        return None


def _link(source: str, target: str) -> bool:
    try:
        files.make_folder(os.path.dirname(target))
        files.remove(target)
        os.link(source, target)
    except OSError:
        return False
    return True


def _copy(source: str, target: str, status: os.stat_result) -> bool:
    """False if the source has gone meanwhile, or cannot be read."""
    import shutil

    files.make_folder(os.path.dirname(target))
    try:
        with files.Replacement(target) as temporary:
            shutil.copy2(source, temporary, follow_symlinks=False)
    except (FileNotFoundError, PermissionError, IsADirectoryError):
        return False
    return True
