"""The linters and type checkers of JavaScript and TypeScript."""

from __future__ import annotations

import contextlib
import json
import os
import re
from typing import ClassVar
from urllib.parse import unquote

from handrail.core import files
from handrail.core.paths import file_name_for
from handrail.toolchain import programs, settings
from handrail.toolchain.checkers.base import Checker, Overlay, json_output
from handrail.toolchain.evidence import Choice, Evidence, nearest_choice, node_dependency
from handrail.toolchain.file_context import JAVASCRIPT, TYPESCRIPT, FileContext
from handrail.toolchain.findings import SYNTAX, Finding
from handrail.toolchain.mirror import Mirror
from handrail.toolchain.programs import Clock, ToolError

# eslint takes seconds to start, and its command line reads only one text from stdin. Its API takes any number.
_LINT_TEXTS = """
process.env.TSESTREE_SINGLE_RUN = "false";  // else typescript-eslint may read the disk in place of the text
console.log = console.info = console.error;
(async () => {
  const api = require("module").createRequire(process.argv[1])("eslint");
  const eslint = new (api.loadESLint ? await api.loadESLint() : api.ESLint)();
  const results = {};
  for (const [filePath, texts] of Object.entries(JSON.parse(require("fs").readFileSync(0, "utf8")))) {
    // Unlike a flat config, an .eslintrc would read TypeScript or Vue as JavaScript where it names no parser.
    const isScript = /\\.[cm]?jsx?$/.test(filePath);
    if (!isScript && (await eslint.calculateConfigForFile(filePath))?.parser === null) continue;
    const lint = async (text) => (await eslint.lintText(text, { filePath })).flatMap((result) => result.messages);
    const after = await lint(texts.after);
    results[filePath] = { after, before: after.length && texts.before ? await lint(texts.before) : [] };
    if (after.length && texts.before) await lint(texts.after);  // a typed parser keeps the last text for other files
  }
  process.stdout.write(JSON.stringify(results), () => process.exit());
})().catch((error) => {
  console.error(error.message);
  process.exit(2);
});
"""


class Eslint(Checker):
    name = "eslint"
    suffixes = (*JAVASCRIPT, *TYPESCRIPT, ".vue", ".svelte", ".astro")
    config: ClassVar[Evidence] = {"eslint.config.* .eslintrc .eslintrc.*": "", "package.json": r'"eslintConfig"\s*:'}
    config_loads_code = True
    takes_many = True
    mid_work_codes = (
        r"(.*/)?(no-unused-.*|prefer-const|no-empty.*|sort-imports)|import(-x)?/order|simple-import-sort/.*"
    )

    def check_both(self, earlier: Overlay, later: Overlay, clock: Clock) -> tuple[list[Finding], list[Finding]]:
        sides = {"before": earlier, "after": later or {path: files.read(path) for path in self.edited}}
        given = {
            path: {side: (texts[path] or b"").decode(errors="replace") for side, texts in sides.items()}
            for path in self.edited
        }
        command = [programs.find("node", self.context), "-e", _LINT_TEXTS, os.path.realpath(self.program())]
        results = json_output(clock.run(command, self.folder, json.dumps(given).encode()))

        def findings(side: str) -> list[Finding]:
            return [
                Finding(path, item.get("line", 1), item["ruleId"] or SYNTAX, item["message"])
                for path, result in results.items()
                for item in result[side]
                if item.get("ruleId") or item.get("fatal")  # the others are notes, as on an ignored file
            ]

        return findings("before"), findings("after")


_BIOME_CONFIGS = ("biome.json", "biome.jsonc", ".biome.json", ".biome.jsonc")
_ANNOTATION = r"(?m)^::\w+ title=(?:lint/)?([^,]*),file=(.*?),line=(\d+),.*?::(.*?)\r?$"


class Biome(Checker):
    name = "biome"
    suffixes = (*JAVASCRIPT, *TYPESCRIPT, ".css")
    config: ClassVar[Evidence] = {" ".join(_BIOME_CONFIGS): ""}
    pre_commit_ids = ("biome-lint", "biome-check", "biome-ci")
    mid_work_codes = r".*/(noUnused\w+|useConst|noEmptyBlockStatements|useImportType)"

    def check(self, overlay: Overlay, clock: Clock) -> list[Finding]:
        # Of its reporters for programs, this is the only one that has line numbers in every version.
        options = ["--reporter=github", "--colors=off", "--max-diagnostics=none", "--no-errors-on-unmatched"]
        if overlay:  # 2.1 resolves a linked config, and takes it for a second project's
            overlay = {path: files.read(path) for path in self.context.find(*_BIOME_CONFIGS)} | dict(overlay)
        with self.mirror(overlay) as mirror:  # it gives no diagnostics for stdin
            command = [self.program(), "lint", *options, mirror.inside(self.context.path)]
            done = clock.run(command, mirror.inside(self.folder), ok=(0, 1))
        findings = [
            Finding(self.context.path, int(line), SYNTAX if code == "parse" else code, unquote(message))
            for code, name, line, message in re.findall(_ANNOTATION, done.stdout.decode(errors="replace"))
            if os.path.basename(unquote(name)) == os.path.basename(self.context.path)
        ]
        if done.returncode and not findings:
            raise programs.failure(done)
        return findings


_TSC_ERROR = r"(?m)^(?:(\S.*?)\((\d+),\d+\): )?error (TS\d+): (.*?)\r?$"
_GRAMMAR = r"TS(100[2-9]|101[0-2]|1109|1110|112[4-9]|113\d|114[0-6]|116[01]|118[015]|138[12]|143[4-9]|144\d|1700[28])"
_NO_INPUTS = ("TS18002", "TS18003")
_NOT_BUILT = "TS6305"  # an import from a referenced project that has no output yet


class Tsc(Checker):
    name = "tsc"
    suffixes: tuple[str, ...] = (*TYPESCRIPT, *JAVASCRIPT)
    config: ClassVar[Evidence] = {"tsconfig.json": ""}
    project_wide = True
    follows_imports = True
    # Only its framework's own checker can read a component.
    _unreadable_import = r"Cannot find module '[^']*\.(vue|svelte|astro)'"

    @classmethod
    def choice(cls, context: FileContext) -> Choice | None:
        choice = super().choice(context)
        takes_javascript = choice and re.search("allowJs|checkJs", settings.text(choice.file))
        return choice if takes_javascript or not context.path.endswith(JAVASCRIPT) else None

    def program(self) -> str:
        is_dependency = nearest_choice((node_dependency("typescript"),), self.context)
        if is_dependency and not programs.installed(self.name, self.context):
            raise ToolError("the project's dependencies are not installed, so no import of one would be found")
        return super().program()

    def check(self, overlay: Overlay, clock: Clock) -> list[Finding]:
        with self.mirror(overlay, copy=self.context.top) as mirror:
            return [finding for config in _projects(self.chosen_by) for finding in self._run(config, mirror, clock)]

    def _run(self, config: str, mirror: Mirror, clock: Clock) -> list[Finding]:
        cache = os.path.join(files.make_folder(self.cache), file_name_for(config) + ".tsbuildinfo")
        if mirror.spare:
            cache = _build_info_for(mirror, cache)
        options = ["--noEmit", "--pretty", "false", "--incremental", "--tsBuildInfoFile", cache]
        options += ["--generateTrace", "null"]  # a config may name any folder for it
        options += ["--emitDeclarationOnly", "false"]  # older versions refuse it beside --noEmit
        folder = mirror.inside(self.folder)
        done = clock.run([self.program(), "-p", mirror.inside(config), *options], folder, ok=(0, 1, 2))
        errors = re.findall(_TSC_ERROR, done.stdout.decode(errors="replace"))
        # A fault in its options or its list of files keeps it from checking any.
        faults = [code for path, _, code, _ in errors if not path or path.endswith(".json")]
        if (done.returncode and not errors) or set(faults).difference(_NO_INPUTS):
            raise programs.failure(done)
        findings = [
            self.finding(mirror, path, int(line), code, message)
            for path, line, code, message in errors
            if code not in (*_NO_INPUTS, _NOT_BUILT) and not re.match(self._unreadable_import, message)
        ]
        # While there are syntax errors it reports nothing else.
        if all(re.fullmatch(_GRAMMAR, finding.code) for finding in findings):
            return [finding._replace(code=SYNTAX) for finding in findings]
        return findings


class VueTsc(Tsc):
    name = "vue-tsc"
    suffixes = (*Tsc.suffixes, ".vue")
    replaces = Tsc.name
    config_loads_code = True  # `vueCompilerOptions` names plugins
    _unreadable_import = r"Cannot find module '[^']*\.(svelte|astro)'"

    @classmethod
    def choice(cls, context: FileContext) -> Choice | None:
        return super().choice(context) if nearest_choice((node_dependency(cls.name),), context) else None

    def check(self, overlay: Overlay, clock: Clock) -> list[Finding]:
        # Many versions write a file of types there, which only a mirror keeps out of the project.
        written = (os.path.join(folder, "node_modules", ".vue-global-types") for folder in self.context.install_folders)
        absent = {path: None for path in written if os.path.isdir(os.path.dirname(path))}
        return super().check({**absent, **overlay}, clock)


def _build_info_for(mirror: Mirror, cache: str) -> str:
    """A copy of tsc's cache whose relative paths lead into a mirror. tsc still compares each file's content."""

    def moved(found: re.Match[str]) -> str:
        path = os.path.join(os.path.dirname(cache), json.loads(found[0]))
        # As tsc does, follow the mirror's links to installed packages.
        there = os.path.realpath(mirror.inside(os.path.realpath(path)))
        return json.dumps("./" + os.path.relpath(there, mirror.spare).replace(os.sep, "/"))

    copy = os.path.join(mirror.spare, os.path.basename(cache))
    with contextlib.suppress(FileNotFoundError, ValueError):  # on another drive, it starts cold
        files.write(copy, re.sub(r'(?<=[:,\[])"\.\./[^"\\]*"', moved, files.read(cache).decode()).encode())
    return copy


def _projects(config: str) -> list[str]:
    """A config or, if it only lists others, those. `tsc -b` would follow them too, but it writes to the project."""
    options = settings.json_object(config)
    references = options.get("references")
    is_empty = options.get("files", options.get("include")) == [] and not options.get("include")
    if not is_empty or not isinstance(references, list):
        return [config]
    names = (reference.get("path") for reference in references if isinstance(reference, dict))
    paths = (os.path.normpath(os.path.join(os.path.dirname(config), name)) for name in names if isinstance(name, str))
    return [os.path.join(path, "tsconfig.json") if os.path.isdir(path) else path for path in paths]
