"""`pwsh`: the cmdlets that change files, those that work out which files, and the programs that a script starts."""

from __future__ import annotations

import base64
import os
from collections.abc import Callable
from fnmatch import fnmatchcase
from functools import partial

from handrail.core.annotations import Optional
from handrail.shell import UNKNOWN, UnreadableError
from handrail.shell.powershell import values
from handrail.shell.powershell.interp import Arguments, Interpreter
from handrail.shell.powershell.syntax import PsNode
from handrail.shell.powershell.values import Item, Line, PsParameter, Values, text, texts, truth
from handrail.shell.state import Stream
from handrail.simulate import zones
from handrail.simulate.call import Call, Run, Steps, UnknownInput, UnmodelledEffects
from handrail.simulate.commands.windows.files import WindowsFiles
from handrail.simulate.effects import Forceful, MakeFolder, Wipe, writing

Cmdlet = Callable[["PowerShellSession", "Bound"], Optional[Values]]

_WITH_VALUE = ("executionpolicy", "ep", "workingdirectory", "wd", "windowstyle", "inputformat", "outputformat")
_NOT_FILES = ("env:", "variable:", "function:", "alias:", "hkcu:", "hklm:", "cert:")
_COMMON = (
    "literalpath= filter= include= exclude= recurse force whatif encoding= credential= erroraction= ea= "
    "errorvariable= ev= warningaction= wa= outvariable= informationaction= progressaction="
)
_SYNONYMS = {"lp": "literalpath", "filepath": "path", "inputobject": "value", "wi": "whatif", "f": "force"}
# The methods of .NET's File, Directory and Path, and of an item, as the cmdlets that do the same.
_METHODS = {
    **dict.fromkeys(("writealltext", "writealllines", "writeallbytes", "create"), "set-content"),
    **dict.fromkeys(("readalltext", "readalllines", "readallbytes"), "get-content"),
    **dict.fromkeys(("move", "moveto"), "move-item"),
    **dict.fromkeys(("copy", "copyto"), "copy-item"),
    "delete": "remove-item",
    "combine": "join-path",
    "gettempfilename": "new-temporaryfile",
}


def pwsh(call: Call) -> Steps:
    session, rest = PowerShellSession(call), list(call.args)
    mode = "command" if call.name == "powershell" else "file"
    while rest and rest[0][:1] == "-" and rest[0] != "-":
        given = rest.pop(0).lstrip("-").lower()
        if meant := next((name for name in ("command", "file", "encodedcommand") if name.startswith(given)), ""):
            mode = meant
            break
        if rest and any(name.startswith(given) for name in _WITH_VALUE):
            value = rest.pop(0)
            session.files.cwd = session.files.path(value) if given.startswith(("wo", "wd")) else session.files.cwd
    if rest in ([], ["-"]):
        output = session.follow(call.stdin.text)
    elif mode == "file":
        arguments: Arguments = [PsParameter(word[1:], None) if word[:1] == "-" else [word] for word in rest[1:]]
        output = session.follow_file(rest[0], arguments)
    else:
        output = session.follow(_decoded(rest[0]) if mode == "encodedcommand" else " ".join(rest))
    if shown := sorted({line.path for line in output if isinstance(line, Line)}):
        yield Run(["cat", *shown])
    yield UnknownInput() if UNKNOWN in call.stdin.text + "".join(rest) else UnmodelledEffects()


def _decoded(encoded: str) -> str:
    try:
        return base64.b64decode(encoded).decode("utf-16-le")
    except ValueError:
        return ""


class PowerShellSession:
    def __init__(self, call: Call) -> None:
        self.files: WindowsFiles = WindowsFiles(call)
        self.interpreter = Interpreter(self, call.budget)
        self.read: set[str] = set()
        self._call = call

    def follow(self, script: str, arguments: Arguments | None = None) -> Values:
        try:
            return self.interpreter.run(script, arguments)
        except UnreadableError as error:
            self._call.salvage(script, str(error), self.interpreter.run)
            return [UNKNOWN]

    def follow_file(self, name: str, arguments: Arguments) -> Values:
        path = self.files.path(name)
        script = self._call.script(path)
        if script is None:
            return [UNKNOWN]
        self.interpreter.variables["psscriptroot"] = [os.path.dirname(path)]
        self.interpreter.variables["args"] = [value for each in arguments if isinstance(each, list) for value in each]
        return self._call.run_stored(path, lambda: self.follow(script, arguments))

    def write(self, path: str, data: Values, *, append: bool = False) -> None:
        """Writing back a file that the script has read is an edit in place."""
        is_edit = append or (os.path.normpath(path) in self.read and bool(text(data)))
        added = Stream("".join(f"{line}\n" for line in texts(data)))
        self._call.perform(*writing(path, added, append=is_edit))

    # What the interpreter asks for

    def variable(self, name: str) -> str:
        automatic = {"home": "env:userprofile", "pwd": "env:cd"}.get(name, name)
        return self.files.variable(automatic[4:]) if automatic.startswith("env:") else UNKNOWN

    def redirect(self, target: str, data: Values, *, append: bool) -> None:
        if target.lower() != "nul":
            self.write(self.files.path(target), data, append=append)

    def call(self, owner: str, method: str, arguments: Values) -> Values:
        if method == "gettemppath":
            return [self.files.variable("TEMP") + "/"]
        if method not in _METHODS or (owner[0] == "[" and not owner.startswith("[io.")):
            return [UNKNOWN]
        given = arguments if owner[0] == "[" else [owner, *arguments]
        switches = [PsParameter("force", None)] if True in given else []
        names: Arguments = [[each] for each in given if isinstance(each, str)]
        return self.run(_METHODS[method], [*names, *switches], None)

    def run(self, name: str, arguments: Arguments, piped: Values | None) -> Values:
        if cmdlet := _BY_NAME.get(name.lower().removeprefix("microsoft.powershell.management\\")):
            function, spec = cmdlet
            bound = Bound(arguments, spec, piped)
            return [] if self._only_pretends(bound) and cmdlet in _CHANGING.values() else function(self, bound) or []
        if name.lower().endswith(".ps1"):
            return self.follow_file(name, arguments)
        if name.lower().endswith((".bat", ".cmd")) and self.files.kind(self.files.path(name)):
            name, arguments = "cmd", [["/c", "call", name], *arguments]
        if self._only_pretends(Bound(arguments, "", None)) and "-" in name:
            return []
        return self._start([name, *(word for argument in arguments for word in _words(argument))], piped)

    def _only_pretends(self, bound: Bound) -> bool:
        return "whatif" in bound or self.interpreter.variables.get("whatifpreference") == [True]

    def _start(self, argv: list[str], piped: Values | None) -> Values:
        argv = self.files.for_program(argv)
        assigned = self.interpreter.variables.items()
        variables = {name[4:].upper(): text(value) for name, value in assigned if name.startswith("env:")}
        stdin = Stream("".join(f"{line}\n" for line in texts(piped or [])))
        output = self._call.perform(Run(argv, cwd=self.files.cwd, variables=variables, stdin=stdin)).text
        return list(output.splitlines())


def _words(argument: Values | PsParameter) -> list[str]:
    if not isinstance(argument, PsParameter):
        return texts(argument)
    return [f"-{argument.name}" + ("" if argument.value is None else f":{text(argument.value)}")]


class Bound:
    """`spec` lists the parameters: `name@` may go by position, `name=` takes a value, and any other is a switch."""

    def __init__(self, arguments: Arguments, spec: str, piped: Values | None) -> None:
        self.piped = piped
        self.given: dict[str, Values] = {}
        known = f"{spec} {_COMMON}".split()
        unnamed, pending = [], ""
        for argument in arguments:
            if isinstance(argument, PsParameter):
                given = _SYNONYMS.get(argument.name.lower(), argument.name.lower())
                meant = next((name for name in known if name.startswith(given)), given)
                self.given[meant.rstrip("@=")] = [True] if argument.value is None else argument.value
                pending = meant[:-1] if meant[-1] in "@=" and argument.value is None else ""
            elif pending:
                self.given[pending], pending = argument, ""
            else:
                unnamed.append(argument)
        self.is_literal = bool(literal := self["literalpath"])
        self.given.update({"path": literal} if literal else {})
        free = [name[:-1] for name in known if name[-1] == "@" and name[:-1] not in self.given]
        if piped is not None and free[:1] == ["path"] and "value@" not in known:
            self.given[free.pop(0)], self.is_literal = piped, True
        self.given.update(zip(free, unnamed))
        self.rest: Values = [value for values in unnamed[len(free) :] for value in values]

    def __getitem__(self, name: str) -> Values:
        return self.given.get(name, [])

    def __contains__(self, name: str) -> bool:
        """Whether a parameter is given, and is not a switch that is turned off."""
        return truth(self[name]) is not False

    def text(self, name: str) -> str:
        return text(self[name])

    def texts(self, name: str) -> list[str]:
        return texts(self[name])


# Cmdlets


def _paths(session: PowerShellSession, bound: Bound, default: str = "") -> list[str]:
    names = [name for name in bound.texts("path") or [default] if name and not name.lower().startswith(_NOT_FILES)]
    files = session.files
    return [path for name in names for path in ([files.path(name)] if bound.is_literal else files.matches(name))]


def _is_like(path: str, pattern: str) -> bool:
    return fnmatchcase(os.path.basename(path).lower(), pattern.lower().replace("*.*", "*"))


def _is_wanted(path: str, bound: Bound) -> bool:
    def fits(parameter: str) -> bool:
        return any(_is_like(path, pattern) for pattern in bound.texts(parameter))

    is_included = all(fits(name) for name in ("filter", "include") if name in bound)
    return UNKNOWN in path or (is_included and not fits("exclude"))


def _listed(session: PowerShellSession, bound: Bound, folder: str) -> list[str]:
    if "recurse" in bound and zones.is_vast(folder) and not ("filter" in bound or "include" in bound):
        return [folder]  # which stands for all that it holds
    paths = session.files.children(folder, deep="recurse" in bound or "depth" in bound)
    patterns = bound.texts("filter") or bound.texts("include") or ["*"]
    return [f"{folder.rstrip('/')}/{each.replace('*', UNKNOWN)}" for each in patterns] if paths is None else paths


def _item(session: PowerShellSession, path: str) -> Item:
    item = Item(path if UNKNOWN in path else os.path.normpath(path).replace(os.sep, "/"))
    item.is_folder = None if UNKNOWN in path else session.files.kind(path) == "folder"
    return item


def get_item(session: PowerShellSession, bound: Bound) -> Values:
    return [_item(session, path) for path in _paths(session, bound)]


def get_childitem(session: PowerShellSession, bound: Bound) -> Values:
    found = []
    for name in bound.texts("path") or ["."]:
        path = session.files.path(name)
        folder, last = os.path.split(path)
        if "*" in last and "recurse" in bound:
            below = (each for top in session.files.matches(folder) for each in _listed(session, bound, top))
            found += [each for each in below if UNKNOWN in each or _is_like(each, last)]
        elif "*" in name or session.files.kind(path) == "file":
            found += session.files.matches(name)
        else:
            found += (children := _listed(session, bound, path))
            if "include" in bound and "recurse" not in bound:  # some versions then try it on the folder's own name
                session.files.call.doubt(children)
    items = [_item(session, path) for path in found if _is_wanted(path, bound)]
    if "directory" in bound or "file" in bound:
        return [item for item in items if item.is_folder in (None, "directory" in bound)]
    return list(items)


def remove_item(session: PowerShellSession, bound: Bound) -> None:
    # `-rf` is no parameter of the cmdlet, but off Windows `rm` is the real program.
    if "rf" in bound or ("recurse" in bound and "force" in bound):
        session.files.call.perform(Forceful("run a recursive forced delete"))
    is_choosy = "recurse" in bound and ("include" in bound or "filter" in bound)
    for top in _paths(session, bound) + [session.files.path(name) for name in texts(bound.rest)]:
        is_entered = is_choosy and session.files.kind(top) == "folder"
        for path in _listed(session, bound, top) if is_entered else [top]:
            if _is_wanted(path, bound):
                session.files.delete(path)


def transfer(program: str, session: PowerShellSession, bound: Bound) -> None:
    flags = {"mv": "-f" if "force" in bound else "-n", "cp": "-r" if "recurse" in bound else "-f"}
    for path in _sources(session, bound):
        session.files.run(program, flags[program], path, session.files.path(bound.text("destination") or "."))


def compress_archive(session: PowerShellSession, bound: Bound) -> None:
    session.files.run("zip", "-r", session.files.path(bound.text("destinationpath")), *_sources(session, bound))


def _sources(session: PowerShellSession, bound: Bound) -> list[str]:
    paths = [path for path in _paths(session, bound) if _is_wanted(path, bound)]
    is_filtered = any(name in bound for name in ("filter", "include", "exclude"))
    for path in paths:
        if session.interpreter.is_in_doubt or (is_filtered and session.files.kind(path) == "folder"):
            session.files.call.doubt([path])
    return paths


def rename_item(session: PowerShellSession, bound: Bound) -> None:
    for path in _paths(session, bound):
        session.files.run("mv", "-nT", path, os.path.join(os.path.dirname(path), bound.text("newname")))


def set_content(session: PowerShellSession, bound: Bound, *, append: bool = False) -> None:
    for path in [] if "noclobber" in bound else _paths(session, bound):
        session.write(path, bound["value"] or bound.piped or [], append=append or "append" in bound)


def clear_content(session: PowerShellSession, bound: Bound) -> None:
    session.files.call.perform(*map(Wipe, _paths(session, bound)))


def get_content(session: PowerShellSession, bound: Bound) -> Values:
    paths = _paths(session, bound)
    session.read.update(map(os.path.normpath, paths))
    return [Line(line, path) for path in paths for line in session.files.call.read(path).text.splitlines()]


def new_item(session: PowerShellSession, bound: Bound) -> Values:
    paths = [os.path.join(path, *bound.texts("name")) for path in _paths(session, bound, ".")]
    for path in paths:
        if (bound.text("itemtype") or bound.text("type")).lower().startswith("d"):
            session.files.call.perform(MakeFolder(path))
        elif "force" in bound or not session.files.kind(path):
            session.write(path, bound["value"])
    return [_item(session, path) for path in paths]


def make_folder(session: PowerShellSession, bound: Bound) -> None:
    session.files.call.perform(*map(MakeFolder, _paths(session, bound)))


def download(session: PowerShellSession, bound: Bound) -> Values:
    if "method" in bound:
        request = ["-Method", bound.text("method"), "-Uri", bound.text("uri"), "-Body", bound.text("body")]
        session.files.run("Invoke-RestMethod", *request)
    for name in bound.texts("outfile"):
        session.write(session.files.path(name), [UNKNOWN])
    return [UNKNOWN]


def change_location(verb: str, session: PowerShellSession, bound: Bound) -> None:
    session.files.change_folder(verb, "".join(_paths(session, bound)[:1]))


def exists(session: PowerShellSession, bound: Bound) -> Values:
    """Only a yes is certain: the file may be on a drive that cannot be seen, or be made by a program."""
    return [True if any(map(session.files.kind, _paths(session, bound))) else UNKNOWN]


def join_path(session: PowerShellSession, bound: Bound) -> Values:
    return ["/".join([top, *texts(bound["childpath"] + bound.rest)]) for top in bound.texts("path")]


def split_path(session: PowerShellSession, bound: Bound) -> Values:
    part = os.path.basename if "leaf" in bound else os.path.dirname
    names = (name.replace("\\", "/") for name in bound.texts("path"))
    return [UNKNOWN if name.endswith(UNKNOWN) else part(name) for name in names]


def where_object(session: PowerShellSession, bound: Bound) -> Values:
    def test(item: object) -> Values:
        if isinstance(block := [*bound["filterscript"], None][0], PsNode):
            return session.interpreter.apply(block, item)
        found = values.member(item, bound.text("filterscript").lower(), None)
        operator = next((name for name in bound.given if name not in ("filterscript", "value")), "")
        return values.operate(f"-{operator}", found, bound["value"]) if operator else found

    verdicts = [(item, truth(test(item))) for item in bound.piped or []]
    _doubt(session, [item for item, holds in verdicts if holds is None])
    return [item for item, holds in verdicts if holds is not False]


def _doubt(session: PowerShellSession, items: Values) -> None:
    session.files.call.doubt(map(session.files.path, texts(items)))


def foreach_object(session: PowerShellSession, bound: Bound) -> Values:
    output: Values = []
    for item in bound.piped or []:
        for step in bound["process"] + bound["parallel"] + bound.rest:
            if isinstance(step, PsNode):
                output += session.interpreter.apply(step, item)
            elif isinstance(item, Item) and text([step]).lower() == "delete":
                session.files.delete(item)
            else:
                output += values.member(item, text([step]).lower(), None)
    return output


def select_object(session: PowerShellSession, bound: Bound) -> Values:
    items, name = bound.piped or [], bound.text("expandproperty").lower()
    if any(name in bound for name in ("first", "last", "skip", "skiplast", "index")):
        _doubt(session, items)  # their order is not known
    return [value for item in items for value in values.member(item, name, None)] if name else items


def start_process(session: PowerShellSession, bound: Bound) -> None:
    session.follow(f"& '{bound.text('path')}' {bound.text('argumentlist')}")


def invoke_command(session: PowerShellSession, bound: Bound) -> Values:
    blocks = (block for block in bound["scriptblock"] + bound.rest if isinstance(block, PsNode))
    return [value for block in blocks for value in session.interpreter.apply(block, UNKNOWN)]


_TRANSFER = "path@ destination@"
_WRITE = "path@ value@ append noclobber"
# A cmdlet's name and aliases, its function, and its own parameters. With `-WhatIf`, these do nothing.
_CHANGING: dict[str, tuple[Cmdlet, str]] = {
    "remove-item ri rm rmdir rd del erase": (remove_item, "path@"),
    "move-item mi move mv": (partial(transfer, "mv"), _TRANSFER),
    "copy-item cpi copy cp": (partial(transfer, "cp"), _TRANSFER),
    "compress-archive": (compress_archive, "path@ destinationpath@ compressionlevel= update"),
    "rename-item rni ren": (rename_item, "path@ newname@"),
    "set-content sc out-file tee-object tee export-csv export-clixml": (set_content, _WRITE),
    "add-content ac": (partial(set_content, append=True), _WRITE),
    "clear-content clc": (clear_content, "path@"),
    "new-item ni": (new_item, "path@ name= itemtype= type= value="),
    "mkdir md": (make_folder, "path@"),
}
_OTHERS: dict[str, tuple[Cmdlet, str]] = {
    "invoke-webrequest iwr invoke-restmethod irm": (download, "uri@ outfile= method= body= headers= contenttype="),
    "get-childitem gci dir ls": (get_childitem, "path@ filter@ depth= directory file attributes="),
    "get-item gi resolve-path rvpa convert-path": (get_item, "path@"),
    "get-content gc cat type import-csv": (get_content, "path@ totalcount= tail="),
    "set-location sl cd chdir": (partial(change_location, "cd"), "path@"),
    "push-location pushd": (partial(change_location, "pushd"), "path@"),
    "pop-location popd": (partial(change_location, "popd"), ""),
    "get-location gl pwd": (lambda session, bound: [session.files.cwd], ""),
    "new-temporaryfile": (lambda session, bound: [Item(f"{session.files.variable('TEMP')}/new.tmp")], ""),
    "test-path": (exists, "path@ pathtype="),
    "join-path": (join_path, "path@ childpath@"),
    "split-path": (split_path, "path@ leaf"),
    "where-object where ?": (where_object, "filterscript@ value@ eq ne in like match"),
    "foreach-object foreach %": (foreach_object, "process@ parallel= throttlelimit="),
    "select-object select sort-object sort": (select_object, "expandproperty= first= last= skip= skiplast= index="),
    "write-output echo write": (lambda session, bound: bound.rest or bound.piped, ""),
    "write-host out-null out-host": (lambda session, bound: [], ""),
    "invoke-expression iex": (lambda session, bound: session.follow(text(bound.piped or bound.rest)), ""),
    "invoke-command icm start-job measure-command": (invoke_command, "scriptblock@"),
    "start-process saps start": (start_process, "path@ argumentlist@"),
    "invoke-sqlcmd": (lambda session, bound: session.files.run("sqlcmd", "-Q", bound.text("query")), "query@"),
}
_BY_NAME = {name: cmdlet for names, cmdlet in (_CHANGING | _OTHERS).items() for name in names.split()}
