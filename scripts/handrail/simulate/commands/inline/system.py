"""What inline code can ask of the machine, in any language."""

from __future__ import annotations

import os

from handrail.shell import UNKNOWN
from handrail.shell.state import Stream, absolute
from handrail.simulate.call import Run, Script
from handrail.simulate.effects import MakeFolder, Modify, Overwrite, Wipe
from handrail.simulate.listing import Lister, TooManyFilesError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handrail.simulate.call import Call


class System:
    def __init__(self, call: Call, argv: list[str]) -> None:
        self.call = call
        self.argv = argv
        self.cwd = call.cwd
        self.home = call.environment.get("HOME", UNKNOWN)
        self.temp = call.environment.get("TMPDIR", "/tmp")
        self._read: set[str] = set()
        self._lister = Lister(call.disk)

    def path(self, name: str) -> str:
        return absolute(name, self.cwd)

    def kind(self, name: str) -> str | None:
        return self.call.disk.kind(self.path(name))

    def new_temp(self) -> str:
        return os.path.join(self.temp, f"tmp{os.urandom(4).hex()}")

    def glob(self, pattern: str, folder: str = "", *, hidden: bool = False) -> list[str]:
        """The matches inside a folder, named from there. Where they cannot be listed, one name stands for all."""
        if UNKNOWN not in pattern + self.path(folder) and self.call.may_read_disk():
            try:
                return self._lister.glob(pattern, self.path(folder), {"dotglob"} if hidden else set())
            except TooManyFilesError:
                pass
        return [pattern.replace("**", "*").replace("*", UNKNOWN)]

    def chdir(self, name: str) -> None:
        self.cwd = self.path(name)

    def mkdir(self, name: str) -> None:
        self.call.perform(MakeFolder(self.path(name)))

    def read(self, name: str) -> None:
        self._read.add(os.path.normpath(self.path(name)))

    def write(self, name: str) -> None:
        """Writing back a file that the code has read is an edit in place."""
        path = self.path(name)
        if os.path.normpath(path) not in self._read:
            self.call.perform(Overwrite(path))
        self.append(name)

    def append(self, name: str) -> None:
        self.call.perform(Modify(self.path(name)))

    def open(self, name: str, mode: str) -> None:
        if "w" in mode:
            self.write(name)
        elif set(mode) & set("ax+"):
            self.append(name)
        else:
            self.read(name)

    def truncate(self, name: str) -> None:
        self.call.perform(Wipe(self.path(name)))

    def remove(self, name: str) -> None:
        self.run(["rm", "--", name])

    def remove_tree(self, name: str) -> None:
        self.run(["rm", "-rf", "--", name])

    def rename(self, source: str, target: str) -> None:
        self.run(["mv", "-T", "--", source, target])

    def move(self, source: str, target: str) -> None:
        self.run(["mv", "--", source, target])

    def copy(self, source: str, target: str) -> None:
        self.run(["cp", "-rT" if self.kind(source) == "folder" else "-f", "--", source, target])

    def run(self, argv: list[str], cwd: str = "", stdin: str = "") -> str:
        return self.call.perform(Run(argv, cwd=self.path(cwd or "."), stdin=Stream(stdin))).text

    def shell(self, line: str, cwd: str = "", stdin: str = "") -> str:
        return self.call.perform(Script(line, cwd=self.path(cwd or "."), stdin=Stream(stdin))).text
