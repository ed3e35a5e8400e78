"""Finds credentials in text, and removes them.

The work is linear in the length of the text. A pattern is compiled only if one of its hints occurs, and tried only
where it does, so ordinary text costs a few substring searches. Text made of hints is far slower, so a search has a
deadline. A hook that the host kills for its slowness would hide nothing.
"""

from __future__ import annotations

import re
import time
from collections.abc import Callable, Iterator
from functools import partial

from handrail.core.annotations import Any, Struct
from handrail.core.redact.shapes import COMPANIONS, NAME_HINTS, SHAPES, STORES, Sighting, is_placeholder

# How every replacement starts. A whole one reads [REDACTED:github-token].
MARKER = "[REDACTED:"

# The kind of a value that only its name gives away, as in DB_PASSWORD=hunter2. It is the least certain kind.
NAMED = "secret"

# The kind of a value that a command puts into a secret store.
STORED = "stored-secret"

# The kind of a whole text that could not be searched in time.
UNCHECKED = "unchecked"
MAX_SECONDS = 2.0  # of the processor's time, so that a busy machine changes no result

# The fields in which a tool takes what to enter, and those that say where.
_ENTERED = ("value", "text", "keys")
_DESCRIBING = ("name", "key", "element", "selector", "locator", "label", "placeholder", "field", "target")
_SECRET_INPUT = r"(?i)pass(?:word|wd|code|phrase)|(?<![a-z])(?:pass|pwd?|pin|otp|cvv|secret|token|api.?key)(?![a-z])"
_LIKE_A_PASSWORD = r"(?=.*\d)(?=.*[A-Za-z])(?!.*(?:://|@.+\.))\S{6,}$"


class Credential(Struct):
    """The secret `text[start:end]`, and what sort it is: `github-token`, `private-key`, `password`, ..."""

    kind: str
    start: int
    end: int


def new_deadline() -> float:
    """A deadline for several searches to share. Without one, each has its own."""
    return time.process_time() + MAX_SECONDS


def find(text: str, deadline: float | None = None) -> list[Credential]:
    """The credentials in a text, in order and without overlap."""
    try:
        candidates = _candidates(text, deadline or new_deadline())
    except TimeoutError:
        return [Credential(UNCHECKED, 0, len(text))]
    found: list[Credential] = []
    for credential in sorted(candidates, key=lambda candidate: candidate.start):
        if found and credential.start < found[-1].end:
            found[-1].end = max(found[-1].end, credential.end)
            if found[-1].kind == NAMED:
                found[-1].kind = credential.kind
        else:
            found.append(credential)
    return found


def redact(text: str, deadline: float | None = None) -> str:
    return with_markers(text, find(text, deadline))


def with_markers(text: str, credentials: list[Credential]) -> str:
    """The text with a marker in place of each of these. Every line keeps its number."""
    pieces = []
    position = 0
    for credential in credentials:
        secret = text[credential.start : credential.end]
        line_breaks = ("\r\n" if "\r\n" in secret else "\n") * secret.count("\n")
        pieces += [text[position : credential.start], f"{MARKER}{credential.kind}]", line_breaks]
        position = credential.end
    return "".join([*pieces, text[position:]])


def redact_nested(value: Any, deadline: float | None = None, name: str = "") -> Any:
    """A JSON value with every string redacted. A key such as `password` gives away the strings under it."""
    deadline = deadline or new_deadline()
    if isinstance(value, dict):
        return {redact(key, deadline): redact_nested(item, deadline, _label(key, value)) for key, item in value.items()}
    if isinstance(value, list):
        return [redact_nested(item, deadline, _flag(before) or name) for before, item in zip([None, *value], value)]
    is_text = isinstance(value, str)
    if (is_text or (type(value) is int and value > 99999)) and any(hint in name.lower() for hint in NAME_HINTS):
        from handrail.core.redact.names import is_secret_field

        if is_secret_field(name, str(value)):
            return f"{MARKER}{NAMED}]" + "\n" * str(value).count("\n")
    return redact(value, deadline) if is_text else value


def _label(key: str, fields: dict[str, Any]) -> str:
    """The name that a field's value goes by. In `{"name": "API_TOKEN", "value": "..."}`, another field gives it."""
    if key not in _ENTERED:
        return key
    described = [str(fields[name])[:200] for name in _DESCRIBING if name in fields]
    if described:
        # A variable's name is judged as any other. An input is described in words, or by a selector.
        inputs = [text for text in described if not (key == "value" and text.isidentifier())]
        return "password" if any(re.search(_SECRET_INPUT, text) for text in inputs) else described[0]
    # Some browser tools point at an input by its number or place, so any one that looks like a password counts.
    is_typed = fields.get("action") == "type" or not fields.keys().isdisjoint(("uid", "ref", "index"))
    return "password" if is_typed and re.match(_LIKE_A_PASSWORD, str(fields[key])[:200]) else key


def _flag(argument: object) -> str:
    return argument if isinstance(argument, str) and argument.startswith("--") and "=" not in argument else ""


def _candidates(text: str, deadline: float) -> list[Credential]:
    """What the text shows as it stands, and what its lines show without the diff or the command around them."""
    if not any(_lookers(text, _folded(text))):
        return []
    from handrail.core.redact.unwrap import Unwrapped

    found = list(_search(text, deadline))
    bare = Unwrapped(text)
    for each in _search(bare.text, deadline) if bare.text != text else ():
        found.append(Credential(each.kind, bare.origin(each.start), bare.origin(each.end - 1) + 1))
    return found


def _folded(text: str) -> str:
    return text.encode("ascii", "replace").lower().decode()  # unlike str.lower, this keeps every index


def _search(text: str, deadline: float) -> Iterator[Credential]:
    folded = _folded(text)
    for kind, hint, look in _lookers(text, folded):
        position = 0
        while (position := folded.find(hint, position)) >= 0:
            if time.process_time() > deadline:
                raise TimeoutError
            spans, position = look(position)
            yield from (Credential(kind, *span) for span in spans)


def _lookers(text: str, folded: str) -> Iterator[tuple[str, str, Callable[[int], Sighting]]]:
    """Each hint that occurs, with the kind that it hints at and the way to look at a place where it starts."""
    for kind, hints, pattern in SHAPES:
        for hint in hints:
            if hint in folded and (hint not in COMPANIONS or any(word in text for word in COMPANIONS[hint])):
                yield kind, hint, partial(_shape_at, re.compile(pattern), text)
    for hints, pattern, names in STORES:
        for hint in hints:
            if hint in folded:
                from handrail.core.redact.stores import stored_at

                yield STORED, hint, partial(stored_at, pattern, names, text)
    for hint in NAME_HINTS:
        if hint in folded:
            from handrail.core.redact.names import named_secret_at

            yield NAMED, hint, partial(named_secret_at, text, folded)


def _shape_at(pattern: re.Pattern[str], text: str, position: int) -> Sighting:
    if not (match := pattern.match(text, position)):
        return [], position + 1
    group = match.lastindex or 0
    is_secret = not is_placeholder(match[group]) and not text.endswith(MARKER, 0, match.start(group))
    return [match.span(group)] if is_secret else [], match.end()
