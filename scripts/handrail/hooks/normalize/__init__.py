"""The parts behind scripts/normalize_file.py."""
