"""Asking git about a user's repository, without locking it, reaching its remotes or running a program that it names.

A repository's config can make a mere `git status` start programs: filters, hooks, a file system monitor, text
converters. handrail asks before the user has approved anything, so `run` switches all of them off.
"""

from __future__ import annotations

import os
import re
import sys
import time
from collections.abc import Collection, Iterable, Mapping, Sequence

from handrail.core import files, worktrees
from handrail.core.paths import ancestors, display_path, find_repository, ignores_case, is_repository

SUBMODULE_MODE = "160000"
NO_MODE = "000000"

# A hook inherits these when the agent is started from a git hook or alias; they would redirect every question.
_REDIRECTIONS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY")
_ENVIRONMENT = {
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_ALLOW_PROTOCOL": "",
    "GIT_TERMINAL_PROMPT": "0",
    "LC_ALL": "C",
}
_SETTINGS = (
    "core.fsmonitor=",
    f"core.hooksPath={os.devnull}",
    "diff.submodule=short",
    "log.showSignature=false",
    *(f"gpg.{kind}.program={os.devnull}" for kind in ("openpgp", "x509", "ssh")),
    "status.submoduleSummary=false",
)
_NO_CONVERTERS = ("--no-ext-diff", "--no-textconv")
# To look into a submodule, git starts a second git under that submodule's own config.
_STAY_OUTSIDE_SUBMODULES = "--ignore-submodules=dirty"
_SAFETY_OPTIONS = {
    "status": (_STAY_OUTSIDE_SUBMODULES,),
    "diff": (*_NO_CONVERTERS, _STAY_OUTSIDE_SUBMODULES),
    "diff-files": (_STAY_OUTSIDE_SUBMODULES,),
    "diff-index": (_STAY_OUTSIDE_SUBMODULES,),
    "log": _NO_CONVERTERS,
    "show": _NO_CONVERTERS,
}
_FIELDS_BEFORE_NAME = {"1": 7, "2": 8, "u": 9}  # in the status of a changed, a renamed and an unmerged path
_MOST_PATHSPECS = 100
_MOST_LFS_BYTES_HASHED = 64 * 1024 * 1024

_SWITCHED_OFF = {"filter": ("clean=", "smudge=", "process=", "required=false"), "hook": ("event=", "enabled=false")}
_LFS = ("filter", "lfs")
_LFS_SPECIFICATION = "https://git-lfs.github.com/spec/v1"

_programs_by_config: dict[bytes, list[tuple[str, str]]] = {}


class GitError(Exception):
    """git gave no answer."""


class RefusedError(GitError):
    """git ran and exited with a failure, or the folder is not one that it may be run in."""


class TimeLimit:
    """While this is entered, all runs of git together get `seconds`. A later one fails at once."""

    ends_at = float("inf")

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds

    def __enter__(self) -> None:
        self._outer = TimeLimit.ends_at
        TimeLimit.ends_at = min(self._outer, time.monotonic() + self._seconds)

    def __exit__(self, *_: object) -> None:
        TimeLimit.ends_at = self._outer


def run(
    folder: str,
    *arguments: str,
    stdin: bytes = b"",
    timeout: float = 10,
    env: Mapping[str, str] | None = None,
    filters: bool = False,
) -> bytes:
    """The output of a git command in `folder`. `env` adds to its environment.

    `filters` lets the repository's filters run, as a restore that the user has asked for needs; and shows their config.
    """
    env = env or {}
    settings = list(_SETTINGS)
    for section, name in () if filters else _programs(folder, timeout, env):
        settings += [f"{section}.{name}.{key}" for key in _SWITCHED_OFF[section]]
    options = [word for setting in settings for word in ("-c", setting)]
    return _git(folder, [*options, *_with_safety_options(arguments)], stdin, timeout, env)


def ask(folder: str, *arguments: str, timeout: float = 10, env: Mapping[str, str] | None = None) -> bytes | None:
    """As `run`, for a question that may have no answer."""
    try:
        return run(folder, *arguments, timeout=timeout, env=env)
    except GitError:
        return None


def run_in(
    folder: str,
    *arguments: str,
    top: str = "",
    stdin: bytes = b"",
    timeout: float = 10,
    env: Mapping[str, str] | None = None,
) -> bytes:
    """As `run`, in exactly this git folder: if it is broken, git does not answer for a repository further up."""
    top = top or folder
    if not os.path.isdir(top):
        raise RefusedError(f"{top} is gone")
    env = {"GIT_DIR": folder, "GIT_WORK_TREE": top, **(env or {})}
    return run(top, *arguments, stdin=stdin, timeout=timeout, env=env)


def ignored_among(top: str, paths: Iterable[str]) -> set[str] | None:
    """Those of these absolute paths that git ignores, if it can tell. A folder that is gone must end in a separator."""
    asked = os.fsencode("".join(f"{path}\0" for path in paths))
    try:
        return set(split(run_in(worktrees.git_folder(top), "check-ignore", "-z", "--stdin", top=top, stdin=asked)))
    except GitError as error:
        return set() if str(error).endswith("exited with 1") else None  # that is how it says that none is


def has_builtin_monitor(top: str) -> bool:
    """Whether the user has git's own file monitor running. To an old git, `true` would be the name of a program."""
    try:
        values = run(top, "config", "--get-all", "core.fsmonitor").split()  # the last one, our own, is empty
        return values[-1:] == [b"true"] and bool(run(top, "-c", "core.fsmonitor=true", "fsmonitor--daemon", "status"))
    except RefusedError:
        return False


def _with_safety_options(arguments: Sequence[str]) -> list[str]:
    for place, word in enumerate(arguments):
        is_option_value = place > 0 and arguments[place - 1] == "-c"
        if not word.startswith("-") and not is_option_value:
            return [*arguments[: place + 1], *_SAFETY_OPTIONS.get(word, ()), *arguments[place + 1 :]]
    return list(arguments)


def _programs(folder: str, timeout: float, env: Mapping[str, str]) -> list[tuple[str, str]]:
    """The filters and hooks in git's config, by section and name. git is asked only if there may be any but LFS."""
    own = env.get("GIT_DIR") or git_folder(folder)
    home, system = os.path.expanduser("~"), _system_config()
    sources = [
        system,
        os.environ.get("GIT_CONFIG_GLOBAL") or os.path.join(home, ".gitconfig"),
        os.path.join(os.environ.get("XDG_CONFIG_HOME") or os.path.join(home, ".config"), "git", "config"),
    ]
    if own:
        sources += [os.path.join(common_folder(own), "config"), os.path.join(own, "config.worktree")]
    config = b"\n".join(map(files.peek, sources))
    sections = config.replace(b'[filter "lfs"]', b"").lower()
    if system and not any(start in sections for start in (b"[filter", b"[hook", b"[include")):
        return [_LFS]
    key = os.fsencode(own) + config
    if key not in _programs_by_config:
        settings = split(_git(folder, ["config", "--list", "--name-only", "-z"], b"", timeout, env))
        parts = (setting.rpartition(".")[0].partition(".") for setting in settings)
        found = {(section, name) for section, _, name in parts if name and section in _SWITCHED_OFF}
        if any("=" in name for _, name in found):
            raise RefusedError("the repository has a filter or hook that cannot be switched off")
        _programs_by_config[key] = sorted(found | {_LFS})
    return _programs_by_config[key]


def _system_config() -> str:
    """Where git's system config is, or "" if only git knows: Apple's, Homebrew's and Windows' each have their own."""
    if os.environ.get("GIT_CONFIG_NOSYSTEM", "").lower() in ("1", "true", "yes", "on"):
        return os.devnull
    first = next((folder for folder in os.get_exec_path() if os.path.exists(os.path.join(folder, "git"))), "")
    is_distributions = sys.platform == "linux" and first in ("/usr/bin", "/bin")
    return os.environ.get("GIT_CONFIG_SYSTEM") or ("/etc/gitconfig" if is_distributions else "")


def git_folder(path: str) -> str:
    """The folder with the HEAD and index that git uses at `path`, or "". No git is started.

    Raises RefusedError inside a bare repository that lies in a work tree: a clone can bring one along, config and all.
    """
    for folder in ancestors(os.path.realpath(path)):
        link = os.path.join(folder, ".git")
        if os.path.isfile(link):
            return worktrees.git_folder(folder)
        if _is_git_folder(link):
            return link
        if _is_git_folder(folder):
            if ".git" not in folder.split(os.sep) and find_repository(folder):
                raise RefusedError(f"{folder} is a bare repository inside a work tree")
            return folder
    return ""


def common_folder(own: str) -> str:
    """The git folder with the objects, refs and config that `own` shares with the repository's other worktrees."""
    return os.path.normpath(os.path.join(own, os.fsdecode(files.peek(os.path.join(own, "commondir"))).rstrip("\r\n")))


def _is_git_folder(folder: str) -> bool:
    if not os.path.lexists(os.path.join(folder, "HEAD")):
        return False
    return all(os.path.isdir(os.path.join(common_folder(folder), name)) for name in ("objects", "refs"))


def _git(folder: str, arguments: list[str], stdin: bytes, timeout: float, env: Mapping[str, str]) -> bytes:
    inherited = {name: value for name, value in os.environ.items() if name not in _REDIRECTIONS}
    variables = {**inherited, **_ENVIRONMENT, **env}
    timeout = min(timeout, TimeLimit.ends_at - time.monotonic())
    try:
        if timeout <= 0:
            raise TimeoutError
        code, output, errors = _spawn(["git", "-C", folder, *arguments], stdin, timeout, variables)
    except TimeoutError:
        raise GitError("git did not answer in time") from None
    except OSError as error:
        raise GitError(f"git could not be run ({error.strerror})") from None
    if code:
        raise RefusedError(errors.decode(errors="replace").strip() or f"git exited with {code}")
    return output


def _spawn(command: list[str], stdin: bytes, timeout: float, env: dict[str, str]) -> tuple[int, bytes, bytes]:
    """Exit code, output and errors. Importing `subprocess` takes longer than most questions, so it is avoided."""
    if sys.platform != "win32" and not stdin:
        import select

        (output, output_end), (errors, errors_end) = os.pipe(), os.pipe()
        received = {output: bytearray(), errors: bytearray()}
        streams = [
            (os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0),
            (os.POSIX_SPAWN_DUP2, output_end, 1),
            (os.POSIX_SPAWN_DUP2, errors_end, 2),
        ]
        with open(output, "rb"), open(errors, "rb"):
            with open(output_end, "wb"), open(errors_end, "wb"):
                child = os.posix_spawnp(command[0], command, env, file_actions=streams, setpgroup=0)
            unfinished = [output, errors]
            try:
                deadline = time.monotonic() + timeout
                while unfinished:
                    ready, _, _ = select.select(unfinished, [], [], max(0, deadline - time.monotonic()))
                    if not ready:
                        raise TimeoutError
                    for pipe in ready:
                        if chunk := os.read(pipe, 1 << 16):
                            received[pipe] += chunk
                        else:
                            unfinished.remove(pipe)
            except BaseException:
                from handrail.core.process import kill_tree

                kill_tree(child)
                raise
            finally:
                _, wait_status = os.waitpid(child, 0)
        return os.waitstatus_to_exitcode(wait_status), bytes(received[output]), bytes(received[errors])

    import subprocess

    from handrail.core import process

    try:
        done = process.run(command, stdin=stdin, timeout=timeout, env=env)
    except subprocess.TimeoutExpired:
        raise TimeoutError from None
    return done.returncode, done.stdout, done.stderr


def split(output: bytes) -> list[str]:
    """The fields of an output made with `-z`."""
    return os.fsdecode(output).split("\0")[:-1]


def listed(folder: str, *arguments: str) -> list[str]:
    """The paths that a command with `-z` names from `folder`. Empty if it fails, as grep does when nothing matches."""
    return [os.path.normpath(os.path.join(folder, name)) for name in split(ask(folder, *arguments) or b"")]


def blob(top: str, commit: str, path: str) -> bytes | None:
    """A file's content in a commit or, with "", in the index."""
    return ask(top, "cat-file", "blob", f"{commit}:./{display_path(path, top)}")


def is_tracked(path: str) -> bool:
    """Whether a repository holds this file, or anything in this folder, so that a stranger may have put it there.

    When git cannot tell, it counts as tracked.
    """
    top = find_repository(os.path.dirname(path))
    if top is None:
        return False
    # A tracked link on the way makes all that is reached through it the repository's own.
    links = [step for step in ancestors(path) if len(step) > len(top) and os.path.islink(step)]
    # On macOS and Windows, a tracked `.VENV` is `.venv` too.
    name = os.path.relpath(links[-1] if links else path, top)
    return ask(top, "ls-files", "-z", "--", f":(literal,icase){name}") != b""


class Change:
    """A tracked path that differs between HEAD, the index and the disk.

    `staged` and `unstaged` are git's letters (M, T, A, D, R, C, U), or "" for no difference. An `unstaged` A is
    `git add --intent-to-add`. `blobs` are those of HEAD and the index or, in a conflict, of the base, ours and theirs.
    A side that lacks the file has "". After a rename, HEAD's is that of the old name.
    """

    def __init__(self, kind: str, record: str) -> None:
        letters, submodule, *fields, self.name = record.split(" ", _FIELDS_BEFORE_NAME[kind])
        self.staged, self.unstaged = (letter.strip(".") for letter in letters)
        self.is_submodule = submodule.startswith("S")
        self.is_conflict = kind == "u"
        sides = 3 if self.is_conflict else 2
        modes, disk_mode, blobs = fields[:sides], fields[sides], fields[sides + 1 :]
        self.blobs = ["" if mode == NO_MODE else blob for mode, blob in zip(modes, blobs)]
        self.head, self.index = ("", "") if self.is_conflict else self.blobs
        self.has_new_mode = disk_mode != modes[-1]


class Status:
    """What `git status` says. Names are git's: from the top of the work tree, with `/`; a folder's ends in `/`."""

    def __init__(self, output: bytes) -> None:
        self.head: str | None = None  # None before the first commit
        self.stashes = 0  # git says so from 2.35 on
        self.changes: list[Change] = []
        self.untracked: list[str] = []
        self.ignored: list[str] = []
        records = iter(split(output))
        for record in records:
            kind, _, rest = record.partition(" ")
            if kind in _FIELDS_BEFORE_NAME:
                self.changes.append(Change(kind, rest))
                if kind == "2":
                    next(records)  # the old name
            elif kind in ("?", "!"):
                (self.untracked if kind == "?" else self.ignored).append(rest)
            elif rest.startswith("branch.oid ") and not rest.endswith("(initial)"):
                self.head = rest.split()[1]
            elif rest.startswith("stash "):
                self.stashes = int(rest.split()[1])


def status(
    top: str,
    paths: Collection[str] = (),
    *,
    untracked: str = "normal",
    ignored: bool = False,
    renames: bool = False,
    timeout: float = 10,
) -> Status:
    """The state of the work tree at `top`, from one git process; from a few where changed files have filters.

    `paths` are literal, and all absolute or all relative to `top`. Of very many, their common folder is taken, so the
    answer may hold more. `untracked` is "no", "normal" (a wholly untracked folder is one name) or "all". With
    `ignored`, what an ignore pattern matches is listed too, a folder as one name.

    A submodule counts as changed when it is at another commit. For the files in it, ask about each of `submodules`.
    """
    options = ["--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--show-stash"]
    options += [f"--untracked-files={untracked}", "--find-renames" if renames else "--no-renames"]
    if ignored:
        options.append("--ignored=matching")
    found = Status(run(top, "status", *options, "--", *pathspecs(paths), timeout=timeout))
    modified = {change.name: change for change in found.changes if change.unstaged == "M" and not change.is_submodule}
    if modified and uses_filters(top):
        for name in _only_look_modified(top, modified, timeout):
            modified[name].unstaged = ""
        found.changes = [change for change in found.changes if change.staged or change.unstaged]
    return found


def pathspecs(paths: Collection[str]) -> list[str]:
    """Literal pathspecs that match these paths, and maybe more: git tries each on each file, so they must be few."""
    if len(paths) > _MOST_PATHSPECS:
        paths = [os.path.commonpath(list(paths)) or "."]
    # After a rename in Finder or Explorer, git still has the old case.
    magic = "literal,icase" if paths and ignores_case(os.path.dirname(os.path.abspath(min(paths)))) else "literal"
    return [f":({magic}){path}" for path in sorted(paths)]


def uses_filters(top: str) -> bool:
    """Whether some file of the work tree may have a filter. As a rule, no git is started."""
    has_lfs_store = os.path.isdir(os.path.join(common_folder(git_folder(top)), "lfs"))
    has_other = any(each != _LFS and each[0] == "filter" for each in _programs(top, 5, {}))
    return has_lfs_store or has_other or b"filter=" in files.peek(os.path.join(top, ".gitattributes"))


def filters(top: str, names: Collection[str], timeout: float = 10) -> dict[str, str]:
    """The filter of each of these files that has one."""
    asked = os.fsencode("".join(f"{name}\0" for name in names))
    fields = split(run(top, "check-attr", "-z", "--stdin", "filter", stdin=asked, timeout=timeout))
    return {name: value for name, value in zip(fields[::3], fields[2::3]) if value not in ("unspecified", "unset")}


def _only_look_modified(top: str, modified: dict[str, Change], timeout: float) -> list[str]:
    """With its filter off, a file differs from its blob whenever git has reason to read it again.

    It is unchanged all the same if it has the time and size that the index noted, or is what its LFS pointer says.
    """
    filtered = filters(top, modified, timeout)
    if not filtered:
        return []
    noted = _noted_in_index(top, filtered, timeout)
    unchanged, hashed = [], 0
    for name, filter_name in filtered.items():
        path, change = os.path.join(top, name), modified[name]
        if change.has_new_mode or not os.path.isfile(path):
            continue
        now = os.stat(path)
        seconds, nanoseconds = divmod(now.st_mtime_ns, 10**9)
        if noted.get(name) == (f"{seconds}:{nanoseconds}", str(now.st_size % 2**32)):
            unchanged.append(name)
        elif filter_name == "lfs" and hashed + now.st_size <= _MOST_LFS_BYTES_HASHED:
            hashed += now.st_size
            pointer = f"version {_LFS_SPECIFICATION}\noid sha256:{files.sha256(path)}\nsize {now.st_size}\n"
            if is_blob(pointer.encode(), change.index):
                unchanged.append(name)
    return unchanged


def _noted_in_index(top: str, names: Collection[str], timeout: float) -> dict[str, tuple[str, str]]:
    """The modification time and size that each file had when git last found it unchanged."""
    listing = os.fsdecode(run(top, "ls-files", "-z", "--debug", "--", *pathspecs(names), timeout=timeout))
    entries = re.findall(r"([^\0]+)\0  ctime: .*\n  mtime: (\S+)\n.*\n.*\n  size: (\d+).*\n", listing)
    return {name: (modified_at, size) for name, modified_at, size in entries}


def is_blob(content: bytes, name: str) -> bool:
    """Whether `name` is git's name for exactly these bytes."""
    import hashlib

    algorithm = "sha1" if len(name) == 40 else "sha256"
    return hashlib.new(algorithm, b"blob %d\0%b" % (len(content), content)).hexdigest() == name


def submodules(top: str) -> list[str]:
    """The names of the checked-out submodules that `.gitmodules` lists. No git is started."""
    settings = (line.partition("=") for line in os.fsdecode(files.peek(os.path.join(top, ".gitmodules"))).splitlines())
    names = [value.strip().strip('"').rstrip("/") for key, _, value in settings if key.strip().lower() == "path"]
    real_top = os.path.realpath(top)
    # A name that is absolute, or leads through `..` or a link, is no part of this work tree.
    resolved = ((name, os.path.realpath(os.path.join(top, name))) for name in names)
    inside = (name for name, path in resolved if path == f"{real_top}/{name}".replace("/", os.sep))
    return [name for name in inside if is_repository(os.path.join(top, name))]
