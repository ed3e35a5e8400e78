"""The line endings, BOM and whitespace that a file should have, and giving them to its bytes.

The first source that sets a value wins: `.gitattributes`, `.editorconfig`, the config, and then LF for scripts.
"""

from __future__ import annotations

import os
import re
from typing import NamedTuple

from handrail.config.schema import Normalize
from handrail.core import files, git
from handrail.core.paths import ancestors, find_repository
from handrail.core.textfile import BOM, is_utf8
from handrail.hooks.normalize.watched import is_listed, needs_lf
from handrail.toolchain import editorconfig

_LINE_ENDINGS = {"lf": b"\n", "crlf": b"\r\n", "cr": b"", "keep": b""}
_BOMS = {"utf-8": False, "utf-8-bom": True}
_TABLES = (".csv", ".tsv", ".psv")

_OTHER_FORMATS = (b"\xff\xfe", b"\xfe\xff", b"%PDF-")
# The control characters that no text holds. UTF-16 is full of the first.
_CONTROLS = bytes([*range(0x07), *range(0x0E, 0x1A), *range(0x1C, 0x1E)])
# A quote opens a field only at the field's start. One that is never closed runs to the end.
_QUOTED_FIELD = rb'(?<![^,;|\t\r\n])( *"[^"]*(?:""[^"]*)*"?)'
_FIELD_END = rb" *(?:[,;|\t\r\n]|\Z)"
_HEREDOC = rb"""(?<!<)<<([-~]?)[ \t]*('[^']+'|"[^"]+"|[^\s<>;&|()=,]+)"""
_SHELL_TOKEN = rb"""(?s)\\.|(?<![^\s;])#[^\n]*|\$'(?:\\.|[^'\\])*'?|'[^']*'?|"(?:\\.|[^"\\])*"?|\n"""


class Style(NamedTuple):
    """How a file should look. The defaults leave it as it is."""

    line_ending: bytes = b""
    final_newline: bool = False
    trim: bool = False
    bom: bool | None = None
    is_table: bool = False
    is_shell: bool = False

    def apply(self, data: bytes) -> bytes:
        if not is_text(data):
            return data
        body = data
        while body.startswith(BOM):
            body = body[len(BOM) :]
        head = data[: len(data) - len(body)]

        pieces = re.split(_QUOTED_FIELD, body) if self.is_table else [body]
        if not all(map(_is_whole_field, pieces[1::2], pieces[2::2])):
            return data  # with a stray quote, there is no telling which line breaks are inside a field
        pieces[::2] = map(self._lines, pieces[::2])
        body = b"".join(pieces)
        if self.final_newline and body and not body.endswith((b"\n", b"\r")):
            body += self.line_ending or (b"\r\n" if b"\r\n" in body else b"\n")

        if self.bom is not None:
            head = BOM if self.bom and body and is_utf8(body) else b""
        return head + body

    def _lines(self, text: bytes) -> bytes:
        lines = text.split(b"\n")
        trims = self.trim and not self.is_table  # there, a trailing tab is an empty field
        literal = _literal_lines(lines, self.is_shell) if trims or b"\r" in text else set()
        closing = _closing_endings(lines, literal)
        result = []
        for number, line in enumerate(lines):
            content = line.rstrip(b"\r")
            ending = line[len(content) :]
            is_last = number == len(lines) - 1
            if trims and number not in literal and not (is_last and ending):
                content = _trimmed(content)
            if number in closing and self.line_ending == b"\n":
                content = line.removesuffix(closing[number])
            result.append(content + (ending if is_last else self.line_ending or ending + b"\n"))
        return b"".join(result)


def _closing_endings(lines: list[bytes], literal: set[int]) -> dict[int, bytes]:
    """For each literal line, the CR that an editor added, going by the code that closes it. Any other CR is data."""
    code = [line for number, line in enumerate(lines[:-1]) if number not in literal]
    closer = code[-1] if code else b""
    endings = {}
    for number in reversed(range(len(lines) - 1)):
        if number in literal:
            endings[number] = b"\r" if closer.endswith(b"\r") else b""
        else:
            closer = lines[number]
    return endings


def _trimmed(content: bytes) -> bytes:
    trimmed = content.rstrip(b" \t\r")
    # A backslash at the very end would join the line to the next.
    return content if trimmed.endswith(b"\\") else trimmed


def _literal_lines(lines: list[bytes], is_shell: bool) -> set[int]:
    """The numbers of the lines whose end is data: in a heredoc, or inside a shell's quotes."""
    literal = set()
    awaited: list[tuple[bytes, bytes]] = []
    for number, line in enumerate(lines):
        if awaited:
            may_indent, delimiter = awaited[0]
            if (line.lstrip() if may_indent else line).rstrip(b"\r") == delimiter:
                del awaited[0]
            else:
                literal.add(number)
        elif not line.lstrip().startswith(b"#"):
            awaited = [(mark, word.translate(None, b"\\'\"")) for mark, word in re.findall(_HEREDOC, line)]
    if is_shell:
        code = b"\n".join(b"" if number in literal else line for number, line in enumerate(lines))
        number = 0
        for token in re.findall(_SHELL_TOKEN, code):
            breaks = token.count(b"\n")
            if token != b"\n":
                literal.update(range(number, number + breaks))
            number += breaks
    return literal


def _is_whole_field(quoted: bytes, following: bytes) -> bool:
    return quoted.count(b'"') % 2 == 0 and bool(re.match(_FIELD_END, following))


def is_text(data: bytes) -> bool:
    return not data.startswith(_OTHER_FORMATS) and len(data.translate(None, _CONTROLS)) == len(data)


def style_for(path: str, data: bytes, project: str, config: Normalize) -> Style:
    style = _asked_for(path, data, project, config)._replace(is_shell=needs_lf(path))
    if (style.is_shell or data.startswith(b"#!")) and (style.line_ending == b"\r\n" or style.bom):
        # Either stops a script from running. A rule that any file beside it gets too was not written for scripts.
        catch_all = _asked_for(os.path.join(os.path.dirname(path), "any.other-file"), data, project, config)
        if catch_all.line_ending == b"\r\n":
            style = style._replace(line_ending=b"\n")
        if catch_all.bom and style.bom:
            style = style._replace(bom=None)
    return style


def is_as_checked_out(path: str, data: bytes) -> bool:
    """Whether git would write these very bytes. A repair would show as a change that no checkout gets rid of."""
    top = find_repository(os.path.dirname(path))
    if top is None or "filter" in _attributes(path, top):  # a filter is a program, and may go to the network
        return False
    try:
        return git.run(os.path.dirname(path), "cat-file", "--filters", f":./{os.path.basename(path)}") == data
    except git.RefusedError:
        return False  # it is not tracked


def _asked_for(path: str, data: bytes, project: str, config: Normalize) -> Style:
    properties = editorconfig.properties(path)
    if properties.get("charset", "").startswith("utf-16"):
        return Style()
    choices = (
        properties.get("end_of_line"),
        config.line_endings if is_listed(path, project, config.watch) else None,
        "lf" if needs_lf(path) else "keep",
    )
    style = Style(
        line_ending=next(_LINE_ENDINGS[choice] for choice in choices if choice in _LINE_ENDINGS),
        final_newline=properties.get("insert_final_newline") == "true",
        trim=properties.get("trim_trailing_whitespace") == "true",
        bom=_BOMS.get(properties.get("charset", "")),
        is_table=path.lower().endswith(_TABLES),
    )

    top = find_repository(os.path.dirname(path))
    if top and (b"\r" in data or style.apply(data) != data or _may_want_crlf(path, top)):
        attributes = _attributes(path, top)
        if "unset" in (attributes.get("text"), attributes.get("crlf")) or "working-tree-encoding" in attributes:
            return Style()
        return style._replace(line_ending=_LINE_ENDINGS.get(attributes.get("eol", ""), style.line_ending))
    return style


def _may_want_crlf(path: str, top: str) -> bool:
    """Whether git is worth starting for a file with LF that is right by all other accounts."""
    sources = [os.path.join(folder, ".gitattributes") for folder in ancestors(os.path.dirname(path))]
    sources.append(os.path.join(top, ".git", "info", "attributes"))
    return any(b"eol=crlf" in files.peek(source) for source in sources)


def _attributes(path: str, top: str) -> dict[str, str]:
    fields = git.split(git.run(top, "check-attr", "-z", "--all", "--", os.path.relpath(path, top)))
    return dict(zip(fields[1::3], fields[2::3]))
