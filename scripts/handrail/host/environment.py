"""What the agents tell a hook through variables, and the folders in which they keep their files."""

import os
import sys
from collections.abc import Mapping

from handrail.core.paths import ancestors, history_path, is_repository, is_within, project_state_path, real_path

CONFIG_NAME = "handrail.yaml"
LOCAL_CONFIG_NAME = "handrail.local.yaml"
# A hook is given these, and the shell tool is not.
HOOK_ONLY_VARIABLES = ("CLAUDE_PROJECT_DIR", "CLAUDE_PLUGIN_ROOT", "CLAUDE_PLUGIN_DATA", "CLAUDE_ENV_FILE")
# Each agent sets one of these for the commands that it runs.
_COMMAND_MARKS = ("CLAUDECODE", "CODEX_THREAD_ID", "COPILOT_CLI", "GEMINI_CLI")

# How the names of the plugin's entries in a marketplace start.
PLUGIN_ENTRIES = ("handrail@", "handrail-windows@")
# The entry point that runs several hooks in one process.
ALL_HOOKS_SCRIPT = "handrail_hooks"
_PROJECT_FOLDERS = {"claude": ".claude", "codex": ".codex", "copilot": ".github", "gemini": ".gemini"}
_WIRING_FILES = {"codex": "hooks.json", "copilot": os.path.join("hooks", "handrail.json"), "gemini": "settings.json"}


def find_project(cwd: str) -> str:
    """The folder that Claude Code was started in. Outside a hook, the nearest one that looks like it."""
    if named := os.environ.get("CLAUDE_PROJECT_DIR"):
        return real_path(named)
    cwd = real_path(cwd)
    home = real_path(os.path.expanduser("~"))
    for folder in ancestors(cwd):
        if folder == home:
            break
        configs = (project_config_path(folder), local_config_path(folder))
        states = (project_state_path(folder), history_path(folder))
        if is_repository(folder) or any(map(os.path.exists, (*states, *configs))):
            return folder
    return cwd


def output_reaches_a_model() -> bool:
    """Whether an agent has started this process. Editors set Claude Code's variable in their terminals too."""
    others = ("CODEX_SANDBOX", "CODEX_THREAD_ID", "CODEX_CI", "GEMINI_CLI", "COPILOT_CLI")
    return any(map(os.environ.get, others)) or (bool(os.environ.get("CLAUDECODE")) and not sys.stdout.isatty())


def claude_home() -> str:
    return os.environ.get("CLAUDE_CONFIG_DIR") or os.path.join(os.path.expanduser("~"), ".claude")


def user_config_path() -> str:
    return os.path.join(claude_home(), CONFIG_NAME)


def project_config_path(project: str) -> str:
    return os.path.join(project, ".claude", CONFIG_NAME)


def local_config_path(folder: str) -> str:
    return os.path.join(folder, ".claude", LOCAL_CONFIG_NAME)


def copy_paths(project: str, hook: str) -> tuple[str, str]:
    """Where the project's copy of a hook belongs, and the user's."""
    return os.path.join(project, ".claude", "hooks", f"{hook}.py"), os.path.join(claude_home(), "hooks", f"{hook}.py")


def agent_folders(agent: str, project: str) -> tuple[str, str]:
    """Where an agent keeps a project's settings, and the user's."""
    home = os.path.expanduser("~")
    users = {
        "claude": claude_home(),
        "codex": os.environ.get("CODEX_HOME") or os.path.join(home, ".codex"),
        "copilot": os.environ.get("COPILOT_HOME") or os.path.join(home, ".copilot"),
        "gemini": os.path.join(os.environ.get("GEMINI_CLI_HOME") or home, ".gemini"),
    }
    return os.path.join(project, _PROJECT_FOLDERS[agent]), users[agent]


def agent_copy_path(folder: str) -> str:
    """Where the copy of the hooks belongs, in one of `agent_folders`."""
    return os.path.join(folder, "hooks", f"{ALL_HOOKS_SCRIPT}.py")


def agent_wiring_path(agent: str, folder: str) -> str:
    return os.path.join(folder, _WIRING_FILES[agent])


def is_agents_command() -> bool:
    """Whether an agent's shell tool started this process."""
    return any(name in os.environ for name in _COMMAND_MARKS)


def is_attended() -> bool:
    """Whether the session stays open after a turn. That of `claude -p` or the SDK may end with it."""
    if attended := os.environ.get("CLAUDE_CODE_SESSION_ATTENDED"):
        return attended != "0"
    return not os.environ.get("CLAUDE_CODE_ENTRYPOINT", "").startswith(("sdk", "claude-code-github"))  # older versions


def is_in_agent_worktree(path: str) -> bool:
    """Whether a path lies in one of the worktrees that the host makes inside a project."""
    return os.path.join(".claude", "worktrees", "") in path


def shell_env_file() -> str:
    """The file of shell lines that run before each of the model's commands, if this event offers one."""
    return os.environ.get("CLAUDE_ENV_FILE", "")


def configured_bash() -> str:
    """The Bash that the host was told to use, as on Windows."""
    return os.environ.get("CLAUDE_CODE_GIT_BASH_PATH", "")


def needs_plain_env_file(environment: Mapping[str, str]) -> bool:
    """The PowerShell tool copies variables only from plain assignments. On Windows it takes no path even then."""
    return sys.platform != "win32" and environment.get("CLAUDE_CODE_USE_POWERSHELL_TOOL", "") not in ("", "0")


def is_agent_notes(path: str) -> bool:
    """Whether a file is one that the agent keeps for itself and rewrites freely: a plan, a memory or a to-do list."""
    home = os.path.realpath(claude_home())
    return any(is_within(path, os.path.join(home, name)) for name in ("plans", "projects", "todos"))
