"""How much of a file's content remains in another version: of a text, a file of settings or a database."""

from __future__ import annotations

import os
import re
from collections import Counter

from handrail.core.text import listing
from handrail.history.objects import DamagedError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    # By name, each table's number of rows and its columns.
    Tables = dict[str, tuple[int, set[str]]]

# In a longer text, single words say little: most of them occur in any other text too.
_WORDS_COMPARED_SINGLY = 50
_LONGEST_BARE_VALUE = 40
_SHORTEST_SECRETS = 16
_LIST_TABLES = "SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage > 0 AND name NOT LIKE 'sqlite_%'"
_LIST_COLUMNS = "SELECT name FROM pragma_table_info(?)"


def lines(text: bytes | None) -> set[bytes]:
    return {line.strip() for line in (text or b"").splitlines()} - {b""}


def size(pieces: Iterable[bytes]) -> int:
    return sum(map(len, pieces))


def words(text: bytes) -> list[bytes]:
    return re.findall(rb"[a-z0-9\x80-\xff]+", text.lower())


def is_mostly_replaced(old: bytes, new: bytes) -> bool:
    """Layout and order do not count. Any edit of a binary file may change all of it, so only kind and size do."""
    if b"\0" in old:
        return old[:4] != new[:4] or 2 * len(new) < len(old)
    old_lines = lines(old)
    if 2 * size(old_lines & lines(new)) >= size(old_lines) or _is_bare_value(old):
        return False
    old_words, new_words = words(old), words(new)
    if len(old_words) > _WORDS_COMPARED_SINGLY:
        old_words, new_words = (list(map(bytes.__add__, each, each[1:])) for each in (old_words, new_words))
    return _share_kept(old_words, new_words) < 2 / 5


def is_reworded(work: set[bytes], whole: set[bytes], new: set[bytes]) -> bool:
    """Whether `new` has the lines of `work` in another form, alone or with the `whole` file that they were part of."""
    new_words = words(b" ".join(new))

    def is_source(old: set[bytes]) -> bool:
        old_words = words(b" ".join(old))
        return 0 < len(new_words) <= 3 * len(old_words) and _share_kept(old_words, new_words) >= 4 / 5

    return _share_kept(words(b" ".join(work)), new_words) >= 4 / 5 and (is_source(work) or is_source(whole))


def _share_kept(old: list[bytes], new: list[bytes]) -> float:
    return sum((Counter(old) & Counter(new)).values()) / len(old) if old else 1


def _is_bare_value(text: bytes) -> bool:
    """A version number or a counter, of which any edit leaves nothing."""
    return len(text) <= _LONGEST_BARE_VALUE and not re.search(rb"[A-Za-z]{2}|[^\w\s.:=+-]", text)


def lost_values(path: str, old: bytes, new: bytes) -> set[bytes]:
    """The values of a `.env` file that gave way to much shorter ones. A template copied over it keeps its words."""
    name = os.path.basename(path)
    if not name.startswith(".env") and not name.endswith(".env"):
        return set()
    gone, came = _values(old, unless_in=new), _values(new, unless_in=old)
    return gone if size(gone) >= max(_SHORTEST_SECRETS, 2 * size(came)) else set()


def _values(settings: bytes, *, unless_in: bytes) -> set[bytes]:
    values = {line.partition(b"=")[2].strip(b" \"'") for line in lines(settings) if not line.startswith(b"#")}
    return {value for value in values if value not in unless_in}


def tables_of(database: Iterable[bytes]) -> Tables | None:
    """The tables in the content of a SQLite file. None if it cannot be read."""
    import sqlite3
    from contextlib import closing

    from handrail.core import scratch

    with scratch.folder() as folder:
        try:
            with open(copy := os.path.join(folder, "copy"), "wb") as file:
                file.writelines(database)
            with closing(sqlite3.connect(copy)) as connection:
                tables = {}
                for (name,) in connection.execute(_LIST_TABLES).fetchall():
                    (rows,) = connection.execute('SELECT count(*) FROM "{}"'.format(name.replace('"', '""'))).fetchone()
                    tables[name] = rows, {column for (column,) in connection.execute(_LIST_COLUMNS, [name])}
                return tables
        except (sqlite3.Error, DamagedError):
            return None


def fate_of_tables(before: Tables | None, after: Tables | None) -> str:
    """Which tables lost all their rows, in a few words."""
    if before is None:
        return ""
    if after is None:
        return "corrupted"
    new = [table for name, table in after.items() if name not in before]

    def is_renamed(rows: int, columns: set[str]) -> bool:
        telling = columns - {"id"} or columns
        return any(rows == new_rows and telling & new_columns for new_rows, new_columns in new)

    at_stake = [name for name, (rows, columns) in before.items() if rows and not is_renamed(rows, columns)]
    fates = {
        "dropped": [name for name in at_stake if name not in after],
        "emptied": [name for name in at_stake if name in after and not after[name][0]],
    }
    return "; ".join(f"{fate} table {listing(names, 5)}" for fate, names in fates.items() if names)
