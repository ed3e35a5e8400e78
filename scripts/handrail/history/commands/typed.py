"""The commands as a user types them into the agent, where a hook answers and no model is asked.

A hook cannot ask a question. So a revert is first previewed, and a second command with `--yes` carries out just that.
"""

from __future__ import annotations

import contextlib
import io
import itertools
import os
import shlex
import sys
from argparse import Namespace
from collections.abc import Sequence

from handrail.core import files, worktrees
from handrail.core.advice import cli_command, skill_or_command
from handrail.core.events import Event
from handrail.core.paths import is_within_any
from handrail.core.session import Session
from handrail.core.text import count, printable
from handrail.history import commands
from handrail.history.commands.context import Context

_YES = ("--yes", "-y")
_ROOM = 6000  # characters
_CLOSING_LINES = 6  # they say what stays, and what to type next


class _TypedContext(Context):
    """Paths start from the project's folder, wherever Claude's shell has gone."""

    def __init__(self, argv: Sequence[str], event: Event) -> None:
        super().__init__(argv, worktrees.checkout_of(event))
        self._offer = Session(event.session_id).path("offer")

    def command(self, arguments: str) -> str:
        return skill_or_command(*arguments.split(" ", 1))

    def offer(self, again: list[str], actions: list[str]) -> None:
        files.write_json(self._offer, {"typed": self.argv, "again": again, "actions": actions})
        print(f"Nothing has changed yet. To go ahead, type {self.command(f'{self.argv[0]} --yes')}")

    def confirmed(self, arguments: Namespace, *, says_yes: bool) -> Namespace:
        """The arguments that carry out the last preview, if that is what was typed. Else those of a preview."""
        offer = files.read_json(self._offer)
        files.remove(self._offer)
        if says_yes and "again" in offer and self.argv in (offer["typed"], offer["typed"][:1]):
            self.argv, self.agreed = offer["typed"], offer["actions"]
            return commands.parse(offer["again"])
        arguments.dry_run = True
        return arguments


def answer(name: str, text: str, event: Event) -> str | None:
    """What to show the user. None if they have described something in words, which takes a model."""
    try:
        words = shlex.split(text.replace("\\", "/") if sys.platform == "win32" else text)
    except ValueError:
        return None  # an apostrophe
    argv = [name, *(word.removeprefix("@") for word in words if word not in _YES)]
    output = io.StringIO()
    with contextlib.redirect_stdout(output), contextlib.redirect_stderr(output), contextlib.suppress(SystemExit):
        arguments, context = commands.parse(argv), _TypedContext(argv, event)
        if not _are_known(arguments.paths, context):
            return None
        is_open = "session" in arguments and not (arguments.session or arguments.to or arguments.paths)
        if is_open and any(step.session == event.session_id for step in context.steps):
            arguments.session = event.session_id
        if "dry_run" in arguments:
            arguments = context.confirmed(arguments, says_yes=len(argv) <= len(words) and not arguments.dry_run)
        commands.run(arguments, context)
    return _shortened(output.getvalue().splitlines(), argv)


def _are_known(words: list[str], context: Context) -> bool:
    """Whether each is a step's number or a path, on the disk or in the history."""
    for word in words[bool(words) and words[0].isdecimal() and context.argv[0] in ("undo", "diff") :]:
        paths = context.paths([word])
        names = (change.path for step in context.steps for change in step.paths)
        if not any(map(os.path.lexists, paths)) and not any(is_within_any(name, paths) for name in names):
            return False
    return True


def _shortened(lines: list[str], argv: list[str]) -> str:
    """Of the history, the end matters most. Of anything else, the start."""
    is_history = argv[0] == "history"
    body, closing = (lines[::-1], []) if is_history else (lines[:-_CLOSING_LINES], lines[-_CLOSING_LINES:])
    kept = [line for line, length in zip(body, itertools.accumulate(len(line) + 1 for line in body)) if length < _ROOM]
    if left_out := len(body) - len(kept):
        whole = cli_command(shlex.join([*argv, *["--dry-run"] * (argv[0] in ("undo", "rewind"))]))
        kept.append(f"({count(left_out, 'more line')}: {printable(whole)})")
    return "\n".join(kept[::-1] if is_history else kept + closing)
