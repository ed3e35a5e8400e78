"""The guard must find in a Makefile the commands that `make -n` prints. Nothing runs a recipe."""

import subprocess

import pytest

from handrail.simulate.trace import follow
from tests.support import require

MAKEFILES = {
    "shell": "R := $(shell pwd)\nT != echo b\nx:\n\ttool $(R)/a $(T)",
    "foreach": "x:\n\ttool $(foreach d,a b,$(d)/build ${d}.log)",
    "call": "define two\ntool $(1)\n@tool $(2)\nendef\nx:\n\t$(call two,a,b)",
    "if": "A = 1\nx:\n\ttool $(if $(A),yes,no) $(if $(UNSET),yes,no)",
    "conditionals": "A = 2\nx:\nifeq ($(A),1)\n\ttool 1\nelse ifeq '$(A)' '2'\n\ttool 2\nelse\n\ttool 3\nendif",
    "nested": "ifndef UNSET\nifneq ($(CURDIR),)\nA = 1\nelse\nA = 2\nendif\nendif\nx:\n\ttool $(A)",
    "flavours": "A = 1\nB := $(A)\nC = $(A)\nA = 2\nA ?= 3\nA += 4\nx:\n\ttool $(B) $(C)",
    "pattern": "x: clean-a clean-b\nclean-%:\n\ttool $* $@",
    "default goal": "y:\n\ttool y\nx: y\n\ttool $< $^\n.DEFAULT_GOAL := x",
    "existing file": "x: a.txt\n\ttool x\na.txt:\n\ttool a",
}


@pytest.mark.parametrize("text", MAKEFILES.values(), ids=MAKEFILES)
def test_agrees_with_make(box, text):
    for name, content in {"Makefile": text + "\n", "a.txt": "", "b.txt": ""}.items():
        box.write(name, content)
    printed = subprocess.run([require("make"), "-sn"], cwd=box.project, capture_output=True, text=True, check=True)
    commands = follow("make", str(box.project), thorough=True).commands
    found = [command.argv for command in commands if command.argv[0] == "tool"]
    assert found == [line.split() for line in printed.stdout.splitlines()]


def test_both_sides_of_an_undecided_conditional_count(box):
    box.write("Makefile", "x:\nifeq ($(shell uname),Linux)\n\ttool a\nelse\n\ttool b\nendif\n")
    commands = follow("make", str(box.project), thorough=True).commands
    assert [command.argv[1] for command in commands if command.argv[0] == "tool"] == ["a", "b"]


@pytest.mark.parametrize("text", ["A = $(A) $(A)\nx:\n\ttool $(A)", "x:\n\ttool $(if $(", "define A\nelse\nifeq ("])
def test_a_broken_makefile_ends(box, text):
    box.write("Makefile", text)
    assert follow("make", str(box.project), thorough=True).effects == []
