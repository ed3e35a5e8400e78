"""Keeps each history within its time and its room. When room is short, copies go and their steps stay listed."""

from __future__ import annotations

import contextlib
import os
import time
from collections.abc import Iterator

from handrail.config import Config
from handrail.core import files, git, worktrees
from handrail.core.annotations import Struct
from handrail.core.files import discard, modified, paths_in
from handrail.history import calls
from handrail.history.inventory import inventories, listed_files
from handrail.history.objects import Objects, on_disk
from handrail.history.records import FileVersion, Step, taken_back
from handrail.history.repositories import Repository, ids_in
from handrail.history.store import MEGABYTE, Store, all_stores

# Who gets room first. The present is what the next snapshot compares with, and what running calls have changed.
LOST_WORK, PRESENT, TURN_START, ROUTINE = range(4)

_ROUTINE_SHARE = 0.95  # of the room, so that the next call need not collect again
_LEAST_GROWTH = 0.02  # of the room, between two collections of a history that lost work has filled


def enforce_totals(store: Store, config: Config) -> None:
    """Called, without the lock, after a snapshot has added to a store. Mostly it only reads the counters."""
    limits, about = config.checkpoints, store.about()
    room, added = limits.total_mb * MEGABYTE, about.get("added", 0)
    with contextlib.suppress(OSError, git.GitError):  # a later call tries again
        if added > max(room - about.get("size", 0), room * _LEAST_GROWTH):
            with store.lock():
                collect(store, room)
        if added - about.get("added_at_last_sum", 0) > min(MEGABYTE, limits.all_projects_mb * MEGABYTE * _LEAST_GROWTH):
            fit_all_projects(store, limits.all_projects_mb * MEGABYTE)


def size(store: Store) -> int:
    """In bytes, as last measured and with what was added since."""
    about = store.about()
    return int(about.get("size", 0) + about.get("added", 0))


def fit_all_projects(current: Store, room: float) -> None:
    """Routine copies go from every project before any lost work does, each time from the least recently used."""
    sizes = {store: size(store) for store in sorted(all_stores(), key=lambda store: modified(store.log))}
    for least_spared in (PRESENT, LOST_WORK, None):
        for store in sizes:
            if (excess := sum(sizes.values()) - room) <= 0:
                break
            with contextlib.suppress(BlockingIOError), store.lock(wait=False):
                if least_spared != PRESENT and store.root != current.root and not calls.load_all(store):
                    _forget_the_present(store, before=time.time())
                collect(store, sizes[store] - excess, spares_lost_work=least_spared is not None)
                sizes[store] = size(store)
    with current.lock():
        current.note(added_at_last_sum=current.about().get("added", 0))


def expire(store: Store, before: float) -> None:
    """Under the lock, drop what is older than this time. Its content goes at the next collection."""
    files.expire(paths_in(store.path("calls")), time.time() - before)
    steps = store.steps()
    if steps and steps[0].time < before:
        store.rewrite(step for step in steps if step.time >= before)
    _forget_the_present(store, before)


def _forget_the_present(store: Store, before: float) -> None:
    """Of the places that no snapshot has looked at since. The next one there starts afresh."""
    files.expire(paths_in(store.path("inventories")), time.time() - before)
    own = {folder for inventory in inventories(store) for folder in inventory.git_folders.values()}
    in_view = own | set(map(git.common_folder, own))
    for path in paths_in(store.path("repositories")):
        if modified(path) < before and files.read_json(path).get("folder") not in in_view:
            files.remove(path)


class _Claim(Struct):
    """Some objects and mirrors, by their paths, that stay or go together."""

    rank: int
    time: float
    paths: set[str]
    always_stays: bool = False


def collect(store: Store, room: float, *, spares_lost_work: bool = False) -> None:
    """Under the lock, remove what nothing needs, and then what does not fit in `room` bytes."""
    steps, objects = store.steps(), Objects(store)
    _remove_litter(store)
    claims = [*_claims_of_files(store, steps, objects), *_claims_of_mirrors(store, steps, objects)]
    claims.sort(key=lambda claim: (claim.rank, -claim.time))
    newest_loss = next((claim.time for claim in claims if claim.rank == LOST_WORK), None)
    stored = [path for folder in paths_in(store.path("objects")) for path in paths_in(folder)]
    sizes = {path: size_of(path) for path in (*stored, *paths_in(store.path("mirrors")))}
    used = records = sum(size_of(path) for path in paths_in(store.folder) if not path.endswith(("objects", "mirrors")))
    kept: set[str] = set()
    for claim in claims:
        cost = sum(sizes.get(path, 0) for path in claim.paths - kept)
        is_spared = claim.rank == LOST_WORK and (spares_lost_work or claim.time == newest_loss)
        fits = not cost or used + cost <= (room if claim.rank == LOST_WORK else room * _ROUTINE_SHARE)
        if fits or claim.always_stays or claim.rank == PRESENT or is_spared:
            kept |= claim.paths
            used += cost if cost <= room or claim.rank == PRESENT else 0  # or one large loss would evict all others
    for path in sizes.keys() - kept:
        discard(path)
    measured = records + sum(sizes.get(path, 0) for path in kept)
    store.note(size=measured, added=0, added_at_last_sum=0, collected=time.time())


def _remove_litter(store: Store) -> None:
    """What killed writers left."""
    baselines = {each.folder for inventory in inventories(store) for each in inventory.baselines.values()}
    litter = [path for path in paths_in(store.path("baselines")) if path not in baselines]
    for folder in (store.folder, *map(store.path, ("inventories", "repositories", "calls"))):
        litter += [path for path in paths_in(folder) if path.endswith(".tmp")]
    for path in litter:
        discard(path)


def _claims_of_files(store: Store, steps: list[Step], objects: Objects) -> Iterator[_Claim]:
    def paths_of(*versions: FileVersion | None) -> set[str]:
        return {objects.path(id) for version in versions if version for id in objects.parts(version)}

    yield _Claim(PRESENT, 0, paths_of(*(version for _, version in listed_files(store))))
    running = {call.step.id for call in calls.load_all(store)}
    for step in [step for step in steps if step.reverts][-1:]:  # the way back that the user has just been promised
        yield _Claim(TURN_START, step.time, paths_of(*(change.before for change in step.files)), always_stays=True)
    undone, turn, started = taken_back(steps), ("", ""), set()
    for step in steps:
        turn = (step.session, step.turn) if step.session else turn
        for change in step.files:
            is_foreseen = step.is_checkpoint and not step.was_refused and change.before != change.after
            is_first = (key := (turn, step.actor, change.path)) not in started
            started.add(key)
            if change.path in undone.get(step.id, ()) or (change.whose == "output" and change.path not in step.losses):
                rank = ROUTINE
            elif change.before and (is_foreseen or change.path in step.losses):
                rank = LOST_WORK
            else:
                rank = TURN_START if is_first or (step.actor != "claude" and not change.after) else ROUTINE
            yield _Claim(min(rank, PRESENT) if step.id in running else rank, step.time, paths_of(change.before))
            yield _Claim(PRESENT if step.id in running else ROUTINE, step.time, paths_of(change.after))


def _claims_of_mirrors(store: Store, steps: list[Step], objects: Objects) -> Iterator[_Claim]:
    notes = map(files.read_json, paths_in(store.path("repositories")))
    repositories = [Repository(store, note["folder"]) for note in notes if "folder" in note]
    unclaimed = set(paths_in(store.path("mirrors"))) - {each.mirror for each in repositories}
    wanted = _ids_left_to_git(store, steps, objects)
    for repository in repositories:
        repository.compact(wanted)
        yield _Claim(PRESENT, 0, {repository.mirror})
    undone, own = taken_back(steps), worktrees.git_folder(store.root)
    for step in steps:
        for change in step.git:
            if change.kind == "repository" and change.before:
                is_lost, mirror = change.path not in undone.get(step.id, ()), store.path("mirrors", change.before)
                unclaimed.discard(mirror)
                is_own = is_lost and change.folder in (own, os.path.join(store.root, ".git"))
                yield _Claim(LOST_WORK if is_lost else ROUTINE, step.time, {mirror}, always_stays=is_own)
    if unclaimed:
        for folder in (own, *(each.mirror for each in repositories)):
            wanted -= ids_in(folder, wanted)
        yield from (_Claim(LOST_WORK, modified(mirror), {mirror}) for mirror in unclaimed if ids_in(mirror, wanted))


def _ids_left_to_git(store: Store, steps: list[Step], objects: Objects) -> set[str]:
    """The commits, blobs and LFS objects that the steps and the last snapshot name, and that only a git folder has."""
    versions = (version for step in steps for change in step.files for version in (change.before, change.after))
    ids = {each.id for each in versions if each and each.is_copied and not objects.has(each)}
    for inventory in inventories(store):
        ids.update(seen[0] for each in inventory.baselines.values() if each.is_intact() for _, seen in each.items())
    ids = {id.rpartition(":")[2] for id in ids}
    for change in (change for step in steps for change in step.git):
        words = f"{change.name} {change.before} {change.after}".split()
        ids.update(word for word in words if len(word) in (40, 64) and word.isalnum())
    return ids


def size_of(path: str) -> int:
    """The room that a file or a folder takes. A hard link takes none until it is the file's only name."""
    status = files.lstat(path)
    if status and os.path.isdir(path) and not os.path.islink(path):
        return sum(map(size_of, paths_in(path)))
    return on_disk(status.st_size) if status and status.st_nlink == 1 else 0
