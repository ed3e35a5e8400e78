"""What lint-gate costs in a turn with a one-word edit, beside the project's checkers run by hand with a warm cache.

    python3 benchmarks/stop.py PROJECT FILE

PROJECT is a clone of a TypeScript project with its dependencies installed. FILE is edited, and put back at the end.
It needs Linux, where a process can adopt the background jobs of its children and so count their processor time.
"""

from __future__ import annotations

import contextlib
import ctypes
import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click
from timing import SCRIPTS

PR_SET_CHILD_SUBREAPER = 36
OLD_ERROR = "export const oldError: number = 'text'\n"


def processor_time() -> float:
    """Of all the processes started so far, once they have ended."""
    with contextlib.suppress(ChildProcessError):
        while True:
            os.wait()
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def hook_turn(project: Path, file: Path, before: str, pause: float, env: dict[str, str]) -> tuple[float, float]:
    """Fire lint-gate's events for one edit. Gives the waits at the end of the batch and at the stop."""

    def fire(name: str, *arguments: str, **fields: object) -> float:
        event = {"hook_event_name": name, "session_id": "benchmark", "cwd": str(project), **fields}
        command = [sys.executable, "-ES", str(SCRIPTS / "lint_gate.py"), *arguments]
        start = time.perf_counter()
        done = subprocess.run(command, input=json.dumps(event), env=env, capture_output=True, text=True, check=True)
        if done.stdout:
            raise click.ClickException(f"a harmless edit drew {done.stdout}")
        return time.perf_counter() - start

    fire("PostToolUse", tool_name="Edit", tool_input={"file_path": str(file)}, tool_response={"originalFile": before})
    batch = fire("PostToolBatch")
    time.sleep(pause)
    stop = fire("Stop")
    fire("Stop", "--after-stop")
    return batch, stop


@click.command(help=__doc__)
@click.argument("project", type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path))
@click.argument("name", metavar="FILE")
@click.option("--turns", default=5, show_default=True, help="How many follow the first.")
@click.option("--pause", default=0.0, show_default=True, help="Seconds from the edit to the stop, as Claude writes.")
@click.option("--eslint", is_flag=True, help="Leave eslint on, and run it by hand too.")
def main(project: Path, name: str, turns: int, pause: float, eslint: bool) -> None:
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    file, programs = project / name, project / "node_modules" / ".bin"
    original = file.read_text(encoding="utf-8")
    rows = []
    with tempfile.TemporaryDirectory() as scratch, contextlib.ExitStack() as stack:
        stack.callback(file.write_text, original, encoding="utf-8")
        Path(scratch, "handrail.yaml").write_text("" if eslint else "lint: {disable: [eslint]}")
        places = {"CLAUDE_PROJECT_DIR": str(project), "CLAUDE_CONFIG_DIR": scratch, "HANDRAIL_HOME": f"{scratch}/state"}
        env = {**os.environ, **places, "CLAUDE_CODE_SESSION_ATTENDED": "1"}
        by_hand = [[programs / "tsc", "--noEmit", "--incremental", "--tsBuildInfoFile", f"{scratch}/tsbuildinfo"]]
        by_hand += [[programs / "eslint", file]] * eslint

        text = f"{original}{OLD_ERROR}export const word: string = 'turn 0'\n"
        click.echo("Turn   Wait: batch    stop   Processor: handrail   by hand   ratio")
        for turn in range(1, turns + 2):
            before, text = text, text.replace(f"'turn {turn - 1}'", f"'turn {turn}'")
            file.write_text(text, encoding="utf-8")
            start = processor_time()
            waits = hook_turn(project, file, before, pause, env)
            middle = processor_time()
            for command in by_hand:
                subprocess.run(command, cwd=project, capture_output=True, check=False)
            ours, theirs = middle - start, processor_time() - middle
            rows.append((*waits, ours, theirs, ours / theirs))
            show(str(turn), rows[-1])
    show("Later", tuple(map(statistics.median, zip(*rows[1:]))))


def show(label: str, row: tuple[float, ...]) -> None:
    click.echo("{:<6}{:12.1f}{:8.1f}{:22.1f}{:10.1f}{:8.2f}".format(label, *row))


if __name__ == "__main__":
    main()
