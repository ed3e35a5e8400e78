"""Format what Claude touched, with the project's own formatter."""

try:
    from handrail.runner import run
except ModuleNotFoundError:
    raise SystemExit("handrail: this file cannot run alone. Copy scripts/standalone/auto_format.py instead.") from None

run("auto_format")
