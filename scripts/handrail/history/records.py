"""What the history consists of: steps, and the changes that each made."""

from __future__ import annotations

import os
import stat
from collections.abc import Callable, Iterable, Mapping, Sequence

from handrail.core.annotations import Literal, Struct, TypeVar
from handrail.core.events import Json

Key = TypeVar("Key")
Value = TypeVar("Value")
Actor = Literal["claude", "user", "handrail"]
GitKind = Literal["ref", "stash", "index", "repository"]
# No hook can see which process wrote a file, so this goes by evidence.
Whose = Literal[
    "written",  # Claude gave the text, to an edit tool or in a command
    "named",  # Claude's command names the file
    "program",  # a program of Claude's was running
    "git",  # it came or went with a move of HEAD
    "doubt",  # only a test, build or server was running, or the call was not seen to end
    "live",  # a database, a log or a server's data, which its program writes at any time
    "output",  # it lies where builds put their results
    "user",  # no call was running
]

NOT_COPIED = "?"  # begins the id of a version that is known only by its time, size and inode


class FileVersion:
    """A file, link or folder as it once was. `objects` turns the `id` into its content."""

    def __init__(self, id: str, mode: int, size: int) -> None:  # a Struct is slower to make, and these are many
        self.id = id
        self.mode = mode
        self.size = size

    def __eq__(self, other: object) -> bool:
        return isinstance(other, FileVersion) and (self.id, self.mode) == (other.id, other.mode)

    @property
    def is_copied(self) -> bool:
        return not self.id.startswith(NOT_COPIED)

    @property
    def is_link(self) -> bool:
        return stat.S_ISLNK(self.mode)


def folder_version(mode: int) -> FileVersion:
    return FileVersion("", mode, 0)


class PathChange(Struct):
    """What became of a file or a folder. None stands for nothing at that path."""

    path: str
    before: FileVersion | None
    after: FileVersion | None
    whose: Whose = "user"
    time: float = 0  # of the snapshot that found it
    written_at: float = 0  # by the file's own clock, if that is known

    @property
    def is_folder(self) -> bool:
        version = self.before or self.after
        return version is not None and stat.S_ISDIR(version.mode)


class GitChange(Struct):
    """What became of something in the git folder `folder`. None stands for its absence.

    kind        name              value
    ref         its full name     an object's id or, for HEAD, also `ref: BRANCH`
    stash       its commit        its date, its message and, if it went, the stashes below it: a line each
    index       the file's path   a line `FLAG MODE BLOB STAGE` for each stage, as `git ls-files -v --stage` has them
    repository  the folder        the name of the mirror that has it whole
    """

    kind: GitKind
    folder: str
    name: str
    before: str | None
    after: str | None
    whose: Whose = "user"

    @property
    def key(self) -> tuple[GitKind, str, str]:
        return self.kind, self.folder, self.name

    @property
    def path(self) -> str:
        """Its place among a step's paths. No file has it, and no namesake in another repository."""
        return f"{os.path.join(self.folder, self.name)}\0{self.kind}"


class HeadPosition(Struct):
    """The commit of a work tree's HEAD before and after a step. Before the first commit, that is ""."""

    top: str
    folder: str
    before: str
    after: str


class Step:
    """The changes of one call, of one revert, or of whatever happened between two calls."""

    time = 0.0  # when its last change was found
    started = 0.0
    session = ""
    turn = ""
    prompt = ""
    call = ""  # the host's id
    command = ""
    checkout = ""  # the project's folder, in the worktree where it happened
    is_edit = False  # whether the call was one of an edit tool
    is_finished = False  # whether the call's end was reported, or the revert left nothing to do
    is_checkpoint = False  # whether the guard foresaw a loss
    was_refused = False
    named: Sequence[str] = ()  # of a part that is to be taken back, the paths by which the user has chosen it
    approved: Sequence[str] = ()  # the paths and git names whose loss the guard asked about
    moves: Mapping[str, str] = {}  # by the path of each file or folder that it was to move, where to
    origin = ""  # of an imported step, what it was made from
    reverts: Sequence[int] = ()
    settled: Sequence[tuple[int, list[str]]] = ()  # of a revert: by step, the paths of the changes that it was about

    def __init__(self, id: int, actor: Actor) -> None:
        self.id = id
        self.actor = actor
        self.paths: list[PathChange] = []  # oldest first. A path recurs if other snapshots fell within the call
        self.git: list[GitChange] = []
        self.heads: list[HeadPosition] = []
        self.losses: dict[str, str] = {}  # by the path or git name of a change, what became of the work there
        self.left_out: list[str] = []  # of a checkpoint, the targets that have no copy
        self.undone: list[str] = []  # the paths and git names that a revert from before this log has dealt with

    @property
    def files(self) -> list[PathChange]:
        return [change for change in self.paths if not change.is_folder]

    @property
    def names(self) -> list[str]:
        """The paths and git names of its changes."""
        return [change.path for change in self.paths] + [change.name for change in self.git]

    @property
    def touched(self) -> set[str]:
        return {change.path for change in self.paths} | {change.path for change in self.git}

    @property
    def is_switch(self) -> bool:
        """Whether HEAD came to name another branch or commit."""
        return any(change.name == "HEAD" for change in self.git)

    def whose(self, change: PathChange | GitChange) -> Whose:
        """A call that was not seen to end may never have run, or have been over long before."""
        is_unsure = self.actor == "claude" and not self.is_finished
        return "doubt" if is_unsure and change.whose not in ("live", "output") else change.whose

    def only(self, paths: Iterable[PathChange], git: Iterable[GitChange]) -> Step:
        """The same step with just some of its changes."""
        part = Step(self.id, self.actor)
        vars(part).update(vars(self), paths=list(paths), git=list(git))
        return part

    def heading(self) -> Step:
        """The start of another record of this step: it repeats neither the changes nor what the guard noted."""
        part = self.only((), ())
        part.heads, part.approved, part.left_out = [], (), []
        return part

    def where(self, is_meant: Callable[[str], bool]) -> Step:
        """As `only`, by the changes' paths and git names."""
        paths = (change for change in self.paths if is_meant(change.path))
        return self.only(paths, (change for change in self.git if is_meant(change.name)))

    def to_record(self) -> Json:
        record = {name: value for name, value in vars(self).items() if value or name == "id"}
        record["paths"] = [
            [each.path, _fields(each.before), _fields(each.after), each.whose, each.time, each.written_at]
            for each in self.paths
        ]
        return record | {"git": list(map(_fields, self.git)), "heads": list(map(_fields, self.heads))}

    def add_record(self, record: Json) -> None:
        """The changes add up over a step's records. Any other field is replaced."""
        self.paths += [
            PathChange(path, before and FileVersion(*before), after and FileVersion(*after), *rest)
            for path, before, after, *rest in record["paths"]
        ]
        self.git += [GitChange(*fields) for fields in record["git"]]
        heads = {head.folder: head for head in self.heads}
        for head in (HeadPosition(*fields) for fields in record["heads"]):
            heads.setdefault(head.folder, head).after = head.after
        vars(self).update(record, paths=self.paths, git=self.git, heads=list(heads.values()))


def _fields(record: FileVersion | GitChange | HeadPosition | None) -> list[object] | None:
    return list(vars(record).values()) if record else None


def fold(records: Iterable[Json]) -> list[Step]:
    """The steps that these records make up, oldest first."""
    steps: dict[int, Step] = {}
    for record in records:
        steps.setdefault(record["id"], Step(record["id"], record["actor"])).add_record(record)
    return sorted(steps.values(), key=lambda step: (step.time, step.id))


def grouped(pairs: Iterable[tuple[Key, Value]]) -> dict[Key, list[Value]]:
    groups: dict[Key, list[Value]] = {}
    for key, value in pairs:
        groups.setdefault(key, []).append(value)
    return groups


def runs(changes: Iterable[PathChange]) -> dict[str, list[PathChange]]:
    """By path, what these changes did in all: one change, or several if someone else's came between them."""
    joined: dict[str, list[PathChange]] = {}
    for change in sorted(changes, key=lambda change: change.time):
        own = joined.setdefault(change.path, [])
        before = own.pop().before if own and own[-1].after == change.before else change.before
        if before != change.after:
            own.append(PathChange(change.path, before, change.after, change.whose, change.time))
    return {path: own for path, own in sorted(joined.items()) if own}


def taken_back(steps: Sequence[Step]) -> dict[int, set[str]]:
    """By step, the paths of the changes that a revert has dealt with, unless that revert was taken back itself."""
    done = {step.id: step.where(set(step.undone).__contains__).touched for step in steps if step.undone}
    for revert in (step for step in reversed(steps) if step.settled):
        undone = done.get(revert.id, set())
        is_whole, standing = revert.is_finished and not undone, revert.touched - undone
        for number, paths in revert.settled:  # a whole revert also settles those that needed no change
            done.setdefault(number, set()).update(paths if is_whole else standing.intersection(paths))
    return done


def is_in_git_folder(path: str) -> bool:
    return f"{os.sep}.git{os.sep}" in path
