"""Whose text stays out of a page for sharing, and out of the model's context."""

import os
from collections.abc import Iterable, Sequence

from handrail.core import git
from handrail.core.hidden_text import named_paths
from handrail.core.paths import find_repository, is_within
from handrail.history.objects import LARGEST_READ, Objects, blob_id, read_small
from handrail.history.records import PathChange, Step, grouped, is_in_git_folder
from handrail.host.hidden_files import HiddenFiles


def private_files(
    steps: Sequence[Step], on_disk: Iterable[str], objects: Objects, project: str, *, is_shared: bool = True
) -> set[str]:
    """The hidden files, and the copies of them that these steps made or met. A shared page also omits ignored ones."""
    changes = [change for step in steps for change in step.files]
    holders = _holders(changes, on_disk, objects)
    paths = {change.path for change in changes}.union(*holders.values())
    rules = HiddenFiles(project)
    hidden, unshared = {path for path in paths if path in rules}, _unshared(paths, project) if is_shared else set()

    for step in steps:
        named = _named_by(step, project)
        names_hidden_file = any(path in hidden or (os.path.isfile(path) and path in rules) for path in named)
        for change in step.files:
            sides = (change.before, change.after)
            before, after = (holders[each.id] if each and each.size else set() for each in sides)
            is_programs_text = change.whose != "written"
            # A copy need not be exact: it may be encoded, or appended to a file that was there.
            may_be_copy = not change.before or (is_programs_text and change.path in named)
            if (names_hidden_file and may_be_copy) or not hidden.isdisjoint(before | after):
                hidden.add(change.path)
            elif is_programs_text and not unshared.isdisjoint(after):  # a build also copies what Claude wrote
                unshared.add(change.path)
    return hidden | unshared


def _holders(changes: list[PathChange], on_disk: Iterable[str], objects: Objects) -> dict[str, set[str]]:
    """By the id of each version in these changes, the files that have the same bytes or once had them."""
    held = [(version, change.path) for change in changes for version in (change.before, change.after) if version]
    blobs = {each.id: objects.own_id(each) if each.size <= LARGEST_READ else each.id for each, _ in held}
    sizes = {version.size for version, _ in held}
    alike = ((blob_id(data), path) for path in on_disk if os.path.getsize(path) in sizes and (data := read_small(path)))
    by_blob = grouped([*((blobs[version.id], path) for version, path in held), *alike])
    return {id: set(by_blob[blob]) for id, blob in blobs.items()}


def _named_by(step: Step, project: str) -> set[str]:
    """A step does not say where its command ran, so the folders of its first changes are tried too."""
    folders = {step.checkout or project, *(os.path.dirname(change.path) for change in step.files[:5])}
    return set() if step.is_edit else {path for folder in folders for path in named_paths(step.command, folder)}


def _unshared(paths: set[str], project: str) -> set[str]:
    """Those that git ignores or cannot judge, and those that lie outside both the project and any repository."""
    unshared = set(filter(is_in_git_folder, paths))
    for top, own in grouped((find_repository(os.path.dirname(path)), path) for path in paths - unshared).items():
        ignored = git.ignored_among(top, own) if top else {path for path in own if not is_within(path, project)}
        unshared.update(own if ignored is None else ignored)
    return unshared
