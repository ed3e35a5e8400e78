"""Where a file lies, and what kind of file it is."""

import os
import re
from collections.abc import Iterator

from handrail.core import files
from handrail.core.paths import ancestors, find_repository, is_within

PYTHON = (".py", ".pyi")
SHELL = (".sh", ".bash")
TYPESCRIPT = (".ts", ".tsx", ".mts", ".cts")
JAVASCRIPT = (".js", ".jsx", ".mjs", ".cjs")
YAML = (".yaml", ".yml")
C_FAMILY = (".c", ".h", ".cc", ".cpp", ".cxx", ".hh", ".hpp", ".hxx", ".cu", ".cuh", ".m", ".mm")
# Every suffix that a built-in formatter takes.
FORMATTABLE = frozenset(
    (*PYTHON, *SHELL, *TYPESCRIPT, *JAVASCRIPT, *YAML, *C_FAMILY, ".go", ".rs", ".json", ".jsonc", ".json5", ".graphql")
) | {".css", ".scss", ".less", ".html", ".vue", ".svelte", ".astro", ".md", ".mdx"}

_SHEBANGS = {".sh": rb"#!.*\b(ba|da|k)?sh\b", ".py": rb"#!.*\bpython[\d.]*\b"}


class FileContext:
    """A file, and the folders whose settings apply to it: those up to its repository's top, or else the project's."""

    def __init__(self, path: str, project: str) -> None:
        self.path = path
        self.project = project
        self.folder = os.path.dirname(path)
        above = ancestors(self.folder)
        home = project if is_within(path, project) else self.folder
        self.top = find_repository(self.folder) or home
        self.folders = [folder for folder in above if is_within(folder, self.top)]
        # A worktree or a submodule inside the project may use what is installed there.
        self.install_folders = [folder for folder in above if folder in self.folders or is_within(folder, home)]
        self.outermost = self.install_folders[-1]

    def find(self, *names: str) -> Iterator[str]:
        """The files of these names that apply, nearest first."""
        paths = (os.path.join(folder, name) for folder in self.folders for name in names)
        return filter(os.path.isfile, paths)


def suffix_of(path: str) -> str:
    """A file's suffix or, for a script that has none, the one that its first line implies."""
    suffix = os.path.splitext(path)[1].lower()
    implied = (suffix for suffix, shebang in _SHEBANGS.items() if re.match(shebang, files.peek(path, 200)))
    return suffix or next(implied, "")
