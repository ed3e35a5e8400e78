"""Where handrail keeps its data. Like `launch`, it must parse on any Python 3."""

import os
import sys


def state_folder() -> str:
    if sys.platform == "win32":
        usual = os.environ.get("LOCALAPPDATA") or r"~\AppData\Local"
    else:
        usual = os.environ.get("XDG_STATE_HOME") or "~/.local/state"
    return os.path.abspath(os.path.expanduser(os.environ.get("HANDRAIL_HOME") or os.path.join(usual, "handrail")))
