"""`find` and `fd`: which files they come to, and what they do with each."""

from __future__ import annotations

import fnmatch
import os
import re
import sys
import time
from collections.abc import Callable

from handrail.shell import UNKNOWN, UnreadableError
from handrail.simulate import zones
from handrail.simulate.call import Call, Print, Run, Steps, UnknownInput, lines, program_name
from handrail.simulate.effects import Delete, writing
from handrail.simulate.listing import NOT_ENTERED, TooManyFilesError, blurred
from handrail.simulate.options import Options

# True, False, or None where that cannot be decided.
Test = Callable[["Found"], "bool | None"]

MAX_TERMS = 200
MAX_WALKED = 500_000

_RUNNERS = ("-exec", "-execdir", "-ok", "-okdir")
# The other actions, and how many values each takes.
_ACTIONS = {"-delete": 0, "-print": 0, "-print0": 0, "-ls": 0, "-printf": 1}
_WRITERS = {"-fprint": 1, "-fprint0": 1, "-fls": 1, "-fprintf": 2}
_ALWAYS_TRUE = """
    -true -depth -d -xdev -mount -follow -daystart -noleaf -warn -nowarn -ignore_readdir_race -noignore_readdir_race
""".split()
_OPERATORS = ("(", ")", "!", ",", "-not", "-a", "-and", "-o", "-or")
_NAME_TESTS = ("-name", "-iname")
_PATH_TESTS = ("-path", "-ipath", "-wholename", "-iwholename")
_OTHER_TESTS = "-regex -iregex -lname -ilname -perm -flags -newer -samefile -user -group -uid -gid -inum -links -fstype"
_WITH_ANY_VALUE = (*_NAME_TESTS, *_PATH_TESTS, *_OTHER_TESTS.split())
_KINDS = {"f": "file", "d": "folder", "l": "link"}
_SIZE_UNITS = {"c": 1, "k": 2**10, "M": 2**20, "G": 2**30}


class Found:
    """A file as `find` names it. One without a `kind` stands for anything that the search could come to."""

    is_pruned = False
    is_in_doubt = False  # whether a test on the way to the current term could not be decided

    def __init__(self, folder: str, name: str, kind: str | None = None) -> None:
        self.folder = folder  # with its final slash, or empty for a starting point
        self.name = name
        self.kind = kind

    @property
    def path(self) -> str:
        return self.folder + self.name


class Expression:
    """Trying its `test` on a file notes the file under each action that would be reached."""

    def __init__(self, call: Call, terms: list[str], *, is_extended: bool) -> None:
        if len(terms) > MAX_TERMS:
            raise UnreadableError(f"a `find` has more than {MAX_TERMS} terms")
        self._call = call
        self._terms = terms[::-1]
        self._regex_type = "posix-extended" if is_extended else "emacs"
        # Going depth first, `find` cannot prune. `-delete` implies that, though GNU's refuses the two together.
        self._prunes = not {"-depth", "-d"} & set(terms) and not ("-delete" in terms and sys.platform == "darwin")
        self.actions: list[tuple[list[str], list[Found]]] = []
        self.doubtful: list[Found] = []
        self.depths = {"-mindepth": 0, "-maxdepth": 200}
        self.is_selective = False
        self.test = self._list()
        if not self.actions:
            self.test = _both(self.test, self._action(["-print"]))

    def _next(self) -> str:
        return self._terms.pop() if self._terms else ""

    def _take(self, *terms: str) -> bool:
        return bool(self._terms and self._terms[-1] in terms and self._terms.pop())

    def _list(self) -> Test:
        first = self._alternatives()
        if not self._take(","):
            return first
        rest = self._list()
        return lambda found: [first(found), rest(found)][-1]

    def _alternatives(self) -> Test:
        test = self._term()
        while self._terms and self._terms[-1] not in (")", ",", "-o", "-or"):
            self._take("-a", "-and")
            test = _both(test, self._term())
        return _not(_both(_not(test), _not(self._alternatives()))) if self._take("-o", "-or") else test

    def _term(self) -> Test:
        if self._take("!", "-not"):
            return _not(self._term())
        if self._take("("):
            test = self._list()
            self._take(")")
            return test
        term = self._next() or "-true"
        if term in _RUNNERS:
            argv = [term]
            while self._terms and argv[-1] != ";" and argv[-2:] != ["{}", "+"]:
                argv.append(self._next())
            return self._action(argv)
        if (count := _ACTIONS.get(term, _WRITERS.get(term))) is not None:
            return self._action([term, *(self._next() for _ in range(count))])
        value = self._next() if self._terms and _is_value(term, self._terms[-1]) else ""
        if term in self.depths and value.isdecimal():
            self.depths[term] = min(int(value[:4]), self.depths["-maxdepth"])
        elif term == "-regextype":
            self._regex_type = value
        elif value or term not in _ALWAYS_TRUE:  # BSD's `-depth 2` is a test
            self.is_selective |= (term, value) not in (("-type", "f"), ("-name", "*"))
            return self._filter(term, value)
        return lambda found: True

    def _action(self, argv: list[str]) -> Test:
        reached: list[Found] = []
        self.actions.append((argv, reached))

        def note(found: Found) -> bool | None:
            reached.append(found)
            if found.is_in_doubt:
                self.doubtful.append(found)
            return None if argv[-1] == ";" else True

        return note

    def _filter(self, term: str, value: str) -> Test:
        if term == "-prune":
            return _prune if self._prunes else lambda found: True
        if term == "-false":
            return lambda found: False
        if term == "-type" and UNKNOWN not in value:
            kinds = [_KINDS.get(letter, "device") for letter in value.split(",")]
            return lambda found: found.kind in kinds if found.kind else None
        if source := self._pattern(term, value):
            matches = re.compile(source, re.IGNORECASE if term.startswith("-i") else 0).fullmatch
            if term in _NAME_TESTS:
                return lambda found: bool(matches(_last_name(found))) if found.kind else None
            return lambda found: bool(matches(found.path)) if found.kind else None
        return lambda found: self._measure(term, value, found) if found.kind else None

    def _pattern(self, term: str, value: str) -> str:
        """A test of the name or the path as a regular expression of Python's, if it can be one."""
        if UNKNOWN in value or "[[:" in value:
            return ""
        if term in _NAME_TESTS + _PATH_TESTS:
            return fnmatch.translate(re.sub(r"\\(\W)", r"[\1]", value.replace("[^", "[!")))
        if term not in ("-regex", "-iregex"):
            return ""
        from handrail.simulate.stream_editors import expression

        if self._regex_type == "emacs":
            value = value.replace("+", r"\+").replace("?", r"\?")
        pattern = expression(value, is_extended=self._regex_type.endswith(("extended", "egrep", "awk")))
        return pattern.pattern if pattern else ""

    def _measure(self, term: str, value: str, found: Found) -> bool | None:
        disk, path = self._call.disk, self._call.path(found.path)
        if term == "-empty" and found.kind == "folder":
            return not disk.names(path)
        number = value.lstrip("+-").rstrip("ckMG")
        if term not in ("-empty", "-newer") and not (term in ("-mtime", "-mmin", "-size") and number.isdecimal()):
            return None
        try:
            status = os.lstat(disk.origin(path, follow=False))
            if term == "-newer":
                return status.st_mtime > os.stat(self._call.path(value)).st_mtime
        except (OSError, ValueError):
            return None
        if term == "-empty":
            return status.st_size == 0
        if term == "-size":
            amount = -(-status.st_size // _SIZE_UNITS.get(value[-1], 512))  # rounded up
        else:
            amount = int(time.time() - status.st_mtime) // (86400 if term == "-mtime" else 60)
        return {"+": amount > float(number), "-": amount < float(number)}.get(value[0], amount == float(number))


def _is_value(term: str, word: str) -> bool:
    """Whether a word belongs to the term before it. For a term that is not known, this goes by its look."""
    is_term = word in _OPERATORS or (word[:1] == "-" and word[1:2].isalpha())
    return not is_term or term in _WITH_ANY_VALUE


def _last_name(found: Found) -> str:
    return found.name if found.folder else os.path.basename(found.name.rstrip("/"))


def _prune(found: Found) -> bool:
    found.is_pruned |= not found.is_in_doubt
    return True


def _not(test: Test) -> Test:
    return lambda found: None if (result := test(found)) is None else not result


def _both(first: Test, second: Test) -> Test:
    def test(found: Found) -> bool | None:
        left = first(found)
        if left is not None:
            return left and second(found)
        was_in_doubt, found.is_in_doubt = found.is_in_doubt, True
        right = second(found)
        found.is_in_doubt = was_in_doubt
        return False if right is False else None

    return test


def find(call: Call) -> Steps:
    flags, roots, terms = _split_arguments(call.args)
    expression = Expression(call, terms, is_extended="E" in flags)
    home = call.disk.resolve(call.environment.get("HOME", UNKNOWN))
    for root in roots:
        path = call.disk.resolve(call.path(root), follow=bool(flags & {"H", "L"}))
        if _deletes_everything(expression) and zones.is_vast(path, home):
            yield Delete(path)
        elif not _walk(call, expression, root, flags | ({"L"} if "-follow" in terms else set())):
            _guess(expression, root, terms)
    call.doubt(call.path(found.path) for found in expression.doubtful)
    for argv, reached in expression.actions:
        yield from _act(call, argv, reached)


def _split_arguments(arguments: list[str]) -> tuple[set[str], list[str], list[str]]:
    """The letters of the leading options, GNU's and BSD's; the starting points; and the expression."""
    flags: set[str] = set()
    roots, rest = [], arguments[::-1]
    while rest and (re.fullmatch(r"-[HLPEXdsx]+|-O\d|-[fD-]", rest[-1]) or rest[-1][:1] not in "-(!"):
        word = rest.pop()
        if word[:1] != "-":
            roots.append(word)
        elif word == "-D":
            del rest[-1:]
        else:
            flags.update(word)
    return flags, roots or ["."], rest[::-1]


def _deletes_everything(expression: Expression) -> bool:
    if expression.is_selective or expression.depths["-mindepth"] > 1 or expression.depths["-maxdepth"] < 10:
        return False
    programs = [argv[1] for argv, _ in expression.actions if argv[0] in ("-exec", "-execdir") and "{}" in argv]
    is_removed = any(program_name(program) in ("rm", "unlink", "shred") for program in programs)
    return is_removed or any(argv == ["-delete"] for argv, _ in expression.actions)


def _walk(call: Call, expression: Expression, root: str, flags: set[str]) -> bool:
    """Try the expression on each file from a starting point down. Returns whether the files could be listed."""
    disk, depths = call.disk, expression.depths
    path = disk.resolve(call.path(root))
    if UNKNOWN in path or (os.path.dirname(path) == path and depths["-maxdepth"] > 2) or not call.may_read_disk():
        return False
    walked = 0

    def visit(found: Found, trail: list[str]) -> None:
        """`trail` holds the resolved paths from the starting point to this folder. The loop runs for every file."""
        nonlocal walked
        if found.kind != "folder" or found.is_pruned or len(trail) > depths["-maxdepth"]:
            return
        children = disk.children(trail[-1])
        walked += len(children) + 1
        if walked > MAX_WALKED or (walked > 1_000 and call.budget.is_spent):
            raise TooManyFilesError
        prefix, is_tested = found.path.rstrip("/") + "/", len(trail) >= depths["-mindepth"]
        for name in sorted(children):
            child, target = Found(prefix, name, children[name]), ""
            if child.kind == "link" and "L" in flags:
                target = disk.resolve(os.path.join(trail[-1], name))
                child.kind = disk.entry(target).kind or "link"
            if is_tested:
                expression.test(child)
            if child.kind == "folder" and target not in trail and not _is_dull(child):
                visit(child, [*trail, target or os.path.join(trail[-1], name)])

    start = disk.resolve(call.path(root), follow=bool(flags & {"H", "L"}))
    top = Found("", root, disk.entry(start).kind)
    if top.kind and not depths["-mindepth"]:
        expression.test(top)
    try:
        visit(top, [start])
    except TooManyFilesError:
        return False
    return True


def _is_dull(folder: Found) -> bool:
    return folder.name in NOT_ENTERED or folder.path.endswith(".git/objects")


def _guess(expression: Expression, root: str, terms: list[str]) -> None:
    """Try the expression on names that stand for every file that it could match."""
    names = [value for term, value in zip(terms, terms[1:]) if term in _NAME_TESTS]
    alternatives = 1 + sum(term in ("-o", "-or", ",") for term in terms)
    is_narrowed = len(names) >= alternatives and not {"!", "-not", "-prune"} & set(terms)
    for name in names if is_narrowed else ["*"]:
        expression.test(Found(f"{root.rstrip('/')}/{UNKNOWN}/", blurred(name)))
    if not expression.is_selective and not expression.depths["-mindepth"]:
        expression.test(Found("", root))


def _act(call: Call, argv: list[str], reached: list[Found]) -> Steps:
    action, *rest = argv
    names = [found.path for found in reached]
    if action == "-delete":
        for found in reversed(reached):
            if found.kind != "folder" or not call.disk.names(call.path(found.path)):
                yield Delete(call.path(found.path))
    elif action in _WRITERS:
        yield from writing(call.path(rest[0]))
    elif action.startswith("-ok") and not call.stdin.text:
        return  # nobody answers its questions
    elif action in _RUNNERS and rest[-1:] == ["+"]:
        if names:
            yield Run(rest[:-2] + names)
    elif action in _RUNNERS:
        for name in names:
            folder, name = os.path.split(name) if action.endswith("dir") else ("", name)
            yield Run([word.replace("{}", name) for word in rest[:-1]], cwd=folder and call.path(folder))
    elif action != "-ls" and rest in ([], ["%p\\n"], ["%p\\0"]):
        yield lines(names)
    else:
        yield UnknownInput()
        yield Print()


def fd(call: Call) -> Steps:
    """Judged as the `find` that comes to at least the same files."""
    runners = ("-x", "--exec", "-X", "--exec-batch")
    end = next((place for place, word in enumerate(call.args) if word in runners), len(call.args))
    options = Options(call.args[:end], "e|extension= t|type= d|max-depth= E|exclude= g|glob H|hidden")
    pattern, *roots = options.operands or ["."]
    words = pattern.replace("\\.", ".").strip("^$")
    glob = pattern if "glob" in options else f"*{words}*" if words.replace(".", "").isalnum() else "*"
    terms = ["-mindepth", "1", "-iname", glob]
    if "hidden" not in options:
        terms += ["!", "-path", "*/.*"]
    if options.get("type")[:1] in _KINDS:
        terms += ["-type", options.get("type")[:1]]
    if len(options.all("extension")) == 1:
        terms += ["-name", f"*.{options.get('extension')}"]
    terms.append("-unignored")  # no test of `find`, so it stays in doubt, as do the ignore files of `fd`
    if program := call.args[end + 1 :]:
        terms += ["-exec", *program, ";"] if "{}" in program else ["-exec", *program, "{}", ";"]
    yield Run(["find", *(roots or ["."]), *terms])
