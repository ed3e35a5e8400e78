import pytest

from handrail.hooks.lint.compare import EditedText, introduced
from handrail.toolchain.checkers.base import Finding


def findings(*rows):
    return [Finding("a", int(line), code, message) for line, code, message in (row.split(" ", 2) for row in rows)]


@pytest.mark.parametrize(
    ("before", "old", "after", "now", "new"),
    [
        ("a b", ["2 E x"], "n a b", ["3 E x"], []),
        ("a b", ["2 E x"], "n a b", ["1 E x", "3 E x"], ["1 E x"]),
        ("a b", ["2 E x"], "a B", ["2 E x"], []),
        ("a b", ["2 E x"], "a B", ["2 E y"], ["2 E y"]),
        ("a b c d", ["1 E x"], "b c d a", ["4 E x"], []),
        ("a b c", ["1 E x"], "A b c n", ["4 E x"], ["4 E x"]),
        ("a b", ["2 E see line 1"], "n a B", ["3 E see line 2"], []),
        ("a b", ["2 E Old has no x"], "A b", ["2 E New has no x"], []),
        ("a b", ["2 E x is unset"], "n a b", ["1 E x is unset"], []),
        ("a b", ["1 syntax x"], "A b", ["1 E x", "2 E y"], ["1 E x"]),
    ],
    ids=[
        "shifted",
        "a second one of a kind",
        "on a rewritten line",
        "another on a rewritten line",
        "moved",
        "mended here and made again there",
        "naming another line",
        "naming something renamed",
        "made at the first use",
        "hidden by a syntax error",
    ],
)
def test_introduced(before, old, after, now, new):
    change = EditedText(*("".join(f"{line}\n" for line in text.split()).encode() for text in (before, after)))
    assert introduced(findings(*old), findings(*now), {"a": change}) == findings(*new)
