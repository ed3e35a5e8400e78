"""`if`, `case` and loops."""

from __future__ import annotations

from fnmatch import fnmatchcase

from handrail.shell import UNKNOWN, UnreadableError, expand, syntax
from handrail.shell.builtins import Jump

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handrail.shell.interp import Shell
    from handrail.shell.state import Status
    from handrail.shell.syntax import Node

MAX_ROUNDS = 1_000
_NOTHING = syntax.Sequence([])


def run(node: Node, shell: Shell) -> Status:
    if isinstance(node, syntax.If):
        return _if(node, shell)
    if isinstance(node, syntax.Case):
        return _case(node, shell)
    assert isinstance(node, (syntax.While, syntax.For))
    try:
        return _while(node, shell) if isinstance(node, syntax.While) else _for(node, shell)
    except Jump as jump:
        if jump.kind != "break":
            raise
        return jump.status


def _if(node: syntax.If, shell: Shell) -> Status:
    status = shell.test(node.condition)
    if status in ("ok", "failed"):
        return shell.run(node.then if status == "ok" else node.otherwise)
    if shell.missing_folder:
        cwd, shell.state.cwd = shell.state.cwd, shell.missing_folder
        shell.either([node.then])
        shell.state.cwd = cwd
        return shell.run(node.otherwise)
    shell.either([node.then, node.otherwise])
    return "likely"


def _case(node: syntax.Case, shell: Shell) -> Status:
    subject = expand.text(node.subject, shell)
    possible: list[Node] = []
    for place, (words, _, _) in enumerate(node.clauses):
        patterns = [expand.pattern(word, shell) for word in words]
        is_match = any(fnmatchcase(subject, pattern) for pattern in patterns)
        if is_match or UNKNOWN in subject + "".join(patterns):
            possible.append(_from_clause(node, place))
        if is_match:
            break
    else:
        possible.append(_NOTHING)
    if len(possible) == 1:
        return shell.run(possible[0])
    shell.either(possible)
    return "likely"


def _from_clause(node: syntax.Case, place: int) -> Node:
    bodies = []
    for _, body, falls_through in node.clauses[place:]:
        bodies.append(body)
        if not falls_through:
            break
    return syntax.Sequence(bodies)


def _while(node: syntax.While, shell: Shell) -> Status:
    previous = None
    for _ in range(MAX_ROUNDS):
        status = shell.test(node.condition)
        now = shell.stdin.text, vars(shell.state.copy())
        if status == "failed" or now == previous:
            return "ok"
        if status != "ok":
            shell.either([node.body, _NOTHING])
            return "likely"
        previous = now
        shell.run_until(("continue",), node.body)
    raise UnreadableError(f"a loop runs more than {MAX_ROUNDS:,} times")


def _for(node: syntax.For, shell: Shell) -> Status:
    for item in expand.fields(node.items, shell):
        shell.state.variables[node.name] = [item]
        shell.run_until(("continue",), node.body)
    return "likely"
