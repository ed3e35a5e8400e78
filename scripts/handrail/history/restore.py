"""The one restorer. It snapshots, carries out a plan, and records that as a step, which can be taken back in turn."""

from __future__ import annotations

import contextlib
import os
import shutil
import stat
import sys
import time
from collections.abc import Iterator

from handrail.config import Config
from handrail.core import files, git
from handrail.core.paths import ancestors
from handrail.history import databases, repositories
from handrail.history.objects import DamagedError
from handrail.history.plan import Plan, stamp_of
from handrail.history.recording import Scope, recording
from handrail.history.records import FileVersion, GitChange, Step, grouped
from handrail.history.repositories import STASH, SUBMODULES, SYMBOLIC, ids_in, with_mirrors
from handrail.history.store import DAY, HistoryError, Store


def carry_out(plan: Plan, store: Store, config: Config, command: str) -> tuple[int, dict[str, str]]:
    """The number of its step, and what failed. Raises OSError, with nothing changed, if it cannot snapshot first."""
    written = [path for path in plan.files if ".git" not in path.split(os.sep)]
    folders = sorted({store.root, *(plan.git.tops.get(each.folder, store.root) for each in plan.git.changes)})
    with recording(store, config) as recorder:
        before = recorder.snapshot(Scope(folders, set(written) - plan.uncopied_moves.keys(), at_any_size=True))
        for path, outcome in plan.files.items():
            if stamp_of(path) != outcome.stamp and not outcome.is_forced:
                raise HistoryError(f"{path} has changed since the preview, so nothing was changed. Run it again.")
        replaced = {path for path, outcome in plan.files.items() if outcome.now and path not in plan.uncopied_moves}
        if unsaved := before.gaps().keys() & replaced:
            raise HistoryError(f"cannot save {min(unsaved)} before replacing it, so nothing was changed.")
        step = Step(0, "handrail")
        step.command, step.started, step.reverts = command, time.time(), [each.id for each in plan.steps]
        step.settled, step.moves = plan.settled(), plan.moves
        try:
            failures = apply(plan, store, command)
            step.is_finished = plan.is_whole and not failures
        finally:
            with contextlib.suppress(OSError):  # the next snapshot then finds the same changes
                recorder.record_own(step, Scope(folders, written, replaced=plan.git.replaced), plan.files)
                store.note(last_revert=step.time)
    return step.id, failures


def apply(plan: Plan, store: Store, command: str) -> dict[str, str]:
    """Do as much as can be done. Returns what failed, and why."""
    failures: dict[str, str] = {}

    @contextlib.contextmanager
    def attempt(subject: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            failures[subject] = error.strerror or str(error)
        except (git.GitError, DamagedError) as error:
            failures[subject] = str(error)

    by_folder = sorted(grouped((change.folder, change) for change in plan.git.changes).items())
    for folder, changes in by_folder:
        if changes[0].kind == "repository":
            with attempt(folder):
                _replace_repository(folder, changes[0].after and store.path("mirrors", changes[0].after))

    for folder in sorted(plan.folders):
        if not os.path.islink(folder) and os.path.isdir(folder) and not os.access(folder, os.R_OK | os.W_OK | os.X_OK):
            with attempt(folder):
                os.chmod(folder, os.stat(folder).st_mode | stat.S_IRWXU)
    going = [path for path, outcome in plan.files.items() if outcome.wanted is None]
    for path in sorted(going, key=plan.uncopied_moves.__contains__):  # a removal may make way for a rename
        with attempt(path):
            if new_path := plan.uncopied_moves.get(path):
                _make_folder(os.path.dirname(new_path))
                shutil.move(path, new_path)
            else:
                _remove(path)
    for folder in sorted(plan.folders, reverse=True):
        if plan.folders[folder] is None and not os.path.islink(folder):
            with contextlib.suppress(OSError):  # it has something else in it
                os.rmdir(folder)
    renamed = set(plan.uncopied_moves.values())
    wanted = {path: each.wanted for path, each in plan.files.items() if each.wanted and path not in renamed}
    for path, version in plan.objects.prefetching(wanted):
        with attempt(path):
            _write(path, version, plan)
    # Last and from the inside out, as a folder's own mode may forbid writing to it.
    for folder, mode in sorted(plan.folders.items(), reverse=True):
        if mode and os.path.realpath(folder) == folder and not os.path.isfile(folder):
            with attempt(folder):
                _make_folder(folder)
                os.chmod(folder, stat.S_IMODE(mode))

    for folder, changes in by_folder:
        if changes[0].kind != "repository":
            with attempt(folder):
                _set_in_git(folder, plan.git.tops.get(folder, ""), changes, store, command)
    return failures


def keep_old_commits(plan: Plan, store: Store) -> None:
    """Where a ref stays, the user is given its old commit. git may have pruned that."""
    for folder, commit in plan.git.left_behind:
        with contextlib.suppress(git.GitError):
            _import_objects(folder, [commit], store)


def _remove(path: str) -> None:
    for each in [*databases.journals(path), path] if databases.is_database(path) else [path]:
        files.remove(each)
    if repositories.is_of_an_operation(path):
        with contextlib.suppress(OSError):  # git takes even an empty folder for a rebase that is under way
            os.removedirs(os.path.dirname(path))


def _make_folder(folder: str) -> None:
    for each in reversed(ancestors(folder)):
        if not os.path.lexists(each):
            os.mkdir(each)
            _give_owner(each, like=os.path.dirname(each))


def _give_owner(path: str, like: str) -> None:
    """In a container, root works on a user's files."""
    if sys.platform != "win32" and os.geteuid() == 0:
        owner = os.lstat(like)
        with contextlib.suppress(OSError):
            os.chown(path, owner.st_uid, owner.st_gid, follow_symlinks=False)


def _write(path: str, version: FileVersion, plan: Plan) -> None:
    folder = os.path.dirname(path)
    if os.path.realpath(folder) != folder:
        raise OSError("a folder on its way is now a link")
    _make_folder(folder)
    if os.path.isdir(path) and not os.path.islink(path):
        for empty, _, _ in os.walk(path, topdown=False):
            os.rmdir(empty)
    if databases.has_journal(path) and databases.restore_in_place(path, plan.objects.chunks(version)):
        os.chmod(path, stat.S_IMODE(version.mode))
        return
    with files.Replacement(path) as temporary:
        if version.is_link:
            os.symlink(os.fsdecode(b"".join(plan.objects.chunks(version))), temporary)
        else:
            with open(temporary, "xb", opener=files.open_private) as file:
                file.writelines(plan.objects.chunks(version))
        _give_owner(temporary, like=path if plan.files[path].now else folder)
        if not version.is_link:
            os.chmod(temporary, stat.S_IMODE(version.mode))
        for journal in databases.journals(path) if databases.is_database(temporary) else ():
            files.remove(journal)  # another database's journal would corrupt it


def _replace_repository(folder: str, mirror: str | None) -> None:
    """The new git folder is built aside, so that a failure leaves the old one."""
    new, old = (f"{folder}.handrail-{os.urandom(4).hex()}" for _ in range(2))
    try:
        for parent, _, names in os.walk(mirror) if mirror else ():
            _make_folder(target := new + parent[len(mirror or "") :])
            for name in names:
                shutil.copy2(os.path.join(parent, name), os.path.join(target, name), follow_symlinks=False)
                _give_owner(os.path.join(target, name), like=target)
        if os.path.lexists(folder):
            os.rename(folder, old)
        if mirror:
            os.rename(new, folder)
        if mirror and os.path.isdir(submodules := os.path.join(old, SUBMODULES)):
            os.rename(submodules, os.path.join(folder, SUBMODULES))
    finally:
        files.remove_tree(new)
    files.remove_tree(old)


def _set_in_git(folder: str, top: str, changes: list[GitChange], store: Store, command: str) -> None:
    refs, stashes, index = ([each for each in changes if each.kind == kind] for kind in ("ref", "stash", "index"))
    commits = [each.after for each in refs if each.after and not each.after.startswith(SYMBOLIC)]
    entries = [line.split() for each in index if each.after for line in each.after.split("\n")]
    blobs = [blob for _, mode, blob, _ in entries if mode != git.SUBMODULE_MODE]
    _import_objects(folder, [*commits, *(each.name for each in stashes if each.after), *blobs], store)
    # Names are freed first, since a branch `a` and a branch `a/b` cannot both exist.
    for change in sorted(refs, key=lambda change: change.after is not None):
        # git checks the old value, and refuses if the ref has moved since the plan was made.
        expected = () if (change.before or "").startswith(SYMBOLIC) else (change.before or "",)
        if change.after is None:
            git.run_in(folder, "update-ref", "--no-deref", "-d", change.name, *expected)
        elif change.after.startswith(SYMBOLIC):
            git.run_in(folder, "symbolic-ref", "-m", command, change.name, change.after.removeprefix(SYMBOLIC))
        else:
            git.run_in(folder, "update-ref", "--no-deref", "-m", command, change.name, change.after, *expected)
    if stashes:
        _set_stashes(folder, stashes)
    if index:
        _set_index(folder, top, index)


def _import_objects(folder: str, ids: list[str], store: Store) -> None:
    """Give a repository those of these objects, and of all that they lead to, which it has pruned."""
    if ids:
        tips = git.run_in(folder, "for-each-ref", "--format=^%(objectname)")
        asked = "".join(f"{id}\n" for id in ids).encode() + tips
        env = with_mirrors(store)
        pack = git.run_in(folder, "pack-objects", "--revs", "--stdout", stdin=asked, env=env, timeout=DAY)
        git.run_in(folder, "unpack-objects", "-q", stdin=pack, timeout=DAY)


def _set_stashes(folder: str, changes: list[GitChange]) -> None:
    """git can only add on top, so the list is made anew. One that returns goes above those that were below it."""
    values = {**repositories.read_state(folder).stashes, **{change.name: change.after or "" for change in changes}}
    returning = [change.name for change in changes if change.after]
    order = [commit for commit, value in values.items() if value and commit not in returning]
    below = {commit: "".join(values[commit].split("\n")[2:]).split() for commit in returning}
    for commit in sorted(returning, key=lambda commit: len(below[commit])):
        order.insert(next((at for at, each in enumerate(order) if each in below[commit]), len(order)), commit)
    git.run_in(folder, "update-ref", "-d", STASH)
    for commit in reversed(order):
        date, message, *_ = values[commit].split("\n")
        env = {"GIT_COMMITTER_DATE": date}
        git.run_in(folder, "update-ref", "--create-reflog", "-m", message, STASH, commit, env=env)


def _set_index(folder: str, top: str, changes: list[GitChange]) -> None:
    def update(*arguments: str, lines: list[str]) -> None:
        if lines:
            git.run_in(folder, *arguments, top=top, stdin=os.fsencode("\0".join([*lines, ""])), timeout=DAY)

    no_object = "0" * len((changes[0].before or changes[0].after or "").split()[2])
    removals, entries, skipped, assumed, announced = [], [], [], [], []
    for change in changes:
        name = os.path.relpath(change.name, top).replace(os.sep, "/")
        removals.append(f"0 {no_object}\t{name}")
        for flag, mode, blob, stage in map(str.split, change.after.split("\n") if change.after else ()):
            if git.is_blob(b"", blob) and _was_only_announced(folder, name, change.name):
                announced.append(name)
                continue
            entries.append(f"{mode} {blob} {stage}\t{name}")
            skipped += [name] if flag in "Ss" else []
            assumed += [name] if flag.islower() else []
    update("update-index", "--add", "--replace", "-z", "--index-info", lines=removals + entries)
    update("update-index", "--skip-worktree", "-z", "--stdin", lines=skipped)
    update("update-index", "--assume-unchanged", "-z", "--stdin", lines=assumed)
    update("--literal-pathspecs", "add", "-N", "-f", "--pathspec-from-file=-", "--pathspec-file-nul", lines=announced)
    # The new entries know no timestamps, and until they do, git's plumbing takes their files for changed.
    with contextlib.suppress(git.RefusedError):
        git.run_in(folder, "update-index", "-q", "--unmerged", "--refresh", top=top, timeout=DAY)


def _was_only_announced(folder: str, name: str, path: str) -> bool:
    """git lists an entry of `git add --intent-to-add` as an empty file."""
    has_content = os.path.isfile(path) and os.path.getsize(path) > 0
    return has_content and not ids_in(folder, [f"HEAD:{name}"])
