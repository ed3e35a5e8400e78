"""Tell Claude of the findings that its edits introduced."""

try:
    from handrail.runner import run
except ModuleNotFoundError:
    raise SystemExit("handrail: this file cannot run alone. Copy scripts/standalone/lint_gate.py instead.") from None

run("lint_gate")
