"""The syntax tree of Bash and zsh. A word is a list of parts."""

from __future__ import annotations

from handrail.core.annotations import Struct

Word = list["Part"]


class Part(Struct):
    quoted = False


class Text(Part):
    value: str
    quoted: bool


class Parameter(Part):
    """`$name`, or `${name[index] operator operand}`."""

    name: str
    quoted: bool
    index: str = ""
    operator: str = ""
    operand: Word = []  # noqa: RUF012 (it is replaced, and never changed)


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

    body: Node
    quoted: bool


class ProcessSubstitution(Part):
    body: Node


class Opaque(Part):
    """Arithmetic and the like: its value is not worked out, but the substitutions inside it are run."""

    inside: Word


class Array(Part):
    """The `(a b c)` of an assignment."""

    items: list[Word]


class Redirect(Struct):
    """For a here-document, `target` is its body."""

    descriptor: str
    operator: str
    target: Word


class Node(Struct):
    pass


class Simple(Node):
    assignments: list[Word]
    words: list[Word]
    redirects: list[Redirect]
    spans: list[tuple[int, int]] | None = None  # where each word starts and ends, if the parser was asked for that


class Redirected(Node):
    body: Node
    redirects: list[Redirect]


class Pipeline(Node):
    commands: list[Node]
    negated: bool


class AndOr(Node):
    first: Node
    rest: list[tuple[str, Node]]


class Sequence(Node):
    commands: list[Node]


class Subshell(Node):
    """`(body)`, or a command sent to the background."""

    body: Node


class If(Node):
    condition: Node
    then: Node
    otherwise: Node


class While(Node):
    condition: Node
    body: Node


class For(Node):
    name: str
    items: list[Word]
    body: Node


class Case(Node):
    """Each clause has its patterns, its body, and whether it falls through to the next."""

    subject: Word
    clauses: list[tuple[list[Word], Node, bool]]


class Function(Node):
    name: str
    body: Node


def bare(word: Word) -> str:
    """The text of a word that stands outside its quotes and expansions."""
    return "".join([part.value for part in word if isinstance(part, Text) and not part.quoted])


def literal(word: Word) -> str:
    """The text of a word that has no quotes or expansions, else nothing."""
    return bare(word) if len(word) == 1 else ""


def assigned_name(word: Word) -> str:
    """The variable that a word such as `name=value` or `name[1]+=value` sets, else nothing."""
    target, equals, _ = bare(word[:1]).partition("=")
    name, bracket, _ = target.removesuffix("+").partition("[")
    # After an index that holds quotes or expansions, the `=` stands in a later part.
    is_later = bracket and any(isinstance(part, Text) and part.value.startswith(("]=", "]+=")) for part in word)
    return name if (equals or is_later) and name.isidentifier() else ""
