from __future__ import annotations

from typing import ClassVar

from handrail.tools import programs
from handrail.tools.checkers.base import SYNTAX, Checker, Finding, Overlay, parsed
from handrail.tools.choice import Sign
from handrail.tools.programs import Clock
from handrail.tools.site import JAVASCRIPT, TYPESCRIPT


class Eslint(Checker):
    name = "eslint"
    kinds = (*JAVASCRIPT, *TYPESCRIPT, ".vue", ".svelte", ".astro")
    config: ClassVar[Sign] = {"eslint.config.* .eslintrc .eslintrc.*": "", "package.json": r'"eslintConfig"\s*:'}
    unfinished = r"(.*/)?(no-unused-.*|prefer-const|no-empty.*|sort-imports)|import(-x)?/order|simple-import-sort/.*"

    def program(self) -> str:
        return programs.find(self.name, self.site, code_in=self.chosen_by)

    def check(self, overlay: Overlay, clock: Clock) -> list[Finding]:
        command = [self.program(), "--format=json", "--stdin", "--stdin-filename", self.site.path]
        results = parsed(clock.run(command, self.folder, self.text(overlay), ok=(0, 1)))
        return [
            Finding(self.site.path, item.get("line", 1), item["ruleId"] or SYNTAX, item["message"])
            for result in results
            for item in result["messages"]
            if item.get("ruleId") or item.get("fatal")  # the others are notes, as on an ignored file
        ]
