"""Finds the calls in inline code that start a program or name a file outright. Control flow is not followed.

Where a target is computed, the history sees afterwards what became of the project. So such a target counts only if it
starts from a place outside the project.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator

from handrail.core.paths import is_within, working_folder
from handrail.host.environment import find_project
from handrail.shell import UNKNOWN
from handrail.shell.state import Stream, absolute
from handrail.simulate.call import Call, Run, Script, Steps
from handrail.simulate.commands.inline.tokens import Token, split, tokenize
from handrail.simulate.effects import Modify, Overwrite

# What a function does, by its name or by `owner.name`, with any `Sync` left off.
_FUNCTIONS = {
    "rm": "unlink os.remove File.delete rm_f",
    "rm -r": "rmtree remove_tree rm rm_r rm_rf remove_dir rimraf emptyDir fs.remove fs.rmdir Deno.remove",
    "mv": "rename os.replace shutil.move FileUtils.mv",
    "cp -r": "shutil.copy copy2 copyfile copytree copyFile fs.cp FileUtils.cp cp_r",
    "mkdir -p": "os.mkdir makedirs fs.mkdir mkdir_p",
    "write": "write_text write_bytes writeFile writeTextFile File.write Bun.write file_put_contents os.truncate",
    "open": "open fopen",
    "chdir": "chdir",
    "start": "system popen Popen getoutput check_call check_output exec execFile spawn shell_exec passthru",
}
_DEEDS = {name: deed for deed, names in _FUNCTIONS.items() for name in names.split()}
_METHODS_OF_PATHS = ("unlink", "write_text", "write_bytes", "read_text", "read_bytes")
# The languages' many ways to say the same thing, each turned into one.
_SYNONYMS = {
    r"\b(?:(?:pathlib\.)?Path\.home\(\)|(?:os|require\(.(?:node:)?os.\))\.homedir\(\)|Dir\.home)": "ENV_HOME",
    r"""\b(?:os\.environ\[|os\.environ\.get\(|(?:os\.)?getenv\(|ENV\[)['"](\w+)['"][\])]""": r"ENV_\1",
    r"\bprocess\.env\.(\w+)|\bENV\{(\w+)\}": r"ENV_\1\2",
    r"\b(?:(?:os\.)?path|File)\.(?:join|resolve|abspath|expanduser|expand_path)\((?!\))|\bpathlib\.Path\(": "Path(",
    r"\bshlex\.split\(": "(",
    r"\.(?:resolve|expanduser|split)\(\)": "",
}
_INTERPOLATION = {"python": r"\{(.*?)\}", "javascript": r"\$\{(.*?)\}", "ruby": r"#\{(.*?)\}"}
_ENDS = (";", "\n", ")", "]", "}", "{", ":", "or", "and", "if", "unless", "for", "do")
_NEW_ITEM = UNKNOWN + "\1"  # in a value that is not plain, this comes before each item of a list and each argument
_MAX_TOKENS = 100  # of one expression
_MAX_VALUE = 10_000


class PlainCalls:
    def __init__(self, call: Call, language: str, code: str) -> None:
        for pattern, replacement in _SYNONYMS.items():
            code = re.sub(pattern, replacement, code)
        self._tokens = tokenize(code, language)
        self._language = language
        self._deeds = {**_DEEDS, "run": "start", "call": "start"} if "subprocess" in code else _DEEDS
        self._cwd = call.cwd
        self._variables = {f"ENV_{name}": value for name, value in call.environment.items()}
        self._read: set[str] = set()

    def steps(self) -> Steps:
        """A call is made where its arguments end, so one among the arguments comes first."""
        pending: dict[int, list[tuple[int, range]]] = {}
        for place, token in enumerate([*self._tokens, Token("sign", ";")]):
            for name, arguments in reversed(pending.pop(place, [])):
                yield from self._call(name, arguments)
            if token.kind == "`" and (self._language != "javascript" or self._code(place - 1) == "$"):
                yield Script(self._text(place), cwd=self._cwd, stdin=Stream())
            elif token.end and self._language == "python":  # a comprehension names its variable last
                for loop in (each for each in range(place, token.end)[:_MAX_TOKENS] if self._code(each) == "for"):
                    self._assign(loop + 1)
            elif token.kind == "word" and not self._assign(place) and (found := self._arguments(place)) is not None:
                pending.setdefault(found.stop, []).append((place, found))

    def _code(self, place: int) -> str:
        return self._tokens[place].code if 0 <= place < len(self._tokens) else ";"

    def _expression(self, start: int) -> range:
        end = start
        while self._code(end) not in _ENDS and end < start + _MAX_TOKENS:
            end = max(end, self._tokens[end].end) + 1
        return range(start, end)

    def _assign(self, place: int) -> bool:
        """A loop's variable is given all that it runs through."""
        before, name, sign = self._code(place - 1), self._code(place).lstrip("$"), self._code(place + 1)
        if (sign == "=" and before not in ("(", ",", ".")) or (sign in ("in", "of") and before in ("for", "const")):
            self._variables[name] = self._value(self._expression(place + 2))
        elif before == "(" and self._code(place - 2) == "forEach":
            self._variables[name] = self._value(self._receiver(place - 3))
        elif sign == "in" or (self._code(place + 2) == "=" and sign in ("+", "/", ".", ",")):
            self._variables[name] = UNKNOWN
        else:
            return False
        return True

    def _arguments(self, place: int) -> range | None:
        if self._code(place + 1) == "(":
            return range(place + 2, self._tokens[place + 1].end)
        return self._expression(place + 1) if self._language in ("perl", "ruby") and self._deed(place) else None

    def _deed(self, place: int) -> str:
        name = self._code(place).removesuffix("Sync")
        owner = self._code(place - 2) if self._code(place - 1) == "." else ""
        if self._code(place) == "exec" and owner not in ("", "child_process", "cp"):
            return ""  # regular expressions and databases have one too
        return self._deeds.get(f"{owner}.{name}") or self._deeds.get(name, "")

    def _call(self, place: int, inside: range) -> Steps:
        deed, arguments = self._deed(place), split(self._tokens, inside.start, inside.stop)
        is_method = self._language == "python" and self._code(place - 1) == "." and self._code(place - 2) != "os"
        if is_method and self._code(place) in _METHODS_OF_PATHS:
            arguments = [self._receiver(place - 1)]
        if deed == "start":
            yield from self._start(arguments)
        elif deed == "open" and self._language == "perl":  # after the handle come the mode and the name, or both in one
            text = "".join(map(self._path, arguments[1:3]))
            mode = "a" if text.startswith(">>") else "w" if text.startswith(">") else "r"
            yield from self._act(deed, text.lstrip("+<> "), mode)
        elif arguments and self._code(place) not in ("Path", "str", "print"):
            yield from self._act(deed, *(self._path(argument) for argument in arguments[:2]))

    def _receiver(self, dot: int) -> range:
        """What a method is called on: a name, a call, or an expression in brackets."""
        start = self._tokens[dot - 1].start if self._code(dot - 1) in (")", "]") else dot
        start -= self._code(start - 1).isidentifier()
        return range(start - (self._code(start - 1) == "."), dot)

    def _act(self, deed: str, name: str, second: str = "") -> Steps:
        path = absolute(name, self._cwd)
        if deed == "chdir":
            self._cwd = path
        elif UNKNOWN in path or "*" in name or not name:
            places = _places_outside(name, self._cwd) if deed.startswith("rm") else []
            yield from (Run(["rm", "-r", place]) for place in places)
        elif deed in ("rm", "rm -r", "mkdir -p"):
            yield Run([*deed.split(), "--", name], cwd=self._cwd)
        elif deed in ("mv", "cp -r") and second:
            yield Run([*deed.split(), "--", name, second], cwd=self._cwd)
        elif deed == "write" or (deed == "open" and second.startswith("w")):
            # Writing back a file that the code has read is an edit in place.
            yield from [Modify(path)] if path in self._read else [Overwrite(path), Modify(path)]
        elif deed == "open" and second.startswith(("a", "x", "r+")):
            yield Modify(path)
        else:
            self._read.add(path)

    def _start(self, arguments: list[range]) -> Steps:
        cwd, words = self._cwd, []
        for argument in arguments:
            first = self._tokens[argument.start]
            if first.code == "cwd":
                cwd = absolute(self._path(argument), cwd)
            elif first.code != "{" and self._code(argument.start + 1) not in ("=", "=>", ":"):
                words += self._words(argument)
        yield Run(words, cwd=cwd, stdin=Stream()) if words[1:] else Script("".join(words), cwd=cwd, stdin=Stream())

    def _words(self, argument: range) -> list[str]:
        """Those of a list, which a variable may hold, or else the one of any other expression."""
        first, value = self._tokens[argument.start], self._value(argument)
        if first.code == "[":
            items = split(self._tokens, argument.start + 1, first.end)
            return [self._value(item).replace(_NEW_ITEM, UNKNOWN) for item in items]
        if value.startswith(_NEW_ITEM) and len(argument) == 1:
            return list(filter(None, value.removesuffix(UNKNOWN).split(_NEW_ITEM)))
        return [value.replace(_NEW_ITEM, UNKNOWN)]

    def _path(self, argument: range) -> str:
        value = self._value(argument[2:] if self._code(argument.start + 1) == "=" else argument)
        return re.sub(r"(?<![^\x01])~(?=[/\x00]|$)", lambda _: self._variables.get("ENV_HOME", UNKNOWN), value)

    def _value(self, places: range) -> str:
        value, calls = "", [""]  # what each open bracket is the call of
        for place in places[:_MAX_TOKENS]:
            code, before = self._code(place), self._code(place - 1) if place > places.start else ""
            if code in ("(", "["):
                calls.append(before if before.isidentifier() else code)
                value += "" if calls[-1] in ("(", "Path", "str") else _NEW_ITEM
            elif code in (")", "]") and calls[1:]:
                value += "" if calls.pop() in ("(", "Path", "str") else UNKNOWN
            elif code in (",", "/"):
                value += "/" if code == "/" or calls[-1] == "Path" else _NEW_ITEM
            elif code not in ("+", ".") and not (code.isidentifier() and self._code(place + 1) in ("(", "")):
                value += self._text(place)  # which is no name of a function, nor a string's prefix
        return value if len(value) <= _MAX_VALUE and len(places) <= _MAX_TOKENS else UNKNOWN

    def _text(self, place: int) -> str:
        token = self._tokens[place]
        if token.code:
            is_member = self._code(place - 1) == "." and self._language not in ("perl", "php")
            return UNKNOWN if is_member else self._variables.get(token.code.lstrip("$"), UNKNOWN)
        templates = {"python": self._code(place - 1) == "f", "javascript": token.kind == "`"}
        text = re.sub(r"\\([\\'\"`])", r"\1", token.text)
        if not templates.get(self._language, token.kind != "'"):
            return text
        field = _INTERPOLATION.get(self._language, r"\$\{?(\w+)\}?")
        return re.sub(field, lambda found: self._variables.get(found[1], UNKNOWN), text)


def _places_outside(value: str, cwd: str) -> Iterator[str]:
    """What a computed path may be, going by the items and arguments in it that lie outside the project."""
    for start in re.findall(r"(?:^|\x01)((?:\.\.|[A-Za-z]:)?[/\\][^\x00]+)", value):
        path = os.path.normpath(absolute(start, cwd))
        if not is_within(path, find_project(working_folder())):
            yield os.path.join(path, UNKNOWN) if os.path.isdir(path) else path.replace("*", UNKNOWN) + UNKNOWN
