"""The handlers that make Claude Code start the hooks, as the registry asks for them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from handrail.core.events import EventKind, Json, ToolKind
from handrail.core.registry import GUARD, Hook, Trigger
from handrail.host.claude_code import AFTER_STOP, EVENTS, MCP_PREFIX, OWN_COMMANDS, TOOLS
from handrail.host.environment import ALL_HOOKS_SCRIPT

PROJECT_SCRIPTS = "${CLAUDE_PROJECT_DIR}/.claude/hooks"
PYTHON = ("python3",)
SKILL_EVENT = "UserPromptExpansion"
# Patterns for the ways in which a handler may name the project's folder of scripts, and the user's.
PROJECT_SCRIPTS_SPELLINGS = r"((\$CLAUDE_PROJECT_DIR|\$\{CLAUDE_PROJECT_DIR\}|\.)/)?\.claude/hooks"
USER_SCRIPTS_SPELLINGS = r"(~|\$HOME|\$\{HOME\})/\.claude/hooks"

# An older Claude Code drops a whole file over one event that it does not know. So the plugin gives each of these a
# file of its own, and `handrail copy` writes them only where they are harmless.
NEWER_EVENTS = ("PreSkillShellCommand", "DirectoryAdded", "PreModelSwitch", "PostModelSwitch", "Interrupt")

# Python exits with 2 if it cannot open a script. On these events the host takes that for a refusal, or for the end of
# the turn. Started by the opener, a missing script gives 1.
_BLOCKED_BY_STATUS_2 = (
    *("UserPromptSubmit", "PreToolUse", "PreSkillShellCommand", "PermissionRequest", "PostToolBatch", "Stop"),
    *("SubagentStop", "TaskCompleted", "TeammateIdle", "PreCompact", "ConfigChange", "UserPromptExpansion"),
)
OPENER = "import sys; del sys.argv[0]; __file__ = sys.argv[0]; exec(open(__file__, 'rb').read())"

# On top of the hooks' own limits: for Python, the config and the log, and at the start for installing PyYAML.
_EXTRA_SECONDS = 30
_EXTRA_SECONDS_AT_START = 90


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


def for_copy(
    hooks: Sequence[Hook], folder: str = PROJECT_SCRIPTS, python: Sequence[str] = PYTHON, *, newer_events: bool = False
) -> list[Wire]:
    left_out = (SKILL_EVENT, *(() if newer_events else NEWER_EVENTS))  # a copy has no skills
    return [wire for wire in for_hooks(hooks, folder, python) if wire.event not in left_out]


def for_hooks(hooks: Sequence[Hook], folder: str, python: Sequence[str]) -> Iterator[Wire]:
    """At most one handler that the host waits for matches any event."""
    for event, kind in EVENTS.items():
        due = [hook for hook in hooks if kind in hook.triggers]
        if kind in ("before_tool", "before_skill_command") and GUARD in due:
            # A guard that cannot start blocks the calls that it guards, and only those.
            guarded = GUARD.triggers[kind].tools
            handler = {**_handler(event, due, folder, python, is_guard=True), "onFailure": "block"}
            yield Wire(event, _matcher(guarded), handler)
            if guarded and (others := [hook for hook in due if _runs_beyond(hook.triggers[kind].tools, guarded)]):
                unguarded = f"^(?!{_matcher(guarded).removeprefix('^')}).*"
                yield Wire(event, unguarded, _handler(event, others, folder, python))
        elif due and event == SKILL_EVENT:
            yield Wire(event, f"^({'|'.join(OWN_COMMANDS)})$", _handler(event, due, folder, python))
        elif due:
            tools = [hook.triggers[kind].tools for hook in due]
            matcher = _matcher([tool for each in tools for tool in each]) if all(tools) else ""
            yield Wire(event, matcher, _handler(event, due, folder, python))
        if kind == "stop" and (late := [hook for hook in hooks if "after_stop" in hook.triggers]):
            yield Wire(event, "", _waking(_handler(event, late, folder, python)))


def _waking(handler: Json) -> Json:
    """The same handler in the background. The summary is for the user, and the message goes before its words."""
    texts = {"rewakeSummary": "handrail: a slow check has found something", "rewakeMessage": "After your turn ended:"}
    quiet = {name: value for name, value in handler.items() if name != "statusMessage"}
    return {**quiet, "args": [*handler["args"], AFTER_STOP], "asyncRewake": True, **texts}


def _runs_beyond(tools: Sequence[ToolKind], guarded: Sequence[ToolKind]) -> bool:
    return not tools or not set(tools) <= set(guarded)


def _matcher(kinds: Sequence[ToolKind]) -> str:
    """The host takes a list of plain names exactly, and anything else as a pattern that may match anywhere."""
    names = "|".join(name for name, kind in TOOLS.items() if kind in kinds)
    return f"^({names}|{MCP_PREFIX}.*)$" if "mcp" in kinds else names


def _handler(event: str, hooks: list[Hook], folder: str, python: Sequence[str], is_guard: bool = False) -> Json:
    options = ["-IS", "-c", OPENER] if event in _BLOCKED_BY_STATUS_2 and not is_guard else ["-ES"]
    triggers = [hook.triggers[EVENTS[event]] for hook in hooks]
    handler = {
        "type": "command",
        "command": python[0],
        "args": [*python[1:], *options, f"{folder}/{ALL_HOOKS_SCRIPT}.py", *(hook.script for hook in hooks)],
        "timeout": seconds_for(EVENTS[event], triggers),
    }
    status = next((trigger.status for trigger in triggers if trigger.status), "")
    return {**handler, "statusMessage": status} if status else handler


def seconds_for(kind: EventKind, triggers: Sequence[Trigger]) -> int:
    """The time limit of a process that serves these triggers."""
    extra = _EXTRA_SECONDS_AT_START if kind == "session_start" else _EXTRA_SECONDS
    return extra + sum(trigger.seconds for trigger in triggers)


def replace(settings: Json, present: Sequence[Wire], wanted: Sequence[Wire]) -> None:
    """Leave the `wanted` handlers in place of those `present`. One that is among both stays where it is."""
    add(settings, [wire for wire in wanted if wire not in present])
    outdated = list(present)
    for wire in wanted:
        if wire in outdated:
            outdated.remove(wire)
    remove(settings, outdated)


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
