"""One history of a work tree: snapshots, the steps between them, and the way back. docs/history.md has the format.

Saving        coverage -> scanner (with baseline and repositories) -> recording (with calls and intent) -> store
Judging       losses (with remains, survivors and ownership)
Going back    selection -> plan -> restore, for the commands
"""
