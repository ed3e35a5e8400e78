"""Gets the CLI its libraries. Claude Code installs none for a plugin, and a copy of the hooks comes with none."""

import gc
import importlib
import re
import sys
from typing import NoReturn

from handrail.core.advice import HISTORY_COMMANDS, has_command

# The dependencies in pyproject.toml, which a copy does not have.
REQUIREMENTS = ("click>=8.1", "Jinja2>=3.1", "PyYAML>=6", "rich>=13", "urllib3>=2")
INSTALL_SECONDS = 600


def start() -> NoReturn:
    if sys.argv[1:2] and sys.argv[1] in HISTORY_COMMANDS and has_command(sys.argv[1]):  # these need no library
        from handrail.history import commands

        gc.disable()  # searching a long history's records for cycles would only take time
        sys.exit(commands.main(sys.argv[1:]))
    if lacking():
        _use_own_libraries()
    from handrail.cli import main

    sys.exit(main(prog_name="handrail"))


def lacking() -> list[str]:
    """The requirements that nothing on the import path meets."""
    return [requirement for requirement in REQUIREMENTS if not _is_met(*requirement.split(">="))]


def _is_met(name: str, oldest: str) -> bool:
    from importlib import metadata  # slow to import, and the history's commands do without it

    try:
        return _numbers(metadata.version(name) or "") >= _numbers(oldest)
    except metadata.PackageNotFoundError:
        return False


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)]


def _use_own_libraries() -> None:
    from handrail.config import installer
    from handrail.core.paths import working_folder
    from handrail.host.environment import find_project

    sys.path.insert(0, installer.folder())
    if not lacking():
        return
    try:
        with installer.lock():
            if lacking():  # a parallel call may have held the lock to do just this
                names = ", ".join(requirement.partition(">=")[0] for requirement in REQUIREMENTS)
                print(f"handrail: installing {names} into {installer.folder()}. This happens once.", file=sys.stderr)
                installer.install(REQUIREMENTS, find_project(working_folder()), INSTALL_SECONDS)
    except installer.InstallError as error:
        sys.exit(
            f"handrail: the libraries were not installed: {error}\n"
            "It needs to reach PyPI, or the index in your pip settings, once. The hooks work meanwhile."
        )
    except KeyboardInterrupt:
        sys.exit(130)
    importlib.invalidate_caches()
