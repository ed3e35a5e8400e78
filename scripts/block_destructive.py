"""Stops a call that would lose something, and saves it first.

The library works out what a call would do, and names the gravest thing at stake. This script decides what to do
about that. It never answers `allow`: when it is silent, the host's own permissions apply.
"""

from __future__ import annotations

from handrail.core.events import ProtocolError, Response
from handrail.hooks.guard import examine_call
from handrail.hooks.guard.authorship import Authorship

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handrail.config import Config
    from handrail.config.schema import Guard
    from handrail.core.events import Decision, Event
    from handrail.history.records import Step
    from handrail.hooks.guard.examine import Evidence
    from handrail.hooks.guard.losses import Losses
    from handrail.hooks.guard.verdict import IsOwn, Stake, Verdict

# For each stake, the answer when someone is there to ask, and at the level `unattended`. None lets the call run.
ANSWERS: dict[Stake, tuple[Decision | None, Decision | None]] = {
    "forbidden": ("deny", "deny"),  # the home folder, the project, a device; at `strict`, any rm -rf or hard reset
    "beyond undo": ("ask", "deny"),  # a forced push, a database, a cloud resource, a target that is not known
    "unsaved work": ("ask", None),  # changes, untracked files, stashes or commits that exist nowhere else
    "own work": (None, None),  # the same, but all of it Claude's, and aimed at by name, glob or folder
    "waived": (None, None),  # the same, but the command backs it up, or the config disables `unsaved-work`
    "nothing": (None, None),
}


def handle(event: Event, config: Config) -> Response | None:
    if event.kind == "session_start":
        return None  # the runner has noted the time, by which a file counts as the session's own
    if event.tool.kind == "malformed":
        raise ProtocolError("the input holds no command")

    authorship = Authorship(event)
    evidence = examine_call(event, config)
    if evidence is None or evidence.is_harmless:
        return None
    verdict = decide(evidence, config.guard, authorship.is_own)

    checkpoint, note = None, ""
    if verdict.losses and verdict.saves and config.checkpoints.enabled:
        try:
            checkpoint = save(event, config, verdict.losses, is_asking=verdict.decision == "ask")
            note = verdict.note_on(checkpoint)
        except OSError as error:
            note = f"No checkpoint could be saved: {error}."
        is_beyond_undo = verdict.stake in ("unsaved work", "own work") and (not checkpoint or bool(checkpoint.left_out))
    else:  # with checkpoints switched off, Claude may still clear its own work away
        is_beyond_undo = verdict.stake == "unsaved work"
    decision = answer_to("beyond undo", config.guard) if is_beyond_undo else verdict.decision
    return respond(decision, verdict, note, checkpoint) if decision or note else None


def decide(evidence: Evidence, config: Guard, is_own: IsOwn = lambda loss, going: False) -> Verdict:
    """The verdict, provided that a checkpoint holds all that is lost. `handrail explain` shows it."""
    from handrail.hooks.guard.verdict import weigh

    verdict = weigh(evidence, config, is_own)
    verdict.decision = answer_to(verdict.stake, config)
    verdict.saves = verdict.has_something_to_save and verdict.decision != "deny"
    return verdict


def answer_to(stake: Stake, config: Guard) -> Decision | None:
    attended, unattended = ANSWERS[stake]
    return unattended if config.level == "unattended" else attended


def save(event: Event, config: Config, losses: Losses, *, is_asking: bool) -> Step:
    """A snapshot in which the call's targets get room first. What the user is asked about draws no notice later."""
    from handrail.history import watching

    approved = [*losses.paths, *losses.refs] if is_asking else []
    return watching.checkpoint(event, config, [*losses.paths, *losses.backed_up], losses.folders, approved)


def respond(decision: Decision | None, verdict: Verdict, note: str, checkpoint: Step | None) -> Response:
    from handrail.core.redact import redact

    reason = redact(verdict.reason(note))  # it quotes words after expansion, which Claude has not seen
    action = {"ask": "asked", "deny": "denied", None: "saved"}[decision]
    activity = {"action": action, "rule": verdict.rule, "reason": reason, "checkpoint": checkpoint and checkpoint.id}
    return Response(decision=decision, reason=reason, activity=activity)


if __name__ == "__main__":
    from handrail.launch import run

    run("block_destructive")
