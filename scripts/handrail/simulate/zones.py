"""What a path's place says about it: that it is vital, temporary, or made again by a tool."""

from __future__ import annotations

import os
from collections.abc import Sequence

from handrail.core.files import names_in
from handrail.core.paths import find_repository, is_within, is_within_any, real_path
from handrail.core.worktrees import common_git_folder
from handrail.shell import UNKNOWN

_SYSTEM = (
    "/bin /boot /dev /etc /home /lib /lib32 /lib64 /media /mnt /opt /proc /root /run /sbin /srv /sys /tmp /usr /var "
    "/usr/bin /usr/lib /usr/lib64 /usr/local /usr/sbin /usr/share /usr/include /var/lib /nix /nix/store /Applications "
    "/Library /System /Users /Volumes /private /private/etc /private/tmp /private/var /opt/homebrew"
).lower()
_WINDOWS_SYSTEM = ("", "/windows", "/windows/system32", "/users", "/program files", "/program files (x86)")
_DISKS = ("sd", "hd", "vd", "xvd", "nvme", "mmcblk", "disk", "rdisk", "mapper", "md", "dm-", "loop", "mem", "root")
_TEMP = ("/tmp", "/var/tmp", "/dev/shm", "/var/folders", "/private/tmp", "/private/var/folders", "/private/var/tmp")
_GIT_VITALS = ("objects", "refs", "HEAD", "packed-refs")

# Names that only tools use.
_GENERATED = """
    node_modules bower_components .venv venv __pycache__ .pytest_cache .mypy_cache .ruff_cache .hypothesis .tox .nox
    .eggs htmlcov .coverage .ipynb_checkpoints .cache .next .nuxt .output .svelte-kit .astro .angular .turbo .vite
    .parcel-cache .nyc_output .eslintcache .docusaurus .expo .gradle .dart_tool .build .stack-work .zig-cache
    .pnpm-store .npm DerivedData Pods CMakeFiles CMakeCache.txt .terraform .DS_Store Thumbs.db nohup.out
    storybook-static playwright-report test-results coverage.xml coverage.out lcov.info package-lock.json yarn.lock
    pnpm-lock.yaml bun.lock bun.lockb Cargo.lock poetry.lock uv.lock Gemfile.lock composer.lock go.sum Pipfile.lock
    Podfile.lock pdm.lock mix.lock .pytype .direnv .serverless cdk.out elm-stuff zig-out blob-report allure-results
    autom4te.cache cmake_install.cmake compile_commands.json config.status next-env.d.ts
""".split()
_GENERATED_ENDINGS = """
    .log .pyc .pyo .o .a .so .dylib .dll .class .whl .egg-info .tsbuildinfo .pid .tmp .swp .rej .prof .gcda
    .gcno
""".split()
# Endings that a person's own files have at times, and that are a tool's where git ignores them.
_IGNORED_ENDINGS = """
    ~ .obj .d .gch .lo .la .pyd .exe .pdb .wasm .beam .hi .elc .mo .map .aux .toc .synctex.gz .coverprofile
    cover.out coverage.html junit.xml
""".split()
# Names of build output, which source folders also have at times.
_OUTPUT = "build _build dist out target coverage logs tmp temp cache _site".split()
# Such names, and these, are output beyond doubt where git ignores them.
_IGNORED_OUTPUT = "bin obj lib vendor deps env log site public gen generated debug release".split()
# Under these names a running application also keeps what people gave it, so each file must be of the expected kind.
_LOG_ENDINGS = tuple(".txt .out .err .json .jsonl .gz .xml .html .trace .lock .gitkeep .gitignore .keep".split())
_WEB_ENDINGS = tuple(".html .js .mjs .css .map .json .xml .txt .ico .svg .woff .woff2 .ttf .webmanifest .gz".split())
_EXPECTED_ENDINGS = {"logs": _LOG_ENDINGS, "log": _LOG_ENDINGS, "public": _WEB_ENDINGS, "site": _WEB_ENDINGS}
_UPLOADS = ("uploads", "upload", "user-uploads", "user_uploads", "attachments", "avatars")
_SITE_GENERATORS = ("hugo.", "config.toml", "gatsby-config.", "_config.yml", "mkdocs.y", "quartz.config.")
_VENV_PARTS = set("pyvenv.cfg bin scripts lib lib64 include share etc cachedir.tag .gitignore .lock".split())
_MOST_NAMES_SAMPLED = 500
_PROGRAM_MAGIC = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe", b"MZ\x90\x00")
_CACHES = """
    Library/Caches AppData/Local/Temp .cargo/registry .cargo/git .m2/repository .nuget/packages .pub-cache go/pkg/mod
    .local/share/pnpm/store
""".split()
_SYSTEM_CACHES = ("/var/cache", "/var/log", "/var/lib/apt/lists")
_DATABASES = (".db", ".sqlite", ".sqlite3", ".duckdb", ".rdb", ".mdb", ".db-wal", ".sqlite-wal", ".sqlite3-wal")


def is_system(path: str) -> bool:
    """The root, a drive, or a folder of the system itself. This looks at the name alone."""
    name = path.replace("\\", "/").lower().rstrip("/")
    if name[1:2] == ":":
        return name[2:] in _WINDOWS_SYSTEM
    return not name or name in _SYSTEM.split()


def is_disk(path: str) -> bool:
    return path.startswith("/dev/") and path[5:].startswith(_DISKS)


def is_temporary(path: str) -> bool:
    folders = [*_TEMP, *filter(None, map(os.environ.get, ("TMPDIR", "TEMP", "TMP")))]
    return any(is_within(path, os.path.realpath(folder)) for folder in folders)


def is_vast(path: str, home: str | None = None) -> bool:
    """Whether a folder is too large to list, and all that it holds matters."""
    return path == home or (is_system(path) and not is_temporary(path))


def is_by_product(path: str) -> bool:
    """Whether a path that git ignores is a tool's. Only a file's ending counts: `conf.d` lists no dependencies."""
    name = os.path.basename(path)
    has_ending = name.endswith(tuple(_IGNORED_ENDINGS)) and not os.path.isdir(path)
    return has_ending or name.endswith("cache") or name.startswith(".coverage.")


def is_generated(name: str) -> bool:
    is_rotated_log = name.removesuffix(".gz").rstrip("0123456789-_.").endswith(".log")
    return name in _GENERATED or name.endswith(tuple(_GENERATED_ENDINGS)) or is_rotated_log


def is_output(name: str, *, is_ignored: bool = False) -> bool:
    is_variant = name.startswith(("build-", "build_", "cmake-build-", "dist-", ".venv", "venv"))
    return name in _OUTPUT or (is_ignored and (is_variant or name.lower() in _OUTPUT + _IGNORED_OUTPUT))


def ends_rebuildable(path: str) -> bool:
    """Whether a path that is partly unknown, or on another machine, is rebuildable by what is known of it."""
    names = [name for name in path.replace(os.sep, "/").split("/") if name != UNKNOWN]
    known = names[max((place for place, name in enumerate(names) if UNKNOWN in name), default=0) :]
    return any(map(is_generated, known)) or any(map(is_output, known[-1:]))


def is_precious(path: str) -> bool:
    """An `.env` file or a database, which a tool may have written a moment ago and still be the only copy."""
    name = os.path.basename(path).lower()
    return name.startswith(".env") or name.endswith((".env", *_DATABASES))


def _holds_peoples_files(folder: str) -> bool:
    """Whether a folder with the name of output holds what no build makes again, going by its first names."""
    parent, name = os.path.split(folder)
    endings = _EXPECTED_ENDINGS.get(name.lower())
    if not endings and name.lower() not in ("tmp", "temp"):
        return os.path.isdir(os.path.join(folder, "uploads")) and not os.path.exists(os.path.join(folder, "index.html"))
    is_built_site = endings == _WEB_ENDINGS and os.path.exists(os.path.join(folder, "index.html"))
    if is_built_site and any(other.startswith(_SITE_GENERATORS) for other in names_in(parent)):
        return False
    sampled = 0
    for _, subfolders, files in os.walk(folder):
        if any(subfolder.lower() in _UPLOADS for subfolder in subfolders):
            return True
        if endings and not all(is_generated(file) or file.lower().endswith(endings) for file in files):
            return True
        sampled += len(subfolders) + len(files)
        if sampled > _MOST_NAMES_SAMPLED:
            break
    return False


def _is_marked_as_cache(folder: str) -> bool:
    """Whether a tool has marked a folder as its own, or it is a virtual environment and nothing else."""
    if os.path.exists(os.path.join(folder, "pyvenv.cfg")):
        return {name.lower() for name in names_in(folder)} <= _VENV_PARTS
    return os.path.exists(os.path.join(folder, "CACHEDIR.TAG"))


def is_tools_folder(folder: str) -> bool:
    """Whether a tool provably makes a folder: it has a name that only tools use, or a tool has marked it."""
    is_named_so = os.path.basename(folder) in _GENERATED or folder.endswith(".egg-info")
    is_environment = os.path.basename(folder) == "venv" or os.path.exists(os.path.join(folder, "pyvenv.cfg"))
    return _is_marked_as_cache(folder) if is_environment or not is_named_so else True


def is_program(start: bytes) -> bool:
    """Whether a file that begins so is what a compiler made."""
    return start[:4] in _PROGRAM_MAGIC


def _is_program(path: str) -> bool:
    if not os.path.isfile(path) or not os.access(path, os.R_OK | os.X_OK):
        return False
    with open(path, "rb") as file:
        return is_program(file.read(4))


class Zones:
    """The places of one project. `rebuildable` and `protected` are the globs of the guard's config."""

    def __init__(self, project: str, rebuildable: Sequence[str] = (), protected: Sequence[str] = ()) -> None:
        self.project = project
        self._rebuildable = rebuildable
        self.protected = protected
        self.home = real_path(os.path.expanduser("~"))
        self.git_folder = os.path.join(find_repository(project) or project, ".git")

    def vital(self, path: str) -> str:
        """What a path is, if losing it would be a catastrophe."""
        if is_system(path):
            return "the whole file system" if os.path.dirname(path) == path else f"the system folder {path}"
        for folder, name in ((self.home, "the home folder"), (self.project, "the whole project")):
            if is_within(folder, path):
                return name
        inside = path[len(self.git_folder) + 1 :].split(os.sep)
        is_history = inside[0] in ("", *_GIT_VITALS) and not inside[-1].endswith(".lock") and "remotes" not in inside
        if not is_within(path, self.git_folder) or not is_history:
            return ""
        holds_anything = os.listdir(path) if os.path.isdir(path) else os.path.lexists(path)
        return "the project's git history" if holds_anything else ""

    def is_rebuildable(self, path: str, *, is_ignored: bool) -> bool:
        """Whether an untracked or ignored file, or a folder with all that is in it, is made again by a tool.

        The folders above it are not looked at: ask on the way down, and do not enter what is rebuildable.
        """
        name = os.path.basename(path)
        if is_generated(name) or self.is_declared_rebuildable(path):
            is_made = True
        elif os.path.isdir(path):
            is_named_so = is_output(name, is_ignored=is_ignored) or (is_ignored and is_by_product(path))
            is_made = not _holds_peoples_files(path) if is_named_so else _is_marked_as_cache(path)
        else:
            is_made = (is_ignored and is_by_product(path)) or _is_program(path)
        return is_made and not self.is_protected(path)

    def was_output(self, folder: str, path: str, *, is_ignored: bool) -> bool:
        """As `is_rebuildable`, for a folder that may be gone, going by one `path` that lay in it."""
        name = os.path.basename(folder)
        is_expected = path.lower().endswith(_EXPECTED_ENDINGS.get(name.lower(), ""))
        is_upload = any(part.lower() in _UPLOADS for part in path[len(folder) :].split(os.sep))
        is_named_so = is_output(name, is_ignored=is_ignored) or (is_ignored and is_by_product(folder))
        return is_generated(name) or (is_named_so and is_expected and not is_upload)

    def is_declared_rebuildable(self, path: str) -> bool:
        """Whether `guard.rebuildable` lists a path. Only this makes a tracked file rebuildable."""
        return self._is_listed(self._rebuildable, path)

    def is_protected(self, path: str) -> bool:
        return self._is_listed(self.protected, path)

    def _is_listed(self, patterns: Sequence[str], path: str) -> bool:
        if not patterns:
            return False
        from handrail.core import globs

        return any(globs.matches(pattern, path, self.project) for pattern in patterns)

    def is_disposable(self, path: str) -> bool:
        """Whether a path lies in a temp folder or a cache, and is no part of the project."""
        if is_within(path, self.project) or is_within(self.project, path):
            return False
        caches = [os.path.join(self.home, *cache.split("/")) for cache in _CACHES]
        if is_within_any(path, (*caches, *_SYSTEM_CACHES)):
            return True
        is_at_home = is_within(path, self.home) or is_within(self.home, path)
        return is_temporary(path) and not is_at_home and not self._is_linked_worktree(path)

    def _is_linked_worktree(self, path: str) -> bool:
        top, own_top = find_repository(path), find_repository(self.project)
        return bool(top and own_top and common_git_folder(top) == common_git_folder(own_top))

    def shown(self, path: str) -> str:
        """A path as short as it can be written, with `…` for what is unknown."""
        if is_within(path, self.project):
            path = path[len(self.project) + 1 :] or "."
        elif is_within(path, self.home):
            path = "~" + path[len(self.home) :]
        return path.replace(UNKNOWN, "…")
