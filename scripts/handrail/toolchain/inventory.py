"""Which tools apply in a folder and in the packages below it, for `handrail doctor`. It runs none of them."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import NamedTuple

from handrail.config import Config
from handrail.host.environment import find_project
from handrail.toolchain import checkers, formatters
from handrail.toolchain.checkers.base import Checker
from handrail.toolchain.checkers.general import OwnChecker
from handrail.toolchain.checkers.packages import packages
from handrail.toolchain.file_context import FileContext
from handrail.toolchain.findings import SYNTAX
from handrail.toolchain.formatters import FORMATTERS, Formatter
from handrail.toolchain.programs import ToolError


class ToolStatus(NamedTuple):
    name: str
    role: str  # "formatter" or "checker"
    chosen_by: str  # the file or config key that opts in; empty if none has to
    program: str  # empty if it cannot run
    problem: str


def survey(folder: str, config: Config) -> list[ToolStatus]:
    """Each tool once for each file that chooses it, those of `folder` itself first."""
    folder = os.path.realpath(folder)
    project = find_project(folder)
    statuses: dict[tuple[str, str, str], ToolStatus] = {}
    for package in packages(folder):
        for status in _statuses(FileContext(os.path.join(package, "file"), project), config):
            key = (status.name, status.role, status.chosen_by)
            # A tool that the top has chosen may be installed in the packages alone.
            if key not in statuses or (statuses[key].problem and not status.problem):
                statuses[key] = status
    return list(statuses.values())


def _statuses(context: FileContext, config: Config) -> Iterator[ToolStatus]:
    if config.format.enabled:
        for item in config.format.commands:
            own = formatters.OwnFormatter(context, context.project, item.command)
            yield _status(own, "formatter", "format.commands")
        for suffix in dict.fromkeys(suffix for tool in FORMATTERS for suffix in tool.suffixes):
            for likeliest, choice in formatters.candidates(context, suffix, FORMATTERS)[:1]:
                yield _status(likeliest, "formatter", choice.file)
    if config.lint.enabled:
        kinds = [kind for kind in checkers.CHECKERS if kind.name != SYNTAX]
        commands = [OwnChecker(context, context.project, item) for item in config.lint.commands]
        for checker in (*checkers.chosen_among(kinds, context, context.project, config.lint), *commands):
            yield _status(checker, "checker", checker.chosen_by)


def _status(tool: Formatter | Checker, role: str, chosen_by: str) -> ToolStatus:
    try:
        return ToolStatus(tool.name, role, chosen_by, tool.program(), "")
    except ToolError as error:
        return ToolStatus(tool.name, role, chosen_by, "", str(error))
