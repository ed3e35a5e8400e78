"""The parts behind scripts/track_changes.py."""
