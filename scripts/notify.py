"""Show a desktop notification when Claude needs attention."""

try:
    from handrail.runner import run
except ModuleNotFoundError:
    raise SystemExit("handrail: this file cannot run alone. Copy scripts/standalone/notify.py instead.") from None

run("notify")
