"""Applies the config's house rules to a command or an edit."""

from __future__ import annotations

from handrail.protocol import EDIT_TOOLS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handrail.config import Config
    from handrail.protocol import Event, Response


def handle(event: Event, config: Config) -> Response | None:
    is_edit = event.tool.name in EDIT_TOOLS and event.tool.path and any(rule.path for rule in config.rules)
    if event.name != "PreToolUse" or not (is_edit or event.tool.command):
        return None
    from handrail.rules.apply import apply

    return apply(event, config)
