"""YAML for hooks, which start without site packages. PyYAML is imported only when there is a file to read."""

import glob
import importlib
import itertools
import os
import site
import sys
from typing import Any, NamedTuple

from handrail.core.paths import state_path

MAPPING = "MappingNode"
SEQUENCE = "SequenceNode"
MAX_NODES = 200_000  # a few aliases can stand for billions


class YamlNode(NamedTuple):
    """A mapping of (key, value) pairs, a sequence, or a scalar as it was typed, whose kind is its YAML type."""

    kind: str
    line: int
    value: Any


class YamlError(Exception):
    def __init__(self, line: int, problem: str) -> None:
        super().__init__(problem)
        self.line = line


class NoReaderError(Exception):
    """PyYAML is not installed."""


def documents(data: bytes, *, any_tags: bool = False) -> list[YamlNode]:
    yaml, numbers = _import_pyyaml(), itertools.count()

    def plain(node: Any) -> YamlNode:
        if next(numbers) > MAX_NODES:
            raise RecursionError
        # In a config, `!keep.txt` would otherwise pass for an empty text.
        if not node.tag.startswith("tag:yaml.org,") and not any_tags:
            raise yaml.MarkedYAMLError(problem=f"YAML takes {node.tag} for a tag", problem_mark=node.start_mark)
        line = node.start_mark.line + 1
        if isinstance(node, yaml.MappingNode):
            return YamlNode(MAPPING, line, [(plain(key), plain(item)) for key, item in node.value])
        if isinstance(node, yaml.SequenceNode):
            return YamlNode(SEQUENCE, line, [plain(item) for item in node.value])
        return YamlNode(node.tag.rpartition(":")[2], line, node.value)

    try:
        return [plain(node) for node in yaml.compose_all(data, yaml.SafeLoader)]
    except yaml.MarkedYAMLError as error:
        raise _explained(error) from None
    except yaml.reader.ReaderError as error:
        line = data.count(b"\n", 0, error.position) + 1
        raise YamlError(line, "found a character that is not text. Save the file as UTF-8") from None
    except RecursionError:
        raise YamlError(1, "too large or too deeply nested") from None


def installed_folders() -> list[str]:
    """Where `installer` has put PyYAML. Without its compiled part it runs on any Python, so each of them serves."""
    packages = glob.glob(os.path.join(glob.escape(state_path("libraries")), "*", "yaml"))
    return [os.path.dirname(package) for package in packages]


def _import_pyyaml() -> Any:
    """From this Python's packages, without running their .pth files, or else from those that handrail installed."""
    usual = sys.path[:]
    sys.path += [*_site_packages(), *installed_folders()]
    importlib.invalidate_caches()  # it may have been installed since the last try
    try:
        import yaml
    except ImportError:
        raise NoReaderError from None
    finally:
        sys.path[:] = usual
    return yaml


def _site_packages() -> list[str]:
    environment = os.path.dirname(os.path.dirname(sys.executable))  # under -S, `site` does not see a virtual one
    if not os.path.isfile(os.path.join(environment, "pyvenv.cfg")):
        return [site.getusersitepackages(), *site.getsitepackages()]
    library = "Lib" if sys.platform == "win32" else f"lib/python{sys.version_info.major}.{sys.version_info.minor}"
    return [os.path.join(environment, library, "site-packages")]


def _explained(error: Any) -> YamlError:
    """PyYAML's account of an error, with the remedy for the slips that people make most."""
    problem = ", ".join(filter(None, (error.context, error.problem)))
    # Something that is never finished, such as a quoted text, is best shown where it begins.
    is_unfinished = any(sign in problem for sign in ("stream end", "end of stream", "could not find expected"))
    mark = (is_unfinished and error.context_mark) or error.problem_mark
    if "\xa0" in error.problem_mark.buffer:
        problem += ". The file holds no-break spaces, as text from a web page may: replace them with plain ones"
    elif r"'\t'" in problem:
        problem += ". Use spaces, not tabs"
    elif "escape" in problem:
        problem += ". Put a value with backslashes in single quotes"
    elif any(sign in problem for sign in ("alias", "anchor", "tag", "any token", "mapping values", "'<scalar>'")):
        problem += ". Check the indent, and put quotes around a value that holds `: ` or starts with * ! { [ or @"
    return YamlError(mark.line + 1, problem)
