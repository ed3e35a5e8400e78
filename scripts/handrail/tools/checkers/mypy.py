from __future__ import annotations

import os
import re
import shutil
from typing import ClassVar

from handrail import files, places
from handrail.edits import scratch
from handrail.tools import programs, settings
from handrail.tools.checkers.base import SYNTAX, Checker, Finding, Overlay
from handrail.tools.choice import PRE_COMMIT, Sign
from handrail.tools.programs import Clock, RefusedError
from handrail.tools.site import PYTHON

_OPTIONS = (
    *("--no-pretty", "--no-color-output", "--no-error-summary", "--hide-error-context", "--show-error-codes"),
    *("--show-absolute-path", "--no-install-types", "--interactive", "--junit-xml="),
)
_ERROR = r"(?m)^(.+?):(\d+)(?::\d+)*: error: (.*?)(?:  \[([\w-]+)\])?\r?$"
_CODES = {"": "error", SYNTAX: "bad-comment"}  # where mypy goes on, its `syntax` is about a type comment
_LOADS_CODE = r"""(?i)(^|[\s{,.])["']?(plugins|python_executable)["']?\s*[=:]|\\(u00|x[67])"""


class Mypy(Checker):
    name = "mypy"
    kinds = PYTHON
    config: ClassVar[Sign] = {
        "mypy.ini .mypy.ini": "",
        "pyproject.toml": r"^\s*\[+tool\.mypy\b",
        "setup.cfg": r"^\[mypy\]",
    }
    hooks = ("mypy",)
    rule_flags = r"--strict|--ignore-missing-imports|--(check|disallow|warn)-[a-z-]+"
    project_wide = True

    def program(self) -> str:
        has_code = re.search(_LOADS_CODE, settings.whole_text(self.chosen_by))
        return programs.find(self.name, self.site, code_in=self.chosen_by if has_code else None)

    def check(self, overlay: Overlay, clock: Clock) -> list[Finding]:
        if not overlay:
            return self._run([f"--cache-dir={files.make_folder(self.cache)}"], clock)
        with scratch.folder() as folder:
            # On a copy of the cache, which spares the real one both the earlier texts and a second rebuild.
            options = [f"--cache-dir={shutil.copytree(self.cache, os.path.join(folder, 'cache'))}"]
            for path, text in overlay.items():
                if path.endswith(PYTHON) and os.path.exists(path):
                    shadow = os.path.join(folder, places.name_for(path))
                    # A shadow of the file's own size would pass for what is cached, whatever its date.
                    padding = b"\n" * (len(text or b"") == os.path.getsize(path))
                    files.write(shadow, (text or b"") + padding)
                    options += ["--shadow-file", path, shadow]
            return self._run(options, clock)

    def _run(self, options: list[str], clock: Clock) -> list[Finding]:
        config = "" if self.chosen_by.endswith(PRE_COMMIT) else self.chosen_by
        command = [self.program(), f"--config-file={config}", *self.flags, *_OPTIONS, *self._imports(), *options]
        if re.search(r"(?m)^\s*(files|packages|modules)\s*[=:]", self._settings()):
            return self._findings(command, clock)
        try:
            return self._findings([*command, "."], clock)
        except RefusedError:
            # Many trees cannot be checked whole: they hold two modules of one name, or a broken sample.
            return self._findings([*command, *filter(os.path.exists, sorted(set(map(_package, self.edited))))], clock)

    def _findings(self, command: list[str], clock: Clock) -> list[Finding]:
        done = clock.run(command, self.folder, ok=(0, 1, 2))
        findings = [
            Finding(os.path.realpath(os.path.join(self.folder, path)), int(line), _CODES.get(code, code), message)
            for path, line, message, code in re.findall(_ERROR, done.stdout.decode(errors="replace"))
        ]
        if done.returncode == 2:  # it stopped early
            findings = [finding._replace(code=SYNTAX) for finding in findings if finding.path in self.edited]
        if done.returncode and (not findings or b"INTERNAL ERROR" in done.stderr):
            raise programs.failure(done)
        return findings

    def _imports(self) -> list[str]:
        """Where the project's dependencies are, for a mypy that is not one of them."""
        if programs.installed(self.name, self.site):
            return []
        python = programs.installed("python", self.site)
        return [f"--python-executable={python}"] if python else ["--ignore-missing-imports"]

    def _settings(self) -> str:
        text = settings.text(self.chosen_by)
        return settings.section(text, "tool.mypy") or settings.section(text, "mypy")


def _package(path: str) -> str:
    """The top-level package that holds a module, or else the module."""
    while os.path.isfile(os.path.join(parent := os.path.dirname(path), "__init__.py")) and parent != path:
        path = parent
    return path
