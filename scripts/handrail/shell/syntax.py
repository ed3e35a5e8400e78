"""The syntax tree of Bash and zsh. A word is a list of parts."""

from __future__ import annotations

Word = list["Part"]


class Part:
    quoted = False


class Text(Part):
    def __init__(self, value: str, quoted: bool) -> None:
        self.value = value
        self.quoted = quoted


class Parameter(Part):
    """`$name`, or `${name[index] operator operand}`."""

    def __init__(
        self, name: str, quoted: bool, index: str = "", operator: str = "", operand: Word | None = None
    ) -> None:
        self.name = name
        self.quoted = quoted
        self.index = index
        self.operator = operator
        self.operand = operand or []


class ZshParameter(Parameter):
    """`${(flags)name[subscript]:modifiers operator operand}`. An `inner` expansion may stand in place of the name.

    `flags` maps each flag to its arguments, and holds the signs before the name too, such as the `=` of `${=name}`.
    """

    def __init__(self, name: str, quoted: bool) -> None:
        super().__init__(name, quoted)
        self.flags: dict[str, tuple[str, ...]] = {}
        self.inner: Word = []
        self.subscript: Word = []
        self.modifiers: list[str] = []


class Substitution(Part):
    """`$(body)` or its backquoted form."""

    def __init__(self, body: Node, quoted: bool) -> None:
        self.body = body
        self.quoted = quoted


class ProcessSubstitution(Part):
    def __init__(self, body: Node) -> None:
        self.body = body


class Opaque(Part):
    """Arithmetic and the like: its value is not worked out, but the substitutions inside it are run."""

    def __init__(self, inside: Word) -> None:
        self.inside = inside


class Array(Part):
    """The `(a b c)` of an assignment."""

    def __init__(self, items: list[Word]) -> None:
        self.items = items


class Redirect:
    """For a here-document, `target` is its body."""

    def __init__(self, descriptor: str, operator: str, target: Word) -> None:
        self.descriptor = descriptor
        self.operator = operator
        self.target = target


class Node:
    pass


class Simple(Node):
    """`spans` says where each word starts and ends in the text, if the parser was asked for that."""

    def __init__(self, assignments: list[Word], words: list[Word], redirects: list[Redirect]) -> None:
        self.assignments = assignments
        self.words = words
        self.redirects = redirects
        self.spans: list[tuple[int, int]] = []


class Redirected(Node):
    def __init__(self, body: Node, redirects: list[Redirect]) -> None:
        self.body = body
        self.redirects = redirects


class Pipeline(Node):
    def __init__(self, commands: list[Node], negated: bool) -> None:
        self.commands = commands
        self.negated = negated


class AndOr(Node):
    def __init__(self, first: Node, rest: list[tuple[str, Node]]) -> None:
        self.first = first
        self.rest = rest


class Sequence(Node):
    def __init__(self, commands: list[Node]) -> None:
        self.commands = commands


class Subshell(Node):
    """`(body)`, or a command sent to the background."""

    def __init__(self, body: Node) -> None:
        self.body = body


class If(Node):
    def __init__(self, condition: Node, then: Node, otherwise: Node) -> None:
        self.condition = condition
        self.then = then
        self.otherwise = otherwise


class While(Node):
    def __init__(self, condition: Node, body: Node) -> None:
        self.condition = condition
        self.body = body


class For(Node):
    def __init__(self, name: str, items: list[Word], body: Node) -> None:
        self.name = name
        self.items = items
        self.body = body


class Case(Node):
    """Each clause has its patterns, its body, and whether it falls through to the next."""

    def __init__(self, subject: Word, clauses: list[tuple[list[Word], Node, bool]]) -> None:
        self.subject = subject
        self.clauses = clauses


class Function(Node):
    def __init__(self, name: str, body: Node) -> None:
        self.name = name
        self.body = body


def literal(word: Word) -> str:
    """The text of a word that has no quotes or expansions, else nothing."""
    first = word[0] if len(word) == 1 else None
    return first.value if isinstance(first, Text) and not first.quoted else ""


def assigned_name(word: Word) -> str:
    """The variable that a word such as `name=value` or `name[1]+=value` sets, else nothing."""
    first = word[0] if word else None
    if not isinstance(first, Text) or first.quoted:
        return ""
    target, equals, _ = first.value.partition("=")
    name, bracket, _ = target.removesuffix("+").partition("[")
    # After an index that holds quotes or expansions, the `=` stands in a later part.
    is_later = bracket and any(isinstance(part, Text) and part.value.startswith(("]=", "]+=")) for part in word)
    return name if (equals or is_later) and name.isidentifier() else ""
