"""Stops a command that would lose something, and saves it first."""

from __future__ import annotations

from handrail.guard.respond import respond, respond_to_edit
from handrail.protocol import EDIT_TOOLS, SHELL_TOOLS, ProtocolError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handrail.config import Config
    from handrail.protocol import Event, Response


def handle(event: Event, config: Config) -> Response | None:
    tool = event.tool
    if not event.asks_permission or tool.name not in ("", *SHELL_TOOLS, *EDIT_TOOLS):
        return None
    if tool.name in EDIT_TOOLS:
        return respond_to_edit(event, config)
    if tool.name == "Monitor" and "command" not in tool.input:
        return None  # it watches a socket
    if not tool.name or not isinstance(tool.input.get("command"), str):
        raise ProtocolError("the input holds no command")
    return respond(event, config, tool.command)
