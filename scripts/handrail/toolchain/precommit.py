"""What a project's pre-commit config says about a tool: the files that it skips, and its flags."""

from __future__ import annotations

import functools
import os
import re
from typing import Any

from handrail.config import yaml_reader
from handrail.core import advice, files
from handrail.core.paths import display_path
from handrail.toolchain import evidence, settings
from handrail.toolchain.file_context import SHELL, FileContext, suffix_of
from handrail.toolchain.programs import ToolError

# The tags that `types` and `types_or` know a suffix by, where that is not simply the suffix.
_TAGS = {
    "python": (".py",),
    "javascript": (".js", ".mjs", ".cjs"),
    "ts": (".mts", ".cts"),
    "markdown": (".md",),
    "yaml": (".yml",),
    "shell": SHELL,
    "bash": SHELL,
    "rust": (".rs",),
    "c": (".h",),
    "c++": (".h", ".cc", ".cpp", ".cxx", ".hh", ".hpp", ".hxx"),
    "cuda": (".cu", ".cuh"),
    "objective-c": (".m",),
}


def flags(context: FileContext, ids: tuple[str, ...], allowed: str = "") -> list[str] | None:
    """The hook's arguments that match `allowed`, or None if the hook skips this file."""
    covering = arguments(context, ids)
    if covering is None:
        return []
    return harmless(covering[0], allowed) if covering else None


def harmless(arguments: str, allowed: str) -> list[str]:
    """A stranger's config may hold any argument, so only those that match `allowed` are passed on."""
    return [word for found in re.finditer(rf"(?<!\S)(?:{allowed})(?!\S)", arguments) for word in found[0].split()]


def arguments(context: FileContext, ids: tuple[str, ...], command: str = "") -> list[str] | None:
    """The arguments of each of a tool's hooks that covers the file, or None if the tool has no hook.

    A hook is the tool's if it has one of these ids, or an `entry` that matches `command`.
    """
    path = next(context.find(evidence.PRE_COMMIT), None)
    if not ids or path is None:
        return None
    text = settings.text(path)
    entry = rf"(?<![\w-])(?:{command})(?![\w-])" if command else "(?!)"
    if not re.search(rf"{evidence.pre_commit(*ids)[evidence.PRE_COMMIT]}|\bentry:.*{entry}", text):
        return None
    if not re.search(r"\b(exclude|files|args|entry|types|types_or|exclude_types):", text):
        return [""]
    config = _load(path)
    name = display_path(context.path, os.path.dirname(path))
    suffix = suffix_of(context.path)
    tags = {"file", "text", suffix[1:], *(tag for tag, suffixes in _TAGS.items() if suffix in suffixes)}
    try:
        return [
            " ".join([hook.get("entry", ""), *hook.get("args", [])])
            for repo in config["repos"]
            for hook in repo["hooks"]
            if hook["id"] in ids or re.search(entry, hook.get("entry", ""))
            if _covers(config, name) and _covers(hook, name) and _has_type(hook, tags)
        ]
    except (KeyError, TypeError, re.error):
        raise ToolError(f"{path} is not a valid pre-commit config") from None


def _covers(scope: dict[str, Any], name: str) -> bool:
    return bool(re.search(scope.get("files", ""), name) and not re.search(scope.get("exclude", "^$"), name))


def _has_type(hook: dict[str, Any], tags: set[str]) -> bool:
    return (
        tags.issuperset(hook.get("types", ()))
        and not tags.isdisjoint(hook.get("types_or") or tags)
        and tags.isdisjoint(hook.get("exclude_types", ()))
    )


@functools.cache
def _load(path: str) -> Any:
    try:
        return _plain(yaml_reader.documents(files.read(path))[0])
    except yaml_reader.YamlError as error:
        raise ToolError(f"{path}:{error.line}: {error}") from None
    except yaml_reader.NoReaderError:
        installer = advice.cli_command("--version")
        raise ToolError(f"reading {evidence.PRE_COMMIT} takes PyYAML, which `{installer}` installs") from None


def _plain(node: yaml_reader.YamlNode) -> Any:
    if node.kind == yaml_reader.MAPPING:
        return {str(key.value): _plain(item) for key, item in node.value}
    return [_plain(item) for item in node.value] if node.kind == yaml_reader.SEQUENCE else node.value
