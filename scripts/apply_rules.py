"""Apply the house rules from the config."""

try:
    from handrail.runner import run
except ModuleNotFoundError:
    raise SystemExit("handrail: this file cannot run alone. Copy scripts/standalone/apply_rules.py instead.") from None

run("apply_rules")
