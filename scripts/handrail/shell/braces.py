"""Brace expansion: `a{b,c}` and `{1..3}`."""

from __future__ import annotations

import re

from handrail.shell.syntax import Opaque, Part, Text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handrail.shell.syntax import Word

MAX_WORDS = 2_000
MAX_TOKENS = 400


def expand_braces(word: Word) -> list[Word]:
    """The words that this one stands for. Past the limits, its first group and all after it are unknown."""
    tokens = [token for part in word for token in _tokens(part)]
    pending = [tokens]
    done: list[Word] = []
    while pending:
        current = pending.pop()
        if len(current) > MAX_TOKENS or len(pending) + len(done) > MAX_WORDS:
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
        word.append(
            Text(_mark(word.pop()) + _mark(token), False) if word and _mark(word[-1]) and _mark(token) else token
        )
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
            choices = [[Text(item, False)] for item in _sequence("".join(map(_mark, choices[0])))]
        if choices:
            return [tokens[: edges[0]] + choice + tokens[edges[-1] + 1 :] for choice in choices]
    return []


def _sequence(text: str) -> list[str]:
    match = re.fullmatch(r"(?:(-?\d{1,9})\.\.(-?\d{1,9})|([a-zA-Z])\.\.([a-zA-Z]))(?:\.\.-?(\d{1,9}))?", text)
    if not match:
        return []
    low, high, first_letter, last_letter, stride = match.groups()
    first, last = (int(low), int(high)) if low else (ord(first_letter), ord(last_letter))
    direction = 1 if first <= last else -1
    numbers = range(first, last + direction, direction * (int(stride or 1) or 1))[: MAX_WORDS + 1]
    if not low:
        return [chr(number) for number in numbers]
    width = max(len(low), len(high)) if any(re.match(r"-?0\d", end) for end in (low, high)) else 0
    return [f"{number:0{width}}" for number in numbers]
