"""Database clients and the consoles of frameworks, which take statements as an argument, a file or input."""

from __future__ import annotations

import re

from handrail.shell import UNKNOWN
from handrail.simulate.call import Call, Print, Run, Script, Steps, UnknownInput, UnmodelledEffects
from handrail.simulate.commands import by_rows, frameworks, scaffolders, sql
from handrail.simulate.commands.inline.tokens import tokenize
from handrail.simulate.effects import Copy, Forceful, Hazard, Wipe
from handrail.simulate.options import Options

# The options of each SQL client: `sql` holds statements, and `file` names a file of them.
SQL_CLIENTS = {
    "psql pgcli usql": "c|command|sql= f|file= d= h= p= U= v= o= F= P=",
    "mysql mariadb mycli": "e|execute|sql= u= h= P= D= S= p=?",
    "sqlcmd": "Q|q|query|sql= i|file= S= U= P= d=",
    "clickhouse clickhouse-client snowsql snow": "q|query|sql= f|filename|queries-file|file=",
    "cockroach cqlsh trino beeline hive spark-sql": "e|execute|sql= f|file=",
    "sqlplus": "",
}


def _texts(call: Call, given: list[str], files: list[str]) -> list[str]:
    read = [call.stdin.text if name == "-" else call.read(call.path(name)).text for name in files]
    return [*given, *read] or [call.stdin.text]


def _judge(call: Call, texts: list[str], database_file: str = "") -> Steps:
    text = "\n;".join(texts)
    yield UnknownInput() if UNKNOWN in text else UnmodelledEffects()
    for effect in sql.hazards(text, is_mysql=call.name in ("mysql", "mariadb", "mycli")):
        yield Wipe(database_file) if database_file and isinstance(effect, Hazard) else effect


def sql_client(call: Call) -> Steps:
    options = Options(call.args, next(spec for names, spec in SQL_CLIENTS.items() if call.name in names.split()))
    if "help" not in options:
        texts = _texts(call, options.all("sql"), options.all("file"))
        yield from _judge(call, texts + _included(call, texts, ("\\i", "source")))


def _included(call: Call, texts: list[str], verbs: tuple[str, ...]) -> list[str]:
    lines = (line.partition(" ") for text in texts for line in text.splitlines())
    return [call.read(call.path(name.strip("'\"; "))).text for verb, _, name in lines if verb in verbs]


def sqlite(call: Call) -> Steps:
    """The database is a file, so it is judged and saved like any other."""
    arguments = ["-" + word if word[:1] == "-" and word[1:2] != "-" else word for word in call.args]
    options = Options(arguments, "c|s|cmd= f|init= separator= newline= nullvalue= readonly")
    name, *given = options.operands or [""]
    if name in ("", ":memory:") or "readonly" in options or "mode=ro" in name:
        yield UnmodelledEffects()
        return
    path = call.path(name.removeprefix("file:").partition("?")[0])
    texts = options.all("cmd") + _texts(call, given, options.all("init"))
    for verb, _, rest in (line.partition(" ") for text in texts for line in text.splitlines() if line[:1] == "."):
        if verb in (".backup", ".save", ".clone"):
            yield Copy(path, call.path(rest.strip("'\" ")))
        elif verb == ".restore":
            yield Copy(call.path(rest.strip("'\" ")), path)
        elif verb == ".dump":
            yield Print(sources={path: not rest})
        elif verb in (".shell", ".system"):
            yield Script(rest)
    yield from _judge(call, texts + _included(call, texts, (".read",)), path)


def redis(call: Call) -> Steps:
    spec = "h= p= a= n= u= s= r= i= user= pass= pattern= cacert= cert= key="
    words = Options(call.args, spec, in_order=True).operands
    yield UnknownInput() if not words and UNKNOWN in call.stdin.text else UnmodelledEffects()
    for verb, *rest in filter(None, [words] if words else map(str.split, call.stdin.text.splitlines())):
        script = "".join(rest[:1]).lower() if verb.lower() == "eval" else ""
        if verb.lower() in ("flushall", "flushdb") or "flushall" in script or "flushdb" in script:
            yield Hazard("database", "delete every key of a Redis database", sql.DUMP_FIRST)
        elif (verb.lower() in ("del", "unlink") and UNKNOWN in rest) or ("'del'" in script and "'keys'" in script):
            yield Hazard("database", "delete Redis keys that cannot be listed", "name the keys")


def mongo(call: Call) -> Steps:
    options = Options(call.args, "eval= f|file= u|username= p|password= host= port= authenticationDatabase=")
    files = options.all("file") + [name for name in options.operands if name.endswith(".js")]
    text = "\n".join(_texts(call, options.all("eval"), files))
    yield UnknownInput() if UNKNOWN in text else UnmodelledEffects()
    code = "".join(token.code or "''" for token in tokenize(text, "javascript"))
    if re.search(r"[.{]drop(?:Database)?(?:[(:]|$)", code):
        yield Hazard("database", "drop a MongoDB database or collection", sql.DUMP_FIRST)
        yield Forceful("run a DROP")
    elif any(f".{verb}({rest}" in code for verb in ("deleteMany", "remove", "updateMany") for rest in ("{}", ")")):
        yield Hazard("database", "delete or change every document of a MongoDB collection", sql.DUMP_FIRST)


# The words after which a tool passes SQL on, from an option, an operand or its input.
_SQL_SUBCOMMANDS = {
    "prisma": ("db execute",),
    "wrangler": ("d1 execute",),
    "supabase": ("db query",),
    "turso": ("db shell",),
    "bq": ("query",),
    "wp": ("db query", "db cli"),
    "drush": ("sql:query", "sql-query", "sqlq"),
    "heroku": ("pg:psql", "psql"),
    "railway": ("connect",),
    "pscale": ("shell",),
    "gcloud": ("sql connect", "spanner databases execute-sql"),
    "aws": ("rds-data execute-statement", "redshift-data execute-statement", "athena start-query-execution"),
    **dict.fromkeys(("fly", "flyctl"), ("postgres connect", "pg connect", "mpg connect")),
    "rails": ("db", "dbconsole"),
    "artisan": ("db",),
    "console": ("dbal:run-sql", "doctrine:query:sql"),
    **dict.fromkeys(("manage.py", "django-admin", "django"), ("dbshell",)),
}
# Likewise for code that has the application's models at hand.
_CODE_SUBCOMMANDS = {
    "rails": ("runner", "r", "console", "c"),
    "artisan": ("tinker",),
    "mix": ("run", "eval"),
    "iex": ("mix",),
    **dict.fromkeys(("manage.py", "django-admin", "django", "flask"), ("shell", "shell_plus")),
}
_CONSOLE_OPTIONS = (
    "c|command|sql|query-string|execute|eval= f|file= e|environment|env= settings= a|app= schema= project_id= format= "
    "profile= region= project="
)


def console(call: Call) -> Steps:
    """Tools with a subcommand that passes SQL or code on. Their other subcommands may have rows in the table."""
    options = Options(call.args, _CONSOLE_OPTIONS)
    is_emulated = call.name == "wrangler" and options.get("local", "false") != "false"
    if call.name == "heroku" and options.first == "redis:cli":
        yield Run(["redis-cli"])
    elif options.first == "sqlflush":
        yield Print(f"TRUNCATE {UNKNOWN};")
    elif call.name == "rails" and options.first == "new":
        yield from scaffolders.scaffolder(call)
    elif options.any_of("help", "dry_run", "dry-run", "sandbox") or is_emulated:
        yield UnmodelledEffects()
    elif (given := _after(_SQL_SUBCOMMANDS, call, options)) is not None:
        if not frameworks.uses_test_database(call):
            yield from _judge(call, [*given, *_texts(call, options.all("eval"), options.all("file"))])
    elif (given := _after(_CODE_SUBCOMMANDS, call, options)) is not None:
        evaluated = options.all("env") if call.name == "mix" else []  # its `-e` is `--eval`
        code = "\n".join([*given, *evaluated, *options.all("eval"), call.stdin.text])
        yield UnknownInput() if UNKNOWN in code else UnmodelledEffects()
        yield from frameworks.code_hazards(call, code)
    else:
        yield from by_rows(call)


def _after(subcommands: dict[str, tuple[str, ...]], call: Call, options: Options) -> list[str] | None:
    """The operands after one of the tool's subcommands, or None if it is given another."""
    for words in map(str.split, subcommands.get(call.name, ())):
        if options.operands[: len(words)] == words:
            return options.operands[len(words) :]
    return None
