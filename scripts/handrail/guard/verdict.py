"""The policy: what to do about a command's findings, at each level."""

from __future__ import annotations

import os

from handrail import places
from handrail.guard import effects, reasons
from handrail.guard.zones import Zones, is_precious
from handrail.shell import UNKNOWN

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handrail.config.schema import Guard
    from handrail.guard.findings import Findings
    from handrail.guard.losses import Loss
    from handrail.protocol import Decision

_ALWAYS_DENIED = ("catastrophe", "strict")


class Verdict:
    """`decision` is None to stay silent. `if_unsaved` takes its place when the checkpoint does not hold everything."""

    def __init__(
        self,
        decision: Decision | None = None,
        rule: str = "",
        what: str = "",
        safer: str = "",
        *,
        saves: bool = False,
        is_scratch: bool = False,
        if_unsaved: Decision | None = None,
    ) -> None:
        self.decision = decision
        self.rule = rule
        self.what = what
        self.safer = safer
        self.saves = saves
        self.is_scratch = is_scratch
        self.if_unsaved = if_unsaved or decision

    def reason(self, checkpoint: str = "") -> str:
        return reasons.sentence(self.rule, self.what, checkpoint, self.safer)


def decide(findings: Findings, config: Guard, session_began: float) -> Verdict:
    stop: Decision = "deny" if config.level == "unattended" else "ask"
    off = {*config.disable, *["strict"] * (config.level != "strict")}
    losses, zones = findings.losses, Zones(findings.project)
    files = losses.files if losses else []
    is_losing = bool(losses and (files or losses.commits or losses.is_cut_short))

    hazards = list(findings.hazards)
    if vague := [loss for loss in files if UNKNOWN in getattr(loss.effect, "path", "")]:
        what = f"destroy a path that cannot be worked out, which may hold {reasons.files(vague, zones)}"
        hazards.append(effects.Hazard("unknown-target", what, "write the path out"))
    hazards = sorted((h for h in hazards if h.rule not in off), key=lambda hazard: hazard.rule not in _ALWAYS_DENIED)
    if hazards:
        first = min(hazards, key=lambda hazard: hazard.rule != "catastrophe")
        decision = "deny" if first.rule in _ALWAYS_DENIED else stop
        besides = [hazard.what for hazard in hazards if hazard.rule != "strict" and decision == stop]
        besides += [reasons.losses(losses, zones)] if losses and is_losing and not vague else []
        what = reasons.joined([first.what, *besides])
        return Verdict(decision, first.rule, what, first.safer, saves=is_losing and decision == "ask")
    if not losses or not is_losing:
        return Verdict()

    is_only_files = not losses.commits and not losses.is_cut_short
    is_scratch = is_only_files and all(_is_scratch(loss, findings, session_began) for loss in files)
    is_silent = is_scratch or config.level == "unattended" or "unsaved-work" in off
    return Verdict(
        None if is_silent else "ask",
        "unsaved-work",
        reasons.losses(losses, zones),
        reasons.safer_way(losses),
        saves=True,
        is_scratch=is_scratch,
        if_unsaved=None if "unsaved-work" in off else stop,
    )


def _is_scratch(loss: Loss, findings: Findings, began: float) -> bool:
    """Whether Claude is only tidying up after itself."""
    from handrail.guard.losses import Checkout

    work, effect = loss.work, loss.effect
    if not isinstance(effect, effects.FileEffect) or isinstance(effect, Checkout) or effect.path != loss.path:
        return False
    if isinstance(effect, effects.Delete) and work.state not in ("untracked", "ignored"):
        return False
    is_named = loss.path not in findings.matched or os.path.basename(loss.path) in findings.text
    is_ours = places.is_within(work.path, findings.project) and not is_precious(work.path)
    return is_named and is_ours and os.path.isfile(work.path) and os.lstat(work.path).st_mtime >= began
