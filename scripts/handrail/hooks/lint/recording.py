"""Notes the edits that a checker may apply to. This follows every call, so it loads no checker to find out."""

import os
import time

from handrail.config.schema import Lint
from handrail.core import files, globs
from handrail.core.events import Event
from handrail.core.paths import file_name_for
from handrail.history import calls
from handrail.history.journal import LINT, Edit, Journal, reports_edits
from handrail.toolchain.file_context import JAVASCRIPT, PYTHON, SHELL, TYPESCRIPT, YAML, suffix_of

# The suffixes and names of all the built-in checkers. A test keeps it in step with them.
CHECKED = {
    *(*PYTHON, *JAVASCRIPT, *TYPESCRIPT, *SHELL, *YAML, ".vue", ".svelte", ".astro", ".css"),
    *(".go", ".rs", ".json", ".jsonc", ".toml", "Cargo.toml", "Pipfile"),
}


def record(event: Event, config: Lint) -> None:
    edits = _edits_of(event, config) if reports_edits(event) else []
    with Journal(event, LINT) as journal:
        if edits:
            _add(journal, edits)
            journal.notes["prompt"] = event.turn_id
        if journal.paths:
            files.write_json(journal.inside("last-call"), {"time": time.time()})


def hand_to_main_agent(event: Event, journal: Journal) -> None:
    """A subagent that has stopped cannot be woken, so the main agent answers for its unchecked edits."""
    from handrail.core import textfile

    texts = {path: (data := textfile.read(path)) and textfile.plain(data) for path in journal.paths}
    with Journal(event, LINT, agent=file_name_for("")) as main:
        _add(main, [Edit(path, journal.before(path, text), text) for path, text in texts.items()])
        main.notes.update(is_owed=True, sent=[*main.notes.get("sent", []), *journal.notes.get("sent", [])])
    journal.clear()


def revision(journal: Journal) -> str:
    """A file that exists until the next edit. It tells a background job whether its work is still wanted."""
    if "revision" not in journal.notes:
        journal.notes["revision"] = journal.inside(f"revision-{os.urandom(6).hex()}")
        files.write(journal.notes["revision"], b"")
    return str(journal.notes["revision"])


def last_call(folder: str) -> float:
    """When the last call that may write ended, by the journal in this folder."""
    return float(files.read_json(os.path.join(folder, "last-call")).get("time", 0))


def is_checked(path: str, project: str, config: Lint) -> bool:
    is_known = suffix_of(path) in CHECKED or os.path.basename(path) in CHECKED
    is_wanted = is_known or any(globs.matches(item.glob, path, project) for item in config.commands)
    return is_wanted and not is_excluded(path, project, config)


def is_excluded(path: str, project: str, config: Lint) -> bool:
    return any(globs.matches(glob, path, project) for glob in ("node_modules", "site-packages", *config.exclude))


def _edits_of(event: Event, config: Lint) -> list[Edit]:
    named = [os.path.realpath(os.path.join(event.cwd, edit.path)) for edit in event.tool.edits]
    if not any(is_checked(path, event.project, config) for path in named or calls.changed_paths(event) or ()):
        return []
    from handrail.history.edits import reported

    return reported(event, lambda path: is_checked(path, event.project, config), estimate=True)


def _add(journal: Journal, edits: list[Edit]) -> None:
    """New edits overtake every job and verdict."""
    for edit in edits:
        journal.record(edit)
    if "revision" in journal.notes:
        files.remove(journal.notes.pop("revision"))
    for note in ("batch_job", "late_job", "is_refused"):
        journal.notes.pop(note, None)
