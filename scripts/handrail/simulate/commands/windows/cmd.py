"""`cmd /c` and batch files, with the commands that are built into `cmd`, and `robocopy`."""

from __future__ import annotations

import os
import re
from fnmatch import fnmatchcase

from handrail.shell import UNKNOWN, UnreadableError, batch
from handrail.simulate import zones
from handrail.simulate.call import Call, Run, Steps, UnknownInput, UnmodelledEffects
from handrail.simulate.commands.windows.files import WindowsFiles
from handrail.simulate.effects import Forceful, MakeFolder, writing
from handrail.simulate.listing import blurred

BATCH_ENDINGS = (".bat", ".cmd")

_SWITCHES = re.compile(r"(?:/+(?:-?[a-z?]|a-?[hrsadil]+|mir|purge|move?|x[dfo])(?::\S*)?)+", re.IGNORECASE)
_REDIRECTION = rf'"[^"]*"|\^.|\d?(>>?|<)\s*(&\d|{batch.WORD})'
_VARIABLE = r"%%|%(?:~([dpnxf]*))?([\d*])|%([A-Za-z_][\w()]*)(:[^%]*)?%|!([A-Za-z_]\w*)!"


def cmd(call: Call) -> Steps:
    is_start = [word.lower().lstrip("/") in ("c", "k", "r") for word in call.args]  # Git Bash needs `//c`
    words = call.args[is_start.index(True) + 1 :] if any(is_start) else []
    session = _Session(call)
    session.follow(session.command_line(words) if words else call.stdin.text, [])
    yield UnknownInput() if UNKNOWN in "".join(words) else UnmodelledEffects()


class _Session:
    def __init__(self, call: Call) -> None:
        self._call = call
        self._files = WindowsFiles(call)
        self._variables: dict[str, str] = {}
        self._loop_items: dict[str, str] = {}
        self._arguments: list[str] = []  # from `%0` on
        self._program: list[batch.Statement] = []
        self._doubtful_jumps: list[str] = []

    def command_line(self, words: list[str]) -> str:
        """What `cmd` makes of its arguments. It knows no `\\"`, and drops the first quote and the last."""
        line = " ".join(f'"{word}"' if " " in re.sub(r'"[^"]*"', "", word) or not word else word for word in words)
        if not line.startswith('"'):
            return line
        is_program = words[0][1:2] == ":" or self._files.kind(self._files.path(words[0]))
        if is_program and line.count('"') == 2:
            return line
        start, _, end = line[1:].rpartition('"')
        return start + end

    def follow(self, text: str, arguments: list[str]) -> None:
        outer = self._program
        try:
            self._program = batch.parse(text)
            self._run_from("", arguments)
        except UnreadableError as error:
            self._call.salvage(text, str(error), self._run_command)
        finally:
            self._program = outer

    def _run_from(self, label: str, arguments: list[str]) -> None:
        """Follow the program from a label, and then from each label that it may jump to."""
        outer = self._arguments, self._doubtful_jumps
        self._arguments, self._doubtful_jumps = [f'"{word}"' if " " in word else word for word in arguments], [label]
        labels = {each.name: place for place, each in enumerate(self._program) if isinstance(each, batch.Label)}
        labels[""] = 0
        while self._doubtful_jumps:
            if (place := labels.pop(self._doubtful_jumps.pop(), None)) is not None:
                self._doubtful_jumps.append(self._run(self._program[place:], is_sure=True) or "eof")
        self._arguments, self._doubtful_jumps = outer

    def _run(self, statements: list[batch.Statement], *, is_sure: bool) -> str:
        """Returns the label that the statements surely jump to, if any."""
        for statement in statements:
            self._call.budget.step()
            label = ""
            if isinstance(statement, batch.BatchIf):
                holds = self._holds(statement)
                if holds is not False:
                    label = self._run(statement.then, is_sure=is_sure and holds is not None)
                if holds is not True:
                    label = self._run(statement.otherwise, is_sure=is_sure and holds is not None)
            elif isinstance(statement, batch.BatchFor):
                for item in self._items(statement):
                    self._loop_items[statement.letter] = item
                    self._run(statement.body, is_sure=False)
                self._loop_items.pop(statement.letter, None)
            elif isinstance(statement, str):
                label = self._run_command(statement)
            if label and is_sure:
                return label
            self._doubtful_jumps += filter(None, [label])
        return ""

    def _holds(self, test: batch.BatchIf) -> bool | None:
        left, right = self._expand(test.left), self._expand(test.right)
        if UNKNOWN in left + right:
            return None
        if test.relation == "exist" and any(map(self._files.kind, self._files.matches(right.replace('"', "")))):
            return not test.is_negated
        if test.relation == "==":
            return (left.lower() == right.lower()) != test.is_negated
        return None

    def _items(self, loop: batch.BatchFor) -> list[str]:
        files, given = self._files, self._expand(loop.items)
        switches, roots = _split(_words(self._expand(loop.options)))
        if switches & {"f", "l"}:
            return [UNKNOWN]
        folders = [""]
        if "r" in switches:
            root = files.path("".join(roots) or ".")
            below = files.children(root, deep=True)
            inner = [f"{root}/{UNKNOWN}"] if below is None else [path for path in below if files.kind(path) == "folder"]
            folders = [f"{folder}/" for folder in (root, *inner)]
        items = []
        for name in (folder + word for folder in folders for word in _words(given.replace(",", " "))):
            unwanted = "file" if "d" in switches else "folder"
            is_pattern = "*" in name or "?" in name
            items += [path for path in files.matches(name) if files.kind(path) != unwanted] if is_pattern else [name]
        return items

    def _expand(self, text: str) -> str:
        text = re.sub(_VARIABLE, self._value, text)
        if not self._loop_items:
            return text
        pattern = rf"%(?:~([dpnxf]*))?([{''.join(self._loop_items)}])"
        return re.sub(pattern, lambda match: self._part(self._loop_items[match[2]], match[1]), text)

    def _value(self, match: re.Match[str]) -> str:
        if match[0] == "%%":
            return "%"
        if match[2] == "*":
            return " ".join(self._arguments[1:])
        if match[2]:
            return self._part("".join(self._arguments[int(match[2]) :][:1]), match[1])
        name = (match[3] or match[5]).upper()
        return UNKNOWN if match[4] else self._variables.get(name, self._files.variable(name))

    def _part(self, name: str, letters: str | None) -> str:
        """`%~dp0` is the drive and path of `%0`, and `%~nx1` the name and extension of `%1`."""
        if letters is None:
            return name
        name = name.strip('"')
        if not letters or not name:
            return name
        folder, last = os.path.split(self._files.path(name))
        stem, extension = os.path.splitext(last)
        parts = {"p": folder + "/", "n": stem, "x": extension}
        return "".join(part for letter, part in parts.items() if letter in letters or "f" in letters)

    def _run_command(self, text: str) -> str:
        """Returns the label that it jumps to, if any."""
        line = re.sub(_REDIRECTION, self._redirect, self._expand(text)).lstrip("@ \t")
        if setting := re.fullmatch(r'(?i)set\s+(/[ap]\s+)?(")?(\w+)=(.*?)(?(2)"?)\s*', line):
            self._variables[setting[3].upper()] = UNKNOWN if setting[1] else setting[4]
            return ""
        name, *rest = _words(line) or [""]
        if name.lower() in ("goto", "exit"):
            return "".join(rest[:1]).lstrip(":").lower() if name.lower() == "goto" else "eof"
        if name.lower() == "shift":
            del self._arguments[1:2]
        elif name and not self._call.budget.is_recursion(line):
            self._call.budget.nested(line, lambda: self._execute([name, *rest]))
        return ""

    def _redirect(self, match: re.Match[str]) -> str:
        if not match[1]:
            return match[0]
        name = match[2].replace('"', "")
        if match[1] != "<" and name.lower() != "nul" and name[:1] != "&":
            self._call.perform(*writing(self._files.path(name), append=match[1] == ">>"))
        return " "

    def _execute(self, argv: list[str]) -> None:
        files = self._files
        verb, slash, attached = argv[0].lower().partition("/")
        switches, names = _split([slash + attached, *argv[1:]] if slash else argv[1:])
        if "?" in switches or verb.rstrip(".:") in ("echo", "rem", "set"):
            return
        if verb in ("call", "start"):
            rest = [word for word in argv[1:] if word and word.lower() not in ("/b", "/wait", "/min")]
            if rest:
                self._execute(rest)
        elif verb.startswith(":"):
            self._run_from(verb[1:], argv)
        elif verb in ("cd", "chdir", "pushd", "popd"):
            files.change_folder(verb, " ".join(names))
        elif verb in ("md", "mkdir"):
            self._call.perform(*(MakeFolder(files.path(name)) for name in names))
        elif verb in ("rd", "rmdir"):
            if {"s", "q"} <= switches:
                self._call.perform(Forceful("run a recursive forced delete"))
            for name in names if "s" in switches else []:
                files.delete(files.path(name))
        elif verb in ("del", "erase"):
            for name in names:
                _delete_files(files, files.path(name), deep="s" in switches)
        elif verb in ("move", "copy") and len(names) == 2:
            sources = [os.devnull] if names[0].lower() == "nul" else files.matches(names[0])
            files.run("mv" if verb == "move" else "cp", *sources, files.path(names[1]))
        else:
            self._start(argv)

    def _start(self, argv: list[str]) -> None:
        files = self._files
        endings = [""] if argv[0].lower().endswith(BATCH_ENDINGS) else BATCH_ENDINGS
        path = next((path for ending in endings if files.kind(path := files.path(argv[0] + ending))), "")
        if not path:
            self._call.perform(Run(files.for_program(argv), cwd=files.cwd, variables=self._variables))
        elif text := self._call.script(path):
            self._call.run_stored(path, lambda: self.follow(text, [path, *argv[1:]]))


def _words(line: str) -> list[str]:
    return [re.sub(r'"([^"]*)"?|\^(.)', r"\1\2", word) for word in re.findall(r'(?:"[^"]*"?|\^.|[^\s"])+', line)]


def _split(words: list[str]) -> tuple[set[str], list[str]]:
    """The switches, such as `/s`, and the other words."""
    switches = {switch for word in filter(_SWITCHES.fullmatch, words) for switch in word.lower().split("/")}
    return switches, [word for word in words if word and not _SWITCHES.fullmatch(word)]


def _delete_files(files: WindowsFiles, path: str, *, deep: bool) -> None:
    folder, pattern = (path, "*") if files.kind(path) == "folder" else os.path.split(path.replace("*.*", "*"))
    if pattern == "*" and deep and zones.is_vast(folder):
        files.delete(folder)
        return
    found = files.children(folder, deep=deep) if deep or "*" in pattern or "?" in pattern else [path]
    if found is None:
        files.delete(f"{folder.rstrip('/')}/{blurred(pattern)}")
    for file in found or []:
        is_match = file == path or fnmatchcase(os.path.basename(file).lower(), pattern.lower())
        if is_match and files.kind(file) != "folder":
            files.delete(file)


def xcopy(call: Call) -> Steps:
    switches, names = _split(call.args)
    files = WindowsFiles(call)
    if len(names) > 1 and "l" not in switches:
        source, target = files.path(names[0]), files.path(names[1])
        if files.kind(source) != "folder":
            files.run("cp", *files.matches(names[0]), target)
        else:
            if names[2:] or not switches & {"s", "e"} or switches - {"", "s", "e", "i", "y", "h", "q", "k", "c", "r"}:
                call.doubt([source])  # only a part of it is copied
            files.run("cp", "-rT", source, target)
    yield UnmodelledEffects()


def robocopy(call: Call) -> Steps:
    switches, names = _split(call.args)
    if len(names) > 1 and switches & {"mir", "purge"} and "l" not in switches:
        files = WindowsFiles(call)
        spared = [f"--exclude={name}" for name in names[2:] if switches & {"xd", "xf"}]
        files.run("rsync", "-r", "--delete", *spared, files.path(names[0]) + "/", files.path(names[1]))
    yield UnmodelledEffects()
