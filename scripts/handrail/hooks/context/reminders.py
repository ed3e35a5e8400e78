"""What Claude is told besides git's state: the config's files, and after a compaction or a pause what it has done."""

import os

from handrail.core.advice import skill_or_command
from handrail.core.events import Event
from handrail.core.paths import base_folder, display_path, is_within
from handrail.core.redact import redact
from handrail.core.text import printable
from handrail.history.records import taken_back
from handrail.history.store import store_of
from handrail.hooks.context.git_state import path_list, quote, quote_path
from handrail.host.claude_transcript import edited_files
from handrail.host.hidden_files import is_hidden

NOTES_ROOM = 6000  # characters of all files together, so that the whole context stays under the host's limit
EDITS_ROOM = 300
CHECKPOINTS = 3


def read_notes(names: list[str], project: str) -> tuple[list[str], list[str]]:
    """A passage for each file, and what kept any from being read. A file that is not there is no problem."""
    texts, problems = {}, []
    for name in names:
        base = base_folder(name, project)
        path = os.path.abspath(os.path.join(base, os.path.expanduser(name)))
        try:
            if os.path.lexists(path) and is_hidden(path, project):
                raise ValueError("it stores secrets, or your permissions keep it from Claude")
            if os.path.lexists(path) and (text := _read(path, base)):
                texts[name] = text
        except (OSError, ValueError) as error:
            problems.append(f"context.files: {printable(name, 200)} is left out: {getattr(error, 'strerror', error)}.")

    passages, room = {}, NOTES_ROOM
    for done, name in enumerate(sorted(texts, key=lambda name: len(texts[name]))):
        text = texts[name][: room // (len(texts) - done)]  # what a short file leaves goes to the longer ones
        room -= len(text)
        passages[name] = f"{'Text' if text == texts[name] else 'Start'} of {quote_path(name)}:\n{text}"
    return [passages[name] for name in texts], problems


def _read(path: str, project: str) -> str:
    # Only a trusted config can name a path outside the project, but anyone's repository can hold a link.
    if is_within(path, project) and not is_within(os.path.realpath(path), project):
        raise ValueError("it is a link to a place outside the project")
    if not os.path.isfile(path):
        raise ValueError("it is not a file")
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        text = file.read(2 * NOTES_ROOM)
    if "\0" in text:
        raise ValueError("it is not text in UTF-8")
    return redact(text).strip()


def recap(event: Event) -> str:
    return "\n".join(_edits(event) + _checkpoints(event))


def _edits(event: Event) -> list[str]:
    paths = [display_path(os.path.realpath(path), event.project) for path in edited_files(event.transcript_path)]
    return [path_list("Files edited in this session, latest first", paths, EDITS_ROOM)] if paths else []


def _checkpoints(event: Event) -> list[str]:
    steps = store_of(event.project).steps()
    saved = [step for step in steps if step.session == event.session_id and (step.is_checkpoint or step.losses)]
    undone = taken_back(steps)
    latest = [
        f"  {checkpoint.id}: before {quote(checkpoint.command)}" + (" (undone)" if undone.get(checkpoint.id) else "")
        for checkpoint in saved[::-1][:CHECKPOINTS]
    ]
    heading = f"Checkpoints of this session ({len(saved):,}), which {skill_or_command('undo')} restores:"
    return [heading, *latest] if latest else []
