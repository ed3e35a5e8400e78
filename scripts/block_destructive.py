"""Stops a call that would lose something, and saves it first.

A call passes through `examine` (text to evidence), `losses` (evidence to what is lost) and `verdict` (the policy).
This module gives them the event, and acts on the verdict.
"""

from __future__ import annotations

import functools
import os

from handrail.core.events import ProtocolError, Response
from handrail.core.session import Session

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handrail.config import Config
    from handrail.core.events import Decision, Event
    from handrail.history.ownership import Ownership
    from handrail.hooks.guard.examine import Evidence
    from handrail.hooks.guard.losses import Loss, Losses
    from handrail.hooks.guard.verdict import Verdict


def handle(event: Event, config: Config) -> Response | None:
    if event.kind == "session_start":
        from handrail.history.retention import expire

        expire(event.project, config)
        return None
    if event.tool.kind == "malformed":
        raise ProtocolError("the input holds no command")
    began = _session_start(event)
    evidence = _examine(event, config)
    if evidence is None or evidence.is_harmless:
        return None
    from handrail.hooks.guard.verdict import decide

    verdict = decide(evidence, config.guard, _Authorship(event, evidence, began).is_own)
    decision, note, checkpoint = verdict.decision, "", None
    if verdict.saves and verdict.losses and config.checkpoints.enabled:
        decision, note, checkpoint = _save(event, config, evidence, verdict, verdict.losses)
    elif verdict.saves:
        decision = verdict.if_checkpoints_off
    return _answer(verdict, decision, note, checkpoint) if decision or note else None


def _examine(event: Event, config: Config) -> Evidence | None:
    tool = event.tool
    if tool.kind == "shell":
        from handrail.simulate.read_only import is_read_only

        # Half of all commands only read, and the simulation is slow to load.
        if tool.dialect != "powershell" and is_read_only(tool.command):
            return None
        from handrail.hooks.guard.examine import examine

        return examine(tool.command, tool.dialect, event.cwd, event.project, config.guard, during=event)
    if tool.kind == "edit":
        from handrail.hooks.guard.self_protection import edit_hazards

        hazards = [hazard for edit in tool.edits for hazard in edit_hazards(edit, event.cwd, event.project)]
        if not hazards and not any(edit.removes_file for edit in tool.edits):
            return None
        from handrail.hooks.guard.other_tools import examine_patch

        evidence = examine_patch(tool, event.cwd, event.project, config.guard)
        evidence.hazards += hazards
        return evidence
    from handrail.hooks.guard.other_tools import examine_mcp_call, examine_worktree_removal

    if tool.kind == "mcp":
        return examine_mcp_call(tool, event.cwd, event.project, config.guard)
    return examine_worktree_removal(event.cwd, event.project, config.guard) if tool.discards_changes else None


def _session_start(event: Event) -> float:
    """Under an older wiring the guard does not see the session start, so its first call marks that."""
    try:
        return Session(event.session_id).began()
    except OSError:
        return float("inf")  # with no record of the start, no file counts as Claude's own


class _Authorship:
    """Tells Claude's own work from anyone else's: by what track-changes has seen, or else by a file's time."""

    def __init__(self, event: Event, evidence: Evidence, session_began: float) -> None:
        self._event = event
        self._evidence = evidence
        self._session_began = session_began
        self._tracked: Ownership | None = None

    def is_own(self, loss: Loss) -> bool:
        from handrail.history.ownership import Ownership

        self._tracked = self._tracked or Ownership(self._event)
        try:
            answer = self._tracked.is_own(loss.file.path, self._going)
        except (OSError, ValueError):
            return False  # a damaged record must not cost the checkpoint
        return self._looks_own(loss) if answer is None else answer

    @functools.cached_property
    def _going(self) -> set[str]:
        losses = self._evidence.losses
        return {*losses.paths, *losses.duplicates} if losses else set()

    def _looks_own(self, loss: Loss) -> bool:
        """A file's time does not say who wrote it, or what it held before. So this spares the likeliest only copies."""
        from handrail.core.paths import is_within
        from handrail.core.worktrees import project_at
        from handrail.simulate.effects import Copy, Overwrite
        from handrail.simulate.zones import is_precious

        path = loss.file.path
        if loss.file.is_tracked and not isinstance(loss.effect, (Overwrite, Copy)):
            return False
        if is_precious(path) or not is_within(path, project_at(path, self._event.project)):
            return False
        return os.path.isfile(path) and os.lstat(path).st_mtime >= self._session_began


def _save(
    event: Event, config: Config, evidence: Evidence, verdict: Verdict, losses: Losses
) -> tuple[Decision | None, str, int | None]:
    """Make a checkpoint. Returns the decision in the light of what it holds, a note on that, and its number."""
    from handrail.history import recording
    from handrail.hooks.guard.verdict import checkpoint_note

    approved = [*losses.paths, *losses.refs] if verdict.decision else []
    foresight = recording.Foresight([*losses.paths, *losses.backed_up], losses.folders, approved)
    try:
        checkpoint = recording.checkpoint(event, config, foresight)
    except OSError as error:
        return verdict.if_unsaved, f"No checkpoint could be saved: {error}.", None
    decision = verdict.if_unsaved if checkpoint.left_out else verdict.decision
    return decision, checkpoint_note(checkpoint, evidence.zones), checkpoint.id


def _answer(verdict: Verdict, decision: Decision | None, note: str, checkpoint: int | None) -> Response:
    from handrail.core.redact import redact

    reason = redact(verdict.reason(note))  # it quotes words after expansion, which Claude has not seen
    action = {"ask": "asked", "deny": "denied", None: "saved"}[decision]
    activity = {"action": action, "rule": verdict.rule, "reason": reason, "checkpoint": checkpoint}
    return Response(decision=decision, reason=reason, activity=activity)


if __name__ == "__main__":
    from handrail.launch import run

    run("block_destructive")
