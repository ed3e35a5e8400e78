"""The policy: what to do about the evidence at each level, and in which words."""

from __future__ import annotations

from handrail.core.paths import is_within
from handrail.core.text import count, listing, printable
from handrail.core.worktrees import project_at
from handrail.hooks.guard.self_protection import SelfApproval
from handrail.shell import UNKNOWN
from handrail.simulate import effects, git_effects
from handrail.simulate.effects import Hazard

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from handrail.config.schema import Guard
    from handrail.core.events import Decision
    from handrail.history.records import Step
    from handrail.hooks.guard.examine import Evidence
    from handrail.hooks.guard.losses import Loss, Losses
    from handrail.simulate.zones import Zones

MAX_NAMED = 5


class Verdict:
    """`decision` is None to stay silent. `what` completes "this would ...". `losses` is None if they were not assessed.

    With `saves`, a checkpoint comes first. `if_unsaved` replaces the decision when that does not hold every loss, and
    `if_checkpoints_off` when the config allows none.
    """

    def __init__(self, losses: Losses | None, decision: Decision | None = None, rule: str = "", what: str = "") -> None:
        self.losses = losses
        self.decision = self.if_unsaved = self.if_checkpoints_off = decision
        self.rule = rule
        self.what = what
        self.safer = ""
        self.saves = False

    def reason(self, checkpoint_note: str = "") -> str:
        parts = [f"{self.rule}: this would {self.what}.", checkpoint_note, self.safer and f"Safer: {self.safer}."]
        return printable(" ".join(filter(None, parts)).replace(UNKNOWN, "…"), 1500)


def decide(evidence: Evidence, config: Guard, is_own: Callable[[Loss], bool] = lambda loss: False) -> Verdict:
    """`is_own` tells whether what a file would lose is only Claude's work."""
    for hazard in evidence.hazards:
        is_always_denied = hazard.rule == "catastrophe" or isinstance(hazard, SelfApproval)
        if is_always_denied and hazard.rule not in config.disable:
            return Verdict(None, "deny", hazard.rule, hazard.what)  # without a walk through all that it would take

    losses = evidence.losses
    lost_files = losses.files if losses else []
    others_files = [loss for loss in lost_files if _is_swept(loss, evidence) or not is_own(loss)]

    hazards = [Hazard("strict", effect.what) for effect in evidence.forceful] + evidence.hazards
    hazards += losses.hazards if losses else []
    if vague := [loss for loss in others_files if loss.is_vague]:
        what = f"destroy a path that cannot be worked out, which may hold {_describe_files(vague, evidence.zones)}"
        hazards.append(Hazard("unknown-target", what, "write the path out"))
    off = set(config.disable) if config.level == "strict" else {*config.disable, "strict"}
    if hazards := [hazard for hazard in hazards if hazard.rule not in off]:
        return _for_hazards(hazards, evidence, config)
    if losses and not losses.is_empty:
        is_all_own = not (others_files or losses.commits or losses.is_cut_short)
        return _for_losses(losses, evidence.zones, config, is_all_own=is_all_own)
    if losses and losses.backed_up:
        names = _names(losses.backed_up, evidence.zones)
        verdict = Verdict(losses, None, "unsaved-work", f"lose {names} if the command's own backup failed")
        verdict.saves = True
        return verdict
    return Verdict(losses)


def _stop(config: Guard) -> Decision:
    """With nobody there to answer, a question becomes a refusal."""
    return "deny" if config.level == "unattended" else "ask"


def _for_hazards(hazards: list[Hazard], evidence: Evidence, config: Guard) -> Verdict:
    """The gravest hazard gives the rule. Whoever is asked is told of the others too."""
    losses = evidence.losses
    strict = [hazard for hazard in hazards if hazard.rule == "strict"][:1]
    deeds = [hazard.what for hazard in strict or hazards]
    if losses and not losses.is_empty and not any(loss.is_vague for loss in losses.files):  # those have a hazard
        deeds.append(_describe_losses(losses, evidence.zones))
    first = (strict or hazards)[0]
    verdict = Verdict(losses, "deny" if strict else _stop(config), first.rule, _joined(deeds))
    verdict.safer = first.safer
    if losses and verdict.decision == "ask":
        verdict.saves = bool(losses.backed_up) or not losses.is_empty
    return verdict


def _for_losses(losses: Losses, zones: Zones, config: Guard, *, is_all_own: bool) -> Verdict:
    is_rule_off = "unsaved-work" in config.disable
    is_silent = is_all_own or is_rule_off or config.level == "unattended"
    verdict = Verdict(losses, None if is_silent else "ask", "unsaved-work", _describe_losses(losses, zones))
    verdict.saves = True
    verdict.if_unsaved = None if is_rule_off else _stop(config)
    if not is_all_own:
        verdict.if_checkpoints_off = verdict.if_unsaved
        verdict.safer = _safer_way(losses)
    return verdict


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
        deeds.append(f"{verb} {'at least ' if losses.is_cut_short else ''}{_describe_files(losses.files, zones)}")
    elif losses.is_cut_short:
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


def checkpoint_note(checkpoint: Step, zones: Zones) -> str:
    """What a checkpoint holds, and what it does not."""
    from handrail.core.advice import skill_or_command

    saved = f"as checkpoint {checkpoint.id} ({skill_or_command('undo', str(checkpoint.id))})."
    if checkpoint.left_out:
        return f"Partly saved {saved} Not saved (too large or unreadable): {_names(checkpoint.left_out, zones)}."
    return f"Saved {saved}"


def _names(paths: list[str], zones: Zones) -> str:
    return listing([printable(zones.shown(path), 120) for path in paths], MAX_NAMED)
