"""Finds a write that would put a redaction marker in place of the credential that it stands for."""

from __future__ import annotations

from collections import Counter

from handrail.core.events import Event
from handrail.core.redact import MARKER
from handrail.hooks.secrets.policy import Policy, absolute, text_of
from handrail.hooks.secrets.reads import trace_of, written_files


def spoiled_file(event: Event, policy: Policy) -> str:
    return _spoiled_by_command(event, policy) if MARKER in event.tool.command else _spoiled_by_edit(event, policy)


def _spoils(old: str, new: str, policy: Policy) -> bool:
    """Whether a marker comes and a credential goes."""
    return new.count(MARKER) > old.count(MARKER) and bool(_credentials(old, policy) - _credentials(new, policy))


def _credentials(text: str, policy: Policy) -> Counter[str]:
    return Counter(text[credential.start : credential.end] for credential in policy.credentials(text))


def _spoiled_by_edit(event: Event, policy: Policy) -> str:
    for edit in event.tool.edits:
        written = [edit.content or "", *(replacement.new for replacement in edit.replacements)]
        path = absolute(edit.path, event.cwd)
        if any(MARKER in text for text in written) and _spoils(*edit.before_and_after(text_of(path)), policy):
            return path
    return ""


def _spoiled_by_command(event: Event, policy: Policy) -> str:
    """A file with credentials that the command changes. Even an appended line would override the real one."""
    written = written_files(trace_of(event, thorough=True))
    return next((path for path in written if policy.credentials(text_of(path))), "")
