"""Follows a syntax tree as Bash or zsh would, and tells a World of each program and redirection.

Where a condition cannot be decided, both ways are followed, each on a branch of its own.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Hashable
from fnmatch import fnmatchcase

from handrail.shell import UNKNOWN, UnreadableError, expand, syntax
from handrail.shell.budget import Budget
from handrail.shell.builtins import BUILTINS, DECLARATIONS, ZSH_BUILTINS
from handrail.shell.dialects import Lines, parse
from handrail.shell.state import Branch, Command, Jump, State, Status, Stream, World, absolute, until
from handrail.shell.syntax import Node, Redirect, Word

MAX_ROUNDS = 1_000

_NOTHING = syntax.Sequence([])
_NEGATION: dict[Status, Status] = {"ok": "failed", "failed": "ok"}
_ANY_JUMP = ("exit", "return", "break", "continue", "error")


class Shell:
    def __init__(
        self, world: World, state: State, budget: Budget, stdin: Stream, stdout: Stream, branch: Branch = ()
    ) -> None:
        self.world = world
        self.state = state
        self.budget = budget
        self.stdin = stdin
        self.stdout = stdout
        self.branch = branch
        self.pipes: dict[str, Stream] = {}  # the outputs of process substitutions, by file name
        self.locals: dict[str, list[str] | None] = {}  # the values that the running function hides
        self.missing_folder = ""  # where the last command, a `cd`, leads if that folder exists by then
        self.may_be_refused = False  # whether zsh runs the current command only if a file appears that is missing now
        self.builtins = ZSH_BUILTINS if state.dialect == "zsh" else BUILTINS
        self._is_tested = False  # whether a failure here is looked at, so that `set -e` ignores it
        self._jumps_passed = 0  # those that may or may not have been taken

    def zsh(self) -> expand.ZshExpansions:
        """Loaded only for a word that needs it."""
        from handrail.shell.zsh import expand as expansions

        return expansions

    def main(self, script: Node | str, *, with_spans: bool = False) -> Status:
        """Run a whole script, then its exit trap."""
        status = self.run_until(_ANY_JUMP, script, with_spans)
        if trap := self.state.exit_trap:
            self.state.exit_trap = ""
            self.enter(trap, [], lambda: self.main(trap))
        return status

    def run_text(self, text: str, with_spans: bool = False) -> Status:
        """Run as much of a text as can be read, and leave the rest to the World to salvage."""
        lines = Lines(text, self.state.dialect, with_spans=with_spans)
        status: Status = "ok"
        for start, node in lines.commands:
            try:
                status = self.run(node)
            except Jump as jump:
                if jump.kind != "error":
                    raise
                return jump.status
            except UnreadableError as error:
                return self._salvage(text[start:], str(error))
            except RecursionError:
                return self._salvage(text[start:], "it is nested too deeply")
        return self._salvage(text[lines.unread_from :], lines.problem) if lines.problem else status

    def _salvage(self, text: str, problem: str) -> Status:
        branch = (*self.branch, self.budget.steps)  # nothing says that a piece is really run
        child = Shell(self.world, self.state.copy(), self.budget, Stream(UNKNOWN), self.stdout, branch)
        child.state.options.discard("errexit")
        self.world.salvage(text, problem, lambda piece: child.run_until(_ANY_JUMP, parse(piece, self.state.dialect)))
        return "unsure"

    def enter(self, code: Hashable, arguments: list[str], work: Callable[[], Status]) -> Status:
        """Follow a function or a text, unless it has been followed often enough."""
        call = (code, *arguments, self.state.cwd)
        if self.budget.is_recursion(call):
            return "unsure"
        if self.budget.may_repeat(code):
            return self.budget.nested(call, work)
        self.world.skip(" ".join(arguments), "following it takes too many steps")
        return "unsure"

    def run_until(self, jumps: tuple[str, ...], code: Node | str, with_spans: bool = False) -> Status:
        """Code that may have been left on the way has no sure status."""
        passed = self._jumps_passed
        status = until(jumps, lambda: self.run_text(code, with_spans) if isinstance(code, str) else self.run(code))
        return status if self._jumps_passed == passed else "likely" if status in ("ok", "likely") else "unsure"

    def capture(self, node: Node) -> Stream:
        if isinstance(node, syntax.Simple) and node.redirects and not node.words:  # `$(<file)`
            node = syntax.Simple(node.assignments, [[syntax.Text("cat", False)]], node.redirects)
        output = Stream()
        self._subshell(node, self.stdin, output)
        return output

    def read(self, name: str) -> Stream:
        return self.pipes.get(name) or self.world.read(absolute(name, self.state.cwd))

    def run(self, node: Node) -> Status:
        self.budget.step()
        if isinstance(node, syntax.Simple):
            return self._run_simple(node)
        if isinstance(node, syntax.Sequence):
            status: Status = "ok"
            for command in node.commands:
                status = self.run(command)
            return status
        if isinstance(node, syntax.AndOr):
            return self._run_and_or(node)
        if isinstance(node, syntax.Pipeline):
            return self._run_pipeline(node)
        if isinstance(node, syntax.Subshell):
            return self._subshell(node.body, self.stdin, self.stdout)
        if isinstance(node, syntax.Redirected):
            return self._with_redirects(node.redirects, lambda: self.run(node.body))
        if isinstance(node, syntax.Function):
            self.state.functions[node.name] = node.body
            return "ok"
        if isinstance(node, syntax.If):
            return _if(node, self)
        if isinstance(node, syntax.Case):
            return _case(node, self)
        assert isinstance(node, (syntax.While, syntax.For))
        return until(("break",), lambda: _while(node, self) if isinstance(node, syntax.While) else _for(node, self))

    # Lists and conditions

    def _subshell(self, node: Node, stdin: Stream, stdout: Stream) -> Status:
        child = Shell(self.world, self.state.copy(), self.budget, stdin, stdout, self.branch)
        child.state.exit_trap = ""
        return child.main(node)

    def _run_pipeline(self, node: syntax.Pipeline) -> Status:
        *feeders, last = node.commands
        flowing = self.stdin
        for command in feeders:
            source, flowing = flowing, Stream()
            self._subshell(command, source, flowing)
        if not feeders:
            status = self.test(last)
        elif self.state.dialect == "zsh":  # which runs the last command itself
            outer, self.stdin = self.stdin, flowing
            try:
                status = self.test(last)
            finally:
                self.stdin = outer
        else:
            status = self._subshell(last, flowing, self.stdout)
        if node.negated:
            status, self.missing_folder = _NEGATION.get(status, "unsure"), ""
        return status

    def test(self, node: Node) -> Status:
        """Run a command whose failure is looked at."""
        was_tested, self._is_tested = self._is_tested, True
        try:
            return self.run(node)
        finally:
            self._is_tested = was_tested

    def _run_and_or(self, node: syntax.AndOr) -> Status:
        """After an unsure command, `&&` leads onto a branch, and `||` may or may not be taken.

        A `cd` to a folder that is missing so far counts as done on the `&&` side, and as failed on the `||` side.
        """
        branch, folder_if_failed = self.branch, ""
        status = self.test(node.first)
        try:
            for operator, command in node.rest:
                hoped_for = self.missing_folder
                if status == ("failed" if operator == "&&" else "ok"):
                    continue
                if status in ("ok", "failed"):
                    status = self.test(command)
                elif (status, operator) == ("likely", "&&"):
                    status = self._doubted(command, at_best="likely")
                elif operator == "&&":
                    if hoped_for:
                        folder_if_failed, self.state.cwd = folder_if_failed or self.state.cwd, hoped_for
                    self.branch += (self.budget.steps,)
                    status = self._doubted(command, at_best="unsure")
                else:
                    self.branch = branch
                    self.state.cwd, folder_if_failed = folder_if_failed or self.state.cwd, ""
                    comes_back, *_ = self.either([command] if hoped_for else [command, _NOTHING])
                    if not comes_back:  # as after `cd x || exit`
                        self.state.cwd = hoped_for or self.state.cwd
                    status = "likely"
        finally:
            self.branch = branch
            self.state.cwd = folder_if_failed or self.state.cwd
        return status

    def _doubted(self, node: Node, *, at_best: Status) -> Status:
        """Run a command that is reached if all goes well. What it sets is kept, but its `exit` hides nothing later."""
        try:
            return status if (status := self.test(node)) in ("failed", "unsure") else at_best
        except Jump:
            self._jumps_passed += 1
            return "unsure"

    def either(self, choices: list[Node]) -> list[bool]:
        """Follow each choice from the same state, and tell which ones come back."""
        start, branch = self.state, self.branch
        ends: list[State | None] = []
        for choice in choices:
            self.state, self.branch = start.copy(), (*branch, self.budget.steps)
            try:
                self.test(choice)
                ends.append(self.state)
            except Jump as jump:
                self._jumps_passed += 1
                ends.append(None if jump.kind == "exit" else self.state)
        self.state, *others = [end for end in ends if end] or [start]
        self.branch = branch
        for other in others:
            self.state.merge(other)
        return [end is not None for end in ends]

    # Commands

    def _run_simple(self, node: syntax.Simple) -> Status:
        name, branch = syntax.literal(node.words[0]) if node.words else "", self.branch
        self.may_be_refused = False
        try:
            argv = self._arguments(name, node.words)
        except Jump as jump:  # zsh carries on only after a program, which it would have started in another process
            if jump.kind != "error" or name in self.state.functions or name in (*self.builtins, "echo"):
                raise
            return self._conclude("failed")
        before = self.state.variables.copy() if node.assignments else {}
        assigned = [self.assign(word) for word in node.assignments]
        self.missing_folder = ""
        if self.may_be_refused:
            self.branch += (self.budget.steps,)
        try:
            status = self._with_redirects(node.redirects, lambda: self.execute(argv, assigned, node.spans))
        finally:
            self.branch = branch
        for variable in assigned if argv else []:
            self.restore(variable, before.get(variable))
        return self._conclude(status)

    def _arguments(self, name: str, words: list[Word]) -> list[str]:
        if name in DECLARATIONS:
            return [self._declared(word, name) for word in words]
        if name in ("[[", "(("):
            return [expand.text(word, self) for word in words]
        if name != "noglob":
            return expand.fields(words, self)
        options = self.state.options
        self.state.options = options | {"noglob"}
        try:
            return expand.fields(words, self)
        finally:
            self.state.options = options

    def _conclude(self, status: Status) -> Status:
        if "errexit" in self.state.options and not self._is_tested:
            self.state.cwd = self.missing_folder or self.state.cwd
            if status == "failed":
                raise Jump("exit", status)
        return status

    def _declared(self, word: Word, builtin: str) -> str:
        name = syntax.assigned_name(word)
        if name and builtin != "export":
            self.locals.setdefault(name, self.state.variables.get(name))
        return self.assign(word) if name else expand.text(word, self)

    def assign(self, word: Word) -> str:
        name, last = syntax.assigned_name(word), word[-1]
        target, _, value = expand.text(word[:-1] if isinstance(last, syntax.Array) else word, self).partition("=")
        appends = target.endswith("+")
        if "[" in target or target == UNKNOWN:
            items = [UNKNOWN]
        elif isinstance(last, syntax.Array):
            kept = self.state.lookup(name) if appends else None
            items = [*(kept or []), *expand.fields(last.items, self)]
        elif appends and self.state.dialect == "zsh" and name in self.state.arrays:
            items = [*self.state.variables.get(name, []), value]
        else:
            items = [self.state.value(name, "") + value if appends else value]
        self.state.arrays.discard(name)
        if isinstance(last, syntax.Array) or len(items) > 1:
            self.state.arrays.add(name)
        self.state.variables[name] = items if sum(map(len, items)) + len(items) <= expand.MAX_VALUE else [UNKNOWN]
        return name

    def restore(self, name: str, items: list[str] | None) -> None:
        self.state.variables.pop(name, None)
        if items is not None:
            self.state.variables[name] = items

    def execute(self, argv: list[str], assigned: list[str], spans: list[tuple[int, int]] | None = None) -> Status:
        if not argv:
            return "likely"
        if body := self.state.functions.get(argv[0]):
            return self.enter(body, argv[1:], lambda: self._call(body, argv[1:]))
        if argv[0] in self.builtins:
            return self.builtins[argv[0]](self, argv)
        command = self.command(argv, assigned)
        command.spans = spans or []
        return self.world.run(command)

    def command(self, argv: list[str], assigned: list[str]) -> Command:
        environment = self.state.for_children() | {name: self.state.value(name) for name in assigned}
        # A program that is handed `<(...)` reads it much as it would its input.
        stdin = next((self.pipes[name] for name in argv if name in self.pipes), self.stdin)
        command = Command(argv, self.state.cwd, environment, stdin, self.stdout, self.branch)
        command.from_script_file = self.state.from_script_file
        return command

    def _call(self, body: Node, arguments: list[str]) -> Status:
        outer_arguments, outer_locals = self.state.arguments, self.locals
        self.state.arguments, self.locals = [outer_arguments[0], *arguments], {}
        try:
            return self.run_until(("return",), body)
        finally:
            for name, hidden in self.locals.items():
                self.restore(name, hidden)
            self.state.arguments, self.locals = outer_arguments, outer_locals

    # Redirections

    def _with_redirects(self, redirects: list[Redirect], work: Callable[[], Status]) -> Status:
        """Point the input and output elsewhere for the length of one command."""
        if not redirects:
            return work()  # what `read` takes from the input stays taken
        stdin, stdout = self.stdin, self.stdout
        written: list[tuple[str, Stream]] = []
        try:
            for redirect in redirects:
                if redirect.operator.startswith("<"):
                    self._redirect_input(redirect)
                else:
                    written += self._redirect_output(redirect, is_first=self.stdout is stdout)
            return work()
        finally:
            self.stdin, self.stdout = stdin, stdout
            for path, data in written:
                self.world.append(path, data, self.command([], []))

    def _redirect_input(self, redirect: Redirect) -> None:
        target = expand.text(redirect.target, self)
        if redirect.descriptor not in ("", "0"):
            return
        if redirect.operator.startswith("<<"):
            self.stdin = Stream(target + "\n" if redirect.operator == "<<<" else target)
        else:
            self.stdin = Stream(UNKNOWN) if redirect.operator == "<&" else self.read(target)

    def _redirect_output(self, redirect: Redirect, *, is_first: bool) -> list[tuple[str, Stream]]:
        """Returns the files that it opens, each with the stream that will fill it."""
        targets = expand.fields([redirect.target], self)
        is_shared = self.state.dialect == "zsh"  # which writes to every target
        data = Stream(UNKNOWN)
        if redirect.descriptor in ("", "1"):
            data = self.stdout = self.stdout if is_shared and not is_first else Stream()
        names = [name for name in (targets if is_shared else targets[:1]) if name]
        if redirect.operator == ">&":
            names = [name for name in names if not name.isdigit() and name != "-"]
        paths = [absolute(name, self.state.cwd) for name in names]
        is_refused = "noclobber" in self.state.options and redirect.operator != ">|"
        for path in [] if is_refused or redirect.operator.endswith(">>") else paths:
            self.world.truncate(path, self.command([], []))
        return [(path, data) for path in paths]


# `if`, `case` and loops


def _if(node: syntax.If, shell: Shell) -> Status:
    status = shell.test(node.condition)
    if status in ("ok", "failed"):
        return shell.run(node.then if status == "ok" else node.otherwise)
    if shell.missing_folder:
        cwd, shell.state.cwd = shell.state.cwd, shell.missing_folder
        shell.either([node.then])
        shell.state.cwd = cwd
        return shell.run(node.otherwise)
    shell.either([node.then, node.otherwise])
    return "likely"


def _case(node: syntax.Case, shell: Shell) -> Status:
    subject = expand.text(node.subject, shell)
    possible: list[Node] = []
    for place, (words, _, _) in enumerate(node.clauses):
        patterns = [expand.pattern(word, shell) for word in words]
        is_match = any(fnmatchcase(subject, pattern) for pattern in patterns)
        if is_match or UNKNOWN in subject + "".join(patterns):
            possible.append(_from_clause(node, place))
        if is_match:
            break
    else:
        possible.append(_NOTHING)
    if len(possible) == 1:
        return shell.run(possible[0])
    shell.either(possible)
    return "likely"


def _from_clause(node: syntax.Case, place: int) -> Node:
    bodies = []
    for _, body, falls_through in node.clauses[place:]:
        bodies.append(body)
        if not falls_through:
            break
    return syntax.Sequence(bodies)


def _while(node: syntax.While, shell: Shell) -> Status:
    previous, previous_input = shell.state.copy(), None
    rounds = 0  # a round that reads a line brings the end nearer, and does not count
    while rounds < MAX_ROUNDS and shell.budget.may_repeat(node):
        status = shell.test(node.condition)
        has_read = shell.stdin.text != previous_input
        if status == "failed" or (not has_read and vars(shell.state) == vars(previous)):
            return "ok"
        if status != "ok":
            shell.either([node.body, _NOTHING])
            return "likely"
        previous, previous_input = shell.state.copy(), shell.stdin.text
        rounds = 0 if has_read else rounds + 1
        shell.run_until(("continue",), node.body)
    # One last round stands for all that are left.
    shell.state.merge(previous)
    shell.stdin = Stream(_any_of(shell.stdin.text.splitlines()), shell.stdin.sources)
    shell.test(node.condition)
    shell.either([node.body, _NOTHING])
    return "likely"


def _for(node: syntax.For, shell: Shell) -> Status:
    def run_round(item: str) -> None:
        shell.state.variables[node.name] = [item]
        shell.run_until(("continue",), node.body)

    pending = expand.fields(node.items, shell)[::-1]
    while pending and not shell.budget.is_spent:
        run_round(pending.pop())
    # Few rounds are left. They go to the items nearest the root, with which a delete would do the most harm.
    pending.sort(key=lambda item: os.path.normpath(absolute(item, shell.state.cwd)).count(os.sep), reverse=True)
    while pending and shell.budget.may_repeat(node):
        run_round(pending.pop())
    if pending:
        run_round(_any_of(pending))
    return "likely"


def _any_of(items: list[str]) -> str:
    """One value that stands for all of these: how they all start and end, with UNKNOWN in between."""
    if len(items) < 2:
        return "".join(items)
    start = os.path.commonprefix(items)  # noqa: RUF071
    end = os.path.commonprefix([item[len(start) :][::-1] for item in items])  # noqa: RUF071
    return start + UNKNOWN + end[::-1]
