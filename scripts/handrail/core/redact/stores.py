"""Values on their way into a secret store. The command gives them away, whatever they are called or look like."""

from __future__ import annotations

import re

from handrail.core.redact.shapes import Sighting, Span, is_placeholder

MAX_COMMAND = 4000  # characters that are looked at, before the hint and after it
MIN_VALUE = 4  # a shorter one is the answer to a question, as in `echo y |`

_WORD = r"""(?:'[^']*'|"(?:\\.|[^"\\])*"|\\.|[^\s'"\\;|&<>()])+"""
_NEXT_WORD = rf"(?:[ \t]|\\\n)+(?!\d>)(<<<[ \t]*)?({_WORD})"
_PIPED = rf"(?:echo(?: -[ne]+)?|printf(?: ['\"]?%s(?:\\n)?['\"]?)?) +({_WORD}) *\|(?!\|)(?:[^\n;&]|(?<=[|\\])\n)*$"
_HEREDOC = r"""[^\n]*?(?<!<)<<-? *['"]?(\w+)[^\n]*\n(.*?)\n\t*\1\b"""

_VALUE_OPTIONS = ("--value", "--secret-string", "--secret-value", "--data", "--body", "-b", "-w", "--plaintext-value")
# The word after one of these is no secret. After any other option it may be, as that may be a switch.
_OTHER_OPTIONS = (
    *("--from-file", "--labels", "--label", "-l", "--tags", "--id", "--project", "-p", "--config", "-c", "--cwd"),
    *("-C", "--stack", "-s", "--config-file", "-method", "-address", "-path", "-namespace"),
)


def stored_at(pattern: str, names: int | None, text: str, position: int) -> Sighting:
    """The values of the command that starts at `position`, if it is the one of this row of `STORES`."""
    if not (command := re.compile(rf"(?<!\w)(?:{pattern})(?=\s)").match(text, position)):
        return [], position + 1
    arguments, end = _arguments(text, command.end(), names)
    spans = (_unquoted(text, *span) for span in [*arguments, *_input(text, position)])
    return [(start, stop) for start, stop in spans if _is_value(text[start:stop])], end


def _input(text: str, command: int) -> list[Span]:
    """What `echo` pipes to the command, or a here-document on its line."""
    earliest = max(command - MAX_COMMAND, 0)
    if piped := re.compile(_PIPED, re.DOTALL).search(text, earliest, command):
        return [piped.span(1)]
    line = max(text.rfind("\n", earliest, command) + 1, earliest)
    heredoc = re.compile(_HEREDOC, re.DOTALL).match(text, line, command + MAX_COMMAND)
    return [heredoc.span(2)] if heredoc else []


def _arguments(text: str, position: int, names: int | None) -> tuple[list[Span], int]:
    """The values among the words from `position` on, and where the words end."""
    values: list[Span] = []
    operands: list[Span] = []
    limit, previous, has_option = position + MAX_COMMAND, "", False
    while found := re.compile(_NEXT_WORD, re.DOTALL).match(text, position, limit):
        word, (start, position) = found[2], found.span(2)
        option, previous = previous, word
        if found[1] or option in _VALUE_OPTIONS:
            values.append((start, position))
        elif attached := re.match(rf"(?:{'|'.join(_VALUE_OPTIONS)})=|-b(?=\w{{8}})", word):
            values.append((start + attached.end(), position))
        elif option in _OTHER_OPTIONS:
            continue
        elif pair := re.match(r"""(?:--from-literal=)?(["']?)\w[\w.-]*=(?=[^=])""", word):
            if names != 0 or pair[0] == "token=":  # the other pairs of a login say who logs in
                values.append((start + pair.end(), position - len(pair[1])))
        elif word.startswith("-"):
            has_option = True
        else:
            operands.append((start, position))
    # More operands than the command takes make it a sentence: "run vault login before you deploy".
    if names is not None and (has_option or len(operands) == names + 1):
        values += operands[names:]
    return values, position


def _unquoted(text: str, start: int, end: int) -> Span:
    is_quoted = end - start >= 2 and text[start] == text[end - 1] and text[start] in "\"'"
    return (start + 1, end - 1) if is_quoted else (start, end)


def _is_value(word: str) -> bool:
    """Not so a variable, or a file from which the store reads the value."""
    is_json = word.startswith(('{"', '{\\"'))
    is_reference = is_placeholder(word) or word.startswith(("@", "file://", "fileb://"))
    return len(word) >= MIN_VALUE and (is_json or not is_reference)
