"""Programs that only print, or pass on part of their input. That matters when it becomes a list of files or a script.

Where the exact output is not worked out, it is one that holds every line of the real one.
"""

import os
import re

from handrail.shell import UNKNOWN
from handrail.shell.state import Stream
from handrail.shell.words import unescape
from handrail.simulate.call import Call, Fail, Print, Steps, Succeed, lines
from handrail.simulate.effects import writing
from handrail.simulate.options import Options, without_leading

MAX_SEQUENCE = 100


def echo(call: Call) -> Steps:
    words, flags = list(call.args), ""
    while words and words[0][:1] == "-" and not words[0][1:].strip("neE"):
        flags += words.pop(0)
    text = " ".join(words) + ("" if "n" in flags else "\n")
    yield Print(unescape(text) if "e" in flags else text)


def printf(call: Call) -> Steps:
    template, *values = without_leading("--", call.args) or [""]
    # Literal text and conversions take turns.
    pieces = re.split(r"(%[^%a-zA-Z]*[%a-zA-Z])", unescape(template))
    slots = sum(conversion != "%%" for conversion in pieces[1::2])
    if not set(pieces[1::2]) <= {"%%", "%s", "%b", "%d"}:
        yield Print()
        return
    for start in range(0, len(values), slots) if slots and values else [0]:
        given = iter(values[start : start + slots])
        filled = ("%" if conversion == "%%" else next(given, "") for conversion in pieces[1::2])
        yield Print("".join(text + next(filled, "") for text in pieces[::2]))


def yes(call: Call) -> Steps:
    yield lines([" ".join(call.args) or "y"])


def cat(call: Call) -> Steps:
    whole = call.read_all(Options(call.args).operands)
    yield Print(whole.text, {path: is_whole for path, is_whole in whole.sources.items() if not os.path.isdir(path)})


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
    if len(bounds) == len(call.args) and len(bounds) in (1, 2) and bounds[-1] <= MAX_SEQUENCE:
        first, last = [1, *bounds][-2:]
        yield lines(map(str, range(first, last + 1)))


def ls(call: Call) -> Steps:
    options = Options(call.args, "a|all A|almost-all d|directory r|reverse")
    if not call.may_read_disk() or options.any_of("l", "R", "F", "i", "s"):
        return
    paths: dict[str, str] = {}  # by the name that is printed
    folders = []
    for name in options.operands or ["."]:
        kind = call.kind(name)
        if kind == "folder" and "directory" not in options:
            folders.append(name)
            entries = call.disk.names(call.path(name))
            shown = entries if options.any_of("all", "almost-all") else [entry for entry in entries if entry[0] != "."]
            paths.update({entry: call.path(os.path.join(name, entry)) for entry in shown})
        elif kind or UNKNOWN in call.path(name):
            paths[name] = call.path(name)
    names = sorted(paths)
    is_one_list = not folders or len(options.operands) <= 1
    is_plain = is_one_list and options.only("1", "t", "reverse", "directory") and call.may_test_files()
    if is_plain and "t" in options and all(map(os.path.lexists, paths.values())):
        names.sort(key=lambda name: -os.lstat(paths[name]).st_mtime_ns)
    elif not is_plain or "t" in options or not is_ordered_alike(names):
        yield lines(names)
        return
    yield lines(reversed(names) if "reverse" in options else names, is_exact=UNKNOWN not in "".join(names))


def grep(call: Call) -> Steps:
    options = Options(
        call.args,
        "e|regexp= f|file= v|invert-match i|ignore-case F|fixed-strings E|extended-regexp x|line-regexp m= A= B= C= "
        "l|files-with-matches L|files-without-match r|R|recursive include= exclude= exclude-dir= g|glob= t|type= "
        "q|silent|quiet",
    )
    patterns = options.all("regexp") or options.operands[:1]
    names = options.operands[0 if options.any_of("regexp", "file", "files") else 1 :]
    if not call.may_read_disk():
        return
    from handrail.simulate.commands import search

    if options.any_of("files-with-matches", "files-without-match", "files"):
        yield lines(search.matching_files(call, options, patterns, names))
    elif "quiet" in options:
        is_plain = names and call.may_test_files() and not options.any_of("invert-match", "P")
        found = search.matches(call, options, patterns, call.read_all(names).text) if is_plain else None
        if found is not None:
            yield Succeed() if found else Fail()
    elif not options.any_of("o", "c", "n"):
        given = call.read_all(names)
        unwanted = "invert-match" in options
        kept = (row for row in given.text.splitlines() if search.matches(call, options, patterns, row) is not unwanted)
        yield lines(kept, given.sources)


# Filters


def _some_of(given: Stream) -> Print:
    return Print(given.text, dict.fromkeys(given.sources, False))


def head_or_tail(call: Call) -> Steps:
    arguments = [f"-n{word[1:]}" if word[:1] == "-" and word[1:].isdecimal() else word for word in call.args]
    options = Options(arguments, "n|lines= c|bytes=")
    given = call.read_all(options.operands)
    count = options.get("lines", "10")
    if "bytes" in options:
        yield Print(UNKNOWN, dict.fromkeys(given.sources, False))
    elif given.is_exact and options.only("lines") and re.fullmatch(r"[+-]?[0-9]{1,9}", count):
        number, rows = int(count), given.text.splitlines()
        start = number - 1 if count[0] == "+" else len(rows) - abs(number)
        yield lines(rows[:number] if call.name == "head" else rows[max(start, 0) :], given.sources, is_exact=True)
    else:
        yield _some_of(given)


def is_ordered_alike(names: list[str]) -> bool:
    """Whether the order of names is the same in the locales that ignore case and punctuation as in the others."""
    return sorted(names) == sorted(names, key=lambda name: "".join(filter(str.isalnum, name.casefold())))


def sort(call: Call) -> Steps:
    options = Options(call.args, "o|output= k= t= r|reverse")
    given = call.read_all(options.operands)
    if "output" in options:
        path = call.path(options.get("output"))
        yield from writing(path, _some_of(given).data, append=path in given.sources)
    elif given.is_exact and options.only("reverse") and is_ordered_alike(rows := given.text.splitlines()):
        yield lines(sorted(rows, reverse="reverse" in options), given.sources, is_exact=True)
    else:
        yield _some_of(given)


def uniq(call: Call) -> Steps:
    options = Options(call.args, "c|count")
    given = call.read_all(options.operands)
    yield Print(UNKNOWN, dict.fromkeys(given.sources, False)) if "count" in options else _some_of(given)


def tr(call: Call) -> Steps:
    options = Options(call.args, "d|delete")
    old, new = map(unescape, [*options.operands, "", ""][:2])
    if not any(char in old + new for char in "-[" + UNKNOWN) and (len(old) == len(new) or "delete" in options):
        table = str.maketrans(dict(zip(old, new or [""] * len(old))))
        yield Print(call.stdin.text.translate(table), dict.fromkeys(call.stdin.sources, False))


def cut(call: Call) -> Steps:
    options = Options(call.args, "c|b|characters= d|delimiter= f|fields=")
    first, dash, last = (options.get("characters") or options.get("fields")).partition("-")
    given = call.read_all(options.operands)
    if first.isdecimal() and not last and UNKNOWN not in given.text:
        span = slice(int(first[:9]) - 1, None if dash else int(first[:9]))
        separator = options.get("delimiter") or "\t"
        rows = given.text.splitlines()
        by_field = (separator.join(row.split(separator)[span]) for row in rows)
        yield lines(by_field if "fields" in options else (row[span] for row in rows), given.sources)
