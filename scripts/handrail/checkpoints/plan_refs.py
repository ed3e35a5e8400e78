"""Which refs and stashes an undo changes."""

from __future__ import annotations

from handrail.checkpoints import worktree
from handrail.checkpoints.changes import RefChange, RepositoryChanges
from handrail.checkpoints.repository import Repository
from handrail.checkpoints.worktree import SYMBOLIC


def plan_refs(changes: RepositoryChanges, problems: list[str], *, exact: bool) -> None:
    """`exact` also takes back a ref that has only moved forward."""
    repository = changes.repository
    saved: dict[str, str | None] = repository.record["refs"]
    values = worktree.ref_values(repository.ask, saved) if saved else {}
    for name, wanted in saved.items():
        now = values[name]
        if now == wanted or (name == "HEAD" and repository.is_forgotten()):
            continue
        if obstacle := _obstacle(repository, wanted):
            problems.append(f"{name}: {obstacle}")
        elif changes.reattach and now:  # its present value cannot be saved from a work tree that is not there
            problems.append(f"{name}: undo again once the work tree is back")
        elif not exact and _has_only_grown(repository, name, wanted, now):
            continue
        elif now and _is_in_use(repository, name):
            problems.append(f"{name}: it has been checked out since. Switch to another branch, and undo again")
        else:
            changes.refs.append(RefChange(name, now, wanted))


def _is_in_use(repository: Repository, name: str) -> bool:
    """Whether a work tree stands on this branch, and would be left with files that no longer match it."""
    record, on_it = repository.record, SYMBOLIC + name
    if worktree.head_value(repository.ask) == on_it:
        return record["on"] != on_it and "HEAD" not in record["refs"]
    return repository.is_checked_out(name)


def _obstacle(repository: Repository, value: str | None) -> str | None:
    if value is None:
        return None
    if value.startswith(SYMBOLIC):
        branch = value.removeprefix(SYMBOLIC)
        if not (repository.record["refs"].get(branch) or repository.commit_of(branch)):
            return f"{branch} no longer exists"
        if repository.is_checked_out(branch):
            return f"{branch} is now checked out in another work tree"
        return None
    walk = ("rev-list", "--objects", "--quiet", "--missing=allow-promisor", value, "--not", "--glob=refs/*")
    # The walk would run over the edge of a shallow history that the repository has since forgotten.
    if not repository.record["shallow"] and worktree.answer(repository.ask, *walk) is None:
        return "the repository no longer has the history that it builds on"
    return None


def _has_only_grown(repository: Repository, name: str, saved: str | None, now: str | None) -> bool:
    """Whether work simply went on from where the ref was, so that nothing is lost and nothing should be undone."""
    if not saved or not now or saved.startswith(SYMBOLIC) or now.startswith(SYMBOLIC) or name.startswith("refs/tags/"):
        return False
    if worktree.answer(repository.ask, "merge-base", "--is-ancestor", saved, now) is None:
        return False
    last_move = worktree.answer(repository.ask, "log", "--walk-reflogs", "-1", "--format=%gs", name, "--") or ""
    was_forced = last_move.startswith(("reset:", "branch: Reset", "checkout:"))
    return not (was_forced and repository.commit_of(f"{name}@{{1}}") == saved)


def plan_stashes(changes: RepositoryChanges, problems: list[str]) -> None:
    """Each lost stash returns to its place among the old ones. Those made since stay on top."""
    repository = changes.repository
    saved, unwanted = repository.record["stashes"], repository.record["no_stashes"]
    if not saved and not unwanted:
        return
    changes.stashes_now = worktree.stashes(repository.ask)
    present = {stash["commit"] for stash in changes.stashes_now}
    wanted = [stash for stash in changes.stashes_now if stash["commit"] not in unwanted]
    place = len(wanted)
    for stash in reversed(saved):
        commits = [each["commit"] for each in wanted[:place]]
        if stash["commit"] in commits:
            place = commits.index(stash["commit"])
        elif stash["held"] and stash["commit"] not in present:
            if obstacle := _obstacle(repository, stash["commit"]):
                problems.append(f"the stash '{stash['message']}': {obstacle}")
            else:
                wanted.insert(place, stash)
    changes.stashes_wanted = wanted


def heads(changes: RepositoryChanges) -> tuple[str | None, str | None]:
    """The commit of HEAD now, and once the refs are changed."""
    repository = changes.repository
    moves = {change.name: change.wanted for change in changes.refs}
    if repository.is_forgotten():
        return repository.record["head"], repository.record["head"]
    value = moves.get("HEAD") or worktree.head_value(repository.ask)
    if value and value.startswith(SYMBOLIC):
        branch = value.removeprefix(SYMBOLIC)
        value = moves[branch] if branch in moves else repository.commit_of(branch)
    return repository.commit_of("HEAD"), value
