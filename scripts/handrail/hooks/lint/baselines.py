"""What a project-wide checker found in its last runs, so that an old error does not cost a second run each time.

A baseline is a run's findings and the state that it saw: a commit, and a digest of each file that differed from it.
It speaks for some edits only if it saw the very texts that they began from. Messages are kept as digests too.
"""

from __future__ import annotations

import hashlib
import os
from typing import Any

from handrail.core import files, git, textfile
from handrail.core.paths import is_repository
from handrail.hooks.lint.compare import Changes, gist, introduced
from handrail.toolchain.checkers.base import Checker, Overlay
from handrail.toolchain.findings import SYNTAX, Finding

MAX_READ_FILES = 1000
_UNREAD = "unread"


class Baselines:
    """Make it before the checker runs, while holding the lock of its cache."""

    def __init__(self, checker: Checker, changes: Changes) -> None:
        self._path = f"{checker.cache}.baselines"
        self._top = checker.context.top
        self._changes = changes
        self._state = self._look()
        kept = files.read_json(self._path).get("baselines", [])
        self._fitting = [baseline for baseline in kept if self._fits(baseline)][:1]

    def cover(self, findings: list[Finding]) -> bool:
        """Whether all of these were there before the edits."""
        old = [Finding(*row) for baseline in self._fitting for row in baseline["findings"]]
        return not introduced(old, list(map(_veiled, findings)), self._changes)

    def keep(self, *runs: tuple[list[Finding], Overlay]) -> None:
        """Keep the run with the edits for the next turn, and the one without them for the rest of this turn."""
        if not any(findings for findings, _ in runs):
            files.remove(self._path)
        elif self._state and self._state == self._look():  # else nobody knows which texts the checker saw
            head, texts = self._state
            new = [
                {
                    "head": head,
                    "texts": {**texts, **{path: _digest(text) for path, text in overlay.items()}},
                    # What a syntax or compile error hid is not known.
                    "findings": [_veiled(it) for it in findings if it.code != SYNTAX and not it.hides_others],
                }
                for findings, overlay in runs
            ]
            files.write_json(self._path, {"baselines": [*new, *self._fitting][:2]})

    def _fits(self, baseline: dict[str, Any]) -> bool:
        def seen(path: str) -> object:
            if path in baseline["texts"]:
                return baseline["texts"][path]
            return _digest(git.blob(self._top, baseline["head"], path)) if baseline["head"] else None

        return all(seen(path) == _digest(change.before) for path, change in self._changes.items())

    def _look(self) -> tuple[str | None, dict[str, str | None]] | None:
        head, names = None, []
        if is_repository(self._top):
            try:
                status = git.status(self._top, untracked="all")
            except git.GitError:
                return None
            head, names = status.head, [*(change.name for change in status.changes), *status.untracked]
        paths = list(dict.fromkeys([*self._changes, *(os.path.normpath(f"{self._top}/{name}") for name in names)]))
        read = {path: _digest(textfile.read(path)) for path in paths[:MAX_READ_FILES] if os.access(path, os.R_OK)}
        return head, {path: read.get(path, _UNREAD if os.path.lexists(path) else None) for path in paths}


def _veiled(finding: Finding) -> Finding:
    return finding._replace(message=_digest(gist(finding)[2].encode(errors="replace")) or "")


def _digest(text: bytes | None) -> str | None:
    return None if text is None else hashlib.sha256(textfile.plain(text)).hexdigest()[:32]
