"""`make`: the recipes of the targets that are asked for, and of their prerequisites."""

from __future__ import annotations

import os
import re

from handrail.guard.call import Script, Unseen
from handrail.guard.options import Options
from handrail.shell import UNKNOWN

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from handrail.guard.call import Call, Handler, Steps

MAX_EXPANSIONS = 20_000
_ASSIGNMENT = r"(?:export |override )*([\w.-]+)\s*([:?+!]{0,2})=\s*(.*)"


class Makefile:
    """Its explicit rules and plain variables. Both sides of a conditional count."""

    def __init__(self, call: Call, folder: str, overrides: Mapping[str, str]) -> None:
        self.rules: dict[str, tuple[list[str], list[str]]] = {}  # by target, the prerequisites and the recipe
        self._call = call
        self._folder = folder
        self._variables = {"RM": "rm -f", "MAKE": "make", **call.environment, "CURDIR": folder}
        self._overrides = overrides
        self._files_read: set[str] = set()
        self._expansions = 0

    def read(self, name: str) -> None:
        if name in self._files_read:
            return
        self._files_read.add(name)
        text = re.sub(r"(?ms)^define\b.*?^endef", "", self._call.disk.text(os.path.join(self._folder, name)))
        targets: list[str] = []
        for line in re.sub(r"\\\n\s*", " ", text).splitlines():
            if line.startswith("\t"):
                for target in targets:
                    self.rules[target][1].append(line[1:])
            elif statement := line.partition("#")[0].strip():
                targets = self._statement(statement) or targets

    def _statement(self, line: str) -> list[str]:
        """Take in a line that is no part of a recipe. Returns the targets if it starts a rule."""
        if assignment := re.fullmatch(_ASSIGNMENT, line):
            name, flavour, value = assignment.groups()
            old = self._variables.get(name)
            values = {"?": old or value, "+": f"{old or ''} {value}", "!": UNKNOWN, "": value}
            self._variables[name] = values[flavour] if flavour in values else self.expand(value)
        elif line.startswith(("include ", "-include ")):
            for name in self.expand(line).split()[1:]:
                self.read(name)
        elif rule := re.fullmatch(r"([^:=]+)::?([^=;]*)(?:;(.*))?", line):
            targets = self.expand(rule.group(1)).split()
            for target in targets:
                prerequisites, recipe = self.rules.setdefault(target, ([], []))
                prerequisites += self.expand(rule.group(2)).split()
                recipe += filter(None, [rule.group(3)])
            return targets
        return []

    def expand(self, text: str, target: str = UNKNOWN, depth: int = 0) -> str:
        def value(match: re.Match[str]) -> str:
            self._expansions += 1
            name = match.group(1).strip("(){}")
            if name in ("$", "@"):
                return "$" if name == "$" else target
            if depth > 10 or self._expansions > MAX_EXPANSIONS:
                return UNKNOWN
            known = name[9:] if name.startswith("wildcard ") else self._overrides.get(name, self._variables.get(name))
            return UNKNOWN if known is None else self.expand(known, target, depth + 1)

        return re.sub(r"\$(\((?:[^()]|\([^()]*\))*\)|\{[^{}]*\}|.)", value, text)


def make(call: Call) -> Steps:
    options = Options(call.args, "C|directory= f|file|makefile= j|jobs=? n|q|t|just-print|dry-run I= o= W=")
    if options.any_of("dry-run", "version", "help"):
        return
    folder = os.path.normpath(call.path(os.path.join(".", *options.all("directory"))))
    makefile = Makefile(call, folder, dict(word.split("=", 1) for word in options.operands if "=" in word))
    usual = [name for name in ("GNUmakefile", "makefile", "Makefile") if call.disk.kind(os.path.join(folder, name))]
    for name in options.all("makefile") or usual[:1]:
        makefile.read(name)
    default = [target for target in makefile.rules if target[0] != "." and "%" not in target][:1]
    goals = [word for word in options.operands if "=" not in word and not word.isdigit()] or default
    yield Unseen()
    for target in _in_order(makefile, goals):
        # A target that is a file is make's own to rebuild.
        if target in makefile.rules.get(".PHONY", [[]])[0] or not call.disk.kind(os.path.join(folder, target)):
            for line in makefile.rules[target][1]:
                yield Script(makefile.expand(line, target).lstrip("@-+ \t"), cwd=folder, is_stored=True)


def _in_order(makefile: Makefile, goals: list[str]) -> list[str]:
    """The goals and all that they need, each once, after its prerequisites."""
    seen: set[str] = set()
    order = []
    pending = [(goal, False) for goal in reversed(goals)]
    while pending:
        target, is_ready = pending.pop()
        if is_ready:
            order.append(target)
        elif target in makefile.rules and target not in seen:
            seen.add(target)
            pending += [(target, True), *((needed, False) for needed in reversed(makefile.rules[target][0]))]
    return order


COMMANDS: dict[str, Handler] = {"make": make, "gmake": make}
