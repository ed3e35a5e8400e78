"""GitPython, imported so that a missing `git` program only fails what needs one."""

import os

os.environ.setdefault("GIT_PYTHON_REFRESH", "quiet")

from git import Git, GitCommandNotFound, GitDB
from git.exc import ODBError

__all__ = ["Git", "GitCommandNotFound", "GitDB", "ODBError"]
