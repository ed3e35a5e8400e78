"""Reads what versions before 0.3 saved into the history. No other module knows their formats.

They lie in a project's state folder, and stay there until they expire:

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
from handrail.core.annotations import Struct
from handrail.core.events import Json
from handrail.core.files import modified, paths_in
from handrail.core.paths import ancestors, file_name_for, is_repository, is_within_any, project_state_path, state_path
from handrail.history import databases
from handrail.history.objects import PIECE, Objects
from handrail.history.records import NOT_COPIED, FileVersion, GitChange, HeadPosition, PathChange, Step, folder_version
from handrail.history.repositories import SYMBOLIC, RepositoryNote, ask, read_index, read_state, with_mirrors
from handrail.history.store import DAY, Store, rebased, store_of, was_moved

_PARTS = ("checkpoints", "content", "tracking")
_LONGEST_CALL_SECONDS = 900
_DAMAGE = (KeyError, TypeError, ValueError, AttributeError)


def bring_in(store: Store) -> None:
    """Add to a history whatever it does not have yet of the old stores of its work tree."""
    done, sources = files.read_json(store.path("imported.json")), dict(_sources(store))
    stamps = {path: modified(path) for folder in sources for path in (*_checkpoints_in(folder), *_turns_in(folder))}
    if stamps.items() <= done.get("stamps", {}).items():
        return
    with store.lock():
        steps, objects = store.steps(), Objects(store)
        origins = {step.origin for step in steps}.union(done.get("origins", ())) - {""}
        # An old copy of a hook, beside the plugin, saves what the history has seen for itself.
        known = origins | {key for step in steps if not step.origin for key in (step.call, step.turn) if key}
        new = [step for folder, root in sources.items() for step in _Source(folder, root, objects).steps(known)]
        taken = {0, *(step.id for step in steps)}
        store.note(last_id=max(store.about().get("last_id", 0), last_number(store), *taken))
        for step in new:  # a checkpoint keeps its number, unless a step has it already, or another worktree's one
            step.id = store.new_id() if step.id in taken else step.id
            taken.add(step.id)
        store.rewrite(sorted([*steps, *new], key=lambda step: step.time))
        store.note(added=store.about().get("added", 0) + objects.added)
        origins.update(step.origin for step in new)
        files.write_json(store.path("imported.json"), {"stamps": stamps, "origins": list(origins)})


def last_number(store: Store) -> int:
    """The highest that a checkpoint has had. The history's own numbers start after it."""
    folders = [os.path.join(folder, "checkpoints") for folder, _ in _sources(store)]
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
    if _checkpoints_in(folder) or _turns_in(folder):
        return parts
    for path in parts:
        files.discard(path)
    return []


def remove(store: Store | None) -> None:
    """Remove the old stores of one work tree, or all."""
    for folder in dict(_sources(store)) if store else paths_in(state_path("projects")):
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


def _sources(store: Store) -> Iterator[tuple[str, str]]:
    """The old stores, each with where the work tree was then. Each folder that a session started in had one."""
    own = [project_state_path(checkout) for checkout in worktrees.checkouts(store.root)]
    for folder in sorted(paths_in(state_path("projects")), key=lambda folder: folder != own[0]):
        if not any(os.path.isdir(os.path.join(folder, part)) for part in _PARTS):
            continue
        project = _project_of(folder)
        if folder in own or (project and store_of(project).root == store.root):
            yield folder, store.root
        elif project:
            with contextlib.suppress(*_DAMAGE):
                marks = files.read_json(os.path.join(folder, "project.json"))["marks"]
                inside, words, rest = marks[0].partition(" in a repository of ") if marks else ("", "", "")
                top = project.removesuffix(os.sep + inside) if words else project
                if was_moved(top, [f".{words}{rest}", *marks], store.root):
                    yield folder, top


class _Source(Struct):
    """The old store in a `folder`, which was written when the work tree was at `root`."""

    folder: str
    root: str
    objects: Objects

    def _parse(self, text: bytes) -> Json:
        return dict(json.loads(rebased(text.decode(), self.root, self.objects.store.root)))

    def steps(self, known: set[str]) -> list[Step]:
        """A checkpoint and the record of its call become one step. What is damaged or of a later format is left."""
        content = _Content(os.path.join(self.folder, "content"), self.objects)
        calls = [step for path in _turns_in(self.folder) for step in self._calls(path, content, known)]
        ends, checkpoints = self._call_ends(), []
        for folder in reversed(_checkpoints_in(self.folder)):
            with contextlib.suppress(FileNotFoundError, *_DAMAGE):
                about = self._parse(files.read(os.path.join(folder, "about.json")))
                origin = f"{os.path.basename(self.folder)} {os.path.basename(folder)} {about['time']}"
                if about["format"] in (1, 2) and known.isdisjoint([origin, about["call"]]):
                    saved = self._parse(files.read(os.path.join(folder, "contents.json")))
                    blobs = _Content(folder, self.objects) if about["format"] == 1 else content
                    step = _Checkpoint(folder, about, saved, ends.get(about["call"], {}), blobs).step(calls)
                    is_undone = os.path.exists(os.path.join(folder, "undone"))
                    step.origin, step.undone = origin, step.undone or (step.names if is_undone else [])
                    checkpoints.append(step)
        return [*checkpoints, *sorted(calls, key=lambda step: step.time)]

    def _calls(self, path: str, content: _Content, known: set[str]) -> list[Step]:
        steps: list[Step] = []
        for number, line in enumerate(files.read(path).splitlines()):
            with contextlib.suppress(*_DAMAGE):
                record, origin = self._parse(line), file_name_for(f"{path} {number}")
                if "checkpoint" in record:  # a rewind, which counts unless it was undone
                    way_back = os.path.join(self.folder, "checkpoints", str(record["checkpoint"]))
                    for step in () if os.path.exists(os.path.join(way_back, "undone")) else steps:
                        step.undone += record["paths"]
                elif record["changes"] and known.isdisjoint([origin, record["turn"]]):
                    steps.append(_call(record, origin, content))
        return steps

    def _call_ends(self) -> dict[str, Json]:
        """By call, the audit log's record of how it ended."""
        folder = os.path.join(self.folder, "audit")
        logs = (os.path.join(folder, name) for name in audit_store.log_files(folder))
        ends = (record for log in logs for record in files.read_json_lines(log, containing=b'"type":"call"'))
        return {str(end.get("call")): {"time": end.get("time"), "outcome": end.get("outcome")} for end in ends}


def _call(record: Json, origin: str, content: _Content) -> Step:
    step = Step(0, "claude")
    step.session, step.turn, step.checkout = record["session"], record["turn"], record["project"]
    step.command, step.origin, step.time = "(a call)", origin, max(change["time"] for change in record["changes"])
    step.is_finished = step.is_edit = True  # whatever it destroyed has a checkpoint, which is what `undo` looks for
    for change in record["changes"]:
        path, sides = change["path"], (change["before"], change["after"])
        is_in_git = all(not side or "repository" in side for side in sides)
        if is_in_git and is_within_any(path, record.get("moved_heads", ())):
            continue  # it came with a commit, and the old value of the ref was not recorded
        before, after = (content.version(path, side) for side in sides)
        traits = {name for side in sides for name in side or ()}
        step.paths.append(PathChange(path, before, after, "doubt" if change["doubt"] else "program", change["time"]))
        if traits & {"is_rebuildable", "database"}:
            step.paths[-1].whose = "live" if "database" in traits else "output"
    made = folder_version(stat.S_IFDIR | 0o755)
    step.paths += [PathChange(path, None, made, "program", step.time) for path in record.get("new_folders", ())]
    return step


class _Content(Struct):
    """Copies file versions from a `folder` of loose blobs, or from git, into the history."""

    folder: str
    objects: Objects

    def blob(self, id: str) -> Iterator[bytes]:
        """One that is missing or damaged comes out short, so that no copy gets its id."""
        packed = files.chunks(os.path.join(self.folder, "objects", id[:2], id[2:]), PIECE)
        with contextlib.suppress(FileNotFoundError, zlib.error):
            chunks = map(zlib.decompressobj().decompress, packed)
            yield next(chunks, b"").partition(b"\0")[2]
            yield from chunks

    def version(self, path: str, entry: Json | None) -> FileVersion | None:
        if entry is None:
            return None
        if "repository" in entry:
            return self.checked_out(entry["repository"], path, entry["mode"], entry["blob"])
        version = FileVersion(entry["blob"] or NOT_COPIED, entry["mode"] or stat.S_IFREG, entry.get("size", 0))
        if version.is_copied and not self.objects.has(version):
            self.objects.put_chunks(version.size, self.blob(version.id))
        return version

    def with_journals(self, path: str, database: FileVersion, entries: Json) -> FileVersion:
        """Format 1 saved a database's journals as files, and they have some of its commits."""
        with scratch.file_of(self.objects.chunks(database)) as copy:
            for journal, target in zip(databases.journals(path), databases.journals(copy)):
                if entries.get(journal) and not journal.endswith("-shm"):
                    files.write(target, b"".join(self.blob(entries[journal]["blob"])))
            whole = self.objects.put_file(copy) or database
        return FileVersion(whole.id, database.mode, whole.size)

    def checked_out(self, top: str, path: str, mode: int, blob: str) -> FileVersion:
        """git knows only whether a file is executable. One that is still there keeps the rest of its mode."""
        status, is_link = files.lstat(path), stat.S_ISLNK(mode)
        if status and stat.S_ISREG(now := status.st_mode) and not is_link:
            for_readers = (now & 0o444) >> 2 if mode & stat.S_IXUSR else 0
            mode = now if now & stat.S_IXUSR == mode & stat.S_IXUSR else now & ~0o111 | for_readers
        how = ["blob"] if is_link else ["--filters", f"--path={os.path.relpath(path, top).replace(os.sep, '/')}"]
        try:
            where = top if is_repository(top) else self.objects.store.root  # a removed worktree shared its objects
            data = git.run(where, "cat-file", *how, blob, env=with_mirrors(self.objects.store), filters=True)
        except git.GitError:
            if not git.is_blob(data := b"".join(self.blob(blob)), blob):
                return FileVersion(blob, mode, 0)
        return self.text(data, mode | 0o777 * is_link)

    def text(self, data: str | bytes, mode: int = stat.S_IFREG | 0o644) -> FileVersion:
        return FileVersion(self.objects.put_bytes(os.fsencode(data)), mode, len(os.fsencode(data)))


class _Checkpoint:
    """A checkpoint knows only how things were before its command. What that did is read from how they are now."""

    def __init__(self, folder: str, about: Json, saved: Json, end: Json, content: _Content) -> None:
        self._folder = folder
        self._saved = saved
        self._content = content
        self._store = content.objects.store
        self._present = Objects(self._store, is_dry=True)
        self._index: dict[str, str] = {}  # of all its repositories, as it is now
        for record in saved["repositories"]:
            with contextlib.suppress(git.RefusedError):
                self._index.update(read_index(record["git_dir"], record["top"]))
        self._ended: str = end.get("time") or audit_store.timestamp(about["time"] + _LONGEST_CALL_SECONDS)
        self._step = step = Step(int(os.path.basename(folder)), "handrail" if about["decision"] == "undo" else "claude")
        step.time = step.started = about["time"]
        step.session, step.command = about["session"], about["command"]
        step.call = step.turn = about["call"]
        step.checkout, step.left_out = about.get("checkout") or self._store.root, about["left_out"]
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

    def _add(self, path: str, before: FileVersion | None) -> None:
        """Later work gets an unknown `after`, and so stays."""
        now = self._present.put_file(path)
        if now and before and databases.is_database(path) and self._present.is_sound(before):
            now = before if databases.has_same_rows(path, self._present.chunks(before)) else now
        if now and now != before and now.size and not self._is_commands_work(path) and not self._is_as_indexed(path):
            now = FileVersion(NOT_COPIED, now.mode, now.size)
        self._step.paths.append(PathChange(path, before, now, "named", self._step.time))

    def _is_as_indexed(self, path: str) -> bool:
        entry = self._index.get(path)
        return entry is not None and os.path.isfile(path) and git.is_blob(files.read(path), entry.split()[2])

    def _is_commands_work(self, path: str) -> bool:
        statuses = filter(None, map(files.lstat, (path, path + databases.WAL)))
        is_in_another_repository = ".git" in path.split(os.sep) and self._step.actor == "claude"
        changed = max(max(each.st_mtime, each.st_ctime) for each in statuses)
        return audit_store.timestamp(changed) <= self._ended and not is_in_another_repository

    def _add_files(self) -> None:
        entries = self._saved["files"]
        known = {*entries, *self._step.left_out}
        journals = {each for path in known if path + databases.WAL in entries for each in databases.journals(path)}
        journals.update(filter(databases.owner_of, entries))  # beside another database, one would corrupt it
        for path in sorted(entries.keys() - journals):
            before = self._content.version(path, entries[path])
            has_journals = any(entries.get(each) for each in journals.intersection(databases.journals(path)))
            if before and has_journals and self._present.is_sound(before):
                before = self._content.with_journals(path, before, entries)
            self._add(path, before)
        for path, mode in self._saved["folders"].items():
            version = folder_version(stat.S_IFDIR | (mode or 0o755))
            if os.path.isdir(path) == (mode is None):
                before, after = (None, version) if mode is None else (version, None)
                self._step.paths.append(PathChange(path, before, after, "named", self._step.time))

    def _add_repository(self, record: Json) -> None:
        top, own, common = record["top"], record["git_dir"], record["common_dir"]
        mirror = self._mirror_of(record, common)
        if record["link"] and not os.path.lexists(link := os.path.join(top, ".git")):
            self._add(link, self._content.text(record["link"]))
        if is_pruned := own != common and not os.path.isdir(own):
            # The files by which gitrepository-layout(5) ties a worktree to its repository.
            ties = {"commondir": os.path.relpath(common, own), "gitdir": os.path.join(top, ".git")}
            for name, text in {**ties, "HEAD": record["on"] or record["head"]}.items():
                self._add(os.path.join(own, name), self._content.text(f"{text}\n"))
            if index := files.peek(os.path.join(mirror, "index")):
                self._add(os.path.join(own, "index"), self._content.text(index))
        state = RepositoryNote(record["refs"], commit=record["head"] or "") if is_pruned else read_state(own)
        moved, head = self._add_refs(record, state.refs.get("HEAD")), state.commit
        head_returns = "HEAD" in moved or (record["on"] or "").removeprefix(SYMBOLIC) in moved
        self._step.heads.append(HeadPosition(top, own, record["head"] or head if head_returns else head, head))
        then, now = (read_index(each, top) for each in (mirror, mirror if is_pruned else own))
        self._add_tracked(record, then, now, is_at_head=head_returns or head == record["head"])
        for name, text in record["operation"].items():
            if os.path.exists(path := os.path.join(own, name)) == (text is None):
                self._add(path, None if text is None else self._content.text(text))

    def _mirror_of(self, record: Json, common: str) -> str:
        """A new git folder with the checkpoint's packs, its staged blobs, and the index as it was."""
        mirror = self._store.path("mirrors", f"imported-{file_name_for(self._folder + record['top'])}")
        files.remove_tree(mirror)  # what a killed import left
        algorithm = git.run_in(common, "rev-parse", "--show-object-format").decode().strip()
        git.run(files.make_folder(mirror), "init", "--bare", "--template=", env={"GIT_DEFAULT_HASH": algorithm})
        for packs in paths_in(os.path.join(self._folder, "commits")):
            shutil.copytree(packs, os.path.join(mirror, "objects"), copy_function=shutil.copyfile, dirs_exist_ok=True)
        for blob in record["blobs"].values():
            git.run_in(mirror, "hash-object", "-w", "--stdin", stdin=b"".join(self._content.blob(blob)))
        empty, entries = git.run_in(mirror, "hash-object", "-w", "--stdin").decode().strip(), bytearray()
        with contextlib.suppress(git.RefusedError):  # there was no commit, or git has pruned it
            entries += git.run_in(common, "ls-tree", "-r", "-z", record["head"] or "", env=with_mirrors(self._store))
        for name, lines in record["index"].items():
            staged = [f"100644 {empty} 0"] if lines == ["intent-to-add"] else lines
            entries += os.fsencode("".join(f"{line}\t{name}\0" for line in (f"0 {empty}", *staged)))  # mode 0 removes
        git.run_in(mirror, "update-index", "-z", "--index-info", stdin=bytes(entries))
        return mirror

    def _add_refs(self, record: Json, head: str | None) -> set[str]:
        """`head` is the value that HEAD has now. Returns the names of those that go back."""
        own, common, moved = record["git_dir"], record["common_dir"], set()
        state = read_state(common)
        refs = {**state.refs, "HEAD": head}
        for name, before in record["refs"].items():
            now = refs.get(name)
            is_branch = name.startswith("refs/heads/") and not self._step.reverts
            has_only_grown = is_branch and before and now and ask(common, "merge-base", before, now).strip() == before
            if now != before and not has_only_grown:
                moved.add(name)
                self._step.git.append(GitChange("ref", own if name == "HEAD" else common, name, before, now, "named"))
        for place, stash in enumerate(record["stashes"], 1):
            if stash["held"] and stash["commit"] not in state.stashes:
                below = " ".join(each["commit"] for each in record["stashes"][place:])
                value = f"{stash['date']}\n{stash['message']}\n{below}"
                self._step.git.append(GitChange("stash", common, stash["commit"], value, None, "named"))
        for commit in state.stashes.keys() & record["no_stashes"]:
            self._step.git.append(GitChange("stash", common, commit, None, state.stashes[commit], "named"))
        if settings := [each for name in moved - refs.keys() for each in record["branch_config"].get(name, {}).items()]:
            path = os.path.join(common, "config")
            with scratch.folder() as folder:
                copy = shutil.copy(path, folder)
                for key, value in settings:
                    git.run_in(common, "config", "--file", copy, "--", key, value)
                before, after = map(self._content.objects.put_file, (copy, path))
            self._step.paths.append(PathChange(path, before, after, "named", self._step.time))
        return moved

    def _add_tracked(self, record: Json, then: dict[str, str], now: dict[str, str], *, is_at_head: bool) -> None:
        """The index, and the clean files that the command acted on, of which the checkpoint has only the commit."""
        top, own = record["top"], record["git_dir"]
        staged, named, changed, deleted = (
            {os.path.normpath(os.path.join(top, name)) for name in record[kind]}
            for kind in ("index", "touched", "changed", "deleted")
        )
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
            if path in changed or path in self._saved["files"] or git.SUBMODULE_MODE in (was or is_now or "").split():
                continue
            if was and is_due and path not in deleted:
                self._add(path, self._content.checked_out(top, path, int(was.split()[1], 8), was.split()[2]))
            elif (is_reset or path in deleted) and self._is_as_indexed(path):
                self._add(path, None)
