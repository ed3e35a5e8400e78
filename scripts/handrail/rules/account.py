"""Which house rules a command meets, for `handrail explain`. It changes and remembers nothing."""

from __future__ import annotations

from handrail.config.schema import Rule
from handrail.protocol import Event
from handrail.rules import patterns, subject
from handrail.shell import UnreadableError

ACTIONS = ("deny", "ask", "rewrite", "context")


def account(command: str, tool: str, folder: str, rules: list[Rule]) -> list[str]:
    try:
        call = subject.of_command(command, Event({"cwd": folder, "tool_name": tool}), rules)
    except UnreadableError as error:
        return [f"not checked, because {error}"]
    met = [
        f"{action}, by `{rule.command or rule.path}`: {getattr(rule, action)}"
        for action in ACTIONS
        for rule in rules
        if getattr(rule, action) and call.meets(rule)
    ]
    compound = [rule.command for rule in rules if patterns.is_compound(rule.command)]
    return met + [f"`{pattern}` never matches: it is more than one command" for pattern in compound]
