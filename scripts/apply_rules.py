"""Applies the config's house rules to a command, an edit or a call of an MCP tool."""

from __future__ import annotations

from handrail.config import Config
from handrail.core.events import Event, Response


def handle(event: Event, config: Config) -> Response | None:
    if event.tool.edits:
        may_match = any(rule.path or rule.use for rule in config.rules)
    elif event.tool.command:
        may_match = any(not rule.tool for rule in config.rules)
    else:
        may_match = event.tool.kind == "mcp" and any(rule.tool for rule in config.rules)
    if not may_match:
        return None
    from handrail.hooks.rules.apply import apply

    return apply(event, config)


if __name__ == "__main__":
    from handrail.launch import run

    run("apply_rules")
