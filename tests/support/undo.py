"""Running the recovery commands, and pictures of a folder to compare before and after an undo."""

import os
import stat
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner
from git import Git

from handrail.cli import main
from handrail.history.objects import Objects, blob_id
from handrail.history.store import store_of
from tests.support import ROOT, require, workspace
from tests.support.sandbox import GIT_ENV


def steps(box):
    return store_of(str(box.project)).steps()


def blob_path(box, data):
    return Path(Objects(store_of(str(box.project))).path(blob_id(data)))


def handrail(box, *arguments, stdin=None, status=0):
    """Run the CLI in this process, which is quicker than `box.cli`. Returns all that it printed."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(box.project)
        result = CliRunner().invoke(main, list(map(str, arguments)), input=stdin, catch_exceptions=False)
    assert status is None or result.exit_code == status, result.output
    return result.output


def undo(box, *arguments, status=0):
    return handrail(box, "undo", "--yes", *arguments, status=status)


def jailed(home, *command, stdin=""):
    """Run a command in the jail, which shows `home` at /home/user."""
    require("bwrap")
    jail = workspace.jail(home, str(ROOT), sys.prefix, sys.base_prefix)
    return subprocess.run(
        [*jail, *command], input=stdin.encode(), env=workspace.environment(), capture_output=True, timeout=120
    )


def files_in(folder, *, skip=(".git",)):
    """The mode and content of every file and link."""
    found = {}
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name not in skip]
        for path in (Path(parent, name) for name in (*folders, *names)):
            mode = path.lstat().st_mode
            if not stat.S_ISDIR(mode):
                data = os.readlink(path) if stat.S_ISLNK(mode) else path.read_bytes()
                found[path.relative_to(folder).as_posix()] = (oct(mode), data)
    return found


def ask_git(folder, *arguments):
    return Git(folder).execute(["git", *arguments], env={"GIT_OPTIONAL_LOCKS": "0", **GIT_ENV}).splitlines()


def picture(folder):
    """All of a work tree that an undo answers for."""
    return {
        "files": files_in(folder),
        "index": ask_git(folder, "ls-files", "--stage"),
        "status": ask_git(folder, "status", "--porcelain=v2", "--branch"),
        "refs": ask_git(folder, "for-each-ref"),
        "stashes": ask_git(folder, "stash", "list", "--date=raw", "--format=%H %gd %gs"),
    }


def collect_garbage(box, cwd=None):
    box.git("-c", "gc.reflogExpireUnreachable=now", "gc", "-q", "--prune=now", cwd=cwd)
