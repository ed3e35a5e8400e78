import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from handrail.core.textfile import BOM
from handrail.hooks.normalize.style import Style

LF = {"line_ending": b"\n"}
CRLF = {"line_ending": b"\r\n"}
TABLE = {"line_ending": b"\n", "is_table": True, "trim": True, "final_newline": True}

endings = st.sampled_from([b"", b"\n", b"\r\n"])
styles = st.builds(
    Style,
    line_ending=endings,
    final_newline=st.booleans(),
    trim=st.booleans(),
    bom=st.none() | st.booleans(),
    is_table=st.booleans(),
    is_shell=st.booleans(),
)
pieces = [b"a", b" ", b"\t", b"\r", b"\n", b"\r\n", b'"', b",", b"\\", b"\xe9", BOM]
texts = st.lists(st.sampled_from(pieces), max_size=16).map(b"".join)


@pytest.mark.parametrize(
    ("style", "before", "after"),
    [
        (LF, b"a\r\nb\nc\r\r\nd", b"a\nb\nc\nd"),
        (LF, b"printf 'a\rb'\r\n", b"printf 'a\rb'\n"),
        (LF, BOM + b"caf\xe9 \r\n", BOM + b"caf\xe9 \n"),
        (LF, b"\x1b[1m\x0c\r\n", b"\x1b[1m\x0c\n"),
        (CRLF, b"a\r\nb\n", b"a\r\nb\r\n"),
        ({"final_newline": True}, b"a\r\nb", b"a\r\nb\r\n"),
        ({"final_newline": True}, b"", b""),
        ({"trim": True}, b"a \t\r\n  \nb ", b"a\r\n\nb"),
        ({"trim": True}, b"echo a\\ \nrm b\n", b"echo a\\ \nrm b\n"),
        ({"bom": False}, BOM + b"a", b"a"),
        ({"bom": True}, b"a", BOM + b"a"),
        ({"bom": True}, b"caf\xe9", b"caf\xe9"),
        (TABLE, b'1,"a \r\n""b""\r\n"\r\n2,c', b'1,"a \r\n""b""\r\n"\n2,c\n'),
        (TABLE, BOM + b'"a\r\nb";"c\r\nd"\r\n', BOM + b'"a\r\nb";"c\r\nd"\n'),
        (TABLE, b'5" disk,1\r\n3" disk,2\r\n', b'5" disk,1\n3" disk,2\n'),
        (TABLE, b"a\t\t\r\n", b"a\t\t\n"),
    ],
)
def test_forms(style, before, after):
    assert Style(**style).apply(before) == after


@pytest.mark.parametrize(
    "script",
    [
        b"cat <<E\nGET /\r\n\r\nE\n",
        b"cat <<E\nGET /\r\nE",
        b"cat <<A <<-B\na\r\nA\n\tb\r\n\tB\nc\n",
        b"printf 'GET /\r\nHost: a\r\n' | nc a\n",
        b'KEY="a\r\nb"\n',
        b"cat <<E\nplain\nE\n",
    ],
)
def test_a_carriage_return_that_is_data_stays_however_the_script_was_saved(script):
    style = Style(**LF, is_shell=True)
    assert style.apply(script) == script
    assert style.apply(b"pasted\r\nown\n" + script) == b"pasted\nown\n" + script
    assert style.apply(script.replace(b"\n", b"\r\n")) == script


@pytest.mark.parametrize(
    "data", [b'a\r\n"open\r\nstill', b'1,a;"b\r\n2,"c\r\nd"\r\n', b'1,"a\\"b\r\nc"\r\n', b'a\r"b\r\nc"\r']
)
def test_a_table_in_an_odd_dialect_is_left_alone(data):
    assert Style(**TABLE).apply(data) == data


@pytest.mark.parametrize(
    "data",
    [b"\x89PNG\r\n\x1a\n\0\0", "a\r\n".encode("utf-16"), "a\r\n".encode("utf-16-be"), b"%PDF-1.4\r\n", b"\x01\x02\r\n"],
)
def test_what_is_no_text_is_left_alone(data):
    assert Style(**LF, final_newline=True, bom=False).apply(data) == data


@settings(max_examples=1500)
@given(styles, texts)
def test_it_is_idempotent_and_changes_only_white_space(style, data):
    once = style.apply(data)
    assert style.apply(once) == once
    assert b"".join(once.replace(BOM, b"").split()) == b"".join(data.replace(BOM, b"").split())


@given(texts)
def test_no_policy_no_change(data):
    assert Style().apply(data) == data


@given(st.lists(st.lists(st.text('a ,;\t"\r\n', max_size=5), min_size=1, max_size=3)), st.sampled_from(",;\t"), endings)
def test_a_table_keeps_its_cells(rows, delimiter, ending):
    written = io.StringIO()
    csv.writer(written, delimiter=delimiter).writerows(rows)
    data = Style(**{**TABLE, "line_ending": ending}).apply(written.getvalue().encode())
    assert list(csv.reader(io.StringIO(data.decode(), newline=""), delimiter=delimiter)) == rows
