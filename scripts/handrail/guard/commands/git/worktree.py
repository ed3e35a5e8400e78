"""The git subcommands that change files, the index and the stash."""

from __future__ import annotations

import os

from handrail.guard.call import Run, Script, Unseen
from handrail.guard.effects import Delete, Hazard, MakeFolder
from handrail.guard.git_effects import ApplyStash, Clean, Commit, Discard, DropStash, SetRef, Stage, Stash, Switch
from handrail.guard.options import Options
from handrail.shell import UNKNOWN

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handrail.guard.call import Steps
    from handrail.guard.commands.git import GitCall, Subcommand

_FROM_FILE = " pathspec-from-file="


def _discard_all(git: GitCall, source: str) -> Discard:
    return Discard(git.repository, git.pathspec([]), "worktree", "index", source=source)


def _patterns(options: Options, start: int = 0) -> list[str]:
    return options.operands[start:] + [UNKNOWN] * ("pathspec-from-file" in options)


def _revision_and_paths(git: GitCall, options: Options) -> tuple[str, list[str]]:
    """Without `--`, a first operand is a path if it looks like one, and no revision has that name."""
    first = "".join(options.operands[:1])
    is_revision = bool(options.before_dashes)
    if options.before_dashes is None and first:
        looks_like_path = git.call.disk.kind(git.path(first), follow=False) or "*" in first or first[0] == ":"
        is_revision = not looks_like_path or git.ask("rev-parse", "--verify", f"{first}^{{commit}}") != UNKNOWN
    return first * is_revision, _patterns(options, is_revision)


def reset(git: GitCall) -> Steps:
    options = Options(git.args, "hard soft mixed merge keep p|patch q|quiet" + _FROM_FILE)
    if "patch" in options:
        return
    revision, paths = _revision_and_paths(git, options)
    if "hard" in options and not paths:
        yield Hazard("strict", "run a hard reset")
        yield _discard_all(git, revision or "HEAD")
    elif "merge" in options:
        yield Discard(git.repository, git.pathspec([]), "worktree", "index", "staged", "resolving", source="HEAD")
    elif not options.any_of("soft", "keep", "hard"):
        yield Discard(git.repository, git.pathspec(paths), "index", source=revision or "HEAD")
    if revision not in ("", "HEAD") and not paths:
        yield SetRef(git.repository, "HEAD", revision, keeps_content=not options.any_of("hard", "merge", "keep"))


def checkout(git: GitCall) -> Steps:
    spec = "f|discard-changes|force b|c|create= B|C|force-create= orphan= ours theirs p|patch m|merge conflict="
    options = Options(git.args, spec + _FROM_FILE)
    if "patch" in options:
        return
    revision, paths = (
        ("".join(options.operands[:1]), []) if git.subcommand == "switch" else _revision_and_paths(git, options)
    )
    if UNKNOWN in revision:
        yield Unseen()
    if paths:
        flags = ["worktree", "overlay", *["index"] * bool(revision), *_resolving(options)]
        yield Discard(git.repository, git.pathspec(paths), *flags, source=revision)
        return
    if "force" in options:
        yield _discard_all(git, revision if revision not in ("", "-") else "HEAD")
    branch = options.get("create") or options.get("force-create")
    if branch:
        yield SetRef(git.repository, f"refs/heads/{branch}", revision or "HEAD", keeps_content="create" in options)
    if branch or revision:
        head = git.call.disk.text(os.path.join(git.repository, ".git", "HEAD"))
        yield Switch(git.repository, branch or revision, leaves_detached_head=not head.startswith(("ref:", UNKNOWN)))


def _resolving(options: Options) -> list[str]:
    return ["resolving"] * options.any_of("ours", "theirs", "merge", "conflict")


def restore(git: GitCall) -> Steps:
    options = Options(git.args, "s|source= S|staged W|worktree p|patch ours theirs m|merge conflict=" + _FROM_FILE)
    flags = ["index"] * ("staged" in options) + ["worktree"] * ("worktree" in options or "staged" not in options)
    source = options.get("source") or "HEAD" * ("staged" in options)
    if _patterns(options) and "patch" not in options:
        yield Discard(git.repository, git.pathspec(_patterns(options)), *flags, *_resolving(options), source=source)


def read_tree(git: GitCall) -> Steps:
    options = Options(git.args, "n|dry-run reset empty")
    if "dry-run" not in options and options.any_of("reset", "empty"):
        flags = ["index", *["worktree"] * ("u" in options)]
        yield Discard(git.repository, git.pathspec([]), *flags, source=(options.operands or ["HEAD"])[-1])


def checkout_index(git: GitCall) -> Steps:
    options = Options(git.args, "f|force a|all prefix= stdin")
    if "force" in options and "prefix" not in options:
        yield Discard(git.repository, git.pathspec(options.operands or ["."]), "worktree")


def apply(git: GitCall) -> Steps:
    """A diff of the work tree that is applied in reverse discards it."""
    options = Options(git.args, "R|reverse check cached stat")
    if "reverse" in options and not options.any_of("check", "cached", "stat") and options.operands in ([], ["-"]):
        yield Discard(git.repository, git.pathspec(list(git.call.stdin.sources)), "worktree")


def clean(git: GitCall) -> Steps:
    options = Options(git.args, "f|force n|dry-run i|interactive e|exclude= q|quiet")
    is_forced = "force" in options or "requireforce=false" in "".join(git.call.args).lower()
    if is_forced and not options.any_of("dry-run", "interactive"):
        wanted = {
            "untracked": "X" not in options,
            "ignored": options.any_of("x", "X"),
            "folders": "d" in options or bool(options.operands),
            "repositories": len(options.all("force")) > 1,
        }
        flags = [flag for flag, is_wanted in wanted.items() if is_wanted]
        yield Clean(git.repository, git.pathspec(options.operands or ["."]), *flags, spared=options.all("exclude"))


def rm(git: GitCall) -> Steps:
    options = Options(git.args, "f|force cached n|dry-run" + _FROM_FILE)
    if _patterns(options) and "dry-run" not in options:
        # Without force, git removes no file that has changes.
        flags = ["index"] if "cached" in options else ["index", "worktree"] * ("force" in options)
        yield Discard(git.repository, git.pathspec(_patterns(options)), *flags, source="HEAD")


def mv(git: GitCall) -> Steps:
    options = Options(git.args, "f|force n|dry-run")
    if "dry-run" not in options:
        yield Run(["mv", "-f" if "force" in options else "-n", "--", *options.operands], cwd=git.cwd)


def add(git: GitCall) -> Steps:
    options = Options(git.args, "A|all u|update f|force n|dry-run N|intent-to-add p|patch i|interactive")
    is_partial = options.any_of("dry-run", "intent-to-add", "patch", "interactive") or UNKNOWN in "".join(git.args)
    if UNKNOWN in "".join(git.args):
        git.call.may_look()
    if not is_partial and (options.operands or options.any_of("all", "update")):
        flags = ["untracked"] * ("update" not in options) + ["ignored"] * ("force" in options)
        yield Stage(git.repository, git.pathspec(options.operands), *flags)


def commit(git: GitCall) -> Steps:
    spec = "a|all m|message= F|file= C= c= author= date= fixup= squash= trailer= S=? dry-run p|patch"
    options = Options(git.args, spec)
    if not options.any_of("dry-run", "patch"):
        if "all" in options or options.operands:
            yield Stage(git.repository, git.pathspec(options.operands))
        yield Commit(git.repository, git.pathspec(options.operands))


def stash(git: GitCall) -> Steps:
    options = Options(git.args, "u|include-untracked a|all S|staged m|message= p|patch k|keep-index q|quiet")
    has_verb = options.operands and options.before_dashes != 0
    verb, *operands = options.operands if has_verb else ["push", *options.operands]
    number = "".join(operands[-1:]).removeprefix("stash@{").removesuffix("}") or "0"
    position = int(number[:9]) if number.isdecimal() else None
    if verb in ("push", "save") and "patch" not in options:
        flags = ["untracked"] * options.any_of("include-untracked", "all") + ["ignored"] * ("all" in options)
        pathspec = git.pathspec(operands if verb == "push" else [])
        yield Stash(git.repository, pathspec, *flags, *["staged"] * ("staged" in options))
    elif verb in ("pop", "apply", "branch"):
        yield ApplyStash(git.repository, position or 0, drop=verb != "apply")
    elif verb in ("drop", "clear"):
        yield DropStash(git.repository, position if verb == "drop" else None)


def _new_repository(folder: str) -> Steps:
    yield MakeFolder(os.path.join(folder, ".git"))


def init(git: GitCall) -> Steps:
    options = Options(git.args, "b|initial-branch= template= object-format=")
    return _new_repository(git.path("".join(options.operands[:1])))


def clone(git: GitCall) -> Steps:
    names = Options(git.args, "b|branch= depth= o|origin= c|config= filter= j|jobs= reference=").operands or [""]
    folder = git.path(names[1] if len(names) > 1 else os.path.basename(names[0].rstrip("/")).removesuffix(".git"))
    git.call.disk.is_exact = False
    if not git.call.disk.names(folder):
        yield from _new_repository(folder)


def worktree(git: GitCall) -> Steps:
    options = Options(git.args, "f|force b= B= reason=")
    verb, name, revision = [*options.operands, "", "", ""][:3]
    if verb == "add" and not git.call.disk.names(git.path(name)):
        git.call.disk.is_exact = False
        yield from _new_repository(git.path(name))
        if "B" in options:
            yield SetRef(git.repository, f"refs/heads/{options.get('B')}", revision or "HEAD")
    elif verb == "remove" and name:
        listed = git.ask("worktree", "list", "--porcelain").splitlines()
        by_suffix = [line[9:] for line in listed if line.startswith("worktree ") and line.endswith(f"/{name}")]
        folder = git.call.disk.resolve(by_suffix[0] if by_suffix else git.path(name))
        if UNKNOWN not in folder and not _is_linked(git, folder):
            return  # git removes only a linked work tree
        if "force" in options:
            yield Delete(folder)
        else:  # git refuses if there are changes or untracked files, and removes ignored ones without a word
            inside = type(git)(git.call, folder, "worktree", [])
            yield Clean(inside.repository, inside.pathspec([]), "ignored", "folders", spared=[])


def _is_linked(git: GitCall, folder: str) -> bool:
    link = git.call.disk.entry(os.path.join(folder, ".git"))
    return link.kind == "file" or (link.kind == "folder" and not link.origin)


def submodule(git: GitCall) -> Steps:
    options = Options(git.args, in_order=True)
    verb, *rest = options.operands or [""]
    options = Options(rest, "f|force", in_order=verb == "foreach")
    lines = git.call.disk.text(os.path.join(git.repository, ".gitmodules")).splitlines()
    names = [line.partition("=")[2].strip() for line in lines if line.partition("=")[0].strip() == "path"]
    for folder in (os.path.join(git.repository, name) for name in names):
        if not git.call.disk.kind(os.path.join(folder, ".git")):
            continue
        if verb == "foreach":
            yield Script(" ".join(options.operands), cwd=folder)
        elif "force" in options and folder in git.pathspec(options.operands):
            yield Delete(folder) if verb == "deinit" else Run(["git", "checkout", "--force"], cwd=folder)


SUBCOMMANDS: dict[str, Subcommand] = {
    "checkout-index": checkout_index,
    "read-tree": read_tree,
    "switch": checkout,
    **{function.__name__: function for function in (reset, checkout, restore, apply, clean, rm, mv, add, commit)},
    **{function.__name__: function for function in (stash, init, clone, worktree, submodule)},
}
