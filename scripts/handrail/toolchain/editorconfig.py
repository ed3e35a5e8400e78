"""Reads `.editorconfig` files, as specified at spec.editorconfig.org."""

import fnmatch
import os
import re

from handrail.core.paths import ancestors

MAX_CHARACTERS = 256 * 1024
MAX_GLOB = 1024

_TOKEN = r"\\.|(?<![^/])\*\*/|\*+|\[!?[^\]/]+\]|\{[+-]?\d+\.\.[+-]?\d+\}|\{[^{},]*\}|."


class EditorConfigError(Exception):
    """An `.editorconfig` cannot be understood."""


def properties(path: str) -> dict[str, str]:
    """The properties that hold for a file, in lower case."""
    found: dict[str, str] = {}
    for folder in ancestors(os.path.dirname(path)):
        source = os.path.join(folder, ".editorconfig")
        if not os.path.isfile(source):
            continue
        relative = os.path.relpath(path, folder).replace(os.sep, "/")
        (_, preamble), *sections = _sections(source)
        for glob, values in reversed(sections):
            if matches(glob, relative):
                found = {**values, **found}
        if preamble.get("root") == "true":
            break
    return found


def _sections(source: str) -> list[tuple[str, dict[str, str]]]:
    with open(source, encoding="utf-8-sig", errors="replace") as file:
        text = file.read(MAX_CHARACTERS + 1)
    # Going on without it could undo the very line endings that it asks for.
    if "\0" in text or len(text) > MAX_CHARACTERS:
        raise EditorConfigError(f"{source} is not UTF-8 text of at most {MAX_CHARACTERS // 1024} KB")
    sections: list[tuple[str, dict[str, str]]] = [("", {})]
    for line in map(str.strip, text.split("\n")):
        # The specification dropped comments at the end of a line, but files still have them.
        if header := re.fullmatch(r"\[(.*?)\]\s*(?:[#;].*)?", line):
            sections.append((header[1].strip(), {}))
        elif pair := re.match(r"""(\w+)\s*[=:]\s*["']?([\w-]*)""", line.lower()):
            sections[-1][1][pair[1]] = pair[2]
    return sections


def matches(glob: str, relative: str) -> bool:
    """Whether a section's glob names a path below the folder of its file."""
    if len(glob) > MAX_GLOB:
        return False
    tokens = re.findall(_TOKEN, glob.removeprefix("/") if "/" in glob else f"**/{glob}")
    return len(relative) in _ends(tokens, relative, {0})


def _ends(tokens: list[str], text: str, positions: set[int]) -> set[int]:
    """Where in `text` a match can end. All ways are followed at once, so no glob makes it backtrack."""
    braces: list[tuple[set[int], set[int]]] = []  # for each open one: where it starts, and where its choices ended
    for token in tokens:
        if token == "{":
            braces.append((positions, set()))
        elif token == "," and braces:
            braces[-1][1].update(positions)
            positions = braces[-1][0]
        elif token == "}" and braces:
            positions = positions | braces.pop()[1]
        elif token != " " or not braces or positions is not braces[-1][0]:  # as in {js, ts}
            positions = {end for start in positions for end in _token_ends(token, text, start)}
    return set() if braces else positions


def _token_ends(token: str, text: str, start: int) -> list[int]:
    anywhere = range(start, len(text) + 1)
    if token == "**/":
        return [end for end in anywhere if end == start or text[end - 1] == "/"]
    if token.startswith("*"):
        return [end for end in anywhere if token != "*" or "/" not in text[start:end]]
    if numbers := re.fullmatch(r"\{([+-]?\d+)\.\.([+-]?\d+)\}", token):
        integers = (end for end in anywhere if re.fullmatch(r"0|[+-]?[1-9]\d*", text[start:end]))
        return [end for end in integers if int(numbers[1]) <= int(text[start:end]) <= int(numbers[2])]
    if token == "?" or (token.startswith("[") and len(token) > 1):
        character = text[start : start + 1]
        return [start + 1] if character != "/" and fnmatch.fnmatchcase(character, token) else []
    literal = token.removeprefix("\\")
    return [start + len(literal)] if text.startswith(literal, start) else []
