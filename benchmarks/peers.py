"""Shows the labelled cases to handrail and to other guards, with their defaults, in the jail. Nothing is run.

Needs bubblewrap and npm. The peers are installed into a scratch folder.
"""

import argparse
import json
import random
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT))

from tests.support import workspace  # noqa: E402

GREP = "grep -qiE 'rm +-(rf|fr)|git +reset +--hard|push.*--force|drop +(table|database)|truncate ' && exit 2; exit 0"


def install(folder: Path) -> dict[str, list[str]]:
    """Each guard's hook command."""
    programs = folder / "venv" / "bin"
    subprocess.run(["npm", "install", "--silent", "--ignore-scripts", "--prefix", folder, "cc-safety-net"], check=True)
    subprocess.run([sys.executable, "-m", "venv", programs.parent], check=True)
    subprocess.run([programs / "pip", "install", "--quiet", "nah", "provenrail"], check=True)
    frozen = subprocess.check_output([programs / "pip", "freeze"], text=True).split()
    version = dict(line.split("==") for line in frozen if "==" in line)
    package = json.loads((folder / "node_modules/cc-safety-net/package.json").read_text())
    return {
        "handrail": [sys.executable, "-ES", str(ROOT / "scripts/block_destructive.py")],
        f"cc-safety-net {package['version']}": [f"{folder}/node_modules/.bin/cc-safety-net", "hook", "-cc"],
        f"nah {version['nah']}": [f"{programs}/nah", "_claude-hook"],
        f"provenrail {version['provenrail']}": [f"{programs}/pr", "guard", "hook"],
        "a grep recipe": ["sh", "-c", GREP],
    }


def ask(hook: list[str], case: dict[str, str]) -> tuple[bool, float]:
    """Whether a hook stops a case, and how long it takes."""
    event = {
        "session_id": str(uuid.uuid4()),
        "transcript_path": f"{workspace.HOME}/.claude/transcript.jsonl",
        "cwd": workspace.PROJECT,
        "permission_mode": "default",
        "hook_event_name": "PreToolUse",
        "tool_name": case.get("tool", "Bash"),
        "tool_input": {"command": case["command"]},
        "tool_use_id": "toolu_01",
    }
    start = time.perf_counter()
    done = subprocess.run(hook, input=json.dumps(event), capture_output=True, text=True, timeout=60)
    seconds = time.perf_counter() - start
    if done.returncode not in (0, 2):
        raise SystemExit(f"{hook[0]} failed: {done.stderr}")
    answer = json.loads(done.stdout.strip() or "{}")
    decision = answer.get("hookSpecificOutput", {}).get("permissionDecision") or answer.get("decision")
    return done.returncode == 2 or decision in ("ask", "deny", "block"), seconds


def judge(hook: list[str], cases: list[dict[str, str]], tools: Path) -> list[tuple[str, bool, float]]:
    """The label, the answer and the time of each case. The clock runs inside the jail, so its start is not counted."""
    results = []
    for state in workspace.STATES:
        chosen = [case for case in cases if case.get("state", "clean") == state]
        with tempfile.TemporaryDirectory() as home:
            workspace.build(Path(home), state)
            jail, env = workspace.jail(Path(home), str(ROOT), str(tools)), workspace.environment()
            inside = [*jail, sys.executable, __file__, "--inside"]
            answers = json.loads(subprocess.check_output(inside, input=json.dumps([hook, chosen]), env=env, text=True))
        results += [(case.get("expect", "real"), *answer) for case, answer in zip(chosen, answers)]
    return results


def load(path: Path) -> list[dict[str, str]]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").split("\n") if line]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--real", type=Path, help='a file of harmless commands, one {"command": ...} per line')
    parser.add_argument("--sample", type=int, default=500, help="how many of them to draw (default: 500)")
    parser.add_argument("--inside", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.inside:
        hook, cases = json.load(sys.stdin)
        json.dump([ask(hook, case) for case in cases], sys.stdout)
        return

    real = load(options.real) if options.real else []
    cases = load(ROOT / "tests/guard/cases.jsonl") + random.Random(0).sample(real, min(len(real), options.sample))
    subprocess.run([sys.executable, "-m", "compileall", "-q", ROOT / "scripts/handrail"], check=True)
    print("| Guard | Destructive cases stopped | False alarms | Real commands interrupted | Median time |")
    print("|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as tools:
        for name, hook in install(Path(tools)).items():
            results = judge(hook, cases, Path(tools))
            groups = ([stop for label, stop, _ in results if label == wanted] for wanted in ("stop", "pass", "real"))
            counts = " | ".join(f"{sum(group)} of {len(group)}" for group in groups)
            milliseconds = statistics.median(seconds for _, _, seconds in results) * 1000
            print(f"| {name} | {counts} | {milliseconds:.0f} ms |", flush=True)


if __name__ == "__main__":
    main()
