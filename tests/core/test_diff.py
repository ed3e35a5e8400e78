import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from handrail.core import diff, textfile

texts = st.lists(st.sampled_from([b"a\n", b"b\n", b"c\n", b"\n", b"d\re\n"]), max_size=12).map(b"".join)


@given(texts, texts)
def test_all_hunks_together_give_the_new_text(old, new):
    old_lines, new_lines = textfile.lines(old), textfile.lines(new)
    assert diff.apply(old_lines, new_lines, diff.hunks(old_lines, new_lines)) == new


@given(texts, texts)
def test_an_untouched_line_is_found_where_it_moved(old, new):
    old_lines, new_lines = textfile.lines(old), textfile.lines(new)
    hunks = diff.hunks(old_lines, new_lines)
    for number, line in enumerate(old_lines):
        assert any(number in hunk.old for hunk in hunks) or new_lines[diff.moved(hunks, number)] == line


@pytest.mark.parametrize(
    ("before", "seen", "now", "rebased"),
    [
        ("a b c", "a X c", "a X c d", "a b c d"),
        ("a b c", "X Y a b c", "X Y a b Z", "a b Z"),
        ("a b c", "a X c", "a Y c", "a b c"),
        ("a b c", "a c", "a b c", "a b c"),
        ("f(a, b, c)", "f(X, b, c)", "f( X, b, c, )", "f(a, b, c)"),
    ],
    ids=["elsewhere", "shifted", "on the edit", "undone", "reformatted"],
)
def test_rebase(before, seen, now, rebased):
    def text(words):
        return "".join(f"{word}\n" for word in words.split()).encode()

    assert diff.rebase(text(before), text(seen), text(now)) == text(rebased)


@settings(deadline=None, max_examples=40)
@given(st.lists(st.tuples(texts, texts, st.integers(0, 9)), max_size=3), st.sampled_from([b"", b"end"]))
def test_git_applies_a_unified_diff(tmp_path_factory, parts, end):
    old, new = (b"".join(b"same\n" * part[2] + part[side] for part in parts) for side in (0, 1))
    path = tmp_path_factory.mktemp("patch") / "text"
    path.write_bytes(old + end)
    if lines := list(diff.unified(textfile.lines(old + end), textfile.lines(new))):
        patch = b"\n".join([b"--- a/text", b"+++ b/text", *lines, b""])
        subprocess.run(["git", "-c", "core.autocrlf=false", "apply"], input=patch, cwd=path.parent, check=True)
    assert path.read_bytes() == new


@pytest.mark.parametrize(
    ("base", "ours", "theirs", "merged"),
    [
        ("f|  a|g|  b", "f|  a|g|  b|  c", "f|  a", None),
        ("f|  a|g|  b", "f|  a|g|  b||  c", "f|  a", None),
        ("f|  a|g|  b", "f|  a|g|  b|h|  c", "f|  a", "f|  a|h|  c"),
        ("f|  a|  b", "f|  a|  b|  c", "f|  a", "f|  a|  c"),
        ("g|  b", "g|  c", "f|  b", "f|  c"),
        ("f|  a|g|  b||end", "f|  a|g|  b||  c|end", "f|  a||end", None),
        ("f|  a|# note|  b", "f|  a|# note|  c|  b", "f|  a|  b", "f|  a|  c|  b"),
        ("{|  new|}|{|  old|}", "{|  new|}|{|  mine|}", "{|  old|}", "{|  mine|}"),
    ],
)
def test_a_merge_never_moves_a_line_into_another_block(base, ours, theirs, merged):
    def text(lines):
        return lines and f"{lines}|".replace("|", "\n").encode()

    assert diff.merge(text(base), text(ours), text(theirs)) == text(merged)
    assert diff.merge(text(base), text(theirs), text(ours)) == text(merged)


def test_a_long_text_with_thousands_of_changes_gives_a_hunk_for_each():
    old = [b"line %d\n" % number for number in range(60_000)]
    new = [line if number % 3 else line.upper() for number, line in enumerate(old)]
    assert diff.hunks(old, new) == [(range(line, line + 1),) * 2 for line in range(0, 60_000, 3)]
