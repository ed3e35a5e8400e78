"""Follows a PowerShell syntax tree, and hands each command to a PsWorld. A test in doubt goes both ways."""

from __future__ import annotations

from handrail.core.annotations import Protocol, Union
from handrail.shell import UNKNOWN, UnreadableError
from handrail.shell.budget import Budget
from handrail.shell.powershell import syntax, values
from handrail.shell.powershell.parser import parse
from handrail.shell.powershell.syntax import PsNode
from handrail.shell.powershell.values import PsParameter, Values, text, truth

Arguments = list[Union[Values, PsParameter]]


class PsWorld(Protocol):
    def variable(self, name: str) -> str:
        """Called for a variable that the script has not set: an automatic one, or one of `env:`."""

    def run(self, name: str, arguments: Arguments, piped: Values | None) -> Values:
        """Called for a command that is no function of the script's. `piped` is None at a pipeline's start."""

    def call(self, owner: str, method: str, arguments: Values) -> Values:
        """Called for a method of a file, or of a type, whose name is then in brackets."""

    def redirect(self, target: str, data: Values, *, append: bool) -> None:
        """Called for `>` and `>>`, after the command has run."""


_CONSTANTS: dict[str, Values] = {"true": [True], "false": [False], "null": []}
_READ_ONLY = (*_CONSTANTS, "home", "pid", "host", "pshome")


class _Return(BaseException):
    """Leaves a function, a script, or one round of a loop."""

    def __init__(self, output: Values) -> None:
        self.output = output


class Interpreter:
    def __init__(self, host: PsWorld, budget: Budget) -> None:
        self.variables: dict[str, Values] = dict(_CONSTANTS)
        self.is_in_doubt = False  # whether the current command depends on a test that could not be decided
        self._host = host
        self._functions: dict[str, PsNode] = {}
        self._arguments: Arguments = []
        self._arrays: set[str] = set()
        self._budget = budget

    def run(self, script: str, arguments: Arguments | None = None) -> Values:
        try:
            return self._invoke(parse(script), arguments or [])
        except RecursionError:
            raise UnreadableError("it is nested too deeply") from None

    def apply(self, block: PsNode, item: object) -> Values:
        """Run a script block for one item of a pipeline."""
        outer, self.variables["_"] = self.variables.get("_", []), [item]
        result = self._invoke(block, [])
        self.variables["_"] = outer
        return result

    def _invoke(self, body: PsNode, arguments: Arguments) -> Values:
        self._budget.step()
        self._arguments = arguments
        try:
            return self._evaluate(body)
        except _Return as jump:
            return jump.output

    def _evaluate(self, node: PsNode, piped: Values | None = None) -> Values:
        if isinstance(node, syntax.Constant):
            return [node.value]
        self._budget.check()
        result = self._statement(node, piped)
        return result if len(result) <= values.MAX_LENGTH else [UNKNOWN]

    # Statements

    def _statement(self, node: PsNode, piped: Values | None) -> Values:
        if isinstance(node, syntax.PsSequence):
            return self._sequence(node)
        if isinstance(node, syntax.PsPipeline):
            for stage in node.stages:
                piped = self._evaluate(stage, piped)
            return piped or []
        if isinstance(node, syntax.PsCommand):
            return self._command(node, piped)
        if isinstance(node, syntax.PsRedirected):
            return self._redirected(node, piped)
        if isinstance(node, syntax.PsIf):
            return self._if(node)
        if isinstance(node, syntax.ForEach):
            return self._for_each(node)
        if isinstance(node, syntax.PsJump):
            return self._jump(node)
        if isinstance(node, syntax.PsFunction):
            self._functions[node.name.lower()] = node.body
        elif isinstance(node, syntax.Parameters):
            self._bind(node.defaults)
        elif isinstance(node, syntax.Assignment):
            self._assign(node)
        else:
            return self._expression(node)
        return []

    def _sequence(self, node: syntax.PsSequence) -> Values:
        output: Values = []
        try:
            for item in node.items:
                output += self._evaluate(item)
        except _Return as jump:
            raise _Return(output + jump.output) from None
        return output

    def _if(self, node: syntax.PsIf) -> Values:
        holds = truth(self._evaluate(node.condition))
        if holds is not None:
            return self._evaluate(node.then if holds else node.otherwise)
        before, was_in_doubt = dict(self.variables), self.is_in_doubt
        self.is_in_doubt = True
        output = self._evaluate(node.then)
        first, self.variables = self.variables, before
        output += self._evaluate(node.otherwise)
        self.is_in_doubt = was_in_doubt
        for name, value in first.items():
            self.variables[name] = value if self.variables.get(name, value) == value else [UNKNOWN]
        return output

    def _for_each(self, node: syntax.ForEach) -> Values:
        output = []
        for item in self._evaluate(node.items):
            self.variables[node.name.lower()] = [item]
            output += self._invoke(node.body, [])
        return output

    def _jump(self, node: syntax.PsJump) -> Values:
        output = self._evaluate(node.value)
        if self.is_in_doubt or node.keyword == "break":  # which may end only a `while` or a `switch`
            return output
        raise _Return(output)

    def _bind(self, defaults: dict[str, PsNode]) -> None:
        given: dict[str, Values] = {}
        unnamed, pending = [], ""
        for argument in self._arguments:
            if isinstance(argument, PsParameter):
                pending = next((name for name in defaults if name.lower().startswith(argument.name.lower())), "")
                given[pending] = [True]
                if argument.value is not None:
                    given[pending], pending = argument.value, ""
            elif pending:
                given[pending], pending = argument, ""
            else:
                unnamed.append(argument)
        given.update(zip([name for name in defaults if name not in given], unnamed))
        for name, default in defaults.items():
            self.variables[name.lower()] = given[name] if name in given else self._evaluate(default)

    def _assign(self, node: syntax.Assignment) -> None:
        target, value = node.target, self._evaluate(node.value)
        while isinstance(target, syntax.Prefix):
            target = target.operand
        if isinstance(target, syntax.Variable) and (name := _plain(target.name)) not in _READ_ONLY:
            old = self._variable(name)
            if node.operator == "+" and name in self._arrays:
                value = old + value
            elif node.operator:
                value = values.operate(node.operator, old, value)
            elif _is_array(node.value):
                self._arrays.add(name)
            else:
                self._arrays.discard(name)
            self.variables[name] = value

    def _redirected(self, node: syntax.PsRedirected, piped: Values | None) -> Values:
        output = self._evaluate(node.body, piped)
        is_output = node.stream in ("", "1", "*")
        if name := text(self._evaluate(node.target)):
            self._host.redirect(name, output if is_output else [UNKNOWN], append=node.appends)
        return [] if is_output else output

    def _command(self, node: syntax.PsCommand, piped: Values | None) -> Values:
        program, *arguments = [argument for word in node.words for argument in self._argument(word)] or [[UNKNOWN]]
        if isinstance(program, PsParameter) or not program:
            return []
        body = program[0] if isinstance(program[0], PsNode) else self._functions.get(text(program).lower())
        given = [value for argument in arguments if isinstance(argument, list) for value in argument]
        call = (body or text(program), text(given), text(piped or []))
        if self._budget.is_recursion(call):
            return [UNKNOWN]
        if not body:
            return self._budget.nested(call, lambda: self._host.run(text(program), arguments, piped))
        self.variables["args"] = given
        return self._budget.nested(call, lambda: self._invoke(body, arguments))

    def _argument(self, word: PsNode) -> Arguments:
        if isinstance(word, syntax.ParameterName):
            return [PsParameter(word.name, self._evaluate(word.value) if word.value else None)]
        items = self._evaluate(word)
        if not isinstance(word, syntax.Splat):
            return [items]
        if items and isinstance(items[0], dict):
            return [PsParameter(name, value) for name, value in items[0].items()]
        return [[item] for item in items]

    # Expressions

    def _expression(self, node: PsNode) -> Values:
        if isinstance(node, syntax.Variable):
            return self._variable(_plain(node.name))
        if isinstance(node, syntax.Template):
            return [text(["".join(text(self._evaluate(part)) for part in node.parts)])]
        if isinstance(node, syntax.HashTable):
            return [{key: self._evaluate(value) for key, value in node.entries.items()}]
        if isinstance(node, syntax.Prefix):
            return values.prefixed(node.sign, self._evaluate(node.operand))
        if isinstance(node, syntax.Operation):
            return values.operate(node.operator, self._evaluate(node.left), self._evaluate(node.right))
        assert isinstance(node, syntax.Member)
        return self._member(node)

    def _variable(self, name: str) -> Values:
        return list(self.variables[name]) if name in self.variables else [self._host.variable(name)]

    def _member(self, node: syntax.Member) -> Values:
        owners, arguments = self._evaluate(node.owner), self._evaluate(node.arguments) if node.arguments else None
        output: Values = []
        for owner in owners:
            is_hosts = isinstance(owner, values.Item) or isinstance(node.owner, syntax.TypeName)
            if is_hosts and arguments is not None and node.name != "tostring":
                output += self._host.call(text([owner]), node.name, arguments)
            else:
                output += values.member(owner, node.name, arguments)
        return output


def _is_array(node: PsNode) -> bool:
    """Whether a value is written as `@(...)`, which a list of one value does not show."""
    return isinstance(node, syntax.PsPipeline) and isinstance(node.stages[0], syntax.PsArray)


def _plain(name: str) -> str:
    name = name.lower().removeprefix("script:").removeprefix("global:").removeprefix("local:")
    return "_" if name == "psitem" else name
