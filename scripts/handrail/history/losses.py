"""Which of a step's changes destroyed work. This decides only whether to speak, never what can be restored.

A loss takes three things: a change destroyed content (`fate`), that content is nowhere else (`survivors`), and it was
somebody's work (`ownership`). They are asked in this order, since most changes end at the first, which is the cheapest.
"""

from __future__ import annotations

import contextlib
import functools
import os

from handrail.config import Config
from handrail.core import files, git
from handrail.core.events import Event
from handrail.core.paths import ancestors, is_within
from handrail.history import remains
from handrail.history.calls import OpenCall
from handrail.history.databases import data_folder_of
from handrail.history.intent import Intent
from handrail.history.objects import Objects, blob_id
from handrail.history.ownership import Ownership
from handrail.history.records import FileVersion, GitChange, PathChange, Step, is_in_git_folder, runs
from handrail.history.repositories import SYMBOLIC, ask, read_state
from handrail.history.store import store_of
from handrail.history.survivors import ALL_BUT_STASHES, Survivors, changes_in, versions
from handrail.simulate import zones

_PUT_BACK = "put back to git's version"
_BY_PROGRAM = ("program", "doubt", "live")
_ANY_AMOUNT = float("inf")  # the weight of anyone else's work. Claude's is weighed in lines
_NOTHING = "", 0
_SECONDS = 8  # for all the questions to git about one step


def fate(change: PathChange, survivors: Survivors, *, is_quoted: bool = False) -> str:
    """How a change destroyed a file's content, in a few words. Nothing if it made a file or was an ordinary edit."""
    before, after, objects = change.before, change.after, survivors.objects
    if before is None or (after and after.id == before.id):
        return ""
    if after is None or not after.size:
        return remains.EMPTIED if after else "deleted"
    if before.is_link:
        return ""
    old, new = objects.read(before), objects.read(after)
    if old is None or new is None or b"\0" in old:
        return _fate_of_data(change, before, after, objects)
    reverted = "" if is_quoted else _reverted(change.path, after, old, new, survivors)
    return reverted or remains.fate_of_text(change.path, old, new, is_quoted=is_quoted)


def _fate_of_data(change: PathChange, before: FileVersion, after: FileVersion, objects: Objects) -> str:
    """Any edit of a binary file may change all of it, so a save by the user, or by its own program, is none."""
    old, new = objects.start_of(before), objects.start_of(after)
    if old.startswith(b"SQLite format 3\0") and new:
        return remains.fate_of_database(objects.chunks(before), objects.chunks(after))
    if 2 * after.size < before.size or (b"\0" in old and new and old[:2] != new[:2]):
        return remains.REPLACED
    is_binary = b"\0" in (old or new or files.peek(change.path, 1 << 12))
    is_rewritten = change.whose in ("named", "program") and not (after.size > before.size and new.startswith(old))
    return remains.OVERWRITTEN if is_binary and is_rewritten else ""


def _reverted(path: str, after: FileVersion, old: bytes, new: bytes, survivors: Survivors) -> str:
    """git is asked only if its index mentions the new content, or much has gone."""
    step = survivors.step
    if old.split() == new.split() or not (head := survivors.head_at(path)):
        return ""
    gone, index = remains.lines(old) - remains.lines(new), os.path.join(head.folder, "index")
    is_mentioned = bytes.fromhex(blob_id(new.replace(b"\r\n", b"\n"))) in files.peek(index)
    if not (is_mentioned or step.git or len(gone) >= remains.MANY_LINES):
        return ""
    committed = survivors.committed(path)
    is_staged_since = any(each.name == path for each in step.git)
    was_staged = is_mentioned and not is_staged_since and os.path.getmtime(index) <= step.time
    if survivors.is_blob(after, committed) or (was_staged and survivors.is_staged(path, after)):
        return _PUT_BACK
    if committed is None:
        return ""
    saved = remains.lines(survivors.objects.read(committed))
    unsaved, left = remains.lines(old) - saved, remains.lines(new) - saved
    if len(unsaved & gone) >= remains.MANY_LINES and remains.is_little(left, of=unsaved):
        return f"nearly {_PUT_BACK}"
    is_head_moved = head.before != head.after
    return _PUT_BACK if is_head_moved and unsaved <= gone and remains.is_another_text(unsaved, left) else ""


def mark(call: OpenCall, event: Event, config: Config) -> None:
    """Note in a call's step what became of the work that it has just destroyed."""
    call.step.losses, store = _Inquiry(call, event, config).losses(), store_of(event.project)
    if call.step.losses:
        with contextlib.suppress(OSError), store.lock():  # on a full disk, the notice matters more
            store.append(call.step.heading())


class _Inquiry:
    def __init__(self, call: OpenCall, event: Event, config: Config) -> None:
        self._step = call.step
        self._intent = Intent(**call.intent)
        self._objects = Objects(store_of(event.project))
        self._zones = zones.Zones(event.project, config.guard.rebuildable, config.guard.protected)
        self._survivors = Survivors(self._step, self._objects, self._intent.named)
        self._ownership = Ownership(event, self._survivors)
        self._has_tracked_files = functools.cache(git.is_tracked)

    def losses(self) -> dict[str, str]:
        """Claude's own work counts if it is much in all."""
        with git.TimeLimit(_SECONDS):
            in_git = [(change.name, *self._in_git(change, change.before)) for change in self._step.git if change.before]
            changes = filter(self._may_be_work, (each for own in runs(self._step.files).values() for each in own))
            found = [(each.path, *self._in_file(each, each.before)) for each in changes if each.before] + in_git
        is_much = sum(weight for _, _, weight in found if weight < _ANY_AMOUNT) >= remains.MANY_LINES
        losses: dict[str, str] = {}
        for name, what, weight in found:
            if weight == _ANY_AMOUNT or (weight and is_much):
                losses.setdefault(name, what)
        return losses

    def _may_be_work(self, change: PathChange) -> bool:
        """What can be told without reading a file, the log or git."""
        path, before, after = change.path, change.before, change.after
        name = os.path.basename(path)
        if not before or not before.size or before.is_link or change.whose == "output" or zones.is_generated(name):
            return False
        if is_in_git_folder(path + os.sep):
            return f"{os.sep}hooks{os.sep}" in path and not name.endswith(".sample")
        if change.whose == "live" and data_folder_of(path, ()):
            return False  # a server's own housekeeping
        is_edit_of_tracked = after and self._objects.has(after) and before.is_copied and not self._objects.has(before)
        return (bool(self._step.git) or not is_edit_of_tracked) and not self._zones.is_declared_rebuildable(path)

    def _in_file(self, change: PathChange, before: FileVersion) -> tuple[str, float]:
        """What became of a file, and the weight of the work that went."""
        survivors, path = self._survivors, change.path
        if self._step.git and survivors.is_committed(path, before):
            return _NOTHING  # a checkout changes thousands of files, and this spares reading them
        what = fate(change, survivors, is_quoted=self._intent.quotes_old_text)
        if not what or survivors.is_committed(path, before) or self._is_output(path, before):
            return _NOTHING
        if survivors.has(path, before, survivors.committed(path), what) or self._was_told(change, what):
            return _NOTHING
        return what, self._weight(change, before, what)

    def _was_told(self, change: PathChange, what: str) -> bool:
        """Whether this command's program has replaced this file before, and that was let stand."""
        if change.whose not in _BY_PROGRAM or not what.startswith((remains.REPLACED, remains.OVERWRITTEN)):
            return False
        return any(run.losses.get(change.path) == what for run in self._ownership.earlier_runs(self._step.command))

    def _weight(self, change: PathChange, before: FileVersion, what: str) -> float:
        step, path = self._step, change.path
        is_aimed = change.whose in ("written", "named") and what not in (remains.ABRIDGED, remains.GARBLED)
        is_remade = bool(change.after and change.after.size) and _PUT_BACK not in what

        def is_routine(maker: Step, made: PathChange) -> bool:
            is_made_again = is_remade and made.whose in _BY_PROGRAM and change.whose != "written"
            is_scratch = maker.session == step.session and self._survivors.is_ignored(path)
            return is_made_again or is_scratch or maker.command == step.command

        def is_trusted(maker: Step, made: PathChange) -> bool:
            return is_routine(maker, made) or (is_aimed and self._ownership.is_plausible(maker, made))

        descent = self._ownership.descent(path, before, is_trusted, what)
        if not descent.links:
            return _ANY_AMOUNT
        origin, committed = descent.origin, self._survivors.committed(path)
        is_origin_hit = fate(PathChange(path, origin, change.after, change.whose), self._survivors)
        if origin and is_origin_hit and not self._survivors.has(path, origin, committed, what):
            return _ANY_AMOUNT
        is_output = not descent.turns_written and is_routine(*descent.links[0])
        if is_output or (is_aimed and change.after and change.whose == "written"):
            return 0
        return self._ownership.lines_at_stake(path, before, descent, is_aimed=is_aimed)

    def _is_output(self, path: str, version: FileVersion) -> bool:
        """Whether a file is a build's, whoever ran that build."""
        is_ignored = self._survivors.is_ignored
        if zones.is_precious(path) or self._zones.is_protected(path) or self._survivors.committed(path):
            return False
        if zones.is_program(self._objects.start_of(version)) or (zones.is_by_product(path) and is_ignored(path)):
            return True
        top = head.top if (head := self._survivors.head_at(path)) else self._step.checkout
        inner = [folder for folder in ancestors(path)[1:] if folder != top and is_within(folder, top)]
        named_so = [each for each in inner if self._zones.was_output(each, path, is_ignored=is_ignored(each))]
        if not all(map(self._has_tracked_files, named_so)):
            return True
        return is_ignored(path) and self._ownership.is_rebuilt(path, version)

    def _in_git(self, change: GitChange, before: str) -> tuple[str, float]:
        if change.kind == "repository":
            is_lost = self._is_only_repository(change.folder, self._objects.store.path("mirrors", before))
            return "damaged or replaced" if change.after else "deleted", _ANY_AMOUNT if is_lost else 0
        if change.kind == "index":
            return "its staged changes were discarded", self._in_index(change, before)
        if change.kind == "stash" and not change.after:
            message = before.split("\n")[1]
            return f'"{message}" was dropped', self._in_commits(change, change.name, f"{change.name}^")
        if before.startswith(SYMBOLIC) or not change.name.startswith(("HEAD", "refs/heads/", "refs/tags/")):
            return _NOTHING
        what = "moved back over unpushed commits" if change.after else "deleted, unpushed"
        return "its commits were left behind" if change.name == "HEAD" else what, self._in_commits(change, before)

    def _is_only_repository(self, folder: str, mirror: str) -> bool:
        """Whether one that is gone was the project's own or had unpushed commits, and was not just moved."""
        try:
            commit = read_state(mirror).commit
        except git.GitError:
            return False  # it was damaged already, or is only a linked worktree's
        unpushed = ask(mirror, "rev-list", "-1", "--all", "--not", "--remotes").strip()
        others = {each.folder for each in self._step.git if each.kind == "repository" and each.after} - {folder}
        if not commit or any(ask(other, "cat-file", "-t", unpushed or commit) for other in others):
            return False
        is_projects = os.path.dirname(folder) == self._objects.store.root
        return is_projects or (bool(unpushed) and not self._ownership.made_repository(folder))

    def _in_index(self, change: GitChange, before: str) -> float:
        """Staged content goes when the index returns to HEAD's version. To stage a newer one is ordinary."""
        _, _, blob, stage = before.split()[:4]
        committed = self._survivors.committed(change.name)
        is_reset = not change.after or (committed and committed.id in change.after)
        if stage != "0" or not is_reset or (committed and committed.id == blob):
            return 0
        return self._in_blob(change.name, versions(change.folder, [blob])[0], committed)

    def _in_commits(self, change: GitChange, tip: str, *bases: str) -> float:
        """The work in the commits that no ref leads to any more. An amend or a rebase keeps their dates."""
        folder, missing = change.folder, (tip, "--not", *bases, *ALL_BUT_STASHES)
        if not (dates := ask(folder, "log", "--format=%ad %ae", *missing, "--").splitlines()):
            return 0 if ask(folder, "cat-file", "-t", tip) else _ANY_AMOUNT  # git has pruned them already
        if change.after and not change.after.startswith(SYMBOLIC):
            new = ask(folder, "log", "--format=%ad %ae", change.after, "--not", tip, "--remotes", "--")
            if set(dates) <= set(new.splitlines()):
                return 0
        tops = [head.top for head in self._step.heads if git.common_folder(head.folder) == git.common_folder(folder)]
        changed = changes_in(folder, tops[0] if tops else os.path.dirname(folder), *missing)
        first, last = {path: blob for path, blob, _ in changed}, {path: blob for path, _, blob in reversed(changed)}
        weight = 0.0
        for each in zip(last, versions(folder, last.values()), versions(folder, [first[path] for path in last])):
            weight += self._in_blob(*each) if weight < _ANY_AMOUNT else 0
        return weight

    def _in_blob(self, path: str, version: FileVersion | None, base: FileVersion | None) -> float:
        """The work that a version in git adds to `base`."""
        if not version or zones.is_generated(os.path.basename(path)) or self._survivors.has(path, version, base):
            return 0
        descent = self._ownership.descent(path, version, self._ownership.is_plausible)
        if not descent.links or (descent.origin and not self._survivors.has(path, descent.origin, base)):
            return _ANY_AMOUNT
        return self._ownership.lines_at_stake(path, version, descent, is_aimed="git " in self._step.command)
