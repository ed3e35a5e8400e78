"""The files and settings that keep handrail running in Claude Code and the other agents, and how tools are named."""

import json
import os

from handrail.core.registry import HOOKS
from handrail.host import OTHER_AGENTS, environment
from handrail.host.claude_code import MCP_PREFIX, object_at
from handrail.host.environment import ALL_HOOKS_SCRIPT, agent_copy_path, agent_folders, agent_wiring_path, claude_home

_FOLDER = ".claude"
_CONFIGS = (environment.CONFIG_NAME, environment.LOCAL_CONFIG_NAME)
_SETTINGS = ("settings.json", "settings.local.json")
_OTHER_SETTINGS = ("settings.json", "hooks.json", "handrail.json", "config.toml")
_PLUGINS = {"claude": ("plugins", "cache"), "codex": ("plugins", "cache"), "copilot": ("installed-plugins",)}
_SWITCHES = ("hooks", "enabledplugins", "handrail")


def mcp_server_and_tool(name: str) -> tuple[str, str]:
    server, _, tool = name.removeprefix(MCP_PREFIX).partition("__")
    return server, tool


def plugin_folders(project: str) -> list[str]:
    """Where the installed versions of the plugin are."""
    return [os.path.join(agent_folders(agent, project)[1], *inside, "handrail") for agent, inside in _PLUGINS.items()]


def config_paths(project: str) -> list[str]:
    return _paths(project, _CONFIGS)


def settings_paths(project: str) -> list[str]:
    others = [agent_wiring_path(agent, folder) for agent in OTHER_AGENTS for folder in agent_folders(agent, project)]
    others.append(os.path.join(agent_folders("codex", project)[1], "config.toml"))
    others.append(os.path.join(agent_folders("copilot", project)[1], "settings.json"))
    return [*_paths(project, _SETTINGS), *map(os.path.realpath, others)]


def _paths(project: str, names: tuple[str, ...]) -> list[str]:
    """They are resolved, for those who keep their dotfiles behind links."""
    folders = (claude_home(), os.path.join(project, _FOLDER))
    return [os.path.realpath(os.path.join(folder, name)) for folder in folders for name in names]


def is_config(path: str) -> bool:
    """Whether a path is a config of handrail's, in any project."""
    return os.path.basename(path).lower() in _CONFIGS and _is_claude_folder(os.path.dirname(path))


def is_settings(path: str, project: str) -> bool:
    name = os.path.basename(path).lower()
    if name in _SETTINGS and _is_claude_folder(os.path.dirname(path)):
        return True
    return name in _OTHER_SETTINGS and path in settings_paths(project)


def copy_places(project: str) -> list[str]:
    others = [agent_copy_path(folder) for agent in OTHER_AGENTS for folder in agent_folders(agent, project)]
    return [path for script in (*HOOKS, ALL_HOOKS_SCRIPT) for path in environment.copy_paths(project, script)] + others


def is_place_of_copy(path: str) -> bool:
    """Whether `handrail copy` would put a hook at this path."""
    folder, name = os.path.split(path)
    script = name.removesuffix(".py") if os.path.basename(folder) == "hooks" else ""
    return script == ALL_HOOKS_SCRIPT or (script in HOOKS and _is_claude_folder(os.path.dirname(folder)))


def is_in_copied_library(path: str) -> bool:
    """Whether a path is, or is in, the `handrail` folder of a copy. Python's caches there are made again."""
    above, library, inside = f"{path}{os.sep}".rpartition(os.path.join(os.sep, "hooks", "handrail", ""))
    return bool(library) and "__pycache__" not in inside and os.path.isfile(agent_copy_path(above))


def _is_claude_folder(folder: str) -> bool:
    return os.path.basename(folder).lower() == _FOLDER or folder == os.path.realpath(claude_home())


def weakens(old_settings: str, new_settings: str) -> bool:
    """Whether a change to the text of a settings file takes away anything that keeps handrail running."""
    return bool(_safeguards(old_settings) - _safeguards(new_settings))


def mentions_a_switch(command: str) -> bool:
    """Whether a command names a setting that can switch handrail off."""
    return any(word in command.lower() for word in _SWITCHES)


def _safeguards(text: str) -> set[str]:
    try:
        settings = dict(json.loads(text))
    except (ValueError, TypeError, RecursionError):
        return _toml_safeguards(text)  # or it is broken JSON, which the agent skips
    names = ("enabledPlugins", "hooks", "env", "hooksConfig")
    plugins, hooks, variables, gemini = (object_at(settings, name) for name in names)
    switches = [is_on for name, is_on in plugins.items() if name.startswith(environment.PLUGIN_ENTRIES)]
    scripts = (*HOOKS, ALL_HOOKS_SCRIPT)
    wired = {f"{event} {script}" for event, groups in hooks.items() for script in scripts if script in str(groups)}
    checks = {
        "hooks on": not settings.get("disableAllHooks") and gemini.get("enabled") is not False,
        "enabled": any(switches),
        "not disabled": all(switches) and "handrail" not in str(gemini.get("disabled")),
    }
    return wired | {name for name, holds in checks.items() if holds} | {f"state in {variables.get('HANDRAIL_HOME')}"}


def _toml_safeguards(text: str) -> set[str]:
    """Codex keeps the plugin's switch and the trust in its hooks in tables that are named after it."""
    tables = {table.strip() for table in f"\n{text}".split("\n[")[1:] if "handrail" in table.partition("]")[0]}
    are_hooks_off = "hooks=false" in text.replace(" ", "")
    return tables | _safeguards(json.dumps({"disableAllHooks": are_hooks_off}))
