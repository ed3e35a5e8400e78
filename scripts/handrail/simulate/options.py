"""Reads a program's arguments as GNU tools and git do: clustered, abbreviated, and in any order."""

from __future__ import annotations


def without_leading(word: str, arguments: list[str]) -> list[str]:
    return arguments[1:] if arguments[:1] == [word] else arguments


def read_usage(usage: str, spec: str, arguments: list[str]) -> Options | None:
    """For a program that starts another after some words of its own, as in `"direnv exec _"`, where `_` is any word.

    The operands are the other program's command line. None if the arguments are another usage.
    """
    options = Options(arguments, spec, in_order=True)
    for word in usage.split()[1:]:
        first, *rest = without_leading("-", options.operands) or [""]
        if word not in ("_", first):
            return None
        options.read(rest, in_order=True)
    return options


class Options:
    """`spec` lists the options that matter or take a value, as in `"r|R|recursive t|target-directory="`.

    An option is known by the last of its names. With `=` it takes a value, and with `=?` only one that is attached.
    Any other is taken for a flag. With `in_order`, the first operand ends the options, as for a program that
    runs another.
    """

    def __init__(self, arguments: list[str], spec: str = "", *, in_order: bool = False) -> None:
        self._known: dict[str, tuple[str, str]] = {}
        for item in spec.split():
            spellings, equals, optional = item.partition("=")
            names = spellings.split("|")
            self._known.update(dict.fromkeys(names, (names[-1], equals + optional)))
        self._values: dict[str, list[str]] = {}
        self.read(arguments, in_order=in_order)

    def read(self, arguments: list[str], *, in_order: bool) -> None:
        """Take in more options. The operands replace any earlier ones."""
        self.operands: list[str] = []
        self.before_dashes: int | None = None  # how many of the operands came before `--`

        rest = arguments[::-1]
        while rest and not (in_order and self.operands):
            argument = rest.pop()
            if argument == "--":
                self.before_dashes = len(self.operands)
                break
            if argument.startswith("--"):
                self._long(argument[2:], rest)
            elif argument.startswith("-") and argument != "-":
                self._short(argument[1:], rest)
            else:
                self.operands.append(argument)
        self.operands += reversed(rest)

    @property
    def first(self) -> str:
        """The first operand, or nothing."""
        return self.operands[0] if self.operands else ""

    def __contains__(self, name: str) -> bool:
        return name in self._values

    def any_of(self, *names: str) -> bool:
        return any(name in self._values for name in names)

    def only(self, *names: str) -> bool:
        """Whether no option but these is given."""
        return self._values.keys() <= set(names)

    def all(self, name: str) -> list[str]:
        return self._values.get(name, [])

    def get(self, name: str, default: str = "") -> str:
        return self._values.get(name, [default])[-1]

    def _long(self, text: str, rest: list[str]) -> None:
        given, equals, value = text.partition("=")
        meant = {known for name, known in self._known.items() if len(name) > 1 and name.startswith(given)}
        name, takes = self._known.get(given) or (meant.pop() if len(meant) == 1 else (given, ""))
        if given.startswith("no-") and given not in self._known:
            self._values.pop(given[3:], None)
        self._values.setdefault(name, []).append(rest.pop() if takes == "=" and not equals and rest else value)

    def _short(self, letters: str, rest: list[str]) -> None:
        for place, letter in enumerate(letters, 1):
            name, takes = self._known.get(letter, (letter, ""))
            value = letters[place:] if takes else ""
            self._values.setdefault(name, []).append(rest.pop() if takes == "=" and not value and rest else value)
            if takes:
                return
