import shlex
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from handrail.shell import UnreadableError
from handrail.shell.dialects import parse
from handrail.simulate.trace import follow

SNIPPETS = [
    "a; b & c && d || e | f |& g",
    "a &&\n  # why\n  b",
    "! a | b",
    "time -p { a; }",
    "if a; then b; elif c; then d; else e; fi > out",
    "for x in a b\ndo c; done",
    "for ((i = 0; i < 3; i++)); do a; done",
    "for x; do a; done",
    "while a; do b; done < <(c)",
    "case $x in (a|b) c;; d) ;& *) e\nesac",
    "x=$(case a in a) b;; esac)",
    "f() { a; }; function g { b; }; function h() ( c )",
    "[[ $a =~ ^(b|c)$ && -n $d ]]",
    "(( a > 1 )) && echo $(( (a + 1) * 2 ))",
    "((a; b) | c)",
    "echo $((a) | b)",
    "a=(1 2\n 3) b[0]=c d[$i]=e",
    "declare -a a=(1 2)",
    'echo ${a:-${b:-"c }"}} ${#a[@]} ${a//b/c} ${!a}',
    'echo "a $(b "c") `d`" $\'e\\\'f\' $"g"',
    "cat <<A <<-'B'\n$(a)\nA\n\t$(\n\tB",
    "echo \"$(cat <<'E'\nit's (odd\nE\n)\"",
    "a 2>&1 >>b &>c <<<d 3<>e >|f",
    "echo { } {a,b} a#b # c",
    "echo a\\\nb",
    "",
    "echo 'a",
    'echo "a',
    "echo $(a",
    "echo ${a",
    "a &&",
    "| a",
    "a;; b",
    "if a; then b",
    "for x in a; b; done",
    "case a in b) c",
    "(a",
    "a)",
    "{ a }",
    "done",
    "a > ",
    "f() a",
    "echo (a)",
]
TOKENS = [*"a1 \n;&|<>(){}[]'\"`$\\#=!*~,", "if ", "then ", "fi", "for ", " in ", "do ", "done", "case ", "esac", "<<"]


def is_accepted(text):
    try:
        parse(text)
    except UnreadableError:
        return False
    return True


@pytest.mark.parametrize("text", SNIPPETS)
def test_agrees_with_bash_on_what_is_valid(text):
    assert is_accepted(text) == (subprocess.run(["bash", "-n", "-c", text], capture_output=True).returncode == 0)


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("echo 'a", "a ' is not closed on line 1"),
        ("if a; then\nb", "`fi` is missing on line 2"),
        ("$(" * 5000 + ")" * 5000, "nested more than 40 deep"),
        ("$a" * 200_000, "more than 100,000 words"),
        ("a " * 200_000, "more than 10,000 arguments"),
        ("a;" * 200_000, "more than 10,000 commands"),
        ("a" * 3_000_000, "longer than 2,000,000 characters"),
    ],
    ids=["quote", "keyword", "depth", "words", "arguments", "commands", "size"],
)
def test_names_the_problem(text, problem):
    with pytest.raises(UnreadableError, match=problem):
        parse(text)


@settings(max_examples=1500)
@given(st.lists(st.sampled_from(TOKENS), max_size=25).map("".join) | st.text())
def test_any_text_is_followed(text):
    assert all(command.argv for command in follow(text, "/nowhere").commands)


@given(st.lists(st.text().filter(lambda text: "\0" not in text), max_size=5))
def test_quoting_round_trips(words):
    command = follow(shlex.join(["show", *words]), "/nowhere").commands[0]
    assert command.argv == ["show", *words]
