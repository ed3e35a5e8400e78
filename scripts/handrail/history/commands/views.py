"""`history`, `show`, `diff` and `checkpoints`: the commands that only look."""

import json
import sys
import time
from argparse import Namespace

from handrail.core import files
from handrail.core.paths import display_path
from handrail.core.text import count, listing, printable
from handrail.history import patches
from handrail.history.commands import reverts
from handrail.history.commands.context import Context, coloured, print_diff
from handrail.history.inventory import inventories
from handrail.history.plan import Plan
from handrail.history.records import Step, grouped
from handrail.history.repositories import ref_name
from handrail.history.scanner import file_status
from handrail.history.selection import Selector, when
from handrail.history.store import DAY, HistoryError
from handrail.host.environment import output_reaches_a_model

_COMMAND_WIDTH = 60
_MOST_NAMED = 4


def history(context: Context, arguments: Namespace) -> int:
    """List the turns under their prompts, with each step's number, time, command and files."""
    paths = context.paths(arguments.paths)
    selector = Selector(context.steps, context.objects, paths)
    steps = [step for step in context.steps if selector.within_paths(step).paths or (step.git and not paths)]
    if arguments.json:
        for step in steps:
            print(json.dumps(_fields(step, context)))
        return 0
    if not steps:
        print(f"There are no steps {context.place(paths)}.", file=sys.stderr, flush=True)
    undone, heading = selector.taken_back, None
    for step in steps:
        turn = (step.session, step.turn) if step.session else ("", when(step.time)[:10])
        if turn != heading:
            about = f"{step.session[:8]}  {printable(step.prompt, 100)}" if step.session else "between turns"
            print(coloured(f"{when(step.time)}  {about}".rstrip(), "bold"))
            heading = turn
        print(_line(step, context, is_undone=bool(undone.get(step.id))))
    return 0


def _line(step: Step, context: Context, *, is_undone: bool) -> str:
    own = [change.path for change in step.files if change.whose != "output"]
    names = dict.fromkeys(own or [change.path for change in step.paths])
    in_git = {"index": "the index", "stash": "a stash"}
    names.update((in_git.get(change.kind) or ref_name(change.name), None) for change in step.git)
    shown = [context.shown(name) if place < _MOST_NAMED else name for place, name in enumerate(names)]
    command = printable(step.command, _COMMAND_WIDTH) or "(you, or another program)"
    line = f"{step.id:>6}  {when(step.time)[11:]}  {command}  ->  {listing(shown, _MOST_NAMED)}"
    if step.actor == "claude" and not step.is_finished:
        line += "  (its end was not reported)"
    if step.losses:
        lost = [f"{context.shown(ref_name(name))} ({printable(what, 80)})" for name, what in step.losses.items()]
        line += coloured(f"  LOST: {listing(lost, _MOST_NAMED)}", "red")
    return f"{line}  (undone)" if is_undone else line


def _fields(step: Step, context: Context) -> dict[str, object]:
    top = context.checkout
    return {
        "id": step.id,
        "time": _utc(step.time),
        "session": step.session,
        "turn": step.turn,
        "prompt": step.prompt,
        "actor": step.actor,
        "command": step.command,
        "files": list(dict.fromkeys(display_path(change.path, top) for change in step.files)),
        "losses": [display_path(name, top) for name in step.losses],
    }


def _utc(moment: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(moment))


def show(context: Context, arguments: Namespace) -> int:
    """Print a file as it was at some step or time."""
    paths, moment, name = context.paths(arguments.paths), context.moment(arguments.at), arguments.paths[0]
    if output_reaches_a_model() and any(map(context.may_hold_secrets, paths)):
        raise HistoryError(f"{name} may hold secrets. Run this in your own terminal to see it.")
    by_path = grouped((each.path, (each, step)) for step in context.steps for each in step.files if each.path in paths)
    # A link stands for its present target, unless it has itself changed since.
    has_changed = any(each.time > moment and each.before for each, _ in by_path.get(paths[0], ()))
    known = by_path[paths[0]] if has_changed else next(filter(None, map(by_path.get, reversed(paths))), [])
    if not (changes := sorted(known, key=lambda each: each[0].time)):
        if not file_status(paths[-1]) or not any(each.get(paths[-1]) for each in inventories(context.store)):
            raise HistoryError(f"the history has no file {name}.")
        sys.stdout.buffer.write(files.read(paths[-1]))  # it has not changed since snapshots began
        return 0
    if moment and moment < context.steps[0].time - DAY:
        print(f"The history begins at {when(context.steps[0].time)}.", file=sys.stderr, flush=True)
    is_step = arguments.at.isdecimal()
    earlier = [each for each in changes if (each[0].time if is_step else each[0].written_at or each[0].time) <= moment]
    version = earlier[-1][0].after if earlier else changes[0][0].before
    if version is None and earlier and is_step and earlier[-1][1].id == int(arguments.at):
        print(f"Step {arguments.at} deleted {printable(name)}. This is what it had.", file=sys.stderr, flush=True)
        version = earlier[-1][0].before
    if version is None:
        raise HistoryError(f"{name} did not exist then.")
    if not context.objects.is_sound(version):
        raise HistoryError(f"there is no copy of {name} as it was then.")
    for chunk in context.objects.chunks(version):
        sys.stdout.buffer.write(chunk)
    return 0


def diff(context: Context, arguments: Namespace) -> int:
    """Show what a step did, or Claude's last turn that changed files, as a unified diff."""
    number, paths = context.number_and_paths(arguments.paths)
    selector = Selector([step.only(step.paths, ()) for step in context.steps], context.objects, paths, force=True)
    selection = reverts.turns_of(selector, context, arguments) if number is None else selector.undoing(number)
    if not selection.steps:
        print(f"No turn has changed files {context.place(paths)}.", file=sys.stderr, flush=True)
        return 0
    print(selection.title, file=sys.stderr, flush=True)
    changes = (change for step in selection.steps if number in (None, step.id) for change in step.files)
    is_piped = hasattr(sys.stdout, "buffer") and not sys.stdout.isatty()
    lines = patches.unified_diff(changes, context.objects, context.checkout, context.is_hidden, is_exact=is_piped)
    if is_piped:
        sys.stdout.buffer.write("".join(f"{line}\n" for line in lines).encode(errors="surrogateescape"))
    else:
        print_diff(lines)
    return 0


def checkpoints(context: Context, arguments: Namespace) -> int:
    """List the steps at which the guard foresaw a loss, work was lost, or something was taken back.

    With ID, show what `undo` would do, and a diff in which the lines marked + come back.
    """
    number, paths = context.number_and_paths(arguments.paths)
    selector = Selector(context.steps, context.objects, paths)
    if number is not None and not arguments.json:
        selection = selector.undoing(number)
        plan = Plan(context.store, selection.steps, context.steps)
        reverts.preview(selection, plan, context, in_full=True)
        for path, outcome in {**plan.files, **plan.conflicts}.items():
            reverts.print_outcome(path, outcome, plan, context)
        return 0
    listed = [step for step in context.steps if step.is_checkpoint or step.losses or step.reverts]
    if not listed and number is None:
        print(f"{printable(context.store.root)} has no checkpoints.", file=sys.stderr, flush=True)
    for step in listed if number is None else [selector.find(number)]:
        held = {"files": len({change.path for change in step.files if change.before and change.before.is_copied})}
        for kind, name in (("index", "staged"), ("ref", "refs"), ("stash", "stashes")):
            held[name] = sum(change.kind == kind and bool(change.before) for change in step.git)
        is_undone = bool(selector.taken_back.get(step.id))
        if arguments.json:
            about = {"id": step.id, "time": _utc(step.time), "session": step.session, "command": step.command}
            states = {"left_out": step.left_out, "refused": step.was_refused, "undone": is_undone}
            print(json.dumps({**about, "checkout": step.checkout or context.project, "held": held, **states}))
        else:
            state = "refused" if step.was_refused else "undone" if is_undone else count(held["files"], "file")
            print(f"{step.id:>6}  {when(step.time)}  {state:<10}  {printable(step.command, _COMMAND_WIDTH)}")
    return 0
