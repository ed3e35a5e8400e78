"""PowerShell, `cmd`, and the programs of Windows that mirror a folder."""

from __future__ import annotations

from handrail.simulate import commands
from handrail.simulate.call import Call, Handler, Run, Steps
from handrail.simulate.options import Options


def either_powershell(call: Call) -> Steps:
    from handrail.simulate.commands.windows.powershell import pwsh

    return pwsh(call)


def cmd_or_copier(call: Call) -> Steps:
    from handrail.simulate.commands.windows import cmd

    return {"cmd": cmd.cmd, "robocopy": cmd.robocopy, "xcopy": cmd.xcopy}[call.name](call)


def wsl(call: Call) -> Steps:
    yield Run(Options(call.args, "d|distribution= u|user= cd= unregister=", in_order=True).operands)
    yield from commands.by_rows(call)


COMMANDS: dict[str, Handler] = {
    **dict.fromkeys(("pwsh", "powershell"), either_powershell),
    **dict.fromkeys(("cmd", "robocopy", "xcopy"), cmd_or_copier),
    "wsl": wsl,
}
