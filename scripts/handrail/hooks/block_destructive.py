"""Stops a command that would lose something, and saves it first."""

from __future__ import annotations

from handrail.protocol import EDIT_TOOLS, SHELL_TOOLS, ProtocolError, Response
from handrail.session import Session

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handrail.config import Config
    from handrail.guard.findings import Findings
    from handrail.guard.verdict import Verdict
    from handrail.protocol import Decision, Event


def handle(event: Event, config: Config) -> Response | None:
    if not event.asks_permission:
        return None
    began = _session_start(event)
    findings = _examine(event, config)
    if not findings or not (findings.losses or findings.hazards):
        return None
    from handrail.guard.verdict import decide

    verdict = decide(findings, config.guard, began)
    if not verdict.rule:
        return None
    if verdict.saves and config.checkpoints.enabled:
        return _save_and_answer(event, config, findings, verdict)
    # With checkpoints off, nothing holds what the unattended level would let go.
    decision = verdict.if_unsaved if config.guard.level == "unattended" else verdict.decision
    return _answer(verdict, decision) if decision else None


def _session_start(event: Event) -> float:
    try:
        return Session(event.session_id).began()
    except OSError:
        return float("inf")  # with no record of the start, no file counts as Claude's own


def _examine(event: Event, config: Config) -> Findings | None:
    tool = event.tool
    if tool.name in EDIT_TOOLS:
        from handrail.guard.findings import Findings
        from handrail.guard.protection import edit_hazards

        findings = Findings("", event.project)
        findings.hazards = edit_hazards(tool, event.cwd, event.project)
        return findings
    if (tool.name and tool.name not in SHELL_TOOLS) or (tool.name == "Monitor" and "command" not in tool.input):
        return None
    if not tool.name or not isinstance(tool.input.get("command"), str):
        raise ProtocolError("the input holds no command")
    from handrail.guard.examine import examine

    return examine(tool.command, tool.name, event.cwd, event.project, config.guard)


def _save_and_answer(event: Event, config: Config, findings: Findings, verdict: Verdict) -> Response:
    from handrail.checkpoints.save import save
    from handrail.git import GitError
    from handrail.guard import reasons

    assert findings.losses
    try:
        saved = save(
            findings.losses.stake,
            project=event.project,
            session_id=event.session_id,
            call_id=event.tool.id,
            command=event.tool.command,
            decision="ask" if verdict.decision else "pass",
            limits=config.checkpoints,
        )
    except (OSError, GitError) as error:
        return _answer(verdict, verdict.if_unsaved, f"No checkpoint could be saved: {error}.")
    is_whole = saved.complete and not findings.losses.is_cut_short
    note = reasons.checkpoint(saved.id, saved.left_out, is_whole, event.project)
    return _answer(verdict, verdict.decision if is_whole else verdict.if_unsaved, note, saved.id)


def _answer(verdict: Verdict, decision: Decision | None, note: str = "", checkpoint: int | None = None) -> Response:
    reason = verdict.reason(note)
    action = {"ask": "asked", "deny": "denied", None: "saved"}[decision]
    activity = {"action": action, "rule": verdict.rule, "reason": reason, "checkpoint": checkpoint}
    return Response(decision=decision, reason=reason, activity=activity)
