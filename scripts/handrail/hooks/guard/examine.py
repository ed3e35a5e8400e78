"""Takes a command from its text to the evidence for a verdict. It holds no policy, and saves nothing."""

from __future__ import annotations

import os
import time
from functools import cached_property

from handrail.config.schema import Guard
from handrail.core.events import Dialect
from handrail.simulate.effects import Effect, FileEffect, Forceful, Hazard
from handrail.simulate.zones import Zones

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handrail.hooks.guard.losses import Losses
    from handrail.hooks.guard.targets import Targets

GIT_SECONDS = 8  # for all the questions about one call


class Evidence:
    """What a call would do. Its `hazards` follow from the text and from names; its `losses` from a closer look."""

    def __init__(self, project: str, config: Guard, hazards: list[Hazard]) -> None:
        self.project = project
        self.hazards = hazards
        self.effects: list[Effect] = []
        self.targets: Targets | None = None  # None if no file or ref is touched
        self.deadline = float("inf")  # a `time.monotonic()` by which the call should be judged
        self._config = config

    @property
    def forceful(self) -> list[Forceful]:
        return [effect for effect in self.effects if isinstance(effect, Forceful)]

    @property
    def is_harmless(self) -> bool:
        return not (self.hazards or self.forceful or (self.targets and self.targets.are_at_risk))

    @cached_property
    def zones(self) -> Zones:
        return Zones(self.project, self._config.rebuildable, self._config.protected)

    @cached_property
    def losses(self) -> Losses | None:
        """Worked out at first use, as it asks git and walks folders. None if nothing can be lost."""
        if not self.targets or not self.targets.are_at_risk:
            return None
        from handrail.core.git import TimeLimit
        from handrail.hooks.guard.losses import assess
        from handrail.hooks.guard.targets import protected_hazards

        with TimeLimit(min(GIT_SECONDS, self.deadline - time.monotonic())):
            losses = assess(self.effects, self.targets.paths, self.zones)
        taken = [loss.path for loss in losses.files] + losses.duplicates  # these include what git would take
        losses.hazards += protected_hazards(taken, self.zones)
        return losses


def examine(text: str, dialect: Dialect, cwd: str, project: str, config: Guard, *, during: object = None) -> Evidence:
    """`during` is the event, if other hooks may follow the same command."""
    from handrail.simulate.trace import follow

    trace = follow(text, cwd if os.path.isdir(cwd) else project, dialect, during=during)  # the host falls back so too
    evidence = Evidence(project, config, [effect for effect in trace.effects if isinstance(effect, Hazard)])
    evidence.effects, evidence.deadline = trace.effects, trace.budget.deadline
    words = [word for command in trace.commands for word in (*command.argv, command.stdin.text)]
    if any("approve" in word or word == "forget" for word in words):
        from handrail.hooks.guard.self_protection import approval_hazards

        evidence.hazards += approval_hazards(trace)
    if any(effect.destroys or isinstance(effect, FileEffect) for effect in trace.effects):
        from handrail.hooks.guard.self_protection import command_hazards
        from handrail.hooks.guard.targets import Targets, protected_hazards

        evidence.targets = Targets(trace.effects, trace.disk, evidence.zones)
        evidence.hazards += evidence.targets.hazards + command_hazards(trace, text, project)
        evidence.hazards += protected_hazards(evidence.targets.paths, evidence.zones)
    return evidence
