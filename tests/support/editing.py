"""Plays Claude editing files, and calls auto-format and lint-gate as the host would."""

import itertools
import os
import shlex
import shutil
import subprocess
import time
from pathlib import Path

from handrail.hooks.lint.jobs import QUICK_DONE
from tests.support import missing, require

RUFF = {"pyproject.toml": '[tool.ruff.format]\n[tool.ruff.lint]\nselect = ["E", "F"]\n'}
# rustfmt may be a proxy of rustup, which looks for its toolchains under the real home folder.
RUSTUP_HOME = os.environ.get("RUSTUP_HOME") or str(Path.home() / ".rustup")
_calls = itertools.count()


class Editor:
    def __init__(self, box, *hooks, agent=None):
        self.box = box
        self.hooks = hooks
        self.fields = {"agent_id": agent} if agent else {}
        self.turn = "first"
        self.env = {"RUSTUP_HOME": RUSTUP_HOME, "CLAUDE_CODE_SESSION_ATTENDED": "0"}  # so that a stop waits

    def send(self, payload, **fields):
        """Call the hooks in turn, and give the last one's answer."""
        event = self.box.payload(payload, **{"prompt_id": self.turn, **self.fields, **fields})
        return [self.box.hook(hook, event, env=self.env) for hook in self.hooks][-1]

    def write(self, name, content):
        path = self.box.project / name
        response = {"type": "update", "originalFile": _as_reported(path)} if path.exists() else {"type": "create"}
        self.box.write(name, content)
        return self._used("PostToolUse.Write.create", {"file_path": str(path)}, response)

    def edit(self, name, old, new):
        path = self.box.project / name
        response = {"originalFile": _as_reported(path)}
        assert old.encode() in path.read_bytes()
        path.write_bytes(path.read_bytes().replace(old.encode(), new.encode()))
        return self._used("PostToolUse.Edit", {"file_path": str(path)}, response)

    def command(self, contents):
        """A Bash command that writes these contents, or leaves no file for None."""
        steps = (f"rm {name}" if text is None else f"cat >{name} <<'E'\n{text}E" for name, text in contents.items())
        call = {"tool_input": {"command": "\n".join(steps)}, "tool_use_id": f"call-{next(_calls)}", **self.fields}
        tracker = Editor(self.box, "track_changes")
        tracker.send("PreToolUse.Bash", prompt_id=self.turn, **call)
        for name, content in contents.items():
            if content is None:
                (self.box.project / name).unlink()
            else:
                self.box.write(name, content)
        tracker.send("PostToolUse.Bash", prompt_id=self.turn, **call)
        answer = self.send("PostToolUse.Bash", **call)
        assert answer.silent, answer
        return self

    def shell(self, command):
        """A Bash command that is really run, with track-changes watching."""
        call = {"tool_input": {"command": command}, "tool_use_id": f"call-{next(_calls)}"}
        tracker = Editor(self.box, "track_changes")
        tracker.send("PreToolUse.Bash", prompt_id=self.turn, **call)
        subprocess.run(["sh", "-ec", command], cwd=self.box.project, env=self.box.env, check=True)
        tracker.send("PostToolUse.Bash", prompt_id=self.turn, **call)
        self.send("PostToolUse.Bash", **call)
        return self

    def _used(self, payload, tool_input, response):
        answer = self.send(payload, tool_input=tool_input, tool_response=response)
        assert answer.silent, answer
        return self

    def end_batch(self):
        """On a busy machine even a fast checker may be late. Its findings then come after the next batch."""
        answer = self.send("PostToolBatch")
        if answer.silent and (jobs := self.jobs()):
            wait_until(lambda: (jobs[-1] / QUICK_DONE).exists() or not jobs[-1].exists())
            return self.send("PostToolBatch")
        return answer

    def jobs(self):
        """The folders of lint-gate's background jobs, oldest first."""
        return sorted(self.box.tmp.glob("handrail-*/job-*"))

    def stop(self):
        return self.send("SubagentStop" if self.fields else "Stop")

    def read(self, name):
        return (self.box.project / name).read_bytes().decode()


def wait_until(condition, seconds=120):
    end = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < end
        time.sleep(0.02)


def _as_reported(path):
    return path.read_bytes().decode(errors="replace").replace("\r\n", "\n")


def lay_out(box, files):
    for name, content in files.items():
        box.write(name, content)


def install(box, program, folder="node_modules/.bin"):
    """Make a real program one of the project's own dependencies."""
    link = box.project / folder / program
    link.parent.mkdir(parents=True, exist_ok=True)
    link.symlink_to(os.path.realpath(require(program)))
    _leave_receipt(link.parent.parent)


def fake(box, path, script):
    """A program that misbehaves, or that leaves a trace."""
    box.write(path, f"#!/bin/sh\n{script}\n").chmod(0o755)
    _leave_receipt((box.project / path).parent.parent)


def slow_tsc(box):
    """A project whose tsc objects to each line with BAD, and ends only once the file that this gives exists.

    It adds to `~/runs` whether it ran in the project or in a copy.
    """
    box.commit({".gitignore": "node_modules\n", "tsconfig.json": "{}", "old.ts": "BAD\n", "lib.ts": "1\n"})
    script = f"""
        found=$(grep -Hn BAD *.ts | sed -E 's/:([0-9]+):.*/(\\1,1): error TS2304: bad/')
        if [ "$(pwd -P)" = '{box.project}' ]; then echo project; else echo copy; fi >>~/runs
        for try in $(seq 600); do [ -e ~/gate ] || sleep 0.1; done
        echo "$found"
    """
    fake(box, "node_modules/.bin/tsc", script)
    return box.home / "gate"


def npm_package(name):
    """One of dev/package.json, which lies beside the newest TypeScript."""
    folder = Path(require("tsc")).resolve().parents[2] / name
    return folder if folder.exists() else missing(f"{name} is not installed")


def install_version(box, package, program):
    fake(box, f"node_modules/.bin/{program}", f"exec node '{npm_package(package)}/bin/{program}' \"$@\"")


def _leave_receipt(environment):
    """What shows that an environment was installed here."""
    if environment.name == "node_modules":
        (environment / ".package-lock.json").write_text("{}")
    elif environment.name in (".venv", "venv"):
        (environment / "bin/activate").write_text(f"VIRTUAL_ENV={shlex.quote(str(environment))}\n")


def path_with(box, *programs):
    """A PATH that holds only these programs."""
    folder = box.home / "bin"
    folder.mkdir(exist_ok=True)
    for program in programs:
        (folder / program).symlink_to(shutil.which(program))
    return str(folder)


def findings(text):
    """The `path:line: code` of each finding in a report."""
    return [
        f"{place}: {rest.split()[0]}"
        for line in text.splitlines()[1:]
        for place, found, rest in [line.partition(": ")]
        if found and place.rpartition(":")[2].isdigit()
    ]
