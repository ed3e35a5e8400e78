"""Finds the config files that apply in a project, and loads them as one Config.

Every hook call comes through here, so a project without a config imports nothing more.
"""

from __future__ import annotations

import os

from handrail.config.schema import Config
from handrail.core.annotations import Literal, Struct
from handrail.core.paths import ancestors, find_repository, is_within
from handrail.host.environment import local_config_path, project_config_path, user_config_path

Scope = Literal["user", "shared", "local"]

__all__ = ["Config", "ConfigFile", "config_folders", "find_files", "is_redacted", "load"]


class ConfigFile(Struct):
    """Its globs, paths and commands start from `folder`. Its approval is kept under `main_path`.

    That is its path in the main checkout, so that all the worktrees of a project share the approval.
    """

    scope: Scope
    path: str
    folder: str
    main_path: str


def load(project: str, *, fresh: bool = False) -> Config:
    """The config that applies in a project. `fresh` reads the files again even if the cache seems current."""
    found = find_files(project)
    if not found:
        return Config()
    from handrail.config.merge import merge

    return merge(found, project, fresh=fresh)[0]


def find_files(project: str) -> list[ConfigFile]:
    """The files that exist, weakest first: the user's, the shared ones from the repository's top down, the local."""
    user = user_config_path()
    shared, local = [], []
    folders = config_folders(project)
    for folder, main_folder in zip(folders, _in_main_checkout(folders)):
        main_path = project_config_path(main_folder)
        # A worktree lacks a config that is not committed.
        path = project_config_path(folder) if os.path.exists(project_config_path(folder)) else main_path
        if os.path.exists(path) and os.path.realpath(path) != os.path.realpath(user):
            shared.append(ConfigFile("shared", path, folder, main_path))
        main_path = local_config_path(main_folder)
        for path in filter(os.path.exists, dict.fromkeys([main_path, local_config_path(folder)])):
            local.append(ConfigFile("local", path, folder, main_path))
    own = [ConfigFile("user", user, project, user)] if os.path.exists(user) else []
    return own + shared + local


def config_folders(project: str) -> list[str]:
    """The folders from the repository's top down to the project."""
    top = find_repository(project) or project
    return [folder for folder in reversed(ancestors(project)) if is_within(folder, top)]


def _in_main_checkout(folders: list[str]) -> list[str]:
    if not os.path.isfile(os.path.join(folders[0], ".git")):
        return folders
    from handrail.core.worktrees import main_checkout

    return [main_checkout(folder) for folder in folders]


def is_redacted(setting: object) -> bool:
    """Whether the cache took a credential out of a setting. A `fresh` load has it, unless the file is broken."""
    if not setting:
        return False
    from handrail.core.redact import MARKER

    return MARKER in str(setting)
