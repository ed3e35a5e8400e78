"""Matches a program's arguments against the patterns in `rows`."""

from fnmatch import fnmatchcase

from handrail.simulate.call import Call, Steps
from handrail.simulate.commands.rows import HARMLESS
from handrail.simulate.effects import Hazard

MAX_WORDS = 200

_REHEARSALS = "--help -help --dry-run -dry-run --dryrun --what-if --pretend --generate-cli-skeleton".split()
_SAFER = {"database": "take a dump first", "infrastructure": "look at a plan or a dry run first"}


def hazards(call: Call, rows: list[tuple[str, str, str]]) -> Steps:
    """`rows` holds the rule, the pattern and the harm of each row for this program. The first that matches counts."""
    if _is_rehearsal(call) or any(call.name in programs_of(each) and matches(each, call) for each in HARMLESS):
        return
    for rule, pattern, what in rows:
        if matches(pattern, call):
            from handrail.simulate.commands.frameworks import uses_test_database

            if rule != "database" or not uses_test_database(call):
                yield Hazard(rule, what, _SAFER.get(rule, ""))
            return


def _is_rehearsal(call: Call) -> bool:
    arguments = call.args[:MAX_WORDS]
    before, last = ["", "", *arguments][-2:]
    asks_for_help = last in ("-h", "/?", "--version") or (call.name == "aws" and last == "help" and before[:1] != "-")
    return asks_for_help or any(_has_option(arguments, name) for name in _REHEARSALS)


def programs_of(pattern: str) -> list[str]:
    return pattern.partition(" ")[0].split("|")


def matches(pattern: str, call: Call) -> bool:
    """Whether the arguments and input fit. The program's name is not looked at."""
    arguments, words = call.args[:MAX_WORDS], []
    for term in pattern.split()[1:]:
        if term[0] in "-!":
            names, _, value = term.removeprefix("!").partition("=")
            is_present = any(_has_option(arguments, name, value) for name in names.split("|"))
            if is_present == term.startswith("!"):
                return False
        elif term[0] == "<":
            if not _fits(call.stdin.text[:MAX_WORDS], term[1:]):
                return False
        else:
            words.append(term)
    return arguments[:1] != ["help"] and _has_words(arguments, words)


def _fits(argument: str, choices: str) -> bool:
    word, patterns = argument.lower(), choices.lower().split("|")
    return any(fnmatchcase(word, each) if "*" in each or "?" in each else word == each for each in patterns)


def _has_option(arguments: list[str], name: str, wanted: str = "") -> bool:
    for argument, following in zip(arguments, [*arguments[1:], ""]):
        given, equals, value = argument.partition("=")
        if given == name or (name[-1] == "*" and given.startswith(name[:-1])):
            if _fits(value if equals else following, wanted) if wanted else value not in ("false", "none"):
                return True
        elif len(name) == 2 and argument[:1] == "-" and argument[1:].isalpha():
            before, letter, after = argument.partition(name[1])
            if letter and (_fits(after or following, wanted) if wanted else len(before + after) < 5):
                return True
    return False


def _has_words(arguments: list[str], words: list[str]) -> bool:
    """Which options take a value is not known, so a word after an option is tried both as its value and as a word."""
    reached = {0}  # how many of the words may have been met so far
    for before, argument in zip(["", *arguments], arguments):
        reached |= {count + 1 for count in reached if words[count : count + 1] == ["..."]}
        if len(words) in reached:
            return True
        if argument[:1] != "-":
            may_be_value = before[:1] == "-" and "=" not in before
            waiting = {count for count in reached if may_be_value or words[count] == "..."}
            reached = waiting | {count + 1 for count in reached if _fits(argument, words[count])}
    return len(words) in reached
