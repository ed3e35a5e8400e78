"""Which files a prompt or a call would show to Claude, and which a call would write or spoil."""

from __future__ import annotations

import re
from collections import Counter

from handrail.core.events import Event
from handrail.core.redact import MARKER
from handrail.hooks.secrets.policy import Policy, absolute, text_of
from handrail.shell import UNKNOWN

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handrail.shell.state import Command, Stream
    from handrail.simulate.trace import Trace

MAX_ATTACHED_FILES = 1000

_SEARCH = (
    "e|regexp|script= f|file|script= A= B= C= m= g|glob= t|type= include= exclude= exclude-dir= "
    "q|quiet|c|count|l|files-with-matches|files-without-match|silent"
)
# Programs whose first operand is a pattern or a script, unless an option gave the `script`. With `silent`, they
# print none of the text.
_FILTERS = {
    **dict.fromkeys(("grep", "egrep", "fgrep", "rg", "ag"), _SEARCH),
    **dict.fromkeys(("sed", "gsed"), "e|expression|script= f|file|script= i|in-place|silent=?"),
    **dict.fromkeys(("awk", "gawk"), "f|script= F= v="),
    **dict.fromkeys(("jq", "yq"), ""),
}
_PRINTERS = """
    cat tac bat batcat less more head tail nl sort uniq cut tr rev fold column paste diff comm strings xxd od
    hexdump base64
""".split()


def attached_files(prompt: str) -> list[str]:
    """The files that the host attaches to the prompt. No tool call reads them, so no other hook sees them."""
    found = re.findall(r'(?<!\S)@(?:"([^"\n]{1,500})"|([^\s#]{1,500}))', prompt) if "@" in prompt else []
    return list(dict.fromkeys(quoted or bare.rstrip(".,;:!?)") for quoted, bare in found))[:MAX_ATTACHED_FILES]


def shown_files(event: Event) -> list[str]:
    tool = event.tool
    if tool.command:
        return _printed_files(event)
    return [absolute(tool.shown_path, event.cwd)] if tool.shown_path else []


def trace_of(event: Event, *, thorough: bool = False) -> Trace:
    from handrail.simulate.trace import follow

    return follow(event.tool.command, event.cwd, event.tool.dialect, thorough=thorough, during=event)


def written_files(trace: Trace) -> list[str]:
    from handrail.simulate.effects import Copy, Modify, Overwrite

    paths = dict.fromkeys(effect.path for effect in trace.effects if isinstance(effect, (Overwrite, Modify, Copy)))
    return [path for path in paths if UNKNOWN not in path]


def spoiled_file(event: Event, policy: Policy) -> str:
    """A file in which the call would put a redaction marker in place of the credential that it stands for."""
    if MARKER in event.tool.command:  # even an appended line would override the real one
        written = written_files(trace_of(event, thorough=True))
        return next((path for path in written if policy.credentials(text_of(path))), "")
    for edit in event.tool.edits:
        texts = [edit.content or "", *(replacement.new for replacement in edit.replacements)]
        path = absolute(edit.path, event.cwd)
        if any(MARKER in text for text in texts) and _spoils(*edit.before_and_after(text_of(path)), policy):
            return path
    return ""


def _spoils(old: str, new: str, policy: Policy) -> bool:
    """Whether a marker comes and a credential goes."""
    return new.count(MARKER) > old.count(MARKER) and bool(_credentials(old, policy) - _credentials(new, policy))


def _credentials(text: str, policy: Policy) -> Counter[str]:
    return Counter(text[credential.start : credential.end] for credential in policy.credentials(text))


def _printed_files(event: Event) -> list[str]:
    """The files whose text a command would print for Claude, as opposed to passing it to a program or a file."""
    trace = trace_of(event)
    if trace.skipped_disk and any(UNKNOWN in name for c in trace.commands for name in _shown(c) or []):
        trace = trace_of(event, thorough=True)

    carried: dict[Stream, list[str]] = {}
    for command in trace.commands:
        names = _shown(command)
        passed_on = carried.setdefault(command.stdout, [])
        if names is not None:
            passed_on += [absolute(name, command.cwd) for name in names if UNKNOWN not in name]
            passed_on += set(carried.get(command.stdin, command.stdin.sources))
    return carried.get(trace.output, [])


def _shown(command: Command) -> list[str] | None:
    """The files that a program prints from, besides its input. None if it prints no text that it reads."""
    from handrail.simulate.call import program_name
    from handrail.simulate.options import Options

    name = program_name(command.argv[0])
    if name == "tee":
        return []
    if name in _PRINTERS:
        return command.argv[1:]
    if name not in _FILTERS:
        return None
    options = Options(command.argv[1:], _FILTERS[name])
    return None if "silent" in options else options.operands[0 if "script" in options else 1 :]
