"""Ready-made hooks for Claude Code."""

__version__ = "0.2.1"

OLDEST_PYTHON = (3, 9)
