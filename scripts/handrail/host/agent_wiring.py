"""The handlers that make the other agents start the hooks. None of them takes `args`, so each is a shell command."""

from __future__ import annotations

import re
import shlex
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from handrail.core import registry
from handrail.core.registry import CHANGES, GUARD, HOOKS, Hook
from handrail.host import claude_wiring, copilot
from handrail.host.claude_code import EVENTS
from handrail.host.claude_wiring import OPENER, PYTHON, Wire
from handrail.host.environment import ALL_HOOKS_SCRIPT

if TYPE_CHECKING:
    from handrail.core.events import EventKind, Json
    from handrail.host.seam import OtherHost

# These rest on what only Claude Code offers: replacing a tool's output, watching files, a file of shell lines that
# run before each command, and writing to the terminal.
UNSUPPORTED = (registry.SECRETS, registry.NORMALIZE, registry.ENV, registry.NOTIFY)
SUPPORTED = [hook for hook in HOOKS.values() if hook not in UNSUPPORTED]
# No other agent reports a file's text before an edit, so these get it from track-changes.
NEED_TRACKING = (registry.FORMAT, registry.LINT)

# Like OPENER, but it looks for the script in the folders above too.
_FINDER = (
    "import os, sys; del sys.argv[0]; "
    "__file__ = sys.argv[0] = next(filter(os.path.isfile, ('../' * up + sys.argv[0] for up in range(50)))); "
    "exec(open(__file__, 'rb').read())"
)


def plugin_file(host: OtherHost) -> Json:
    def start(due: list[Hook], is_guard: bool) -> str:
        return _command(host, PYTHON, f'"${{PLUGIN_ROOT}}/scripts/{ALL_HOOKS_SCRIPT}.py"', due, is_guard)

    settings: Json = {}
    claude_wiring.add(settings, list(_wires(host, SUPPORTED, start)))
    return settings


def for_copy(host: OtherHost, hooks: Sequence[Hook], script: Path, python: Sequence[str]) -> list[Wire]:
    """The wiring for a copy whose entry point is `script`. A relative one is in the project."""
    searches = not script.is_absolute() and not host.STARTS_AT_TOP

    def start(due: list[Hook], is_guard: bool) -> str:
        return _command(host, python, _quoted(script.as_posix()), due, is_guard, searches=searches)

    return list(_wires(host, hooks, start))


def also_for_copilot(wires: list[Wire], python: Sequence[str] = PYTHON) -> list[Wire]:
    """A project's wiring for Claude Code, made fit for Copilot, which reads it too.

    Copilot drops `args`, and would run the event as a Python program. But it prefers fields of its own, which Claude
    Code ignores. Those start the hooks that Copilot supports, or else do nothing.
    """
    fitted = []
    for event, matcher, handler in wires:
        fields = {"bash": "exit 0", "powershell": "exit 0"}
        hooks = [hook for hook in SUPPORTED if hook.script in handler.get("args", ())]
        if hooks and event in copilot.EVENTS and "asyncRewake" not in handler:
            kind, is_guard = EVENTS[event], "onFailure" in handler
            command = _command(copilot, python, f".claude/hooks/{ALL_HOOKS_SCRIPT}.py", hooks, is_guard)
            fields = copilot.handler(kind, command, _seconds(hooks, kind), is_guard=is_guard)
        fitted.append(Wire(event, matcher, {**handler, **fields}))
    return fitted


def has_copilots_fields(wire: Wire) -> bool:
    return "bash" in wire.handler


def suits_copilot(wire: Wire) -> bool:
    return "args" not in wire.handler or has_copilots_fields(wire)


def hooks_in(wires: Sequence[Wire]) -> list[Hook]:
    """The hooks that these handlers name."""
    return registry.in_order(
        word for wire in wires for word in re.findall(r"\w+", command_of(wire).partition("--agent")[2])
    )


def command_of(wire: Wire) -> str:
    return str(wire.handler.get("bash") or wire.handler.get("command"))


def program_of(wire: Wire) -> str:
    return str(wire.handler.get("command")) if "args" in wire.handler else command_of(wire).partition(" ")[0]


def is_guarding(host: OtherHost, wire: Wire) -> bool:
    """Whether a handler starts the guard before a call."""
    return host.EVENTS.get(wire.event) == "before_tool" and GUARD in hooks_in([wire])


def with_tracking(hooks: Sequence[Hook]) -> list[Hook]:
    needed = [CHANGES] if any(hook in NEED_TRACKING for hook in hooks) else []
    return registry.in_order(hook.script for hook in (*hooks, *needed))


def _wires(host: OtherHost, hooks: Sequence[Hook], start: Callable[[list[Hook], bool], str]) -> Iterator[Wire]:
    for event, kind in host.EVENTS.items():
        due = [hook for hook in hooks if kind in hook.triggers]
        if not due and kind == "after_tool" and "before_tool" not in host.TAKES_CONTEXT:
            due = [hook for hook in hooks if hook is registry.RULES]  # to deliver what a rule said before the call
        if due:
            is_guard = kind == "before_tool" and GUARD in due
            yield Wire(event, "", host.handler(kind, start(due, is_guard), _seconds(due, kind), is_guard=is_guard))


def _seconds(hooks: list[Hook], kind: EventKind) -> int:
    """The work of a batch's end follows each call."""
    kinds: list[EventKind] = [kind, "batch_end"] if kind in ("after_tool", "tool_failed") else [kind]
    triggers = [hook.triggers[each] for hook in hooks for each in kinds if each in hook.triggers]
    return claude_wiring.seconds_for(kind, triggers)


def _command(
    host: OtherHost, python: Sequence[str], script: str, hooks: list[Hook], is_guard: bool, *, searches: bool = False
) -> str:
    """It reads the same in sh, PowerShell and cmd."""
    options = "-ES" if is_guard and not searches else f'-IS -c "{_FINDER if searches else OPENER}"'
    return " ".join([*map(_quoted, python), options, script, "--agent", host.NAME, *(hook.script for hook in hooks)])


def _quoted(word: str) -> str:
    if sys.platform == "win32":
        return f'"{word}"' if " " in word else word
    return shlex.quote(word)
