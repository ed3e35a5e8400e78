"""The checks that come with a compiler: `go vet` and `cargo check`. Each covers a whole module or workspace."""

from __future__ import annotations

import json
import os
import re
import subprocess
from collections.abc import Iterator
from typing import Any, ClassVar

from handrail.core import files
from handrail.core.paths import display_path, is_within
from handrail.core.worktrees import main_checkout
from handrail.toolchain import programs
from handrail.toolchain.checkers.base import Checker, Overlay
from handrail.toolchain.environments import objection
from handrail.toolchain.evidence import Choice, Evidence, nearest_choice
from handrail.toolchain.file_context import FileContext
from handrail.toolchain.findings import Finding
from handrail.toolchain.mirror import Mirror
from handrail.toolchain.programs import Clock, ToolError

# Private modules bypass the proxy unless GONOPROXY says otherwise.
_GO_OFFLINE = {"GOPROXY": "off", "GONOPROXY": "none", "GOSUMDB": "off", "GOVCS": "*:off", "GOTOOLCHAIN": "local"}
_GO_NOT_DOWNLOADED = "disabled by GOPROXY=off"
_GO_ERROR = r"(?m)^(?:vet(?:\.exe)?: |[ \t]*)(\S.*?\.go):(\d+)(?::\d+)?: (.*?)\r?$"
_GO_REPORT = r"(?ms)^\{\r?$.*?^\}"
_GO_PACKAGE = (
    "{{.Dir}}\t{{.ImportPath}}\t{{join .Imports `\t`}}\t{{join .TestImports `\t`}}\t{{join .XTestImports `\t`}}"
)


class GoVet(Checker):
    name = "go-vet"
    suffixes = (".go",)
    config: ClassVar[Evidence] = {"go.mod": ""}
    project_wide = True

    @classmethod
    def choice(cls, context: FileContext) -> Choice | None:
        module = super().choice(context)
        return module and (nearest_choice(({"go.work": ""},), context) or module)

    def program(self) -> str:
        return programs.find("go", self.context)

    def check(self, overlay: Overlay, clock: Clock) -> list[Finding]:
        is_vendored = os.path.isfile(os.path.join(self.folder, "vendor", "modules.txt"))
        # With -buildvcs it would run `git status`, which rewrites the index.
        flags = ["-mod=vendor" if is_vendored else "-mod=readonly", "-buildvcs=false"]
        if self.chosen_by.endswith("go.work"):
            # Whatever the flags, go may add to go.work.sum. So it runs in a copy, whose path must not void its cache.
            overlay = {self.chosen_by: files.read(self.chosen_by), **overlay}
            flags.append("-trimpath")
        with self.mirror(overlay, copy=self.folder) as mirror:  # its own -overlay fails with vet in older versions
            folder = mirror.inside(self.folder)
            packages = self._affected_packages(flags, mirror, clock)
            if not packages:
                return []
            done = clock.run([self.program(), "vet", "-json", *flags, *packages], folder, ok=(0, 1, 2), env=_GO_OFFLINE)
        output = b"\n".join([done.stdout, done.stderr]).decode(errors="replace")
        if _GO_NOT_DOWNLOADED in output:
            raise ToolError("some modules are not downloaded; run `go mod download`")
        errors = [
            Finding(mirror.located(path, self.folder), int(line), "compile", why, hides_others=True)
            for path, line, why in re.findall(_GO_ERROR, mirror.outside_text(re.sub(_GO_REPORT, "", output)))
        ]
        if done.returncode and not errors:
            raise programs.failure(done)
        return list(dict.fromkeys([*errors, *self._diagnostics(output, mirror)]))

    def _affected_packages(self, flags: list[str], mirror: Mirror, clock: Clock) -> list[str]:
        """The import paths of the edited packages and of those that depend on them."""

        def rows(*arguments: str) -> list[list[str]]:
            done = clock.run([self.program(), "list", *arguments], mirror.inside(self.folder), env=_GO_OFFLINE)
            return [line.split("\t") for line in os.fsdecode(done.stdout).splitlines()]

        modules = {fields[0]: fields[1] for fields in rows("-m", *flags, "-f", "{{.Dir}}\t{{.Path}}")}
        patterns = [os.path.join(".", os.path.relpath(each, mirror.inside(self.folder)), "...") for each in modules]
        imports = {name: set(imported) for _, name, *imported in rows("-e", *flags, "-f", _GO_PACKAGE, *patterns)}
        # The list lacks a package that was deleted, so the edited ones are named after their folders.
        affected = {
            f"{name}/{display_path(folder, module)}".removesuffix("/.")
            for folder in (os.path.dirname(mirror.inside(path)) for path in self.edited)
            for module, name in modules.items()
            if is_within(folder, module)
        }
        while importers := {name for name, imported in imports.items() if imported & affected} - affected:
            affected |= importers
        return sorted(affected & imports.keys())

    def _diagnostics(self, output: str, mirror: Mirror) -> Iterator[Finding]:
        """What vet's analyzers say of the packages that compile."""
        packages = (package for report in re.findall(_GO_REPORT, output) for package in json.loads(report).values())
        for analyzer, items in (pair for package in packages for pair in package.items()):
            for item in items if isinstance(items, list) else ():  # else the analyzer itself has failed
                if place := re.fullmatch(r"(.+?):(\d+)(?::\d+)?", item["posn"]):
                    yield self.finding(mirror, place[1], int(place[2]), analyzer, item["message"])


class CargoCheck(Checker):
    name = "cargo-check"
    suffixes = (".rs",)
    manifests = ("Cargo.toml",)
    config: ClassVar[Evidence] = {"Cargo.toml": ""}
    project_wide = True

    @classmethod
    def choice(cls, context: FileContext) -> Choice | None:
        return nearest_choice(({"Cargo.toml": r"^\s*\[workspace\b"},), context) or super().choice(context)

    def program(self) -> str:
        targets = (os.path.join(folder, "target") for folder in (self.folder, main_checkout(self.folder)))
        built = (each for each in targets if os.path.isfile(os.path.join(each, ".rustc_info.json")))
        if all(objection(each, self.context.project) for each in built):
            raise ToolError("cargo runs build scripts, so it checks only a project that you have built; build it once")
        return programs.find("cargo", self.context)

    def check(self, overlay: Overlay, clock: Clock) -> list[Finding]:
        # Cargo goes by file times, and would take what it has built from the earlier texts for up to date.
        record = os.path.join(self.cache, "earlier-texts.json")
        outdated = {*files.read_json(record).get("paths", []), *overlay}
        files.write_json(record, {"paths": sorted(outdated)})
        rewritten = {path: files.read(path) for path in (*outdated, self.chosen_by) if os.path.isfile(path)}
        # It always runs in a copy: cargo rewrites Cargo.lock, and a build script may write among the sources.
        with self.mirror({**rewritten, **overlay}, copy=self.folder) as mirror:
            done = self._run(mirror.inside(self.folder), clock)
        files.write_json(record, {"paths": sorted(overlay)})

        # A procedural macro may print too.
        reports = [json.loads(line) for line in done.stdout.splitlines() if line.startswith(b'{"reason":')]
        messages = [report["message"] for report in reports if report["reason"] == "compiler-message"]
        findings = [finding for message in messages for finding in self._findings(message, mirror)]
        if done.returncode and not any(finding.hides_others for finding in findings):
            raise programs.failure(done)
        return list(dict.fromkeys(findings))  # a file is compiled once more for its tests

    def _run(self, folder: str, clock: Clock) -> subprocess.CompletedProcess[bytes]:
        command = [self.program(), "check", "--workspace", "--offline", "--quiet", "--message-format=json"]
        command += ["--target-dir", os.path.join(self.cache, "target")]
        # Each option, and the complaint for which it is dropped: cargo is older than 1.74, or the crates that only
        # the tests need were never downloaded.
        optional = {"--keep-going": b"--keep-going", "--all-targets": b"--offline"}
        while True:
            done = clock.run([*command, *optional], folder, ok=(0, 1, 101))
            refused = [option for option, complaint in optional.items() if complaint in done.stderr]
            if not done.returncode or not refused:
                return done
            del optional[refused[0]]

    def _findings(self, message: dict[str, Any], mirror: Mirror) -> Iterator[Finding]:
        span = next((span for span in message["spans"] if span["is_primary"]), None)
        if span is None or message["level"] not in ("error", "warning"):
            return
        text = ": ".join(filter(None, [message["message"], span["label"]]))
        while span["expansion"]:  # from a macro's body to its use
            span = span["expansion"]["span"]
        code = message["code"]["code"] if message["code"] else message["level"]
        finding = self.finding(mirror, span["file_name"], span["line_start"], code, text)
        yield finding._replace(hides_others=message["level"] == "error")
