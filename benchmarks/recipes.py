"""Times apply-rules, protect-secrets, require-tests and notify as whole processes, in turns with the floor.

Usage: python3 benchmarks/recipes.py [ROUNDS]
"""

import sys
import tempfile
from pathlib import Path

from timing import FLOOR, STATUS, Command, commit, compare, hook, make_project

CONFIG = """
rules:
  - {command: "npm *", deny: This project uses pnpm.}
  - {command: "pnpm build", rewrite: "pnpm build --no-cache"}
  - {path: "migrations/**", ask: Applied migrations must not change.}
secrets: {enabled: true}
tests: {command: "true"}
notify: {enabled: true}
"""


def main(rounds: int) -> None:
    with tempfile.TemporaryDirectory() as home:
        project = make_project(Path(home).resolve() / "project", 5_000)
        commit(project)

        def shell(name: str, command: str) -> Command:
            return hook(name, project, "PreToolUse", tool_name="Bash", tool_input={"command": command})

        output = {"stdout": (Path(__file__).read_text() * 30)[:30_000]}
        cases = {
            "python3 -ES -c 'import json'": FLOOR,
            "apply-rules, no match": shell("apply_rules", "cd package0 && ls | head"),
            "apply-rules, a rewrite": shell("apply_rules", "pnpm build"),
            "protect-secrets, a command": shell("protect_secrets", "cd package0 && ls | head"),
            "protect-secrets, 30 KB of output": hook("protect_secrets", project, "PostToolUse", tool_response=output),
            "require-tests, 5,000 unchanged files": hook("require_tests", project, "Stop"),
            "notify": hook("notify", project, "Notification", message="Claude needs your permission"),
        }
        print("Off")
        compare(project, cases, rounds)

        config = project.parent / ".claude" / "handrail.yaml"
        config.parent.mkdir()
        config.write_text(CONFIG)
        venv = project.parent / ".local" / "state" / "handrail" / "venv"  # where a hook finds PyYAML
        venv.parent.mkdir(parents=True, exist_ok=True)
        venv.symlink_to(sys.prefix)
        print("On")
        compare(project, {**cases, "git status": STATUS}, rounds)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 40)
