"""The files in an agent's folders, which unlike the state folder are the user's to share."""

from __future__ import annotations

from pathlib import Path

from handrail.core import files


def text_of(path: Path) -> str:
    """A script as text, so that git's conversion of line endings does not count as an edit. Empty if there is none."""
    return path.read_text(encoding="utf-8-sig", errors="replace") if path.is_file() else ""


def put(path: Path, data: bytes) -> None:
    """Create or replace a file, whole or not at all. A new one gets the user's usual permissions."""
    if path.exists():
        files.rewrite(str(path), path.read_bytes(), data)
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    with files.Replacement(str(path)) as draft:
        Path(draft).write_bytes(data)
