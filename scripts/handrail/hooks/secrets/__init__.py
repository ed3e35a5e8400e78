"""The parts behind scripts/protect_secrets.py."""
