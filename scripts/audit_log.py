"""Record what the agent did, without its secrets."""

try:
    from handrail.runner import run
except ModuleNotFoundError:
    raise SystemExit("handrail: this file cannot run alone. Copy scripts/standalone/audit_log.py instead.") from None

run("audit_log")
