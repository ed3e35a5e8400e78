"""Activate the project's environment for Claude's shell."""

try:
    from handrail.runner import run
except ModuleNotFoundError:
    raise SystemExit("handrail: this file cannot run alone. Copy scripts/standalone/env_setup.py instead.") from None

run("env_setup")
