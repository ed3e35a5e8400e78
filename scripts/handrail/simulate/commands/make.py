"""`make`: its variables, its rules, and the recipes of the targets that are asked for.

Where a conditional cannot be decided, both sides count.
"""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping

from handrail.shell import UNKNOWN
from handrail.shell.words import SyntaxProblemError
from handrail.simulate.call import Call, Script, Steps, UnmodelledEffects
from handrail.simulate.options import Options

Scope = Mapping[str, str]  # automatic variables, and those of `call` and `foreach`

MAX_DEPTH = 20
MAX_EXPANSIONS = 20_000
MAX_VALUE = 200_000


def _outside_brackets(text: str, wanted: str, start: int = 0) -> Iterator[int]:
    """Where the `wanted` characters stand, other than inside brackets that open from `start` on."""
    depth = 0
    for mark in re.compile(r"[(){},]").finditer(text, start):
        if depth == 0 and mark[0] in wanted:
            yield mark.start()
        depth += {"(": 1, "{": 1, ")": -1, "}": -1}.get(mark[0], 0)


def split_arguments(text: str) -> list[str]:
    commas = list(_outside_brackets(text, ","))
    return [text[start + 1 : end] for start, end in zip([-1, *commas], [*commas, len(text)])]


class Variables:
    def __init__(self, call: Call, folder: str, overrides: Mapping[str, str]) -> None:
        self._call = call
        self._folder = folder
        self._values = {"RM": "rm -f", "MAKE": "make", **call.environment, "CURDIR": folder, "PWD": folder}
        self._overrides = overrides
        self._unset = UNKNOWN
        self._depth = 0
        self._expansions = 0

    def file(self, name: str) -> str:
        return self._call.disk.text(os.path.join(self._folder, name))

    def assign(self, name: str, flavour: str, value: str) -> None:
        """`flavour` is what stands before the `=`."""
        if flavour == "?":
            value = self._values.get(name, value)
        elif flavour == "+":
            value = f"{self._values.get(name, '')} {value}".lstrip()
        elif flavour:
            value = self.expand(f"$(shell {value})" if flavour == "!" else value, {}).replace("$", "$$")
        self._values[name] = value

    def expand_condition(self, text: str, scope: Scope) -> str:
        """A variable that is only tested is a switch, which is off unless something sets it."""
        outer, self._unset = self._unset, ""
        value = self.expand(text, scope).strip()
        self._unset = outer
        return value

    def expand(self, text: str, scope: Scope) -> str:
        value, done = "", 0
        while (dollar := text.find("$", done)) >= 0 and len(value) <= MAX_VALUE:
            value += text[done:dollar]
            if text.startswith(("(", "{"), dollar + 1):
                end = next(_outside_brackets(text, ")}", dollar + 2), len(text))
                reference, done = text[dollar + 2 : end], end + 1
            else:
                reference, done = text[dollar + 1 : dollar + 2], dollar + 2
            value += "$" if reference == "$" else self._bounded(reference, scope)
        return value + text[done:] if len(value) <= MAX_VALUE else UNKNOWN

    def _bounded(self, reference: str, scope: Scope) -> str:
        self._expansions += 1
        if self._depth >= MAX_DEPTH or self._expansions > MAX_EXPANSIONS:
            return UNKNOWN
        self._depth += 1
        name, _, arguments = reference.partition(" ")
        value = self._function(name, arguments, scope) if arguments else self._variable(name, scope)
        self._depth -= 1
        return value

    def _variable(self, reference: str, scope: Scope) -> str:
        name = self.expand(reference, scope)
        is_plain = UNKNOWN not in name and ":" not in name
        definition = self._overrides.get(name, self._values.get(name, self._unset if is_plain else UNKNOWN))
        return scope[name] if name in scope else self.expand(definition, scope)

    def _function(self, name: str, text: str, scope: Scope) -> str:
        """Only the functions that put commands together. The others work out names of files, which stay unknown."""
        if name == "shell":
            return self._shell(self.expand(text, scope))
        first, *rest = split_arguments(text.lstrip())
        if name == "if" and rest:
            condition = self.expand_condition(first, scope)
            return UNKNOWN if UNKNOWN in condition else self.expand(rest[0] if condition else ",".join(rest[1:]), scope)
        if name == "foreach" and rest:
            body = ",".join(rest[1:])
            return " ".join(self.expand(body, {**scope, first: word}) for word in self.expand(rest[0], scope).split())
        if name != "call":
            return UNKNOWN
        arguments = [self.expand(argument, scope) for argument in (first, *rest)]
        numbered = {str(number): argument for number, argument in enumerate(arguments)}
        return self._variable(arguments[0].strip(), {**scope, **numbered})

    def _shell(self, text: str) -> str:
        try:
            return " ".join(self._call.perform(Script(text, cwd=self._folder, from_script_file=True)).text.split())
        except SyntaxProblemError:
            return UNKNOWN


# Rules

_ASSIGNMENT = r"(?:export |override )*([\w.-]+)\s*([:?+!]{0,2})=\s*(.*)"
_CONDITIONAL = r"(else\s+)?if(n?)(eq|def)\b\s*(.*)"
_RULE = r"([^:=]+)::?([^=]*)"


class Makefile:
    def __init__(self, variables: Variables) -> None:
        self._variables = variables
        self.prerequisites: dict[str, list[str]] = defaultdict(list)
        self._recipes: dict[str, list[str]] = {}  # of each target that has a rule
        self._files_read: set[str] = set()

    def read(self, name: str) -> None:
        if name in self._files_read:
            return
        self._files_read.add(name)
        lines = iter(re.sub(r"\\\n\s*", " ", self._variables.file(name)).splitlines())
        targets: list[str] = []
        for line in self._in_force(lines):
            if line.startswith("\t"):
                for target in targets:
                    self._recipes[target].append(line[1:])
            elif line.startswith("define "):
                body = iter(lambda: next(lines, "endef").strip(), "endef")
                self._variables.assign(line.split()[1].rstrip(":="), "", "\n".join(body))
            elif line:
                targets = self._statement(line)

    def _in_force(self, lines: Iterator[str]) -> Iterator[str]:
        """The lines that no conditional rules out, without comments."""
        blocks: list[list[bool | None]] = []  # for each open conditional, whether each of its arms so far holds
        for line in lines:
            statement = line if line.startswith("\t") else line.partition("#")[0].strip()
            conditional = re.fullmatch(_CONDITIONAL, statement)
            if conditional and not (conditional[1] and blocks):
                blocks.append([self._holds(conditional)])
            elif blocks and (conditional or statement == "else"):
                blocks[-1].append(self._holds(conditional) if conditional else True)
            elif blocks and statement == "endif":
                blocks.pop()
            elif all(arm is not False and True not in earlier for *earlier, arm in blocks):
                yield statement

    def _holds(self, conditional: re.Match[str]) -> bool | None:
        _, negation, test, operands = conditional.groups()
        if test == "def":
            sides = [f"$({operands})", ""]
        elif operands.startswith("("):
            sides = split_arguments(operands[1:-1])
        else:
            sides = [side[1:-1] for side in re.findall("\"[^\"]*\"|'[^']*'", operands)]
        values = {self._variables.expand_condition(side, {}) for side in sides}
        if UNKNOWN in "".join(values):
            return None
        holds = len(values) == 1 if test == "eq" else len(values) > 1
        return not holds if negation else holds

    def _statement(self, line: str) -> list[str]:
        """Take in a line that is no part of a recipe. Returns the targets whose rule it starts."""
        if assignment := re.fullmatch(_ASSIGNMENT, line):
            self._variables.assign(*assignment.groups())
        elif line.startswith(("include ", "-include ")):
            for name in self._variables.expand(line, {}).split()[1:]:
                self.read(name)
        else:
            return self._start_rules(*line.split(";", 1))
        return []

    def _start_rules(self, header: str, *recipe: str) -> list[str]:
        sides = re.fullmatch(_RULE, self._variables.expand(header, {}))
        if not sides:
            return []
        targets = [target for target in sides[1].split() if UNKNOWN not in target]
        for target in targets:
            self.prerequisites[target] += sides[2].split()
            self._recipes.setdefault(target, []).extend(recipe)
        return targets

    def default_goals(self) -> list[str]:
        first = next((target for target in self._recipes if target[0] != "." and "%" not in target), "")
        return (self._variables.expand_condition("$(.DEFAULT_GOAL)", {}) or first).split()

    def scripts(self, target: str) -> list[str]:
        """The text that each shell of a target's recipe is given."""
        recipe, matched = self._recipe(target)
        needed = self.prerequisites[target]
        automatic = {"@": target, "*": matched, "<": needed[0] if needed else UNKNOWN, "^": " ".join(needed)}
        expanded = (line for text in recipe for line in self._variables.expand(text, automatic).splitlines())
        lines = [line.lstrip("@-+ \t") for line in expanded]
        return ["\n".join(lines)] if ".ONESHELL" in self._recipes else lines

    def _recipe(self, target: str) -> tuple[list[str], str]:
        """With what `%` stands for. A pattern with a suffix, such as `%.o`, only builds files and is left out."""
        if self._recipes.get(target):
            return self._recipes[target], UNKNOWN
        for pattern, recipe in self._recipes.items():
            is_followed = "%" in pattern and "." not in pattern
            if is_followed and (matched := re.fullmatch(re.escape(pattern).replace("%", "(.+)", 1), target)):
                return recipe, matched[1]
        return [], UNKNOWN


# The program


def make(call: Call) -> Steps:
    options = Options(call.args, "C|directory= f|file|makefile= j|jobs=? n|q|t|just-print|dry-run I= o= W=")
    if options.any_of("dry-run", "version", "help"):
        return
    folder = os.path.normpath(call.path(os.path.join(".", *options.all("directory"))))
    overrides = dict(word.split("=", 1) for word in options.operands if "=" in word)
    goals = [word for word in options.operands if "=" not in word and not word.isdigit()]  # as of `-j 4`
    makefile = Makefile(Variables(call, folder, {"MAKECMDGOALS": " ".join(goals), **overrides}))
    usual = [name for name in ("GNUmakefile", "makefile", "Makefile") if call.disk.kind(os.path.join(folder, name))]
    for name in options.all("makefile") or usual[:1]:
        makefile.read(name)

    for target in _in_order(makefile, goals or makefile.default_goals()):
        # A target that is a file is make's own to rebuild.
        if target in makefile.prerequisites[".PHONY"] or not call.disk.kind(os.path.join(folder, target)):
            for text in makefile.scripts(target):
                yield Script(text, cwd=folder, variables=overrides, from_script_file=True)
    yield UnmodelledEffects()


def _in_order(makefile: Makefile, goals: list[str]) -> list[str]:
    """The goals and all that they need, each once, after its prerequisites."""
    seen: set[str] = set()
    order = []
    pending = [(goal, False) for goal in reversed(goals)]
    while pending:
        target, is_ready = pending.pop()
        if is_ready:
            order.append(target)
        elif target not in seen:
            seen.add(target)
            pending.append((target, True))
            pending += [(needed, False) for needed in reversed(makefile.prerequisites[target])]
    return order
