"""Finds the SQL statements that destroy data."""

import re
from collections.abc import Iterator

from handrail.shell import UNKNOWN
from handrail.simulate.effects import Effect, Forceful, Hazard

DUMP_FIRST = "take a dump first"

# Dropping an index, a view or a function loses no data.
_STORES = ("table", "database", "schema", "keyspace", "tablespace", "owned", "dataset")
_NOT_COLUMNS = ("constraint", "default", "not", "index", "key", "primary", "foreign", "check", "identity", "expression")
_FILLERS = ("if", "not", "exists", "only", "table", "from", "temp", "temporary", "unlogged")
_ALWAYS = (["true"], ["1"], ["1", "=", "1"])
_TOKEN = r"""
    (?P<data> --[^\n]* | /\*.*?(?:\*/|\Z) | %s )
  | (?P<body> \$(?P<tag>\w*)\$ .*? (?:\$(?P=tag)\$|\Z) )
  | '(?:%s)*'? | "[^"]*"? | `[^`]*`? | [\w.\0]+ | \S
"""


def hazards(text: str, *, is_mysql: bool = False) -> list[Effect]:
    """What running this SQL on a server would destroy."""
    found: list[Effect] = []
    for verb, what in _destructive(text, is_mysql):
        found.append(Hazard("database", what, DUMP_FIRST))
        if verb in ("drop", "truncate"):
            found.append(Forceful(f"run a {verb.upper()}"))
    return found


def _destructive(text: str, is_mysql: bool) -> list[tuple[str, str]]:
    """Each statement's verb, and what it would do. One that is rolled back, or acts on a new table, is left out."""
    created: set[str] = set()
    pending: list[tuple[str, str]] = []
    begun_at = None
    for words in filter(None, _statements(text, is_mysql)):
        if words[0] in ("begin", "start") and len(words) < 4:
            begun_at = len(pending)
        elif words in (["rollback"], ["rollback", "transaction"]) and begun_at is not None:
            # MySQL commits at once whatever changes the schema.
            pending[begun_at:] = [each for each in pending[begun_at:] if is_mysql and each[0] in ("drop", "truncate")]
            begun_at = None
        elif words[0] in ("commit", "end"):
            begun_at = None
        elif words[0] == "create" and "exists" not in words[:6]:
            created.add(_subject(words[1:]))
        else:
            pending += [(verb, what) for verb, name, what in _harms(words) if name not in created or "," in words]
    return pending


def _statements(text: str, is_mysql: bool) -> Iterator[list[str]]:
    pattern = _TOKEN % ((r"\#[^\n]*", r"\\.|[^'\\]") if is_mysql else (r"^[.\\][^\n]*", "[^']"))
    words: list[str] = []
    for match in re.finditer(pattern, text, re.VERBOSE | re.DOTALL | re.MULTILINE):
        word = match.group().lower()
        if match["body"] and words[:1] == ["do"]:
            body = re.sub(r"(?i)\b(?:begin|then|else|loop)\b", ";", word[len(match["tag"]) + 2 :].replace("$", " "))
            yield from _statements(body, is_mysql)
        elif word in (";", "go"):
            yield words
            words = []
        elif not match["data"]:
            words.append(word)
    yield words


def _subject(words: list[str]) -> str:
    return next((word for word in words if word not in _FILLERS + _STORES), UNKNOWN).strip('"`')


def _harms(words: list[str]) -> Iterator[tuple[str, str, str]]:
    verb, rest = words[0], words[1:]
    name = _subject(rest)
    if verb == "drop" and rest[:1] and (rest[0] in _STORES or UNKNOWN in rest[0]):
        yield verb, name, f"drop the {rest[0]} {name}"
    elif verb == "truncate" and rest:
        yield verb, name, f"empty the table {name}"
    elif verb == "alter" and rest[:1] == ["table"]:
        if any(word == "drop" and after not in _NOT_COLUMNS for word, after in zip(rest, rest[1:])):
            yield "drop", name, f"drop a part of the table {name}"
    elif verb in ("delete", "update") and rest and not _is_narrowed(rest):
        yield verb, name, f"{verb} every row of {name}"
    elif verb == "with" or (verb == "explain" and "analyze" in rest[:3]):
        for place, word in enumerate(words):
            if word in ("delete", "update") and words[place - 1] in ("(", ")", "analyze"):
                yield from _harms(words[place:])


def _is_narrowed(words: list[str]) -> bool:
    depth = 0
    for place, word in enumerate(words):
        depth += (word == "(") - (word == ")")
        if depth < 0:
            break
        if depth == 0 and (word in ("where", "limit", "join") or (word == UNKNOWN and place > 1)):
            return word != "where" or words[place + 1 :] not in _ALWAYS
    return False
