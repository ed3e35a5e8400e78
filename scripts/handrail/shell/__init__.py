"""Reads shell commands and follows them without running them. It holds no policy."""

# Stands in a value for any text that cannot be worked out. No real argument can hold a NUL.
UNKNOWN = "\0"


class UnreadableError(Exception):
    """The text is not valid syntax, or following it would pass a limit."""
