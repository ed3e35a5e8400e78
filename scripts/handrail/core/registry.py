"""The one list of hooks. The wiring, `handrail copy` and self-protection all derive from it."""

from collections.abc import Iterable

from handrail.config import Config
from handrail.core.events import Event, EventKind, ToolKind


class Trigger:
    """When a hook runs: for which `tools` (none means all), for how long at most, and what is shown meanwhile."""

    def __init__(self, seconds: int, *tools: ToolKind, status: str = "") -> None:
        self.seconds = seconds
        self.tools = tools
        self.status = status


class Hook:
    """`script` names the file with its `handle(event, config)`, and `feature` its config section and its tests.

    `handle` is called only for these triggers, and only if the config enables the hook. It returns a `Response`, or
    None if it has nothing to say.
    """

    def __init__(self, script: str, feature: str, triggers: dict[EventKind, Trigger]) -> None:
        self.script = script
        self.name = script.replace("_", "-")
        self.feature = feature
        self.triggers = triggers

    def is_enabled(self, config: Config) -> bool:
        if self is RULES:
            return bool(config.rules)
        if self is TESTS:
            return config.tests.enabled and bool(config.tests.command)
        return bool(getattr(config, self.feature).enabled)

    def is_triggered_by(self, event: Event) -> bool:
        trigger = self.triggers.get(event.kind)
        return trigger is not None and (not trigger.tools or event.tool.kind in trigger.tools)


_WRITERS: tuple[ToolKind, ...] = ("shell", "edit", "mcp", "leave_worktree")
_COMPARING = Trigger(15, *_WRITERS)
_NOTING = Trigger(30, *_WRITERS)
_TESTING = Trigger(3640, status="handrail: checking the work")
_LOGGED: tuple[EventKind, ...] = (
    *("session_start", "session_end", "prompt", "interrupt", "subagent_start", "subagent_stop"),
    *("before_tool", "before_skill_command", "after_tool", "tool_failed", "batch_end"),
    *("permission_request", "permission_denied", "before_compaction", "after_compaction"),
    *("config_change", "folder_added", "instructions_loaded", "model_switch"),
)

RULES = Hook("apply_rules", "rules", {"before_tool": Trigger(15, "shell", "edit", "mcp")})
GUARD = Hook(
    "block_destructive",
    "guard",
    {
        "before_tool": Trigger(20, *_WRITERS, "malformed"),
        "before_skill_command": Trigger(20),
        "session_start": Trigger(10),
    },
)
SECRETS = Hook(
    "protect_secrets",
    "secrets",
    {
        "prompt": Trigger(15),
        "before_tool": Trigger(15, "shell", "edit", "read", "search"),
        "after_tool": Trigger(15, "shell", "read", "search"),
        "tool_failed": Trigger(15, "shell"),
    },
)
CHANGES = Hook(
    "track_changes",
    "changes",
    {
        "session_start": Trigger(10),
        "prompt": Trigger(10),
        "typed_command": Trigger(570),
        "before_tool": Trigger(15, *_WRITERS),
        "permission_request": Trigger(5),
        "after_tool": _COMPARING,
        "tool_failed": _COMPARING,
        "batch_end": Trigger(15),
        "interrupt": Trigger(15),
        "stop": Trigger(15),
        "subagent_stop": Trigger(15),
        "session_end": Trigger(5),
    },
)
FORMAT = Hook(
    "auto_format",
    "format",
    {
        "after_tool": _NOTING,
        "tool_failed": _NOTING,
        "before_tool": Trigger(60, "shell"),
        "batch_end": Trigger(60, status="handrail: formatting and linting"),
        "session_end": Trigger(5),
    },
)
LINT = Hook(
    "lint_gate",
    "lint",
    {
        "before_tool": Trigger(300, "shell"),
        "after_tool": _NOTING,
        "tool_failed": _NOTING,
        "batch_end": Trigger(180, status="handrail: formatting and linting"),
        "stop": Trigger(590, status="handrail: checking the work"),
        "after_stop": Trigger(590),
        "subagent_stop": Trigger(590, status="handrail: checking the work"),
        "session_end": Trigger(5),
    },
)
NORMALIZE = Hook(
    "normalize_file",
    "normalize",
    {
        "session_start": Trigger(15),
        "folder_change": Trigger(15),
        "file_change": Trigger(15),
        "after_tool": Trigger(15, "edit"),
    },
)
CONTEXT = Hook("session_context", "context", {"session_start": Trigger(10), "subagent_start": Trigger(10)})
ENV = Hook(
    "env_setup",
    "env",
    {
        "session_start": Trigger(60, status="handrail: setting up the environment"),
        "subagent_start": Trigger(60),
        "before_tool": Trigger(60, "shell"),
        "folder_change": Trigger(60),
        "file_change": Trigger(60),
        "after_tool": Trigger(60, "enter_worktree", "leave_worktree"),
    },
)
TESTS = Hook(
    "require_tests",
    "tests",
    {"session_start": Trigger(15), "stop": _TESTING, "task_completed": _TESTING, "teammate_idle": _TESTING},
)
NOTIFY = Hook("notify", "notify", dict.fromkeys(("prompt", "notification", "stop", "turn_failed"), Trigger(5)))
AUDIT = Hook("audit_log", "audit", dict.fromkeys(_LOGGED, Trigger(5)))

# In the order in which they run on one event: a rewrite before the guard, the guard's checkpoint before the snapshot,
# the comparison before those that use it, formatting before linting, and the log last.
_IN_ORDER = (RULES, GUARD, SECRETS, CHANGES, FORMAT, LINT, NORMALIZE, CONTEXT, ENV, TESTS, NOTIFY, AUDIT)
HOOKS = {hook.script: hook for hook in _IN_ORDER}

# A hook that is wired without its partner runs it after all, where their order matters: the guard judges a command
# that a rule has rewritten, and a batch is formatted before it is linted. So the partner is copied with it.
PARTNERS = {RULES: GUARD, LINT: FORMAT}


def in_order(scripts: Iterable[str]) -> list[Hook]:
    """The hooks of these names. A name from another version is left out."""
    wanted = set(scripts)
    return [hook for hook in _IN_ORDER if hook.script in wanted]
