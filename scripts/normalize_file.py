"""normalize-file: has the host watch scripts and `.env` files, and repairs their line endings when they change.

The style comes from `.gitattributes`, `.editorconfig` or the config, and is otherwise LF. `repair` keeps carriage
returns that are data, and leaves alone a file that is as git checked it out, or that a program still has open.
"""

from __future__ import annotations

import os
import re

from handrail.config import Config
from handrail.core.events import Event, Response, merge
from handrail.core.paths import display_path
from handrail.core.session import Session
from handrail.hooks.normalize.watched import MAX_PATHS, is_listed, is_own, needs_lf, watch_list

# A test's input or expected output, whose bytes may be the very thing that is tested.
FIXTURES = (
    r"/[\w.-]*(fixtures?|test[-_]?(data|cases|files)|snapshots?|goldens?)_*/",
    r"/_*(tests?|specs?)_*/(.*/)?(data|cases|samples|inputs?|outputs?|expected|resources|files|assets)/",
    r"/_*(tests?|specs?)_*/(.*/)?[^/]*\.env(\.[^/]*)?$",
    r"crlf",
)


def handle(event: Event, config: Config) -> Response | None:
    # Never when a file changes: a list returned there replaces those of all other hooks.
    if event.kind in ("session_start", "folder_change"):
        return _watch(event, config)
    if event.kind == "file_change" and event.changed_file and not event.is_deleted:
        return _normalize(_resolve(event.changed_file, event), event, config)
    # The host cannot be told of a new file in mid-session.
    written = (_resolve(edit.path, event) for edit in event.tool.edits if edit.writes_whole_file)
    watched = [path for path in written if needs_lf(path) or is_listed(path, event.project, config.normalize.watch)]
    return merge(list(filter(None, (_normalize(path, event, config) for path in watched))))


def _resolve(path: str, event: Event) -> str:
    return os.path.realpath(os.path.join(event.cwd, path))


def _watch(event: Event, config: Config) -> Response:
    paths, is_cut = watch_list(event.project, config.normalize.watch)
    response = Response(watch_paths=paths)
    if is_cut and config.normalize.watch and Session(event.session_id).first_time("watch list cut"):
        response.message = f"handrail: only the first {MAX_PATHS} files are watched. Narrow `normalize.watch`."
    return response


def _normalize(path: str, event: Event, config: Config) -> Response | None:
    is_fixture = re.search("|".join(FIXTURES), f"/{display_path(path, event.project).lower()}")
    if not is_own(path, event.project) or (is_fixture and not is_listed(path, event.project, config.normalize.watch)):
        return None
    from handrail.history.recording import own_change
    from handrail.hooks.normalize.repair import repair

    is_claudes = event.kind == "after_tool"
    with own_change(event, config, "normalize-file", [path]):
        if not is_claudes and _was_put_back(path, event):
            return None
        if not repair(path, event.project, config.normalize, is_complete=is_claudes):
            return None
    response = Response(activity={"action": "normalized", "path": path})
    if any("\r" in (edit.content or "") for edit in event.tool.edits):  # a model types those only on purpose
        response.context = (
            "handrail has normalized the line endings of the file that you wrote. "
            "If its carriage returns are data, mark it `-text` in .gitattributes and write it again."
        )
    return response


def _was_put_back(path: str, event: Event) -> bool:
    """Whether the file is as an undo left it. The host reports that change like any other."""
    from handrail.history.store import store_of

    steps = store_of(event.project).steps()
    changes = ((change.time, bool(step.reverts)) for step in steps for change in step.files if change.path == path)
    return max(changes, default=(0, False))[1]


if __name__ == "__main__":
    from handrail.launch import run

    run("normalize_file")
