"""Checks a YAML document against the schema, and turns it into plain values."""

from __future__ import annotations

import difflib
import math
from collections.abc import Iterable, Iterator
from typing import Any, get_args, get_origin, get_type_hints

from handrail.config.keys import Section
from handrail.config.schema import Config
from handrail.config.yaml_reader import MAPPING, SEQUENCE, YamlNode
from handrail.core.text import printable

MAX_PROBLEMS = 5
_TRUTHS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_CURLY_QUOTES = ("\u2018", "\u201c", "\u201e")
_PROSE_KEYS = ("deny", "ask", "context")
_GLOB_KEYS = ("rebuildable", "protected", "exclude", "watch", "glob", "path", "paths", "branch", "unless")
# People look for a section under its hook's name.
_HOOK_SECTIONS = {"block_destructive": "guard", "apply_rules": "rules"}


class InvalidConfigError(Exception):
    def __init__(self, problems: list[tuple[int, str]]) -> None:
        super().__init__(problems)
        self.problems = problems


def validate(documents: list[YamlNode]) -> dict[str, Any]:
    documents = [document for document in documents if document.kind != "null"]
    if len(documents) > 1:
        raise InvalidConfigError([(documents[1].line, "a second document starts here. Remove the `---` before it.")])
    validator = _Validator()
    values: dict[str, Any] = validator.value(documents[0], Config, "", ()) if documents else {}
    if validator.problems:
        raise InvalidConfigError(validator.problems[:MAX_PROBLEMS])
    return values


class _Validator:
    def __init__(self) -> None:
        self.problems: list[tuple[int, str]] = []

    def value(self, node: YamlNode, kind: Any, name: str, choices: tuple[str, ...]) -> Any:
        if get_origin(kind) is list:
            if node.kind != SEQUENCE:
                return self._mismatch(node, name, "a list: [a, b], or lines with `- ` before each item")
            for item in node.value:
                if item.value == "":
                    self._report(item, f"`{name}` has an empty item.")
            return [self.value(item, get_args(kind)[0], name, choices) for item in node.value]
        if get_origin(kind) is dict or issubclass(kind, Section):
            if node.kind != MAPPING:
                return self._mismatch(node, name, "`key: value` lines")
            if get_origin(kind) is dict:
                return {key.value: self.value(item, str, f"{name}.{key.value}", ()) for key, item in self._pairs(node)}
            return self._section(node, kind, name)
        if kind is bool:
            truth = _TRUTHS.get(str(node.value).lower())
            return self._mismatch(node, name, "true or false") if truth is None else truth
        return self._number(node, name) if kind is float else self._text(node, name, choices)

    def _section(self, node: YamlNode, section: type[Section], name: str) -> dict[str, Any]:
        declared, types = section.declared(), get_type_hints(section)
        prefix = f"{name}." if name else ""
        values = {}
        for key, item in self._pairs(node):
            if key.value not in declared:
                nearest = _nearest_key(key.value, section, prefix)
                self._report(key, f"unknown key `{prefix}{key.value}`. The nearest valid one is `{nearest}`.")
            elif item.kind != "null":
                if declared[key.value].may_be_single and item.kind != SEQUENCE:
                    item = YamlNode(SEQUENCE, item.line, [item])
                values[key.value] = self.value(item, types[key.value], prefix + key.value, declared[key.value].choices)
        for group in section.ONE_OF:
            if sum(values.get(key, "") != "" for key in group) != 1:
                wanted = f"exactly one of {', '.join(group)}" if len(group) > 1 else f"a {group[0]}"
                self._report(node, f"each item of `{name}` needs {wanted}.")
        for given, needed in section.NEEDS:
            if values.get(given) and not any(map(values.get, needed)):
                self._report(node, f"an item of `{name}` with `{given}` needs a `{'` or `'.join(needed)}`.")
        return values

    def _pairs(self, mapping: YamlNode) -> Iterator[tuple[YamlNode, YamlNode]]:
        lines: dict[str, int] = {}
        for key, item in mapping.value:
            if key.kind in (MAPPING, SEQUENCE):
                self._report(key, "a key must be plain text. Put quotes around a value that starts with { or [.")
            elif key.value in lines:
                self._report(key, f"`{key.value}` is already set on line {lines[key.value]}.")
            else:
                lines[key.value] = key.line
                yield key, item

    def _number(self, node: YamlNode, name: str) -> float | None:
        try:
            number = float(node.value)
        except (TypeError, ValueError):
            number = math.nan
        if not 0 < number < math.inf:
            self._mismatch(node, name, "a number above 0")
        return number

    def _text(self, node: YamlNode, name: str, choices: tuple[str, ...]) -> str:
        if node.kind in (MAPPING, SEQUENCE):
            self._mismatch(node, name, "text (in quotes, if it holds `: ` or starts with { or [)")
        elif node.value.startswith(_CURLY_QUOTES) and name.rpartition(".")[2] not in _PROSE_KEYS:
            self._report(node, f"`{name}` starts with a curly quote, which YAML takes as text. Use a straight one.")
        elif node.value.startswith("!") and name.rpartition(".")[2] in _GLOB_KEYS:
            self._report(node, f"`{name}` cannot make exceptions with `!`. Narrow the other globs instead.")
        elif choices and node.value not in choices:
            nearest = _nearest(node.value, choices)
            self._report(node, f"`{name}` cannot be `{node.value}`. The nearest valid value is `{nearest}`.")
        return str(node.value)  # as typed: 1.10 stays 1.10, and `no` stays a word

    def _mismatch(self, node: YamlNode, name: str, wanted: str) -> None:
        found = {MAPPING: "a mapping", SEQUENCE: "a list", "null": "empty"}.get(node.kind)
        found = found or f"`{printable(node.value, 40)}`"
        self._report(node, f"{f'`{name}`' if name else 'the file'} must be {wanted}, not {found}.")

    def _report(self, node: YamlNode, problem: str) -> None:
        self.problems.append((node.line, printable(problem, 300)))


def _nearest_key(word: str, section: type[Section], prefix: str) -> str:
    """The key that was probably meant: one spelt alike, or the same one at another depth, as after a slip of indent."""
    word = word.lower().replace("-", "_")
    word = _HOOK_SECTIONS.get(word, word)
    if word not in section.declared():
        sections = {name: key.section for name, key in Config.declared().items() if key.section}
        homes = [f"{name}.{word}" for name, each in sections.items() if word in each.declared()]
        if word in Config.declared():
            homes.append(word)
        if len(homes) == 1:
            return homes[0]
    return prefix + _nearest(word, section.declared())


def _nearest(word: str, valid: Iterable[str]) -> str:
    return difflib.get_close_matches(word[:100].lower(), valid, n=1, cutoff=0)[0]
