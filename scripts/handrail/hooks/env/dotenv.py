"""Reads `.env` files. Nothing in them is ever run."""

import os
import re
from collections.abc import Mapping

from handrail.core.text import listing, printable
from handrail.hooks.env.source import EnvChanges, Source

MAX_CHARACTERS = 1_000_000
_TEST_FILES = (".env.test", ".env.testing", ".env.test.local")

_BLANK = re.compile(r"\s*(?:#.*\s*)*")
_NAME = re.compile(r"(?:export[^\S\n]+)?([\w.-]+)[^\S\n]*(?:=|:(?=\s))")
_QUOTE = re.compile(r"""[^\S\n]*(["'`])""")
_QUOTED = {
    '"': re.compile(r'([^"\\]*(?:\\.[^"\\]*)*)"', re.DOTALL),
    "'": re.compile(r"([^']*(?:(?:'\\''|(?<=\\)'(?![^\S\n]*(?:#|\n|\Z)))[^']*)*)'"),
    "`": re.compile(r"([^`]*)`"),
}
_AFTER_QUOTE = re.compile(r";?[^\S\n]*(?:#.*)?(?:\n|\Z)")
_REFERENCE = r"\$\{(?P<braced>\w+)(?:(?P<operator>:?-)(?P<default>(?:[^{}]|\{\w+\})*))?\}|\$(?P<bare>[A-Za-z_]\w*)"
_SPECIAL = {
    "": re.compile(rf"\\(?P<escaped>\$)|{_REFERENCE}"),
    '"': re.compile(rf'\\(?P<escaped>[\\"$`nrt\n])|{_REFERENCE}'),
}
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t", "\n": ""}


class DotenvFile(Source):
    def __init__(self, path: str) -> None:
        super().__init__("variables from", path)
        self.inputs = [path]

    def activate(self, environment: dict[str, str]) -> EnvChanges:
        try:
            values, self.flaws = parse(_read(self.path), environment)
        except (OSError, ValueError) as error:
            return self.leave_out(str(getattr(error, "strerror", error)))
        self._warn_of_test_files(values, environment)
        return EnvChanges.setting(values, environment, private=True)

    def _warn_of_test_files(self, values: dict[str, str], environment: dict[str, str]) -> None:
        """A dotenv library leaves alone what is already set, so the tests would get the real database."""
        for name in _TEST_FILES:
            path = os.path.join(os.path.dirname(self.path), name)
            try:
                for_tests = parse(_read(path), environment)[0]
            except (OSError, ValueError):
                continue
            if overridden := [each for each, value in for_tests.items() if values.get(each, value) != value]:
                self.warnings.append(
                    f"`env.files` loads {printable(os.path.basename(self.path))}, whose {listing(overridden, 3)} will "
                    f"override {name} when tests run. Take it out of `env.files`, or tests may wipe real data."
                )


def _read(path: str) -> str:
    if not os.path.isfile(path):
        raise ValueError("it is not a file")
    with open(path, encoding="utf-8-sig", errors="surrogateescape") as file:
        text = file.read(MAX_CHARACTERS + 1)
    if len(text) > MAX_CHARACTERS:
        raise ValueError(f"it has more than {MAX_CHARACTERS:,} characters")
    if "\0" in text:
        raise ValueError("it is UTF-16 or binary: save it as UTF-8")
    return text


def parse(text: str, environment: Mapping[str, str]) -> tuple[dict[str, str], list[str]]:
    """The variables, and what is wrong with each line that was skipped. A value is never quoted in that."""
    values: dict[str, str] = {}
    known = dict(environment)
    flaws = []
    position, line, size = 0, 1, 0
    while (start := _skip_blank(text, position)) < len(text):
        line += text.count("\n", position, start)
        try:
            name, value, position = _entry(text, start, known)
        except ValueError as error:
            flaws.append(f"line {line} {error}")
            position = _line_end(text, start)
        else:
            known[name] = values[name] = value
            _check_size(size := size + len(value))
        line += text.count("\n", start, position)
    return values, flaws


def _skip_blank(text: str, position: int) -> int:
    blank = _BLANK.match(text, position)
    return blank.end() if blank else position


def _line_end(text: str, position: int) -> int:
    end = text.find("\n", position)
    return len(text) if end < 0 else end


def _entry(text: str, start: int, known: Mapping[str, str]) -> tuple[str, str, int]:
    """The name and the value that start here, and where they end."""
    if not (name := _NAME.match(text, start)):
        raise ValueError("is not NAME=value")
    if not (opening := _QUOTE.match(text, name.end())):
        end = _line_end(text, start)
        return name[1], _expand(re.split(r"\s#", text[name.end() : end])[0].strip(), "", known), end
    quote = opening[1]
    if not (quoted := _QUOTED[quote].match(text, opening.end())):
        raise ValueError("has a quote that is never closed")
    if not (rest := _AFTER_QUOTE.match(text, quoted.end())):
        raise ValueError("has an unclosed quote, or text after the closing one")
    if quote == '"':
        return name[1], _expand(quoted[1], quote, known), rest.end()
    return name[1], re.sub(r"'\\''|\\'", "'", quoted[1]), rest.end()


def _expand(value: str, quote: str, known: Mapping[str, str]) -> str:
    size = 0

    def replace(found: re.Match[str]) -> str:
        nonlocal size
        if found["escaped"]:
            return _ESCAPES.get(found["escaped"], found["escaped"])
        if found["bare"]:
            text = known.get(found["bare"], found[0])  # more often part of a password than a variable that is unset
        else:
            text = known.get(found["braced"], "")
            if found["operator"] and not text and (found["operator"] == ":-" or found["braced"] not in known):
                text = _expand(found["default"], quote, known)
        _check_size(size := size + len(text))
        return text

    return _SPECIAL[quote].sub(replace, value)


def _check_size(size: int) -> None:
    if size > MAX_CHARACTERS:
        raise ValueError(f"expands to more than {MAX_CHARACTERS:,} characters")
