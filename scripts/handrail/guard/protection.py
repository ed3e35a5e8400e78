"""Changes to handrail itself, and to the paths that the config protects."""

from __future__ import annotations

import json
import os

from handrail import places
from handrail.guard import effects
from handrail.guard.effects import Hazard
from handrail.shell import UNKNOWN

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handrail.guard.trace import Trace
    from handrail.guard.zones import Zones
    from handrail.protocol import ToolCall

_SETTINGS = ("settings.json", "settings.local.json")
_SCRIPTS = """
    block_destructive auto_format lint_gate audit_log session_context env_setup normalize_file apply_rules
    protect_secrets require_tests notify
""".split()
_SWITCHES = ("hooks", "enabledplugins", "handrail")


def _own_part(path: str) -> str:
    """Which part of handrail a resolved path is, if any."""
    folder, name = os.path.split(path)
    if name.lower() == places.CONFIG_NAME and _is_claude_folder(folder):
        return "config"
    if places.is_within(path, os.path.realpath(places.state())):
        return "state, which holds its checkpoints, audit log and trust"
    is_copied = name.removesuffix(".py") in _SCRIPTS and os.path.basename(folder) == "hooks"
    if places.is_within(path, os.path.realpath(_installed())) or (is_copied and _is_generated(path)):
        return "code"
    return ""


def _installed() -> str:
    return os.path.join(places.claude_home(), "plugins", "cache", "handrail")


def _is_claude_folder(folder: str) -> bool:
    return os.path.basename(folder).lower() == ".claude" or folder == os.path.realpath(places.claude_home())


def _is_generated(path: str) -> bool:
    return _is_claude_folder(os.path.dirname(os.path.dirname(path))) and "handrail" in _read(path)[:2000]


def _is_settings(path: str) -> bool:
    return os.path.basename(path).lower() in _SETTINGS and _is_claude_folder(os.path.dirname(path))


def _read(path: str) -> str:
    try:
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            return file.read()
    except OSError:
        return ""


def _safeguards(text: str) -> set[str]:
    """What a settings file does to keep handrail running. A change that takes any of it away switches it off."""
    try:
        settings = dict(json.loads(text))
    except (ValueError, TypeError, RecursionError):
        settings = {}  # Claude Code skips a file that it cannot read
    plugins, hooks, variables = (
        value if isinstance(value := settings.get(name), dict) else {} for name in ("enabledPlugins", "hooks", "env")
    )
    switches = [is_on for name, is_on in plugins.items() if name.startswith("handrail@")]
    found = {
        f"{event} {script}" for event, groups in hooks.items() for script in _SCRIPTS if f"{script}.py" in str(groups)
    }
    checks = {"hooks on": not settings.get("disableAllHooks"), "enabled": any(switches), "not disabled": all(switches)}
    return found | {name for name, holds in checks.items() if holds} | {f"state in {variables.get('HANDRAIL_HOME')}"}


def _changing(part: str) -> Hazard:
    return Hazard("self-protection", f"change handrail's own {part}")


def _switching_off(path: str) -> Hazard:
    return Hazard("self-protection", f"switch hooks off in {os.path.basename(path)}")


def edit_hazards(call: ToolCall, cwd: str, project: str) -> list[Hazard]:
    """For the Write and Edit tools."""
    given = os.path.normpath(os.path.join(cwd, os.path.expanduser(call.path)))
    for path in {given, os.path.realpath(given)}:
        if part := _own_part(path) or "config" * (path in _linked_configs(project)):
            return [_changing(part)]
        if _is_settings(path):
            old = new = _read(path)
            for edit in call.input.get("edits") or [call.input]:
                replaced = new.replace(edit.get("old_string", UNKNOWN), edit.get("new_string", ""))
                new = edit.get("content", replaced)
            if _safeguards(old) - _safeguards(new):
                return [_switching_off(path)]
    return []


def _linked_configs(project: str) -> list[str]:
    """Where the config files really are, for those who keep their dotfiles behind links."""
    return [os.path.realpath(path) for path in (places.user_config(), places.project_config(project))]


def command_hazards(trace: Trace, text: str, project: str) -> list[Hazard]:
    changes = [effect for effect in trace.effects if isinstance(effect, effects.FileEffect)]
    changed = {path for effect in changes for path in effect.paths() if UNKNOWN not in path}
    if not changed:
        return []
    hazards = [_changing(part) for part in map(_own_part, changed) if part]
    configs = _linked_configs(project)
    hazards += [_changing("config")] * any(path in changed for path in configs)

    folders = (places.claude_home(), os.path.join(project, ".claude"))
    settings = [os.path.realpath(os.path.join(folder, name)) for folder in folders for name in _SETTINGS]
    owned = [*configs, os.path.realpath(places.state()), os.path.realpath(_installed())]
    hazards += [_changing("files") for path in owned if os.path.lexists(path) and not trace.disk.entry(path).kind]
    for path in {*settings, *filter(_is_settings, changed)}:
        entry = trace.disk.entry(path)
        if path in changed or (not entry.kind and os.path.exists(path)):
            new = UNKNOWN if entry.origin == path else trace.disk.text(path) if entry.kind else ""
            is_suspect = UNKNOWN in new and any(word in text.lower() for word in _SWITCHES)
            if is_suspect or (UNKNOWN not in new and _safeguards(_read(path)) - _safeguards(new)):
                hazards.append(_switching_off(path))
    return hazards


def protected_hazards(paths: list[str], patterns: list[str], zones: Zones) -> list[Hazard]:
    """For paths that would be destroyed or moved, whether or not git holds them."""
    import itertools

    from handrail import globs
    from handrail.guard.listing import MAX_LISTED

    inside = (
        os.path.join(top, name) for path in paths for top, folders, files in os.walk(path) for name in folders + files
    )
    for path in itertools.chain(paths, itertools.islice(inside, MAX_LISTED)):
        if any(globs.matches(pattern, path, zones.project) for pattern in patterns):
            return [Hazard("protected-path", f"destroy {zones.shown(path)}, which the config protects")]
    return []
