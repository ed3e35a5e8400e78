"""Compare our Bash parser with two others: `python3 dev/compare_parser.py COMMANDS.jsonl`.

`bash -n` says what is valid, and tree-sitter-bash (needs `tree-sitter` and `tree-sitter-bash`) which programs are run.
"""

import json
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import tree_sitter
import tree_sitter_bash

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "scripts"))

from handrail.shell import UnreadableError, syntax
from handrail.shell.dialects import parse

# tree-sitter gives these nodes of their own.
NOT_PROGRAMS = {"", "[", "[[", "((", "let", "time", "unset", "export", "local", "declare", "typeset", "readonly"}


def ours(value: object) -> Iterator[str]:
    if isinstance(value, syntax.Simple) and value.words:
        yield syntax.literal(value.words[0])
    children = value if isinstance(value, (list, tuple)) else getattr(value, "__dict__", {}).values()
    for child in children:
        yield from ours(child)


def theirs(node: tree_sitter.Node) -> Iterator[str]:
    if node.type == "command":
        words = [child.children[0] if child.type == "command_name" else child for child in node.named_children]
        names = [word.text.decode() * (word.type == "word") for word in words if word.type != "variable_assignment"]
        yield from [name for name in names if name != "time"][:1]
    for child in node.children:
        yield from theirs(child)


def main(path: str) -> None:
    other = tree_sitter.Parser(tree_sitter.Language(tree_sitter_bash.language()))
    tally: Counter[str] = Counter()
    for line in Path(path).read_bytes().splitlines():
        command = json.loads(line)["command"]
        try:
            found = Counter(name for name in ours(parse(command)) if name not in NOT_PROGRAMS)
        except UnreadableError:
            is_valid = not subprocess.run(["bash", "-n"], input=command.encode(), capture_output=True).returncode
            outcome = "refused by us alone" if is_valid else "refused by both"
        else:
            tree = other.parse(command.encode()).root_node
            expected = Counter(name for name in theirs(tree) if name not in NOT_PROGRAMS)
            outcome = "tree-sitter cannot parse" if tree.has_error else "same" if found == expected else "different"
        tally[outcome] += 1
        if outcome in ("different", "refused by us alone"):
            print(outcome, repr(command[:300]))
    print(dict(tally))


if __name__ == "__main__":
    main(sys.argv[1])
