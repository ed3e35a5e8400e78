"""What is known of the tests in one checkout: the files on which they passed, and one agent's latest failure."""

from __future__ import annotations

import hashlib
import os
import stat
from collections.abc import Callable

from handrail.config.schema import Tests
from handrail.core import files, git, globs
from handrail.core.events import Event
from handrail.core.paths import base_folder, file_name_for, find_repository, is_repository, project_state_path
from handrail.core.session import Session
from handrail.core.worktrees import project_at
from handrail.history import calls
from handrail.history.objects import blob_id, read_small
from handrail.history.store import store_of
from handrail.host.environment import claude_home, is_in_agent_worktree
from handrail.state import state_folder

MAX_FILES = 100_000  # outside git

# What running the tests leaves behind, in a project that may not ignore it yet.
_LEFTOVERS = (
    *(".git", "node_modules", ".venv", "venv", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache"),
    *(".hypothesis", ".tox", ".coverage", ".DS_Store"),
)


class Results:
    def __init__(self, event: Event, tests: Tests) -> None:
        self._event = event
        self._tests = tests
        self.folder = project_at(os.path.realpath(event.cwd), base_folder(tests.command, event.project))
        session, own = Session(event.session_id), file_name_for(f"{self.folder} {event.teammate or event.agent_id}")
        self._start = session.path("tests", "start")
        self._checked = session.path("tests", f"checked-{own}")
        self._failed = session.path("tests", f"failed-{own}")
        self._passed = project_state_path(self.folder, "tests-passed.json")

    def lock(self) -> files.Lock:
        return files.Lock(f"{self._passed}.lock")

    def tree(self) -> Tree:
        """The files that matter to the tests, as they are now."""
        return Tree(self.folder, self._matters)

    def note_start(self) -> None:
        if not os.path.exists(self._start):
            files.write_json(self._start, {"tree": self.tree().digest})

    def is_as_at_start(self, tree: Tree) -> bool:
        return files.read_json(self._start).get("tree") == tree.digest

    def note_check(self, time: float) -> None:
        files.write_json(self._checked, {"time": time})

    def has_claude_changed_files(self) -> bool:
        """Since this agent's last check, in any turn or subagent. Without track-changes, any change may be Claude's."""
        if not calls.is_tracked(self._event):
            return True
        since = files.read_json(self._checked).get("time", 0)
        steps = (step for step in store_of(self._event.project).steps() if step.session == self._event.session_id)
        changes = (change for step in steps for change in step.files if change.whose not in ("live", "output"))
        return any(change.time >= since and self._matters(change.path) for change in changes)

    def note_pass(self, tree: Tree) -> None:
        files.write_json(self._passed, {"run": self._name(tree)})
        self.forget_failure()

    def have_passed(self, tree: Tree) -> bool:
        return files.read_json(self._passed).get("run") == self._name(tree)

    def note_failure(self, tree: Tree, *, rounds: int) -> None:
        files.write_json(self._failed, {"run": self._name(tree), "rounds": rounds})

    def have_failed(self, tree: Tree) -> bool:
        return files.read_json(self._failed).get("run") == self._name(tree)

    def rounds(self) -> int:
        """How many times in a row this agent has been sent back."""
        return int(files.read_json(self._failed).get("rounds", 0))

    def forget_failure(self) -> None:
        files.remove(self._failed)

    def _matters(self, path: str) -> bool:
        wanted = self._tests.paths
        return not wanted or any(globs.matches(glob, path, self._event.project) for glob in wanted)

    def _name(self, tree: Tree) -> str:
        """Stands for one command on one state of the files. The command may hold a password, and is not stored."""
        return hashlib.sha256(os.fsencode(f"{tree.digest} {self._tests.command}")).hexdigest()


class Tree:
    """`digest` stands for all the files that matter, and `tracked` for those that git tracks.

    In a repository both depend on content alone, so that staging, committing or touching a file changes nothing.
    """

    def __init__(self, folder: str, matters: Callable[[str], bool]) -> None:
        tracked, others = _by_git(folder) if find_repository(folder) else ({}, {})
        if not tracked and not others:  # a repository further up may ignore the whole project
            others = _by_walking(folder)
        self.digest = _digest({**tracked, **others}, folder, matters)
        self.tracked = _digest(tracked, folder, matters)


def _digest(versions: dict[str, str], folder: str, matters: Callable[[str], bool]) -> str:
    present = (name for name, version in versions.items() if version and matters(os.path.join(folder, name)))
    listed = "\0".join(f"{versions[name]} {name}" for name in sorted(present))
    return hashlib.sha256(os.fsencode(listed)).hexdigest()


def _by_git(folder: str) -> tuple[dict[str, str], dict[str, str]]:
    """The version of each tracked file, and of each that is neither tracked nor ignored."""
    tracked = {}
    for entry in git.split(git.run(folder, "ls-files", "-z", "--stage", timeout=20)):
        fields, _, name = entry.partition("\t")
        mode, blob, _ = fields.split()
        tracked.update(_versions(folder, name) if mode == git.SUBMODULE_MODE else {name: f"{mode} {blob}"})
    others: dict[str, str] = {}
    leftovers = [f"--exclude={name}" for name in _LEFTOVERS]
    listing = git.run(folder, "ls-files", "-z", "--modified", "--others", "--exclude-standard", *leftovers, timeout=20)
    for name in (entry.rstrip("/") for entry in git.split(listing)):  # a nested repository ends in a slash
        (tracked if name in tracked else others).update(_versions(folder, name))
    return tracked, others


def _versions(folder: str, name: str) -> dict[str, str]:
    """The version of a file, or of each file in a nested repository."""
    path = os.path.join(folder, name)
    # A worktree's files belong to whoever works there, and are tested there.
    if os.path.islink(path) or not is_repository(path) or is_in_agent_worktree(name):
        return {name: _version(path)}
    tracked, others = _by_git(path)
    return {name: "", **{f"{name}/{inner}": version for inner, version in {**tracked, **others}.items()}}


def _version(path: str, *, by_content: bool = True) -> str:
    """A file's mode and id as git would store them, or else its size and time. A missing file or a folder has none."""
    status = files.lstat(path)
    if not status or stat.S_ISDIR(status.st_mode):
        return ""
    if by_content and stat.S_ISLNK(status.st_mode):
        return f"120000 {blob_id(os.fsencode(os.readlink(path)))}"
    if by_content and (data := read_small(path)) is not None:
        return f"{'100755' if status.st_mode & stat.S_IXUSR else '100644'} {blob_id(data)}"
    return f"{status.st_mode} {status.st_size} {status.st_mtime_ns}"


def _by_walking(folder: str) -> dict[str, str]:
    own = (state_folder(), claude_home())  # they change with every event, and may lie below the project
    versions: dict[str, str] = {}
    for top, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name not in _LEFTOVERS and os.path.join(top, name) not in own]
        paths = [os.path.join(top, name) for name in names if name not in _LEFTOVERS]
        versions.update({path: _version(path, by_content=False) for path in paths})
        if len(versions) > MAX_FILES:
            raise OSError(f"{folder} has more than {MAX_FILES:,} files, and no git repository to say which matter")
    return versions
