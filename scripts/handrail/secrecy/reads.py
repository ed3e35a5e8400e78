"""Asks before Claude reads a file that is there to hold secrets."""

from __future__ import annotations

from handrail import places
from handrail.secrecy import stop, stores
from handrail.text import listing, printable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handrail.protocol import Event, Response


def check_read(event: Event) -> Response | None:
    kinds = {path: kind for path in _paths(event) if (kind := stores.kind_of(path))}
    if not kinds:
        return None
    named = [f"{printable(places.shown(path, event.project), 200)} ({kind})" for path, kind in kinds.items()]
    return stop(
        "ask",
        "secret-file",
        f"this would show Claude {listing(named, 3)}. Credentials are redacted only where they are recognised. "
        "A program can be given the file without showing it.",
    )


def _paths(event: Event) -> list[str]:
    tool = event.tool
    if tool.command:
        from handrail.secrecy.printing import printed_files

        return printed_files(tool.command, event.cwd, tool.name)
    name = tool.path
    if tool.name == "Grep" and tool.input.get("output_mode") == "content":
        name = str(tool.input.get("path") or "")
    return [stores.absolute(name, event.cwd)] if name else []
