"""Applies the config's house rules to a command, an edit or a call of an MCP tool.

The library says which rules a call meets. This script turns them into one answer: deny beats ask, and ask beats
rewrite. It never answers `allow`: when it is silent, the host's own permissions apply.
"""

from __future__ import annotations

from handrail.config import Config, is_redacted, load
from handrail.config.schema import Rule
from handrail.core.events import Decision, Event, Response, ToolCall
from handrail.core.session import Session

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handrail.hooks.rules.subject import Subject


def handle(event: Event, config: Config) -> Response | None:
    if not any(may_match(rule, event.tool) for rule in config.rules):
        return None
    from handrail.hooks.rules.subject import Subject

    # The config's cache holds no credential, so rules that have one are read from the file again.
    rules = load(event.project, fresh=True).rules if is_redacted(list(map(vars, config.rules))) else config.rules
    call = Subject(event, rules, event.tool.command)
    response = stop(call) or ask_if_unreadable(call) or rewrite(call, event, rules)
    return with_notes(response, call, event)


def may_match(rule: Rule, tool: ToolCall) -> bool:
    """Whether a rule is about this kind of call. Most calls end here, before the library is loaded."""
    if tool.edits:
        return bool(rule.path or rule.use)
    return not rule.tool if tool.command else tool.kind == "mcp" and bool(rule.tool)


def stop(call: Subject) -> Response | None:
    """Deny with the reasons of all the `deny` rules that are met, or else ask with those of the `ask` rules."""
    denying, asking = [rule for rule in call.met if rule.deny], [rule for rule in call.met if rule.ask]
    lines: dict[str, str] = {}
    for rule in denying or asking:
        line = f"{rule.deny or rule.ask} ({rule.title} matches {call.met[rule]})"
        lines.setdefault(rule.use or line, line)  # of a stock rule's parts, the first that matches speaks for all
    return answer("deny" if denying else "ask", " ".join(lines.values())) if lines else None


def ask_if_unreadable(call: Subject) -> Response | None:
    """A part of a command that cannot be followed is a question, if it has the words of a rule that would stop it."""
    for rule, problem in call.suspected():
        if rule.deny or rule.ask:
            return answer("ask", f"{rule.title} may apply, but the command cannot be checked, because {problem}.")
    return None


def rewrite(call: Subject, event: Event, rules: list[Rule]) -> Response | None:
    """Change the command, once. The result must pass the rules too. Where it cannot be changed safely, deny it."""
    rewrites = [rule for rule in call.met if rule.rewrite and not is_redacted(rule.rewrite)]
    if not rewrites:
        return None
    from handrail.hooks.rules.rewrite import NoPlaceError, rewritten
    from handrail.hooks.rules.subject import Subject

    try:
        text, used = rewritten(event.tool.command, call, rewrites)
    except NoPlaceError as error:
        return answer("deny", f"run `{error.rule.rewrite}` on its own, in place of {error.rule.title}.")
    if not used:
        return None
    new_call = Subject(event, rules, text)
    if new_call.unreadable:
        problem = new_call.unreadable[0].problem
        return answer("deny", f"the rewrite for {used[0].title} does not fit here ({problem}). Run it on its own.")

    response = stop(new_call) or Response(activity={"action": "rewrote", "command": text})
    response.reason = f"A house rule turns this into: {shown(text)}\n{response.reason}".strip()
    if response.decision != "deny":
        response.updated_command = text  # the runner has the guard judge it next
        response.context = f"The house rule for {shown(used[0].title)} changed the command to: {shown(text)}"
    return response


def with_notes(response: Response | None, call: Subject, event: Event) -> Response | None:
    """Add what is said once in a session: a rule's `context` for Claude, and a rule that cannot work for the user."""
    session = Session(event.session_id)
    notes = [
        f"House rule for {rule.title}: {rule.context}"
        for rule in call.met
        # A subagent has a conversation of its own, so it is told too.
        if rule.context and session.first_time(f"rule {event.agent_id} {rule.title} {rule.context}")
    ]
    if notes:
        response = response or Response(activity={"action": "advised"})
        response.context = "\n".join(filter(None, [response.context, *notes]))
    compound = ", ".join(rule.title for rule in call.compound_rules)
    if compound and session.first_time(f"compound {compound}"):
        response = response or Response()
        response.message = (
            f"handrail: the rule for {shown(compound)} never matches. "
            "A `command` stands for one command, without pipes, lists or redirections."
        )
    return response


def answer(decision: Decision, reason: str) -> Response:
    reason = f"house-rule: {shown(' '.join(reason.split()))}"
    activity = {"action": "denied" if decision == "deny" else "asked", "rule": "house-rule", "reason": reason}
    return Response(decision=decision, reason=reason, activity=activity)


def shown(text: str) -> str:
    from handrail.core.redact import redact
    from handrail.core.text import printable

    return printable(redact(text), 2000)


if __name__ == "__main__":
    from handrail.launch import run

    run("apply_rules")
