"""The `handrail` command. Each subcommand is the function of that name in the module of that name."""

from __future__ import annotations

import importlib

import click

from handrail import __version__
from handrail.core.advice import HISTORY_COMMANDS, has_command
from handrail.core.paths import working_folder
from handrail.core.text import printable
from handrail.host.environment import find_project

COMMANDS = (*HISTORY_COMMANDS, "explain", "approve", "log", "report", "export", "init", "trust", "copy", "doctor")


def current_project() -> str:
    return find_project(working_folder())


class _HistoryCommand(click.Command):
    """These define their arguments with argparse, so as to run without click too."""

    def __init__(self, name: str) -> None:
        self._module = importlib.import_module("handrail.history.commands")
        self._parser = self._module.subcommands()[name]
        super().__init__(name, help=self._parser.description)

    def get_help(self, ctx: click.Context) -> str:
        return str(self._parser.format_help()).rstrip()

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.exit(self._module.main([self.name, *args]))


class _LazyGroup(click.Group):
    """Imports only the subcommand that is run, so that none pays for another's libraries."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(filter(has_command, COMMANDS))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        if not has_command(cmd_name):
            ctx.fail(f"This copy of the hooks has no `{cmd_name}`. The plugin has it, as does `pipx install`.")
        if cmd_name in HISTORY_COMMANDS:
            return _HistoryCommand(cmd_name)
        command: click.Command = getattr(importlib.import_module(f"{__name__}.{cmd_name}"), cmd_name)
        return command

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except OSError as error:
            if isinstance(error, BrokenPipeError):
                raise  # click ends quietly
            cause = f"cannot use {error.filename}: {error.strerror}" if error.filename else str(error)
            raise click.ClickException(printable(cause)) from None


@click.group("handrail", cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="handrail")
def main() -> None:
    """Look into, undo and set up what handrail's hooks do in this project."""
