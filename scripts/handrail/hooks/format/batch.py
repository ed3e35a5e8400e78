"""Formats the files that a batch of tool calls edited."""

from __future__ import annotations

import contextlib
import functools
import os
from collections import Counter
from collections.abc import Callable

from handrail.checkpoints.journal import Journal
from handrail.checkpoints.tracking import turns
from handrail.config import Config
from handrail.core import diff, files, globs, textfile
from handrail.core.events import Event
from handrail.core.paths import base_folder, file_name_for
from handrail.core.session import Session
from handrail.core.worktrees import project_at
from handrail.hooks.format import evidence, narrow, safety
from handrail.toolchain import formatters
from handrail.toolchain.file_context import FileContext, relative, suffix_of
from handrail.toolchain.formatters import FORMATTERS, IMPORT_SORTERS, Formatter
from handrail.toolchain.programs import Clock, OutOfTimeError, RefusedError, ToolError

SECONDS = 30
# The last is a folder of cookiecutter or copier, all of whose files are templates.
_NEVER = ("node_modules", "site-packages", "*.min.*", "*-lock.{json,yaml}", "*[{][{%]*")


def _may_be_formatted(path: str, project: str, config: Config) -> bool:
    context = FileContext(path, project)
    if any(globs.matches(glob, path, project) for glob in config.format.exclude):
        return False
    if _users_command(context, project, config):
        return True
    if any(globs.matches(glob, path, context.top) for glob in _NEVER):
        return False
    return bool(formatters.candidates(context, suffix_of(path), (*FORMATTERS, *IMPORT_SORTERS)))


def _users_command(context: FileContext, project: str, config: Config) -> Formatter | None:
    for own in config.format.commands:
        if globs.matches(own.glob, context.path, project):
            return formatters.Command(context, project_at(context.path, base_folder(own.command, project)), own.command)
    return None


class Batch:
    """Formats a journal's fresh files within one time limit, and leaves what came of it in the journal's notes."""

    def __init__(self, journal: Journal, event: Event, config: Config) -> None:
        self._journal = journal
        self._event = event
        self._project = event.project
        self._session = Session(event.session_id)
        self._config = config
        self._clock = Clock(SECONDS)
        self._edited = set(journal.paths)
        self._written: set[str] = set()

    def run(self) -> None:
        while self._journal.fresh:
            path = self._journal.fresh.pop(0)
            try:
                if _may_be_formatted(path, self._project, self._config):
                    self._tidy(FileContext(path, self._project))
            except RefusedError:
                continue  # a syntax error: the edit stays in the journal until a later one fixes it
            except (ToolError, OSError) as error:
                self._note("problems", "the project's settings", str(error))
            self._journal.forget(path)
        if self._written:
            turns.follow_up(self._event, self._config, self._written)

    def _tidy(self, context: FileContext) -> None:
        data = textfile.read(context.path)
        if not data or not textfile.is_utf8(data) or not os.access(context.path, os.W_OK):
            return
        text, suffix = textfile.plain(data), suffix_of(context.path)
        if safety.is_off_limits(text.decode()):
            return
        before = self._journal.before(context.path, text)
        formatter = _users_command(context, self._project, self._config)
        if formatter is None:
            if not safety.is_what_it_seems(text.decode(), suffix):
                return
            data = self._sort_imports(context, suffix, before, data)
            formatter = formatters.for_file(context, suffix, FORMATTERS)
        if formatter and self._is_in_use(formatter, before):
            try:
                self._rewrite(formatter, data, functools.partial(_formatted, before, suffix, formatter))
            except (ToolError, OSError) as error:
                if isinstance(error, RefusedError) and _works(formatter, self._clock):
                    raise
                self._note("problems", formatter.name, str(error))

    def _is_in_use(self, tool: Formatter, before: bytes | None) -> bool:
        """A mere dependency has to be borne out by the files. They are asked once a session for each folder."""
        if not tool.is_only_a_dependency:
            return True
        kind = os.path.join(tool.context.folder, tool.name + suffix_of(tool.context.path))
        mark = self._session.path("formatters", file_name_for(kind))
        if not os.path.exists(mark):
            conforms = evidence.files_conform(tool, before, self._edited, self._clock)
            files.write_json(mark, {"conforms": conforms})
        return bool(files.read_json(mark)["conforms"])

    def _sort_imports(self, context: FileContext, suffix: str, before: bytes | None, data: bytes) -> bytes:
        for tool in IMPORT_SORTERS:
            with contextlib.suppress(ToolError):  # the project's linter reports what stays out of order
                sorter = formatters.for_file(context, suffix, [tool])
                if sorter and (ordered := self._rewrite(sorter, data, functools.partial(_sorted, before))):
                    return ordered
        return data

    def _rewrite(self, tool: Formatter, data: bytes, change: Callable[[bytes, narrow.Format], bytes]) -> bytes | None:
        """The file's new bytes, if it was written. `change` makes them from the old ones and a way to run the tool."""
        hung_mark = self._session.path("too-slow", "format", file_name_for(tool.name))
        if os.path.exists(hung_mark):
            return None
        has_time = self._clock.left > SECONDS / 2  # else a timeout is down to the size of the batch
        try:
            if tool.excludes(self._clock):
                return None
            new = change(data, functools.cache(functools.partial(_output, tool, self._clock)))
        except OutOfTimeError as error:
            problem = str(error)
            if has_time:
                files.write(hung_mark, b"")
                problem += ". It is left out for the rest of this session."
            self._note("problems", tool.name, problem)
            return None
        if not files.rewrite(tool.context.path, data, new):
            return None
        self._written.add(tool.context.path)
        self._note("formatted", relative(tool.context.path, self._project), tool.name)
        return new

    def _note(self, topic: str, key: str, value: str) -> None:
        self._journal.notes.setdefault(topic, {})[key] = value


def _formatted(before: bytes | None, suffix: str, formatter: Formatter, data: bytes, run: narrow.Format) -> bytes:
    result = narrow.formatted(before, data, suffix, run)
    if result == data or isinstance(formatter, formatters.Command):  # the user's own may do more than lay out
        return result
    old, new = textfile.plain(data), textfile.plain(result)
    return result if not safety.loses_a_word(old, new) and safety.means_the_same(old, new, suffix) else data


def _sorted(before: bytes | None, data: bytes, run: narrow.Format) -> bytes:
    """With its imports in order, if they were before the edit. Otherwise their order may be on purpose."""
    text = textfile.plain(data)
    ordered = run(text)
    if ordered == text or safety.loses_a_word(text, ordered) or (before and run(before) != before):
        return data
    old, new = textfile.lines(text), textfile.lines(ordered)
    return narrow.applied(data, new, diff.hunks(old, new))


def _output(tool: Formatter, clock: Clock, text: bytes) -> bytes:
    output = textfile.plain(tool.format(text, clock))
    if not output.strip():
        return text  # several tools print nothing for a file that they skip
    if not _resembles(output, text):
        raise ToolError(f"{tool.name} printed something else than the formatted text of its stdin")
    return output


def _resembles(output: bytes, text: bytes) -> bool:
    """Whether most of a text's letters are still there. A tool that works in place prints only a status line."""
    letters = diff.words(text)
    return 2 * sum((Counter(letters) - Counter(diff.words(output))).values()) <= len(letters)


def _works(formatter: Formatter, clock: Clock) -> bool:
    """Whether a formatter that refused a text accepts a blank one, so that the fault is not in its set-up."""
    try:
        formatter.format(b"{}" if suffix_of(formatter.context.path).startswith(".json") else b"\n", clock)
    except ToolError:
        return False
    return True
