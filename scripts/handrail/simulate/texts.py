"""What files would hold partway through a command, where the command itself shows it.

That is redirections, `tee`, `cp`, `mv`, `rm`, patches, and the usual edits by sed, perl and Python.
"""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Callable

from handrail.core import textfile
from handrail.shell import UNKNOWN
from handrail.shell.state import Command
from handrail.simulate import edit_scripts, effects, stream_editors
from handrail.simulate.call import program_name
from handrail.simulate.git_call import git_call
from handrail.simulate.options import Options
from handrail.simulate.trace import Trace

_PATCHED_FILE = r"(?m)^--- ([^\t\n]+).*\n\+\+\+ ([^\t\n]+).*\n"
_HUNK = r"(?m)^@@ -(\d+).*\n((?:[-+ \\].*\n|\n)*)"


def forecast(trace: Trace, place: int, matters: Callable[[str], bool]) -> dict[str, tuple[bytes | None, bytes | None]]:
    """The plain text of the files that matter, now and as the command at `place` starts. None stands for no file.

    If any of them cannot be told, the result is empty: half of a rename would look like a mistake.
    """
    by_place = defaultdict(list)
    for effect in trace.effects:
        by_place[effect.place].append(effect)
    texts = _Texts()
    for effect in by_place[0]:
        texts.apply(effect, [""])
    for started, command in enumerate(trace.commands[:place], 1):
        texts.start(command)
        for effect in by_place[started]:
            texts.apply(effect, command.argv)
    written = {path: text for path, text in texts.written.items() if UNKNOWN not in path and matters(path)}
    if texts.moves_folder or any(UNKNOWN in (text or "") for text in written.values()):
        return {}
    pairs = {path: (_on_disk(texts.origins.get(path, path)), text) for path, text in written.items()}
    return {path: (_encoded(now), _encoded(then)) for path, (now, then) in pairs.items() if UNKNOWN not in (now or "")}


class _Texts:
    def __init__(self) -> None:
        self.written: dict[str, str | None] = {}
        self.origins: dict[str, str] = {}  # where the text of a moved or copied file is now
        self.moves_folder = False
        self._scripted: dict[str, str] = {}

    def read(self, path: str) -> str | None:
        return self.written[path] if path in self.written else _on_disk(path)

    def start(self, command: Command) -> None:
        """Take in what a command writes by a patch or a script. Its effects name at most the files."""
        self._scripted = edit_scripts.written_by(command, self.read)
        self.written.update(self._scripted)
        self._patch(command)

    def apply(self, effect: effects.Effect, argv: list[str]) -> None:
        if isinstance(effect, effects.Copy):
            self._transfer(effect)
        elif isinstance(effect, effects.Delete):
            self.written[effect.path] = None
        elif isinstance(effect, effects.Overwrite):
            self.written[effect.path] = "" if type(effect) is effects.Overwrite else UNKNOWN
        elif isinstance(effect, effects.Modify) and effect.added:
            # The trace knows neither exactly what a filter lets through, nor what an edited file holds.
            sources = effect.added.sources
            is_known = all(is_whole and path not in self.written for path, is_whole in sources.items())
            self.written[effect.path] = (self.read(effect.path) or "") + (effect.added.text if is_known else UNKNOWN)
        elif isinstance(effect, effects.Modify):
            edited = stream_editors.edited(argv, self.read(effect.path) or UNKNOWN)
            self.written[effect.path] = self._scripted.get(effect.path, edited)

    def _transfer(self, effect: effects.Copy) -> None:
        self.moves_folder |= UNKNOWN not in effect.source and os.path.isdir(effect.source)
        text = self.read(effect.source)
        if self.read(effect.path) is None:
            self.origins[effect.path] = self.origins.get(effect.source, effect.source)
        self.written[effect.path] = UNKNOWN if text is None else text
        if isinstance(effect, effects.Move):
            self.written[effect.source] = None

    def _patch(self, command: Command) -> None:
        """Apply the unified diff that `git apply` or `patch` is given."""
        git = git_call(command)
        if not (git.subcommand == "apply" if git else program_name(command.argv[0]) == "patch"):
            return
        options = Options(git.arguments if git else command.argv[1:], "p|strip= i|input= index 3|3way s|silent")
        strip = options.get("strip", "1")
        if not options.only("strip", "input", "index", "3way", "silent") or not strip.isdecimal():
            return
        folder = os.path.realpath(git.folder) if git and UNKNOWN not in git.folder else command.cwd
        name = options.first if git else options.get("input")
        diff = command.stdin.text if name in ("", "-") else self.read(os.path.normpath(os.path.join(folder, name)))
        parts = re.split(_PATCHED_FILE, diff or "")
        for old, new, hunks in zip(parts[1::3], parts[2::3], parts[3::3]):
            is_deleted = new == "/dev/null"
            path = os.path.normpath(os.path.join(folder, *(old if is_deleted else new).split("/")[int(strip) :]))
            self.written[path] = None if is_deleted else _patched(self.read(path) or "", hunks)


def _patched(text: str, hunks: str) -> str:
    rows = re.findall(r".*\n|.+", text)
    for start, body in reversed(re.findall(_HUNK, hunks)):
        marked = re.findall(r".*\n", re.sub(r"(?m)^\n", " \n", body.rstrip("\n") + "\n"))
        old, new = ([row[1:] for row in marked if row[0] in marks] for marks in (" -", " +"))
        fits = [at for at in range(len(rows) + 1) if rows[at : at + len(old)] == old]
        if not fits:
            return UNKNOWN
        _, at = min((abs(at + 1 - int(start)), at) for at in fits)
        rows[at : at + len(old)] = new
    return "".join(rows)


def _on_disk(path: str) -> str | None:
    if UNKNOWN in path or not os.path.exists(path):
        return None
    data = textfile.read(path)
    return UNKNOWN if data is None else textfile.plain(data).decode(errors="surrogateescape")


def _encoded(text: str | None) -> bytes | None:
    return None if text is None else textfile.plain(text.encode(errors="surrogateescape"))
