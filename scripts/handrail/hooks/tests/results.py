"""What is known of the tests in one checkout: the files on which they passed, and one agent's latest failure."""

from __future__ import annotations

import hashlib
import os

from handrail.config.schema import Tests
from handrail.core import files, globs
from handrail.core.events import Event
from handrail.core.paths import base_folder, file_name_for, project_state_path
from handrail.core.session import Session
from handrail.core.worktrees import project_at
from handrail.history import calls
from handrail.history.store import store_of
from handrail.hooks.tests.tree import Tree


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
