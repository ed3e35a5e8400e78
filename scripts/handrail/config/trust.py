"""What the user has approved of a project's config, and whether a local config is their own.

An approval lists the approved settings. One from 0.1.0 has the SHA-256 of the whole file, and is still honoured.
"""

from __future__ import annotations

import os
import stat

from handrail.config import layers
from handrail.config.layers import Setting
from handrail.core import files
from handrail.core.paths import file_name_for, find_repository, state_path, was_unpacked
from handrail.host.environment import local_config_path, project_config_path

TYPE_CHECKING = False
if TYPE_CHECKING:  # that module imports this one
    from handrail.config import ConfigFile

Approved = dict[str, str]  # each setting's fingerprint, with its text without credentials


def approved(file: ConfigFile, digest: str, privileged: list[Setting]) -> Approved | None:
    """The settings that were approved in any checkout, or None if the file never was."""
    by_checkout = _read(file)
    known = {fingerprint: text for each in by_checkout.values() for fingerprint, text in each.items()}
    if by_checkout and all(setting.fingerprint in known for setting in privileged):
        return known
    if _is_granted(file.path, digest) or _is_granted(file.main_path, digest):
        try:
            approve(file, digest, privileged)  # so that the approval outlasts a new comment
        except OSError:
            pass  # the SHA-256 goes on vouching for the file
        return _describe(privileged)
    return known if by_checkout else None


def last_approved(file: ConfigFile) -> Approved:
    """What the last approval in this checkout covered, or else the last one in the main checkout."""
    by_checkout = _read(file)
    return by_checkout.get(file.path, by_checkout.get(file.main_path, {}))


def approve(file: ConfigFile, digest: str, privileged: list[Setting]) -> None:
    others = {path: each for path, each in _read(file).items() if os.path.exists(path)}
    record = {"path": file.main_path, "approved": {**others, file.path: _describe(privileged)}}
    files.write_json(_settings_record(file.main_path), record)
    if not _is_granted(file.path, digest):
        files.remove(_digest_record(file.path))  # it vouches for an earlier text


def revoke(folder: str) -> None:
    """Withdraw the approvals of a folder's configs, in every checkout, whether or not the files still exist."""
    from handrail.core.worktrees import checkouts

    for config_path in (project_config_path, local_config_path):
        for path in map(config_path, checkouts(folder)):
            files.remove(_digest_record(path))
            files.remove(_settings_record(path))


def _is_granted(path: str, digest: str) -> bool:
    """Whether exactly this text of the file is approved."""
    return files.read_json(_digest_record(path)) == {"path": path, "sha256": digest}


def _read(file: ConfigFile) -> dict[str, Approved]:
    """Each checkout has its own list, so that approving one branch's config does not withdraw another's."""
    record = files.read_json(_settings_record(file.main_path))
    return record["approved"] if record.get("path") == file.main_path else {}


def _describe(settings: list[Setting]) -> Approved:
    from handrail.core.redact import redact

    return {setting.fingerprint: redact(str(setting.redacted())) for setting in settings}


def _digest_record(path: str) -> str:
    return state_path("trust", file_name_for(path))


def _settings_record(path: str) -> str:
    return f"{_digest_record(path)}.settings"


def is_users_own(path: str) -> bool:
    """Whether a file was written on this machine, and so came neither with a clone nor in an archive."""
    top = find_repository(path)
    if top is None:
        return False
    from handrail.core.worktrees import common_git_folder, git_folder

    cache = layers.cache_path(f"{path} origin")
    entry, status = files.read_json(cache), os.stat(path)
    # An extended attribute, as Finder and sync clients add, moves only the change time. So does unpacking.
    version = [status.st_ino, status.st_mtime_ns, status.st_size]
    is_known = entry.get("version") == version and entry.get("is_own")
    if was_unpacked(path) and not is_known and not _was_written_since_made(path, common_git_folder(top)):
        return False
    index = layers.signature(os.path.join(git_folder(top), "index"))
    if (entry.get("version"), entry.get("index")) != (version, index):
        from handrail.core import git

        is_own = _has_read_only_object(common_git_folder(top)) and not git.is_tracked(path)
        entry = {"version": version, "index": index, "is_own": is_own}
        layers.remember(cache, entry)
    return bool(entry["is_own"])


def _was_written_since_made(path: str, git_folder: str) -> bool:
    """Whether a repository was made on this machine, and the file written after that. An archive may hold a `.git`."""
    written_once = os.path.join(git_folder, "description")
    if not os.path.exists(written_once) or was_unpacked(written_once):
        return False
    status = os.stat(path)
    is_rounded = status.st_mtime_ns % 10**9 == 0  # as most archives store it
    return not is_rounded and os.stat(written_once).st_ctime_ns <= status.st_mtime_ns <= status.st_ctime_ns


def _has_read_only_object(git_folder: str) -> bool:
    """git writes its objects read-only. The zip libraries that restore no times restore no modes either."""
    for folder, _, names in os.walk(os.path.join(git_folder, "objects")):
        if any(not os.lstat(os.path.join(folder, name)).st_mode & stat.S_IWUSR for name in names):
            return True
    return False
