"""The parts behind scripts/block_destructive.py.

A call passes through `examine` (text to evidence), `losses` (evidence to what is lost) and `verdict` (the stake).
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handrail.config import Config
    from handrail.core.events import Event
    from handrail.hooks.guard.examine import Evidence


def examine_call(event: Event, config: Config) -> Evidence | None:
    """What any tool's call would do. None if it plainly destroys nothing."""
    tool = event.tool
    if tool.kind == "shell":
        from handrail.simulate.read_only import is_read_only

        # Half of all commands only read, and the simulation is slow to load.
        if tool.dialect != "powershell" and is_read_only(tool.command):
            return None
        from handrail.hooks.guard.examine import examine

        return examine(tool.command, tool.dialect, event.cwd, event.project, config.guard, during=event)
    if tool.kind == "edit":
        from handrail.hooks.guard.self_protection import edit_hazards

        hazards = [hazard for edit in tool.edits for hazard in edit_hazards(edit, event.cwd, event.project)]
        if not hazards and not any(edit.removes_file for edit in tool.edits):
            return None
        from handrail.hooks.guard.other_tools import examine_patch

        evidence = examine_patch(tool, event.cwd, event.project, config.guard)
        evidence.hazards += hazards
        return evidence
    from handrail.hooks.guard.other_tools import examine_mcp_call, examine_worktree_removal

    if tool.kind == "mcp":
        return examine_mcp_call(tool, event.cwd, event.project, config.guard)
    return examine_worktree_removal(event.cwd, event.project, config.guard) if tool.discards_changes else None
