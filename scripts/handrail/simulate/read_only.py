"""Which commands are known to write nothing, so that they need neither a verdict nor a snapshot.

This runs before every shell call, so it does not load the shell's parser. It reads a plain subset of the syntax, and
whatever lies outside that subset may write. A wrong "may write" costs some milliseconds; the opposite can cost work.
"""

from __future__ import annotations

import re
from collections.abc import Callable

_SEPARATORS = ";&|\n()"
_WORD_ENDS = _SEPARATORS + " \t<>"
_HARMLESS_REDIRECTIONS = (">/dev/null", "> /dev/null", ">>/dev/null", ">&1", ">&2", ">$null", "> $null")
_LONGEST = 10_000
_SYSTEM_FOLDERS = ("", "/bin", "/usr/bin")
_KEYWORDS = ("if", "then", "elif", "else", "fi", "while", "until", "do", "done", "!", "{", "}", "time")
_HARMLESS_VARIABLES = ("LC_ALL=", "LANG=", "TZ=", "NO_COLOR=", "GIT_PAGER=cat", "PAGER=cat")

# No option makes these write a file or start another program.
_READERS = """
    : [ [[ basename cat cd cksum cmp column comm cut date df diff dirname du echo egrep expand expr false fgrep fold for
    free grep head hexdump hostname id jq ls lsof md5sum nl nproc od paste pgrep popd printenv printf ps pushd pwd
    readlink realpath rev seq sha1sum sha256sum shasum sleep stat strings tac tail test tr true type uname uptime wc
    whereis which whoami
""".split()
_CMDLETS = """
    cat cd dir echo format-list format-table gc gci get-childitem get-command get-content get-date get-item get-location
    get-process ls measure-object out-string pwd resolve-path select-object select-string set-location sls sort-object
    test-path type write-host write-output
""".split()
# Programs that only read, unless an argument starts like one of these.
_WRITING_OPTIONS = {
    "fd": ("-x", "-X", "--exec"),
    "file": ("-C", "--compile"),
    "find": ("-delete", "-exec", "-ok", "-fprint", "-fls"),
    "rg": ("--pre", "--hostname-bin"),
    "sort": ("-o", "--o", "--compress"),
    "tree": ("-o", "-R"),
}
_GIT_READERS = """
    blame cat-file check-attr check-ignore cherry count-objects describe diff diff-tree for-each-ref grep log ls-files
    ls-remote ls-tree merge-base name-rev rev-list rev-parse shortlog show show-ref status version whatchanged
""".split()
# Subcommands that only read while each of their arguments is one of these.
_GIT_LISTINGS = {
    "branch": ("-a", "-r", "-v", "-vv", "-av", "-avv", "--all", "--list", "--show-current", "--merged", "--no-merged"),
    "remote": ("-v", "--verbose"),
    "tag": ("-l", "--list"),
    "reflog": (),
}
# Subcommands that only read if their first argument is one of these.
_GIT_QUESTIONS = {
    "config": ("--get", "--get-all", "--get-regexp", "--list", "-l", "get", "list"),
    "reflog": ("show",),
    "remote": ("get-url",),
    "stash": ("list", "show"),
    "submodule": ("status",),
    "worktree": ("list",),
}
_SED_ADDRESS = r"(?:\d+|\$|/[^/\\]*/)"
_SED_PRINTING = rf"(?:{_SED_ADDRESS}(?:,\+?{_SED_ADDRESS})?)?[pqd=]|s/[^/\\]*/[^/\\]*/[gip]*"


def is_read_only(command: str, dialect: str = "bash") -> bool:
    # PowerShell has other escapes, and runs a block or a method wherever one stands.
    if len(command) > _LONGEST or (dialect == "powershell" and any(mark in command for mark in "{(`<@")):
        return False
    commands = _split(command.replace("\\", "/") if dialect == "powershell" else command)
    if commands is None:
        return False
    if dialect == "powershell":
        return all(words[0].lower() in _CMDLETS or (words[0] == "git" and reads_only(words)) for words in commands)
    return all(map(reads_only, commands))


def _split(text: str) -> list[list[str]] | None:
    """The words of each simple command, or None for syntax outside the subset, such as a redirection to a file.

    Compiling a regular expression for this would take longer than all the rest.
    """
    commands: list[list[str]] = [[]]
    text, place = text + "\n", 0
    while place < len(text):
        end = place + 1
        if text.startswith("$(", place) and not text.startswith("$((", place):
            commands[-1].append("$unknown")
            commands.append([])
            end += 1
        elif text.startswith(("<>", "<<", "<(", "<&"), place) or (text[place] == "(" and commands[-1]):
            return None
        elif text[place] in _SEPARATORS:
            commands.append([])
        elif text[place] == "#" and text[place - 1] != ")":
            end = text.index("\n", place)
        elif text.startswith("\\\n", place):
            end += 1
        elif text[place] == ">":
            end = place + max(len(each) if text.startswith(each, place) else 0 for each in _HARMLESS_REDIRECTIONS)
            if end == place or text[end] not in _WORD_ENDS:
                return None
        elif text[place] not in _WORD_ENDS:
            if not (end := _end_of_word(text, place)):
                return None
            if not (text[place:end].isdecimal() and text[end] == ">"):  # else it is the number of a stream
                commands[-1].append(text[place:end])
        place = end
    return [words for words in commands if words]


def _end_of_word(text: str, place: int) -> int:
    """0 if the word runs a command, or has no end."""
    quote = ""
    while place < len(text):
        character = text[place]
        if character == quote:
            quote = ""
        elif quote == "'":
            pass
        elif character == "\\":
            place += 1
        elif text.startswith(("`", "$(", "$[", "${ ", "${|"), place) or (not quote and text.startswith("$'", place)):
            return 0
        elif not quote and character in "'\"":
            quote = character
        elif not quote and character in _WORD_ENDS:
            return place
        place += 1
    return 0


def reads_only(words: list[str]) -> bool:
    """Whether one simple command is known to write nothing."""
    while words and (words[0] in _KEYWORDS or words[0].startswith(_HARMLESS_VARIABLES)):
        words = words[1:]
    if not words:
        return True
    folder, _, name = words[0].rpartition("/")
    if folder not in _SYSTEM_FOLDERS or "]]" in words[:-1]:  # in zsh, a command may follow `if [[ ... ]]` at once
        return False
    if name in _READERS:
        return True
    if any(_expands(word) for word in words):
        return False  # it may become any option
    arguments = [_unquoted(word) for word in words[1:]]
    if name in _WRITING_OPTIONS:
        return not _has_option(arguments, _WRITING_OPTIONS[name])
    return _CHECKS[name](arguments) if name in _CHECKS else arguments == ["--version"] and not folder


def _expands(word: str) -> bool:
    return "$" in word and bool(re.search(r"\$[\w{@*]", re.sub(r"""^'[^']*'$""", "", word)))


def _unquoted(word: str) -> str:
    if word[0] in "'\"" and word.find(word[0], 1) == len(word) - 1:
        return word[1:-1]
    return word.replace("'", "").replace('"', "").replace("\\", "")


def _has_option(arguments: list[str], options: tuple[str, ...]) -> bool:
    letters = "".join(word for word in arguments if word.startswith("-") and not word.startswith("--"))
    is_in_cluster = any(option[1] in letters for option in options if len(option) == 2)
    return is_in_cluster or any(word.startswith(options) for word in arguments)


def _git_reads(arguments: list[str]) -> bool:
    while arguments[:1] in (["-C"], ["--no-pager"], ["-P"], ["--no-optional-locks"]):
        arguments = arguments[2:] if arguments[0] == "-C" else arguments[1:]
    if not arguments or any(word.startswith(("--output", "--open", "-O")) for word in arguments):
        return False
    name, *rest = arguments
    is_listing = name in _GIT_LISTINGS and all(word in _GIT_LISTINGS[name] for word in rest)
    is_question = bool(rest) and rest[0] in _GIT_QUESTIONS.get(name, ())
    return name in _GIT_READERS or name == "--version" or is_listing or is_question


def _sed_reads(arguments: list[str]) -> bool:
    options = [word for word in arguments if word.startswith("-")]
    operands = [word for word in arguments if word not in options]
    if not operands or any(option not in ("-n", "-E", "-r", "-nE", "--quiet") for option in options):
        return False
    return all(re.fullmatch(_SED_PRINTING, part.strip()) for part in operands[0].split(";") if part.strip())


def _awk_reads(arguments: list[str]) -> bool:
    if any(word.startswith("-") and not word.startswith(("-F", "-v")) for word in arguments):
        return False
    return not any(mark in word.replace(">=", "") for word in arguments for mark in (">", "|", "system", "@"))


def _xargs_reads(arguments: list[str]) -> bool:
    program = next((word for word in arguments if word not in ("-0", "-r", "-n1")), "echo")
    return program in _READERS


_CHECKS: dict[str, Callable[[list[str]], bool]] = {
    "awk": _awk_reads,
    "command": lambda arguments: arguments[:1] in (["-v"], ["-V"]),
    "env": lambda arguments: not arguments,
    "git": _git_reads,
    "sed": _sed_reads,
    "uniq": lambda arguments: sum(word == "-" or not word.startswith("-") for word in arguments) < 2,
    "xargs": _xargs_reads,
}
