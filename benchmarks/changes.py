"""What the history costs: time and memory for each call, beside jj and a shadow git repository, and disk space.

The hooks run as the plugin wires them, all of them. The floor is three starts of `python3 -ES -c "import json"`.
jj is timed if it is on PATH. `--cpu` counts processor time in place of the clock, for a busy machine.

Usage: python3 benchmarks/changes.py [--files 500 5000 50000] [--repository CLONE] [--cpu]
"""

import argparse
import json
import os
import shutil
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from timing import SCRIPTS, commit, environment, make_project

sys.path.insert(0, str(SCRIPTS))

from handrail.history.records import FileVersion, PathChange, Step
from handrail.history.store import Store
from handrail.host.claude_wiring import wires

EVENTS = ("PreToolUse", "PostToolUse", "PostToolBatch")
FLOOR = [sys.executable, "-ES", "-c", "import json"]
ROUNDS = 15
UNSAVED_FILES = 20
CALLS_IN_A_TURN = 10
STEPS = 10_000


class Session:
    """Plays calls to the plugin's hooks, and notes the most memory that one of their processes took."""

    counts_cpu = False

    def __init__(self, project: Path) -> None:
        self.project = project
        self.calls = 0
        self.peak_mb = 0.0
        self.hooks = {}
        wiring = json.loads((SCRIPTS.parent / "hooks/hooks.json").read_bytes())
        for wire in reversed(list(wires(wiring))):  # the first handler is for Bash
            arguments = [word.replace("${CLAUDE_PLUGIN_ROOT}", str(SCRIPTS.parent)) for word in wire.handler["args"]]
            self.hooks[wire.event] = [sys.executable, *arguments]

    def call(self, tool: str, given: dict, action=None, *, is_floor: bool = False) -> float:
        """The seconds that the hooks add to a call, which does `action`."""
        self.calls += 1
        call = {"tool_name": tool, "tool_input": given, "tool_use_id": f"call-{self.calls}"}
        common = {"session_id": "benchmark", "prompt_id": str(self.calls // CALLS_IN_A_TURN), "cwd": str(self.project)}
        seconds = 0.0
        for event in EVENTS:
            fields = {"tool_calls": [call]} if event == "PostToolBatch" else call
            command = FLOOR if is_floor else self.hooks[event]
            spent, output, megabytes = self.run(command, {"hook_event_name": event, **common, **fields})
            if output:
                raise SystemExit(f"a hook did not do its work in silence: {output.decode()}")
            seconds, self.peak_mb = seconds + spent, max(self.peak_mb, megabytes)
            if action and event == "PreToolUse":
                action()
        return seconds

    def bash(self, command: str, action=None) -> float:
        return self.call("Bash", {"command": command}, action)

    def run(self, command: list, payload: object = None) -> tuple[float, bytes, float]:
        """The seconds, the output and the most memory, in megabytes, of a process and its children."""
        reader, writer = os.pipe()
        with open(writer, "w") as stdin:
            json.dump(payload, stdin)
        start = time.perf_counter()
        pipes = {"stdin": reader, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(command, cwd=self.project, env=environment(self.project), **pipes) as process:
            output = process.stdout.read()
            _, process.returncode, usage = os.wait4(process.pid, 0)
        seconds = usage.ru_utime + usage.ru_stime if self.counts_cpu else time.perf_counter() - start
        os.close(reader)
        if process.returncode:
            raise SystemExit(f"{command} failed")
        return seconds, output, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)

    def around(self, commands: list[list], action) -> float:
        """The seconds that another tool takes for a snapshot before an action and one after it."""
        before = sum(self.run(command)[0] for command in commands)
        action()
        return before + sum(self.run(command)[0] for command in commands)


def append(path: Path) -> None:
    with path.open("a") as file:
        file.write("more\n")


def dirty_project(home: Path, size: int) -> Path:
    project = make_project(home / "project", size)
    commit(project)
    subprocess.run(["git", "gc", "-q"], cwd=project, check=True)
    for number in range(UNSAVED_FILES):
        (project / f"note{number}.txt").write_text(f"note {number}\n" * 100)
    return project


def peers(project: Path) -> dict[str, list[list]]:
    """The commands with which others take a snapshot. They keep their stores outside the project."""
    shadow = ["git", f"--git-dir={project.parent / 'shadow.git'}", f"--work-tree={project}"]
    subprocess.run(["git", "init", "-q", "--bare", project.parent / "shadow.git"], check=True)
    found = {"shadow git": [[*shadow, "add", "-A"], [*shadow, "write-tree"]]}
    if shutil.which("jj"):
        subprocess.run(["jj", "git", "init", "--git-repo=."], cwd=project, check=True, capture_output=True)
        found["jj"] = [["jj", "util", "snapshot"]]
    return found


def time_calls(size: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        project = dirty_project(Path(folder).resolve(), size)
        session, note = Session(project), project / "note0.txt"
        time.sleep(2)  # until then, the files are too new for git's answer to be trusted

        def write() -> None:
            append(note)

        ours = {
            "floor": lambda: session.call("Bash", {}, is_floor=True),
            "read-only Bash": lambda: session.bash("git status | head"),
            "edit": lambda: session.call("Edit", {"file_path": str(note), "old_string": "a", "new_string": "b"}, write),
            "writing Bash": lambda: session.bash("./program", write),
        }
        times = medians(ours) | {"megabytes": session.peak_mb}
        others = {name: lambda each=commands: session.around(each, write) for name, commands in peers(project).items()}
        return times | medians(others)


def medians(kinds: dict) -> dict[str, float]:
    rounds = [[call() for call in kinds.values()] for _ in range(ROUNDS)]
    return dict(zip(kinds, map(statistics.median, zip(*rounds))))


def weigh_database() -> None:
    with tempfile.TemporaryDirectory() as folder:
        project = dirty_project(Path(folder).resolve(), 10)
        session = Session(project)
        with closing(sqlite3.connect(project / "dev.db", isolation_level=None)) as database:
            database.execute("create table t(v)")
            database.executemany("insert into t values(randomblob(100000))", [()] * 200)
            for _ in range(40):
                session.bash("./program", lambda: database.execute("insert into t values(1)"))
        stored = (
            sum(path.lstat().st_blocks for path in Path(folder, ".local/state/handrail/histories").rglob("*")) * 512
        )
        print(f"The store after 40 inserts, over the database: {stored / (project / 'dev.db').stat().st_size:.2f}")


def time_history() -> None:
    with tempfile.TemporaryDirectory() as folder:
        project = dirty_project(Path(folder).resolve(), 500)
        os.environ["HANDRAIL_HOME"] = f"{project.parent}/.local/state/handrail"
        store, version = Store(str(project)), FileVersion("0" * 40, 0o100644, 100)
        for number in range(1, STEPS + 1):
            step = Step(number, "claude")
            step.time, step.session, step.turn = time.time(), "benchmark", str(number // CALLS_IN_A_TURN)
            step.prompt, step.command, step.is_finished = "Go on. " * 20, "npm run build", True
            step.paths = [PathChange(f"{project}/src/{number % 300}-{each}.py", version, None) for each in range(3)]
            store.append(step)
        session, command = Session(project), [sys.executable, SCRIPTS / "handrail_cli.py", "history"]
        print(f"history with {STEPS:,} steps: {min(session.run(command)[0] for _ in range(3)):.2f} s")


def time_first_snapshot(clone: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        project = Path(folder).resolve() / "project"
        subprocess.run(["git", "clone", "-q", clone, project], check=True)
        time.sleep(2)
        subprocess.run(["git", "status"], cwd=project, check=True, capture_output=True)
        count = subprocess.check_output(["git", "ls-files"], cwd=project).count(b"\n")
        session = Session(project)
        first, second = session.bash("./program"), session.bash("./program")
        print(f"{count:,} files: the first call {first:.2f} s and {session.peak_mb:.0f} MB, the second {second:.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, nargs="*", default=[500, 5_000, 50_000])
    parser.add_argument("--repository", type=Path)
    parser.add_argument("--cpu", action="store_true")
    options = parser.parse_args()
    Session.counts_cpu = options.cpu
    for size in options.files:
        times = time_calls(size)
        floor, megabytes = times.pop("floor"), times.pop("megabytes")
        ratios = ", ".join(f"{kind} {seconds / floor:.2f}" for kind, seconds in times.items())
        print(f"{size:,} files, times the floor of {floor * 1000:.0f} ms: {ratios}. Peak memory {megabytes:.0f} MB")
    weigh_database()
    time_history()
    if options.repository:
        time_first_snapshot(options.repository)


if __name__ == "__main__":
    main()
