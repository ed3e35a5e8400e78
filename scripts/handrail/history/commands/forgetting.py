"""`forget`: the one command that removes copies for good."""

import functools
from argparse import Namespace
from collections.abc import Callable

from handrail.core import files
from handrail.core.paths import is_within_any, state_path
from handrail.core.text import count, listing, printable
from handrail.history import calls, importer, retention
from handrail.history.commands.context import Context, ask
from handrail.history.inventory import AGAIN, inventories, listed_files
from handrail.history.records import Step
from handrail.history.scanner import file_status, uncopied_version
from handrail.history.store import HistoryError, Store, follow_move


def forget(context: Context, arguments: Namespace) -> int:
    """Remove every stored copy of these files and folders, or else this project's whole history.

    This cannot be undone. Your own files, your repository and the audit log stay as they are.
    """
    paths, store = context.paths(arguments.paths), context.store
    if arguments.all and paths:
        raise HistoryError("--all means every project's whole history, so it takes no path.")
    if paths:
        return _forget_paths(context, paths, is_agreed=arguments.yes)
    subject = "every project" if arguments.all else printable(store.root)
    if not arguments.yes and not ask(f"Remove the whole history of {subject}, for good?"):
        return 1
    importer.remove(None if arguments.all else store)
    if arguments.all:
        files.discard(state_path("histories"))
    elif follow_move(store):
        with store.lock():
            for path in files.paths_in(store.folder):
                if path not in (store.path("lock"), store.path("about.json")):  # no number is given twice
                    files.discard(path)
            store.note(size=0, added=0, added_at_last_sum=0)
    print(f"Forgot the history of {subject}. Audit logs stay, in {state_path('projects')}.")
    return 0


def _forget_paths(context: Context, paths: list[str], *, is_agreed: bool) -> int:
    is_meant = functools.partial(is_within_any, folders=paths)
    known = {change.path for step in context.steps for change in step.files if is_meant(change.path)}
    known.update(change.name for step in context.steps for change in step.git if is_meant(change.name))
    known.update(path for path, _ in listed_files(context.store) if is_meant(path))
    if not known:
        print("The history has no copy of that.")
        return 0
    names = listing(sorted(map(context.shown, known)), 10)
    if not is_agreed and not ask(f"Remove every stored copy of {names}, for good?"):
        return 1
    importer.bring_in(context.store)  # it must not fail in silence, since the old stores go now
    importer.remove(context.store)
    with context.store.lock():
        _drop(context.store, is_meant)
        retention.collect(context.store, float("inf"))
    print(f"Forgot {count(len(known), 'file')}: {names}.")
    if present := sorted(context.shown(path) for path in known if file_status(path)):
        print(f"The next snapshot copies what is still there again: {listing(present, 10)}.")
    return 0


def _drop(store: Store, is_meant: Callable[[str], bool]) -> None:
    """Leave nothing that names the content of these paths."""

    def without(step: Step) -> Step:
        step.losses = {name: what for name, what in step.losses.items() if not is_meant(name)}
        return step.where(lambda name: not is_meant(name))

    store.rewrite(map(without, store.steps()))
    for call in calls.load_all(store):
        call.step = without(call.step)
        calls.save(store, call)
    for inventory in inventories(store):
        for path in filter(is_meant, inventory.files):
            # Were it left out, the next snapshot would take it for a new file, which a rewind removes.
            version = (status := file_status(path)) and uncopied_version(path, status)
            inventory.files[path] = (version.id, version.mode, version.size, AGAIN) if version else None
        inventory.save()
