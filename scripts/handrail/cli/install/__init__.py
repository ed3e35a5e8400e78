"""Copies of the hooks, and their place in an agent's settings."""


class CopyError(Exception):
    """Something that the user has to put right first. The message says what."""
