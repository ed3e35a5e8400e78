"""The things that contribute to the environment, and the changes that they make to it."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from handrail.core import git, textfile
from handrail.core.paths import display_path
from handrail.core.text import listing, printable
from handrail.toolchain.environments import objection, remedy


class EnvChanges(NamedTuple):
    """Variables to set (None removes one), and folders for the front and the back of `PATH`, or to take off it.

    `private` names the variables whose values may be secrets, whatever they look like.
    """

    variables: Mapping[str, str | None] = {}
    front: Sequence[str] = ()
    back: Sequence[str] = ()
    dropped: Sequence[str] = ()
    private: Sequence[str] = ()

    @classmethod
    def setting(cls, values: Mapping[str, str | None], environment: Mapping[str, str], *, private: bool) -> EnvChanges:
        """The changes that give `environment` these values.

        Of a `PATH`, only what it adds is kept: the shell's own has folders that a hook cannot see.
        """
        variables = dict(values)
        front, back = _additions(_folders(environment.get("PATH")), _folders(variables.pop("PATH", None)))
        return cls(variables, front=front, back=back, private=list(variables) if private else [])

    def then(self, later: EnvChanges) -> EnvChanges:
        return EnvChanges(
            {**self.variables, **later.variables},
            front=list(dict.fromkeys([*later.front, *(each for each in self.front if each not in later.dropped)])),
            dropped=[*self.dropped, *later.dropped],
            back=list(dict.fromkeys([*self.back, *later.back])),
            private=[*self.private, *later.private],
        )

    def applied_to(self, environment: Mapping[str, str]) -> dict[str, str]:
        kept = [folder for folder in _folders(environment.get("PATH")) if folder not in self.dropped]
        path = os.pathsep.join(dict.fromkeys([*self.front, *kept, *self.back]))
        merged = {**environment, **self.variables, "PATH": path}
        return {name: value for name, value in merged.items() if value is not None}


def _folders(path: str | None) -> list[str]:
    return list(dict.fromkeys(folder for folder in (path or "").split(os.pathsep) if folder))


def _additions(old: list[str], new: list[str]) -> tuple[list[str], list[str]]:
    """The folders that `new` adds or moves forward, and those that it adds at its end."""
    front: list[str] = []
    back: list[str] = []
    earlier = old
    for folder in reversed(new):
        if folder in earlier:
            earlier = old[: old.index(folder)]
        elif earlier is old and not set(old).isdisjoint(new):
            back.insert(0, folder)
        else:
            front.insert(0, folder)
    return front, back


class Source:
    """A source whose changes are known beforehand. Subclasses read a file or run a program to find theirs.

    `problem` says why it is left out. `flaws` are what was wrong with parts of it, `warnings` are for the user,
    `advice` is for Claude, and `inputs` are the files whose change calls for a new activation.
    """

    def __init__(self, name: str, path: str = "", changes: EnvChanges | None = None, problem: str = "") -> None:
        self.name = name
        self.path = path
        self.problem = problem
        self.flaws: list[str] = []
        self.warnings: list[str] = []
        self.advice = ""
        self.inputs: list[str] = []
        self.has_effect = True
        self._changes = changes or EnvChanges()

    @property
    def is_active(self) -> bool:
        return self.has_effect and not self.problem

    def activate(self, environment: dict[str, str]) -> EnvChanges:
        """What to change, given what the sources before it made of the environment."""
        return self._changes

    def leave_out(self, problem: str) -> EnvChanges:
        """What `activate` gives when it fails."""
        self.problem = problem
        return EnvChanges()

    def describe(self, project: str) -> str:
        name = printable(self.name, 200)
        return f'{name} "{printable(display_path(self.path, project), 200)}"' if self.path else name

    def complaints(self, project: str) -> list[str]:
        """What the user should hear of it."""
        if self.problem:
            return [f"left out {self.describe(project)}: {self.problem}."]
        flaws = [f"skipped part of {self.describe(project)}: {listing(self.flaws, 3)}."] if self.flaws else []
        return flaws + self.warnings

    def unless_tracked(self) -> Source:
        """Leave it out if it came with the repository, since then it is a stranger's choice."""
        if any(map(git.is_tracked, {self.path, os.path.realpath(self.path)})):
            self.problem = "git tracks it, and only a trusted project config may name such a thing"
        return self

    def unless_shipped(self, project: str) -> Source:
        """Leave out an environment that the user did not make in this place, or that is not the project's."""
        if why := objection(self.path, project):
            self.problem = f"it {why}; {remedy(why)}, or list its programs' folder in `env.path`"
        return self


def nearest(folders: Sequence[str], *names: str) -> str:
    """The first of these names that exists, in the first folder that has any."""
    paths = (os.path.join(folder, name) for folder in folders for name in names)
    return next(filter(os.path.exists, paths), "")


def small_text(path: str) -> str:
    """The start of a settings file, or nothing if there is none."""
    return textfile.peek(path, 100_000)


def user_folder(variable: str, default: str) -> str:
    return os.path.expanduser(os.environ.get(variable) or default)
