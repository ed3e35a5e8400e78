"""The syntax tree of PowerShell."""

from __future__ import annotations


class PsNode:
    pass


# Expressions


class PsText(PsNode):
    def __init__(self, value: str) -> None:
        self.value = value


class TypeName(PsNode):
    """`[IO.File]`, as `io.file`."""

    def __init__(self, name: str) -> None:
        self.name = name


class Variable(PsNode):
    def __init__(self, name: str) -> None:
        self.name = name


class Splat(Variable):
    """`@name`: a table of parameters, or a list of arguments."""


class Template(PsNode):
    """A string or a bare word with expansions in it."""

    def __init__(self, parts: list[PsNode]) -> None:
        self.parts = parts


class Block(PsNode):
    """`{ body }`. Its value is the body, not yet run."""

    def __init__(self, body: PsNode) -> None:
        self.body = body


class HashTable(PsNode):
    def __init__(self, entries: dict[str, PsNode]) -> None:
        self.entries = entries


class Prefix(PsNode):
    """A sign, a cast or `-not`, and what it applies to."""

    def __init__(self, sign: str, operand: PsNode) -> None:
        self.sign = sign
        self.operand = operand


class Operation(PsNode):
    """An index has the operator `[]`."""

    def __init__(self, operator: str, left: PsNode, right: PsNode) -> None:
        self.operator = operator
        self.left = left
        self.right = right


class Member(PsNode):
    """A property has no `arguments`."""

    def __init__(self, owner: PsNode, name: str, arguments: PsNode | None) -> None:
        self.owner = owner
        self.name = name
        self.arguments = arguments


# Commands


class ParameterName(PsNode):
    """`-Name`, or `-Name:value`."""

    def __init__(self, name: str, value: PsNode | None) -> None:
        self.name = name
        self.value = value


class PsCommand(PsNode):
    def __init__(self, words: list[PsNode]) -> None:
        self.words = words


class PsRedirected(PsNode):
    """`stream` is what stands before the `>`."""

    def __init__(self, body: PsNode, stream: str, target: PsNode, *, appends: bool) -> None:
        self.body = body
        self.stream = stream
        self.target = target
        self.appends = appends


class PsPipeline(PsNode):
    def __init__(self, stages: list[PsNode]) -> None:
        self.stages = stages


# Statements


class PsSequence(PsNode):
    """Statements, or the items of a list: either way their values follow one another."""

    def __init__(self, items: list[PsNode]) -> None:
        self.items = items


class PsArray(PsSequence):
    """`@(...)`."""


class Assignment(PsNode):
    """`operator` is what stands before the `=`."""

    def __init__(self, target: PsNode, operator: str, value: PsNode) -> None:
        self.target = target
        self.operator = operator
        self.value = value


class PsIf(PsNode):
    def __init__(self, condition: PsNode, then: PsNode, otherwise: PsNode) -> None:
        self.condition = condition
        self.then = then
        self.otherwise = otherwise


class ForEach(PsNode):
    def __init__(self, name: str, items: PsNode, body: PsNode) -> None:
        self.name = name
        self.items = items
        self.body = body


class PsJump(PsNode):
    def __init__(self, keyword: str, value: PsNode) -> None:
        self.keyword = keyword
        self.value = value


class PsFunction(PsNode):
    def __init__(self, name: str, body: PsNode) -> None:
        self.name = name
        self.body = body


class Parameters(PsNode):
    """`param(...)`: each name, with its default."""

    def __init__(self, defaults: dict[str, PsNode]) -> None:
        self.defaults = defaults


NOTHING = PsSequence([])
