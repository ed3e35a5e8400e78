"""What the plugin adds to one tool call in the real Claude Code, against a scripted API.

The baseline is an idle plugin that starts `python3 -ES -c "import json"` on each of a call's three events.

Usage: source dev/env; python3 benchmarks/host.py
"""

import json
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

from timing import commit, make_project

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT))

from tests.support.host import Call, Host, bash

ROUNDS = 15  # a shared machine changes its speed from one round to the next
CALLS = 20
FILES = 5000


def gaps(host: Host, project: Path, calls: list[Call]) -> list[float]:
    """The time from each call to the request that carries its result."""
    moments = []

    def at_request(reply):
        return lambda: moments.append(time.perf_counter()) or reply

    session = host.run(project, [at_request(reply) for reply in [*calls, "Done."]])
    if any(result.is_error for result in session.results):
        raise SystemExit(f"a call failed: {session.results}")
    return [later - earlier for earlier, later in zip(moments[1:], moments[2:])]


def idle_plugin(folder: Path) -> Path:
    handler = {"type": "command", "command": "python3", "args": ["-ES", "-c", "import json"]}
    files = {
        ".claude-plugin/plugin.json": {"name": "idle"},
        ".claude-plugin/marketplace.json": {
            "name": "idle",
            "owner": {"name": "idle"},
            "plugins": [{"name": "idle", "source": "./"}],
        },
        "hooks/hooks.json": {
            "hooks": {event: [{"hooks": [handler]}] for event in ("PreToolUse", "PostToolUse", "PostToolBatch")}
        },
    }
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(json.dumps(content))
    return folder


def main() -> None:
    # The hooks get the interpreter itself, since a version manager's shim can cost more than they do.
    path = {"PATH": f"{Path(sys.executable).resolve().parent}:{os.environ['PATH']}"}
    with tempfile.TemporaryDirectory() as scratch, Host(path) as bare, Host(path) as idle, Host(path) as guarded:
        project = make_project(Path(scratch).resolve() / "project", FILES)
        commit(project)
        idle.install_plugin(idle_plugin(Path(scratch, "idle")), "idle@idle")
        guarded.install_plugin(ROOT, "handrail@handrail")
        sources = sorted(project.rglob("*.py"))[:CALLS]
        kinds = {
            "Read": [Call("Read", {"file_path": str(source)}) for source in sources],
            "Bash, read-only": [bash("ls | head -5")] * CALLS,
            "Bash, writing": [bash(f"echo {number} >> notes.txt") for number in range(CALLS)],
            "Bash, running a program": [bash(f"sh run.sh {number} >> notes.txt") for number in range(CALLS)],
        }
        print("| Call | No plugin | The idle plugin adds | handrail adds | Ratio |\n|---|---|---|---|---|")
        for kind, calls in kinds.items():
            times: dict[Host, list[float]] = {bare: [], idle: [], guarded: []}
            for host in [*times] * ROUNDS:
                times[host] += gaps(host, project, calls)
            without, with_idle, with_plugin = (statistics.median(seconds) * 1000 for seconds in times.values())
            least, added = with_idle - without, with_plugin - without
            print(f"| {kind} | {without:.0f} ms | {least:.0f} ms | {added:.0f} ms | {added / least:.2f} |")


if __name__ == "__main__":
    main()
