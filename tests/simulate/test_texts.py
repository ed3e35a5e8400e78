"""Each forecast is compared with what the command really leaves."""

import subprocess

import pytest

from handrail.simulate.texts import forecast
from handrail.simulate.trace import follow
from tests.support import require
from tests.support.sandbox import needs_sh

pytestmark = needs_sh
TEXT = "import os\n\ndef area(w, h):\n    return w * h  # a/b\n\nprint(area(1, 2), os.sep)\n"
DIFF = "--- a/a.py\n+++ b/a.py\n@@ -1,3 +1,3 @@\n-import os\n+import re\n \n def area(w, h):\n"


def foreseen(box, command):
    trace = follow(command, str(box.project), thorough=True)
    texts = forecast(trace, len(trace.commands), lambda path: path.endswith(".py"))
    return {path: then for path, (_, then) in texts.items()}


@pytest.mark.parametrize(
    "command",
    [
        "echo 'x = 1' >>a.py; printf '%s\\n' a b >b.py",
        "cat >a.py <<'EOF'\nprint('$HOME')\nEOF\n",
        "{ echo a; echo b; } | tee -a a.py",
        "cat a.py >b.py; echo x >>b.py",
        "echo x >t; mv t a.py; cp a.py b.py",
        "git mv a.py b.py && sed -i s/os/re/ b.py",
        "rm a.py",
        "sed -i 's/area/size/g; s|a/b|[&]|' a.py",
        "sed -i.bak -E -e 's/\\((\\w+), (\\w+)\\)/(\\2, \\1)/' -e '$d' a.py",
        "sed -i 's/\\<w\\>/width/;s/^[[:space:]]\\+/\\t/' a.py",
        "sed -i 's/area(\\(.\\),/area(\\1\\n,/' a.py",
        "sed -i '/^def/,/^$/d' a.py",
        "sed -i '2,4!d' a.py",
        "sed -i '1a import re' a.py",
        "sed -i '/return/i\\    w += 1\\n    h += 1' a.py",
        "sed -i '3,4c\\\npass' a.py",
        "find . -name '*.py' | xargs sed -i s/OS/re/I",
        "perl -pi -e 's/\\b(w|h)\\b/${1}_$&/g' a.py",
        "perl -0pi -e 's/def.*?\\n\\n//s' a.py",
        """python3 -c "open('a.py', 'a').write('x = 1')"; echo y >b.py""",
        """python3 - <<'EOF'
import re
from pathlib import Path
path = Path("a.py")
text = path.read_text()
for old, new in [("area", "size"), ("os", "re")]:
    assert old in text
    text = text.replace(old, new, 1)
path.write_text(text[: text.index("print")] + "pass")
with open("b.py", "w") as file:
    file.write(re.sub(r"\\d", "0", open("a.py").read()))
EOF""",
        f"git apply <<'EOF'\n{DIFF}EOF\n",
        f"cat >p.diff <<'EOF'\n{DIFF}EOF\ngit apply p.diff",
        f"patch -p1 <<'EOF'\n{DIFF}EOF\n",
    ],
)
def test_a_forecast_is_what_the_command_leaves(box, command):
    for program in {"perl", "patch"}.intersection(command.split()):
        require(program)
    box.commit({"a.py": TEXT})
    texts = {str(box.project / "a.py"): TEXT.encode(), **foreseen(box, command)}
    subprocess.run(["bash", "-ec", command], cwd=box.project, env=box.env, check=True, capture_output=True)
    left = {str(path): path.read_bytes() for path in box.project.glob("*.py")}
    assert {path: text for path, text in texts.items() if text is not None} == left


@pytest.mark.parametrize(
    "command",
    [
        "./generate >a.py",
        "grep -v os a.py >b.py",
        "sed -i 'N;s/\\n//' a.py",
        "sed -i 's/os/\\U&/' a.py",
        "sed -i s/os/re/ a.py; cat a.py >b.py",
        "perl -pi -e 's/os/$name/' a.py",
        "echo x >b.py; awk -i inplace 1 a.py",
        """python3 -c "import sys; open('a.py', 'w').write(sys.version)" """,
        """python3 -c "open('a.py', 'w').write('x'.__class__.__name__)" """,
        "mv folder other; echo x >>a.py",
    ],
)
def test_nothing_is_foreseen_unless_all_is(box, command):
    box.commit({"a.py": TEXT, "folder/c.py": ""})
    assert foreseen(box, command) == {}
