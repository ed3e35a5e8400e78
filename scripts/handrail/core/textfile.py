"""A file's text as edits are compared: LF line endings and no BOM, as the host reports it."""

from __future__ import annotations

import os

from handrail.core import files

MAX_BYTES = 1_000_000
BOM = b"\xef\xbb\xbf"


def read(path: str) -> bytes | None:
    """A file's bytes, or None if it is gone, binary or too large to be written by hand."""
    if not os.path.isfile(path) or os.path.getsize(path) > MAX_BYTES:
        return None
    data = files.read(path)
    return None if b"\0" in data else data


def peek(path: str, limit: int = -1) -> str:
    """The plain text of a file that may not be there, or of its first bytes. One that cannot be read is empty."""
    return plain(files.peek(path, limit)).decode(errors="replace")


def is_utf8(data: bytes) -> bool:
    return data.decode(errors="ignore").encode() == data


def plain(data: bytes) -> bytes:
    return data.removeprefix(BOM).replace(b"\r\n", b"\n")


def styled(text: bytes, like: bytes) -> bytes:
    """A plain text with the BOM and the usual line ending of `like`."""
    return bom(like) + text.replace(b"\n", line_ending(like))


def bom(data: bytes) -> bytes:
    return BOM if data.startswith(BOM) else b""


def line_ending(data: bytes) -> bytes:
    return b"\r\n" if 2 * data.count(b"\r\n") > data.count(b"\n") else b"\n"


def lines(text: bytes) -> list[bytes]:
    """The lines with their endings. Unlike `splitlines`, a lone CR ends none."""
    *ended, last = text.split(b"\n")
    return [line + b"\n" for line in ended] + ([last] if last else [])
