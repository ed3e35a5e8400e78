"""Keep credentials out of prompts and tool output."""

try:
    from handrail.runner import run
except ModuleNotFoundError:
    raise SystemExit(
        "handrail: this file cannot run alone. Copy scripts/standalone/protect_secrets.py instead."
    ) from None

run("protect_secrets")
