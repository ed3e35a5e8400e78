"""Starts the hooks that an entry point names, on a newer Python if this one is too old.

This module, `interpreters`, `host.too_old` and the entry points must parse on any Python 3: behind a version manager,
`python3` is whatever the project has pinned.
"""

import gc
import os
import sys

OLDEST_PYTHON = (3, 9)


def run(script: str) -> None:
    leave(*answer(script))


def answer(script: str, copied: bool = False) -> "tuple[int, str, str]":
    """The exit status, stdout and stderr of an entry point's own hook, and of those that follow `--with`."""
    arguments = sys.argv[1:]
    scripts = [script] + (arguments[arguments.index("--with") + 1 :] if "--with" in arguments else [])
    agent = arguments[arguments.index("--agent") + 1] if "--agent" in arguments else "claude"
    if sys.version_info < OLDEST_PYTHON:
        from handrail import interpreters
        from handrail.host import too_old

        problem = interpreters.hand_over(["-ES"] + sys.argv)
        return 0, too_old.answer(sys.stdin.buffer.read(), problem, "block_destructive" in scripts, agent), ""
    gc.set_threshold(100000)  # most runs end before there is garbage worth collecting
    if not copied:  # a single file has an importer of its own
        from handrail.core.finder import Finder

        sys.meta_path.insert(0, Finder())
    from handrail.core import runner

    return runner.answer(scripts, sys.stdin.buffer.read(), copied=copied, agent=agent)


def leave(status: int, stdout: str, stderr: str) -> None:
    for stream, text in ((sys.stdout, stdout), (sys.stderr, stderr)):
        stream.buffer.write(text.encode(errors="replace"))
        stream.flush()
    os._exit(status)  # taking the interpreter apart would cost a tenth of the whole run, and no file is open


def state_folder() -> str:
    if sys.platform == "win32":
        usual = os.environ.get("LOCALAPPDATA") or r"~\AppData\Local"
    else:
        usual = os.environ.get("XDG_STATE_HOME") or "~/.local/state"
    return os.path.abspath(os.path.expanduser(os.environ.get("HANDRAIL_HOME") or os.path.join(usual, "handrail")))
