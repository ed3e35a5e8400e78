"""Times each hook as a whole process, interleaved with a Python that only imports `json`.

Usage: python3 benchmarks/speed.py [ROUNDS]
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from timing import FLOOR, STATUS, Command, commit, compare, environment, hook, make_project

ORDINARY = "cd package0 && python3 -m pytest -q 2>&1 | tail -20"
HEREDOC = "cat > report.md <<'END'\n" + "A line of a long report, with `code` and $signs.\n" * 4200 + "END"
EXPANDED = "cat > report.md <<END\n" + "A line of a long report, which mentions $HOME once.\n" * 4000 + "END"
CONFIG = """
rules:
  - {command: "npm *", deny: This project uses pnpm.}
  - {path: "migrations/**", ask: Applied migrations must not change.}
secrets: {enabled: true}
tests: {command: "true"}
"""
PEAK = "import os, sys; print(os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)[2].ru_maxrss)"


def call(name: str, project: Path, command: str, event: str = "PreToolUse") -> Command:
    return hook(name, project, event, tool_name="Bash", tool_input={"command": command}, tool_use_id="call-id")


def repository(folder: Path, size: int) -> Path:
    project = make_project(folder, size)
    for name, text in {".gitignore": "build/\n", "legacy/old.py": "pass\n", "build/app.o": "\n"}.items():
        (project / name).parent.mkdir(exist_ok=True)
        (project / name).write_text(text)
        os.utime(project / name, (1e9, 1e9))
    commit(project)
    return project


def peak_megabytes(project: Path, command: Command) -> float:
    """Measured from a small parent, since a child's peak starts at the size of the process that forked it."""
    argv = [sys.executable, "-ES", "-c", PEAK, *command[0]]
    done = subprocess.run(argv, input=command[1], cwd=project, env=environment(project), capture_output=True)
    return int(done.stdout.split()[-1]) / 1024


def configured(project: Path) -> Path:
    config = project.parent / ".claude" / "handrail.yaml"
    config.parent.mkdir()
    config.write_text(CONFIG)
    return project


def main(rounds: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch).resolve()
        project = repository(home / "small", 10)
        edit = {"tool_name": "Edit", "tool_input": {"file_path": str(project / "run.sh")}}
        commands = {
            "python3 -ES -c 'import json'": FLOOR,
            "guard, git status": call("block_destructive", project, "git status"),
            "guard, a pipeline": call("block_destructive", project, ORDINARY),
            "guard, an edit": hook("block_destructive", project, "PreToolUse", **edit),
            "the short guard, a pipeline": call("standalone/block_destructive", project, ORDINARY),
            "guard, a quoted 200 KB heredoc": call("block_destructive", project, HEREDOC),
            "guard, an unquoted one with 4,000 variables": call("block_destructive", project, EXPANDED),
            "guard, rm -rf build legacy": call("block_destructive", project, "rm -rf build legacy"),
            "audit record": call("audit_log", project, ORDINARY, "PostToolUse"),
            "auto-format, nothing to do": hook("auto_format", project, "PostToolBatch", tool_calls=[]),
            "lint-gate, nothing to do": hook("lint_gate", project, "Stop"),
        }
        print(f"Python {sys.version.split()[0]}, and the ratio to the first row")
        compare(project, commands, rounds)
        print(f"Peak memory: {max(peak_megabytes(project, command) for command in commands.values()):.0f} MB")

        for size in (5_000, 50_000):
            project = repository(home / str(size), size)
            (project / "run.sh").write_text("echo unsaved\n")
            os.utime(project / "run.sh", (1e9, 1e9))
            print(f"{size:,} files, one of them modified, and the ratio to the first row")
            lines = (ORDINARY, "rm -rf build legacy", "git reset --hard")
            guarded = {f"guard, {line[:30]}": call("block_destructive", project, line) for line in lines}
            context = {name: hook(name, project) for name in ("session_context", "env_setup", "normalize_file")}
            compare(project, {"floor": FLOOR, "git status": STATUS, **guarded, **context}, max(1, rounds // 6))

        print("The hooks that need a config")
        project = configured(home / "small")
        output = {"tool_name": "Read", "tool_response": {"content": (Path(__file__).read_text() * 30)[:30_000]}}
        commands = {
            "floor": FLOOR,
            "apply-rules, no match": call("apply_rules", project, ORDINARY),
            "protect-secrets, a command": call("protect_secrets", project, ORDINARY),
            "protect-secrets, 30 KB of output": hook("protect_secrets", project, "PostToolUse", **output),
            "require-tests, nothing changed": hook("require_tests", project, "Stop"),
        }
        compare(project, commands, rounds)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 120)
