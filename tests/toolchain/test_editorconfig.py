import pytest

from handrail.toolchain.editorconfig import EditorConfigError, matches, properties


@pytest.mark.parametrize(
    ("glob", "named", "others"),
    [
        ("*", "a .env x/y", ""),
        ("*.sh", "a.sh x/y/a.sh", "a.shx a.sh/b"),
        ("/a.sh", "a.sh", "x/a.sh"),
        ("lib/*.js", "lib/a.js", "lib/x/a.js x/lib/a.js"),
        ("lib/**.js", "lib/a.js lib/x/a.js", "a.js"),
        ("a/**/z", "a/z a/b/c/z", "a/bz"),
        ("*.{js,{c,h}pp}", "a.js a.hpp", "a.pp"),
        ("*.{js, ts}", "a.js a.ts", "a.c"),
        ("{Makefile,*.mk,x/y}", "Makefile a.mk x/y", "y"),
        ("a{,b}", "a ab", "abb"),
        ("{single}", "{single}", "single"),
        ("f{3..12}", "f3 f12", "f2 f13 f03"),
        ("[a-c]?[!x]", "b1y", "d1y b1x b/y"),
        (r"\*.a", "*.a", "b.a"),
        ("*a" * 40 + "b", "a" * 50 + "b", "a" * 50),
    ],
)
def test_globs(glob, named, others):
    assert [path for path in f"{named} {others}".split() if matches(glob, path)] == named.split()


def test_nearer_files_and_later_sections_win(box):
    box.write(box.home / ".editorconfig", "[*]\nabove_root = 1\n")
    box.write(".editorconfig", "root = true\n[*]\na = far\nb = far\nc = far\n")
    box.write("sub/.editorconfig", "[*]\na = early\nb = unset\n[*.sh]\na = late\n[*.py]\na = other\n")
    assert properties(str(box.project / "sub/x.sh")) == {"a": "late", "b": "unset", "c": "far"}


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff[*.sh]\r\nend_of_line=crlf\r\n",
        "[*.sh]\rend_of_line = crlf",
        "  [*.[sS]h]  # scripts [all]\n\tEnd_Of_Line = CRLF ; why\n# end_of_line = lf\n",
        '[*.sh]\nend_of_line: "crlf"\nstray words\n',
    ],
)
def test_as_people_save_it(box, text):
    box.write(".editorconfig", text)
    assert properties(str(box.project / "x.sh")) == {"end_of_line": "crlf"}


def test_utf16_is_named_as_the_cause(box):
    box.write(".editorconfig", "[*]\n".encode("utf-16"))
    with pytest.raises(EditorConfigError, match="UTF-8"):
        properties(str(box.project / "x.sh"))
