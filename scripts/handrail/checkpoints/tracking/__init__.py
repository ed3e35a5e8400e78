"""What each call really changed, found by comparing snapshots of the unsaved work.

calls       a session's running and ended calls; all that an idle hook loads
snapshot    the unsaved work under one folder, now
compare     the changes between two snapshots
timeline    a folder's latest snapshot, and whose each change is
turns       the record of each turn's changes
ownership   which work is Claude's own
remains     how much of a file's content remains in another version
survivors   whether work that left its place has turned up elsewhere
losses      which changes destroyed work
rewind      what some turns did in all, and how to take it back
"""
