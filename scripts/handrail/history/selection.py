"""What `undo`, `rewind` and `diff` are about: which steps, and which of their changes."""

from __future__ import annotations

import copy
import functools
import os
import time
from collections.abc import Callable, Iterator, Sequence

from handrail.core import diff
from handrail.core.annotations import Optional, Struct
from handrail.core.paths import is_within, is_within_any
from handrail.core.text import count, printable
from handrail.history import losses, remains, renames
from handrail.history.databases import data_folder_of
from handrail.history.objects import Objects
from handrail.history.records import FileVersion, GitChange, PathChange, Step, grouped, runs, taken_back
from handrail.history.repositories import ask
from handrail.history.store import HistoryError
from handrail.history.survivors import Survivors

# A policy says why a change stays, in words for the user if it is worth any. With None, the change is taken back.
Policy = Callable[[PathChange, Step], Optional[str]]
_IN_DOUBT = "it may not be Claude's change. To take it back too, add --force"
_LIVE = "its own program writes to it. To take it back too, name it"
_OUTPUT = ""


class Selection(Struct):
    title: str
    steps: list[Step]  # oldest first, each with only the changes to take back
    kept: dict[str, str]  # the paths whose change stays on purpose, and why
    again: Sequence[str] = ()  # the arguments that mean exactly this, whatever happens next


def when(moment: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(moment))


class Selector:
    """With `paths`, only changes at or below them count. With `force`, so do the changes in doubt."""

    def __init__(self, steps: list[Step], objects: Objects, paths: Sequence[str] = (), *, force: bool = False) -> None:
        self._steps = steps
        self._objects = objects
        self._paths = paths
        self._earlier_names = renames.earlier_names(paths, steps)
        self._force = force
        self.taken_back = taken_back(steps)
        self._survivors = functools.lru_cache(maxsize=1)(lambda step: Survivors(step, objects))

    def find(self, number: int) -> Step:
        for step in self._steps:
            if step.id == number:
                return step
        raise HistoryError(f"there is no step {number}. It may have expired: `history` lists the rest.")

    def undoing(self, number: int) -> Selection:
        """One step, by anyone."""
        step = _as_foreseen(self.find(number))
        part = self.within_paths(step)
        if self._paths and not (part.paths or part.git):
            raise HistoryError(f"step {number} changed nothing at {printable(self._paths[0])}.")
        # Beside what a command names, a row in a database is the work of an app that was running.
        others = {change.whose for change in step.files} - {"live"}
        keeps_live = bool(others) and others <= {"named", "written", "doubt"}

        def policy(change: PathChange, step: Step) -> str | None:
            whose = step.whose(change)
            is_meant = self._paths or self._force or not (whose == "doubt" or (whose == "live" and keeps_live))
            if is_meant or change.path in step.losses or self._destroyed(change, step):
                return None
            return _IN_DOUBT if whose == "doubt" else _LIVE

        return self._select(_title(step), [part, *self._tidyings(part)], policy, [str(number), *self._paths])

    def _tidyings(self, step: Step) -> Iterator[Step]:
        """What handrail's own hooks made of a step's files. That is no later work, and goes too if it is in the way."""
        made = {change.path: change for change in step.files}

        def is_in_the_way(tidying: PathChange) -> bool:
            if not (change := made.get(tidying.path)) or change.after != tidying.before:
                return False
            base, tidied, earlier = map(self._objects.read, (change.after, tidying.after, change.before))
            return base is None or tidied is None or earlier is None or diff.merge(base, tidied, earlier) is None

        later = (each for each in self._steps if each.actor == "handrail" and each.time > step.time)
        for hook in (self._remaining(each) for each in later if not each.reverts):
            if changes := list(filter(is_in_the_way, hook.paths)):
                yield hook.only(changes, ())

    def candidates_for_undo(self, checkout: str) -> Iterator[tuple[Selection, list[str]]]:
        """What a plain `undo` may mean, likeliest first, each with the paths and git names that it would mend.

        An undo's own step is none, so that undoing again goes further back instead of to and fro. The steps in
        `checkout` come before those of other worktrees.
        """
        steps = [self._remaining(_as_foreseen(step)) for step in reversed(self._steps) if not step.reverts]
        steps.sort(key=lambda step: not is_within(step.checkout or checkout, checkout))
        made = (change for step in self._steps if not step.reverts for change in step.files)
        last_made = {(change.path, change.after.id): change.time for change in made if change.after}

        def repaired(step: Step) -> set[str]:
            old = ((change.path, change.before.id) for change in step.files if change.before)
            return {path for path, id in old if last_made.get((path, id), 0) > step.time}

        for harm in (lambda step: step.losses.keys() & step.names, self._lost_work, self._anything_destroyed):
            for step in steps:
                if not (harmed := set(harm(step))) or not (names := sorted(harmed - repaired(step))):
                    continue
                if step.actor == "user":  # their other changes of that time have nothing to do with it
                    gone = [each for each in step.paths if each.path in names or (each.is_folder and not each.after)]
                    part = step.only(gone, [each for each in step.git if each.name in names])
                    again = [str(step.id), *names] if all(map(os.path.isabs, names)) else []
                    yield Selection(_title(step), [part], kept={}, again=again), names
                else:
                    yield self.undoing(step.id), names

    def _lost_work(self, step: Step) -> list[str]:
        """What a step deleted or overwrote of unsaved work, other than by an edit tool."""
        if step.is_edit or step.actor == "handrail":
            return []
        copied = {change.after.id for change in step.files if change.after}
        return [
            change.path
            for change in step.files
            if (before := change.before) and before.size and before.id not in copied
            if change.whose not in ("output", "git")
            and (self._destroyed(change, step) or self._overwrote(change, step))
            if not self._survivors(step).is_committed(change.path, before)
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
        return not self._has_all_lines(change.after, of=change.before)

    def _has_all_lines(self, version: FileVersion | None, *, of: FileVersion | None) -> bool:
        if of is None or not of.size:
            return True
        whole, part = self._objects.read(version), self._objects.read(of)
        return whole is not None and part is not None and remains.lines(part) <= remains.lines(whole)

    def _destroyed(self, change: PathChange, step: Step) -> bool:
        if change.is_folder:
            return change.after is None
        return change.path in step.losses or bool(losses.fate(change, self._survivors(step)))

    def rewinding(self, checkout: str, session: str, turns: int | None, after: float, until: float) -> Selection:
        """Of Claude's steps in a span of time, the last turns that have something to take back, or all."""
        in_span = (step for step in self._steps if step.session and after < step.time <= until)
        here = (step for step in in_span if session or self._paths or _touches(step, checkout))
        meant = (self._remaining(step) for step in here if step.session.startswith(session))
        by_turn = grouped(((step.session, step.turn), step) for step in meant)
        chosen: list[list[Step]] = []
        passed_over: dict[str, str] = {}
        counted = 0
        for steps in sorted(by_turn.values(), key=lambda steps: -steps[-1].time):
            turn = self._select("", steps, self._in_rewind, [])
            has_files = bool(runs(change for step in turn.steps for change in step.files))
            if has_files or any(step.git for step in turn.steps):
                chosen.append(steps)
                counted += has_files or any(step.losses for step in turn.steps) or not self._only_records(steps)
                if counted == turns:
                    break
            else:
                passed_over.update((path, why) for path, why in turn.kept.items() if why == _IN_DOUBT)
        chosen = chosen if counted else chosen[:turns]
        steps = sorted((step for turn in chosen for step in turn), key=lambda step: step.time)
        if not steps:
            return Selection("", [], passed_over)
        extent = "turn of" if len(chosen) == 1 else f"{count(len(chosen), 'turn')} up to"
        prompt = f": {printable(steps[-1].prompt, 80)}" if len(chosen) == 1 and steps[-1].prompt else ""
        title = f"Claude's {extent} {when(steps[-1].time)}{prompt}"
        selection = self._select(title, steps, self._in_rewind, self._span_of(steps))
        selection.kept.update(passed_over)
        return selection

    def _only_records(self, turn: list[Step]) -> bool:
        """Whether a turn has no commit of its own to take back. It then goes back with the work that it recorded."""
        refs = {(step.id, change.path) for step in turn for change in step.git if change.kind == "ref"}
        tried = ((number, path) for step in self._steps for number, paths in step.settled for path in paths)
        staged = {change.name for step in turn for change in step.git if change.kind == "index"}
        if not (refs and staged and refs.isdisjoint(tried)):
            return True
        earlier = (step for step in self._steps if step.time <= turn[-1].time)
        makers = {change.path: step for step in earlier for change in step.files if change.path in staged}
        return any(step.session and step.turn != turn[0].turn for step in makers.values())

    def _span_of(self, steps: list[Step]) -> list[str]:
        earlier = [0, *(step.id for step in self._steps if step.time < steps[0].time)]
        sessions = {step.session for step in steps}
        only = ["--session", *sessions] if len(sessions) == 1 else []
        return ["--to", str(earlier[-1]), "--until", str(steps[-1].id), *only, *self._paths]

    def _in_rewind(self, change: PathChange, step: Step) -> str | None:
        """The table of docs/history.md. Doubt does no harm: it brings back what was destroyed, and removes nothing."""
        whose = step.whose(change)
        if whose == "doubt" and not self._force:
            has_new_text = not self._has_all_lines(change.before, of=change.after)
            return None if self._destroyed(change, step) and not has_new_text else _IN_DOUBT
        if whose not in ("live", "output") or change.path in step.losses:
            return None
        path, after, data_folder = change.path, change.after, data_folder_of(change.path, ())
        is_named = path in self._paths or data_folder in self._paths  # `.` names neither
        # What a stash or a switch took away must come back, as the stash or the branch may go.
        is_put_away = step.git and not data_folder and (not after or self._survivors(step).is_committed(path, after))
        is_meant = is_named or (is_put_away and self._objects.put_file(path) == after)
        return None if is_meant else _LIVE if whose == "live" else _OUTPUT

    def _select(self, title: str, steps: list[Step], policy: Policy, again: list[str]) -> Selection:
        selection = Selection(title, [], kept={}, again=again)
        changed = {change.path for step in steps for change in step.paths}
        for step in steps:
            reasons = {change: policy(change, step) for change in step.paths}
            for change, reason in reasons.items():
                if reason and not change.is_folder:
                    selection.kept[data_folder_of(change.path, changed) or change.path] = reason
            taken = (change for change, reason in reasons.items() if reason is None)
            selection.steps.append(step.only(taken, (change for change in step.git if self._takes(change, step))))
        return selection

    def _takes(self, change: GitChange, step: Step) -> bool:
        is_harm = change.after is None or change.name in step.losses or change.kind == "repository"
        has_lost_commits = any(each.name in step.losses for each in step.git)
        return step.whose(change) != "doubt" or self._force or has_lost_commits or (is_harm and bool(change.before))

    def within_paths(self, step: Step) -> Step:
        """With paths, no ref or stash is meant. A file is also meant under the names that it had before."""
        if not self._paths:
            return step
        earlier = self._earlier_names
        part = step.where(lambda path: is_within_any(path, self._paths) or earlier.get(path, 0) >= step.time)
        part.named = self._paths
        return part

    def _remaining(self, step: Step) -> Step:
        part, done = self.within_paths(step), self.taken_back.get(step.id, ())
        paths = (change for change in part.paths if change.path not in done)
        return part.only(paths, (change for change in part.git if change.path not in done))


def _as_foreseen(step: Step) -> Step:
    """Where only the guard runs, no call is seen to end. What it names, and git's part, is still its doing.

    That does not hold for git's part once a commit has been made since.
    """
    if step.is_finished or not step.is_checkpoint:
        return step
    heads = (head for head in step.heads if head.after not in ("", head.before))
    dates = (ask(head.folder, "log", "-1", "--format=%ct", head.after) for head in heads)
    is_later = any(not date or int(date) > step.started for date in dates)
    part = step.only(map(copy.copy, step.paths), map(copy.copy, step.git))
    part.is_finished = True
    for change in part.paths:
        if change.whose == "program" or (change.whose == "git" and is_later):
            change.whose = "doubt"
    for git_change in part.git:
        if is_later:
            git_change.whose = "doubt"
        elif git_change.name in step.approved:
            part.losses = {**part.losses, git_change.name: "as the guard foresaw"}
    return part


def _touches(step: Step, checkout: str) -> bool:
    """Whether a step happened in a work tree, or its session in a folder above changed files there."""
    return is_within(step.checkout, checkout) or any(is_within(change.path, checkout) for change in step.paths)


def _title(step: Step) -> str:
    return f"Step {step.id}, {when(step.time)}: {printable(step.command or 'changes between calls', 200)}"
