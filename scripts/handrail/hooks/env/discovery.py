"""Which sources apply in a folder. Finding them runs nothing but git."""

from __future__ import annotations

import os

from handrail.config import Config, is_redacted, layers, load
from handrail.core import process
from handrail.core.paths import ancestors, base_folder, find_repository, home_folder, is_within
from handrail.core.text import count
from handrail.core.worktrees import main_checkout, project_at
from handrail.hooks.env.commands import Direnv, SetupCommands
from handrail.hooks.env.dotenv import DotenvFile
from handrail.hooks.env.python import WorktreeImports, find_activated, find_python
from handrail.hooks.env.source import EnvChanges, Source, nearest
from handrail.hooks.env.versions import find_programs, find_versions
from handrail.host.environment import user_config_path
from handrail.toolchain.environments import linked_packages


def discover(folder: str, project: str, config: Config, setup_memo: str = "") -> list[Source]:
    """The sources in the order of their activation. A later one overrides an earlier one."""
    folders = search_folders(folder, project)
    top = folders[-1]
    main_top = main_checkout(top)
    # A worktree starts without the ignored folders, so it borrows the main checkout's.
    lenders = [main_checkout(each) for each in folders] if main_top != top else []
    found = [
        *find_versions(folders),
        _python(folders, lenders, project),
        *(find_programs(folders, project) or _borrowed_programs(lenders, main_top, project)),
        _direnv(folder),
        *_configured(project, config, setup_memo),
        WorktreeImports(main_top, top) if lenders else None,
    ]
    return [source for source in found if source]


def _python(folders: list[str], lenders: list[str], project: str) -> Source | None:
    """The user's choice stands, unless it is the main checkout's environment and a worktree has its own."""
    activated = find_activated()
    if activated and not (lenders and is_within(activated.path, lenders[-1])):
        return activated
    return find_python(folders, project) or activated or find_python(lenders, project)


def _borrowed_programs(folders: list[str], main_top: str, project: str) -> list[Source]:
    sources = find_programs(folders, project)
    for source in sources:
        targets = (target for target in linked_packages(source.path).values() if is_within(target, main_top))
        if any("node_modules" not in os.path.relpath(target, main_top) for target in targets):
            source.problem = "its workspace packages are the main checkout's, so install the dependencies here"
            source.advice = "Install the npm dependencies here first: workspace imports would find the main checkout."
    return sources


def search_folders(folder: str, project: str) -> list[str]:
    """From `folder` up to the top of the project's repository. Outside that, the project's environment applies."""
    top = find_repository(project) or project
    if is_within(home_folder(), top):
        top = project  # a repository of dotfiles
    start = folder if is_within(folder, top) else project
    return [step for step in ancestors(start) if is_within(step, top)]


def _direnv(folder: str) -> Source | None:
    envrc = nearest(ancestors(folder), ".envrc")
    if not envrc and "DIRENV_DIR" not in os.environ:
        return None
    program = process.find("direnv")
    return Direnv(program, envrc, folder) if program else None


def _configured(project: str, config: Config, setup_memo: str) -> list[Source]:
    if is_redacted(config.env.variables) or is_redacted(config.env.setup):
        config = load(project, fresh=True)  # the config's cache holds no credential
    sources = []
    if config.env.files:
        sources += _vetted([DotenvFile(path) for path in resolve(config.env.files, project)], "files")
        sources = [source for source in sources if os.path.lexists(source.path)]
    if config.env.variables:
        name = f"{count(len(config.env.variables), 'variable')} from the config"
        changes = EnvChanges.setting(config.env.variables, os.environ, private=False)
        sources.append(_unless_redacted(Source(name, changes=changes), config.env.variables))
    if config.env.path:
        entries = [Source("PATH entry", path, EnvChanges(front=[path])) for path in resolve(config.env.path, project)]
        sources += reversed(_vetted(entries, "path"))
    if config.env.setup:
        sources.append(_unless_redacted(SetupCommands(config.env.setup, project, setup_memo), config.env.setup))
    return sources


def _unless_redacted(source: Source, setting: object) -> Source:
    if is_redacted(setting):
        source.problem = "the config has an error, and its last good version is kept without credentials"
    return source


def resolve(names: list[str], project: str) -> list[str]:
    """The config's paths in the checkout of `project`. What a worktree lacks is taken from the main checkout."""
    paths = []
    for name in names:
        base = project_at(project, base_folder(name, project))
        own, borrowed = (os.path.join(each, os.path.expanduser(name)) for each in (base, main_checkout(base)))
        paths.append(os.path.abspath(borrowed if os.path.lexists(borrowed) and not os.path.lexists(own) else own))
    return paths


def _vetted(sources: list[Source], key: str) -> list[Source]:
    """A relative name in the user's own config reaches into every repository, a stranger's too."""
    names = layers.load(user_config_path()).values.get("env", {}).get(key, [])
    trusted = {source.path for source in sources[len(names) :]}  # the project's entries follow the user's
    for name, source in zip(names, sources):
        if not os.path.isabs(os.path.expanduser(name)) and source.path not in trusted:
            source.unless_tracked()
    return list({source.path: source for source in sources}.values())
