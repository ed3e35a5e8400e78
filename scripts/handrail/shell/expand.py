"""Turns words into the arguments that a program would get."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from handrail.core.annotations import Protocol
from handrail.shell import UNKNOWN, syntax
from handrail.shell.syntax import Opaque, Parameter, Part, Text, Word, bare

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handrail.shell.interp import Shell

MAX_VALUE = 1_000_000
MAX_TRIMMED = 1_000
MAX_BRACE_WORDS = 2_000
MAX_BRACE_TOKENS = 400
PIPE = "/dev/fd/"


class ZshExpansions(Protocol):
    """What only zsh does. It builds on this module, which therefore gets it from the shell."""

    def distributed(self, word: Word, shell: Shell) -> list[Word]: ...
    def parameter(self, part: syntax.ZshParameter, shell: Shell) -> list[Text]: ...
    def glob(self, field: list[Text], shell: Shell) -> list[str]: ...


def fields(words: list[Word], shell: Shell) -> list[str]:
    """Every expansion: braces, tildes, parameters, substitutions, splitting and globs."""
    return [
        name
        for word in words
        for variant in _variants(word, shell)
        for field in _split(_tilde(variant, shell), shell)
        for name in _glob(field, shell)
    ]


def text(word: Word, shell: Shell) -> str:
    """The value of a word where Bash neither splits nor globs, as in an assignment."""
    value = "".join(piece.value if piece else " " for part in _tilde(word, shell) for piece in _pieces(part, shell))
    return value if len(value) <= MAX_VALUE else UNKNOWN


def pattern(word: Word, shell: Shell) -> str:
    """A word as an `fnmatch` pattern, in which quoted characters stand for themselves."""
    return _as_pattern([piece for part in word for piece in _pieces(part, shell) if piece])


def _variants(word: Word, shell: Shell) -> list[Word]:
    words = _expand_braces(word) if "{" in bare(word) else [word]
    if any(isinstance(part, syntax.ZshParameter) and "^" in part.flags for part in word):
        words = [variant for each in words for variant in shell.zsh().distributed(each, shell)]
    return words


def _tilde(word: Word, shell: Shell) -> Word:
    first = bare(word[:1])
    if "~" not in first:
        return word
    name = first[: len(syntax.assigned_name(word)) + 1] if syntax.assigned_name(word) else ""
    prefix, slash, rest = first[len(name) :].partition("/")
    if not prefix.startswith("~") or not prefix.isprintable() or (len(word) > 1 and not slash):
        return word
    variable = {"~": "HOME", "~+": "PWD", "~-": "OLDPWD"}.get(prefix)
    folder = shell.state.value(variable) if variable else os.path.expanduser(prefix)
    return [Text(name, False), Text(folder, True), Text(slash + rest, False), *word[1:]]


def _pieces(part: Part, shell: Shell) -> Iterator[Text | None]:
    """The text of one part. None stands between the items of an array."""
    if isinstance(part, Text):
        yield part
    elif isinstance(part, Parameter):
        for position, item in enumerate(_parameter(part, shell)):
            if position:
                yield None
            yield item
    elif isinstance(part, syntax.Substitution):
        yield Text(shell.capture(part.body).text.rstrip("\n"), part.quoted)
    elif isinstance(part, syntax.ProcessSubstitution):
        name = f"{PIPE}{63 + len(shell.pipes)}"
        shell.pipes[name] = shell.capture(part.body)
        yield Text(name, True)
    else:
        text(part.inside if isinstance(part, Opaque) else [], shell)
        yield Text(UNKNOWN, True)


def _parameter(parameter: Parameter, shell: Shell) -> list[Text]:
    if isinstance(parameter, syntax.ZshParameter):
        return shell.zsh().parameter(parameter, shell)
    items = shell.state.lookup(parameter.name)
    selection = parameter.index or parameter.name
    if items is not None and selection not in ("@", "*"):
        position = int(parameter.index or 0)
        items = items[position : position + 1]
    if parameter.operator:
        items = apply_operator(parameter, items, shell, is_array=selection in ("@", "*"))
    if items is None:
        items = [UNKNOWN]
    return [Text(item, parameter.quoted) for item in (items if selection == "@" else [" ".join(items)])]


def _split(word: Word, shell: Shell) -> list[list[Text]]:
    result: list[list[Text]] = [[]]
    for part in word:
        for piece in _pieces(part, shell):
            if piece is None:
                result.append([])
            elif piece.quoted or isinstance(part, (Text, syntax.ZshParameter)):
                result[-1].append(piece)
            else:
                words = split_at(shell.state.value("IFS", " \t\n"), piece.value)
                is_literal = "globsubst" not in shell.state.options
                first, *others = (Text(word, is_literal and bool(word)) for word in words)
                result[-1].append(first)
                result += [[other] for other in others]
    return [field for field in result if any(piece.quoted or piece.value for piece in field)]


def split_at(separators: str, value: str) -> list[str]:
    if not separators or UNKNOWN in separators:
        return [value]
    return value.translate(dict.fromkeys(map(ord, separators), separators[0])).split(separators[0])


def _glob(field: list[Text], shell: Shell) -> list[str]:
    plain = "".join(piece.value for piece in field)
    wild = "".join(piece.value for piece in field if not piece.quoted)
    if len(plain) > MAX_VALUE:
        return [UNKNOWN]
    if "noglob" in shell.state.options:
        return [plain]
    if shell.state.dialect == "zsh" and any(char in wild for char in "*?[(<^~#"):
        return shell.zsh().glob(field, shell)
    if not ("*" in wild or "?" in wild or "]" in wild.partition("[")[2]):
        return [plain]
    glob = _as_pattern(field) if "globstar" in shell.state.options else _as_pattern(field).replace("**", "*")
    names = None if UNKNOWN in plain else shell.world.glob(glob, shell.state.cwd, shell.state.options)
    if names is None:
        blurred = dict.fromkeys(map(ord, "*?[]"), UNKNOWN)
        name = "".join(piece.value if piece.quoted else piece.value.translate(blurred) for piece in field)
        return [unlisted(name, plain, shell)]
    return names or ([] if "nullglob" in shell.state.options else [plain])


def unlisted(name: str, pattern: str, shell: Shell) -> str:
    """The name that stands for a glob's matches. A bare `*` after a `cd` to who knows where is all of that folder."""
    return f"{UNKNOWN}/{name}" if pattern == "*" and shell.state.cwd == UNKNOWN else name


def _as_pattern(pieces: list[Text]) -> str:
    return "".join(escape(piece.value) if piece.quoted else piece.value.replace("[^", "[!") for piece in pieces)


def escape(name: str) -> str:
    """A pattern that matches only `name`."""
    return name.translate({ord(char): f"[{char}]" for char in "*?["})


# The operators of `${name...}`


def apply_operator(parameter: Parameter, items: list[str] | None, shell: Shell, *, is_array: bool) -> list[str] | None:
    """`items` is None for a variable that nothing is known of. With a default, it is taken to be unset."""
    operator = parameter.operator
    if operator[0] in "#%":
        glob = pattern(parameter.operand, shell)
        return items and [_trim(item, operator, glob) for item in items]
    if operator[0] == "/":
        old, _, new = pattern(parameter.operand, shell).partition("/")
        if not old or any(char in old + new for char in "*?[#%" + UNKNOWN) or len(new) > MAX_TRIMMED:
            return None
        return items and [item.replace(old, new, MAX_TRIMMED if operator == "//" else 1) for item in items]

    if operator in (",,", "^^"):
        return items and [item.lower() if operator == ",," else item.upper() for item in items]
    if operator == ":":
        return _slice(parameter, items, text(parameter.operand, shell).split(":"), is_array)

    is_set = any(items or []) if operator[0] == ":" else bool(items)
    if operator[-1] == "?":
        return items if is_set else None
    if operator[-1] == "+":
        if items is None:
            return None
        return [text(parameter.operand, shell)] if is_set else []
    if is_set:
        return items
    default = [text(parameter.operand, shell)]
    if operator[-1] == "=":
        shell.state.variables[parameter.name] = default
    return default


def _slice(parameter: Parameter, items: list[str] | None, bounds: list[str], is_array: bool) -> list[str] | None:
    if items is None or UNKNOWN in "".join(items) or not all(bound.isdecimal() and len(bound) < 9 for bound in bounds):
        return None
    start, length = [*map(int, bounds), None][:2]
    if parameter.name in ("@", "*"):
        return ["", *items][start:][:length]
    return items[start:][:length] if is_array else ["".join(items)[start:][:length]]


def _trim(value: str, operator: str, glob: str) -> str:
    if UNKNOWN in glob or len(value) > MAX_TRIMMED or (UNKNOWN in value and "*" in glob):
        return UNKNOWN
    lengths = range(len(value), -1, -1) if len(operator) == 2 else range(len(value) + 1)
    for length in lengths:
        cut = length if operator[0] == "#" else len(value) - length
        removed, kept = (value[:cut], value[cut:]) if operator[0] == "#" else (value[cut:], value[:cut])
        if fnmatchcase(removed, glob):
            return kept
    return value


# Braces: `a{b,c}` and `{1..3}`


def _expand_braces(word: Word) -> list[Word]:
    """The words that this one stands for. Past the limits, its first group and all after it are unknown."""
    tokens = [token for part in word for token in _tokens(part)]
    pending = [tokens]
    done: list[Word] = []
    while pending:
        current = pending.pop()
        if len(current) > MAX_BRACE_TOKENS or len(pending) + len(done) > MAX_BRACE_WORDS:
            start = [_mark(token) for token in tokens].index("{")
            return [[*tokens[:start], Opaque(tokens[start:])]]
        if variants := _expand_first_group(current):
            pending += reversed(variants)
        else:
            done.append(_joined(current))
    return done


def _tokens(part: Part) -> Word:
    return [Text(token, False) for token in re.findall("[{},]|[^{},]+", _mark(part))] or [part]


def _mark(token: Part) -> str:
    return token.value if isinstance(token, Text) and not token.quoted else ""


def _joined(tokens: Word) -> Word:
    word: Word = []
    for token in tokens:
        if word and _mark(word[-1]) and _mark(token):
            word[-1] = Text(_mark(word[-1]) + _mark(token), False)
        else:
            word.append(token)
    return word


def _expand_first_group(tokens: Word) -> list[Word]:
    """The variants for the group that opens first, or none if there is no group."""
    unclosed: list[list[int]] = []  # for each, the places of its brace and its commas
    groups = []
    for place, mark in enumerate(map(_mark, tokens)):
        if mark == "{":
            unclosed.append([place])
        elif mark == "," and unclosed:
            unclosed[-1].append(place)
        elif mark == "}" and unclosed:
            groups.append([*unclosed.pop(), place])
    for edges in sorted(groups):
        choices = [tokens[left + 1 : right] for left, right in zip(edges, edges[1:])]
        if len(choices) == 1:
            choices = [[Text(item, False)] for item in _sequence(bare(choices[0]))]
        if choices:
            return [tokens[: edges[0]] + choice + tokens[edges[-1] + 1 :] for choice in choices]
    return []


def _sequence(written: str) -> list[str]:
    match = re.fullmatch(r"(?:(-?\d{1,9})\.\.(-?\d{1,9})|([a-zA-Z])\.\.([a-zA-Z]))(?:\.\.-?(\d{1,9}))?", written)
    if not match:
        return []
    low, high, first_letter, last_letter, stride = match.groups()
    first, last = (int(low), int(high)) if low else (ord(first_letter), ord(last_letter))
    direction = 1 if first <= last else -1
    numbers = range(first, last + direction, direction * (int(stride or 1) or 1))[: MAX_BRACE_WORDS + 1]
    if not low:
        return [chr(number) for number in numbers]
    width = max(len(low), len(high)) if any(re.match(r"-?0\d", end) for end in (low, high)) else 0
    return [f"{number:0{width}}" for number in numbers]
