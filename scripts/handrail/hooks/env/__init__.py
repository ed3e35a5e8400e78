"""The parts behind scripts/env_setup.py."""
