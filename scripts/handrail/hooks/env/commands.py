"""Sources that run a program: direnv, which runs only an allowed `.envrc`, and the config's setup commands."""

import base64
import json
import os
import shlex
import subprocess
import sys
import tempfile
import zlib

from handrail.core import files, process
from handrail.core.paths import base_folder
from handrail.core.redact import redact
from handrail.core.text import count, printable
from handrail.hooks.env.source import EnvChanges, Source
from handrail.host.environment import configured_bash

DIRENV_SECONDS = 20
SETUP_SECONDS = 30

_DUMP = "import json, os; print(json.dumps(dict(os.environ)))"
_SHELLS_OWN = ("_", "OLDPWD", "PWD", "SHLVL")


class Direnv(Source):
    """With no `.envrc`, it undoes the one that was loaded when Claude Code was started."""

    def __init__(self, program: str, envrc: str, folder: str) -> None:
        super().__init__("direnv", envrc)
        self.inputs = [envrc] if envrc else []
        self._program = program
        self._folder = folder

    def activate(self, environment: dict[str, str]) -> EnvChanges:
        # direnv gets the hook's own environment: it would undo the other sources' changes as if they were its own.
        try:
            done = process.run([self._program, "export", "json"], cwd=self._folder, timeout=DIRENV_SECONDS)
        except subprocess.TimeoutExpired:
            return self.leave_out(f"it took more than {DIRENV_SECONDS} seconds")
        values: dict[str, str | None] = json.loads(done.stdout or "{}")
        self.inputs += _watched(values.get("DIRENV_WATCHES") or os.environ.get("DIRENV_WATCHES", ""))
        if done.returncode:
            is_blocked = b"is blocked" in done.stderr
            return self.leave_out("it is not allowed (`direnv allow`)" if is_blocked else "it failed (`direnv reload`)")
        values = {name: value for name, value in values.items() if not name.startswith("DIRENV_")}
        self.has_effect = bool(values)  # after `direnv deny`, it succeeds and sets nothing
        return EnvChanges.setting(values, os.environ, private=True)


def _watched(encoded: str) -> list[str]:
    """The files on which direnv reloads: those that the `.envrc` read, and the record of its approval."""
    try:
        entries = json.loads(zlib.decompress(base64.urlsafe_b64decode(encoded)))
        paths = [entry.get("path") or entry["Path"] for entry in entries]
    except (ValueError, LookupError, TypeError, zlib.error):
        return []
    return [path for path in paths if not os.path.isdir(path)]


class SetupCommands(Source):
    """With a `memo` file, the commands are run only if it does not hold their result yet."""

    def __init__(self, commands: list[str], project: str, memo: str) -> None:
        super().__init__(count(len(commands), "setup command"))
        self._commands = commands
        self._project = project
        self._memo = memo

    def activate(self, environment: dict[str, str]) -> EnvChanges:
        memo = files.read_json(self._memo)
        if memo.get("commands") != self._commands:
            changes = self._run(environment)._asdict()
            memo = {"commands": self._commands, "changes": changes, "problem": self.problem, "flaws": self.flaws}
            files.write_json(self._memo, memo)
        self.problem, self.flaws = memo["problem"], memo["flaws"]
        return EnvChanges(**memo["changes"])

    def _run(self, environment: dict[str, str]) -> EnvChanges:
        if not (bash := configured_bash() or process.find_bash()):
            return self.leave_out("bash is not installed")
        with tempfile.TemporaryDirectory(dir=files.make_folder(os.path.dirname(self._memo))) as folder:
            files.write(script := os.path.join(folder, "setup"), os.fsencode(self._script(folder)))
            try:
                process.run([bash, script], cwd=self._project, env=environment, timeout=SETUP_SECONDS)
            except subprocess.TimeoutExpired:
                return self.leave_out(f"no end after {SETUP_SECONDS} seconds")
            self.flaws = [flaw for number in range(len(self._commands)) if (flaw := _failure(folder, number))]
            before, after = (files.read_json(os.path.join(folder, name)) for name in ("before", "after"))
        if not after:
            return self.leave_out("the shell exited before the end")
        names = [name for name in {**before, **after} if before.get(name) != after.get(name)]
        values = {name: after.get(name) for name in names if name.isidentifier() and name not in _SHELLS_OWN}
        return EnvChanges.setting(values, before, private=False)

    def _script(self, folder: str) -> str:
        def file(name: str) -> str:
            return shlex.quote(os.path.join(folder, name))

        dump = shlex.join([sys.executable, "-IS", "-c", _DUMP])
        lines = [f"{dump} >{file('before')}"]
        base = self._project
        for number, command in enumerate(self._commands):
            if base != base_folder(command, self._project):  # it comes from another config than the one before it
                base = base_folder(command, self._project)
                lines.append(f"cd {shlex.quote(base)}")
            # Output goes to a file: an agent left running would hold a pipe open.
            lines.append(f"eval {shlex.quote(command)} >{file(f'{number}.out')} 2>&1 || echo $? >{file(str(number))}")
        return "\n".join([*lines, f"{dump} >{file('after')}", ""])


def _failure(folder: str, number: int) -> str:
    if not os.path.exists(status := os.path.join(folder, str(number))):
        return ""
    output = files.read(f"{status}.out").decode(errors="replace").strip()
    last_line = redact(output).rpartition("\n")[2].rpartition(f"{os.path.join(folder, 'setup')}: ")[2]
    return f"number {number + 1} exited with {int(files.read(status))}" + (output and f" ({printable(last_line, 200)})")
