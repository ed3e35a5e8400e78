"""PowerShell, `cmd`, and the programs of Windows that mirror a folder."""

from handrail.simulate import commands
from handrail.simulate.call import Call, Run, Steps
from handrail.simulate.options import Options


def wsl(call: Call) -> Steps:
    yield Run(Options(call.args, "d|distribution= u|user= cd= unregister=", in_order=True).operands)
    yield from commands.by_rows(call)
