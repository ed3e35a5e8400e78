"""All that handrail knows of the agents that run it: their events, tools, answers, transcripts and settings files.

Each agent has one module, which the wiring names with `--agent`. `seam` says what that module provides.
Like `launch`, this file must parse on any Python 3.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handrail.host.seam import OtherHost

CLAUDE_CODE = "claude"
OTHER_AGENTS = ("codex", "copilot", "gemini")

running = CLAUDE_CODE  # the agent that started this process; the runner sets it


def other(name: str) -> "OtherHost":
    from handrail.host import codex, copilot, gemini

    return {codex.NAME: codex, copilot.NAME: copilot, gemini.NAME: gemini}[name]
