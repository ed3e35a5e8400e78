"""The config, and what the hooks would use in this project."""

import os
from collections.abc import Iterator

from handrail.cli.doctor.findings import Diagnosis, note, ok, problem
from handrail.config import Config, config_folders, find_files
from handrail.config.merge import merge
from handrail.core.advice import cli_command
from handrail.core.paths import display_path, is_too_wide
from handrail.core.text import count, listing
from handrail.history.coverage import Coverage
from handrail.history.inventory import inventories
from handrail.history.retention import size_of
from handrail.history.store import MEGABYTE, all_stores, store_of
from handrail.hooks.env.discovery import discover
from handrail.host.environment import CONFIG_NAME, local_config_path, project_config_path, user_config_path
from handrail.toolchain.inventory import survey


def config_files(project: str) -> Iterator[Diagnosis]:
    folders = config_folders(project)
    read = [user_config_path(), *map(project_config_path, folders), *map(local_config_path, folders)]
    strays = [path.removesuffix("yaml") + "yml" for path in read]
    strays += [os.path.join(folder, CONFIG_NAME) for folder in folders]
    fix = f"If it is a config, move it to {read[0]} or {project_config_path(project)}."
    for stray in filter(os.path.exists, dict.fromkeys(strays)):
        yield note(f"{stray} is not read", fix)
    _, reviews = merge(find_files(project), project, fresh=True)
    if not reviews:
        yield ok(f"There is none, so the defaults apply. `{cli_command('init')}` writes one")
    for review in reviews:
        path = review.file.path
        yield from (problem(text, "Correct the file.") for text in review.layer.problems)
        for setting in review.refused:
            yield problem(f"{path}: {setting.name} is ignored", "Move it to your user config.")
        if review.withheld:
            text = f"{path} is not trusted, so these are ignored: {review.withheld_keys}"
            yield problem(text, f"Read the file, then run `{cli_command('trust')}`.")
        elif review.layer.problems:
            continue
        elif review.file.scope == "user":
            yield ok(f"{path} is valid")
        elif review.privileged or review.is_approved:
            yield ok(f"{path} is valid and trusted")
        else:
            yield ok(f"{path} is valid, and sets nothing that needs trust")


def tools(project: str, config: Config) -> Iterator[Diagnosis]:
    statuses = survey(project, config)
    for tool in statuses:
        chooser = os.path.relpath(tool.chosen_by, project) if os.path.isabs(tool.chosen_by) else tool.chosen_by
        text = f"{tool.name} ({tool.role}{f', chosen by {chooser}' if chooser else ''})"
        if not tool.problem:
            yield ok(f"{text}: {tool.program}")
        else:
            is_chosen_at_top = chooser and not os.path.dirname(chooser)  # a folder below may be a mere sample
            yield (problem if is_chosen_at_top else note)(f"{text} cannot run", tool.problem)
    if config.format.enabled and not any(tool.role == "formatter" for tool in statuses):
        fix = "Add a formatter's config, such as [tool.ruff.format] or .prettierrc, or set format.commands."
        yield note("This project chooses no formatter, so auto-format changes nothing", fix)
    elif not statuses:
        yield ok("No formatter or linter applies in this project")


def environments(project: str, config: Config) -> Iterator[Diagnosis]:
    sources = discover(project, project, config) if config.env.enabled else []
    sources = [source for source in sources if source.has_effect]
    for source in sources:
        name = source.describe(project)
        yield note(f"{name} is left out: {source.problem}") if source.problem else ok(name)
    if not sources:
        yield ok("There is none to activate")


def store(project: str, config: Config) -> Iterator[Diagnosis]:
    history = store_of(project)
    own, total = (sum(size_of(each.folder) for each in some) / MEGABYTE for some in ([history], all_stores()))
    limits = config.checkpoints
    yield ok(
        f"{count(len(history.steps()), 'step')} in the history, which takes {own:,.1f} of {limits.total_mb:,g} MB. "
        f"All projects take {total:,.1f} of {limits.all_projects_mb:,g} MB"
    )
    if (budget := Coverage(history, config).budget / MEGABYTE) < min(limits.max_mb, limits.total_mb):
        yield note(f"A snapshot copies at most {budget:,.1f} MB", "Free some disk space, or raise all_projects_mb.")
    if is_too_wide(project):
        yield note("The project is the home folder or above it, so only the files that a call names are covered")
    left_out = {path: reason for each in inventories(history) for path, reason in each.gaps.items() if reason}
    gaps = [f"{display_path(path, project)} ({reason})" for path, reason in left_out.items()]
    if gaps:
        yield note(f"The last snapshot does not cover {listing(gaps, 10)}", "Commit it, or raise checkpoints.max_mb.")
