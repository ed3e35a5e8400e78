"""Finds the credentials that a command's `git commit` would add, counting what the same command writes and stages."""

from __future__ import annotations

import os
import re
import tempfile

from handrail.core import git, globs
from handrail.core.events import Event
from handrail.core.paths import ancestors, find_repository, is_repository, is_within, is_within_any
from handrail.core.redact import NAMED, STORED, UNCHECKED
from handrail.core.redact.names import looks_random
from handrail.hooks.secrets.policy import MAX_BYTES, Policy, text_of
from handrail.hooks.secrets.reads import trace_of, written_files
from handrail.host.hidden_files import ENVIRONMENT_FILE
from handrail.shell import UNKNOWN
from handrail.simulate import effects
from handrail.simulate.git_call import GitCommandLine, git_call
from handrail.simulate.options import Options
from handrail.simulate.trace import Trace

MAX_FILES = 5000

_COMMIT = (
    "a|all i|include m|message= F|file= C|reuse-message= c|reedit-message= t|template= author= date= fixup= squash= "
    "trailer= cleanup= S|gpg-sign=? u|untracked-files=?"
)
_CONFIG_SUFFIXES = (".ini", ".cfg", ".conf", ".properties", ".tfvars", ".env")
# The kinds that the text around a value gives away, and not the value's own shape.
_BY_CONTEXT = (NAMED, STORED, "password", "authorization", "cookie")
_SAMPLE_WORDS = {"test", "spec", "fixture", "testdata", "mock", "example", "sample", "template", "doc", "md", "rst"}


def credentials_committed(event: Event, policy: Policy) -> list[tuple[str, int, str]]:
    """The path, line and kind of each. The kind is `UNCHECKED` for a file that there was no time to search."""
    found = []
    for path, text in _committed_texts(trace_of(event, thorough=True)).items():
        if policy.is_allowed(path):
            continue
        kind = policy.kind_of(path)
        news = _new_credentials(text, path, policy, is_secret_file=bool(kind))
        found += [(path, line, what) for line, what in news]
        # A plain `.env` may be a project's public defaults. One for a single machine never is.
        is_private = kind != ENVIRONMENT_FILE or "local" in os.path.basename(path)
        if kind and is_private and not news and _last_committed(path) is None:
            found.append((path, 1, kind))
    return found


def _new_credentials(text: str, path: str, policy: Policy, *, is_secret_file: bool) -> list[tuple[int, str]]:
    """The line and kind of each that the last commit lacks. A file that was only moved adds none."""
    values = {each: text[each.start : each.end] for each in policy.credentials(text)}
    if any(each.kind == UNCHECKED for each in values):
        return [(1, UNCHECKED)]
    values = {each: value for each, value in values.items() if is_secret_file or _is_certain(each.kind, value, path)}
    if not values:
        return []
    before = _last_committed(path)
    if before is None:  # then it may be among the files that are gone
        top = find_repository(path)
        before = git.ask(top, "diff", "--no-renames", "--diff-filter=D", "HEAD") if top else None
    known = (before or b"").decode(errors="replace")
    news = [each for each, value in values.items() if not all(line in known for line in value.splitlines())]
    return [(text.count("\n", 0, each.start) + 1, each.kind) for each in news]


def _is_certain(kind: str, value: str, path: str) -> bool:
    """Code is full of secret-looking names, and its tests and documents of made-up passwords."""
    if kind not in _BY_CONTEXT or looks_random(value):
        return True
    words = re.findall("[a-z]+", os.path.relpath(path, find_repository(path) or os.path.dirname(path)).lower())
    if any(word.removesuffix("s") in _SAMPLE_WORDS for word in words):
        return False
    return kind == "password" or path.endswith(_CONFIG_SUFFIXES) or os.path.basename(path).startswith(".env")


def _last_committed(path: str) -> bytes | None:
    top = find_repository(path)
    return git.blob(top, "HEAD", path) if top else None


def _committed_texts(trace: Trace) -> dict[str, str]:
    """Follows each repository's index through the command, and gives the text of every file in its commits."""
    calls = [call for call in map(git_call, trace.commands) if call and not call.only_shows]
    indexes: dict[str, dict[str, str]] = {}  # by repository, what is staged
    committed: dict[str, str] = {}
    for call in (call for call in calls if UNKNOWN not in call.folder):
        folder = os.path.realpath(call.folder)
        if call.subcommand == "init":
            name = Options(call.arguments, "b|initial-branch= template= object-format=").first
            if not is_repository(os.path.join(folder, name)):
                indexes[os.path.realpath(os.path.join(folder, name))] = {}
        tops = (each for each in ancestors(folder) if each in indexes or is_repository(each))
        if not (top := next(tops, "")):
            continue
        if top not in indexes:
            indexes[top] = _staged_texts(top)
        staged = indexes[top]
        if call.subcommand in ("add", "stage"):
            staged.update({path: _text_then(path, trace) for path in _added(call, top, trace)})
        elif call.subcommand in ("reset", "rm") or (call.subcommand == "restore" and "--staged" in call.arguments):
            names = [name for name in Options(call.arguments, "").operands if name != "HEAD"] or [top]
            roots = [os.path.realpath(os.path.join(call.folder, name)) for name in names]
            indexes[top] = {path: text for path, text in staged.items() if not is_within_any(path, roots)}
        elif call.subcommand == "commit":
            options = Options(call.arguments, _COMMIT)
            if not options.operands or "include" in options:
                committed.update(staged)
            from_disk = _listed(call, top, options.operands, "--cached") if options.operands else []
            if "all" in options:
                from_disk = [*_listed(call, top, [":/"], "--modified"), *filter(git.is_tracked, _written(trace, top))]
            committed.update({path: _text_then(path, trace) for path in from_disk})
    return committed


def _added(call: GitCommandLine, top: str, trace: Trace) -> list[str]:
    options = Options(call.arguments, "f|force u|update A|all n|dry-run N|intent-to-add chmod=")
    if "dry-run" in options or not (options.operands or "all" in options or "update" in options):
        return []
    pathspecs = options.operands or [":/"]
    roots = [top if spec == ":/" else os.path.realpath(os.path.join(call.folder, spec)) for spec in pathspecs]
    written = [path for path in _written(trace, top) if is_within_any(path, roots)]
    if "update" in options:
        return [*_listed(call, top, pathspecs, "--modified"), *filter(git.is_tracked, written)]
    if "force" in options:
        return [*_listed(call, top, pathspecs, "--modified", "--others"), *written]
    listed = _listed(call, top, pathspecs, "--modified", "--others", "--exclude-standard")
    added = [*listed, *(path for path in written if not _git(top, top, "check-ignore", "--", path))]
    if os.path.join(top, ".gitignore") in _written(trace, top):
        return [path for path in added if not _is_newly_ignored(path, top, trace)]
    return added


def _is_newly_ignored(path: str, top: str, trace: Trace) -> bool:
    """Whether the `.gitignore` that the command itself has written leaves a file out."""
    lines = map(str.strip, _text_then(os.path.join(top, ".gitignore"), trace).splitlines())
    matching = [line for line in lines if line and globs.matches(line.removeprefix("!"), path, top)]
    return bool(matching) and not matching[-1].startswith("!") and not git.is_tracked(path)


def _listed(call: GitCommandLine, top: str, pathspecs: list[str], *kinds: str) -> list[str]:
    known = [":/" if UNKNOWN in pathspec else pathspec for pathspec in pathspecs]
    names = git.split(_git(top, call.folder, "ls-files", "-z", *kinds, "--", *known))
    return [os.path.normpath(os.path.join(os.path.realpath(call.folder), name)) for name in names[:MAX_FILES]]


def _git(top: str, folder: str, *arguments: str) -> bytes:
    """Nothing if git fails. Where the command has yet to run `git init`, an empty repository stands in."""
    if is_repository(top):
        return git.ask(folder, *arguments) or b""
    with tempfile.TemporaryDirectory() as empty:
        git.ask(empty, "init", "--bare", "--template=")
        return git.ask(folder, *arguments, env={"GIT_DIR": empty, "GIT_WORK_TREE": top}) or b""


def _written(trace: Trace, top: str) -> list[str]:
    """The files that the command itself writes."""
    return [path for path in written_files(trace) if is_within(path, top)]


def _text_then(path: str, trace: Trace) -> str:
    if os.path.islink(path) or not trace.disk.entry(path).kind:
        return ""
    if not (origin := trace.disk.entry(path).origin):
        return trace.disk.text(path)
    edits = (effect for effect in trace.effects if isinstance(effect, effects.Modify) and effect.path == path)
    return text_of(origin) + "".join(edit.added.text for edit in edits if edit.added)


def _staged_texts(top: str) -> dict[str, str]:
    try:
        changes = git.status(top, untracked="no").changes
    except git.GitError:
        return {}
    texts = {}
    for change in changes[:MAX_FILES]:
        if change.staged and change.index and not change.is_submodule:
            path = os.path.normpath(os.path.join(top, change.name))
            staged = git.blob(top, "", path) if change.unstaged else None
            texts[path] = text_of(path) if staged is None else staged[:MAX_BYTES].decode(errors="replace")
    return texts
