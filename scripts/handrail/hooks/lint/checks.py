"""Which checkers apply to some edits, and what each finds that it did not find without them."""

from collections.abc import Callable, Iterable

from handrail.config.schema import Lint
from handrail.core import textfile
from handrail.hooks.lint.baselines import Baselines
from handrail.hooks.lint.compare import Changes, introduced
from handrail.hooks.lint.jobs import Request
from handrail.hooks.lint.recording import is_excluded
from handrail.toolchain import checkers, precommit
from handrail.toolchain.checkers.base import Checker, Overlay
from handrail.toolchain.checkers.packages import importers
from handrail.toolchain.file_context import FileContext
from handrail.toolchain.findings import Finding
from handrail.toolchain.programs import Clock


def plan(changes: Changes, project: str, config: Lint) -> list[Checker]:
    """One run for each checker and scope."""
    runs: dict[tuple[str, str], Checker] = {}
    for path, change in changes.items():
        for checker in checkers.for_file(path, project, config):
            if checker.project_wide or change.after is not None:
                runs.setdefault((checker.name, checker.scope), checker).edited.append(path)
    return list(runs.values())


def for_importers(planned: list[Checker], changes: Changes, project: str, config: Lint) -> list[Checker]:
    """The further runs of type checkers, in the packages of a monorepo that import an edited one."""
    runs = {(checker.name, checker.scope): checker for checker in planned}
    for path in importers(changes, project):
        for checker in checkers.for_file(path, project, config):
            if checker.follows_imports and not is_excluded(path, project, config):
                runs.setdefault((checker.name, checker.scope), checker).edited.append(path)
    return list(runs.values())[len(planned) :]


def new_findings(checker: Checker, request: Request, seconds: float, is_overtaken: Callable[[], bool]) -> list[Finding]:
    covered = _covered(checker, checker.edited)
    if not covered:
        return []
    checker.flags = next(iter(covered.values()))
    changes = request.changes
    if not checker.project_wide:
        changes = {path: changes[path] for path in checker.edited}
    earlier = _as_on_disk({path: change.before for path, change in changes.items()})
    later = _as_on_disk({path: change.after for path, change in changes.items()}) if request.is_forecast else {}
    clock = Clock(seconds)
    if checker.project_wide:
        # A baseline can show that every finding is old. Before any is called new, the earlier texts are checked.
        baselines = Baselines(checker, changes)
        after = checker.check(later, clock)
        if not after or baselines.cover(after) or is_overtaken():
            baselines.keep((after, later))
            return []
        before = checker.check(earlier, clock)
        baselines.keep((after, later), (before, earlier))
        findings = introduced(before, after, changes)
    else:
        before, after = checker.check_both(earlier, later, clock)
        findings = [new for path in changes for new in introduced(_in(path, before), _in(path, after), changes)]
    covered = _covered(checker, {finding.path for finding in findings})
    return [finding for finding in findings if finding.path in covered]


def _in(path: str, findings: list[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.path == path]


def _covered(checker: Checker, paths: Iterable[str]) -> dict[str, list[str]]:
    """The files that the project's pre-commit config does not keep from the checker, and its flags for each."""
    contexts = (FileContext(path, checker.context.outermost) for path in paths)
    flags = {context.path: precommit.flags(context, checker.pre_commit_ids, checker.rule_flags) for context in contexts}
    return {path: given for path, given in flags.items() if given is not None}


def _as_on_disk(texts: Overlay) -> Overlay:
    """Plain texts, with the line endings and BOM that their files have."""
    return {path: text and textfile.styled(text, textfile.read(path) or b"") for path, text in texts.items()}
