"""Secrets that only their name gives away: `DB_PASSWORD=hunter2`, `--token abc`, `"apiKey": "..."`.

Source code is full of the same names, so a value is judged by how it is written as well as by what it is called.
The *lead* is the text before the name, in lower case, and the *operator* is what ties the name to its value.
In a *setting* (a variable of the environment, a flag, a header, a URL's query) any literal under such a name is a
secret. Anywhere else the value must not read as code, a label or prose.
"""

from __future__ import annotations

import re
from functools import cache, lru_cache

from handrail.core.redact.shapes import Sighting, Span, is_placeholder

_LETTERS = "abcdefghijklmnopqrstuvwxyz"
_NAME_CHARACTERS = f"{_LETTERS}0123456789_-"
_DIGITS = frozenset("0123456789")
# Turns each character into one that stands for its class. What is common in code, and rare in a key, becomes a space.
_CLASSES = str.maketrans(
    {
        **dict.fromkeys(_LETTERS, "a"),
        **dict.fromkeys(_LETTERS.upper(), "A"),
        **dict.fromkeys(_DIGITS, "0"),
        **dict.fromkeys("(){}[]<>,\\", " "),
    }
)
_LONGEST_NAME = 64
_GLIMPSE = 200  # how much of a value is looked at to judge it

# How names end, in snake case with a leading underscore.
_PASSWORDS = (
    *("password", "passwd", "passphrase", "secret", "_pass", "_pwd", "_pw", "sshpass", "storepass", "keypass"),
    *("dbpass", "adminpass", "rootpass", "adminpw", "rootpw", "requirepass", "secret_key_base"),
    *(
        f"{kind}{gap}key"
        for kind in ("api", "access", "secret", "signing", "encryption", "master")
        for gap in ("_", "")
    ),
)
_TOKENS = ("token", "credential", "credentials", "private_key", "authorization")
# These need a random-looking value.
_VAGUE = (
    *("_key", "_auth", "_sig", "_signature", "_cookie", "_key_data", "_pat", "_keys", "secrets", "tokens", "_creds"),
    "_salt",
)
_STAGES = ("_prod", "_production", "_staging", "_dev", "_test", "_old", "_new", "_value")
_ABOUT = ("_file", "_path", "_dir", "_url", "_uri", "_name", "_id", "_type", "_arn", "_env", "_header", "_field")
_LABELS = ("_password", "_secret", "_key", "_passphrase")
_NOT_SECRET = ("public_key", "publickey", "page_token", "next_token", "max_token", "cache_key", "idempotency_key")

# Types, switches, and the words that follow a flag in a sentence.
_ORDINARY_WORDS = (
    *("str", "string", "string?", "bytes", "bool", "boolean", "number", "object", "unknown", "required", "optional"),
    *("yes", "no", "on", "off", "0", "1", "include", "omit", "same-origin", "inherit", "read", "write"),
    *("flag", "option", "options", "argument", "and", "or", "to", "is", "for", "with", "if", "in", "credentials"),
)

# The rest of a name, and what ties it to a value.
_TIE = (
    r"([\w-]{0,40})("
    # name: DB_PASSWORD, and then value: ..., as in Kubernetes
    r"""["']?(?:,|(?: +#[^\n]{0,100})?\s)[\s+]{0,60}"?[vV]alue"?: *"""
    r"""|\\?["']?\]?(?:: ?str)?[ \t]{0,40}(?::=|=>|[:=])[ \t]{0,40}(?![=:]|~\s)"""  # = : := => in code and config
    r"|>| is | {1,9}(?!-))"  # an XML element, a sentence, or a flag and its argument
)
_GLIMPSED_VALUE = (
    rf"""[bru]?(\\?["'])(?![,) +;])((?:(?!\1)(?:\\.|[^\\\n])){{0,{_GLIMPSE}}})|([^\s"'`<]{{1,{_GLIMPSE}}})"""
)
# This repeats no group, which would take memory for every character.
_WHOLE_VALUE = r"""[bru]?(\\?["'])(?:.*?(?<!\\)(?=\1)|.*)|[^\s"'`<]+"""

# A generated password, whose symbols may look like any syntax: in quotes, or as the rest of a line of a `.env` file.
_GENERATED = (
    r"""\$?'((?:'\\''|'"'"'|[^\s']){8,200})'"""
    r"""|"(?!\$|\{\{)((?:\\.|[^\s"\\]){8,200})"|(?!["'`]|\$\w+\b[/\r\n]|\$\w+$|\{\{)(\S{8,200})(?![^\r\n])"""
)

# A command that takes a setting's name and then its value.
_SETTER = r"\b(?:(?:config|configure|env|dotenv|vars?|settings?)[ :]set|git config|setenv|setx|set -\w+) (?:-\S+ )*\S*$"

_pattern = cache(re.compile)


def named_secret_at(text: str, folded: str, position: int) -> Sighting:
    """The secret under the name that has a hint at `position`. `folded` is the text in lower case."""
    if not (tie := _pattern(_TIE).match(text, position)):
        return [], position + 1
    span = _secret_after(tie, text, folded)
    return ([span], span[1]) if span else ([], tie.end(1))


def is_secret_field(name: str, value: str) -> bool:
    """Whether a value is a secret, given its key in structured data."""
    name = _snake_case(name[-_LONGEST_NAME:])
    return _may_hold_secret(name) and _is_secret(name, value, is_setting=True)


def _secret_after(tie: re.Match[str], text: str, folded: str) -> Span | None:
    head = folded[max(tie.start() - _LONGEST_NAME, 0) : tie.start()]
    lead = head.rstrip(_NAME_CHARACTERS)
    written_name = text[tie.start() - len(head) + len(lead) : tie.end(1)]
    operator = tie[2]
    is_setting = _is_setting(lead, written_name, operator)
    name = _snake_case(written_name)
    if not _may_hold_secret(name) or _is_no_assignment(lead, written_name, operator, is_setting):
        return None
    if operator == "=" and written_name.isupper() and name.endswith(_PASSWORDS) and (span := _generated(tie, lead)):
        return span
    if not (glimpse := _pattern(_GLIMPSED_VALUE).match(text, tie.end())):
        return None

    is_quoted = bool(glimpse[1])
    value = glimpse[2] if is_quoted else _bare(glimpse[3], lead)
    start = glimpse.start(2 if is_quoted else 3)
    end = start + len(value)
    following = text[end : end + 2]
    if (operator == ">" and following != "</") or (operator == " is " and not _has_digit(value)):
        return None
    if not _is_secret(name, value, is_setting) or (
        not is_quoted and _is_code(lead, operator, value, following, is_setting)
    ):
        return None
    if len(value) >= _GLIMPSE and (whole := _pattern(_WHOLE_VALUE).match(text, tie.end())):
        end = whole.end()
    return start, end


def _is_no_assignment(lead: str, name: str, operator: str, is_setting: bool) -> bool:
    return (
        "[redacted:" in lead[-10:]  # the kind in a marker
        or ((operator == ">" or operator.isspace()) and not is_setting)  # "the token expires", or token>0
        or (name.lower() == "pass" and operator.startswith(": "))  # PASS: a test runner's verdict
        or (name == "--secret" and "pulumi " in lead)  # a switch, which a setting's name follows
    )


def _generated(tie: re.Match[str], lead: str) -> Span | None:
    """The span of a variable's value, if it mixes digits and both cases as a password generator does."""
    if not (match := _pattern(_GENERATED).match(tie.string, tie.end())) or (match[3] and lead[-1:] not in ("", "\n")):
        return None
    group = match.lastindex or 0
    is_literal = not match[group].startswith(("${", "$(", "[REDACTED:"))
    return match.span(group) if is_literal and _is_mixed(match[group]) else None


def _is_mixed(value: str) -> bool:
    return set("aA0") <= set(value.translate(_CLASSES))


def _is_setting(lead: str, name: str, operator: str) -> bool:
    """Whether `name`, after `lead` and before `operator`, is written as a setting is, and not as code is."""
    if name.startswith("--") or name in ("-Password", "-password", "-storepass", "-keypass"):
        return True
    if "value" in operator.lower():  # - name: API_TOKEN, and on the next line its value
        return lead.rstrip("\"' ").endswith(("name:", 'name":', "key:", 'key":'))
    if operator.isspace():  # aws configure set aws_secret_access_key ..., or a Dockerfile's ENV
        is_variable = "_" in name and f"\n{lead}".endswith((" set ", "\nenv "))
        return is_variable or bool(_pattern(_SETTER).search(lead))
    if operator == ">":  # <password>...</password>
        return lead.endswith("<")
    if operator == "=" and lead.endswith("."):  # a property, as in db.password=..., unless it is an attribute
        owner = lead.split()[-1].lstrip("-")
        return len(owner) > 2 and owner.replace(".", "").isalnum() and not owner.startswith(("self.", "this."))
    if operator == "=":  # TOKEN=..., but not the argument in connect(password=secret)
        return name.isupper() or not lead.endswith(("(", ", ", "  ", "\t"))
    if operator in (":", ": "):
        # An Authorization header starts with its scheme, so it has a shape of its own.
        is_header = name.lower().startswith("x-") or (
            lead.endswith(('-h "', "-h '", '-h \\"')) and name.lower() != "authorization"
        )
        return is_header or (name.isupper() and "_" in name)
    return lead.endswith("$env:")


def _bare(word: str, lead: str) -> str:
    """An unquoted value, without the syntax that follows it."""
    if lead.endswith(("?", "&")):
        word = word.partition("&")[0]
    return word.partition("&&")[0].partition(";")[0].partition("\\n")[0].rstrip(",)]}\\")


@lru_cache(1024)
def _snake_case(name: str) -> str:
    """`dbPassword2` as `_db_password`, so that every word starts with an underscore."""
    if not name.islower() and not name.isupper():
        name = "".join(f"_{c}" if c.isupper() and before.islower() else c for before, c in zip(f" {name}", name))
    name = "_" + name.lower().replace("-", "_").replace(".", "_").rstrip("0123456789_").lstrip("_")
    return name.rpartition("_")[0] if name.endswith(_STAGES) else name


@lru_cache(1024)
def _may_hold_secret(name: str) -> bool:
    if name.endswith(_ABOUT + _NOT_SECRET):
        return False
    return name.endswith(_PASSWORDS + _TOKENS + _VAGUE) or any(f"{word}_" in name for word in _PASSWORDS + _TOKENS)


def _is_code(lead: str, operator: str, value: str, following: str, is_setting: bool) -> bool:
    """Whether an unquoted value is an expression, a type or the start of a sentence."""
    if looks_random(value):
        return False
    path = value.lstrip("!*&-+@").rstrip("!").replace("?.", ".").replace("->", ".").replace("::", ".")
    head = path.partition("(")[0].partition("[")[0]
    is_path = all(part.replace("$", "_").isidentifier() for part in head.split("."))
    if value.startswith(("(", "[")):  # token = (a or b)
        return True
    if is_setting:  # TOKEN=get_token(), API_KEY: settings.key
        is_operand = head != path or following.startswith((",", ")", " =")) or ("." in path and operator != "=")
        return is_path and is_operand and not _has_digit(head)
    if not is_path:  # key: str|None, token = 0
        return any(c in value for c in "(){}[],|*") or not any(c.isalpha() for c in value)
    is_compound = head != path or "." in path or "_" in path  # f(x), self.token, a_b
    if is_compound or operator == ":" or following.startswith((",", ")", ";")):
        return operator != " is "
    # What remains is one word. Without a digit it could be anything, unless it ends a line of YAML or INI.
    ends_line = following[:1] in ("", "\r", "\n") or following == " #"
    is_config = "=" not in operator or lead[-1:] in ("", "\n")
    return not (_has_digit(path) or (ends_line and is_config and path.islower()))


def _is_secret(name: str, value: str, is_setting: bool) -> bool:
    if is_placeholder(value) or value.lower() in _ORDINARY_WORDS:
        return False
    is_generated = name.endswith("password") and _is_mixed(value)
    if value.startswith(("/", "./", "~/")) and not looks_random(value) and not is_generated:  # key: ~/.ssh/id
        return False
    if not name.endswith(_PASSWORDS + _TOKENS):  # a vague name, such as STRIPE_KEY or auth
        if is_setting and name != "_key":
            is_mixed = value.replace(":", "").isalnum() and _has_digit(value) and not value.isdigit()
            return looks_random(value) or (len(value) >= 8 and is_mixed)
        return looks_random(value) and bool(value.strip("0123456789abcdefABCDEF-"))  # not a hash or a UUID
    if _snake_case(value[:_GLIMPSE]) == name and not _has_digit(value):  # password=password
        return False
    if is_setting:  # but not MAX_TOKEN=512
        return len(value) >= 4 or not value.isdigit()
    if name.endswith(_PASSWORDS):  # "password": "hunter2", but not "password": "Enter your password"
        return len(value) >= 4 and (_has_digit(value) or not _is_label(value))
    # Lexers have tokens too.
    return looks_random(value) or (len(value) >= 6 and _has_digit(value) and " " not in value and value[0] != "#")


def _is_label(value: str) -> bool:
    """Whether a value is a prompt for a secret, or the name of it or of something that handles it."""
    is_sentence = " " in value and (value[0].isupper() or not value.isascii())
    is_about_one = "://" in value or ("." in value and "password" in value.lower())  # a page, or a class
    return (
        is_sentence
        or is_about_one
        or "**" in value
        or _snake_case(value.replace(" ", "_")).strip(":").endswith(_LABELS)
    )


def _has_digit(value: str) -> bool:
    return not _DIGITS.isdisjoint(value)


def looks_random(value: str) -> bool:
    """Whether a value is long, and changes between letters and digits or between cases more often than words do."""
    if len(value) < 16 or not value.isascii() or value.endswith(("Key", "Token", "Secret", "Password")):
        return False
    sample = value[:64].translate(_CLASSES)
    changes = sum(map(sample.count, ("0a", "0A", "a0", "A0", "aA")))
    longest_average_run = 6 if "0" in sample else 4  # without a digit, it must be told from camelCase
    return " " not in sample and len(sample) <= changes * longest_average_run
