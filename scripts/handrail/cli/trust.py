"""`handrail trust`"""

import click

from handrail.cli import current_project
from handrail.config import config_folders, find_files
from handrail.config import trust as approvals
from handrail.config.merge import Review, merge
from handrail.core.advice import cli_command
from handrail.core.text import printable
from handrail.host.environment import project_config_path


@click.command()
@click.option("--dry-run", is_flag=True, help="Show what would be approved, and approve nothing.")
@click.option("--revoke", is_flag=True, help="Withdraw the approval.")
def trust(dry_run: bool, revoke: bool) -> None:
    """Approve the project's settings that loosen a protection, name a command or set the environment.

    Each is listed, with + if it is new since the last approval and - if it is gone.
    """
    if dry_run and revoke:
        raise click.UsageError("--dry-run and --revoke do not go together.")
    project = current_project()
    if revoke:
        for folder in config_folders(project):
            approvals.revoke(folder)
        click.echo(f"The config of {printable(project)} is no longer trusted.")
        return
    _, reviews = merge(find_files(project), project, fresh=True, assume_trust=True)
    reviews = [review for review in reviews if review.file.scope != "user"]
    if not reviews:
        path = printable(project_config_path(project))
        raise click.ClickException(f"there is no {path} to trust. `{cli_command('init')}` writes one.")
    if problems := [problem for review in reviews for problem in review.layer.problems]:
        raise click.ClickException("\n".join(problems))
    for review in reviews:
        lines = _changes(review)
        if not dry_run:
            approvals.approve(review.file, review.layer.digest, review.privileged)
        click.echo(f"{'Would trust' if dry_run else 'Trusted'} {printable(review.file.path)}:")
        for line in lines or ["  It sets nothing that needs trust."]:
            click.echo(printable(line))


def _changes(review: Review) -> list[str]:
    before = approvals.last_approved(review.file)
    now = {setting.fingerprint: str(setting) for setting in review.privileged}
    lines = [f"{' ' if fingerprint in before else '+'} {text}" for fingerprint, text in now.items()]
    return lines + [f"- {text}" for fingerprint, text in before.items() if fingerprint not in now]
