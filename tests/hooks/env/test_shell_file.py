import os
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from handrail.hooks.env.shell_file import is_settable, render
from handrail.hooks.env.source import EnvChanges


@settings(max_examples=60)
@given(st.text("'\"$`\\\n\r !#é", max_size=12).map(str.encode) | st.binary().filter(lambda data: b"\0" not in data))
def test_bash_reads_back_any_value(data):
    public, private = render(EnvChanges({"VALUE": os.fsdecode(data)}), {})
    assert all(line.isprintable() for line in public)
    script = "\n".join([*public, *private, 'printf %s "$VALUE"'])
    assert subprocess.check_output(["bash"], input=os.fsencode(script)) == data


@pytest.mark.parametrize(
    ("name", "value", "is_private"),
    [
        ("NODE_ENV", "test", False),
        ("PYTHONPATH", "src", False),
        ("SSH_AUTH_SOCK", "/", False),
        ("DB_PASSWORD", "x", True),
        ("DATABASE_URL", "postgres://app:" + "s3cr3tPw9@db/app", True),
        ("LONG", "x" * 5000, True),
    ],
)
def test_what_stays_out_of_the_process_list(name, value, is_private):
    public, private = render(EnvChanges({name: value}), {})
    assert (len(public), len(private)) == (not is_private, is_private)


@pytest.mark.parametrize(
    ("name", "value"), [("a.b", ""), ("1A", ""), ("É", ""), ("UID", "1"), ("A", "\0"), ("A", "x" * 200_000)], ids=len
)
def test_what_would_break_the_shell_is_refused(name, value):
    assert not is_settable(name, value)


@pytest.mark.parametrize(
    ("new", "front", "back"),
    [("a:b:c", "", ""), ("x:a:b:c:y:z", "x", "yz"), ("c:a:b", "c", ""), ("a:x:c", "x", ""), ("x:y", "xy", "")],
)
def test_a_path_becomes_additions(new, front, back):
    changes = EnvChanges.setting({"PATH": new}, {"PATH": "a:b:c"}, private=False)
    assert (changes.front, changes.back, changes.variables) == (list(front), list(back), {})
