"""Reads what versions before 0.3 saved into the history. No other module knows their formats.

They lie in a project's state folder, and stay there until they expire, as old copies of the hooks may use them:

    checkpoints/ID/about.json      when and why it was made. `undone` beside it marks one that was restored
    checkpoints/ID/contents.json   the `files`, `folders` and `repositories` before a command. null means absent
    checkpoints/ID/commits/        packs of the objects that only the lost refs reached
    content/objects/               git's loose blobs. In format 1, each checkpoint has its own `objects/`
    tracking/turns/SESSION/TURN    a line for each call, with both sides of each change, and one for each rewind

Content is written first, and then the log is replaced in one step. So after a kill the import just starts again.
"""

from __future__ import annotations

import contextlib
import json
import os
import shutil
import stat
import time
import zlib
from collections.abc import Iterator

from handrail import config
from handrail.core import audit_store, files, git, scratch, worktrees
from handrail.core.events import Json
from handrail.core.files import modified, paths_in
from handrail.core.paths import ancestors, file_name_for, is_repository, is_within, project_state_path, state_path
from handrail.history import databases, repositories
from handrail.history.mirror import with_mirrors
from handrail.history.objects import PIECE, Objects
from handrail.history.records import NOT_COPIED, FileVersion, GitChange, HeadPosition, PathChange, Step, folder_version
from handrail.history.repositories import SYMBOLIC
from handrail.history.store import DAY, Store, rebased, store_of, was_moved

_PARTS = ("checkpoints", "content", "tracking")
_LONGEST_CALL_SECONDS = 900
_DAMAGE = (KeyError, TypeError, ValueError, AttributeError)


def bring_in(store: Store) -> None:
    """Add to a history whatever it does not have yet of the old stores of its work tree."""
    done = files.read_json(store.path("imported.json"))
    sources = list(_sources(store))
    if all(done.get(source.name) == source.stamp() for source in sources):
        return
    with store.lock():
        steps, objects = store.steps(), Objects(store)
        known = {step.origin for step in steps}.union(done.get("origins", ()))
        # An old copy of a hook, beside the plugin, saves what the history has seen for itself.
        seen = {key for step in steps if not step.origin for key in (step.call, step.turn) if key}
        done.update({source.name: source.stamp() for source in sources})
        new = [step for source in sources for step in source.steps(objects, known, seen)]
        _number(new, steps, store)
        store.rewrite(sorted([*steps, *new], key=lambda step: step.time))
        store.note(added=store.about().get("added", 0) + objects.added)
        files.write_json(store.path("imported.json"), {**done, "origins": [*known, *(step.origin for step in new)]})


def _number(new: list[Step], present: list[Step], store: Store) -> None:
    """A checkpoint keeps its number, unless a step has it already, or another worktree's checkpoint."""
    store.note(last_id=max([store.about().get("last_id", 0), last_number(store), *(step.id for step in present)]))
    taken = {0, *(step.id for step in present)}
    for step in new:
        step.id = store.new_id() if step.id in taken else step.id
        taken.add(step.id)


def last_number(store: Store) -> int:
    """The highest that a checkpoint has had. The history's own numbers start after it."""
    folders = [os.path.join(source.folder, "checkpoints") for source in _sources(store)]
    names = [name for folder in folders for name in files.names_in(folder)]
    names += [str(files.read_json(os.path.join(folder, "last.json")).get("id")) for folder in folders]
    return max(map(int, filter(str.isdecimal, names)), default=0)


def expire(folder: str) -> list[str]:
    """Remove what is past its date from a project's state folder. Returns the parts of the old store that stay."""
    parts = [path for path in paths_in(folder) if os.path.basename(path) in _PARTS]
    days = config.load(_project_of(folder) or folder).checkpoints.keep_days if parts else 0
    for path in (*_checkpoints_in(folder), *_turns_in(folder)):
        expires = files.read_json(os.path.join(path, "about.json")).get("expires")
        if time.time() > (expires if isinstance(expires, (int, float)) else modified(path) + days * DAY):
            files.discard(path)
    is_in_use = modified(os.path.join(folder, "content", "pins")) > time.time() - days * DAY
    if is_in_use or _checkpoints_in(folder) or _turns_in(folder):
        return parts
    for path in parts:
        files.discard(path)
    return []


def remove(store: Store | None) -> None:
    """Remove the old stores of one work tree, or all."""
    for folder in [source.folder for source in _sources(store)] if store else paths_in(state_path("projects")):
        for part in _PARTS:
            files.discard(os.path.join(folder, part))


def _checkpoints_in(folder: str) -> list[str]:
    names = sorted(filter(str.isdecimal, files.names_in(os.path.join(folder, "checkpoints"))), key=int)
    return [os.path.join(folder, "checkpoints", name) for name in names]


def _turns_in(folder: str) -> list[str]:
    return [path for session in paths_in(os.path.join(folder, "tracking", "turns")) for path in paths_in(session)]


def _project_of(folder: str) -> str:
    """Format 1 does not note it, but names the state folder after it."""
    if isinstance(noted := files.read_json(os.path.join(folder, "project.json")).get("path"), str):
        return noted
    tops = []
    for checkpoint in _checkpoints_in(folder):
        with contextlib.suppress(*_DAMAGE):
            saved = files.read_json(os.path.join(checkpoint, "contents.json"))
            tops += [each["top"] for each in saved["repositories"]]
            for path in {*saved["folders"], *tops}:
                if project_state_path(path) == folder:
                    return str(path)
    return tops[0] if tops else ""


def _sources(store: Store) -> Iterator[_Source]:
    """There was one for each folder that a session started in. The main checkout's comes first."""
    own = [project_state_path(checkout) for checkout in worktrees.checkouts(store.root)]
    for folder in sorted(paths_in(state_path("projects")), key=lambda folder: folder != own[0]):
        if not any(os.path.isdir(os.path.join(folder, part)) for part in _PARTS):
            continue
        project = _project_of(folder)
        if folder in own or (project and store_of(project).root == store.root):
            yield _Source(folder, store, store.root)
        elif project:
            with contextlib.suppress(*_DAMAGE):
                marks = files.read_json(os.path.join(folder, "project.json"))["marks"]
                inside, words, rest = marks[0].partition(" in a repository of ") if marks else ("", "", "")
                top = project.removesuffix(os.sep + inside) if words else project
                if was_moved(top, [f".{words}{rest}", *marks], store.root):
                    yield _Source(folder, store, top)


class _Source:
    """One old store, which was written when the work tree was at `root`."""

    def __init__(self, folder: str, store: Store, root: str) -> None:
        self.folder = folder
        self.name = os.path.basename(folder)
        self.store = store
        self._root = root

    def stamp(self) -> list[float]:
        paths = [*_checkpoints_in(self.folder), *_turns_in(self.folder)]
        return [len(paths), max(map(modified, paths), default=0)]

    def parse(self, text: bytes) -> Json:
        record: Json = json.loads(rebased(text.decode(), self._root, self.store.root))
        return record

    def steps(self, objects: Objects, known: set[str], seen: set[str]) -> list[Step]:
        """A checkpoint and the record of its call become one step. What is damaged or of a later format is left."""
        calls = [step for path in _turns_in(self.folder) for step in self._calls(path, objects, known, seen)]
        ends, checkpoints = self._call_ends(), []
        for folder in reversed(_checkpoints_in(self.folder)):
            with contextlib.suppress(FileNotFoundError, *_DAMAGE):
                about = self.parse(files.read(os.path.join(folder, "about.json")))
                origin = f"{self.name} {os.path.basename(folder)} {about['time']}"
                if about["format"] in (1, 2) and origin not in known and about["call"] not in seen:
                    step = _Checkpoint(self, folder, about, ends.get(about["call"], {}), objects).step(calls)
                    is_undone = os.path.exists(os.path.join(folder, "undone"))
                    step.origin, step.undone = origin, step.undone or (step.names if is_undone else [])
                    checkpoints.append(step)
        return [*checkpoints, *sorted(calls, key=lambda step: step.time)]

    def _calls(self, path: str, objects: Objects, known: set[str], seen: set[str]) -> list[Step]:
        steps: list[Step] = []
        content = _Content(os.path.join(self.folder, "content"), objects)
        for number, line in enumerate(files.read(path).splitlines()):
            with contextlib.suppress(*_DAMAGE):
                record, origin = self.parse(line), file_name_for(f"{path} {number}")
                if "checkpoint" in record:  # a rewind, which counts unless it was undone
                    way_back = os.path.join(self.folder, "checkpoints", str(record["checkpoint"]))
                    for step in () if os.path.exists(os.path.join(way_back, "undone")) else steps:
                        step.undone += record["paths"]
                elif record["changes"] and origin not in known and record["turn"] not in seen:
                    steps.append(_call(record, content))
                    steps[-1].origin = origin
                    known.add(origin)
        return steps

    def _call_ends(self) -> dict[str, Json]:
        """By call, the audit log's record of how it ended."""
        folder, ends = os.path.join(self.folder, "audit"), {}
        for name in audit_store.log_files(folder):
            with open(os.path.join(folder, name), "rb") as log:
                for line in (line for line in log if b'"type":"call"' in line):
                    with contextlib.suppress(*_DAMAGE):
                        record = json.loads(line)
                        ends[record["call"]] = {"time": record["time"], "outcome": record["outcome"]}
        return ends


def _call(record: Json, content: _Content) -> Step:
    step = Step(0, "claude")
    step.session, step.turn, step.checkout = record["session"], record["turn"], record["project"]
    step.command, step.time = "(a call)", max(change["time"] for change in record["changes"])
    step.is_finished = step.is_edit = True  # whatever it destroyed has a checkpoint, which is what `undo` looks for
    for change in record["changes"]:
        path, sides = change["path"], (change["before"], change["after"])
        is_in_git = all(not side or "repository" in side for side in sides)
        if is_in_git and any(is_within(path, top) for top in record.get("moved_heads", ())):
            continue  # it came with a commit, and the old value of the ref was not recorded
        before, after = (content.version(path, side) for side in sides)
        traits = {name for side in sides for name in side or ()}
        step.paths.append(PathChange(path, before, after, "doubt" if change["doubt"] else "program", change["time"]))
        if traits & {"is_rebuildable", "database"}:
            step.paths[-1].whose = "live" if "database" in traits else "output"
    made = folder_version(stat.S_IFDIR | 0o755)
    step.paths += [PathChange(path, None, made, "program", step.time) for path in record.get("new_folders", ())]
    return step


class _Content:
    """Copies file versions from a folder of loose blobs, or from git, into the history."""

    def __init__(self, folder: str, objects: Objects) -> None:
        self._folder = folder
        self._store = objects.store
        self._objects = objects

    def chunks(self, blob: str) -> Iterator[bytes]:
        unpacker, pending, is_header = zlib.decompressobj(), b"", True
        with open(os.path.join(self._folder, "objects", blob[:2], blob[2:]), "rb") as file:
            while not unpacker.eof and (packed := unpacker.unconsumed_tail or file.read(PIECE)):
                pending += unpacker.decompress(packed, PIECE)
                pending, is_header = pending.partition(b"\0")[2] if is_header else pending, False
                if len(pending) >= PIECE:
                    yield pending[:PIECE]
                    pending = pending[PIECE:]
        yield from filter(None, [pending + unpacker.flush()])

    def version(self, path: str, entry: Json | None) -> FileVersion | None:
        """A damaged blob gets another id, so that the version then counts as one whose copy is missing."""
        if entry is None:
            return None
        if "repository" in entry:
            return self.checked_out(entry["repository"], path, entry["mode"], entry["blob"])
        version = FileVersion(entry["blob"] or NOT_COPIED, entry["mode"] or stat.S_IFREG, entry.get("size", 0))
        if version.is_copied and not self._objects.has(version):
            with contextlib.suppress(FileNotFoundError, zlib.error):
                self._objects.put_chunks(version.size, self.chunks(version.id))
        return version

    def database(self, path: str, entries: Json) -> FileVersion:
        """Format 1 saved a database's journals as files, and they have some of its commits."""
        with scratch.folder() as folder:
            copy = os.path.join(folder, "database")
            for each, target in zip([path, *databases.journals(path)], [copy, *databases.journals(copy)]):
                if entries.get(each) and not each.endswith("-shm"):
                    with open(target, "wb") as file:
                        file.writelines(self.chunks(entries[each]["blob"]))
            version = self._objects.put_file(copy)
        return FileVersion(version.id, entries[path]["mode"], version.size)

    def checked_out(self, top: str, path: str, mode: int, blob: str) -> FileVersion:
        """git knows only whether a file is executable. One that is still there keeps the rest of its mode."""
        status, is_link = files.lstat(path), stat.S_ISLNK(mode)
        if status and status.st_mode & 0o170100 == (mode | 0o100 * is_link) & 0o170100:
            mode = status.st_mode
        how = ["blob"] if is_link else ["--filters", f"--path={os.path.relpath(path, top).replace(os.sep, '/')}"]
        try:
            where = top if is_repository(top) else self._store.root  # a removed worktree shared its objects
            data = git.run(where, "cat-file", *how, blob, env=with_mirrors(self._store), filters=True)
        except git.GitError:
            return self.version(path, {"blob": blob, "mode": mode}) or FileVersion(blob, mode, 0)
        return FileVersion(self._objects.put_bytes(data), mode | 0o777 * is_link, len(data))

    def text(self, data: bytes) -> FileVersion:
        return FileVersion(self._objects.put_bytes(data), stat.S_IFREG | 0o644, len(data))


class _Checkpoint:
    """A checkpoint knows only how things were before its command. What that did is read from how they are now."""

    def __init__(self, source: _Source, folder: str, about: Json, end: Json, objects: Objects) -> None:
        self._folder = folder
        self._saved = source.parse(files.read(os.path.join(folder, "contents.json")))
        self._store = source.store
        blobs = folder if about["format"] == 1 else os.path.join(source.folder, "content")
        self._content = _Content(blobs, objects)
        self._present = Objects(source.store, is_dry=True)
        self._ended: str = end.get("time") or audit_store.timestamp(about["time"] + _LONGEST_CALL_SECONDS)
        self._step = step = Step(int(os.path.basename(folder)), "handrail" if about["decision"] == "undo" else "claude")
        step.time = step.started = about["time"]
        step.session, step.command = about["session"], about["command"]
        step.call = step.turn = about["call"]
        step.checkout, step.left_out = about.get("checkout") or source.store.root, about["left_out"]
        step.is_finished, step.is_checkpoint, step.was_refused = True, True, end.get("outcome") == "stopped"
        step.reverts = [about.get("undoes") or 0] if step.actor == "handrail" else []

    def step(self, calls: list[Step]) -> Step:
        """Takes the record of its own call out of `calls`."""
        step = self._step
        self._add_files()
        for record in self._saved["repositories"]:
            with contextlib.suppress(git.RefusedError):  # the repository is gone
                self._add_repository(record)
        changed = (each for each in step.files if each.before != each.after)
        lost = [(each.path, each.after) for each in changed if self._saved["files"].get(each.path)]
        lost_in_git = [(each.name, each.after) for each in step.git if each.before and each.kind != "index"]
        step.losses.update({name: "replaced" if after else "deleted" for name, after in (*lost, *lost_in_git)})
        saved = {(change.path, change.before.id) for change in step.files if change.before}
        own = [
            call
            for call in calls
            if call.session == step.session and abs(call.time - step.time) < DAY and not step.was_refused
            if any((change.path, change.before and change.before.id) in saved for change in call.files)
        ]
        if call := min(own, key=lambda call: abs(call.time - step.time), default=None):
            calls.remove(call)
            recorded = {change.path for change in call.paths}
            step.paths = [*(change for change in step.paths if change.path not in recorded), *call.paths]
            step.turn, step.time, step.undone = call.turn, call.time, call.undone
        if step.reverts:
            step.losses = {}
        return step

    def _add(self, path: str, before: FileVersion | None, *, in_git: str = "") -> None:
        """`in_git` is the blob that git has for the file now. Later work gets an unknown `after`, and so stays."""
        now = self._present.version_at(path)
        if now and before and databases.is_database(path) and self._present.is_sound(before):
            now = before if databases.has_same_rows(path, self._present.chunks(before)) else now
        if now and now != before and now.size and not self._is_commands_work(path) and not _has_blob(path, in_git):
            now = FileVersion(NOT_COPIED, now.mode, now.size)
        self._step.paths.append(PathChange(path, before, now, "named", self._step.time))

    def _is_commands_work(self, path: str) -> bool:
        statuses = filter(None, map(files.lstat, (path, path + databases.WAL)))
        is_in_another_repository = ".git" in path.split(os.sep) and self._step.actor == "claude"
        changed = max(max(each.st_mtime, each.st_ctime) for each in statuses)
        return audit_store.timestamp(changed) <= self._ended and not is_in_another_repository

    def _add_files(self) -> None:
        entries, indexed = self._saved["files"], {}
        for record in self._saved["repositories"]:
            with contextlib.suppress(git.RefusedError):
                indexed.update(repositories.read_index(record["git_dir"], record["top"]))
        known = {*entries, *self._step.left_out}
        journals = {each for path in known if path + databases.WAL in entries for each in databases.journals(path)}
        journals.update(each for path in known if databases.is_database(path) for each in databases.journals(path))
        for path in sorted(entries.keys() - journals):
            before = self._content.version(path, entries[path])
            if before and any(entries.get(each) for each in journals.intersection(databases.journals(path))):
                with contextlib.suppress(FileNotFoundError, zlib.error):
                    before = self._content.database(path, entries)
            self._add(path, before, in_git=_blob_of(indexed.get(path)))
        for path, mode in self._saved["folders"].items():
            version = folder_version(stat.S_IFDIR | (mode or 0o755))
            if os.path.isdir(path) == (mode is None):
                before, after = (None, version) if mode is None else (version, None)
                self._step.paths.append(PathChange(path, before, after, "named", self._step.time))

    def _add_repository(self, record: Json) -> None:
        top, own, common = record["top"], record["git_dir"], record["common_dir"]
        empty_blob = self._keep_objects(record)
        is_pruned = own != common and not os.path.isdir(own)
        if record["link"] and not os.path.lexists(link := os.path.join(top, ".git")):
            self._add(link, self._content.text(os.fsencode(record["link"])))
        head = "" if is_pruned else repositories.read_state(own)["commit"]
        moved = self._add_refs(record, is_pruned=is_pruned)
        head_returns = "HEAD" in moved or (record["on"] or "").removeprefix(SYMBOLIC) in moved
        if not is_pruned:
            self._step.heads.append(HeadPosition(top, own, record["head"] or head if head_returns else head, head))
        self._add_tracked(record, empty_blob, is_pruned=is_pruned, is_at_head=head_returns or head == record["head"])
        for name, text in record["operation"].items() if not is_pruned else ():
            if os.path.exists(path := os.path.join(own, name)) == (text is None):
                self._add(path, text and self._content.text(os.fsencode(text)))

    def _keep_objects(self, record: Json) -> str:
        """Packs and staged blobs go into a mirror of their own. Returns the id of the empty blob."""
        mirror = self._store.path("mirrors", f"imported-{file_name_for(self._folder + record['top'])}")
        algorithm = git.run_in(record["common_dir"], "rev-parse", "--show-object-format").decode().strip()
        git.run_in(files.make_folder(mirror), "config", "--file", "config", "extensions.objectFormat", algorithm)
        git.run_in(mirror, "config", "--file", "config", "core.repositoryFormatVersion", "1")
        files.write(os.path.join(mirror, "HEAD"), b"ref: refs/heads/none\n")
        for name in ("refs", os.path.join("objects", "pack")):
            files.make_folder(os.path.join(mirror, name))
        for packs in paths_in(os.path.join(self._folder, "commits")):
            for pack in paths_in(os.path.join(packs, "pack")):
                with files.Replacement(os.path.join(mirror, "objects", "pack", os.path.basename(pack))) as temporary:
                    shutil.copyfile(pack, temporary)
        for blob in record["blobs"].values():
            with contextlib.suppress(FileNotFoundError, zlib.error):
                git.run_in(mirror, "hash-object", "-w", "--stdin", stdin=b"".join(self._content.chunks(blob)))
        return git.run_in(mirror, "hash-object", "-w", "--stdin").decode().strip()

    def _add_refs(self, record: Json, *, is_pruned: bool) -> set[str]:
        """Returns the names of those that go back."""
        own, common, moved = record["git_dir"], record["common_dir"], set()
        state = repositories.read_state(common)
        refs = {**state["refs"], "HEAD": None if is_pruned else repositories.read_state(own)["refs"]["HEAD"]}
        for name, before in record["refs"].items():
            now = refs.get(name)
            if now == before or (name == "HEAD" and is_pruned) or self._has_only_grown(common, name, before, now):
                continue
            moved.add(name)
            self._step.git.append(GitChange("ref", own if name == "HEAD" else common, name, before, now, "named"))
        for place, stash in enumerate(record["stashes"], 1):
            if stash["held"] and stash["commit"] not in state["stashes"]:
                below = " ".join(each["commit"] for each in record["stashes"][place:])
                value = f"{stash['date']}\n{stash['message']}\n{below}"
                self._step.git.append(GitChange("stash", common, stash["commit"], value, None, "named"))
        for commit in state["stashes"].keys() & record["no_stashes"]:
            self._step.git.append(GitChange("stash", common, commit, None, state["stashes"][commit], "named"))
        if settings := [each for name in moved - refs.keys() for each in record["branch_config"].get(name, {}).items()]:
            path = os.path.join(common, "config")
            with scratch.folder() as folder:
                copy = shutil.copy(path, folder)
                for key, value in settings:
                    git.run_in(common, "config", "--file", copy, "--", key, value)
                sides = [self._content.text(files.read(each)) for each in (copy, path)]
            before, after = (FileVersion(each.id, os.stat(path).st_mode, each.size) for each in sides)
            self._step.paths.append(PathChange(path, before, after, "named", self._step.time))
        return moved

    def _has_only_grown(self, folder: str, name: str, before: str | None, now: str | None) -> bool:
        """Whether work simply went on from where a branch was."""
        if not (before and now and name.startswith("refs/heads/")) or self._step.reverts:
            return False
        try:
            return not git.run_in(folder, "rev-list", "-1", before, "--not", now, "--")
        except git.RefusedError:
            return False  # git has pruned the old commit

    def _add_tracked(self, record: Json, empty_blob: str, *, is_pruned: bool, is_at_head: bool) -> None:
        """The index, and the clean files that the command acted on, of which the checkpoint has only the commit."""
        top, own, common = record["top"], record["git_dir"], record["common_dir"]

        def path_of(name: str) -> str:
            return os.path.normpath(os.path.join(top, name))

        try:
            listing = git.run_in(common, "ls-tree", "-r", "-z", record["head"] or "", env=with_mirrors(self._store))
        except git.RefusedError:
            listing = b""  # there was no commit, or git has pruned it
        rows = (line.partition("\t") for line in git.split(listing))
        committed = {path_of(name): "H {0} {2} 0".format(*fields.split()) for fields, _, name in rows}
        staged = {path_of(name): _index_value(lines, empty_blob) for name, lines in record["index"].items()}
        then = {**committed, **staged}
        if is_pruned:
            self._add_worktree(record, then)
        now = then if is_pruned else repositories.read_index(own, top)
        named = set(map(path_of, record["touched"]))
        unclean = {*map(path_of, record["changed"]), *self._saved["files"]}
        deleted = set(map(path_of, record["deleted"]))
        for path in sorted(then.keys() | now.keys()):
            was, is_now = then.get(path), now.get(path)
            is_skipped = (is_now or "").startswith("S")
            if path not in staged and (is_skipped or named.isdisjoint(ancestors(path))):
                continue
            # Without a copy, only what cannot be later work goes back: what is missing, or was the command's doing.
            is_there = os.path.lexists(path)
            is_commands = not is_there or self._is_commands_work(path)
            is_reset = was != is_now and (path in staged or (is_at_head and is_commands))
            if is_reset:
                self._step.git.append(GitChange("index", own, path, was, is_now, "named"))
                self._step.losses.update({path: "unstaged"} if path in staged else {})
            is_named = not named.difference([top]).isdisjoint(ancestors(path))
            is_due = is_reset or (is_commands and path in named) or (not is_there and (is_named or is_now))
            if path in unclean or git.SUBMODULE_MODE in (was or is_now or "").split():
                continue
            if was and is_due and path not in deleted:
                before = self._content.checked_out(top, path, int(was.split()[1], 8), _blob_of(was))
                self._add(path, before, in_git=_blob_of(is_now))
            elif (is_reset or path in deleted) and _has_blob(path, _blob_of(is_now)):
                self._add(path, None, in_git=_blob_of(is_now))

    def _add_worktree(self, record: Json, index: dict[str, str | None]) -> None:
        """The files by which gitrepository-layout(5) ties a worktree to its repository."""
        top, own, common = record["top"], record["git_dir"], record["common_dir"]
        head = record["on"] or record["head"]
        texts = {"commondir": os.path.relpath(common, own), "gitdir": os.path.join(top, ".git"), "HEAD": head}
        for name, text in texts.items():
            self._add(os.path.join(own, name), self._content.text(os.fsencode(f"{text}\n")))
        names = {path: os.path.relpath(path, top).replace(os.sep, "/") for path in index}
        lines = (f"{line[2:]}\t{names[path]}\0" for path, value in index.items() if value for line in value.split("\n"))
        with scratch.folder() as folder:
            env = {"GIT_INDEX_FILE": os.path.join(folder, "index")}
            git.run_in(common, "update-index", "-z", "--index-info", stdin=os.fsencode("".join(lines)), env=env)
            if os.path.exists(env["GIT_INDEX_FILE"]):
                self._add(os.path.join(own, "index"), self._content.text(files.read(env["GIT_INDEX_FILE"])))


def _index_value(lines: list[str], empty_blob: str) -> str | None:
    if lines == ["intent-to-add"]:
        return f"H 100644 {empty_blob} 0"
    return "\n".join(sorted(f"{'H' if line.endswith(' 0') else 'M'} {line}" for line in lines)) or None


def _blob_of(index_value: str | None) -> str:
    return index_value.split()[2] if index_value else ""


def _has_blob(path: str, blob: str) -> bool:
    return bool(blob) and os.path.isfile(path) and git.is_blob(files.read(path), blob)
