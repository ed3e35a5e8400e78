"""Measures the audit log: one record, reading a long log, and the redactor. Needs a POSIX system.

python3 benchmarks/log.py [record] [read] [redact]
"""

import json
import os
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "scripts"))

from handrail.core import (
    audit_store,
    redact,
)

ROUNDS = 100
COMMANDS = {
    "an ordinary command": "git status --short && pytest -q tests/test_cart.py",
    "a command with a URL and the word `token`": "echo start; grep -rn token src && curl -s http://localhost:8000/health",
    "a command with a secret": "DB_PASSWORD=hunter2 make migrate",
}
PARSE_ONLY = "import glob, json, sys\nfor f in glob.glob(sys.argv[1] + '/*.jsonl'):\n for l in open(f): json.loads(l)"


def run(command, stdin=b""):
    """The seconds and the peak megabytes of one process."""
    start = time.perf_counter()
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as process:
        process.stdin.write(stdin)
        process.stdin.close()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command} failed")
    return time.perf_counter() - start, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def record():
    payload = json.loads((ROOT / "tests/payloads/PostToolUse.Bash.json").read_bytes())
    hook = [sys.executable, "-ES", ROOT / "scripts/audit_log.py"]
    cases = {"floor": ([sys.executable, "-ES", "-c", "import json"], b"")}
    for name, command in COMMANDS.items():
        cases[name] = (hook, json.dumps({**payload, "tool_input": {"command": command}}).encode())
    rounds = [{name: run(*case)[0] for name, case in cases.items()} for _ in range(ROUNDS)]
    print(f"floor: {statistics.median(times['floor'] for times in rounds) * 1000:.1f} ms")
    for name in COMMANDS:
        print(f"{name}: {statistics.median(times[name] / times['floor'] for times in rounds):.2f} times the floor")


def write_log(folder, size):
    """The sample session over and over, a second for each record, with new ids each time."""
    sample = [json.loads(line) for line in (ROOT / "tests/cli/audit/sample-v1.jsonl").read_bytes().splitlines()]
    folder.mkdir(parents=True)
    for first in range(0, size, 50_000):
        with open(folder / audit_store.file_name(audit_store.timestamp(1.7e9 + first)), "wb") as log:
            for number in range(first, min(first + 50_000, size)):
                repeat, index = divmod(number, len(sample))
                fields = {**sample[index], "session": f"{repeat:036}"}
                del fields["time"]
                if "call" in fields:
                    fields["call"] += f"{repeat:022}"
                log.write(audit_store.encode(fields, audit_store.timestamp(1.7e9 + number)))


def read():
    for size in (100_000, 1_000_000):
        project = os.environ["CLAUDE_PROJECT_DIR"] = os.path.realpath(f"{os.environ['HANDRAIL_HOME']}/{size}")
        folder = Path(audit_store.folder(project))
        write_log(folder, size)
        floor, _ = run([sys.executable, "-c", PARSE_ONLY, folder])
        megabytes = sum(path.stat().st_size for path in folder.iterdir()) / 1e6
        print(f"{size:,} records, {megabytes:.0f} MB; json.loads on every line: {floor:.1f} s")
        for arguments in ("--json --outcome stopped", "--json --text discount", "--limit 100"):
            seconds, peak = run([sys.executable, ROOT / "scripts/handrail_cli.py", "log", *arguments.split()])
            print(f"  log {arguments}: {seconds:.1f} s, {seconds / floor:.2f} times that, peak {peak:.0f} MB")


def redaction():
    library = Path(sysconfig.get_path("stdlib"))
    paths = sorted(path for path in library.rglob("*.py") if not {"site-packages", "test", "tests"} & set(path.parts))
    sources = [path.read_text(encoding="utf-8", errors="replace") for path in paths]
    results = [timed(source) for source in sources]
    found = [source[max(hit.start - 12, 0) : hit.end] for source, (_, hits) in zip(sources, results) for hit in hits]
    print(f"standard library: {sum(map(len, sources)) / 1e6:.1f} MB, {sum(seconds for seconds, _ in results):.1f} s")
    print(f"  {len(found)} found:", found)

    hints = [*redact.NAME_HINTS, *(hint for _, hints, _ in redact.SHAPES for hint in hints)]
    units = {spell(hint) + gap for hint in hints for spell in (str.lower, str.upper) for gap in ("", " ", "=", "a:")}
    units |= {"eyJ", "eyJaaaaaaaa.", "password='", "token=(", "://a:"}
    slowest = sorted(units, key=lambda unit: timed(unit * (20_000 // len(unit)))[0])[-3:]
    for unit in slowest:
        small, large = (timed(unit * (size // len(unit)))[0] for size in (100_000, 13_000_000))
        print(f"{unit!r} repeated: 0.1 MB in {small:.1f} s, 13 MB in {large:.1f} s")


def timed(text):
    start = time.process_time()
    found = redact.find(text)
    return time.process_time() - start, found


if __name__ == "__main__":
    parts = {"record": record, "read": read, "redact": redaction}
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(HANDRAIL_HOME=scratch, CLAUDE_CONFIG_DIR=scratch, CLAUDE_PROJECT_DIR=scratch)
        # In this order whatever was asked: a child's peak memory starts at this process's own.
        for name in sorted(sys.argv[1:] or parts, key=list(parts).index):
            parts[name]()
