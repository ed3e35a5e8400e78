"""Which of a step's changes destroyed work. This decides only whether to speak, never what can be restored."""

from __future__ import annotations

from typing import TYPE_CHECKING

from handrail.history import remains

if TYPE_CHECKING:
    from handrail.history.objects import Objects
    from handrail.history.ownership import Ownership
    from handrail.history.records import PathChange, Step


def fate(change: PathChange, step: Step, objects: Objects) -> str:
    """How a change destroyed a file's content, in a few words. Nothing if it made a file or was an ordinary edit."""
    before, after = change.before, change.after
    if before is None or change.is_folder:
        return ""
    if after is None:
        return "deleted"
    if before.size and not after.size:
        return "emptied"
    old, new = objects.read(before), objects.read(after)
    if old is None or new is None:
        return "mostly replaced" if 2 * after.size < before.size else ""
    if old.startswith(b"SQLite format 3\0"):
        return remains.fate_of_tables(remains.tables_of([old]), remains.tables_of([new]))
    return "mostly replaced" if remains.is_mostly_replaced(old, new) else ""


def is_unsaved(change: PathChange, step: Step, objects: Objects) -> bool:
    """Whether a file had content before the change that git could not bring back."""
    return change.before is not None and (not change.before.is_copied or objects.has(change.before))


def find(step: Step, objects: Objects, ownership: Ownership) -> dict[str, str]:
    """By path or git name, what became of the work that a step destroyed."""
    kept = {change.after.id for change in step.files if change.after}
    found = {
        change.path: what
        for change in step.files
        if change.before and change.before.id not in kept and change.whose != "output"
        if is_unsaved(change, step, objects) and (what := fate(change, step, objects))
    }
    return found | {
        each.name: "deleted" for each in step.git if each.before and not each.after and each.kind != "index"
    }
