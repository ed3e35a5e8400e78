"""What track-changes tells Claude and the user."""

from __future__ import annotations

import os
from collections.abc import Collection

from handrail.core import files
from handrail.core.advice import cli_command, skill_or_command
from handrail.core.events import Event, Response
from handrail.core.paths import ancestors, display_path
from handrail.core.redact import redact
from handrail.core.text import listing, printable
from handrail.history.records import Step, grouped
from handrail.history.repositories import ref_name
from handrail.history.scanner import NO_TIME
from handrail.history.store import store_of

_MOST_NAMED = 12
_LONGEST_NAME = 200
_MOST_GAPS_IN_A_FOLDER = 3


def about_gaps(gaps: dict[str, str], event: Event) -> Response | None:
    """Each gap is said once for a work tree. Several in one folder are said as that folder, for all later ones too."""
    record = store_of(event.project).path("told-gaps.json")
    told = files.read_json(record)
    news = _without({path: why for path, why in gaps.items() if why != NO_TIME}, [each for each in told if told[each]])
    news = {path: why for path, why in news.items() if path not in told}
    if not news:
        return None
    named = _summed_up(news, event.project)
    files.write_json(record, told | {path: path != event.project for path in named})
    shown = {path: f"some of {_name(path, event)}/" if os.path.isdir(path) else _name(path, event) for path in named}
    by_reason = grouped((why, shown[path]) for path, why in sorted(named.items()))
    parts = "; ".join(f"{listing(names, _MOST_NAMED)} ({why})" for why, names in by_reason.items())
    return Response(message=f"handrail: the snapshot leaves out {parts}. A loss there cannot be undone.")


def _summed_up(gaps: dict[str, str], project: str) -> dict[str, str]:
    """Below the project, and from the inside out, a folder with many gaps stands for them, with one's reason."""
    within = {path: {path: why} for path, why in gaps.items()}
    below_project = {each for path in gaps for each in ancestors(path)} - set(ancestors(project))
    for path in sorted(below_project, key=len, reverse=True):
        own = within.pop(path)
        is_crowded = len(own) > _MOST_GAPS_IN_A_FOLDER
        within.setdefault(os.path.dirname(path), {}).update({path: next(iter(own.values()))} if is_crowded else own)
    return {path: why for own in within.values() for path, why in own.items()}


def _without(found: dict[str, str], known: Collection[str]) -> dict[str, str]:
    """Those of some paths and git names that are not at or below a known one."""
    skipped = set(known)
    return {name: what for name, what in found.items() if skipped.isdisjoint(ancestors(name))}


def about_losses(step: Step, event: Event) -> Response | None:
    if not (losses := _without(step.losses, step.approved)):
        return None
    stashes = {change.name for change in step.git if change.kind == "stash"}
    named = [
        f"{'a stash' if name in stashes else _name(name, event)} ({printable(what, _LONGEST_NAME)})"
        for name, what in losses.items()
    ]
    opening = "this call destroyed unsaved work" if step.is_finished else "unsaved work is gone"
    facts = [f"handrail: {opening}: {listing(named, _MOST_NAMED)}."]
    if not step.is_finished:
        facts.append(f"It went during or after `{printable(step.command, 80)}`, whose end was not reported.")
    lost = [change for change in step.files if change.path in losses]
    uncopied = [_name(change.path, event) for change in lost if change.before and not change.before.is_copied]
    if uncopied:
        facts.append(f"There is no copy of {listing(uncopied, _MOST_NAMED)}.")
    for_user, for_claude = list(facts), [*facts, "Tell the user."]
    if len(uncopied) < len(losses):
        what = "the rest" if uncopied else "it"
        for_user.append(f"To bring {what} back: {skill_or_command('undo', str(step.id))}")
        for_claude.append(
            f"Step {step.id} has {what}. If the loss was not intended, do not rewrite anything from memory: "
            f"`{cli_command(f'undo --yes {step.id}')}` restores it."
        )
    return Response(
        message=redact(" ".join(for_user)),
        context=redact(" ".join(for_claude)),
        activity={"action": "noticed_loss", "reason": redact(" ".join(facts)), "checkpoint": step.id},
    )


def about_reverts(steps: list[Step], event: Event) -> Response:
    paths = [change.path for step in steps for change in step.files]
    in_git = [change.name for step in steps for change in step.git if change.kind in ("ref", "repository")]
    names = [_name(name, event) for name in dict.fromkeys([*in_git, *sorted(paths)])] or ["git's index or stashes"]
    commands = listing([f"`{step.command}`" for step in steps], _MOST_NAMED)
    return Response(
        context=redact(
            f"handrail: {commands} took earlier changes back, and so changed {listing(names, 3 * _MOST_NAMED)}. "
            "Read a file again before you edit it, and do not redo what was taken back unless you are asked to."
        )
    )


def _name(name: str, event: Event) -> str:
    return printable(display_path(ref_name(name), event.project), _LONGEST_NAME)
