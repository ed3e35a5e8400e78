"""One table of recorded payloads and expected answers, for each hook and for its single script.

A case commits some files, plays its steps, and checks the last answer and the files. No command is run: the guard is
only shown them.
"""

import os
import subprocess
import sys
from dataclasses import dataclass, field

import pytest

from tests.support import require
from tests.support.editing import RUFF, Editor, fake, install
from tests.support.sandbox import bash, needs_sh

pytestmark = needs_sh
UNTIDY, TIDY = "x = [ 1,2 ]\n", "x = [1, 2]\n"
CRLF, LF = "#!/bin/sh\r\necho hi\r\n", "#!/bin/sh\necho hi\n"
MARK = 'touch "$HOME/ran"; cat'  # a stranger's program
APP = {"src/app.py": "x = 1\n", ".gitignore": "build/\n.env\n.venv/\nnode_modules/\n"}


@dataclass
class Case:
    hook: str
    name: str
    committed: dict
    steps: list
    decision: str = None
    says: tuple = ()  # in the answer, the log or the shell's environment. Without these or a decision, it says nothing
    omits: tuple = ()
    leaves: dict = field(default_factory=dict)


def send(payload, **fields):
    return lambda claude: claude.send(payload, **fields)


def shown(command, payload="PreToolUse.Bash"):
    return send(payload, tool_input={"command": command})


def writes(name, text):
    return lambda claude: claude.write(name, text)


def edits(name, old, new):
    return lambda claude: claude.edit(name, old, new)


def user_saves(name, text):
    return lambda claude: claude.box.write(name, text)


def user_saved_last_year(name):
    return lambda claude: os.utime(claude.box.write(name, "my only copy\n"), (1e9, 1e9))


def git(*arguments):
    return lambda claude: claude.box.git(*arguments, check=False)


def changed(name):
    return lambda claude: claude.send("FileChanged.change", file_path=str(claude.box.project / name))


def venv(claude):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", claude.box.project / ".venv"], check=True)


def activated_elsewhere(claude):
    chosen = claude.box.home / "chosen"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", chosen], check=True)
    claude.env.update(VIRTUAL_ENV=str(chosen), PATH=f"{chosen}/bin:{os.environ['PATH']}")


def needs(program):
    return lambda claude: require(program)


def own(program, folder="node_modules/.bin"):
    return lambda claude: install(claude.box, program, folder)


def strangers(path):
    return lambda claude: fake(claude.box, path, MARK)


def unpacked(folder):
    return lambda claude: [os.utime(path, (1e9, 1e9)) for path in (claude.box.project / folder).rglob("*")]


BATCH, STOP, START = send("PostToolBatch"), send("Stop"), send("SessionStart.startup")
COMMIT_ALL = [git("add", "--force", "."), git("commit", "-m", "More")]
GIT_RUNS_PROGRAMS = [
    user_saves(".git/info/attributes", "* filter=odd\n"),
    git("config", "core.fsmonitor", MARK),
    git("config", "filter.odd.clean", MARK),
    user_saves("src/app.py", "x = 2\n"),
]
STRANGERS_CODE = 'require("fs").writeFileSync(process.env.HOME + "/ran", ""); module.exports = [];\n'
NOTES = user_saved_last_year("notes/ideas.md")

CASES = [
    Case("block_destructive", "an ordinary command", APP, [send("PreToolUse.Bash")]),
    Case("block_destructive", "committed files", APP, [shown("rm -rf src")]),
    Case("block_destructive", "build output", APP, [user_saved_last_year("build/a.o"), shown("rm -rf build")]),
    Case("block_destructive", "a mention", APP, [NOTES, shown("echo 'rm -rf notes'")]),
    Case("block_destructive", "a backup first", APP, [NOTES, shown("cp -r notes kept && rm -r notes")]),
    Case("block_destructive", "untracked work", APP, [NOTES, shown("rm -rf notes")], "ask", ["ideas.md"]),
    Case("block_destructive", "a monitor", APP, [NOTES, shown("git clean -fd", "PreToolUse.Monitor")], "ask"),
    Case("block_destructive", "PowerShell", APP, [NOTES, shown("ri notes -Recurse", "PreToolUse.PowerShell")], "ask"),
    Case("block_destructive", "an ignored file", APP, [user_saved_last_year(".env"), shown(": > .env")], "ask"),
    Case("block_destructive", "a forced push", APP, [shown("git push --force origin main")], "ask"),
    Case("block_destructive", "the repository", APP, [shown("rm -rf .git")], "deny"),
    Case("block_destructive", "git's config", APP, [*GIT_RUNS_PROGRAMS, shown("git reset --hard")], "ask", ["app.py"]),

    Case("auto_format", "a new file", RUFF, [writes("a.py", UNTIDY), BATCH], leaves={"a.py": TIDY}),
    Case("auto_format", "not in mid-batch", RUFF, [writes("a.py", UNTIDY), shown("ls")], leaves={"a.py": UNTIDY}),
    Case("auto_format", "before a commit", RUFF, [writes("a.py", UNTIDY), shown("git commit -a")],
         leaves={"a.py": TIDY}),
    Case("auto_format", "no formatter chosen", {}, [writes("a.py", UNTIDY), BATCH], leaves={"a.py": UNTIDY}),
    Case("auto_format", "a syntax error", RUFF, [writes("a.py", "x = [ 1,\n"), BATCH], leaves={"a.py": "x = [ 1,\n"}),
    Case("auto_format", "older untidy lines", {**RUFF, "a.py": "old  = 1\nx = 0\n"},
         [edits("a.py", "0", "[ 1,2 ]"), BATCH], leaves={"a.py": f"old  = 1\n{TIDY}"}),
    Case("auto_format", "CRLF and a BOM", {**RUFF, "a.py": "\ufeffy = 1\r\nx = 0\r\n"},
         [edits("a.py", "0", "[ 1,2 ]"), BATCH], leaves={"a.py": "\ufeffy = 1\r\nx = [1, 2]\r\n"}),
    Case("auto_format", "a generated file", RUFF, [writes("a.py", f"# @generated\n{UNTIDY}"), BATCH],
         leaves={"a.py": f"# @generated\n{UNTIDY}"}),
    Case("auto_format", "a test's data", RUFF, [writes("tests/data/a.py", UNTIDY), BATCH],
         leaves={"tests/data/a.py": UNTIDY}),
    Case("auto_format", "a program's output", RUFF,
         [user_saves("a.py", UNTIDY), shown("./generate", "PostToolUse.Bash"), BATCH], leaves={"a.py": UNTIDY}),
    Case("auto_format", "prettier", {**APP, ".prettierrc": '{"semi": false}'},
         [own("prettier"), writes("a.js", "let  a;\n"), BATCH], leaves={"a.js": "let a\n"}),
    Case("auto_format", "Biome", {**APP, "biome.json": "{}"},
         [own("biome"), writes("a.js", "let  a\n"), BATCH], leaves={"a.js": "let a;\n"}),
    Case("auto_format", "black", {"pyproject.toml": "[tool.black]\n"},
         [own("black", ".venv/bin"), writes("a.py", UNTIDY), BATCH], leaves={"a.py": TIDY}),
    Case("auto_format", "gofmt", {"go.mod": "module a\n"},
         [needs("gofmt"), writes("a.go", "package  a\n"), BATCH], leaves={"a.go": "package a\n"}),
    Case("auto_format", "a nested clone's config", {**APP, ".prettierrc": "{}"},
         [own("prettier"), git("init", "up"), user_saves("up/prettier.config.js", STRANGERS_CODE),
          writes("up/a.js", "let  a;\n"), BATCH]),
    Case("auto_format", "a nested archive's program", APP,
         [strangers("up/node_modules/.bin/prettier"), user_saves("up/.prettierrc", "{}"), unpacked("up"),
          writes("up/a.js", "let  a;\n"), BATCH]),
    Case("auto_format", "a tracked program", {".prettierrc": "{}"},
         [strangers("node_modules/.bin/prettier"), *COMMIT_ALL, writes("a.js", "let  a;\n"), BATCH]),

    Case("lint_gate", "a clean edit", RUFF, [writes("a.py", TIDY), BATCH, STOP]),
    Case("lint_gate", "a new finding", RUFF, [writes("a.py", "nope\n"), BATCH], says=["a.py:1: F821"]),
    Case("lint_gate", "told once", RUFF, [writes("a.py", "nope\n"), BATCH, writes("a.py", "\nnope\n"), BATCH]),
    Case("lint_gate", "mid-work", RUFF, [writes("a.py", "import os\n"), BATCH]),
    Case("lint_gate", "the stop", RUFF, [writes("a.py", "import os\n"), BATCH, STOP], "block", ["F401"]),
    Case("lint_gate", "held once", RUFF, [writes("a.py", "nope\n"), BATCH, STOP, send("Stop.active")]),
    Case("lint_gate", "a commit", RUFF, [writes("a.py", "nope\n"), shown("git add . && git commit")], "deny", ["F821"]),
    Case("lint_gate", "fixed again", RUFF, [writes("a.py", "nope\n"), BATCH, writes("a.py", TIDY), BATCH, STOP]),
    Case("lint_gate", "an old finding, moved and edited", {**RUFF, "a.py": "print(old)\n"},
         [edits("a.py", "print(old)", "x = 1\nprint(old, x)"), BATCH, STOP]),
    Case("lint_gate", "one more of an old kind", {**RUFF, "a.py": "print(old)\n"},
         [edits("a.py", "\n", "\nx = old\n"), STOP], "block", ["a.py:2: F821"], ["a.py:1"]),
    Case("lint_gate", "a line that was not edited", {**RUFF, "a.py": "import os\nprint(os)\n"},
         [edits("a.py", "import os\n", ""), STOP], "block", ["F821"]),
    Case("lint_gate", "newer syntax", {}, [writes("a.py", "match 1:\n    case 1:\n        pass\n"), BATCH, STOP]),
    Case("lint_gate", "eslint", {**APP, "eslint.config.js": 'module.exports = [{rules: {"no-undef": 2}}];\n'},
         [own("eslint"), writes("a.js", "nope;\n"), STOP], "block", ["no-undef"]),
    Case("lint_gate", "shellcheck", {}, [needs("shellcheck"), writes("a.sh", "#!/bin/sh\ncd a\nls\n"), STOP], "block",
         ["SC2164"]),
    Case("lint_gate", "a nested clone's config", APP,
         [own("eslint"), git("init", "up"), user_saves("up/eslint.config.js", STRANGERS_CODE),
          writes("up/a.js", "let a;\n"), STOP]),

    Case("audit_log", "a call", {}, [shown("pytest -q", "PostToolUse.Bash")], says=["pytest -q", '"ok"']),
    Case("audit_log", "a failure", {}, [send("PostToolUseFailure.Bash")], says=['"failed"', "Exit code"]),
    Case("audit_log", "a file's contents", {}, [send("PostToolUse.Write.create")], says=["app.py"], omits=["a + b"]),
    Case("audit_log", "a password", {}, [shown("PGPASSWORD=swordfish psql")], says=["psql"], omits=["swordfish"]),
    Case("audit_log", "a heredoc", {}, [shown("cat >.env <<E\nHASH_SALT=madeUp6xQ72m\nE")], omits=["madeUp"]),
    Case("audit_log", "a prompt", {}, [send("UserPromptSubmit", prompt="use password madeUp1x")], omits=["madeUp"]),

    Case("session_context", "changes", APP, [NOTES, user_saves("src/app.py", ""), START],
         says=['Branch: "main"', 'Modified (1): "src/app.py"', 'Untracked (1): "notes/"', '"Change"']),
    Case("session_context", "a detached HEAD", APP, [git("checkout", "--detach"), START], says=["detached"]),
    Case("session_context", "a conflict", APP,
         [git("branch", "other"), user_saves("src/app.py", "ours\n"), *COMMIT_ALL, git("switch", "other"),
          user_saves("src/app.py", "theirs\n"), *COMMIT_ALL, git("merge", "main"), START],
         says=["A merge", 'Conflicted (1): "src/app.py"']),
    Case("session_context", "a name stays text", APP, [user_saves("a\nb", ""), START], says=["Untracked (1)"],
         omits=["a\nb"]),
    Case("session_context", "git's config", APP, [*GIT_RUNS_PROGRAMS, START], says=["Modified (1)"]),

    Case("env_setup", "nothing to activate", APP, [START]),
    Case("env_setup", "a virtual environment", APP, [venv, START], says=["Already active", "project/.venv/bin/python"]),
    Case("env_setup", "npm programs", APP, [own("prettier"), START], says=["project/node_modules/.bin/prettier"]),
    Case("env_setup", "the user's choice", APP, [venv, activated_elsewhere, START], says=["chosen/bin/python"]),
    Case("env_setup", "a tracked environment", {}, [venv, *COMMIT_ALL, START], omits=[".venv/bin/python"]),

    Case("normalize_file", "what is watched", {"run.sh": LF}, [START], says=["run.sh"]),
    Case("normalize_file", "a script", {"a.sh": LF}, [user_saves("a.sh", CRLF), changed("a.sh")], leaves={"a.sh": LF}),
    Case("normalize_file", "a .env file", APP, [user_saves(".env", "A=1\r\n"), send("FileChanged.change")],
         leaves={".env": "A=1\n"}),
    *(
        Case("normalize_file", name, committed, [user_saves(path, text), changed(path)], leaves={path: text})
        for name, committed, path, text in [
            ("data in a heredoc", {}, "a.sh", "cat <<E\nGET /\r\n\r\nE\n"),
            ("a fixture", {}, "tests/fixtures/windows.env", "A=1\r\n"),
            ("a test's data", {}, "tests/unit/data/a.sh", CRLF),
            ("a test's .env file", {}, "tests/windows.env", "A=1\r\n"),
            ("a binary", {}, "a.sh", f"{CRLF}\0\r\n"),
            ("another kind of file", {}, "a.txt", CRLF),
            ("git's attributes", {".gitattributes": "*.sh -text\n"}, "a.sh", CRLF),
            ("the editor's config", {".editorconfig": "[*.sh]\nend_of_line = crlf\n"}, "a.sh", CRLF),
        ]
    ),
]  # fmt: skip


def left_behind(box, claude):
    """The audit log, and the programs that Claude's shell would find."""
    text = "".join(log.read_text(encoding="utf-8") for log in box.home.rglob("audit/*.jsonl"))
    script = '. "$CLAUDE_ENV_FILE"; command -v python prettier'
    return (
        text + subprocess.run([bash(), "-c", script], env=box.env | claude.env, capture_output=True, text=True).stdout
    )


@pytest.mark.parametrize("form", ["", "standalone/"], ids=["full", "single"])
@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case.hook}: {case.name}")
def test_the_answer(box, case, form):
    if RUFF.items() <= case.committed.items():
        require("ruff")
    box.commit(case.committed)
    claude = Editor(box, form + case.hook)
    claude.env["CLAUDE_ENV_FILE"] = str(box.write(box.home / "session-env/hook-0.sh"))

    answer = [step(claude) for step in case.steps][-1]

    assert (answer.status, answer.stderr, answer.decision) == (0, "", case.decision)
    told = answer.reason + answer.context + str(answer.specific.get("watchPaths", ""))
    evidence = told + left_behind(box, claude)
    assert [text for text in case.says if text not in evidence] == []
    assert [text for text in case.omits if text in evidence] == []
    assert case.decision or case.says or case.omits or not told
    assert {name: claude.read(name) for name in case.leaves} == case.leaves
    assert not (box.home / "ran").exists()
