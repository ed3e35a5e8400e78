"""How an entry reads, in the terminal, the report and the export alike."""

import json
import os
from datetime import datetime

from handrail.core.advice import cli_command
from handrail.core.events import Json
from handrail.host.claude_code import PATH_FIELDS

# The fields of an input that say most about a call, in order of preference.
_SUBJECTS = ("command", *PATH_FIELDS, "pattern", "url", "query", "skill", "description", "path")

# The name of each other type of entry, and the fields that tell about it.
_EVENTS = {
    "prompt": ("prompt", ("prompt",)),
    "task_report": ("task report", ("summary",)),
    "session_start": ("session start", ("source",)),
    "session_end": ("session end", ("reason",)),
    "subagent_start": ("subagent start", ("agent_type",)),
    "subagent_stop": ("subagent stop", ("agent_type",)),
    "compaction": ("compaction", ("trigger",)),
    "compacted": ("compacted", ("trigger",)),
    "interrupt": ("interrupt", ("reason",)),
    "instructions_loaded": ("instructions", ("file_path",)),
    "folder_added": ("folder added", ("directory",)),
    "model_switch": ("model switch", ("to_model",)),
    "config_change": ("config change", ("file_path", "source")),
}
_PERMISSIONS = {"permission_request": "permission", "permission_denied": "denied"}


def moment(entry: Json) -> datetime:
    return datetime.fromisoformat(entry["time"].replace("Z", "+00:00"))


def title(entry: Json) -> str:
    """The tool, the hook or the sort of event."""
    if entry["type"] == "hook":
        return str(entry.get("activity", {}).get("hook", "hook")).replace("_", "-")
    return str(_PERMISSIONS.get(entry["type"]) or entry.get("tool") or _EVENTS.get(entry["type"], (entry["type"],))[0])


def subject(entry: Json, project: str) -> str:
    """The command, the file, the prompt: what the entry is about."""
    if entry["type"] == "hook":
        return activity(entry.get("activity", {}), project)
    if entry["type"] == "session_start" and "host" in entry:
        return f"{entry.get('source', '')} ({entry['host']})".lstrip()
    if entry["type"] in _EVENTS:
        return next((relative(str(entry[name]), project) for name in _EVENTS[entry["type"]][1] if name in entry), "")
    given = entry.get("input", {})
    for name in _SUBJECTS:
        if isinstance(value := given.get(name), str):
            return relative(value, project) if name.endswith("path") else value
    return json.dumps(given, ensure_ascii=False) if given else ""


def activity(done: Json, project: str) -> str:
    details = [
        f"{name}: {', '.join(relative(str(item), project) for item in (value if isinstance(value, list) else [value]))}"
        for name, value in done.items()
        if name not in ("hook", "action") and value not in (None, "", [])
    ]
    return str(done.get("action", "")) + (f" ({'; '.join(details)})" if details else "")


def explanation(entry: Json) -> str:
    """Why a call was stopped, questioned or failed."""
    if entry["type"] == "permission_denied":
        return str(entry.get("reason", ""))
    if entry["type"] != "call":
        return ""
    rule, reason = str(entry.get("rule", "")), str(entry.get("reason", ""))
    verdict = reason if reason.startswith(rule) else ": ".join(filter(None, (rule, reason)))
    if entry.get("outcome") == "stopped":
        return verdict or str(entry.get("error", ""))
    if verdict and entry.get("outcome") != "unknown":
        actions = [done.get("action") for done in entry.get("hooks", ())]
        if "asked" in actions:
            verdict = f"Asked and approved. {verdict}"
        elif "saved" in actions:
            verdict = f"Saved and let through. {verdict}"
    return "\n".join(filter(None, (str(entry.get("error", "")), verdict)))


def notes(entry: Json) -> list[str]:
    """What to say under a call's row, each on one line."""
    undo = ""
    if "checkpoint" in entry and may_have_run(entry):
        undo = "To undo: " + cli_command(f"undo {entry['checkpoint']}")
    where = f"In the worktree {os.path.basename(entry['worktree'])}" if "worktree" in entry and "tool" in entry else ""
    return [note for note in (" ".join(explanation(entry).split()), undo, where) if note]


def as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def may_have_run(entry: Json) -> bool:
    return entry.get("outcome") != "stopped"


def relative(path: str, project: str) -> str:
    return path.removeprefix(os.path.join(project, ""))
