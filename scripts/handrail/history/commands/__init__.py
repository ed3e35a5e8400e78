"""The commands that read the history and go back in it. They need no library, so they work offline and in a copy."""

from __future__ import annotations

import argparse
import io
import os
import sys
from collections.abc import Sequence

from handrail.core.git import GitError
from handrail.core.paths import working_folder
from handrail.core.text import printable
from handrail.history.commands import forgetting, reverts, views
from handrail.history.commands.context import Context
from handrail.history.objects import DamagedError
from handrail.history.store import HistoryError

_COMMANDS = (views.history, views.show, views.diff, reverts.undo, reverts.rewind, views.checkpoints, forgetting.forget)
_MOMENT = "a step's number, or a time such as 12:00, 2h, yesterday or 2026-03-01"


class _Formatter(argparse.HelpFormatter):
    def __init__(self, prog: str) -> None:
        super().__init__(prog, width=100)


def parser() -> argparse.ArgumentParser:
    main_parser = argparse.ArgumentParser(prog="handrail")
    subparsers = main_parser.add_subparsers(dest="name", required=True)
    commands = {}
    for function in _COMMANDS:
        summary = (function.__doc__ or "").partition("\n")[0]
        commands[function.__name__] = subparsers.add_parser(
            function.__name__, help=summary, description=function.__doc__, formatter_class=_Formatter
        )
        commands[function.__name__].set_defaults(run=function)

    def add(names: str, *flags: str, **options: object) -> None:
        for name in names.split():
            commands[name].add_argument(*flags, **options)  # type: ignore[arg-type]

    add("history rewind forget", "paths", nargs="*", metavar="PATH", help="Only these files and folders.")
    add("show", "paths", nargs=1, metavar="PATH", help="The file.")
    add(
        "diff undo checkpoints",
        "paths",
        nargs="*",
        metavar="[ID] PATH",
        help="A step, and files. Write ./7 for a file named 7.",
    )
    add("show", "--at", required=True, metavar="ID|TIME", help=f"Right after {_MOMENT}.")
    add(
        "diff rewind",
        "--turns",
        type=_positive,
        default=1,
        metavar="N",
        help="The last N turns that changed something.",
    )
    add("diff rewind", "--to", metavar="ID|TIME", help=f"All that Claude did after {_MOMENT}.")
    add("diff rewind", "--until", metavar="ID|TIME", help="Nothing later than that.")
    add("diff rewind", "--session", default="", metavar="ID", help="Only this session: the start of its id, or `last`.")
    add("history checkpoints", "--json", action="store_true", help="Print one JSON object a line.")
    add("undo rewind", "-n", "--dry-run", action="store_true", help="Show what would be done, and change nothing.")
    add("undo rewind", "-y", "--yes", action="store_true", help="Do not ask. Whatever needs a decision then stays.")
    add("undo rewind", "--force", action="store_true", help="Also what is in doubt, and even over later work.")
    add("forget", "--all", action="store_true", help="The histories of all projects.")
    add("forget", "-y", "--yes", action="store_true", help="Do not ask.")
    main_parser.set_defaults(commands=commands)
    return main_parser


def _positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a number from 1 up")
    return int(text)


def subcommands() -> dict[str, argparse.ArgumentParser]:
    commands: dict[str, argparse.ArgumentParser] = parser().get_default("commands")
    return commands


def main(argv: Sequence[str]) -> int:
    """Run the command that `argv` starts with, and return its exit status."""
    arguments = parse(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for a name that the terminal's encoding lacks
    return run(arguments, Context(argv, working_folder()))


def parse(argv: Sequence[str]) -> argparse.Namespace:
    return subcommands()[argv[0]].parse_intermixed_args(argv[1:])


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
