"""Checks effects against the disk and git, to find what they would lose."""

from __future__ import annotations

import itertools
import os

from handrail.checkpoints.save_set import SaveSet
from handrail.core.git import GitError
from handrail.core.paths import ancestors, find_repository, is_within
from handrail.hooks.guard.copies import with_a_copy
from handrail.hooks.guard.ignore_rules import changed_rules
from handrail.hooks.guard.ledger import GitReplay, Ledger, kinds_reached, newcomers
from handrail.hooks.guard.unsaved import EVERYTHING, UnsavedScanner
from handrail.shell import UNKNOWN
from handrail.simulate import effects, git_effects
from handrail.simulate.zones import is_generated

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from handrail.hooks.guard.history import History
    from handrail.hooks.guard.unsaved import UnsavedFile, Wanted
    from handrail.simulate.zones import Zones

# What looks rebuildable, but lies among files that are lost, is saved with them up to these limits.
MAX_EXTRA_FILES = 500
MAX_EXTRA_BYTES = 10_000_000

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
        self.left_as_output: list[str] = []  # folders among the lost files that look rebuildable, and are not saved
        self.to_save = SaveSet()

    @property
    def is_cut_short(self) -> bool:
        """Whether there may be more files than these."""
        return bool(self.to_save.unscanned)

    @property
    def names(self) -> list[str]:
        """The paths and the full names of the refs that are lost."""
        paths = [loss.file.path for loss in self.files] + self.to_save.unscanned
        return paths + [ref.name for ref in self.to_save.refs if ref.lost]

    @property
    def surviving(self) -> list[str]:
        """The paths and refs that go, though what they hold lives on."""
        return self.to_save.displaced + self.duplicates + [ref.name for ref in self.to_save.refs if not ref.lost]

    @property
    def is_empty(self) -> bool:
        return not (self.files or self.commits or self.is_cut_short)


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
    losses.to_save.unscanned = scanner.unscanned

    ledger = Ledger(scanner.files.values())
    try:
        histories = _replay(steps, ledger)
    except GitError as error:
        losses.hazards.append(_unlisted(error))
        ledger, histories = _without_backups(scanner.files.values(), steps), []
    try:
        for history in histories:
            _assess_history(history, losses)
    except GitError as error:
        losses.hazards.append(_unlisted(error))

    _assess_files(losses, ledger, steps, zones)
    _choose_what_to_save(losses.to_save, ledger, steps, targets)
    _save_what_may_be_no_output(losses, scanner.rebuildable, zones)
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
            from handrail.hooks.guard.history import History

            history = histories.setdefault(step.repository, History(step.repository))
            GitReplay(ledger, history).apply(step)
    return list(histories.values())


def _assess_history(history: History, losses: Losses) -> None:
    refs, hazards = history.moved_refs()
    refs += history.dropped_stashes()
    losses.hazards += hazards
    losses.commits += [description for ref, description in refs if ref.lost]
    losses.to_save.refs += [ref for ref, _ in refs] + history.abandoned_head()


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


def _choose_what_to_save(to_save: SaveSet, ledger: Ledger, steps: list[effects.Effect], targets: list[str]) -> None:
    for file, replicas in ledger.replicas.items():
        if file.staged and any(replica.place == "index" and replica.gone is not None for replica in replicas):
            to_save.staged.setdefault(file.repository, []).append(file.path)
        if file.state == "pushed":
            if file in ledger.lost:
                to_save.clones.append(file.repository)
        elif file.on_disk and replicas[0].gone is not None:
            (to_save.lost if file in ledger.lost else to_save.displaced).extend(file.companions or [file.path])
    to_save.lost = list(dict.fromkeys(to_save.lost))
    for path in targets:
        is_folder = os.path.isdir(path) and not os.path.islink(path)
        if repository := find_repository(path if is_folder else os.path.dirname(path)):
            to_save.touched.setdefault(repository, []).append(path)
    for inner in {file.repository for file in ledger.lost if file.repository}:
        if any(is_within(inner, path) for path in targets):
            to_save.touched.setdefault(inner, []).append(inner)
    for step in steps:
        if isinstance(step, (git_effects.Discard, git_effects.Stash)) and UNKNOWN not in step.repository:
            to_save.touched.setdefault(step.repository, []).extend(step.pathspec.roots())


def _save_what_may_be_no_output(losses: Losses, rebuildable: list[str], zones: Zones) -> None:
    """In a folder of data, `out` or `run.log` may be data too. That is no reason to ask, but an undo needs them."""
    folders = {loss.file.listed_as for loss in losses.files}
    files_left, bytes_left = MAX_EXTRA_FILES, MAX_EXTRA_BYTES
    for path in rebuildable:
        is_folder = os.path.isdir(path) and not os.path.islink(path)
        is_surely_output = zones.is_declared_rebuildable(path) or (is_folder and is_generated(os.path.basename(path)))
        if is_surely_output or folders.isdisjoint(ancestors(path)[1:]):
            continue
        inside = (os.path.join(folder, name) for folder, _, names in os.walk(path) for name in names)
        files = list(itertools.islice(inside, files_left + 1)) if is_folder else [path]
        size = sum(map(os.path.getsize, filter(os.path.isfile, files)))
        if len(files) <= files_left and size <= bytes_left:
            files_left, bytes_left = files_left - len(files), bytes_left - size
            losses.to_save.displaced += files
        else:
            losses.left_as_output.append(path)
