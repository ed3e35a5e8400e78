"""Gets what it can out of code that cannot be followed as a whole."""

import contextlib
import re
from collections.abc import Callable

from handrail.shell import UNKNOWN, UnreadableError

MAX_PIECES = 300
MAX_PIECE_LENGTH = 2_000
MAX_LOOP_PIECES = 20_000

_DESTRUCTION = re.compile(
    r"""
    (?<![\w-]) (?: rm | rmdir | rd | del | erase | shred | wipefs | mkfs | rimraf ) (?![\w-])
    | \b (?: remove-item | clear-content | unlink | rmtree | rmsync | rm_r | os\.remove )
    | \b (?: truncate | destroy | delete | purge | prune | flush(?:all|db) )
    | \b drop \s* (?: table | database | schema | db )
    | \b git \b [^\n;]{0,80} \b (?: reset | clean | checkout | restore | push | drop | clear ) \b
    | \b of=
    """,
    re.IGNORECASE | re.VERBOSE,
)
_WRITES_OR_MOVES = re.compile(r">|\b(?:cd|pushd|mv|cp|rsync|tee)\s")
_SUBSTITUTION = re.compile(r"\$[({]|`")
_BRACED_VARIABLE = re.compile(r"\$\{(\w+)\}")
_FOR = re.compile(r"for +(\w+) +in ")
_SEPARATOR = re.compile(r"[;&|(){}]+")
_KEYWORDS = re.compile(r"(?:\s*\b(?:if|then|elif|else|while|until|do)\s)*\s*")


def shows_destruction(text: str) -> bool:
    """The last resort, for text of which not even a piece can be followed."""
    return bool(_DESTRUCTION.search(text))


def follow_pieces(text: str, follow: Callable[[str], None]) -> str:
    """Follow each line on its own, or else each command of the line. Returns the text that is left unread.

    `follow` raises UnreadableError for a piece that it cannot read.
    """
    lines = _BRACED_VARIABLE.sub(r'"$\1"', text.replace("\\\n", "")).splitlines()
    pieces = [piece for line in lines for piece in (_commands(line) if len(line) > MAX_PIECE_LENGTH else [line])]
    loops, pieces = _destructive_loops(pieces), list(dict.fromkeys(pieces))
    unread = []
    if len(pieces) > MAX_PIECES:
        pieces = [piece for piece in pieces if shows_destruction(piece) or _WRITES_OR_MOVES.search(piece)]
        middle = slice(MAX_PIECES // 2, -MAX_PIECES // 2)
        unread = pieces[middle]
        del pieces[middle]
    for piece in pieces:
        if not _is_followed(piece, follow):
            commands = dict.fromkeys(_commands(piece))
            unread += [command for command in commands if not _is_followed(_unquoted(command), follow)]
    for loop in loops[-MAX_PIECES:]:
        with contextlib.suppress(UnreadableError, RecursionError):  # its commands have been tried on their own
            follow(loop)
    return "\n".join(unread)


def _destructive_loops(pieces: list[str]) -> list[str]:
    """Apart, a `for` and its body show nothing of the items. So each is put together again, with only what destroys."""
    loops: list[tuple[str, list[str]]] = []
    bodies: dict[str, list[str]] = {}  # of the latest loop over each variable
    telling = [piece for piece in pieces if "for " in piece or "$" in piece][:MAX_LOOP_PIECES]
    for command in (command for piece in telling for command in _commands(piece)):
        if header := _FOR.match(command):
            bodies[header[1]] = []
            loops.append((command, bodies[header[1]]))
        elif shows_destruction(command):
            for name in bodies.keys() & re.findall(r"\$(\w+)", command):
                bodies[name].append(_unquoted(command))
    return [f"{header}; do {'; '.join(dict.fromkeys(body))}; done" for header, body in loops if body]


def _commands(line: str) -> list[str]:
    """A substitution leaves an unknown word behind, and its inside is a command of its own."""
    commands = _SEPARATOR.split(_SUBSTITUTION.sub(f"{UNKNOWN};", line))
    return [_KEYWORDS.sub("", command, count=1) for command in commands if command.strip()]


def _unquoted(command: str) -> str:
    """Without the quotes that have lost their partner."""
    for quote in "'\"":
        if command.count(quote) % 2:
            command = command.replace(quote, "")
    return command


def _is_followed(piece: str, follow: Callable[[str], None]) -> bool:
    is_short = len(piece) <= MAX_PIECE_LENGTH
    try:
        follow(piece if is_short else piece[:MAX_PIECE_LENGTH].rpartition(" ")[0])
    except (UnreadableError, RecursionError):
        return False
    return is_short
