"""Keeps credentials from reaching the model or a commit, and redaction markers from reaching the files."""

from __future__ import annotations

from handrail.config import Config
from handrail.core.events import Decision, Event, Response
from handrail.core.paths import display_path
from handrail.core.redact import MARKER, UNCHECKED
from handrail.core.session import Session
from handrail.core.text import count, listing, printable
from handrail.hooks.secrets import reads
from handrail.hooks.secrets.policy import Policy, absolute, text_of
from handrail.host.claude_code import with_texts_changed

OVERRIDE = "[allow-secrets]"
MAX_ATTACHED = 500_000  # characters of an attached file that are searched

_EXPLANATION = (
    f"handrail put {MARKER}kind] in place of credentials in this output. The real values are still there, and "
    "programs get them. Edit around those values, and never write a marker into a file. "
    f"The kind `{UNCHECKED}` hides a text that was too long to search: ask for a smaller part."
)


def handle(event: Event, config: Config) -> Response | None:
    policy = Policy(config.secrets, event.project)
    if event.kind == "prompt":
        return check_prompt(event, policy)
    if event.kind == "before_tool":
        response = check_markers(event, policy) or check_commit(event, policy)
        return response if response and response.decision else check_read(event, policy) or response
    return redact_output(event, policy) if event.kind == "after_tool" else report_leak(event, policy)


def check_prompt(event: Event, policy: Policy) -> Response | None:
    prompt = event.prompt
    # A task's report is the model's own text, and nobody is there to send it again.
    if OVERRIDE in prompt or event.task_summary is not None:
        return None
    found = policy.described(prompt)
    for name in reads.attached_files(prompt):
        path = absolute(name, event.cwd)
        text = "" if policy.is_allowed(path) else text_of(path, MAX_ATTACHED)
        if text and (what := policy.kind_of(path) or listing(policy.described(text), 1)):
            found.append(f"@{printable(name, 100)} ({what})")
    if not found:
        return None
    response = stop(
        "deny",
        "secret-in-prompt",
        f"your prompt was not sent, as it contains {listing(found, 6)}. "
        f"Name the variable or file that has it, without an @, or add {OVERRIDE} to send the prompt as it is.",
    )
    response.hide_prompt = True
    return response


def check_read(event: Event, policy: Policy) -> Response | None:
    kinds = {path: kind for path in reads.shown_files(event) if (kind := policy.kind_of(path))}
    if not kinds:
        return None
    named = [f"{printable(display_path(path, event.project), 200)} ({kind})" for path, kind in kinds.items()]
    return stop(
        "ask",
        "secret-file",
        f"this would show Claude {listing(named, 3)}. Credentials are redacted only where they are recognised. "
        "A program can be given the file without showing it.",
    )


def check_commit(event: Event, policy: Policy) -> Response | None:
    if not event.tool.command or not any("commit" in command.argv for command in reads.trace_of(event).commands):
        return None
    from handrail.hooks.secrets.commits import credentials_committed

    found = credentials_committed(event, policy)
    places = [
        f"{printable(display_path(path, event.project), 200)}:{line} ({kind})"
        for path, line, kind in found
        if kind != UNCHECKED
    ]
    if not places:
        unchecked = f"handrail: {count(len(found), 'file')} of this commit could not be searched for secrets in time."
        return Response(message=unchecked) if found else None
    return stop(
        "deny",
        "secret-in-commit",
        f"this commit would add credentials: {listing(places, 5)}. No part of the command was run. Move them to an "
        "ignored file, or leave these files out. If they are not secret, the user can list them in `secrets.allow`.",
    )


def check_markers(event: Event, policy: Policy) -> Response | None:
    if not (path := reads.spoiled_file(event, policy)):
        return None
    return stop(
        "deny",
        "redaction-marker",
        f"this would put a {MARKER}...] marker in place of a real credential in "
        f"{printable(display_path(path, event.project), 200)}. Use Edit on the text around the credential. "
        "To remove it on purpose, write some other placeholder.",
    )


def redact_output(event: Event, policy: Policy) -> Response | None:
    output = event.tool.result
    if not isinstance(output, dict) or (
        event.tool.shown_path and policy.is_allowed(absolute(event.tool.shown_path, event.cwd))
    ):
        return None
    redacted = with_texts_changed(output, policy.redacted)
    if redacted == output:
        return None
    is_new = Session(event.session_id).first_time(f"redaction {event.agent_id}")
    return Response(updated_result=redacted, context=_EXPLANATION if is_new else "", activity={"action": "redacted"})


def report_leak(event: Event, policy: Policy) -> Response | None:
    """The host lets no hook change the output of a failed command, so all that is left is to tell the user."""
    kinds = sorted({credential.kind for credential in policy.credentials(event.tool.error)} - {UNCHECKED})
    if not kinds or not Session(event.session_id).first_time(f"leak {kinds}"):
        return None
    return Response(
        message=f"handrail: a failed command showed Claude what looks like a credential ({', '.join(kinds)}). "
        "Claude Code lets no hook redact that output. If the credential is real, consider replacing it.",
        activity={"action": "leaked", "kinds": kinds},
    )


def stop(decision: Decision, rule: str, what: str) -> Response:
    reason = f"{rule}: {what}"
    activity = {"action": "denied" if decision == "deny" else "asked", "rule": rule, "reason": reason}
    return Response(decision=decision, reason=reason, activity=activity)


if __name__ == "__main__":
    from handrail.launch import run

    run("protect_secrets")
