"""A disk that ignores case and Unicode form, and a git that composes names. It imitates that much, and is no Mac."""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support import missing, require

SOURCES = Path(__file__).parent


class Mac:
    """`search_path` is a PATH that finds its git."""

    def __init__(self, disk, search_path):
        self._disk = disk
        self.search_path = search_path

    def new_folder(self):
        return Path(tempfile.mkdtemp(dir=self._disk))


def _compile(source, program, *options):
    done = subprocess.run([require("cc"), "-O1", "-o", program, SOURCES / source, *options], capture_output=True)
    if done.returncode:
        missing(f"{source} needs the headers of FUSE and utf8proc: .ci/install installs them")


@contextmanager
def imitated_mac(folder):
    if sys.platform == "darwin":
        yield Mac(folder, os.environ["PATH"])
        return
    if not os.access("/dev/fuse", os.R_OK | os.W_OK):
        pytest.skip("FUSE is missing")
    programs, store, disk = (folder / name for name in ("bin", "store", "disk"))
    for each in (programs, store, disk):
        each.mkdir()
    _compile("apfs.c", programs / "apfs", "-lfuse3", "-lutf8proc")
    _compile("precompose.c", programs / "precompose.so", "-shared", "-fPIC", "-lutf8proc", "-ldl")
    library, git = shlex.quote(str(programs / "precompose.so")), shlex.quote(shutil.which("git"))
    (programs / "git").write_text(f'#!/bin/sh\nLD_PRELOAD={library} exec {git} "$@"\n')
    (programs / "git").chmod(0o755)
    with subprocess.Popen([programs / "apfs", store, disk]) as server:
        try:
            while not disk.is_mount():
                if server.poll() is not None:
                    pytest.skip("FUSE may not mount here")
                time.sleep(0.02)
            yield Mac(disk, f"{programs}{os.pathsep}{os.environ['PATH']}")
        finally:
            server.terminate()
