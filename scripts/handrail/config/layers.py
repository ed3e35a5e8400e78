"""One config file as a list of settings, cached so that a hook seldom has to read YAML."""

from __future__ import annotations

import json
import os
import time
from collections.abc import Iterator

from handrail import __version__
from handrail.core import files
from handrail.core.annotations import Any
from handrail.core.events import Json
from handrail.core.paths import file_name_for, state_path

MAX_BYTES = 256 * 1024
RETRY_SECONDS = 60  # a problem may go away without a change to the file, as when PyYAML is installed
_CACHE = f"config-format2-{__version__}"  # copied hooks of other versions keep caches of their own beside it
# The hooks of these sections read the file itself when they meet a redacted value.
_MAY_HOLD_CREDENTIALS = ("env", "rules", "tests")


class Setting:
    """The unit that a user approves: a key's value, one item of a list, or one variable.

    `keys` lead to it from the top of the file. An item's `value` is a list of one. `fingerprint` stands for the keys
    and the value as they were read, with any credential that the cache leaves out.
    """

    def __init__(self, keys: list[str], value: Any, fingerprint: str) -> None:
        self.keys = keys
        self.value = value
        self.fingerprint = fingerprint

    @property
    def name(self) -> str:
        return ".".join(self.keys[:2])

    def redacted(self) -> Setting:
        """What may be stored of it."""
        if self.keys[0] not in _MAY_HOLD_CREDENTIALS:
            return self
        from handrail.core.redact import redact_nested

        return Setting(self.keys, redact_nested(self.value, name=self.keys[-1]), self.fingerprint)

    def __str__(self) -> str:
        value = self.value[0] if isinstance(self.value, list) else self.value
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        return f"{'.'.join(self.keys)}: {text}"


def put(values: Json, keys: list[str], value: Any) -> None:
    """Lay a setting over `values`: a list joins the one that is there, and any other value replaces it."""
    *sections, last = keys
    for name in sections:
        values = values.setdefault(name, {})
    if isinstance(value, list):
        values.setdefault(last, []).extend(value)
    else:
        values[last] = value


class Layer:
    """The last good settings of a file, the SHA-256 of the text they came from, and what is wrong with it now."""

    def __init__(self, settings: list[Setting], digest: str, problems: list[str], lacks_reader: bool = False) -> None:
        self.settings = settings
        self.digest = digest
        self.problems = problems
        self.lacks_reader = lacks_reader

    @property
    def values(self) -> Json:
        values: Json = {}
        for setting in self.settings:
            put(values, setting.keys, setting.value)
        return values


def load(path: str, fresh: bool = False) -> Layer:
    current = signature(path)
    if not current:
        return Layer([], "", [])
    cache = cache_path(path)
    entry = files.read_json(cache)
    try:
        settings = [Setting(*setting) for setting in entry["settings"]]
        layer = Layer(settings, entry["digest"], entry["problems"], entry["lacks_reader"])
        is_current = entry["signature"] == current and not (layer.problems and time.time() > entry["retry"])
    except (KeyError, TypeError):
        layer, is_current = Layer([], "", []), False
    if fresh or not is_current:
        layer = _read(path, last_good=layer)
        stored = [[setting.keys, setting.redacted().value, setting.fingerprint] for setting in layer.settings]
        remember(cache, {**vars(layer), "settings": stored, "signature": current, "retry": time.time() + RETRY_SECONDS})
    return layer


def signature(path: str) -> list[object]:
    """Changes whenever the file does. It is empty if there is no file."""
    try:
        status = os.stat(path)
    except OSError:
        return []
    return [path, status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino]


def cache_path(subject: str) -> str:
    return state_path("cache", _CACHE, file_name_for(subject))


def remember(cache: str, entry: Json) -> None:
    try:
        files.write_json(cache, entry)
    except OSError:
        pass  # without a cache, hooks are slower but no less right


def _read(path: str, last_good: Layer) -> Layer:
    from handrail.config import yaml_reader
    from handrail.config.validate import InvalidConfigError, validate
    from handrail.core.advice import cli_command
    from handrail.core.text import printable

    lacks_reader = False
    try:
        if not os.path.isfile(path) or os.path.getsize(path) > MAX_BYTES:
            raise OSError(0, f"it is not a file of at most {MAX_BYTES // 1024} KB")
        data = files.read(path)
        return Layer(list(_settings(validate(yaml_reader.documents(data)), [])), _sha256(data), [])
    except OSError as error:
        problems = [f"{path} cannot be read: {error.strerror}."]
    except yaml_reader.NoReaderError:
        lacks_reader = True
        problems = [f"{path} needs PyYAML. Run `{cli_command('--version')}`, which installs it."]
    except yaml_reader.YamlError as error:
        problems = [f"{path}:{error.line}: not valid YAML: {printable(str(error), 300)}."]
    except InvalidConfigError as error:
        problems = [f"{path}:{line}: {problem}" for line, problem in error.problems]
    meanwhile = "its last good version applies" if last_good.digest else "the file is ignored, and its rules are off"
    problems[-1] += f" For now, {meanwhile}."
    return Layer(last_good.settings, last_good.digest, problems, lacks_reader)


def _settings(value: Any, keys: list[str]) -> Iterator[Setting]:
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from _settings(inner, [*keys, name])
        return
    parts = [[item] for item in value] if isinstance(value, list) else [value]
    for part in parts:
        yield Setting(keys, part, _sha256(json.dumps([keys, part], sort_keys=True).encode()))


def _sha256(data: bytes) -> str:
    import hashlib

    return hashlib.sha256(data).hexdigest()
