"""The files that one agent has edited, with their text from before. Hooks ask it on their idle path.

The state folder holds only a pointer to a private temp folder, where the index and the copies are.
"""

from __future__ import annotations

import os

from handrail.core import files
from handrail.core.annotations import Struct
from handrail.core.events import Event, Json
from handrail.core.paths import file_name_for
from handrail.core.session import Session
from handrail.history import calls

VERSION = 1
FORMAT = "format"
LINT = "lint"


class Edit(Struct):
    """A file's plain text before and after one tool call. None stands for no file."""

    path: str
    before: bytes | None
    after: bytes | None


def reports_edits(event: Event) -> bool:
    """Whether `edits.reported` may have anything to say of the call that has just ended."""
    if event.tool.edits and event.kind == "after_tool":
        return any(edit.cell is None for edit in event.tool.edits)
    return bool(calls.changed_paths(event))


class Journal:
    """Read it at any time. Change it only in a `with` block, which locks it, reads it anew and saves it."""

    def __init__(self, event: Event, purpose: str, agent: str = "") -> None:
        name = agent or file_name_for(event.agent_id)
        self._pointer = Session(event.session_id).path("edits", purpose, name)
        self._load()

    def _load(self) -> None:
        pointer = files.read_json(self._pointer)
        folder = pointer.get("folder", "") if pointer.get("version") == VERSION else ""
        self._folder: str = folder if files.is_mine(folder) else ""  # after a temp cleaner, anyone may have its name
        index = files.read_json(os.path.join(self._folder, "index.json")) if self._folder else {}
        self.paths: list[str] = index.get("paths", [])
        self.fresh: list[str] = index.get("fresh", [])  # edited since the last batch ended
        self.notes: Json = index.get("notes", {})

    def __enter__(self) -> Journal:
        self._lock = files.Lock(f"{self._pointer}.lock")
        self._lock.__enter__()
        self._load()
        return self

    def __exit__(self, *exception: object) -> None:
        try:
            if self.paths or self.notes:
                index = {"paths": self.paths, "fresh": self.fresh, "notes": self.notes}
                files.write_json(self.inside("index.json"), index)
            elif self._folder:
                from handrail.core import scratch

                files.remove(self._pointer)
                scratch.remove(self._folder)
        finally:
            self._lock.__exit__()

    def record(self, edit: Edit) -> None:
        """Add an edit. The first one to a file gives its `before`."""
        is_first = edit.path not in self.paths
        if edit.after == (edit.before if is_first else self._copy(edit.path, "seen")):
            return  # nothing has changed, or a second copy of the hook has recorded it
        self._store(edit.path, "before", edit.before if is_first else self.before(edit.path, edit.before))
        self._store(edit.path, "seen", edit.after)
        if is_first:
            self.paths.append(edit.path)
        if edit.path not in self.fresh:
            self.fresh.append(edit.path)

    def before(self, path: str, now: bytes | None) -> bytes | None:
        """The plain text `now` without Claude's edits. What others changed meanwhile is part of it."""
        before, seen = self._copy(path, "before"), self._copy(path, "seen")
        if before is None or seen is None or now is None or now == seen:
            return before
        from handrail.core.diff import rebase

        return rebase(before, seen, now)

    def is_as_left(self, path: str, text: bytes | None) -> bool:
        """Whether nobody has written to a file since its last recorded edit, apart from trimming its lines."""
        seen = self._copy(path, "seen") or b""
        return [*map(bytes.rstrip, seen.splitlines())] == [*map(bytes.rstrip, (text or b"").splitlines())]

    def forget(self, path: str) -> None:
        self.paths.remove(path)
        for kind in ("before", "seen"):
            self._store(path, kind, None)

    def clear(self) -> None:
        self.paths, self.fresh, self.notes = [], [], {}

    def _copy(self, path: str, kind: str) -> bytes | None:
        name = self.inside(f"{file_name_for(path)}.{kind}")
        return files.read(name) if os.path.exists(name) else None

    def _store(self, path: str, kind: str, text: bytes | None) -> None:
        name = self.inside(f"{file_name_for(path)}.{kind}")
        if text is None:
            files.remove(name)
        else:
            files.write(name, text)

    def inside(self, name: str) -> str:
        """A path in the private folder, which goes when the journal is cleared."""
        if not self._folder:
            from handrail.core import scratch

            self._folder = scratch.create()
            files.write_json(self._pointer, {"version": VERSION, "folder": self._folder})
        return os.path.join(self._folder, name)


def discard(event: Event, purpose: str) -> None:
    """Remove the copies that interrupted turns of this session left, those of subagents too."""
    for name in files.names_in(Session(event.session_id).path("edits", purpose)):
        if "." not in name:
            with Journal(event, purpose, name) as journal:
                journal.clear()
