"""Only what Claude wrote is formatted or blamed, and every rewrite can be undone."""

import pytest

from handrail.history.edits import reported
from handrail.host.claude_code import read_event
from tests.support import require
from tests.support.editing import RUFF
from tests.support.sandbox import needs_sh
from tests.support.tracking import Claude, shell

pytestmark = needs_sh
FILES = {
    "a.py": "import os\nold_name=1\n",
    "source.txt": "old\n",
    "made.py": "old=[ 1 ]\n",
    "gen": 'echo "$(cat source.txt)=[ 1 ]" > "${1:-made.py}"\n',
    "other.py": "copied=1\n",
}
PATCH = "--- a/a.py\n+++ b/a.py\n@@ -1,2 +1 @@\n-import os\n old_name=1\n"
NEW_PATCH = "--- /dev/null\n+++ b/b.py\n@@ -0,0 +1,2 @@\n+x='a'\n+y=2\n"
REPLACE = "python3 - <<E\np='a.py'\ns=open(p).read()\nopen(p,'w').write(s.replace('old','young'))\nE"


def written(box, call):
    edits = reported(read_event(box.payload("PostToolUse.Bash", **call)), lambda path: path.endswith(".py"))
    return " ".join(sorted(edit.path.rpartition("/")[2] for edit in edits if edit.after not in (None, edit.before)))


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("cat > b.py <<'E'\nx=\"$a\"\nE", "b.py"),
        ("echo x=1 > b.py; printf 'y=2\\nz=3\\n' >> b.py", "b.py"),
        ("for n in b c; do echo x=1 > $n.py; done", "b.py c.py"),
        ("echo x=1 > tmp; mv tmp b.py", "b.py"),
        ("sed -i.bak s/old/young/ a.py", "a.py"),
        ("sed -i.bak 1d a.py", "a.py"),
        ("sed s/old/young/ a.py > tmp && mv tmp a.py", "a.py"),
        ("perl -pi -e s/old/young/ $(git ls-files | sed -n /^a/p)", "a.py"),
        ("find . -name '*.py' -exec sed -i.bak s/name/title/ {} +", "a.py"),
        ("sed -i.bak s/old/young/ a.py && git checkout -qb other && git commit -qam change", "a.py"),
        (f"git apply <<'E'\n{PATCH}{NEW_PATCH}E", "a.py b.py"),
        (REPLACE, "a.py"),
        ("sh gen b.py", ""),
        ("sh gen /dev/stdout > b.py", ""),
        ("sh gen /dev/stdout | tee -a a.py", ""),
        ("echo x=1 > b.py; sh gen b.py", ""),
        ("echo young > source.txt; sh gen /dev/stdout > made.py", ""),
        ("sed -i.bak s/old/young/ source.txt; sh gen; git add made.py", ""),
        ("python3 -c \"print({'a':1})\" > b.py", ""),
        ("python3 -c \"import json; json.dump({'a': 1}, open('b.py', 'w'), indent=8)\"", ""),
        ("cat other.py > b.py; cp other.py a.py", ""),
        ("mv a.py b.py", ""),
        ("git show HEAD:other.py > a.py", ""),
    ],
)
def test_what_a_command_wrote(box, command, expected):
    box.commit(FILES)
    claude = Claude(box)
    call = claude.begin(command)
    shell(box, command)
    claude.end(call)
    assert written(box, call) == expected


@pytest.mark.parametrize(
    "command", ["pytest", "./migrate", "sed -i s/colour/color/ *.py; pytest", "cat a.py; ./migrate"]
)
@pytest.mark.parametrize("saved", ["import os\nold_name=1\ndef half( ):\n", "import os\nold_name=1\nx=( 7 )\n"])
def test_what_the_user_saves_during_a_call(box, command, saved):
    box.commit(FILES)
    claude = Claude(box)
    call = claude.begin(command)
    box.write("a.py", saved)
    claude.end(call)
    assert written(box, call) == ""


def test_what_an_mcp_tool_was_given(box):
    box.commit(FILES)
    claude = Claude(box)
    call = claude.begin(tool="mcp__editor__insert", path="a.py", text='x="y"\n')
    shell(box, "echo 'x=\"y\"' >> a.py; sh gen b.py")
    claude.end(call)
    assert written(box, call) == "a.py"


@pytest.fixture
def claude(box):
    require("ruff")
    box.commit({**RUFF, **FILES})
    return Claude(box, hooks=("track_changes", "auto_format", "normalize_file"))


def test_text_that_a_program_writes_over_claudes_is_not_formatted(box, claude):
    for name in ("b.py", "c.py"):
        claude.write(name, "x=1\n")
        claude.run(f"sh gen {name}")
    claude.run("echo y=2 >> c.py", shown_as="echo y=2 >> c.py")
    claude.send("PostToolBatch")
    assert [(box.project / name).read_text() for name in ("b.py", "c.py")] == ["old=[ 1 ]\n", "old=[ 1 ]\ny = 2\n"]


def test_formatting_can_be_undone(box, claude):
    claude.write("b.py", "x=1\n")
    claude.send("PostToolBatch")
    assert (box.project / "b.py").read_text() == "x = 1\n"
    undo(box, "auto-format")
    assert (box.project / "b.py").read_text() == "x=1\n"


def test_normalizing_can_be_undone_and_stays_undone(box, claude):
    path = box.write("run.sh", "a\r\n")
    claude.send("FileChanged.change", file_path=str(path))
    assert path.read_bytes() == b"a\n"
    undo(box, "normalize-file")
    claude.send("FileChanged.change", file_path=str(path))
    assert path.read_bytes() == b"a\r\n"
    claude.send("FileChanged.change", file_path=str(box.write("run.sh", "b\r\n")))
    assert path.read_bytes() == b"b\n"


def undo(box, hook):
    [step] = [line.split()[0] for line in box.cli("history").stdout.splitlines() if hook in line]
    done = box.cli("undo", step, "--yes")
    assert not done.returncode, done
