"""Send Claude back while the tests fail."""

try:
    from handrail.runner import run
except ModuleNotFoundError:
    raise SystemExit(
        "handrail: this file cannot run alone. Copy scripts/standalone/require_tests.py instead."
    ) from None

run("require_tests")
