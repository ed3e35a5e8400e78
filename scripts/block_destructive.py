"""Stop a command that would lose something, and save it first."""

try:
    from handrail.runner import run
except ModuleNotFoundError:
    raise SystemExit(
        "handrail: this file cannot run alone. Copy scripts/standalone/block_destructive.py instead."
    ) from None

run("block_destructive")
