"""Refuses a write that would put a redaction marker where the real value is."""

from __future__ import annotations

import json
from collections import Counter

from handrail import places
from handrail.protocol import EDIT_TOOLS
from handrail.redact import MARKER, find, new_deadline
from handrail.secrecy import stop, stores
from handrail.text import printable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handrail.protocol import Event, Response, ToolCall


def check_write(event: Event) -> Response | None:
    tool = event.tool
    if MARKER in tool.command:
        path = _spoiled_by_command(event)
    elif tool.name in EDIT_TOOLS and MARKER in json.dumps(tool.input):
        path = stores.absolute(tool.path, event.cwd)
        path = path if _spoils(*_before_and_after(tool, stores.text_of(path))) else ""
    else:
        return None
    if not path:
        return None
    return stop(
        "deny",
        "redaction-marker",
        f"this would put a {MARKER}...] marker in place of a real credential in "
        f"{printable(places.shown(path, event.project), 200)}. Use Edit on the text around the credential. "
        "To remove it on purpose, write some other placeholder.",
    )


def _spoils(old: str, new: str) -> bool:
    """Whether a marker comes and a credential goes."""
    deadline = new_deadline()
    return new.count(MARKER) > old.count(MARKER) and bool(_credentials(old, deadline) - _credentials(new, deadline))


def _credentials(text: str, deadline: float) -> Counter[str]:
    return Counter(text[credential.start : credential.end] for credential in find(text, deadline))


def _before_and_after(tool: ToolCall, old: str) -> tuple[str, str]:
    if tool.name == "NotebookEdit":
        return _cell(old, tool), str(tool.input.get("new_source"))
    new = str(tool.input.get("content", old))
    for edit in tool.input.get("edits") or [tool.input]:
        if "old_string" in edit:
            new = new.replace(edit["old_string"], edit.get("new_string", ""), -1 if edit.get("replace_all") else 1)
    return old, new


def _cell(notebook: str, tool: ToolCall) -> str:
    """The source of the cell that an edit replaces. The host names a cell that has no id by its place."""
    try:
        cells = {cell.get("id", f"cell-{place}"): cell for place, cell in enumerate(json.loads(notebook)["cells"])}
        return "" if tool.input.get("edit_mode") == "insert" else "".join(cells[tool.input["cell_id"]]["source"])
    except (ValueError, KeyError, TypeError, AttributeError):
        return ""


def _spoiled_by_command(event: Event) -> str:
    """A file with credentials that the command changes. Even an appended line would override the real one."""
    from handrail.guard import effects
    from handrail.guard.trace import follow

    trace = follow(event.tool.command, event.cwd, event.tool.name, thorough=True)
    kinds = (effects.Overwrite, effects.Edit, effects.Copy)
    written = dict.fromkeys(effect.path for effect in trace.effects if isinstance(effect, kinds))
    deadline = new_deadline()
    return next((path for path in written if find(stores.text_of(path), deadline)), "")
