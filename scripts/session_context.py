"""Give Claude the state of the repository at the start of a session."""

try:
    from handrail.runner import run
except ModuleNotFoundError:
    raise SystemExit(
        "handrail: this file cannot run alone. Copy scripts/standalone/session_context.py instead."
    ) from None

run("session_context")
