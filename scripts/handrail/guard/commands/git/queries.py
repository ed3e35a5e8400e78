"""What git would print when asked for a list of files or branches."""

from __future__ import annotations

from handrail.guard.call import Print
from handrail.guard.options import Options
from handrail.shell import UNKNOWN

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handrail.guard.call import Steps
    from handrail.guard.commands.git import GitCall, Subcommand

# By subcommand, the options with which it only lists names, and starts no other program.
_LISTING_OPTIONS = {
    "ls-files": "-z -o --others -m --modified -d --deleted -i --ignored -c --cached --exclude-standard --directory",
    "diff": "-z --name-only --cached --staged --relative --diff-filter",
    "status": "-s --short --porcelain -u -uall -uno --untracked-files --ignored",
    "rev-parse": "--show-toplevel --git-dir --abbrev-ref --short --verify -q --quiet",
    "for-each-ref": "--format --merged --no-merged --sort",
    "branch": "--list -l --format --merged --no-merged --show-current --sort --no-color -r -a -v -vv",
    "tag": "--list -l --sort",
}


def listing(git: GitCall) -> Steps:
    allowed = _LISTING_OPTIONS[git.subcommand].split()
    flags = [word.partition("=")[0] for word in git.args if word.startswith("-") and word != "--"]
    is_listing = set(flags) <= set(allowed) and (git.subcommand != "diff" or "--name-only" in flags)
    if is_listing and git.call.may_look():
        yield Print(git.ask("-c", "core.quotepath=off", "-c", "color.ui=never", git.subcommand, *git.args))
    elif git.subcommand == "diff" and "--name-only" not in flags:
        yield Print(UNKNOWN, dict.fromkeys(git.pathspec(Options(git.args).operands).roots(), False))


SUBCOMMANDS: dict[str, Subcommand] = dict.fromkeys(_LISTING_OPTIONS, listing)
