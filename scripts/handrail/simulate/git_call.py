"""A git command line, taken apart for the hooks that look for a commit or a push."""

from __future__ import annotations

import os

from handrail.shell.state import Command
from handrail.simulate.options import Options


class GitCommandLine:
    def __init__(self, folder: str, subcommand: str, arguments: list[str]) -> None:
        self.folder = folder  # where it acts, after `-C` and `--work-tree`
        self.subcommand = subcommand
        self.arguments = arguments

    @property
    def only_shows(self) -> bool:
        return not {"--dry-run", "--help", "-h"}.isdisjoint(self.arguments)


def git_call(command: Command) -> GitCommandLine | None:
    """None if the command is not git."""
    if os.path.basename(command.argv[0]).removesuffix(".exe") != "git":
        return None
    options = Options(command.argv[1:], "C= c= git-dir= work-tree= namespace= config-env=", in_order=True)
    subcommand, *arguments = options.operands or [""]
    return GitCommandLine(
        os.path.join(command.cwd, *options.all("C"), options.get("work-tree") or ""), subcommand, arguments
    )
