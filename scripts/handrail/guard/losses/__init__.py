"""Checks effects against the disk and git, to find what they would lose."""

from __future__ import annotations

import os

from handrail import places
from handrail.checkpoints.stake import Stake
from handrail.guard import effects, git_effects
from handrail.guard.losses.ledger import Ledger
from handrail.guard.losses.survey import EVERYTHING, Survey
from handrail.shell import UNKNOWN

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handrail.config.schema import Guard
    from handrail.guard.losses.changes import Changes
    from handrail.guard.losses.history import History
    from handrail.guard.losses.survey import Work
    from handrail.guard.zones import Zones


class Loss:
    """A work whose last copy, at `path`, is taken by `effect`."""

    def __init__(self, work: Work, effect: effects.Effect, path: str) -> None:
        self.work = work
        self.effect = effect
        self.path = path


class Losses:
    def __init__(self) -> None:
        self.files: list[Loss] = []
        self.commits: list[str] = []  # descriptions of stashes and unpushed commits
        self.hazards: list[effects.Hazard] = []
        self.is_cut_short = False  # there may be more files than these
        self.stake = Stake()


def assess(traced: list[effects.Effect], targets: list[str], zones: Zones, config: Guard) -> Losses:
    """`targets` are the existing paths that the effects on files destroy or move. Raises GitError."""
    steps = [step for effect in traced for step in _with_consequences(effect, zones)]
    survey = Survey(zones, config)
    survey.collect(_wanted(steps, targets))
    ledger = Ledger(survey.works.values())
    repositories: dict[str, tuple[History, Changes]] = {}
    for effect in steps:
        if isinstance(effect, effects.FileEffect):
            ledger.apply(effect)
        elif isinstance(effect, git_effects.GitEffect):
            from handrail.guard.losses.changes import Changes
            from handrail.guard.losses.history import History

            history = History(effect.repository)
            repositories.setdefault(effect.repository, (history, Changes(ledger, history)))[1].apply(effect)

    losses = Losses()
    losses.is_cut_short = survey.is_cut_short
    lost = sorted(ledger.lost.items(), key=lambda item: item[0].path)
    losses.files = [Loss(work, *cause) for work, cause in lost if not work.is_trivial]
    for history, _ in repositories.values():
        refs, hazards = history.moved_refs()
        refs += history.dropped_stashes()
        losses.hazards += hazards
        losses.commits += [description for ref, description in refs if ref.lost]
        losses.stake.refs += [ref for ref, _ in refs] + history.abandoned_head()
    _stake_files(losses.stake, ledger, steps, targets)
    return losses


def _with_consequences(effect: effects.Effect, zones: Zones) -> list[effects.Effect]:
    if isinstance(effect, git_effects.GitEffect) and zones.is_disposable(effect.repository):
        return [effect] * isinstance(effect, git_effects.DeleteRemoteBranch)
    if not isinstance(effect, git_effects.Discard):
        return [effect]
    from handrail.guard.losses.changes import newcomers

    overwrites: list[effects.Effect] = [Checkout(path) for path in newcomers(effect)]
    for overwrite in overwrites:
        overwrite.branch = effect.branch
    return [effect, *overwrites]


class Checkout(effects.Overwrite):
    """Git writes a file over one that it does not track."""


def _wanted(steps: list[effects.Effect], targets: list[str]) -> dict[str, frozenset[str]]:
    wanted = dict.fromkeys([*targets, *(step.path for step in steps if isinstance(step, Checkout))], EVERYTHING)
    for step in steps:
        if isinstance(step, (git_effects.Discard, git_effects.Clean, git_effects.Stash)):
            from handrail.guard.losses.changes import kinds_reached

            # A file that the command stages or unstages first is reached though it is of another kind now.
            restages = any(
                isinstance(other, git_effects.Stage) or _unstages(other) for other in steps[: steps.index(step)]
            )
            kinds = kinds_reached(step) | ({"tracked", "untracked"} if restages else set())
            for root in step.pathspec.roots():
                if places.is_within(root, step.repository):
                    wanted[root] = wanted.get(root, frozenset()) | kinds
    return wanted


def _unstages(effect: effects.Effect) -> bool:
    return isinstance(effect, git_effects.Discard) and "worktree" not in effect.flags


def _stake_files(stake: Stake, ledger: Ledger, steps: list[effects.Effect], targets: list[str]) -> None:
    for work, holders in ledger.holders.items():
        if work.staged and any(holder.place == "index" and holder.gone is not None for holder in holders):
            stake.staged.setdefault(work.repository, []).append(work.path)
        if work.state == "pushed":
            stake.clones += [work.repository] * (work in ledger.lost)
        elif work.on_disk and holders[0].gone is not None:
            (stake.lost if work in ledger.lost else stake.displaced).extend(work.companions or [work.path])
    stake.lost = list(dict.fromkeys(stake.lost))
    for path in targets:
        if repository := places.repository(
            path if os.path.isdir(path) and not os.path.islink(path) else os.path.dirname(path)
        ):
            stake.touched.setdefault(repository, []).append(path)
    for inner in {work.repository for work in ledger.lost if work.repository} - stake.touched.keys():
        if any(places.is_within(inner, path) for path in targets):
            stake.touched[inner] = [inner]
    for step in steps:
        if isinstance(step, (git_effects.Discard, git_effects.Stash)) and UNKNOWN not in step.repository:
            stake.touched.setdefault(step.repository, []).extend(step.pathspec.roots())
