"""Ready-made hooks for Claude Code."""

__version__ = "0.3.0"

OLDEST_PYTHON = (3, 9)
