"""How much of a file's content remains in another version: of a text, a file of settings or a database."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence

from handrail.core import scratch
from handrail.core.annotations import Struct
from handrail.core.text import listing
from handrail.history import databases
from handrail.history.objects import DamagedError

MANY_LINES = 10  # to take out fewer is an ordinary edit

REPLACED = "mostly replaced"
CUT = "much of it was cut out"
ABRIDGED = "a placeholder replaced part of it"
GARBLED = "its letters were garbled"
BLANKED = "its values were overwritten"
EMPTIED = "emptied"
OVERWRITTEN = "overwritten"
WHOLLY_GONE = (REPLACED, EMPTIED, OVERWRITTEN)

_LEAST_KEPT = 2 / 5  # with less, a text or a table is another one
_WORDS_COMPARED_SINGLY = 50  # in a longer text, single words say little: most of them occur in any other text too
_LONGEST_BARE_VALUE = 40
_SHORTEST_SECRETS = 16
_MOST_ROWS_COMPARED = 10_000
_UNDECODABLE = "\ufffd".encode()
_PLACEHOLDER = rb"(?i)\W*(\.\.\.|\xe2\x80\xa6)|\W.*\b(rest|remain|unchanged|omitted|same|before|existing|truncated)"
_LIST_TABLES = "SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage > 0 AND name NOT LIKE 'sqlite_%'"


def lines(text: bytes | None) -> set[bytes]:
    return {line.strip() for line in (text or b"").splitlines()} - {b""}


def size(pieces: Iterable[bytes]) -> int:
    return sum(map(len, pieces))


def words(text: Iterable[bytes]) -> list[bytes]:
    return re.findall(rb"[a-z0-9\x80-\xff]+", b" ".join(text).lower())


def fate_of_text(path: str, old: bytes, new: bytes, *, is_quoted: bool = False) -> str:
    """Layout and order do not count. An edit that `is_quoted` spells out what it replaces, so any amount may go."""
    old_lines, new_lines = lines(old), lines(new)
    gone, came = old_lines - new_lines, new_lines - old_lines
    if _UNDECODABLE in new and _UNDECODABLE not in old and not old.isascii():
        return GARBLED
    is_shortened = len(gone) >= MANY_LINES and is_little(came, of=gone)
    if is_shortened and any(re.match(_PLACEHOLDER, line) for line in came):
        return ABRIDGED
    if is_quoted or not gone:
        return ""
    if 2 * size(gone) > size(old_lines) and not _is_bare_value(old) and is_another_text([old], [new]):
        return REPLACED
    if is_shortened and size(gone) >= _LEAST_KEPT * size(old_lines):
        return CUT
    return BLANKED if _lost_values(path, old, new) else ""


def is_little(part: Iterable[bytes], *, of: Iterable[bytes]) -> bool:
    return 5 * size(part) < size(of)


def is_another_text(old: Iterable[bytes], new: Iterable[bytes]) -> bool:
    old_words, new_words = words(old), words(new)
    if len(old_words) > _WORDS_COMPARED_SINGLY:
        old_words, new_words = (list(map(bytes.__add__, each, each[1:])) for each in (old_words, new_words))
    return _share_kept(old_words, new_words) < _LEAST_KEPT


def is_reworded(work: set[bytes], whole: set[bytes], new: set[bytes]) -> bool:
    """Whether `new` has the lines of `work` in another form, alone or with the `whole` file that they were part of."""
    if size(new) > 5 * size(whole):
        return False
    new_words = words(new)

    def is_source(old: set[bytes]) -> bool:
        old_words = words(old)
        return 0 < len(new_words) <= 3 * len(old_words) and _share_kept(old_words, new_words) >= 4 / 5

    return _share_kept(words(work), new_words) >= 4 / 5 and (is_source(work) or is_source(whole))


def _share_kept(old: Sequence[object], new: Sequence[object]) -> float:
    return sum((Counter(old) & Counter(new)).values()) / len(old) if old else 1


def _is_bare_value(text: bytes) -> bool:
    """A version number or a counter, of which any edit leaves nothing."""
    return len(text) <= _LONGEST_BARE_VALUE and not re.search(rb"[A-Za-z]{2}|[^\w\s.:=+-]", text)


def _lost_values(path: str, old: bytes, new: bytes) -> bool:
    """Whether the values of a `.env` file gave way to much shorter ones. A template copied over it keeps its words."""
    name = os.path.basename(path)
    if not name.startswith(".env") and not name.endswith(".env"):
        return False
    return size(_values(old, unless_in=new)) >= max(_SHORTEST_SECRETS, 2 * size(_values(new, unless_in=old)))


def _values(settings: bytes, *, unless_in: bytes) -> set[bytes]:
    values = {line.partition(b"=")[2].strip(b" \"'") for line in lines(settings) if not line.startswith(b"#")}
    return {value for value in values if value not in unless_in}


class _Table(Struct):
    rows: int
    columns: set[str]
    values: list[object]  # the distinct ones. Whole numbers are left out: any new rows get the same ids


def fate_of_database(old: Iterable[bytes], new: Iterable[bytes]) -> str:
    """Which tables of a SQLite file lost most of their rows, in a few words."""
    if (before := _tables_of(old)) is None:
        return ""
    if (after := _tables_of(new)) is None:
        return "corrupted"
    made = [table for name, table in after.items() if name not in before]
    by_fate: dict[str, list[str]] = {}
    for name, table in before.items():
        telling = table.columns - {"id"} or table.columns
        is_renamed = any(each.rows == table.rows and telling & each.columns for each in made)
        if table.rows and not is_renamed and (fate := _fate_of_table(table, after.get(name))):
            by_fate.setdefault(fate, []).append(name)
    return "; ".join(f"{fate} table {listing(names, 5)}" for fate, names in by_fate.items())


def _fate_of_table(before: _Table, after: _Table | None) -> str:
    if after is None:
        return "dropped"
    if 2 * after.rows < before.rows:
        return "deleted most rows of" if after.rows else "emptied"
    is_comparable = before.rows > 1 and max(before.rows, after.rows) <= _MOST_ROWS_COMPARED
    return REPLACED if is_comparable and _share_kept(before.values, after.values) < _LEAST_KEPT else ""


def _tables_of(database: Iterable[bytes]) -> dict[str, _Table] | None:
    """None if it cannot be read."""
    try:
        with scratch.file_of(database) as copy, databases.opened(copy) as connection:
            connection.text_factory = lambda text: text.decode(errors="replace")
            tables = {}
            for (name,) in connection.execute(_LIST_TABLES).fetchall():
                quoted = '"{}"'.format(name.replace('"', '""'))
                (count,) = connection.execute(f"SELECT count(*) FROM {quoted}").fetchone()
                rows = connection.execute(f"SELECT * FROM {quoted} WHERE {count} <= {_MOST_ROWS_COMPARED}")
                values = {hash(cell) for row in rows for cell in row if cell and not isinstance(cell, int)}
                tables[name] = _Table(count, {column[0] for column in rows.description}, list(values))
            return tables
    except (databases.SQLiteError, DamagedError):
        return None
