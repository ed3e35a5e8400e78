"""The program that reads YAML for a hook, in an interpreter that can see PyYAML. It imports nothing of handrail's."""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

MAX_NODES = 200_000  # a few aliases can stand for billions


def main() -> None:
    sys.path[:] = filter(None, sys.path)  # the empty entry is the working folder, where a yaml.py may lie in wait
    import itertools
    import json

    import yaml

    numbers = itertools.count()

    def plain(node: yaml.Node) -> list[Any]:
        if next(numbers) > MAX_NODES:
            raise RecursionError
        value = node.value
        if isinstance(node, yaml.MappingNode):
            value = [[plain(key), plain(item)] for key, item in value]
        elif isinstance(node, yaml.SequenceNode):
            value = [plain(item) for item in value]
        kind = node.tag.rpartition(":")[2] if isinstance(node, yaml.ScalarNode) else type(node).__name__
        return [kind, node.start_mark.line + 1, value]

    answer: dict[str, Any]
    try:
        answer = {"documents": [plain(node) for node in yaml.compose_all(sys.stdin.buffer.read(), yaml.SafeLoader)]}
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        answer = {"line": line, "problem": ", ".join(filter(None, (error.context, error.problem)))}
    except yaml.YAMLError as error:
        answer = {"line": 1, "problem": f"{str(error).splitlines()[0]}; save the file as UTF-8"}
    except RecursionError:
        answer = {"line": 1, "problem": "too large or too deeply nested"}
    print("\n" + json.dumps(answer))


if __name__ == "__main__":
    main()
