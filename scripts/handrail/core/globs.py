"""The globs of the config. They read as in `.gitignore`, with `{a,b}` added."""

import fnmatch
import functools
import os
import re
import unicodedata

from handrail.core.paths import base_folder, folded, ignores_case, is_within
from handrail.core.worktrees import project_at

_TOKEN = r"\*\*/|/\*\*$|\*+|\[!?\]?[^\]]*\]|\{[^{}]*,[^{}]*\}|."
_WILDCARDS = {"**/": "(?:.*/)?", "/**": "(?:/.*)?", "**": ".*", "?": "[^/]"}


def matches(glob: str, path: str, project: str) -> bool:
    """Whether a glob names the absolute `path`, or a folder above it.

    A glob without a slash matches at any depth of the project; one with a slash, from its top. One that starts
    with `~` or a slash is also tried as an absolute path. A glob from a config above the project starts from that
    config's folder instead. In a linked worktree, each starts from the same folder there.
    """
    start = project_at(path, base_folder(glob, project))
    if is_within(path, start) and _matches_below(glob, path, start):
        return True
    if glob.startswith("~"):
        home, _, rest = glob.replace("\\", "/").partition("/")
        home = os.path.expanduser(home)  # kept apart from the glob, as its name may hold brackets
        return is_within(path, home) and _matches_below(f"/{rest or '**'}", path, home)
    return os.path.isabs(glob) and _fits(glob, path, os.path.dirname(path))


def _matches_below(glob: str, path: str, folder: str) -> bool:
    return _fits(glob, os.path.relpath(path, folder), folder)


def _fits(glob: str, name: str, folder: str) -> bool:
    """Case counts only if it does on the disk of `folder`."""
    glob, name = (_slashes(folded(each) if ignores_case(folder) else each) for each in (glob, name))
    return bool(_compile(glob).fullmatch(name.lstrip("/")))


def _slashes(path: str) -> str:
    """A path or glob in one spelling: forward slashes, composed accents, and on Windows lower case."""
    return unicodedata.normalize("NFC", os.path.normcase(path)).replace(os.sep, "/")


@functools.cache
def _compile(glob: str) -> re.Pattern[str]:
    glob = glob.replace("\\", "/").rstrip("/")
    glob = "**" if glob == "." else glob
    depth = "" if "/" in glob else "(?:.*/)?"
    return re.compile(f"{depth}{_translate(glob.removeprefix('./').lstrip('/'))}(?:/.*)?", re.DOTALL)


def _translate(glob: str) -> str:
    return "".join(map(_translate_token, re.findall(_TOKEN, glob, re.DOTALL)))


def _translate_token(token: str) -> str:
    if token in _WILDCARDS:
        return _WILDCARDS[token]
    if token.startswith("*"):
        return "[^/]*"
    if token.startswith("{") and len(token) > 1:
        return f"(?:{'|'.join(map(_translate, token[1:-1].split(',')))})"
    if token.startswith("[") and len(token) > 1:
        return f"(?:{re.escape(token)}|(?!/){_character_class(token)})"  # web routes have folders such as [slug]
    return re.escape(token)


def _character_class(token: str) -> str:
    try:
        return re.compile(fnmatch.translate(token).removesuffix(r"\Z").removesuffix(r"\z")).pattern
    except re.error:  # Python 3.9 refuses a range that runs backwards, as in [user-id]
        return "(?!)"
