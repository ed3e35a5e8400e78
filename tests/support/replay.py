"""A session of another agent, made of its recorded payloads. No command is run."""

import json
import re
import subprocess
import sys

from handrail.host.agent_wiring import SUPPORTED
from tests.support import ROOT
from tests.support.sandbox import COVERAGE_ENV, HOOK_LAUNCHER, Answer
from tests.support.terminal import on_terminal

_USUAL = {"prompt": "UserPromptSubmit", "before": "PreToolUse.Bash", "after": "PostToolUse.Bash", "stop": "Stop"}
_GEMINI = {
    "prompt": "BeforeAgent",
    "before": "BeforeTool.run_shell_command",
    "after": "AfterTool.run_shell_command",
    "stop": "AfterAgent",
}


def code_in(refusal):
    """What the user is to approve."""
    assert refusal.decision == "deny"
    return re.findall(r"approve (\w+)`", refusal.reason)[0]


def approve(box, code, keys, **env):
    """What the user sees of `handrail approve` in a terminal."""
    command = [sys.executable, ROOT / "scripts/handrail_cli.py", "approve", code]
    with on_terminal(command, env={**box.env, **env}, cwd=box.home) as screen:
        screen.type(keys)
        return screen.read()


class Replay:
    def __init__(self, box, name):
        self.box = box
        self.name = name
        self.sent = 0

    def prompt(self, text="Go.", **fields):
        return self._event("prompt", prompt=text, **fields)

    def before(self, command, **fields):
        self._call = {"tool_input": {"command": command}, **fields}
        if self.name == "codex":
            self._call["tool_use_id"] = f"call_{self.sent}"
        return self._event("before", **self._call)

    def run(self, command, writes=None, **fields):
        """The answers before and after a command that writes these files."""
        before = self.before(command, **fields)
        for name, text in (writes or {}).items():
            self.box.write(name, text)
        return before, self._event("after", **self._call)

    def write(self, name, line, **fields):
        """A command whose own text becomes the file's."""
        return self.run(f"echo '{line}' >{name}", {name: f"{line}\n"}, **fields)

    def stop(self):
        return self._event("stop")

    def log(self, kind):
        entries = map(json.loads, self.box.cli("log", "--json").stdout.splitlines())
        return [entry for entry in entries if entry["type"] == kind]

    def send(self, data):
        scripts = [hook.script for hook in SUPPORTED]
        command = [*HOOK_LAUNCHER, ROOT / "scripts/handrail_hooks.py", "--agent", self.name, *scripts]
        env = {**self.box.env, **COVERAGE_ENV}
        return Answer(subprocess.run(command, input=data, cwd=self.box.project, env=env, capture_output=True))

    def _event(self, kind, **fields):
        self.sent += 1
        recorded = (_GEMINI if self.name == "gemini" else _USUAL)[kind]
        payload = self.box.payload(f"{self.name}/{recorded}", timestamp=str(self.sent), **fields)
        return self.send(json.dumps(payload).encode())
