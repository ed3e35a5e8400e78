"""auto-format: runs the project's own formatter on the text that Claude wrote.

A new or tidy file is formatted whole, so that it passes the project's own check. In an untidy one only the edited
statements are, and none if that would dwarf the edit. A result that changes more than the layout is discarded.

Each edit is noted as it happens, and the files are formatted once their batch has ended, so that the second of two
chained edits still matches. This runs after every call, so the tools are imported only when there is work.
"""

from __future__ import annotations

from handrail.core.events import Event, Response
from handrail.core.session import Session
from handrail.history.journal import FORMAT, Journal, discard, reports_edits

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handrail.config import Config
    from handrail.hooks.format.batch import Batch, Draft

# Not written by hand. The last is a folder of cookiecutter or copier, all of whose files are templates.
NEVER = ("node_modules", "site-packages", "*.min.*", "*-lock.{json,yaml}", "*[{][{%]*")
# A test's input or expected output, whose layout may be the very thing that is tested.
TEST_DATA = (
    "{,__}{fixtures,snapshots,golden,goldens,testdata,test_data,test-data}{,__}",
    "**/{test,tests,spec,__tests__}/**/{data,cases,samples,input,inputs,output,outputs,expected,resources}",
    "*.{expected,golden,snap}.*",
)


def handle(event: Event, config: Config) -> Response | None:
    if event.kind in ("after_tool", "tool_failed") and reports_edits(event):
        _record(event, config)
    elif event.kind == "batch_end" and ((journal := Journal(event, FORMAT)).fresh or journal.notes):
        with journal:
            _format(journal, event, config)
            outcome, journal.notes = journal.notes, {}
        return _report(event, outcome.get("formatted", {}), outcome.get("problems", {}))
    elif event.kind == "before_tool" and (journal := Journal(event, FORMAT)).fresh and _gives_files_to_git(event):
        with journal:  # the batch's end would be too late for the commit, and reports what is done here
            _format(journal, event, config)
    elif event.kind == "session_end":
        discard(event, FORMAT)
    return None


def _record(event: Event, config: Config) -> None:
    """Note the edits whose text Claude typed. What a program generated, or the user saved, is not among them."""
    from handrail.history.edits import reported
    from handrail.toolchain.file_context import FORMATTABLE, suffix_of

    changes = reported(event, lambda path: bool(config.format.commands) or suffix_of(path) in FORMATTABLE)
    if edits := [edit for edit in changes if edit.before != edit.after]:
        with Journal(event, FORMAT) as journal:
            for edit in edits:
                texts = (edit.before, edit.after)  # the latter if a second copy of this hook was quicker
                if edit.path in journal.paths and not any(journal.is_as_left(edit.path, text) for text in texts):
                    journal.forget(edit.path)  # someone else has written over Claude's earlier edits
                journal.record(edit)


def _format(journal: Journal, event: Event, config: Config) -> None:
    from handrail.hooks.format.batch import Batch

    batch = Batch(journal, event, config)
    batch.run(lambda draft: _tidy(draft, batch, event.project, config))


def _tidy(draft: Draft, batch: Batch, project: str, config: Config) -> None:
    """Choose the formatter for one file, or leave the file alone."""
    from handrail.core.globs import matches
    from handrail.hooks.format import safety
    from handrail.toolchain import formatters

    file = draft.context
    if any(matches(glob, file.path, project) for glob in config.format.exclude) or safety.is_off_limits(draft.text):
        return
    if own := next((own for own in config.format.commands if matches(own.glob, file.path, project)), None):
        batch.format(draft, formatters.OwnFormatter(file, project, own.command))
        return
    if not formatters.candidates(file, draft.suffix, (*formatters.FORMATTERS, *formatters.IMPORT_SORTERS)):
        return
    if any(matches(glob, file.path, file.top) for glob in (*NEVER, *TEST_DATA)):
        return
    if not safety.is_what_it_seems(draft.text, draft.suffix):  # a template, or another language
        return
    batch.sort_imports(draft)
    formatter = formatters.for_file(file, draft.suffix, formatters.FORMATTERS)
    if formatter and (not formatter.is_only_a_dependency or batch.files_conform(draft, formatter)):
        batch.format(draft, formatter)


def _gives_files_to_git(event: Event) -> bool:
    from handrail.simulate.git_call import git_call
    from handrail.simulate.trace import follow

    calls = map(git_call, follow(event.tool.command, event.cwd, event.tool.dialect, during=event).commands)
    return any(call and call.subcommand in ("add", "stage", "commit") for call in calls)


def _report(event: Event, formatted: dict[str, str], problems: dict[str, str]) -> Response:
    session = Session(event.session_id)
    news = [problem for tool, problem in problems.items() if session.first_time(f"not formatted by {tool}")]
    return Response(
        message="\n".join(f"handrail: not formatted: {problem}" for problem in news),
        activity={"action": "formatted", "files": list(formatted), "tools": sorted(set(formatted.values()))}
        if formatted
        else None,
    )


if __name__ == "__main__":
    from handrail.launch import run

    run("auto_format")
