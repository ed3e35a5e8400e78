"""The parts behind scripts/apply_rules.py."""
