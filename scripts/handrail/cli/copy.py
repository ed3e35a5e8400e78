"""`handrail copy`"""

from __future__ import annotations

import os

import click

from handrail import host
from handrail.cli import current_project
from handrail.cli.install import copies
from handrail.cli.install.recipes import RECIPES
from handrail.cli.install.settings import SettingsScope
from handrail.config import installer
from handrail.core.registry import HOOKS
from handrail.core.text import printable
from handrail.host.agent_wiring import SUPPORTED
from handrail.host.environment import agent_folders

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
    project = current_project()
    scope: SettingsScope = "user" if user else "local" if local else "project"
    in_project, in_home = agent_folders(agent, project)
    if scope == "project" and in_project == os.path.realpath(in_home):
        raise click.UsageError("This folder's settings are your user settings. Give --user, or go into a project.")

    hooks = HOOKS.values() if agent == host.CLAUDE_CODE else SUPPORTED
    if agent != host.CLAUDE_CODE:
        title = host.other(agent).TITLE
        if local:
            raise click.UsageError(f"--local is for Claude Code only. For {title}, give --user or neither.")
        if others := [name for name in names if name not in {hook.name for hook in hooks}]:
            raise click.UsageError(f"{title} cannot run {', '.join(others)}. Only Claude Code can.")
    scripts = [name.replace("-", "_") for name in dict.fromkeys(names)] or [hook.script for hook in hooks]

    sharing = copies.sharing_a_folder(agent, scope, project)
    change = ""
    for change in copies.remove(scripts, sharing) if remove else copies.add(scripts, sharing, copilot=copilot):
        click.echo(printable(change))
    if not change:
        click.echo("Nothing to change.")
    if not remove:
        installer.lend_pyyaml()
