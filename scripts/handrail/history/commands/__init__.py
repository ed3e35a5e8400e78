"""The commands that read the history and go back in it. They need no library, so they work offline and in a copy."""

import argparse
import functools
import io
import os
import sys
from collections.abc import Sequence
from typing import Any

from handrail.core import times
from handrail.core.git import GitError
from handrail.core.paths import working_folder
from handrail.core.text import printable
from handrail.history.commands import forgetting, reverts, views
from handrail.history.commands.context import Context
from handrail.history.objects import DamagedError
from handrail.history.store import HistoryError

_COMMANDS = (views.history, views.show, views.diff, reverts.undo, reverts.rewind, views.checkpoints, forgetting.forget)
_MOMENT = f"a step's number, or a time such as {times.EXAMPLES}"


def subcommands() -> dict[str, argparse.ArgumentParser]:
    commands = {}
    formatter = functools.partial(argparse.HelpFormatter, width=100)
    for function in _COMMANDS:
        parser = argparse.ArgumentParser(f"handrail {function.__name__}", formatter_class=formatter)
        parser.description = function.__doc__
        parser.set_defaults(run=function)
        commands[function.__name__] = parser

    def add(names: str, *flags: str, **options: Any) -> None:
        for name in names.split():
            commands[name].add_argument(*flags, **options)

    add("history rewind forget", "paths", nargs="*", metavar="PATH", help="Only these files and folders.")
    add("show", "paths", nargs=1, metavar="PATH", help="The file.")
    add("diff undo checkpoints", "paths", nargs="*", metavar="[ID] PATH", help="A step, and files. ./7 is a file.")
    add("show", "--at", required=True, metavar="ID|TIME", help=f"Right after {_MOMENT}.")
    add("diff rewind", "--turns", type=_positive, default=1, metavar="N", help="The last N turns that changed files.")
    add("diff rewind", "--to", metavar="ID|TIME", help=f"All that Claude did after {_MOMENT}.")
    add("diff rewind", "--until", metavar="ID|TIME", help="Nothing later than that.")
    add("diff rewind", "--session", default="", metavar="ID", help="Only this session: the start of its id, or `last`.")
    add("history checkpoints", "--json", action="store_true", help="Print one JSON object a line.")
    add("undo rewind", "-n", "--dry-run", action="store_true", help="Show what would be done, and change nothing.")
    add("undo rewind", "-y", "--yes", action="store_true", help="Do not ask. Whatever needs a decision then stays.")
    add("undo rewind", "--force", action="store_true", help="Also what is in doubt, and even over later work.")
    add("forget", "--all", action="store_true", help="The histories of all projects.")
    add("forget", "-y", "--yes", action="store_true", help="Do not ask.")
    return commands


def _positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a number from 1 up")
    return int(text)


def main(argv: Sequence[str]) -> int:
    """Run the command that `argv` starts with, and return its exit status."""
    arguments = parse(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for a name that the terminal's encoding lacks
    return run(arguments, Context(argv, working_folder()))


def parse(argv: Sequence[str]) -> argparse.Namespace:
    end = argv.index("--") if "--" in argv else len(argv)  # argparse loses it among intermixed arguments
    paths = [f"./{word}" if word.startswith("-") or word.isdecimal() else word for word in argv[end + 1 :]]
    return subcommands()[argv[0]].parse_intermixed_args([*argv[1:end], *paths])


def run(arguments: argparse.Namespace, context: Context) -> int:
    try:
        status: int = arguments.run(context, arguments)
        sys.stdout.flush()
    except BrokenPipeError:  # a pager or `head` has stopped reading
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except KeyboardInterrupt:
        return 130
    except (HistoryError, DamagedError, GitError, OSError) as error:
        print(f"Error: {printable(str(error))}", file=sys.stderr, flush=True)
        return 1
    return status
