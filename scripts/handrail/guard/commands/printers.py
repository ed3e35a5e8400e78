"""Programs that only print. What they print matters when it becomes a list of files, or a script.

Where the exact output is not worked out, it is one that holds every line of the real one.
"""

from __future__ import annotations

import os

from handrail.guard.call import Print
from handrail.guard.commands import files
from handrail.guard.options import Options
from handrail.shell import UNKNOWN
from handrail.shell.state import Stream
from handrail.shell.words import unescape

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from handrail.guard.call import Call, Handler, Steps

MAX_SEQUENCE = 100


def lines(items: Iterable[str], sources: Iterable[str] = ()) -> Print:
    return Print("".join(f"{item}\n" for item in items), dict.fromkeys(sources, False))


def read_all(call: Call, names: list[str]) -> Stream:
    whole = Stream()
    for name in names or ["-"]:
        whole.add(call.stdin if name == "-" or name.startswith("/dev/fd/") else call.read(call.path(name)))
    return whole


def echo(call: Call) -> Steps:
    words, flags = list(call.args), ""
    while words and words[0][:1] == "-" and not words[0][1:].strip("neE"):
        flags += words.pop(0)
    text = " ".join(words) + "\n" * ("n" not in flags)
    yield Print(unescape(text) if "e" in flags else text)


def printf(call: Call) -> Steps:
    template, *values = call.args[call.args[:1] == ["--"] :] or [""]
    pieces = unescape(template).replace("%b", "%s").split("%s")
    if len(pieces) == 1 or "%" in "".join(pieces).replace("%%", ""):
        yield Print(UNKNOWN if values else pieces[0])
        return
    slots = len(pieces) - 1
    for start in range(0, len(values) or 1, slots):
        yield Print("".join(map(str.__add__, pieces, values[start : start + slots] + [""] * len(pieces))))


def cat(call: Call) -> Steps:
    whole = read_all(call, Options(call.args).operands)
    yield Print(whole.text, whole.sources)


def pwd(call: Call) -> Steps:
    yield lines([call.cwd])


def dirname(call: Call) -> Steps:
    names = Options(call.args).operands
    yield lines(os.path.dirname(name.rstrip("/")) or (UNKNOWN if UNKNOWN in name else ".") for name in names)


def basename(call: Call) -> Steps:
    name, suffix = [*Options(call.args).operands, "", ""][:2]
    yield lines([os.path.basename(name.rstrip("/")).removesuffix(suffix)])


def realpath(call: Call) -> Steps:
    yield lines(call.disk.resolve(call.path(name)) for name in Options(call.args).operands)


def seq(call: Call) -> Steps:
    bounds = [int(word) for word in call.args if word.isdecimal() and len(word) < 9]
    if len(bounds) == len(call.args) in (1, 2) and bounds[-1] <= MAX_SEQUENCE:
        yield lines(map(str, range([1, *bounds][-2], bounds[-1] + 1)))


def ls(call: Call) -> Steps:
    if not call.may_look():
        return
    options = Options(call.args, "a|all A|almost-all d|directory")
    if options.any_of("l", "R", "F", "i", "s"):
        return
    for name in options.operands or ["."]:
        if UNKNOWN in call.path(name) or (call.kind(name) and "directory" in options) or call.kind(name) == "file":
            yield lines([name])
        else:
            shows_hidden = options.any_of("all", "almost-all")
            yield lines(entry for entry in call.disk.names(call.path(name)) if shows_hidden or entry[0] != ".")


def grep(call: Call) -> Steps:
    options = Options(
        call.args,
        "e|regexp= f|file= v|invert-match i|ignore-case F|fixed-strings E|extended-regexp x|line-regexp m= A= B= C= "
        "l|files-with-matches L|files-without-match r|R|recursive include= exclude= exclude-dir= g|glob= t|type=",
    )
    patterns = options.all("regexp") or options.operands[:1]
    names = options.operands[0 if options.any_of("regexp", "file", "files") else 1 :]
    if not call.may_look():
        return
    from handrail.guard.commands import search

    if options.any_of("files-with-matches", "files-without-match", "files"):
        yield lines(search.matching_files(call, options, patterns, names))
    elif not options.any_of("o", "c", "n", "q"):
        given = read_all(call, names)
        yield lines(search.matching_lines(call, options, patterns, given.text.splitlines()), given.sources)


def some_lines(call: Call) -> Steps:
    """`head`, `tail`, `sort` and `uniq` print no line that they were not given."""
    spec = "o|output= k= t= c" if call.name in ("sort", "uniq") else "n|lines= c|bytes="
    options = Options(call.args, spec)
    given = read_all(call, options.operands)
    text = UNKNOWN if options.any_of("c", "bytes") else given.text
    kept = Print(text, dict.fromkeys(given.sources, False))
    if "output" not in options:
        yield kept
    else:
        path = call.path(options.get("output"))
        yield from files.write(path, kept.data, append=path in given.sources)


def tr(call: Call) -> Steps:
    options = Options(call.args, "d|delete")
    old, new = map(unescape, [*options.operands, "", ""][:2])
    if not any(char in old + new for char in "-[" + UNKNOWN) and (len(old) == len(new) or "delete" in options):
        table = str.maketrans(dict(zip(old, new or [""] * len(old))))
        yield Print(call.stdin.text.translate(table), dict.fromkeys(call.stdin.sources, False))


def cut(call: Call) -> Steps:
    options = Options(call.args, "c|b|characters= d|delimiter= f|fields=")
    first, dash, last = (options.get("characters") or options.get("fields")).partition("-")
    given = read_all(call, options.operands)
    if first.isdecimal() and not last and UNKNOWN not in given.text:
        span = slice(int(first[:9]) - 1, None if dash else int(first[:9]))
        separator = options.get("delimiter") or "\t"
        rows = given.text.splitlines()
        by_field = (separator.join(row.split(separator)[span]) for row in rows)
        yield lines(by_field if "fields" in options else (row[span] for row in rows), given.sources)


COMMANDS: dict[str, Handler] = {
    **dict.fromkeys(("realpath", "readlink"), realpath),
    **dict.fromkeys(("grep", "egrep", "rg"), grep),
    **dict.fromkeys(("head", "tail", "sort", "uniq"), some_lines),
    **{function.__name__: function for function in (echo, printf, cat, pwd, dirname, basename, seq, ls, tr, cut)},
}
