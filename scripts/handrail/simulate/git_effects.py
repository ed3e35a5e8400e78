"""What a command would do to a git repository."""

from __future__ import annotations

import os
import re
from fnmatch import fnmatchcase

from handrail.core.annotations import Struct
from handrail.core.paths import ancestors, as_on_disk
from handrail.shell import UNKNOWN
from handrail.simulate.effects import Effect

# Made-up refs, for commits whose changes live on without a ref of their own.
WORK_TREE = "work tree"  # as uncommitted changes
HELD = "held/"  # merged or pushed


class Pathspec:
    """The paths that a git command names. With no patterns, that is the whole repository."""

    def __init__(self, repository: str, cwd: str, patterns: list[str]) -> None:
        self.repository = repository
        self.included: list[str] = []
        self.excluded: list[str] = []
        for pattern in patterns:
            magic, name = _split_magic(pattern)
            path = as_on_disk(os.path.normpath(os.path.join(repository if magic & {"top", "/"} else cwd, name)))
            (self.excluded if magic & {"exclude", "!", "^"} else self.included).append(path)
        self.included = self.included or [cwd if patterns else repository]

    def roots(self) -> list[str]:
        """Paths without wildcards that between them hold every match."""
        return [next(path for path in ancestors(glob) if not _is_wild(path)) for glob in self.included]

    def before_wildcards(self) -> tuple[str, ...]:
        """The plain start of each pattern that has a wildcard."""
        return tuple(re.split(r"[*?[]", glob)[0] for glob in self.included if _is_wild(glob))

    def __contains__(self, path: str) -> bool:
        return _any_match(self.included, path) and not _any_match(self.excluded, path)


def _split_magic(pattern: str) -> tuple[set[str], str]:
    if pattern.startswith(":("):
        words, _, name = pattern[2:].partition(")")
        return set(words.split(",")), name
    name = pattern[1:].lstrip("/!^") if pattern.startswith(":") else pattern
    return set(pattern[: len(pattern) - len(name)]), name


def _is_wild(path: str) -> bool:
    return UNKNOWN in path or (any(char in path for char in "*?[") and not os.path.lexists(path))


def _any_match(globs: list[str], path: str) -> bool:
    if not set(globs).isdisjoint(ancestors(path)):
        return True
    wild = [glob.replace(UNKNOWN, "*").replace("**/", "*") for glob in globs if _is_wild(glob)]
    return any(fnmatchcase(path, glob) or fnmatchcase(path, os.path.join(glob, "*")) for glob in wild)


class GitEffect(Effect):
    repository: str


class PathEffect(GitEffect):
    def __init__(self, pathspec: Pathspec, **flags: object) -> None:
        self.repository = pathspec.repository
        self.pathspec = pathspec
        self.flags = [flag for flag, is_set in flags.items() if is_set]

    def paths(self) -> list[str]:
        return self.pathspec.roots()


class Discard(PathEffect):
    """Put tracked files back as they are in the commit `source`, or else in the index.

    Flags: `worktree` and `index` say what is replaced. `overlay` spares the files that `source` lacks,
    `resolving` those in conflict, and `staged` those with changes that are not staged. `removes` marks `git rm`.
    """

    destroys = True

    def __init__(self, pathspec: Pathspec, *, source: str = "", **flags: object) -> None:
        super().__init__(pathspec, **flags)
        self.source = source


class Clean(PathEffect):
    """Flags: `untracked`, `ignored`, `folders` (untracked ones too) and `repositories` (nested ones too)."""

    destroys = True
    rules: dict[str, str] | None = None  # the text of each `.gitignore` by then, if the command changes any

    def __init__(self, pathspec: Pathspec, *, spared: list[str], **flags: object) -> None:
        super().__init__(pathspec, **flags)
        self.spared = spared


class Stage(PathEffect):
    """Flags: `untracked` and `ignored` add such files too. With `intent`, git tracks them and keeps no copy."""

    def paths(self) -> list[str]:
        return []


class Stash(PathEffect):
    """Flags: `untracked` and `ignored` take such files too; `staged` takes only what is staged."""


class Commit(Stage):
    pass


class ApplyStash(GitEffect, Struct):
    repository: str
    position: int
    drop: bool


class DropStash(GitEffect, Struct):
    repository: str
    position: int | None  # None for all of them
    destroys = True


class SetRef(GitEffect):
    """Point a ref at a revision, or delete it if there is none. `HEAD` stands for the current branch.

    With `keeps_content`, what the commits that it leaves held lives on, as after a soft reset or a rebase.
    """

    def __init__(self, repository: str, name: str, revision: str | None, *, keeps_content: bool = False) -> None:
        self.repository = repository
        self.name = name
        self.revision = revision
        self.keeps_content = keeps_content
        self.destroys = not keeps_content


class Merge(SetRef):
    """Take a revision's changes into the current branch, or with `into_work_tree` only as far as the next commit."""

    def __init__(self, repository: str, revision: str, *, into_work_tree: bool = False) -> None:
        super().__init__(repository, WORK_TREE if into_work_tree else HELD + revision, revision, keeps_content=True)


class Push(SetRef):
    def __init__(self, repository: str, revision: str) -> None:
        super().__init__(repository, HELD + revision, revision, keeps_content=True)


class Switch(GitEffect):
    """Check out a branch, or a commit."""

    def __init__(self, repository: str, revision: str, *, leaves_detached_head: bool) -> None:
        self.repository = repository
        self.revision = revision
        self.destroys = leaves_detached_head


class DeleteRemoteBranch(GitEffect, Struct):
    repository: str
    remote: str
    name: str
    destroys = True
