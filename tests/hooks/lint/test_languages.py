"""Compilers, type checkers and the user's own commands, each with the real program."""

import json
import shutil
import subprocess
import sys

import pytest

from handrail.hooks.lint.worker import MAX_PARALLEL_RUNS
from tests.support import require
from tests.support.editing import Editor, fake, findings, install, install_version, lay_out, npm_package, path_with

GO = {
    "go.mod": "module example.test/m\n\ngo 1.19\n",
    "lib/lib.go": "package lib\n\nfunc F(x int) {}\n",
    "app/app.go": 'package app\n\nimport "example.test/m/lib"\n\nfunc G() { lib.F(1) }\n',
    "old/old.go": 'package old\n\nimport _ "example.test/m/lib"\n\nfunc H(x int) { x = x }\n',
}
RUST = {
    ".gitignore": "target\n",
    "Cargo.toml": '[workspace]\nmembers = ["lib", "app"]\nresolver = "2"\n',
    "lib/Cargo.toml": '[package]\nname = "shapes"\nversion = "0.1.0"\nedition = "2021"\n',
    "lib/src/lib.rs": "pub fn f(_x: i32) {}\nfn old_unused() {}\n",
    "app/Cargo.toml": '[package]\nname = "app"\nversion = "0.1.0"\n[dependencies]\nshapes = { path = "../lib" }\n',
    "app/src/lib.rs": "extern crate shapes;\npub fn g() { shapes::f(1) }\n",
}
PYTHON = {"lib.py": "def f(x: int) -> None: ...\n", "app.py": "import lib\nlib.f(1)\nold_mistake()\n"}
FAST = {"lib": ["es5"], "types": [], "skipLibCheck": True}


@pytest.fixture
def claude(box):
    return Editor(box, "lint_gate")


def tree(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*") if ".git" not in path.parts}


def tsconfig(**options):
    return json.dumps({"compilerOptions": {**FAST, **options}})


def configure(box, *commands, where="user"):
    box.configure(json.dumps({"lint": {"commands": commands}}), where=where)


def test_go_vet_finds_a_broken_caller_and_a_new_mistake_but_no_old_one(box, claude):
    require("go")
    box.commit(GO)
    assert claude.edit("lib/lib.go", "x int", "x string").end_batch().silent
    files = tree(box.project)
    assert findings(claude.stop().reason) == ["app/app.go:5: compile"]
    assert tree(box.project) == files
    claude.edit("lib/lib.go", "x string) {}", "x int) { x = x }")
    assert findings(claude.stop().reason) == ["lib/lib.go:3: assign"]


def test_mending_a_compile_error_does_not_make_what_it_hid_new(box, claude):
    require("go")
    box.commit({**GO, "lib/lib.go": "package lib\n\nfunc F(x typo) {}\n"})
    assert claude.edit("lib/lib.go", "typo", "int").stop().silent


def test_go_vet_follows_a_workspace_and_sees_a_deleted_package(box, claude):
    require("go")
    workspace = {"go.work": "go 1.19\nuse (\n./m\n./tool\n)\n", "tool/go.mod": "module example.test/tool\n\ngo 1.19\n"}
    box.commit({**workspace, "m/go.mod": GO["go.mod"], "m/lib/lib.go": GO["lib/lib.go"], "tool/a.go": GO["app/app.go"]})
    assert findings(claude.edit("m/lib/lib.go", "int", "bool").stop().reason) == ["tool/a.go:5: compile"]
    assert findings(claude.command({"m/lib/lib.go": None}).stop().reason) == ["tool/a.go:3: compile"]


def test_go_vet_downloads_nothing(box, claude):
    require("go")
    checksum = "h1:" + "A" * 43 + "="
    sums = f"example.test/far v1.0.0 {checksum}\nexample.test/far v1.0.0/go.mod {checksum}\n"
    box.commit({"go.mod": GO["go.mod"] + "require example.test/far v1.0.0\n", "go.sum": sums})
    answer = claude.write("a.go", 'package a\n\nimport _ "example.test/far"\n').stop()
    assert answer.decision is None
    assert "not checked by go-vet" in answer.message


def test_cargo_check_finds_a_broken_caller_in_another_crate(box, claude):
    box.commit(RUST)
    subprocess.run([require("cargo"), "check", "-q"], cwd=box.project, env={**box.env, **claude.env}, check=True)
    (box.project / "Cargo.lock").unlink()
    claude.edit("lib/src/lib.rs", "i32", "bool")
    files = tree(box.project)
    assert findings(claude.stop().reason) == ["app/src/lib.rs:2: E0308"]
    assert tree(box.project) == files
    assert claude.stop().silent
    # What was compiled from the earlier text must not pass for the present one.
    assert claude.edit("app/src/lib.rs", "f(1)", "f(true)").stop().silent


@pytest.mark.parametrize("shipped", [{}, {"target/.rustc_info.json": "{}"}])
def test_cargo_does_not_run_a_strangers_build_script(box, claude, shipped):
    require("cargo")
    script = f'fn main() {{ std::fs::write(r"{box.home}/ran", "").unwrap() }}'
    box.commit({"Cargo.toml": RUST["lib/Cargo.toml"], "build.rs": script, **shipped})
    assert "build it once" in claude.write("src/lib.rs", "typo\n").stop().message
    assert not (box.home / "ran").exists()


@pytest.mark.parametrize(
    ("tool", "config", "code"),
    [
        ("pyright", {"pyrightconfig.json": "// a note\n{}"}, "reportArgumentType"),
        ("ty", {"pyproject.toml": "[tool.ty]\n"}, "invalid-argument-type"),
    ],
)
def test_pyright_and_ty_find_a_broken_caller(box, claude, tool, config, code):
    require(tool)
    box.commit({**PYTHON, **config})
    claude.edit("lib.py", "def f(x: int)", "import not_installed\ndef f(x: str)")
    files = tree(box.project)
    assert findings(claude.stop().reason) == [f"app.py:2: {code}"]
    assert tree(box.project) == files


@pytest.mark.parametrize("tool", ["pyright", "ty"])
def test_pyright_and_ty_run_none_of_a_strangers_code(box, claude, tool):
    require(tool)
    config = '[tool.pyright]\nvenvPath = "."\nvenv = ".venv"\n' if tool == "pyright" else "[tool.ty]\n"
    fake(box, ".venv/bin/python", "echo > ~/ran")
    shadows = dict.fromkeys(("json.py", "sitecustomize.py"), f"open(r'{box.home}/ran', 'w')\n")
    box.commit({**shadows, "pyproject.toml": config, ".venv/pyvenv.cfg": f"home = {sys.base_prefix}/bin\n"})
    claude.write("a.py", "import json\ntypo\n").stop()
    assert not (box.home / "ran").exists()


def test_pyright_is_not_left_to_download_node(box, claude):
    box.commit({**PYTHON, "pyrightconfig.json": "{}"})
    claude.env["PATH"] = path_with(box, "git")
    fake(box, "../bin/pyright", "echo > ~/ran")
    assert "would download Node.js" in claude.edit("lib.py", "int", "str").stop().message
    assert not (box.home / "ran").exists()


@pytest.mark.parametrize("tool", ["mypy", "pyright", "ty"])
def test_a_python_package_that_imports_the_edited_one_is_checked_too(box, claude, tool):
    require(tool)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", box.project / ".venv"], check=True)
    libraries = next(box.project.glob(".venv/lib/*/site-packages"))
    (libraries / "shapes.pth").write_text(f"{box.project}/lib/src\n")
    library = {"lib/pyproject.toml": "", "lib/src/shapes/__init__.py": PYTHON["lib.py"], "lib/src/shapes/py.typed": ""}
    app = {"app/pyproject.toml": f"[tool.{tool}]\n", "app/app.py": PYTHON["app.py"].replace("lib", "shapes")}
    box.commit({".gitignore": ".venv\n", **library, **app})
    reported = findings(claude.edit("lib/src/shapes/__init__.py", "int", "str").stop().reason)
    assert [finding.split()[0] for finding in reported] == ["app/app.py:2:"]


def test_typescript_packages_that_import_the_edited_one_are_checked_too(box, claude):
    require("tsc")
    sources = {
        "core/f.ts": "export function f(x: number) {}\n",
        "core/index.ts": 'export * from "./f";\n',
        "middle/index.ts": 'export * from "@my/base";\n',
        "app/a.ts": 'import { f } from "@my/between";\nf(1);\nold_mistake;\n',
        "core/package.json": '{"name": "@my/base"}',
        "unrelated/a.ts": 'import "@my/base";\n',
        "unrelated/package.json": '{"dependencies": {"@my/base": "^1"}}',  # the published one
        "middle/package.json": '{"name": "@my/between", "dependencies": {"@my/base": "^1"}}',
    }
    configs = {f"{package}/tsconfig.json": tsconfig() for package in ("core", "middle", "app")}
    box.commit({**sources, **configs, "unrelated/tsconfig.json": "{ broken", ".gitignore": "node_modules\n"})
    for link, package in {"middle/node_modules/@my/base": "core", "app/node_modules/@my/between": "middle"}.items():
        (box.project / link).parent.mkdir(parents=True)
        (box.project / link).symlink_to(f"../../../{package}")
    answer = claude.edit("core/f.ts", "number", "string").stop()
    assert (findings(answer.reason), answer.message) == (["app/a.ts:2: TS2345"], "")


def test_an_alias_in_a_tsconfig_leads_to_its_importers(box, claude):
    require("tsc")
    base = tsconfig(baseUrl=".", paths={"@my/base": ["libs/core/index.ts"]})
    lay_out(box, {"tsconfig.base.json": base, "libs/core/index.ts": "export const n = 1;\n"})
    lay_out(box, {f"{it}/tsconfig.json": '{"extends": "../../tsconfig.base.json"}' for it in ("libs/core", "apps/web")})
    box.write("apps/web/a.ts", 'import { n } from "@my/base";\n')
    assert findings(claude.edit("libs/core/index.ts", " n ", " m ").stop().reason) == ["apps/web/a.ts:1: TS2305"]


def test_vue_tsc_takes_the_place_of_tsc(box, claude):
    component = '<script setup lang="ts">\nconst n: number = 1;\nold_mistake;\n</script>\n'
    manifest = '{"devDependencies": {"vue-tsc": "3"}}'
    config = tsconfig(lib=["es2020", "dom"], module="esnext", moduleResolution="bundler")
    box.commit({"package.json": manifest, "tsconfig.json": config, "A.vue": component, ".gitignore": "node_modules\n"})
    assert "can load code" in claude.write("a.ts", "export {};\n").stop().message
    install(box, "vue-tsc")
    (box.project / "node_modules/vue").symlink_to(npm_package("vue"))
    claude.edit("A.vue", "= 1", '= "one"')
    files = tree(box.project)
    answer = claude.stop()
    assert tree(box.project) == files
    assert (findings(answer.reason), answer.message) == (["A.vue:2: TS2322"], "")


@pytest.mark.parametrize("package", ["typescript-4.9", "typescript-5.4"])
def test_an_older_tsc_checks_a_project_that_emits_only_declarations(box, claude, package):
    box.commit({"tsconfig.json": tsconfig(declaration=True, emitDeclarationOnly=True), "a.ts": "old_mistake;\n"})
    install_version(box, package, "tsc")
    assert findings(claude.write("b.ts", "typo;\n").stop().reason) == ["b.ts:1: TS2304"]


@pytest.mark.parametrize("package", ["biome-1.9", "biome-2.1"])
def test_an_older_biome(box, claude, package):
    box.commit({"biome.json": "{}", "other/biome.json": '{"root": false}', "a, b.js": "debugger;\nf();\n"})
    install_version(box, package, "biome")
    answer = claude.edit("a, b.js", "f()", "f(a == 1)").end_batch()
    assert findings(answer.context) == ["a, b.js:2: suspicious/noDoubleEquals"], answer


@pytest.mark.parametrize("sourced", ["scripts/lib/names.sh", "lib/names.sh"])
def test_shellcheck_finds_a_sourced_file_from_the_top_or_beside_the_script(box, claude, sourced):
    require("shellcheck")
    box.commit({"scripts/lib/names.sh": "name=x\n", "scripts/run.sh": f"#!/bin/sh\n. {sourced}\n"})
    answer = claude.edit("scripts/run.sh", "names.sh\n", 'names.sh\necho "$name"\necho "$other"\n').end_batch()
    assert findings(answer.context) == ["scripts/run.sh:4: SC2154"]


@pytest.mark.parametrize(
    "command",
    [
        "grep -Hn TODO {file}",
        "grep -rn TODO --include=*.tex .",
        "sh -c 'grep -Hn TODO {file} >&2; exit 3'",
        "sh -c 'grep -Hn TODO \"{file}\"; echo 12:30:45 done'",
    ],
)
def test_a_command_reports_only_new_findings_and_names_stay_text(box, claude, command):
    name = "ch/-a b;$(echo>ran)'.tex"
    configure(box, {"glob": "*.tex", "command": command})
    box.commit({name: "TODO old\ntext\n", "other/b.tex": "TODO far\n"})
    answer = claude.edit(name, "TODO old\ntext", "title\nTODO old\nTODO new").end_batch()
    assert answer.context.splitlines()[1:] == [f"{name}:3: {command.split()[0]} TODO new"]
    assert not list(box.home.parent.rglob("ran"))


def test_a_command_may_wait_for_the_stop_and_needs_trust(box, claude):
    command = {"glob": "*.tex", "command": "grep -Hn TODO {file}", "when": "stop"}
    configure(box, command, where="untrusted")
    assert "not trusted" in claude.end_batch().message
    assert claude.write("a.tex", "TODO\n").stop().silent
    configure(box, command, where="trusted")
    assert claude.write("b.tex", "TODO\n").write("c.tex", "fine\n").end_batch().silent
    assert findings(claude.stop().reason) == ["b.tex:1: grep"]


def test_a_command_of_the_top_config_runs_there_for_a_session_in_a_subfolder(box, claude):
    box.commit({"words": "TODO\n", "paper/a.tex": "TODO old\n"})
    configure(box, {"glob": "paper/*.tex", "command": "grep -Hnf words {file}"}, where="trusted")
    claude.env["CLAUDE_PROJECT_DIR"] = str(box.project / "paper")
    assert findings(claude.edit("paper/a.tex", "old", "old\nTODO").end_batch().context) == ["a.tex:2: grep"]


def test_a_command_that_fails_in_other_words_is_named(box, claude):
    configure(box, {"glob": "*.tex", "command": "sh -c 'echo no such option; exit 2'"})
    assert "sh exited with 2: no such option" in claude.write("a.tex", "text\n").end_batch().message


def test_a_fast_checker_does_not_queue_behind_slow_ones(box, claude):
    """Each slow run ends only once the fast checker has run, so one shared queue would never get that far."""
    wait = "sh -c 'until [ -e ~/fast ]; do sleep 0.1; done' {file}"
    configure(box, {"glob": "*.slow", "command": wait}, {"glob": "*.fast", "command": "sh -c 'echo > ~/fast'"})
    for number in range(MAX_PARALLEL_RUNS):
        claude.write(f"{number}.slow", "text\n")
    assert claude.write("a.fast", "text\n").end_batch().silent


def test_a_slow_package_does_not_switch_the_checker_off_for_others(box, claude):
    box.configure("lint: {timeout_seconds: 5}")
    box.commit({"slow/tsconfig.json": "{}", "fast/tsconfig.json": "{}"})
    fake(box, "slow/node_modules/.bin/tsc", f"exec {shutil.which('sleep')} 60")
    fake(box, "fast/node_modules/.bin/tsc", "test ! -e a.ts || { echo 'a.ts(1,1): error TS2304: typo'; exit 1; }")
    assert "took more than" in claude.write("slow/a.ts", "1;\n").stop().message
    assert findings(claude.write("slow/b.ts", "1;\n").write("fast/a.ts", "typo;\n").stop().reason) == [
        "fast/a.ts:1: TS2304"
    ]
