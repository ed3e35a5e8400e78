"""What the commands share: the history of the project that they are run in, and how to read and print things."""

from __future__ import annotations

import contextlib
import functools
import os
import shlex
import sys
from collections.abc import Iterable, Sequence
from datetime import datetime

from handrail import config
from handrail.core import worktrees
from handrail.core.advice import cli_command
from handrail.core.paths import ancestors, as_on_disk, display_path, home_folder, is_too_wide, is_within
from handrail.core.text import printable
from handrail.core.times import parse_time
from handrail.history import importer
from handrail.history.coverage import home_files
from handrail.history.inventory import listed_files
from handrail.history.objects import Objects
from handrail.history.private_files import private_files
from handrail.history.recording import Scope, recording
from handrail.history.records import Step, is_in_git_folder
from handrail.history.selection import Selector
from handrail.history.store import HistoryError, Store, follow_move, store_of, work_tree
from handrail.host.environment import find_project, output_reaches_a_model
from handrail.host.hidden_files import is_hidden

_COLOURS = {"bold": "1", "red": "31", "green": "32", "yellow": "33", "cyan": "36"}
_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


class Context:
    def __init__(self, argv: Sequence[str], folder: str) -> None:
        self.argv = argv
        self.agreed: list[str] | None = None  # the actions of an earlier preview, if the command is to do just those
        self._folder = cwd = os.path.realpath(folder)
        self.project = find_project(cwd)
        self.checkout = work_tree(worktrees.project_at(cwd, self.project))
        self.config = config.load(self.project)
        # A session that starts in a folder of several repositories keeps one history for all of them.
        stores = [store_of(self.project), *(Store(each) for each in ancestors(self.checkout) if not is_too_wide(each))]
        self.store = next((each for each in stores if os.path.exists(each.log)), stores[0])
        self.objects = Objects(self.store, is_dry=True)
        self.shown = functools.cache(self._shown)  # a long history names the same paths again and again

    @functools.cached_property
    def steps(self) -> list[Step]:
        """With a step for whatever has changed since the last snapshot, unless a sandbox forbids that."""
        with contextlib.suppress(OSError):
            follow_move(self.store)
            importer.bring_in(self.store)
        if os.path.isdir(self.store.folder):
            with contextlib.suppress(OSError), recording(self.store, self.config) as recorder:
                running = [call for call in recorder.calls if call.state == "running"]
                folders = {self.checkout, *(folder for call in running for folder in call.folders)}
                recorder.snapshot(Scope(folders, [path for call in running for path in call.first]))
        return self.store.steps()

    def command(self, arguments: str) -> str:
        """How the user runs another of these commands."""
        return cli_command(arguments)

    def offer(self, again: list[str], actions: list[str]) -> None:
        """End a preview of these `actions`, which the arguments `again` carry out."""
        print(f"Nothing was changed. To do exactly this: {printable(self.command(shlex.join(again)))}")

    def number_and_paths(self, words: Sequence[str]) -> tuple[int | None, list[str]]:
        has_number = bool(words) and words[0].isdecimal()
        return int(words[0]) if has_number else None, self.paths(words[has_number:])

    def paths(self, words: Iterable[str]) -> list[str]:
        """Each in all the forms that the history may know it by: a link on its way may be older or newer."""
        given = [os.path.normpath(os.path.join(self._folder, os.path.expanduser(word))) for word in words]
        resolved = [os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path)) for path in given]
        return list(dict.fromkeys([*map(as_on_disk, resolved), *resolved, *given, *map(os.path.realpath, given)]))

    def place(self, paths: list[str]) -> str:
        """Where a command has looked in vain. It shows a path that was typed from the wrong folder."""
        return f"in {printable(paths[0] if paths else self.checkout)}"

    def moment(self, text: str) -> float:
        """The time of a step, or a time as people write it. 0 is before all steps."""
        if text.isdecimal():
            return Selector(self.steps, self.objects).find(int(text)).time if int(text) else 0
        try:
            return parse_time(text, datetime.now()).timestamp()
        except ValueError as error:
            raise HistoryError(f"{error} A step's number will do too.") from None

    def session(self, given: str) -> str:
        sessions = [step.session for step in self.steps if step.session]
        if given == "last":
            return sessions[-1] if sessions else given
        if given and given not in sessions and len({each for each in sessions if each.startswith(given)}) > 1:
            raise HistoryError(f"several sessions start with {given}. Give more of the id.")
        return given

    def _shown(self, path: str) -> str:
        """A path as short as it can be told. Whatever is no absolute path, such as a ref, stays as it is."""
        if is_within(path, self.checkout):
            path = display_path(path, self.checkout)
        elif is_within(path, home := home_folder()):
            path = f"~/{display_path(path, home)}"
        return printable(path)

    def is_hidden(self, path: str) -> bool:
        """In a diff, secrets are for a person at a terminal."""
        is_terminal = any(stream and stream.isatty() for stream in (sys.stdin, sys.stdout, sys.stderr))
        return (output_reaches_a_model() or not is_terminal) and self.may_hold_secrets(path)

    def may_hold_secrets(self, path: str) -> bool:
        """Tokens are also common in the user's config files, and in git's."""
        is_config = is_in_git_folder(path) or path in home_files()
        return is_config or path in self._private_files or is_hidden(path, self.project)

    @functools.cached_property
    def _private_files(self) -> set[str]:
        on_disk = (path for path, _ in listed_files(self.store) if os.path.isfile(path))
        return private_files(self.steps, on_disk, self.objects, self.project, is_shared=False)


def coloured(text: str, colour: str | None) -> str:
    is_wanted = colour and sys.stdout.isatty() and "NO_COLOR" not in os.environ and sys.platform != "win32"
    return f"\x1b[{_COLOURS[colour or '']}m{text}\x1b[0m" if is_wanted else text


def print_diff(lines: Iterable[str]) -> None:
    for line in lines:
        print(coloured(line, "bold" if line.startswith(("--- ", "+++ ")) else _DIFF_COLOURS.get(line[:1])))


def ask(question: str) -> bool:
    try:
        return input(f"{question} [y/N]: ").strip().lower() in ("y", "yes")
    except EOFError:
        raise HistoryError("there is no one to ask. Add --yes to go ahead.") from None
