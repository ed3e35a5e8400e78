"""`undo` and `rewind`: choose, preview, ask, and restore."""

from __future__ import annotations

import errno
import os
import shlex
import sys
from argparse import Namespace
from collections.abc import Iterator

from handrail.core.advice import cli_command
from handrail.core.paths import ancestors, state_path
from handrail.core.text import listing, printable
from handrail.history import patches, restore
from handrail.history.commands.context import Context, ask, coloured, print_diff
from handrail.history.intent import LOCK_FILES
from handrail.history.objects import read_small
from handrail.history.plan import CHANGED_SINCE, Outcome, Plan
from handrail.history.records import GitChange, grouped
from handrail.history.repositories import SYMBOLIC, ref_name
from handrail.history.selection import Selection, Selector
from handrail.history.store import HistoryError

_MOST_SHOWN = 40
_COLOURS = {"restore": "green", "merge": "green", "overwrite": "yellow", "index": None, "move": None}


def undo(context: Context, arguments: Namespace) -> int:
    """Take back one step, and keep later work.

    Without ID, it takes the latest loss that is still unrepaired, or else the latest step that deleted or overwrote
    unsaved work other than by an edit tool.
    """
    number, paths = context.number_and_paths(arguments.paths)
    selector = Selector(context.steps, context.objects, paths, force=arguments.force)
    selection = _latest_harm(selector, paths, context) if number is None else selector.undoing(number)
    return _revert(selection, context, arguments)


def _latest_harm(selector: Selector, paths: list[str], context: Context) -> Selection:
    """One that has been worked on since comes up only if there is no other."""
    superseded = None
    for selection, names in selector.candidates_for_undo(context.checkout):
        plan = Plan(context.store, selection.steps, context.steps)
        names += [plan.present_names[name] for name in names if name in plan.present_names]
        if not {*plan.files, *(change.name for change in plan.git.changes)}.isdisjoint(names):
            return selection
        if plan.problems or not plan.conflicts.keys().isdisjoint(names):
            superseded = superseded or selection
    if superseded:
        return superseded
    raise HistoryError(
        f"nothing to undo {context.place(paths)}: no step has destroyed anything that is still missing. "
        f"`{context.command('history')}` lists the steps, `undo ID` takes back any one, and `rewind` a whole turn."
    )


def rewind(context: Context, arguments: Namespace) -> int:
    """Take back Claude's last turn: its edits, deletions, new files and unpushed commits.

    What you changed meanwhile stays. With PATHs, it takes the last turn that changed those, and only them.
    """
    paths = context.paths(arguments.paths)
    selection = turns_of(Selector(context.steps, context.objects, paths, force=arguments.force), context, arguments)
    if not selection.steps:
        _print_reasons("Keeps", selection.kept, context)
        raise HistoryError(f"nothing to rewind: no turn has anything to take back {context.place(paths)}.")
    return _revert(selection, context, arguments)


def turns_of(selector: Selector, context: Context, arguments: Namespace) -> Selection:
    after = context.moment(arguments.to) if arguments.to else 0
    until = context.moment(arguments.until) if arguments.until else float("inf")
    turns = None if arguments.to else arguments.turns
    return selector.rewinding(context.checkout, context.session(arguments.session), turns, after, until)


def _revert(selection: Selection, context: Context, arguments: Namespace) -> int:
    """The exit status is 1 unless everything is back."""
    forced = {name for step in context.steps for name in step.names} if arguments.force else set()
    plan = Plan(context.store, selection.steps, context.steps, forced)
    may_ask = not arguments.yes and not arguments.dry_run
    if may_ask and sys.stdin.isatty() and plan.conflicts:
        agreed = {path for path in plan.conflicts if _agrees_to(path, plan, context)}
        plan = Plan(context.store, selection.steps, context.steps, agreed)
    actions = [" ".join(action) for action in _actions(plan, context)]
    if is_unforeseen := context.agreed is not None and actions != context.agreed:
        print("Something has changed since the preview. This is how it stands now.")
    is_preview = arguments.dry_run or is_unforeseen
    preview(selection, plan, context, in_full=is_preview)
    if not is_preview:
        restore.keep_old_commits(plan, context.store)
    if not plan:
        further = f" To go further back, add --turns {arguments.turns + 1}." if "turns" in arguments else ""
        print(f"Nothing to restore{': it is all as it was' if plan.is_whole and not selection.kept else ''}.{further}")
    elif is_preview:
        context.offer([context.argv[0], "--yes", *["--force"] * arguments.force, *selection.again], actions)
    elif (may_ask and not ask("Go ahead?")) or not _carry_out(plan, context):
        return 1
    return 0 if plan.is_whole else 1


def _carry_out(plan: Plan, context: Context) -> bool:
    """Whether nothing failed."""
    command = f"handrail {context.argv[0]} {listing([str(step.id) for step in plan.steps], 6)}"
    try:
        number, failures = restore.carry_out(plan, context.store, context.config, command)
    except OSError as error:
        if not plan.is_harmless:
            refusal = f"cannot save what this replaces in {state_path()} ({error.strerror}), so nothing was changed."
            if error.errno in (errno.EROFS, errno.EACCES, errno.EPERM):
                again = f"cd {shlex.quote(os.getcwd())} && {cli_command(shlex.join(context.argv))}"
                refusal += f" A sandbox makes that folder read-only. Run this outside it, in a terminal: {again}"
            raise HistoryError(refusal) from error
        number, failures = 0, restore.apply(plan, context.store, command)
    _print_reasons("Cannot restore", failures, context)
    way_back = f"To take this back: {context.command(f'undo {number}')}" if number else "No step records this."
    print(f"{'Restored' if plan.is_whole and not failures else 'Partly restored'}. {way_back}")
    return not failures


def preview(selection: Selection, plan: Plan, context: Context, *, in_full: bool) -> None:
    print(coloured(selection.title, "bold"))
    actions = list(_actions(plan, context))
    for verb, subject in actions if in_full else actions[:_MOST_SHOWN]:
        print(f"  {coloured(f'{verb:9}', _COLOURS.get(verb, 'red'))}  {subject}")
    if len(actions) > _MOST_SHOWN and not in_full:
        print(f"  and {len(actions) - _MOST_SHOWN:,} more (--dry-run lists all)")
    if locks := [context.shown(path) for path in plan.files if path.endswith(LOCK_FILES)]:
        print(f"This changes the lock file {listing(locks, 3)}. Installed packages do not follow: install again.")
    _print_reasons("Keeps", {path: why for path, why in selection.kept.items() if path not in plan.files}, context)
    _print_reasons("Keeps", dict.fromkeys(plan.conflicts, CHANGED_SINCE), context)
    _print_reasons("Cannot restore", {name: why for name, why in plan.problems.items() if why}, context)


def _print_reasons(verb: str, reasons: dict[str, str], context: Context) -> None:
    for reason, names in grouped((reason, context.shown(name)) for name, reason in reasons.items()).items():
        print(coloured(f"{verb} {listing(names, 10)}: {printable(reason)}.", "yellow"))


def _actions(plan: Plan, context: Context) -> Iterator[tuple[str, str]]:
    moved_heads = any(change.kind == "ref" for change in plan.git.changes)
    yield from (_git_action(change, context) for change in plan.git.changes if change.kind != "index")
    for path, outcome in plan.files.items():
        verb = "remove" if not outcome.wanted else "restore" if not outcome.now else "overwrite"
        if outcome.is_forced:
            yield verb, f"{context.shown(path)} (and the later work in it, which is saved first)"
        elif outcome.wanted and outcome.wanted.id in plan.objects.merged:
            yield "merge", f"{context.shown(path)} (later changes stay)"
        else:
            yield verb, context.shown(path)
    implied = {folder for path in plan.files for folder in ancestors(path)}
    for folder in (folder for folder in plan.due_folders if folder not in implied):
        yield "restore" if plan.folders[folder] else "remove", f"{context.shown(folder)}/"
    for change in plan.git.changes:
        if change.kind == "index" and not (moved_heads and change.name in plan.files):
            yield "index", context.shown(change.name)


def _git_action(change: GitChange, context: Context) -> tuple[str, str]:
    def value(text: str | None) -> str:
        return printable(ref_name(text)) if text and text.startswith(SYMBOLIC) else f"commit {(text or '')[:7]}"

    if change.kind == "repository":
        return "restore" if change.after else "remove", f"the repository {context.shown(change.name)}"
    if change.kind == "stash":
        message = (change.after or change.before or "").split("\n")[1]
        return "restore" if change.after else "drop", f'the stash "{printable(message, 100)}"'
    name = printable(ref_name(change.name))
    if change.before and change.after:
        return "move", f"{name} from {value(change.before)} to {value(change.after)}"
    return "restore" if change.after else "delete", f"{name} at {value(change.after or change.before)}"


def print_outcome(path: str, outcome: Outcome, plan: Plan, context: Context) -> None:
    """A diff from a file as it is to what it would become."""
    now = b"" if outcome.now is None else os.fsencode(os.readlink(path)) if outcome.now.is_link else read_small(path)
    name, wanted = context.shown(path), plan.objects.read(outcome.wanted) if outcome.wanted else b""
    reason = patches.why_not_shown(now, wanted, is_hidden=context.is_hidden(path))
    print_diff([f"--- {name} (now)", f"+++ {name} (restored)"])
    print_diff([f"It {reason}."] if reason else patches.hunks(now, wanted))


def _agrees_to(path: str, plan: Plan, context: Context) -> bool:
    print(coloured(f"{context.shown(path)} has changed since. Taking it back would do this:", "yellow"))
    print_outcome(path, plan.conflicts[path], plan, context)
    return ask(f"Take back {context.shown(path)}?")
