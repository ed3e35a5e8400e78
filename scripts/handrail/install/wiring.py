"""Which events each hook answers. `hooks/hooks.json` is the one source of that."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from handrail.protocol import Json

PLUGIN_SCRIPTS = "${CLAUDE_PLUGIN_ROOT}/scripts"
PROJECT_SCRIPTS = "${CLAUDE_PROJECT_DIR}/.claude/hooks"


class Wire(NamedTuple):
    """One handler on one event."""

    event: str
    matcher: str
    handler: Json


def wires(settings: Json) -> Iterator[Wire]:
    for event, groups in settings.get("hooks", {}).items():
        for group in groups:
            for handler in group.get("hooks", []):
                yield Wire(event, group.get("matcher", ""), handler)


def for_copy(hook: str, folder: str = PROJECT_SCRIPTS, python: Sequence[str] = ("python3",)) -> list[Wire]:
    """The plugin's wiring of a hook, pointed at a copy in `folder`."""
    found = []
    for wire in wires(_plugin_settings()):
        *options, script = wire.handler["args"]
        if script == f"{PLUGIN_SCRIPTS}/{hook}.py":
            start = {"command": python[0], "args": [*python[1:], *options, f"{folder}/{hook}.py"]}
            found.append(wire._replace(handler={**wire.handler, **start}))
    return found


def add(settings: Json, new: list[Wire]) -> None:
    for event, matcher, handler in new:
        group = {"matcher": matcher, "hooks": [handler]} if matcher else {"hooks": [handler]}
        settings.setdefault("hooks", {}).setdefault(event, []).append(group)


def remove(settings: Json, old: list[Wire]) -> None:
    """Take handlers out, along with the groups and events that held nothing else."""
    for event, matcher, handler in old:
        groups = settings["hooks"][event]
        group = next(each for each in groups if each.get("matcher", "") == matcher and handler in each.get("hooks", []))
        group["hooks"].remove(handler)
        if not group["hooks"]:
            groups.remove(group)
        if not groups:
            del settings["hooks"][event]
        if not settings["hooks"]:
            del settings["hooks"]


def _plugin_settings() -> Json:
    in_wheel = Path(__file__).resolve().with_name("hooks.json")
    path = in_wheel if in_wheel.exists() else in_wheel.parents[3] / "hooks" / "hooks.json"
    settings: Json = json.loads(path.read_bytes())
    return settings
