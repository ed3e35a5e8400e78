"""Puts a rule's replacement where a matching command stands, and leaves every other character as it was typed."""

import os

from handrail.config.schema import Rule
from handrail.hooks.rules import patterns
from handrail.hooks.rules.subject import Subject
from handrail.shell import UnreadableError, syntax
from handrail.shell.dialects import parse
from handrail.shell.state import Command

Span = tuple[int, int]


class NoPlaceError(Exception):
    """A command matches, but cannot be replaced where it stands."""

    def __init__(self, rule: Rule) -> None:
        self.rule = rule


def rewritten(text: str, call: Subject, rules: list[Rule]) -> tuple[str, list[Rule]]:
    """The new text, and the rules that made it. For each command the first rule that matches counts."""
    edits: dict[Span, tuple[str, Rule]] = {}
    chain: list[Command] = []  # a command, after the wrappers that start it
    for command in call.commands:
        chain = [*chain, command] if chain and _wraps(chain[-1], command) else [command]
        as_written = (rule for rule in rules if patterns.matches(rule.command, command.argv))
        rule = next((rule for rule in as_written if call.command_meets(command, rule)), None)
        if rule and not _is_obeyed(rule, chain):
            span, replacement = _edit(text, chain, rule)
            if replacement not in text[max(span[1] - len(replacement), 0) : span[0] + len(replacement)]:
                edits.setdefault(span, (replacement if _is_simple(replacement) else f"{{ {replacement}; }}", rule))

    pieces, used, position = [], [], 0
    for (start, end), (replacement, rule) in sorted(edits.items(), key=lambda edit: edit[0]):
        if start >= position:  # of two commands, one inside the other, the outer is replaced
            pieces += [text[position:start], replacement]
            used.append(rule)
            position = end
    return "".join([*pieces, text[position:]]), used


def _wraps(outer: Command, inner: Command) -> bool:
    return not inner.spans and len(outer.argv) > len(inner.argv) and outer.argv[-len(inner.argv) :] == inner.argv


def _is_obeyed(rule: Rule, chain: list[Command]) -> bool:
    """Whether the command, or a wrapper around it, already has the form that the rule would give it."""
    is_narrower = not patterns.matches(rule.rewrite, rule.command.split())
    return is_narrower and any(patterns.matches(rule.rewrite, command.argv) for command in chain)


def _edit(text: str, chain: list[Command], rule: Rule) -> tuple[Span, str]:
    argv = chain[-1].argv
    skipped = len(chain[0].argv) - len(argv)
    spans = chain[0].spans[skipped:]
    typed = [text[start:end] for start, end in spans]
    # A redirection between the words would be lost, and one word that expands to several would shift the count.
    has_gaps = any(text[end:start].strip(" \t\\\n") for (_, end), (start, _) in zip(spans, spans[1:]))
    is_aligned = bool(typed) and (not skipped or typed[0] == argv[0])
    if is_aligned and not has_gaps and (carried := patterns.wildcards(rule.command, typed)) is not None:
        replacement = _fill(rule.rewrite, carried)
        if replacement.partition(" ")[0] == os.path.basename(argv[0]):  # keep `.venv/bin/pytest` as it was typed
            replacement = typed[0] + replacement.removeprefix(os.path.basename(argv[0]))
        if not skipped or _is_simple(replacement, bare=True):
            return (spans[0][0], spans[-1][1]), replacement
    raise NoPlaceError(rule)


def _fill(template: str, carried: list[list[str]]) -> str:
    """The template with the words of each lone `*` of the pattern in place of its own, in order."""
    pending = iter(carried)
    words = template.strip().split(" ")
    return " ".join(new for word in words for new in (next(pending, [word]) if word == patterns.ANY_WORDS else [word]))


def _is_simple(text: str, *, bare: bool = False) -> bool:
    """Whether a text is one command and no list or pipeline. A `bare` one also sets no variable."""
    try:
        node = parse(text)
    except UnreadableError:
        return False
    return isinstance(node, syntax.Simple) and not (bare and node.assignments)
