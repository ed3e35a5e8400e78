"""`handrail approve`"""

import sys

import click

from handrail.core import approvals
from handrail.core.text import printable
from handrail.host.environment import is_agents_command


@click.command()
@click.argument("code")
def approve(code: str) -> None:
    """Allow one call that Codex or Gemini CLI refused with a CODE.

    It works only in your own terminal.
    """
    if is_agents_command() or not sys.stdin.isatty():
        raise click.ClickException("only the user can approve a call, in a terminal of their own outside the agent.")
    request = approvals.find(code.lower())
    if not request:
        raise click.ClickException(f"no call waits under {printable(code, 40)}. Have the agent try it again.")
    click.echo(f"In {printable(request['folder'])}:")
    for line in request["subject"].split("\n"):
        click.secho(f"  {printable(line)}", bold=True)
    for reason in request["reasons"]:
        click.echo(printable(reason, 2000))
    click.confirm("Allow this once?", abort=True)
    approvals.grant(code.lower(), request)
    click.echo("Approved. Tell the agent to repeat the call.")
