"""The code of a single-file hook, which imports the modules that follow it in the file.

Python compiles a main script at every start, so this is kept short, and the modules' bytecode is cached. Like
`launch`, it must parse on any Python 3, so its variables have their types in comments.
"""

import os
import sys

# Another hook in this folder may bear the name of a standard module.
SCRIPT = os.path.realpath(__file__)
sys.path[:] = [entry for entry in sys.path if entry != os.path.dirname(SCRIPT)]

import marshal  # noqa: E402
import zlib  # noqa: E402

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType, ModuleType
    from typing import Any

SOURCES = {}  # type: dict[str, str]


def checksum(data: bytes, seed: int = 0) -> str:
    return format(zlib.crc32(data, seed), "08x")


class Embedded:
    def __init__(self) -> None:
        # The same as `launch.state_folder`, which would have to be compiled at every start to tell where its cache is.
        variable, usual = (
            ("LOCALAPPDATA", r"~\AppData\Local") if os.name == "nt" else ("XDG_STATE_HOME", "~/.local/state")
        )
        state = os.environ.get("HANDRAIL_HOME") or os.path.join(os.environ.get(variable) or usual, "handrail")
        folders = ("cache", "code-" + format(sys.hexversion, "x"), checksum(os.fsencode(SCRIPT)))
        self.cache = os.path.join(os.path.abspath(os.path.expanduser(state)), *folders)
        self.unsaved = {}  # type: dict[str, bytes]

    def path(self, name: str) -> str:
        stem = name.replace(".", "/")
        return stem + ".py" if stem + ".py" in SOURCES else stem + "/__init__.py"

    def get_source(self, name: str) -> str:
        return SOURCES[self.path(name)]

    def find_spec(self, name: str, *_: object) -> "Any":
        path = self.path(name)
        if path not in SOURCES:
            return None
        # As in a zip file, the origin lies below a file, where nothing on the disk can pose as the source.
        origin = os.path.join(SCRIPT, path)
        spec_class = type(os.__spec__)  # type: Any  # ModuleSpec, without the cost of importing importlib
        spec = spec_class(name, self, origin=origin, is_package=path.endswith("/__init__.py"))
        spec.has_location = True
        return spec

    def create_module(self, spec: object) -> None:
        return None

    def exec_module(self, module: "ModuleType") -> None:
        exec(self.code(module.__name__, str(module.__file__)), vars(module))

    def code(self, name: str, origin: str) -> "CodeType":
        entry = os.path.join(self.cache, name)
        seed = zlib.crc32(self.get_source(name).encode())  # so that the checksum also finds an outdated entry
        try:
            with open(entry, "rb") as file:
                stored, data = file.read(8), file.read()
            if stored == checksum(data, seed).encode():
                code = marshal.loads(data)  # type: CodeType
                return code  # noqa: RET504
        except OSError:
            pass
        code = compile(self.get_source(name), origin, "exec")
        data = marshal.dumps(code)
        self.unsaved[entry] = checksum(data, seed).encode() + data
        return code


def start(hook: str) -> None:
    embedded = Embedded()
    sys.meta_path.insert(0, embedded)

    from handrail import launch

    reply = launch.answer(hook, copied=True)
    if sys.version_info >= launch.OLDEST_PYTHON:
        from handrail.core import files

        try:
            for entry, data in list(embedded.unsaved.items()):
                files.write(entry, data)
        except OSError:
            pass  # without a cache, the hook is slower but no less right
    launch.leave(*reply)
