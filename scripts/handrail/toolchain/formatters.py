"""The formatters. Each reads a text on stdin and prints it formatted, so that none writes to a user's file."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Sequence
from typing import ClassVar

from handrail.core import diff, globs, textfile
from handrail.core.paths import base_folder, display_path
from handrail.core.worktrees import project_at
from handrail.toolchain import editorconfig, precommit, programs, scope, settings
from handrail.toolchain.evidence import (
    Choice,
    Evidence,
    find_evidence,
    matching_files,
    nearest_choice,
    node_dependency,
    pre_commit,
    python_dependency,
    task,
)
from handrail.toolchain.file_context import C_FAMILY, JAVASCRIPT, PYTHON, SHELL, TYPESCRIPT, YAML, FileContext
from handrail.toolchain.programs import Clock, ToolError

_WEB = (*JAVASCRIPT, *TYPESCRIPT, ".css", ".graphql")
_LINTED = (*JAVASCRIPT, *TYPESCRIPT, ".vue")
_ESLINT_OPTIONS = r"""prettier/prettier["']?:\s*[\[-]\s*["']?(error|warn|[12])["']?\s*[,-]\s*(\{\s*)?["']?\w"""


class Formatter:
    """A tool that rewrites a text, set up for one file.

    To add one, subclass this, list it in `FORMATTERS`, and list its suffixes in `file_context.FORMATTABLE`.

    When a batch ends, `candidates` looks for the `signs` of each tool that takes an edited file's suffix, and
    `for_file` picks the one that the project runs on it. The hook then asks `excludes`, and calls `format` on up to
    three versions of the text. A method raises ToolError if the tool cannot answer; the user is told once.
    """

    name = ""
    suffixes: tuple[str, ...] = ()
    data_suffixes: tuple[str, ...] = ()  # those of them that only a config or a command opts in
    # The signs that a project has chosen it, strongest first.
    config: ClassVar[Evidence] = {}
    pre_commit_ids: tuple[str, ...] = ()
    usage: ClassVar[Evidence] = {}
    dependency: ClassVar[Evidence] = {}  # only a hint: see `is_only_a_dependency`
    # How the project's own scripts call it.
    command = ""  # a pattern; empty if such a call always covers the whole project
    defaults_to_folder = False  # whether a call that names no file covers the working folder
    style_flags = ""  # a pattern of the arguments to pass on
    # How it is called here. `{file}` stands for the path, and `flags` go between the two.
    action: tuple[str, ...] = ()
    options: tuple[str, ...] = ()

    def __init__(self, context: FileContext, folder: str) -> None:
        self.context = context
        self.folder = folder  # where it runs
        self.flags: list[str] = []
        # With no config or command for it, the tool may get its options elsewhere, or serve another purpose.
        self.is_only_a_dependency = False

    @classmethod
    def signs(cls) -> tuple[Evidence, ...]:
        return cls.config, pre_commit(*cls.pre_commit_ids), cls.usage, cls.dependency

    def is_not_for_formatting(self) -> bool:
        """True if the project has the tool for another job, so that the next candidate is tried."""
        return False

    def excludes(self, clock: Clock) -> bool:
        """True if the file on disk is to be passed over, although the tool would format its text from stdin."""
        return False

    def config_with_code(self) -> str | None:
        """A config that makes the tool load the project's code. With one, only the project's own program is run."""
        return None

    def program(self) -> str:
        return programs.find(self.name, self.context, code_in=self.config_with_code())

    def arguments(self) -> list[str]:
        return [*self.action, *self.flags, *(word.format(file=self.context.path) for word in self.options)]

    def format(self, text: bytes, clock: Clock) -> bytes:
        """The formatted text, or nothing if the tool skips the file. ToolFailedError usually means a syntax error."""
        return clock.run([self.program(), *self.arguments()], self.folder, text).stdout


class RuffFormatter(Formatter):
    name = "ruff"
    suffixes = PYTHON
    config: ClassVar[Evidence] = {
        "pyproject.toml": r"^\s*\[tool\.ruff\.format\]",
        "ruff.toml .ruff.toml": r"^\s*(\[format\]|format\.)",
    }
    pre_commit_ids: tuple[str, ...] = ("ruff-format",)
    usage = task(r"\bruff\W+format\b")
    dependency = python_dependency("ruff")
    command = r"ruff(?:@\S+)?\s+format"
    defaults_to_folder = True
    style_flags = r"--line-length[= ]\d+|--preview|--config[= ][\w./-]+\.toml"
    action: tuple[str, ...] = ("format",)
    options = ("--no-cache", "--force-exclude", "--stdin-filename", "{file}", "-")

    def is_not_for_formatting(self) -> bool:
        if nearest_choice(self.signs()[:-1], self.context):
            return False
        # As a mere dependency, it may be there to lint.
        rivals = (*Black.signs(), pre_commit("yapf", "autopep8"), python_dependency("(yapf|autopep8|blue)"))
        linting = (pre_commit(*RuffImports.pre_commit_ids), RuffImports.usage)
        return bool(nearest_choice((*rivals, *linting), self.context))


class Black(Formatter):
    name = "black"
    suffixes = PYTHON
    config: ClassVar[Evidence] = {"pyproject.toml": r"^\s*\[tool\.black\]"}
    pre_commit_ids = ("black", "black-jupyter")
    usage = task(r"\bblack\s+(--|\.)")
    dependency = python_dependency("black")
    command = "black"
    style_flags = r"(-l|--line-length|-t|--target-version)[= ]?\w+|-[SC]|--skip-[a-z-]+|--preview"
    options = ("--quiet", "--stdin-filename", "{file}", "-")

    def excludes(self, clock: Clock) -> bool:
        body = settings.section(settings.text(os.path.join(self.folder, "pyproject.toml")), "tool.black")
        name = "/" + display_path(self.context.path, self.folder)
        usual = r"/(\.?venv|\.tox|\.nox|\.eggs|_?build|dist)/"

        def is_named_by(key: str, default: str) -> bool:
            pattern = settings.toml_string(body, key) or default
            try:
                return bool(re.search(pattern, name, re.VERBOSE if "\n" in pattern else 0))
            except re.error as error:
                raise ToolError(f"a pattern of black in pyproject.toml is no regular expression ({error})") from None

        return is_named_by("exclude", usual) or is_named_by("extend[-_]exclude", "^$") or not is_named_by("include", "")


class Prettier(Formatter):
    name = "prettier"
    data_suffixes = (*YAML, ".json", ".jsonc", ".json5", ".html", ".md", ".mdx")
    suffixes = (*_WEB, *data_suffixes, ".scss", ".less", ".vue", ".svelte", ".astro")
    config: ClassVar[Evidence] = {
        ".prettierrc .prettierrc.* prettier.config.*": "",
        "package.json": r'"prettier"\s*:\s*(\{|"[@.])',
    }
    pre_commit_ids = ("prettier",)
    dependency = node_dependency("prettier")
    command = r"prettier(?:\.c?js|-eslint|_options:)?|pretty-quick"
    style_flags = (
        r"--(print-width|tab-width|trailing-comma|prose-wrap|arrow-parens|quote-props)[= ][\w-]+"
        r"|--(single-quote|jsx-single-quote|no-semi|use-tabs|no-bracket-spacing|bracket-same-line)"
        r"|--(config|ignore-path)[= ][\w./-]+"
    )
    options = ("--ignore-unknown", "--stdin-filepath", "{file}")

    def __init__(self, context: FileContext, folder: str) -> None:
        ignore_file = next(context.find(".prettierignore"), None)  # prettier reads it from the working folder
        super().__init__(context, os.path.dirname(ignore_file) if ignore_file else folder)

    def is_not_for_formatting(self) -> bool:
        # Options that eslint passes to prettier override its own config, and eslint has the last word.
        in_eslint = {"eslint.config.* .eslintrc* package.json": _ESLINT_OPTIONS}
        return self.context.path.endswith(_LINTED) and bool(nearest_choice((in_eslint,), self.context))

    def excludes(self, clock: Clock) -> bool:
        # MkDocs nests lists by four spaces, and prettier would make that two.
        is_mkdocs = self.context.path.endswith(".md") and any(self.context.find("mkdocs.yml", "mkdocs.yaml"))
        return is_mkdocs and bool(re.search(r"(?m)^ {4}\s*([-*+]|\d+\.) ", textfile.peek(self.context.path)))

    def config_with_code(self) -> str | None:
        if "--config" in self.flags:
            return os.path.normpath(os.path.join(self.folder, self.flags[self.flags.index("--config") + 1]))
        for folder in self.context.install_folders:  # prettier looks past the top of a submodule
            manifest = os.path.join(folder, "package.json")
            options = settings.json_object(manifest).get("prettier", {})
            if not _is_inert(json.dumps(options)):
                return manifest
            if scripts := matching_files(folder, ".prettierrc.*js .prettierrc.*ts prettier.config.* package.yaml"):
                return scripts[0]
            for path in matching_files(folder, ".prettierrc .prettierrc.*"):
                if not _is_inert(textfile.peek(path)):
                    return path
        return None


def _is_inert(options: str) -> bool:
    """Whether a prettier config is surely plain options: no plugins, and not the name of a shared config."""
    is_mapping = re.match(r"""(\s|---|(//|#).*\n)*(\{|\[\[|["']?\w+["']?\s*(:\s|=)|\Z)""", options)
    return bool(is_mapping) and not re.search(r"plugins|\\|parser\W+[./]", options)


class BiomeFormatter(Formatter):
    name = "biome"
    suffixes: tuple[str, ...] = (*_WEB, ".json", ".jsonc")
    config: ClassVar[Evidence] = {"biome.json biome.jsonc .biome.json .biome.jsonc": ""}
    pre_commit_ids: tuple[str, ...] = ("biome-format", "biome-check", "biome-ci")
    dependency = node_dependency("@biomejs/biome")
    command = r"biome\s+(?:format|check|ci)"
    defaults_to_folder = True
    action: tuple[str, ...] = ("format",)
    options = ("--write", "--colors=off", "--stdin-file-path={file}")

    def is_not_for_formatting(self) -> bool:
        options = self._settings("formatter")
        return not options["enabled"] if "enabled" in options else self._has_only_other_jobs()

    def _settings(self, section: str) -> dict[str, object]:
        found = settings.json_object(find_evidence(self.config, self.folder) or "").get(section)
        return found if isinstance(found, dict) else {}

    def _has_only_other_jobs(self) -> bool:
        other_jobs = (task(r"\bbiome\s+(lint|format)\b"), pre_commit("biome-lint", "biome-format"))
        this_job = (task(self.command), pre_commit(*self.pre_commit_ids))
        return bool(nearest_choice(other_jobs, self.context)) and not nearest_choice(this_job, self.context)

    def excludes(self, clock: Clock) -> bool:
        # Version 2.1 skips an excluded folder only when it walks the tree.
        files = self._settings("files").get("includes")
        negated = [glob.lstrip("!") for glob in files if str(glob).startswith("!")] if isinstance(files, list) else []
        if any(globs.matches(f"./{glob}", self.context.folder, self.folder) for glob in negated):
            return True
        # For stdin, each version applies other parts of its ignore lists. Without --write, this changes nothing.
        command = [self.program(), *self.action, "--no-errors-on-unmatched", self.context.path]
        return not clock.run(command, self.folder, ok=(0, 1)).returncode


class Gofmt(Formatter):
    name = "gofmt"
    suffixes = (".go",)
    config: ClassVar[Evidence] = {"go.mod go.work": ""}
    pre_commit_ids = ("go-fmt", "gofmt")
    command = r"gofmt|gofumpt|goimports|go\s+fmt"

    def excludes(self, clock: Clock) -> bool:
        return not {"vendor", "testdata"}.isdisjoint(display_path(self.context.folder, self.folder).split("/"))


class Rustfmt(Formatter):
    name = "rustfmt"
    suffixes = (".rs",)
    config: ClassVar[Evidence] = {"rustfmt.toml .rustfmt.toml Cargo.toml": ""}

    def arguments(self) -> list[str]:
        editions = (settings.toml_string(settings.text(path), "edition") for path in self.context.find("Cargo.toml"))
        edition = next(filter(str.isdigit, editions), "")  # a member may inherit it from its workspace
        return [*(["--edition", edition] if edition else []), *(f"--config-path={path}" for path in self._config())]

    def format(self, text: bytes, clock: Clock) -> bytes:
        # A stable rustfmt drops nightly options with a warning, and would undo the style that they give.
        for program in (self.program(), *self._nightlies()):
            done = clock.run([program, *self.arguments()], self.folder, text)
            if b"nightly channel" not in done.stderr:
                return done.stdout
        raise ToolError("rustfmt.toml has nightly options; run `rustup toolchain install nightly`")

    def _nightlies(self) -> list[str]:
        """Asked for `+nightly`, an older rustup would download it."""
        rustup = os.environ.get("RUSTUP_HOME") or os.path.expanduser("~/.rustup")
        return matching_files(rustup, "toolchains/nightly-*/bin/rustfmt toolchains/nightly-*/bin/rustfmt.exe")[-1:]

    def excludes(self, clock: Clock) -> bool:
        return any(
            globs.matches(glob, self.context.path, os.path.dirname(path))
            for path in self._config()
            for glob in settings.toml_strings(settings.text(path), "ignore")
        )

    def config_with_code(self) -> str | None:
        # rustup would run the toolchain that such a file points to.
        pins = (path for folder in self.context.install_folders for path in matching_files(folder, "rust-toolchain*"))
        return next((path for path in pins if re.search(r"(?m)\bpath\b|\\|^[^#\n]*/", textfile.peek(path))), None)

    def _config(self) -> list[str]:
        return list(self.context.find("rustfmt.toml", ".rustfmt.toml"))[:1]


class Shfmt(Formatter):
    name = "shfmt"
    suffixes = SHELL
    config: ClassVar[Evidence] = {
        ".editorconfig": r"^\s*(\[\[(shell|bash)\]\]|shell_variant|binary_next_line|switch_case_indent"
        r"|space_redirects|keep_padding|function_next_line)"
    }
    pre_commit_ids = ("shfmt", "shfmt-src", "shfmt-docker")
    dependency = python_dependency("shfmt[-_]py")
    command = "shfmt"
    style_flags = r"(-i|--indent)[= ]\d+|-(bn|ci|sr|kp|fn)|--(binary-next-line|case-indent|space-redirects)"
    options = ("--filename", "{file}")

    def excludes(self, clock: Clock) -> bool:
        # Before version 3.8 shfmt has no flag to apply `ignore` to a named file.
        try:
            return editorconfig.properties(self.context.path).get("ignore") == "true"
        except editorconfig.EditorConfigError as error:
            raise ToolError(str(error)) from None


class ClangFormat(Formatter):
    name = "clang-format"
    suffixes = C_FAMILY
    config: ClassVar[Evidence] = {".clang-format _clang-format": ""}
    pre_commit_ids = ("clang-format",)
    command = r"clang-format(?:-\d+)?"
    style_flags = r"--?style[= ](?i:llvm|gnu|google|chromium|microsoft|mozilla|webkit)"
    options = ("--fallback-style=none", "--assume-filename={file}")

    def excludes(self, clock: Clock) -> bool:
        # Before version 18 it does not know this file.
        return any(
            globs.matches("./" + glob.strip().lstrip("/"), self.context.path, os.path.dirname(path))
            for path in self.context.find(".clang-format-ignore")
            for glob in settings.text(path).splitlines()
            if glob.strip()
        )


class RuffImports(RuffFormatter):
    """Sorts only if the project's rules include I001. No other fix is allowed."""

    config: ClassVar[Evidence] = {"ruff.toml .ruff.toml": "", "pyproject.toml": r"^\s*\[+tool\.ruff\b"}
    pre_commit_ids = ("ruff", "ruff-check")
    usage = task(r"\bruff\W+check\b")
    dependency: ClassVar[Evidence] = {}
    command = r"ruff(?:@\S+)?\s+check"
    style_flags = rf"--(select|extend-select|ignore)[= ][\w,]+|{RuffFormatter.style_flags}"
    action = ("check", "--fix-only", "--fixable=I001", "--quiet")

    def is_not_for_formatting(self) -> bool:
        return False


class Isort(Formatter):
    name = "isort"
    suffixes = PYTHON
    config: ClassVar[Evidence] = {".isort.cfg": "", "pyproject.toml setup.cfg tox.ini": r"^\s*\[(tool[.:])?isort\]"}
    pre_commit_ids = ("isort",)
    usage = task(r"\bisort\s+(--|\.)")
    command = "isort"
    style_flags = r"(--profile|-l|--line-length|-m|--multi-line)[= ]\w+|--(force-single-line-imports|sl|trailing-comma)"
    options = ("--quiet", "--filename", "{file}", "-")

    def is_not_for_formatting(self) -> bool:
        # Its config is often left behind when a project moves to ruff.
        in_use = (pre_commit("isort"), task(r"\bisort\s+[\w.$-]"), python_dependency("isort"))
        return bool(nearest_choice(RuffImports.signs(), self.context)) and not nearest_choice(in_use, self.context)


class BiomeImports(BiomeFormatter):
    suffixes = (*JAVASCRIPT, *TYPESCRIPT)
    pre_commit_ids = ("biome-check", "biome-ci")
    command = r"biome\s+(?:check|ci)"
    action = ("check", "--linter-enabled=false", "--formatter-enabled=false")

    def is_not_for_formatting(self) -> bool:
        return self._has_only_other_jobs()

    def format(self, text: bytes, clock: Clock) -> bytes:
        # Its other assists, such as sorting an object's keys, cannot be switched off in every version.
        result = super().format(text, clock)
        old, new = (re.split(rb"""\b(?:from|import)\s*["'].*""", each)[-1] for each in (text, result))
        return result if diff.words(old) == diff.words(new) else text


class OwnFormatter(Formatter):
    """One of the user's own, from a config that is theirs or trusted."""

    def __init__(self, context: FileContext, project: str, command: str) -> None:
        super().__init__(context, project_at(context.path, base_folder(command, project)))
        self.name = command.strip().partition(" ")[0]
        self._command = command

    def program(self) -> str:
        return programs.user_program(self._command, self.context, self.folder)

    def arguments(self) -> list[str]:
        return programs.user_arguments(self._command, self.context.path)


Tools = Sequence[type[Formatter]]

# Between equally strong signs in one folder, the earlier one wins.
FORMATTERS: Tools = (RuffFormatter, Black, Prettier, BiomeFormatter, Gofmt, Rustfmt, Shfmt, ClangFormat)
IMPORT_SORTERS: Tools = (RuffImports, Isort, BiomeImports)


def candidates(context: FileContext, suffix: str, tools: Tools) -> list[tuple[Formatter, Choice]]:
    """Those of the tools that the nearest folder has chosen for this suffix, by the strength of their signs."""
    found = []
    for tool in tools:
        if suffix in tool.suffixes and (choice := nearest_choice(tool.signs(), context)):
            formatter = tool(context, choice.folder)
            if not formatter.is_not_for_formatting():
                found.append((formatter, choice))
    nearest = max((choice.folder for _, choice in found), key=len, default="")
    return sorted((pair for pair in found if pair[1].folder == nearest), key=lambda pair: pair[1].rank)


def for_file(context: FileContext, suffix: str, tools: Tools) -> Formatter | None:
    """The tool that the project's own commands run on this file, with their flags. Failing those, its likeliest."""
    likeliest = None
    for place, (tool, choice) in enumerate(candidates(context, suffix, tools)):
        hooks = precommit.arguments(context, tool.pre_commit_ids, tool.command)
        calls = scope.invocations(context, tool.command, defaults_to_folder=tool.defaults_to_folder)
        covering = [(arguments, context.top) for arguments in hooks or ()]
        covering += [(call.arguments, call.folder) for call in calls if call.covers(context.path)]
        if covering:
            flags = (_passed_on(arguments, folder, tool.style_flags) for arguments, folder in covering)
            tool.flags = next(filter(None, flags), [])
            return tool
        is_left_out = hooks is not None or any(call.sets_scope() for call in calls)
        may_be_covered = not is_left_out or any(not call.targets for call in calls)
        is_opted_in = suffix not in tool.data_suffixes or (choice.rank == 0 and not is_left_out)
        if place == 0 and may_be_covered and is_opted_in:
            tool.is_only_a_dependency = not is_left_out and not nearest_choice(tool.signs()[:-1], context)
            likeliest = tool
    return likeliest


def _passed_on(arguments: str, folder: str, allowed: str) -> list[str]:
    """The allowed flags of a command that runs in `folder`, made to work from any other."""
    flags = [word for flag in precommit.harmless(arguments, allowed) for word in flag.split("=", 1)]
    return [path if os.path.isfile(path := os.path.join(folder, flag)) else flag for flag in flags]
