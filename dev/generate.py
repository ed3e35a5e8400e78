#!/usr/bin/env python3
"""Writes what derives from the package: the wiring, the JSON Schema and the references."""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

ROOT = Path(__file__).resolve().parents[1]
sys.path[:0] = [str(ROOT / "scripts"), str(ROOT)]

from dev import json_schema, plugin_wiring
from handrail import __version__, cli, host
from handrail.config import keys
from handrail.config.schema import Config
from handrail.core.advice import HISTORY_COMMANDS
from handrail.simulate.commands import FAMILY_OF
from handrail.simulate.commands.matching import programs_of
from handrail.simulate.commands.rows import ROWS

BOILERPLATE = r"(?im)^usage: | \[-h\]|^(?:options|positional arguments):\n|^  -h, --help .*\n"
ARGUMENT = r"(?m)^  (\S.*?) {2,}(.*(?:\n {6,}.*)*)"  # in argparse's help: its name, and its wrapped meaning
MARKER = "<!-- dev/generate.py writes the rest of this page. -->\n"


@click.command(help=__doc__)
@click.option("--check", is_flag=True, help="Write nothing, and exit with 1 if a file is out of date.")
@click.option("--into", type=click.Path(path_type=Path), default=ROOT, help="A folder to use in place of the checkout.")
def main(check: bool, into: Path) -> None:
    wanted = {into / name: text.encode() for name, text in generated().items()}
    stale = [path for path, data in wanted.items() if not path.exists() or path.read_bytes() != data]
    if check and stale:
        names = "".join(f"\n  {path.relative_to(into).as_posix()}" for path in stale)
        raise click.ClickException(f"these are out of date. Run dev/generate.py.{names}")
    for path in stale:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(wanted[path])
        click.echo(path.relative_to(into).as_posix())


def generated() -> dict[str, str]:
    manifest = ".claude-plugin/plugin.json"
    hook_files = plugin_wiring.claude_files() | plugin_wiring.windows_files(ROOT)
    # hooks/hooks.json is found without being listed.
    extra = [f"./{name}" for name in hook_files if name.startswith("hooks/") and name != "hooks/hooks.json"]
    return {
        **{name: value if isinstance(value, str) else as_json(value) for name, value in hook_files.items()},
        # Claude Code updates a plugin only when this version changes.
        manifest: as_json({**json.loads(read(manifest)), "version": __version__, "hooks": extra}),
        **dict(other_agents_plugins(json.loads(read(manifest)))),
        "scripts/handrail/cli/templates/handrail.schema.json": json_schema.render(),
        "docs/config.md": page("docs/config.md", key_table()),
        "docs/guard-commands.md": page("docs/guard-commands.md", rule_table()),
        "docs/cli.md": page("docs/cli.md", command_reference()),
    }


def other_agents_plugins(manifest: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """Each agent's own manifest keeps it from Claude Code's wiring and skills, which do not work there."""
    for agent in map(host.other, host.OTHER_AGENTS):
        if agent.PLUGIN_MANIFEST:
            wiring = f"hooks/{agent.NAME}.json"
            no_skills = f"./{Path(agent.PLUGIN_MANIFEST).parent}/"  # an empty list would stand for skills/
            own = {"version": __version__, "hooks": f"./{wiring}", "skills": no_skills}
            yield wiring, as_json(plugin_wiring.agent_file(agent))
            yield agent.PLUGIN_MANIFEST, as_json({**manifest, **own})


def as_json(value: object) -> str:
    """Indented, with each list of plain texts on one line."""
    text = json.dumps(value, indent=2)
    return re.sub(r'\[\n(?: *"(?:[^"\\]|\\.)*",?\n)+ *\]', lambda found: json.dumps(json.loads(found[0])), text) + "\n"


def read(name: str) -> str:
    return (ROOT / name).read_text(encoding="utf-8")


def page(name: str, blocks: Iterator[str]) -> str:
    return read(name).partition(MARKER)[0] + MARKER + "".join(f"\n{block}\n" for block in blocks)


def table(head: tuple[str, ...], rows: list[tuple[str, ...]]) -> str:
    lines = [head, ("---",) * len(head), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |" for line in lines)


def key_table() -> Iterator[str]:
    """The fields of a house rule have a page of their own."""
    rows = []
    for name, key in Config.declared().items():
        assert key.section
        rows += [key_row(name, key)] if key.default == [] else key_rows(key.section, f"{name}.")
    yield table(("Key", "Default", "Untrusted", "Meaning"), rows)


def key_rows(section: type[keys.Section], prefix: str, is_item: bool = False) -> Iterator[tuple[str, ...]]:
    for name, key in section.declared().items():
        yield key_row(prefix + name, key, is_item)
        if key.section:
            yield from key_rows(key.section, f"{prefix}{name}[].", True)


def key_row(name: str, key: keys.Key, is_item: bool = False) -> tuple[str, ...]:
    default = "" if key.default == "" else "`" + json.dumps(key.default).strip('"') + "`"
    untrusted = "" if is_item else str(key.untrusted.__doc__).rstrip(".")
    choices = f" Values: {', '.join(f'`{choice}`' for choice in key.choices)}." if key.choices else ""
    return f"`{name}`", default, untrusted, key.doc + choices


def rule_table() -> Iterator[str]:
    rows = [(f"`{rule}`", ", ".join(f"`{name}`" for name in names)) for rule, names in programs_by_rule().items()]
    yield table(("Rule", "Programs"), rows)


def programs_by_rule() -> dict[str, list[str]]:
    """The programs that each rule for what is out of reach knows."""
    by_handlers = {
        "database": [name for name, family in FAMILY_OF.items() if family == "databases"],
        "infrastructure": ("curl", "wget", "http", "xh"),
        "remote-files": ("ssh", "rsync", "docker", "kubectl", "ansible"),
        "scheduled-jobs": ("crontab",),
        "catastrophe": ("chmod", "chown", "chgrp"),
    }
    table = {}
    for rule, rows in ROWS.items():
        names = {name for pattern in rows for name in programs_of(pattern)}
        table[rule] = sorted(names.union(by_handlers.get(rule, ())))
    return table


def command_reference() -> Iterator[str]:
    """The recovery commands share most of their arguments, so one table after them describes those."""
    top = click.Context(cli.main, info_name="handrail", help_option_names=[], terminal_width=100, max_content_width=100)
    arguments: dict[tuple[str, str], list[str]] = {}
    for name in cli.COMMANDS:
        command = cli.main.get_command(top, name)
        assert command
        command.epilog = None  # the names of hooks and recipes have pages of their own
        text = re.sub(BOILERPLATE, "", command.get_help(click.Context(command, top, info_name=name)))
        if name in HISTORY_COMMANDS:
            for argument, meaning in re.findall(ARGUMENT, text):
                arguments.setdefault((argument, " ".join(meaning.split())), []).append(name)
            text = re.sub(ARGUMENT, "", text).rstrip()
        yield f"## {name}"
        yield f"```text\n{text}\n```"
        if name == HISTORY_COMMANDS[-1]:
            rows = [(f"`{argument}`", ", ".join(names), meaning) for (argument, meaning), names in arguments.items()]
            yield "## Arguments of the commands above"
            yield table(("Argument", "Commands", "Meaning"), rows)


if __name__ == "__main__":
    main()
