"""`git`: finds the repository and the subcommand, and says what a query would print. `git_writes` has the rest."""

import os
import shlex

from handrail.shell import UNKNOWN
from handrail.simulate.call import Call, Run, Script, Steps, UnknownInput
from handrail.simulate.commands.git_reads import GitCall, diff, listing
from handrail.simulate.effects import Hazard
from handrail.simulate.git_effects import GitEffect
from handrail.simulate.options import Options

_QUERIES = ("status", "diff", "ls-files", "rev-parse", "for-each-ref")
# Naming these spares the question whether they are aliases.
_HARMLESS = """
    log show grep blame config revert describe shortlog bisect gc fsck help version cat-file ls-tree
    ls-remote rev-list merge-base symbolic-ref show-ref check-ignore check-attr am format-patch diff-tree range-diff
    hash-object count-objects name-rev cherry notes lfs
""".split()


def git(call: Call) -> Steps:
    options = Options(call.args, "C= c= config-env= git-dir= work-tree= namespace= exec-path=?", in_order=True)
    subcommand, *args = options.operands or ["help"]
    if subcommand == "config":
        call.settings.update(zip(args, args[1:]))
    if subcommand == "remote":
        subcommand, args = ("fetch", []) if args[:1] == ["update"] else ("help", [])
    if subcommand in _HARMLESS or {"--help", "-h"} & set(args[:2]) or options.any_of("help", "version"):
        return
    if subcommand in _QUERIES and not call.may_read_disk():
        return
    invocation = GitCall(call, _folder(call, options), subcommand, args, options)
    if subcommand in _QUERIES:
        yield from diff(invocation) if subcommand == "diff" else listing(invocation)
    else:
        yield from _change(invocation)


def _change(git: GitCall) -> Steps:
    from handrail.simulate.commands.git_writes import SUBCOMMANDS

    if git.subcommand not in SUBCOMMANDS:
        yield from _alias(git)
        return
    handler, spec = SUBCOMMANDS[git.subcommand]
    options = Options(git.args, spec, in_order=git.subcommand == "submodule")
    if options.any_of("dry-run", "patch"):  # with `--patch`, nobody answers its questions
        return
    for step in handler(git, options):
        if not isinstance(step, GitEffect) or step.repository not in ("", UNKNOWN):
            yield step
        elif step.repository == UNKNOWN and step.destroys:
            yield Hazard("unknown-target", f"run `git {git.subcommand}` in a folder that cannot be worked out")
    if git.went_unanswered:
        yield Hazard("unknown-target", f"run `git {git.subcommand}` unchecked, because git gave no answer")


def _folder(call: Call, options: Options) -> str:
    """Where git acts. With a work tree or a git folder named, that is taken to be the whole of that repository."""
    folder = call.cwd
    git_folder = options.get("git-dir") or call.environment.get("GIT_DIR", "")
    work_tree = options.get("work-tree") or call.environment.get("GIT_WORK_TREE", "")
    for step in [*options.all("C"), work_tree or os.path.dirname(git_folder.rstrip("/"))]:
        folder = step if step.startswith(UNKNOWN) else os.path.join(folder, step)
    return call.disk.resolve(folder)


def _alias(git: GitCall) -> Steps:
    meaning = git.setting(f"alias.{git.subcommand}")
    if UNKNOWN in meaning:
        yield UnknownInput()
    elif meaning.startswith("!"):
        yield Script(f'{meaning[1:].strip()} "$@"', ["sh", *git.args], cwd=git.repository)
    else:
        settings = [word for setting in git.own_options.all("c") for word in ("-c", setting)]
        try:
            yield Run(["git", *settings, *shlex.split(meaning), *git.args], cwd=git.cwd)
        except ValueError:
            return  # git refuses such an alias too
