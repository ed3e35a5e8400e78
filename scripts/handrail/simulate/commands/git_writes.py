"""The git subcommands that change a work tree, an index or refs, here or on a remote."""

import os
from collections.abc import Callable

from handrail.core.git import submodules
from handrail.core.text import count
from handrail.core.worktrees import work_tree_path
from handrail.shell import UNKNOWN
from handrail.simulate.call import Print, Run, Script, Steps, UnknownInput
from handrail.simulate.commands.git_reads import GitCall, listing
from handrail.simulate.effects import Checkout, Delete, Forceful, Hazard, MakeFolder, writing
from handrail.simulate.git_effects import (
    ApplyStash,
    Clean,
    Commit,
    DeleteRemoteBranch,
    Discard,
    DropStash,
    Merge,
    Push,
    SetRef,
    Stage,
    Stash,
    Switch,
)
from handrail.simulate.options import Options

_SHARED_OPTIONS = " pathspec-from-file= recurse-submodules=?"
_RESOLVING = "p|patch ours theirs m|merge conflict=" + _SHARED_OPTIONS
_MOST_PICKS_CHECKED = 5
_TRUE = ("true", "yes", "on", "1")

Subcommand = Callable[[GitCall, Options], Steps]
SUBCOMMANDS: dict[str, tuple[Subcommand, str]] = {}


def subcommand(names: str, spec: str = "") -> Callable[[Subcommand], Subcommand]:
    """Enter a handler with its options. It is not called for `--dry-run` or `--patch`."""

    def enter(handler: Subcommand) -> Subcommand:
        SUBCOMMANDS.update(dict.fromkeys(names.split(), (handler, spec)))
        return handler

    return enter


# Discarding changes and files


def _discard_all(git: GitCall, source: str, options: Options) -> Steps:
    yield Discard(git.pathspec([]), worktree=True, index=True, source=source)
    yield from _discard_in_submodules(git, [], options)


def _discard_in_submodules(git: GitCall, patterns: list[str], options: Options) -> Steps:
    folders = [folder for folder in _submodules(git) if folder in git.pathspec(patterns)]
    if not folders or "no-recurse-submodules" in options:
        return
    if "recurse-submodules" in options or git.setting("submodule.recurse").lower() in _TRUE:
        yield from (Run(["git", "checkout", "--force", "--recurse-submodules"], cwd=folder) for folder in folders)


def _submodules(git: GitCall) -> list[str]:
    """The folders of the submodules that are checked out."""
    if not git.call.disk.kind(os.path.join(git.repository, ".gitmodules")) or not git.call.disk.is_local:
        return []
    return [work_tree_path(git.repository, name) for name in submodules(git.repository)]


def _overwritten_ignored_files(git: GitCall, revision: str, changes: str = "HEAD..{}") -> Steps:
    """Git refuses to check a file out over an untracked one, but replaces an ignored one without a word.

    `changes` is the range whose files would be written, with a place for the revision.
    """
    if "--no-overwrite-ignore" in git.args or git.repository in ("", UNKNOWN):
        return
    revision = "@{-1}" if revision == "-" else revision
    options = ("diff", "--name-only", "-z", "--no-renames", "--no-relative", "--diff-filter=A", "--end-of-options")
    for name in (revision, f"origin/{revision}"):  # a branch that only the remote has is made on the spot
        added = git.ask(*options, changes.format(name), "--")
        if added != UNKNOWN:
            break
    paths = (work_tree_path(git.repository, name) for name in added.splitlines())
    if in_the_way := [path for path in paths if git.call.disk.kind(path, follow=False)]:
        ignored = git.ask("check-ignore", "-z", "--stdin", stdin="".join(f"{path}\0" for path in in_the_way))
        for path in set(ignored.splitlines()) - {UNKNOWN}:
            yield Checkout(path) if git.call.disk.kind(path, follow=False) == "file" else Delete(path)


def _patterns(options: Options, start: int = 0) -> list[str]:
    return [UNKNOWN] if "pathspec-from-file" in options else options.operands[start:]


def _revision_and_paths(git: GitCall, options: Options) -> tuple[str, list[str]]:
    """Without `--`, a first operand is a path if it looks like one, and no revision has that name."""
    first = options.first
    is_revision = bool(options.before_dashes)
    if options.before_dashes is None and first:
        looks_like_path = git.call.disk.kind(git.path(first), follow=False) or "*" in first or first[0] == ":"
        is_revision = not looks_like_path or git.ask("rev-parse", "--verify", f"{first}^{{commit}}") != UNKNOWN
    return (first, _patterns(options, 1)) if is_revision else ("", _patterns(options))


@subcommand("reset", "hard soft mixed merge keep p|patch q|quiet" + _SHARED_OPTIONS)
def reset(git: GitCall, options: Options) -> Steps:
    revision, paths = _revision_and_paths(git, options)
    if "hard" in options and not paths:
        yield Forceful("run a hard reset")
        yield from _discard_all(git, revision or "HEAD", options)
    elif "merge" in options:
        yield Discard(git.pathspec([]), worktree=True, index=True, staged=True, resolving=True, source="HEAD")
    elif not options.any_of("soft", "keep", "hard"):
        yield Discard(git.pathspec(paths), index=True, source=revision or "HEAD")
    if revision not in ("", "HEAD") and not paths:
        if options.any_of("keep", "merge"):
            yield from _overwritten_ignored_files(git, revision)
        yield SetRef(git.repository, "HEAD", revision, keeps_content=not options.any_of("hard", "merge", "keep"))


@subcommand("checkout", "b|create= B|reset= f|force orphan= " + _RESOLVING)
@subcommand("switch", "c|create= C|force-create|reset= discard-changes|f|force orphan= " + _RESOLVING)
def checkout(git: GitCall, options: Options) -> Steps:
    revision, paths = (options.first, []) if git.subcommand == "switch" else _revision_and_paths(git, options)
    if UNKNOWN in revision:
        yield UnknownInput()
    if paths:
        yield from _restore(git, options, paths, revision, worktree=True, overlay=True, index=revision)
        return
    if "force" in options:
        yield from _discard_all(git, revision if revision not in ("", "-") else "HEAD", options)
    elif revision not in ("", "HEAD"):
        yield from _overwritten_ignored_files(git, revision)
    branch = options.get("create") or options.get("reset")
    if branch:
        yield SetRef(git.repository, f"refs/heads/{branch}", revision or "HEAD", keeps_content="create" in options)
    if destination := branch or options.get("orphan") or revision:
        head = git.call.disk.text(os.path.join(git.repository, ".git", "HEAD"))
        yield Switch(git.repository, destination, leaves_detached_head=not head.startswith(("ref:", UNKNOWN)))


def _restore(git: GitCall, options: Options, paths: list[str], source: str, **flags: object) -> Steps:
    is_resolving = options.any_of("ours", "theirs", "merge", "conflict")
    yield Discard(git.pathspec(paths), source=source, resolving=is_resolving, **flags)
    if flags["worktree"]:
        yield from _discard_in_submodules(git, paths, options)


@subcommand("restore", "s|source= S|staged W|worktree " + _RESOLVING)
def restore(git: GitCall, options: Options) -> Steps:
    index, worktree = "staged" in options, "worktree" in options or "staged" not in options
    source = options.get("source", "HEAD" if index else "")
    if paths := _patterns(options):
        yield from _restore(git, options, paths, source, index=index, worktree=worktree)


@subcommand("read-tree", "n|dry-run reset empty")
def read_tree(git: GitCall, options: Options) -> Steps:
    if options.any_of("reset", "empty"):
        yield Discard(git.pathspec([]), index=True, worktree="u" in options, source=(options.operands or ["HEAD"])[-1])


@subcommand("checkout-index", "f|force a|all prefix= stdin")
def checkout_index(git: GitCall, options: Options) -> Steps:
    if "force" in options and "prefix" not in options:
        yield Discard(git.pathspec(options.operands or ["."]), worktree=True)


@subcommand("apply", "R|reverse check cached stat")
def apply(git: GitCall, options: Options) -> Steps:
    """A diff of the work tree that is applied in reverse discards it."""
    diffed = list(git.call.stdin.sources) if options.operands in ([], ["-"]) else []
    if diffed and "reverse" in options and not options.any_of("check", "cached", "stat"):
        yield Discard(git.pathspec(diffed), worktree=True)


@subcommand("clean", "f|force n|dry-run i|interactive e|exclude= q|quiet")
def clean(git: GitCall, options: Options) -> Steps:
    if "interactive" in options:
        return
    if "force" in options or git.setting("clean.requireForce").lower() not in (*_TRUE, UNKNOWN):
        yield Clean(
            git.pathspec(options.operands or ["."]),
            spared=options.all("exclude"),
            untracked="X" not in options,
            ignored=options.any_of("x", "X"),
            folders="d" in options or options.operands,
            repositories=len(options.all("force")) > 1,
        )


@subcommand("rm", "f|force cached n|dry-run" + _SHARED_OPTIONS)
def rm(git: GitCall, options: Options) -> Steps:
    # Without force, git removes no file that has changes.
    index, worktree = options.any_of("cached", "force"), "force" in options and "cached" not in options
    if paths := _patterns(options):
        yield Discard(git.pathspec(paths), index=index, worktree=worktree, removes=True, source="HEAD")
    if worktree:
        yield from (Delete(folder) for folder in map(git.path, options.operands) if _is_submodule(git, folder))


def _is_submodule(git: GitCall, folder: str) -> bool:
    disk = git.call.disk
    return disk.kind(os.path.join(folder, ".git")) == "file" and disk.resolve(folder) != git.repository


# Staging, committing and stashing


@subcommand("mv", "f|force n|dry-run")
def mv(git: GitCall, options: Options) -> Steps:
    yield Run(["mv", "-f" if "force" in options else "-n", "--", *options.operands], cwd=git.cwd)


@subcommand("add", "A|all u|update f|force n|dry-run N|intent-to-add p|patch i|interactive")
def add(git: GitCall, options: Options) -> Steps:
    is_partial = "interactive" in options or UNKNOWN in "".join(git.args)
    if not is_partial and (options.operands or options.any_of("all", "update")):
        pathspec, intent = git.pathspec(options.operands), "intent-to-add" in options
        yield Stage(pathspec, untracked="update" not in options, ignored="force" in options, intent=intent)


@subcommand("commit", "a|all m|message= F|file= C= c= author= date= fixup= squash= trailer= S=? dry-run p|patch")
def commit(git: GitCall, options: Options) -> Steps:
    if "all" in options or options.operands:
        yield Stage(git.pathspec(options.operands))
    yield Commit(git.pathspec(options.operands))


@subcommand("stash", "u|include-untracked a|all S|staged m|message= p|patch k|keep-index q|quiet")
def stash(git: GitCall, options: Options) -> Steps:
    has_verb = options.operands and options.before_dashes != 0
    verb, *operands = options.operands if has_verb else ["push", *options.operands]
    number = "".join(operands[-1:]).removeprefix("stash@{").removesuffix("}") or "0"
    position = int(number[:9]) if number.isdecimal() else None
    if verb in ("push", "save"):
        pathspec = git.pathspec(operands if verb == "push" else [])
        takes_untracked = options.any_of("include-untracked", "all")
        yield Stash(pathspec, untracked=takes_untracked, ignored="all" in options, staged="staged" in options)
    elif verb in ("pop", "apply", "branch"):
        yield ApplyStash(git.repository, position or 0, drop=verb != "apply")
    elif verb in ("drop", "clear"):
        yield DropStash(git.repository, position if verb == "drop" else None)


# Refs, here and on a remote

_LEASES = "force-with-lease=? force-if-includes "
_LISTS = " l|list merged no-merged contains show-current"


@subcommand("branch", "d|delete f|force m|move c|copy r|remotes u|set-upstream-to= format= sort=" + _LISTS)
def branch(git: GitCall, options: Options) -> Steps:
    is_forced = options.any_of("force", "D", "M", "C")
    names = options.operands
    if options.any_of("delete", "D"):
        if is_forced and "remotes" not in options:
            yield from (SetRef(git.repository, f"refs/heads/{name}", None) for name in names)
    elif not names or options.any_of("list", "merged", "no-merged", "contains"):
        yield from listing(git)
    elif options.any_of("move", "M", "copy", "C"):
        old, new = ["HEAD", *names][-2:]
        yield SetRef(git.repository, f"refs/heads/{new}", old, keeps_content=not is_forced)
        if options.any_of("move", "M") and old not in ("HEAD", new):
            yield SetRef(git.repository, f"refs/heads/{old}", None, keeps_content=True)
    elif "set-upstream-to" not in options:
        yield SetRef(git.repository, f"refs/heads/{names[0]}", [*names, "HEAD"][1], keeps_content=not is_forced)


@subcommand("tag", "d|delete f|force m|message= F|file= u= sort= v|verify" + _LISTS)
def tag(git: GitCall, options: Options) -> Steps:
    names = options.operands
    if "delete" in options:
        yield from (SetRef(git.repository, f"refs/tags/{name}", None) for name in names)
    elif not names or options.any_of("list", "merged", "no-merged", "contains", "verify"):
        yield from listing(git)
    else:
        yield SetRef(git.repository, f"refs/tags/{names[0]}", [*names, "HEAD"][1], keeps_content="force" not in options)


@subcommand("update-ref", "m= d stdin")
def update_ref(git: GitCall, options: Options) -> Steps:
    name, revision = [*options.operands, "", ""][:2]
    if name == "refs/stash" and "d" in options:
        yield DropStash(git.repository, None)
    elif name:
        yield SetRef(git.repository, name, None if "d" in options else revision)
    elif "stdin" in options:
        yield Hazard("unknown-target", "change refs that are named only on its input")


@subcommand("merge rebase", "m|message= s|strategy= X= onto= squash no-commit")
def merge(git: GitCall, options: Options) -> Steps:
    """What is merged or rebased onto lives on in the current branch, or until a commit in the work tree."""
    for revision in options.operands:
        yield from _overwritten_ignored_files(git, revision, "HEAD...{}")
        yield Merge(git.repository, revision, into_work_tree=options.any_of("squash", "no-commit"))
    if options.only("i", "interactive", "autosquash") or options.operands:
        _note_integration(git, options.first or "@{upstream}")


@subcommand("cherry-pick", "m|mainline= strategy= X=")
def cherry_pick(git: GitCall, options: Options) -> Steps:
    for revision in options.operands[:_MOST_PICKS_CHECKED]:
        yield from _overwritten_ignored_files(git, revision, "{}" if ".." in revision else "{}^!")
        start, _, tip = revision.rpartition("..")
        left_behind = git.ask("rev-list", "-1", "--end-of-options", start or f"{tip}^", "^HEAD", "--")
        if not left_behind and "-n" not in git.args and "--no-commit" not in git.args:
            yield Merge(git.repository, tip)  # all that the tip has is now here too


@subcommand("pull", "s|strategy= X= depth=")
def pull(git: GitCall, options: Options) -> Steps:
    """What it will bring is known only as far as the last fetch."""
    names = options.operands
    revision = "/".join(names[:2]) if len(names) > 1 else "@{upstream}"
    yield from _overwritten_ignored_files(git, revision, "HEAD...{}")
    _note_integration(git, revision)
    git.call.settings[f"fetched into {git.repository}"] = " ".join(names[1:])
    git.call.disk.mark_inexact()


def _note_integration(git: GitCall, revision: str) -> None:
    """A fetch that is followed by a merge or rebase had a purpose other than to renew a lease."""
    git.call.settings.pop(f"fetched into {git.repository}", None)
    git.call.settings[f"merged {revision} in {git.repository}"] = ""


@subcommand("fetch", "f|force dry-run depth=")
def fetch(git: GitCall, options: Options) -> Steps:
    remote, *refspecs = options.operands or [""]
    git.call.settings[f"fetched into {git.repository}"] = " ".join(refspecs)
    for refspec in refspecs:
        source, _, target = refspec.removeprefix("+").partition(":")
        if target and ("force" in options or refspec[0] == "+") and not target.startswith("refs/remotes/"):
            name = target if target.startswith("refs/") else f"refs/heads/{target}"
            yield SetRef(git.repository, name, source if remote == "." else f"{remote}/{source}")


@subcommand("push", _LEASES + "f|force d|delete mirror prune n|dry-run o|push-option= repo= all")
def push(git: GitCall, options: Options) -> Steps:
    remote, *refspecs = options.operands or ["its remote"]
    if options.any_of("mirror", "prune"):
        yield Hazard("git-remote", f"delete every branch on {remote} that this repository lacks", "push by name")
    elif "force" in options or any(refspec.startswith("+") for refspec in refspecs):
        yield Hazard("git-remote", f"overwrite whatever others have pushed to {remote}", "use --force-with-lease")
    for refspec in refspecs or ["HEAD"]:
        source, _, target = refspec.removeprefix("+").partition(":")
        if "delete" in options or (target and not source):
            yield DeleteRemoteBranch(git.repository, remote, (target or source).removeprefix("refs/heads/"))
            continue
        is_lease_implied = "force-with-lease" in options and ":" not in options.get("force-with-lease")
        if is_lease_implied and "force-if-includes" not in options:
            yield from _hollow_lease(git, options.first, source, target)
        yield Push(git.repository, source)


def _hollow_lease(git: GitCall, remote: str, source: str, target: str) -> Steps:
    """A lease only says that the remote is as it was last fetched, and not that anyone has looked at what came."""
    branch = git.ask("rev-parse", "--abbrev-ref", "--verify", "--end-of-options", source).strip()
    if UNKNOWN in branch:
        return
    name = (target or branch).removeprefix("refs/heads/")
    tracking = f"{remote or git.setting(f'branch.{branch}.remote').replace(UNKNOWN, 'origin')}/{name}"
    merged = [tracking, "@{upstream}", "@{u}"] if name == branch else [tracking]
    if any(f"merged {revision} in {git.repository}" in git.call.settings for revision in merged):
        return
    once_held = git.ask("rev-list", "--walk-reflogs", "--end-of-options", branch, "--").replace(UNKNOWN, "").split()
    known = "".join(f"^{commit}\n" for commit in [source, *once_held])
    foreign = git.ask("rev-list", "--count", "--stdin", stdin=f"refs/remotes/{tracking}\n{known}").strip()
    fetched = git.call.settings.get(f"fetched into {git.repository}")
    is_renewed = fetched is not None and (not fetched or name in fetched.split())
    if foreign not in ("0", UNKNOWN):
        what = f"overwrite {count(int(foreign), 'commit')} on {tracking} that {branch} never had"
        yield Hazard("git-remote", what, f"rebase onto {tracking} first")
    elif is_renewed and (foreign == "0" or name != branch) and git.setting("push.useForceIfIncludes") not in _TRUE:
        what = f"overwrite whatever the fetch finds on {tracking}, because fetching renews the lease"
        yield Hazard("git-remote", what, "add --force-if-includes, or do not fetch")


@subcommand("reflog", "n|dry-run expire= expire-unreachable= all")
def reflog(git: GitCall, options: Options) -> Steps:
    verb, *names = options.operands or [""]
    is_at_once = {options.get("expire"), options.get("expire-unreachable")} & {"now", "all", "0"}
    if (verb == "expire" and is_at_once) or verb == "drop":
        yield Hazard("git-history", "erase the reflog, which is how lost commits are found again")
    reaches_stashes = "stash" in "".join(names) or (is_at_once and "all" in options)
    if verb in ("expire", "delete", "drop") and reaches_stashes:
        yield DropStash(git.repository, None)


@subcommand("filter-branch filter-repo")
def rewrite_history(git: GitCall, options: Options) -> Steps:
    is_like_rebase = git.subcommand == "filter-branch" and ".." in "".join(git.args[-1:]) and "--all" not in git.args
    if not is_like_rebase and "analyze" not in options:
        yield Hazard("git-history", "rewrite the whole history", "run it in a fresh clone")


# Whole work trees


@subcommand("archive", "o|output= prefix= format= remote=")
def archive(git: GitCall, options: Options) -> Steps:
    """What is in it matters when it is unpacked over a work tree."""
    from handrail.simulate.commands.archives import LISTING

    names = [UNKNOWN]
    if options.operands and "remote" not in options and git.call.may_read_disk():
        listed = git.ask("ls-tree", "-r", "-z", "--name-only", "--end-of-options", *options.operands)
        names = [options.get("prefix") + name for name in listed.splitlines()]
    packed = Print(LISTING + "\n".join(names))
    yield from writing(git.path(options.get("output")), packed.data) if "output" in options else [packed]


@subcommand("init", "b|initial-branch= template= object-format=")
def init(git: GitCall, options: Options) -> Steps:
    yield MakeFolder(os.path.join(git.path(options.first), ".git"))


@subcommand("clone", "b|branch= depth= o|origin= c|config= filter= j|jobs= reference=")
def clone(git: GitCall, options: Options) -> Steps:
    names = options.operands or [""]
    folder = git.path(names[1] if len(names) > 1 else os.path.basename(names[0].rstrip("/")).removesuffix(".git"))
    git.call.disk.mark_inexact()
    if not git.call.disk.names(folder):
        yield MakeFolder(os.path.join(folder, ".git"))


@subcommand("worktree", "f|force b= B= reason=")
def worktree(git: GitCall, options: Options) -> Steps:
    verb, name, revision = [*options.operands, "", "", ""][:3]
    if verb == "add" and not git.call.disk.names(git.path(name)):
        git.call.disk.mark_inexact()
        yield MakeFolder(os.path.join(git.path(name), ".git"))
        if "B" in options:
            yield SetRef(git.repository, f"refs/heads/{options.get('B')}", revision or "HEAD")
    elif verb == "remove" and name:
        listed = git.ask("worktree", "list", "--porcelain").splitlines()
        folders = (line.removeprefix("worktree ") for line in listed if line.startswith("worktree "))
        folder = git.call.disk.resolve(next((each for each in folders if each.endswith(f"/{name}")), git.path(name)))
        link = git.call.disk.entry(os.path.join(folder, ".git"))
        is_linked = link.kind == "file" or (link.kind == "folder" and not link.origin)
        if UNKNOWN not in folder and not is_linked:
            return  # git removes only a linked work tree
        if "force" in options:
            yield Delete(folder)
        else:  # git refuses if there are changes or untracked files, and removes ignored ones without a word
            inside = GitCall(git.call, folder, "worktree", [], git.own_options)
            yield Clean(inside.pathspec([]), ignored=True, folders=True, spared=[])


@subcommand("submodule")
def submodule(git: GitCall, options: Options) -> Steps:
    verb, *rest = options.operands or [""]
    options = Options(rest, "f|force recursive", in_order=verb == "foreach")
    for folder in _submodules(git):
        if verb == "foreach":
            yield Script(" ".join(options.operands), cwd=folder)
        elif "force" in options and folder in git.pathspec(options.operands):
            yield Delete(folder) if verb == "deinit" else Run(["git", "checkout", "--force"], cwd=folder)
        if "recursive" in options:
            yield Run(["git", "submodule", verb, *rest], cwd=folder)
