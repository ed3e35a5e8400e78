"""The branches that a command works on: the one that is checked out by then, or those that a push goes to."""

from __future__ import annotations

import os
from collections.abc import Callable
from fnmatch import fnmatchcase
from functools import cache, cached_property, partial

from handrail.core import git
from handrail.core.paths import find_repository, real_path
from handrail.core.worktrees import ref_as_on_disk
from handrail.hooks.rules.patterns import matches
from handrail.shell import UNKNOWN
from handrail.shell.state import Command
from handrail.simulate.git_call import git_call
from handrail.simulate.options import Options

DEFAULT = "<default>"
_USUAL_DEFAULTS = ["main", "master"]
_HEADS = "refs/heads/"


class Branches:
    def __init__(self, commands: list[Command]) -> None:
        self._commands = commands
        self._ask_git = cache(_ask_git)  # a loop may commit or push many times
        self._checkout = cache(self._checkout_after)

    def command_is_on(self, command: Command, patterns: list[str]) -> bool:
        """Whether one of the patterns names a branch of this command's."""
        call = git_call(command)
        checkout = self._checkout(_top(call.folder if call else command.cwd), self._commands.index(command))
        names = checkout.pushed(call.arguments) if call and call.subcommand == "push" else [checkout.head]
        return checkout.any_match(names, patterns)

    def folder_is_on(self, folder: str, patterns: list[str]) -> bool:
        """Whether one names the branch that is checked out there once the call is over, which gets its changes."""
        checkout = self._checkout(_top(folder), len(self._commands))
        return checkout.any_match([checkout.head], patterns)

    def _checkout_after(self, top: str, commands_run: int) -> _Checkout:
        checkout = _Checkout(top, self._ask_git)
        for command in self._commands[:commands_run]:
            call = git_call(command)
            if call and _top(call.folder) == top:
                checkout.follow(call.subcommand, call.arguments)
            elif matches("gh pr checkout *", command.argv) and _top(command.cwd) == top:
                checkout.head = ""
        return checkout


def _top(folder: str) -> str:
    """A folder that does not exist yet may become a clone or a worktree, and so stands for itself."""
    return (os.path.isdir(folder) and find_repository(real_path(folder))) or os.path.normpath(folder)


def _ask_git(top: str, *arguments: str) -> list[str]:
    """The lines of git's answer, or none if it has no answer."""
    try:
        return os.fsdecode(git.run(top, *arguments)).splitlines() if os.path.isdir(top) else []
    except (git.GitError, ValueError):
        return []


class _Checkout:
    """A work tree's HEAD, as earlier commands leave it. An empty name is a detached or unknown one."""

    def __init__(self, top: str, ask_git: Callable[..., list[str]]) -> None:
        self.top = top
        self._ask = partial(ask_git, top)
        self.head = "".join(self._ask("symbolic-ref", "--quiet", "HEAD")).removeprefix(_HEADS)
        self._previous: str | None = None
        self._created: list[str] = []

    @cached_property
    def _local(self) -> list[str]:
        return self._ask("for-each-ref", "--format=%(refname:lstrip=2)", _HEADS)

    @cached_property
    def _defaults(self) -> list[str]:
        heads = self._ask("for-each-ref", "--format=%(symref:lstrip=3)", "refs/remotes/*/HEAD")
        return list(filter(None, heads)) or _USUAL_DEFAULTS

    def any_match(self, names: list[str], patterns: list[str]) -> bool:
        if DEFAULT in patterns:
            patterns = patterns + self._defaults
        return any(fnmatchcase(self._spelt(name), pattern) for name in names if name for pattern in patterns)

    def _spelt(self, branch: str) -> str:
        return ref_as_on_disk(self.top, _HEADS + branch).removeprefix(_HEADS)

    def follow(self, subcommand: str, arguments: list[str]) -> None:
        if subcommand == "branch":
            options = Options(arguments, "m|M|move")
            if "move" not in options:
                self._created += options.operands[:1]
            elif options.operands and options.operands[:-1] in ([], [self.head]):
                self.head = options.operands[-1]
        elif subcommand in ("switch", "checkout"):
            target = self._switch_target(subcommand, arguments)
            if target is not None:
                self._previous, self.head = self.head, target
                self._created.append(target)

    def _switch_target(self, subcommand: str, arguments: list[str]) -> str | None:
        """None if HEAD stays where it is."""
        options = Options(arguments, "b|B|c|C|orphan|force-create|create= t|track=? d|detach p|patch")
        name = options.first
        if "create" in options:
            return options.get("create")
        if "detach" in options:
            return ""
        if len(options.operands) != 1 or options.before_dashes == 0 or "patch" in options or name == "HEAD":
            return None
        if "track" in options:
            return name.partition("/")[2]
        if name in ("-", "@{-1}"):
            if self._previous is not None:
                return self._previous
            return "".join(self._ask("rev-parse", "--abbrev-ref", "@{-1}"))
        if subcommand == "switch" or name in self._created or self._spelt(name) in self._local:
            return name
        if os.path.lexists(os.path.join(self.top, name)):
            return None
        if self._ask("for-each-ref", f"refs/remotes/*/{name}"):
            return name
        is_commit = UNKNOWN in name or self._ask("rev-parse", "--verify", "--quiet", f"{name}^{{commit}}")
        return "" if is_commit else None

    def pushed(self, arguments: list[str]) -> list[str]:
        """The branches on the remote that `git push` with these arguments would change."""
        options = Options(arguments, "o|push-option= repo= exec|receive-pack= branches|mirror|all tags")
        refspecs = options.operands[1:]
        if "all" in options:
            return self._local
        if not refspecs and "tags" not in options:
            remote = options.first or self._setting(f"branch.{self.head}.remote") or "origin"
            usual = ":" if self._setting("push.default") == "matching" else self.head
            refspecs = self._ask("config", "--get-all", f"remote.{remote}.push") or [usual]
        return [name for refspec in refspecs for name in self._destinations(refspec.removeprefix("+"))]

    def _destinations(self, refspec: str) -> list[str]:
        if refspec == ":":
            return self._local
        source, colon, target = refspec.partition(":")
        name = (target or source).removeprefix(_HEADS).removeprefix("heads/")
        # An unknown name is most often `$(git branch --show-current)`.
        if name in ("HEAD", "@", UNKNOWN):
            name = self.head
        if name.startswith("refs/"):
            return []
        if "*" in name:
            return [branch for branch in self._local if fnmatchcase(branch, name)]
        if not colon and self._setting("push.default") in ("upstream", "tracking"):
            name = self._setting(f"branch.{name}.merge").removeprefix(_HEADS) or name
        return [name]

    def _setting(self, key: str) -> str:
        return "".join(self._ask("config", "--get", key))
