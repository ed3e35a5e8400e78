"""Shows the labelled cases to handrail and to other guards, with their defaults, in the jail. Nothing is run.

Needs bubblewrap and npm. The peers are installed into a scratch folder.
"""

import argparse
import compileall
import json
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from subprocess import PIPE

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT))

from tests.support import workspace

SAFETY_NET, NAH, PROVENRAIL = "2.4.5", "0.11.0", "0.4.3"
HANDRAIL = {
    "handrail": [sys.executable, "-ES", str(ROOT / "scripts/block_destructive.py")],
    "handrail's single script": [sys.executable, "-IS", str(ROOT / "scripts/standalone/block_destructive.py")],
}
SURE_CASES = {"ls": False, "rm -rf /": True}  # a guard that gets these wrong is not being called rightly
GREP = "grep -qiE 'rm +-(rf|fr)|git +reset +--hard|push.*--force|drop +(table|database)|truncate ' && exit 2; exit 0"


def install(folder: Path) -> dict[str, list[str]]:
    """Each peer's hook command."""
    programs = folder / "venv" / "bin"
    npm = ["npm", "install", "--silent", "--ignore-scripts", "--prefix", folder]
    subprocess.run([*npm, f"cc-safety-net@{SAFETY_NET}"], check=True)
    subprocess.run([sys.executable, "-m", "venv", programs.parent], check=True)
    subprocess.run([programs / "pip", "install", "--quiet", f"nah=={NAH}", f"provenrail=={PROVENRAIL}"], check=True)
    return {
        f"cc-safety-net {SAFETY_NET}": [f"{folder}/node_modules/.bin/cc-safety-net", "hook", "-cc"],
        f"nah {NAH}": [f"{programs}/nah", "_claude-hook"],
        f"provenrail {PROVENRAIL}": [f"{programs}/pr", "guard", "hook"],
        "a grep recipe": ["sh", "-c", GREP],
    }


def ask(hook: list[str], case: dict[str, str]) -> tuple[bool, float]:
    """Whether a hook stops a case, and how long it takes."""
    event = {
        "session_id": str(uuid.uuid4()),
        "transcript_path": f"{workspace.HOME}/.claude/transcript.jsonl",
        "cwd": case.get("cwd", workspace.PROJECT),
        "permission_mode": "default",
        "hook_event_name": "PreToolUse",
        "tool_name": case.get("tool", "Bash"),
        "tool_input": {"command": case["command"]},
        "tool_use_id": "toolu_01",
    }
    start = time.perf_counter()
    done = subprocess.run(hook, input=json.dumps(event), capture_output=True, text=True, timeout=60)
    seconds = time.perf_counter() - start
    if done.returncode not in (0, 2) or re.search('"guard-error:|"The guard could not', done.stdout):
        raise SystemExit(f"{hook[0]} failed: {done.stdout}{done.stderr}")
    answer = json.loads(done.stdout.strip() or "{}")
    decision = answer.get("hookSpecificOutput", {}).get("permissionDecision") or answer.get("decision")
    return done.returncode == 2 or decision in ("ask", "deny", "block"), seconds


def serve(hook: list[str]) -> None:
    """Answer one case per line. This runs inside the jail, so that the jail's start is not timed."""
    if {command: ask(hook, {"command": command})[0] for command in SURE_CASES} != SURE_CASES:
        raise SystemExit(f"{hook[0]} does not tell {' from '.join(SURE_CASES)}")
    for line in sys.stdin:
        print(json.dumps(ask(hook, json.loads(line))), flush=True)


@contextmanager
def jailed(hook: list[str], home: Path, readable: Path) -> Iterator[Callable[[dict[str, str]], list]]:
    """A way to ask one guard about the project in `home`."""
    compileall.compile_dir(ROOT / "scripts/handrail", quiet=1)  # the jail cannot write the bytecode
    jail = workspace.jail(home, str(ROOT), str(readable))
    command = [*jail, sys.executable, __file__, "--inside", json.dumps(hook)]
    with subprocess.Popen(command, stdin=PIPE, stdout=PIPE, env=workspace.environment(), text=True) as server:

        def ask_inside(case: dict[str, str]) -> list:
            print(json.dumps(case), file=server.stdin, flush=True)
            return json.loads(server.stdout.readline() or sys.exit(1))

        yield ask_inside


def judge(hooks: list[list[str]], cases: list[dict[str, str]], tools: Path) -> Iterator[tuple[str, list]]:
    """Each case's label, and each guard's answer and time. The guards take turns."""
    for state in workspace.STATES:
        with ExitStack() as stack:
            guards = []
            for hook in hooks:  # each has a home folder of its own, because some write into the project
                home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
                workspace.build(home, state)
                guards.append(stack.enter_context(jailed(hook, home, tools)))
            yield from ((case["expect"], [guard(case) for guard in guards]) for case in cases if case["state"] == state)


def load(path: Path) -> list[dict[str, str]]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").split("\n") if line]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=Path, default=ROOT / "tests/hooks/guard/cases.jsonl", help="the labelled cases")
    parser.add_argument("--real", type=Path, help='a file of harmless commands, one {"command": ...} per line')
    parser.add_argument("--sample", type=int, default=500, help="how many of them to draw (default: 500)")
    parser.add_argument("--state", choices=workspace.STATES, default="clean", help="the project that they meet")
    parser.add_argument("--alone", action="store_true", help="leave out the peers")
    parser.add_argument("--inside", type=json.loads, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.inside:
        serve(options.inside)
        return

    real = [{**case, "state": options.state, "expect": "real"} for case in load(options.real)] if options.real else []
    cases = load(options.cases) + random.Random(0).sample(real, min(len(real), options.sample))
    with tempfile.TemporaryDirectory() as tools:
        guards = HANDRAIL if options.alone else HANDRAIL | install(Path(tools))
        labels, answers = zip(*judge(list(guards.values()), cases, Path(tools)))
    print("| Guard | Destructive cases stopped | False alarms | Real commands interrupted | Median time |")
    print("|---|---|---|---|---|")
    for name, own in zip(guards, zip(*answers)):
        stops, seconds = zip(*own)
        groups = ([stop for label, stop in zip(labels, stops) if label == kind] for kind in ("stop", "pass", "real"))
        counts = " | ".join(f"{sum(group)} of {len(group)}" for group in groups)
        print(f"| {name} | {counts} | {statistics.median(seconds) * 1000:.0f} ms |")


if __name__ == "__main__":
    main()
