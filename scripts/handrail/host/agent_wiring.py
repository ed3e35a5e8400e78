"""The handlers that make the other agents start the hooks. None of them takes `args`, so each is a shell command."""

import shlex
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from handrail.core import registry
from handrail.core.events import EventKind, Json
from handrail.core.registry import CHANGES, GUARD, HOOKS, Hook
from handrail.host import claude_wiring, copilot
from handrail.host.claude_code import EVENTS
from handrail.host.claude_wiring import OPENER, PYTHON, Wire
from handrail.host.environment import ALL_HOOKS_SCRIPT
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


def for_hooks(
    host: OtherHost, hooks: Sequence[Hook], script: str, python: Sequence[str], *, searches: bool = False
) -> Iterator[Wire]:
    """The wiring that starts these hooks through the entry point `script`, which is quoted for the shell."""
    for event, kind in host.EVENTS.items():
        due = [hook for hook in hooks if kind in hook.triggers]
        if not due and kind == "after_tool" and "before_tool" not in host.TAKES_CONTEXT:
            due = [hook for hook in hooks if hook is registry.RULES]  # to deliver what a rule said before the call
        if due:
            yield Wire(event, "", _handler(host, kind, due, script, python, searches))


def for_copy(host: OtherHost, hooks: Sequence[Hook], script: Path, python: Sequence[str]) -> list[Wire]:
    """The wiring for a copy whose entry point is `script`. A relative one is in the project."""
    searches = not script.is_absolute() and not host.STARTS_AT_TOP
    return list(for_hooks(host, hooks, _quoted(script.as_posix()), python, searches=searches))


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
            fields = _handler(copilot, EVENTS[event], hooks, f".claude/hooks/{ALL_HOOKS_SCRIPT}.py", python)
        fitted.append(Wire(event, matcher, {**handler, **fields}))
    return fitted


def has_copilots_fields(wire: Wire) -> bool:
    """Whether a handler of Claude Code's has been made fit for Copilot."""
    return "bash" in wire.handler and "command" in wire.handler


def suits_copilot(wire: Wire) -> bool:
    return "args" not in wire.handler or has_copilots_fields(wire)


def command_of(wire: Wire) -> str:
    return str(wire.handler.get("command") or wire.handler.get("bash"))


def with_tracking(hooks: Sequence[Hook]) -> list[Hook]:
    needed = [CHANGES] if any(hook in NEED_TRACKING for hook in hooks) else []
    return registry.in_order(hook.script for hook in (*hooks, *needed))


def _handler(
    host: OtherHost, kind: EventKind, hooks: list[Hook], script: str, python: Sequence[str], searches: bool = False
) -> Json:
    """Its command reads the same in sh, PowerShell and cmd."""
    is_guard = kind == "before_tool" and GUARD in hooks
    options = "-ES" if is_guard and not searches else f'-IS -c "{_FINDER if searches else OPENER}"'
    words = [*map(_quoted, python), options, script, "--agent", host.NAME, *(hook.script for hook in hooks)]
    # The work of a batch's end follows each call.
    kinds: list[EventKind] = [kind, "batch_end"] if kind in ("after_tool", "tool_failed") else [kind]
    triggers = [hook.triggers[each] for hook in hooks for each in kinds if each in hook.triggers]
    return host.handler(kind, " ".join(words), claude_wiring.seconds_for(kind, triggers), is_guard=is_guard)


def _quoted(word: str) -> str:
    if sys.platform == "win32":
        return f'"{word}"' if " " in word else word
    return shlex.quote(word)
