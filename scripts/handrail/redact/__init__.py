"""Finds credentials in text, and removes them.

The work is linear in the length of the text. A pattern is compiled only if one of its hints occurs, and tried only
where it does, so ordinary text costs a few substring searches.
"""

from __future__ import annotations

import re

from handrail.redact.shapes import NAME_HINTS, SHAPES, is_placeholder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

# How every replacement starts. A whole one reads [REDACTED:github-token].
MARKER = "[REDACTED:"

# The kind of a value that only its name gives away, as in DB_PASSWORD=hunter2. It is the least certain kind.
NAMED = "secret"


class Credential:
    """The secret `text[start:end]`, and what sort it is: `github-token`, `private-key`, `password`, ..."""

    def __init__(self, kind: str, start: int, end: int) -> None:
        self.kind = kind
        self.start = start
        self.end = end


def find(text: str) -> list[Credential]:
    """The credentials in a text, in order and without overlap."""
    found: list[Credential] = []
    for credential in sorted(_candidates(text), key=lambda candidate: candidate.start):
        if found and credential.start < found[-1].end:
            found[-1].end = max(found[-1].end, credential.end)
        else:
            found.append(credential)
    return found


def redact(text: str) -> str:
    """The text with a marker in place of each credential. Every line keeps its number."""
    pieces = []
    position = 0
    for credential in find(text):
        secret = text[credential.start : credential.end]
        line_breaks = ("\r\n" if "\r\n" in secret else "\n") * secret.count("\n")
        pieces += [text[position : credential.start], f"{MARKER}{credential.kind}]", line_breaks]
        position = credential.end
    return "".join([*pieces, text[position:]])


def redact_nested(value: Any, name: str = "") -> Any:
    """A JSON value with every string redacted. A key such as `password` gives away the strings under it."""
    if isinstance(value, dict):
        # Headers and variables often come as {"name": "API_TOKEN", "value": "..."}.
        label = str(value.get("name") or value.get("key") or "value")
        return {redact(key): redact_nested(item, label if key == "value" else key) for key, item in value.items()}
    if isinstance(value, list):
        return [redact_nested(item, _flag(before) or name) for before, item in zip([None, *value], value)]
    is_text = isinstance(value, str)
    if (is_text or (type(value) is int and value > 99999)) and any(hint in name.lower() for hint in NAME_HINTS):
        from handrail.redact.names import is_secret_field

        if is_secret_field(name, str(value)):
            return f"{MARKER}{NAMED}]" + "\n" * str(value).count("\n")
    return redact(value) if is_text else value


def _flag(argument: object) -> str:
    return argument if isinstance(argument, str) and argument.startswith("--") and "=" not in argument else ""


def _candidates(text: str) -> Iterator[Credential]:
    folded = text.encode("ascii", "replace").lower().decode()  # unlike str.lower, this keeps every index
    for kind, hints, pattern in SHAPES:
        for hint in hints:
            if hint in folded:
                yield from _matches(kind, re.compile(pattern), hint, text, folded)
    if name_hints := [hint for hint in NAME_HINTS if hint in folded]:
        from handrail.redact.names import named_secrets

        yield from (Credential(NAMED, *span) for hint in name_hints for span in named_secrets(hint, text, folded))


def _matches(kind: str, pattern: re.Pattern[str], hint: str, text: str, folded: str) -> Iterator[Credential]:
    position = folded.find(hint)
    while position >= 0:
        if match := pattern.match(text, position):
            group = match.lastindex or 0
            if not is_placeholder(match[group]) and not text.endswith(MARKER, 0, match.start(group)):
                yield Credential(kind, *match.span(group))
        position = folded.find(hint, match.end() if match else position + 1)
