"""A git command line, taken apart for the hooks that look for a commit or a push."""

from __future__ import annotations

import os

from handrail.core.annotations import Struct
from handrail.shell.state import Command
from handrail.simulate.call import program_name
from handrail.simulate.options import Options


class GitCommandLine(Struct):
    folder: str  # where it acts, after `-C` and `--work-tree`
    subcommand: str
    arguments: list[str]
    only_shows: bool


def git_call(command: Command) -> GitCommandLine | None:
    """None if the command is not git."""
    if program_name(command.argv[0]) != "git":
        return None
    options = Options(command.argv[1:], "C= c= git-dir= work-tree= namespace= config-env=", in_order=True)
    subcommand, *arguments = options.operands or [""]
    folder = os.path.join(command.cwd, *options.all("C"), options.get("work-tree"))
    return GitCommandLine(folder, subcommand, arguments, only_shows=bool({"--dry-run", "--help", "-h"} & {*arguments}))
