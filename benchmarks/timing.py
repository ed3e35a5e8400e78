"""What the benchmarks share: a project of any size, and timing whole processes in turns."""

import json
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

SCRIPTS = Path(__file__).resolve().parents[1] / "scripts"
FLOOR = ([sys.executable, "-ES", "-c", "import json"], b"")
STATUS = (["git", "--no-optional-locks", "status", "--porcelain=v2"], b"")

Command = tuple[list[str], bytes]


def hook(name: str, project: Path, event: str = "SessionStart", **fields: object) -> Command:
    payload = {"hook_event_name": event, "session_id": "benchmark", "cwd": str(project), "source": "startup", **fields}
    return [sys.executable, "-ES", str(SCRIPTS / f"{name}.py")], json.dumps(payload).encode()


def environment(project: Path) -> dict[str, str]:
    home = project.parent
    places = {"HOME": home, "CLAUDE_PROJECT_DIR": project, "CLAUDE_ENV_FILE": home / f"{project.name}.sh"}
    return {"PATH": os.environ["PATH"], **{name: str(path) for name, path in places.items()}}


def compare(project: Path, commands: dict[str, Command], rounds: int) -> None:
    """Print each command's median time, and the median of its ratios to the first command of the same round."""
    env = environment(project)
    times: dict[str, list[float]] = {label: [] for label in commands}
    for number in range(rounds):
        for label, (command, stdin) in commands.items():
            payload = stdin.replace(b"call-id", b"call-%d" % number)
            start = time.perf_counter()
            done = subprocess.run(command, input=payload, cwd=project, env=env, capture_output=True, check=True)
            times[label].append(time.perf_counter() - start)
            if b'"systemMessage"' in done.stdout or b"guard-error" in done.stdout:  # a hook that fails exits with 0
                raise SystemExit(f"{label} did not do its work: {done.stdout.decode()}")
    floors = next(iter(times.values()))
    for label, seconds in times.items():
        ratio = statistics.median(own / floor for own, floor in zip(seconds, floors))
        print(f"  {label:<52}{statistics.median(seconds) * 1000:7.1f} ms{ratio:7.2f}")


def make_project(folder: Path, size: int) -> Path:
    for number in range(size):
        path = folder / f"package{number // 1000}" / f"part{number // 25}" / f"file{number}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"value = {number % 100}\n")
        os.utime(path, (1e9, 1e9))  # git reads a file again while it is as new as the index
    (folder / "pyproject.toml").touch()
    (folder / "run.sh").write_text("echo hi\n")
    return folder


def commit(project: Path) -> None:
    settings = ["-c", "user.name=user", "-c", "user.email=user@example.com", "-c", "gc.auto=0"]
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "First"]):
        subprocess.run(["git", *settings, *arguments], cwd=project, check=True, capture_output=True)
