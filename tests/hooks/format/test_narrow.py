import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from handrail.core import diff
from handrail.hooks.format.narrow import formatted, smallest_changes
from handrail.toolchain.programs import ToolFailedError
from tests.support import require

COMMANDS = {".py": ["ruff", "format", "--isolated", "-"], ".js": ["biome", "format", "--stdin-file-path=a.js"]}
lines = st.lists(st.sampled_from([b"a\n", b"f(a,\n", b"b)\n", b"f(\n", b"  a, b\n", b")\n", b"\n"]), max_size=10)


@given(lines, lines)
def test_all_changes_together_give_the_formatted_text(old, new):
    assert diff.apply(old, new, smallest_changes(old, new)) == b"".join(new)


@pytest.mark.parametrize(
    ("suffix", "before", "edited", "expected"),
    [
        pytest.param(
            ".py",
            "a=1\nf(a,\n  b,\n  c)\nz=1\n",
            "a=1\nf(a,\n  B,\n  c)\nz=1\n",
            "a=1\nf(a, B, c)\nz=1\n",
            id="a whole statement",
        ),
        pytest.param(
            ".py",
            "a=1\nf(a,\n  b,\n  c)\n",
            "a=1\nf(a,\n  c)\n",
            "a=1\nf(a, c)\n",
            id="a line deleted from a statement",
        ),
        pytest.param(
            ".py",
            "a=1\ndef f( x ):\n    y=x\n",
            "a=1\ndef f( x,z ):\n    y=x\n",
            "a=1\ndef f(x, z):\n    y=x\n",
            id="a header without its body or blank lines",
        ),
        pytest.param(
            ".py",
            "a=1\n\n\ndef f():\n    pass\n\n\nb=2\n",
            "a=1\n\n\n\n\nb=2\n",
            "a=1\n\n\nb=2\n",
            id="the gap that a deletion leaves",
        ),
        pytest.param(
            ".py", "a=1\n", "a=1\ndef f( ): pass\n", "a=1\n\n\ndef f():\n    pass\n", id="a function added at the end"
        ),
        pytest.param(".py", "a=1\nb=1\nc=1\n", "a=2\nb=1\nc=2\n", "a = 2\nb=1\nc = 2\n", id="two places"),
        pytest.param(
            ".py",
            "if a:\n  b=1\n  c=1\n",
            "if a:\n  b=1\n  c=2\n",
            "if a:\n  b=1\n  c=2\n",
            id="a block with its own indent",
        ),
        pytest.param(
            ".py",
            "x = f(1,\n      2,)\n\ny=2\n",
            "x = f(1,\n      2,)\n\nn=0\ny=2\n",
            "x = f(1,\n      2,)\n\nn = 0\ny=2\n",
            id="after a statement that would be rewrapped",
        ),
        pytest.param(".py", "a=1\nb=(\n", "a=1\nb=( )\n", "a=1\nb = ()\n", id="a syntax error mended"),
        pytest.param(
            ".js",
            "it('a', () => {\n\tf( 1 )\n\tg( 1 )\n})\n",
            "it('a', () => {\n\tf( 1 )\n\tg( 2 )\n})\n",
            "it('a', () => {\n\tf( 1 )\n\tg(2);\n})\n",
            id="one statement of a callback",
        ),
        pytest.param(
            ".js",
            "f(1,\n  2)\ng( 1 )\n",
            "f(1,\n  3)\ng( 1 )\n",
            "f(1, 3);\ng( 1 )\n",
            id="a wrapped call",
        ),
        pytest.param(
            ".js",
            "if (a) {\n    f()\n    g()\n}\n",
            "if (a) {\n    f()\n    h()\n}\n",
            "if (a) {\n    f()\n    h()\n}\n",
            id="a block of spaces where the formatter wants tabs",
        ),
    ],
)
def test_in_an_untidy_file(box, suffix, before, edited, expected):
    def format_text(text):
        done = subprocess.run(COMMANDS[suffix], input=text, cwd=box.project, capture_output=True)
        if done.returncode:
            raise ToolFailedError
        return done.stdout

    require(COMMANDS[suffix][0])
    assert formatted(before.encode(), edited.encode(), suffix, format_text).decode() == expected


def test_a_part_that_the_formatter_reads_as_another_program_is_not_kept():
    def sort_lines(text):
        return b"".join(sorted(text.splitlines(keepends=True)))

    assert formatted(b"c\nb\nx\n", b"c\nb\na\n", ".txt", sort_lines) in (b"c\nb\na\n", b"a\nb\nc\n")


def run(suffix):
    return lambda text: subprocess.check_output(COMMANDS[suffix], input=text)


@pytest.mark.parametrize("suffix", COMMANDS)
@pytest.mark.parametrize("separator", [",", ",\n"], ids=["one long line", "one long statement"])
@pytest.mark.parametrize("times", [1, -1], ids=["once", "everywhere"])
def test_formatting_never_dwarfs_the_edit(suffix, separator, times):
    require(COMMANDS[suffix][0])
    row = "f({})".format(",".join(f"'a long value {number}'" for number in range(9)))
    before = "a=1\nb=1\nrows=g({})\n".format(separator.join(f"[{row},old,{number}]" for number in range(100))).encode()
    edited = before.replace(b"old", b"young", times).replace(b"a=1", b"a=2")
    result = formatted(before, edited, suffix, run(suffix))
    assert result.startswith(b"a = 2")
    assert result.partition(b"rows")[2] == edited.partition(b"rows")[2]


def test_a_long_line_that_claude_wrote_is_formatted_in_an_untidy_file():
    require("ruff")
    line = "rows = [{}]\n".format(",".join(f"name{number}" for number in range(100))).encode()
    assert formatted(b"a=1\n", b"a=1\n" + line, ".py", run(".py")) == b"a=1\n" + run(".py")(line)
