"""Web frameworks and their ORMs: the calls that empty a table, and the evidence that a database is only for tests."""

import os
import re

from handrail.shell import UNKNOWN
from handrail.simulate.call import Call, Steps
from handrail.simulate.commands import sql
from handrail.simulate.commands.http import is_local, request
from handrail.simulate.effects import Hazard, Wipe
from handrail.simulate.options import Options

# Test databases

_READERS_OF_DATABASE_URL = ("rails", "rake", "prisma", "drizzle-kit", "sqlx", "diesel", "dbmate", "console")
_TEST_NAME = r"(?i)(?<![a-z])test(s|ing)?(?![a-z])|:memory:"
_CONFIG_FILES = {
    "knex": ("knexfile.js", "knexfile.ts", "knexfile.cjs"),
    "sequelize": ("config/config.json", "config/config.js", "config/database.js"),
}


def uses_test_database(call: Call) -> bool:
    """Whether this very tool is seen to be pointed at the database that every test run makes anew.

    A variable that the tool does not read is no evidence. Nor is an environment that has no settings of its own,
    because the tool then falls back to the real ones.
    """
    tool, variables = call.name.removesuffix("-cli"), call.environment
    given = dict(word.partition("=")[::2] for word in call.args)
    options = Options(call.args, "env= settings=" if tool == "mix" else "e|environment|env= settings=")
    if any("://" in word or word.endswith(("drop:all", "purge:all")) for word in call.args):
        return False
    if tool in _READERS_OF_DATABASE_URL and (url := variables.get("DATABASE_URL")):
        return _is_local_test_url(url)

    def is_chosen(variable: str) -> bool:
        return options.get("env", given.get(variable, variables.get(variable, ""))) in ("test", "testing")

    if tool in ("rails", "rake"):
        return is_chosen("RAILS_ENV")
    if tool == "mix":
        return is_chosen("MIX_ENV")
    if tool == "artisan":
        is_cached = call.kind("bootstrap/cache/config.php")  # Laravel then reads no `.env` file at all
        stage = options.get("env", variables.get("APP_ENV", ""))
        return is_chosen("APP_ENV") and not is_cached and _has_own_database(call, f".env.{stage}")
    if tool == "ace":
        return is_chosen("NODE_ENV") and _has_own_database(call, ".env.test")
    if tool == "console":
        has_suffix = _mentions(call, "config/packages/doctrine.yaml", "dbname_suffix")
        return is_chosen("APP_ENV") and (has_suffix or _has_own_database(call, ".env.test"))
    if tool in _CONFIG_FILES:
        return is_chosen("NODE_ENV") and any(_mentions(call, name, r"\btest['\"]? *:") for name in _CONFIG_FILES[tool])
    if tool in ("manage.py", "django-admin", "django"):
        module = options.get("settings", variables.get("DJANGO_SETTINGS_MODULE", ""))
        return bool(re.search(_TEST_NAME, module)) and _mentions(call, module.replace(".", "/") + ".py", "DATABASES")
    return False


def _is_local_test_url(url: str) -> bool:
    place = url.partition("?")[0]
    if place.startswith(("file:/tmp/", "sqlite:////tmp/", "sqlite:/tmp/")):
        return True
    is_near = place.startswith(("file:", "sqlite")) or ":///" in place or is_local(place)
    return is_near and bool(re.search(_TEST_NAME, place.rpartition("/")[2]))


def _has_own_database(call: Call, name: str) -> bool:
    real, own = call.env_file(".env"), call.env_file(name)
    keys = own.keys() & {"DB_DATABASE", "DB_URL", "DATABASE_URL", "DB_CONNECTION", "DB_HOST", "PG_DB_NAME"}
    return any(own[key] != real.get(key) and key not in call.environment for key in keys)


def _mentions(call: Call, name: str, pattern: str) -> bool:
    return bool(re.search(pattern, call.disk.text(call.path(name))))


# Code that empties a table

# Code that has none of these, in any case, is not looked at.
_SIGNS = (
    "delete", "destroy", "drop", "truncate", "flushall", "flushdb", "update ", "update_", "updatemany", ">update(",
    ").update(", "objects.update(", ".remove(", ".sync(", ".synchronize(", ".del(", ").clear(",
)  # fmt: skip
_STRING_OR_COMMENT = (
    r"""(?s)(?P<string>\"\"\".*?\"\"\"|'''.*?'''|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|`(?:\\.|[^`\\])*`)"""
    r"|(?:#|//)[^\n]*|/\*.*?\*/"
)
_MODEL = r"\b[A-Z]\w*(?:\.(?:all|unscoped|in_batches))*"
# Each is matched against code that has no comments, empty strings, and spaces only between words.
_EMPTYING_CALLS = (
    r"\.objects(?:\.(?:all|filter)\(\)|\.using\(''\))*\.(?:delete|update)\(",  # Django
    r"\b(\w+)=\w+\.objects\.all\(\)[; ].{0,200}\b\1\.delete\(",
    r"\bfor (\w+) in \w+\.objects\.all\(\):\1\.delete\(|\b[A-Z]\w*\.all\(\)\.delete\(",  # also Tortoise
    r"\.(?:drop_all|drop_tables|__table__\.drop)\(|\.query(?:\(\w+\))?\.delete\(",  # SQLAlchemy
    r"\bexec(?:ute)?\((?:delete\(\w+\)|[\w.]+\.delete\(\))\)|\.delete\(\)\.execute\(",  # SQLAlchemy Core, peewee
    rf"{_MODEL}\.(?:(?:delete|destroy)_all\b(?!\([^)])|(?<!Repo\.)update_all\b)",  # Active Record
    rf"{_MODEL}\.(?:find_each|each|map)\(&:(?:destroy|delete)|\bconnection\.(?:truncate|drop_table)",
    rf"{_MODEL}\.(?:find_each|each)(?:\{{| do)\|(\w+)\|\1\.(?:destroy|delete)!?(?:\}}| ?end)",
    r"\.each\(&:(?:destroy|delete)_all",
    r"\.from\(''\)\.delete\(\)\.(?:neq|gte?|not)\(",  # Supabase, which wants a filter even for every row
    r"\bRepo\.delete_all\([A-Z][\w.]*\)",  # Ecto
    r"::(?:truncate|drop|dropIfExists|dropAllTables)\(|::(?:query|table|all)\((?:'')?\)(?:->each)?"  # Laravel
    r"->(?:delete|forceDelete|truncate|update)\(",
    r"\.(?:deleteMany|delete_many)\((?:\{(?:where:\{\})?\})?\)|\.(?:updateMany|update_many)\(\{\},",  # Prisma, MongoDB
    r"\.updateMany\(\{data:\{[^{}]*\}\}\)|\.(?:dropDatabase|drop_database|dropCollection|drop_collection)\(",
    r"\.(?:delete_collection|deleteCollection)\(",  # vector stores
    r"\b(?:db\.\w+|[cC]ollection(?:\(''\))?)\.(?:drop\(\)|remove\(\{?\}?\))",
    r"\.sync\(\{force:true|\.destroy\(\{(?:where:\{\}|truncate:true)|\bsequelize\.drop\(",  # Sequelize
    r"\.(?:deleteFrom\(''\)|delete\(\)\.from\([\w']+\))\.execute",  # Kysely, TypeORM
    r"\.query\(\)\.(?:del|delete)\(\)(?!\.\w*[wW]here)|\.nativeDelete\([\w']+,\{\}\)",  # Objection, Lucid, MikroORM
    r"\.synchronize\(true|getRepository\(\w+\)\.(?:clear\(\)|delete\(\{\}\))",  # TypeORM
    r"\b(?:knex|db)\(''\)\.(?:del|delete|truncate)\(\)(?!\.where)|\.schema\.dropTable",  # Knex
    r"\bdb\.delete\((?:schema\.\w+|\w*(?:s|Table))\)(?!\.where)",  # Drizzle
    r"\.flush(?:all|db|All|Db)\(",  # Redis
)
_TAKES_SQL = r"(?:execute\w*|exec|exec_query|query!?|\$queryRaw\w*|raw|statement|unprepared|sql|text)[(\s]*f?$"
_HTTP_CALL = r"\b(?:requests|httpx|axios)\.\w+\(|\bfetch\(|\bRequest\("
_HTTP_DELETE = r"\b(?:requests|httpx|axios)\.delete\("
_FILE_DATABASES = (".db", ".sqlite", ".sqlite3", ".duckdb")


def code_hazards(call: Call, code: str) -> Steps:
    """What code in any of the usual languages would do to a database or a server. Its control flow is not followed."""
    lowered = code.lower()
    if not any(sign in lowered for sign in _SIGNS):
        return
    literals = [match for match in re.finditer(_STRING_OR_COMMENT, code) if match["string"]]
    strings = [_unquoted(match["string"]) for match in literals]
    befores = (code[max(match.start() - 30, 0) : match.start()] for match in literals)
    statements = "\n;".join(text for text, before in zip(strings, befores) if re.search(_TAKES_SQL, before))
    bare = re.sub(_STRING_OR_COMMENT, lambda match: "''" if match["string"] else "", code)
    bare = re.sub(r" ?([^\w ]) ?", r"\1", " ".join(bare.split()))

    if re.search(_HTTP_CALL, bare):
        is_delete = re.search(_HTTP_DELETE, bare) or "DELETE" in strings
        urls = [text for text in strings if text.startswith(("http://", "https://"))]
        yield from request(call, "DELETE" if is_delete else "", urls, strings)
    found = sql.hazards(re.sub(r"\$?\{[^}]*\}", UNKNOWN, statements))
    if any(re.search(pattern, bare) for pattern in _EMPTYING_CALLS):
        found.append(Hazard("database", "delete or change every row of a table, or drop it", sql.DUMP_FIRST))
    if not found or uses_test_database(call):
        return
    files = [text.rpartition(":///")[2] for text in strings if text.endswith(_FILE_DATABASES)]
    if files or any(sign in lowered for sign in ("sqlite", "duckdb", ":memory:")):
        # Such a database is a file, so it is judged and saved like any other.
        yield from (Wipe(path) for path in map(call.path, files) if os.path.isfile(path))
    else:
        yield from found


def _unquoted(literal: str) -> str:
    return literal[3:-3] if literal[:3] in ('"""', "'''") else literal[1:-1]
