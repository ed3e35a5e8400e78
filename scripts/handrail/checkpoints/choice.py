"""Which checkpoint an undo takes when none is named."""

from __future__ import annotations

from collections.abc import Iterator

from handrail.audit.outcomes import outcomes
from handrail.checkpoints import store


def refused(project: str, checkpoints: list[store.Checkpoint]) -> set[int]:
    """The checkpoints whose command the audit log knows never to have run."""
    ended = outcomes(project, (checkpoint.call_id for checkpoint in checkpoints))
    return {checkpoint.id for checkpoint in checkpoints if ended.get(checkpoint.call_id) == "stopped"}


def candidates(project: str) -> Iterator[store.Checkpoint]:
    """Newest first. An undo's own is left out, so that undoing again goes further back instead of to and fro."""
    for checkpoint in reversed(store.checkpoints(project)):
        if checkpoint.decision != store.BY_UNDO and not checkpoint.is_undone and not refused(project, [checkpoint]):
            yield checkpoint
