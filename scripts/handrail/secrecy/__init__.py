"""The ways by which a credential could reach the model, one module each."""

from __future__ import annotations

from handrail.protocol import Response

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handrail.protocol import Decision


def stop(decision: Decision, rule: str, what: str) -> Response:
    reason = f"{rule}: {what}"
    activity = {"action": "denied" if decision == "deny" else "asked", "rule": rule, "reason": reason}
    return Response(decision=decision, reason=reason, activity=activity)
