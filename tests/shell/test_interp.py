"""The arguments that we work out, against those that Bash and zsh really pass."""

import os
import subprocess

import pytest

from handrail.shell import UNKNOWN
from handrail.simulate.trace import follow
from tests.support import require

SCRIPTS = [
    r"""show a\ b 'c d' "e $HOME" $'f\tg' ''""",
    "show ~ ~/a '~' a~ x=~",
    "show {a,b}{1..3} {c} {d,{e,f}} '{g,h}' {01..03} {c..a} x{,y}",
    "show *.py '*.py' sub/* .h* *.none ?.py [ab].py [!a].py */",
    "shopt -s nullglob dotglob; show *.none *",
    "set -f; show *",
    "show **/*.txt **/*.py; shopt -s globstar; show **/*.py sub/**",
    'x="a  b"; show $x "$x" p$x"q" $x$x',
    'x="*.py"; show $x "$x"',
    'x=; show $x "$x" ${x:-d} ${x-d} "${x:+e}"',
    "IFS=,; x=a,b; show $x",
    "x=dir/name.tar.gz; show ${x#*/} ${x##*.} ${x%.*} ${x%%.*} ${x/a/b} ${x//a/b} ${x^^} ${x:4:4}",
    "show ${y:=d} $y",
    'a=(1 "2 3"); a+=(4); show "${a[@]}" "${a[*]}" ${a[@]} $a',
    'set -- a "b c" d; show "$@" $# "$2" "${@:2}"; shift; show "$*"',
    'f() { local x=1; show $x "$@"; }; x=0; f a b; show $x',
    "x=1; (x=2); x=3 true; x=4 | true; show $x",
    'show "$(echo a b)" $(printf "%s\\n" c d) `echo e` "$(basename a/b.py .py)" "$(dirname a/b)"',
    "cd sub; show * $PWD; cd - >/dev/null; pushd sub >/dev/null; popd >/dev/null; show $PWD",
    "for x in a b c; do [ $x = b ] && continue; show $x; done",
    "for x in a b; do show $x; break; done",
    'set -- -a 1 b; while [ $# -gt 0 ]; do case $1 in -a) show $2; shift;; *) show "$1";; esac; shift; done',
    'set -- -a -b 1 c; while getopts ab: o; do show $o; done; shift $((OPTIND - 1)); show "$@"',
    'printf "a b c\\nd\\n" | while read -r x y; do show "$x" "$y"; done',
    "true || show a; false && show b || show c; ! true || show d",
    "if [ -f a.py ]; then show a; else show b; fi; [[ -d a.py || abc == a* ]] && show c",
    "case b in a) show 1;; b) show 2;& c) show 3;; *) show 4;; esac",
    "trap 'show $x' EXIT; x=late; show first",
    "set -e; show a; false; show b",
    "eval 'show a; x=1'; show $x",
    "export x=1; y=2; z=3 bash -c 'show $x ${y:-none} $z $1' _ 4",
    "echo a b | xargs show c; printf 'd e\\n' | xargs -I{} show {}.f",
    "find sub -type f -exec show {} +",
    "cat > /dev/null <<E\n$(show a) \\$(show b)\nE",
]


# One script a line.
ZSH_SCRIPTS = r"""
x="a  b"; show $x "$x" p$x ${=x} $=x $(echo a '*.py')
x="*.py"; e=; show $x $~x ${~x} $e "$e" ${e:-d}
a=(1 "2 3" 4); a+=5; show $a "$a" "${a[@]}" $a[1] ${a[-1]} $a[2,3] $#a ${#a} x${a}y "$a[2]"
a=(one); s=one; i=1; show $a[1] $s[1] $s[2,-1] $a[i] $a[$i] $#s
a=(sub .); show ${^a}/*.*(N) ${a:#sub} "${(@)a}" ${(j:,:)a} ${(O)a} ${(U)a}
x=dir/name.tar.gz; show $x:h ${x:t} $x:r ${x:e} ${x:t:r} ${${x:t}%%.*} $x:u ${x:a} "$x:h/y" ${x:s/a/b/} ${x:gs/a/b}
x=a,b; show ${(s:,:)x} ${(f)"$(print -l c 'd e')"} "${(@f)$(print -l f g)}"
set -- a "b c"; show $@ $* "$@" "$*" $# $2 ${@[2]} ${@:2}
show *.none; show b *.py
show *.none && show a || show b
(for f in *.none; do show $f; done; show inside); show after
eval 'echo *.none; show inside'; show after
setopt NULL_GLOB; show a *.none; unsetopt null_glob nomatch; show *.none
setopt no_nomatch globdots; show *.none *
setopt sh_word_split; x="a b"; show $x
noglob show *.py; nocorrect show *.py; =show a
show **/*.txt **/*(.) ** sub/**/ *(/) *(^/) *(D.) *.none(N) sub/*(:t:r) *.py(On[1]) *([2,-1])
show (a|b).py *.(py|txt) sub/(c*|x) 'a.py'(N) '(a|b)' log<2-10> log<->
setopt extendedglob; show ^*.py ^(a.py|sub) *.py~a* sub/^x **/*~sub/*
show a >! out; show b >>! out &>| other
for x (a b) show $x; for x in c d; show $x; for x (e) { show $x }; foreach x (f g); show $x; end
if [[ -f a.py ]] { show a } else { show b }; if [[ a == c ]] { show c } elif true; then show d; fi
{ show a } always { show b }; () { show $1 } c; f() show $1; f d; {show e}; repeat 1 show f
echo a b | read x y; show $x $y; print -r -- c d | read -A z; show $z
set -- a b; while [[ $# -gt 0 ]] { show $1; shift }
case a.py in (*.txt|*.py) show a;; *) show b;; esac; [[ -f a.py && -d sub ]] && show c
local -a a; a=(x y); f() { local a=(z); show $a }; f; show $a
show {a,b}{1..2} ~/x "a[1]" {} @{u} HEAD^ a#b; find sub -type f -exec show {} \;
bash -c 'x="a b"; show $x'; zsh -fc 'x="a b"; show $x'
""".strip().splitlines()


@pytest.mark.parametrize(
    ("shell", "script"), [*(("bash", script) for script in SCRIPTS), *(("zsh", script) for script in ZSH_SCRIPTS)]
)
def test_arguments_are_those_of_the_real_shell(box, shell, script):
    for name in ("a.py", "b.py", ".hidden", "sub/c d.txt", "log1", "log10"):
        box.write(name)
    record = box.tmp / "calls"
    show = box.tmp / "show"
    show.write_text(f"#!/bin/sh\nprintf '%s\\037' \"$@\" >> '{record}'; printf '\\036' >> '{record}'\n")
    show.chmod(0o755)
    environment = {**box.env, "LC_ALL": "C", "PATH": f"{box.tmp}{os.pathsep}{box.env['PATH']}"}
    subprocess.run([require(shell), "-c", script], cwd=box.project, env=environment)

    commands = follow(script, str(box.project), shell, thorough=True).commands

    expected = [call.split("\x1f")[:-1] for call in record.read_text().split("\x1e")[:-1]]
    assert [command.argv[1:] for command in commands if command.argv[0] == "show"] == expected


@pytest.mark.parametrize(
    "script",
    [
        "show $NOT_SET_ANYWHERE",
        "show $(some-program)",
        "show $((1 + 1))",
        "if some-program; then x=a; else x=b; fi; show $x",
        "x=1; sh -c 'show $x'",
        "show " + "{a,b}" * 40,
    ],
)
def test_what_cannot_be_worked_out_is_unknown(box, script):
    assert follow(script, str(box.project), thorough=True).commands[-1].argv == ["show", UNKNOWN]


@pytest.mark.parametrize(
    "script",
    [
        "grep -q a b && exit 0; show",
        "grep -q a b && true && exit; show",
        "grep -q a b && { echo found; exit; }; show",
        "grep -q a b && true || show",
        "for name in a b; do grep -q a $name && continue; show; done",
        "for name in a b; do grep -q a $name && break; show; done",
        "has() { grep -q a b && return 0; return 1; }; has && show",
        "has() { grep -q a b && return 0; return 1; }; has || show",
        "has() { if grep -q a b; then return 0; fi; false; }; if has; then show; fi",
        "lacks() { if grep -q a b; then return 1; fi; return 0; }; lacks || show",
        "(grep -q a b && exit 0; exit 1) && show",
        "sh -c 'grep -q a b && exit 0; exit 1' && show",
    ],
)
def test_a_jump_that_may_not_be_taken_hides_nothing(box, script):
    assert ["show"] in [command.argv for command in follow(script, str(box.project), thorough=True).commands]
