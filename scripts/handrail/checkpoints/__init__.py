"""Saving what a command would destroy, and bringing it back."""
