"""Lets one process do the work when a hook is wired twice, as a plugin and as a copy.

The host starts both with the same input. They take turns at a record of that input, and whichever comes second
finds the work done. Nothing is assumed about the other's presence, so a hook that is alone always works.
"""

import os
import sys
import zlib
from collections.abc import Callable

from handrail.core import files
from handrail.core.events import Response
from handrail.core.session import Session

KEEP_SECONDS = 30


def share(session: Session, name: str, data: bytes, work: Callable[[], Response], *, repeat: bool) -> Response:
    """The response to the input `data`.

    If another process has done the work, that is silence, or with `repeat` the other's decision. If the other
    failed or was killed, this one tries too.
    """
    path = session.path("events", f"{name}-{zlib.crc32(data):08x}{zlib.adler32(data):08x}")
    lock = files.Lock(f"{path}.lock")
    try:
        files.expire(files.paths_in(os.path.dirname(path)), KEEP_SECONDS)
        lock.__enter__()
    except OSError:
        return work()  # twice is better than never
    try:
        # Some events recur with the very same input, so each script's visits are counted.
        record = {"visits": {}, "decision": None, "reason": "", **files.read_json(path)}
        visits, me = record["visits"], os.path.abspath(sys.argv[0])
        is_first = visits.get(me, 0) >= max(visits.values(), default=0)
        response = work() if is_first else Response(decision=record["decision"], reason=record["reason"])
        visits[me] = visits.get(me, 0) + 1
        try:
            files.write_json(path, {"visits": visits, **(_verdict(response) if repeat else {})})
        except OSError:
            pass
        return response
    finally:
        lock.__exit__()


def edition(script: str) -> str:
    """A checksum of a hook's script, apart from its line endings and the comments that a copy starts with."""
    lines = files.read(str(__import__(script).__file__)).splitlines()
    return format(zlib.crc32(b"\n".join(line for line in lines if not line.startswith(b"#"))), "08x")


def _verdict(response: Response) -> dict[str, str]:
    if not response.decision:
        return {}
    from handrail.core.redact import redact

    return {"decision": response.decision, "reason": redact(response.reason)}
