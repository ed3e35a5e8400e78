"""zsh's parameters and globs."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from fnmatch import fnmatchcase

from handrail.shell import UNKNOWN, expand
from handrail.shell.state import Jump, absolute
from handrail.shell.syntax import Text, Word, ZshParameter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handrail.shell.interp import Shell

MAX_VARIANTS = 2_000

_MODIFIERS: dict[str, Callable[[str], str]] = {
    "h": lambda path: os.path.dirname(path.rstrip("/") or "/") or ".",
    "t": lambda path: os.path.basename(path.rstrip("/")),
    "r": lambda path: re.sub(r"\.[^./]*$", "", path),
    "e": lambda path: match[1] if (match := re.search(r"\.([^./]*)$", path)) else "",
    "l": str.lower,
    "u": str.upper,
}
_LIST_FLAGS: dict[str, Callable[[list[str]], list[str]]] = {
    "L": lambda items: [item.lower() for item in items],
    "U": lambda items: [item.upper() for item in items],
    "u": lambda items: list(dict.fromkeys(items)),
    "o": sorted,
    "O": lambda items: sorted(items, reverse=True),
}
_KNOWN_FLAGS = {*_LIST_FLAGS, *"@=~^#+fsjz0"}
_QUALIFIED = r"(.+)\((?:#q)?([^()|~]+)\)"
_QUALIFIER = r"[amcL][MwhmskKpP]?[+-]?\d+|[oO].|[ug]\d+|\[[^]]*\]|[ugefP](\W).*?\1|."
_KINDS = {".": "file", "/": "folder", "@": "link"}
# Quoted characters wait in the private use area, so that the pattern can be taken apart as plain text.
_HIDDEN = {ord(char): 0xF0000 + ord(char) for char in "*?[]()|<>^~#"}
_SHOWN = {hidden: code for code, hidden in _HIDDEN.items()}


def parameter(part: ZshParameter, shell: Shell) -> list[Text]:
    """A parameter's words. They are not split further, and are patterns only where that is asked for."""
    items, is_array = _value(part, shell)
    if part.quoted and not (is_array and _keeps_words(part)):
        return [Text(" ".join(items), True)]
    if "shwordsplit" in shell.state.options and not part.quoted:  # as in Bash
        items = [word for item in items for word in item.split()]
    is_pattern = not part.quoted and ("~" in part.flags or "globsubst" in shell.state.options)
    return [Text(item, not is_pattern) for item in items if item or part.quoted]


def _keeps_words(part: ZshParameter) -> bool:
    is_all = any(isinstance(piece, Text) and piece.value == "@" for piece in part.subscript)
    return is_all or part.name == "@" or bool(part.flags.keys() & set("@fs=z0"))


def _value(part: ZshParameter, shell: Shell) -> tuple[list[str], bool]:
    """Its items, and whether they are an array."""
    items, is_array = _subject(part, shell)
    if "+" in part.flags:
        return [UNKNOWN if items is None else "1" if items else "0"], False
    if part.subscript and items is not None:
        items, is_array = _subscripted(items, is_array, expand.text(part.subscript, shell), shell)
    if part.operator == ":#":
        pattern = expand.pattern(part.operand, shell)
        items = items and [item for item in items if UNKNOWN in item or not fnmatchcase(item, pattern)]
    elif part.operator:
        items = expand.apply_operator(part, items, shell, is_array=is_array)
    if items is None or not part.flags.keys() <= _KNOWN_FLAGS:
        return [UNKNOWN], False
    for modifier in part.modifiers:
        items = [_modified(item, modifier, shell) for item in items]
    if "#" in part.flags:
        whole = "".join(items)
        return [UNKNOWN if UNKNOWN in whole else str(len(items if is_array else whole))], False
    return _with_flags(part.flags, items, is_array)


def _subject(part: ZshParameter, shell: Shell) -> tuple[list[str] | None, bool]:
    if not part.inner:
        is_array = part.name in ("@", "*") or part.name in shell.state.arrays
        return shell.state.lookup(part.name) if part.name else [], is_array
    if isinstance(inner := part.inner[0], ZshParameter) and len(part.inner) == 1:
        return _value(inner, shell)
    text = expand.text(part.inner, shell)
    return ([text], False) if inner.quoted else (text.split(), True)


def _subscripted(items: list[str], is_array: bool, subscript: str, shell: Shell) -> tuple[list[str] | None, bool]:
    if subscript in ("@", "*"):
        return items, is_array
    bounds = [shell.state.value(bound) if bound.isidentifier() else bound for bound in subscript.split(",")]
    if not all(re.fullmatch(r"-?\d{1,9}", bound) for bound in bounds) or UNKNOWN in "".join(items):
        return None, False
    whole = items if is_array else list("".join(items))
    first, last = (number + len(whole) + 1 if number < 0 else number for number in map(int, (bounds[0], bounds[-1])))
    chosen = whole[max(first - 1, 0) : max(last, 0)]
    return (chosen, True) if is_array and len(bounds) > 1 else (["".join(chosen)], False)


def _modified(item: str, modifier: str, shell: Shell) -> str:
    if modifier in ("a", "A", "P"):
        return os.path.normpath(absolute(item, shell.state.cwd))
    if modifier in _MODIFIERS:
        return UNKNOWN if item.endswith(UNKNOWN) else _MODIFIERS[modifier](item)
    rule = modifier.removeprefix("g")
    _, old, new, *_ = rule.split(rule[1])
    return item.replace(old, new, expand.MAX_VALUE if modifier[0] == "g" else 1) if old else UNKNOWN


def _with_flags(flags: dict[str, tuple[str, ...]], items: list[str], is_array: bool) -> tuple[list[str], bool]:
    if "j" in flags:
        items, is_array = ["".join(flags["j"]).join(items)], False
    if flags.keys() & set("fs0=z"):
        separator = "\n" if flags.keys() & set("f0") else "".join(flags.get("s", ())) or None
        items, is_array = [word for item in items for word in item.split(separator) if word], True
    for flag, change in _LIST_FLAGS.items():
        items = change(items) if flag in flags else items
    return items, is_array


def distributed(word: Word, shell: Shell) -> list[Word]:
    """`a${^list}b` is one word for each item."""
    words: list[Word] = [[]]
    for part in word:
        choices = parameter(part, shell) if isinstance(part, ZshParameter) and "^" in part.flags else [part]
        if len(words) * len(choices) > MAX_VARIANTS:
            choices = [Text(UNKNOWN, True)]
        words = [[*start, choice] for start in words for choice in choices]
    return words


# Globs


def glob(field: list[Text], shell: Shell) -> list[str]:
    """Raises Jump if nothing can match, for zsh then refuses to run the command."""
    written = "".join(piece.value.translate(_HIDDEN) if piece.quoted else piece.value for piece in field)
    options = set(shell.state.options)
    if not re.search(r"[*?(]|\[.*\]|<\d*-\d*>" + ("|[#^]|.~" if "extendedglob" in options else ""), written):
        return [written.translate(_SHOWN)]
    qualified = re.fullmatch(_QUALIFIED, written)
    pattern, (qualifiers, *modifiers) = (qualified[1], _split_modifiers(qualified[2])) if qualified else (written, [""])
    letters = [match[0] for match in re.finditer(_QUALIFIER, qualifiers)]
    options |= {name for letter, name in (("D", "dotglob"), ("N", "nullglob")) if letter in letters}
    names = None if UNKNOWN in pattern else _matches(pattern, options, shell)
    if names is None:
        return [expand.unlisted(_blurred(variant), variant, shell) for variant in _alternatives(pattern)]
    names = _qualified(names, letters, shell)
    for modifier in modifiers:
        names = [_modified(name, modifier, shell) for name in names]
    if names or "nullglob" in options:
        return names
    if "nomatch" in options and shell.world.may_test_files() and not _may_be_lenient(shell):
        raise Jump("error", "failed")
    shell.may_be_refused |= "nomatch" in options
    return [pattern.translate(_SHOWN)]


def _may_be_lenient(shell: Shell) -> bool:
    """Whether the user's start-up file mentions an option that lets a command run though a glob matches nothing."""
    folder = shell.state.value("ZDOTDIR", shell.state.value("HOME"))
    return bool(re.search(r"(?i)no_?match|null_?glob", shell.world.read(os.path.join(folder, ".zshrc")).text))


def _split_modifiers(qualifiers: str) -> list[str]:
    ending = re.search(r"(?::[aAhtrelu])*$", qualifiers)
    assert ending
    return [qualifiers[: ending.start()], *ending[0].split(":")[1:]]


def _alternatives(pattern: str) -> list[str]:
    """`*.(a|b)` is `*.a` and `*.b`."""
    done: list[str] = []
    pending = [pattern]
    while pending:
        current = pending.pop()
        if len(done) + len(pending) > MAX_VARIANTS:
            return [pattern.partition("(")[0] + UNKNOWN]
        if group := re.search(r"\((?!#)([^()]*)\)", current):
            pending += [current[: group.start()] + choice + current[group.end() :] for choice in group[1].split("|")]
        else:
            done.append(current)
    return done[::-1]


def _blurred(pattern: str) -> str:
    return re.sub(r"\^[^/]*|(?<=.)~.*|\(#.*|.#+|\[[^]]*\]|<\d*-\d*>|[*?]", UNKNOWN, pattern).translate(_SHOWN)


def _matches(pattern: str, options: set[str], shell: Shell) -> list[str] | None:
    """Lists what a wider pattern of Bash's matches, and takes away what only zsh's syntax can leave out."""
    is_extended = "extendedglob" in options
    if is_extended and "#" in pattern:
        return None
    wanted, *unwanted = pattern.split("~") if is_extended else [pattern]
    negated = re.search(r"\^([^/]*)", wanted) if is_extended else None
    if negated:
        unwanted.append(wanted.replace("^", "", 1))
        wanted = f"{wanted[: negated.start()]}*{wanted[negated.end() :]}"
    found: set[str] = set()
    for variant in _alternatives(wanted):
        wider = re.sub(r"\*{2,}(?!/|\*)", "*", re.sub(r"<\d*-\d*>", "[0-9]*", variant)).replace("***", "**")
        names = None if UNKNOWN in wider else shell.world.glob(_for_fnmatch(wider), shell.state.cwd, options)
        if names is None:
            return None
        found.update(name for name in names if _has_numbers(name, variant))
    spared = [_for_fnmatch(variant) for each in unwanted for variant in _alternatives(each)]
    return sorted(name for name in found if not any(fnmatchcase(name, each) for each in spared))


def _for_fnmatch(pattern: str) -> str:
    return "".join(expand.escape(chr(_SHOWN[ord(c)])) if ord(c) in _SHOWN else c for c in pattern.replace("[^", "[!"))


def _has_numbers(name: str, pattern: str) -> bool:
    """Whether, for each range such as `<1-5>`, the name holds a number that lies in it."""
    numbers = [float(digits) for digits in re.findall("[0-9]+", name)]
    ranges = re.findall(r"<(\d*)-(\d*)>", pattern)
    return all(any(float(low or 0) <= number <= float(high or "inf") for number in numbers) for low, high in ranges)


def _qualified(names: list[str], letters: list[str], shell: Shell) -> list[str]:
    """Kinds of file and places in the order of names are decided. Any other qualifier leaves the names in doubt."""
    cwd = shell.state.cwd
    is_negated = follows_links = is_in_doubt = False
    for letter in letters:
        if letter == "^":
            is_negated = not is_negated
        elif letter == "-":
            follows_links = not follows_links
        elif letter in _KINDS and "," not in letters:
            kinds = {name: shell.world.kind(absolute(name, cwd), follows_links) for name in names}
            names = [name for name in names if (kinds[name] == _KINDS[letter]) != is_negated]
        elif letter == "On":
            names = names[::-1]
        elif letter not in ("N", "D", "on") and letter[0] != "[":
            is_in_doubt = True
    if is_in_doubt:
        shell.world.doubt(absolute(name, cwd) for name in names)
    elif places := next((letter[1:-1] for letter in letters if letter[0] == "["), ""):
        chosen, _ = _subscripted(names, True, places, shell)
        names = names if chosen is None else [name for name in chosen if name]
    return names
