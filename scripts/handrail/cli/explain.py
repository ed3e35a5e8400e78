"""`handrail explain`"""

import importlib
import sys
from collections.abc import Iterator

import click

from handrail.cli import current_project
from handrail.cli.install.sources import SCRIPTS
from handrail.config import load
from handrail.core.events import Event
from handrail.core.paths import working_folder
from handrail.core.registry import GUARD
from handrail.core.text import printable
from handrail.hooks.guard.examine import examine
from handrail.hooks.rules.subject import Subject
from handrail.host.claude_code import shell_dialect
from handrail.shell import UNKNOWN
from handrail.simulate import effects, git_effects
from handrail.simulate.zones import Zones

MAX_ROWS = 40
_COLOURS = {"pass": "green", "ask": "yellow", "deny": "red"}
_VERBS: dict[type[effects.Effect], str] = {
    effects.Delete: "delete",
    effects.Overwrite: "overwrite",
    effects.Wipe: "wipe",
    effects.Checkout: "check out over",
    effects.Copy: "copy",
    effects.Move: "move",
    effects.Recode: "move",
    effects.MakeFolder: "make folder",
    effects.MakeLink: "make link",
    effects.Modify: "write to",
    git_effects.Discard: "discard changes in",
    git_effects.Clean: "delete untracked files in",
    git_effects.Stage: "stage",
    git_effects.Commit: "commit",
    git_effects.Stash: "stash changes in",
    git_effects.Merge: "merge",
    git_effects.Push: "push",
    git_effects.ApplyStash: "apply a stash",
    git_effects.DropStash: "drop from the stash",
}


@click.command()
@click.argument("command")
@click.option("--powershell", is_flag=True, help="Read the command as PowerShell.")
def explain(command: str, powershell: bool) -> None:
    """Show what a shell command would lose here, and which house rules it meets.

    Nothing is run or saved, and no file counts as Claude's own.
    """
    project = current_project()
    settings = load(project, fresh=True)
    for problem in settings.problems:
        click.secho(f"warning: {problem}", fg="yellow", err=True)
    dialect = "powershell" if powershell else shell_dialect()
    config = settings.guard
    evidence = examine(command, dialect, working_folder(), project, config)
    sys.path.append(str(SCRIPTS))  # the policy is in the hook's own script
    verdict = importlib.import_module(GUARD.script).decide(evidence, config)
    zones, losses = evidence.zones, verdict.losses

    _section("Effects", [_describe(effect, zones) for effect in _worth_showing(evidence.effects)])
    files = [f"{zones.shown(loss.file.path)} ({loss.file.state})" for loss in (losses.files if losses else [])]
    lost = files + (losses.commits if losses else [])
    if lost or not verdict.decision:  # a command that is stopped for another cause is not therefore free of loss
        _section("Losses", lost)
    decision = verdict.decision or "pass"
    click.secho("Verdict", bold=True)
    click.secho(f"  {decision}, after a checkpoint" if verdict.saves else f"  {decision}", fg=_COLOURS[decision])
    if verdict.rule:
        click.echo(f"  {verdict.reason()}")
    if not config.enabled:
        click.echo("  The config switches the guard off, so nothing would be stopped.")
    if settings.rules:
        event = Event("before_tool", working_folder(), project)
        event.tool.dialect = dialect
        _section("House rules", _rules_met(Subject(event, settings.rules, command)))


def _rules_met(call: Subject) -> list[str]:
    """The strongest come first."""
    actions = ((action, rule) for action in ("deny", "ask", "rewrite", "context") for rule in call.met)
    lines = [f"{action}, by {rule.title}: {text}" for action, rule in actions if (text := getattr(rule, action))]
    lines += [f"a part is not checked, because {part.problem}" for part in call.unreadable]
    lines += [f"{rule.title} never matches: it is more than one command" for rule in call.compound_rules]
    return list(dict.fromkeys(lines))


def _worth_showing(traced: list[effects.Effect]) -> Iterator[effects.Effect]:
    """A redirection is an overwrite and then a write, which is one step to a reader."""
    for previous, effect in zip([None, *traced], traced):
        is_refill = isinstance(effect, effects.Modify) and isinstance(previous, effects.Overwrite)
        is_same_step = is_refill and previous and previous.paths() == effect.paths()
        if not is_same_step and not isinstance(effect, effects.Forceful):
            yield effect


def _section(title: str, rows: list[str]) -> None:
    click.secho(title, bold=True)
    if len(rows) > MAX_ROWS:
        rows = [*rows[:MAX_ROWS], f"and {len(rows) - MAX_ROWS:,} more"]
    for row in rows or ["none"]:
        click.echo(f"  {printable(row.replace(UNKNOWN, '…'))}")


def _describe(effect: effects.Effect, zones: Zones) -> str:
    verb = _VERBS.get(type(effect), "change")
    if isinstance(effect, effects.Hazard):
        return effect.what
    if isinstance(effect, effects.Copy):
        return f"{verb} {zones.shown(effect.source)} to {zones.shown(effect.path)}"
    if isinstance(effect, (git_effects.Merge, git_effects.Push)):
        return f"{verb} {effect.revision}"
    if isinstance(effect, git_effects.SetRef):
        name = effect.name.replace("refs/heads/", "branch ").replace("refs/tags/", "tag ")
        return f"point {name} at {effect.revision}" if effect.revision else f"delete {name}"
    if isinstance(effect, git_effects.Switch):
        return f"switch to {effect.revision}"
    if isinstance(effect, git_effects.DeleteRemoteBranch):
        return f"delete {effect.name} from {effect.remote}"
    if isinstance(effect, git_effects.Commit):
        return verb
    paths = effect.pathspec.included if isinstance(effect, git_effects.PathEffect) else effect.paths()
    return " ".join([verb, *map(zones.shown, paths)])
