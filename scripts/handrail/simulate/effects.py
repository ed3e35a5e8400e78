"""What a command would do. An effect holds no policy and has not looked at what would be lost.

Paths are absolute, and may hold UNKNOWN. The effects on git are in `git_effects`.
"""

from __future__ import annotations

from handrail.core.annotations import Struct

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handrail.shell.state import Branch, Stream


class Effect:
    destroys = False  # whether it can lose something, as opposed to only changing what later effects meet
    branch: Branch = ()
    place = 0  # how many of the trace's commands had started by then
    from_script_file = False  # whether a script in a file brings it about

    def paths(self) -> list[str]:
        """The files and folders that it changes."""
        return []


class FileEffect(Effect):
    follows_link = False

    def __init__(self, path: str) -> None:
        self.path = path

    def paths(self) -> list[str]:
        return [self.path]


class Delete(FileEffect):
    """Remove a file, or a folder with all in it."""

    destroys = True


class Overwrite(FileEffect):
    """Replace a file's content. Where the path is unknown, this is taken to make a new file."""

    destroys = follows_link = True


class Wipe(Overwrite):
    """Overwrite a file by a means whose whole purpose is to destroy what it holds."""


class Checkout(Overwrite):
    """Git writes a file over one that it does not track."""


class Modify(FileEffect):
    """Create a file or change it, keeping what it holds. `added` is appended; None is any other change."""

    follows_link = True

    def __init__(self, path: str, added: Stream | None = None) -> None:
        self.path = path
        self.added = added


class EditInPlace(Modify):
    """Pass a file through a filter for text, as `sed -i` does."""


def writing(path: str, data: Stream | None = None, *, append: bool = False) -> list[FileEffect]:
    return [Modify(path, data)] if append else [Overwrite(path), Modify(path, data)]


class MakeFolder(FileEffect):
    pass


class MakeLink(FileEffect):
    def __init__(self, path: str, target: str) -> None:
        self.path = path
        self.target = target


class Copy(FileEffect):
    """Put a copy of `source` at exactly `path`, in place of what is there."""

    destroys = follows_link = True

    def __init__(self, source: str, path: str) -> None:
        self.source = source
        self.path = path


class Move(Copy):
    follows_link = False

    def paths(self) -> list[str]:
        return [self.source, self.path]


class Recode(Move):
    """Replace a file with one that has its content packed or unpacked."""


class Forceful(Effect, Struct):
    """A command that forces its way, such as `rm -rf`, whether or not anything is lost. `what` is as for Hazard."""

    what: str


class Hazard(Effect, Struct):
    """Harm that the disk and git cannot confirm or rule out. `what` completes "this would ..."."""

    rule: str
    what: str
    safer: str = ""
    destroys = True
