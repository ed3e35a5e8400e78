"""Repair the line endings of watched files."""

try:
    from handrail.runner import run
except ModuleNotFoundError:
    raise SystemExit(
        "handrail: this file cannot run alone. Copy scripts/standalone/normalize_file.py instead."
    ) from None

run("normalize_file")
