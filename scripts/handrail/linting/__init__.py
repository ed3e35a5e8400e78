"""Finding out what Claude's edits broke."""
