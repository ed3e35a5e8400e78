"""Secrets that only their name gives away: `DB_PASSWORD=hunter2`, `--token abc`, `"apiKey": "..."`.

Source code is full of the same names, so a value is judged by how it is written as well as by what it is called.
"""

from __future__ import annotations

import re

from handrail.redact.shapes import is_placeholder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

_NAME_CHARACTERS = "abcdefghijklmnopqrstuvwxyz0123456789_-"
_LONGEST_NAME = 64

_PASSWORDS = ("password", "passwd", "passphrase", "secret", "_pass", "_pwd", "_pw", "sshpass", "storepass")
_TOKENS = ("token", "credential", "credentials", "_pat", "apikey", "secretkey", "accesskey", "authorization")
_KEYS = tuple(f"{kind}_key" for kind in ("api", "access", "secret", "private", "signing", "encryption", "master"))
_VAGUE = ("_key", "_auth", "_sig", "_signature", "_cookie", "_key_data")
# A name with one of these endings tells about a secret without holding it.
_ABOUT = ("file", "path", "dir", "url", "uri", "name", "id", "type", "arn", "env", "header", "field", "endpoint")
_NOT_SECRET = ("public", "page_token", "next_token", "cache_key", "idempotency")
_TYPES_AND_SWITCHES = (
    *("str", "string", "bytes", "bool", "boolean", "number", "object", "unknown", "required", "optional"),
    *("yes", "no", "on", "off", "0", "1", "include", "omit", "same-origin", "inherit", "read", "write"),
)

# The rest of a name, and what ties it to a value. A bare space does so only after a flag.
_TIE = r"""([\w-]{0,40})(\\?["']?\]?(?:: ?str)?[ \t]{0,40}(?::=|=>|[:=])[ \t]{0,40}(?![=:~])|>| +(?!-))"""
_VALUE = r"""[bru]?(\\?["'])((?:(?!\1)(?:\\.|[^\\\n])){0,%s})|([^\s"'`<]{1,%s})"""


def named_secrets(hint: str, text: str, folded: str) -> Iterator[tuple[int, int]]:
    """The spans of the secrets whose names contain `hint`. `folded` is the text in lower case."""
    position = 0
    while (position := folded.find(hint, position)) >= 0:
        tie = re.compile(_TIE).match(text, position)
        if tie and (span := _secret_after(tie, text, folded)):
            yield span
            position = span[1]
        else:
            position = max(tie.end(1) if tie else 0, position + 1)


def is_secret_field(name: str, value: str) -> bool:
    """Whether a string is a secret, given its key in structured data."""
    name = _snake_case(name)
    if name.endswith(_PASSWORDS + _TOKENS + _KEYS) and not any(word in name for word in _NOT_SECRET):
        return not is_placeholder(value) and value.lower() not in _TYPES_AND_SWITCHES
    return _may_hold_secret(name) and _looks_random(value.rpartition("=")[2] or value) and not _is_hash(value)


def _secret_after(tie: re.Match[str], text: str, folded: str) -> tuple[int, int] | None:
    head = folded[max(tie.start() - _LONGEST_NAME, 0) : tie.start()]
    lead = head.rstrip(_NAME_CHARACTERS)
    name = text[tie.start() - len(head) + len(lead) : tie.end(1)]
    operator = tie[2]
    is_option = name.startswith("--") or name == "-Password" or (lead.endswith((" set ", "setx ")) and "_" in name)
    if (operator.isspace() and not is_option) or (operator == ">" and not lead.endswith("<")):
        return None
    snake = _snake_case(name)
    if not _may_hold_secret(snake) or not (glimpse := re.compile(_VALUE % (200, 200)).match(text, tie.end())):
        return None

    is_quoted = bool(glimpse[1])
    # On a command line, in a URL or in the environment, a bare word is a value. In code it is a variable.
    is_setting = (
        is_option or operator == ">" or (operator == "=" and (name.isupper() or lead.endswith(("?", "&", ";"))))
    )
    value = glimpse[2] if is_quoted else _bare(glimpse[3], lead)
    start = glimpse.start(2 if is_quoted else 3)
    if not is_quoted and _is_code(value, text[start + len(value) : start + len(value) + 2], operator, is_setting):
        return None
    if not _is_secret(snake, value, is_setting):
        return None
    if len(value) >= 200 and (whole := re.compile(_VALUE % ("", "")).match(text, tie.end())):
        return start, whole.end()
    return start, start + len(value)


def _bare(word: str, lead: str) -> str:
    """An unquoted value, without the syntax that follows it."""
    if lead.endswith(("?", "&")):
        word = word.partition("&")[0]
    return word.partition("&&")[0].partition(";")[0].partition("\\n")[0].rstrip(",)]}\\")


def _snake_case(name: str) -> str:
    """`dbPassword2` as `_db_password`, so that every word starts with an underscore."""
    marked = "".join(f"_{c}" if c.isupper() and before.islower() else c for before, c in zip(f" {name}", name))
    return "_" + marked.lower().replace("-", "_").rstrip("0123456789_").lstrip("_")


def _may_hold_secret(name: str) -> bool:
    if name.rpartition("_")[2] in _ABOUT or any(word in name for word in _NOT_SECRET):
        return False
    return name.endswith(_VAGUE) or any(f"{word}_" in f"{name}_" for word in _PASSWORDS + _TOKENS + _KEYS)


def _is_code(value: str, following: str, operator: str, is_setting: bool) -> bool:
    """Whether an unquoted value is an expression, a type or the start of a sentence."""
    path = value.lstrip("!*&-+@").replace("?.", ".").replace("->", ".").replace("::", ".")
    head = path.partition("(")[0].partition("[")[0]
    is_path = all(part.replace("$", "_").isidentifier() for part in head.split("."))
    if value.startswith(("(", "[", "/", "./", "~/")) or (is_path and head != path):
        return not _looks_random(value)
    if is_setting:
        return is_path and following.startswith((",", ")"))
    if _looks_random(value):
        return False
    if not is_path:
        return any(c in value for c in "(){}[],|") or not any(c.isalpha() for c in value)
    stands_alone = (
        following[:1] in ("", "\r", "\n", '"', "'") or following == " #" or (operator == "=" and following[0] == " ")
    )
    is_variable = "." in path or "_" in path or (path.isalpha() and not path.islower())
    return is_variable or not (stands_alone or (following[0] == " " and not path.isalpha()))


def _is_secret(name: str, value: str, is_setting: bool) -> bool:
    if is_placeholder(value) or value.lower() in _TYPES_AND_SWITCHES:
        return False
    if not name.endswith(_PASSWORDS + _TOKENS + _KEYS):
        if is_setting and any(f"{word}_" in name for word in _PASSWORDS) and name.endswith(("prod", "dev", "test")):
            return True
        return _looks_random(value) and (not _is_hash(value) or (is_setting and name != "_key"))
    if is_setting:
        return not value.isdigit() or len(value) >= 4
    has_digit = any(c.isdigit() for c in value)
    if name.endswith(_PASSWORDS):
        is_label = name.rpartition("_")[2][:4] in _snake_case(value).replace(" ", "_").replace("_pass", " pass")
        is_label = is_label and (" " in value or "_" in value or not value.islower())
        return len(value) >= 4 and (has_digit or not is_label) and not (value[0].isupper() and " " in value)
    # Lexers have tokens too.
    return _looks_random(value) or (len(value) >= 6 and has_digit and " " not in value)


def _looks_random(value: str) -> bool:
    """Whether a value is long, and changes between letters and digits or between cases more often than words do."""
    sample = value[:64]
    if len(sample) < 16 or not sample.isascii() or any(c in sample for c in " (){}[]<>,\\"):
        return False
    changes = sum(
        (a.isdigit() and b.isalpha()) or (a.isalpha() and b.isdigit()) or (a.islower() and b.isupper())
        for a, b in zip(sample, sample[1:])
    )
    return changes * 4 >= len(sample)


def _is_hash(value: str) -> bool:
    return not value.strip("0123456789abcdefABCDEF-")
