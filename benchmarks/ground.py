"""Times session-context, env-setup and normalize-file as whole processes, in turns with what they are compared to.

Usage: python3 benchmarks/ground.py [ROUNDS]
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SCRIPTS = Path(__file__).resolve().parents[1] / "scripts"
FLOOR = ([sys.executable, "-ES", "-c", "import json"], b"")
STATUS = (["git", "--no-optional-locks", "status", "--porcelain=v2"], b"")

Command = tuple[list[str], bytes]


def hook(name: str, project: Path, event: str = "SessionStart", **fields: object) -> Command:
    payload = {"hook_event_name": event, "session_id": "benchmark", "cwd": str(project), "source": "startup", **fields}
    return [sys.executable, "-ES", str(SCRIPTS / f"{name}.py")], json.dumps(payload).encode()


def compare(project: Path, commands: dict[str, Command], rounds: int) -> None:
    """Print each command's median time, and the median of its ratios to the first command of the same round."""
    home = project.parent
    env = {"PATH": os.environ["PATH"], "HOME": str(home), "CLAUDE_PROJECT_DIR": str(project)}
    env["CLAUDE_ENV_FILE"] = str(home / f"{project.name}.sh")
    times: dict[str, list[float]] = {label: [] for label in commands}
    for _ in range(rounds):
        for label, (command, stdin) in commands.items():
            start = time.perf_counter()
            subprocess.run(command, input=stdin, cwd=project, env=env, capture_output=True, check=True)
            times[label].append(time.perf_counter() - start)
    floors = next(iter(times.values()))
    for label, seconds in times.items():
        ratio = statistics.median(own / floor for own, floor in zip(seconds, floors))
        print(f"  {label:<44}{statistics.median(seconds) * 1000:7.1f} ms{ratio:7.2f}")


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


def main(rounds: int) -> None:
    with tempfile.TemporaryDirectory() as home:
        project = make_project(Path(home).resolve() / "small", 10)
        script, edited = str(project / "run.sh"), {"file_path": str(project / "app.py")}
        print("Nothing to do")
        idle = {
            "python3 -ES -c 'import json'": FLOOR,
            "session-context, no repository": hook("session_context", project),
            "env-setup, no environment": hook("env_setup", project),
            "env-setup, another file changed": hook("env_setup", project, "FileChanged", file_path=script),
            "normalize-file, start": hook("normalize_file", project),
            "normalize-file, another file written": hook(
                "normalize_file", project, "PostToolUse", tool_name="Write", tool_input=edited
            ),
            "normalize-file, a clean script changed": hook("normalize_file", project, "FileChanged", file_path=script),
        }
        compare(project, idle, rounds)

        for size in (5_000, 50_000):
            project = make_project(Path(home).resolve() / str(size), size)
            commit(project)
            subprocess.run([sys.executable, "-m", "venv", "--without-pip", project / ".venv"], check=True)
            print(f"The start of a session, with {size:,} files and a virtual environment")
            starts = {name: hook(name, project) for name in ("session_context", "env_setup", "normalize_file")}
            compare(project, {"git status": STATUS, **starts}, max(1, rounds // 6))


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 60)
