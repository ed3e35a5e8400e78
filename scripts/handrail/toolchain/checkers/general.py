"""The checkers that no project has to choose: syntax checks, shellcheck, and the user's own commands."""

from __future__ import annotations

import hashlib
import json
import os
import re
import sys

from handrail.config import yaml_reader
from handrail.config.schema import LintCommand
from handrail.core import globs, textfile
from handrail.core.advice import cli_command
from handrail.core.paths import base_folder, project_state_path
from handrail.core.redact import redact
from handrail.core.text import printable
from handrail.core.worktrees import project_at
from handrail.toolchain import programs, settings
from handrail.toolchain.checkers.base import Checker, Overlay, json_output
from handrail.toolchain.evidence import Choice
from handrail.toolchain.file_context import PYTHON, SHELL, YAML, FileContext
from handrail.toolchain.findings import SYNTAX, Finding
from handrail.toolchain.mirror import Mirror
from handrail.toolchain.programs import Clock, ToolError

_COMPILE = """
import json, sys
errors = []
try:
    compile(sys.stdin.buffer.read(), "<edit>", "exec", dont_inherit=True)
except SyntaxError as error:
    errors.append([error.lineno or 1, error.msg])
print(json.dumps({"version": sys.version_info[:2], "errors": errors}))
"""
# By minor version: signs of the syntax that it brought, in an older Python's message or on the line that it names.
_NEWER_SYNTAX = {
    10: r"^\s*match\b(?!\s*[=.]).*[:(\[{]\s*(#.*)?$|^\s*[)\]}]+:|\[[^\]]*:=",
    11: r"\bexcept\s*\*|[\[,:]\s*\*\w.*[\])]|^\s*\*\w|asynchronous comprehension",
    12: r"""\btype\s+\w+\s*[=\[]|\b(def|class)\s+\w+\s*\[|f-string|(?i:\b(r?f|fr))["'].*\{""",
    13: r"\b(type|def|class)\s+\w+\s*\[([^\]]*=|\s*$)",
    14: r"""(?i:(?<![\w'"\\])(r?t|tr))["']|\bexcept\b[^(:]*,[^:]*:|exception types must be parenthesized""",
    15: r"^\s*lazy\s+(import|from)\b|unpacking cannot be used in",
}
# Python has read TOML since 3.11. Before that, pip and many other tools bring the same parser along.
_PARSE_TOML = """
import importlib, json, sys
for name in ("tomllib", "tomli", "pip._vendor.tomli", "setuptools._vendor.tomli"):
    try:
        parser = importlib.import_module(name)
        break
    except ImportError:
        pass
else:
    sys.exit(3)
try:
    parser.loads(sys.stdin.buffer.read().decode(errors="replace"))
    print("null")
except parser.TOMLDecodeError as error:
    print(json.dumps(str(error)))
"""
_NO_PARSER = 3
# Globs of the JSON files whose readers allow comments and trailing commas.
_WITH_COMMENTS = (
    *("*.jsonc", ".*rc.json", "*.tsconfig.json", "[tj]sconfig*.json", "tsdoc.json", "tslint.json", "typedoc.json"),
    *("deno.json", "turbo.json", "nx.json", "project.json", "workspace.json", "angular.json", "lerna.json"),
    *("rush.json", "**/config/rush/", "heft.json", "api-extractor*.json", "babel.config.json", "dprint.json"),
    *("pyrightconfig*.json", "*cspell*.json", "cSpell.json", ".markdownlint.json", "renovate.json", "knip.json"),
    *("wrangler.json", "staticwebapp.config.json", "appsettings*.json", "launchSettings.json", "global.json"),
    *("omnisharp.json", "devcontainer*.json", ".devcontainer.json", "*language-configuration.json"),
    *("*color-theme.json", "*icon-theme.json", ".vscode", ".cursor", ".zed", "opencode.json"),
)
_TEMPLATE = rb"(?<!\$)\{\{|\{%|<%"

# These say what shellcheck cannot see or do: a sourced file, an unknown shell, no shebang.
_SHELLCHECK_NOTES = "1071,1090,1091,2148"
_SHELLCHECK_UNPARSABLE = (1009, 1070, 1072, 1073, 1088, 1089)

_FINDING_LINE = r"(?m)^[ \t]*(\S.*?):(\d+)(?::\d+)*(?::|[ \t])[ \t]*(\S.*?)\r?$"
_KEEP_GIT_INDEX = {"GIT_OPTIONAL_LOCKS": "0"}  # a mirror shares the repository's
_COLOURS = r"\x1b\[[\d;]*[mK]"


class PythonSyntax(Checker):
    name = SYNTAX
    suffixes = PYTHON

    def program(self) -> str:
        return programs.installed("python", self.context) or sys.executable

    def check(self, overlay: Overlay, clock: Clock) -> list[Finding]:
        text = self.text(overlay)
        command = [self.program(), "-I", "-S", "-Wignore", "-c", _COMPILE]
        answer = json_output(clock.run(command, self.context.top, text))
        minor = answer["version"][1]
        for line, why in answer["errors"]:
            if minor < (needed := self._version_needed(text, line, why)):
                raise ToolError(f"it may need Python 3.{needed}, and 3.{minor} is at hand; create the project's .venv")
        return [Finding(self.context.path, line, SYNTAX, f"{why} (Python 3.{minor})") for line, why in answer["errors"]]

    def _version_needed(self, text: bytes, line: int, why: str) -> int:
        """The newest Python whose syntax an error may be down to. The project's own interpreter has the last word."""
        if programs.installed("python", self.context):
            return 0
        rows = text.decode(errors="replace").splitlines()
        around = "\n".join([*rows[max(line - 2, 0) : line], why])
        known = [minor for minor, pattern in _NEWER_SYNTAX.items() if re.search(pattern, around, re.MULTILINE)]
        oldest = self._oldest_supported()
        return oldest if oldest > max(_NEWER_SYNTAX) else max(known, default=0)

    def _oldest_supported(self) -> int:
        texts = map(settings.text, self.context.find(".python-version", "pyproject.toml"))
        pattern = r"""(?m)^(?:(?:requires-)?python\s*=\s*["'][>=~^\s]*)?3\.(\d+)"""
        return next((int(found[1]) for text in texts if (found := re.search(pattern, text))), 0)


class JsonSyntax(Checker):
    name = SYNTAX
    suffixes = (".json", ".jsonc")

    def check(self, overlay: Overlay, clock: Clock) -> list[Finding]:
        text = textfile.plain(self.text(overlay)).decode(errors="replace")
        if any(globs.matches(glob, self.context.path, self.context.top) for glob in _WITH_COMMENTS):
            text = settings.strict_json(text)
        try:
            json.loads(text if text.strip() else "null", parse_int=str)
        except json.JSONDecodeError as error:
            return [Finding(self.context.path, error.lineno, SYNTAX, error.msg)]
        except RecursionError:
            raise ToolError("the JSON is nested too deeply") from None
        return []


class TomlSyntax(Checker):
    name = SYNTAX
    suffixes = (".toml",)
    manifests = ("Pipfile",)

    def check(self, overlay: Overlay, clock: Clock) -> list[Finding]:
        text = textfile.plain(self.text(overlay))
        error = self._parse(text, clock)
        if not error or re.search(_TEMPLATE, text):
            return []
        message, _, place = error.rpartition(" (at ")
        line = re.match(r"line (\d+)", place)  # else it is the end of the document
        return [Finding(self.context.path, int(line[1]) if line else len(text.splitlines()), SYNTAX, message or error)]

    def _parse(self, text: bytes, clock: Clock) -> str | None:
        for python in (sys.executable, programs.installed("python", self.context)):
            if python and os.path.exists(python):
                done = clock.run([python, "-I", "-c", _PARSE_TOML], self.context.top, text, ok=(0, _NO_PARSER))
                if done.returncode != _NO_PARSER:
                    error: str | None = json_output(done)
                    return error
        raise ToolError("reading TOML takes Python 3.11, or an older one that has pip or tomli")


class YamlSyntax(Checker):
    name = SYNTAX
    suffixes = YAML

    def check(self, overlay: Overlay, clock: Clock) -> list[Finding]:
        text = self.text(overlay)
        try:
            yaml_reader.documents(text, any_tags=True)
        except yaml_reader.NoReaderError:
            raise ToolError(f"reading YAML takes PyYAML, which `{cli_command('--version')}` installs") from None
        except yaml_reader.YamlError as error:
            if str(error).startswith("too large"):
                raise ToolError(f"the YAML is {error}") from None
            if not re.search(_TEMPLATE, text):  # Helm's or Jinja's is YAML only once it is filled in
                return [Finding(self.context.path, error.line, SYNTAX, str(error))]
        return []


class Shellcheck(Checker):
    name = "shellcheck"
    suffixes = SHELL
    pre_commit_ids = ("shellcheck",)
    rule_flags = r"(-e|--exclude)[= ]?[SC\d,]+|(-S|--severity)[= ]?(error|warning|info|style)"
    mid_work_codes = r"SC2034|SC2317|SC2329"

    def check(self, overlay: Overlay, clock: Clock) -> list[Finding]:
        # Of a flag given twice, shellcheck takes the first.
        options = [*self.flags, "--severity=info", f"--exclude={_SHELLCHECK_NOTES}", "--format=json1"]
        # It looks for a sourced file from its working folder, and then beside the script.
        options += ["--external-sources", "--source-path=SCRIPTDIR"]
        with self.mirror(overlay) as mirror:
            command = [self.program(), *options, mirror.inside(self.context.path)]
            done = clock.run(command, mirror.inside(self.context.top), ok=(0, 1))
        findings = []
        for item in json_output(done)["comments"]:
            code = SYNTAX if item["code"] in _SHELLCHECK_UNPARSABLE else f"SC{item['code']}"
            findings.append(Finding(self.context.path, item["line"], code, item["message"]))
        return findings


class OwnChecker(Checker):
    """One of `lint.commands`, from a config that is the user's or trusted. It runs in its config's project."""

    project_wide = True  # for all that we know

    def __init__(self, context: FileContext, project: str, setting: LintCommand) -> None:
        folder = project_at(context.path, base_folder(setting.command, project))
        super().__init__(context, Choice(folder, "lint.commands", 0), cache="")
        self.name = f"`{printable(redact(setting.command.strip()), 80)}`"
        self._setting = setting
        self._takes_file = "{file}" in setting.command
        self.may_run_ahead = not self.waits_for_stop
        self.cache = project_state_path(project, "caches", "commands", hashlib.sha256(self.scope.encode()).hexdigest())

    @property
    def scope(self) -> str:
        return f"{self._setting.command} {self.context.path if self._takes_file else self.folder}"

    @property
    def waits_for_stop(self) -> bool:
        return self._setting.when == "stop"

    def program(self) -> str:
        return programs.user_program(self._setting.command, self.context, self.folder)

    def check(self, overlay: Overlay, clock: Clock) -> list[Finding]:
        path, program = self.context.path, self.program()
        is_absent = overlay[path] is None if path in overlay else not os.path.exists(path)
        if self._takes_file and is_absent:
            return []
        # A command that finds its files by itself may skip links, as `grep -r` does.
        with self.mirror(overlay, copy="" if self._takes_file else self.folder) as mirror:
            arguments = programs.user_arguments(self._setting.command, mirror.inside(path))
            folder = mirror.inside(self.folder)
            done = clock.run([program, *arguments], folder, ok=range(256), env=_KEEP_GIT_INDEX)
            output = re.sub(_COLOURS, "", b"\n".join([done.stdout, done.stderr]).decode(errors="replace"))
            findings = [
                Finding(file, int(line), os.path.basename(program), mirror.outside_text(message))
                for name, line, message in re.findall(_FINDING_LINE, output)
                if (file := self._file_called(name, mirror))
            ]
        if done.returncode and output.strip() and not findings:  # a silent failure is how grep says "no match"
            raise programs.failure(done)
        return findings

    def _file_called(self, name: str, mirror: Mirror) -> str | None:
        """None if there is no such file, as in a line that starts with the time of day."""
        paths = (mirror.located(name, folder) for folder in (self.folder, self.context.folder))
        return next((path for path in paths if os.path.isfile(mirror.inside(path))), None)
