"""Times session-context, env-setup and normalize-file as whole processes, in turns with what they are compared to.

Usage: python3 benchmarks/ground.py [ROUNDS]
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from timing import FLOOR, STATUS, commit, compare, hook, make_project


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
