"""What a call would run and change, and whether that meets a rule's conditions.

What a script in a file does is left out. `pnpm generate` may well write to `gen/`, and call npm on the way.
"""

from __future__ import annotations

import os
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import takewhile

from handrail.config.schema import Rule
from handrail.core import git
from handrail.core.events import Event
from handrail.core.globs import matches
from handrail.core.paths import ancestors, as_on_disk, display_path, real_path
from handrail.core.worktrees import project_at
from handrail.hooks.rules import patterns, stock
from handrail.hooks.rules.branches import Branches
from handrail.shell import UNKNOWN
from handrail.shell.state import Command
from handrail.simulate import effects, git_effects
from handrail.simulate.zones import is_generated

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handrail.history.ownership import Ownership
    from handrail.simulate.trace import Unreadable

MAX_INSIDE = 20_000  # how many files of a folder that is deleted, moved or copied are looked at
_COMMENT_STARTS = ("#", "//", "/*", "*", "<!--", "--", ";", "%", "<?")


class FileChange:
    """`kind` is a value of a rule's `change`. It is empty for the removal of a file that is not there."""

    def __init__(self, path: str, kind: str, *, by_hand: bool = False) -> None:
        self.path = path.replace(UNKNOWN, "…")
        self.kind = kind
        self.by_hand = by_hand


class Subject:
    """One tool call, or with `text` that command in its place. `met` has each rule that it meets, with what met it."""

    def __init__(self, event: Event, rules: list[Rule], text: str) -> None:
        self._event = event
        self._project = event.project
        self._rules = [each for rule in rules for each in (stock.expand(rule) if rule.use else [rule])]
        self._changes: list[FileChange] = []
        self.commands: list[Command] = []
        self.unreadable: list[Unreadable] = []
        self.compound_rules = [rule for rule in rules if patterns.is_compound(rule.command)]  # these never match
        if text:
            self._follow(text)
        else:
            cwd = os.path.realpath(event.cwd)
            paths = [os.path.normpath(os.path.join(cwd, os.path.expanduser(edit.path))) for edit in event.tool.edits]
            routes = dict.fromkeys([*map(as_on_disk, paths), *map(real_path, paths)])
            self._changes = [_written(path, by_hand=True) for path in routes]
        self._branches = Branches(self.commands)
        self.met = {rule: what for rule in self._rules if (what := self._meets(rule))}

    def _follow(self, text: str) -> None:
        from handrail.simulate.trace import follow

        event = self._event
        trace = follow(text, event.cwd, event.tool.dialect, during=event)
        if any(rule.path for rule in self._rules):
            if any(UNKNOWN in path for effect in trace.effects for path in effect.paths()):
                trace = follow(text, event.cwd, event.tool.dialect, thorough=True, during=event)
            typed = (effect for effect in trace.effects if not effect.from_script_file)
            self._changes = [change for effect in typed for change in _changes(effect) if os.path.isabs(change.path)]
        self.commands = [command for command in trace.commands if not command.from_script_file]
        self.unreadable = [part for part in trace.unreadable if part.text in text]

    def suspected(self) -> Iterator[tuple[Rule, str]]:
        """Each rule whose words stand in an unreadable part, with what makes that part so."""
        for part in self.unreadable:
            for rule in self._rules:
                if patterns.is_mentioned(rule.command or rule.path.replace("/", " "), part.text):
                    yield rule, part.problem

    def _meets(self, rule: Rule) -> str:
        """What a rule matches, if anything. Words are never quoted back: their variables may have held secrets."""
        if rule.command:
            named = (calls for program, calls in self._by_program.items() if patterns.may_name(rule.command, program))
            is_met = any(self.command_meets(command, rule) for calls in named for command in calls)
            return "this command" if is_met else ""
        if rule.path:
            path = next((change.path for change in self._changes if self._change_meets(change, rule)), "")
            return path and display_path(path, project_at(path, self._project))
        # The name may be given in full, or without the prefix and the server.
        tool = self._event.tool
        is_named = tool.kind == "mcp" and any(fnmatchcase(tool.name, prefix + rule.tool) for prefix in ("", "*__"))
        return tool.name if is_named and self._is_on_branch(self._event.cwd, rule) else ""

    def command_meets(self, command: Command, rule: Rule) -> bool:
        if not patterns.any_means([rule.command], command) or patterns.any_means(rule.unless, command):
            return False
        if rule.fed_by and not self._is_fed_by(command, list(rule.fed_by)):
            return False
        return not rule.branch or self._branches.command_is_on(command, rule.branch)

    def _is_fed_by(self, command: Command, sources: list[str]) -> bool:
        """The simulation does not say where a text came from, so any earlier command counts as its source."""
        if not command.stdin.text and UNKNOWN not in "".join(command.argv):
            return False
        return any(patterns.any_means(sources, each) for each in self.commands[: self.commands.index(command)])

    def _change_meets(self, change: FileChange, rule: Rule) -> bool:
        if (rule.change and change.kind not in rule.change) or (rule.by_hand and not change.by_hand):
            return False
        if not matches(rule.path, change.path, self._project):
            return False
        if any(matches(glob, change.path, self._project) for glob in rule.unless):
            return False
        if rule.header and not any(fnmatchcase(_header(change.path), f"*{each.lower()}*") for each in rule.header):
            return False
        if rule.change and change.kind != "create" and self._is_draft(change.path):
            return False
        return self._is_on_branch(change.path, rule)

    def _is_draft(self, path: str) -> bool:
        """Whether Claude has created a file in this session, and neither git nor anyone else has had it since."""
        return bool(self._ownership.is_own(real_path(path))) and not git.is_tracked(path)

    def _is_on_branch(self, path: str, rule: Rule) -> bool:
        if not rule.branch:
            return True
        return self._branches.folder_is_on(next(filter(os.path.isdir, ancestors(path)), path), rule.branch)

    @cached_property
    def _by_program(self) -> dict[str, list[Command]]:
        """The stock rules alone are a hundred patterns, and a call may have thousands of commands."""
        groups: dict[str, list[Command]] = {}
        for command in self.commands:
            groups.setdefault(command.argv[0], []).append(command)
        return groups

    @cached_property
    def _ownership(self) -> Ownership:
        from handrail.history.ownership import Ownership

        return Ownership(self._event)


def _header(path: str) -> str:
    """The comments with which a file begins, as one line in lower case."""
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        return ""
    starts = ("<!--",) if path.endswith((".md", ".mdx")) else _COMMENT_STARTS  # Markdown's `#` and `*` are prose
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        lines = filter(None, map(str.strip, file.read(4096).lower().splitlines()))
    return " ".join(takewhile(lambda line: line.startswith(starts), lines))


def _changes(effect: effects.Effect) -> Iterator[FileChange]:
    if isinstance(effect, effects.Delete):
        yield from map(_removed, _with_files_inside(effect.path, effect.path))
    elif isinstance(effect, effects.Copy):
        if isinstance(effect, effects.Move):
            yield from map(_removed, _with_files_inside(effect.source, effect.source))
        yield from map(_written, _with_files_inside(effect.path, effect.source))
    elif isinstance(effect, effects.Modify):
        # By hand is an edit in place, or text that the command spells out. A program's output is neither.
        added = effect.added
        if added is None:
            yield FileChange(effect.path, "modify" if _may_exist(effect.path) else "create", by_hand=True)
        else:
            yield _written(effect.path, by_hand=bool(added.text) and UNKNOWN not in added.text and not added.sources)
    elif isinstance(effect, git_effects.Discard) and "removes" in effect.flags:
        yield from (_removed(inner) for path in effect.paths() for inner in _with_files_inside(path, path))
    elif isinstance(effect, git_effects.Clean):
        yield from map(_removed, effect.paths())
    elif not isinstance(effect, effects.MakeFolder):
        yield from map(_written, effect.paths())


def _written(path: str, *, by_hand: bool = False) -> FileChange:
    return FileChange(path, "modify" if os.path.lexists(path) else "create", by_hand=by_hand)


def _removed(path: str) -> FileChange:
    return FileChange(path, "delete" if _may_exist(path) else "")


def _may_exist(path: str) -> bool:
    return UNKNOWN in path or os.path.lexists(path)


def _with_files_inside(path: str, like: str) -> list[str]:
    """`path`, and below it the files that the folder `like` has, without those that only tools make."""
    paths = [path]
    if not os.path.isdir(like) or os.path.islink(like) or is_generated(os.path.basename(like)):
        return paths
    for top, folders, files in os.walk(like):
        paths += [os.path.join(path, os.path.join(top, name)[len(like) :].lstrip(os.sep)) for name in files]
        folders[:] = [name for name in folders if name != ".git" and not is_generated(name)]
        if len(paths) > MAX_INSIDE:
            break
    return paths
