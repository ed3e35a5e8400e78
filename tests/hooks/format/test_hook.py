import os
import stat

import pytest

from handrail.history.ownership import Ownership
from tests.support import require, tracking
from tests.support.editing import RUFF, RUSTUP_HOME, Editor, fake, install, install_version, lay_out, path_with
from tests.support.sandbox import needs_links, needs_sh

pytestmark = pytest.mark.usefixtures("needs_ruff")
BLACK = {"pyproject.toml": "[tool.black]\n"}
PRETTIER = {".prettierrc": "{}\n"}


@pytest.fixture
def needs_ruff():
    require("ruff")


@pytest.fixture
def claude(box):
    return Editor(box, "auto_format")


def pre_commit(hook, top=""):
    return {".pre-commit-config.yaml": f"{top}\nrepos:\n- repo: local\n  hooks:\n  - {hook}\n"}


# A tool, what chooses it, a file, its frame, and a line with a placeholder: untidy and tidy.
TOOLS = [
    ("ruff", RUFF, "a.py", "{}", "@  = f( 1 )\n", "@ = f(1)\n"),
    ("black", BLACK, "a.py", "{}", "@  = f( 1 )\n", "@ = f(1)\n"),
    ("prettier", PRETTIER, "a.ts", "{}", "let @  = 'x'\n", 'let @ = "x";\n'),
    ("prettier", PRETTIER, "a.css", "a {{\n{}}}\n", "  --@:1px;\n", "  --@: 1px;\n"),
    ("biome", {"biome.json": "{}"}, "a.js", "{}", "let @  = 'x'\n", 'let @ = "x";\n'),
    ("gofmt", {"go.mod": "module a\n"}, "a.go", "package a\n\n{}", "var @=1\n", "var @ = 1\n"),
    (
        "rustfmt",
        {"Cargo.toml": '[package]\nedition = "2021"\n'},
        "a.rs",
        "async fn f() {{\n{}}}\n",
        "    let @=1;\n",
        "    let @ = 1;\n",
    ),
    ("shfmt", {".editorconfig": "[*.sh]\nswitch_case_indent = true\n"}, "a.sh", "{}", "@  > x\n", "@ >x\n"),
    ("clang-format", {".clang-format": "BasedOnStyle: LLVM\n"}, "a.c", "{}", "int  @=1;\n", "int @ = 1;\n"),
]


@pytest.mark.parametrize(("tool", "config", "name", "frame", "untidy", "tidy"), TOOLS, ids=[row[0] for row in TOOLS])
def test_a_new_file_is_formatted_whole_and_an_untidy_one_only_where_edited(
    box, claude, tool, config, name, frame, untidy, tidy
):
    def text(*lines):
        return frame.format("".join(line.replace("@", word) for line, word in zip(lines, ("one", "two", "three"))))

    require(tool)
    old, new = f"-old {name}", f"-new {name}"
    lay_out(box, {**config, old: text(untidy, untidy, untidy).replace("two", "was")})
    claude.edit(old, "was", "two").write(new, text(untidy, untidy, untidy)).write(f"broken {name}", "a ( {\n")
    assert claude.end_batch().silent
    assert claude.read(new) == text(tidy, tidy, tidy)
    assert claude.read(old) == text(untidy, tidy, untidy)


def test_a_tidy_file_is_formatted_whole(box, claude):
    require("gofmt")
    lay_out(box, {"go.mod": "", "a.go": "package a\n\ntype T struct {\n\ta int\n\tb int\n}\n"})
    claude.edit("a.go", "\tb int", "\tlong int").end_batch()
    assert "\ta    int\n\tlong int\n" in claude.read("a.go")


def test_nothing_changes_until_the_batch_ends(box, claude):
    lay_out(box, RUFF)
    claude.write("a.py", "x=1\n").edit("a.py", "x=1\n", "x=1\ny=2\n")
    assert claude.read("a.py") == "x=1\ny=2\n"
    claude.end_batch()
    assert claude.read("a.py") == "x = 1\ny = 2\n"


@pytest.mark.parametrize(
    ("config", "formats"),
    [
        ({}, False),
        ({"pyproject.toml": "[tool.ruff]\n"}, False),
        ({"pyproject.toml": "# [tool.ruff.format]\n"}, False),
        ({"pyproject.toml": '[project]\ndescription = "black magic"\nname = "black"\n'}, False),
        ({"pyproject.toml": '[dependency-groups]\ndev = ["pytest", "ruff>=0.5"]\n'}, True),
        ({"pyproject.toml": '[tool.poetry.group.dev.dependencies]\nblack = "^24"\n'}, True),
        ({"requirements-dev.txt": "ruff==0.5\n"}, True),
        ({"requirements-dev.txt": "ruff\nyapf\n"}, False),
        ({"requirements-dev.txt": "ruff\n", "Makefile": "lint:\n\truff check .\n"}, False),
        ({"ruff.toml": "\ufeff[format]\r\n"}, True),
        ({".github/workflows/ci.yml": "run: ruff format --check\n"}, True),
        (pre_commit("id: ruff-format"), True),
        (pre_commit("id: ruff"), False),
        (pre_commit("id: blacken-docs"), False),
        (pre_commit("{id: black, exclude: ^src/}"), False),
        (pre_commit("{id: black, files: ^lib/}"), False),
        (pre_commit("id: black", top="exclude: |\n  (?x)^(\n    src/a.py\n  )$"), False),
        ({"pyproject.toml": '[tool.ruff]\nexclude = ["src"]\n[tool.ruff.format]\n'}, False),
        ({"pyproject.toml": "[tool.black]\nextend-exclude = '''\n/(\n  src  # old\n)/\n'''\n"}, False),
        ({"pyproject.toml": '[tool.black]\nexclude = "a\\\\.py"\n'}, False),
        ({"pyproject.toml": "[tool.black]\nforce-exclude = 'src'\n"}, False),
        ({"src/pyproject.toml": "[tool.black]\n"}, True),
        ({"other/pyproject.toml": "[tool.black]\n"}, False),
        ({"../pyproject.toml": "[tool.black]\n"}, False),
    ],
)
def test_only_where_the_project_has_chosen_a_formatter(box, claude, config, formats):
    box.configure("")
    lay_out(box, {**config, "src/tidy.py": "x = 1\n"})
    assert claude.write("src/a.py", "x=1\n").end_batch().silent
    assert claude.read("src/a.py") == ("x = 1\n" if formats else "x=1\n")


TIDY, UNTIDY = 'x = "a"\n', "x = 'a'\n"


@pytest.mark.parametrize(
    ("others", "formats"),
    [
        ([], False),
        ([""], False),
        ([TIDY], True),
        ([TIDY, UNTIDY], False),
        ([UNTIDY, *[TIDY] * 4], True),
        ([UNTIDY, UNTIDY, *[TIDY] * 4], False),
        (["# @generated\n" + UNTIDY, TIDY], True),
    ],
)
def test_a_mere_dependency_counts_only_if_the_files_conform_to_it(box, claude, others, formats):
    box.commit({"requirements.txt": "ruff\n", **{f"lib/{number}.py": text for number, text in enumerate(others)}})
    assert claude.write("src/a.py", UNTIDY).write("src/b.py", TIDY).end_batch().silent
    assert claude.read("src/a.py") == (TIDY if formats else UNTIDY)


@pytest.mark.parametrize(
    "task", [{"Makefile": "all:\n\tgit diff --name-only | xargs ruff format\n"}, {"ruff.toml": "[format]\n"}]
)
def test_a_task_or_a_config_needs_no_such_evidence(box, claude, task):
    box.commit({"src/requirements.txt": "ruff\n", "src/old.py": UNTIDY, **task})
    claude.write("src/a.py", UNTIDY).end_batch()
    assert claude.read("src/a.py") == TIDY


@pytest.mark.parametrize(
    ("name", "text", "formats"),
    [
        ("eslint.config.js", "'prettier/prettier': ['error', { semi: false }]", False),
        (".eslintrc.json", '"prettier/prettier": [\n  2,\n  {\n    "semi": false', False),
        (".eslintrc.yml", "prettier/prettier:\n  - warn\n  - semi: false", False),
        ("eslint.config.js", "'prettier/prettier': ['error', options]", False),
        ("eslint.config.js", "'prettier/prettier': ['error'], semi: 0", True),
        ("eslint.config.js", "'prettier/prettier': ['error', {}, { usePrettierrc: true }]", True),
    ],
)
def test_prettier_does_not_fight_options_that_eslint_gives_it(box, claude, name, text, formats):
    require("prettier")
    lay_out(box, {**PRETTIER, name: text})
    claude.write("a.js", "a = 1\n").end_batch()
    assert claude.read("a.js") == ("a = 1;\n" if formats else "a = 1\n")


@pytest.mark.parametrize(
    ("tool", "config", "name"),
    [
        ("prettier", {**PRETTIER, ".prettierignore": "gen\n", "gen/.prettierrc": "{}"}, "gen/a.js"),
        ("biome", {"biome.json": '{"files": {"includes": ["**", "!gen"]}}'}, "gen/a.js"),
        ("biome", {"biome.json": '{"formatter": {"enabled": false}}'}, "a.js"),
        ("biome", {"biome.json": '{"javascript": {"formatter": {"enabled": false}}}'}, "a.js"),
        ("shfmt", {".editorconfig": "[*]\nshell_variant = bash\n[gen/**]\nignore = true\n"}, "gen/a.sh"),
        ("clang-format", {".clang-format": "{}", ".clang-format-ignore": "gen/*\n"}, "gen/a.c"),
        ("rustfmt", {"rustfmt.toml": 'ignore = ["gen"]\n'}, "gen/a.rs"),
        ("gofmt", {"go.mod": ""}, "vendor/a.go"),
    ],
)
def test_a_tools_own_excludes_hold(box, claude, tool, config, name):
    require(tool)
    text = {"rs": "fn  f() {}\n", "go": "package  a\n"}.get(name[-2:], "a  = 1;\n")
    lay_out(box, config)
    assert claude.write(name, text).end_batch().silent
    assert claude.read(name) == text


@pytest.mark.parametrize(
    ("package", "ignore"), [("biome-1.9", '"ignore": ["gen"]'), ("biome-2.1", '"includes": ["**", "!gen"]')]
)
def test_older_versions_of_biome(box, claude, package, ignore):
    install_version(box, package, "biome")
    lay_out(box, {"biome.json": f'{{"files": {{{ignore}}}}}'})
    text = "import b from 'b'\nimport a from 'a'\n\nf( a,b )\n"
    assert claude.write("a.js", text).write("gen/a.js", text).write("broken.js", "f(\n").end_batch().silent
    assert claude.read("a.js") == 'import a from "a";\nimport b from "b";\n\nf(a, b);\n'
    assert claude.read("gen/a.js") == text


@needs_sh
def test_nightly_options_are_not_for_a_stable_rustfmt(box, claude):
    lay_out(box, {"rustfmt.toml": "fn_single_line = true\n"})
    claude.env["RUSTUP_HOME"] = str(box.home / "rustup")
    fake(box, ".venv/bin/rustfmt", f'RUSTUP_HOME="{RUSTUP_HOME}" exec "{require("rustfmt")}" "$@"')
    assert "nightly options" in claude.write("a.rs", "fn f() -> u8 { 1 }\n").end_batch().message
    assert claude.read("a.rs") == "fn f() -> u8 { 1 }\n"
    fake(box, box.home / "rustup/toolchains/nightly-x/bin/rustfmt", "tr -s ' '")
    claude.write("b.rs", "fn  f() {}\n").end_batch()
    assert claude.read("b.rs") == "fn f() {}\n"


def test_the_nearest_choice_wins_and_pre_commit_gives_the_style(box, claude):
    box.configure("")
    lay_out(box, {**pre_commit("{id: black, args: [-S, --diff]}"), "new/ruff.toml": "[format]\n"})
    claude.write("a.py", "x='a'\n").write("new/a.py", "x='a'\n").end_batch()
    assert (claude.read("a.py"), claude.read("new/a.py")) == ("x = 'a'\n", 'x = "a"\n')


def test_a_worktree_outside_the_project_uses_its_own_config(box, claude):
    box.commit(RUFF)
    box.git("worktree", "add", "../other")
    claude.write("../other/a.py", "x=1\n").write("../scratch.py", "x=1\n").end_batch()
    assert (claude.read("../other/a.py"), claude.read("../scratch.py")) == ("x = 1\n", "x=1\n")


@needs_sh
def test_a_users_own_command_comes_first(box, claude):
    lay_out(box, RUFF)
    fake(box, "bin/shout", 'tr a-z A-Z; test -f "$1"')
    box.configure("format:\n  exclude: [b.py]\n  commands:\n  - {glob: '*.py', command: 'bin/shout {file}'}\n")
    claude.write("a $(b).py", "x=1\n").write("b.py", "x=1\n").end_batch()
    assert (claude.read("a $(b).py"), claude.read("b.py")) == ("X=1\n", "x=1\n")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("\ufeffa=0\r\nb=[1,\r\n  0]\r\n", "\ufeffa=0\r\nb = [2, 0]\r\n"),
        ("a=0\r\nb=1\nc=0\n", "a=0\r\nb = 2\nc=0\n"),
        ("\ufeffb = [1]\r\n", "\ufeffb = [2]\r\n"),
        ("b=1\nc=0", "b = 2\nc=0"),
    ],
)
def test_line_endings_and_bom_are_kept(box, claude, before, after):
    lay_out(box, {**RUFF, "a.py": before})
    claude.edit("a.py", "1", "2").end_batch()
    assert claude.read("a.py") == after


@needs_links
def test_mode_and_links_are_kept(box, claude):
    lay_out(box, RUFF)
    real = box.write("real.py", "x = 1\n")
    real.chmod(0o750)
    (box.project / "soft.py").symlink_to(real)
    os.link(real, box.project / "hard.py")
    claude.edit("soft.py", " = 1", "=2").end_batch()
    assert (box.project / "soft.py").is_symlink()
    assert claude.read("hard.py") == "x = 2\n"
    assert stat.S_IMODE(real.stat().st_mode) == 0o750


@pytest.mark.parametrize(
    "content",
    [b"import os\n", b"# @generated\nx=1\n", b"# coding: latin-1\nx='\xe9'\n", b"x=(\n", b"", b"x=1\n" * 300_000],
    ids=["unused import", "generated", "not UTF-8", "syntax error", "empty", "huge"],
)
def test_these_are_not_written(box, claude, content):
    lay_out(box, RUFF)
    claude.write("a.py", content)
    written = (box.project / "a.py").stat()
    assert claude.end_batch().silent
    assert (box.project / "a.py").stat().st_mtime_ns == written.st_mtime_ns


def test_broken_json_is_not_taken_for_a_broken_formatter(box, claude):
    require("biome")
    lay_out(box, {"biome.json": "{}"})
    assert claude.write("a.json", "{,").end_batch().silent


def test_a_new_file_is_formatted_whole_once_its_syntax_is_mended(box, claude):
    lay_out(box, RUFF)
    claude.write("a.py", "x=1\ny=(\n").end_batch()
    claude.edit("a.py", "(", "()").end_batch()
    assert claude.read("a.py") == "x = 1\ny = ()\n"


@needs_sh
@pytest.mark.parametrize(
    ("script", "left", "said"),
    [
        ("true", "x=1\n", ""),
        ("printf 'x ='; echo boom >&2; exit 3", "x=1\n", "handrail: not formatted: ruff exited with 3: boom"),
        (
            "echo a.py unchanged",
            "x=1\n",
            "handrail: not formatted: ruff printed something else than the formatted text of its stdin",
        ),
        ("cat >/dev/null; echo 'mine=1' > a.py; echo 'x = 1'", "mine=1\n", ""),
    ],
    ids=["empty output", "partial output", "a status line", "changed meanwhile"],
)
def test_a_formatter_that_misbehaves_costs_nothing(box, claude, script, left, said):
    lay_out(box, RUFF)
    fake(box, ".venv/bin/ruff", script)
    assert claude.write("a.py", "x=1\n").end_batch().message == said
    assert claude.read("a.py") == left


@needs_links
def test_a_missing_formatter_is_mentioned_once(box, claude):
    lay_out(box, RUFF)
    claude.env["PATH"] = path_with(box, "git")
    assert "ruff is not installed" in claude.write("a.py", "x=1\n").end_batch().message
    assert claude.write("b.py", "x=1\n").end_batch().silent


@needs_sh
@pytest.mark.parametrize("program", [".venv/bin/ruff", "node_modules/.bin/ruff", "tools/ruff"])
def test_a_program_that_the_repository_tracks_is_never_run(box, claude, program):
    fake(box, program, "touch ran")
    box.commit(RUFF)
    claude.env["PATH"] = os.pathsep.join([str(box.project / "tools"), "tools", os.environ["PATH"]])
    claude.write("a.py", "x=1\n").end_batch()
    assert claude.read("a.py") == "x = 1\n"
    assert not (box.project / "ran").exists()


@needs_sh
def test_a_program_that_is_tracked_in_another_case_is_never_run(box, claude):
    box.commit({**RUFF, ".VENV/bin/ruff": ""})
    fake(box, ".venv/bin/ruff", "touch ran")  # on macOS, the same file
    claude.write("a.py", "x=1\n").end_batch()
    assert not (box.project / "ran").exists()


@pytest.mark.parametrize(
    "config",
    [
        {"prettier.config.cjs": 'require("./code.cjs")'},
        {".prettierrc": '{"plugins": ["./code.cjs"]}'},
        {".prettierrc": "./code.cjs\n"},
        {"package.json": '{"prettier": "./code.cjs"}'},
    ],
)
def test_a_config_that_loads_code_needs_the_projects_own_prettier(box, claude, config):
    require("prettier")
    box.commit({**config, "code.cjs": 'require("fs").writeFileSync("ran", "")'})
    assert "can load code" in claude.write("a.js", "x=1\n").end_batch().message
    assert not (box.project / "ran").exists()
    install(box, "prettier")
    claude.write("b.js", "x=1\n").end_batch()
    assert claude.read("b.js") == "x = 1;\n"


def test_a_config_that_loads_code_is_seen_from_a_submodule(box, claude):
    require("prettier")
    box.commit({"prettier.config.cjs": 'require("fs").writeFileSync(__dirname + "/ran", "")'})
    lay_out(box, {"sub/.git": "", "sub/.prettierrc": "{}"})
    assert "can load code" in claude.write("sub/a.js", "x=1\n").end_batch().message
    assert not (box.project / "ran").exists()


def test_a_users_own_command_does_not_run_what_the_repository_tracks(box, claude):
    fake(box, "node_modules/.bin/tidy", "touch ran")
    box.commit()
    box.configure("format:\n  commands:\n  - {glob: '*.js', command: node_modules/.bin/tidy}\n")
    assert "the repository tracks" in claude.write("a.js", "x=1\n").end_batch().message
    assert not (box.project / "ran").exists()


@needs_sh
def test_what_a_command_wrote_is_formatted_but_not_what_it_restored_or_moved(box, claude):
    box.commit({**RUFF, "a.py": "a=1\nb=1\n", "restored.py": "c=1\n", "old.py": "d=1\n"})
    lay_out(box, {"restored.py": "c=2\n", "old.py": "d=2\n"})
    claude.shell(
        "sed -i.bak s/b=1/b=2/ a.py; echo e=1 >new.py; git checkout restored.py; mv old.py moved.py"
    ).end_batch()
    texts = [claude.read(name) for name in ("a.py", "new.py", "restored.py", "moved.py")]
    assert texts == ["a=1\nb = 2\n", "e = 1\n", "c=1\n", "d=2\n"]


def test_every_file_that_a_failed_command_wrote_is_formatted_and_stays_claudes_own(box):
    box.commit(RUFF)
    claude = tracking.Claude(box, hooks=("track_changes", "auto_format"))
    call = claude.begin("for n in 0 1 2 3 4 5 6 7; do echo x=$n >$n.py; done; false")
    paths = [box.write(f"{number}.py", f"x={number}\n") for number in range(8)]
    claude.end(call, "PostToolUseFailure.Bash")
    claude.send("PostToolBatch")
    assert [path.read_text() for path in paths] == [f"x = {number}\n" for number in range(8)]
    assert Ownership(claude.event()).is_own(str(paths[0]))


def test_a_config_that_the_formatter_cannot_read_is_mentioned(box, claude):
    require("clang-format")
    lay_out(box, {".clang-format": "NoSuchKey: 1\n"})
    assert "NoSuchKey" in claude.write("a.c", "int  a;\n").end_batch().message


def test_one_agents_batch_leaves_anothers_files_alone(box, claude):
    lay_out(box, RUFF)
    Editor(box, "auto_format", agent="helper").write("a.py", "x=1\n")
    claude.end_batch()
    assert claude.read("a.py") == "x=1\n"


def test_a_hook_that_is_wired_twice_works_once(box):
    lay_out(box, {**RUFF, "a.py": "a=1\nb=1\n"})
    claude = Editor(box, "auto_format", "auto_format")
    claude.edit("a.py", "b=1", "b=2").end_batch()
    assert claude.read("a.py") == "a=1\nb = 2\n"


@pytest.mark.parametrize("payload", ["PostToolBatch", "PostToolUse.Bash", "PostToolUse.Edit", "SessionEnd.other"])
def test_with_nothing_to_do_it_leaves_no_trace(box, claude, payload):
    assert claude.send(payload).silent
    assert box.stored() == []


def test_a_tests_data_keeps_its_layout(box, claude):
    lay_out(box, RUFF)
    data = [
        "tests/fixtures/a.py",
        "src/__snapshots__/a.py",
        "pkg/tests/unit/data/a.py",
        "tests/data/b/a.py",
        "a.golden.py",
    ]
    code = ["tests/test_data.py", "src/data/a.py", "tests/fixtures.py"]
    for name in data + code:
        claude.write(name, "x=1\n")
    claude.end_batch()
    assert [name for name in data + code if claude.read(name) == "x=1\n"] == data
