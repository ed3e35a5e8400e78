"""The files that Claude and its subagents edited, read from the session's transcripts."""

import glob
import json
import os
from collections.abc import Iterator

from handrail.core.events import Json
from handrail.host.claude_code import read_call

MAX_BYTES = 100_000_000  # of all transcripts together; the newest part counts

# Decoding only the lines that hold one of these is several times faster.
_HINTS = (b'"file_path"', b'"notebook_path"', b'"is_error"')


def edited_files(transcript: str) -> list[str]:
    """Latest first. An edit that failed or was refused does not count."""
    edits: dict[str, tuple[str, str]] = {}
    for stamp, block in _blocks(transcript):
        if block.get("type") == "tool_use":
            for edit in read_call({"tool_name": block.get("name"), "tool_input": block.get("input")}).edits:
                edits[str(block.get("id"))] = (stamp, edit.path)
        elif block.get("is_error"):
            edits.pop(str(block.get("tool_use_id")), None)
    in_order = sorted(edits.values(), key=lambda edit: edit[0])
    return list(dict.fromkeys(path for _, path in reversed(in_order)))


def _blocks(transcript: str) -> Iterator[tuple[str, Json]]:
    for line in _lines(transcript):
        if any(hint in line for hint in _HINTS):
            try:
                entry = json.loads(line)
                blocks = [block for block in entry["message"]["content"] if isinstance(block, dict)]
            except (ValueError, LookupError, TypeError):
                continue  # another kind of entry, or a line that is still being written
            yield from ((str(entry.get("timestamp")), block) for block in blocks)


def _lines(transcript: str) -> Iterator[bytes]:
    subagents = os.path.join(glob.escape(transcript.removesuffix(".jsonl")), "subagents", "*.jsonl")
    room = MAX_BYTES
    for path in filter(os.path.isfile, [transcript, *glob.glob(subagents)]):
        size = os.path.getsize(path)
        with open(path, "rb") as file:
            file.seek(max(0, size - room))
            yield from file
        room = max(0, room - size)
