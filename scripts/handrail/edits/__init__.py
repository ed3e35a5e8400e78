"""What Claude changed: reading it from events, remembering it, and comparing the two texts."""
