"""The guard: command text -> syntax tree -> effects -> losses -> verdict."""
