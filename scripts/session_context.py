"""Gives Claude the state of the repository when a session starts, resumes or has been compacted."""

from __future__ import annotations

import os

from handrail.config import Config
from handrail.core.events import Event, Response
from handrail.core.paths import find_repository

MAX_TITLE = 80


def handle(event: Event, config: Config) -> Response | None:
    if event.kind == "subagent_start":
        return _brief_subagent(event)
    response = Response(reload_skills=config.context.reload_skills)
    passages = []

    cwd = os.path.realpath(event.cwd)
    if top := find_repository(cwd):
        from handrail.core.text import printable
        from handrail.hooks.context.git_state import summarize

        summary = summarize(top, cwd)
        passages.append(summary.text)
        response.activity = {"action": "oriented", "branch": summary.branch}
        # The default branch's name would tell no session from another, so those keep the host's own title.
        is_untitled = not event.session_title and event.source != "compact"
        if config.context.title and is_untitled and not summary.is_on_default_branch:
            response.session_title = printable(summary.branch, MAX_TITLE)

    if event.source in ("resume", "compact", "fork"):
        from handrail.hooks.context.reminders import recap

        passages.append(recap(event))

    if config.context.files:
        from handrail.hooks.context.reminders import read_notes

        notes, problems = read_notes(config.context.files, event.project)
        passages += notes
        response.message = "\n".join(f"handrail: {problem}" for problem in problems)

    response.context = "\n\n".join(filter(None, passages))
    return response


def _brief_subagent(event: Event) -> Response | None:
    if not (top := find_repository(os.path.realpath(event.cwd))):
        return None
    from handrail.hooks.context.git_state import brief

    return Response(context=brief(top))


if __name__ == "__main__":
    from handrail.launch import run

    run("session_context")
