"""Checks effects against the disk and git, to find what they would lose."""

import os
from collections.abc import Iterable

from handrail.core.git import GitError
from handrail.core.paths import is_within
from handrail.hooks.guard.copies import with_a_copy
from handrail.hooks.guard.history import History
from handrail.hooks.guard.ignore_rules import changed_rules
from handrail.hooks.guard.ledger import GitReplay, Ledger, kinds_reached, newcomers
from handrail.hooks.guard.unsaved import EVERYTHING, UnsavedFile, UnsavedScanner, Wanted
from handrail.shell import UNKNOWN
from handrail.simulate import effects, git_effects
from handrail.simulate.zones import Zones

_DESTROYING = (effects.Delete, effects.Overwrite, git_effects.Discard, git_effects.Clean)


class Loss:
    """A file whose last replica, at `path`, is taken by `effect`."""

    def __init__(self, file: UnsavedFile, effect: effects.Effect, path: str) -> None:
        self.file = file
        self.effect = effect
        self.path = path
        self.is_vague = isinstance(effect, effects.FileEffect) and UNKNOWN in effect.path  # it may not be hit at all


class Losses:
    def __init__(self) -> None:
        self.files: list[Loss] = []
        self.commits: list[str] = []  # descriptions of stashes and unpushed commits
        self.hazards: list[effects.Hazard] = []
        self.backed_up: list[str] = []  # files that survive only if a copy, archive, commit or stash works
        self.duplicates: list[str] = []  # files that go, of which an exact copy stays
        self.refs: list[str] = []  # the names of those refs, and the commits of those stashes
        self.unscanned: list[str] = []  # folders that were not searched to their end, and may hold more
        self.folders: list[str] = []  # the folders and work trees in which all this happens

    @property
    def paths(self) -> list[str]:
        return [loss.file.path for loss in self.files] + self.unscanned

    @property
    def is_empty(self) -> bool:
        return not (self.files or self.commits or self.unscanned)


def assess(traced: list[effects.Effect], targets: list[str], zones: Zones) -> Losses:
    """`targets` are the existing paths that the effects on files destroy or move.

    Where git gives no answer, that is a hazard, and the rest is still assessed.
    """
    losses = Losses()
    scanner = UnsavedScanner(zones)
    steps = traced
    try:
        steps = [step for effect in traced for step in _with_consequences(effect, zones)]
        _note_ignore_rules(steps)
        scanner.scan(_wanted(steps, targets))
    except GitError as error:
        losses.hazards.append(_unlisted(error))
        scanner.scan(dict.fromkeys(targets, EVERYTHING))
    losses.unscanned = scanner.unscanned

    ledger = Ledger(scanner.files.values())
    try:
        histories = _replay(steps, ledger)
    except GitError as error:
        losses.hazards.append(_unlisted(error))
        ledger, histories = _without_backups(scanner.files.values(), steps), []
    try:
        for history in histories:
            lost, hazards = history.lost_refs()
            lost |= history.lost_stashes()
            losses.hazards += hazards
            losses.refs += lost
            losses.commits += lost.values()
    except GitError as error:
        losses.hazards.append(_unlisted(error))

    _assess_files(losses, ledger, steps, zones)
    repositories = {file.repository for file in ledger.replicas} | {history.repository for history in histories}
    losses.folders = sorted(filter(os.path.isdir, {*repositories, *targets}))
    return losses


def _unlisted(error: GitError) -> effects.Hazard:
    return effects.Hazard("unknown-target", f"discard what cannot be listed ({error})")


def _with_consequences(effect: effects.Effect, zones: Zones) -> list[effects.Effect]:
    if isinstance(effect, git_effects.GitEffect) and zones.is_disposable(effect.repository):
        return [effect] if isinstance(effect, git_effects.DeleteRemoteBranch) else []
    if not isinstance(effect, git_effects.Discard):
        return [effect]
    overwrites: list[effects.Effect] = [effects.Checkout(path) for path in newcomers(effect)]
    for overwrite in overwrites:
        overwrite.branch = effect.branch
    return [effect, *overwrites]


def _note_ignore_rules(steps: list[effects.Effect]) -> None:
    for place, step in enumerate(steps):
        if isinstance(step, git_effects.Clean) and not {"untracked", "ignored"} <= set(step.flags):
            step.rules = changed_rules(step.repository, steps[:place])


def _wanted(steps: list[effects.Effect], targets: list[str]) -> Wanted:
    checked_out = [step.path for step in steps if isinstance(step, effects.Checkout)]
    wanted = dict.fromkeys(targets + checked_out, EVERYTHING)
    restaged: set[str] = set()
    drops_a_ref = any(isinstance(step, git_effects.SetRef) and step.destroys for step in steps)
    for step in steps:
        # What is staged can be lost only with the branch that it is then committed on.
        if isinstance(step, git_effects.PathEffect) and (drops_a_ref or not isinstance(step, git_effects.Stage)):
            for root in step.pathspec.roots():
                if is_within(root, step.repository):
                    wanted[root] = wanted.get(root, frozenset()) | kinds_reached(step) | restaged
        is_unstaging = isinstance(step, git_effects.Discard) and "worktree" not in step.flags
        if is_unstaging or isinstance(step, git_effects.Stage):
            restaged = {"tracked", "untracked"}  # a later step reaches files that are of the other kind now
    return wanted


def _replay(steps: list[effects.Effect], ledger: Ledger) -> list[History]:
    """Apply the steps to the ledger. Returns what they do to the refs of each repository."""
    histories: dict[str, History] = {}
    for step in steps:
        if isinstance(step, effects.FileEffect):
            ledger.apply(step)
        elif isinstance(step, git_effects.GitEffect):
            history = histories.setdefault(step.repository, History(step.repository))
            GitReplay(ledger, history).apply(step)
    return list(histories.values())


def _assess_files(losses: Losses, ledger: Ledger, steps: list[effects.Effect], zones: Zones) -> None:
    lost = sorted((file for file in ledger.lost if not file.is_trivial), key=lambda file: file.path)
    changed = {path for step in steps if isinstance(step, effects.FileEffect) for path in step.paths()}
    changed |= {file.path for file, replicas in ledger.replicas.items() if replicas[0].gone is not None}
    duplicated = with_a_copy([file.path for file in lost if file.on_disk], changed, zones)
    losses.duplicates = sorted(duplicated)
    losses.files = [Loss(file, *ledger.lost[file]) for file in lost if not (file.on_disk and file.path in duplicated)]

    surviving = [file for file in ledger.replicas if file not in ledger.lost and not file.is_trivial]
    if surviving:
        losses.backed_up = sorted({file.path for file in _without_backups(surviving, steps).lost})


def _without_backups(files: Iterable[UnsavedFile], steps: list[effects.Effect]) -> Ledger:
    """The ledger if no copy, commit or stash among the steps works. It needs no answer from git."""
    destructive: list[effects.Effect] = []
    for step in steps:
        if isinstance(step, effects.Copy) and UNKNOWN not in step.path:
            overwrite = effects.Overwrite(step.path)
            overwrite.branch = step.branch
            destructive.append(overwrite)
        elif isinstance(step, _DESTROYING) or type(step) is git_effects.Stage:  # it may replace a staged version
            destructive.append(step)
    ledger = Ledger(files)
    _replay(destructive, ledger)
    return ledger
