"""Finds where a call would quote a hidden file: in what its command writes there, or in what comes back.

A command is read by its words alone, in any shell's syntax and at any depth of quoting, so doubt hides more.
"""

import functools
import os
import re
from collections.abc import Iterable

from handrail.core.events import Json
from handrail.core.redact import MARKER

HIDDEN = f"{MARKER}hidden-file]"
MAX_NAMES = 200  # of one call

# A quote that is never closed runs to the end, which also keeps the search linear.
_QUOTED = r"""'[^']*'?|"[^"\\]*(?:\\.[^"\\]*){0,9999}"?"""
_WORDS = rf"""(?:[ \t]|\\\n|{_QUOTED}|\\.|[^\s'"\\;|&<>]+){{1,9999}}"""
_NAME = r"""[^\s'"`;|&<>(),=:\\]+"""
_HEREDOC = r"""(?<!<)<<-? *[\\'"]{0,2}(?P<end>\w+)[^\n]*\n?(?P<body>.*?)(?=\r?\n\t*(?P=end)\b|\Z)"""

_WRITERS = ("tee", "sponge", "sed", "perl", "set-content", "add-content", "out-file")
# By the words without which it cannot match, and so need not be compiled, a pattern whose group names written files.
_TARGETS = {
    (">", "of="): rf"""(?:(?<![=-])>\|?|\bof=)[ \t]*({_QUOTED}|[^\s;|&<>]+)""",
    tuple(f"{writer} " for writer in _WRITERS): rf"""\b(?:{"|".join(_WRITERS)})( {_WORDS})""",
    ("write", "append", "open("): r"""(?:open(?=[^\n)]{0,200}, *\\?['"][wax])|path(?=[^\n]{0,200}\.write)"""
    r"""|(?:write|append)(?:file\w*|all\w+)?)\(\\?(['"][^'"\n]{1,200}['"])""",
}
# Each group holds text that a command may be writing.
_DATA = (
    rf"(?is){_HEREDOC}|(?:\b(?:echo|printf|sed|perl|set-content|add-content)[ \t]|<<< ?)({_WORDS})"
    rf"""|\w=([^\s'";|&]+)|({_QUOTED})"""
)


def without_written_text(command: str, cwd: str, project: str) -> str:
    """A command that writes a hidden file loses its here-documents, strings and values. Any other stays whole."""
    if not (names := _written_names(command)) or not (hidden := _hidden(_paths(names, command, cwd), project)):
        return command

    def mask(found: re.Match[str]) -> str:
        start, end = found.span(found.lastindex or 0)
        data = command[start:end].rstrip()
        kept = [name for name in _names_in(data) if name in hidden][:1]  # sed's operand, or a quoted target
        is_only_a_name = data.strip("'\"") in kept
        masked = data if is_only_a_name else " ".join([HIDDEN, *(() if found["body"] else kept)])
        return command[found.start() : start] + masked + command[start + len(data) : found.end()]

    return re.sub(_DATA, mask, command)


def names_hidden_file(given: Json, cwd: str, project: str) -> bool:
    """Whether a tool's input names a hidden file, in a field for paths or as a word of its command."""
    fields = [value for name, value in given.items() if name.lower().rstrip("s").endswith(("path", "file"))]
    names = [name for value in fields for name in (value if isinstance(value, list) else str(value).split(", "))]
    # Most words are no files, though they may read like one: `kubectl get secrets`.
    names += filter(os.path.isfile, named_paths(str(given.get("command", "")), cwd))
    return bool(_hidden(_paths(map(str, names), "", cwd), project))


def named_paths(command: str, cwd: str) -> list[str]:
    """Every path that a word of a command may stand for."""
    return [os.path.normpath(path) for _, path in _paths(_names_in(command), command, cwd)]


@functools.lru_cache(maxsize=1)  # the history and the audit log both ask, and a long command takes a while
def _written_names(command: str) -> list[str]:
    folded = command.lower().replace("2>&1", "").replace(">/dev/null", "").replace("> /dev/null", "")
    if not (ways := [pattern for hints, pattern in _TARGETS.items() if any(hint in folded for hint in hints)]):
        return []
    given_to_cat = rf"(?s)\b(?:cat|tee)\b[^\n]{{0,300}}?{_HEREDOC}"
    code = re.sub(given_to_cat, _first_line, command) if "<<" in command else command
    targets = [found[found.lastindex or 0] for found in re.finditer("(?is)" + "|".join(ways), code)]
    if any("$" in target for target in targets):
        targets += re.findall(r"\w ?= ?(\S+)", command)
    return [name for target in targets for name in _names_in(target)]


def _first_line(found: re.Match[str]) -> str:
    """What `cat` and `tee` are given is text, in which `>` redirects nothing."""
    return found[0].partition("\n")[0] + "\n"


def _names_in(text: str) -> list[str]:
    """Whatever may be a path: each word, and each quoted text. Windows's separators count as slashes."""
    text = re.sub(r"\\(?=[\w.])", "/", text[:100_000])
    quoted = re.findall(r"""['"]([^'"\n]{1,300})['"]""", text)
    return list(dict.fromkeys([*re.findall(rf"(?:\b[A-Za-z]:(?=/))?{_NAME}", text), *quoted]))[:MAX_NAMES]


def _paths(names: Iterable[str], command: str, cwd: str) -> list[tuple[str, str]]:
    """Each name with each path that it may stand for, in any folder that the command enters."""
    may_enter = "cd " in command or "pushd " in command
    entered = re.findall(r"""\b(?:cd|pushd) +['"]?([^\s'";|&]+)""", command)[:5] if may_enter else []
    folders = [cwd, *(os.path.join(cwd, _expanded(folder)) for folder in entered)]
    paths = [(name, os.path.join(folder, _expanded(name))) for name in names if "\0" not in name for folder in folders]
    if patterns := [(name, path) for name, path in paths if name.count("*") == 1]:
        import glob

        paths += [(name, each) for name, path in patterns for each in glob.glob(path)[:MAX_NAMES]]
    return paths


def _expanded(name: str) -> str:
    return os.path.expanduser(re.sub(r"^\$\{?HOME\}?(?=/)", "~", name) if "$" in name else name)


def _hidden(candidates: list[tuple[str, str]], project: str) -> set[str]:
    if not candidates:
        return set()
    from handrail.host.hidden_files import HiddenFiles

    hidden = HiddenFiles(project)
    return {name for name, path in candidates if path in hidden}
