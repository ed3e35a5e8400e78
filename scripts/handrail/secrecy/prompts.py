"""Holds back a prompt with a credential in it, or in a file that it attaches."""

from __future__ import annotations

import re

from handrail.redact import find
from handrail.secrecy import stop, stores
from handrail.text import listing, printable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handrail.protocol import Event, Response

OVERRIDE = "[allow-secrets]"
MAX_ATTACHED = 500_000  # characters of an attached file that are searched


def check_prompt(event: Event) -> Response | None:
    prompt = event.prompt
    # A task's report is the model's own text, and nobody is there to send it again.
    if OVERRIDE in prompt or event.is_task_report:
        return None
    credentials = find(prompt)
    lines = {credential: prompt.count("\n", 0, credential.start) + 1 for credential in credentials[:5]}
    found = [f"a credential ({credential.kind}) on line {line}" for credential, line in lines.items()]
    found += [f"@{printable(name, 100)} ({kind})" for name in _mentions(prompt) if (kind := _kind(name, event.cwd))]
    if not found:
        return None
    response = stop(
        "deny",
        "secret-in-prompt",
        f"your prompt was not sent, as it holds {listing(found, 6)}. "
        f"Name the variable or file that has it, without an @, or add {OVERRIDE} to send the prompt as it is.",
    )
    response.hide_prompt = True
    return response


def _mentions(prompt: str) -> list[str]:
    """The files that the host attaches to the prompt. No tool call reads them, so no other hook sees them."""
    found = re.findall(r'(?<!\S)@(?:"([^"\n]{1,500})"|([^\s#]{1,500}))', prompt) if "@" in prompt else []
    return list(dict.fromkeys(quoted or bare.rstrip(".,;:!?)") for quoted, bare in found))


def _kind(name: str, cwd: str) -> str:
    """What makes an attached file secret, if anything does."""
    path = stores.absolute(name, cwd)
    text = stores.text_of(path, MAX_ATTACHED)
    return text and (stores.kind_of(path) or "a file with a credential" * bool(find(text)))
