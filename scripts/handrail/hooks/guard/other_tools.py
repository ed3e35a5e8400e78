"""Calls that are no shell command. Each is judged as the command that would do the same."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterator

from handrail.config.schema import Guard
from handrail.core import worktrees
from handrail.core.events import Json, ToolCall
from handrail.core.paths import find_repository, real_path
from handrail.hooks.guard.examine import Evidence, examine
from handrail.host.claude_safeguards import mcp_server_and_tool
from handrail.simulate.effects import Hazard

# Words in the name of an MCP tool or its server
_DELETING = {"delete", "destroy", "drop", "remove", "rm", "purge", "wipe", "truncate", "terminate", "teardown"}
_EMPTYING = {"reset", "flush", "empty", "clear", "prune"}
_DATA_STORES = set("database db branch bucket volume table collection schema keyspace dataset".split())
_RESOURCES = set("project repository repo cluster namespace instance stack service app application site disk".split())
_RESOURCES |= set("organization workspace environment deployment server droplet vm backup snapshot pvc zone".split())
_PREPOSITIONS = {"from", "in", "by", "of", "for", "with", "to", "on", "and", "or", "if"}
_FILLERS = {"tool", "permanently", "force", "forever", "all", "api", "request"}
_READING = set("search find list get read describe show explain analyze validate check lint format preview".split())
_MENTIONING = set("issue comment message note memory doc documentation ask suggest save store task ticket todo".split())
_RUNNING = {"run", "exec", "execute", "shell", "bash", "terminal", "sql"}
_DATABASES = set("sql db database postgres postgresql pg psql mysql mariadb mssql sqlite duckdb d1 neon turso".split())
_DATABASES |= set("supabase bigquery snowflake clickhouse redshift oracle planetscale migration statement".split())
_BROWSERS = {"browser", "playwright", "puppeteer", "chrome"}

# Fields of its input, in lower case and without separators
_COMMAND_FIELDS = {"command", "commands", "cmd", "commandline", "shellcommand", "bashcommand", "clicommand"}
_CODE_FIELDS = {"code", "script", "source", "input"}
_SQL_FIELDS = {"sql", "sqlquery", "sqlstatement", "sqlstatements", "migrationsql", "statement", "statements", "ddl"}
_QUERY_FIELDS = {"query", "queries"}
_FOLDER_FIELDS = ("cwd", "workdir", "workingdirectory", "workingdir", "directory", "dir")
_HOST_FIELDS = ("host", "hostname", "hostalias", "container", "containerid", "containername", "pod", "podname")
_ACTION_FIELDS = ("action", "operation", "method")
_RESOURCE_FIELDS = ("resource", "resourcetype", "kind")

_INTERPRETERS = {
    **dict.fromkeys(("shell", "sh", "bash"), "bash -c"),
    **dict.fromkeys(("powershell", "pwsh"), "pwsh -Command"),
    **dict.fromkeys(("python", "python3", "py"), "python3 -c"),
    **dict.fromkeys(("javascript", "js", "node", "nodejs", "typescript", "ts"), "node -e"),
    "zsh": "zsh -c",
    "cmd": "cmd /c",
    "ruby": "ruby -e",
    "perl": "perl -e",
    "php": "php -r",
    "sql": "psql -c",
}
_SQL_START = r"""(?isx) \s* (?: --[^\n]*\n \s* )*
    (?: (?:drop|alter|create|truncate) \s+ (?:table|database|schema) \b | delete \s+ from \b | update \s+ \S+ \s+ set \b
      | (?-i:TRUNCATE) \s | truncate \s+ \S+ \s* ; | (?:select|insert|begin|start|set|with) \b [^;]* ; )
"""
_MAX_DEPTH = 4


def examine_patch(call: ToolCall, cwd: str, project: str, config: Guard) -> Evidence:
    """Some agents' edit tools also delete and move files."""
    removals = [(edit.path, edit.moves_to) for edit in call.edits if edit.removes_file]
    commands = [["mv", "--", path, target] if target else ["rm", "--", path] for path, target in removals]
    return examine("\n".join(map(shlex.join, commands)), "bash", cwd, project, config)


def examine_worktree_removal(cwd: str, project: str, config: Guard) -> Evidence | None:
    """Leaving a worktree and discarding it removes the worktree by force, and its branch."""
    top = find_repository(real_path(cwd))
    if top is None or worktrees.main_checkout(top) == top:
        return None
    from handrail.simulate.disk import Disk

    command = shlex.join(["git", "worktree", "remove", "--force", top])
    head = Disk().text(os.path.join(worktrees.git_folder(top), "HEAD")).strip()
    if head.startswith("ref: refs/heads/"):
        command += f" && git branch -D {shlex.quote(head.removeprefix('ref: refs/heads/'))}"
    return examine(command, "bash", worktrees.main_checkout(top), worktrees.main_checkout(project), config)


def examine_mcp_call(call: ToolCall, cwd: str, project: str, config: Guard) -> Evidence | None:
    tool = _McpTool(call)
    commands = [] if tool.only_mentions else list(tool.commands(tool.fields))
    deed = "" if tool.fields.get("dryrun") is True else tool.deletion() or tool.graphql_deletion()
    hazards = [Hazard("mcp", f"{deed} through {tool.title}")] if deed else []
    if not commands:
        return Evidence(project, config, hazards)
    evidence = examine("\n".join(commands), "bash", cwd, project, config)
    evidence.hazards += hazards
    return evidence


class _McpTool:
    """No standard says what a tool does, so this goes by the words in its name and the names of its fields."""

    def __init__(self, call: ToolCall) -> None:
        server, name = mcp_server_and_tool(call.name)
        self.title = f"the {server} server's {name} tool"
        self.fields = _normalized(call.input)
        self._name = _words(name)
        self._all_words = {*self._name, *_words(server)}
        # Whether it searches, records or discusses the text that it is given.
        self.only_mentions = not (_READING | _MENTIONING).isdisjoint(self._name) and _RUNNING.isdisjoint(self._name[:2])

    def deletion(self) -> str:
        """What its name, with an `action` or a `kind` in its input, says that it destroys."""
        action, resource = (_words(_text(self.fields, names)[:60]) for names in (_ACTION_FIELDS, _RESOURCE_FIELDS))
        for words in (self._name + resource, self._name + action + resource):
            verb, thing = _verb_and_object(words)
            if thing in _DATA_STORES or (thing in _RESOURCES and verb in _DELETING):
                return f"{verb} {'an' if thing[0] in 'aeio' else 'a'} {thing}"
        return ""

    def graphql_deletion(self) -> str:
        text = _text(self.fields, ("mutation", "query"))
        if self.only_mentions or "mutation" not in text:
            return ""
        from handrail.simulate.commands.http import graphql_deletion

        name = graphql_deletion(text)
        return f"run the mutation {name}" if name else ""

    def commands(self, fields: Json, depth: int = 0) -> Iterator[str]:
        """A line of Bash for each command, script or SQL statement in some fields."""
        for name, value in fields.items():
            for item in value if isinstance(value, list) and not _is_argv(name, value) else [value]:
                if isinstance(item, dict) and depth < _MAX_DEPTH:
                    yield from self.commands(_normalized(item), depth + 1)
                elif line := self._line(name, item, fields):
                    yield line
        path = _text(fields, ("path", "filepath"))
        if os.path.isabs(path) and _verb_and_object(self._name)[1] in ("file", "folder", "directory"):
            yield shlex.join(["rm", "-r", path])

    def _line(self, name: str, value: object, fields: Json) -> str:
        text = shlex.join(value) if isinstance(value, list) and _is_argv(name, value) else value
        if not isinstance(text, str) or not (interpreter := self._interpreter(name, text, fields)):
            return ""
        arguments = fields.get("args")
        if name in _COMMAND_FIELDS and isinstance(arguments, list):
            text += " " + shlex.join(map(str, arguments))
        line = f"{interpreter} {shlex.quote(text)}"
        if folder := _text(fields, _FOLDER_FIELDS) or _text(self.fields, _FOLDER_FIELDS):
            line = f"(cd {shlex.quote(folder)}; {line})"
        host = _text(self.fields, _HOST_FIELDS) or ("remote" if "ssh" in self._all_words else "")
        return shlex.join(["ssh", host, line]) if host not in ("", "localhost", "127.0.0.1") else line

    def _interpreter(self, field: str, text: str, fields: Json) -> str:
        """The command that would run the text of a field, if that is code."""
        is_database = not _DATABASES.isdisjoint(self._all_words)
        sql_client = "psql -c" if {"mysql", "mariadb"}.isdisjoint(self._all_words) else "mysql -e"
        if field in _SQL_FIELDS:
            return sql_client
        if field in _QUERY_FIELDS:  # for most tools, a query is a search in plain words
            return sql_client if is_database or re.match(_SQL_START, text) else ""
        if field not in _COMMAND_FIELDS | _CODE_FIELDS:
            return ""
        if language := _text(fields, ("language", "lang", "interpreter", "shell")):
            return _INTERPRETERS.get(os.path.basename(language).lower().removesuffix(".exe"), "")
        if is_database and re.match(_SQL_START, text):
            return sql_client
        if "redis" in self._all_words and not text.startswith("redis-cli"):
            return "redis-cli <<<"
        if named := [_INTERPRETERS[word] for word in self._name if word in _INTERPRETERS and word != "sql"]:
            return named[0]
        is_run = not _RUNNING.isdisjoint(self._name) and _BROWSERS.isdisjoint(self._all_words)
        return "bash -c" if field in _COMMAND_FIELDS or is_run else ""


def _verb_and_object(words: list[str]) -> tuple[str, str]:
    """`delete_r2_bucket` and `bucket_delete` delete a bucket; `remove_member_from_project` only a member."""
    words = [word for word in words if word not in _FILLERS and not re.fullmatch(r"v?\d+", word)]
    for place, word in enumerate(words):
        if word in _READING or (place == 0 and word in ("cancel", "undo")):
            break
        if word in _DELETING | _EMPTYING:
            phrase = words[place + 1 :]
            end = next((at for at, later in enumerate(phrase) if later in _PREPOSITIONS), len(phrase))
            return word, "".join((phrase[:end] or words[:place])[-1:])
    return "", ""


def _words(name: str) -> list[str]:
    """The words of a name in any style, in lower case and the singular."""
    words = (word.lower() for word in re.findall(r"[A-Z]+(?![a-z])\d*|[A-Z]?[a-z]+\d*|\d+", name))
    return [word if word in _DATABASES or word in _INTERPRETERS else _singular(word) for word in words]


def _singular(word: str) -> str:
    if word.endswith(("is", "ss", "us")):
        return word
    if word.endswith("ies"):
        return word[:-3] + "y"
    return word[:-2] if word.endswith("ches") else word.removesuffix("s")


def _normalized(fields: Json) -> Json:
    return {name.lower().replace("_", "").replace("-", ""): value for name, value in fields.items()}


def _text(fields: Json, names: tuple[str, ...]) -> str:
    return next((fields[name] for name in names if isinstance(fields.get(name), str)), "")


def _is_argv(field: str, value: list[object]) -> bool:
    """Whether a list holds the words of one command, and not several commands."""
    return field in _COMMAND_FIELDS - {"commands"} and all(isinstance(word, str) for word in value)
