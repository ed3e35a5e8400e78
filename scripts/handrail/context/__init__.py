"""What Claude is told at the start of a session: the repository's state, the session's own work, and notes."""
