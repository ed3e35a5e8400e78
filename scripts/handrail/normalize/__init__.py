"""Which files are watched, what form each should have, and how it is given that form safely."""
