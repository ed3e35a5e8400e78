"""What a checker is."""

from __future__ import annotations

import json
import subprocess
from collections.abc import Mapping
from contextlib import AbstractContextManager
from typing import Any, ClassVar

from handrail.core import files
from handrail.toolchain import programs
from handrail.toolchain.evidence import Choice, Evidence, nearest_choice, pre_commit
from handrail.toolchain.file_context import FileContext, suffix_of
from handrail.toolchain.findings import SYNTAX, Finding
from handrail.toolchain.mirror import Mirror, mirrored
from handrail.toolchain.programs import Clock

# Texts to check in place of what is on the disk, by path. None stands for no file.
Overlay = Mapping[str, "bytes | None"]


class Checker:
    """A linter or type checker, set up for one run.

    For each edited file that has one of its `suffixes`, lint-gate asks `choice` whether the project uses the tool, and
    makes an instance. Instances with the same `scope` are merged into one, which gets their files as `edited`. Then,
    in a background process, `check` is called on the files as they are and, only if it finds something that may be
    new, once more with their earlier texts. What the first call alone has found is new.

    To add a checker, subclass this and list it in `CHECKERS` and in the choices of `lint.disable`. A new suffix also
    goes into lint-gate's `recording.CHECKED`.
    """

    name = ""
    suffixes: tuple[str, ...] = ()
    manifests: tuple[str, ...] = ()  # the names of other files whose edit calls for a run
    config: ClassVar[Evidence | None] = None  # None if it needs no opt-in
    pre_commit_ids: tuple[str, ...] = ()
    usage: ClassVar[Evidence] = {}  # a task that runs it, which counts where no config does
    config_loads_code = False  # then only the project's own program is run
    rule_flags = ""  # a pattern of the pre-commit arguments to pass on, as `flags`
    replaces = ""  # a checker that has nothing to add where this one is chosen
    project_wide = False  # an edit to one file can cause findings in others
    follows_imports = False  # it also runs in other packages of a monorepo, if they import an edited one
    takes_many = False  # one run checks all the edited files that share a config
    may_run_ahead = True  # it may start in the background before Claude stops
    mid_work_codes = ""  # a pattern of the codes that are normal until the work is finished

    def __init__(self, context: FileContext, choice: Choice, cache: str) -> None:
        self.context = context
        self.folder = choice.folder
        self.chosen_by = choice.file
        self.cache = cache  # a folder that it may create. One that `has_many_files` is its only user during a run
        self.flags: list[str] = []
        self.edited: list[str] = []

    @classmethod
    def choice(cls, context: FileContext) -> Choice | None:
        """Where the project has chosen this tool for a file, or None if it has not. This runs nothing."""
        if cls.config is None:
            return Choice(context.folder, "", 0)
        configured = nearest_choice((cls.config, pre_commit(*cls.pre_commit_ids)), context)
        return configured or nearest_choice((cls.usage,), context)

    @property
    def scope(self) -> str:
        """What one run covers: a config, or a single file."""
        return self.chosen_by if self.has_many_files else self.context.path

    @property
    def has_many_files(self) -> bool:
        return self.project_wide or self.takes_many

    @property
    def title(self) -> str:
        """What a message calls it."""
        return f"the syntax check of {suffix_of(self.context.path)} files" if self.name == SYNTAX else self.name

    @property
    def waits_for_stop(self) -> bool:
        """Whether its findings wait for a stop or a commit, being slow to get and normal in mid-work."""
        return self.project_wide

    def program(self) -> str:
        """The program to run. Raises ToolError if there is none, or if running it here would trust a stranger."""
        return programs.find(self.name, self.context, code_in=self.chosen_by if self.config_loads_code else None)

    def check(self, overlay: Overlay, clock: Clock) -> list[Finding]:
        """The findings in the files on the disk, with the texts of `overlay` in their place. Paths are absolute.

        An empty list means that the tool ran and found nothing. If it could not tell, this raises ToolError: the user
        hears of that, and nothing is blocked. It downloads nothing, and writes nothing to the user's folders.
        """
        raise NotImplementedError

    def check_both(self, earlier: Overlay, later: Overlay, clock: Clock) -> tuple[list[Finding], list[Finding]]:
        """For one that is not `project_wide`: the findings without the edits, where they matter, and with them."""
        after = self.check(later, clock)
        return self.check(earlier, clock) if after and any(earlier.values()) else [], after

    def text(self, overlay: Overlay) -> bytes:
        return (overlay[self.context.path] or b"") if overlay else files.read(self.context.path)

    def mirror(self, overlay: Overlay, *, copy: str = "") -> AbstractContextManager[Mirror]:
        return mirrored(self.context.outermost, overlay, copy=copy)

    def finding(self, mirror: Mirror, name: str, line: int, code: str, message: str) -> Finding:
        """What the tool reported in a mirror, with the project's own paths."""
        return Finding(mirror.located(name, self.folder), line, code, mirror.outside_text(message))


def json_output(done: subprocess.CompletedProcess[bytes]) -> Any:
    try:
        return json.loads(done.stdout)
    except ValueError:
        raise programs.failure(done) from None
