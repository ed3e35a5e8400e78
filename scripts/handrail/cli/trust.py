"""`handrail trust`"""

from __future__ import annotations

import os

import click

from handrail import places
from handrail.cli import here
from handrail.config import Config, layers, merge
from handrail.config import trust as approvals
from handrail.text import printable


@click.command()
@click.option("--revoke", is_flag=True, help="Withdraw the approval.")
def trust(revoke: bool) -> None:
    """Approve this project's config as it is now.

    Until then it cannot loosen a protection, name a command or set the environment. Any change to the file
    withdraws the approval.
    """
    path = places.project_config(here.project())
    try:
        if revoke:
            approvals.revoke(path)
            click.echo(f"{printable(path)} is no longer trusted.")
        else:
            _grant(path)
    except OSError as error:
        raise click.ClickException(f"cannot write to {places.state()}: {error.strerror}.") from None


def _grant(path: str) -> None:
    if not os.path.exists(path):
        raise click.ClickException(f"there is no {printable(path)} to trust. `handrail init` writes one.")
    layer = layers.load(path, fresh=True)
    if layer.problems:
        raise click.ClickException("\n".join(layer.problems))
    approvals.grant(path, layer.digest)
    _, unlocked = merge.split_by_trust(Config, layers.load(places.user_config()).values, layer.values)
    click.echo(f"Trusted {printable(path)}." + (f" Now in force: {', '.join(unlocked)}." if unlocked else ""))
