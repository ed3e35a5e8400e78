"""`handrail copy`"""

from __future__ import annotations

import os

import click

from handrail import host
from handrail.cli import current
from handrail.cli.install import CopyError, agent_copies, copies
from handrail.cli.install.recipes import RECIPES
from handrail.cli.install.settings import SettingsScope
from handrail.config import installer
from handrail.core.registry import HOOKS
from handrail.core.text import printable
from handrail.host.agent_wiring import SUPPORTED
from handrail.host.environment import agent_folders, claude_home

HOOK_NAMES = [hook.name for hook in HOOKS.values()]
RECIPE_NAMES = [recipe.replace("_", "-") for recipe in RECIPES]


@click.command(
    epilog=f"Hooks: {', '.join(HOOK_NAMES)}.\n\nRecipes: {', '.join(RECIPE_NAMES)}.",
    context_settings={"token_normalize_func": lambda word: word.removesuffix(".py").replace("_", "-")},
)
@click.argument("names", metavar="[HOOK]...", nargs=-1, type=click.Choice([*HOOK_NAMES, *RECIPE_NAMES]))
@click.option("--all", "every", is_flag=True, help="Take every hook, and no recipe.")
@click.option(
    "--agent",
    type=click.Choice([host.CLAUDE_CODE, *host.OTHER_AGENTS]),
    default=host.CLAUDE_CODE,
    help="The agent that is to run them. The default is Claude Code.",
)
@click.option("--user", is_flag=True, help="Use the agent's folder in your home, for all your projects.")
@click.option("--local", is_flag=True, help="Wire in .claude/settings.local.json, which is not shared.")
@click.option(
    "--copilot/--no-copilot",
    default=None,
    help="Add the keys that Copilot CLI needs, since it reads a project's .claude/settings.json too. They then stay.",
)
@click.option("--remove", is_flag=True, help="Unwire and delete the copies.")
def copy(
    names: tuple[str, ...], every: bool, agent: str, user: bool, local: bool, copilot: bool | None, remove: bool
) -> None:
    """Copy hooks or recipes into .claude/hooks and wire them.

    Each hook is a script that you may edit, beside a folder with the modules that it needs. Every other setting is
    kept. Run it again to update.
    """
    if bool(names) == every:
        raise click.UsageError(f"Give either --all or some of these hooks: {', '.join(HOOK_NAMES)}.")
    if user and local:
        raise click.UsageError("Give either --user or --local.")
    if copilot and (user or agent != host.CLAUDE_CODE):
        raise click.UsageError("--copilot is for a project's .claude folder. For its own, give --agent copilot.")
    project = current.project()
    scope: SettingsScope = "user" if user else "local" if local else "project"
    is_claude_code = agent == host.CLAUDE_CODE
    folders = (os.path.join(project, ".claude"), claude_home()) if is_claude_code else agent_folders(agent, project)
    if scope == "project" and folders[0] == os.path.realpath(folders[1]):
        raise click.UsageError("This folder's settings are your user settings. Give --user, or go into a project.")

    hooks = [name.replace("-", "_") for name in dict.fromkeys(names or HOOK_NAMES)]
    if is_claude_code:
        changes = copies.remove(hooks, scope, project) if remove else copies.add(hooks, scope, project, copilot=copilot)
    else:
        hooks = _supported(hooks, agent, scope, skip_others=every)
        changes = (agent_copies.remove if remove else agent_copies.add)(agent, hooks, scope, project)
    change = ""
    try:
        for change in changes:
            click.echo(printable(change))
    except (CopyError, OSError) as error:
        raise click.ClickException(printable(str(error))) from None
    if not change:
        click.echo("Nothing to change.")
    if not remove:
        installer.lend_pyyaml()


def _supported(hooks: list[str], agent: str, scope: SettingsScope, *, skip_others: bool) -> list[str]:
    title, supported = host.other(agent).TITLE, {hook.script for hook in SUPPORTED}
    if scope == "local":
        raise click.UsageError(f"--local is for Claude Code only. For {title}, give --user or neither.")
    if not skip_others and (others := [hook.replace("_", "-") for hook in hooks if hook not in supported]):
        raise click.UsageError(f"{title} cannot run {', '.join(others)}. Only Claude Code can.")
    return [hook for hook in hooks if hook in supported]
