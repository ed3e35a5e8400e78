"""Formatting a batch of edits without disturbing the rest of their files."""
