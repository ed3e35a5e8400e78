"""Copies of the hooks, and their place in an agent's settings."""

import click

from handrail.core.text import printable


class CopyError(click.ClickException):
    """Something that the user has to put right first. The message says what."""

    def format_message(self) -> str:
        return printable(self.message)
