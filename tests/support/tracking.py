"""Plays Claude's calls for track-changes. The hook runs in this process, as hundreds of starts would be slow."""

import itertools
import json
import subprocess

from handrail.core import runner
from handrail.host.claude_code import read_event
from tests.support import workspace
from tests.support.sandbox import Answer

_ids = itertools.count(1)


class Claude:
    def __init__(self, box, *, session="session-1", agent=None, hooks=("track_changes",)):
        self.box = box
        self.hooks = hooks
        self.fields = {"session_id": session, "prompt_id": "turn-0", **({"agent_id": agent} if agent else {})}

    def send(self, payload, **fields):
        event = self.box.payload(payload, **{"cwd": str(self.box.project), **self.fields, **fields})
        status, stdout, stderr = runner.answer(self.hooks, json.dumps(event).encode())
        answer = Answer(subprocess.CompletedProcess([], status, stdout.encode(), stderr.encode()))
        assert " failed: " not in answer.message, answer
        return answer

    def event(self):
        return read_event(self.box.payload("PreToolUse.Bash", **self.fields))

    def prompt(self):
        self.fields["prompt_id"] = f"turn-{next(_ids)}"
        return self.send("UserPromptSubmit")

    def begin(self, command="./program", tool="Bash", **given):
        """Returns the fields with which the call is ended."""
        call = {
            "tool_name": tool,
            "tool_input": {"command": command, **given} if tool == "Bash" else given,
            "tool_use_id": f"call-{next(_ids)}",
        }
        self.before = self.send("PreToolUse.Bash", **call)
        return call

    def end(self, call, payload="PostToolUse.Bash"):
        return self.send(payload, **call)

    def run(self, script, *, shown_as="./program"):
        """Run a shell script in the project, as a command that tells nothing of it. Returns the answer after it."""
        call = self.begin(shown_as)
        shell(self.box, script)
        return self.end(call)

    def call(self, command):
        """Run a command that the hooks can read."""
        return self.run(command, shown_as=command)

    def write(self, name, content):
        call = self.begin(tool="Write", file_path=str(self.box.project / name), content=content)
        self.box.write(name, content)
        return self.end(call)


def shell(box, script):
    done = subprocess.run(["bash", "-ec", script], cwd=box.project, env=box.env, capture_output=True)
    assert done.returncode == 0, done.stderr


def dirty_project(box):
    """Make the guard's dirty workspace this sandbox's project."""
    workspace.build(box.home, "dirty")
    box.project.rmdir()
    (box.home / "project").rename(box.project)
