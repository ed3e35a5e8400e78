"""Questions in an agent that cannot ask: the call is refused, and the user may approve it once, from a terminal."""

import hashlib
import json
import re
import time

from handrail.core import files
from handrail.core.advice import cli_command
from handrail.core.events import Event, Json, Response
from handrail.core.paths import state_path
from handrail.core.redact import redact

VALID_SECONDS = 3600  # for a request, and again for its approval
_CODE_LENGTH = 12


def settle(event: Event, question: Response) -> None:
    """Turn a hook's question into a pass if the user has approved this call for this reason, and else a refusal."""
    call = event.tool
    subject = call.command or f"{call.name} {json.dumps(call.input, ensure_ascii=False, sort_keys=True)}"
    code = hashlib.sha256(json.dumps([event.cwd, subject]).encode()).hexdigest()[:_CODE_LENGTH]
    with _lock():
        files.expire(files.paths_in(_path()), VALID_SECONDS)
        request = find(code)
        # Several hooks may ask about one call, so an approval stays until another call wants it.
        is_available = request.get("is_approved") and request.get("used_by", call.id) == call.id
        if is_available and _gist(question.reason) in map(_gist, request["reasons"]):
            files.write_json(_path(code), {**request, "used_by": call.id})
            question.decision, question.reason = None, ""
            return
        is_same_call = call.id in (request.get("asked_by"), request.get("used_by"))
        reasons = list(dict.fromkeys([*(request["reasons"] if is_same_call else []), question.reason]))
        shown = {"subject": redact(subject), "folder": event.cwd, "reasons": reasons}
        files.write_json(_path(code), {**shown, "asked_by": call.id})
    question.decision = "deny"
    if not event.is_denied:  # else an earlier hook has said this, or has refused outright
        command = cli_command(f"approve {code}")
        question.message = f"handrail: to allow that call once, run this in your own terminal: {command}"
        question.reason += (
            f"\nThis needs the user's approval, so it was not run. Do not work around it. If they want it, they run "
            f"`{command}` in their own terminal, and then you repeat the call unchanged. You cannot approve it."
        )


def find(code: str) -> Json:
    """The request with this code: its `subject`, `folder` and `reasons`. Empty if there is none, or it has expired."""
    is_code = re.fullmatch(f"[0-9a-f]{{{_CODE_LENGTH}}}", code)
    is_valid = is_code and files.modified(_path(code)) > time.time() - VALID_SECONDS
    return files.read_json(_path(code)) if is_valid else {}


def grant(code: str, request: Json) -> None:
    """Approve the request as the user has seen it."""
    shown = {name: request[name] for name in ("subject", "folder", "reasons")}
    with _lock():
        files.write_json(_path(code), {**shown, "is_approved": True})


def _gist(reason: str) -> str:
    """Each attempt gets a checkpoint with another number."""
    return re.sub(r"\b(checkpoint|undo) \d+", "", reason)


def _path(*code: str) -> str:
    return state_path("approvals", *code)


def _lock() -> files.Lock:
    return files.Lock(state_path("approvals.lock"))
