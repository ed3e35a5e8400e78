import os
import shutil
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

from handrail.hooks.lint.recording import CHECKED
from handrail.toolchain.checkers import CHECKERS
from tests.support import require
from tests.support.editing import RUFF, Editor, fake, findings, install, lay_out, path_with
from tests.support.sandbox import needs_sh
from tests.support.tracking import Claude

pytestmark = pytest.mark.usefixtures("needs_ruff")
MESSY = "import os\nimport sys\n\nprint(old_mistake)\nsize = 1\nprint(os.sep)\n"
MYPY = {"mypy.ini": "[mypy]\n", "lib.py": "def f(x: int) -> None: ...\n", "app.py": "import lib\nlib.f(1)\nlib.f()\n"}
ESLINT = {"eslint.config.mjs": 'export default [{ignores: ["gen"]}, {rules: {"no-undef": 2, "no-unused-vars": 2}}];'}
TSC = {
    "src/lib.ts": "export function f(x: number) {}\n",
    "far/old.ts": "old_mistake;\n",
    "src/app.ts": 'import { f } from "./lib";\nf(1);\nf();\n',
    "tsconfig.json": '{\n// fast\n"compilerOptions": {"lib": ["es5"], "types": [], "skipLibCheck": true},\n}',
}


@pytest.fixture
def needs_ruff():
    require("ruff")


@pytest.fixture
def claude(box):
    return Editor(box, "lint_gate")


def tree(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*")}


def test_a_harmless_edit_among_old_findings_is_met_with_silence(box, claude):
    lay_out(box, {**RUFF, "a.py": MESSY})
    assert claude.edit("a.py", "import os\n", "# moved down\nimport os\n").end_batch().silent
    assert claude.edit("a.py", "print(old_mistake)", "print(old_mistake, 1)").end_batch().silent
    assert claude.stop().silent


def test_a_finding_far_from_the_edit_is_reported_once(box, claude):
    lay_out(box, {**RUFF, "-a b.py": MESSY})
    answer = claude.edit("-a b.py", "import os\n", "").end_batch()
    assert answer.context == "lint-gate: Your edits introduced 1 finding:\n-a b.py:5: F821 Undefined name `os`"
    assert answer.decision is None
    assert claude.edit("-a b.py", "size = 1", "size = 2\n").end_batch().silent


def test_a_finding_does_not_quote_a_hidden_file(box, claude):
    lay_out(box, {**RUFF, "a.py": "size = 1\n", ".claude/settings.json": '{"permissions": {"deny": ["Read(a.py)"]}}'})
    context = claude.edit("a.py", "1", "quartz").end_batch().context
    assert context.endswith("a.py:1: F821 (not shown: the file is hidden)")


def test_old_findings_stay_old_across_a_syntax_error(box, claude):
    lay_out(box, {**RUFF, "a.py": MESSY})
    assert "syntax" in claude.edit("a.py", "size = 1", "size = (1").end_batch().context
    assert claude.edit("a.py", "(1", "(1)").end_batch().silent


def test_mending_an_old_syntax_error_does_not_make_the_rest_new(box, claude):
    lay_out(box, {**RUFF, "a.py": MESSY.replace("1", "(1")})
    assert findings(claude.edit("a.py", "(1", "typo").end_batch().context) == ["a.py:5: F821"]


def test_a_long_report_is_capped(box, claude):
    lay_out(box, RUFF)
    report = claude.write("a.py", "common\n" * 24 + "rare\n").end_batch().context
    assert len(findings(report)) == 20
    assert report.endswith("\na.py:25: F821 Undefined name `rare`\nand 5 more")


def test_unfinished_work_waits_for_stop_and_sends_claude_back_once(box, claude):
    lay_out(box, {**RUFF, "a.py": MESSY})
    assert claude.edit("a.py", "import os\n", "import os\nimport re\n").end_batch().silent
    answer = claude.stop()
    assert (answer.decision, findings(answer.reason)) == ("block", ["a.py:2: F401"])
    claude.edit("a.py", "import os\n", "import io\nimport os\n").end_batch()
    assert findings(claude.stop().reason) == ["a.py:1: F401"]
    assert claude.stop().silent
    claude.edit("a.py", "size = 1", "size = 2").end_batch()
    assert claude.stop().silent


def test_a_finding_that_was_mended_does_not_stop_claude(box, claude):
    lay_out(box, {**RUFF, "a.py": MESSY})
    claude.edit("a.py", "size = 1", "size = typo").end_batch()
    box.write("a.py", MESSY.replace("1", "2"))  # by the user
    assert claude.stop().silent


def test_the_edits_of_an_interrupted_turn_do_not_hold_up_a_mere_answer(box, claude):
    lay_out(box, RUFF)
    claude.write("a.py", "import os\n").end_batch()
    claude.turn = "a question"
    assert claude.stop().silent
    claude.turn = "more work"
    assert findings(claude.write("b.py", "x = 1\n").stop().reason) == ["a.py:1: F401"]


def test_what_someone_else_changed_meanwhile_is_not_laid_on_claude(box, claude):
    lay_out(box, {**RUFF, "a.py": MESSY})
    claude.edit("a.py", "size = 1", "size = mine").end_batch()
    box.write("a.py", claude.read("a.py") + "print(theirs)\n")
    assert claude.edit("a.py", "import os\n", "# note\nimport os\n").end_batch().silent
    box.write("a.py", claude.read("a.py") + "print(theirs_too)\n")
    assert findings(claude.stop().reason) == ["a.py:6: F821"]


def test_a_subagent_answers_for_its_own_edits_and_compaction_for_none(box, claude):
    lay_out(box, RUFF)
    helper = Editor(box, "lint_gate", agent="helper")
    helper.write("a.py", "import os\n").end_batch()
    assert claude.stop().silent
    assert helper.send("SubagentStop.compaction").silent
    assert findings(helper.stop().reason) == ["a.py:1: F401"]


@pytest.mark.parametrize(
    ("config", "settings"),
    [
        ({}, ""),
        ({"ruff.toml": 'exclude = ["a.py"]\n'}, ""),
        ({".pre-commit-config.yaml": "repos:\n- hooks:\n  - {id: ruff, exclude: a.py}\n"}, ""),
        (RUFF, "lint: {exclude: [a.py]}"),
        (RUFF, "lint: {disable: [ruff]}"),
    ],
)
def test_only_what_the_project_configures_is_run(box, claude, config, settings):
    box.configure(settings)
    lay_out(box, config)
    assert claude.write("a.py", "print(typo)\n").end_batch().silent


def test_ruff_neither_fixes_nor_writes(box, claude):
    lay_out(box, {"ruff.toml": 'fix = true\n[lint]\nselect = ["F"]\n'})
    claude.write("a.py", "import os\n")
    files = tree(box.project)
    assert findings(claude.stop().reason) == ["a.py:1: F401"]
    assert tree(box.project) == files


def test_eslint(box, claude):
    install(box, "eslint")
    lay_out(box, {**ESLINT, "-a b.js": "const x = 1;\nold(x);\n"})
    claude.edit("-a b.js", "const x", "const y").write("gen/a.js", "typo();\n")
    assert findings(claude.end_batch().context) == ["-a b.js:2: no-undef"]
    assert findings(claude.stop().reason) == ["-a b.js:1: no-unused-vars", "-a b.js:2: no-undef"]


def test_eslint_starts_once_however_many_files_were_edited(box, claude):
    install(box, "eslint")
    counted = (
        'require("fs").appendFileSync("starts", "x"); console.log("hi"); module.exports = [{rules: {"no-undef": 2}}]'
    )
    lay_out(box, {"eslint.config.cjs": counted, "a.js": "\ufefflet x;\r\nold(x);\r\n", "b.js": "old;\n(1;\n"})
    claude.edit("a.js", "let x", "let y").edit("b.js", "(1", "1").write("c.js", "typo;\n")
    assert findings(claude.end_batch().context) == ["a.js:2: no-undef", "c.js:1: no-undef"]
    assert claude.stop().decision == "block"
    assert claude.read("starts") == "x"


def test_an_eslintrc_without_a_parser_checks_only_javascript(box, claude):
    install(box, "eslint")
    claude.env["ESLINT_USE_FLAT_CONFIG"] = "false"
    lay_out(box, {".eslintrc.json": '{"rules": {"no-undef": 2}}'})
    claude.write("a.js", "typo;\n").write("b.vue", "<template></template>\n")
    assert findings(claude.end_batch().context) == ["a.js:1: no-undef"]


def test_biome(box, claude):
    require("biome")
    config = '{"vcs": {"enabled": true, "clientKind": "git", "useIgnoreFile": true}}'
    box.commit({"biome.json": config, ".gitignore": "gen\n", "src/-a b.js": "debugger;\nf();\n"})
    claude.edit("src/-a b.js", "f();", "f(a == 1);\nconst y = 1;").write("gen/a.js", "debugger;\n")
    assert findings(claude.end_batch().context) == ["src/-a b.js:2: suspicious/noDoubleEquals"]
    assert "src/-a b.js:3: correctness/noUnusedVariables" in findings(claude.stop().reason)


@pytest.mark.parametrize("name", ["-a b.sh", "script"])
def test_shellcheck_needs_no_opt_in(box, claude, name):
    require("shellcheck")
    lay_out(box, {name: "#!/bin/sh\necho $1\necho two\n", ".shellcheckrc": "disable=SC2164\n"})
    answer = claude.edit(name, "echo two", ". ./lib.sh\ncd x\nrm $2").end_batch()
    assert findings(answer.context) == [f"{name}:5: SC2086"]


@pytest.mark.parametrize(
    ("name", "text", "line"),
    [
        ("a.py", "x = 1\ndef f(:\n", 2),
        ("a.py", "\ufeffx = '\\d'\r\n", None),
        ("a.json", '{\n"a": 1,,\n}', 2),
        ("a.json", '\ufeff{"a": 1}\r\n', None),
        ("a.json", "// note\n{}", 1),
        ("tsconfig.app.json", '/* a\nnote */ {"a": "//",}', None),
        (".vscode/settings.json", '// note\n{"a" 1}', 2),
        ("pyrightconfig.json", "// note\n{}", None),
        ("nx.json", '{"a": 1, /* note */}', None),
        ("a.toml", "a = 1\na = 2\nb = 3\n", 2),
        ("a.toml", "a = 1\nb = [\n", 2),
        ("a.toml", '\ufeff[a]\r\nb = "é"\r\n', None),
        ("a.toml", "name = {{ project }}\n", None),
        ("a.yaml", "a: 1\n b: 2\n", 2),
        ("a.yml", "a: !Ref b\n---\nc: ${{ d }}\n", None),
        ("chart.yaml", "{{- if .Values.on }}\na: 1\n{{- end }}\n", None),
    ],
)
def test_syntax_needs_no_opt_in(box, claude, name, text, line):
    box.configure("")
    answer = claude.write(name, text).end_batch()
    assert findings(answer.context) == ([f"{name}:{line}: syntax"] if line else [])
    assert not answer.message


def test_a_file_that_never_parsed_is_not_reported(box, claude):
    lay_out(box, {"a.json": '{\n"a": 1 // note\n}'})
    assert claude.edit("a.json", "{", "// another\n{").end_batch().silent


def test_syntax_newer_than_the_interpreter_is_not_an_error(box, claude):
    lay_out(box, {"pyproject.toml": '[project]\nrequires-python = ">=3.99"\n'})
    answer = claude.write("a.py", "unless x: pass\n").end_batch()
    assert "not checked" in answer.message
    assert claude.stop().silent


@pytest.mark.parametrize(
    ("text", "is_error"),
    [
        ("match command.split():\n    case [first, *_]:\n        pass\n", False),
        ("match (\n    a,\n    b,\n):\n    case _:\n        pass\n", False),
        ("try:\n    pass\nexcept* OSError:\n    pass\n", False),
        ("def f(*args: *Ts) -> tuple[*Ts]: ...\n", False),
        ("type Pair[T = int] = tuple[T, T]\n", False),
        ("class Box[T]:\n    def get[U](self): ...\n", False),
        ('print(f"{names["a"]}")\n', False),
        ('query = t"{name}"\n', False),
        ("try:\n    pass\nexcept OSError, KeyError:\n    pass\n", False),
        ("match = (1\n", True),
        ("def f(:\n    pass\n", True),
        ("if x:\npass\n", True),
    ],
)
def test_the_hooks_own_python_does_not_judge_newer_syntax(box, claude, text, is_error):
    """CI runs this on the oldest Python too."""
    assert (claude.write("a.py", text).stop().decision == "block") == is_error


def test_mypy_finds_a_broken_caller_at_stop(box, claude):
    require("mypy")
    lay_out(box, MYPY)
    assert claude.edit("lib.py", "int", "str").end_batch().silent  # the same size, in the same second
    files = tree(box.project)
    assert findings(claude.stop().reason) == ["app.py:2: arg-type"]
    assert tree(box.project) == files
    assert list(box.state.glob("projects/*/caches/mypy/*"))
    claude.edit("app.py", "f(1)", "f('1')")
    assert claude.stop().silent


def test_mypy_finds_the_importers_of_a_deleted_module(box, claude):
    require("mypy")
    box.commit({"mypy.ini": "[mypy]\n", "pkg/__init__.py": "", "pkg/gone.py": "n = 1\n", "pkg/a.py": "old\n"})
    box.write("app.py", "from pkg import gone\nold_mistake\n")
    claude.edit("pkg/a.py", "old", "typo\nold").command({"pkg/gone.py": None})
    assert findings(claude.stop().reason) == ["app.py:1: attr-defined", "pkg/a.py:1: name-defined"]


def test_mypy_falls_back_on_the_package_where_the_tree_cannot_be_checked_whole(box, claude):
    require("mypy")
    lay_out(
        box, {"setup.cfg": "[mypy]\n", "x/same.py": "", "y/same.py": "", "pkg/__init__.py": "", "pkg/a.py": "n = 1"}
    )
    box.write("pkg/b.py", "from pkg.a import n\n")
    assert findings(claude.edit("pkg/a.py", "n", "m").stop().reason) == ["pkg/b.py:1: attr-defined"]


def test_tsc_finds_a_broken_caller_at_stop(box, claude):
    require("tsc")
    lay_out(box, TSC)
    assert claude.edit("src/lib.ts", "number", "string").write("src/new.ts", "typo;\n").end_batch().silent
    files = tree(box.project)
    assert findings(claude.stop().reason) == ["src/app.ts:2: TS2345", "src/new.ts:1: TS2304"]
    assert tree(box.project) == files


def test_tsc_follows_references_and_sees_a_deleted_file(box, claude):
    require("tsc")
    references = '{"files": [], "references": [{"path": "./tsconfig.app.json"}]}'
    box.commit({**TSC, "tsconfig.app.json": TSC["tsconfig.json"], "tsconfig.json": references})
    assert findings(claude.command({"src/lib.ts": None}).stop().reason) == ["src/app.ts:1: TS2307"]
    assert box.git("status", "--short") == "D src/lib.ts"


def test_tsc_finds_a_caller_in_another_edited_package_of_a_workspace(box, claude):
    require("tsc")
    config = TSC["tsconfig.json"]
    lay_out(box, {"lib/tsconfig.json": config, "lib/index.ts": TSC["src/lib.ts"] + "old_mistake;\n"})
    lay_out(box, {"app/tsconfig.json": config, "app/a.ts": 'import { f } from "@my/lib";\nf(1);\nf(2);\n'})
    (box.project / "node_modules/@my").mkdir(parents=True)
    (box.project / "node_modules/@my/lib").symlink_to("../../lib")
    claude.edit("lib/index.ts", "number", "string").edit("app/a.ts", "f(1)", "f('1')")
    assert findings(claude.stop().reason) == ["app/a.ts:3: TS2345"]


def test_tsc_does_not_report_imports_that_it_cannot_know(box, claude):
    require("tsc")
    lay_out(box, TSC)
    assert claude.write("src/a.ts", 'import App from "./App.vue";\n').stop().silent
    box.write("package.json", '{"devDependencies": {"typescript": "5", "vue": "3"}}')
    answer = claude.write("src/b.ts", 'import { ref } from "vue";\n').stop()
    assert answer.decision is None
    assert "dependencies are not installed" in answer.message


@pytest.mark.parametrize(
    ("tool", "config", "name"),
    [
        ("mypy", {"mypy.ini": "[mypy]\nlinecount_report = out\n"}, "a.py"),
        ("tsc", {"tsconfig.json": TSC["tsconfig.json"].replace('"types"', '"generateTrace": "out", "types"')}, "a.ts"),
    ],
)
def test_reports_that_a_config_asks_for_are_not_written(box, claude, tool, config, name):
    require(tool)
    lay_out(box, config)
    assert claude.write(name, "1\n").stop().silent
    assert sorted(os.listdir(box.project)) == [name, *config]


def test_files_that_a_command_rewrote_are_checked(box, claude):
    box.commit({**RUFF, "a.py": MESSY, "b.py": MESSY})
    broken = MESSY.replace("import os\n", "")
    answer = claude.command({"a.py": broken, "b.py": broken}).end_batch()
    assert findings(answer.context) == ["a.py:5: F821", "b.py:5: F821"]


def test_what_a_failing_command_changed_is_checked_against_the_users_unsaved_text(box):
    box.commit({**RUFF, "a.py": MESSY})
    box.write("a.py", MESSY + "print(theirs)\n")
    claude = Claude(box, hooks=("track_changes", "lint_gate"))
    call = claude.begin("echo 'print(mine)' >>a.py; false")
    box.write("a.py", MESSY + "print(theirs)\nprint(mine)\n")
    claude.end(call, "PostToolUseFailure.Bash")
    assert findings(claude.send("PostToolBatch").context) == ["a.py:8: F821"]


@needs_sh
@pytest.mark.parametrize(
    ("script", "why"),
    [
        (None, "ruff is not installed"),
        ("echo boom >&2; exit 2", "ruff exited with 2: boom"),
        ("echo Traceback; exit 1", "ruff exited with 1: Traceback"),
        ("echo '[{}]'; exit 1", "KeyError"),
        ("exec sleep 60", "ruff took more than 2 s"),
    ],
)
def test_a_checker_that_fails_gives_not_checked_once(box, claude, script, why):
    box.configure("lint: {timeout_seconds: 2}")
    lay_out(box, RUFF)
    claude.env["PATH"] = path_with(box, "git", "sleep")
    if script:
        fake(box, ".venv/bin/ruff", script)
    answer = claude.write("a.py", "print(typo)\n").end_batch()
    assert f"not checked by ruff: {why}" in answer.message
    assert answer.context == answer.message
    assert findings(claude.write("b.py", "(\n").end_batch().context) == ["b.py:1: syntax"]
    claude.write("b.py", "()\n")
    assert claude.stop().silent


@pytest.mark.parametrize(
    ("config", "name"),
    [
        ({"eslint.config.cjs": 'require("fs").writeFileSync("ran", "")'}, "a.js"),
        ({"mypy.ini": "[mypy]\nplugins = plugin.py\n", "plugin.py": 'open("ran", "w")'}, "a.py"),
        ({"pyproject.toml": '[tool.mypy]\npython_executable = "./python"\n'}, "a.py"),
    ],
)
def test_a_config_that_loads_code_is_not_run_with_a_checker_from_the_path(box, claude, config, name):
    if name.endswith(".js"):
        require("node")
    box.commit(config)
    answer = claude.write(name, "x = 1\n").stop()
    assert "can load code" in answer.message
    assert answer.decision is None
    assert not (box.project / "ran").exists()


@pytest.mark.parametrize("order", [("auto_format", "lint_gate"), ("lint_gate", "auto_format"), "together"])
def test_it_checks_the_formatted_text_whichever_hook_comes_first(box, order):
    lay_out(box, RUFF)
    claude = Editor(box, "auto_format", "lint_gate").write("a.py", "x=1;y=2;print(typo)\n")
    with ThreadPoolExecutor(2 if order == "together" else 1) as pool:
        hooks = claude.hooks if order == "together" else order
        answers = dict(zip(hooks, pool.map(lambda hook: Editor(box, hook).end_batch(), hooks)))
    assert findings(answers["lint_gate"].context) == ["a.py:3: F821"]
    assert answers["auto_format"].silent
    assert claude.stop().decision == "block"
    assert claude.stop().silent
    assert not os.listdir(box.tmp)


def test_without_auto_format_nothing_is_formatted(box, claude):
    lay_out(box, RUFF)
    assert findings(claude.write("a.py", "print( typo )\n").end_batch().context) == ["a.py:1: F821"]
    assert claude.read("a.py") == "print( typo )\n"


def test_copies_are_private_outside_the_state_folder_and_end_with_the_session(box):
    secret = "hunter" + "2-very-private"
    lay_out(box, {**RUFF, "a.py": f"key = '{secret}'\n"})
    claude = Editor(box, "auto_format", "lint_gate")
    claude.edit("a.py", "key", "import os\nname")
    Editor(box, "lint_gate", agent="helper").edit("a.py", "name", "title")
    modes = {stat.S_IMODE(path.stat().st_mode) for path in box.tmp.rglob("*")}
    assert modes == ({0o777, 0o666} if os.name == "nt" else {0o700, 0o600})
    assert not any(secret.encode() in path.read_bytes() for path in box.state.rglob("*") if path.is_file())
    assert claude.send("SessionEnd.other").silent
    assert not os.listdir(box.tmp)


def test_a_cleaned_temp_folder_only_ends_the_comparison(box, claude):
    lay_out(box, {**RUFF, "a.py": MESSY})
    claude.edit("a.py", "size = 1", "size = 2")
    shutil.rmtree(next(box.tmp.iterdir()))
    assert claude.end_batch().silent
    assert findings(claude.edit("a.py", "size = 2", "size = typo").end_batch().context) == ["a.py:5: F821"]


@pytest.mark.parametrize(
    "payload", ["PreToolUse.Bash", "PostToolBatch", "PostToolUse.Bash", "Stop", "SubagentStop", "SessionEnd.other"]
)
def test_with_nothing_to_do_it_leaves_no_trace(box, claude, payload):
    assert claude.send(payload).silent
    assert box.stored() == []


def test_the_edits_that_are_recorded_are_those_that_a_checker_takes():
    assert {name for checker in CHECKERS for name in (*checker.suffixes, *checker.manifests)} == CHECKED


def test_without_track_changes_the_hosts_report_of_a_command_is_used(box):
    require("ruff")
    box.commit({**RUFF, "app.py": "", "unreported.py": "print(old)\n"})
    box.write("app.py", "def plus(a, b):\n    return sum((a,b))\n")
    box.write("new.py", "y=z\n")
    box.write("unreported.py", "print(old)\nprint( new)\n")
    result = box.payload("PostToolUse.Bash.bashEditDiff")["tool_response"]
    result["bashEditDiff"]["changedFiles"].append(str(box.project / "unreported.py"))
    claude = Editor(box, "auto_format", "lint_gate")
    command = "sed -i s/add/plus/ app.py; echo y=z >new.py; echo 'print( new)' >>unreported.py"
    claude.send("PostToolUse.Bash.bashEditDiff", tool_input={"command": command}, tool_response=result)
    assert findings(claude.end_batch().context) == ["new.py:1: F821", "unreported.py:2: F821"]
    assert claude.read("new.py") == "y = z\n"
    assert claude.read("app.py") == "def plus(a, b):\n    return sum((a,b))\n"
    assert "( new)" in claude.read("unreported.py")


@needs_sh
def test_a_failing_checkers_words_show_no_secret(box):
    lay_out(box, {**RUFF, ".env": "UPSTREAM=zebra-quartz-violin\n"})
    fake(
        box, ".venv/bin/ruff", "echo 'bad config: DB_PASSWORD=swordfish' >&2; echo 'at zebra-quartz-violin' >&2; exit 2"
    )
    told = Editor(box, "lint_gate").write("a.py", "x = 1\n").end_batch().context
    assert "bad config" in told
    assert "swordfish" not in told
    assert "zebra" not in told


@needs_sh
def test_a_result_is_not_reused_once_the_line_endings_are_repaired(box):
    require("shellcheck")
    box.commit()
    claude = Editor(box, "lint_gate").write("run.sh", "#!/bin/sh\r\necho hi\r\n")
    assert "SC1017" in claude.end_batch().context
    (box.project / "run.sh").write_bytes(b"#!/bin/sh\necho hi\n")  # as normalize-file does, with no call
    assert not claude.stop().decision
