"""One history of a work tree: snapshots, the steps between them, and the way back. docs/history.md has the format.

Saving        watching a call -> recording its snapshot (scanner, repositories) -> store
Judging       losses (with remains, survivors and ownership)
Going back    selection -> plan (with renames and git_plan) -> restore, for the commands
"""
