"""Keeps credentials from reaching the model or a commit, and redaction markers from reaching the files."""

from __future__ import annotations

from handrail.hooks.secrets.policy import Policy

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handrail.config import Config
    from handrail.core.events import Event, Response


def handle(event: Event, config: Config) -> Response | None:
    policy = Policy(config.secrets, event.project)
    if event.kind == "before_tool":
        from handrail.hooks.secrets.reads import check_read
        from handrail.hooks.secrets.writes import check_commit, check_markers

        response = check_markers(event, policy) or check_commit(event, policy)
        return response if response and response.decision else check_read(event, policy) or response
    from handrail.hooks.secrets.conversation import check_prompt, redact_output, report_leak

    if event.kind == "prompt":
        return check_prompt(event, policy)
    return redact_output(event, policy) if event.kind == "after_tool" else report_leak(event, policy)


if __name__ == "__main__":
    from handrail.launch import run

    run("protect_secrets")
