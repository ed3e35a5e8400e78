"""The code of a single-file hook, which imports the modules that follow it in the file.

Python compiles a main script at every start, so this is kept short, and the modules' bytecode is cached.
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


class Embedded:
    def __init__(self) -> None:
        with open(SCRIPT, "rb") as file:
            text = file.read()
        self.sources: dict[str, memoryview] = {}
        # A search for one rare byte, the last of a section sign, is many times faster than one for the whole heading.
        end, at = len(text), text.rfind(b"\xa7")
        while at > 0:
            if text.endswith(b"\n#\xc2", 0, at):
                begin = text.index(b"\n", at) + 1
                self.sources[text[at + 1 : begin].decode().strip()] = memoryview(text)[begin:end]
                end = at - 2
            at = text.rfind(b"\xa7", 0, at)
        self.cache = ""
        self.unsaved: dict[str, bytes] = {}

    def path(self, name: str) -> str:
        stem = name.replace(".", "/")
        return stem + ".py" if stem + ".py" in self.sources else stem + "/__init__.py"

    def get_source(self, name: str) -> str:
        return "".join(line[2:].decode() + "\n" for line in bytes(self.sources[self.path(name)]).splitlines())

    def find_spec(self, name: str, *_: object) -> "Any":
        path = self.path(name)
        if path not in self.sources:
            return None
        # As in a zip file, the origin lies below a file, where nothing on the disk can pose as the source.
        origin = os.path.join(SCRIPT, path)
        spec_class: Any = type(os.__spec__)  # ModuleSpec, without the cost of importing importlib
        spec = spec_class(name, self, origin=origin, is_package=path.endswith("/__init__.py"))
        spec.has_location = True
        return spec

    def create_module(self, spec: object) -> None:
        return None

    def exec_module(self, module: "ModuleType") -> None:
        name = module.__name__
        # The few modules that find the cache run from source: the first call of `compile` takes milliseconds.
        exec(self.code(name, str(module.__file__)) if self.cache else self.get_source(name), vars(module))

    def code(self, name: str, origin: str) -> "CodeType":
        entry = os.path.join(self.cache, name)
        seed = zlib.crc32(self.sources[self.path(name)])  # so that the checksum also finds an outdated entry
        try:
            with open(entry, "rb") as file:
                checksum, data = file.read(8), file.read()
            if checksum == b"%08x" % zlib.crc32(data, seed):
                code: CodeType = marshal.loads(data)
                return code
        except OSError:
            pass
        code = compile(self.get_source(name), origin, "exec")
        data = marshal.dumps(code)
        self.unsaved[entry] = b"%08x" % zlib.crc32(data, seed) + data
        return code


def start(hook: str) -> None:
    if sys.version_info < (3, 9):  # noqa: UP036
        sys.exit("handrail needs Python 3.9 or later. This is " + sys.version.split()[0] + ".")
    embedded = Embedded()
    sys.meta_path.insert(0, embedded)

    from handrail import places

    embedded.cache = places.state("cache", f"code-{sys.hexversion:x}", places.name_for(SCRIPT))

    from handrail import files, runner

    reply = runner.answer(hook, sys.stdin.buffer.read(), copied=True)
    try:
        for entry, data in embedded.unsaved.items():
            files.write(entry, data)
    except OSError:
        pass  # without a cache, the hook is slower but no less right
    runner.leave(*reply)
