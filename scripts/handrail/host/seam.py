"""What an agent's module provides."""

from collections.abc import Collection

from handrail.core.annotations import Protocol
from handrail.core.events import Event, EventKind, Json, Response


class Host(Protocol):
    """An agent's wire format."""

    EVENTS: dict[str, EventKind]  # those that hooks are wired to, by the agent's own names

    def parse(self, data: bytes) -> Event:
        """Called once, with the hook's stdin. Raises ProtocolError if that is no event."""

    def encode(self, event: Event, response: Response) -> tuple[int, str, str]:
        """The exit status, stdout and stderr that give the agent this response. A question never becomes a pass."""


class OtherHost(Host, Protocol):
    """An agent other than Claude Code. The runner makes up for what it lacks, with `stand_ins` and `approvals`."""

    NAME: str  # of its program, and in `--agent`
    TITLE: str
    CAN_ASK: bool  # whether it puts a hook's question to the user
    TAKES_CONTEXT: Collection[EventKind]  # the events whose answer can carry text for the model
    STARTS_AT_TOP: bool  # whether a project's hooks start in its top folder, wherever the session does
    ALLOWS_COMMENTS: bool  # in the JSON that wires its hooks
    PLUGIN_MANIFEST: str  # the one that it reads before Claude Code's; empty if it cannot install the plugin

    def handler(self, kind: EventKind, command: str, seconds: int, *, is_guard: bool) -> Json:
        """The entry in its settings that runs a shell command on an event, for at most this long."""
