"""The parts behind scripts/auto_format.py."""
