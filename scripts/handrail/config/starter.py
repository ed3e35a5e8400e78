"""The config that `handrail init` writes. Every setting is commented out, so it changes nothing and needs no trust."""

from __future__ import annotations

from pathlib import Path

from handrail.config import json_schema

# A file at the top of a project, and the command that usually runs such a project's tests.
TEST_COMMANDS = {
    "Cargo.toml": "cargo test",
    "go.mod": "go test ./...",
    "pnpm-lock.yaml": "pnpm test",
    "yarn.lock": "yarn test",
    "package.json": "npm test",
    "uv.lock": "uv run pytest -q",
    "pyproject.toml": "python3 -m pytest -q",
    "setup.py": "python3 -m pytest -q",
}
PRECIOUS_FOLDERS = ("data", "migrations", "uploads", "fixtures")
BORROWED_FOLDERS = ("vendor", "third_party", "generated")

_TEMPLATE = """\
# yaml-language-server: $schema={schema}
# handrail's settings for this project. Uncomment what you need, then check it with `handrail doctor`.
# Lines marked (trust) take effect once you have run `handrail trust`.

guard:
  # level: strict  # also refuses rm -rf and git reset --hard when nothing would be lost
  # protected: [{precious}]  # no command destroys these unasked
  # rebuildable: [.cache]  # losing these does not matter (trust)

format:
  # exclude: [{borrowed}]

lint:
  # exclude: [{borrowed}]

env:
  # files: [.env]  # loaded into Claude's shell (trust)

tests:
  # command: {tests}  # must pass before Claude stops (trust)

rules:
  # - command: git push * main
  #   ask: This pushes straight to main.
"""


def render(project: Path) -> str:
    def present(names: tuple[str, ...]) -> str:
        return ", ".join(name for name in names if (project / name).is_dir()) or names[0]

    return _TEMPLATE.format(
        schema=json_schema.FILE_NAME,
        precious=present(PRECIOUS_FOLDERS),
        borrowed=present(BORROWED_FOLDERS),
        tests=next((command for name, command in TEST_COMMANDS.items() if (project / name).exists()), "make test"),
    )
