"""The plugin's hook files, for Claude Code and the other agents.

On Windows, `python3` is often missing or only opens the Microsoft Store, and a handler in exec form cannot choose its
program by platform. So the marketplace has a second entry for the same folder, whose handlers replace the ordinary ones
event by event, and whose skills replace the ordinary skills.
"""

from __future__ import annotations

import json
import re
from pathlib import Path

from handrail.core.events import Json
from handrail.core.registry import HOOKS
from handrail.host import agent_wiring, claude_wiring
from handrail.host.claude_wiring import NEWER_EVENTS, PYTHON
from handrail.host.environment import ALL_HOOKS_SCRIPT
from handrail.host.seam import OtherHost

ENTRY = "handrail-windows"
MARKETPLACE = ".claude-plugin/marketplace.json"

_LAUNCHER = "windows/run.cmd"
_CHECK = "windows/check.cmd"

_PYTHONS = ("py -3", "python")
_SHELL_TOOLS = ("Bash", "PowerShell")
_SKILL_NOTE = """\
Run the commands below with the Bash or the PowerShell tool, in the project's folder, `${CLAUDE_PROJECT_DIR}`.
If `py` is not found, put `python` in place of `py -3`.
"""


def claude_files() -> dict[str, Json]:
    """Claude Code's hook files, by their paths in the plugin."""
    found: dict[str, Json] = {}
    for wire in claude_wiring.for_hooks(list(HOOKS.values()), "${CLAUDE_PLUGIN_ROOT}/scripts", PYTHON):
        name = f"hooks/newer/{wire.event}.json" if wire.event in NEWER_EVENTS else "hooks/hooks.json"
        claude_wiring.add(found.setdefault(name, {}), [wire])
    return found


def agent_file(host: OtherHost) -> Json:
    script = f'"${{PLUGIN_ROOT}}/scripts/{ALL_HOOKS_SCRIPT}.py"'
    settings: Json = {}
    claude_wiring.add(settings, list(agent_wiring.for_hooks(host, agent_wiring.SUPPORTED, script, PYTHON)))
    return settings


def windows_files(root: Path) -> dict[str, Json | str]:
    """What Windows adds to the plugin in `root`, or changes in it, by path: the JSON, or the text of a skill."""
    found: dict[str, Json | str] = {"hooks/check-python3.json": _python3_check()}
    entry: Json = {
        "name": ENTRY,
        "source": "./",
        "description": "handrail for Windows. Install it in place of the other entry.",
        "skills": ["./windows/skills"],
    }
    for name, settings in claude_files().items():
        for wire in claude_wiring.wires(settings):
            if wire.event in NEWER_EVENTS:
                # An older Claude Code refuses an entry that names such an event, so both entries share its file.
                shared = found.setdefault(name, {})
                assert isinstance(shared, dict)
                claude_wiring.add(shared, [wire._replace(handler=_for_any_system(wire.handler))])
            else:
                claude_wiring.add(entry, [wire._replace(handler=_for_windows(wire.handler))])

    marketplace = json.loads((root / MARKETPLACE).read_text(encoding="utf-8"))
    others = [each for each in marketplace["plugins"] if each["name"] != ENTRY]
    found[MARKETPLACE] = {**marketplace, "plugins": [*others, entry]}
    for skill in sorted(root.glob("skills/*/SKILL.md")):
        found[f"windows/{skill.relative_to(root).as_posix()}"] = _skill(skill.read_text(encoding="utf-8"))
    return found


def _for_windows(handler: Json) -> Json:
    """cmd.exe is there with or without Git Bash, and starts much faster than PowerShell."""
    # The host quotes only an argument that has a space, and unquoted, cmd.exe would split the path of a user named R&D.
    # Windows drops the extra folder from the path without looking for it.
    launcher = f"${{CLAUDE_PLUGIN_ROOT}}/keep quoted/../{_LAUNCHER}".replace("/", "\\")
    return {**handler, "command": "cmd.exe", "args": ["/d", "/c", "call", launcher, *_hook_names(handler)]}


def _for_any_system(handler: Json) -> Json:
    words = [word.replace("${CLAUDE_PLUGIN_ROOT}", "$CLAUDE_PLUGIN_ROOT") for word in handler["args"]]
    as_before = " ".join(["exec", handler["command"], *(f'"{word}"' for word in words)])
    line = _line_for_any_shell(_LAUNCHER, _hook_names(handler), elsewhere=as_before)
    return {name: value for name, value in handler.items() if name != "args"} | {"command": line}


def _python3_check() -> Json:
    """Tells someone with the ordinary entry why it cannot start. The other entry's SessionStart replaces this."""
    line = _line_for_any_shell(_CHECK, [], elsewhere='exec sh "$CLAUDE_PLUGIN_ROOT/hooks/check-python3.sh"')
    handler = {"type": "command", "command": line, "timeout": 60}
    return {"hooks": {"SessionStart": [{"matcher": "startup|resume", "hooks": [handler]}]}}


def _line_for_any_shell(batch_file: str, arguments: list[str], *, elsewhere: str) -> str:
    """One line for sh, Git Bash and PowerShell, which runs a batch file on Windows.

    To sh, `"\\" <#"` is one word and `#>` starts a comment. To PowerShell, the word ends sooner, and `<# #>` is one.
    """
    call = " ".join([f'CLAUDE_PLUGIN_ROOT/{batch_file}"', *arguments])
    return f'set -- handrail "\\" <#"; [ "$OS" = Windows_NT ] || {elsewhere}; exec "${call} #>; & "$env:{call}'


def _hook_names(handler: Json) -> list[str]:
    """The arguments after a handler's script."""
    arguments: list[str] = handler["args"]
    index = next(index for index, word in enumerate(arguments) if word.endswith(".py"))
    return arguments[index + 1 :]


def _skill(text: str) -> str:
    """A skill whose commands suit either shell. They avoid the batch file, as cmd.exe would run parts of arguments."""
    text = re.sub(r'(CLAUDE_PROJECT_DIR="[^"]*" )?python3 (?=")', f"{_PYTHONS[0]} ", text)
    head, _, body = text.partition("\n---\n\n")
    head = re.sub(rf"Bash\({_PYTHONS[0]} ([^)]*)\)", _permissions, head)
    return f"{head}\n---\n\n{_SKILL_NOTE}\n{body.replace(' with the Bash tool', '')}"


def _permissions(rule: re.Match[str]) -> str:
    return ", ".join(f"{tool}({python} {rule[1]})" for tool in _SHELL_TOOLS for python in _PYTHONS)
