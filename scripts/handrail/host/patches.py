"""The patch format in which OpenAI's models edit files, in Codex and in Copilot."""

from handrail.core.events import FileEdit, TextReplacement, ToolCall

_ADD, _UPDATE, _DELETE, _MOVE = "*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: "


def read_patch(call: ToolCall, patch: str) -> None:
    """Make `call` the edit that a patch describes."""
    call.kind, call.name, call.output = "edit", "Edit", None
    call.edits = [edit for header, lines in _sections(patch) for edit in _edits(header, lines)]
    # Under these names, the audit log shows the files and leaves their text out.
    call.input = {"file_path": ", ".join(edit.path for edit in call.edits), "content": patch}


def _sections(patch: str) -> list[tuple[str, list[str]]]:
    """Each file's header, with the lines below it."""
    sections: list[tuple[str, list[str]]] = []
    for line in patch.replace("\r\n", "\n").removesuffix("\n").split("\n"):
        is_in_update = bool(sections) and sections[-1][0].startswith(_UPDATE)  # where an indent marks a context line
        if (line if is_in_update else line.lstrip()).startswith((_ADD, _UPDATE, _DELETE)):
            sections.append((line.strip(), []))
        elif sections:
            sections[-1][1].append(line)
    return sections


def _edits(header: str, lines: list[str]) -> list[FileEdit]:
    path = header.partition(": ")[2]
    if header.startswith(_DELETE):
        return [_removal(path)]
    edit = FileEdit(path)
    if header.startswith(_ADD):
        edit.content = _side(lines, "+")
        return [edit]
    hunks: list[list[str]] = [[]]
    for line in lines:
        if line.startswith("@@"):
            hunks.append([])
        elif not line.startswith("***"):
            hunks[-1].append(line or " ")
    edit.replacements = [TextReplacement(_side(hunk, " -"), _side(hunk, " +")) for hunk in hunks if hunk]
    if lines and lines[0].startswith(_MOVE):
        edit.path = lines[0].removeprefix(_MOVE).strip()
        return [_removal(path, moves_to=edit.path), edit]
    return [edit]


def _removal(path: str, moves_to: str = "") -> FileEdit:
    edit = FileEdit(path)
    edit.content, edit.removes_file, edit.moves_to = "", True, moves_to
    return edit


def _side(lines: list[str], marks: str) -> str:
    """The text of the lines that begin with one of these marks."""
    return "".join(f"{line[1:]}\n" for line in lines if line.startswith(tuple(marks)))
