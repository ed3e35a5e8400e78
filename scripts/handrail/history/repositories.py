"""What changes in a repository, and the mirror that it is compared with and restored from.

Ordinary changes are recorded by what they mean: refs, stashes, index entries, and files such as `config`. A git folder
that is deleted, replaced or damaged is one change, from its mirror to a new one.
"""

from __future__ import annotations

import contextlib
import os
import re
import stat
import time
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence

from handrail.core import files, git
from handrail.core.annotations import Struct
from handrail.core.paths import file_name_for
from handrail.history.objects import Objects, on_disk
from handrail.history.records import GitChange, GitKind, HeadPosition, PathChange, grouped, is_in_git_folder
from handrail.history.store import Store

STASH = "refs/stash"
SYMBOLIC = "ref: "
SUBMODULES = "modules"  # each has a mirror of its own
TOO_LARGE = "its pushed history is too large to copy to another disk"

# What users write by hand, and the state of an unfinished merge or rebase.
SETTINGS = ("config", "config.worktree", "hooks", "info/exclude", "info/attributes", "info/sparse-checkout")
_OPERATIONS = (
    *("MERGE_HEAD", "MERGE_MODE", "MERGE_MSG", "CHERRY_PICK_HEAD", "REVERT_HEAD", "REBASE_HEAD"),
    *("rebase-merge", "rebase-apply", "sequencer"),
)
# git makes these again, and some would be wrong beside the objects of other days.
_CACHES = ("tmp", "commit-graph", "multi-pack-index", "fsmonitor--daemon", "incoming-", ".tmp-")
_CHECK_SECONDS = 2


def ref_name(name: str) -> str:
    """As people say it."""
    return re.sub("^refs/tags/", "tag ", re.sub("^refs/heads/", "branch ", name.removeprefix(SYMBOLIC)))


def is_of_an_operation(path: str) -> bool:
    return is_in_git_folder(path) and not set(path.split(os.sep)).isdisjoint(_OPERATIONS)


class RepositoryNote(Struct):
    """A git folder as a snapshot saw it."""

    refs: Mapping[str, str] = {}
    stashes: Mapping[str, str] = {}  # the latest first
    commit: str = ""  # of HEAD
    is_broken: bool = False  # git cannot read it
    folder: str = ""
    top: str = ""  # its work tree, if that is covered
    stamp: int = 0
    mirror: str | None = None  # None while there is no such folder
    objects: int = 0  # how many files of them it has
    lacks: Sequence[str] = ()  # the objects that did not fit into the mirror


class Repository:
    def __init__(self, store: Store, folder: str) -> None:
        self.folder = folder
        self._store = store
        self._note_path = store.path("repositories", f"{file_name_for(folder)}.json")
        self._was = self.now = RepositoryNote(**files.read_json(self._note_path))
        self._mirror: GitMirror | None = None  # only once something is found to have changed
        self.changes: list[GitChange] = []
        self.file_changes: list[PathChange] = []

    @property
    def head(self) -> HeadPosition:
        return HeadPosition(self.now.top, self.folder, self._was.commit, self.now.commit)

    @property
    def mirror(self) -> str:
        return self._store.path("mirrors", self.now.mirror or "none")

    def look(self, top: str, objects: Objects, *, is_new: bool, was_replaced: bool) -> None:
        """Find what has changed. One that was never seen `is_new`, or has only come into view."""
        was, stamp, top = self._was, stamp_of_folder(self.folder), top or self._was.top
        if (stamp, top) == (was.stamp, was.top) and not was_replaced:
            return
        self._mirror = found = GitMirror(self.folder, self.mirror)
        try:
            self.now = now = read_state(self.folder) if found.live else RepositoryNote()
        except git.RefusedError:
            self.now = now = RepositoryNote(is_broken=True)
        now.folder, now.top, now.stamp = self.folder, top, stamp
        now.mirror, now.objects = was.mirror, sum(map(is_object, found.live))
        if was.mirror and found.live and not was_replaced and not self._is_another(found):
            self._compare_refs()
            self._compare_files(found, objects)
            return
        now.mirror = f"{file_name_for(self.folder)}-{os.urandom(4).hex()}" if found.live else None
        self._mirror = GitMirror(self.folder, self.mirror)
        if was.mirror != now.mirror and (was.stamp or is_new):
            self.changes.append(GitChange("repository", self.folder, self.folder, was.mirror, now.mirror))

    def _is_another(self, found: GitMirror) -> bool:
        """Whether the folder has been damaged, mended or replaced. Only lost or rewritten objects call for a check."""
        was, now = self._was, self.now
        rewritten = [name for name in found.due if is_object(name) and name in found.copied]
        if now.is_broken != was.is_broken or any(name.endswith((".pack", ".idx")) for name in rewritten):
            return True
        added = {name for name in found.due if is_object(name) and name not in found.copied} - set(was.lacks)
        if now.is_broken or (not rewritten and now.objects >= was.objects + len(added)):
            return False
        is_all_there = ("rev-list", "--all", "--indexed-objects", "--objects", "--quiet")
        try:
            git.run_in(self.folder, *(("fsck", "--no-dangling") if rewritten else is_all_there), timeout=_CHECK_SECONDS)
        except git.GitError as error:
            return bool(rewritten) or isinstance(error, git.RefusedError)  # a large one, repacked, takes too long
        tips = {tip for tip in (was.commit, *was.refs.values()) if tip and not tip.startswith(SYMBOLIC)}
        return bool(tips) and not ids_in(self.folder, tips)

    def _compare_refs(self) -> None:
        was, now = self._was, self.now
        self._note_changes("ref", was.refs, now.refs)
        order = list(was.stashes)
        below = {commit: " ".join(order[place + 1 :]) for place, commit in enumerate(order)}
        gone = {commit: f"{was.stashes[commit]}\n{below[commit]}" for commit in order if commit not in now.stashes}
        self._note_changes("stash", gone, {commit: now.stashes[commit] for commit in now.stashes.keys() - order})

    def _compare_files(self, found: GitMirror, objects: Objects) -> None:
        touched = [*found.due, *found.gone]
        if "index" in touched and self.now.top and not self.now.is_broken:
            with contextlib.suppress(git.RefusedError):  # the mirror's copy was damaged, and is now made again
                old, new = _index_records(self.folder, found.path), _index_records(self.folder, self.folder)
                differing = {record.partition(b"\t")[2] for record in old ^ new}
                self._note_changes("index", *(_index_entries(self.now.top, each, differing) for each in (old, new)))
        plain_files = tuple(f"{each}/" for each in (*SETTINGS, *_OPERATIONS))
        for name in (name for name in touched if f"{name}/".startswith(plain_files)):
            before, after = (objects.put_file(os.path.join(each, name)) for each in (found.path, self.folder))
            if before != after:
                self.file_changes.append(PathChange(os.path.join(self.folder, *name.split("/")), before, after))

    def _note_changes(self, kind: GitKind, old: Mapping[str, str], new: Mapping[str, str]) -> None:
        names = [name for name in {**old, **new} if old.get(name) != new.get(name)]
        self.changes += [GitChange(kind, self.folder, name, old.get(name), new.get(name)) for name in names]

    def save(self, objects: Objects, budget: float) -> None:
        if self._mirror:
            self.now.lacks = self._mirror.update(objects, budget)
            files.write_json(self._note_path, vars(self.now))
            if self.now.lacks and self.now.refs != self._was.refs:
                self._mirror.pack_unpushed(budget)

    def compact(self, wanted: set[str]) -> None:
        """Not if the folder has changed since the last snapshot: what it lacks may just have been lost."""
        if stamp_of_folder(self.folder) == self.now.stamp and not self.now.lacks and not self.now.is_broken:
            GitMirror(self.folder, self.mirror).compact(wanted)


def read_state(folder: str) -> RepositoryNote:
    """The `refs`, the `stashes` and the `commit` of HEAD. Raises RefusedError if git cannot read the folder."""
    is_shared = git.common_folder(folder) != folder  # a linked worktree has only its HEAD
    listing = git.run_in(folder, "for-each-ref", "--format=%(refname) %(objectname)")
    refs = {os.fsdecode(name): id.decode() for name, id in map(bytes.split, listing.splitlines())}
    try:
        branch = os.fsdecode(git.run_in(folder, "symbolic-ref", "HEAD").strip())
        head, commit = SYMBOLIC + branch, refs.get(branch, "")
    except git.RefusedError:
        head = commit = git.run_in(folder, "rev-parse", "--verify", "HEAD^{commit}").decode().strip()
    # These fail on a damaged index, and on a broken ref.
    git.run_in(folder, "ls-files", "--unmerged")
    git.run_in(folder, "rev-list", "--max-count=0", "--branches", "--tags")
    stashes = {}
    if STASH in refs and not is_shared:
        log = git.run_in(folder, "log", "-z", "--walk-reflogs", "--date=raw", "--format=%H%x00%gd%x00%gs", STASH, "--")
        fields = iter(git.split(log))
        stashes = {each: f"{next(fields).partition('{')[2][:-1]}\n{next(fields)}" for each in fields}
    own = {name: id for name, id in refs.items() if name != STASH and not name.startswith("refs/remotes/")}
    return RepositoryNote({"HEAD": head, **({} if is_shared else own)}, stashes, commit)


def before_own_commits(folder: str, first: str, last: str) -> str:
    """Where a pull, a switch or the like took HEAD on its way between two commits, as its reflog tells."""
    way = re.search(rf"(?ms)^{last} .*?^{first} ", ask(folder, "log", "--walk-reflogs", "--format=%H %gs"))
    own = re.findall(r"(?m)^(\w+) (?:commit:|commit \(amend|revert:)", way[0] if way else "")
    line = ask(folder, "rev-list", "--first-parent", f"--max-count={len(own) + 1}", last, "--").split()
    return next((commit for commit in line if commit not in own), first)


def _index_records(folder: str, holder: str) -> set[bytes]:
    index = {"GIT_INDEX_FILE": os.path.join(holder, "index")}
    return set(git.run_in(folder, "ls-files", "-z", "--stage", "-v", env=index).split(b"\0")) - {b""}


def read_index(folder: str, top: str) -> dict[str, str]:
    return _index_entries(top, _index_records(folder, folder), None)


def _index_entries(top: str, records: set[bytes], names: set[bytes] | None) -> dict[str, str]:
    """By path, the entries with these names, or all."""
    rows = (record.partition(b"\t") for record in records)
    entries = grouped((os.fsdecode(name), line.decode()) for line, _, name in rows if names is None or name in names)
    return {os.path.join(top, *name.split("/")): "\n".join(sorted(lines)) for name, lines in entries.items()}


class GitMirror:
    """A copy of the git folder `source` with every object that was ever in it, and the rest as it was last seen."""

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
        for name in (name for name in self.gone if not is_object(name)):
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
        with contextlib.suppress(git.GitError):  # the gap has been told
            if int(git.run_in(self.source, "rev-list", "--objects", "--disk-usage", *unpushed, timeout=2)) <= budget:
                listed = git.run_in(self.source, "rev-list", "--objects", *unpushed, timeout=2)
                files.write(f"{pack}.pack", git.run_in(self.source, "pack-objects", "--stdout", stdin=listed))
                files.remove(f"{pack}.idx")
                git.run_in(self.path, "index-pack", f"{pack}.pack")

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
