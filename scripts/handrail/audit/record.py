"""Turns events into audit records."""

from __future__ import annotations

import json

from handrail import files, places

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handrail.config import Config
    from handrail.protocol import Event, Json


def record_activity(event: Event, config: Config, hook: str, activity: Json) -> None:
    """Record what one of handrail's hooks did."""
    record = {"session": event.session_id, "hook": hook, "action": activity["action"]}
    with open(places.project_state(event.project, "audit", "log.jsonl"), "a", opener=files.open_private) as log:
        log.write(json.dumps(record) + "\n")
