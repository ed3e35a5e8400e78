"""`handrail init`"""

import os
from pathlib import Path

import click

from handrail.cli import current_project
from handrail.cli.install import write_file
from handrail.config import installer
from handrail.config.schema import STOCK_RULES
from handrail.core.text import printable
from handrail.host.environment import project_config_path

_TEMPLATES = Path(__file__).with_name("templates")
_SCHEMA = "handrail.schema.json"
# A file at the top of a project, and the command that usually runs such a project's tests.
_TEST_COMMANDS = {
    "Cargo.toml": "cargo test",
    "go.mod": "go test ./...",
    "pnpm-lock.yaml": "pnpm test",
    "yarn.lock": "yarn test",
    "package.json": "npm test",
    "uv.lock": "uv run pytest -q",
    "pyproject.toml": "python3 -m pytest -q",
    "setup.py": "python3 -m pytest -q",
}
_DATA_FOLDERS = ("data", "migrations", "uploads", "fixtures")
_VENDORED_FOLDERS = ("vendor", "third_party", "generated")
_STOCK_RULE_LINES = [f"- use: {name}  # {summary}" for name, summary in STOCK_RULES.items()]


@click.command()
def init() -> None:
    """Write a commented starter config and its JSON Schema.

    A config that exists is kept.
    """
    project = current_project()
    config = Path(project_config_path(project))
    schema = config.with_name(_SCHEMA)
    is_new = not os.path.lexists(config)
    if schema.is_symlink():  # a repository could aim it at any file of the user's
        schema.unlink()
    write_file(schema, (_TEMPLATES / _SCHEMA).read_bytes())
    if is_new:
        write_file(config, starter(Path(project)).encode())
    installer.lend_pyyaml()
    click.echo(f"{'Wrote' if is_new else 'Kept'} {printable(str(config))}")
    click.echo(f"Wrote {printable(str(schema))}")
    click.echo("\nTo switch on a stock rule, put its line under `rules:` in the config:")
    for line in _STOCK_RULE_LINES:
        click.echo(f"  {line}")


def starter(project: Path) -> str:
    """Every setting is commented out, so the file changes nothing and needs no trust."""

    def present(names: tuple[str, ...]) -> str:
        return ", ".join(name for name in names if (project / name).is_dir()) or names[0]

    template = (_TEMPLATES / "handrail.yaml.in").read_text(encoding="utf-8")
    return template.format(
        schema=_SCHEMA,
        data=present(_DATA_FOLDERS),
        vendored=present(_VENDORED_FOLDERS),
        tests=next((command for name, command in _TEST_COMMANDS.items() if (project / name).exists()), "make test"),
        stock_rules="\n".join(f"  # {line}" for line in _STOCK_RULE_LINES),
    )
