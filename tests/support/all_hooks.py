"""Runs hooks, all switched on and with work to do, under a cap on memory and time."""

import json
import os
import re
import subprocess
import sys

from handrail.core.registry import HOOKS
from handrail.host import claude_wiring
from handrail.host.claude_code import EVENTS
from tests.support.editing import RUFF
from tests.support.sandbox import HOOK_PYTHON, HOOK_SCRIPTS, PAYLOADS, Answer

CONFIG = """
rules: [{command: "npm *", deny: Use pnpm.}, {path: "gen/**", ask: Generated.}]
secrets: {enabled: true}
tests: {command: "true"}
notify: {enabled: true}
"""
TOOLS = ("Bash", "Edit", "Write.update")
# The files that the recorded payloads name: as Claude leaves them, and as the hooks should.
UNTIDY = {"app.py": b"def add(a, b):\n    return b+a\n", ".env": b"A=1\r\nB=2\r\n"}
TIDY = {"app.py": b"def add(a, b):\n    return b + a\n", ".env": b"A=1\nB=2\n"}


def set_up(box):
    box.commit({**RUFF, "app.py": "def add(a, b):\n    return a + b\n"})
    for name, content in {**UNTIDY, "notes.md": "mine\n"}.items():
        os.utime(box.write(name, content), (1e9, 1e9))
    box.configure(CONFIG)


def events_of(hook):
    """Recorded payloads for each event and tool that the hook is wired to. Edits come before their batch and stop."""
    wires = claude_wiring.for_copy([HOOKS[hook]])
    for event in sorted({wire.event for wire in wires}, key=list(EVENTS).index):
        if list(PAYLOADS.glob(f"{event}.*json")):
            matchers = [wire.matcher or ".*" for wire in wires if wire.event == event]
            tools = [tool for tool in TOOLS if re.fullmatch("|".join(matchers), tool.partition(".")[0])]
            names = [f"{event}.{tool}" for tool in tools if (PAYLOADS / f"{event}.{tool}.json").exists()]
            yield from names or [min(PAYLOADS.glob(f"{event}.*json")).stem]


def _limit_resources():
    """Processor time, unlike the clock, does not depend on what else the machine is doing."""
    import resource

    if sys.platform == "linux":  # macOS refuses this limit
        resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))
    resource.setrlimit(resource.RLIMIT_CPU, (5, 5))


def calm_answer(box, hook, payload, prefix=()):
    """The answer of a hook that ends in good order. `prefix` is a command that starts it."""
    done = subprocess.run(
        [*prefix, HOOK_PYTHON, "-ES", HOOK_SCRIPTS / f"{hook}.py"],
        input=payload if isinstance(payload, bytes) else json.dumps(payload).encode(),
        cwd=box.project,
        env={**box.env, "CLAUDE_ENV_FILE": str(box.tmp / "env.sh")},
        capture_output=True,
        preexec_fn=None if sys.platform == "win32" else _limit_resources,
        timeout=300,
    )
    answer = Answer(done)
    assert (answer.status, answer.stderr) == (0, "")
    assert b"null" not in done.stdout
    return answer
