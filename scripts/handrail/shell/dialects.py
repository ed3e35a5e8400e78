"""Reads a text as Bash or as zsh."""

from handrail.shell import UnreadableError
from handrail.shell.parser import Parser
from handrail.shell.syntax import Node
from handrail.shell.words import SyntaxProblemError


def parse(text: str, dialect: str = "bash") -> Node:
    """Raises UnreadableError, and nothing else, on bad syntax or past a limit."""
    return _parser(dialect)(text).script()


def _parser(dialect: str) -> type[Parser]:
    if dialect != "zsh":
        return Parser
    from handrail.shell.zsh.parser import ZshParser

    return ZshParser


class Lines:
    """A text as a shell takes it: a line at a time, so that those before a syntax error are run.

    `commands` has each line's place in the text, and its tree. If there is a `problem`, they end at `unread_from`.
    """

    def __init__(self, text: str, dialect: str, *, with_spans: bool = False) -> None:
        self.commands: list[tuple[int, Node]] = []
        self.problem = ""
        self.unread_from = 0
        try:
            parser = _parser(dialect)(text, with_spans=with_spans)
            while parser.peek():
                self.commands.append((parser.at, parser.line()))
                self.unread_from = parser.at
        except SyntaxProblemError as error:
            self.problem = str(error)
        except UnreadableError as error:  # past a limit, and refused as a whole
            self.commands, self.problem, self.unread_from = [], str(error), 0
