"""Whether Claude wrote a file's new text, as opposed to running something that produced it.

A command that names a file does not settle that: `curl -o`, `cp` and `node gen.js >` name theirs too. But what Claude
wrote, it had to type. So the evidence is that the words which the file has gained stand in the call.
"""

from __future__ import annotations

import json
import os
import re
from collections import Counter

from handrail.core.events import ToolCall

_WORD = r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+|[^\x00-\x7f]"  # or part of a name, which is all that `sed` may be given
_REDIRECTION = r"""((?<![=>-])>>?|\btee( -a)? ) *["']?"""
_TARGET = r"""(["']|\+\+\+ |\b(mv|cp) [^\n;&|]* )"""  # of a script, a patch, or the move of a temporary file
_FOLDERS = r"([\w./-]{0,300}/)?"
_STREAM_EDITOR = r"\b(sed|perl)\b[^\n]*? (-[a-zA-Z0]*i|--in-place)"
_FILES_FROM_ELSEWHERE = rf"\bxargs\b[^\n|]*{_STREAM_EDITOR}|{_STREAM_EDITOR}[^\n;&|]* \"?\$[({{\w]"


class Typed:
    """The text of a command, or of an MCP tool's arguments."""

    def __init__(self, call: ToolCall) -> None:
        self._text = call.command or json.dumps(call.input, ensure_ascii=False)
        self._words = set(re.findall(_WORD, self._text))

    def accounts_for(self, path: str, before: bytes | None, after: bytes, *, is_written: bool) -> bool:
        """`is_written` says that the call was foreseen to write to the file."""
        old, new = _words(before or b""), _words(after)
        name = re.escape(os.path.basename(path))
        is_redirected = self._matches(rf"{_REDIRECTION}{_FOLDERS}{name}|\s{_REDIRECTION}{_FOLDERS}\$")
        if not self._has_all(new - old):
            return is_written and is_redirected and self._fills_in_the_rest(before or b"", after)
        if is_written and (before is not None or is_redirected):
            return True
        is_aimed_at = is_written or self._matches(rf"{_TARGET}{_FOLDERS}{name}\b")
        if before is None or is_redirected:  # a program may print the same words in a layout of its own
            return is_aimed_at and _unquoted(after.decode(errors="replace")).strip() in _unquoted(self._text)
        takes_typed_words = bool(old - new) and self._has_all(old - new)
        if is_aimed_at:
            return bool(new - old) or takes_typed_words
        return takes_typed_words and self._matches(_FILES_FROM_ELSEWHERE)

    def _fills_in_the_rest(self, before: bytes, after: bytes) -> bool:
        """Each substitution, such as `$(date)`, accounts for one line with words that were not typed."""
        gained = set(after.splitlines()) - set(before.splitlines())
        return sum(not self._has_all(_words(line)) for line in gained) <= len(re.findall(r"\$[({\w]", self._text))

    def _has_all(self, words: Counter[str]) -> bool:
        return all(word in self._words or word in self._text for word in words)  # as in `\nword`

    def _matches(self, pattern: str) -> bool:
        return bool(re.search(pattern, self._text))


def _words(text: bytes) -> Counter[str]:
    return Counter(re.findall(_WORD, text.decode(errors="replace")))


def _unquoted(text: str) -> str:
    """Without what a shell's or a language's quoting adds, or a patch."""
    return re.sub(r"""(?m)["'\\]|^\++""", "", text.replace("\\n", "\n").replace("\\t", "\t"))
