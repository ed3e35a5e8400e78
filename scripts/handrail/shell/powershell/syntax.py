"""The syntax tree of PowerShell."""

from __future__ import annotations

from handrail.core.annotations import Struct


class PsNode(Struct):
    pass


# Expressions


class Constant(PsNode):
    """A text or a number. For a script block it is the body, not yet run."""

    value: str | PsNode


class TypeName(Constant):
    """`[System.IO.File]`, as `[io.file]`."""


class Variable(PsNode):
    name: str


class Splat(Variable):
    """`@name`: a table of parameters, or a list of arguments."""


class Template(PsNode):
    """A string or a bare word with expansions in it."""

    parts: list[PsNode]


class HashTable(PsNode):
    entries: dict[str, PsNode]


class Prefix(PsNode):
    """A sign, a cast or `-not`, and what it applies to."""

    sign: str
    operand: PsNode


class Operation(PsNode):
    """An index has the operator `[]`."""

    operator: str
    left: PsNode
    right: PsNode


class Member(PsNode):
    """A property has no `arguments`."""

    owner: PsNode
    name: str
    arguments: PsNode | None


# Commands


class ParameterName(PsNode):
    """`-Name`, or `-Name:value`."""

    name: str
    value: PsNode | None


class PsCommand(PsNode):
    words: list[PsNode]


class PsRedirected(PsNode):
    """`stream` is what stands before the `>`."""

    body: PsNode
    stream: str
    target: PsNode
    appends: bool


class PsPipeline(PsNode):
    stages: list[PsNode]


# Statements


class PsSequence(PsNode):
    """Statements, or the items of a list: either way their values follow one another."""

    items: list[PsNode]


class PsArray(PsSequence):
    """`@(...)`."""


class Assignment(PsNode):
    """`operator` is what stands before the `=`."""

    target: PsNode
    operator: str
    value: PsNode


class PsIf(PsNode):
    condition: PsNode
    then: PsNode
    otherwise: PsNode


class ForEach(PsNode):
    name: str
    items: PsNode
    body: PsNode


class PsJump(PsNode):
    keyword: str
    value: PsNode


class PsFunction(PsNode):
    name: str
    body: PsNode


class Parameters(PsNode):
    """`param(...)`: each name, with its default."""

    defaults: dict[str, PsNode]


NOTHING = PsSequence([])
