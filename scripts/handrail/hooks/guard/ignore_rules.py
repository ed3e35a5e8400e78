"""What `git clean` takes depends on the ignore rules, which the same command may have changed by then."""

from __future__ import annotations

import os

from handrail.core import files, git
from handrail.core.paths import is_repository
from handrail.core.worktrees import work_tree_path
from handrail.shell import UNKNOWN
from handrail.shell.state import Stream
from handrail.simulate import effects, git_effects
from handrail.simulate.disk import Disk

_NAME = ".gitignore"


def changed_rules(top: str, earlier: list[effects.Effect]) -> dict[str, str] | None:
    """The text of each `.gitignore` of a repository after these effects. None if all are as now."""
    if not earlier or not is_repository(top):
        return None
    listed = git.run(top, "ls-files", "-z", "-t", "--cached", "--others", "--exclude-standard", f":(glob)**/{_NAME}")
    is_tracked = {work_tree_path(top, entry[2:]): entry[0] != "?" for entry in git.split(listed)}
    named = (path for effect in earlier for path in effect.paths() if os.path.basename(path) == _NAME)
    paths = {path for path in (*is_tracked, *named) if path.startswith(top + os.sep) and UNKNOWN not in path}
    now, then = Disk(), Disk()
    for effect in earlier:
        if isinstance(effect, effects.FileEffect) and not isinstance(effect, effects.Modify):
            then.apply(effect)
            continue
        for path in paths:
            text = _rewritten(effect, top, path, _text(then, path), is_tracked.get(path, False))
            for step in [] if text is None else effects.writing(path, Stream(text)):
                then.apply(step)
    rules = {path: _text(then, path) for path in paths}
    return rules if any(text != _text(now, path) for path, text in rules.items()) else None


def _text(disk: Disk, path: str) -> str:
    """Rules that cannot be worked out protect nothing."""
    return disk.text(path).replace(UNKNOWN, "")


def _rewritten(effect: effects.Effect, top: str, path: str, text: str, is_tracked: bool) -> str | None:
    """The text that an edit or one of git's commands leaves at a path. None if it leaves the file alone."""
    if isinstance(effect, effects.Modify) and effect.path == path:
        return text + effect.added.text if effect.added else ""
    if not isinstance(effect, git_effects.GitEffect) or effect.repository != top:
        return None
    if isinstance(effect, git_effects.Switch) and is_tracked:
        theirs = _committed(top, effect.revision, path)
        return None if theirs == _committed(top, "HEAD", path) else theirs  # git carries a local change along
    if not isinstance(effect, (git_effects.Stash, git_effects.Discard)) or path not in effect.pathspec:
        return None
    if isinstance(effect, git_effects.Stash):
        return _committed(top, "HEAD", path) if is_tracked or "untracked" in effect.flags else None
    if not is_tracked or ("index" in effect.flags and "worktree" not in effect.flags):
        return None
    return "" if "removes" in effect.flags else _committed(top, effect.source, path)


def _committed(top: str, revision: str, path: str) -> str | None:
    """A file's text in a commit, or with no revision in the index. None if git does not know the revision."""
    name = os.path.relpath(path, top).replace(os.sep, "/")
    try:
        if revision and not git.run(top, "ls-tree", "--end-of-options", revision, name):
            return ""
        return os.fsdecode(git.run(top, "cat-file", "blob", f"{revision}:{name}"))
    except (git.RefusedError, ValueError):
        return None


def ignored_under(rules: dict[str, str], top: str, paths: list[str]) -> set[str]:
    """Which of these files git would ignore. It is asked about a scratch folder that holds only the rules."""
    from handrail.core import scratch

    names = {os.path.relpath(path, top).replace(os.sep, "/"): path for path in paths}
    with scratch.folder() as folder:
        for path, text in rules.items():
            copy = os.path.join(folder, os.path.relpath(path, top))
            os.makedirs(os.path.dirname(copy), exist_ok=True)
            files.write(copy, os.fsencode(text))
        question = (f"--work-tree={folder}", "check-ignore", "--no-index", "-z", "--stdin")
        try:
            answer = git.run(top, *question, stdin=os.fsencode("".join(f"./{name}\0" for name in names)))
        except git.RefusedError:
            return set()  # which is how it says that none is ignored
    return {names[name.removeprefix("./")] for name in git.split(answer)}
