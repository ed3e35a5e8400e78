"""The test gate: whether the files have changed, the run, and what Claude is told of it."""
