"""The parts behind scripts/session_context.py."""
