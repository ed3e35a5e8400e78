"""Turns the rules that a call meets into one answer. Deny beats ask, and ask beats rewrite."""

from __future__ import annotations

from handrail.config import Config, is_redacted, load
from handrail.config.schema import Rule
from handrail.core.events import Decision, Dialect, Event, Response
from handrail.core.session import Session
from handrail.core.text import printable
from handrail.hooks.rules import patterns, subject

Met = dict[Rule, str]  # each rule, with what met it


def apply(event: Event, config: Config) -> Response | None:
    if is_redacted(list(map(vars, config.rules))):
        config = load(event.project, fresh=True)
    rules = _with_stock(config.rules)
    call = subject.of_call(event, rules)
    met = _met(call, rules)
    response = _stop(met) or _unreadable(call, rules)
    if not response and (rewrites := [rule for rule in met if rule.rewrite and not is_redacted(rule.rewrite)]):
        response = _rewrite(event, rules, call, rewrites)
    return _with_notes(response, event, met, config.rules)


def _with_notes(response: Response | None, event: Event, met: Met, rules: list[Rule]) -> Response | None:
    """Adds what is said once in a session: a rule's `context` for Claude, and a rule that cannot work for the user."""
    # A subagent has a conversation of its own, so it is told too.
    session = Session(event.session_id)
    notes = [
        f"House rule for {_name(rule)}: {rule.context}"
        for rule in met
        if rule.context and session.first_time(f"rule {event.agent_id} {_name(rule)} {rule.context}")
    ]
    if notes:
        response = response or Response(activity={"action": "advised"})
        response.context = "\n".join(filter(None, [response.context, *notes]))
    compound = [_name(rule) for rule in rules if patterns.is_compound(rule.command)]
    if compound and session.first_time(f"compound {compound}"):
        response = response or Response()
        response.message = (
            f"handrail: the rule for {printable(', '.join(compound), 300)} never matches. "
            "A `command` stands for one command, without pipes, lists or redirections."
        )
    return response


def account(command: str, dialect: Dialect, folder: str, project: str, rules: list[Rule]) -> list[str]:
    """Which rules a command meets, strongest first, for `handrail explain`. It remembers nothing."""
    event = Event("before_tool", folder, project)
    event.tool.dialect = dialect
    rules = _with_stock(rules)
    call = subject.of_command(command, event, rules)
    met = _met(call, rules)
    lines = [f"deny, by {_name(rule)}: {rule.deny}" for rule in met if rule.deny]
    lines += [f"ask, by {_name(rule)}: {rule.ask}" for rule in met if rule.ask]
    lines += [f"rewrite, by {_name(rule)}: {rule.rewrite}" for rule in met if rule.rewrite]
    lines += [f"context, by {_name(rule)}: {rule.context}" for rule in met if rule.context]
    lines += [f"a part is not checked, because {part.problem}" for part in call.unreadable]
    lines += [
        f"{_name(rule)} never matches: it is more than one command"
        for rule in rules
        if patterns.is_compound(rule.command)
    ]
    return list(dict.fromkeys(lines))


def _with_stock(rules: list[Rule]) -> list[Rule]:
    """The rules, with each `use` replaced by the stock rules of that name."""
    if not any(rule.use for rule in rules):
        return rules
    from handrail.hooks.rules import stock

    return [each for rule in rules for each in (stock.expand(rule) if rule.use else [rule])]


def _met(call: subject.Subject, rules: list[Rule]) -> Met:
    return {rule: what for rule in rules if (what := call.meets(rule))}


def _name(rule: Rule) -> str:
    return f"`{rule.use or rule.command or rule.path or rule.tool}`"


def _shown(text: str) -> str:
    from handrail.core.redact import redact

    return printable(redact(text), 2000)


def _stop(met: Met) -> Response | None:
    denying, asking = [rule for rule in met if rule.deny], [rule for rule in met if rule.ask]
    lines: dict[str, str] = {}
    for rule in denying or asking:
        line = f"{rule.deny or rule.ask} ({_name(rule)} matches {met[rule]})"
        lines.setdefault(rule.use or line, line)  # of a stock rule's parts, the first that matches speaks for all
    return _answer("deny" if denying else "ask", " ".join(lines.values())) if lines else None


def _answer(decision: Decision, reason: str) -> Response:
    reason = f"house-rule: {_shown(' '.join(reason.split()))}"
    activity = {"action": "denied" if decision == "deny" else "asked", "rule": "house-rule", "reason": reason}
    return Response(decision=decision, reason=reason, activity=activity)


def _unreadable(call: subject.Subject, rules: list[Rule]) -> Response | None:
    for part in call.unreadable:
        for rule in rules:
            pattern = rule.command or rule.path.replace("/", " ")
            if (rule.deny or rule.ask) and patterns.is_mentioned(pattern, part.text):
                cause = f"the command cannot be checked, because {part.problem}"
                return _answer("ask", f"{_name(rule)} may apply, but {cause}.")
    return None


def _rewrite(event: Event, rules: list[Rule], call: subject.Subject, rewrites: list[Rule]) -> Response | None:
    from handrail.hooks.rules.rewrite import NoPlaceError, rewrite

    try:
        text, used = rewrite(event.tool.command, call, rewrites)
    except NoPlaceError as error:
        return _answer("deny", f"run `{error.rule.rewrite}` on its own, in place of {_name(error.rule)}.")
    if not used:
        return None
    rewritten = subject.of_command(text, event, rules)
    if rewritten.unreadable:
        problem = rewritten.unreadable[0].problem
        return _answer("deny", f"the rewrite for {_name(used[0])} does not fit here ({problem}). Run it on its own.")

    shown = _shown(text)
    response = _stop(_met(rewritten, rules)) or Response(activity={"action": "rewrote", "command": text})
    response.reason = f"A house rule turns this into: {shown}\n{response.reason}".strip()
    if response.decision != "deny":
        response.updated_command = text  # the runner has the guard judge it next
        response.context = f"The house rule for {_shown(_name(used[0]))} changed the command to: {shown}"
    return response
