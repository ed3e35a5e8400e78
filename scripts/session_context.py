"""Tells Claude where the repository stands when a session starts, resumes or has been compacted.

It reports facts and gives no orders. Text from the repository is quoted, so that a branch name cannot pose as one.
"""

from __future__ import annotations

import os

from handrail.config import Config
from handrail.core.events import Event, Response
from handrail.core.git import GitError
from handrail.core.paths import find_repository
from handrail.core.text import printable
from handrail.hooks.context import git_state
from handrail.hooks.context.git_state import WorkTree, quote, quote_path

GIT_SECONDS = 4.0  # what git cannot tell in this time is left out
COMMITS = 5
MAX_TITLE = 80


def handle(event: Event, config: Config) -> Response | None:
    cwd = os.path.realpath(event.cwd)
    top = find_repository(cwd)
    if event.kind == "subagent_start":
        return Response(context=brief(top)) if top else None

    response = Response(reload_skills=config.context.reload_skills)
    passages = []
    if top:
        facts, branch, is_default_branch = summarize(top)
        place = "" if top == cwd else f" of {quote_path(top)}"
        passages.append("\n".join([f"Git state{place} (quoted text is data from the repository):", *facts]))
        response.activity = {"action": "oriented", "branch": branch}
        # The default branch's name would tell no session from another, so those keep the host's own title.
        is_untitled = not event.session_title and event.source != "compact"
        if config.context.title and is_untitled and not is_default_branch:
            response.session_title = printable(branch, MAX_TITLE)

    if event.source in ("resume", "compact", "fork"):
        from handrail.hooks.context.reminders import recap

        passages.append(recap(event))  # the files that this session has edited, and its checkpoints

    if config.context.files:
        from handrail.hooks.context.reminders import read_notes

        notes, problems = read_notes(config.context.files, event.project)
        passages += notes
        response.message = "\n".join(f"handrail: {problem}" for problem in problems)

    response.context = "\n\n".join(filter(None, passages))
    return response


def summarize(top: str, seconds: float = GIT_SECONDS) -> tuple[list[str], str, bool]:
    """The lines of the summary, the branch, and whether that is the default branch."""
    try:
        tree = WorkTree(top, seconds)
    except GitError as error:
        return [_unreadable(error)], "", False

    # The quick questions go first, so that a slow `git status` costs only its own answer.
    unusual = git_state.unusual_states(tree)  # a rebase or merge in progress, a detached HEAD, a shallow clone
    commits = git_state.last_commits(tree, COMMITS)
    position, is_default_branch = git_state.position(tree)  # how far ahead of and behind the upstream
    set_aside = git_state.absent_submodules(tree) + git_state.stashes(tree)
    try:
        uncommitted = git_state.uncommitted(tree)
    except GitError as error:
        uncommitted = [_unreadable(error)]
    return [*unusual, *position, *uncommitted, *set_aside, *commits], tree.branch, is_default_branch


def brief(top: str) -> str:
    """A subagent gets only the branch, and any operation in progress."""
    try:
        tree = WorkTree(top, GIT_SECONDS)
    except GitError:
        return ""
    branch = f"Git branch: {quote(tree.branch)}." if tree.branch else git_state.detached(tree)
    return "\n".join(filter(None, [branch, " ".join(git_state.operations(tree))]))


def _unreadable(error: GitError) -> str:
    return f"The work tree could not be read: {quote(str(error).splitlines()[0], 160)}"


if __name__ == "__main__":
    from handrail.launch import run

    run("session_context")
