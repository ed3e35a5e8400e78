"""Answers the event on stdin with some of the hooks, on a newer Python if this one is too old.

Behind a version manager, `python3` is whatever the project has pinned. So this module, what it imports before the
hand-over, and the two entry points `handrail_hooks.py` and `handrail_cli.py` must parse on any Python 3.
"""

import gc
import os
import sys

from handrail import OLDEST_PYTHON


def run(script: str) -> None:
    """Run the main script, which has the `handle` of the hook of this name."""
    sys.modules[script] = sys.modules["__main__"]
    main([script] + sys.argv[1:])


def main(arguments: "list[str]") -> None:
    """Run the hooks that are named among the arguments, for the agent that follows `--agent`."""
    # The scripts' folder comes last, since a user's own hook in it may bear the name of a standard module.
    folder = os.path.dirname(os.path.realpath(sys.argv[0]))
    sys.path[:] = [entry for entry in sys.path if entry != folder] + [folder]
    answers, sys.stdout = sys.stdout, sys.stderr  # a print() in an edited script would make the host drop the answer
    status, stdout, stderr = _answer(arguments)
    for stream, text in ((answers, stdout), (sys.stderr, stderr)):
        stream.buffer.write(text.encode(errors="replace"))
        stream.flush()
    os._exit(status)  # taking the interpreter apart would cost a tenth of the whole run, and no file is open


def _answer(arguments: "list[str]") -> "tuple[int, str, str]":
    agent = arguments[arguments.index("--agent") + 1] if "--agent" in arguments else "claude"
    if sys.version_info < OLDEST_PYTHON:
        from handrail import interpreters
        from handrail.host import too_old

        problem = interpreters.hand_over(["-ES"] + sys.argv)
        return 0, too_old.answer(sys.stdin.buffer.read(), problem, "block_destructive" in arguments, agent), ""
    gc.set_threshold(100000)  # most runs end before there is garbage worth collecting
    from handrail.core import runner

    return runner.answer(arguments, sys.stdin.buffer.read(), agent=agent)
