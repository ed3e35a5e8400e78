"""A call of git, the questions that can be put to its repository, and the subcommands that only read."""

import os
import shlex
import time
from collections.abc import Iterator

from handrail.core.worktrees import work_tree_path
from handrail.shell import UNKNOWN
from handrail.simulate.call import Call, Fail, Print, Steps, Succeed
from handrail.simulate.git_effects import Pathspec
from handrail.simulate.options import Options

_GIT_SECONDS = 4
_HAS_HUNG = "git has hung"
# By subcommand, the options with which it only lists names, and starts no other program.
_LISTING_OPTIONS = {
    "ls-files": "-z -o --others -m --modified -d --deleted -i --ignored -c --cached --exclude-standard --directory",
    "diff": "-z --name-only --cached --staged --relative --diff-filter",
    "status": "-s -z --short --porcelain -u -uall -uno --untracked-files --ignored",
    "rev-parse": "--show-toplevel --git-dir --abbrev-ref --short --verify -q --quiet",
    "for-each-ref": "--format --merged --no-merged --sort",
    "branch": "--list -l --format --merged --no-merged --show-current --sort --no-color -r -a -v",
    "tag": "--list -l --sort",
}
# With only these, `git diff` prints a patch that can be applied again.
_PATCH_OPTIONS = {"--binary", "--no-color", "--no-ext-diff", "--full-index", "-p", "--patch"}


class GitCall:
    """One subcommand with its arguments. `repository` is the top of its work tree, "" outside any, or UNKNOWN."""

    def __init__(self, call: Call, cwd: str, subcommand: str, args: list[str], own_options: Options) -> None:
        self.call = call
        self.cwd = cwd
        self.subcommand = subcommand
        self.args = args
        self.own_options = own_options  # those before the subcommand
        self.went_unanswered = False  # whether git was too slow for a question, or could not be run
        self.repository = UNKNOWN if UNKNOWN in cwd else call.disk.repository(cwd) or ""
        if not call.disk.is_local:
            self.repository = cwd

    def path(self, name: str) -> str:
        return name if name.startswith(UNKNOWN) else os.path.join(self.cwd, name)

    def pathspec(self, patterns: list[str]) -> Pathspec:
        resolved = [self.call.disk.resolve(pattern, follow=False) for pattern in patterns]
        return Pathspec(self.repository, self.cwd, resolved)

    def setting(self, key: str) -> str:
        """A value of git's config, with what the command itself sets. UNKNOWN if there is none."""
        given = [*self.call.settings.items(), *self._overrides()]
        values = [value for name, value in given if name.lower() == key.lower()]
        return values[-1] if values else self.ask("config", "--get", key).removesuffix("\n")

    def _overrides(self) -> Iterator[tuple[str, str]]:
        """The settings from variables and options, the weakest first."""
        variables = self.call.environment
        for number in range(len(variables) if "GIT_CONFIG_COUNT" in variables else 0):
            yield variables.get(f"GIT_CONFIG_KEY_{number}", ""), variables.get(f"GIT_CONFIG_VALUE_{number}", "")
        try:
            inherited = shlex.split(variables.get("GIT_CONFIG_PARAMETERS", ""))
        except ValueError:
            inherited = []  # git refuses to start
        for setting in inherited + self.own_options.all("c"):
            name, equals, value = setting.partition("=")
            yield name, value if equals else "true"
        for setting in self.own_options.all("config-env"):
            name, _, variable = setting.partition("=")
            yield name, variables.get(variable, UNKNOWN)

    def ask(self, *arguments: str, stdin: str = "") -> str:
        """The answer to a question of our own, never to the user's arguments as they stand. UNKNOWN if git has none."""
        from handrail.core import git

        if not self.call.disk.is_local:
            return UNKNOWN
        # Waiting for a git that has hung once would use up the time for the rest of the command.
        seconds_left = 0 if _HAS_HUNG in self.call.settings else self.call.budget.deadline - time.monotonic()
        try:
            answer = git.run(self.cwd, *arguments, stdin=os.fsencode(stdin), timeout=min(seconds_left, _GIT_SECONDS))
            return os.fsdecode(answer).replace("\0", "\n")
        except (git.RefusedError, ValueError):
            return UNKNOWN
        except git.GitError:
            self.went_unanswered = True
            self.call.settings[_HAS_HUNG] = ""
            return UNKNOWN


def _flags(git: GitCall) -> set[str]:
    return {word.partition("=")[0] for word in git.args if word.startswith("-") and word != "--"}


def listing(git: GitCall) -> Steps:
    allowed = _LISTING_OPTIONS[git.subcommand].split()
    is_read_only = all(flag in allowed or all(f"-{letter}" in allowed for letter in flag[1:]) for flag in _flags(git))
    if is_read_only and git.call.may_read_disk():
        yield Print(git.ask("-c", "core.quotepath=off", "-c", "color.ui=never", git.subcommand, *git.args))


def diff(git: GitCall) -> Steps:
    flags, operands = _flags(git), Options(git.args).operands
    is_test = "--quiet" in flags and flags <= {"--quiet", "--exit-code", "--cached", "--staged"}
    if "--name-only" in flags:
        yield from listing(git)
    elif is_test and git.call.may_test_files():
        changed = git.ask("diff", "--name-only", *(word for word in git.args if word not in ("--quiet", "--exit-code")))
        if changed != UNKNOWN:
            yield Fail() if changed else Succeed()
    else:
        paths = [operand for operand in operands if operand != "HEAD"]
        sources = dict.fromkeys(git.pathspec(paths).roots(), False)
        if flags <= _PATCH_OPTIONS and all(git.call.disk.kind(git.path(path)) for path in paths):
            sources.update(dict.fromkeys(_patched_files(git, "--binary" in flags), True))
        yield Print(UNKNOWN, sources)


def _patched_files(git: GitCall, with_binaries: bool) -> list[str]:
    arguments = [word for word in git.args if word not in _PATCH_OPTIONS]
    counts = git.ask("-c", "diff.relative=false", "diff", "--numstat", "--no-renames", "-z", *arguments)
    rows = (line.split("\t", 2) for line in counts.splitlines() if "\t" in line)
    return [work_tree_path(git.repository, row[-1]) for row in rows if with_binaries or row[0] != "-"]
