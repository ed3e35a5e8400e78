"""Follows a command to the effects that it would have, in order."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from functools import cached_property, lru_cache

from handrail.core.annotations import Struct
from handrail.core.events import Dialect
from handrail.host.environment import HOOK_ONLY_VARIABLES
from handrail.shell import UNKNOWN, UnreadableError
from handrail.shell.budget import Budget
from handrail.shell.interp import Shell
from handrail.shell.state import Command, State, Status, Stream, absolute
from handrail.simulate import effects
from handrail.simulate.call import Call, Fail, Print, Run, Script, Steps, Succeed, UnknownInput, UnmodelledEffects
from handrail.simulate.commands import dispatch
from handrail.simulate.commands.scripts import is_installed
from handrail.simulate.disk import MAX_PATH, STAND_IN_TEMP, Disk
from handrail.simulate.listing import Lister, TooManyFilesError

_NOT_INHERITED = (*HOOK_ONLY_VARIABLES, "OLDPWD")


def follow(text: str, cwd: str, dialect: Dialect = "bash", *, thorough: bool = False, during: object = None) -> Trace:
    """What a command would do if it were run in `cwd`, with this process's environment. Nothing is run or written.

    A part that cannot be read is listed in the trace's `unreadable`, and hides nothing of the other parts.

    Most commands destroy nothing, so the first pass lists no folder and asks git nothing. Only if that leaves
    something destructive in doubt, or the caller asks for it, does a `thorough` pass follow.

    Hooks that pass the same event as `during` share one trace and one deadline, and must not change the trace.
    """
    passes = _passes(text, cwd, dialect, during or object())
    return passes.thorough if thorough or passes.quick.leaves_doubt else passes.quick


class _Passes:
    def __init__(self, text: str, cwd: str, dialect: Dialect) -> None:
        if not text.isascii():  # the shell is given U+FFFD for a lone surrogate
            text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        self._program = Run(["pwsh", "-Command", text]) if dialect == "powershell" else Script(text, dialect=dialect)
        self._cwd = cwd
        # A command that sets `TMPDIR` from scratch does not count on the shell's having one.
        self._has_own_temp = any("TMPDIR" not in value[:9] for value in text.split("TMPDIR=")[1:])

    @cached_property
    def quick(self) -> Trace:
        return self._trace(Trace(Budget(), thorough=False))

    @cached_property
    def thorough(self) -> Trace:
        if not self.quick.skipped_disk:
            return self.quick
        trace = self._trace(Trace(Budget(self.quick.budget), thorough=True))
        if trace.budget.was_exhausted:  # a closer look that is cut short must not show less
            trace.effects += [effect for effect in self.quick.effects if effect.destroys]
        return trace

    def _trace(self, trace: Trace) -> Trace:
        environment = {name: value for name, value in os.environ.items() if name not in _NOT_INHERITED}
        environment.setdefault("HOME", os.path.expanduser("~"))
        if not self._has_own_temp:
            environment.setdefault("TMPDIR", environment.get("TEMP", STAND_IN_TEMP))
        trace.start(self._program, Command([], trace.disk.resolve(self._cwd), environment, Stream(), trace.output, ()))
        return trace


@lru_cache(maxsize=4)
def _passes(text: str, cwd: str, dialect: Dialect, during: object) -> _Passes:
    return _Passes(text, cwd, dialect)


class Unreadable(Struct):
    """A part of a command that was not followed, or only piece by piece. `problem` completes "because ..."."""

    text: str
    problem: str


class Trace:
    """The World of the shell: it knows the programs in `commands`, and keeps a Disk in step with their effects."""

    def __init__(self, budget: Budget, *, thorough: bool) -> None:
        self.effects: list[effects.Effect] = []
        self.commands: list[Command] = []
        self.unreadable: list[Unreadable] = []
        self.output = Stream()  # what Claude gets to see
        self.settings: dict[str, str] = {}  # what programs have been told to remember, such as a git alias
        self.disk = Disk()
        self.budget = budget
        self.has_unknown_input = False
        self.skipped_disk = False
        self._is_thorough = thorough
        self._doubtful: set[str] = set()
        self._elsewhere: Run | None = None
        self.in_stored_script = False

    @property
    def is_exact(self) -> bool:
        return self.disk.is_exact

    @property
    def leaves_doubt(self) -> bool:
        """Whether a look at the disk could change what the command is seen to destroy."""
        return self.skipped_disk and (self.has_unknown_input or any(map(_may_destroy, self.effects)))

    def may_read_disk(self) -> bool:
        """Whether to list a folder, read a file or ask git. Without that, a command's output is UNKNOWN."""
        self.skipped_disk |= not self._is_thorough
        return self._is_thorough and self.disk.is_local

    def may_test_files(self) -> bool:
        """Whether a test of files or of git would find them as they are now, and may be tried."""
        return self.may_read_disk() and self.disk.is_exact and not self.effects

    def doubt(self, paths: Iterable[str]) -> None:
        """A filter that cannot be evaluated has let these through. Deleting them counts, and copying them does not."""
        self._doubtful.update(self.disk.resolve(path, follow=False) for path in paths)

    # What the shell asks for

    def run(self, command: Command) -> Status:
        self.commands.append(command)
        identity = (*command.argv, command.cwd, command.stdin.text, self._elsewhere)
        if self.budget.is_recursion(identity):
            self.disk.mark_inexact()
            return "unsure"
        try:
            return self.budget.nested(identity, lambda: self._run(command))
        except UnreadableError as error:
            if self.budget.was_exhausted and self.budget.depth:
                raise  # the shell around it salvages the whole line
            self.skip(" ".join([*command.argv, command.stdin.text]), str(error))
            return "unsure"

    def _run(self, command: Command) -> Status:
        call = Call(command, self)
        if steps := dispatch.steps_of(command.argv[0], call):
            return self._take(steps, command)
        self.disk.mark_inexact()
        self._take(dispatch.other(call), command)
        return "unsure"

    def salvage(self, text: str, problem: str, follow: Callable[[str], object]) -> None:
        self.skip(text, problem, None if self.budget.is_on_reserve else follow)

    def skip(self, text: str, problem: str, follow: Callable[[str], object] | None = None) -> None:
        """With `follow`, only the pieces that it cannot read are skipped."""
        from handrail.simulate.salvage import follow_pieces, shows_destruction

        self.unreadable.append(Unreadable(text, problem))
        self.disk.mark_inexact()
        if follow:
            text = follow_pieces(text, lambda piece: self.budget.on_reserve(follow, piece))
        if shows_destruction(text):
            what = f"run unchecked, because {problem}"
            self.effects.append(effects.Hazard("unreadable-command", what, "simplify it"))

    def truncate(self, path: str, command: Command) -> None:
        self._record(effects.Overwrite(path), command)

    def append(self, path: str, data: Stream, command: Command) -> None:
        self._record(effects.Modify(path, data), command)

    def kind(self, path: str, follow: bool = True) -> str | None:
        return self.disk.kind(path, follow)

    def read(self, path: str) -> Stream:
        if path == os.devnull:
            return Stream()
        return Stream(self.disk.text(path) if self.may_read_disk() else UNKNOWN, {path: True})

    def script(self, path: str) -> str | None:
        """The text of a script that is worth following."""
        self.has_unknown_input |= UNKNOWN in path
        text = UNKNOWN if is_installed(path, self.disk) else self.disk.text(path)
        if text != UNKNOWN:
            return text
        self.disk.mark_inexact()
        return None

    def glob(self, pattern: str, cwd: str, options: set[str]) -> list[str] | None:
        if not self.may_read_disk() or UNKNOWN in cwd:
            return None
        try:
            return Lister(self.disk).glob(pattern, cwd, options)
        except TooManyFilesError:
            return None

    # What a program yields

    def perform(self, steps: Steps, parent: Command) -> Stream:
        command = Command(parent.argv[:1], parent.cwd, parent.environment, Stream(), Stream(), parent.branch)
        command.from_script_file = parent.from_script_file
        self._take(steps, command)
        return command.stdout

    def _take(self, steps: Steps, command: Command) -> Status:
        status: Status = "likely"
        has_printed = False
        for step in steps:
            has_printed |= isinstance(step, (Print, Run))
            if isinstance(step, effects.Effect):
                self.budget.check()
                self._record(step, command)
            elif isinstance(step, Print):
                command.stdout.add(step.data)
            elif isinstance(step, Run):
                self.budget.check()
                status = self.start(step, command)
            elif isinstance(step, Succeed):
                status = "ok"
            elif isinstance(step, Fail):
                status = "failed" if self.disk.is_exact else "unsure"
            elif isinstance(step, UnmodelledEffects):
                status = "unsure"
                self.disk.mark_inexact()
            elif isinstance(step, UnknownInput):
                self.has_unknown_input = True
                self.disk.mark_inexact()
        if not has_printed:
            command.stdout.add(Stream(UNKNOWN, _inputs(command)))
        return status

    def start(self, run: Run, parent: Command) -> Status:
        environment = {**({"HOME": "/~"} if run.on else parent.environment), **run.variables}
        cwd = run.cwd or ("/~" if run.on else parent.cwd)
        command = Command(run.argv, cwd, environment, run.stdin or parent.stdin, parent.stdout, parent.branch)
        command.from_script_file = parent.from_script_file
        outer = self.disk, self._elsewhere, self.in_stored_script
        if run.on:
            self.disk, self._elsewhere = Disk(is_local=False), run
        try:
            if not isinstance(run, Script):
                return self.run(command) if run.argv else "likely"
            self.in_stored_script |= run.from_script_file and UNKNOWN not in "".join(run.argv)
            state = State(cwd, environment, run.argv, run.dialect)
            state.from_script_file = parent.from_script_file or run.from_script_file
            shell = Shell(self, state, self.budget, command.stdin, command.stdout, command.branch)
            return shell.enter(run.text, run.argv, lambda: shell.main(run.text, with_spans=not parent.argv))
        finally:
            self.disk, self._elsewhere, self.in_stored_script = outer

    def _record(self, effect: effects.Effect, command: Command) -> None:
        effect.branch, effect.from_script_file = command.branch, command.from_script_file
        effect.place = len(self.commands)
        if isinstance(effect, effects.FileEffect):
            if effect.path == "/dev/null" or len(effect.path) > MAX_PATH:  # the system refuses so long a path
                return
            self._resolve(effect)
            if isinstance(effect, effects.Copy) and effect.source in self._doubtful:
                effect.branch += (-len(self.effects),)  # a branch of its own
                self.disk.apply(effects.Copy(effect.source, effect.path))
            else:
                self.disk.apply(effect)
        if self._elsewhere and not isinstance(effect, effects.Hazard):
            from handrail.simulate.commands.remotes import as_hazards

            if not self._elsewhere.throwaway:
                self.effects += as_hazards(effect, self._elsewhere.on)
        elif self.in_stored_script and _is_vague(effect):
            self.has_unknown_input = True
        else:
            self.effects.append(effect)

    def _resolve(self, effect: effects.FileEffect) -> None:
        if effect.path.startswith(f"{STAND_IN_TEMP}/.."):  # where that leads depends on the real folder
            effect.path = effect.path.replace(f"{STAND_IN_TEMP}/..", UNKNOWN)
        effect.path = self.disk.resolve(effect.path, effect.follows_link)
        if isinstance(effect, effects.Copy):
            effect.source = self.disk.resolve(effect.source, effect.follows_link)
        if isinstance(effect, effects.Modify) and effect.added:
            sources = {self.disk.resolve(path): whole for path, whole in effect.added.sources.items()}
            sources.update(dict.fromkeys(self._doubtful.intersection(sources), False))
            effect.added = Stream(effect.added.text, sources)


def _inputs(command: Command) -> dict[str, bool]:
    """The files that a program's output may be made from: those piped to it, and any that it is given."""
    named = (absolute(word, command.cwd) for word in command.argv[1:20] if word[:1] != "-" and len(word) < 300)
    return dict.fromkeys([*command.stdin.sources, *named], False)


def _may_destroy(effect: effects.Effect) -> bool:
    """An edit in place of files with any ending may reach git's own."""
    return effect.destroys or (isinstance(effect, effects.EditInPlace) and effect.path.endswith(UNKNOWN))


def _is_vague(effect: effects.Effect) -> bool:
    """Whether a target is unknown, in the way that the scratch files of any real script are.

    `"$DIR"/*` is not that: were the variable empty, it would be everything.
    """
    if isinstance(effect, effects.Hazard):
        return effect.rule == "unknown-target"
    if not isinstance(effect, effects.FileEffect):
        return False
    return effect.path.startswith(UNKNOWN) and effect.path not in (f"{UNKNOWN}/", f"{UNKNOWN}/{UNKNOWN}")
