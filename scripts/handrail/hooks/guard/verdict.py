"""What is at stake in a call, and the words for it. The hook's script decides what to do about each stake."""

from __future__ import annotations

from collections.abc import Callable

from handrail.config.schema import Guard
from handrail.core.advice import skill_or_command
from handrail.core.annotations import Literal
from handrail.core.events import Decision
from handrail.core.paths import is_within
from handrail.core.text import count, listing, printable
from handrail.core.worktrees import project_at
from handrail.hooks.guard.examine import Evidence
from handrail.hooks.guard.self_protection import SelfApproval
from handrail.shell import UNKNOWN
from handrail.simulate import effects, git_effects
from handrail.simulate.effects import Hazard
from handrail.simulate.zones import Zones

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handrail.history.records import Step
    from handrail.hooks.guard.losses import Loss, Losses

IsOwn = Callable[["Loss", set[str]], bool]
Stake = Literal["forbidden", "beyond undo", "unsaved work", "own work", "waived", "nothing"]

MAX_NAMED = 5


class Verdict:
    """`what` completes "this would ...". `losses` is None if they were not assessed."""

    # The hook's script sets these two, by the stake.
    decision: Decision | None = None
    saves = False

    def __init__(self, stake: Stake, cause: Hazard, losses: Losses | None, zones: Zones) -> None:
        self.stake = stake
        self.rule, self.what, self.safer = cause.rule, cause.what, cause.safer
        self.losses = losses
        self._zones = zones

    @property
    def has_something_to_save(self) -> bool:
        return self.losses is not None and (bool(self.losses.backed_up) or not self.losses.is_empty)

    def reason(self, checkpoint_note: str = "") -> str:
        parts = [f"{self.rule}: this would {self.what}.", checkpoint_note, self.safer and f"Safer: {self.safer}."]
        return printable(" ".join(filter(None, parts)).replace(UNKNOWN, "…"), 1500)

    def note_on(self, checkpoint: Step) -> str:
        """What a checkpoint holds, and what it does not."""
        saved = f"as checkpoint {checkpoint.id} ({skill_or_command('undo', str(checkpoint.id))})."
        if checkpoint.left_out:
            left_out = _names(checkpoint.left_out, self._zones)
            return f"Partly saved {saved} Not saved (too large or unreadable): {left_out}."
        return f"Saved {saved}"


def weigh(evidence: Evidence, config: Guard, is_own: IsOwn) -> Verdict:
    """The gravest thing at stake. `is_own` tells whether what a file would lose is only Claude's work."""
    zones = evidence.zones
    for hazard in evidence.hazards:
        if (hazard.rule == "catastrophe" or isinstance(hazard, SelfApproval)) and hazard.rule not in config.disable:
            return Verdict("forbidden", hazard, None, zones)  # without a walk through all that it would take

    losses = evidence.losses
    lost_files, going = (losses.files, {*losses.paths, *losses.duplicates}) if losses else ([], set())
    others_files = [loss for loss in lost_files if _is_swept(loss, evidence) or not is_own(loss, going)]
    if hazards := _hazards(evidence, others_files, config):
        return _for_hazards(hazards, losses, zones)
    if losses and not losses.is_empty:
        is_all_own = not (others_files or losses.commits or losses.unscanned)
        stake: Stake = "waived" if "unsaved-work" in config.disable else "own work" if is_all_own else "unsaved work"
        cause = Hazard("unsaved-work", _describe_losses(losses, zones), "" if is_all_own else _safer_way(losses))
        return Verdict(stake, cause, losses, zones)
    if losses and losses.backed_up:
        what = f"lose {_names(losses.backed_up, zones)} if the command's own backup failed"
        return Verdict("waived", Hazard("unsaved-work", what), losses, zones)
    return Verdict("nothing", Hazard("", ""), losses, zones)


def _hazards(evidence: Evidence, others_files: list[Loss], config: Guard) -> list[Hazard]:
    """Those whose rules are on, the gravest first."""
    hazards = [Hazard("strict", effect.what) for effect in evidence.forceful if config.level == "strict"]
    hazards += evidence.hazards + (evidence.losses.hazards if evidence.losses else [])
    if vague := [loss for loss in others_files if loss.is_vague]:
        what = f"destroy a path that cannot be worked out, which may hold {_describe_files(vague, evidence.zones)}"
        hazards.append(Hazard("unknown-target", what, "write the path out"))
    return [hazard for hazard in hazards if hazard.rule not in config.disable]


def _for_hazards(hazards: list[Hazard], losses: Losses | None, zones: Zones) -> Verdict:
    """The first hazard gives the rule. Whoever is asked is told of the others too."""
    first = hazards[0]
    deeds = [first.what] if first.rule == "strict" else [hazard.what for hazard in hazards]
    if losses and not losses.is_empty and not any(loss.is_vague for loss in losses.files):  # those have a hazard
        deeds.append(_describe_losses(losses, zones))
    cause = Hazard(first.rule, _joined(deeds), first.safer)
    return Verdict("forbidden" if first.rule == "strict" else "beyond undo", cause, losses, zones)


def _is_swept(loss: Loss, evidence: Evidence) -> bool:
    """Whether a file goes with its whole work tree or by accident, and not by name, glob or folder."""
    top = project_at(loss.path, evidence.project)
    if isinstance(loss.effect, git_effects.PathEffect):
        return any(is_within(top, path) or path == loss.effect.repository for path in loss.effect.pathspec.included)
    if not isinstance(loss.effect, effects.FileEffect) or isinstance(loss.effect, effects.Checkout):
        return True
    return is_within(top, loss.effect.path) or bool(evidence.targets and evidence.targets.empties_project)


def _joined(deeds: list[str]) -> str:
    return "; and ".join(list(dict.fromkeys(deeds))[:3])


def _describe_files(lost: list[Loss], zones: Zones) -> str:
    states = {loss.file.path: loss.file.state for loss in lost}
    names = [f"{printable(zones.shown(path), 120)} ({state})" for path, state in states.items()]
    verb = "exists" if len(names) == 1 else "exist"
    return f"{count(len(names), 'file')} that {verb} nowhere else: {listing(names, MAX_NAMED)}"


def _describe_losses(losses: Losses, zones: Zones) -> str:
    deeds = []
    if losses.files:
        verbs = {_verb(loss.effect) for loss in losses.files}
        verb = verbs.pop() if len(verbs) == 1 else "destroy"
        deeds.append(f"{verb} {'at least ' if losses.unscanned else ''}{_describe_files(losses.files, zones)}")
    elif losses.unscanned:
        deeds.append("destroy more files than can be checked")
    if losses.commits:
        deeds.append(f"drop {listing(losses.commits, MAX_NAMED)}")
    return _joined(deeds)


def _verb(effect: effects.Effect) -> str:
    if isinstance(effect, (effects.Delete, git_effects.Clean)):
        return "delete"
    return "overwrite" if isinstance(effect, effects.FileEffect) else "discard the changes to"


def _safer_way(losses: Losses) -> str:
    states = {loss.file.state for loss in losses.files}
    if not states:
        return "git stash branch NAME" if losses.commits and "stash@" in losses.commits[0] else "push or tag it first"
    if all(loss.file.repository for loss in losses.files) and states <= {"modified", "staged", "untracked"}:
        return "git stash -u first" if "untracked" in states else "git stash first"
    return "move it aside instead" if len(losses.files) == 1 else "move them aside instead"


def _names(paths: list[str], zones: Zones) -> str:
    return listing([printable(zones.shown(path), 120) for path in paths], MAX_NAMED)
