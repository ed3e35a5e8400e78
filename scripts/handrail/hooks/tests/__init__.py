"""The parts behind scripts/require_tests.py."""
