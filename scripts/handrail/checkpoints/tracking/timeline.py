"""One folder's latest snapshot, and the calls that are running in it. All the sessions of a project share both.

Each new snapshot is compared with the last, whichever call asks for it, and every change goes to a call that was
running meanwhile. With none running, the change is the user's, and is not recorded.
"""

from __future__ import annotations

import os
import time

from handrail.checkpoints import content, store
from handrail.checkpoints.tracking import snapshot
from handrail.checkpoints.tracking.snapshot import Snapshot
from handrail.core import files
from handrail.core.paths import file_name_for

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from handrail.config.schema import Checkpoints
    from handrail.core.events import Json

VERSION = 1
STORING_SECONDS = 4
# A call that has been running for longer was interrupted, or waits for permission.
_LONGEST_CALL_SECONDS = 900

IN_BACKGROUND = "it changed while a background command was running"
IN_TWO_SESSIONS = "it changed while another session was running a command too"


class Call:
    """A call that may be writing. `paths` are those of an edit tool, which writes nowhere else."""

    def __init__(self, session: str, agent: str, paths: list[str]) -> None:
        self.session = session
        self.agent = agent
        self.paths = paths
        self.started = time.time()
        self.is_in_background = False
        self.changes: list[Json] = []
        self.repositories: dict[str, Json | None] = {}  # those that changed, as they were before


def folder(project: str) -> str:
    return content.folder(project, "tracking", "snapshots")


class Timeline:
    """Use it in a `with` block, which locks it, reads it and saves it. The root may also be a single file."""

    def __init__(self, project: str, root: str, limits: Checkpoints, places: snapshot.Places) -> None:
        self.root = root
        self._path = os.path.join(folder(project), file_name_for(root))
        self._lock = files.Lock(f"{self._path}.lock")
        self._project = project
        self._limits = limits
        self._places = places
        self._pin = f"snapshot of {root}"
        self.calls: dict[str, Call] = {}

    def __enter__(self) -> Timeline:
        self._lock.__enter__()
        try:
            self._load()
        except BaseException as error:
            self.__exit__(type(error))
            raise
        return self

    def __exit__(self, failure: type[BaseException] | None, *details: object) -> None:
        try:
            if failure is None:
                calls = {key: vars(call) for key, call in self.calls.items()}
                files.write_json(f"{self._path}.calls", {"version": VERSION, "time": self._time, "calls": calls})
            elif issubclass(failure, (KeyError, TypeError, AttributeError, ValueError)):
                # What is stored is damaged. The next call starts afresh.
                files.remove(f"{self._path}.calls")
                files.remove(f"{self._path}.json")
        finally:
            self._lock.__exit__()

    def _load(self) -> None:
        stored, state = files.read_json(f"{self._path}.json"), files.read_json(f"{self._path}.calls")
        self._has_snapshot = stored.get("version") == state.get("version") == VERSION
        self.snapshot = Snapshot(stored if self._has_snapshot else None)
        self._time: float = state.get("time", 0)
        for key, fields in state.get("calls", {}).items() if self._has_snapshot else ():
            if fields["started"] > time.time() - store.DAY:
                self.calls[key] = Call("", "", [])
                vars(self.calls[key]).update(fields)

    def update(self, *, ending: str = "", named: Sequence[str] = ()) -> None:
        """Take a snapshot, and hand out the changes since the last.

        `ending` is the call that has just ended, and `named` are the paths of an edit that is about to begin.
        """
        old, since, self._time = self.snapshot, self._time, time.time()
        survey = snapshot.Survey(old, self._places)
        survey.cover(self.root)
        for path in (*named, *(path for call in self.calls.values() for path in call.paths)):
            survey.cover_file(path)
        with content.Writer(self._project, self._limits, seconds=STORING_SECONDS, for_snapshot=True) as writer:
            is_intact = writer.blobs.is_pinned(self._pin)  # else its copies may have been evicted
            room = min(self._limits.max_mb, self._limits.total_mb) * store.MEGABYTE
            new = self.snapshot = snapshot.store(survey, old if is_intact else Snapshot(), writer, room)
            if self._has_snapshot and is_intact and vars(new) == vars(old):
                return
            if self.calls:
                self._hand_out(old, since, ending, writer)
            writer.pin(self._pin, new.blobs())
            files.write_json(f"{self._path}.json", {"version": VERSION, "root": self.root, **vars(new)})

    def release(self, key: str, *, goes_on: bool) -> Call:
        """Take a call out, with its changes so far. If its command `goes_on`, it stays as one in the background."""
        call = self.calls.pop(key)
        if goes_on:
            self.calls[key] = Call(call.session, call.agent, [])
            self.calls[key].is_in_background = True
        return call

    def _hand_out(self, old: Snapshot, since: float, ending: str, writer: content.Writer) -> None:
        from handrail.checkpoints.tracking import compare

        blobs = []
        for change in compare.between(old, self.snapshot, since, self._time):
            suspects = self._suspects(change.path, ending)
            for call in suspects:
                if call.is_in_background:
                    change.doubt = IN_BACKGROUND
                elif len(suspects) > 1:
                    change.doubt = IN_TWO_SESSIONS
                call.changes.append(vars(change))
                blobs += [version["blob"] for version in (change.before, change.after) if version]
        for top in old.repositories.keys() | self.snapshot.repositories.keys():
            before = old.repositories.get(top)
            if before != self.snapshot.repositories.get(top) and old.covers(top) and self.snapshot.covers(top):
                for call in self._suspects(top, ending):
                    call.repositories.setdefault(top, before)
        if blobs := list(filter(None, blobs)):
            writer.pin(f"changes at {self._time}", blobs)

    def _suspects(self, path: str, ending: str) -> list[Call]:
        """The calls that may have changed a path: one for each session that has any."""
        ended = self.calls.get(ending)
        recent: list[Call] = []
        stale: list[Call] = []
        # The call that has just ended certainly ran. It comes last, where it displaces its session's others.
        for call in sorted(self.calls.values(), key=lambda call: (call is ended, call.started)):
            is_recent = call is ended or call.started > self._time - _LONGEST_CALL_SECONDS
            (recent if is_recent or call.is_in_background else stale).append(call)

        def was_refused(edit: Call) -> bool:
            """An agent's edits do not overlap its commands."""
            return bool(ended and not ended.paths and (ended.session, ended.agent) == (edit.session, edit.agent))

        likeliest = (
            [call for call in recent if path in call.paths and not was_refused(call)]
            or [call for call in recent if not call.paths and not call.is_in_background]
            or [call for call in recent if call.is_in_background]
            or [call for call in stale if path in call.paths or not call.paths]
        )
        return list({call.session: call for call in likeliest}.values())


def latest(project: str) -> dict[str, Snapshot]:
    """The latest snapshot of each root."""
    names = [name for name in files.names_in(folder(project)) if name.endswith(".json")]
    stored = [files.read_json(os.path.join(folder(project), name)) for name in names]
    return {each["root"]: Snapshot(each) for each in stored if each.get("version") == VERSION}


def gaps(project: str) -> dict[str, str]:
    """The paths that the project's latest snapshots do not cover, and why."""
    return {path: why for each in latest(project).values() for path, why in each.gaps().items() if os.path.exists(path)}
