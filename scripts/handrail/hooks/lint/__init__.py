"""The parts behind scripts/lint_gate.py."""
