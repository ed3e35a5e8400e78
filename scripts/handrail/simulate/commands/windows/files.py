"""Files as Windows names them: with backslashes, drives, and wildcards that the command itself expands."""

from __future__ import annotations

import os
from collections.abc import Iterator

from handrail.shell import UNKNOWN
from handrail.shell.state import without_long_prefix
from handrail.simulate import zones
from handrail.simulate.call import Call, Run, UnknownInput, program_name
from handrail.simulate.commands.remotes import as_hazards
from handrail.simulate.effects import Delete, Hazard
from handrail.simulate.listing import NOT_ENTERED, Lister, TooManyFilesError

_SYSTEM_VARIABLES = {
    "SYSTEMDRIVE": "C:",
    "SYSTEMROOT": "C:/Windows",
    "WINDIR": "C:/Windows",
    "PROGRAMFILES": "C:/Program Files",
}


class WindowsFiles:
    def __init__(self, call: Call) -> None:
        self.call = call
        self.cwd = call.cwd
        self._folder_stack: list[str] = []
        self._lister = Lister(call.disk)

    def variable(self, name: str) -> str:
        given = {key.upper(): value for key, value in self.call.environment.items()}
        home, temp = given.get("HOME", UNKNOWN), given.get("TMPDIR", "/tmp")
        usual = {**_SYSTEM_VARIABLES, "USERPROFILE": home, "TEMP": temp, "TMP": temp, "CD": self.cwd}
        return {**usual, **given}.get(name.upper(), UNKNOWN)

    def path(self, name: str) -> str:
        name = without_long_prefix(name).replace("\\", "/")
        if name.partition("/")[0] == "~":
            name = self.variable("USERPROFILE") + name[1:]
        if name[1:2] == ":" or name.startswith(UNKNOWN):
            return name
        return self._in_any_case(os.path.join(self.cwd, name).replace(os.sep, "/"))

    def _in_any_case(self, path: str) -> str:
        """Windows ignores case, even where its programs are run from a system that does not, such as WSL."""
        folder, name = os.path.split(path)
        if os.name == "nt" or UNKNOWN in path or folder == path or path.count("/") > 100 or self.kind(path):
            return path
        folder = self._in_any_case(folder)
        names = self.call.disk.children(self.call.disk.resolve(folder))
        return os.path.join(folder, next((other for other in names if other.lower() == name.lower()), name))

    def change_folder(self, verb: str, name: str) -> None:
        """`cd`, `pushd` or `popd`. Where the folder is missing, the next command runs in the old one."""
        if verb == "popd" and self._folder_stack:
            self.cwd = self._folder_stack.pop()
        elif verb == "pushd":
            self._folder_stack.append(self.cwd)
        path = self.path(name)
        if name and (self.kind(path) or not self.call.disk.is_exact or UNKNOWN in path or _is_foreign(path)):
            self.cwd = path

    def for_program(self, argv: list[str]) -> list[str]:
        """Code and messages keep their backslashes. What looks like a path is given as the guard spells paths."""
        if program_name(argv[0].replace("\\", "/")) in ("cmd", "robocopy", "xcopy"):
            return [argv[0].replace("\\", "/"), *argv[1:]]
        return [word if any(char in word for char in " \n'\"") else word.replace("\\", "/") for word in argv]

    def kind(self, path: str) -> str | None:
        return self.call.disk.kind(path, follow=False)

    def matches(self, name: str) -> list[str]:
        """The paths that a name with wildcards stands for."""
        path = self.path(name)
        has_set = "]" in name.partition("[")[2] and not self.kind(path)  # `app/[id]` is meant as it stands
        if "*" not in path and "?" not in path and not has_set:
            return [path]
        if UNKNOWN not in path and not _is_foreign(path) and self.call.may_read_disk():
            try:
                pattern = (path if has_set and "[" not in self.cwd else path.replace("[", "[[]")).replace("*.*", "*")
                return self._lister.glob(pattern.replace("**", "*"), self.cwd, {"dotglob", "nocaseglob"})
            except TooManyFilesError:
                pass
        return [path.replace("*", UNKNOWN).replace("?", UNKNOWN)]

    def children(self, folder: str, *, deep: bool = False) -> list[str] | None:
        """None if they cannot be listed."""
        try:
            can_list = UNKNOWN not in folder and not _is_foreign(folder) and self.call.may_read_disk()
            return list(self._walk(folder, deep)) if can_list else None
        except TooManyFilesError:
            return None

    def _walk(self, folder: str, deep: bool) -> Iterator[str]:
        for name in self._lister.names(folder):
            if name != ".git":  # it is hidden, and only a whole project's loss would take it
                yield (path := f"{folder.rstrip('/')}/{name}")
                if deep and name not in NOT_ENTERED and self.kind(path) == "folder":
                    yield from self._walk(path, deep)

    def delete(self, path: str) -> None:
        if not _is_foreign(path):
            self.call.perform(Delete(path.rstrip("/") or "/"))
        elif zones.is_system(folder := path.rstrip(UNKNOWN + ".")):
            self.call.perform(Hazard("catastrophe", f"destroy the system folder {folder}"))
        elif "/temp/" not in path.lower():
            self.call.perform(*as_hazards(Delete(path), "a Windows drive"))

    def run(self, *argv: str) -> None:
        if UNKNOWN in "".join(argv):
            self.call.perform(UnknownInput())
        self.call.perform(Run(list(argv), cwd=self.cwd))


def _is_foreign(path: str) -> bool:
    """A drive's path, seen from a system that has no drives, such as WSL."""
    return path[1:2] == ":" and os.name != "nt"
