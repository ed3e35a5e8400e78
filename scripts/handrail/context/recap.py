"""What the session has done so far, which a compaction or a long pause makes Claude lose sight of."""

from __future__ import annotations

import os

from handrail import places
from handrail.context.quoting import path_list
from handrail.context.transcript import edited_files
from handrail.protocol import Event

ROOM = 400


def recap(event: Event) -> str:
    return "\n".join(_edits(event))


def _edits(event: Event) -> list[str]:
    paths = [places.shown(os.path.realpath(path), event.project) for path in edited_files(event.transcript_path)]
    return [path_list("Files edited in this session, latest first", paths, ROOM)] if paths else []
