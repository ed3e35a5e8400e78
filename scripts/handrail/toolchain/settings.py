"""Just enough reading of other tools' config files. Python 3.9 has no TOML parser."""

import json
import re

from handrail.core import textfile

_JSONC_EXTRAS = r'("(?:\\.|[^"\\])*")|//[^\n]*|/\*.*?\*/'
_JSONC_COMMAS = r'("(?:\\.|[^"\\])*")|,(?=\s*[\]}])'
_TOML_STRING = r"""'''\n?(.*?)'''|'([^'\n]*)'|\"\"\"\n?(.*?)\"\"\"|"((?:\\.|[^"\\])*)\""""


def text(path: str) -> str:
    """A config file's text, without the lines that are comments."""
    return re.sub(r"(?m)^[ \t]*#.*", "", textfile.peek(path))


def section(document: str, name: str) -> str:
    """The body of a section of a TOML or INI file."""
    next_header = r'^[ \t]*\[\[?[\w."-]+\]\]?[ \t]*(?:#[^\n]*)?$'
    found = re.search(rf"(?ms)^[ \t]*\[{re.escape(name)}\](.*?)(?={next_header}|\Z)", document)
    return found[1] if found else ""


def toml_string(body: str, key: str) -> str:
    found = re.search(rf"(?ms)^\s*{key}\s*=\s*(?:{_TOML_STRING})", body)
    if not found or not found.lastindex:
        return ""
    value = found[found.lastindex]
    is_literal = found.lastindex <= 2
    return value if is_literal else re.sub(r'\\([\\"])', r"\1", value)


def toml_strings(body: str, key: str) -> list[str]:
    found = re.search(rf"(?ms)^\s*{key}\s*=\s*\[(.*?)\]", body)
    return re.findall(r"""["']([^"'\n]+)["']""", found[1]) if found else []


def strict_json(document: str) -> str:
    """JSON with comments and trailing commas as plain JSON, line for line."""
    for extras in (_JSONC_EXTRAS, _JSONC_COMMAS):
        document = re.sub(extras, lambda found: found[1] or "\n" * found[0].count("\n"), document, flags=re.DOTALL)
    return document


def json_object(path: str) -> dict[str, object]:
    try:
        value = json.loads(strict_json(textfile.peek(path)))
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}
