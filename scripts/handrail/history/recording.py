"""Takes snapshots and turns them into steps: every difference goes to a call that was running, or else to the user."""

from __future__ import annotations

import contextlib
import functools
import os
import time
from collections.abc import Callable, Collection, Iterator

from handrail.config import Config
from handrail.core import files, git
from handrail.core.annotations import Struct
from handrail.core.events import Event
from handrail.core.paths import ancestors, is_too_wide, is_within, real_path
from handrail.history import calls, coverage, databases, repositories
from handrail.history.calls import OpenCall
from handrail.history.coverage import ELSEWHERE, Coverage
from handrail.history.intent import LOCK_FILES, Intent
from handrail.history.inventory import BaselineError, Inventory
from handrail.history.objects import Objects
from handrail.history.records import GitChange, HeadPosition, PathChange, Step, Whose
from handrail.history.repositories import TOO_LARGE, Repository
from handrail.history.scanner import Scan
from handrail.history.store import DAY, Store, follow_move, store_of

STORING_SECONDS = 6  # copying goes on at the next snapshot

_ROOT_SECONDS = 3600  # how long a path outside any work tree stays covered after a call needed it
_GIT_SECONDS = 10  # for all of a snapshot's questions, so that a git that hangs does not cost it the files too
_LIVE_ENDINGS = (
    *(".db", ".sqlite", ".sqlite3", ".duckdb", ".duckdb.wal", ".rdb", ".aof", ".log", ".pid", ".swp"),
    *(".DS_Store", "Thumbs.db", "nohup.out"),
)


class Scope(Struct):
    """What a snapshot looks at: the places around some `folders`, and some files, which come `first`.

    With no folders, it looks at those files alone. A revert has them copied `at_any_size`, and names the git folders
    that it has `replaced`.
    """

    folders: Collection[str] = ()
    first: Collection[str] = ()
    at_any_size: bool = False
    replaced: Collection[str] = ()


class Snapshot:
    """Take it under the store's lock, record its changes, and then `save` it as the one to compare the next with."""

    def __init__(self, store: Store, config: Config, scope: Scope) -> None:
        self.time = time.time()
        self.paths: list[PathChange] = []
        self.git: list[GitChange] = []
        self.heads: list[HeadPosition] = []
        self._areas: dict[str, str] = {}  # by changed path, the place or the folder elsewhere that it was found in
        self._place_of = functools.cache(lambda path: coverage.place_of(path, store))
        self.limits = Coverage(store, config)
        self._store = store
        self._scope = scope
        self._objects = Objects(store)
        if not scope.at_any_size:
            self._objects.deadline = time.monotonic() + STORING_SECONDS
        self._inventories: list[Inventory] = []
        self._repositories: dict[str, Repository] = {}

        folders = [folder for folder in scope.folders if not is_too_wide(folder)]
        places = {path: self._place_of(path) for path in (*folders, *scope.first)}
        whole = {places[folder] for folder in folders} | ({ELSEWHERE} if scope.folders else set())
        for place in sorted(whole.union(places.values()), reverse=True):
            first = [path for path in scope.first if places[path] == place]
            whole_folders = [folder for folder in folders if places[folder] == place] if place in whole else None
            try:
                self._scan(Inventory(store, place), first, whole_folders)
            except BaselineError:  # as after a power cut
                inventory = Inventory(store, place)
                inventory.lose_damaged_baselines()
                self._scan(inventory, first, whole_folders)
        for own in list(self._repositories):  # a linked worktree's refs are in its main checkout
            self._look_at(git.common_folder(own), "", is_new=False)
        # A file behind a link may be in two inventories.
        self.paths = [each for _, each in sorted({(each.path, each.is_folder): each for each in self.paths}.items())]
        for change in self.paths:
            change.time = self.time

    def _scan(self, inventory: Inventory, first: list[str], folders: list[str] | None) -> None:
        place = inventory.place
        scan = Scan(inventory, self._objects, self.limits, first, at_any_size=self._scope.at_any_size)
        if place == ELSEWHERE:
            self._renew_roots(inventory, [*first, *(folders or ())])
        if folders is None:
            scan.look_at_first()
        else:
            if inventory.checked < self._store.about().get("last_session", 0):
                scan.distrust()
            scan.look_at_all([place] if place else [*inventory.roots, *coverage.home_files()])
            self._look_at_repositories(inventory)
        self._inventories.append(inventory)
        self.paths += scan.changes
        for change in scan.changes:
            roots = (root for root in inventory.roots if is_within(change.path, root))
            self._areas[change.path] = place or next(roots, "")

    def is_in_reach(self, path: str, folders: Collection[str]) -> bool:
        """Whether a call that works in these folders is watched where a changed path lies. Any is at the home files."""
        area = self._areas.get(path)
        return not area or any(area in (folder, self._place_of(folder)) for folder in folders)

    def _renew_roots(self, inventory: Inventory, needed: list[str]) -> None:
        inventory.roots.update(dict.fromkeys(needed, self.time))
        for root in [root for root, last in inventory.roots.items() if last < self.time - _ROOT_SECONDS]:
            del inventory.roots[root]
            others = (*inventory.roots, *coverage.home_files())
            if not any(is_within(root, each) or is_within(each, root) for each in others):
                inventory.drop(root)

    def _look_at_repositories(self, inventory: Inventory) -> None:
        for top, own in sorted(inventory.git_folders.items()):
            is_new = top not in inventory.known_work_trees and inventory.knew_absent(os.path.join(top, ".git"))
            self._look_at(own, top, is_new=is_new)
            self._areas[top] = inventory.place
            if not os.path.lexists(own) and not os.path.lexists(top):
                del inventory.git_folders[top]

    def _look_at(self, folder: str, top: str, *, is_new: bool) -> None:
        if folder in self._repositories:
            return
        repository = Repository(self._store, folder)
        try:
            repository.look(top, self._objects, is_new=is_new, was_replaced=folder in self._scope.replaced)
        except git.GitError:
            return  # git was too slow. The next snapshot finds the same changes
        self._repositories[folder] = repository
        self.git += repository.changes
        self.paths += repository.file_changes
        if repository.now.top:
            self.heads.append(repository.head)

    def save(self) -> None:
        for inventory in self._inventories:
            inventory.save()
        for repository in self._repositories.values():
            repository.save(self._objects, self.limits.budget)
        if self._objects.added:
            self._store.note(added=self._store.about().get("added", 0) + self._objects.added)

    def gaps(self) -> dict[str, str]:
        """What has no copy, and why."""
        gaps = {path: why for inventory in self._inventories for path, why in inventory.gaps.items() if why}
        gaps.update({folder: TOO_LARGE for folder, each in self._repositories.items() if each.now.lacks})
        return gaps | dict.fromkeys(filter(is_too_wide, self._scope.folders), "it holds a whole home folder")


class Recorder:
    """It works under the store's lock, so get one from `recording`."""

    def __init__(self, store: Store, config: Config) -> None:
        self.store = store
        self.calls = calls.load_all(store)
        self._config = config

    def running(self, key: str) -> OpenCall | None:
        return next((call for call in self.calls if call.key == key and call.state == "running"), None)

    def snapshot(self, scope: Scope, *, ending: OpenCall | None = None, ran_from: float = 0) -> Snapshot:
        """`ending` is a call that has just ended, and so certainly ran."""
        with git.TimeLimit(DAY if scope.at_any_size else _GIT_SECONDS):
            snapshot = Snapshot(self.store, self._config, scope)
            if snapshot.paths or snapshot.git:
                self._hand_out(snapshot, ending, ran_from)
        snapshot.save()
        for call in self.calls if scope.folders else ():
            if call.step.started < snapshot.time - DAY:
                calls.remove(self.store, call)
            elif call.state == "running" and not call.is_overdue and call.has_run_out():
                call.is_overdue = True
                calls.save(self.store, call)
        return snapshot

    def record_own(self, step: Step, scope: Scope, own_paths: Collection[str]) -> None:
        """Record what handrail has just done as `step`. Other files that changed meanwhile are not part of it."""
        snapshot = Snapshot(self.store, self._config, scope)
        step.paths = [each for each in snapshot.paths if each.path in own_paths or each.is_folder]
        step.git, step.heads, step.time = snapshot.git, snapshot.heads, snapshot.time
        for change in step.paths:
            change.whose = "named"
        snapshot.paths, snapshot.git = [each for each in snapshot.paths if each.whose != "named"], []
        self._hand_out(snapshot, None, 0)
        if step.paths or step.git:
            self.store.append(step)
        snapshot.save()

    def _hand_out(self, snapshot: Snapshot, ending: OpenCall | None, ran_from: float) -> None:
        others = (each for each in self.calls if each is not ending and each.state != "ended" and not each.is_overdue)
        suspects = [*filter(None, [ending]), *others]
        attribution = _Attribution(snapshot, suspects, ran_from)
        steps = {call: call.step.heading() if call else Step(0, "user") for call in (None, *suspects)}
        for path_change in snapshot.paths:
            call, path_change.whose = attribution.of_path(path_change)
            steps[call].paths.append(path_change)
        for git_change in snapshot.git:
            call, git_change.whose = attribution.of_git(git_change)
            steps[call].git.append(git_change)
        for call, step in steps.items():  # the user's changes came first
            step.time = snapshot.time
            touched = (head for head in snapshot.heads if any(is_within(each.path, head.top) for each in step.paths))
            step.heads = list(snapshot.heads if step.git else touched)
            if step.names:
                self.add(call, step)

    def add(self, call: OpenCall | None, record: Step) -> None:
        """Add to a call's step, or a step of no call."""
        self.store.append(record)
        if call:
            call.step.add_record(record.to_record())
            calls.save(self.store, call)

    def close(self, call: OpenCall) -> None:
        """The log learns how it ended."""
        if call.step.id:
            self.store.append(call.step.heading())
        self.calls.remove(call)
        calls.remove(self.store, call)


class _Attribution:
    """Whose change it was. No hook can see which process wrote a file, so this goes by evidence.

    `calls` were open during the changes, likeliest first. One that waited for permission ran only `ran_from` on.
    """

    def __init__(self, snapshot: Snapshot, calls: list[OpenCall], ran_from: float) -> None:
        databases.has_data_mark.cache_clear()
        self._snapshot = snapshot
        self._calls = calls
        self._intents = {call.key: Intent(**call.intent) for call in calls if call.state == "running"}
        self._ran_from = ran_from
        self._changed = {change.path for change in snapshot.paths}
        self._output = self._find_output()
        moved = [head.folder for head in snapshot.heads if head.before != head.after]
        self._moved_with_head = {each.name for each in snapshot.git if each.kind == "index" and each.folder in moved}

    def of_path(self, change: PathChange) -> tuple[OpenCall | None, Whose]:
        path = change.path
        was_before_permission = self._ran_from and _changed_at(path) < self._ran_from
        calls = self._calls[1:] if was_before_permission else self._calls
        is_server_data = bool(databases.data_folder_of(path, self._changed))
        for call in calls:
            intent = self._intents.get(call.key)
            if not intent or is_server_data:
                continue
            if intent.writes(path):
                return call, "written"
            is_way_there = change.is_folder and any(is_within(each, path) for each in (*intent.named, *intent.made))
            if is_way_there or intent.names(path, or_a_folder_above=path not in self._output):
                return call, "named"
        running, whose = self._of_the_rest(calls, path)
        is_mentioned = running and not is_server_data and os.path.basename(path) in running.step.command
        if is_server_data or path.endswith(_LIVE_ENDINGS) or databases.is_database(path):
            return running, "named" if is_mentioned and whose == "program" else "live"
        if is_mentioned and whose == "doubt" and change.before and change.before.is_link:
            return running, "named"  # `sed -i` replaces a link, where others write through it
        if whose == "program" and (path in self._moved_with_head or repositories.is_of_an_operation(path)):
            return running, "git"
        return running, "output" if path in self._output else whose

    def of_git(self, change: GitChange) -> tuple[OpenCall | None, Whose]:
        """Any worktree can move a branch, but each has a HEAD and an index of its own."""
        tops = [head.top for head in self._snapshot.heads if head.folder == change.folder]
        is_worktrees_own = tops and (change.kind == "index" or change.name == "HEAD")
        return self._of_the_rest(self._calls, tops[0] if is_worktrees_own else "")

    def _of_the_rest(self, calls: list[OpenCall], path: str) -> tuple[OpenCall | None, Whose]:
        """For a change that no call names. An edit tool writes nowhere else."""
        commands = [call for call in calls if call.folders and self._snapshot.is_in_reach(path, call.folders)]
        foreground = [call for call in commands if call.key in self._intents]
        if programs := [call for call in foreground if self._intents[call.key].may_write(path)]:
            return programs[0], "program" if len({call.step.session for call in programs}) == 1 else "doubt"
        return (next(iter(foreground or commands)), "doubt") if commands else (None, "user")

    def _find_output(self) -> set[str]:
        """In a work tree, only what git ignores counts."""
        limits, ignored = self._snapshot.limits, set[str]()
        paths = {path for path in self._changed if limits.is_output(path) and not path.endswith(LOCK_FILES)}
        paths |= {each.path for each in self._snapshot.paths if each.is_folder and limits.is_output(each.path + os.sep)}
        for head in sorted(self._snapshot.heads, key=lambda head: -len(head.top)):
            if inside := {path for path in paths if is_within(path, head.top)}:
                paths -= inside
                ignored.update(git.ignored_among(head.top, inside) or ())
        return ignored | paths


def _changed_at(path: str) -> float:
    """When a file last changed or, if it is gone, the folder that held it."""
    return next(status.st_ctime for status in map(files.lstat, ancestors(path)) if status)


@contextlib.contextmanager
def recording(store: Store, config: Config) -> Iterator[Recorder]:
    """Holds the store's lock, and afterwards keeps the store within its limits."""
    is_new = not follow_move(store)
    with store.lock():
        if is_new:  # its numbers go on from the checkpoints of an earlier version
            from handrail.history import importer

            last_id = store.about().get("last_id") or importer.last_number(store)
            store.note(last_id=last_id, keep_days={store.root: config.checkpoints.keep_days})
        added = store.about().get("added")
        yield Recorder(store, config)
    if store.about().get("added") != added:
        from handrail.history import retention

        retention.enforce_totals(store, config)


@contextlib.contextmanager
def own_change(event: Event, config: Config, hook: str, paths: Collection[str]) -> Iterator[None]:
    """Makes a step of what a hook does to some files in a `with` block."""
    store, scope = store_of(event.project), Scope(first=list(map(real_path, paths)))
    # Where it tidies Claude's work, a rewind takes both back.
    step = Step(0, "handrail") if event.kind == "file_change" else calls.new_step(event, "handrail")
    step.command = hook

    def record(action: Callable[[Recorder], object]) -> None:
        if config.changes.enabled:
            # A full disk does not stop the hook. The next snapshot then takes the change for the user's.
            with contextlib.suppress(OSError), recording(store, config) as recorder:
                action(recorder)

    record(lambda recorder: recorder.snapshot(scope))
    try:
        yield
    finally:
        record(lambda recorder: recorder.record_own(step, scope, scope.first))
