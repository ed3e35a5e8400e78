"""Programs that are driven by regular expressions: what `grep` would find, and what `sed` and `awk` would do.

A match that cannot be decided counts as found. An edit in place loses nothing, unless it would leave the file empty.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from handrail.core import files
from handrail.shell import UNKNOWN
from handrail.shell.state import Stream
from handrail.shell.words import unescape
from handrail.simulate.call import Call, Print, Script, Steps, UnknownInput, lines
from handrail.simulate.effects import Copy, EditInPlace, Overwrite, writing
from handrail.simulate.listing import NOT_ENTERED, Lister, TooManyFilesError
from handrail.simulate.options import Options
from handrail.simulate.stream_editors import edited, expression

MAX_SEARCHED = 2_000


def matches(call: Call, options: Options, patterns: list[str], text: str) -> bool | None:
    """None where that cannot be decided."""
    is_extended = options.any_of("extended-regexp", "fixed-strings", "P") or call.name != "grep"
    sources = [re.escape(pattern) if "fixed-strings" in options else pattern for pattern in patterns]
    compiled = [expression(source, is_extended=is_extended) for source in sources]
    if UNKNOWN in text or not compiled or None in compiled or options.any_of("w", "file", "files"):
        return None
    flags = re.MULTILINE | (re.IGNORECASE if "ignore-case" in options else 0)
    form = "^(?:{})$" if "line-regexp" in options else "{}"
    return any(re.search(form.format(found.pattern), text, flags) for found in compiled if found)


def matching_files(call: Call, options: Options, patterns: list[str], names: list[str]) -> list[str]:
    names = names or ["."]
    indexes = [os.path.join(name, ".git", "index") for name in names]
    indexes = [path for path in indexes if _finds_in_index(call, options, patterns, path)]
    try:
        lister = Lister(call.disk)
        paths = [path for name in names for path in _files(call, options, lister, name)]
    except TooManyFilesError:
        paths = []
    if not 0 < len(paths) <= MAX_SEARCHED:
        return indexes + [f"{name}/{UNKNOWN}" for name in names if call.kind(name) == "folder"]
    unwanted = "files-without-match" in options
    found = {path: matches(call, options, patterns, call.disk.text(call.path(path))) for path in paths}
    call.doubt(call.path(path) for path in paths if found[path] is None)
    return indexes + [path for path in paths if found[path] is not unwanted]


def _finds_in_index(call: Call, options: Options, patterns: list[str], path: str) -> bool:
    """Unlike `rg`, `grep -r` enters `.git`. Of the files there, the index has the text that it is apt to find."""
    skips_it = any(fnmatchcase(".git", glob.rstrip("/")) for glob in options.all("exclude-dir"))
    origin = call.disk.origin(call.path(path))
    if call.name == "rg" or skips_it or options.any_of("I", "include", "binary-files") or not os.path.isfile(origin):
        return False
    names = re.findall(rb"[ -~]{3,}", files.read(origin))
    return bool(matches(call, options, patterns, b"\n".join(names).decode()))


def _files(call: Call, options: Options, lister: Lister, name: str) -> Iterator[str]:
    if call.kind(name, follow=False) != "folder":
        wanted = options.all("include") or [glob for glob in options.all("glob") if glob[:1] != "!"] or ["*"]
        if any(fnmatchcase(os.path.basename(name), glob) for glob in wanted):
            yield name
        return
    for entry in lister.names(call.path(name)):
        if entry not in (".git", *NOT_ENTERED, *options.all("exclude-dir")):
            yield from _files(call, options, lister, os.path.join(name, entry))


# sed and awk

_AWK_STRING = r'"(?:\\.|[^"\\])*"'
_AWK_TERMS = rf"(?:sprintf *\()?(?:{_AWK_STRING}|[\w$, ]){{1,200}}\)?"
# The last alternative passes over any other string.
_AWK_COMMAND = (
    rf'\bsystem *\(({_AWK_TERMS})\)|\bprint *({_AWK_TERMS})\| *"(?:/bin/)?(?:ba)?sh"'
    rf"|({_AWK_STRING}) *\| *getline|{_AWK_STRING}"
)
_PRINTING_PROGRAM = (
    r'(?:(?P<begin>BEGIN)|/(?P<pattern>[^/]+)/|(?P<tested>\$\d) *== *"(?P<text>[^"]*)"|NR *> *\d+)?'
    rf" *\{{ *print\b *(?P<printed>{_AWK_TERMS});? *\}}"
)


def sed(call: Call) -> Steps:
    spec = "i|I|in-place=? e|expression= f|file= n|silent|quiet E|r|regexp-extended l="
    arguments = _with_attached_suffix(call.args)
    options = Options(arguments, spec)
    operands = options.operands
    script = "\n".join(options.all("expression")) or ("" if "file" in options else options.first)
    names = operands if options.any_of("expression", "file") else operands[1:]
    if "in-place" not in options:
        # The input may hold more lines than the real one, so a script that counts them is not followed.
        if not names and re.fullmatch(r"s[^;\n]*", script) and call.may_read_disk():
            yield Print(edited(["sed", *arguments], call.stdin.text), dict.fromkeys(call.stdin.sources, False))
        return
    for path in map(call.path, names):
        if options.get("in-place"):
            yield Copy(path, path + options.get("in-place"))
        is_emptied = script and _empties(call, arguments, options, script.strip(), path)
        yield Overwrite(path) if is_emptied else EditInPlace(path)


def _with_attached_suffix(arguments: list[str]) -> list[str]:
    """BSD's `-i` takes the backup's suffix as the next argument. No script is empty, or starts with a dot."""
    for place, (word, following) in enumerate(zip(arguments, arguments[1:])):
        is_suffix = following[:1] in ("", ".", "~") and "/" not in following and place + 3 < len(arguments)
        if word[:1] == "-" and word[1:].lstrip("Enr") in ("i", "I") and is_suffix:
            return [*arguments[:place], word + following, *arguments[place + 2 :]]
    return arguments


def _empties(call: Call, arguments: list[str], options: Options, script: str, path: str) -> bool:
    if "quiet" in options:
        return not any(command.rstrip("gI} ").endswith(("p", "P", "=")) for command in script.split(";"))
    deletes_all = script.replace(" ", "") in ("d", "1,$d")  # even of a file that cannot be read
    return deletes_all or (script.endswith(("/d", "/!d")) and not edited(["sed", *arguments], call.disk.text(path)))


def awk(call: Call) -> Steps:
    options = Options(call.args, "i|include= F= v= f=")
    program, *names = options.operands or [""]
    if options.get("include") == "inplace":
        yield from (EditInPlace(call.path(name)) for name in names)
    if ">" in program:
        written = filter(None, re.findall(rf'(?<!>)> *"([^"\\]+)" *[;}}]|{_AWK_STRING}', program))
        yield from (effect for name in written for effect in writing(call.path(name)))
    if "system" in program or "|" in program:
        yield from _awk_commands(call, AwkProgram(program, options), names)
    if not names and UNKNOWN not in call.stdin.text:
        yield from _awk_output(call, AwkProgram(program, options))


class AwkProgram:
    """Evaluates strings, fields and variables that are set once, side by side or in a `sprintf`."""

    def __init__(self, text: str, options: Options) -> None:
        self.text = text.strip()
        self._separator = options.get("F") or None
        given = (setting.partition("=") for setting in options.all("v"))
        self._variables = {name: f'"{value}"' for name, _, value in given}
        for name, terms in re.findall(rf"\b(\w+) *= *({_AWK_TERMS})[;}}\n]", text):
            self._variables[name] = "$" if name in self._variables else terms

    def value(self, expression: str, row: str, *, is_nested: bool = False) -> str:
        terms = re.findall(rf"{_AWK_STRING}|\$\w*|\w+|,", expression)
        if terms[:1] != ["sprintf"]:
            return "".join(self._term(term, row, is_nested) for term in terms)
        template, *values = [self._term(term, row, is_nested) for term in terms[1:] if term != ","] or [UNKNOWN]
        remaining = iter(values)
        return re.sub("%[sd]", lambda _: next(remaining, ""), template)

    def _term(self, term: str, row: str, is_nested: bool) -> str:
        if term[0] == '"':
            return unescape(term[1:-1].replace('\\"', '"'))
        if re.fullmatch(r"\$(\d|NF)", term) and UNKNOWN not in row:
            fields = [row, *row.split(self._separator)]
            return fields[-1] if term == "$NF" else "".join(fields[int(term[1]) :][:1])
        if term in self._variables and not is_nested:
            return self.value(self._variables[term], row, is_nested=True)
        return " " if term == "," else UNKNOWN


def _awk_commands(call: Call, program: AwkProgram, names: list[str]) -> Steps:
    """What `system(...)`, `print ... | "sh"` and `"..." | getline` run, taking every condition to be true."""
    for command in filter(None, map("".join, re.findall(_AWK_COMMAND, program.text))):
        rows = call.read_all(names).text.splitlines() if "$" in program.text else []
        for line in dict.fromkeys(program.value(command, row) for row in rows or [""]):
            if UNKNOWN in line:
                yield UnknownInput()
            yield Script(line, stdin=Stream())
        yield Print()


def _awk_output(call: Call, program: AwkProgram) -> Steps:
    """`/pattern/ {print $1}` or `$1 == "text" {print "rm", $2}`, as is used to make a list of names or commands."""
    parts = re.fullmatch(_PRINTING_PROGRAM, program.text)
    pattern = parts and expression(parts["pattern"] or "", is_extended=True)
    if not parts or not pattern:
        return
    rows = [""] if parts["begin"] else [row for row in call.stdin.text.splitlines() if pattern.search(row)]
    chosen = (row for row in rows if not parts["tested"] or program.value(parts["tested"], row) == parts["text"])
    yield lines((program.value(parts["printed"], row) for row in chosen), call.stdin.sources)
