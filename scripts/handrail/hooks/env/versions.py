"""The installed versions of tools that the project asks for, and its npm programs. No version manager is run."""

from __future__ import annotations

import os
import re
import sys

from handrail.core import files
from handrail.hooks.env.source import EnvChanges, Source, nearest, small_text, user_folder

MAX_ALIAS_STEPS = 5

# In one folder, an earlier file overrides a later one.
_PIN_FILES = (
    *(".mise.local.toml", "mise.local.toml", ".mise.toml", "mise.toml", ".mise/config.toml", "mise/config.toml"),
    *(".config/mise.toml", ".config/mise/config.toml", ".tool-versions"),
)
_PRERELEASE = r"\d(?:a|b|rc)\d|-(?:alpha|beta|rc|pre|dev)"
_ASDF_NAMES = {"node": "nodejs", "go": "golang"}
_MISE_NAMES = {asdf: mise for mise, asdf in _ASDF_NAMES.items()}


def find_programs(folders: list[str], project: str) -> list[Source]:
    """Every `node_modules/.bin` on the way up, as `npm run` has them. The nearest comes last, and so wins."""
    sources = []
    for folder in reversed(folders):
        modules = os.path.join(folder, "node_modules")
        if os.path.isdir(programs := os.path.join(modules, ".bin")):
            sources.append(Source("npm programs of", modules, EnvChanges(front=[programs])).unless_shipped(project))
    return sources


def find_versions(folders: list[str]) -> list[Source]:
    """For each tool, the version that the nearest file pins."""
    pins: dict[str, tuple[list[str], str]] = {}
    for folder in folders:
        for path in filter(os.path.isfile, (os.path.join(folder, *name.split("/")) for name in _PIN_FILES)):
            read = _mise_pins if path.endswith(".toml") else _asdf_pins
            for tool, versions in read(small_text(path)):
                pins.setdefault(_MISE_NAMES.get(tool, tool.removeprefix("core:")), (versions, path))
        if path := nearest([folder], ".nvmrc", ".node-version"):
            pins.setdefault("node", ([_first_word(path)], path))
    return [source for tool, (versions, path) in pins.items() if (source := _pinned(tool, versions, path))]


def _pinned(tool: str, versions: list[str], path: str) -> Source | None:
    """The first of these versions that is installed."""
    name, find = ("Node", _matching_node) if tool == "node" else (tool, _matching_tool)
    installed = _installed_nodes() if tool == "node" else _installed_versions(tool)
    if best := next(filter(None, (find(version, list(installed)) for version in versions)), ""):
        source = Source(f"{name} {best} for", path, EnvChanges(front=[installed[best]]))
    elif installed and {"", "system"}.isdisjoint(versions):
        source = Source(f"{name} for", path, problem="no version manager has that version installed")
    else:
        return None  # with no version manager, the one that there is may well be the right one
    source.inputs = [path]
    return source


def _asdf_pins(text: str) -> list[tuple[str, list[str]]]:
    lines = (line.partition("#")[0].split() for line in text.splitlines())
    return [(words[0], words[1:]) for words in lines if len(words) > 1]


def _mise_pins(text: str) -> list[tuple[str, list[str]]]:
    """`node = "20"`, a list of versions, or a table with a `version`. Python 3.9 has no TOML parser."""
    pins = []
    _, *sections = re.split(r"(?m)^[ \t]*\[(.*)\][ \t]*(?:#.*)?$", "[]\n" + text)
    for section, body in zip(sections[::2], sections[1::2]):
        for key, value in re.findall(r"""(?m)^[ \t]*([\w."'@:/-]+)[ \t]*=[ \t]*(\[[^\]]*\]|[^#\n]*)""", body):
            dotted = re.sub(r"""["' ]""", "", f"{section}.{key}".lstrip(".")).removesuffix(".version")
            strings = r"""version *= *["']([^"']*)""" if "{" in value else r"""["']([^"']*)["']"""
            if dotted.startswith("tools."):
                pins.append((dotted.removeprefix("tools."), re.findall(strings, value)))
    return pins


def _matching_tool(wanted: str, installed: list[str]) -> str:
    prefix = wanted.removeprefix("prefix:").removeprefix("v")
    matching = [name for name in installed if wanted == "latest" or f"{name}.".startswith(f"{prefix}.")]
    if prefix in installed and prefix != "latest":
        return prefix
    releases = [name for name in matching if not re.search(_PRERELEASE, name)]
    return max(releases, key=lambda name: [int(number) for number in re.findall(r"\d{1,9}", name)], default="")


def _installed_versions(tool: str) -> dict[str, str]:
    """The folder with the programs of each version that mise or asdf has. mise's links are aliases, such as `lts`."""
    installed: dict[str, str] = {}
    # mise keeps `aqua:BurntSushi/ripgrep` in `aqua-burnt-sushi-ripgrep`.
    folder_name = re.sub(r"\W+|(?<=[a-z])(?=[A-Z])", "-", tool).lower()
    for home in (f"{_mise_home()}/{folder_name}", f"{_asdf_home()}/{_ASDF_NAMES.get(tool, folder_name)}"):
        for name in files.names_in(home):
            if os.path.isdir(top := os.path.normpath(os.path.join(home, name))):
                installed.setdefault(name, _programs_folder(top))
    return installed


def _programs_folder(top: str) -> str:
    """A release's archive often has one folder with everything in it, and is unpacked as it is."""
    inside = [os.path.join(top, name) for name in files.names_in(top) if not name.startswith(".")]
    roots = [top, *inside] if len(inside) == 1 and os.path.isdir(inside[0]) else [top]
    return nearest(roots, os.path.join("go", "bin"), "bin") or roots[-1]


def _mise_home() -> str:
    return user_folder("MISE_DATA_DIR", user_folder("XDG_DATA_HOME", "~/.local/share") + "/mise") + "/installs"


def _asdf_home() -> str:
    return user_folder("ASDF_DATA_DIR", "~/.asdf") + "/installs"


def _matching_node(wanted: str, installed: list[str]) -> str:
    numbers = _resolve(wanted)
    matching = [name for name in installed if numbers is not None and _numbers(name)[: len(numbers)] == numbers]
    return max(matching, key=_numbers, default="")


def _first_word(path: str) -> str:
    lines = (line.partition("#")[0].strip() for line in small_text(path).splitlines())
    return next((line for line in lines if line and "=" not in line), "")


def _resolve(name: str) -> tuple[int, ...] | None:
    """The leading numbers of the version that a name such as `v20.11`, `20.x` or `lts/iron` stands for."""
    for _ in range(MAX_ALIAS_STEPS):
        if name in ("node", "stable", "latest"):
            return ()
        if numbers := _numbers(name.removesuffix(".x").removesuffix(".x")):
            return numbers
        if name == "lts":  # mise's name, for which it keeps a link
            return _numbers(os.path.basename(os.path.realpath(f"{_mise_home()}/node/lts"))) or None
        alias = name.lower() if name.lower().startswith("lts/") else name
        name = _first_word(os.path.join(_nvm_home(), "alias", *alias.split("/")))
        if alias.startswith("lts/") and (numbers := _numbers(name)):
            return numbers[:1]  # the alias names the latest release, which need not be the installed one
    return None


def _numbers(version: str) -> tuple[int, ...]:
    parts = version.lower().removeprefix("v").split(".")
    return tuple(map(int, parts)) if all(part.isdecimal() and len(part) < 9 for part in parts) else ()


def _nvm_home() -> str:
    has_xdg_home = os.path.isdir(xdg_home := user_folder("XDG_CONFIG_HOME", "~/.config") + "/nvm")
    return user_folder("NVM_DIR", xdg_home if has_xdg_home else "~/.nvm")


def _installed_nodes() -> dict[str, str]:
    """The folder with `node` in it, for each version that a version manager has."""
    data = user_folder("XDG_DATA_HOME", "~/.local/share")
    fnm_homes = (f"{data}/fnm", "~/.fnm", "~/Library/Application Support/fnm", "~/AppData/Roaming/fnm")
    homes = [
        _nvm_home() + "/versions/node",
        user_folder("NVM_HOME", "~/AppData/Roaming/nvm"),
        *(user_folder("FNM_DIR", home) + "/node-versions" for home in fnm_homes),
        _mise_home() + "/node",
        _asdf_home() + "/nodejs",
        user_folder("VOLTA_HOME", "~/.volta") + "/tools/image/node",
        user_folder("NODENV_ROOT", "~/.nodenv") + "/versions",
    ]
    program = "node.exe" if sys.platform == "win32" else "bin/node"
    installed: dict[tuple[int, ...], str] = {}
    for home in homes:
        for name in files.names_in(home):
            if node := nearest([os.path.join(home, name)], program, f"installation/{program}"):
                installed.setdefault(_numbers(name), os.path.dirname(os.path.normpath(node)))
    return {".".join(map(str, version)): folder for version, folder in installed.items() if len(version) == 3}
