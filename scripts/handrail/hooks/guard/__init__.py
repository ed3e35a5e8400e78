"""The parts behind scripts/block_destructive.py."""
