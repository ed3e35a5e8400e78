"""`handrail doctor`"""

import sys
from collections.abc import Iterable, Iterator

import click

from handrail import __version__, host
from handrail.cli import current_project
from handrail.cli.doctor import machine, project, trial
from handrail.cli.doctor.agents import AgentInstalls
from handrail.cli.doctor.findings import Diagnosis, problem
from handrail.cli.doctor.installs import Installs
from handrail.config import installer, load
from handrail.core.text import count, printable
from handrail.host.claude_wiring import PYTHON

COLOURS = {"ok": "green", "note": "yellow", "problem": "red"}


@click.command()
def doctor() -> None:
    """Check the setup, and say how to fix it.

    Fires each hook on a sample, in a scratch folder. Exits with 1 if there is a problem.
    """
    root = current_project()
    installer.lend_pyyaml()
    config = load(root, fresh=True)
    others = [AgentInstalls(agent, root, config) for agent in host.OTHER_AGENTS]
    installs = Installs(root, serves_other_agents=any(other.is_wired for other in others))
    launches = installs.launches + [launch for other in others for launch in other.launches]
    pythons = list(dict.fromkeys(launch.python for launch in launches)) or [PYTHON]
    sections: dict[str, list[Iterable[Diagnosis]]] = {
        "Machine": [
            machine.claude_code(),
            machine.pythons(pythons),
            machine.git_program(root),
            machine.state_folder(root),
        ],
        "Wiring": [installs.findings],
        "Other agents": [other.findings for other in others if other.findings],
        "Config": [project.config_files(root)],
        "Checkpoints": [project.store(root, config)],
        "Formatters and linters": [project.tools(root, config)],
        "Environments": [project.environments(root, config)],
        "Hooks": [trial.fire(launches, config)] if launches else [],
    }
    click.echo(f"handrail {__version__} in {printable(root)}")
    problems = 0
    for title, checks in sections.items():
        if checks:
            click.secho(f"\n{title}", bold=True)
        for finding in _findings(checks):
            problems += finding.status == "problem"
            click.echo(f"  {click.style(f'{finding.status:<8}', fg=COLOURS[finding.status])}{printable(finding.text)}")
            if finding.fix:
                click.echo(f"{'':10}Fix: {printable(finding.fix)}")
    click.echo(f"\n{count(problems, 'problem') if problems else 'No problems'}.")
    sys.exit(1 if problems else 0)


def _findings(checks: list[Iterable[Diagnosis]]) -> Iterator[Diagnosis]:
    for check in checks:
        try:
            yield from check
        except OSError as error:  # one check that cannot finish must not hide the others
            yield problem(f"A check could not finish: {error}", "Make that path readable, or make room on the disk.")
