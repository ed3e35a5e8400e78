"""Takes credentials out of a tool's output, before the model sees it."""

from __future__ import annotations

from handrail.protocol import Response
from handrail.redact import MARKER, UNCHECKED, find, new_deadline, redact
from handrail.session import Session

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from handrail.protocol import Event

# Pictures, in which a chance match would do harm, and the paths that the host goes on to use.
_NOT_TEXT = ("base64", "image_data", "filePath", "filenames", "persistedOutputPath", "backgroundOutputPath")

_EXPLANATION = (
    f"handrail put {MARKER}kind] in place of credentials in this output. The real values are still there, and "
    "programs get them. Edit around those values, and never write a marker into a file. "
    f"The kind `{UNCHECKED}` hides a text that was too long to search: ask for a smaller part."
)


def redact_output(event: Event) -> Response | None:
    output = event.tool.response
    if not isinstance(output, dict) or output.get("isImage"):
        return None
    redacted = _redacted(output, new_deadline())  # the host takes nothing less than the whole object
    if redacted == output:
        return None
    is_new = Session(event.session_id).first_time(f"redaction {event.agent_id}")
    return Response(updated_output=redacted, context=_EXPLANATION * is_new, activity={"action": "redacted"})


def _redacted(value: Any, deadline: float) -> Any:
    if isinstance(value, dict):
        return {name: item if name in _NOT_TEXT else _redacted(item, deadline) for name, item in value.items()}
    if isinstance(value, list):
        return [_redacted(item, deadline) for item in value]
    return redact(value, deadline) if isinstance(value, str) else value


def report_leak(event: Event) -> Response | None:
    """The host lets no hook change the output of a failed command, so all that is left is to tell the user."""
    kinds = sorted({credential.kind for credential in find(event.error)} - {UNCHECKED})
    if not kinds or not Session(event.session_id).first_time(f"leak {kinds}"):
        return None
    return Response(
        message=f"handrail: a failed command showed Claude what looks like a credential ({', '.join(kinds)}). "
        "Claude Code lets no hook redact that output. If the credential is real, consider replacing it.",
        activity={"action": "leaked", "kinds": kinds},
    )
