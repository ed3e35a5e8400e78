"""Runs formatters on the files that a batch of tool calls edited, and writes what they give."""

from __future__ import annotations

import contextlib
import functools
import os
from collections import Counter
from collections.abc import Callable

from handrail.config import Config
from handrail.core import diff, files, textfile
from handrail.core.annotations import Struct
from handrail.core.events import Event
from handrail.core.paths import display_path, file_name_for
from handrail.core.session import Session
from handrail.history.journal import Journal
from handrail.history.recording import own_change
from handrail.hooks.format import conformity, narrow, safety
from handrail.toolchain import formatters
from handrail.toolchain.file_context import FileContext, suffix_of
from handrail.toolchain.formatters import IMPORT_SORTERS, Formatter
from handrail.toolchain.programs import Clock, OutOfTimeError, ToolError, ToolFailedError

SECONDS = 30


class Draft(Struct):
    """An edited file."""

    context: FileContext
    suffix: str
    data: bytes  # as it is now
    before: bytes | None  # its plain text without Claude's edits, or None if it is new

    @property
    def text(self) -> str:
        return textfile.plain(self.data).decode()


class Batch:
    """Works through a journal's fresh files within one time limit, and leaves the outcome in the journal's notes."""

    def __init__(self, journal: Journal, event: Event, config: Config) -> None:
        self._journal = journal
        self._event = event
        self._session = Session(event.session_id)
        self._config = config
        self._clock = Clock(SECONDS)
        self._edited = set(journal.paths)

    def run(self, tidy: Callable[[Draft], None]) -> None:
        while self._journal.fresh:
            path = self._journal.fresh.pop(0)
            try:
                if draft := self._draft(path):
                    tidy(draft)
            except ToolFailedError:
                continue  # a syntax error: the edit stays in the journal until a later one fixes it
            except (ToolError, OSError) as error:
                self._note("problems", "the project's settings", str(error))
            self._journal.forget(path)

    def _draft(self, path: str) -> Draft | None:
        data = textfile.read(path)
        if not data or not textfile.is_utf8(data) or not os.access(path, os.W_OK):
            return None
        text = textfile.plain(data)
        if not self._journal.is_as_left(path, text):
            return None  # a program or the user has had the last word
        return Draft(FileContext(path, self._event.project), suffix_of(path), data, self._journal.before(path, text))

    def files_conform(self, draft: Draft, formatter: Formatter) -> bool:
        """Whether files like this one are in the formatter's style. They are asked once a session for each folder."""
        kind = os.path.join(draft.context.folder, formatter.name + draft.suffix)
        memo = self._session.path("conformity", file_name_for(kind))
        if not os.path.exists(memo):
            files.write_json(memo, {"holds": conformity.holds(formatter, draft.before, self._edited, self._clock)})
        return bool(files.read_json(memo)["holds"])

    def sort_imports(self, draft: Draft) -> None:
        for tool in IMPORT_SORTERS:
            with contextlib.suppress(ToolError):  # the project's linter reports what stays out of order
                sorter = formatters.for_file(draft.context, draft.suffix, [tool])
                if sorter and self._rewrite(draft, sorter, _sorted):
                    return

    def format(self, draft: Draft, formatter: Formatter) -> None:
        """Keep as much of the formatter's work as the edit calls for. Raises ToolFailedError for a syntax error."""
        # The user's own command may do more than lay out.
        change = _formatted if isinstance(formatter, formatters.OwnFormatter) else _laid_out
        try:
            self._rewrite(draft, formatter, change)
        except (ToolError, OSError) as error:
            if isinstance(error, ToolFailedError) and _works(formatter, self._clock):
                raise
            self._note("problems", formatter.name, str(error))

    def _rewrite(self, draft: Draft, tool: Formatter, change: Callable[[Draft, narrow.Format], bytes]) -> bool:
        """Whether the file was written. `change` makes its new bytes, given a way to run the tool."""
        hung_mark = self._session.path("too-slow", "format", file_name_for(tool.name))
        if os.path.exists(hung_mark):
            return False
        has_time = self._clock.left > SECONDS / 2  # else a timeout is down to the size of the batch
        try:
            if tool.excludes(self._clock):
                return False
            new = change(draft, functools.cache(functools.partial(_output, tool, self._clock)))
        except OutOfTimeError as error:
            problem = str(error)
            if has_time:
                files.write(hung_mark, b"")
                problem += ". It is left out for the rest of this session."
            self._note("problems", tool.name, problem)
            return False
        if new == draft.data:
            return False
        with own_change(self._event, self._config, "auto-format", [draft.context.path]):
            if not files.rewrite(draft.context.path, draft.data, new):
                return False
        draft.data = new
        self._note("formatted", display_path(draft.context.path, self._event.project), tool.name)
        return True

    def _note(self, topic: str, key: str, value: str) -> None:
        self._journal.notes.setdefault(topic, {})[key] = value


def _formatted(draft: Draft, run: narrow.Format) -> bytes:
    return narrow.formatted(draft.before, draft.data, draft.suffix, run)


def _laid_out(draft: Draft, run: narrow.Format) -> bytes:
    """Formatted, if that changes nothing but the layout."""
    result = _formatted(draft, run)
    old, new = textfile.plain(draft.data), textfile.plain(result)
    is_safe = old == new or (not safety.loses_a_word(old, new) and safety.means_the_same(old, new, draft.suffix))
    return result if is_safe else draft.data


def _sorted(draft: Draft, run: narrow.Format) -> bytes:
    """With its imports in order, if they were before the edit. Otherwise their order may be on purpose."""
    text = textfile.plain(draft.data)
    ordered = run(text)
    if ordered == text or safety.loses_a_word(text, ordered) or (draft.before and run(draft.before) != draft.before):
        return draft.data
    old, new = textfile.lines(text), textfile.lines(ordered)
    return narrow.applied(draft.data, new, diff.hunks(old, new))


def _output(tool: Formatter, clock: Clock, text: bytes) -> bytes:
    output = textfile.plain(tool.format(text, clock))
    if not output.strip():
        return text  # several tools print nothing for a file that they skip
    # Most of the text's letters must still be there. A tool that works in place prints only a status line.
    letters = diff.words(text)
    lost = Counter(letters) - Counter(diff.words(output))
    if 2 * sum(lost.values()) > len(letters):
        raise ToolError(f"{tool.name} printed something else than the formatted text of its stdin")
    return output


def _works(formatter: Formatter, clock: Clock) -> bool:
    """Whether a formatter that refused a text accepts a blank one, so that the fault is not in its set-up."""
    try:
        formatter.format(b"{}" if suffix_of(formatter.context.path).startswith(".json") else b"\n", clock)
    except ToolError:
        return False
    return True
