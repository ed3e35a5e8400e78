"""What `undo`, `rewind` and `diff` are about: which steps, and which of their changes."""

from __future__ import annotations

import copy
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from handrail.core import git
from handrail.core.paths import is_within
from handrail.core.text import count, printable
from handrail.history import losses, remains
from handrail.history.attribution import data_folder_of
from handrail.history.objects import Objects
from handrail.history.records import GitChange, PathChange, Step, runs, taken_back
from handrail.history.store import HistoryError

IN_DOUBT = "it may not be Claude's change. To take it back too, add --force"
IS_LIVE = "its own program writes to it. To take it back too, name it"


@dataclass
class Selection:
    title: str
    steps: list[Step]  # oldest first, each with only the changes to take back
    kept: dict[str, str] = field(default_factory=dict)  # the paths whose change stays on purpose, and why
    again: list[str] = field(default_factory=list)  # the arguments that mean exactly this, whatever happens next


def when(moment: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(moment))


class Selector:
    """With `paths`, only changes at or below them count. With `force`, so do the changes in doubt."""

    def __init__(self, steps: list[Step], objects: Objects, paths: Sequence[str] = (), *, force: bool = False) -> None:
        self._steps = steps
        self._objects = objects
        self._paths = paths
        self._force = force
        self._taken_back = taken_back(steps)

    def find(self, number: int) -> Step:
        for step in self._steps:
            if step.id == number:
                return step
        raise HistoryError(f"there is no step {number}. It may have expired: `history` lists the rest.")

    def whole(self, number: int) -> Selection:
        step = self.find(number)
        return Selection(_title(step), [self._within_paths(step)])

    def undoing(self, number: int) -> Selection:
        """One step, by anyone."""
        step = self.find(number)
        if step.is_checkpoint and not step.is_finished:
            step = _as_foreseen(step)
        part = self._within_paths(step)
        if self._paths and not (part.paths or part.git):
            raise HistoryError(f"step {number} changed nothing at {printable(self._paths[0])}.")
        # Beside what a command names, a row in a database is the work of an app that was running.
        own = {change.whose for change in step.files} - {"live"}
        takes_live = not own or not own <= {"named", "written", "doubt"}

        def reason_to_keep(change: PathChange) -> str:
            if self._paths or self._force or self._destroyed(change, step):
                return ""
            whose = step.whose(change)
            return IN_DOUBT if whose == "doubt" else IS_LIVE if whose == "live" and not takes_live else ""

        return self._select(_title(step), [part], reason_to_keep, [str(number), *self._paths])

    def candidates_for_undo(self, checkout: str) -> Iterator[tuple[Selection, list[str]]]:
        """What a plain `undo` may mean, likeliest first, each with the paths and git names that it would mend.

        An undo's own step is none, so that undoing again goes further back instead of to and fro. The steps in
        `checkout` come before those of other worktrees.
        """
        steps = [self._remaining(step) for step in reversed(self._steps) if not step.reverts]
        steps.sort(key=lambda step: not is_within(step.checkout or checkout, checkout))
        for harm in (self._told_losses, self._lost_work, self._anything_destroyed):
            for step in steps:
                if not (names := harm(step)):
                    continue
                if step.actor == "user":  # their other changes of that time have nothing to do with it
                    gone = [each for each in step.paths if each.path in names or (each.is_folder and not each.after)]
                    part = step.only(gone, [each for each in step.git if each.name in names or each.kind == "index"])
                    yield self._select(_title(step), [part], lambda _: "", [str(step.id), *names]), names
                else:
                    yield self.undoing(step.id), names

    def _told_losses(self, step: Step) -> list[str]:
        names = [*(change.path for change in step.files), *(change.name for change in step.git)]
        return [name for name in names if name in step.losses]

    def _lost_work(self, step: Step) -> list[str]:
        """What a step deleted or overwrote of unsaved work, other than by an edit tool."""
        if step.is_edit or step.actor == "handrail":
            return []
        moved = {change.after.id for change in step.files if change.after}
        return [
            change.path
            for change in step.files
            if change.before and change.before.id not in moved and change.whose not in ("output", "git")
            if (self._destroyed(change, step) or self._overwrote(change, step))
            and losses.is_unsaved(change, step, self._objects)
        ]

    def _anything_destroyed(self, step: Step) -> list[str]:
        if step.is_edit and not self._paths:
            return []
        destroyed = [each.path for each in step.files if each.whose != "git" and self._destroyed(each, step)]
        return destroyed + [each.name for each in step.git if each.kind != "index" and not each.after]

    def _overwrote(self, change: PathChange, step: Step) -> bool:
        """Whether a command of Claude's replaced some of a file. When the user does that, it is an edit."""
        if step.whose(change) not in ("written", "named", "program") and not (self._paths and step.actor == "claude"):
            return False
        old, new = self._objects.read(change.before), self._objects.read(change.after)
        return old is None or new is None or not remains.lines(old) <= remains.lines(new)

    def _destroyed(self, change: PathChange, step: Step) -> bool:
        if change.is_folder:
            return change.after is None
        return change.path in step.losses or bool(losses.fate(change, step, self._objects))

    def rewinding(self, checkout: str, session: str, turns: int, after: float | None) -> Selection:
        """Claude's last turns that have something to take back or, with `after`, all that it did since that time."""
        by_turn: dict[tuple[str, str], list[Step]] = {}
        for step in self._steps:
            is_here = session or self._paths or is_within(step.checkout, checkout)
            if step.session and is_here and step.session.startswith(session) and (after is None or step.time > after):
                by_turn.setdefault((step.session, step.turn), []).append(step)
        chosen: list[list[Step]] = []
        for steps in sorted(by_turn.values(), key=lambda steps: -steps[-1].time):
            steps = [self._remaining(step) for step in steps]
            own = self._select("", steps, self._reason_to_keep_in_rewind(steps), []).steps
            if runs(change for step in own for change in step.files) or any(step.git for step in own):
                chosen.append(steps)
                if after is None and len(chosen) == turns:
                    break
        steps = sorted((step for turn in chosen for step in turn), key=lambda step: step.time)
        if not steps:
            return Selection("", [])
        extent = "turn of" if len(chosen) == 1 else f"{count(len(chosen), 'turn')} up to"
        prompt = f": {printable(steps[-1].prompt, 80)}" if len(chosen) == 1 and steps[-1].prompt else ""
        earlier = max(
            (step for step in self._steps if step.time < steps[0].time), key=lambda step: step.time, default=None
        )
        sessions = {step.session for step in steps}
        again = ["--to", str(earlier.id if earlier else 0), *(["--session", *sessions] if len(sessions) == 1 else [])]
        title = f"Claude's {extent} {when(steps[-1].time)}{prompt}"
        return self._select(title, steps, self._reason_to_keep_in_rewind(steps), [*again, *self._paths])

    def _reason_to_keep_in_rewind(self, steps: list[Step]) -> Callable[[PathChange], str | None]:
        """Doubt does no harm: it brings back what was destroyed, and removes nothing."""
        step_of = {change: step for step in steps for change in step.paths}

        def reason_to_keep(change: PathChange) -> str | None:
            step = step_of[change]
            whose = step.whose(change)
            if whose in ("live", "output") and (self._is_named(change.path) or change.path in step.losses):
                return ""
            if whose == "doubt" and not self._force and not self._destroyed(change, step):
                return IN_DOUBT
            return None if whose == "output" else IS_LIVE if whose == "live" else ""

        return reason_to_keep

    def _is_named(self, path: str) -> bool:
        """`rewind .` does not name the database."""
        return path in self._paths or any(each in self._paths for each in [data_folder_of(path, ())] if each)

    def _select(
        self, title: str, steps: list[Step], reason_to_keep: Callable[[PathChange], str | None], again: list[str]
    ) -> Selection:
        """`reason_to_keep` is "" for a change that is taken back, and None for one that stays without a word."""
        selection = Selection(title, [], again=again)
        changed = {change.path for step in steps for change in step.paths}
        for step in steps:
            reasons = {change: reason_to_keep(change) for change in step.paths}
            for change, reason in reasons.items():
                if reason and not change.is_folder:
                    selection.kept[data_folder_of(change.path, changed) or change.path] = reason
            in_git = [change for change in step.git if self._takes(change, step)]
            selection.steps.append(step.only((change for change, reason in reasons.items() if reason == ""), in_git))
        return selection

    def _takes(self, change: GitChange, step: Step) -> bool:
        is_harm = change.after is None or change.name in step.losses or change.kind == "repository"
        has_lost_commits = any(each.name in step.losses for each in step.git)
        return step.whose(change) != "doubt" or self._force or has_lost_commits or (is_harm and bool(change.before))

    def _within_paths(self, step: Step) -> Step:
        """With paths, no ref or stash is meant."""
        if not self._paths:
            return step

        def is_meant(path: str) -> bool:
            return any(is_within(path, each) for each in self._paths)

        is_head_moved = any(head.before != head.after for head in step.heads)
        in_git = (
            each for each in step.git if each.kind == "repository" or (each.kind == "index" and not is_head_moved)
        )
        return step.only(
            (each for each in step.paths if is_meant(each.path)), (each for each in in_git if is_meant(each.name))
        )

    def _remaining(self, step: Step) -> Step:
        part, done = self._within_paths(step), self._taken_back.get(step.id)
        if not done:
            return part
        return part.only(
            (each for each in part.paths if each.path not in done), (each for each in part.git if each.name not in done)
        )


def _as_foreseen(step: Step) -> Step:
    """Where only the guard runs, no call is seen to end. What it names, and git's part, is still its doing.

    That does not hold for git's part once a commit has been made since.
    """
    try:
        heads = (head for head in step.heads if head.after not in ("", head.before))
        is_later = any(
            int(git.run_in(each.folder, "log", "-1", "--format=%ct", each.after)) > step.started for each in heads
        )
    except git.GitError:
        is_later = True
    part = step.only(map(copy.copy, step.paths), map(copy.copy, step.git))
    part.is_finished = True
    for change in part.paths:
        if change.whose == "program" or (change.whose == "git" and is_later):
            change.whose = "doubt"
    for git_change in part.git if is_later else ():
        git_change.whose = "doubt"
    return part


def _title(step: Step) -> str:
    return f"Step {step.id}, {when(step.time)}: {printable(step.command or 'changes between calls', 200)}"
