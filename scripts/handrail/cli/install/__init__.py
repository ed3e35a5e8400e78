"""Copies of the hooks, and their place in an agent's settings."""

from pathlib import Path

import click

from handrail.core import files
from handrail.core.text import printable


class CopyError(click.ClickException):
    """Something that the user has to put right first. The message says what."""

    def format_message(self) -> str:
        return printable(self.message)


def read_script(path: Path) -> str:
    """A script as text, so that git's conversion of line endings does not count as an edit. Empty if there is none."""
    return path.read_text(encoding="utf-8-sig", errors="replace") if path.is_file() else ""


def write_file(path: Path, data: bytes) -> None:
    """Create or replace a file, whole or not at all. Unlike our state, a new one gets the usual permissions."""
    if path.exists():
        files.rewrite(str(path), path.read_bytes(), data)
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    with files.Replacement(str(path)) as draft:
        Path(draft).write_bytes(data)
